//! Refuses specializations that leave an array, a vector, a matrix, a workgroup or a cluster without a valid size.

use ::spirv::ExecutionMode;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Code, Constant, Flags, Kind, Module, Operand, Position};
use crate::number::Undefined;
use crate::spirv::{At, Error, Id, Opcode, is_negative};

#[derive(Clone, Debug, Default)]
pub(super) struct Sizes {
    /// Operations on constants that have no value.
    undefined: FxHashMap<Id, Undefined>,
    /// Those that have one, but of a type of which the module may declare no constant.
    storable: FxHashMap<Id, Constant>,
    /// Types whose size was not known when the module was read.
    resized: FxHashSet<Id>,
    /// The constants that are made of such a type's members, or take one of them.
    unchecked: Vec<Position>,
    /// Types that default values leave empty. Shaders have these in code that the same defaults switch off.
    empty: Vec<(Id, Empty)>,
}

/// A size that is not at least 1.
#[derive(Clone, Debug)]
struct Empty {
    what: &'static str,
    id: Id,
    value: String,
}

fn flags(module: &Module, id: Id) -> Flags {
    module.global(id).map_or(Flags::empty(), |position| module.globals[position].flags)
}

impl Empty {
    fn refusal(&self, module: &Module, user: At) -> Error {
        let (Self { what, id, value }, binary) = (self, &module.input.binary);
        let name = binary.names().find(|(target, _)| target == id);
        let name = name.map_or(String::new(), |(_, name)| format!(" ({})", name.escape_debug()));
        let when =
            if flags(module, *id).contains(Flags::SPECIALIZED) { "with this specialization " } else { "" };
        binary.invalid(user, format!("{when}the {what} %{id}{name} is {value}; it must be at least 1"))
    }
}

impl Sizes {
    pub fn undefined(&mut self, id: Id, reason: Undefined) {
        self.undefined.insert(id, reason);
    }

    pub fn only_storable(&mut self, id: Id, value: Constant) {
        self.storable.insert(id, value);
    }

    /// Why a global has no value.
    pub fn reason(&self, id: Id) -> Option<Undefined> {
        self.undefined.get(&id).copied()
    }

    /// What a global stands for, also if that cannot be declared as a constant.
    #[inline]
    pub fn value(&self, module: &Module, id: Id) -> Operand {
        self.storable.get(&id).map_or_else(|| module.resolve(id), |&value| value.into())
    }

    #[inline]
    pub fn is_resized(&self, ty: Id) -> bool {
        self.resized.contains(&ty)
    }

    /// The value of a size, if it is known.
    fn size(&self, module: &Module, what: &'static str, id: Id) -> Result<Option<u64>, Empty> {
        let value = module.resolve(id);
        let ty = module.types.scalar(module.type_of(&module.globals, value));
        let value = match (ty, module.constants.bits(value), self.reason(id)) {
            (_, _, Some(reason)) => format!("undefined ({reason})"),
            (Some(ty), Some(bits), _) if bits == 0 || is_negative(ty, bits) => ty.decimal(bits),
            (_, bits, _) => return Ok(bits),
        };
        Err(Empty { what, id, value })
    }

