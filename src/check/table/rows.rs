//! A table's rows as the cells of each field.

use std::borrow::Cow;

use super::header::{Field, Header, Places, places};
use super::splitter::{COMMENT, Splitter};
use crate::check::lines::Part;
use crate::check::{Cause, FileError};

/// The rows in a part of a table, one at a time.
pub struct Rows {
    pub part: Part,
    splitter: Splitter,
    places: Places,
    /// The fields that have a column.
    pub fields: Vec<Field>,
    /// The number of columns.
    width: usize,
    /// Whether the header was written as a comment.
    is_commented: bool,
    /// The line on which the row starts.
    pub line: u64,
}

impl Rows {
    pub fn new(&Header { ref names, separator, is_comment, line }: &Header, places: Places) -> Self {
        Self {
            part: Part::default(),
            fields: Field::ALL.into_iter().filter(|&field| places[field as usize].is_some()).collect(),
            splitter: Splitter::new(separator),
            places,
            width: names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1),
            is_commented: is_comment,
            line,
        }
    }

    /// Moves to the next row that is not empty, a comment or the header again, if there is one.
    pub fn advance(&mut self) -> Result<bool, FileError> {
        while self.read_row()? {
            let is_empty = self.fields.iter().all(|&field| self.cell(field).is_empty());
            let is_header = self.cell(Field::Result).eq_ignore_ascii_case(b"result");
            if is_header && places(&self.splitter.names()).ok() != Some(self.places) {
                return Err(Cause::OtherHeader.on_line(self.line));
            }
            if is_empty || is_header {
                continue;
            }
            let has_more =
                (self.width..self.splitter.len()).any(|index| !self.splitter.cell(index).is_empty());
            return if has_more { Err(Cause::ExtraCells.on_line(self.line)) } else { Ok(true) };
        }
        Ok(false)
    }

    fn read_row(&mut self) -> Result<bool, FileError> {
        let mut is_open = false;
        self.splitter.clear();
        loop {
            if !is_open {
                self.line = self.part.number + 1;
            }
            match self.part.next() {
                None if is_open => return Err(Cause::OpenQuote.on_line(self.line)),
                None => return Ok(false),
                Some(comment) if !is_open && comment.starts_with(COMMENT) => {
                    // Another call of `numpy.savetxt` may have added rows with other columns.
                    let header = self.is_commented.then(|| Header::parse(comment, self.line)).flatten();
                    if header.is_some_and(|header| places(&header.names).ok() != Some(self.places)) {
                        return Err(Cause::OtherHeader.on_line(self.line));
                    }
                }
                Some(blank) if !is_open && blank.trim_ascii().is_empty() => {}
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

    /// Whether each cell is one value without a type prefix.
    pub fn is_plain(&self) -> bool {
        self.splitter.is_plain
    }

    /// The bytes of a field's cell, which are none if the table lacks the column.
    #[inline]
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
