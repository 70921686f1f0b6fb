//! Results, messages and the exit status. All text for a terminal passes through here.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The version of the JSON that `eval`, `fold`, `info`, `ops`, `prove` and `sweep` print.
pub const JSON_VERSION: u32 = 1;

/// A closed pipe is no error, so that a run's verdict stands even if its reader has gone.
pub fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

static IS_STDOUT_RESERVED: AtomicBool = AtomicBool::new(false);

/// Leaves standard output to a file that the command writes there. [`print`] then uses standard error.
pub fn reserve_stdout() {
    IS_STDOUT_RESERVED.store(true, Relaxed);
}

/// Writes one or more lines of results.
pub fn print(lines: impl Display) -> io::Result<()> {
    let text = format!("{lines}\n");
    let stream: &mut dyn Write =
        if IS_STDOUT_RESERVED.load(Relaxed) { &mut io::stderr() } else { &mut io::stdout() };
    unless_closed(stream.write_all(escape(&text).as_bytes()))
}

/// Writes a line to standard error. Its failure must not hide the exit status.
pub fn say(message: impl Display) {
    _ = io::stderr().write_all(escape(&format!("{message}\n")).as_bytes());
}

/// Spells out the characters that would control a terminal or reorder its text. The spelling is JSON's, so
/// a JSON document keeps its meaning.
fn escape(text: &str) -> Cow<'_, str> {
    let is_active = |character: char| match character {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let spell = |character: char| match is_active(character) {
        true => format!("\\u{:04x}", u32::from(character)),
        false => character.into(),
    };
    text.chars().map(spell).collect()
}

/// The exit status of a run that found a mismatch, a violation or a counterexample, or none.
pub fn finding(found: bool) -> ExitCode {
    ExitCode::from(u8::from(found))
}

/// The error, with the part of the text around it and a mark under its place.
pub fn point_at(place: &str, text: &str, error: &floatfold::formula::FormulaError) -> anyhow::Error {
    const CONTEXT: usize = 70;
    let column = text[..error.at].chars().count();
    let shown = text.chars().skip(column.saturating_sub(CONTEXT)).take(column.min(CONTEXT) + CONTEXT);
    let shown: String = shown.map(|character| if character.is_control() { ' ' } else { character }).collect();
    anyhow::anyhow!(
        "{place}column {}: {error}\n  {shown}\n  {:>mark$}",
        column + 1,
        '^',
        mark = column.min(CONTEXT) + 1
    )
}

/// A number with its unit, in the singular or the plural.
pub fn counted(count: u64, unit: &str) -> String {
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
