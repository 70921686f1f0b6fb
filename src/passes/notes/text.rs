//! Notes as text.

use std::fmt;

use super::{Named, Note, Outcome, Source, Subject, Term};

impl Note {
    /// Each entry of [`modes`](Self::modes) as text, such as `f16 rtz flush, f32 rte preserve`.
    pub fn mode_names(&self) -> Vec<String> {
        self.modes.iter().map(|modes| list(modes.iter().map(|(ty, mode)| format!("{ty} {mode}")))).collect()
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
            // glslang appends the types of a function's parameters.
            Some(name) => f.write_str(&printable(name.split_once('(').map_or(name, |parts| parts.0))),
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
