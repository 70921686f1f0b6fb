//! Prints the common uses of each row with their types, so that `evaluate` need not check those.

use super::composites;
use super::evaluators::word_name;
use super::rust::{choices, instance, list, size_letters, snake_case};
use super::table::{Row, Table};
use crate::formula::pattern::{Pattern, ScalarKind, Size};
use crate::number::Type;

/// Each componentwise row with one result on scalars, and each straight row on sizes up to 4.
pub fn print(table: &Table) -> String {
    let is_listed = |row: &&Row| {
        row.signature.componentwise && row.signature.results.len() == 1 || composites::is_straight(table, row)
    };
    let entries: Vec<_> = table.rows.iter().filter(is_listed).flat_map(entries).collect();
    format!("pub(super) static USES: [Use; {}] = [\n{}];\n", entries.len(), entries.concat())
}

/// Every choice of counts for some sizes.
fn sizes(letters: &[char]) -> Vec<Vec<u8>> {
    letters.iter().fold(vec![Vec::new()], |choices, &letter| {
        let extend = |choice: &Vec<u8>| {
            Vec::from_iter(Size::Varying(letter).range().map(|count| [choice, &[count][..]].concat()))
        };
        choices.iter().flat_map(extend).collect()
    })
}

/// An entry for each choice of types with the result's named and, where the operands decide it, without.
fn entries(row: &Row) -> Vec<String> {
    let (signature, form, letters) = (&row.signature, &row.forms[0], size_letters(&row.signature));
    let result = signature.results[0];
    let same =
        form.operands.iter().position(|ty| ty.kind == result.kind && matches!(ty.kind, ScalarKind::AnyOf(_)));
    let is_implied = same.is_some() || matches!(result.kind, ScalarKind::Exactly(_));
    let mut entries = Vec::new();
    for (scalars, counts) in
        choices(form.variables).iter().flat_map(|each| std::iter::repeat(each).zip(sizes(&letters)))
    {
        let resolve = |pattern: &Pattern| {
            let scalar = match pattern.kind {
                ScalarKind::Exactly(scalar) => scalar,
                variable => scalars[form.variables.iter().take_while(|&&other| other != variable).count()],
            };
            let [rows, columns] = pattern.shape.map(|size| match size {
                Size::Count(count) => count,
                Size::Varying(letter) => counts[letters.iter().take_while(|&&other| other != letter).count()],
            });
            Type::new(scalar, rows.into(), columns.into()).expect("sizes up to 4 make a type")
        };
        if !form.widths.allow(resolve(&signature.operands[0]), resolve(&result)) {
            continue;
        }
        let function = match signature.componentwise {
            true => format!(
                "Function::Scalar(WordFunction({}))",
                instance(&word_name(row, 0), form.variables, scalars)
            ),
            false => format!(
                "Function::Whole({})",
                instance(&(snake_case(&row.name) + "_parts"), form.variables, scalars)
            ),
        };
        let spell = |ty: Type| format!("sized(Scalar::{:?}, {}, {})", ty.scalar(), ty.rows(), ty.columns());
        for is_named in [true].into_iter().chain(is_implied.then_some(false)) {
            entries.push(format!(
                "    Use::new(Op::{}, &[{}], {}, {is_named}, {:?}, {function}),\n",
                row.name,
                list(signature.operands.iter().map(resolve).map(spell)),
                spell(resolve(&result)),
                same.filter(|_| !is_named && resolve(&result).scalar().is_integer()),
            ));
        }
    }
    entries
}
