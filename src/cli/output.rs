//! Results, messages and the exit status.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

/// The version of the JSON that `eval`, `fold`, `ops`, `prove` and `sweep` print.
pub const JSON_VERSION: u32 = 1;

/// A closed pipe is no error, so that a run's verdict stands even if its reader has gone.
pub fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Writes a line to standard output.
pub fn print(line: impl Display) -> io::Result<()> {
    unless_closed(writeln!(io::stdout().lock(), "{line}"))
}

/// Writes a line to standard error. Its failure must not hide the exit status.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr().lock(), "{message}");
}

/// The exit status of a run that found a mismatch, a violation or a counterexample, or none.
pub fn finding(found: bool) -> ExitCode {
    ExitCode::from(u8::from(found))
}
