//! Modules of any size: a function that repeats a piece of code.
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
const VISIBLE: u32 = 7;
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
const LENGTH: u32 = 24;
const ARRAY: u32 = 25;
const LOCAL_ARRAY: u32 = 26;
const TABLE: u32 = 27;
const PRIVATE: u32 = 28;
const GLOBAL: u32 = 29;
const UNARY: u32 = 30;
const HELPER: u32 = 31;
const FOUR: u32 = 32;
const FIRST_FREE: u32 = 33;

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

pub const PIECES: [(&str, Piece); 13] = [
    ("chained constants", |w| w.scalar = w.value(IAdd, UINT, &[w.scalar, STEP])),
    ("chained vectors", |w| w.vector = w.value(IAdd, UVEC, &[w.vector, STEPS])),
    ("chained matrices", |w| w.matrix = w.value(MatrixTimesMatrix, DMAT, &[w.matrix, MATRIX])),
    ("chained unknowns", |w| w.scalar = w.value(IAdd, UINT, &[w.scalar, UNKNOWN])),
    ("decided, 1,000 deep", |w| w.nest(1000, TRUE)),
    ("undecided, 1,000 deep", |w| w.nest(1000, CONDITION)),
    ("ifs around a local", |w| w.nest(1, CONDITION)),
    ("endless loops", |w| w.counted_loop(ONE)),
    ("loops of three trips", |w| w.counted_loop(FOUR)),
    ("calls on constants", |w| w.scalar = w.value(FunctionCall, UINT, &[HELPER, w.scalar])),
    ("calls on unknowns", |w| {
        let argument = w.value(IAdd, UINT, &[w.scalar, UNKNOWN]);
        w.scalar = w.value(FunctionCall, UINT, &[HELPER, argument]);
    }),
    ("one array element", |w| {
        let element = w.value(AccessChain, LOCAL, &[TABLE, FOUR]);
        w.emit(Store, &[element, w.scalar]);
        let loaded = w.value(Load, UINT, &[element]);
        w.scalar = w.value(IAdd, UINT, &[loaded, UNKNOWN]);
    }),
    ("a private variable", |w| {
        let loaded = w.value(Load, UINT, &[GLOBAL]);
        w.scalar = w.value(BitwiseXor, UINT, &[loaded, w.scalar]);
        let next = w.value(IMul, UINT, &[w.scalar, UNKNOWN]);
        w.emit(Store, &[GLOBAL, next]);
    }),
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
        (EntryPoint, &[spirv::ExecutionModel::Vertex as u32, MAIN, b'm'.into(), OUTPUT]),
        (TypeVoid, &[VOID]),
        (TypeFunction, &[ACTION, VOID]),
        (TypeBool, &[BOOL]),
        (TypeInt, &[UINT, 32, 0]),
        (TypeVector, &[UVEC, UINT, 4]),
        (TypePointer, &[VISIBLE, spirv::StorageClass::Output as u32, UINT]),
        (TypePointer, &[LOCAL, spirv::StorageClass::Function as u32, UINT]),
        (Variable, &[VISIBLE, OUTPUT, spirv::StorageClass::Output as u32]),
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
        (Constant, &[UINT, FOUR, 4]),
        (Constant, &[UINT, LENGTH, 60_000]),
        (TypeArray, &[ARRAY, UINT, LENGTH]),
        (TypePointer, &[LOCAL_ARRAY, spirv::StorageClass::Function as u32, ARRAY]),
        (TypePointer, &[PRIVATE, spirv::StorageClass::Private as u32, UINT]),
        (Variable, &[PRIVATE, GLOBAL, spirv::StorageClass::Private as u32, ONE]),
        (TypeFunction, &[UNARY, UINT, UINT]),
        (Function, &[UINT, HELPER, 0, UNARY]),
    ];
    prelude.into_iter().for_each(|(op, operands)| w.emit(op, operands));
    let (mut result, [start, entry]) = (w.value(FunctionParameter, UINT, &[]), [w.id(), w.id()]);
    w.emit(Label, &[start]);
    for op in [IMul, BitwiseXor, IAdd] {
        result = w.value(op, UINT, &[result, ODD]);
    }
    w.emit(ReturnValue, &[result]);
    w.emit(FunctionEnd, &[]);
    w.emit(Function, &[VOID, MAIN, 0, ACTION]);
    w.emit(Label, &[entry]);
    w.emit(Variable, &[LOCAL_ARRAY, TABLE, spirv::StorageClass::Function as u32]);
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

    /// A loop that counts from one until it has come to `end`. To come back to one takes more steps than any budget.
    fn counted_loop(&mut self, end: u32) {
        let (header, merge) = (self.id(), self.id());
        self.emit(Store, &[VARIABLE, ONE]);
        self.emit(Branch, &[header]);
        self.emit(Label, &[header]);
        let count = self.count();
        let again = self.value(INotEqual, BOOL, &[count, end]);
        self.emit(LoopMerge, &[merge, header, 0]);
        self.emit(BranchConditional, &[again, header, merge]);
        self.emit(Label, &[merge]);
    }
}
