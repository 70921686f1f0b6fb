//! Runs an SMT solver as a child process.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::question::Question;
use super::smt::{Query, Unknown};
use crate::file::{self, Cleanup, is_interrupted};
use crate::number::Scalar;

/// The solvers that are looked for, the fastest on floats first, each with the arguments that make it read
/// standard input.
const KNOWN: [(&str, &[&str]); 3] =
    [("bitwuzla", &[]), ("z3", &["-in", "-memory:4096"]), ("cvc5", &["--lang=smt2", "--fp-exp"])];

/// The most bytes that a solver may print.
const MAX_OUTPUT: u64 = 1 << 20;

/// Which SMT solver to run, and how. The default is the first of Bitwuzla, Z3 and cvc5 on the `PATH`.
#[derive(Clone, Debug)]
pub struct Solver {
    /// The program and its arguments, or nothing to do without a solver. It reads SMT-LIB on standard input.
    /// The name or path of one of those three needs no arguments.
    pub command: Vec<String>,
    /// How long it may take on one question about one combination of modes.
    pub timeout: Duration,
    /// An existing folder in which to save each query.
    pub queries: Option<PathBuf>,
}

impl Default for Solver {
    fn default() -> Self {
        let folders = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
        let is_installed = |name: &&str| {
            folders
                .iter()
                .any(|folder| folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX)).is_file())
        };
        let command = KNOWN.iter().map(|known| known.0).find(is_installed).map(str::to_owned);
        Self { command: Vec::from_iter(command), ..Self::none() }
    }
}

impl Solver {
    /// No solver, so that what is too wide to enumerate is only sampled.
    pub fn none() -> Self {
        Self { command: Vec::new(), timeout: Duration::from_secs(10), queries: None }
    }
}

/// What a solver says of a question.
#[derive(Debug, PartialEq)]
pub(super) enum Answer {
    /// No input makes it hold.
    Never,
    /// These bits of the inputs do, unless that rests on an unknown function.
    Input { bits: Vec<u64>, has_unknowns: bool },
}

/// How much of its time the solver gets.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    Full,
    /// A tenth, since there is another way to the answer.
    Short,
}

/// A solver that has to pass a test before its first answer counts.
#[derive(Debug)]
pub(super) struct Session {
    solver: Solver,
    tested: OnceLock<Result<(), String>>,
    /// Another thread sets this to stop the suite.
    pub stop: Arc<AtomicBool>,
}

impl Session {
    pub fn new(solver: Solver) -> Self {
        Self { solver, tested: OnceLock::new(), stop: Arc::default() }
    }

