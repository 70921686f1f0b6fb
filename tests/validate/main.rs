//! `floatfold validate`: its shaders, its runs on lavapipe and on compilers, and its reports.

#[cfg(unix)]
mod compilers;
mod device;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod hardware;
#[cfg(target_os = "linux")]
mod mock;
mod page;
mod reports;
mod shaders;
mod shards;

use std::process::Command;

const FLOATFOLD: &str = env!("CARGO_BIN_EXE_floatfold");

/// How a command ended.
struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output =
            command.output().unwrap_or_else(|error| panic!("{command:?}; see scripts/test.sh: {error}"));
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code().expect("it was killed"), out, err }
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no {text:?} in {}{}",
            self.out,
            self.err
        );
        self
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// `floatfold validate` with arguments that are quoted as for a shell.
fn command(arguments: &str) -> Command {
    let mut command = Command::new(FLOATFOLD);
    command.arg("validate").args(shlex::split(arguments).unwrap());
    command
}

fn validate(arguments: &str) -> Run {
    Run::of(&mut command(arguments))
}

/// Runs a command from a report.
fn reproduce(command: &serde_json::Value) -> Run {
    validate(command.as_str().unwrap().strip_prefix("floatfold validate").unwrap())
}