    /// Checks the sizes in a type's declaration, and records what is known of it now.
    pub fn settle_type(&mut self, module: &mut Module, position: Position) -> Result<(), Error> {
        let (inst, input) = (module.globals[position], module.input.clone());
        let (at, words) = (input.binary.defined_at(inst.origin), input.binary.definition(inst.origin));
        if inst.flags.contains(Flags::DEPENDENT) && words.opcode() != Opcode::TypePointer {
            module.declare_type(words, inst.flags.contains(Flags::VOLATILE))?;
            self.resized.insert(inst.origin);
        }
        let (what, ids) = match words.opcode() {
            Opcode::TypeArray => ("array length", &words[3..4]),
            Opcode::TypeVectorIdEXT => ("vector length", &words[3..4]),
            Opcode::TypeCooperativeMatrixKHR | Opcode::TypeCooperativeMatrixNV => {
                ("matrix size", &words[4..6])
            }
            _ => return Ok(()),
        };
        match ids.iter().try_for_each(|&id| self.size(module, what, id).map(drop)) {
            Err(empty) if flags(module, empty.id).contains(Flags::GIVEN) => {
                return Err(empty.refusal(module, at));
            }
            Err(empty) => self.empty.push((inst.origin, empty)),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Checks what the declarations alone show.
    pub fn check_declarations(&self, module: &mut Module) -> Result<(), Error> {
        let is_specialized = |ty: &Id| flags(module, *ty).contains(Flags::SPECIALIZED);
        let resized = FxHashSet::from_iter(self.resized.iter().copied().filter(is_specialized));
        super::layouts::check_layouts(module, &resized)?;
        super::locations::check_locations(module, &resized)?;
        self.settle_workgroups(module)
    }

    /// Checks a constant against the sizes that are known of its types, now and once it is known to stay.
    pub fn check_constant(&mut self, module: &Module, position: Position) -> Result<(), Error> {
        self.unchecked.push(position);
        check_global(module, position)
    }

    /// Refuses an empty type, or a constant that does not fit its type, that is still in use.
    pub fn check_survivors(&self, module: &Module, is_kept: &[bool]) -> Result<(), Error> {
        let mut constants = self.unchecked.iter().filter(|&&at| is_kept[module.globals[at].origin as usize]);
        constants.try_for_each(|&position| check_global(module, position))?;
        let survivor = self.empty.iter().find(|(ty, _)| is_kept[*ty as usize]);
        survivor.map_or(Ok(()), |(ty, empty)| Err(empty.refusal(module, module.input.binary.defined_at(*ty))))
    }

    /// Checks the instructions that stay against the sizes that they now have.
    pub fn check_code(&self, module: &Module, code: &Code) -> Result<(), Error> {
        use crate::eval::Op::{CompositeConstruct, CompositeExtract, CompositeInsert};
        let binary = &module.input.binary;
        for (position, inst) in (0..).zip(&code.insts) {
            let checked = match inst.kind {
                Kind::Compute(CompositeConstruct | CompositeExtract | CompositeInsert)
                    if !self.resized.is_empty() =>
                {
                    let is_resized = self.is_resized(inst.ty)
                        || self.is_resized(module.type_of(code, code.operands(inst)[0]));
                    if is_resized { crate::ir::check(module, code, position) } else { Ok(()) }
                }
                Kind::Other(opcode, _) => check_cluster_size(module, opcode, code.operands(inst)),
                _ => continue,
            };
            checked.map_err(|cause| {
                binary.invalid(binary.defined_at(inst.origin), format!("with this specialization {cause}"))
            })?;
        }
        Ok(())
    }

    /// Checks each workgroup size, and makes `LocalSize` agree with the built-in that overrides it.
    fn settle_workgroups(&self, module: &mut Module) -> Result<(), Error> {
        let input = module.input.clone();
        let binary = &input.binary;
        let built_in = input.workgroup_size.filter(|&id| flags(module, id).contains(Flags::SPECIALIZED));
        let overriding = built_in.and_then(|id| {
            let members: [Operand; 3] = module.globals.operands_at(module.global(id)?).try_into().ok()?;
            Some(members.map(|member| module.constants.bits(module.resolve(member.as_global()?))))
        });
        if let Some(id) = built_in.filter(|_| overriding.is_some_and(|size| size.contains(&Some(0)))) {
            let empty = Empty { what: "workgroup size", id, value: "0 in one dimension".to_owned() };
            return Err(empty.refusal(module, binary.defined_at(id)));
        }
        let modes = |opcode| {
            let found = input
                .execution_modes
                .iter()
                .map(|&at| (at, binary.get(at)))
                .filter(move |(_, words)| words.opcode() == opcode);
            found.filter_map(|(at, words)| Some((at, words, ExecutionMode::from_u32(words[2])?)))
        };
        let mut by_entry = FxHashMap::default();
        for (at, words, mode) in modes(Opcode::ExecutionModeId) {
            if let (ExecutionMode::LocalSizeId, &[x, y, z]) = (mode, &words[3..]) {
                let size =
                    |id| self.size(module, "workgroup size", id).map_err(|empty| empty.refusal(module, at));
                by_entry.insert(words[1], [size(x)?, size(y)?, size(z)?]);
            }
        }
        for (at, words, mode) in modes(Opcode::ExecutionMode) {
            let Some([Some(x), Some(y), Some(z)]) = overriding.or_else(|| by_entry.get(&words[1]).copied())
            else {
                continue;
            };
            let needed = match mode {
                ExecutionMode::DerivativeGroupQuadsKHR if (x | y) % 2 != 0 => "an even width and height",
                ExecutionMode::DerivativeGroupLinearKHR if x.wrapping_mul(y).wrapping_mul(z) % 4 != 0 => {
                    "a multiple of 4 invocations"
                }
                _ => continue,
            };
            return Err(binary.invalid(
                at,
                format!("derivatives need {needed}, and the workgroup size is {x} by {y} by {z}"),
            ));
        }
        if let Some([Some(x), Some(y), Some(z)]) = overriding {
            module.workgroup_size = Some([x, y, z].map(|size| size as u32));
        }
        Ok(())
    }
}

fn check_global(module: &Module, position: Position) -> Result<(), Error> {
    let (binary, id) = (&module.input.binary, module.globals[position].origin);
    crate::ir::check(module, &module.globals, position)
        .map_err(|cause| binary.invalid(binary.defined_at(id), cause))
}

fn check_cluster_size(module: &Module, opcode: u16, operands: &[Operand]) -> Result<(), String> {
    use Opcode::*;
    let is_reduction = (GroupNonUniformIAdd as u16..=GroupNonUniformLogicalXor as u16).contains(&opcode)
        && operands.get(1) == Some(&Operand::literal(::spirv::GroupOperation::ClusteredReduce as u32));
    let size = operands.get(3).filter(|_| is_reduction || opcode == GroupNonUniformRotateKHR as u16);
    match size.and_then(|&size| module.constants.bits(size)) {
        Some(size) if !size.is_power_of_two() => {
            Err(format!("its ClusterSize is {size}; it must be a power of two"))
        }
        _ => Ok(()),
    }
}
