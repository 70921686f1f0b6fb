//! One operation: it is evaluated, looked through, rewritten or lowered, or else written unless an equal one has been.

use arrayvec::ArrayVec;

use super::Simplifier;
use crate::eval::Op;
use crate::formula::check::MAX_OPERANDS;
use crate::ir::{Flags, Inst, Kind, Operand};
use crate::passes::evaluate::{evaluate, fold};

/// The most values of a phi that an operation is tried on.
const MAX_CHOICES: usize = 8;

impl Simplifier<'_> {
    /// The value of an operation on operands of the output.
    #[inline(never)]
    pub(super) fn compute(&mut self, inst: Inst, operands: &[Operand]) -> Operand {
        self.compute_inline(inst, operands)
    }

    #[inline(always)]
    pub(super) fn compute_inline(&mut self, inst: Inst, operands: &[Operand]) -> Operand {
        match self.simplified(inst, operands) {
            Some(value) => value,
            None => self.number_inline(inst, operands, 0),
        }
    }

    #[inline(always)]
    fn simplified(&mut self, inst: Inst, operands: &[Operand]) -> Option<Operand> {
        let unknown = operands.iter().map(|operand| u32::from(!operand.is_known())).sum::<u32>();
        if unknown == 0
            && self.settings.propagates
            && let Some(constant) = fold(self.module, self.modes, &inst, operands)
        {
            return Some(constant.into());
        }
        let Kind::Compute(op) = inst.kind else { return None };
        if unknown == 1
            && self.settings.propagates
            && let Some(value) = self.on_choice(inst, op, operands)
        {
            return Some(value);
        }
        if (op.is_move() || op == Op::Bitcast)
            && let Some(value) = self.look_through(inst, op, operands)
        {
            return Some(value);
        }
        match self.rewrite(inst, op, operands) {
            None => self.lower(inst, op, operands),
            rewritten => rewritten,
        }
    }

    /// An operation on constants and on one value that is computed from constants, or chosen among them.
    #[inline(always)]
    fn on_choice(&mut self, inst: Inst, op: Op, operands: &[Operand]) -> Option<Operand> {
        let index = operands.iter().position(|operand| !operand.is_known())?;
        let (chooser, choices) = self.module.definition(&self.out, operands[index])?;
        let is_candidate = matches!(
            chooser.kind,
            Kind::Phi | Kind::Compute(Op::Select | Op::FConvert | Op::SConvert | Op::UConvert)
        );
        if is_candidate && (choices.len() == 1 || choices.last()?.is_constant()) {
            self.on_each_choice(inst, op, operands, index)
        } else {
            None
        }
    }

    #[inline(never)]
    fn on_each_choice(&mut self, inst: Inst, op: Op, operands: &[Operand], index: usize) -> Option<Operand> {
        let (chooser, choices) = self.module.definition(&self.out, operands[index])?;
        let (condition, choices) = match (chooser.kind, choices) {
            (Kind::Compute(Op::FConvert | Op::SConvert | Op::UConvert), _)
                if !self.module.types.get(chooser.ty).is_value =>
            {
                (None, &[self.only_storable(operands[index], 0)?][..])
            }
            (Kind::Compute(Op::Select), [condition, choices @ ..]) => (Some(*condition), choices),
            // A loop's phi still has its first value in place of the next.
            (Kind::Phi, choices) if chooser.next != 0 => (None, choices),
            _ => return None,
        };
        let choices = ArrayVec::<_, MAX_CHOICES>::try_from(choices)
            .ok()
            .filter(|choices| choices.iter().all(|choice| choice.is_constant()))?;
        // A condition for each component fits only an operation that works on each.
        let is_vector = |operand| self.module.types.is_vector(self.type_of(operand));
        let is_per_component = condition.is_some_and(is_vector);
        let is_select = condition.is_some()
            && self.settings.rewrites
            && (is_per_component
                || self.module.types.scalar(inst.ty).is_some()
                || self.selects_vectors(inst.ty));
        if is_per_component && (!op.is_componentwise() || op.is_move()) {
            return None;
        }
        let mut operands = ArrayVec::<_, MAX_OPERANDS>::try_from(operands).ok()?;
        let mut results = ArrayVec::<Operand, MAX_CHOICES>::new();
        for choice in choices {
            operands[index] = choice;
            results.push(fold(self.module, self.modes, &inst, &operands)?.into());
        }
        match (condition, &results[..]) {
            (_, [first, rest @ ..]) if rest.iter().all(|result| result == first) => Some(*first),
            (Some(condition), &[a, b])
                if is_select && (!is_per_component || self.has_shape_of(condition, inst.ty)) =>
            {
                let flags = inst.flags & (Flags::NAMED | Flags::RELAXED | Flags::NON_UNIFORM)
                    | inst.flags.only_fast_math();
                // The operation may have kept a NaN or a zero's sign that a select with the default flags would not.
                let is_float = self.module.types.component(inst.ty).is_some_and(|ty| ty.is_float());
                (!is_float || !self.module.input.has_mixed_fast_math).then(|| {
                    self.compute(Inst { flags, ..inst.with(Kind::Compute(Op::Select)) }, &[condition, a, b])
                })
            }
            _ => None,
        }
    }

    fn has_shape_of(&self, value: Operand, ty: crate::spirv::Id) -> bool {
        self.module.types.is_vector(ty)
            && self.module.types.count(self.type_of(value)) == self.module.types.count(ty)
    }

    /// Whether a scalar condition may choose between values of this type, which is no scalar.
    fn selects_vectors(&self, ty: crate::spirv::Id) -> bool {
        self.module.input.binary.version() >= (1, 4) && self.module.types.is_vector(ty)
    }

    /// The value of a conversion of constants to a type of which the module may declare no constant.
    fn only_storable(&mut self, value: Operand, depth: u32) -> Option<Operand> {
        if value.is_constant() {
            return Some(value);
        }
        let (&inst, &[operand]) = self.module.definition(&self.out, value)? else { return None };
        matches!(inst.kind, Kind::Compute(Op::FConvert | Op::SConvert | Op::UConvert) if depth < 4)
            .then_some(())?;
        let operand = self.only_storable(operand, depth + 1)?;
        let evaluated = evaluate(self.module, self.modes, &inst, &[operand], 0).ok()?;
        evaluated.reason.is_none().then_some(evaluated.value.into())
    }
}
