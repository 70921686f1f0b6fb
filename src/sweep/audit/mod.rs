//! Tries an opcode, a formula or a shader's function on every input, and reports where a conforming driver may
//! break it and how large its error is. `docs/audit.md` defines both.
//!
//! ```
//! use floatfold::sweep::audit::{Audit, Options};
//!
//! let options = Options { ty: "f16".parse()?, domains: vec!["10..12".parse()?], ..Options::default() };
//! let report = Audit::formula("Log(FAdd(1, Exp(x)))", &options)?.report(None, |_| {})?;
//! assert!(report.failed());
//! assert!(report.hazards[0].blame.contains("Exp(x)"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod domain;
mod evaluator;
mod findings;
mod job;
mod measure;
mod page;
mod plot;
mod record;
mod report;
mod scale;
mod search;
mod shortcut;
mod spans;
mod subject;
#[cfg(all(test, feature = "oracle"))]
mod tests;
mod text;

use rayon::prelude::*;

pub use domain::Domain;
pub use findings::{Case, Findings, HazardKind, Named, Worst};
pub use job::Job;
pub use report::{Bounds, Extent, Hazard, Inputs, Limit, LimitVerdict, Report};

use crate::formula::FormulaError;
use crate::job::{Journal, JournalError, Units};
use crate::number::{Level, Scalar, Type};
use crate::run::{self, Assumptions, Mapping};

/// Which inputs of the domain are tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    /// All of them up to 2^32, and otherwise a sample.
    #[default]
    Auto,
    /// All of them. There may be up to 2^48.
    Exhaustive,
    /// A sample, unless that would be no quicker.
    Sampled,
}

/// What is audited, besides the code.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The type of a formula's variables that declare none, or of an opcode's first operand. The default is `f32`.
    pub ty: Type,
    /// The result type of a conversion.
    pub to: Option<Type>,
    /// The values of the variables. One that has no domain takes every finite value.
    pub domains: Vec<Domain>,
    /// The results to audit: `result`, or parameters that a function writes. If there are none, all are audited, but
    /// a function that returns a value is taken to use the parameters that it both reads and writes as local copies.
    pub results: Vec<String>,
    /// A formula whose value in real arithmetic is the true result, in place of the code's own.
    pub against: Option<String>,
    /// A result that is no further than this from the true one counts as having no error.
    pub abs_tolerance: f64,
    /// Which inputs are tried.
    pub coverage: Coverage,
    /// Whether each call in a formula has `NoContraction`.
    pub precise: bool,
    /// Whether a formula's conversions to `f8e4m3` and `f8e5m2` saturate.
    pub saturate: bool,
    /// What a driver must do beyond what the code declares.
    pub assumptions: Assumptions,
    /// The declared modes and the instruction set, and how a shader is specialized.
    pub run: run::Options,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ty: Scalar::F32.into(),
            to: None,
            domains: Vec::new(),
            results: Vec::new(),
            against: None,
            abs_tolerance: 0.0,
            coverage: Coverage::Auto,
            precise: false,
            saturate: false,
            assumptions: Assumptions::default(),
            run: run::Options::default(),
        }
    }
}

/// Why an audit has no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The formula is wrong.
    #[error(transparent)]
    Formula(FormulaError),
    /// The formula in [`Options::against`] is wrong.
    #[error(transparent)]
    Against(FormulaError),
    /// An option does not fit the code. The text says what that expects.
    #[error("{0}")]
    Input(String),
    /// The function cannot be run, or a loop in it does not end.
    #[error(transparent)]
    Run(#[from] run::Error),
    /// The journal cannot be written.
    #[error(transparent)]
    Journal(#[from] JournalError),
}

/// Code that is compiled for an audit, with the inputs to try.
#[derive(Debug)]
pub struct Audit {
    job: Job,
    /// The name and type of each scalar that the code gives.
    results: Vec<(String, Scalar)>,
    /// Gives the reference's results and a driver's.
    code: Mapping,
    /// Encloses the true results.
    truth: Mapping,
    /// The variable that each of the truth's operand columns takes.
    truth_variables: Vec<usize>,
    tolerance: f64,
    level: Level,
}

impl Audit {
    /// Its description, which splits it into the units of a [`Journal`].
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Runs the units that `journal` still lacks on all cores. `progress` hears of every few thousand inputs, with
    /// their number. [`Report::new`] then reads the journal.
    ///
    /// # Errors
    /// If a loop does not end, or the journal cannot be written.
    pub fn run(&self, journal: &Journal<Findings>, progress: impl Fn(u64) + Sync) -> Result<(), Error> {
        let search = search::Search::new(self)?;
        let run = |unit| Ok(journal.record(unit, search.unit(unit, &progress)?)?);
        journal.pending().into_iter().par_bridge().try_for_each(run)
    }

    /// Runs all of it, and holds the reference's error to `max_ulp`.
    ///
    /// # Errors
    /// If a loop does not end.
    pub fn report(&self, max_ulp: Option<f64>, progress: impl Fn(u64) + Sync) -> Result<Report, Error> {
        let journal = Journal::in_memory(self.job.count());
        self.run(&journal, progress)?;
        Report::new(&self.job, journal, max_ulp)
    }
}
