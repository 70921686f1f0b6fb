//! A row's cells.

use std::borrow::Cow;
use std::ops::Range;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::check::Cause;
use crate::check::lines::{MAX_LINE, first_line};

/// The most cells in a row: more than a spreadsheet has columns.
const MAX_CELLS: usize = 1 << 15;

/// The start of a line that is no row.
pub const COMMENT: &[u8] = b"# ";

/// The length of the lines up to the last that leaves no quote open. They start with a row.
///
/// One thread runs this over the whole table, so it looks only at the quotes.
pub fn whole_rows(lines: &[u8], separator: u8) -> usize {
    if memchr::memchr(b'"', lines).is_none() {
        return lines.len();
    }
    let is_separator = |byte: u8| byte == separator || separator == b' ' && byte.is_ascii_whitespace();
    let (mut start, mut whole, mut is_open) = (0, 0, false);
    while start < lines.len() {
        let (length, end) = first_line(&lines[start..]);
        let line = Some(&lines[start..][..length]).filter(|line| is_open || !line.starts_with(COMMENT));
        let (line, mut after_closing) = (line.unwrap_or_default(), 0);
        for at in memchr::memchr_iter(b'"', line) {
            // A quote opens only at the start of a cell, or as the second of a pair.
            if is_open || at == after_closing || is_separator(line[at - 1]) {
                (is_open, after_closing) = (!is_open, at + 1);
            }
        }
        start += length + end;
        whole = if is_open { whole } else { start };
    }
    whole
}

/// Splits a row into cells.
pub struct Splitter {
    reader: Reader,
    /// A blank stands for any run of blanks.
    separator: u8,
    text: Vec<u8>,
    ends: Vec<usize>,
    /// How much of `text` and of `ends` the row fills.
    filled: (usize, usize),
    /// Where each cell of a whole row is in `text`, without the blanks around it.
    cells: Vec<Range<usize>>,
    /// Whether the row has no quotes, and no cell with a type prefix or several components.
    pub is_plain: bool,
    /// Whether the reader has had a line of this row.
    is_open: bool,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let mut reader = ReaderBuilder::new().delimiter(separator).build();
        // It would drop a byte order mark from whichever row it gets first.
        reader.read_record(b"\n", &mut [0], &mut [0]);
        Self {
            reader,
            separator,
            text: vec![0; MAX_LINE],
            ends: vec![0; MAX_CELLS],
            filled: (0, 0),
            cells: Vec::new(),
            is_plain: false,
            is_open: false,
        }
    }

    /// The cells of a line that is a whole row.
    pub fn split(line: &[u8], separator: u8) -> Option<Self> {
        let mut splitter = Self::new(separator);
        splitter.feed(line).ok()?.then_some(splitter)
    }

    /// Starts another row.
    pub fn clear(&mut self) {
        (self.filled, self.is_open) = ((0, 0), false);
        self.cells.clear();
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Adds a line to the row, and says whether that ends it, as it does unless a quote is open.
    pub fn feed(&mut self, line: &[u8]) -> Result<bool, Cause> {
        self.is_plain = !self.is_open && self.split_plain(line);
        if self.is_plain {
            return Ok(true);
        }
        self.is_open = true;
        self.cells.clear();
        let words = || line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let line =
            if self.separator == b' ' { Vec::from_iter(words()).join(&b' ').into() } else { Cow::from(line) };
        for input in [&line[..], b"\n"].into_iter().filter(|input| !input.is_empty()) {
            let (bytes, cells) = &mut self.filled;
            let (outcome, _, written, ended) =
                self.reader.read_record(input, &mut self.text[*bytes..], &mut self.ends[*cells..]);
            (*bytes, *cells) = (*bytes + written, *cells + ended);
            match outcome {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::Record | ReadRecordResult::End => {
                    let mut start = 0;
                    for &end in &self.ends[..self.filled.1] {
                        self.cells.push(trimmed(&self.text, std::mem::replace(&mut start, end)..end));
                    }
                    return Ok(true);
                }
                ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => {
                    return Err(Cause::LongLine);
                }
            }
        }
        Ok(false)
    }

    /// Takes a line as a whole row, if that is plain. The reader would take several times as long.
    fn split_plain(&mut self, line: &[u8]) -> bool {
        let separator = self.separator;
        let is_special =
            |byte| (byte != separator) & ((byte == b'"') | (byte == b':') | (byte == b',') | (byte == b';'));
        let is_control = |byte| (byte != separator) & (byte < b' ');
        if line.len() >= MAX_CELLS
            || line.iter().fold(false, |any, &byte| any | is_special(byte) | is_control(byte))
        {
            return false;
        }
        self.text[..line.len()].copy_from_slice(line);
        let mut start = 0;
        for end in memchr::memchr_iter(separator, line).chain([line.len()]) {
            if separator != b' ' || start < end {
                self.cells.push(trimmed(line, start..end));
            }
            start = end + 1;
        }
        true
    }

    /// A cell without the blanks around it. Past the row's end, cells are empty.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(&[], |cell| &self.text[cell.clone()])
    }

    pub fn text(&self, index: usize) -> Cow<'_, str> {
        match String::from_utf8_lossy(self.cell(index)) {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        (0..self.len()).map(|index| self.text(index).to_lowercase()).collect()
    }
}

#[inline]
fn trimmed(text: &[u8], cell: Range<usize>) -> Range<usize> {
    let rest = text[cell.clone()].trim_ascii_start();
    let start = cell.end - rest.len();
    start..start + rest.trim_ascii_end().len()
}
