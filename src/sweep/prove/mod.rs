//! Proves or refutes rewrite rules by trying every input, or with an SMT solver.
//!
//! A rule holds if both sides have the same value, and the right side gives a driver no new freedom.
//!
//! ```
//! use floatfold::sweep::prove::{Claim, Verdict};
//! use floatfold::{Denorm, Scalar};
//!
//! let claim = Claim::new("FMul(x, 1) == x", Scalar::F16);
//! for (modes, verdict) in claim.prove()?.verdicts {
//!     let holds = matches!(verdict, Verdict::Proved { .. });
//!     assert_eq!(holds, modes[0].f16.denorm == Denorm::Preserve);
//! }
//! # Ok::<(), floatfold::formula::FormulaError>(())
//! ```

mod counterexample;
mod finding;
mod freedom;
mod function;
mod journal;
mod modes;
mod notable;
mod question;
mod report;
mod rule;
mod smt;
mod solver;
mod space;
mod suite;
mod symmetry;
mod tester;
mod values;
mod verdicts;

pub use counterexample::Counterexample;
pub use finding::Finished;
pub use function::{Mismatch, compare};
pub use report::{Report, Verdict};
pub use solver::Solver;
pub use suite::Suite;

use serde::{Deserialize, Serialize};

use crate::formula::FormulaError;
use crate::job::{Journal, Units};
use crate::number::{Denorm, Level, Rounding, Scalar};

/// What a rule need not get right, as under fast-math flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ignored {
    /// NSZ: the two sides may be zeros of different signs.
    pub zero_sign: bool,
    /// NotNaN: a NaN is an undefined value wherever it appears.
    pub nan: bool,
    /// NotInf: an infinity is an undefined value wherever it appears.
    pub inf: bool,
}

/// A rule, and how to try it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// Any named values, `LEFT == RIGHT`, and then any of `if CONDITION`, `where n: i16, ...`, `under rtz, f16=flush, ...`,
    /// `ignoring zero-sign, nan, inf`, `saturated` and `sampled`.
    pub rule: String,
    /// The type of the variables that no `where` names.
    pub ty: Scalar,
    /// The only rounding direction to try, for every width.
    pub rounding: Option<Rounding>,
    /// The only denorm mode to try, for every width.
    pub denorm: Option<Denorm>,
    /// What to ignore, besides what the rule lists.
    pub ignored: Ignored,
    /// Whether to try every input in place of asking the solver, up to 48 bits.
    pub exhaustive: bool,
    /// Whether the rule holds if it is not settled and a sample does not refute it.
    #[serde(default)]
    pub sampled: bool,
    /// Whether its conversions to a float8 saturate.
    #[serde(default)]
    pub saturate: bool,
    /// Whether to compare only floatfold's own values, and not what a driver may give.
    #[serde(default)]
    pub reference: bool,
    /// Whether to ask the solver in place of trying inputs, however few they are.
    #[serde(default)]
    pub solver_only: bool,
}

impl Claim {
    /// The claim that `rule` holds on every bit, in every mode.
    pub fn new(rule: impl Into<String>, ty: Scalar) -> Self {
        Self {
            rule: rule.into(),
            ty,
            rounding: None,
            denorm: None,
            ignored: Ignored::default(),
            exhaustive: false,
            sampled: false,
            saturate: false,
            reference: false,
            solver_only: false,
        }
    }

    /// Tries it on all cores, with the default [`Solver`].
    ///
    /// # Errors
    /// If the rule has a syntax or type error.
    pub fn prove(&self) -> Result<Report, FormulaError> {
        let mut suite = Suite::new(Level::default());
        suite.add(self)?;
        let reports = suite.run(Journal::in_memory(suite.count()), || ());
        Ok(reports.expect("a journal in memory cannot fail").remove(0))
    }
}
