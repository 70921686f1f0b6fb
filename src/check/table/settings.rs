//! Which instruction a row is about: its opcode, types and modes.

use std::str::FromStr;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::cells::{self, outline, split_prefix};
use super::header::Field;
use super::rows::Rows;
use crate::allowed::Rules;
use crate::check::{Cause, FileError, Options};
use crate::eval::{Op, Signature};
use crate::number::{Type, UnknownName, Value};

/// The spellings of settings that are remembered at a time.
const MAX_SPELLINGS: usize = 1 << 12;
/// This ends a cell's spelling. UTF-8 has neither this byte nor those just below it.
const END: u8 = 0xff;

pub type Settings = (Op, Signature, Rules);

/// Gives `write` everything in a row that [`read_settings`] depends on.
#[inline(always)]
fn spell(rows: &Rows, mut write: impl FnMut(&[u8])) {
    for &field in &rows.fields {
        let cell = rows.cell(field);
        if field.is_setting() {
            write(cell);
            write(&[END]);
        } else if rows.is_plain() {
            write(&[END - u8::from(cell.is_empty())]);
        } else {
            let (prefix, value) = cell.split_at(memchr::memchr(b':', cell).map_or(0, |colon| colon + 1));
            write(prefix);
            memchr::memchr2_iter(b',', b';', value).for_each(|at| write(&[value[at]]));
            let is_number = cell.contains(&b',') && cells::may_be_one_number(&rows.text(field));
            write(&[END - u8::from(cell.is_empty()) - 2 * u8::from(is_number)]);
        }
    }
}

/// Remembers the index of the group for each spelling of settings.
#[derive(Default)]
pub struct Spellings {
    known: FxHashMap<Vec<u8>, usize>,
    /// That of the row before, which most rows share.
    latest: Vec<u8>,
    index: usize,
}

impl Spellings {
    /// The index for a row. `find` gives it if the spelling is new.
    #[inline]
    pub fn index(
        &mut self,
        rows: &Rows,
        find: impl FnOnce() -> Result<usize, FileError>,
    ) -> Result<usize, FileError> {
        let mut rest = Some(&self.latest[..]);
        spell(rows, |bytes| rest = rest.and_then(|rest| rest.strip_prefix(bytes)));
        if rest.is_some_and(<[u8]>::is_empty) {
            return Ok(self.index);
        }
        self.latest.clear();
        spell(rows, |bytes| self.latest.extend_from_slice(bytes));
        if let Some(&index) = self.known.get(&self.latest) {
            self.index = index;
        } else {
            self.index = find()?;
            if self.known.len() == MAX_SPELLINGS {
                self.known.clear();
            }
            self.known.insert(self.latest.clone(), self.index);
        }
        Ok(self.index)
    }
}

/// The setting in a cell, unless that is empty.
fn setting<T: FromStr<Err = UnknownName>>(rows: &Rows, field: Field) -> Result<Option<T>, FileError> {
    let text = rows.text(field);
    (!text.is_empty()).then(|| text.parse().map_err(|error| rows.fault(field, error))).transpose()
}

/// A mode, where `none` says as much as an empty cell with no option.
fn mode<T: FromStr<Err = UnknownName>>(
    rows: &Rows,
    field: Field,
    option: Option<T>,
) -> Result<Option<T>, FileError> {
    if rows.cell(field).eq_ignore_ascii_case(b"none") {
        Ok(None)
    } else {
        Ok(setting(rows, field)?.or(option))
    }
}

fn read_rules(rows: &Rows, mut rules: Rules) -> Result<Rules, FileError> {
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

pub fn read_settings(rows: &Rows, options: &Options) -> Result<Settings, FileError> {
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
