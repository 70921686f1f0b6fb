//! Reads the types and constants, folds `OpSpecConstantOp` and merges equal constants.

use super::compute::{Left, compute};
use super::sizes::Sizes;
use super::{Folder, Pass};
use crate::eval::Op;
use crate::number::Scalar;
use crate::spirv::{Error, Flags, Id, Inst, Known, Opcode, read_literal};

pub(super) fn fold_globals(folder: &mut Folder<'_>) -> Result<Sizes, Error> {
    let globals = std::mem::take(&mut folder.module.globals);
    folder.module.globals.reserve(globals.len() + globals.len() / 8);
    let mut pass = Globals { folder, sizes: Sizes::default() };
    globals.into_iter().try_for_each(|inst| pass.fold(inst))?;
    pass.sizes.check_layouts(&pass.folder.module)?;
    super::locations::check_locations(&pass.folder.module, &pass.sizes.resized)?;
    pass.sizes.settle_workgroups(pass.folder)?;
    Ok(pass.sizes)
}

struct Globals<'a, 'b> {
    folder: &'a mut Folder<'b>,
    sizes: Sizes,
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
            _ if opcode.is_type() => {
                let length = self.sizes.check_type(folder, inst)?;
                // Other types must stay distinct, so they keep the constants that they have.
                if opcode == Opcode::TypeArray {
                    folder.substitute(inst);
                }
                folder.module.declare_type(inst, length)?;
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
        let inherited =
            module.uses(words).fold(Flags::default(), |all, position| all | module.flags(words[position]));
        folder.module.set_flags(id, inherited.only(Flags::SPECIALIZED | Flags::GIVEN));
        folder.check(inst)?;
        folder.substitute(inst);
        let module = &folder.module;
        let Some(operation) = module.operation(module.get(inst)) else {
            folder.module.globals.push(inst);
            return Ok(());
        };
        let computed = compute(module, &mut folder.constants, &mut folder.results, folder.modes, &operation);
        folder.constants.set(id, computed.value);
        // A select needs only the side that it takes.
        let needed = match (operation.op, operation.operands) {
            (Op::Select, &[condition, a, b]) => {
                &[condition, folder.bits(condition).map_or(condition, |bit| if bit == 0 { b } else { a })]
            }
            (_, operands) => operands,
        };
        match (computed.left, needed.iter().find_map(|id| self.sizes.undefined.get(id))) {
            (Some(Left::Undefined(reason)), _) | (_, Some(&reason)) if computed.value == Known::NOTHING => {
                self.sizes.undefined.insert(id, reason);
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
}
