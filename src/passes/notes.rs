//! What was folded, what was left, and why.

use std::fmt;
use std::sync::Arc;

use crate::eval::Op;
use crate::ir::{Code, Constant, Data, Inst, Kind, Mark, Module, Operand, View};
use crate::number::{Controls, Mode, Scalar, Type, Undefined, Value};
use crate::spirv::Id;

/// The largest array or struct that is written out, in scalars and composites.
const MAX_SHOWN: u32 = 24;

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

    /// Each entry of [`modes`](Self::modes) as text, such as `f16 rtz flush, f32 rte preserve`.
    pub fn mode_names(&self) -> Vec<String> {
        self.modes.iter().map(|modes| list(modes.iter().map(|(ty, mode)| format!("{ty} {mode}")))).collect()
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

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// Text from the module must not control a terminal, and may be of any length.
fn printable(text: &str) -> String {
    let start = text.char_indices().rev().nth(255).map_or(0, |(start, _)| start);
    text[start..].replace(char::is_control, "\u{fffd}")
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => f.write_str(&printable(name)),
            None => write!(f, "%{}", self.id),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", printable(&self.file), self.line)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) if value.ty().components() == 1 => value.fmt(f),
            Self::Value(value) => write!(f, "[{value}]"),
            Self::Id(0) => f.write_str("a new value"),
            Self::Id(id) => write!(f, "%{id}"),
            Self::Literal(word) => word.fmt(f),
            Self::Undefined => f.write_str("undef"),
            Self::Null => f.write_str("null"),
            Self::Members(members) => write!(f, "{{{}}}", list(members)),
            Self::Large(count) => write!(f, "{{{count} members}}"),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation { op, ty: Some(ty), operands } => write!(f, "{op}<{ty}>({})", list(operands)),
            Self::Operation { op, operands, .. } => write!(f, "{op}({})", list(operands)),
            Self::Branch(on) => write!(f, "branch on {on}"),
            Self::Loop => f.write_str("loop"),
            Self::Call(function) => write!(f, "call of {function}"),
            Self::Load(variable) => write!(f, "load from {variable}"),
            Self::Function(function) => write!(f, "function {function}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folded(result) => result.fmt(f),
            Self::FoldedAndStored(result, stored) => write!(f, "{result} and a store of {stored}"),
            Self::Decided => f.write_str("goes one way"),
            Self::Repeats(times) => write!(f, "repeats {times} times"),
            Self::Unrolled(1) => f.write_str("unrolled, repeats once"),
            Self::Unrolled(times) => write!(f, "unrolled, repeats {times} times"),
            Self::Inlined => f.write_str("inlined"),
            Self::Undefined(reason) if reason.is_behaviour() => {
                write!(f, "left, undefined behaviour: {reason}")
            }
            Self::Undefined(reason) => write!(f, "left, undefined: {reason}"),
            Self::ModesDisagree => f.write_str("left, the entry points' modes disagree"),
            Self::OnlyStorable => f.write_str("left, its type is only storable in this module"),
            Self::Unsupported => f.write_str("left, its type is too large or has no evaluator"),
            Self::OverBudget => f.write_str("left, it does not end within the step budget"),
            Self::Kept(reason) => write!(f, "left, {reason}"),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.iter().try_for_each(|source| write!(f, "{source}: "))?;
        write!(f, "%{} = {} -> {}", self.id, self.subject, self.outcome)?;
        if self.modes.is_empty() { Ok(()) } else { write!(f, " [{}]", self.mode_names().join(" | ")) }
    }
}

/// Makes notes on the instructions of some code.
#[derive(Clone, Copy)]
pub(super) struct Describer<'a> {
    pub module: &'a Module,
    pub code: &'a Code,
    pub modes: &'a [Controls],
}

