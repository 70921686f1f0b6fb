//! Options and output that several commands share.

use std::io::{self, Write};

use clap::Args;
use floatfold::{Denorm, Rounding};

/// Float controls, the same for every width.
#[derive(Args, Clone, Copy)]
pub struct Modes {
    /// The rounding direction: rte, rtz, rtp or rtn
    #[arg(long, value_name = "MODE")]
    pub round: Option<Rounding>,
    /// What becomes of subnormals: preserve or flush
    #[arg(long, value_name = "MODE")]
    pub denorm: Option<Denorm>,
}

/// Writes a line to standard output. A closed pipe is no error, so that a run's verdict stands even
/// if its reader has gone.
pub fn print(line: impl std::fmt::Display) -> io::Result<()> {
    match writeln!(io::stdout().lock(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
