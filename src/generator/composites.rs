//! Prints the rows over whole float vectors and matrices as straight code.

use super::evaluators::expression;
use super::rust::{camel_case, dispatch_arms, list, snake_case, type_name};
use super::table::{Row, Table};
use crate::formula::check::{Callee, Node, Source};
use crate::formula::form::ControlPolicy;
use crate::formula::pattern::{Pattern, ScalarKind, Size};
use crate::number::Type;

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
    let is_float = |pattern: &Pattern| pattern.kind == ScalarKind::AnyOf('F');
    !form.componentwise
        && row.controls == ControlPolicy::All
        && form.operands.iter().chain(form.results).all(is_float)
        && form.nodes.iter().all(step_suits)
}

/// Each straight row as a function to inline, the same for calling through a pointer, and the dispatch to those.
pub fn print(table: &Table) -> String {
    let (mut functions, mut arms) = (String::new(), String::new());
    for row in table.rows.iter().filter(|row| is_straight(table, row)) {
        let name = snake_case(&row.name);
        functions += &function(table, row);
        functions += &format!(
            "fn {name}_parts<F: Float>(operands: &[Part<u64>], controls: &Controls, result: &mut [u64]) \
             -> Option<Undefined> {{\n    {name}::<F, u64>(result, {}, *controls).1\n}}\n\n",
            list((0..row.forms[0].operands.len()).map(|index| format!("operands[{index}]"))),
        );
        arms += &dispatch_arms(
            &format!("Op::{}", row.name),
            row.forms[0].variables,
            &format!("{name}_parts"),
            "Some",
        );
    }
    let steps = String::from_iter(table.shape_steps.iter().map(|&index| {
        let Row { name, forms, .. } = &table.rows[index];
        let operands = list((0..forms[0].operands.len()).map(|index| format!("operand({index})")));
        format!("        Op::{name} => {}({operands}, controls).0.0,\n", snake_case(name))
    }));
    format!(
        r#"{functions}/// A row that a shape function calls on floats.
#[inline(always)]
pub(super) fn shape_step<F: Float>(op: Op, operand: impl Fn(usize) -> F, controls: Controls) -> F {{
    match op {{
{steps}        _ => unreachable!("the table's `shape_steps` lacks a row"),
    }}
}}

/// The first form of a row over vectors or matrices of one float type, if it is straight code.
#[inline]
pub(super) fn over_parts(op: Op, ty: Scalar) -> Option<PartFunction> {{
    match (op, [ty]) {{
{arms}        _ => None,
    }}
}}

"#
    )
}

/// Code for a type with this shape, from the types of the operands.
fn shape_of(operands: &[Pattern], shape: [Size; 2]) -> String {
    let size = |size: Size| match size {
        Size::Count(count) => count.to_string(),
        Size::Varying(_) => {
            let index = operands
                .iter()
                .position(|ty| ty.shape.contains(&size))
                .expect("the operands decide every size");
            format!("v{index}.ty.{}()", if operands[index].shape[0] == size { "rows" } else { "columns" })
        }
    };
    match operands.iter().position(|ty| ty.shape == shape && shape != Pattern::SCALAR) {
        Some(index) => format!("v{index}.ty"),
        None => format!("sized(F::TYPE, {})", list(shape.map(size))),
    }
}

fn function(table: &Table, row: &Row) -> String {
    let form = &row.forms[0];
    let component = |node: u16| {
        let ty = form.nodes[usize::from(node)].ty;
        format!(
            "get::<{}>(v{node}, {})",
            type_name(ty.kind),
            if ty.shape == Pattern::SCALAR { "0" } else { "_index" }
        )
    };
    let mut body = String::new();
    for (index, node) in form.nodes.iter().enumerate().skip(form.operands.len()) {
        let count = if node.ty.shape == Pattern::SCALAR { 1 } else { Type::MAX_COMPONENTS };
        let room = if index == form.values[0].into() {
            "result".to_owned()
        } else {
            format!("&mut [S::default(); {count}]")
        };
        let ty = shape_of(form.operands, node.ty.shape);
        let whole = |operands: &[u16]| list(operands.iter().map(|operand| format!("v{operand}")));
        let value = match node.source {
            Source::Call { callee: Callee::Shape(shape), operands, arity, .. } => {
                let name = camel_case(&table.shapes[usize::from(shape)].0);
                format!(
                    "shaped::<F, S>(room, {ty}, Shape::{name}, &[{}], controls)",
                    whole(&operands[..arity.into()])
                )
            }
            Source::Call { callee: Callee::Row(callee, _), operands, arity, .. }
                if !table.rows[usize::from(callee)].signature.componentwise =>
            {
                let name = snake_case(&table.rows[usize::from(callee)].name);
                format!("{name}::<F, S>(room, {}, controls).0", whole(&operands[..arity.into()]))
            }
            _ => format!(
                "filled(room, {ty}, #[inline(always)] |_index| {})",
                expression(table, node, component)
            ),
        };
        body += &format!("    let room = {room};\n    let v{index} = {value};\n");
    }
    let holds = |(reason, node): &(_, u16)| {
        format!("(Undefined::{reason:?}, v{node}.lanes.iter().any(|lane| lane.word() == 1))")
    };
    format!(
        "/// Row {}.\n#[inline(always)]\npub(super) fn {}<'a, F: Float, S: Element>(result: &'a mut [S], {}, controls: Controls) \
         -> (Part<'a, S>, Option<Undefined>) {{\n{body}    (v{}, first_reason([{}], controls))\n}}\n\n",
        row.name,
        snake_case(&row.name),
        list((0..form.operands.len()).map(|index| format!("v{index}: Part<S>"))),
        form.values[0],
        list(form.conditions.iter().map(holds)),
    )
}
