//! Modules of any size: one function that repeats a piece of code.
//!
//! They go straight to a file, because a child's peak memory counts that of its parent.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use spirv::Op::{self, *};

const VOID: u32 = 1;
const ACTION: u32 = 2;
const MAIN: u32 = 3;
const BOOL: u32 = 4;
const UINT: u32 = 5;
const UVEC: u32 = 6;
const SHARED: u32 = 7;
const LOCAL: u32 = 8;
const OUTPUT: u32 = 9;
const ONE: u32 = 10;
const STEP: u32 = 11;
const ODD: u32 = 12;
const STEPS: u32 = 13;
const VARIABLE: u32 = 14;
const UNKNOWN: u32 = 15;
const CONDITION: u32 = 16;
const TRUE: u32 = 17;
const DOUBLE: u32 = 18;
const DVEC: u32 = 19;
const DMAT: u32 = 20;
const QUARTER: u32 = 21;
const COLUMN: u32 = 22;
const MATRIX: u32 = 23;
const FIRST_FREE: u32 = 24;

pub struct Writer {
    file: BufWriter<File>,
    words: usize,
    bound: u32,
    /// The results that the next piece goes on from.
    scalar: u32,
    vector: u32,
    matrix: u32,
}

type Piece = fn(&mut Writer);

pub const PIECES: [(&str, Piece); 8] = [
    ("chained constants", |w| w.scalar = w.value(IAdd, UINT, &[w.scalar, STEP])),
    ("chained vectors", |w| w.vector = w.value(IAdd, UVEC, &[w.vector, STEPS])),
    ("chained matrices", |w| w.matrix = w.value(MatrixTimesMatrix, DMAT, &[w.matrix, MATRIX])),
    ("chained unknowns", |w| w.scalar = w.value(IAdd, UINT, &[w.scalar, UNKNOWN])),
    ("decided, 1,000 deep", |w| w.nest(1000, TRUE)),
    ("undecided, 1,000 deep", |w| w.nest(1000, CONDITION)),
    ("ifs around a local", |w| w.nest(1, CONDITION)),
    ("endless loops", Writer::endless_loop),
];

/// Writes a module of about this many bytes, and gives the number of pieces in it.
pub fn write(path: &Path, piece: Piece, bytes: usize) -> io::Result<usize> {
    let mut w = Writer {
        file: BufWriter::new(File::create(path)?),
        words: 0,
        bound: FIRST_FREE,
        scalar: ONE,
        vector: STEPS,
        matrix: MATRIX,
    };
    w.put(&[spirv::MAGIC_NUMBER, 0x10300, 0, 0, 0]);
    let prelude: [(Op, &[u32]); _] = [
        (Capability, &[spirv::Capability::Shader as u32]),
        (Capability, &[spirv::Capability::Float64 as u32]),
        (MemoryModel, &[0, 1]),
        (EntryPoint, &[spirv::ExecutionModel::GLCompute as u32, MAIN, b'm'.into()]),
        (TypeVoid, &[VOID]),
        (TypeFunction, &[ACTION, VOID]),
        (TypeBool, &[BOOL]),
        (TypeInt, &[UINT, 32, 0]),
        (TypeVector, &[UVEC, UINT, 4]),
        (TypePointer, &[SHARED, spirv::StorageClass::Workgroup as u32, UINT]),
        (TypePointer, &[LOCAL, spirv::StorageClass::Function as u32, UINT]),
        (Variable, &[SHARED, OUTPUT, spirv::StorageClass::Workgroup as u32]),
        (ConstantTrue, &[BOOL, TRUE]),
        (Constant, &[UINT, ONE, 1]),
        (Constant, &[UINT, STEP, 0x9e37_79b9]),
        (Constant, &[UINT, ODD, 0x0123_4567]),
        (ConstantComposite, &[UVEC, STEPS, ONE, STEP, ODD, STEP]),
        (TypeFloat, &[DOUBLE, 64]),
        (TypeVector, &[DVEC, DOUBLE, 4]),
        (TypeMatrix, &[DMAT, DVEC, 4]),
        // Just above a quarter, so that each product is a new matrix.
        (Constant, &[DOUBLE, QUARTER, 1000, 0x3fd0_0000]),
        (ConstantComposite, &[DVEC, COLUMN, QUARTER, QUARTER, QUARTER, QUARTER]),
        (ConstantComposite, &[DMAT, MATRIX, COLUMN, COLUMN, COLUMN, COLUMN]),
        (Function, &[VOID, MAIN, 0, ACTION]),
    ];
    prelude.into_iter().for_each(|(op, operands)| w.emit(op, operands));
    let entry = w.id();
    w.emit(Label, &[entry]);
    w.emit(Variable, &[LOCAL, VARIABLE, spirv::StorageClass::Function as u32, ONE]);
    w.emit(Load, &[UINT, UNKNOWN, OUTPUT]);
    w.emit(IEqual, &[BOOL, CONDITION, UNKNOWN, ONE]);
    let pieces = std::iter::from_fn(|| (w.words * 4 < bytes).then(|| piece(&mut w))).count();
    for result in
        [w.scalar, w.value(CompositeExtract, UINT, &[w.vector, 2]), w.value(Load, UINT, &[VARIABLE])]
    {
        w.emit(Store, &[OUTPUT, result]);
    }
    w.emit(Return, &[]);
    w.emit(FunctionEnd, &[]);
    w.file.seek(SeekFrom::Start(12))?;
    w.put(&[w.bound]);
    w.file.flush().map(|()| pieces)
}

impl Writer {
    fn put(&mut self, words: &[u32]) {
        self.words += words.len();
        self.file.write_all(bytemuck::cast_slice(words)).expect("the scratch folder has room");
    }

    fn emit(&mut self, op: Op, operands: &[u32]) {
        self.put(&[(operands.len() as u32 + 1) << 16 | op as u32]);
        self.put(operands);
    }

    fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }

    fn count(&mut self) -> u32 {
        let old = self.value(Load, UINT, &[VARIABLE]);
        let new = self.value(IAdd, UINT, &[old, ONE]);
        self.emit(Store, &[VARIABLE, new]);
        new
    }

    fn nest(&mut self, depth: usize, condition: u32) {
        let mut merges = Vec::new();
        for _ in 0..depth {
            let (then, merge) = (self.id(), self.id());
            self.emit(SelectionMerge, &[merge, 0]);
            self.emit(BranchConditional, &[condition, then, merge]);
            self.emit(Label, &[then]);
            merges.push(merge);
        }
        self.count();
        for merge in merges.into_iter().rev() {
            self.emit(Branch, &[merge]);
            self.emit(Label, &[merge]);
        }
    }

    /// A loop on constants that takes more steps than any budget.
    fn endless_loop(&mut self) {
        let (header, merge) = (self.id(), self.id());
        self.emit(Store, &[VARIABLE, ONE]);
        self.emit(Branch, &[header]);
        self.emit(Label, &[header]);
        let count = self.count();
        let again = self.value(INotEqual, BOOL, &[count, ONE]);
        self.emit(LoopMerge, &[merge, header, 0]);
        self.emit(BranchConditional, &[again, header, merge]);
        self.emit(Label, &[merge]);
    }
}
