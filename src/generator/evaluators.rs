//! Prints the evaluators: one function per componentwise row, and a typed front for users.

use super::grids;
use super::rust::{
    array_type, dispatch_arms, generics, list, parameters, size_letters, snake_case, type_name,
};
use super::table::{Row, Table};
use crate::formula::check::{Callee, Literal, Node, Source};
use crate::formula::form::Obedience;
use crate::formula::pattern::{Pattern, Size};
use crate::number::{Scalar, Undefined};

/// Each componentwise row as a generic function, the same over raw words, and the dispatch to those.
pub fn print_lanes(table: &Table) -> String {
    let (mut functions, mut arms) = (String::new(), String::new());
    for row in table.rows.iter().filter(|row| row.signature.componentwise) {
        functions += &(lane_function(table, row) + &word_function(row));
        let words = format!("{}_words", snake_case(&row.name));
        arms += &dispatch_arms(&format!("Op::{}", row.name), row.forms[0].variables, &words, |_, ty| ty);
    }
    for row in table.rows.iter().filter(|row| grids::is_straight(table, row)) {
        functions += &grids::print(table, row);
    }
    format!(
        r#"{functions}/// A componentwise row over words, for signless `types` in the order of its type variables.
#[inline]
pub(crate) fn over_words(op: Op, types: [Scalar; 3]) -> WordFunction {{
    match (op, types) {{
{arms}        _ => unreachable!("signatures are checked"),
    }}
}}
"#
    )
}

fn is_float(pattern: &Pattern) -> bool {
    pattern.kind.members().all(Scalar::is_float)
}

fn lane_function(table: &Table, row: &Row) -> String {
    let (form, signature) = (&row.forms[0], &row.signature);
    let flushed = |node: u16| match is_float(&form.nodes[usize::from(node)].ty) {
        true => format!("flushed(v{node}, controls)"),
        false => format!("v{node}"),
    };
    let mut body = String::new();
    for (node, index) in form.nodes.iter().zip(0..) {
        let value = match node.source {
            Source::Variable(_) if is_float(&node.ty) => flushed(index),
            Source::Variable(_) => continue,
            _ => expression(table, node, |used| format!("v{used}")),
        };
        body += &format!("    let v{index} = {value};\n");
    }
    let operands =
        signature.operands.iter().enumerate().map(|(index, ty)| format!("v{index}: {}", type_name(ty.kind)));
    let conditions = form.conditions.iter().map(|(reason, node)| format!("(Undefined::{reason:?}, v{node})"));
    format!(
        "/// Row {}.\n#[inline]\npub(crate) fn {}<{}>({}, controls: Controls) -> (({},), Option<Undefined>) {{\n    \
         let controls = controls.as_seen(Obedience::{:?});\n{body}    (({},), first_reason([{}], controls))\n}}\n\n",
        row.name,
        snake_case(&row.name),
        generics(form.variables),
        list(operands),
        list(signature.results.iter().map(|result| type_name(result.kind))),
        row.controls,
        list(form.values.iter().map(|&node| flushed(node))),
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
        Source::Call { callee, types, operands, arity } => {
            let operands = list(operands[..arity.into()].iter().copied().map(spell));
            let types = |count| list(types.into_iter().take(count).map(type_name));
            match callee {
                Callee::Row(index, member) => {
                    let row = &table.rows[usize::from(index)];
                    let types = types(row.forms[0].variables.len());
                    format!("{}::<{types}>({operands}, controls).0.{member}", snake_case(&row.name))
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

fn word_function(row: &Row) -> String {
    let (name, variables) = (snake_case(&row.name), row.forms[0].variables);
    let operands =
        (0..row.signature.operands.len()).map(|index| format!("Element::from_word(words[{index}])"));
    let second = if row.signature.results.len() == 2 { "values.1.word()" } else { "0" };
    format!(
        "fn {name}_words<{}>(words: &[u64], controls: Controls) -> ([u64; 2], Option<Undefined>) {{\n    \
         let (values, reason) = {name}::<{}>({}, controls);\n    ([values.0.word(), {second}], reason)\n}}\n\n",
        generics(variables),
        list(variables.iter().copied().map(type_name)),
        list(operands),
    )
}

/// The public typed function of each row. Rust itself moves the components of arrays.
pub fn print_typed(table: &Table) -> String {
    let computes = |row: &&Row| row.signature.componentwise || row.controls != Obedience::Move;
    table.rows.iter().filter(computes).map(|row| typed_function(table, row)).collect()
}

fn typed_function(table: &Table, row: &Row) -> String {
    let Row { name, signature, .. } = row;
    let form = &row.forms[0];
    let patterns = || signature.operands.iter().chain(&signature.results);
    let check = |letter| {
        format!("    const {{ assert!(matches!({letter}, {:?})) }};\n", Size::Varying(letter).range())
    };
    let checks: String = size_letters(signature).into_iter().map(check).collect();

    let mut operands: Vec<_> = signature
        .names
        .iter()
        .zip(&signature.operands)
        .map(|(name, ty)| format!("{name}: {}", array_type(ty)))
        .collect();
    let obeys = matches!(row.controls, Obedience::Obeyed | Obedience::Nearest) && patterns().any(is_float);
    let controls = if obeys { "controls" } else { "Controls::default()" };
    operands.extend(obeys.then(|| "controls: Controls".to_owned()));

    let results = list(signature.results.iter().map(array_type));
    let results = if signature.results.len() == 1 { results } else { format!("({results})") };
    let reasons: Vec<Undefined> =
        form.conditions.iter().map(|condition| condition.0).filter(|reason| !reason.is_wrap()).collect();
    let call = if signature.componentwise {
        let types = list(form.variables.iter().copied().map(type_name));
        let operands = list(&signature.names);
        format!("lanes::{}::<{types}>({operands}, {controls})", snake_case(name))
    } else if grids::is_straight(table, row) {
        grids::call(row)
    } else {
        let operands = list(signature.names.iter().map(|name| format!("{name}.to_value()")));
        format!("whole::<{results}>(Op::{name}, &[{operands}], {controls})")
    };
    let values = if signature.results.len() == 1 { "values.0" } else { "values" };
    let (returns, errors, tail) = match reasons.is_empty() {
        true => (results, String::new(), format!("let (values, _) = {call};\n    {values}")),
        false => (
            format!("Result<{results}, Undefined>"),
            format!(
                "///\n/// # Errors\n/// {}.\n",
                list(reasons.iter().map(|reason| format!("[`Undefined::{reason:?}`]")))
            ),
            format!("let (values, reason) = {call};\n    reason.map_or(Ok({values}), Err)"),
        ),
    };
    format!(
        "/// [`Op::{name}`]: `{}`.\n{errors}#[inline]\npub fn {}<{}>({}) -> {returns} {{\n{checks}    {tail}\n}}\n\n",
        row.definition,
        snake_case(name),
        parameters(signature),
        list(operands),
    )
}
