//! Where instructions came from: the line and the scope that were in force at each.

use rustc_hash::FxHashMap;

use super::{Code, Inst, Operand, Position};

/// An index into [`Locations`]. Zero says nothing.
pub(crate) type Location = u32;

/// The kinds of record that apply to the instructions after them in their block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    DebugScope,
    Line,
    DebugLine,
}

impl Mark {
    pub const ALL: [Self; 3] = [Self::DebugScope, Self::Line, Self::DebugLine];
}

/// For each kind of mark, the record that is in force.
pub(crate) type Marks = [Option<Position>; Mark::ALL.len()];

#[derive(Debug)]
pub(crate) struct Locations {
    /// Each distinct record.
    pub records: Code,
    all: Vec<Marks>,
    by_marks: FxHashMap<Marks, Location>,
    by_operands: FxHashMap<Vec<Operand>, Position>,
}

impl Default for Locations {
    fn default() -> Self {
        let by_marks = FxHashMap::from_iter([(Marks::default(), 0)]);
        Self {
            records: Code::default(),
            all: vec![Marks::default()],
            by_marks,
            by_operands: Default::default(),
        }
    }
}

impl Locations {
    #[inline]
    pub fn marks(&self, location: Location) -> &Marks {
        &self.all[location as usize]
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// The location that follows when a record is met, or one kind of record is ended.
    pub fn change(&mut self, from: Location, mark: Mark, record: Option<(Inst, &[Operand])>) -> Location {
        let mut marks = *self.marks(from);
        marks[mark as usize] = record.map(|(inst, operands)| match self.by_operands.get(operands) {
            Some(&position) => position,
            None => {
                let position = self.records.push(inst, operands.iter().copied());
                self.by_operands.insert(operands.to_vec(), position);
                position
            }
        });
        *self.by_marks.entry(marks).or_insert_with(|| {
            self.all.push(marks);
            self.all.len() as Location - 1
        })
    }
}
