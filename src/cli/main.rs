//! The `floatfold` command: arguments and printing only.

mod audit;
mod check;
mod devices;
mod eval;
mod files;
mod fold;
mod info;
mod ops;
mod options;
mod output;
mod prove;
mod report;
mod run;
mod sharding;
mod sweep;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Bit-exact constant folding and float semantics for SPIR-V.
#[derive(Parser)]
#[command(name = "floatfold", version)]
#[command(after_help = "Exit status: 0 if all is well, 1 for a finding, 2 for bad input or usage.

Examples:
  floatfold fold shader.spv -o folded.spv --freeze
  floatfold eval FAdd f16 65504 65504 --round rtz
  floatfold prove 'NClamp(x, 0, 1) == NMin(NMax(x, 0), 1)'
  floatfold validate --op FDiv --report driver.html")]
enum Command {
    Fold(fold::Fold),
    Info(info::Info),
    Eval(eval::Eval),
    Run(Box<run::Run>),
    Check(Box<check::Check>),
    Validate(Box<validate::Validate>),
    Audit(Box<audit::AuditCommand>),
    Sweep(sweep::SweepCommand),
    Prove(prove::Prove),
    Ops(ops::Ops),
    /// Print a script that completes commands and options
    #[command(after_help = "Examples:
  source <(floatfold completions bash)
  floatfold completions fish > ~/.config/fish/completions/floatfold.fish")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "floatfold", &mut script);
    output::print(String::from_utf8(script)?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    eval::escape_negative_operands(&mut arguments);
    let command = match Command::try_parse_from(arguments) {
        Ok(command) => command,
        // The message may quote an argument, such as a file's name.
        Err(error) if error.use_stderr() => {
            output::say(error.to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    floatfold::file::clean_up_on_signals();
    let outcome = match command {
        Command::Fold(command) => command.run(),
        Command::Info(command) => command.run(),
        Command::Eval(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Validate(command) => command.run(),
        Command::Audit(command) => command.run(),
        Command::Sweep(command) => command.run(),
        Command::Prove(command) => command.run(),
        Command::Ops(command) => command.run(),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        output::say(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}

/// clap checks this itself only in a debug build.
#[test]
fn no_command_has_an_option_twice() {
    for command in Command::command().get_subcommands() {
        let mut seen = std::collections::HashSet::new();
        for long in command.get_arguments().filter_map(clap::Arg::get_long) {
            assert!(seen.insert(long), "{} has --{long} twice", command.get_name());
        }
    }
}
