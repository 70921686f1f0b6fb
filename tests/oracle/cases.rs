//! The listed cases in `vectors/*.csv` hold for the oracle and for the evaluators.

use std::{collections::HashMap, error::Error, fs, path::Path};

use floatfold::{Controls, Op, Results, Type, Undefined, Value};

use crate::compare::{Instruction, assert_none};

type Row = HashMap<String, String>;

/// A result cell, whose `undef` components have this reason.
fn result(cell: &str, ty: Type, reason: Undefined) -> Result<Value, Box<dyn Error>> {
    let value = match cell.split_once(':') {
        Some((ty, text)) => Value::parse(text, ty.parse()?)?,
        None => Value::parse(cell, ty)?,
    };
    Ok(Value::from_fn(value.ty(), |index| value.component(index).or(Err(reason))))
}

fn check(row: &Row) -> Result<(), Box<dyn Error>> {
    let cell = |name: &str| row.get(name).map(String::as_str).filter(|cell| !cell.is_empty());
    let op: Op = row["op"].parse()?;
    let texts: Vec<_> = ["a", "b", "c", "d"].into_iter().map_while(cell).collect();
    let (operands, to) =
        op.read_operands(row["type"].parse()?, &texts, cell("to").map(str::parse).transpose()?)?;
    let controls = Controls {
        no_signed_wrap: cell("decoration") == Some("NoSignedWrap"),
        no_unsigned_wrap: cell("decoration") == Some("NoUnsignedWrap"),
        saturate: cell("decoration") == Some("Saturate"),
        ..Controls::uniform(
            cell("round").unwrap_or("rte").parse()?,
            cell("denorm").unwrap_or("preserve").parse()?,
        )
    };

    let name = cell("reason").unwrap_or("Operand");
    let reason =
        Undefined::ALL.into_iter().find(|reason| format!("{reason:?}") == name).ok_or("no such reason")?;
    let first = result(&row["result"], to, reason)?;
    let expected = match cell("result2") {
        Some(second) => Results::Two([first, result(second, to, reason)?]),
        None => Results::One(first),
    };

    let instruction = Instruction { op, to, controls };
    let oracle = instruction.oracle(&operands);
    if oracle != expected {
        return Err(format!("the oracle gives {oracle:?}, not {expected:?}").into());
    }
    Ok(instruction.check_against(&[operands], &[expected])?)
}

#[test]
fn every_listed_case_holds() {
    let (mut count, mut faults) = (0, Vec::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("vectors")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "csv") {
            for (index, row) in csv::Reader::from_path(&path).unwrap().deserialize().enumerate() {
                count += 1;
                faults.extend(
                    check(&row.unwrap())
                        .err()
                        .map(|fault| format!("{}:{}: {fault}", path.display(), index + 2)),
                );
            }
        }
    }
    assert_none(&faults);
    assert!(count > 200, "only {count} cases were found");
}
