//! A table's rows as cells, and the header that names them.

use std::borrow::Cow;
use std::io::Read;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::lines::{Lines, MAX_LINE};
use super::{Cause, FileError};

/// The lines in which the header is sought.
const MAX_PREAMBLE: u64 = 100;
/// The most cells in a row: more than a spreadsheet has columns.
const MAX_CELLS: usize = 1 << 15;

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
    /// Those that say which instruction a row is about.
    pub const SETTINGS: &[Self] = Self::ALL.split_at(Self::A as usize).0;
    pub const OPERANDS: [Self; 4] = [Self::A, Self::B, Self::C, Self::D];
    pub const RESULTS: [Self; 2] = [Self::Result, Self::Result2];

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

/// The rows of a table, one at a time.
pub struct Rows<R> {
    lines: Lines<R>,
    splitter: Splitter,
    /// The place of each field's cell, and the number of columns.
    places: [Option<usize>; Field::ALL.len()],
    width: usize,
    /// The line on which the row starts.
    pub line: u64,
}

/// Splits a row into cells.
struct Splitter {
    reader: Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
    /// How much of `text` and of `ends` the row fills.
    filled: (usize, usize),
}

impl Splitter {
    fn new(delimiter: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).build();
        Self { reader, text: vec![0; MAX_LINE], ends: vec![0; MAX_CELLS], filled: (0, 0) }
    }

    /// Adds a line to the row, and says whether that ends it, as it does unless a quote is open.
    fn feed(&mut self, line: &[u8]) -> Result<bool, Cause> {
        for input in [line, b"\n"].into_iter().filter(|input| !input.is_empty()) {
            let (bytes, cells) = &mut self.filled;
            let (outcome, _, written, ended) =
                self.reader.read_record(input, &mut self.text[*bytes..], &mut self.ends[*cells..]);
            (*bytes, *cells) = (*bytes + written, *cells + ended);
            match outcome {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::Record | ReadRecordResult::End => return Ok(true),
                ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => {
                    return Err(Cause::LongLine);
                }
            }
        }
        Ok(false)
    }

    /// A cell without the blanks around it. Past the row's end, cells are empty.
    fn cell(&self, index: usize) -> &[u8] {
        let ends = &self.ends[..self.filled.1];
        let Some(&end) = ends.get(index) else { return &[] };
        self.text[index.checked_sub(1).map_or(0, |before| ends[before])..end].trim_ascii()
    }

    fn text(&self, index: usize) -> Cow<'_, str> {
        match String::from_utf8_lossy(self.cell(index)) {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        }
    }

    fn names(&self) -> Vec<String> {
        (0..self.filled.1).map(|index| self.text(index).to_lowercase()).collect()
    }
}

impl<R: Read> Rows<R> {
    /// Finds the header, which may have a title above it, and with it the separator.
    pub fn new(source: R) -> Result<Self, FileError> {
        let (mut lines, mut is_blank) = (Lines::new(source), true);
        while lines.number < MAX_PREAMBLE
            && let Some(line) = lines.next()?
        {
            is_blank &= line.trim_ascii().is_empty();
            for &delimiter in b",;\t|".iter().filter(|delimiter| line.contains(delimiter)) {
                let mut splitter = Splitter::new(delimiter);
                let names = if splitter.feed(line).unwrap_or(false) { splitter.names() } else { Vec::new() };
                if [Field::A, Field::Result].iter().all(|field| names.iter().any(|name| name == field.name()))
                {
                    let (places, line) = (places(&names), lines.number);
                    let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
                    return Ok(Self {
                        lines,
                        splitter,
                        places: places.map_err(|cause| cause.on_line(line))?,
                        width,
                        line,
                    });
                }
            }
        }
        Err(if is_blank { Cause::NoCases } else { Cause::NoHeader }.into())
    }

    /// Moves to the next row that is not empty, a comment or the header again, if there is one.
    pub fn advance(&mut self) -> Result<bool, FileError> {
        while self.read_row()? {
            let is_empty = Field::ALL.iter().all(|&field| self.cell(field).is_empty());
            let is_header = self.cell(Field::Result).eq_ignore_ascii_case(b"result");
            if is_header && places(&self.splitter.names()).ok() != Some(self.places) {
                return Err(Cause::OtherHeader.on_line(self.line));
            }
            if is_empty || is_header {
                continue;
            }
            let has_more =
                (self.width..self.splitter.filled.1).any(|index| !self.splitter.cell(index).is_empty());
            return if has_more { Err(Cause::ExtraCells.on_line(self.line)) } else { Ok(true) };
        }
        Ok(false)
    }

    fn read_row(&mut self) -> Result<bool, FileError> {
        let mut is_open = false;
        self.splitter.filled = (0, 0);
        loop {
            if !is_open {
                self.line = self.lines.number + 1;
            }
            match self.lines.next()? {
                None if is_open => return Err(Cause::OpenQuote.on_line(self.line)),
                None => return Ok(false),
                Some([] | [b'#', b' ', ..]) if !is_open => {}
                Some(line) => match self.splitter.feed(line) {
                    Ok(true) => return Ok(true),
                    Ok(false) => is_open = true,
                    Err(cause) => {
                        return Err(if is_open { Cause::OpenQuote } else { cause }.on_line(self.line));
                    }
                },
            }
        }
    }

    /// The bytes of a field's cell, which are none if the table lacks the column.
    pub fn cell(&self, field: Field) -> &[u8] {
        self.places[field as usize].map_or(&[], |index| self.splitter.cell(index))
    }

    pub fn text(&self, field: Field) -> Cow<'_, str> {
        self.places[field as usize].map_or("".into(), |index| self.splitter.text(index))
    }

    pub fn fault(&self, field: Field, cause: impl Into<Cause>) -> FileError {
        cause.into().at(format!("line {}, column `{}`", self.line, field.name()))
    }
}

fn places(names: &[String]) -> Result<[Option<usize>; Field::ALL.len()], Cause> {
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
