//! Describes descriptors and push constants, and lists the members of their blocks.

use std::fmt::Write;

use ::spirv::{Decoration, Dim, StorageClass};
use rustc_hash::FxHashMap;

use super::reader::Budget;
use super::{Array, Declarations, Descriptor, DescriptorKind, Member, Resource, Variable};
use crate::spirv::{Error, Id, Limit, Opcode};

pub(super) fn variables(
    declarations: &Declarations<'_>,
    budget: &mut Budget,
) -> Result<Vec<Variable>, Error> {
    // For each name, the binding of the uniform blocks that have it, unless they have several.
    let mut owners = FxHashMap::default();
    for resource in &declarations.resources {
        budget.spend(declarations.name(resource.element).map_or(0, str::len))?;
        for name in declarations.names_of(resource) {
            if declarations.is_uniform(resource) {
                let owner = owners.entry(name).or_insert(Some(resource.binding));
                *owner = owner.filter(|&owner| owner == resource.binding);
            }
        }
    }
    let describe = |resource: &Resource| {
        let is_unique = |name: &&str| !declarations.is_uniform(resource) || owners[name].is_some();
        let root = declarations.names_of(resource).filter(is_unique).find(|name| can_be_typed(name, "=+"));
        variable(declarations, resource, root, budget)
    };
    declarations.resources.iter().map(describe).collect()
}

/// Whether a name reads back as itself in a place.
fn can_be_typed(name: &str, separators: &str) -> bool {
    name.trim() == name && !name.contains(|next: char| next.is_control() || separators.contains(next))
}

fn variable(
    declarations: &Declarations<'_>,
    resource: &Resource,
    root: Option<&str>,
    budget: &mut Budget,
) -> Result<Variable, Error> {
    let &Resource { id, ty, element, binding, .. } = resource;
    let levels = std::iter::successors(declarations.array(ty), |level| declarations.array(level.0));
    let lengths = Vec::from_iter(levels.take(Limit::TypeNesting.value()).map(|level| level.1));
    let count = lengths.iter().try_fold(1u32, |count, &length| Some(count.saturating_mul(length?)));
    let (kind, members) = (kind(declarations, resource), declarations.members(element));
    let mut walk = Walk {
        declarations,
        budget,
        resource,
        name: root.map(|root| root.to_owned() + &"[0]".repeat(lengths.len())),
        arrays: Vec::new(),
        members: Vec::new(),
        size: 0,
    };
    if members.is_some() {
        walk.visit(element, 0, None, 0)?;
    }
    let has = |kind| {
        let of_member = |index| declarations.member_decoration(element, index, kind).is_some();
        declarations.decoration(id, kind).is_some() || members.is_some_and(|count| (0..count).all(of_member))
    };
    use DescriptorKind::*;
    Ok(Variable {
        id,
        name: declarations.name(id).map(str::to_owned),
        block: members.and(declarations.name(element)).map(str::to_owned),
        descriptor: binding.map(|(set, binding)| Descriptor { set, binding, kind, count }),
        readable: !has(Decoration::NonReadable),
        writable: matches!(kind, StorageBuffer | StorageImage | StorageTexelBuffer | Other)
            && !has(Decoration::NonWritable),
        size: walk.size,
        members: walk.members,
    })
}

/// Follows the table "Shader Resource and Descriptor Type Correspondence" of Vulkan.
fn kind(declarations: &Declarations<'_>, resource: &Resource) -> DescriptorKind {
    use DescriptorKind::*;
    let binary = &declarations.module.input.binary;
    let words = binary.definition(resource.element);
    let is_texel_buffer = |image: &[u32]| image.get(3) == Some(&(Dim::DimBuffer as u32));
    match (resource.class, words.opcode()) {
        _ if declarations.is_uniform(resource) => UniformBuffer,
        (StorageClass::Uniform | StorageClass::StorageBuffer, _) => StorageBuffer,
        (_, Opcode::TypeSampler) => Sampler,
        (_, Opcode::TypeSampledImage) if is_texel_buffer(&binary.definition(words[2])) => UniformTexelBuffer,
        (_, Opcode::TypeSampledImage) => CombinedImageSampler,
        (_, Opcode::TypeImage) if words[3] == Dim::DimSubpassData as u32 => InputAttachment,
        // A Sampled operand of 2 stands for reads and writes without a sampler.
        (_, Opcode::TypeImage) => match (is_texel_buffer(&words), words[7] == 2) {
            (true, true) => StorageTexelBuffer,
            (true, false) => UniformTexelBuffer,
            (false, true) => StorageImage,
            (false, false) => SampledImage,
        },
        (_, Opcode::TypeAccelerationStructureKHR) => AccelerationStructure,
        _ => Other,
    }
}

