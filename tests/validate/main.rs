//! `floatfold validate`: its shaders, its runs on lavapipe and on compilers, and its reports.

#[cfg(unix)]
mod compilers;
mod device;
mod page;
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

/// Runs `floatfold validate` with arguments that are quoted as for a shell.
fn validate(arguments: &str) -> Run {
    Run::of(Command::new(FLOATFOLD).arg("validate").args(shlex::split(arguments).unwrap()))
}

/// Runs a command from a report.
fn reproduce(command: &serde_json::Value) -> Run {
    validate(command.as_str().unwrap().strip_prefix("floatfold validate").unwrap())
}
