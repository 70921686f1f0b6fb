//! Recorded steps, run one after another over blocks that stay in the first-level cache.

use std::ops::Range;

use arrayvec::ArrayVec;
use bytemuck::{Pod, Zeroable, cast_slice_mut};

use super::record::{Definition, Recorder, Register};
use crate::formula::check::MAX_OPERANDS;
use crate::number::cpu::LANES;
use crate::number::{Level, Rounding, Scalar, Type, environment};
use crate::primitive::{Columns, Kernel};

/// The bytes that the live columns of a block should fit in.
const CACHE_BYTES: usize = 32 * 1024;
/// The bounds on the lanes in a block. Below the first, calls cost more than cache misses.
const BLOCK_LANES: (usize, usize) = (256, 4096);

/// The inputs or the outputs of a run.
pub(crate) type ColumnList<T> = ArrayVec<T, { MAX_OPERANDS * Type::MAX_COMPONENTS }>;

/// A cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Bytes aligned for any vector.
#[derive(Clone, Default)]
pub(crate) struct Buffer(Vec<Line>);

impl Buffer {
    /// Room for `lanes` zeros of a type, which must be a whole number of chunks.
    pub fn new(ty: Scalar, lanes: usize) -> Self {
        Self(vec![Line::zeroed(); ty.size() * lanes / size_of::<Line>()])
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        cast_slice_mut(&mut self.0)
    }

    /// Sets every value of a type to `bits`.
    pub fn fill(&mut self, ty: Scalar, bits: u64) {
        let repeated = (0..8 / ty.size()).fold(0, |word, index| word | bits << (8 * ty.size() * index));
        cast_slice_mut(&mut self.0).fill(repeated);
    }
}

/// Where a register lives: in one of the inputs, the outputs or the scratch buffers.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Input(usize),
    Output(usize),
    Scratch(usize),
}

/// A place, and the size of each value in it.
type Slot = (Place, usize);

#[derive(Clone)]
struct KernelCall {
    kernel: Kernel,
    operands: [Slot; 3],
    result: Slot,
    rounding: Rounding,
}

/// Turns input columns into output columns.
#[derive(Clone)]
pub(crate) struct Program {
    pub level: Level,
    pub inputs: Vec<Scalar>,
    pub outputs: Vec<Scalar>,
    steps: Vec<KernelCall>,
    scratch: Vec<Buffer>,
    /// A chunk for each input and output, once a run has had a tail.
    padding: Buffer,
    block: usize,
}

/// Hands out scratch buffers, and uses each again once its register is dead.
#[derive(Default)]
struct Scratch {
    /// Each buffer's type, and the bits that it starts with.
    buffers: Vec<(Scalar, u64)>,
    free: Vec<Slot>,
}

impl Scratch {
    fn filled(&mut self, ty: Scalar, bits: u64) -> Place {
        self.buffers.push((ty, bits));
        Place::Scratch(self.buffers.len() - 1)
    }

    fn take(&mut self, ty: Scalar) -> Place {
        match self.free.iter().rposition(|&(_, size)| size == ty.size()) {
            Some(index) => self.free.remove(index).0,
            None => self.filled(ty, 0),
        }
    }

    fn release(&mut self, slot: Slot) {
        if !self.free.contains(&slot) {
            self.free.push(slot);
        }
    }
}

/// The last register that needs each. An output is needed to the end, and a dead register by none.
pub(super) fn last_uses(recorder: &Recorder, outputs: &[Register]) -> Vec<Option<Register>> {
    let mut last_use = vec![None; recorder.registers.len()];
    outputs.iter().for_each(|&output| last_use[output] = Some(Register::MAX));
    for (register, (_, definition)) in recorder.registers.iter().enumerate().rev() {
        if let (Some(_), Definition::Step { operands, .. }) = (last_use[register], definition) {
            operands.iter().for_each(|&operand| _ = last_use[operand].get_or_insert(register));
        }
    }
    last_use
}

