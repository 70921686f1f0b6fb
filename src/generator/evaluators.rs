//! Prints one function for each componentwise row.

use super::rust::{dispatch_arms, generics, list, snake_case, type_name};
use super::table::{FLUSH, Row, Table};
use crate::formula::check::{Callee, Literal, MAX_OPERANDS, Node, Source};

/// Each componentwise row as a generic function, the same over raw words, and the dispatch to those.
pub fn print(table: &Table) -> String {
    let (mut functions, mut arms) = (String::new(), String::new());
    for row in table.rows.iter().filter(|row| row.signature.componentwise) {
        functions += &lane_function(table, row);
        for member in 0..row.signature.results.len() {
            functions += &word_function(row, member);
            let key = format!("(Op::{}, {member})", row.name);
            arms += &dispatch_arms(&key, row.forms[0].variables, &word_name(row, member), "WordFunction");
        }
    }
    format!(
        r#"{functions}/// A result of a componentwise row over words, for signless `types` in the order of its type variables.
pub(crate) fn over_words(op: Op, member: usize, types: [Scalar; 3]) -> WordFunction {{
    match ((op, member), types) {{
{arms}        _ => unreachable!("signatures are checked"),
    }}
}}

"#
    )
}

fn lane_function(table: &Table, row: &Row) -> String {
    let (form, signature) = (&row.forms[0], &row.signature);
    let steps = form.nodes.iter().enumerate().skip(form.operands.len());
    let body: String = steps
        .map(|(index, node)| {
            format!("    let v{index} = {};\n", expression(table, node, |used| format!("v{used}")))
        })
        .collect();
    let operands =
        signature.operands.iter().enumerate().map(|(index, ty)| format!("v{index}: {}", type_name(ty.kind)));
    let conditions = form.conditions.iter().map(|(reason, node)| format!("(Undefined::{reason:?}, v{node})"));
    format!(
        "/// Row {}.\n#[inline(always)]\npub(crate) fn {}<{}>({}, controls: Controls) -> (({},), Option<Undefined>) {{\n    \
         let controls = controls.restricted_to(ControlPolicy::{:?});\n{body}    (({},), first_reason([{}], controls))\n}}\n\n",
        row.name,
        snake_case(&row.name),
        generics(form.variables),
        list(operands),
        list(signature.results.iter().map(|result| type_name(result.kind))),
        row.controls,
        list(form.values.iter().map(|node| format!("v{node}"))),
        list(conditions),
    )
}

/// A componentwise node, with each operand as `spell` names it.
pub fn expression(table: &Table, node: &Node, spell: impl Fn(u16) -> String) -> String {
    let ty = type_name(node.ty.kind.signless());
    match node.source {
        Source::Constant(Literal::Word(word)) => format!("{ty}::from_word({word:#x})"),
        Source::Constant(Literal::Nearest(value)) => format!("nearest::<{ty}>({value:?})"),
        Source::Constant(Literal::WidthOf(of)) => {
            format!("{ty}::from_word({}::TYPE.width().into())", type_name(of))
        }
        Source::Constant(Literal::Saturates) => "controls.saturate".to_owned(),
        Source::Call { callee, types, operands, arity } => {
            let operands = list(operands[..arity.into()].iter().copied().map(spell));
            let types = |count| list(types.into_iter().take(count).map(type_name));
            match callee {
                Callee::Row(index, member) => {
                    let row = &table.rows[usize::from(index)];
                    let types = types(row.forms[0].variables.len());
                    format!("{}::<{types}>({operands}, controls).0.{member}", snake_case(&row.name))
                }
                Callee::Primitive(index) if table.primitives[usize::from(index)].name == FLUSH => {
                    format!("flushed({operands}, controls)")
                }
                Callee::Primitive(index) => {
                    let primitive = &table.primitives[usize::from(index)];
                    let types = types(primitive.signature.variables().len());
                    let rounding = match primitive.rounds {
                        true => format!("controls.mode({ty}::TYPE).rounding"),
                        false => "Rounding::Rte".to_owned(),
                    };
                    format!("primitive::{}::<{types}>({operands}, {rounding})", primitive.name)
                }
                Callee::Shape(_) => unreachable!("a componentwise formula calls no shape function"),
            }
        }
        Source::Variable(index) => spell(index),
    }
}

/// The name of the function that gives one of a row's results over words.
pub fn word_name(row: &Row, member: usize) -> String {
    format!("{}_word_{member}", snake_case(&row.name))
}

fn word_function(row: &Row, member: usize) -> String {
    let variables = row.forms[0].variables;
    format!(
        "fn {}<{}>({}, controls: &Controls) -> Outcome {{\n    \
         let (values, reason) = {}::<{}>({}, *controls);\n    (values.{member}.word(), reason)\n}}\n\n",
        word_name(row, member),
        generics(variables),
        list((0..MAX_OPERANDS).map(|index| format!("_w{index}: u64"))),
        snake_case(&row.name),
        list(variables.iter().copied().map(type_name)),
        list((0..row.signature.operands.len()).map(|index| format!("Element::from_word(_w{index})"))),
    )
}
