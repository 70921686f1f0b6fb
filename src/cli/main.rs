//! The `floatfold` command: arguments and printing only.

mod check;
mod eval;
mod fold;
mod ops;
mod options;
mod prove;
mod report;
mod sharding;
mod sweep;
mod validate;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Bit-exact constant folding and float semantics for SPIR-V.
///
/// Exit status: 0 if all is well, 1 for a finding, 2 for bad input or usage.
#[derive(Parser)]
#[command(name = "floatfold", version)]
enum Command {
    Fold(fold::Fold),
    Eval(eval::Eval),
    Check(Box<check::Check>),
    Validate(Box<validate::Validate>),
    Sweep(sweep::SweepCommand),
    Prove(prove::Prove),
    Ops(ops::Ops),
    /// Print a script that completes commands and options
    #[command(after_help = "Example:\n  source <(floatfold completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "floatfold", &mut script);
    options::print(String::from_utf8(script)?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}

/// The exit status of a run that found a mismatch, a violation or a counterexample, or none.
fn finding(found: bool) -> ExitCode {
    ExitCode::from(u8::from(found))
}

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    eval::shield_negative_operands(&mut arguments);
    let outcome = match Command::parse_from(arguments) {
        Command::Fold(command) => command.run(),
        Command::Eval(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Validate(command) => command.run(),
        Command::Sweep(command) => command.run(),
        Command::Prove(command) => command.run(),
        Command::Ops(command) => command.run(),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
