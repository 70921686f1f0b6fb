//! Applies the rewrites of `rules.toml`.

use ::spirv::FPFastMathMode;
use arrayvec::ArrayVec;

use super::Simplifier;
use crate::eval::Op;
use crate::formula::check::MAX_OPERANDS;
use crate::ir::{Constant, Flags, Inst, Kind, Operand};
use crate::number::Scalar;
use crate::passes::evaluate::evaluate_scalar;
use crate::passes::rules::{Literal, Row, Term, Types, VARIABLES, candidates, commutes, keys_of, traits};
use crate::spirv::Id;

/// An attempt to match one row.
struct Match<'a, 'b> {
    simplifier: &'a Simplifier<'b>,
    row: &'static Row,
    /// The instruction that is rewritten, and the type of the row's variables.
    root: &'a Inst,
    scalar: Scalar,
    variables: [Operand; VARIABLES],
    /// The value that matched the row's right side.
    right: Operand,
}

impl Simplifier<'_> {
    #[inline(always)]
    pub(super) fn rewrite(&mut self, inst: Inst, op: Op, operands: &[Operand]) -> Option<Operand> {
        // Each component of such a product is a plain one.
        let op = if op == Op::VectorTimesScalar { Op::FMul } else { op };
        let keys = keys_of(op);
        if keys == 0 || !self.settings.rewrites {
            return None;
        }
        let (a, b) = (operands[0], operands.get(1).copied().unwrap_or(Operand::NONE));
        let same = traits::ANY | if a == b { traits::SAME } else { 0 };
        let traits = [self.traits(a) | same, self.traits(b) | same];
        if (traits[0] | traits[1]) & keys == 0 { None } else { self.apply(inst, op, operands, traits) }
    }

    #[inline(always)]
    fn traits(&mut self, operand: Operand) -> u32 {
        let Some(constant) = operand.as_constant() else {
            return match self.module.definition(&self.out, operand) {
                Some((&Inst { kind: Kind::Compute(op), .. }, _)) => traits::result_of(op),
                _ => 0,
            };
        };
        match self.constant_traits.get(constant.index()) {
            Some(&Some(traits)) => traits,
            _ => self.find_traits(constant),
        }
    }

    #[inline(never)]
    fn find_traits(&mut self, constant: Constant) -> u32 {
        let (constants, types) = (&self.module.constants, &self.module.types);
        let splat = constants.splat_bits(types, constant.into()).zip(types.component(constants.ty(constant)));
        let traits = splat.map_or(0, |(bits, ty)| {
            let literals = [Literal::Zero, Literal::One, Literal::NegativeZero, Literal::MinusOne];
            let equal = literals.into_iter().filter(|literal| literal.bits(ty) == bits);
            equal.fold(traits::CONSTANT, |all, literal| all | traits::literal(literal))
        });
        self.constant_traits.resize(constants.len(), None);
        *self.constant_traits[constant.index()].insert(traits)
    }

    #[inline(never)]
    fn apply(&mut self, inst: Inst, op: Op, operands: &[Operand], traits: [u32; 2]) -> Option<Operand> {
        candidates(op, traits).next()?;
        let scalar = self.module.types.component(self.type_of(operands[usize::from(op == Op::Select)]))?;
        let applies =
            |row: &&Row| row.lowering.is_none() && (self.settings.fast_math || row.fast_math.is_empty());
        let (row, variables, right) = candidates(op, traits).filter(applies).find_map(|row| {
            let Term::Call(_, _, arguments) = row.left else { return None };
            let mut attempt = Match {
                simplifier: self,
                row,
                root: &inst,
                scalar,
                variables: [Operand::NONE; _],
                right: Operand::NONE,
            };
            (attempt.call(op, arguments, &inst, operands) && attempt.holds()).then_some((
                row,
                attempt.variables,
                attempt.right,
            ))
        })?;
        let flags = inst.flags - Flags::NO_SIGNED_WRAP - Flags::NO_UNSIGNED_WRAP;
        match &row.right {
            Term::Literal(literal) => {
                self.splat(inst.ty, literal.bits(self.module.types.component(inst.ty)?))
            }
            _ if right != Operand::NONE && self.type_of(right) == inst.ty => Some(right),
            // Only the signedness differs.
            _ if right != Operand::NONE && row.types == Types::Integer && self.type_of(right) != 0 => {
                Some(self.compute(
                    Inst { flags: flags - Flags::NO_CONTRACTION, ..inst.with(Kind::Compute(Op::Bitcast)) },
                    &[right],
                ))
            }
            &Term::Call(op, _, arguments) if right == Operand::NONE => {
                let operand = |term: &Term| match *term {
                    Term::Variable(index) | Term::Constant(index) => Some(variables[index]),
                    _ => self.splat(inst.ty, self.constant_term(term, scalar, &variables)?),
                };
                let operands: ArrayVec<_, MAX_OPERANDS> =
                    arguments.iter().map(operand).collect::<Option<_>>()?;
                let fits = op == Op::Select
                    || self.module.types.count(self.type_of(operands[0])) == self.module.types.count(inst.ty);
                fits.then(|| self.compute(Inst { flags, ..inst.with(Kind::Compute(op)) }, &operands))
            }
            _ => None,
        }
    }

    pub(super) fn splat(&mut self, ty: Id, bits: u64) -> Option<Operand> {
        self.module
            .constants
            .splat(&self.module.types, ty, bits)
            .filter(|_| self.module.types.get(ty).is_value)
            .map(Operand::from)
    }

    /// The bits of a term over constants. Each call goes one level deeper into it.
    fn constant_term(&self, term: &Term, scalar: Scalar, variables: &[Operand]) -> Option<u64> {
        match *term {
            Term::Variable(index) | Term::Constant(index) => {
                self.module.constants.splat_bits(&self.module.types, variables[index])
            }
            Term::Literal(literal) => Some(literal.bits(scalar)),
            Term::Call(op, _, arguments) => {
                let operand = |term| Some((scalar, self.constant_term(term, scalar, variables)?));
                let operands: ArrayVec<_, MAX_OPERANDS> =
                    arguments.iter().map(operand).collect::<Option<_>>()?;
                let evaluate = |to| evaluate_scalar(self.modes, op, Flags::empty(), to, &operands);
                evaluate(scalar).or_else(|| evaluate(Scalar::Bool))
            }
        }
    }
}

