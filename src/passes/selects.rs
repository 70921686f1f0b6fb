//! Turns a selection that only chooses between cheap values into `OpSelect` instructions.

use ::spirv::SelectionControl;

use crate::eval::Op;
use crate::ir::{Code, Flags, Kind, Module, Operand, Position, Target};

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
pub(super) fn make_selects(module: &Module, code: &mut Code) {
    // Inner selections go first, so that those around them may follow.
    for header in (0..code.end()).rev() {
        if matches!(code[header].kind, Kind::If(_)) {
            convert(module, code, header);
        }
    }
}

fn convert(module: &Module, code: &mut Code, header: Position) -> Option<()> {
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
    let is_selectable = |phi: Position| {
        let (types, ty) = (&module.types, code[phi].ty);
        let is_shaped =
            types.scalar(ty).is_some() || types.is_vector(ty) && module.input.binary.version() >= (1, 4);
        is_shaped && types.get(ty).is_value
    };
    let phis = code.phis(end);
    if phis.is_empty() || !phis.clone().all(is_selectable) {
        return None;
    }
    for phi in phis {
        let values = code.operands_at(phi);
        let operands = [condition, values[usize::from(!when)], values[usize::from(when)]];
        (code[phi].kind, code[phi].location) = (Kind::Compute(Op::Select), code[header].location);
        code.set_operands(phi, &operands);
    }
    markers.into_iter().for_each(|marker| code.remove(marker));
    Some(())
}
