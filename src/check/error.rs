//! Why a file cannot be judged.

use std::io;

use super::lines::{MAX_LINE, line_name};
use crate::array::ArrayError;
use crate::array::header::tuple;
use crate::eval::{Op, OperandError, TypeError};
use crate::number::{Scalar, Type, UnknownName, ValueError};

/// A file that cannot be judged, with the place and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{}{cause}", place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default())]
pub struct FileError {
    /// The line and column, or the array.
    pub place: Option<String>,
    /// What is wrong there.
    pub cause: Box<Cause>,
}

/// What is wrong with a file. The messages name the options of the `check` command.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    OtherFormat(&'static str),
    #[error("there are no cases")]
    NoCases,
    #[error("the row is longer than {MAX_LINE} bytes, or the file is not text")]
    LongLine,
    #[error("the {what} is not given: add --{option}")]
    NeedsOption { what: &'static str, option: &'static str },
    #[error("{}", with_remedy(.0))]
    Type(TypeError),
    #[error("{op} has no signature that starts with {ty} and fits these values; it is {}", op.describe_types())]
    NoSignature { op: Op, ty: Type },
    #[error(transparent)]
    Name(#[from] UnknownName),
    #[error(transparent)]
    Value(#[from] ValueError),

    #[error(
        "no header names the columns `a` and `result`, as in op,type,a,b,result or header='a b result' for numpy.savetxt; \
         for other kinds of file, add --format testfloat or --operand"
    )]
    NoHeader,
    #[error("the column `{0}` is there twice")]
    RepeatedColumn(&'static str),
    #[error("the column `{found}` would be ignored: call it `{meant}`, or something less like that")]
    MisspeltColumn { found: String, meant: &'static str },
    #[error("a second header has other columns than the first")]
    OtherHeader,
    #[error("a quote is never closed")]
    OpenQuote,
    #[error("there are more cells than columns; put quotes around a vector, and write decimals with a point")]
    ExtraCells,
    #[error("it is empty or missing; pandas writes NaN as an empty cell unless to_csv has na_rep='nan'")]
    EmptyCell,
    #[error("{0} has no second result")]
    StrayResult(Op),
    #[error("`{text}` is not of the result's type, {ty}")]
    ResultType { text: String, ty: Type },
    #[error(
        "`{0}` could be hexadecimal bits or a decimal: write 0x{0}, or add --numbers hex or --numbers decimal, \
         or --numbers bits if floats are written as their bits in decimal"
    )]
    HexOrDecimal(String),
    #[error("`{0}` looks like hexadecimal bits: write 0x{0}, or add --numbers hex")]
    BareHex(String),
    #[error(
        "`{0}` is not hexadecimal bits, as --numbers hex says; a spreadsheet may have made a number of them"
    )]
    NotHex(String),
    #[error(
        "`{0}` has a comma: write a number with a point and no other mark, \
         or give a vector its full type, such as f32x2"
    )]
    DecimalComma(String),
    #[error(
        "the result {text} is rejected, but the results have too few digits to tell one {ty} from the next: \
         print them with %.{needed}g or as bits, or add --numbers decimal if they are meant as written"
    )]
    FewDigits { text: String, ty: Scalar, needed: usize },
    #[error("`{text}` is no {ty}, and looks like the bits of one in decimal: {BITS_REMEDY}")]
    DecimalBits { text: String, ty: Scalar },
    #[error(
        "the result is rejected, but is allowed if the whole numbers are the floats' bits in decimal: {BITS_REMEDY}"
    )]
    AllowedAsBits,
    #[error("`{text}` is not the bits of an {ty} in decimal, as --numbers bits says")]
    NotBits { text: String, ty: Scalar },
    #[error("`{0}` is an integer written as a float, which may have lost its last digits: print it with %d")]
    IntegerAsFloat(String),

    #[error("expected {expected}, in hexadecimal and then perhaps two digits of flags, but found `{found}`")]
    Fields { expected: String, found: String },

    #[error(transparent)]
    Array(#[from] ArrayError),
    #[error("{op} does not have {operands} operand(s) and {results} result(s); it is {}", op.describe_types())]
    ArrayCount { op: Op, operands: usize, results: usize },
    #[error("{op} does not take {found}: add --type {float} if these are the bits of floats")]
    MaybeBits { op: Op, found: Scalar, float: Scalar },
    #[error("its values of type {found} cannot be taken as {wanted}")]
    ArrayType { found: Scalar, wanted: Scalar },
    #[error("its shape {} does not hold values of type {ty}", tuple(shape))]
    Shape { shape: Vec<u64>, ty: Type },
    #[error(
        "its shape {} does not end in a vector of 2 to 4 components, which {op} works on: \
         move the components to the last axis, name a long vector as in --type {scalar}x8, or add --type {scalar} if each value is a case",
        tuple(shape)
    )]
    NotVectors { shape: Vec<u64>, op: Op, scalar: Scalar },
    #[error(
        "the shapes do not match: {}. Operands must broadcast to the shape of the results: \
         transpose or reshape the array that differs",
        Vec::from_iter(.0.iter().map(|(name, shape)| format!("{name} is {}", tuple(shape)))).join(", ")
    )]
    Shapes(Vec<(String, Vec<u64>)>),
    #[error("it ends after {cases} value(s), but {other} goes on")]
    ShortArray { cases: u64, other: String },
    #[error("it holds {0:#x}, but a boolean is 0, 1 or all ones")]
    NotBoolean(u64),
}

const BITS_REMEDY: &str = "write bits in hexadecimal with 0x, or add --numbers bits if all floats are written so, \
                           or --numbers decimal if they are values";

fn with_remedy(error: &TypeError) -> String {
    let remedy = if let TypeError::NeedsResultType(_) = error { ": add --to, or a `to` column" } else { "" };
    format!("{error}{remedy}")
}

impl From<TypeError> for Cause {
    fn from(error: TypeError) -> Self {
        Self::Type(error)
    }
}

impl Cause {
    pub(super) fn at(self, place: impl Into<String>) -> FileError {
        FileError { place: Some(place.into()), cause: self.into() }
    }

    pub(super) fn on_line(self, line: u64) -> FileError {
        self.at(line_name(line))
    }

    /// The cause, and the position of the operand that has it, counted from 1.
    pub(super) fn of_operands(error: OperandError) -> (Self, Option<usize>) {
        match error {
            OperandError::Prefix(position, error) => (error.into(), Some(position)),
            OperandError::Value(position, error) => (error.into(), Some(position)),
            OperandError::Type(error) => (error.into(), None),
        }
    }
}

impl From<Cause> for FileError {
    fn from(cause: Cause) -> Self {
        Self { place: None, cause: cause.into() }
    }
}
