//! The case table: CSV whose rows name an opcode, its modes, its operands and its result.

mod cells;
mod header;
mod notation;
mod precision;
mod rows;
mod splitter;

use std::io::Read;
use std::str::FromStr;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

pub use self::cells::Numbers;
use self::cells::{outline, split_prefix};
use self::header::Field;
use self::notation::Notation;
use self::rows::Rows;
use super::group::Group;
use super::{Cause, FileError, Options};
use crate::allowed::Rules;
use crate::eval::{Op, Signature};
use crate::number::{Component, Type, UnknownName, Value};
use crate::report::Entry;

/// The spellings of settings that are remembered at a time.
const MAX_SPELLINGS: usize = 1 << 12;

/// Judges a case table. Gives an entry for each opcode, signature and set of modes.
///
/// # Errors
/// If it has no header or no case, or a cell cannot be read for certain.
pub fn check_table(source: impl Read, options: &Options) -> Result<Vec<Entry>, FileError> {
    let mut rows = Rows::new(source)?;
    let (mut groups, mut by_settings) = (Vec::new(), FxHashMap::default());
    let (mut by_spelling, mut spelling) = (FxHashMap::<Vec<u8>, usize>::default(), Vec::new());
    let (mut components, mut words) = (Vec::new(), Vec::new());
    let mut notation = options.numbers.is_none().then(Notation::default);
    while rows.advance()? {
        spell(&rows, &mut spelling);
        let index = match by_spelling.get(&spelling) {
            Some(&index) => index,
            None => {
                let (op, signature, rules) = read_settings(&rows, options)?;
                let group = || Group::new(op, &signature, rules, "line", options.examples);
                let index = *by_settings.entry((op, signature.clone(), rules)).or_insert(groups.len());
                if index == groups.len() {
                    groups.push(group().map_err(|cause| cause.on_line(rows.line))?);
                }
                if by_spelling.len() == MAX_SPELLINGS {
                    by_spelling.clear();
                }
                by_spelling.insert(spelling.clone(), index);
                index
            }
        };
        let group = &mut groups[index];
        read_values(&rows, group.judge.signature(), options, &mut notation, &mut components)?;
        words.clear();
        words.extend(components.iter().flatten());
        if words.len() == components.len() {
            group.push(&words, rows.line);
        } else {
            let (Signature { operands, results }, mut rest) = (group.judge.signature(), &components[..]);
            let [operands, results] = [operands, results]
                .map(|types| Vec::from_iter(types.iter().map(|&ty| take_value(&mut rest, ty))));
            group.push_values(&operands, &results, rows.line);
        }
    }
    groups.iter_mut().for_each(Group::judge_waiting);
    notation.map_or(Ok(()), |notation| notation.check(&groups))?;
    groups.sort_by_key(|group| group.judge.op());
    if groups.is_empty() {
        Err(Cause::NoCases.into())
    } else {
        Ok(groups.into_iter().map(Group::finish).collect())
    }
}

fn take_value(components: &mut &[Component], ty: Type) -> Value {
    let (own, rest) = components.split_at(ty.components());
    *components = rest;
    Value::from_fn(ty, |index| own[index])
}

/// Everything in a row that its group depends on.
fn spell(rows: &Rows<impl Read>, spelling: &mut Vec<u8>) {
    spelling.clear();
    for &field in &rows.fields {
        let cell = rows.cell(field);
        if field.is_setting() {
            spelling.extend_from_slice(cell);
        } else if !rows.is_plain() && cell.iter().any(|byte| b":,;".contains(byte)) {
            spelling.extend_from_slice(outline(&rows.text(field)).as_bytes());
            spelling.push(cells::may_be_one_number(&rows.text(field)).into());
        } else {
            spelling.push(cell.is_empty().into());
        }
        spelling.push(0xff);
    }
}

/// The setting in a cell, unless that is empty.
fn setting<T: FromStr<Err = UnknownName>>(
    rows: &Rows<impl Read>,
    field: Field,
) -> Result<Option<T>, FileError> {
    let text = rows.text(field);
    (!text.is_empty()).then(|| text.parse().map_err(|error| rows.fault(field, error))).transpose()
}

/// A mode, where `none` says as much as an empty cell with no option.
fn mode<T: FromStr<Err = UnknownName>>(
    rows: &Rows<impl Read>,
    field: Field,
    option: Option<T>,
) -> Result<Option<T>, FileError> {
    if rows.cell(field).eq_ignore_ascii_case(b"none") {
        Ok(None)
    } else {
        Ok(setting(rows, field)?.or(option))
    }
}

