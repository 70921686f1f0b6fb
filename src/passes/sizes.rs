//! Refuses specializations that leave an array, a vector, a matrix or a workgroup without a valid size.

use ::spirv::{BuiltIn, Decoration, ExecutionMode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Folder;
use crate::number::Undefined;
use crate::spirv::{Error, Flags, Id, Inst, Module, Opcode, is_negative};

#[derive(Default)]
pub(super) struct Sizes {
    /// Operations on constants that have no value.
    pub undefined: FxHashMap<Id, Undefined>,
    /// Types whose size the specialization decided.
    pub resized: FxHashSet<Id>,
    /// Types that default values leave empty. Shaders have these in code that the same defaults switch off.
    empty: Vec<(Inst, Empty)>,
}

/// A size that is not at least 1.
struct Empty {
    what: &'static str,
    id: Id,
    value: String,
}

impl Empty {
    fn refusal(&self, module: &Module, user: Inst) -> Error {
        let Self { what, id, value } = self;
        let name = module.names().find(|(target, _)| target == id);
        let name = name.map_or(String::new(), |(_, name)| format!(" ({})", name.escape_debug()));
        let when = if module.flags(*id).any(Flags::SPECIALIZED) { "with this specialization " } else { "" };
        module.invalid(user, format!("{when}the {what} %{id}{name} is {value}; it must be at least 1"))
    }
}

impl Sizes {
    /// The value of a size, if it is known.
    fn size(&self, folder: &Folder<'_>, what: &'static str, id: Id) -> Result<Option<u64>, Empty> {
        let ty = folder.module.types.scalar(folder.module.type_of(id));
        let value = match (ty, folder.bits(id), self.undefined.get(&id)) {
            (_, _, Some(reason)) => format!("undefined ({reason})"),
            (Some(ty), Some(bits), _) if bits == 0 || is_negative(ty, bits) => ty.decimal(bits),
            (_, bits, _) => return Ok(bits),
        };
        Err(Empty { what, id, value })
    }

    /// Checks the sizes in a type declaration, and gives an array's length if it is known.
    pub fn check_type(&mut self, folder: &Folder<'_>, inst: Inst) -> Result<Option<u32>, Error> {
        let (module, words) = (&folder.module, folder.module.get(inst));
        if words.opcode() == Opcode::TypeStruct
            && words[2..].iter().any(|member| self.resized.contains(member))
        {
            self.resized.insert(words[1]);
        }
        let (what, ids) = match words.opcode() {
            Opcode::TypeArray => ("array length", &words[3..4]),
            Opcode::TypeVectorIdEXT => ("vector length", &words[3..4]),
            Opcode::TypeCooperativeMatrixKHR | Opcode::TypeCooperativeMatrixNV => {
                ("matrix size", &words[4..6])
            }
            _ => return Ok(None),
        };
        if module.flags(words[3]).any(Flags::SPECIALIZED) || self.resized.contains(&words[2]) {
            self.resized.insert(words[1]);
        }
        match ids.iter().try_fold(None, |_, &id| self.size(folder, what, id)) {
            Ok(length) => Ok(length.and_then(|length| length.try_into().ok())),
            Err(empty) if module.flags(empty.id).any(Flags::GIVEN) => Err(empty.refusal(module, inst)),
            Err(empty) => {
                self.empty.push((inst, empty));
                Ok(None)
            }
        }
    }

    /// Refuses an empty type that is still in use.
    pub fn check_survivors(&self, module: &Module) -> Result<(), Error> {
        let survivor =
            self.empty.iter().find(|(inst, _)| module.flags(module.word(*inst, 1)).any(Flags::LIVE));
        survivor.map_or(Ok(()), |(inst, empty)| Err(empty.refusal(module, *inst)))
    }

    /// Offsets and strides are fixed when a module is compiled, and do not make room for an array that grows.
    pub fn check_layouts(&mut self, module: &Module) -> Result<(), Error> {
        if !module.decorated(Decoration::ArrayStride).any(|(ty, _)| self.resized.contains(&ty)) {
            return Ok(());
        }
        let strides: FxHashMap<Id, u32> = module.decorated(Decoration::ArrayStride).collect();
        let annotations = module.annotations.iter().map(|&inst| module.get(inst));
        let mut offsets: Vec<_> = annotations
            .filter(|words| words.opcode() == Opcode::MemberDecorate && words[3] == Decoration::Offset as u32)
            .filter_map(|words| Some((words[1], *words.get(4)?, words[2])))
            .collect();
        offsets.sort_unstable();
        // The fewest bytes that a value of each type spans.
        let mut extents: FxHashMap<Id, u64> = FxHashMap::default();
        for &inst in &module.globals {
            let (words, ty) = (module.get(inst), module.get(inst).result());
            let extent_of = |ty| extents.get(&ty).copied().unwrap_or(0);
            let refuse =
                |cause: String| Err(module.invalid(inst, format!("with this specialization {cause}")));
            let mut extent =
                module.types.get(ty).value.map_or(0, |ty| (ty.components() * ty.scalar().size()) as u64);
            if let (Opcode::TypeArray | Opcode::TypeRuntimeArray, Some(&stride)) =
                (words.opcode(), strides.get(&ty))
            {
                if self.resized.contains(&words[2]) {
                    self.resized.insert(ty);
                    if extent_of(words[2]) > u64::from(stride) {
                        return refuse(format!("its elements do not fit its stride of {stride}"));
                    }
                }
                let before_last =
                    module.types.count(ty).map_or(0, |count| u64::from(count - 1) * u64::from(stride));
                extent = before_last.saturating_add(extent_of(words[2]));
            }
            let members = &offsets[offsets.partition_point(|row| row.0 < ty)..];
            let mut members = members.iter().take_while(|row| row.0 == ty).peekable();
            while let Some(&(_, offset, index)) = members.next() {
                let member = module.types.member(ty, index).unwrap_or(0);
                extent = extent_of(member).saturating_add(offset.into());
                if self.resized.contains(&member) {
                    self.resized.insert(ty);
                    if let Some((_, next, other)) = members.peek().filter(|next| extent > u64::from(next.1)) {
                        return refuse(format!("member {index} overlaps member {other} at offset {next}"));
                    }
                }
            }
            if extent > 0 {
                extents.insert(ty, extent);
            }
        }
        Ok(())
    }

    /// Checks each workgroup size, and makes `LocalSize` agree with the built-in that overrides it.
    pub fn settle_workgroups(&self, folder: &mut Folder<'_>) -> Result<(), Error> {
        let module = &folder.module;
        let built_in =
            module.decorated(Decoration::BuiltIn).find(|&(_, which)| which == BuiltIn::WorkgroupSize as u32);
        let built_in = built_in.map(|(id, _)| id).filter(|&id| module.flags(id).any(Flags::SPECIALIZED));
        let overriding = built_in.map(|id| {
            let known = folder.constants.of(id);
            let members = [0, 1, 2].map(|index| folder.constants.member(&folder.module.types, known, index));
            members.map(|member| folder.constants.bits(member))
        });
        let module = &folder.module;
        if let Some(id) = built_in.filter(|_| overriding.is_some_and(|size| size.contains(&Some(0)))) {
            let empty = Empty { what: "workgroup size", id, value: "0 in one dimension".to_owned() };
            return Err(empty.refusal(module, module.def_inst(id)));
        }

        let modes = |opcode| {
            let found = module
                .preamble
                .iter()
                .map(|&inst| (inst, module.get(inst)))
                .filter(move |(_, words)| words.opcode() == opcode);
            found.filter_map(|(inst, words)| Some((inst, words, ExecutionMode::from_u32(words[2])?)))
        };
        let mut by_entry = FxHashMap::default();
        for (inst, words, mode) in modes(Opcode::ExecutionModeId) {
            if let (ExecutionMode::LocalSizeId, &[x, y, z]) = (mode, &words[3..]) {
                let size =
                    |id| self.size(folder, "workgroup size", id).map_err(|empty| empty.refusal(module, inst));
                by_entry.insert(words[1], [size(x)?, size(y)?, size(z)?]);
            }
        }
        let mut literals = Vec::new();
        for (inst, words, mode) in modes(Opcode::ExecutionMode) {
            let Some([Some(x), Some(y), Some(z)]) = overriding.or_else(|| by_entry.get(&words[1]).copied())
            else {
                continue;
            };
            let needed = match mode {
                ExecutionMode::DerivativeGroupQuadsKHR if (x | y) % 2 != 0 => "an even width and height",
                ExecutionMode::DerivativeGroupLinearKHR if x.wrapping_mul(y).wrapping_mul(z) % 4 != 0 => {
                    "a multiple of 4 invocations"
                }
                ExecutionMode::LocalSize if overriding.is_some() && words.len() == 6 => {
                    literals.push((inst, [x, y, z].map(|size| size as u32)));
                    continue;
                }
                _ => continue,
            };
            return Err(module.invalid(
                inst,
                format!("derivatives need {needed}, and the workgroup size is {x} by {y} by {z}"),
            ));
        }
        literals
            .into_iter()
            .for_each(|(inst, size)| folder.module.words_mut(inst)[3..].copy_from_slice(&size));
        Ok(())
    }
}
