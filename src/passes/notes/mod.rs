//! What was folded, what was left, and why.

mod describe;
mod text;

use std::sync::Arc;

pub(super) use describe::Describer;

use crate::eval::Op;
use crate::number::{Mode, Scalar, Type, Undefined, Value};

/// One change, or one thing that stays although it might have gone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The id that the result had in the input; for a branch or a loop, that of its block.
    pub id: u32,
    /// Where it came from, if the module says.
    pub source: Option<Source>,
    /// What it is about.
    pub subject: Subject,
    /// The mode of each float type involved, for each entry point that reaches it.
    pub modes: Vec<Vec<(Scalar, Mode)>>,
    /// What became of it.
    pub outcome: Outcome,
}

/// A line of a shader's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The file's name, as the compiler recorded it.
    pub file: Arc<str>,
    /// The line's number.
    pub line: u32,
}

/// A function or a variable: its id in the input, and its debug name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    /// Its id.
    pub id: u32,
    /// Its name, if it has one.
    pub name: Option<Arc<str>>,
}

/// What a note is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// An instruction that the evaluators cover.
    Operation {
        /// Its opcode.
        op: Op,
        /// Its type, if that is a scalar, vector or matrix.
        ty: Option<Type>,
        /// Its operands.
        operands: Vec<Term>,
    },
    /// A branch or a switch on this value.
    Branch(Term),
    /// A loop.
    Loop,
    /// A call of this function.
    Call(Named),
    /// A load from this function or private variable.
    Load(Named),
    /// A whole function.
    Function(Named),
}

/// An operand or a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Term {
    /// A scalar, vector or matrix.
    Value(Box<Value>),
    /// A value that is not known, by its id in the input. Zero stands for one that the folder has made.
    Id(u32),
    /// An index.
    Literal(u32),
    /// An undefined value.
    Undefined,
    /// An array or struct that is all zeros.
    Null,
    /// Any other array or struct.
    Members(Vec<Term>),
    /// One that is too large to show, by the number of its members.
    Large(u32),
}

/// What became of a note's subject.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was replaced by this.
    Folded(Term),
    /// It was replaced by the first value and a store of the second.
    FoldedAndStored(Term, Term),
    /// The branch always goes one way.
    Decided,
    /// The loop was run, and took its back edge this many times.
    Repeats(u32),
    /// The loop was unrolled, and took its back edge at most this many times.
    Unrolled(u32),
    /// The callee's code took the call's place.
    Inlined,
    /// It has no value.
    Undefined(Undefined),
    /// The entry points that reach it would get different bits.
    ModesDisagree,
    /// The module may store values of its type, but has no capability to declare constants of it.
    OnlyStorable,
    /// It is too large to spell out, or no evaluator takes its types.
    Unsupported,
    /// It is a loop that did not end within the step budget.
    OverBudget,
    /// It stays for this reason.
    Kept(Reason),
}

/// Why a call, a load, a loop or a function stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Reason {
    #[error("the pass that would remove it is skipped")]
    Skipped,
    #[error("the function is marked DontInline")]
    DontInline,
    #[error("the function is recursive")]
    Recursive,
    #[error("the function has an instruction that is newer than the grammar")]
    UnknownInstruction,
    #[error("the function is imported, or its control flow is not structured")]
    NotStructured,
    #[error("inlining it would need control flow or a phi that SPIR-V forbids")]
    CannotInline,
    #[error("the module would grow")]
    WouldGrow,
    #[error("the loop is marked DontUnroll")]
    DontUnroll,
    #[error("the number of its iterations is not known")]
    UnknownTrips,
    #[error("an index is not constant")]
    DynamicIndex,
    #[error("the variable's address goes where it cannot be followed")]
    Escapes,
    #[error("a caller, a callee or a store at an unknown index may have changed the variable")]
    UnknownContent,
}

impl Note {
    /// Whether running the instruction is undefined behaviour.
    pub fn is_undefined_behaviour(&self) -> bool {
        matches!(self.outcome, Outcome::Undefined(reason) if reason.is_behaviour())
    }
}

impl Subject {
    /// The name of its kind in JSON and in C, such as `operation`. These names do not change.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Operation { .. } => "operation",
            Self::Branch(_) => "branch",
            Self::Loop => "loop",
            Self::Call(_) => "call",
            Self::Load(_) => "load",
            Self::Function(_) => "function",
        }
    }
}

impl Outcome {
    /// The name of its kind in JSON and in C, such as `folded` or `would-grow`. These names do not change.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Folded(_) | Self::FoldedAndStored(..) => "folded",
            Self::Decided => "decided",
            Self::Repeats(_) => "evaluated",
            Self::Unrolled(_) => "unrolled",
            Self::Inlined => "inlined",
            Self::Undefined(_) => "undefined",
            Self::ModesDisagree => "modes-disagree",
            Self::OnlyStorable => "only-storable",
            Self::Unsupported => "unsupported",
            Self::OverBudget => "over-budget",
            Self::Kept(Reason::Skipped) => "skipped",
            Self::Kept(Reason::DontInline) => "dont-inline",
            Self::Kept(Reason::Recursive) => "recursive",
            Self::Kept(Reason::UnknownInstruction) => "unknown-instruction",
            Self::Kept(Reason::NotStructured) => "not-structured",
            Self::Kept(Reason::CannotInline) => "cannot-inline",
            Self::Kept(Reason::WouldGrow) => "would-grow",
            Self::Kept(Reason::DontUnroll) => "dont-unroll",
            Self::Kept(Reason::UnknownTrips) => "unknown-trips",
            Self::Kept(Reason::DynamicIndex) => "dynamic-index",
            Self::Kept(Reason::Escapes) => "escapes",
            Self::Kept(Reason::UnknownContent) => "unknown-content",
        }
    }

    /// Whether the subject is gone.
    pub fn is_change(&self) -> bool {
        use Outcome::*;
        matches!(self, Folded(_) | FoldedAndStored(..) | Decided | Repeats(_) | Unrolled(_) | Inlined)
    }
}