fn read_rules(rows: &Rows<impl Read>, mut rules: Rules) -> Result<Rules, FileError> {
    for declared in [&mut rules.f16, &mut rules.f32, &mut rules.f64] {
        declared.rounding = mode(rows, Field::Round, declared.rounding)?;
        declared.denorm = mode(rows, Field::Denorm, declared.denorm)?;
        declared.specials = setting(rows, Field::Specials)?.unwrap_or(declared.specials);
    }
    for word in rows.text(Field::Decoration).split([' ', ',', '|']).filter(|word| !word.is_empty()) {
        let known = UnknownName::choose(
            word,
            "a decoration",
            &["NoSignedWrap", "NoUnsignedWrap", "Saturate", "RelaxedPrecision"],
        );
        match known.map_err(|error| rows.fault(Field::Decoration, error))? {
            "NoSignedWrap" => rules.no_signed_wrap = true,
            "Saturate" => rules.saturate = true,
            "RelaxedPrecision" => rules.relaxed = true,
            _ => rules.no_unsigned_wrap = true,
        }
    }
    Ok(rules)
}

fn read_settings(rows: &Rows<impl Read>, options: &Options) -> Result<(Op, Signature, Rules), FileError> {
    let missing = |field| rows.fault(field, Cause::EmptyCell);
    let unnamed = |field, what| rows.fault(field, Cause::NeedsOption { what, option: field.name() });
    let op: Op = setting(rows, Field::Op)?.or(options.op).ok_or_else(|| unnamed(Field::Op, "opcode"))?;
    let ty: Type = setting(rows, Field::Type)?.or(options.ty).ok_or_else(|| unnamed(Field::Type, "type"))?;
    let count =
        Field::OPERANDS.iter().rposition(|&field| !rows.cell(field).is_empty()).map_or(1, |last| last + 1);
    let signatures = op.signatures();
    let takes_scalar = signatures.iter().any(|signature| signature.operands[0].components() == 1);
    let least = signatures.iter().map(|signature| signature.operands.len()).min().unwrap_or(1);
    let operands = &Field::OPERANDS[..count.max(least)];
    for &field in operands.iter().chain([&Field::Result]) {
        let text = rows.text(field);
        if text.is_empty() {
            return Err(missing(field));
        }
        // Where the type leaves the shape to the cells, `1,5` might be a scalar or a vector.
        if ty.components() == 1 && cells::may_be_one_number(&text) && takes_scalar {
            return Err(rows.fault(field, Cause::DecimalComma(text.into_owned())));
        }
    }

    let prefix = |field| {
        let text = rows.text(field);
        split_prefix(&text).0.map(str::parse::<Type>).transpose().map_err(|error| rows.fault(field, error))
    };
    let to = setting(rows, Field::To)?.or(prefix(Field::Result)?).or(options.to);
    let outlines: ArrayVec<_, 4> = operands.iter().map(|&field| outline(&rows.text(field))).collect();
    let read = op.read_operands(ty, &Vec::from_iter(outlines.iter().map(|text| &**text)), to);
    let (values, to) = read.map_err(|error| match Cause::of_operands(error) {
        (cause, Some(position)) => rows.fault(operands[position - 1], cause),
        (cause, None) => cause.on_line(rows.line),
    })?;
    let operands: Vec<_> = values.iter().map(Value::ty).collect();
    let instance = op.instantiate(operands.iter().copied(), Some(to));
    let mut results = instance.map_err(|error| Cause::from(error).on_line(rows.line))?.results.to_vec();

    match (results.len(), rows.cell(Field::Result2).is_empty()) {
        (1, false) => return Err(rows.fault(Field::Result2, Cause::StrayResult(op))),
        (2, true) => return Err(missing(Field::Result2)),
        _ => {}
    }
    for (ty, field) in results.iter_mut().zip(Field::RESULTS) {
        match prefix(field)? {
            Some(named) if ![*ty, ty.scalar().into()].map(Type::signless).contains(&named.signless()) => {
                return Err(
                    rows.fault(field, Cause::ResultType { text: rows.text(field).into_owned(), ty: *ty })
                );
            }
            Some(named) => *ty = ty.with_scalar(named.scalar()),
            None => {}
        }
    }
    Ok((op, Signature { operands, results }, read_rules(rows, options.rules)?))
}

fn read_values(
    rows: &Rows<impl Read>,
    signature: &Signature,
    options: &Options,
    notation: &mut Option<Notation>,
    components: &mut Vec<Component>,
) -> Result<(), FileError> {
    components.clear();
    let cells =
        signature.operands.iter().zip(Field::OPERANDS).chain(signature.results.iter().zip(Field::RESULTS));
    for (&ty, field) in cells {
        let is_result = Field::RESULTS.contains(&field);
        let mut take = |text: &str, component| {
            if let (Some(notation), Ok(bits)) = (notation.as_mut(), component) {
                notation.observe(text, ty.scalar(), bits, is_result, rows.line);
            }
            components.push(component);
        };
        if let Some((text, bits)) = cells::read_usual(rows.cell(field), ty, options.numbers) {
            take(text, Ok(bits));
            continue;
        }
        cells::read(split_prefix(&rows.text(field)).1, ty, options.numbers, take)
            .map_err(|cause| rows.fault(field, cause))?;
    }
    Ok(())
}