impl Describer<'_> {
    pub fn note(&self, inst: &Inst, subject: Subject, outcome: Outcome) -> Note {
        Note { id: inst.origin, source: Source::of(self.module, inst), subject, modes: Vec::new(), outcome }
    }

    pub fn fold(&self, inst: &Inst, operands: &[Operand], value: Operand, stored: Option<Operand>) -> Note {
        let outcome = match stored {
            Some(stored) => Outcome::FoldedAndStored(self.term(value), self.term(stored)),
            None => Outcome::Folded(self.term(value)),
        };
        self.operation(inst, operands, outcome)
    }

    pub fn operation(&self, inst: &Inst, operands: &[Operand], outcome: Outcome) -> Note {
        let (Kind::Compute(op) | Kind::ComputeAndStore(op)) =
            (if inst.kind == Kind::Replicate { Kind::Compute(Op::CompositeConstruct) } else { inst.kind })
        else {
            unreachable!("it is an operation")
        };
        let (types, result) = (&self.module.types, self.module.types.results(inst.ty).0);
        let all = operands.iter().map(|&operand| self.module.type_of(self.code, operand)).chain([result]);
        let scalars = Vec::from_iter(all.filter_map(|ty| types.component(ty)).filter(|_| !op.is_move()));
        let mut modes = Vec::new();
        for &controls in self.modes {
            let controls = types.component(result).map_or(controls, |to| inst.flags.apply(controls, to));
            let floats =
                [Scalar::F16, Scalar::F32, Scalar::F64].into_iter().filter(|ty| scalars.contains(ty));
            let found = Vec::from_iter(floats.map(|ty| (ty, controls.mode(ty))));
            modes.extend(Some(found).filter(|found| !found.is_empty() && !modes.contains(found)));
        }
        let operands = operands.iter().map(|&operand| self.term(operand)).collect();
        Note {
            modes,
            ..self.note(inst, Subject::Operation { op, ty: types.get(inst.ty).value, operands }, outcome)
        }
    }

    pub fn branch(&self, inst: &Inst, on: Operand, outcome: Outcome) -> Note {
        self.note(inst, Subject::Branch(self.term(on)), outcome)
    }

    pub fn on_loop(&self, inst: &Inst, outcome: Outcome) -> Note {
        self.note(inst, Subject::Loop, outcome)
    }

    /// With a `result`, the call has become that constant.
    pub fn on_call(&self, inst: &Inst, callee: usize, result: Option<Operand>, outcome: Outcome) -> Note {
        let callee = self.named(self.module.input.functions[callee].id);
        self.note(
            inst,
            Subject::Call(callee),
            result.map_or(outcome, |result| Outcome::Folded(self.term(result))),
        )
    }

    pub fn named(&self, id: Id) -> Named {
        Named { id, name: self.module.input.text(id) }
    }

    fn term(&self, operand: Operand) -> Term {
        match operand.view() {
            View::Local(position) => Term::Id(self.code[position].origin),
            View::Global(id) => Term::Id(id),
            View::Literal(word) => Term::Literal(word),
            View::Constant(constant) => self.constant(constant),
        }
    }

    /// Each call goes one type deeper.
    fn constant(&self, constant: Constant) -> Term {
        let Module { types, constants, .. } = self.module;
        let ty = types.get(constants.ty(constant));
        match (constants.data(constant), ty.value) {
            (Data::Undefined, _) => Term::Undefined,
            (_, Some(ty)) => Term::Value(Box::new(constants.value(constant, ty))),
            (Data::Members(members), _) if ty.size > MAX_SHOWN => Term::Large(members.len() as u32),
            (Data::Members(members), _) => {
                Term::Members(members.iter().map(|&member| self.constant(member)).collect())
            }
            (Data::Bits(word), _) => Term::Literal(word as u32),
            _ => Term::Null,
        }
    }
}

impl Source {
    pub(crate) fn of(module: &Module, inst: &Inst) -> Option<Self> {
        let locations = &module.input.locations;
        let record = |mark: Mark| {
            locations.marks(inst.location)[mark as usize].map(|record| locations.records.operands_at(record))
        };
        let (file, line) = match (record(Mark::DebugLine), record(Mark::Line)) {
            (Some(&[_, _, source, line, ..]), _) => {
                (*module.input.binary.definition(source.as_global()?).get(5)?, line)
            }
            (_, Some(&[file, line, ..])) => (file.as_global()?, line),
            _ => return None,
        };
        Some(Self { file: module.input.text(file)?, line: module.constants.word(line) })
    }
}