impl Match<'_, '_> {
    #[inline]
    fn call(&mut self, op: Op, arguments: &[Term], inst: &Inst, operands: &[Operand]) -> bool {
        let (variables, right) = (self.variables, self.right);
        let is_match = arguments.len() == operands.len()
            && (arguments.iter().zip(operands).all(|(term, &operand)| self.term(term, operand))
                || commutes(op) && {
                    (self.variables, self.right) = (variables, right);
                    arguments
                        .iter()
                        .zip(operands.iter().rev())
                        .all(|(term, &operand)| self.term(term, operand))
                });
        is_match && self.may_bypass(inst)
    }

    /// Each call goes one level deeper into the row.
    #[inline]
    fn term(&mut self, term: &Term, operand: Operand) -> bool {
        let module = &*self.simplifier.module;
        let scalar = || module.types.component(self.simplifier.type_of(operand));
        let bits = || module.constants.splat_bits(&module.types, operand);
        let is_match = match *term {
            Term::Literal(literal) => {
                return bits().is_some_and(|bits| scalar().is_some_and(|ty| literal.bits(ty) == bits));
            }
            Term::Constant(_)
                if bits().is_none() || scalar().map(Scalar::signless) != Some(self.scalar.signless()) =>
            {
                false
            }
            Term::Variable(index) | Term::Constant(index) if self.variables[index] == Operand::NONE => {
                self.variables[index] = operand;
                true
            }
            // Each use of an undefined value may see another.
            Term::Variable(index) | Term::Constant(index) => {
                self.variables[index] == operand && !module.constants.is_undefined(operand)
            }
            Term::Call(op, _, arguments) => match self.simplifier.operation(operand) {
                Some((found, inst, operands)) if found == op => {
                    self.inner_call(op, arguments, inst, operands)
                }
                _ => false,
            },
        };
        if is_match && self.right == Operand::NONE && *term == self.row.right {
            self.right = operand;
        }
        is_match
    }

    #[inline(never)]
    fn inner_call(&mut self, op: Op, arguments: &[Term], inst: &Inst, operands: &[Operand]) -> bool {
        self.call(op, arguments, inst, operands)
    }

    /// A float instruction that may not be fused also keeps its neighbours from fusing with each other.
    /// And one of relaxed precision must not stand in for one of full precision.
    fn may_bypass(&self, inst: &Inst) -> bool {
        let (simplifier, flags) = (self.simplifier, inst.flags);
        let is_barrier = || match simplifier.settings.fast_math {
            _ if flags.contains(Flags::NO_CONTRACTION) => true,
            _ if !flags.contains(Flags::FAST_MATH) && !simplifier.module.input.has_mixed_fast_math => false,
            // Nothing fuses with a constant.
            true if matches!(self.row.right, Term::Literal(_)) => false,
            true => {
                !simplifier.context.fast_math.of(flags, self.scalar).contains(FPFastMathMode::ALLOW_CONTRACT)
            }
            false => true,
        };
        let loses_precision = flags.contains(Flags::RELAXED) && !self.root.flags.contains(Flags::RELAXED);
        !(loses_precision || self.row.types == Types::Float && is_barrier())
    }

    /// Whether the row's types, modes, flags and condition are met.
    fn holds(&self) -> bool {
        let (simplifier, row) = (self.simplifier, self.row);
        row.types.has(self.scalar)
            && (row.types != Types::Float
                || simplifier.modes.iter().all(|controls| row.modes.has(controls.mode(self.scalar))))
            && (row.fast_math.is_empty()
                || simplifier.context.fast_math.of(self.root.flags, self.scalar).contains(row.fast_math))
            && row.condition.as_ref().is_none_or(|condition| {
                simplifier.constant_term(condition, self.scalar, &self.variables) == Some(1)
            })
    }
}