/// The way from a block to the type that is being visited, and what has been found so far.
struct Walk<'a> {
    declarations: &'a Declarations<'a>,
    budget: &'a mut Budget,
    resource: &'a Resource,
    name: Option<String>,
    arrays: Vec<Array>,
    members: Vec<Member>,
    size: u64,
}

impl Walk<'_> {
    fn visit(&mut self, ty: Id, offset: u64, matrix: Option<(u32, bool)>, depth: usize) -> Result<(), Error> {
        let (declarations, length) = (self.declarations, self.name.as_ref().map_or(0, String::len));
        Limit::TypeNesting.check(depth)?;
        self.budget.spend(size_of::<Member>() + length + size_of_val(&self.arrays[..]))?;
        if let Some((element, length)) = declarations.array(ty) {
            let stride = declarations.decoration(ty, Decoration::ArrayStride).unwrap_or(0);
            self.size = self.size.max(offset * u64::from(self.arrays.is_empty()));
            self.arrays.push(Array { length, stride });
            self.name.iter_mut().for_each(|name| *name += "[0]");
            self.visit(element, offset, matrix, depth + 1)?;
            self.arrays.pop();
        } else if let Some(count) = declarations.members(ty) {
            for index in 0..count {
                if let Some(name) = self.name.as_mut().filter(|_| !declarations.is_wrapper(ty)) {
                    name.truncate(length);
                    let own = declarations.member_name(ty, index).filter(|own| {
                        can_be_typed(own, "=+.[]") && declarations.member_named(ty, own) == Some(index)
                    });
                    _ = write!(name, ".{}", own.unwrap_or(&index.to_string()));
                }
                let start = declarations.member_decoration(ty, index, Decoration::Offset).unwrap_or(0);
                let member = declarations.module.types.member(ty, index).unwrap_or(0);
                self.visit(
                    member,
                    offset + u64::from(start),
                    declarations.matrix_layout(ty, index),
                    depth + 1,
                )?;
            }
        } else {
            self.add(ty, offset, matrix);
        }
        Ok(())
    }

    fn add(&mut self, ty: Id, offset: u64, matrix: Option<(u32, bool)>) {
        let (types, resource) = (&self.declarations.module.types, self.resource);
        let known = types.get(ty).value;
        let matrix = matrix.filter(|_| known.is_some_and(|known| known.columns() > 1));
        let scalar = types.component(ty).map_or(0, |scalar| scalar.size() as u64);
        let bytes = match (known.map(|known| [known.rows() as u64, known.columns() as u64]), matrix) {
            (Some([rows, columns]), Some((stride, true))) => {
                (rows - 1) * u64::from(stride) + columns * scalar
            }
            (Some([rows, columns]), Some((stride, false))) => {
                (columns - 1) * u64::from(stride) + rows * scalar
            }
            _ if types.pointer(ty).is_some() => 8,
            _ => u64::from(types.count(ty).unwrap_or(1)) * scalar,
        };
        let end = self.arrays.iter().try_fold(offset + bytes, |end, array| {
            Some(end.saturating_add(u64::from(array.length? - 1) * u64::from(array.stride)))
        });
        self.size = self.size.max(end.unwrap_or(0));
        let by_offset = || match resource.binding {
            Some((set, binding)) => format!("{set}:{binding}+{offset}"),
            None => format!("push+{offset}"),
        };
        self.members.push(Member {
            name: self.name.clone().unwrap_or_else(by_offset),
            offset,
            ty: known,
            arrays: self.arrays.clone(),
            matrix_stride: matrix.map(|matrix| matrix.0),
            row_major: matrix.is_some_and(|matrix| matrix.1),
            fixable: self.declarations.is_uniform(resource)
                && known.is_some()
                && types.get(ty).is_value
                && !types.get(resource.ty).is_volatile
                && (self.name.is_some() || resource.ty == resource.element),
        });
    }
}
