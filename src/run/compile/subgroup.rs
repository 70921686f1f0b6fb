//! Barriers and subgroup operations. All of those are made of scans, shuffles and ordinary arithmetic.

use ::spirv::{BuiltIn, GroupOperation, Scope};

use super::Compiler;
use crate::eval::Op;
use crate::ir::{Inst, Operand};
use crate::number::{Controls, Scalar, Value};
use crate::run::layout::Refusal;
use crate::run::program::{Extent, Input, Reg, Step};
use crate::spirv::Opcode;

/// One bit for each lane of a subgroup.
type Ballot = [Reg; 4];

/// The opcode that a reduction repeats.
fn reduction(opcode: Opcode) -> Option<Op> {
    use Opcode::*;
    Some(match opcode {
        GroupNonUniformIAdd => Op::IAdd,
        GroupNonUniformFAdd => Op::FAdd,
        GroupNonUniformIMul => Op::IMul,
        GroupNonUniformFMul => Op::FMul,
        GroupNonUniformSMin => Op::SMin,
        GroupNonUniformUMin => Op::UMin,
        GroupNonUniformFMin => Op::NMin,
        GroupNonUniformSMax => Op::SMax,
        GroupNonUniformUMax => Op::UMax,
        GroupNonUniformFMax => Op::NMax,
        GroupNonUniformBitwiseAnd => Op::BitwiseAnd,
        GroupNonUniformBitwiseOr => Op::BitwiseOr,
        GroupNonUniformBitwiseXor => Op::BitwiseXor,
        GroupNonUniformLogicalAnd => Op::LogicalAnd,
        GroupNonUniformLogicalOr => Op::LogicalOr,
        GroupNonUniformLogicalXor => Op::LogicalNotEqual,
        _ => return None,
    })
}

fn identity(op: Op, ty: Scalar) -> u64 {
    let float =
        |text| Value::parse(text, ty.into()).ok().and_then(|value| value.component(0).ok()).unwrap_or(0);
    match op {
        Op::IMul => 1,
        Op::FMul => float("1"),
        Op::NMin => float("inf"),
        Op::NMax => float("-inf"),
        Op::UMin | Op::BitwiseAnd | Op::LogicalAnd => ty.mask(),
        Op::SMin => ty.mask() >> 1,
        Op::SMax => (ty.mask() >> 1) + 1,
        _ => 0,
    }
}

