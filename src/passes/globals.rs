//! Reads the types and constants, folds `OpSpecConstantOp` and merges equal constants.

use ::spirv::{BuiltIn, Decoration, ExecutionMode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::compute::{Left, compute};
use super::{Folder, Pass};
use crate::number::{Scalar, Undefined};
use crate::spirv::{Error, Flags, Id, Inst, Kind, Known, Opcode, is_negative, read_literal};

pub(super) fn fold_globals(folder: &mut Folder<'_>) -> Result<(), Error> {
    let globals = std::mem::take(&mut folder.module.globals);
    folder.module.globals.reserve(globals.len() + globals.len() / 8);
    let mut pass = Globals { folder, undefined: FxHashMap::default(), resized: FxHashSet::default() };
    for inst in globals {
        pass.fold(inst)?;
    }
    pass.check_layouts()?;
    pass.settle_workgroup_sizes()
}

struct Globals<'a, 'b> {
    folder: &'a mut Folder<'b>,
    /// Operations on constants that have no value.
    undefined: FxHashMap<Id, Undefined>,
    /// Array types whose size the specialization decided.
    resized: FxHashSet<Id>,
}

impl Globals<'_, '_> {
    fn fold(&mut self, inst: Inst) -> Result<(), Error> {
        let folder = &mut *self.folder;
        let words = folder.module.get(inst);
        let (opcode, ty, id) = (words.opcode(), words.ty(), words.result());
        let scalar = folder.module.types.scalar(ty);
        let known = match opcode {
            Opcode::ConstantTrue | Opcode::ConstantFalse if scalar != Some(Scalar::Bool) => {
                return Err(folder.module.invalid(inst, "its type is not a boolean"));
            }
            Opcode::ConstantTrue | Opcode::ConstantFalse => {
                folder.constants.scalar(&folder.module.types, ty, (opcode == Opcode::ConstantTrue).into())
            }
            Opcode::Constant => match scalar.map(|scalar| (scalar, read_literal(scalar, &words[3..]))) {
                Some((_, Some(bits))) => folder.constants.scalar(&folder.module.types, ty, bits),
                Some((scalar, None)) => {
                    return Err(folder
                        .module
                        .invalid(inst, format!("its literal is not one of type {scalar}")));
                }
                None if matches!(folder.module.def(ty).opcode(), Opcode::TypeInt | Opcode::TypeFloat) => {
                    Known::NOTHING
                }
                None => return Err(folder.module.invalid(inst, "its type is not a number")),
            },
            Opcode::ConstantNull => folder.constants.null(&folder.module.types, ty),
            Opcode::TypeArray => {
                let length = self.array_length(inst)?;
                self.folder.substitute(inst);
                self.folder.module.declare_type(inst, length)?;
                Known::NOTHING
            }
            // Other types must stay distinct, so they keep the constants that they have.
            _ if opcode.is_type() => {
                folder.module.declare_type(inst, None)?;
                Known::NOTHING
            }
            _ if opcode.is_constant() => return self.fold_operation(inst),
            _ => {
                folder.substitute(inst);
                Known::NOTHING
            }
        };
        self.folder.module.globals.push(inst);
        if known != Known::NOTHING {
            self.folder.constants.set(id, known);
            // An index into a struct, for one, has to be an `OpConstant`.
            if opcode != Opcode::ConstantNull || scalar.is_none() {
                self.merge(id);
            }
        }
        Ok(())
    }

    /// Lets the first anonymous constant of each value stand for the others.
    fn merge(&mut self, id: Id) {
        let folder = &mut *self.folder;
        let known = folder.constants.of(id);
        if known.is_complete() && !folder.module.flags(id).any(Flags::ANNOTATIONS | Flags::PINNED) {
            let first = folder.constants.canonical(known, || id);
            if folder.runs(Pass::CleanUp) {
                folder.alias(id, first);
            }
        }
    }

    fn fold_operation(&mut self, inst: Inst) -> Result<(), Error> {
        let folder = &mut *self.folder;
        let module = &folder.module;
        let words = module.get(inst);
        let (opcode, id) = (words.opcode(), words.result());
        if module.uses(words).any(|position| module.flags(words[position]).any(Flags::SPECIALIZED)) {
            folder.module.set_flags(id, Flags::SPECIALIZED);
        }
        folder.check(inst)?;
        folder.substitute(inst);
        let module = &folder.module;
        let Some(operation) = module.operation(module.get(inst)) else {
            folder.module.globals.push(inst);
            return Ok(());
        };
        let computed = compute(module, &mut folder.constants, folder.modes, &operation);
        folder.constants.set(id, computed.value);
        match (computed.left, operation.operands.iter().find_map(|id| self.undefined.get(id))) {
            (Some(Left::Undefined(reason)), _) | (_, Some(&reason)) if computed.value == Known::NOTHING => {
                self.undefined.insert(id, reason);
            }
            _ => {}
        }

        let is_fixed = |&id: &Id| {
            use Opcode::*;
            let opcode = module.def(id).opcode();
            matches!(
                opcode,
                Constant | ConstantTrue | ConstantFalse | ConstantNull | ConstantComposite | Undef
            ) || opcode == ConstantCompositeReplicateEXT
        };
        let is_fixed = operation.operands.iter().all(is_fixed);
        match opcode {
            Opcode::SpecConstantOp if folder.is_declarable(computed.value) => {
                folder.note_fold(inst, Inst::NONE, computed.value, Known::NOTHING);
                folder.module.clear_flags(id, Flags::ARITHMETIC);
                folder.constants.declare(&mut folder.module, id);
                self.merge(id);
                return Ok(());
            }
            Opcode::SpecConstantOp => folder.note_left(inst, Inst::NONE, &computed),
            Opcode::SpecConstantComposite if is_fixed => {
                folder.module.set_opcode(inst, Opcode::ConstantComposite)
            }
            Opcode::SpecConstantCompositeReplicateEXT if is_fixed => {
                folder.module.set_opcode(inst, Opcode::ConstantCompositeReplicateEXT);
            }
            _ => {}
        }
        folder.module.globals.push(inst);
        if is_fixed && opcode != Opcode::SpecConstantOp {
            self.merge(id);
        }
        Ok(())
    }

    /// A constant that has to be at least 1, if it is known. `user` is blamed if it is not.
    fn positive(&self, user: Inst, what: &str, id: Id) -> Result<Option<u64>, Error> {
        let module = &self.folder.module;
        let value =
            match (module.types.scalar(module.type_of(id)), self.folder.bits(id), self.undefined.get(&id)) {
                (_, _, Some(reason)) => format!("undefined ({reason})"),
                (Some(ty), Some(bits), _) if bits == 0 || is_negative(ty, bits) => ty.decimal(bits),
                (_, bits, _) => return Ok(bits),
            };
        Err(self.refusal(user, what, id, &value))
    }

    fn refusal(&self, user: Inst, what: &str, id: Id, value: &str) -> Error {
        let module = &self.folder.module;
        let name = module
            .names()
            .find(|(target, _)| *target == id)
            .map(|(_, name)| format!(" ({})", name.escape_debug()));
        let when = if module.flags(id).any(Flags::SPECIALIZED) { "with this specialization " } else { "" };
        module.invalid(
            user,
            format!("{when}the {what} %{id}{} is {value}; it must be at least 1", name.unwrap_or_default()),
        )
    }

    fn array_length(&mut self, inst: Inst) -> Result<Option<u32>, Error> {
        let words = self.folder.module.get(inst);
        let length = self.positive(inst, "array length", words[3])?;
        let is_resized = self.folder.module.flags(words[3]).any(Flags::SPECIALIZED);
        if is_resized || self.resized.contains(&words[2]) {
            self.resized.insert(words[1]);
        }
        Ok(length.and_then(|length| length.try_into().ok()))
    }

    /// Offsets in a struct are fixed when it is compiled, and do not make room for an array that grows.
    fn check_layouts(&self) -> Result<(), Error> {
        let module = &self.folder.module;
        let strides = module.decorated(Decoration::ArrayStride).filter(|(ty, _)| self.resized.contains(ty));
        let strides: FxHashMap<Id, u32> = strides.collect();
        if strides.is_empty() {
            return Ok(());
        }
        let annotations = module.annotations.iter().map(|&inst| module.get(inst));
        let mut offsets: Vec<_> = annotations
            .filter(|words| words.opcode() == Opcode::MemberDecorate && words[3] == Decoration::Offset as u32)
            .filter_map(|words| Some((words[1], *words.get(4)?, words[2])))
            .collect();
        offsets.sort_unstable();
        // For each type with such an array in it: where the last element of the last one starts.
        let mut reach: FxHashMap<Id, u64> = FxHashMap::default();
        for &inst in &module.globals {
            let ty = module.get(inst).result();
            match module.types.get(ty).kind {
                Kind::Repeated { member, count } => {
                    let stride = strides.get(&ty).map(|&stride| u64::from(stride) * u64::from(count - 1));
                    reach.extend(
                        stride.map(|last| (ty, last.saturating_add(*reach.get(&member).unwrap_or(&0)))),
                    );
                }
                Kind::Struct { .. } => {
                    let members = &offsets[offsets.partition_point(|row| row.0 < ty)..];
                    let mut members = members.iter().take_while(|row| row.0 == ty).peekable();
                    while let Some(&(_, offset, index)) = members.next() {
                        let Some(inner) =
                            module.types.member(ty, index).and_then(|member| reach.get(&member))
                        else {
                            continue;
                        };
                        let last = inner.saturating_add(offset.into());
                        if let Some((_, next, other)) =
                            members.peek().filter(|next| last >= u64::from(next.1))
                        {
                            let cause = format!(
                                "with this specialization member {index} overlaps member {other} at offset {next}"
                            );
                            return Err(module.invalid(inst, cause));
                        }
                        reach.insert(ty, last);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Refuses empty workgroups, and makes `LocalSize` agree with the built-in that overrides it.
    fn settle_workgroup_sizes(&mut self) -> Result<(), Error> {
        let module = &self.folder.module;
        let built_in =
            module.decorated(Decoration::BuiltIn).find(|&(_, which)| which == BuiltIn::WorkgroupSize as u32);
        let mut size = None;
        if let Some((id, _)) = built_in.filter(|&(id, _)| module.flags(id).any(Flags::SPECIALIZED)) {
            let known = self.folder.constants.of(id);
            let members =
                [0, 1, 2].map(|index| self.folder.constants.member(&self.folder.module.types, known, index));
            let bits = members.map(|member| self.folder.constants.bits(&self.folder.module.types, member));
            if bits.contains(&Some(0)) {
                return Err(self.refusal(
                    self.folder.module.def_inst(id),
                    "workgroup size",
                    id,
                    "0 in one dimension",
                ));
            }
            if let [Some(x), Some(y), Some(z)] = bits {
                size = Some([x as u32, y as u32, z as u32]);
            }
        }
        for index in 0..self.folder.module.preamble.len() {
            let inst = self.folder.module.preamble[index];
            let words = self.folder.module.get(inst);
            match (words.opcode(), words.get(2).and_then(|&mode| ExecutionMode::from_u32(mode)), size) {
                (Opcode::ExecutionModeId, Some(ExecutionMode::LocalSizeId), _) => {
                    words[3..]
                        .iter()
                        .try_for_each(|&id| self.positive(inst, "workgroup size", id).map(drop))?;
                }
                (Opcode::ExecutionMode, Some(ExecutionMode::LocalSize), Some(size)) if words.len() == 6 => {
                    self.folder.module.words_mut(inst)[3..].copy_from_slice(&size);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
