//! Prints the rows over whole float vectors and matrices as straight code, for the typed functions.

use super::evaluators::expression;
use super::rust::{camel_case, list, parameters, snake_case, type_name};
use super::table::{Row, Table};
use crate::formula::check::{Callee, Node, Source};
use crate::formula::form::Obedience;
use crate::formula::pattern::{Kind, Pattern, Size};

/// Whether a row is over one float type, and none of its steps has an undefined case or a third operand
/// to rearrange. Any other is left to the walk.
pub fn is_straight(table: &Table, row: &Row) -> bool {
    let form = &row.forms[0];
    let step_suits = |node: &Node| match node.source {
        Source::Call { callee: Callee::Row(index, _), .. } => {
            let callee = &table.rows[usize::from(index)];
            callee.forms[0].conditions.is_empty()
                && (callee.signature.componentwise || is_straight(table, callee))
        }
        Source::Call { operands, arity, .. } => {
            arity <= 2
                && operands[..arity.into()]
                    .iter()
                    .all(|&used| form.nodes[usize::from(used)].ty.kind == node.ty.kind)
        }
        _ => true,
    };
    let is_float = |pattern: &Pattern| pattern.kind == Kind::AnyOf('F');
    !form.componentwise
        && row.controls == Obedience::Obeyed
        && form.operands.iter().chain(form.results).all(is_float)
        && form.nodes.iter().all(step_suits)
}

/// Every value is an array of columns there, so a scalar is `[[F; 1]; 1]`.
fn grid_type(pattern: &Pattern) -> String {
    let [rows, columns] = pattern.shape.map(|size| match size {
        Size::Count(count) => count.to_string(),
        Size::Varying(letter) => letter.to_string(),
    });
    format!("[[{}; {rows}]; {columns}]", type_name(pattern.kind))
}

/// How many of a grid's two dimensions a typed function leaves out.
fn implied(pattern: &Pattern) -> usize {
    pattern.shape.iter().filter(|&&size| size == Size::Count(1)).count()
}

/// A call of a straight row from its typed function.
pub fn call(row: &Row) -> String {
    let wrapped = |(name, ty)| "[".repeat(implied(ty)) + name + &"]".repeat(implied(ty));
    let operands = row.signature.names.iter().map(String::as_str).zip(&row.signature.operands);
    format!(
        "{{\n        let ((grid,), reason) = lanes::{}({}, controls);\n        ((grid{},), reason)\n    }}",
        snake_case(&row.name),
        list(operands.map(wrapped)),
        "[0]".repeat(implied(&row.signature.results[0])),
    )
}

pub fn print(table: &Table, row: &Row) -> String {
    let form = &row.forms[0];
    let component = |node: u16| match form.nodes[usize::from(node)].ty.shape {
        Pattern::SCALAR => format!("v{node}[0][0]"),
        _ => format!("v{node}[_column][_row]"),
    };
    let mut body = String::new();
    for (index, node) in form.nodes.iter().enumerate().skip(form.operands.len()) {
        let value = match node.source {
            Source::Call { callee: Callee::Shape(shape), operands, arity, .. } => {
                let name = camel_case(&table.shapes[usize::from(shape)].0);
                format!(
                    "shaped(Shape::{name}, &v{}, &v{}, controls)",
                    operands[0],
                    operands[usize::from(arity) - 1]
                )
            }
            Source::Call { callee: Callee::Row(callee, _), operands, arity, .. }
                if !table.rows[usize::from(callee)].signature.componentwise =>
            {
                let operands = list(operands[..arity.into()].iter().map(|operand| format!("v{operand}")));
                format!("{}({operands}, controls).0.0", snake_case(&table.rows[usize::from(callee)].name))
            }
            _ => format!("grid(|_column, _row| {})", expression(table, node, component)),
        };
        body += &format!("    let v{index}: {} = {value};\n", grid_type(&node.ty));
    }
    let holds = |(reason, node): &(_, u16)| {
        format!("(Undefined::{reason:?}, v{node}.as_flattened().contains(&true))")
    };
    format!(
        "/// Row {}.\n#[inline]\npub(crate) fn {}<{}>({}, controls: Controls) -> (({},), Option<Undefined>) {{\n\
         {body}    ((v{},), first_reason([{}], controls))\n}}\n\n",
        row.name,
        snake_case(&row.name),
        parameters(&row.signature),
        list(form.operands.iter().enumerate().map(|(index, ty)| format!("v{index}: {}", grid_type(ty)))),
        grid_type(&form.results[0]),
        form.values[0],
        list(form.conditions.iter().map(holds)),
    )
}
