//! The lines of a text, however they end, through a buffer of fixed size.

use std::io::{Chain, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::{Cause, FileError, foreign};

/// The most bytes in a line or a table's row.
pub const MAX_LINE: usize = 1 << 16;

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

    /// The next line, without its end.
    #[inline]
    pub fn next(&mut self) -> Result<Option<&[u8]>, FileError> {
        let (length, end) = loop {
            let text = &self.buffer[self.unread.clone()];
            match memchr::memchr2(b'\n', b'\r', text).map(|at| (at, &text[at..])) {
                Some((at, [b'\r', b'\n', ..])) => break (at, 2),
                // A line feed may yet follow.
                Some((_, [b'\r'])) if !self.is_finished => {}
                Some((at, _)) => break (at, 1),
                None if self.is_finished && text.is_empty() => return Ok(None),
                None if self.is_finished => break (text.len(), 0),
                None => {}
            }
            self.refill()?;
        };
        self.last_start = self.unread.start;
        self.unread.start += length + end;
        self.number += 1;
        Ok(Some(&self.buffer[self.last_start..][..length]))
    }

    /// Makes the line that was given last the next one again.
    pub fn put_back(&mut self) {
        self.unread.start = self.last_start;
        self.number -= 1;
    }

    #[cold]
    fn refill(&mut self) -> Result<(), FileError> {
        if self.unread.len() > MAX_LINE {
            return Err(Cause::LongLine.on_line(self.number + 1));
        }
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        match self.source.read(&mut self.buffer[self.unread.end..]) {
            Ok(0) => self.is_finished = true,
            Ok(count) => self.unread.end += count,
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            Err(error) => return Err(Cause::Io(error).into()),
        }
        Ok(())
    }
}
