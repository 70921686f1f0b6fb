//! Evaluates one opcode over slices, on SIMD.

use super::program::{ColumnList, Program};
use super::record::{Lane, Recorder};
use super::{Op, TypeError};
use crate::number::{Controls, Element, Level, Scalar, Type, Undefined};

/// The values of one component of an operand: a slice of any [`Element`].
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    ty: Scalar,
    bytes: &'a [u8],
}

impl Column<'_> {
    /// The type of its values.
    pub fn ty(&self) -> Scalar {
        self.ty
    }

    /// The number of its values.
    pub fn lanes(&self) -> usize {
        self.bytes.len() / self.ty.size()
    }

    /// The bits of one value.
    ///
    /// # Panics
    /// If it has no such lane.
    #[inline]
    pub fn word(&self, lane: usize) -> u64 {
        match self.ty.size() {
            1 => self.bytes[lane].into(),
            2 => bytemuck::cast_slice::<_, u16>(self.bytes)[lane].into(),
            4 => bytemuck::cast_slice::<_, u32>(self.bytes)[lane].into(),
            _ => bytemuck::cast_slice(self.bytes)[lane],
        }
    }
}

impl<'a> Column<'a> {
    /// Values of type `ty` as bytes, which are aligned for it.
    pub(crate) fn from_bytes(ty: Scalar, bytes: &'a [u8]) -> Self {
        Self { ty, bytes }
    }

    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }
}

impl<'a, E: Element> From<&'a [E]> for Column<'a> {
    fn from(values: &'a [E]) -> Self {
        Self::from_bytes(E::TYPE, bytemuck::cast_slice(values))
    }
}

/// Room for one component of a result: a slice of any [`Element`].
#[derive(Debug)]
pub struct ColumnMut<'a> {
    ty: Scalar,
    bytes: &'a mut [u8],
}

impl<'a, E: Element> From<&'a mut [E]> for ColumnMut<'a> {
    fn from(values: &'a mut [E]) -> Self {
        // SAFETY: elements have no padding, and all but `bool` take any bits. Only `Batch::run` writes
        // the bytes, after checking the type, and it gives booleans as 0 or 1.
        let bytes =
            unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) };
        Self { ty: E::TYPE, bytes }
    }
}

/// Columns that do not suit a [`Batch`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ColumnError {
    /// There are too few or too many, or one has another type.
    #[error("expected columns of {expected:?}, found {found:?}")]
    Types {
        /// The type of each column that the operands, or the results, need.
        expected: Vec<Scalar>,
        /// The type of each column that was given.
        found: Vec<Scalar>,
    },
    /// They differ in length.
    #[error("one column has {0} values and another {1}")]
    Lengths(usize, usize),
}

/// Which lanes of a batch's results are undefined. Those lanes hold zero.
#[derive(Clone, Debug, Default)]
pub struct UndefinedLanes {
    /// For each result column that can be undefined, its index in `codes`.
    columns: Vec<Option<usize>>,
    codes: Vec<Vec<u8>>,
}

impl UndefinedLanes {
    /// Why a lane of a result column is undefined, if it is.
    #[inline]
    pub fn get(&self, column: usize, lane: usize) -> Option<Undefined> {
        Undefined::from_code(*self.codes(column)?.get(lane)?)
    }

    /// The code of each lane's reason, with 0 for a defined one, unless the column is always defined.
    #[inline]
    pub fn codes(&self, column: usize) -> Option<&[u8]> {
        Some(&self.codes[(*self.columns.get(column)?)?])
    }

    /// Whether some operands may leave a lane undefined.
    #[cfg(feature = "python")]
    pub(crate) fn is_possible(&self) -> bool {
        !self.codes.is_empty()
    }

    /// Whether every lane of every result is defined.
    pub fn is_empty(&self) -> bool {
        self.codes.iter().flatten().fold(0, |any, code| any | code) == 0
    }
}

/// One opcode or [formula](super::Formula::batch), compiled for its types and controls, to run over slices of any length.
///
/// Each component of each operand and result is a column, a matrix's column by column. The bits are
/// those of [`evaluate`](super::evaluate), on every [`Level`].
///
/// ```
/// use floatfold::{Batch, Controls, Denorm, Op, Rounding, Scalar};
///
/// let controls = Controls::uniform(Rounding::Rtz, Denorm::Preserve);
/// let mut divide = Batch::new(Op::FDiv, &[Scalar::F32.into(); 2], None, controls)?;
/// let (a, b, mut quotients) = ([1.0f32, 6.0], [3.0f32, 2.0], [0.0f32; 2]);
/// divide.run(&[a[..].into(), b[..].into()], &mut [quotients.as_mut_slice().into()])?;
/// assert_eq!(quotients, [0.3333333, 3.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Batch {
    /// Its outputs are the result columns, and then the columns of reasons.
    program: Program,
    undefined: UndefinedLanes,
}