impl Compiler<'_> {
    pub fn barrier(&mut self, scope: Operand) -> Result<(), Refusal> {
        self.kernel.ok_or("a function that is run on its own may not have a barrier")?;
        // The lanes of a subgroup are always in step.
        if self.known(scope)? != Scope::Subgroup as u32 {
            self.builder.push(Step::Barrier, Vec::new());
        }
        Ok(())
    }

    /// `SubgroupLocalInvocationId`.
    pub fn lane(&mut self) -> Reg {
        let (index, last) = (
            self.builder.input(Scalar::U32, Input::LocalIndex),
            self.builder.word(self.options.subgroup_size - 1),
        );
        self.builder.words(Op::BitwiseAnd, index, last)
    }

    /// The ballot of the first `count` lanes.
    fn first_lanes(&mut self, count: Reg) -> Ballot {
        let (builder, size) = (&mut self.builder, self.options.subgroup_size);
        [0, 32, 64, 96].map(|start| {
            let [zero, ones, first, end] = [0, u32::MAX, start, start + 32].map(|word| builder.word(word));
            if start >= size {
                return zero;
            }
            let clamped = builder.scalar(Op::UClamp, Scalar::U32, &[count, first, end]);
            let bits = builder.words(Op::ISub, clamped, first);
            builder.scalar(Op::BitFieldUExtract, Scalar::U32, &[ones, zero, bits])
        })
    }

    fn combine(&mut self, op: Op, a: Ballot, b: Ballot) -> Ballot {
        std::array::from_fn(|word| self.builder.words(op, a[word], b[word]))
    }

    /// The ballot that has only this lane, if the subgroup has it.
    fn only_lane(&mut self, lane: Reg) -> Ballot {
        let one = self.builder.word(1);
        let next = self.builder.words(Op::IAdd, lane, one);
        let [before, with] = [lane, next].map(|count| self.first_lanes(count));
        self.combine(Op::BitwiseXor, before, with)
    }

    pub fn subgroup_mask(&mut self, built_in: BuiltIn) -> Option<Ballot> {
        let (lane, size) = (self.lane(), self.builder.word(self.options.subgroup_size));
        let (own, below, all) = (self.only_lane(lane), self.first_lanes(lane), self.first_lanes(size));
        let parts = match built_in {
            BuiltIn::SubgroupEqMask => vec![own],
            BuiltIn::SubgroupLtMask => vec![below],
            BuiltIn::SubgroupLeMask => vec![below, own],
            BuiltIn::SubgroupGeMask => vec![all, below],
            BuiltIn::SubgroupGtMask => vec![all, below, own],
            _ => return None,
        };
        parts.into_iter().reduce(|a, b| self.combine(Op::BitwiseXor, a, b))
    }

    fn scan(
        &mut self,
        (op, ty): (Op, Scalar),
        extent: Extent,
        cluster: u32,
        value: Reg,
    ) -> Result<Reg, Refusal> {
        let combine = self.builder.combine(op, ty, self.controls)?;
        Ok(self.builder.define(ty, |result| Step::Scan { combine, extent, cluster, value, result }))
    }

    fn reduce(&mut self, op: Op, ty: Scalar, value: Reg) -> Result<Reg, Refusal> {
        self.scan((op, ty), Extent::All, self.options.subgroup_size, value)
    }

    fn first_active(&mut self) -> Result<Reg, Refusal> {
        let lane = self.lane();
        self.reduce(Op::UMin, Scalar::U32, lane)
    }

    fn shuffle(&mut self, value: Operand, lane: Reg) -> Result<Vec<Reg>, Refusal> {
        let (regs, builder) = (self.data(value)?, &mut self.builder);
        let shuffle =
            |value| builder.define(builder.ty(value), |result| Step::Shuffle { value, lane, result });
        Ok(regs.into_iter().map(shuffle).collect())
    }

    fn lane_operand(&mut self, operand: Operand) -> Result<Reg, Refusal> {
        self.integer(operand).map(|lane| self.builder.resize(Op::UConvert, lane, Scalar::U32))
    }

    /// The bits of an operand that stand for lanes of the subgroup.
    fn ballot(&mut self, operand: Operand) -> Result<Ballot, Refusal> {
        let words = self.data(operand)?.try_into().ok();
        let words = words.filter(|words: &Ballot| words.iter().all(|&word| self.builder.size(word) == 4));
        let size = self.builder.word(self.options.subgroup_size);
        let all = self.first_lanes(size);
        Ok(self.combine(Op::BitwiseAnd, words.ok_or("a ballot is not four 32-bit integers")?, all))
    }

    fn count(&mut self, ballot: Ballot) -> Reg {
        let counts = ballot.map(|word| {
            let types = [Scalar::U32.into()];
            self.builder.compute((Op::BitCount, &types, Some(types[0])), Controls::default(), &[word])
        });
        let counts = counts.into_iter().flatten().flatten();
        counts.reduce(|a, b| self.builder.words(Op::IAdd, a, b)).expect("BitCount takes a word")
    }

    fn has_lane(&mut self, ballot: Operand, lane: Reg) -> Result<Reg, Refusal> {
        let (ballot, only, zero) = (self.ballot(ballot)?, self.only_lane(lane), self.builder.word(0));
        let both = self.combine(Op::BitwiseAnd, ballot, only);
        let count = self.count(both);
        Ok(self.builder.words(Op::INotEqual, count, zero))
    }

    /// The lowest or the highest lane in a ballot.
    fn find(&mut self, op: Op, ballot: Operand) -> Result<Reg, Refusal> {
        let mut words = Vec::from_iter(self.ballot(ballot)?.into_iter().zip([0, 32, 64, 96]));
        if op == Op::FindILsb {
            words.reverse();
        }
        let (builder, none) = (&mut self.builder, 0);
        Ok(words.into_iter().fold(builder.undefined(Scalar::U32), |otherwise, (word, start)| {
            let (bit, [start, none]) =
                (builder.scalar(op, Scalar::U32, &[word]), [start, none].map(|word| builder.word(word)));
            let (lane, is_empty) =
                (builder.words(Op::IAdd, bit, start), builder.words(Op::IEqual, word, none));
            builder.select(is_empty, otherwise, lane)
        }))
    }

    fn all_equal(&mut self, value: Operand) -> Result<Reg, Refusal> {
        let ty = self.value_type(self.type_of(value))?.scalar();
        let op = match ty {
            Scalar::Bool => Op::LogicalEqual,
            _ if ty.is_float() => Op::FOrdEqual,
            _ => Op::IEqual,
        };
        let (first, mut all) = (self.first_active()?, self.builder.constant(Scalar::Bool, 1));
        for (own, first) in self.data(value)?.into_iter().zip(self.shuffle(value, first)?) {
            let is_equal =
                self.builder.compute((op, &[ty.into(); 2], None), self.controls, &[own, first])?[0];
            all = self.builder.scalar(Op::LogicalAnd, Scalar::Bool, &[all, is_equal]);
        }
        self.reduce(Op::LogicalAnd, Scalar::Bool, all)
    }

    fn cluster_size(&mut self, operand: Option<&Operand>) -> Result<u32, Refusal> {
        let subgroup = self.options.subgroup_size;
        match operand.map_or(Ok(subgroup), |&size| self.known(size))? {
            size if size.is_power_of_two() && size <= subgroup => Ok(size),
            size => Err(format!(
                "its ClusterSize is {size}, and must be a power of two up to the subgroup's {subgroup}"
            )),
        }
    }

    /// The lane that a shuffle or one of its like reads.
    fn source(&mut self, opcode: Opcode, given: Operand, cluster: Option<&Operand>) -> Result<Reg, Refusal> {
        use Opcode::*;
        let (lane, given, cluster) = (self.lane(), self.lane_operand(given)?, self.cluster_size(cluster)?);
        let builder = &mut self.builder;
        let [one, quad, within, start] = [1, !3, cluster - 1, !(cluster - 1)].map(|word| builder.word(word));
        let (op, a, b) = match opcode {
            GroupNonUniformShuffleXor => (Op::BitwiseXor, lane, given),
            GroupNonUniformShuffleUp => (Op::ISub, lane, given),
            GroupNonUniformShuffleDown => (Op::IAdd, lane, given),
            GroupNonUniformQuadBroadcast => (Op::IAdd, builder.words(Op::BitwiseAnd, lane, quad), given),
            GroupNonUniformQuadSwap => (Op::BitwiseXor, lane, builder.words(Op::IAdd, given, one)),
            GroupNonUniformRotateKHR => {
                let moved = builder.words(Op::IAdd, lane, given);
                (
                    Op::IAdd,
                    builder.words(Op::BitwiseAnd, moved, within),
                    builder.words(Op::BitwiseAnd, lane, start),
                )
            }
            _ => return Ok(given),
        };
        Ok(builder.words(op, a, b))
    }

    /// Any instruction that is left, which is refused unless it is a subgroup operation.
    pub fn subgroup(&mut self, opcode: Opcode, inst: &Inst, all: &[Operand]) -> Result<Vec<Reg>, Refusal> {
        use Opcode::*;
        let (name, literal) = (format!("{opcode:?}"), |word| self.module.constants.word(word));
        let operands = match all {
            [_scope, rest @ ..] if name.starts_with("GroupNonUniform") => rest,
            _ if name.starts_with("Subgroup") => all,
            _ => return Err(self.unsupported(inst, all)),
        };
        let operation = operands.first().and_then(|&first| GroupOperation::from_u32(literal(first)));
        self.kernel.ok_or("a function that is run on its own may not use subgroups")?;
        self.builder.program.has_subgroups = true;
        let scalar = match (opcode, operands) {
            (GroupNonUniformElect, []) => {
                let (lane, first) = (self.lane(), self.first_active()?);
                self.builder.words(Op::IEqual, lane, first)
            }
            (GroupNonUniformAll | SubgroupAllKHR, &[value]) => {
                self.truth(value).and_then(|value| self.reduce(Op::LogicalAnd, Scalar::Bool, value))?
            }
            (GroupNonUniformAny | SubgroupAnyKHR, &[value]) => {
                self.truth(value).and_then(|value| self.reduce(Op::LogicalOr, Scalar::Bool, value))?
            }
            (GroupNonUniformAllEqual | SubgroupAllEqualKHR, &[value]) => self.all_equal(value)?,
            (GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR, &[value]) => {
                return self.first_active().and_then(|first| self.shuffle(value, first));
            }
            (GroupNonUniformBallot | SubgroupBallotKHR, &[value]) => {
                let (vote, lane, zero) = (self.truth(value)?, self.lane(), self.builder.word(0));
                let own = self.only_lane(lane).into_iter();
                let word = |word| match word == zero {
                    true => Ok(zero),
                    false => {
                        let bit = self.builder.select(vote, word, zero);
                        self.reduce(Op::BitwiseOr, Scalar::U32, bit)
                    }
                };
                return own.map(word).collect();
            }
            (GroupNonUniformInverseBallot, &[ballot]) => {
                let lane = self.lane();
                self.has_lane(ballot, lane)?
            }
            (GroupNonUniformBallotBitExtract, &[ballot, lane]) => {
                self.lane_operand(lane).and_then(|lane| self.has_lane(ballot, lane))?
            }
            (GroupNonUniformBallotBitCount, &[_, ballot]) => {
                let counted = match operation {
                    Some(GroupOperation::InclusiveScan) => self.subgroup_mask(BuiltIn::SubgroupLeMask),
                    Some(GroupOperation::ExclusiveScan) => self.subgroup_mask(BuiltIn::SubgroupLtMask),
                    _ => None,
                };
                let ballot = self.ballot(ballot)?;
                let ballot = counted.map_or(ballot, |counted| self.combine(Op::BitwiseAnd, ballot, counted));
                self.count(ballot)
            }
            (GroupNonUniformBallotFindLSB, &[ballot]) => self.find(Op::FindILsb, ballot)?,
            (GroupNonUniformBallotFindMSB, &[ballot]) => self.find(Op::FindUMsb, ballot)?,
            (
                GroupNonUniformBroadcast
                | SubgroupReadInvocationKHR
                | GroupNonUniformShuffle
                | GroupNonUniformShuffleXor
                | GroupNonUniformShuffleUp
                | GroupNonUniformShuffleDown
                | GroupNonUniformQuadBroadcast
                | GroupNonUniformQuadSwap
                | GroupNonUniformRotateKHR,
                &[value, given, ref cluster @ ..],
            ) => {
                return self
                    .source(opcode, given, cluster.first())
                    .and_then(|lane| self.shuffle(value, lane));
            }
            (_, &[_, value, ref cluster @ ..]) if let Some(op) = reduction(opcode) => {
                let ty = self.value_type(self.type_of(value))?.scalar();
                let extent = match operation {
                    Some(GroupOperation::Reduce | GroupOperation::ClusteredReduce) => Extent::All,
                    Some(GroupOperation::InclusiveScan) => Extent::Inclusive,
                    Some(GroupOperation::ExclusiveScan) => Extent::Exclusive(identity(op, ty)),
                    _ => return Err("partitioned operations are not supported".to_owned()),
                };
                let cluster = self.cluster_size(cluster.first())?;
                return self
                    .data(value)?
                    .into_iter()
                    .map(|value| self.scan((op, ty), extent, cluster, value))
                    .collect();
            }
            _ => return Err(self.unsupported(inst, all)),
        };
        // A count or a lane may be an integer of any width.
        let to = self.module.types.scalar(inst.ty).filter(|to| to.is_integer());
        Ok(vec![to.map_or(scalar, |to| self.builder.resize(Op::UConvert, scalar, to))])
    }
}
