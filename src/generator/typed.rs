//! Prints the public typed functions.

use super::composites;
use super::rust::{array_type, assertions, list, parameters, snake_case, type_name};
use super::table::{Row, Signature, Table};
use crate::formula::form::ControlPolicy;
use crate::number::{Scalar, Undefined};

/// A function for each row, and for each further form that names one. Rust itself moves the
/// components of arrays.
pub fn print(table: &Table) -> String {
    let mut functions = String::new();
    for row in
        table.rows.iter().filter(|row| row.signature.componentwise || row.controls != ControlPolicy::Move)
    {
        functions += &function(table, row, &snake_case(&row.name), 0, &row.signature);
        for (name, index, signature) in &row.typed {
            functions += &function(table, row, name, *index, signature);
        }
    }
    functions
}

/// The function `name` for the form with this index.
fn function(table: &Table, row: &Row, name: &str, index: usize, signature: &Signature) -> String {
    let (op, form) = (&row.name, &row.forms[index]);
    let mut patterns = signature.operands.iter().chain(&signature.results);
    let mut operands: Vec<_> = signature
        .names
        .iter()
        .zip(&signature.operands)
        .map(|(name, ty)| format!("{name}: {}", array_type(ty)))
        .collect();
    let takes_controls =
        form.controls.flushes() && patterns.any(|ty| ty.kind.members().all(Scalar::is_float));
    let controls = if takes_controls { "controls" } else { "Controls::default()" };
    operands.extend(takes_controls.then(|| "controls: Controls".to_owned()));

    let results = list(signature.results.iter().map(array_type));
    let results = if signature.results.len() == 1 { results } else { format!("({results})") };
    let reasons: Vec<Undefined> =
        form.conditions.iter().map(|condition| condition.0).filter(|reason| !reason.is_wrap()).collect();
    let call = if signature.componentwise {
        let types = list(form.variables.iter().copied().map(type_name));
        format!("lanes::{name}::<{types}>({}, {controls})", list(&signature.names))
    } else if index == 0 && composites::is_straight(table, row) {
        let operands = list(signature.names.iter().map(|name| format!("part(&{name}, &{name}.to_lanes())")));
        format!(
            "from_part::<{results}>(lanes::{name}::<F, F>(&mut [F::default(); Type::MAX_COMPONENTS], {operands}, {controls}))"
        )
    } else {
        let operands = list(signature.names.iter().map(|name| format!("{name}.to_value()")));
        format!("whole::<{results}>(Op::{op}, {index}, &[{operands}], {controls})")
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
        "/// [`Op::{op}`]: `{}`.\n{errors}#[inline]\npub fn {name}<{}>({}) -> {returns} {{\n{}    {tail}\n}}\n\n",
        if index == 0 { &row.definition } else { form.text },
        parameters(signature),
        list(operands),
        assertions(signature),
    )
}
