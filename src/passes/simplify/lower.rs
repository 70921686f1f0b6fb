//! Applies the driver workarounds. What they write is simplified and lowered in its turn.

use super::Simplifier;
use crate::eval::Op;
use crate::ir::{Flags, Inst, Kind, Operand, Shape};
use crate::passes::Lowering;
use crate::passes::rules::{Term, To, rows_of};
use crate::spirv::Id;

/// The longest vector that is split.
const MAX_COMPONENTS: u32 = 1024;

impl Simplifier<'_> {
    #[inline]
    pub(super) fn lower(&mut self, inst: Inst, op: Op, operands: &[Operand]) -> Option<Operand> {
        if self.settings.lowers { self.apply_lowering(inst, op, operands) } else { None }
    }

    fn apply_lowering(&mut self, inst: Inst, op: Op, operands: &[Operand]) -> Option<Operand> {
        use Op::*;
        let is_chosen = |lowering| self.context.options.lower.contains(&lowering);
        let types = &self.module.types;
        // An instruction that the grammar lacks gives a value of no known type.
        let mut scalars = operands.iter().map(|&operand| types.component(self.type_of(operand)));
        let (operand, result) =
            (scalars.next()??, types.component(inst.ty).filter(|_| scalars.all(|scalar| scalar.is_some()))?);
        let splits = match op {
            NClamp | FClamp | SClamp | UClamp => is_chosen(Lowering::ScalarizeClamp),
            NMin | NMax | FMin | FMax | SMin | SMax | UMin | UMax => is_chosen(Lowering::ScalarizeMinMax),
            _ => false,
        };
        if let Some(count) = types.count(inst.ty).filter(|&count| splits && count <= MAX_COMPONENTS) {
            return self.scalarize(inst, op, operands, count);
        }
        let row = rows_of(op).iter().find(|row| {
            let Term::Call(_, to, arguments) = row.left else { return false };
            row.lowering.is_some_and(is_chosen)
                && row.types.has(operand)
                && arguments.len() == operands.len()
                && (to != To::Opposite || operand.is_signed() != result.is_signed())
        })?;
        self.build(&row.right, inst.ty, (&inst, operands), true)
    }

    fn scalarize(&mut self, inst: Inst, op: Op, operands: &[Operand], count: u32) -> Option<Operand> {
        let ty = self.module.types.member(inst.ty, 0)?;
        let component = |index| {
            let part = |&operand: &Operand| {
                let ty = self.module.types.member(self.type_of(operand), index)?;
                Some(self.compute(
                    self.derived(&inst, Op::CompositeExtract, ty, false),
                    &[operand, Operand::literal(index)],
                ))
            };
            let parts: Vec<_> = operands.iter().map(part).collect::<Option<_>>()?;
            Some(self.compute(self.derived(&inst, op, ty, false), &parts))
        };
        let components: Vec<_> = (0..count).map(component).collect::<Option<_>>()?;
        Some(self.compute(self.derived(&inst, Op::CompositeConstruct, inst.ty, true), &components))
    }

    /// One of the instructions that replace another. The last takes over its name.
    fn derived(&self, original: &Inst, op: Op, ty: Id, is_last: bool) -> Inst {
        // Moves get the fast-math flags too: under the default ones they could assume that there is no NaN.
        let mut flags = original.flags.only_fast_math();
        if !op.is_move() && op != Op::Bitcast {
            flags |= original.flags & Flags::NO_CONTRACTION;
        }
        // A relaxed integer is extended by its own type's signedness, which must not change on the way.
        if self.module.types.component(ty) == self.module.types.component(original.ty) {
            flags |= original.flags & Flags::RELAXED;
        }
        let (origin, own) = if is_last {
            (original.origin, original.flags & (Flags::NAMED | Flags::IDENTITY))
        } else {
            (0, Flags::empty())
        };
        Inst { flags: flags | own, origin, ty, ..original.with(Kind::Compute(op)) }
    }

    /// The type of a term: the one that it names, or its first operand's. A literal takes `context`.
    fn type_of_term(&mut self, term: &Term, context: Id, site: (&Inst, &[Operand])) -> Id {
        match *term {
            Term::Variable(index) | Term::Constant(index) => self.type_of(site.1[index]),
            Term::Literal(_) => context,
            Term::Call(_, To::Same, arguments) => self.type_of_term(&arguments[0], context, site),
            Term::Call(_, To::Result | To::Opposite, _) => site.0.ty,
            Term::Call(_, To::Unsigned, _) => {
                let count = if let Shape::Vector(_, count) = self.module.types.get(site.0.ty).shape {
                    count
                } else {
                    1
                };
                self.module
                    .types
                    .component(site.0.ty)
                    .map_or(site.0.ty, |scalar| self.module.declared_type(scalar.signless(), count))
            }
        }
    }

    /// Writes a term as a value of type `ty`. Each call goes one level deeper into it.
    fn build(&mut self, term: &Term, ty: Id, site: (&Inst, &[Operand]), is_last: bool) -> Option<Operand> {
        let (op, arguments) = match *term {
            Term::Variable(index) | Term::Constant(index) => return Some(site.1[index]),
            Term::Literal(literal) => return self.splat(ty, literal.bits(self.module.types.component(ty)?)),
            Term::Call(op, _, arguments) => (op, arguments),
        };
        let first = self.type_of_term(&arguments[0], ty, site);
        if op == Op::Bitcast && first == ty {
            return self.build(&arguments[0], ty, site, is_last);
        }
        let operand = |argument| {
            let ty = self.type_of_term(argument, first, site);
            self.build(argument, ty, site, false)
        };
        let operands: Vec<_> = arguments.iter().map(operand).collect::<Option<_>>()?;
        Some(self.compute(self.derived(site.0, op, ty, is_last), &operands))
    }
}
