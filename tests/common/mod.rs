//! Runs the `floatfold` command.

use std::process::Command;

pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
    command.args(arguments);
    command
}

/// The standard output of a run that must exit with `status`.
#[track_caller]
pub fn output(status: i32, arguments: &[&str]) -> String {
    let output = command(arguments).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{arguments:?}\n{stdout}{stderr}");
    stdout
}

/// Asserts that a run is refused with exit 2, no output, and a message that has `cause` in it.
#[track_caller]
pub fn refused(arguments: &[&str], cause: &str) {
    let output = command(arguments).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &[][..]), "{arguments:?}\n{message}");
    assert!(message.contains(cause), "{arguments:?} should say `{cause}`:\n{message}");
}
