//! The lines of a text, however they end, through a buffer of fixed size.

use std::io::{Chain, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::{Cause, FileError, foreign};

/// The most bytes in a line or a table's row.
pub const MAX_LINE: usize = 1 << 16;

pub fn line_name(number: u64) -> String {
    format!("line {number}")
}

/// The length of a text's first line, and of that line's end.
#[inline]
pub fn first_line(text: &[u8]) -> (usize, usize) {
    match memchr::memchr2(b'\n', b'\r', text) {
        Some(at) => (at, if text[at..].starts_with(b"\r\n") { 2 } else { 1 }),
        None => (text.len(), 0),
    }
}

/// The number of lines in a text that ends with a line's end.
fn count_lines(text: &[u8]) -> u64 {
    let returns = memchr::memchr_iter(b'\r', text);
    let lone_returns = returns.filter(|&at| text.get(at + 1) != Some(&b'\n')).count();
    (memchr::memchr_iter(b'\n', text).count() + lone_returns) as u64
}

/// Some whole lines, which one thread reads.
#[derive(Default)]
pub struct Part {
    text: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// The number of the line that was given last.
    pub number: u64,
}

impl Part {
    /// The next line, without its end.
    #[inline]
    pub fn next(&mut self) -> Option<&[u8]> {
        let text = Some(&self.text[self.start..]).filter(|text| !text.is_empty())?;
        let (length, end) = first_line(text);
        (self.start, self.number) = (self.start + length + end, self.number + 1);
        Some(&text[..length])
    }
}

pub struct Lines<R> {
    source: DecodeReaderBytes<Chain<Cursor<Vec<u8>>, R>, Vec<u8>>,
    buffer: Vec<u8>,
    /// The part of the buffer that has been read and not yet given out.
    unread: std::ops::Range<usize>,
    /// Where the line that was given last starts.
    last_start: usize,
    is_finished: bool,
    /// The number of the line that was given last.
    pub number: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(mut source: R) -> Result<Self, Cause> {
        let mut start = Vec::new();
        source.by_ref().take(foreign::START as u64).read_to_end(&mut start)?;
        foreign::instead_of_text(&start).map_or(Ok(()), Err)?;
        let source = Cursor::new(start).chain(source);
        let source = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        Ok(Self {
            source,
            buffer: vec![0; 2 * MAX_LINE],
            unread: 0..0,
            last_start: 0,
            is_finished: false,
            number: 0,
        })
    }

    /// The whole lines in the buffer, of which there is at least one unless the text has ended.
    fn whole_lines(&mut self) -> Result<&[u8], FileError> {
        if self.unread.len() <= MAX_LINE + 1 {
            self.refill()?;
        }
        let text = &self.buffer[self.unread.clone()];
        if self.is_finished {
            return Ok(text);
        }
        // A line feed may yet follow a carriage return.
        let last = memchr::memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text));
        last.map(|last| &text[..=last]).ok_or_else(|| Cause::LongLine.on_line(self.number + 1))
    }

    /// The next line, without its end.
    pub fn next(&mut self) -> Result<Option<&[u8]>, FileError> {
        let (length, end) = first_line(self.whole_lines()?);
        if length + end == 0 {
            return Ok(None);
        }
        self.last_start = self.unread.start;
        self.unread.start += length + end;
        self.number += 1;
        Ok(Some(&self.buffer[self.last_start..][..length]))
    }

    /// The next lines. Of some whole lines, `whole_rows` gives the length of those that end with a row.
    pub fn next_part(&mut self, whole_rows: impl Fn(&[u8]) -> usize) -> Result<Option<Part>, FileError> {
        self.refill()?;
        let (number, lines) = (self.number, self.whole_lines()?);
        // If no row ends here, the first is cut short or too long, and whoever reads it will say so.
        let text = Some(whole_rows(lines))
            .filter(|&length| length > 0)
            .map_or(lines, |length| &lines[..length])
            .to_vec();
        self.unread.start += text.len();
        self.number += count_lines(&text);
        Ok((!text.is_empty()).then_some(Part { text, start: 0, number }))
    }

    /// Makes the line that was given last the next one again.
    pub fn put_back(&mut self) {
        self.unread.start = self.last_start;
        self.number -= 1;
    }

    /// Fills the buffer, unless the text ends first.
    fn refill(&mut self) -> Result<(), FileError> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        while !self.is_finished && self.unread.end < self.buffer.len() {
            match self.source.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => self.is_finished = true,
                Ok(count) => self.unread.end += count,
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Cause::Io(error).into()),
            }
        }
        Ok(())
    }
}
