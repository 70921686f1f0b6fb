//! A row's cells.

use std::borrow::Cow;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::check::Cause;
use crate::check::lines::MAX_LINE;

/// The most cells in a row: more than a spreadsheet has columns.
const MAX_CELLS: usize = 1 << 15;

/// Splits a row into cells.
pub struct Splitter {
    reader: Reader,
    /// Whether any run of blanks separates cells.
    by_blanks: bool,
    text: Vec<u8>,
    ends: Vec<usize>,
    /// How much of `text` and of `ends` the row fills.
    filled: (usize, usize),
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        Self {
            reader,
            by_blanks: separator == b' ',
            text: vec![0; MAX_LINE],
            ends: vec![0; MAX_CELLS],
            filled: (0, 0),
        }
    }

    /// The cells of a line that is a whole row.
    pub fn split(line: &[u8], separator: u8) -> Option<Self> {
        let mut splitter = Self::new(separator);
        splitter.feed(line).ok()?.then_some(splitter)
    }

    /// Starts another row.
    pub fn clear(&mut self) {
        self.filled = (0, 0);
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.filled.1
    }

    /// Adds a line to the row, and says whether that ends it, as it does unless a quote is open.
    pub fn feed(&mut self, line: &[u8]) -> Result<bool, Cause> {
        let words = || line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let line = if self.by_blanks { Vec::from_iter(words()).join(&b' ').into() } else { Cow::from(line) };
        for input in [&line[..], b"\n"].into_iter().filter(|input| !input.is_empty()) {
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
    pub fn cell(&self, index: usize) -> &[u8] {
        let ends = &self.ends[..self.filled.1];
        let Some(&end) = ends.get(index) else { return &[] };
        self.text[index.checked_sub(1).map_or(0, |before| ends[before])..end].trim_ascii()
    }

    pub fn text(&self, index: usize) -> Cow<'_, str> {
        match String::from_utf8_lossy(self.cell(index)) {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        (0..self.filled.1).map(|index| self.text(index).to_lowercase()).collect()
    }
}