impl std::fmt::Debug for Batch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (operands, results) = self.column_types();
        f.debug_struct("Batch")
            .field("operands", &operands)
            .field("results", &results)
            .finish_non_exhaustive()
    }
}

impl Batch {
    /// Compiles `op` for the fastest level that this machine has. The types are as for
    /// [`evaluate`](super::evaluate).
    ///
    /// # Errors
    /// If the opcode does not take or give these types.
    pub fn new(op: Op, operands: &[Type], to: Option<Type>, controls: Controls) -> Result<Self, TypeError> {
        let instance = op.instantiate(operands.iter().copied(), to)?;
        let mut recorder = Recorder::default();
        let components = recorder.instruction(&instance, operands, controls);
        Ok(Self::of(recorder, &components))
    }

    /// The batch that gives these lanes of a recording.
    pub(crate) fn of(mut recorder: Recorder, components: &[Lane]) -> Self {
        let values: Vec<_> = components.iter().map(|&lane| recorder.zeroed(lane)).collect();
        let mut reasons: Vec<_> = components.iter().filter_map(|lane| lane.reasons).collect();
        reasons.dedup();
        let columns =
            components.iter().map(|lane| reasons.iter().position(|&known| Some(known) == lane.reasons));
        let undefined = UndefinedLanes { columns: columns.collect(), codes: vec![Vec::new(); reasons.len()] };
        Self { program: Program::new(&recorder, &[values, reasons].concat()), undefined }
    }

    /// The same batch on another instruction set.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { program: self.program.with_level(level), ..self }
    }

    /// Fills `results` from `operands`, and says which lanes are undefined.
    ///
    /// # Errors
    /// If the columns have other types than the batch was compiled for, or differ in length.
    pub fn run(
        &mut self,
        operands: &[Column],
        results: &mut [ColumnMut],
    ) -> Result<&UndefinedLanes, ColumnError> {
        let written = results.iter().map(|result| Column { ty: result.ty, bytes: result.bytes });
        let (inputs, outputs) = self.column_types();
        check_types(inputs, operands.iter().copied())?;
        check_types(outputs, written.clone())?;
        let lanes = operands.iter().copied().chain(written.clone()).next().map_or(0, |first| first.lanes());
        if let Some(other) = operands.iter().copied().chain(written).find(|column| column.lanes() != lanes) {
            return Err(ColumnError::Lengths(lanes, other.lanes()));
        }
        let mut inputs = ColumnList::new();
        operands.iter().for_each(|operand| inputs.push(operand.bytes));
        Ok(self.run_bytes(&inputs, results.iter_mut().map(|result| &mut *result.bytes), lanes))
    }

    /// The type of each operand column, and of each result column.
    pub fn column_types(&self) -> (&[Scalar], &[Scalar]) {
        (&self.program.inputs, &self.program.outputs[..self.undefined.columns.len()])
    }

    /// Which lanes of the last run were undefined.
    pub fn undefined(&self) -> &UndefinedLanes {
        &self.undefined
    }

    /// [`run`](Self::run) on columns that are known to fit.
    pub(crate) fn run_bytes<'a>(
        &mut self,
        operands: &[&[u8]],
        results: impl Iterator<Item = &'a mut [u8]>,
        lanes: usize,
    ) -> &UndefinedLanes {
        let mut outputs = ColumnList::<&mut [u8]>::new();
        results.for_each(|bytes| outputs.push(bytes));
        for codes in &mut self.undefined.codes {
            codes.resize(lanes, 0);
            outputs.push(codes);
        }
        self.program.run(operands, &mut outputs, lanes);
        drop(outputs);
        &self.undefined
    }
}

pub(crate) fn check_types<'a>(
    expected: &[Scalar],
    columns: impl Iterator<Item = Column<'a>> + Clone,
) -> Result<(), ColumnError> {
    let found = columns.map(|column| column.ty);
    if found.clone().map(Scalar::signless).eq(expected.iter().map(|ty| ty.signless())) {
        return Ok(());
    }
    Err(ColumnError::Types { expected: expected.to_vec(), found: found.collect() })
}
