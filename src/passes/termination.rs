//! What the tests of a loop say about its end.

use arrayvec::ArrayVec;
use smallvec::SmallVec;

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

/// Whether a loop is sure to end: it has no back edge, or counts to a bound that it cannot step over.
pub(super) fn is_finite(module: &Module, code: &Code, header: Position, end: Position) -> bool {
    code[end - 1].kind != Kind::Exit(Target::Start, None)
        || tests(code, header, end).any(|test| reaches_bound(module, code, header, test) == Some(true))
}

fn reaches_bound(module: &Module, code: &Code, header: Position, test: Position) -> Option<bool> {
    use Op::*;
    let operation =
        |operand: Operand| match (code[operand.as_local()?].kind, code.operands_at(operand.as_local()?)) {
            (Kind::Compute(op), &[a, b]) => Some((op, a, b)),
            _ => None,
        };
    let (op, counter, bound) = operation(code.operands_at(test)[2])?;
    let next = |phi| code.operands_at(phi).get(1).copied();
    let phi = code.phis(header).find(|&phi| Operand::local(phi) == counter || next(phi) == Some(counter))?;
    let mask = module.types.scalar(code[phi].ty)?.mask();
    let step = match operation(next(phi)?)? {
        (_, before, _) if before != Operand::local(phi) || bound.as_local() > Some(header) => return None,
        (IAdd, _, step) => module.constants.bits(step)?,
        (ISub, _, step) => module.constants.bits(step)?.wrapping_neg() & mask,
        _ => return None,
    };
    let leaves_if_true = code[test].kind == Kind::Exit(Target::End, Some(true));
    let (is_less, is_strict) = match op {
        // An odd step visits every value.
        IEqual | INotEqual => return Some(step % 2 == 1 && leaves_if_true == (op == IEqual)),
        ULessThan | SLessThan => (true, true),
        ULessThanEqual | SLessThanEqual => (true, false),
        UGreaterThan | SGreaterThan => (false, true),
        UGreaterThanEqual | SGreaterThanEqual => (false, false),
        _ => return None,
    };
    // The loop goes on while the counter is below the bound, or while it is above.
    let (rises, stops_at_bound) = (is_less != leaves_if_true, is_strict != leaves_if_true);
    let is_signed = matches!(op, SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual);
    let sign = if is_signed { mask ^ mask >> 1 } else { 0 };
    // The number of values past the bound. The counter may step by as many as end the loop.
    let past = module
        .constants
        .bits(bound)
        .map_or(0, |bound| if rises { mask - (bound ^ sign) } else { bound ^ sign });
    let step = if rises { step } else { step.wrapping_neg() & mask };
    Some((1..=past.saturating_add(stops_at_bound.into())).contains(&step))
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
        self.run(most).flatten()
    }

    /// The same, inside a `Some` if a test is decided in each iteration that was counted.
    pub fn run(&self, most: u32) -> Option<Option<Trips>> {
        let (code, phis) = (self.code, self.code.phis(self.header));
        let first = |phi| self.module.constants.bits((self.outside)(code.operands_at(phi)[0]));
        let mut both = SmallVec::<[_; 8]>::new();
        both.resize(2 * phis.len(), None);
        let (mut values, mut next) = both.split_at_mut(phis.len());
        phis.clone().zip(&mut *values).for_each(|(phi, value)| *value = first(phi));
        let tests = SmallVec::<[_; 4]>::from_iter(tests(code, self.header, self.end));
        for repeats in 0..=most {
            let mut is_decided = false;
            for &test in &tests {
                let condition = self.bits(code.operands_at(test)[2], values, 0).map(|bits| bits != 0);
                if condition.is_some() && code[test].kind == Kind::Exit(Target::End, condition) {
                    return Some(Some(Trips { repeats, test }));
                }
                is_decided |= condition.is_some();
            }
            if !is_decided || repeats == most {
                return is_decided.then_some(None);
            }
            for ((phi, value), next) in phis.clone().zip(&*values).zip(&mut *next) {
                *next = value.and_then(|_| self.bits(*code.operands_at(phi).get(1)?, values, 0));
            }
            std::mem::swap(&mut values, &mut next);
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
