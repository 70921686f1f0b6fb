//! A table's header: where it is, which columns it names, and the separator of the rows below it.

use std::io::Read;

use super::splitter::{COMMENT, Splitter};
use crate::check::lines::Lines;
use crate::check::{Cause, FileError};

/// The lines in which the header is sought.
const MAX_PREAMBLE: u64 = 100;
const SEPARATORS: &[u8] = b",;\t| ";

/// The columns that mean something.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Op,
    Type,
    To,
    Round,
    Denorm,
    Specials,
    Decoration,
    A,
    B,
    C,
    D,
    Result,
    Result2,
}

impl Field {
    pub const ALL: [Self; 13] = {
        use Field::*;
        [Op, Type, To, Round, Denorm, Specials, Decoration, A, B, C, D, Result, Result2]
    };
    pub const OPERANDS: [Self; 4] = [Self::A, Self::B, Self::C, Self::D];
    pub const RESULTS: [Self; 2] = [Self::Result, Self::Result2];

    /// Whether it says which instruction a row is about.
    pub fn is_setting(self) -> bool {
        (self as usize) < Self::A as usize
    }

    pub fn name(self) -> &'static str {
        [
            "op",
            "type",
            "to",
            "round",
            "denorm",
            "specials",
            "decoration",
            "a",
            "b",
            "c",
            "d",
            "result",
            "result2",
        ][self as usize]
    }
}

/// The place of each field's cell.
pub type Places = [Option<usize>; Field::ALL.len()];

pub struct Header {
    /// In lower case.
    pub names: Vec<String>,
    pub separator: u8,
    /// Whether it starts with `#`, as `numpy.savetxt` writes it.
    pub is_comment: bool,
    pub line: u64,
}

impl Header {
    /// Finds the header, which may have a title above it, and leaves `lines` before the first row.
    pub fn find(lines: &mut Lines<impl Read>) -> Result<Self, FileError> {
        let (mut tentative, mut is_blank) = (None::<Self>, true);
        while lines.number < MAX_PREAMBLE {
            let number = lines.number + 1;
            let Some(line) = lines.next()? else {
                is_blank |= tentative.is_some_and(|header| header.separator != b' ');
                break;
            };
            is_blank &= line.trim_ascii().is_empty();
            match Self::parse(line, number) {
                // A comment or a sentence may only look like a header, so the next row must bear it out.
                Some(header) if header.is_comment || header.separator == b' ' => tentative = Some(header),
                Some(header) => return Ok(header),
                None if line.trim_ascii().is_empty() || line.starts_with(COMMENT) => {}
                None => {
                    if let Some(header) = tentative.take()
                        && let Some(separator) = header.separator_of(line)
                    {
                        lines.put_back();
                        return Ok(Self { separator, ..header });
                    }
                }
            }
        }
        Err(if is_blank { Cause::NoCases } else { Cause::NoHeader }.into())
    }

    /// The header on a line, if it names the columns `a` and `result`.
    pub fn parse(text: &[u8], line: u64) -> Option<Self> {
        let (is_comment, text) = text.strip_prefix(b"#").map_or((false, text), |rest| (true, rest));
        SEPARATORS.iter().filter(|separator| text.contains(separator)).find_map(|&separator| {
            let names = Splitter::split(text, separator)?.names();
            let has = |field: &Field| names.iter().any(|name| name == field.name());
            let is_prose = separator == b' ' && 2 * Field::ALL.into_iter().filter(has).count() < names.len();
            (has(&Field::A) && has(&Field::Result) && !is_prose).then_some(Self {
                names,
                separator,
                is_comment,
                line,
            })
        })
    }

    /// The separator of a row. `numpy.savetxt` takes the header as one text, which may have another.
    fn separator_of(&self, row: &[u8]) -> Option<u8> {
        if self.separator != b' ' && row.contains(&self.separator) {
            return Some(self.separator);
        }
        let fits = |&separator: &u8| {
            Splitter::split(row, separator).is_some_and(|row| row.len() == self.names.len())
        };
        SEPARATORS.iter().copied().find(fits)
    }
}

pub fn places(names: &[String]) -> Result<Places, Cause> {
    let mut places = [None; Field::ALL.len()];
    for (place, field) in places.iter_mut().zip(Field::ALL) {
        let meant = field.name();
        *place = names.iter().position(|name| name == meant);
        if *place != names.iter().rposition(|name| name == meant) {
            return Err(Cause::RepeatedColumn(meant));
        }
        // Without a column of modes, the judge would be more lenient and say nothing.
        let is_mode = matches!(field, Field::Round | Field::Denorm | Field::Specials | Field::Decoration);
        let is_like = |name: &&String| name.contains(&meant[..5]) || strsim::osa_distance(name, meant) == 1;
        if let Some(found) = names.iter().filter(|_| is_mode && place.is_none()).find(is_like) {
            return Err(Cause::MisspeltColumn { found: found.clone(), meant });
        }
    }
    Ok(places)
}
