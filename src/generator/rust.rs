//! Rust's spelling of the table's names and types.

use super::table::Signature;
use crate::formula::pattern::{Kind, Pattern, Size};
use crate::number::Scalar;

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
pub fn type_name(kind: Kind) -> String {
    match kind {
        Kind::Exactly(scalar) => scalar.to_string(),
        Kind::AnyOf(letter) => letter.to_string(),
    }
}

/// Type parameters with their bounds.
pub fn generics(variables: &[Kind]) -> String {
    list(variables.iter().map(|&kind| {
        let bound = match (kind.members().all(Scalar::is_float), kind.members().all(Scalar::is_integer)) {
            (true, _) if kind.admits(Scalar::F64) => "Float",
            (true, _) => "ShortFloat",
            (_, true) => "Int",
            _ => "Element",
        };
        format!("{}: {bound}", type_name(kind))
    }))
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

/// One arm of a `match (key, types)` for each choice of the type variables, giving `function`
/// on the types that `stand_in` names for them.
pub fn dispatch_arms(
    key: &str,
    variables: &[Kind],
    function: &str,
    stand_in: fn(Kind, Scalar) -> Scalar,
) -> String {
    let mut choices = vec![Vec::new()];
    for variable in variables {
        let extend = |choice: &Vec<Scalar>| {
            variable.members().map(|member| [choice, &[member][..]].concat()).collect::<Vec<_>>()
        };
        choices = choices.iter().flat_map(extend).collect();
    }
    let arm = |choice: &Vec<Scalar>| {
        let pattern =
            list(choice.iter().map(|scalar| format!("Scalar::{scalar:?}")).chain(["..".to_owned()]));
        format!(
            "        ({key}, [{pattern}]) => {function}::<{}>,\n",
            list(variables.iter().zip(choice).map(|(&kind, &ty)| stand_in(kind, ty)))
        )
    };
    choices.iter().map(arm).collect()
}
