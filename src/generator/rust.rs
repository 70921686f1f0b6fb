//! Rust's spelling of the table's names and types.

use super::table::Signature;
use crate::formula::pattern::{Pattern, ScalarKind, Size};
use crate::number::{Scalar, Type};

/// `FOrdLessThan` as `f_ord_less_than`.
pub fn snake_case(name: &str) -> String {
    let letters = name.as_bytes();
    let mut snake = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let follows_word = index > 0 && !letters[index - 1].is_ascii_uppercase();
        let opens_word = index > 0 && letters.get(index + 1).is_some_and(u8::is_ascii_lowercase);
        if letter.is_ascii_uppercase() && (follows_word || opens_word) {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase().into());
    }
    snake
}

/// `fused_multiply_add` as `FusedMultiplyAdd`.
pub fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// The items, separated by commas.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A type or a type parameter.
pub fn type_name(kind: ScalarKind) -> String {
    match kind {
        ScalarKind::Exactly(scalar) => scalar.to_string(),
        ScalarKind::AnyOf(letter) => letter.to_string(),
    }
}

/// The narrowest trait that covers a type variable, and a variable that stands for all of that trait.
fn bound(kind: ScalarKind) -> (&'static str, ScalarKind) {
    let traits =
        [("ShortFloat", 'H'), ("Float", 'F'), ("ConvertibleFloat", 'D'), ("AnyFloat", 'E'), ("Int", 'I')];
    let mut traits = traits.into_iter().map(|(name, letter)| (name, ScalarKind::AnyOf(letter)));
    traits.find(|(_, class)| kind.members().all(|member| class.admits(member))).unwrap_or(("Element", kind))
}

/// Type parameters with their bounds.
pub fn generics(variables: &[ScalarKind]) -> String {
    list(variables.iter().map(|&kind| format!("{}: {}", type_name(kind), bound(kind).0)))
}

/// Statements that refuse, at compile time, what a signature's bounds let through and its patterns do not.
pub fn assertions(signature: &Signature) -> String {
    let mut conditions = Vec::new();
    for kind in signature.variables().into_iter().filter(|&kind| !kind.members().eq(bound(kind).1.members()))
    {
        let members = Vec::from_iter(kind.members().map(|member| format!("Scalar::{member:?}")));
        conditions.push(format!("matches!({}::TYPE, {})", type_name(kind), members.join(" | ")));
    }
    let patterns = || signature.operands.iter().chain(&signature.results);
    for letter in size_letters(signature) {
        let size = Size::Varying(letter);
        let is_of_matrix = patterns().any(|ty| ty.shape[1] != Size::Count(1) && ty.shape.contains(&size));
        let most = if is_of_matrix { 4 } else { Type::MAX_COMPONENTS };
        conditions.push(format!("matches!({letter}, {}..={most})", size.range().start()));
    }
    conditions.iter().map(|condition| format!("    const {{ assert!({condition}) }};\n")).collect()
}

/// The variables among a signature's sizes, each once.
pub fn size_letters(signature: &Signature) -> Vec<char> {
    let mut letters = Vec::new();
    for size in signature.operands.iter().chain(&signature.results).flat_map(|pattern| pattern.shape) {
        if let Size::Varying(letter) = size
            && !letters.contains(&letter)
        {
            letters.push(letter);
        }
    }
    letters
}

/// A signature's type parameters, and then its sizes.
pub fn parameters(signature: &Signature) -> String {
    let types = Some(generics(&signature.variables())).filter(|types| !types.is_empty());
    list(
        types
            .into_iter()
            .chain(size_letters(signature).iter().map(|letter| format!("const {letter}: usize"))),
    )
}

/// A scalar, an array of scalars, or an array of columns.
pub fn array_type(pattern: &Pattern) -> String {
    pattern.shape.iter().fold(type_name(pattern.kind), |inner, size| match size {
        Size::Count(1) => inner,
        Size::Count(count) => format!("[{inner}; {count}]"),
        Size::Varying(letter) => format!("[{inner}; {letter}]"),
    })
}

/// Every choice of types for some variables.
pub fn choices(variables: &[ScalarKind]) -> Vec<Vec<Scalar>> {
    variables.iter().fold(vec![Vec::new()], |choices, variable| {
        let extend = |choice: &Vec<Scalar>| {
            Vec::from_iter(variable.members().map(|member| [choice, &[member][..]].concat()))
        };
        choices.iter().flat_map(extend).collect()
    })
}

/// A generic function on a choice of types. Where a variable takes integers and floats alike, the
/// function sees only bits, so one copy serves all the types of a width.
pub fn instance(function: &str, variables: &[ScalarKind], choice: &[Scalar]) -> String {
    let stand_in = |(variable, &ty): (&ScalarKind, &Scalar)| {
        Scalar::integer(ty.width(), false).filter(|&bits| variable.admits(bits)).unwrap_or(ty)
    };
    format!("{function}::<{}>", list(variables.iter().zip(choice).map(stand_in)))
}

/// One arm of a `match (key, types)` for each choice of the type variables, giving `function` on them,
/// as the argument of `wrapper`.
pub fn dispatch_arms(key: &str, variables: &[ScalarKind], function: &str, wrapper: &str) -> String {
    let arm = |choice: &Vec<Scalar>| {
        let pattern =
            list(choice.iter().map(|scalar| format!("Scalar::{scalar:?}")).chain(["..".to_owned()]));
        format!("        ({key}, [{pattern}]) => {wrapper}({}),\n", instance(function, variables, choice))
    };
    choices(variables).iter().map(arm).collect()
}
