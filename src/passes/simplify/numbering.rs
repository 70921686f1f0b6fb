//! Finds an equal instruction that is sure to have run already, and remembers the conditions that hold.

use super::Simplifier;
use crate::eval::Op;
use crate::ir::{Flags, Inst, Kind, Operand, Position};
use crate::passes::rules::commutes;

const NONE: u32 = u32::MAX;
/// Of the facts about a result, 1 and 2 say that it is false and true. From here on they are variables.
pub(super) const FIRST_VARIABLE: u32 = 3;

#[derive(Clone, Copy)]
struct Entry {
    position: Position,
    hash: u32,
    /// The entry that its bucket had before.
    earlier: u32,
    time: u32,
}

/// A hash table that forgets in the reverse order of learning.
pub(super) struct Numbering {
    buckets: Vec<u32>,
    entries: Vec<Entry>,
    /// The conditions whose value is known.
    conditions: Vec<Position>,
}

impl Numbering {
    pub fn new(size: usize) -> Self {
        let buckets = vec![NONE; (size / 2).next_power_of_two().max(256)];
        Self { buckets, entries: Vec::with_capacity(size.min(1 << 12)), conditions: Vec::new() }
    }

    pub fn len(&self) -> [u32; 2] {
        [self.entries.len() as u32, self.conditions.len() as u32]
    }

    #[inline]
    fn bucket(&mut self, hash: u32) -> &mut u32 {
        let shift = 32 - self.buckets.len().ilog2();
        &mut self.buckets[(hash >> shift) as usize]
    }

    #[inline]
    fn link(&mut self, index: usize) {
        self.entries[index].earlier = std::mem::replace(self.bucket(self.entries[index].hash), index as u32);
    }

    #[inline]
    fn insert(&mut self, entry: Entry) {
        if self.entries.len() == 2 * self.buckets.len() {
            self.buckets = vec![NONE; 4 * self.buckets.len()];
            (0..self.entries.len()).for_each(|index| self.link(index));
        }
        self.entries.push(entry);
        self.link(self.entries.len() - 1);
    }

    pub fn truncate(&mut self, [entries, conditions]: [u32; 2], facts: &mut [u32]) {
        while self.entries.len() > entries as usize
            && let Some(entry) = self.entries.pop()
        {
            *self.bucket(entry.hash) = entry.earlier;
        }
        self.conditions.drain(conditions as usize..).for_each(|condition| facts[condition as usize] = 0);
    }
}

impl Simplifier<'_> {
    /// The result of an equal instruction that was written after the time `since`, or else of this one.
    #[inline]
    pub(super) fn number(&mut self, inst: Inst, operands: &[Operand], since: u32) -> Operand {
        let mix = |hash: u32, word: u32| (hash.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9);
        let (start, is_commutative) = match inst.kind {
            Kind::Compute(op) => (op as u32, commutes(op) && operands.len() == 2),
            _ => (inst.next, false),
        };
        let hash = match operands {
            &[a, b] if is_commutative => {
                mix(mix(mix(start, inst.ty), a.key().min(b.key())), a.key().max(b.key()))
            }
            _ => operands.iter().fold(mix(start, inst.ty), |hash, operand| mix(hash, operand.key())),
        };
        let mut index = *self.numbering.bucket(hash);
        while let Some(&Entry { position, hash: found, earlier, time }) =
            self.numbering.entries.get(index as usize)
        {
            if time < since {
                break;
            }
            if found == hash && self.is_equal(position, &inst, operands, is_commutative) {
                return Operand::local(position);
            }
            index = earlier;
        }
        let position = self.out.end();
        if self.settings.rewrites && !inst.flags.contains(Flags::OTHER) {
            self.numbering.insert(Entry { position, hash, earlier: NONE, time: self.steps });
        }
        self.emit(inst, operands)
    }

    fn is_equal(&self, position: Position, inst: &Inst, operands: &[Operand], is_commutative: bool) -> bool {
        let (other, others) = (&self.out[position], self.out.operands_at(position));
        (other.kind, other.ty, other.next) == (inst.kind, inst.ty, inst.next)
            && (other.flags ^ inst.flags).difference(Flags::NAMED | Flags::PINNED).is_empty()
            && (others == operands || is_commutative && others == [operands[1], operands[0]])
    }

    /// Remembers the value that a condition has in the rest of the current scope.
    pub(super) fn assume(&mut self, condition: Operand, value: bool) {
        let Some(position) = condition.as_local().filter(|_| self.settings.rewrites) else { return };
        if self.facts[position as usize] != 0 || self.module.types.scalar(self.out[position].ty).is_none() {
            return;
        }
        self.facts[position as usize] = 1 + u32::from(value);
        self.numbering.conditions.push(position);
        if let (Kind::Compute(Op::LogicalAnd), true) | (Kind::Compute(Op::LogicalOr), false) =
            (self.out[position].kind, value)
        {
            for index in 0..2 {
                let part = self.out.operands_at(position)[index].as_local();
                if let Some(part) = part.filter(|&part| self.facts[part as usize] == 0) {
                    self.facts[part as usize] = 1 + u32::from(value);
                    self.numbering.conditions.push(part);
                }
            }
        }
    }

    /// The value of a condition, if it is constant or a branch on it leads here.
    #[inline]
    pub(super) fn truth(&self, condition: Operand) -> Option<bool> {
        match condition.as_local() {
            Some(position) => Some(self.facts[position as usize])
                .filter(|fact| (1..FIRST_VARIABLE).contains(fact))
                .map(|fact| fact == 2),
            None => self.module.constants.splat_bits(&self.module.types, condition).map(|bits| bits != 0),
        }
    }
}
