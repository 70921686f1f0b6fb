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
    time::Duration,
};

use super::{Plan, Settings, Unit, compiler, worker::Worker};
use crate::device::{DeviceError, PhysicalDevice};
use crate::eval::{ColumnError, TypeError};
use crate::report::{FaultKind, Outcome};

/// The pauses before further attempts to open a device, which may be recovering from a reset.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(3)];

/// A program that calls [`serve`](super::serve).
#[derive(Clone, Debug)]
pub struct WorkerCommand {
    /// The program.
    pub program: OsString,
    /// Its arguments.
    pub arguments: Vec<String>,
}

/// What computes the results.
#[derive(Clone, Debug)]
pub enum Target {
    /// A device.
    Device {
        /// What drives it.
        worker: WorkerCommand,
        /// Its place in the loader's list.
        number: usize,
        /// Its name, which must be the same whenever it is opened.
        name: String,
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
    /// A Vulkan command failed, or there is no device.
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
    /// A user's shader cannot be run, or has undefined behaviour.
    #[error(transparent)]
    Shader(#[from] crate::run::Error),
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
    /// The driver failed, crashed or stalled before any shader could run.
    #[error("{0}")]
    Unavailable(String),
    /// One unit gave no result, for a reason that is no fault of the target, such as a lack of memory.
    #[error("{0}")]
    Incomplete(String),
}

impl WorkerCommand {
    fn start(&self, timeout: Duration) -> io::Result<Worker> {
        Worker::start(Command::new(&self.program).args(&self.arguments), timeout)
    }

    /// The loader's devices, as a worker lists them.
    ///
    /// # Errors
    /// If there is none, or a driver fails, crashes or takes longer than `timeout`.
    pub fn devices(&self, timeout: Duration) -> Result<Vec<PhysicalDevice>, RunError> {
        self.start(timeout)?.list().map_err(|failure| RunError::Unavailable(failure.message))
    }

    pub(super) fn open(&self, number: usize, name: &str, timeout: Duration) -> Result<Worker, RunError> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let mut worker = self.start(timeout)?;
            let Err(failure) = worker.open(number, name) else { return Ok(worker) };
            drop(worker);
            let pause = pauses.next().filter(|_| failure.fault != Some(FaultKind::Hang));
            let message = || format!("the device could not be opened: {}", failure.message);
            thread::sleep(pause.ok_or_else(|| RunError::Unavailable(message()))?);
        }
    }
}

impl Target {
    /// Runs units from `claim` until there are none, or `report` returns false. An error leaves the
    /// remaining units to other threads.
    fn work<'a>(
        &self,
        settings: &Settings,
        has_units: impl Fn() -> bool,
        claim: impl Fn() -> Option<(usize, &'a Unit)>,
        report: impl Fn(usize, Result<Outcome, RunError>) -> bool,
    ) -> Result<(), RunError> {
        match self {
            Self::Compiler { program, arguments } => {
                while let Some((index, unit)) = claim()
                    && report(index, compiler::run(program, arguments, unit, settings))
                {}
            }
            Self::Device { worker, number, name } => {
                while has_units() {
                    let mut worker = worker.open(*number, name, settings.timeout)?;
                    while let Some((index, unit)) = claim() {
                        let outcome = worker.run(unit, settings);
                        let is_healthy = outcome.as_ref().is_ok_and(|outcome| outcome.fault.is_none());
                        if !report(index, outcome) {
                            return Ok(());
                        } else if !is_healthy {
                            break;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

impl Plan {
    /// Runs the units with these indices, `jobs` at a time. As each ends, `done` gets its outcome, or the
    /// reason why it is [incomplete](RunError::Incomplete).
    ///
    /// # Errors
    /// Any other from a unit, or one from `done`, ends the run. So does a device that no thread can open.
    pub fn run<E: From<RunError>>(
        &self,
        indices: &[usize],
        target: &Target,
        settings: &Settings,
        jobs: usize,
        mut done: impl FnMut(usize, Result<Outcome, String>) -> Result<(), E>,
    ) -> Result<(), E> {
        let next = &AtomicUsize::new(0);
        let has_units = || next.load(Ordering::Relaxed) < indices.len();
        let claim = || indices.get(next.fetch_add(1, Ordering::Relaxed)).map(|&at| (at, &self.units[at]));
        thread::scope(|scope| {
            let (sender, outcomes) = mpsc::channel();
            let start = |sender: mpsc::Sender<_>| {
                let report = move |index, outcome| sender.send((index, outcome)).is_ok();
                scope.spawn(move || target.work(settings, has_units, claim, report))
            };
            let threads =
                Vec::from_iter(std::iter::repeat_n(sender, jobs.max(1).min(indices.len())).map(start));
            outcomes.into_iter().try_for_each(|(index, outcome)| match outcome {
                Err(RunError::Incomplete(why)) => done(index, Err(why)),
                outcome => done(index, Ok(outcome?)),
            })?;
            // A device may have room for fewer workers than there are threads.
            let mut errors = threads.into_iter().filter_map(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).err()
            });
            errors.next().filter(|_| has_units()).map_or(Ok(()), |error| Err(error.into()))
        })
    }
}
