//! Turns a selection that only chooses between cheap values into `OpSelect` instructions.

use ::spirv::SelectionControl;

use crate::eval::Op;
use crate::ir::{Code, Flags, Inst, Kind, Module, Operand, Position, Target};
use crate::number::Scalar;
use crate::spirv::Id;

/// The most instructions of both arms that may then always run.
const MAX_HOISTED: usize = 4;

/// Whether an operation is quick, and does no harm on any operands.
fn is_harmless(op: Op, flags: Flags) -> bool {
    use Op::*;
    let is_slow = matches!(op.encoding(), crate::eval::Encoding::Glsl(_))
        && !matches!(op, FAbs | SAbs | UMin | UMax | SMin | SMax | FMin | FMax | NMin | NMax);
    let is_wrapping = |reason| {
        matches!(reason, crate::number::Undefined::SignedWrap | crate::number::Undefined::UnsignedWrap)
    };
    !is_slow
        && !matches!(op, FDiv | FRem | FMod | MatrixTimesMatrix | MatrixTimesVector | VectorTimesMatrix)
        && !flags.intersects(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP | Flags::PINNED)
        && (matches!(op, CompositeExtract | CompositeInsert)
            || op.undefined_cases().all(|reason| !reason.is_behaviour() || is_wrapping(reason)))
}

/// Changes the code in place, and leaves gaps in it.
pub(super) fn make_selects(module: &mut Module, code: &mut Code) {
    let mut masks = [None; 5];
    // Inner selections go first, so that those around them may follow.
    for header in (0..code.end()).rev() {
        if matches!(code[header].kind, Kind::If(_)) {
            convert(module, code, header, &mut masks);
        }
    }
}

/// `masks` has the vector types of booleans that have been needed, by length.
fn convert(
    module: &mut Module,
    code: &mut Code,
    header: Position,
    masks: &mut [Option<Id>; 5],
) -> Option<()> {
    let (Kind::If(when), &[condition, control, ..]) = (code[header].kind, code.operands_at(header)) else {
        return None;
    };
    if module.constants.word(control) & SelectionControl::DONT_FLATTEN.bits() != 0 {
        return None;
    }
    let (mut markers, mut hoisted) = (arrayvec::ArrayVec::<_, 5>::from_iter([header]), 0);
    for position in header + 1..code.end().min(header + 32) {
        match code[position].kind {
            Kind::Compute(op) if hoisted < MAX_HOISTED && is_harmless(op, code[position].flags) => {
                hoisted += 1
            }
            Kind::Exit(Target::End, None) if code.operands_at(position)[0] == Operand::local(header) => {
                markers.try_push(position).ok()?
            }
            Kind::Else | Kind::End => markers.try_push(position).ok()?,
            Kind::Removed => {}
            _ => return None,
        }
        if markers.is_full() {
            break;
        }
    }
    let end = markers.last().copied().filter(|&end| markers.is_full() && code[end].kind == Kind::End)?;
    let phis = code.phis(end);
    // Before SPIR-V 1.4, vectors need a condition for each component.
    let needs_splat =
        |module: &Module, ty| module.types.is_vector(ty) && module.input.binary.version() < (1, 4);
    let mut splats = phis.clone().map(|phi| code[phi].ty).filter(|&ty| needs_splat(module, ty));
    let count = splats.next().and_then(|ty| module.types.count(ty));
    let is_selectable = |phi: Position| {
        let (types, ty) = (&module.types, code[phi].ty);
        (types.scalar(ty).is_some() || types.is_vector(ty)) && types.get(ty).is_value
    };
    if phis.is_empty()
        || !phis.clone().all(is_selectable)
        || count.is_some_and(|count| count > 4 || splats.any(|ty| module.types.count(ty) != Some(count)))
    {
        return None;
    }
    let location = code[header].location;
    if let Some(count) = count {
        let ty = *masks[count as usize].get_or_insert_with(|| module.declared_type(Scalar::Bool, count));
        code[markers.remove(0)] = Inst::new(Kind::Compute(Op::CompositeConstruct), ty, location);
        code.set_operands(header, &[condition; 4][..count as usize]);
    }
    for phi in phis {
        let condition = if needs_splat(module, code[phi].ty) { Operand::local(header) } else { condition };
        let values = code.operands_at(phi);
        let operands = [condition, values[usize::from(!when)], values[usize::from(when)]];
        (code[phi].kind, code[phi].location) = (Kind::Compute(Op::Select), location);
        code.set_operands(phi, &operands);
    }
    markers.into_iter().for_each(|marker| code.remove(marker));
    Some(())
}
