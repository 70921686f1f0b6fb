//! Checks the folder's rewrites and lowerings, and prints them as trees.

use serde::Deserialize;

use super::{Table, schema};
use crate::formula::{Expr, ExprKind, parse};

/// The variables, in the order of their numbers.
const VARIABLES: [&str; 6] = ["x", "y", "z", "a", "b", "c"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    commutative: Vec<String>,
    rules: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Group {
    types: String,
    modes: Option<String>,
    #[serde(default)]
    fast_math: Vec<String>,
    lowering: Option<String>,
    rows: Vec<Vec<String>>,
}

/// The items `COMMUTATIVE` and `ROWS`, for `src/passes/rules.rs` to include.
pub fn print(table: &Table, text: &str) -> Result<String, String> {
    let file: File = toml::from_str(text).map_err(|error| error.to_string())?;
    let mut rows = Vec::new();
    for group in &file.rules {
        for row in &group.rows {
            rows.push(group.print(table, row).map_err(|cause| format!("the rule {row:?}: {cause}"))?);
        }
    }
    // Each opcode's rows follow each other, in the order of the file.
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    let commutative = String::from_iter(file.commutative.iter().map(|op| format!("Op::{op}, ")));
    let rows = String::from_iter(rows.into_iter().map(|row| row.1));
    Ok(format!("const COMMUTATIVE: &[Op] = &[{commutative}];\n\nconst ROWS: &[Row] = &[\n{rows}];\n"))
}

impl Group {
    /// The row's opcode and its code.
    fn print(&self, table: &Table, row: &[String]) -> Result<(String, String), String> {
        let (left, right, condition) = match row {
            [left, right] => (left, right, None),
            [left, right, condition] => (left, right, Some(condition)),
            _ => return Err("it needs two sides, and may have a condition".to_owned()),
        };
        let (types, kind) = match &*self.types {
            "bool" => ("Bool", "bool"),
            "I" => ("Integer", "u32"),
            "F" => ("Float", "f32"),
            other => return Err(format!("`{other}` is not bool, I or F")),
        };
        // The two sides of a select have the same type. Which that is, the left side tells.
        let both = format!("Select({}, {left}, {right})", condition.map_or("c", |condition| condition));
        let both =
            ["unsigned", "opposite", "result"].iter().fold(both, |text, name| text.replace(name, kind));
        let operands = VARIABLES.map(|name| format!("{name}: {}", if name == "c" { "bool" } else { kind }));
        let check = |result: &str| {
            // A signature has room for four operands.
            let used = operands.iter().filter(|operand| mentions(&both, &operand[..1])).cloned();
            let signature = format!("({}) -> {result}", Vec::from_iter(used).join(", "));
            let form: schema::Form = toml::from_str(&format!("signature = {signature:?}\nvalue = \"\""))
                .map_err(|error| error.to_string())?;
            table.check_over_rows(&form, &both, result.parse()?).map(drop)
        };
        check(kind).or_else(|cause| check("bool").map_err(|_| cause))?;

        let tree = |text: &String| parse(text).map_err(|error| error.to_string());
        let (left_tree, right_tree) = (tree(left)?, tree(right)?);
        let ExprKind::Call { name: op, .. } = &left_tree.kind else {
            return Err("its left side is no call".to_owned());
        };
        if let Some(stray) = VARIABLES
            .iter()
            .find(|name| !mentions(left, name) && row[1..].iter().any(|text| mentions(text, name)))
        {
            return Err(format!("`{stray}` is not on the left side"));
        }
        let modes = match self.modes.as_deref() {
            None => "Any",
            Some("preserve") => "Preserve",
            Some("preserve-not-rtn") => "PreserveNotRtn",
            Some(other) => return Err(format!("`{other}` names no modes")),
        };
        let flag =
            |flag: &String| format!(".union(FPFastMathMode::{})", flag.replace("Not", "NOT_").to_uppercase());
        let code = format!(
            "    Row {{ op: Op::{op}, left: {}, right: {}, condition: {}, text: {:?}, types: Types::{types}, modes: Modes::{modes}, \
             fast_math: FPFastMathMode::NONE{}, lowering: {} }},\n",
            term(&left_tree)?,
            term(&right_tree)?,
            condition
                .map(tree)
                .transpose()?
                .as_ref()
                .map(term)
                .transpose()?
                .map_or("None".to_owned(), |term| format!("Some({term})")),
            [left, right, condition.unwrap_or(&String::new())],
            String::from_iter(self.fast_math.iter().map(flag)),
            self.lowering.as_ref().map_or("None".to_owned(), |name| format!("Some(Lowering::{name})")),
        );
        Ok((op.clone(), code))
    }
}

fn mentions(text: &str, variable: &str) -> bool {
    text.split(|character: char| !character.is_alphanumeric()).any(|word| word == variable)
}

fn term(expr: &Expr) -> Result<String, String> {
    Ok(match &expr.kind {
        ExprKind::Name(name) => {
            let number =
                VARIABLES.iter().position(|known| known == name).ok_or(format!("`{name}` is no variable"))?;
            format!("Term::{}({number})", if matches!(&**name, "a" | "b") { "Constant" } else { "Variable" })
        }
        ExprKind::Literal(text) => match &**text {
            "0" | "false" => "Term::Literal(Literal::Zero)".to_owned(),
            "1" | "true" => "Term::Literal(Literal::One)".to_owned(),
            "-0" => "Term::Literal(Literal::NegativeZero)".to_owned(),
            "-1" => "Term::Literal(Literal::MinusOne)".to_owned(),
            other => return Err(format!("the literal {other} is not 0, 1, -0, -1, true or false")),
        },
        ExprKind::Call { name, to, arguments } => {
            let to = match to.as_deref() {
                None => "Same",
                Some("unsigned") => "Unsigned",
                Some("opposite") => "Opposite",
                Some(_) => "Result",
            };
            let arguments = arguments.iter().map(term).collect::<Result<Vec<_>, _>>()?.join(", ");
            format!("Term::Call(Op::{name}, To::{to}, &[{arguments}])")
        }
    })
}
