//! Spreading units over threads, each of which drives one process at a time.

use std::{
    ffi::OsString,
    io,
    process::Command,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

use super::{Plan, Settings, Unit, compiler, worker::Worker};
use crate::device::DeviceError;
use crate::eval::{ColumnError, TypeError};
use crate::report::Outcome;

/// What computes the results.
#[derive(Clone, Debug)]
pub enum Target {
    /// A device, driven by a program that calls [`serve`](super::serve).
    Device {
        /// The worker program.
        program: OsString,
        /// Its arguments.
        arguments: Vec<String>,
    },
    /// A program that turns one module into another. It runs without a shell.
    Compiler {
        /// The program.
        program: OsString,
        /// Its arguments, where `{in}` and `{out}` stand for the files. Without them, the module
        /// goes through standard input or output.
        arguments: Vec<String>,
    },
}

/// Why a run could not go on. What the target does wrong is a finding, not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The device could not be opened.
    #[error(transparent)]
    Device(#[from] DeviceError),
    /// A temporary file or a pipe failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The evaluators do not take a test's types.
    #[error(transparent)]
    Types(#[from] TypeError),
    /// The judge does not take a test's columns.
    #[error(transparent)]
    Columns(#[from] ColumnError),
    /// A given case would be undefined behaviour.
    #[error("this case is undefined behaviour, so there is nothing to judge")]
    UndefinedBehaviour,
    /// The compiler could not be started.
    #[error("cannot run `{program}`")]
    Command {
        /// Its name.
        program: String,
        /// The system's error.
        source: io::Error,
    },
    /// The compiler succeeded without writing anything.
    #[error("the command wrote no module: it must write to the file {{out}}, or else to standard output")]
    NoOutput,
    /// A worker ended outside the driver.
    #[error("the worker for `{test}` ended with {message}")]
    Worker {
        /// The test that it was running.
        test: String,
        /// Its exit status and last words.
        message: String,
    },
}

impl Target {
    fn run(
        &self,
        worker: &mut Option<Worker>,
        unit: &Unit,
        settings: &Settings,
    ) -> Result<Outcome, RunError> {
        match self {
            Self::Compiler { program, arguments } => compiler::run(program, arguments, unit, settings),
            Self::Device { program, arguments } => {
                let mut running =
                    worker.take().map_or_else(|| Worker::start(Command::new(program).args(arguments)), Ok)?;
                let outcome = running.run(unit, settings)?;
                *worker = outcome.fault.is_none().then_some(running);
                Ok(outcome)
            }
        }
    }
}

impl Plan {
    /// Runs the units with these indices, `jobs` at a time, and hands each outcome to `done` as it
    /// comes.
    ///
    /// # Errors
    /// The first from a unit or from `done`, which ends the run.
    pub fn run<E: From<RunError>>(
        &self,
        indices: &[usize],
        target: &Target,
        settings: &Settings,
        jobs: usize,
        mut done: impl FnMut(usize, Outcome) -> Result<(), E>,
    ) -> Result<(), E> {
        let next = &AtomicUsize::new(0);
        thread::scope(|scope| {
            let (sender, outcomes) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, jobs.max(1).min(indices.len())) {
                scope.spawn(move || {
                    let mut worker = None;
                    let mut claims = std::iter::from_fn(|| indices.get(next.fetch_add(1, Ordering::Relaxed)));
                    claims.try_for_each(|&index| {
                        sender.send((index, target.run(&mut worker, &self.units[index], settings))).ok()
                    })
                });
            }
            outcomes.into_iter().try_for_each(|(index, outcome)| done(index, outcome?))
        })
    }
}
