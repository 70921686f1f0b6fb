//! Predicates about a rule's inputs, recorded as primitives so that they can be run on SIMD or given to a solver.

use rustc_hash::FxHashMap;

use super::rule::{Rule, with_arithmetic};
use crate::eval::Op;
use crate::eval::record::{Lane, Recorder, Register};
use crate::eval::walk::{Interpretation, Walk};
use crate::number::{Controls, Scalar, Undefined};

/// Builds predicates about lanes, whether those are defined or not.
#[derive(Clone, Default)]
pub struct Logic {
    pub recorder: Recorder,
    /// The predicates that say that two floats have the same bits or are both NaN, which is a solver's equality.
    pub equalities: FxHashMap<Register, [Register; 2]>,
}

impl Logic {
    /// For a proof that need not run both of two steps that differ only in the order of their operands.
    pub fn symbolic() -> Self {
        Self { recorder: Recorder::commuting(), ..Self::default() }
    }

    pub fn call(&mut self, op: Op, operands: &[Lane]) -> Lane {
        let ty = self.recorder.type_of(operands[0].value);
        let bare: Vec<_> = operands.iter().map(|lane| Lane { reasons: None, ..*lane }).collect();
        Walk::new(&mut self.recorder, Controls::default()).call(op, [ty, ty.bits_type()], &bare)
    }

    pub fn is_defined(&mut self, lane: Lane) -> Option<Lane> {
        self.recorder.is_defined(lane).map(|value| Lane { value, reasons: None })
    }

    /// An absent predicate holds everywhere, here and in `any`.
    pub fn all(&mut self, predicates: impl IntoIterator<Item = Option<Lane>>) -> Option<Lane> {
        predicates.into_iter().flatten().reduce(|a, b| self.call(Op::LogicalAnd, &[a, b]))
    }

    pub fn any(&mut self, predicates: Vec<Option<Lane>>) -> Option<Lane> {
        let predicates: Vec<_> = predicates.into_iter().collect::<Option<_>>()?;
        predicates.into_iter().reduce(|a, b| self.call(Op::LogicalOr, &[a, b]))
    }

    pub fn predicate(&mut self, predicate: Option<Lane>) -> Lane {
        predicate.unwrap_or_else(|| self.recorder.constant(Scalar::Bool, 1))
    }

    /// Whether two values count as the same.
    pub fn alike(&mut self, sides: [Lane; 2], ignores_zero_sign: bool) -> Lane {
        let ty = self.recorder.type_of(sides[0].value);
        if !ty.is_float() {
            return self.call(if ty == Scalar::Bool { Op::LogicalEqual } else { Op::IEqual }, &sides);
        }
        let numbers = sides.map(|side| with_arithmetic(&mut self.recorder, side, ty).0);
        let equal = if ignores_zero_sign {
            self.call(Op::FOrdEqual, &numbers)
        } else {
            let bits = sides.map(|side| self.call(Op::Bitcast, &[side]));
            self.call(Op::IEqual, &bits)
        };
        let is_nan = numbers.map(|side| self.call(Op::IsNan, &[side]));
        let both_nan = self.call(Op::LogicalAnd, &is_nan);
        let alike = self.call(Op::LogicalOr, &[equal, both_nan]);
        if !ignores_zero_sign && ty.is_ieee() {
            self.equalities.insert(alike.value, sides.map(|side| side.value));
        }
        alike
    }

    /// Whether one of these lanes is undefined behaviour, unless none can be.
    pub fn has_undefined_behaviour(&mut self, lanes: impl IntoIterator<Item = Lane>) -> Option<Lane> {
        let mut predicates = Vec::new();
        for value in lanes.into_iter().filter_map(|lane| lane.reasons) {
            for reason in Undefined::ALL.into_iter().filter(|reason| reason.is_behaviour()) {
                let code = self.recorder.constant(Scalar::U8, reason as u64);
                predicates.push(self.call(Op::IEqual, &[Lane { value, reasons: None }, code]));
            }
        }
        predicates.into_iter().reduce(|a, b| self.call(Op::LogicalOr, &[a, b]))
    }

    /// Whether some component is defined on the left, and undefined or different on the right.
    pub fn differs(&mut self, rule: &Rule, pairs: &[[Lane; 2]]) -> Option<Lane> {
        let differs = |&[left, right]: &[Lane; 2]| {
            let holds = [Some(self.alike([left, right], rule.ignored.zero_sign)), self.is_defined(right)];
            let holds = self.all(holds)?;
            let fails = [Some(self.call(Op::LogicalNot, &[holds])), self.is_defined(left)];
            self.all(fails)
        };
        let components = pairs.iter().map(differs).collect();
        self.any(components)
    }

    /// Whether the rule's condition is defined and holds, given the lanes of its terms.
    pub fn premise(&mut self, rule: &Rule, lanes: &[Lane]) -> Option<Lane> {
        let condition = lanes[rule.terms[rule.condition?].lane(0)];
        let predicates = [self.is_defined(condition), Some(condition)];
        self.all(predicates)
    }
}

/// Whether any input makes a predicate hold. The first inputs are the rule's.
pub struct Question {
    pub logic: Logic,
    pub predicate: Lane,
}

/// A rule on floatfold's own values.
pub struct Comparison {
    pub logic: Logic,
    /// The components of the left and the right side.
    pub pairs: Vec<[Lane; 2]>,
    pub is_broken: Lane,
    /// Where the rule says anything, unless it does so everywhere.
    pub applies: Option<Lane>,
}

impl Comparison {
    pub fn new(rule: &Rule, controls: Controls, mut logic: Logic) -> Self {
        let inputs: Vec<_> = rule.inputs.iter().map(|&ty| logic.recorder.input(ty)).collect();
        let lanes = rule.run(&mut logic.recorder, &inputs, controls);
        let pairs = rule.pairs(&lanes, &lanes);
        let defined = pairs.iter().map(|&[left, _]| logic.is_defined(left)).collect();
        let (premise, binds, differs) =
            (logic.premise(rule, &lanes), logic.any(defined), logic.differs(rule, &pairs));
        let (applies, is_broken) = (logic.all([premise, binds]), logic.all([premise, differs]));
        Self { is_broken: logic.predicate(is_broken), logic, pairs, applies }
    }
}
