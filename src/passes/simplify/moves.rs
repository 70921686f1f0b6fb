//! Looks through instructions that only move values: copies, casts, selects, and composites and their parts.

use arrayvec::ArrayVec;
use smallvec::{SmallVec, smallvec};

use super::Simplifier;
use super::frames::Values;
use crate::eval::Op;
use crate::formula::check::MAX_OPERANDS;
use crate::ir::{Flags, Inst, Kind, Operand};
use crate::passes::evaluate::{evaluate, evaluate_scalar};

/// The most instructions that one member is traced through.
const MAX_TRACED: usize = 64;
/// The most operations through which a constant member is sought.
const MAX_DEPTH: u32 = 3;
/// The longest vector that is rebuilt, and the most members of anything else that an insert is traced for.
const MAX_LANES: usize = 32;
const MAX_MEMBERS: usize = 4;

/// Where a member of a composite comes from.
#[derive(Clone, Copy, Default)]
struct Origin {
    /// The member as a value of its own.
    value: Option<Operand>,
    /// The earliest composite that has it, and its index there.
    member: Option<(Operand, u32)>,
}

fn joined(first: &[Operand], rest: &[Operand]) -> Values {
    first.iter().chain(rest).copied().collect()
}

impl Simplifier<'_> {
    pub(super) fn look_through(&mut self, inst: Inst, op: Op, operands: &[Operand]) -> Option<Operand> {
        if let (Op::CompositeExtract, true) = (op, self.settings.propagates)
            && let Some(constant) = self.constant_part(operands[0], &operands[1..], 0)
            && self.module.types.get(inst.ty).is_value
        {
            return Some(constant);
        }
        if !self.settings.rewrites {
            return None;
        }
        let index = |vector, index| {
            let index = u32::try_from(self.module.constants.bits(index)?).ok()?;
            self.module.types.member(self.type_of(vector), index).map(|_| Operand::literal(index))
        };
        let value = match (op, operands) {
            (Op::CopyObject, &[value]) => value,
            (Op::Bitcast | Op::CopyLogical, &[value]) if self.type_of(value) == inst.ty => value,
            (Op::Bitcast | Op::CopyLogical, &[value]) => {
                let (inner, made, &[first]) = self.operation(value)? else { return None };
                let is_data = |ty| self.module.types.get(ty).is_data;
                // A relaxed integer is extended by its own type's signedness.
                let is_plain = inner == op
                    && is_data(inst.ty)
                    && is_data(self.type_of(first))
                    && !made.flags.contains(Flags::RELAXED);
                return is_plain.then(|| self.compute(inst, &[first]));
            }
            (Op::Select, &[_, a, b]) if a == b => a,
            (Op::Select, &[condition, a, b]) => [b, a][usize::from(self.truth(condition)?)],
            (Op::VectorExtractDynamic, &[vector, at]) => {
                let at = index(vector, at)?;
                return Some(self.compute(inst.with(Kind::Compute(Op::CompositeExtract)), &[vector, at]));
            }
            (Op::VectorInsertDynamic, &[vector, part, at]) => {
                let at = index(vector, at)?;
                return Some(
                    self.compute(inst.with(Kind::Compute(Op::CompositeInsert)), &[part, vector, at]),
                );
            }
            (Op::CompositeExtract, [whole, path @ ..])
                if let Some((Op::CopyLogical, _, &[copied])) = self.operation(*whole)
                    && let indices = path.iter().map(|&index| self.module.constants.word(index))
                    && self.module.types.part(self.type_of(copied), indices) == Some(inst.ty) =>
            {
                return Some(self.compute(inst, &joined(&[copied], path)));
            }
            (Op::CompositeExtract, _) => return self.extract(inst, operands),
            (Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle, _) => {
                return self.rebuild(inst, op, operands);
            }
            _ => return None,
        };
        Some(self.as_pointer(&inst, value))
    }

    fn extract(&mut self, inst: Inst, operands: &[Operand]) -> Option<Operand> {
        let (mut whole, mut path) = (operands[0], &operands[1..]);
        while let [index, rest @ ..] = path {
            if let Some((Op::CompositeInsert, _, &[part, _, ref at @ ..])) = self.operation(whole)
                && at.len() > 1
                && let Some(within) = path.strip_prefix(at)
            {
                (whole, path) = (part, within);
                continue;
            }
            let origin = self.origin(whole, index.as_literal()?, rest);
            match origin {
                // An earlier extract of the same member is found again by its operands.
                Origin { value: Some(member), .. } => (whole, path) = (member, rest),
                Origin { member: Some((from, index)), .. } if from != operands[0] => {
                    let operands = joined(&[from, Operand::literal(index)], rest);
                    return Some(self.number(inst, &operands, 0));
                }
                _ => return None,
            }
        }
        Some(whole)
            .filter(|&value| self.type_of(value) == inst.ty && self.module.types.pointer(inst.ty).is_none())
    }

    /// Follows a member back through the instructions that put it there. Only the part at `within` is wanted.
    fn origin(&mut self, mut whole: Operand, mut index: u32, within: &[Operand]) -> Origin {
        for _ in 0..MAX_TRACED {
            if let Some(constant) = whole.as_constant() {
                let value = self.module.constants.member(&self.module.types, constant, index);
                let value =
                    value.filter(|&value| self.module.types.get(self.module.constants.ty(value)).is_value);
                return Origin { value: value.map(Operand::from), member: Some((whole, index)) };
            }
            match self.step_back(whole, index, within) {
                Some(Origin { value: Some(value), .. }) => return self.origin_of_value(value),
                Some(Origin { member: Some(member), .. }) => (whole, index) = member,
                _ => break,
            }
        }
        Origin { value: None, member: Some((whole, index)) }
    }

    fn origin_of_value(&self, value: Operand) -> Origin {
        let member = match self.operation(value) {
            Some((Op::CompositeExtract, _, &[whole, index])) => {
                index.as_literal().map(|index| (whole, index))
            }
            _ => None,
        };
        Origin { value: Some(value), member }
    }

    /// Where the instruction that makes a composite has one member from.
    fn step_back(&self, whole: Operand, index: u32, within: &[Operand]) -> Option<Origin> {
        let (maker, operands) = self
            .module
            .definition(&self.out, whole)
            .filter(|found| !found.0.flags.contains(Flags::NON_UNIFORM))?;
        self.module.types.member(maker.ty, index)?;
        self.part_of(maker, operands, index, within)
    }

    fn part_of(
        &self,
        maker: &Inst,
        operands: &[Operand],
        mut index: u32,
        within: &[Operand],
    ) -> Option<Origin> {
        let count = |operand| self.module.types.count(self.type_of(operand));
        let value = |value| Some(Origin { value: Some(value), member: None });
        let member = |whole, index| Some(Origin { value: None, member: Some((whole, index)) });
        match (maker.kind, operands) {
            (Kind::Replicate, &[all]) => value(all),
            (Kind::Compute(Op::CompositeInsert), &[part, base, first, ref deeper @ ..]) => {
                if first != Operand::literal(index) || deeper.iter().zip(within).any(|(a, b)| a != b) {
                    member(base, index)
                } else {
                    deeper.is_empty().then(|| value(part))?
                }
            }
            (Kind::Compute(Op::VectorShuffle), &[a, b, ref selectors @ ..]) => {
                let selector =
                    selectors.get(index as usize)?.as_literal().filter(|&selector| selector != u32::MAX)?;
                selector.checked_sub(count(a)?).map_or(member(a, selector), |index| member(b, index))
            }
            (Kind::Compute(Op::CompositeConstruct), parts) if self.module.types.is_vector(maker.ty) => {
                for &part in parts {
                    match (count(part), index.checked_sub(count(part).unwrap_or(1))) {
                        (_, Some(later)) => index = later,
                        (Some(_), None) => return member(part, index),
                        (None, None) => return value(part),
                    }
                }
                None
            }
            (Kind::Compute(Op::CompositeConstruct), parts) => value(*parts.get(index as usize)?),
            _ => None,
        }
    }

    /// Makes a composite with the one instruction that needs the fewest others.
    fn rebuild(&mut self, inst: Inst, op: Op, operands: &[Operand]) -> Option<Operand> {
        let types = &self.module.types;
        let (count, is_vector) = (types.count(inst.ty)?, types.is_vector(inst.ty));
        let is_small = if op == Op::CompositeConstruct && !is_vector {
            count == operands.len() as u32
        } else {
            count as usize <= if is_vector { MAX_LANES } else { MAX_MEMBERS }
        };
        if !is_small || !types.get(inst.ty).is_value {
            return None;
        }
        let mut origins = SmallVec::<[_; 4]>::new();
        for index in 0..count {
            origins.push(match self.part_of(&inst, operands, index, &[])? {
                Origin { value: Some(value), .. } => self.origin_of_value(value),
                Origin { member, .. } => member.map(|(whole, index)| self.origin(whole, index, &[]))?,
            });
        }
        let values = origins.iter().map(|origin| origin.value);
        let is_in_place = |index: u32, base| origins[index as usize].member == Some((base, index));
        let bases = origins.iter().take(2).filter_map(|origin| origin.member).map(|member| member.0);
        let bases = ArrayVec::<_, 2>::from_iter(bases.filter(|&base| self.type_of(base) == inst.ty));
        if let Some(&base) = bases.iter().find(|&&base| (0..count).all(|index| is_in_place(index, base))) {
            return Some(base);
        }
        let is_constant = values.clone().all(|value| value.is_some_and(Operand::is_constant));
        let insert = bases.iter().filter(|_| !is_constant).find_map(|&base| {
            let mut others = (0..count).filter(|&index| !is_in_place(index, base));
            let only = others.next().filter(|_| others.next().is_none())?;
            Some(smallvec![origins[only as usize].value?, base, Operand::literal(only)])
        });
        let runs = self.runs(&origins).filter(|_| is_vector && !is_constant);
        let (op, operands) = match self.shuffle(&origins).filter(|_| is_vector && !is_constant) {
            Some(operands) => (Op::VectorShuffle, operands),
            None if let Some(operands) = insert => (Op::CompositeInsert, operands),
            None if runs.as_ref().is_none_or(|runs| runs.len() == origins.len())
                && let Some(operands) = self.shuffle_with_constants(inst.ty, &origins) =>
            {
                (Op::VectorShuffle, operands)
            }
            None => (Op::CompositeConstruct, runs.or_else(|| values.collect())?),
        };
        let inst = inst.with(Kind::Compute(op));
        if is_constant {
            // An undefined part is never made part of a constant.
            return crate::passes::evaluate::fold(self.module, self.modes, &inst, &operands)
                .filter(|_| self.settings.propagates)
                .map(Operand::from);
        }
        Some(self.number(inst, &operands, 0))
    }

    /// The operands of a shuffle, if all components come from at most two vectors.
    fn shuffle(&self, origins: &[Origin]) -> Option<Values> {
        let first = origins.first()?.member?.0;
        let mut operands: Values = smallvec![first, first];
        for origin in origins {
            let (from, index) =
                origin.member.filter(|member| self.module.types.is_vector(self.type_of(member.0)))?;
            if from != first && operands[1] == first {
                operands[1] = from;
            }
            let offset = if from == first {
                0
            } else {
                self.module.types.count(self.type_of(first)).filter(|_| from == operands[1])?
            };
            operands.push(Operand::literal(offset + index));
        }
        Some(operands)
    }

    /// The same, if several components come from one vector and the others are constants.
    fn shuffle_with_constants(&mut self, ty: crate::spirv::Id, origins: &[Origin]) -> Option<Values> {
        let constants = &self.module.constants;
        let constant =
            |origin: &Origin| origin.value?.as_constant().filter(|&value| constants.is_defined(value));
        let count = origins.iter().filter_map(constant).count();
        let filler = origins
            .iter()
            .find_map(constant)
            .filter(|_| self.module.types.is_vector(ty) && count + 2 <= origins.len())?;
        let members: ArrayVec<_, MAX_LANES> =
            origins.iter().map(|origin| constant(origin).unwrap_or(filler)).collect();
        let is_constant: ArrayVec<_, MAX_LANES> =
            origins.iter().map(|origin| constant(origin).is_some()).collect();
        let vector = self.module.constants.composite(&self.module.types, ty, &members)?.into();
        let origin = |index: usize| match is_constant[index] {
            true => Origin { value: None, member: Some((vector, index as u32)) },
            false => origins[index],
        };
        self.shuffle(&ArrayVec::<_, MAX_LANES>::from_iter((0..origins.len()).map(origin)))
    }

    /// The operands of a vector's construction from scalars and whole shorter vectors.
    fn runs(&self, mut origins: &[Origin]) -> Option<Values> {
        let mut operands = Values::new();
        while let [first, ..] = origins {
            let whole = first.member.and_then(|(from, _)| {
                let ty = self.type_of(from);
                // Validators take no `OpTypeVectorIdEXT` as a constituent.
                let is_constituent = self.module.types.is_vector(ty)
                    && self.module.input.binary.definition(ty).opcode()
                        != crate::spirv::Opcode::TypeVectorIdEXT;
                let count = self.module.types.count(ty).filter(|&count| is_constituent && count > 1)?;
                (0..count)
                    .all(|index| {
                        origins.get(index as usize).is_some_and(|origin| origin.member == Some((from, index)))
                    })
                    .then_some((from, count))
            });
            let (operand, count) = whole.or(first.value.map(|value| (value, 1)))?;
            operands.push(operand);
            origins = &origins[count as usize..];
        }
        Some(operands)
    }

    /// A part of a composite that is not all constant, if that part is. Each call goes one operation further back.
    fn constant_part(&mut self, whole: Operand, path: &[Operand], depth: u32) -> Option<Operand> {
        let Some((index, rest)) = path.split_first() else {
            return Some(whole).filter(|value| {
                value.as_constant().is_some_and(|constant| self.module.constants.is_defined(constant))
            });
        };
        let (whole, index) = match self.origin(whole, index.as_literal()?, rest) {
            Origin { value: Some(member), .. } => return self.constant_part(member, rest, depth),
            Origin { member, .. } => member?,
        };
        let (&maker, operands) = self.module.definition(&self.out, whole).filter(|_| depth < MAX_DEPTH)?;
        let is_candidate = match maker.kind {
            Kind::Load => return self.uniform(operands[0], &joined(&[Operand::literal(index)], rest)),
            Kind::Phi => maker.next != 0,
            Kind::Compute(op) => op.is_componentwise() || op == Op::Select,
            _ => false,
        };
        let operands = ArrayVec::<_, MAX_OPERANDS>::try_from(operands).ok().filter(|_| is_candidate)?;
        let path = joined(&[Operand::literal(index)], rest);
        let mut part = |operand| match self.module.types.count(self.type_of(operand)) {
            Some(_) => self.constant_part(operand, &path, depth + 1),
            None => Some(operand).filter(|operand| operand.is_constant()),
        };
        let op = match (maker.kind, &operands[..]) {
            (Kind::Compute(Op::Select), &[condition, a, b]) => {
                let (a, b, condition) =
                    (part(a), part(b), self.constant_part(condition, &path[..1], depth + 1));
                return condition
                    .and_then(|condition| self.truth(condition))
                    .map_or(a.filter(|_| a == b), |is_first| if is_first { a } else { b });
            }
            (Kind::Compute(op), _) => op,
            _ => {
                return part(operands[0])
                    .filter(|&first| operands[1..].iter().all(|&other| part(other) == Some(first)));
            }
        };
        let parts: ArrayVec<_, MAX_OPERANDS> =
            operands.iter().map(|&operand| part(operand)).collect::<Option<_>>()?;
        // Undefined behaviour in another component is not hidden.
        if operands.iter().all(|operand| operand.is_constant())
            && evaluate(self.module, self.modes, &maker, &operands, 0).is_err()
        {
            return None;
        }
        let ty =
            self.module.types.member(maker.ty, index).filter(|_| self.module.types.is_vector(maker.ty))?;
        let scalar = |&part: &Operand| {
            Some((self.module.types.scalar(self.type_of(part))?, self.module.constants.bits(part)?))
        };
        let scalars: ArrayVec<_, MAX_OPERANDS> = parts.iter().map(scalar).collect::<Option<_>>()?;
        let is_aligned = operands.iter().all(|&operand| {
            self.module
                .types
                .count(self.type_of(operand))
                .is_none_or(|count| Some(count) == self.module.types.count(maker.ty))
        });
        let bits = evaluate_scalar(
            self.modes,
            op,
            maker.flags,
            self.module.types.scalar(ty).filter(|_| is_aligned)?,
            &scalars,
        )?;
        Some(self.module.constants.scalar(ty, bits).into())
    }
}