    /// Unwinds if the suite is to stop, so that no partial result counts.
    pub fn poll(&self) {
        if self.stop.load(Relaxed) {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    /// The program's name, without its folder.
    pub fn name(&self) -> String {
        let program = Path::new(self.solver.command.first().map_or("", String::as_str));
        program.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Asks a question, which is saved under `title`. The error says why there is no answer, and what to do.
    ///
    /// The `shortcuts` go first, with arithmetic as unknown functions. If one has no solution, that is the answer.
    pub fn ask(
        &self,
        question: &Question,
        shortcuts: &[Question],
        title: &str,
        patience: Patience,
    ) -> Result<Answer, String> {
        let query = Query::new(question, Unknown::Transcendentals);
        if let Some(folder) = &self.solver.queries {
            let words = Vec::from_iter(title.split([' ', ',']).filter(|word| !word.is_empty()));
            let path = folder.join(words.join("-") + ".smt2");
            let saved = file::write(&path, format!("; {title}\n{}", query.text).as_bytes());
            saved.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        self.tested.get_or_init(|| self.test()).clone()?;
        let (start, limit) =
            (Instant::now(), self.solver.timeout / if patience == Patience::Short { 10 } else { 1 });
        if Query::new(question, Unknown::Arithmetic) != query {
            let mut coarse = shortcuts.iter().map(|shortcut| Query::new(shortcut, Unknown::Arithmetic));
            if coarse.any(|query| self.run(&query.text, start, limit / 2).is_ok_and(|said| said == "unsat")) {
                return Ok(Answer::Never);
            }
        }
        self.solve(&query, start, limit)
    }

    /// A program that says `unsat` to everything must prove nothing.
    fn test(&self) -> Result<(), String> {
        let text = "(set-logic QF_BV)\n(declare-fun i0 () (_ BitVec 8))\n(assert (= (bvmul i0 #x03) #x7e))\n(check-sat)\n";
        let query = Query { text: text.to_owned(), inputs: vec![Scalar::U8], has_unknowns: false };
        match self.solve(&query, Instant::now(), self.solver.timeout)? {
            Answer::Input { bits, .. } if bits == [42] => Ok(()),
            _ => Err(format!(
                "{} gave a wrong answer to a test query: name another with --solver",
                self.name()
            )),
        }
    }

    /// Solvers take `get-value` after `unsat` for an error, so only a second run has it.
    pub fn solve(&self, query: &Query, start: Instant, limit: Duration) -> Result<Answer, String> {
        let name = self.name();
        let nonsense = |said: &str| format!("{name} gave no answer, but printed `{}`", excerpt(said));
        let bits = match self.run(&query.text, start, limit)?.as_str() {
            "unsat" => return Ok(Answer::Never),
            "sat" if query.inputs.is_empty() => Vec::new(),
            "sat" => {
                let inputs =
                    Vec::from_iter((0..query.inputs.len()).map(|index| format!("i{index}"))).join(" ");
                let text =
                    format!("(set-option :produce-models true)\n{}(get-value ({inputs}))\n", query.text);
                let said = self.run(&text, Instant::now(), limit)?;
                read_model(&said, &query.inputs).ok_or_else(|| nonsense(&said))?
            }
            "unknown" => return Err(format!("{name} gave up: try another with --solver")),
            said => return Err(nonsense(said)),
        };
        Ok(Answer::Input { bits, has_unknowns: query.has_unknowns })
    }

    /// What the solver prints, if it ends well within `limit` of `start`.
    fn run(&self, text: &str, start: Instant, limit: Duration) -> Result<String, String> {
        let Some((program, arguments)) = self.solver.command.split_first() else {
            return Err(
                "there is no solver: install Bitwuzla, cvc5 or Z3, or name one with --solver".to_owned()
            );
        };
        let (name, mut command) = (self.name(), Command::new(program));
        let known = KNOWN.iter().filter(|known| known.0 == name && arguments.is_empty());
        command.args(arguments).args(known.flat_map(|known| known.1));
        let failed = |error: io::Error| format!("cannot run `{program}`: {error}");
        let mut process = Process::start(command, text).map_err(failed)?;
        let status = loop {
            self.poll();
            let elapsed = start.elapsed();
            match process.child.try_wait().map_err(failed)? {
                Some(status) => break status,
                None if process.is_flooding() => return Err(format!("{name} prints without end")),
                None if elapsed >= limit || is_interrupted() => {
                    return Err(format!("{name} ran out of its {} s: raise --timeout", limit.as_secs_f64()));
                }
                None => std::thread::sleep(
                    (elapsed / 16).clamp(Duration::from_micros(500), Duration::from_millis(20)),
                ),
            }
        };
        let [output, errors] = process.outputs.each_mut().map(read_start);
        let (output, errors) = (output.map_err(failed)?, errors.map_err(failed)?);
        match (status.success(), excerpt(&format!("{errors} {output}"))) {
            (true, _) => Ok(output.trim().to_owned()),
            (false, said) if said.is_empty() => Err(format!("{name} failed with {status}")),
            (false, said) => Err(format!("{name} failed with {status}, and printed `{said}`")),
        }
    }
}

/// A child that ends when this is dropped, with whatever it started. Its streams are files without a name,
/// so nothing that it does can block the parent.
struct Process {
    child: Child,
    outputs: [File; 2],
    _cleanup: Cleanup,
}

impl Process {
    fn start(mut command: Command, text: &str) -> io::Result<Self> {
        let (mut input, outputs) = (tempfile::tempfile()?, [tempfile::tempfile()?, tempfile::tempfile()?]);
        input.write_all(text.as_bytes())?;
        input.rewind()?;
        command.stdin(input).stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        // This ends it even if the parent is killed outright.
        #[cfg(target_os = "linux")]
        // SAFETY: `prctl` takes no pointer here, and may be called between `fork` and `exec`.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        let _cleanup = Cleanup::new();
        Ok(Self { child: command.spawn()?, outputs, _cleanup })
    }

    fn is_flooding(&self) -> bool {
        self.outputs.iter().any(|file| file.metadata().is_ok_and(|found| found.len() > MAX_OUTPUT))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        #[cfg(unix)]
        // SAFETY: `killpg` takes no pointer. The child leads a group of its own.
        unsafe {
            libc::killpg(self.child.id() as libc::pid_t, libc::SIGKILL);
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn read_start(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The start of a solver's output, on one line and without terminal control codes.
fn excerpt(said: &str) -> String {
    let line = Vec::from_iter(said.split_whitespace()).join(" ");
    line.chars().take(200).map(|character| if character.is_control() { '?' } else { character }).collect()
}

/// Reads `sat ((i0 #x2a) (i1 #b1) (i2 (_ bv7 32)))`.
fn read_model(said: &str, inputs: &[Scalar]) -> Option<Vec<u64>> {
    let mut words = said.strip_prefix("sat")?.split(|next: char| "()".contains(next) || next.is_whitespace());
    let mut word = || words.find(|word| !word.is_empty());
    let value = |(index, ty): (usize, &Scalar)| {
        word().filter(|name| *name == format!("i{index}"))?;
        let bits = match word()? {
            "_" => word()?.strip_prefix("bv")?.parse().ok().filter(|_| word().is_some()),
            literal => match literal.split_at_checked(2)? {
                ("#x", digits) => u64::from_str_radix(digits, 16).ok(),
                ("#b", digits) => u64::from_str_radix(digits, 2).ok(),
                _ => None,
            },
        };
        bits.filter(|&bits| bits <= ty.mask())
    };
    inputs.iter().enumerate().map(value).collect()
}
