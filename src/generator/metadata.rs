//! Prints the `Op` enum and each row as data.

use super::precision;
use super::rust::{camel_case, list};
use super::table::{Row, Table};
use crate::formula::check::{Node, Source};
use crate::formula::form::Form;
use crate::formula::precision::Accuracy;

pub fn print(table: &Table) -> String {
    let each = |print: &dyn Fn(&Row) -> String| table.rows.iter().map(print).collect::<String>();
    let variants = each(&|row| format!("    /// `{}`\n    {},\n", row.forms[0].text, row.name));
    let all = list(table.rows.iter().map(|row| format!("Self::{}", row.name)));
    let rows: String =
        table.rows.iter().zip(&table.accuracy).map(|(row, accuracy)| print_row(row, accuracy)).collect();
    let shapes = list(table.shapes.iter().map(|shape| camel_case(&shape.0)));
    let every_shape = list(table.shapes.iter().map(|shape| format!("Self::{}", camel_case(&shape.0))));
    let forms = table.rows.iter().flat_map(|row| &row.forms);
    let forms = forms.copied().chain(table.accuracy.iter().flat_map(precision::forms).copied());
    let most_nodes = forms.map(|form| form.nodes.len()).max().unwrap_or(0);
    format!(
        r#"/// A pure opcode of SPIR-V or GLSL.std.450, under the specification's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Op {{
{variants}}}

impl Op {{
    /// Every opcode, in the table's order.
    pub const ALL: &[Self] = &[{all}];
}}

/// A function that rearranges or combines components.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {{ {shapes} }}

impl Shape {{
    pub const ALL: &[Self] = &[{every_shape}];
}}

/// The most nodes in any row's formula.
pub(crate) const MAX_NODES: usize = {most_nodes};

pub(super) static ROWS: &[super::Row] = &[
{rows}];
"#
    )
}

fn print_row(row: &Row, accuracy: &Accuracy) -> String {
    let allowed = precision::print(accuracy);
    let Row { name, encoding, controls, stores, short_exponent, first_literal, definition, .. } = row;
    let forms: String = row.forms.iter().map(print_form).collect();
    format!(
        "    super::Row {{\n        name: {name:?}, encoding: {encoding}, controls: ControlPolicy::{controls:?}, \
         stores: {stores}, short_exponent: {short_exponent}, first_literal: {first_literal:?},\n        definition: {definition:?},\n        forms: &[\n{forms}        ],\n        \
         allowed: {allowed},\n    }},\n"
    )
}

pub fn print_form(form: &Form) -> String {
    let Form { text, operands, results, variables, widths, controls, componentwise, values, .. } = form;
    let nodes: String = form.nodes.iter().map(print_node).collect();
    let conditions =
        list(form.conditions.iter().map(|(reason, node)| format!("(Undefined::{reason:?}, {node})")));
    format!(
        "            Form {{
                text: {text:?}, widths: Widths::{widths:?}, controls: ControlPolicy::{controls:?}, componentwise: {componentwise},
                operands: &{operands:?},
                results: &{results:?}, variables: &{variables:?},
                nodes: &[\n{nodes}                ],
                values: &{values:?}, conditions: &[{conditions}],
            }},\n"
    )
}

fn print_node(Node { ty, source }: &Node) -> String {
    let source = match source {
        Source::Call { callee, types, operands, arity } => {
            format!(
                "Call {{ callee: Callee::{callee:?}, types: {types:?}, operands: {operands:?}, arity: {arity} }}"
            )
        }
        other => format!("{other:?}"),
    };
    format!("                    Node {{ ty: {ty:?}, source: Source::{source} }},\n")
}
