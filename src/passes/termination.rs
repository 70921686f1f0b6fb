//! What the tests of a loop say about its end.

use arrayvec::ArrayVec;

use super::evaluate::evaluate_scalar;
use crate::eval::Op;
use crate::formula::check::MAX_OPERANDS;
use crate::ir::{Code, Kind, Module, Operand, Position, Target};
use crate::number::Controls;

/// The most operations between a loop's phis and a test or their next values.
const MAX_DEPTH: u32 = 6;

/// The conditional exits that every iteration meets: those before any other control flow, and one right before
/// the back edge. `end` is the position of the loop's `End`.
fn tests(code: &Code, header: Position, end: Position) -> impl Iterator<Item = Position> + Clone {
    let is_test = move |&position: &Position| {
        matches!(code[position].kind, Kind::Exit(Target::End, Some(_)))
            && code.operands_at(position)[0] == Operand::local(header)
    };
    let leading = (header + 1..end).filter(|&position| code[position].kind.is_control()).take_while(is_test);
    leading.chain(Some(end - 2).filter(is_test))
}

/// Whether a loop is sure to end: it has no back edge, or counts up to a bound without wrapping around.
pub(super) fn is_finite(module: &Module, code: &Code, header: Position, end: Position) -> bool {
    let operation = |operand: Operand| {
        operand.as_local().map(|position| (code[position].kind, code.operands_at(position)))
    };
    let counts = |test: Position| {
        let (Kind::Compute(op), &[counter, bound]) = operation(code.operands_at(test)[2])? else {
            return None;
        };
        let is_signed = match (op, code[test].kind) {
            (Op::ULessThan, Kind::Exit(_, Some(false)))
            | (Op::UGreaterThanEqual, Kind::Exit(_, Some(true))) => false,
            (Op::SLessThan, Kind::Exit(_, Some(false)))
            | (Op::SGreaterThanEqual, Kind::Exit(_, Some(true))) => true,
            _ => return None,
        };
        let next = |phi| code.operands_at(phi).get(1).copied();
        let phi =
            code.phis(header).find(|&phi| Operand::local(phi) == counter || next(phi) == Some(counter))?;
        let (Kind::Compute(Op::IAdd), &[before, step]) = operation(next(phi)?)? else { return None };
        let most = module.types.scalar(code[phi].ty)?.mask() >> u32::from(is_signed);
        let step = module
            .constants
            .bits(step)
            .filter(|step| (1..=most).contains(step) && before == Operand::local(phi))?;
        let has_room = step == 1 || module.constants.bits(bound).is_some_and(|bound| bound <= most - step);
        Some(has_room && bound.as_local().is_none_or(|position| position < header))
    };
    code[end - 1].kind != Kind::Exit(Target::Start, None)
        || tests(code, header, end).any(|test| counts(test) == Some(true))
}

/// Where a loop ends at the latest.
#[derive(Clone, Copy)]
pub(super) struct Trips {
    /// The number of times that its back edge is taken.
    pub repeats: u32,
    /// The exit that is taken then.
    pub test: Position,
}

/// Runs the scalars that a loop's tests depend on.
pub(super) struct Counter<'a> {
    pub module: &'a Module,
    pub modes: &'a [Controls],
    pub code: &'a Code,
    pub header: Position,
    pub end: Position,
    /// What an operand from outside the loop stands for.
    pub outside: &'a dyn Fn(Operand) -> Operand,
}

impl Counter<'_> {
    /// When the loop ends, if that is known and after at most `most` repeats.
    pub fn count(&self, most: u32) -> Option<Trips> {
        let (code, phis) = (self.code, self.code.phis(self.header));
        let first = |phi| self.module.constants.bits((self.outside)(code.operands_at(phi)[0]));
        let mut values = Vec::from_iter(phis.clone().map(first));
        let tests = tests(code, self.header, self.end);
        for repeats in 0..=most {
            let mut is_decided = false;
            for test in tests.clone() {
                let condition = self.bits(code.operands_at(test)[2], &values, 0).map(|bits| bits != 0);
                if condition.is_some() && code[test].kind == Kind::Exit(Target::End, condition) {
                    return Some(Trips { repeats, test });
                }
                is_decided |= condition.is_some();
            }
            if !is_decided || repeats == most {
                break;
            }
            let next = |(phi, value): (Position, &Option<u64>)| {
                value.and_then(|_| self.bits(*code.operands_at(phi).get(1)?, &values, 0))
            };
            values = phis.clone().zip(&values).map(next).collect();
        }
        None
    }

    fn bits(&self, operand: Operand, phis: &[Option<u64>], depth: u32) -> Option<u64> {
        let Some(position) = operand.as_local().filter(|&position| position > self.header) else {
            return self.module.constants.bits((self.outside)(operand));
        };
        let (inst, types) = (&self.code[position], &self.module.types);
        match inst.kind {
            Kind::Phi => *phis.get((position - self.header - 1) as usize)?,
            Kind::Compute(op) if depth < MAX_DEPTH => {
                let mut operands = ArrayVec::<_, MAX_OPERANDS>::new();
                for &operand in self.code.operands(inst) {
                    let ty = types.scalar(self.module.type_of(self.code, operand))?;
                    operands.try_push((ty, self.bits(operand, phis, depth + 1)?)).ok()?;
                }
                evaluate_scalar(self.modes, op, inst.flags, types.scalar(inst.ty)?, &operands)
            }
            _ => None,
        }
    }
}
