//! Finds an equal instruction that is sure to have run already, and remembers the conditions that hold.

use super::Simplifier;
use crate::eval::Op;
use crate::ir::{Flags, Inst, Kind, Operand, Position};
use crate::passes::rules::commutes;
use crate::spirv::Id;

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
    /// The number of low bits of a hash that do not choose its bucket.
    shift: u32,
    entries: Vec<Entry>,
    /// The conditions whose value is known.
    conditions: Vec<Position>,
}

/// Adds a word to a hash.
#[inline]
pub(super) fn mix(hash: u32, word: u32) -> u32 {
    (hash.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9)
}

#[inline(always)]
fn hash(inst: &Inst, operands: &[Operand]) -> u32 {
    let start = |word: u32| word.rotate_left(16) ^ inst.ty;
    let all = |word| operands.iter().fold(start(word), |hash, operand| mix(hash, operand.key()));
    match (inst.kind, operands) {
        (Kind::Compute(op), &[a, b]) if commutes(op) => {
            mix(mix(start(op as u32), a.key().min(b.key())), a.key().max(b.key()))
        }
        (Kind::Compute(op), _) => all(op as u32),
        _ => all(inst.next),
    }
}

impl Numbering {
    pub fn new(size: usize) -> Self {
        let buckets = vec![NONE; (size / 2).next_power_of_two().max(256)];
        let shift = 32 - buckets.len().ilog2();
        Self { buckets, shift, entries: Vec::with_capacity(size.min(1 << 12)), conditions: Vec::new() }
    }

    pub fn len(&self) -> [u32; 2] {
        [self.entries.len() as u32, self.conditions.len() as u32]
    }

    #[inline]
    fn bucket(&mut self, hash: u32) -> &mut u32 {
        &mut self.buckets[(hash >> self.shift) as usize]
    }

    #[inline(always)]
    fn insert(&mut self, entry: Entry) {
        *self.bucket(entry.hash) = self.entries.len() as u32;
        self.entries.push(entry);
        if self.entries.len() > 2 * self.buckets.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        (self.buckets, self.shift) = (vec![NONE; 4 * self.buckets.len()], self.shift - 2);
        for index in 0..self.entries.len() {
            self.entries[index].earlier =
                std::mem::replace(self.bucket(self.entries[index].hash), index as u32);
        }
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
    #[inline(never)]
    pub(super) fn number(&mut self, inst: Inst, operands: &[Operand], since: u32) -> Operand {
        self.number_inline(inst, operands, since)
    }

    #[inline(always)]
    pub(super) fn number_inline(&mut self, inst: Inst, operands: &[Operand], since: u32) -> Operand {
        let hash = hash(&inst, operands);
        let first = *self.numbering.bucket(hash);
        let mut index = first;
        while let Some(&Entry { position, hash: found, earlier, time }) =
            self.numbering.entries.get(index as usize)
        {
            if time < since {
                break;
            }
            if found == hash
                && let Some(value) = self.result_of(position, &inst, operands)
            {
                return value;
            }
            index = earlier;
        }
        let position = self.out.end();
        if self.settings.rewrites && !inst.flags.contains(Flags::OTHER) {
            self.numbering.insert(Entry { position, hash, earlier: first, time: self.steps });
        }
        self.emit(inst, operands)
    }

    /// The value of an instruction, if the one at a position has given it.
    #[inline(never)]
    fn result_of(&self, position: Position, inst: &Inst, operands: &[Operand]) -> Option<Operand> {
        let (other, others) = (&self.out[position], self.out.operands_at(position));
        let has_operands = match (other.kind, others) {
            (Kind::Store, &[pointer, value, ..]) => {
                let is_loaded = inst.kind == Kind::Load && operands == [pointer];
                return (is_loaded && self.type_of(value) == inst.ty).then_some(value);
            }
            (Kind::Compute(op), &[a, b]) if commutes(op) && operands == [b, a] => true,
            _ => others.iter().eq(operands),
        };
        let is_equal = (other.kind, other.ty, other.next) == (inst.kind, inst.ty, inst.next)
            && (other.flags ^ inst.flags).difference(Flags::NAMED | Flags::PINNED).is_empty();
        (is_equal && has_operands).then_some(Operand::local(position))
    }

    /// Lets the store that is written next stand for a load through its pointer.
    pub(super) fn number_store(&mut self, pointer: Operand, ty: Id) {
        if self.settings.rewrites && self.settings.tracks {
            let hash = hash(&Inst::new(Kind::Load, ty, 0), &[pointer]);
            let earlier = *self.numbering.bucket(hash);
            self.numbering.insert(Entry { position: self.out.end(), hash, earlier, time: self.steps + 1 });
        }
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