impl Program {
    /// The steps that `outputs` need.
    pub fn new(recorder: &Recorder, outputs: &[Register]) -> Self {
        let (registers, last_use) = (&recorder.registers, last_uses(recorder, outputs));
        let mut slots = vec![(Place::Input(0), 0); registers.len()];
        let (mut steps, mut scratch) = (Vec::new(), Scratch::default());
        for register in (0..registers.len()).filter(|&register| last_use[register].is_some()) {
            let (ty, definition) = registers[register];
            let place = match (definition, outputs.iter().position(|&output| output == register)) {
                (Definition::Input(index), _) => Place::Input(index),
                (Definition::Constant(bits), _) => scratch.filled(ty, bits),
                (Definition::Step { .. }, Some(index)) => Place::Output(index),
                (Definition::Step { .. }, None) => scratch.take(ty),
            };
            slots[register] = (place, ty.size());
            let Definition::Step { primitive, types, operands, rounding } = definition else { continue };
            let (kernel, result) = (primitive.kernel(types), slots[register]);
            steps.push(KernelCall { kernel, operands: operands.map(|used| slots[used]), result, rounding });
            for used in operands {
                if last_use[used] == Some(register) && matches!(registers[used].1, Definition::Step { .. }) {
                    scratch.release(slots[used]);
                }
            }
        }
        // An input, a constant, or a register that is an output twice.
        for (index, &output) in outputs.iter().enumerate() {
            let (source, result) = (slots[output], (Place::Output(index), slots[output].1));
            if source != result {
                steps.push(KernelCall {
                    kernel: copy,
                    operands: [source; 3],
                    result,
                    rounding: Rounding::Rte,
                });
            }
        }

        let outputs: Vec<_> = outputs.iter().map(|&output| recorder.type_of(output)).collect();
        let types = scratch.buffers.iter().map(|buffer| &buffer.0).chain(&recorder.inputs).chain(&outputs);
        let fitting = CACHE_BYTES / types.map(|ty| ty.size()).sum::<usize>();
        let block = 1 << fitting.clamp(BLOCK_LANES.0, BLOCK_LANES.1).ilog2();
        let filled = |(ty, bits)| {
            let mut buffer = Buffer::new(ty, block);
            buffer.fill(ty, bits);
            buffer
        };
        let scratch = scratch.buffers.into_iter().map(filled).collect();
        Self {
            level: Level::default(),
            inputs: recorder.inputs.clone(),
            outputs,
            steps,
            scratch,
            padding: Buffer::default(),
            block,
        }
    }

    /// The same program on another instruction set.
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Runs over the first `lanes` values of columns whose bytes are aligned for their types.
    pub fn run(&mut self, inputs: &[&[u8]], outputs: &mut [&mut [u8]], lanes: usize) {
        let whole = lanes - lanes % LANES;
        environment::with_defaults(|| {
            for start in (0..whole).step_by(self.block) {
                self.run_block(inputs, outputs, start, self.block.min(whole - start));
            }
            if whole < lanes {
                self.run_tail(inputs, outputs, whole..lanes);
            }
        });
    }

    /// Runs less than a chunk of lanes, through padded copies.
    fn run_tail(&mut self, inputs: &[&[u8]], outputs: &mut [&mut [u8]], tail: Range<usize>) {
        const ROOM: usize = LANES * size_of::<u64>();
        let mut buffer = std::mem::take(&mut self.padding);
        if buffer.0.is_empty() {
            buffer = Buffer::new(Scalar::U64, LANES * (inputs.len() + outputs.len()));
        }
        let (mut padded_inputs, mut padded_outputs) = (ColumnList::new(), ColumnList::new());
        let mut padded = buffer.bytes_mut().chunks_mut(ROOM);
        for ((input, ty), copy) in inputs.iter().zip(&self.inputs).zip(padded.by_ref()) {
            let rest = &input[tail.start * ty.size()..tail.end * ty.size()];
            copy[..rest.len()].copy_from_slice(rest);
            // A kernel may be slow on a rare value, so none is left over from the last run.
            copy[rest.len()..LANES * ty.size()].fill(0);
            padded_inputs.push(&*copy);
        }
        padded_outputs.extend(padded);
        self.run_block(&padded_inputs, &mut padded_outputs, 0, LANES);
        for ((copy, output), ty) in padded_outputs.iter().zip(outputs).zip(&self.outputs) {
            let rest = &mut output[tail.start * ty.size()..tail.end * ty.size()];
            rest.copy_from_slice(&copy[..rest.len()]);
        }
        drop(padded_inputs);
        drop(padded_outputs);
        self.padding = buffer;
    }

    fn run_block(&mut self, inputs: &[&[u8]], outputs: &mut [&mut [u8]], start: usize, lanes: usize) {
        for &KernelCall { kernel, operands, result: (place, size), rounding } in &self.steps {
            // The destination is lifted out for the step, so that the others can be read meanwhile.
            let (mut output, mut buffer) = (&mut [][..], Buffer::default());
            let swap = |output: &mut _, buffer: &mut _, scratch: &mut [Buffer], outputs: &mut [_]| match place
            {
                Place::Output(index) => std::mem::swap(output, &mut outputs[index]),
                Place::Scratch(index) => std::mem::swap(buffer, &mut scratch[index]),
                Place::Input(_) => unreachable!("no step writes an input"),
            };
            swap(&mut output, &mut buffer, &mut self.scratch, outputs);
            let results =
                if let Place::Output(_) = place { &mut output[start * size..] } else { buffer.bytes_mut() };
            let mut columns = [&[][..]; 3];
            for (column, (place, size)) in columns.iter_mut().zip(operands) {
                *column = match place {
                    Place::Input(index) => &inputs[index][start * size..],
                    Place::Output(index) => &outputs[index][start * size..],
                    Place::Scratch(index) => self.scratch[index].bytes(),
                };
            }
            kernel(
                self.level,
                Columns { operands: columns, results: &mut results[..lanes * size], rounding },
            );
            swap(&mut output, &mut buffer, &mut self.scratch, outputs);
        }
    }
}

fn copy(_: Level, columns: Columns) {
    columns.results.copy_from_slice(&columns.operands[0][..columns.results.len()]);
}
