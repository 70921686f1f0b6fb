//! The opcodes that the evaluators cover. Moves only rearrange registers.

use super::Compiler;
use super::builder::Builder;
use crate::eval::Op;
use crate::ir::{Flags, Inst, Operand};
use crate::number::{Controls, Scalar, Type};
use crate::run::layout::{Layout, Placed, Refusal};
use crate::run::program::Reg;
use crate::spirv::Id;

impl Compiler<'_> {
    pub fn compute(&mut self, op: Op, inst: &Inst, operands: &[Operand]) -> Result<Vec<Reg>, Refusal> {
        match (op, operands) {
            (Op::CopyLogical, &[value]) => self.data(value),
            (Op::CompositeConstruct, _) => operands.iter().try_fold(Vec::new(), |mut all, &member| {
                all.extend(self.data(member)?);
                self.spend(all.len() / operands.len()).map(|()| all)
            }),
            (Op::CompositeExtract, &[whole, ref path @ ..]) => {
                let (regs, part) = (self.data(whole)?, self.part(whole, path)?);
                Ok(regs[part].to_vec())
            }
            (Op::CompositeInsert, &[object, whole, ref path @ ..]) => {
                let (mut regs, part) = (self.data(whole)?, self.part(whole, path)?);
                regs.splice(part, self.data(object)?);
                Ok(regs)
            }
            (Op::VectorShuffle, &[a, b, ref selectors @ ..]) => {
                let all = [self.data(a)?, self.data(b)?].concat();
                let ty = self.module.types.component(inst.ty).unwrap_or(Scalar::U8);
                let pick = |&selector: &Operand| match all.get(self.module.constants.word(selector) as usize)
                {
                    Some(&reg) => reg,
                    None => self.builder.undefined(ty),
                };
                Ok(selectors.iter().map(pick).collect())
            }
            (Op::Select, &[condition, a, b]) => {
                if self.module.types.component(self.type_of(condition)) != Some(Scalar::Bool) {
                    return Err("its condition is not a boolean".to_owned());
                }
                let (conditions, a, b) = (self.data(condition)?, self.data(a)?, self.data(b)?);
                self.check(&a, inst.ty).and(self.check(&b, inst.ty))?;
                let each = conditions.into_iter().cycle().zip(a.into_iter().zip(b));
                Ok(each.map(|(condition, (a, b))| self.builder.select(condition, a, b)).collect())
            }
            _ => self.arithmetic(op, inst, operands, self.module.types.results(inst.ty)),
        }
    }

    /// Lets `RelaxedPrecision` narrow the scalars of a value, if the program has ranges.
    pub fn narrow(&mut self, regs: &mut [Reg], ty: Id) {
        if let Some(Ok(scalars)) = self.builder.ranging.is_some().then(|| self.scalars(ty)) {
            regs.iter_mut().zip(&*scalars).for_each(|(reg, &ty)| *reg = self.builder.narrow(*reg, ty));
        }
    }

    /// `Modf` or `Frexp`.
    pub fn compute_and_store(
        &mut self,
        op: Op,
        inst: &Inst,
        value: Operand,
        pointer: Operand,
    ) -> Result<Vec<Reg>, Refusal> {
        let pointer = self.pointer(pointer)?;
        let mut regs = self.arithmetic(op, inst, &[value], (inst.ty, Some(pointer.ty())))?;
        let stored = regs.split_off(regs.len() / 2);
        self.store(&pointer, stored).map(|()| regs)
    }

    /// The scalars of a composite that a path of literals leads to.
    fn part(&self, whole: Operand, path: &[Operand]) -> Result<std::ops::Range<usize>, Refusal> {
        let whole = (Placed::new(self.type_of(whole), Layout::Scalars), 0);
        let (part, start) = path.iter().try_fold(whole, |(whole, start), &index| {
            let member = self.layouts.member(whole, self.module.constants.word(index));
            member.map(|(member, offset)| (member, start + offset as usize))
        })?;
        Ok(start..start + self.layouts.extent(part) as usize)
    }

    /// The evaluators' name for a type.
    pub fn value_type(&self, ty: Id) -> Result<Type, Refusal> {
        let known = self.module.types.of_any_length(ty).or(self.layouts.scalar(ty).map(Type::from));
        known.ok_or_else(|| self.layouts.unsupported(ty))
    }

    fn arithmetic(
        &mut self,
        op: Op,
        inst: &Inst,
        operands: &[Operand],
        (first, second): (Id, Option<Id>),
    ) -> Result<Vec<Reg>, Refusal> {
        // An integer dot product may end in the format of its packed vectors.
        let operands = operands.strip_suffix(&[Operand::literal(0)]).unwrap_or(operands);
        let (to, mut types, mut regs) = (self.value_type(first)?, Vec::new(), Vec::new());
        for &operand in operands {
            regs.extend(self.data(operand)?);
            types.push(self.value_type(self.type_of(operand))?);
        }
        self.builder.checks.clear();
        let controls = inst.flags.apply(self.controls, to.scalar());
        let in_f16 = self.options.relaxed_f16 && inst.flags.contains(Flags::RELAXED) && !op.is_move();
        let mut results = self.builder.compute_relaxed((op, &types, Some(to)), controls, &regs, in_f16)?;
        if let Some(short) =
            second.and_then(|ty| self.module.types.component(ty)).filter(|ty| ty.is_integer())
        {
            for exponent in &mut results[to.components()..] {
                *exponent = self.builder.resize(Op::UConvert, *exponent, short);
            }
        }
        for check in std::mem::take(&mut self.builder.checks) {
            self.builder.program.sites[check].operands = self.shown(operands);
        }
        Ok(results)
    }
}

impl Builder {
    /// An instruction with `f16` in place of each `f32`, if it has such a form and gives floats or truths. The float
    /// controls do not apply to it.
    pub(super) fn in_f16(&mut self, op: Op, types: &[Type], to: Type, regs: &[Reg]) -> Option<Vec<Reg>> {
        let narrow = |ty: Type| if ty.scalar() == Scalar::F32 { ty.with_scalar(Scalar::F16) } else { ty };
        let narrowed = Vec::from_iter(types.iter().copied().map(narrow));
        let is_numeric = op != Op::Bitcast && matches!(to.scalar(), Scalar::F32 | Scalar::Bool);
        let instance =
            op.instantiate(narrowed.iter().copied(), Some(narrow(to))).ok().filter(|_| is_numeric)?;
        let wide = op.instantiate(types.iter().copied(), Some(to)).ok()?;
        let operands = self.convert(regs, types, &narrowed)?;
        let results =
            self.evaluate((op, &narrowed, Some(narrow(to))), Controls::default(), &operands).ok()?;
        self.convert(&results, &instance.results, &wide.results)
    }

    /// The components of several values, each in its new type.
    fn convert(&mut self, regs: &[Reg], from: &[Type], to: &[Type]) -> Option<Vec<Reg>> {
        let types =
            from.iter().zip(to).flat_map(|(from, to)| vec![[from.scalar(), to.scalar()]; from.components()]);
        let convert = |([from, to], &reg): ([Scalar; 2], &Reg)| {
            let conversion = (Op::FConvert, &[from.into()][..], Some(to.into()));
            if from == to {
                Some(reg)
            } else {
                self.evaluate(conversion, Controls::default(), &[reg]).ok()?.pop()
            }
        };
        types.zip(regs).map(convert).collect()
    }
}
