//! An index of names, decorations and resources, for reflection and for finding uniforms.

use ::spirv::{Decoration, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Flags, Module, Shape};
use crate::spirv::{Id, Limit, Opcode, read_string};

/// Stands in place of a member's index for the id itself.
const WHOLE: u32 = u32::MAX;

/// A variable that has a descriptor, or holds push constants.
#[derive(Clone, Copy)]
pub(in crate::passes) struct Resource {
    pub id: Id,
    pub class: StorageClass,
    /// The type of what it holds.
    pub ty: Id,
    /// That type without the arrays of descriptors around it.
    pub element: Id,
    /// Its set and binding.
    pub binding: Option<(u32, u32)>,
}

pub(in crate::passes) struct Declarations<'a> {
    pub module: &'a Module,
    pub resources: Vec<Resource>,
    names: FxHashMap<(Id, u32), String>,
    /// By struct and name, the first member that has the name.
    members: FxHashMap<(Id, String), u32>,
    /// The first operand of each decoration, by target, member and kind.
    decorations: FxHashMap<(Id, u32, u32), u32>,
    /// The blocks that have the name of a variable. glslang names an HLSL block after the last that uses it.
    shadowed: FxHashSet<Id>,
}

impl<'a> Declarations<'a> {
    pub fn new(module: &'a Module) -> Self {
        let binary = &module.input.binary;
        let (names, members, decorations, shadowed) = Default::default();
        let mut all = Self { module, resources: Vec::new(), names, members, decorations, shadowed };
        all.names.extend(binary.names().map(|(id, name)| ((id, WHOLE), name)));
        for words in binary.preamble_of(Opcode::MemberName) {
            let name = read_string(&words[3..]);
            all.members.entry((words[1], name.clone())).or_insert(words[2]);
            all.names.insert((words[1], words[2]), name);
        }
        all.names.retain(|_, name| !name.is_empty());
        for words in binary.annotations.iter().map(|&at| binary.get(at)) {
            let (member, rest) = match words.opcode() {
                Opcode::Decorate => (WHOLE, &words[2..]),
                Opcode::MemberDecorate => (words[2], &words[3..]),
                _ => continue,
            };
            all.decorations.insert((words[1], member, rest[0]), rest.get(1).copied().unwrap_or(0));
        }
        all.resources =
            binary.globals.iter().filter_map(|&at| all.resource(binary.get(at).result())).collect();
        let variables = FxHashSet::from_iter(all.resources.iter().filter_map(|found| all.name(found.id)));
        let mut blocks = FxHashSet::from_iter(all.resources.iter().map(|found| found.element));
        blocks.retain(|&block| all.name(block).is_some_and(|name| variables.contains(name)));
        all.shadowed = blocks;
        all
    }

    fn resource(&self, id: Id) -> Option<Resource> {
        let (words, types) = (self.module.input.binary.definition(id), &self.module.types);
        let ty = match words.opcode() {
            Opcode::Variable => types.pointer(words.ty())?.1,
            Opcode::UntypedVariableKHR => words.get(4).copied().unwrap_or(0),
            _ => return None,
        };
        let class = StorageClass::from_u32(words[3])?;
        // OpenGL has no sets.
        let set = self.decoration(id, Decoration::DescriptorSet).unwrap_or(0);
        let binding = match class {
            StorageClass::PushConstant => None,
            _ => Some((set, self.decoration(id, Decoration::Binding)?)),
        };
        let levels = std::iter::successors(Some(ty), |&ty| Some(self.array(ty)?.0));
        let element = levels.take(Limit::TypeNesting.value() + 1).last()?;
        Some(Resource { id, class, ty, element, binding })
    }

    pub fn name(&self, id: Id) -> Option<&str> {
        self.member_name(id, WHOLE)
    }

    pub fn member_name(&self, ty: Id, index: u32) -> Option<&str> {
        self.names.get(&(ty, index)).map(String::as_str)
    }

    pub fn member_named(&self, ty: Id, name: &str) -> Option<u32> {
        self.members.get(&(ty, name.to_owned())).copied()
    }

    /// The names by which a place may call a block: its variable's, and its own unless a variable has that.
    pub fn names_of(&self, resource: &Resource) -> impl Iterator<Item = &str> {
        let own = self.name(resource.element).filter(|_| !self.shadowed.contains(&resource.element));
        self.name(resource.id).into_iter().chain(own)
    }

    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.member_decoration(id, WHOLE, kind)
    }

    pub fn member_decoration(&self, ty: Id, index: u32, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(ty, index, kind as u32)).copied()
    }

    /// The stride of the matrices in a member, and whether they are row-major.
    pub fn matrix_layout(&self, ty: Id, index: u32) -> Option<(u32, bool)> {
        let stride = self.member_decoration(ty, index, Decoration::MatrixStride)?;
        Some((stride, self.member_decoration(ty, index, Decoration::RowMajor).is_some()))
    }

    /// The type of an array's elements, and their number if it is known.
    pub fn array(&self, ty: Id) -> Option<(Id, Option<u32>)> {
        let info = self.module.types.get(ty);
        match info.shape {
            Shape::Repeated(element, length) if info.value.is_none() => Some((element, Some(length))),
            Shape::Unsized(element) => Some((element, None)),
            _ => None,
        }
    }

    /// The number of a struct's members.
    pub fn members(&self, ty: Id) -> Option<u32> {
        self.module.types.count(ty).filter(|_| matches!(self.module.types.get(ty).shape, Shape::Struct(_)))
    }

    /// Whether a struct has only one member, without a name. naga puts one around each buffer's type, and
    /// a place's name leaves it out.
    pub fn is_wrapper(&self, ty: Id) -> bool {
        self.members(ty) == Some(1) && self.member_name(ty, 0).is_none()
    }

    /// Whether it is a uniform buffer or holds push constants.
    pub fn is_uniform(&self, resource: &Resource) -> bool {
        matches!(resource.class, StorageClass::Uniform | StorageClass::PushConstant)
            && !self.module.input.flags(resource.element).contains(Flags::BUFFER_BLOCK)
    }
}
