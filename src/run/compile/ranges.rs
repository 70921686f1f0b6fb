//! Gives each instruction with floats a step that bounds what a driver may make of it.

use std::sync::Arc;

use super::builder::Builder;
use crate::allowed::range::Range;
use crate::eval::{Evaluator, Op};
use crate::number::{Controls, Scalar, Type};
use crate::run::layout::Refusal;
use crate::run::program::{Bound, Combine, Reg, Step};
use crate::run::ranges::{Consumers, Description, Rule};

impl Builder {
    /// An opcode on registers, which are the components of its operands. Gives those of its results.
    pub fn compute(
        &mut self,
        signature: (Op, &[Type], Option<Type>),
        controls: Controls,
        operands: &[Reg],
    ) -> Result<Vec<Reg>, Refusal> {
        self.compute_relaxed(signature, controls, operands, false)
    }

    /// The same, with a reference value that may be computed `in_f16`. That does not change the ranges.
    pub fn compute_relaxed(
        &mut self,
        (op, types, to): (Op, &[Type], Option<Type>),
        controls: Controls,
        operands: &[Reg],
        in_f16: bool,
    ) -> Result<Vec<Reg>, Refusal> {
        let evaluate = |builder: &mut Self, operands: &[Reg]| {
            let narrowed = to.filter(|_| in_f16).and_then(|to| builder.in_f16(op, types, to, operands));
            narrowed.map_or_else(|| builder.evaluate((op, types, to), controls, operands), Ok)
        };
        let Some(ranging) = self.ranging.filter(|_| !op.is_move()) else {
            return evaluate(self, operands);
        };
        let instance = op.instantiate(types.iter().copied(), to).map_err(|error| error.to_string())?;
        let results = &instance.results;
        if !types.iter().chain(results).any(|ty| ty.scalar().is_float()) {
            return self.evaluate((op, types, to), controls, operands);
        }
        let flags = self.inst.flags;
        let describe = |types: &[Type], to| ranging.describe(flags, op, types, to);
        let mut values = Vec::new();
        if !ranging.is_real || describe(types, results[0]).only_reinterprets() {
            let operands = Vec::from_iter(operands.iter().map(|&reg| self.reference(reg)));
            self.is_bounded = true;
            let evaluated = evaluate(self, &operands);
            self.is_bounded = false;
            values = evaluated?;
        }
        let scalars = results.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), ty.components()));
        let regs = Vec::from_iter(scalars.map(|ty| self.register(ty)));
        if !instance.form.componentwise {
            self.bound(describe(types, results[0]), operands.to_vec(), values, regs.clone());
            return Ok(regs);
        }
        // A step for each component lets those that nothing reads be dropped.
        let (count, scalar) = (results[0].components(), |ty: &Type| Type::from(ty.scalar()));
        let description = describe(&Vec::from_iter(types.iter().map(scalar)), scalar(&results[0]));
        for component in 0..count {
            let (own, mut rest) =
                (|all: &[Reg]| all.iter().copied().skip(component).step_by(count).collect(), operands);
            let operands = types
                .iter()
                .filter_map(|ty| Some(rest.split_off(..ty.components())?[component % ty.components()]));
            self.bound(description.clone(), operands.collect(), own(&values), own(&regs));
        }
        Ok(regs)
    }

    /// A register with the same bits, which is a constant if they are known.
    fn reference(&self, reg: Reg) -> Reg {
        self.references.get(&reg).copied().unwrap_or(reg)
    }

    fn bound(
        &mut self,
        mut description: Description,
        operands: Vec<Reg>,
        values: Vec<Reg>,
        results: Vec<Reg>,
    ) {
        let constant = |&reg: &Reg| {
            let value = Range::of_bits(self.ty(reg), self.bits(self.reference(reg))?).low;
            // A computed zero may be a sum, whose terms a driver can regroup with the others.
            (value != 0.0 || self.reference(reg) == reg).then_some(value)
        };
        description.passed = description.passed_operand(&Vec::from_iter(operands.iter().map(constant)));
        let constants = Vec::from_iter(
            results
                .iter()
                .zip(&values)
                .map(|(&result, &value)| (result, self.reference(value)))
                .filter(|pair| self.bits(pair.1).is_some()),
        );
        self.references.extend(constants);
        if description.rules.relaxed && (description.to.scalar().is_float() || description.op.is_move()) {
            self.set_narrowed(results[0]);
        }
        self.push(
            Step::Bound(Box::new(Bound { description, rule: None, operands, values, results })),
            Vec::new(),
        );
    }

    /// A scalar that `RelaxedPrecision` may have narrowed.
    pub fn narrow(&mut self, value: Reg, ty: Scalar) -> Reg {
        let is_small = |bits: u64| ty.is_integer() && bits <= i16::MAX as u64;
        let changes = ty.width() == 32 && !self.is_narrowed(value) && !self.bits(value).is_some_and(is_small);
        let Some(ranging) = self.ranging.filter(|ranging| changes && !ranging.is_real) else { return value };
        let mut description = ranging.describe(self.inst.flags, Op::CopyObject, &[ty.into()], ty.into());
        description.rules.relaxed = true;
        let result = self.register(ty);
        self.bound(description, vec![value], vec![value], vec![result]);
        result
    }

    /// An opcode that combines scalars in an order that is not fixed.
    pub fn combine(&self, op: Op, ty: Scalar, controls: Controls) -> Result<Box<Combine>, Refusal> {
        let types = [ty.into(); 2];
        let evaluator = Evaluator::new(op, &types, None, controls).map_err(|error| error.to_string())?;
        let rule = self.ranging.filter(|_| ty.is_float()).map(|ranging| {
            let description = ranging.describe(self.inst.flags, op, &types, types[0]);
            Rule::new(&description.in_any_order(), Consumers::all().difference(Consumers::REWRITE))
        });
        let rule = rule.transpose().map_err(|error| error.to_string())?.map(Arc::new);
        Ok(Box::new(Combine { op, evaluator, rule }))
    }
}
