//! The bit-exact reference for a whole shader: a compute [`Kernel`] on buffers, or a [`Function`] or a
//! [formula](map_formula) over arrays. `docs/run.md` says in which order things happen, and what counts as a
//! [`Finding`]. [`Kernel::expect`] and [`Mapping`] also give all that a driver may compute instead.
//!
//! ```
//! use floatfold::run::{Buffer, Kernel, Options};
//!
//! let words = floatfold::spirv::words_from_bytes(include_bytes!("../../examples/fade.spv"))?;
//! let kernel = Kernel::new(&words, &Options { spec: vec!["STEP=0.25".parse()?], ..Options::default() })?;
//! let mut fade = [0; 12];
//! kernel.dispatch([1, 1, 1], &[], &mut [Buffer::new(0, &mut fade)], &())?;
//! assert_eq!(fade[..4], 4i32.to_le_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod finding;
pub(crate) mod formula;
mod function;
mod interface;
mod kernel;
mod layout;
mod machine;
mod member;
mod names;
mod operand;
mod program;
mod push;
mod ranges;
mod schedule;
pub(crate) mod strided;
#[cfg(feature = "threads")]
mod threads;

pub use finding::{Cause, Error, Finding, Instruction, Reason, Use};
pub use formula::map_formula;
pub use function::{Function, Parameter};
pub use interface::Binding;
pub use kernel::{Buffer, Kernel};
pub use names::BufferNames;
pub use operand::{Operand, infer_types};
#[cfg(feature = "sweep")]
pub(crate) use ranges::Worker;
pub use ranges::{Assumptions, Blame, Expected, Judgement, Mapping, Output, Verdict};

use crate::allowed::Rules;
use crate::ir::{Code, Module};
use crate::number::{Controls, Level, Scalar};
use crate::passes::reflection::{Reflection, specialized};
use crate::passes::{Declaration, Spec};

/// How a shader is run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The entry point, if the module has several.
    pub entry: Option<String>,
    /// Specialization constants. The others keep their defaults.
    pub spec: Vec<Spec>,
    /// Float controls in place of the entry point's. A later one overrides an earlier one.
    pub declare: Vec<Declaration>,
    /// The invocations in a subgroup: a power of two up to 128. The default is 32.
    pub subgroup_size: u32,
    /// Whether instructions with `RelaxedPrecision` are computed in `f16`.
    pub relaxed_f16: bool,
    /// The steps of one batch of workgroups after which a loop counts as endless. A step is about one scalar
    /// instruction, for all invocations at once.
    pub max_steps: u64,
    /// The `GlobalInvocationId` whose instructions go to [`Observer::trace`].
    pub trace: Option<[u32; 3]>,
    /// The instruction set, which changes no result.
    pub level: Level,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            entry: None,
            spec: Vec::new(),
            declare: Vec::new(),
            subgroup_size: 32,
            relaxed_f16: false,
            max_steps: 100_000_000,
            trace: None,
            level: Level::default(),
        }
    }
}

impl Options {
    /// Float controls as [`declare`](Self::declare) changes them.
    pub fn controls(&self, mut controls: Controls) -> Controls {
        for declaration in &self.declare {
            for ty in declaration.ty.map_or(vec![Scalar::F16, Scalar::F32, Scalar::F64], |ty| vec![ty]) {
                if let Some(mode) = controls.mode_mut(ty) {
                    mode.rounding = declaration.rounding.unwrap_or(mode.rounding);
                    mode.denorm = declaration.denorm.unwrap_or(mode.denorm);
                }
            }
        }
        controls
    }

    /// Rules with the modes that [`declare`](Self::declare) has.
    pub fn rules(&self, mut rules: Rules) -> Rules {
        for declaration in &self.declare {
            for ty in Scalar::ALL.into_iter().filter(|&ty| declaration.ty.is_none_or(|only| only == ty)) {
                if let Some(declared) = rules.declared_mut(ty) {
                    declared.rounding = declaration.rounding.or(declared.rounding);
                    declared.denorm = declaration.denorm.or(declared.denorm);
                }
            }
        }
        rules
    }

    fn load(&self, words: &[u32]) -> Result<(Module, Code, Reflection), Error> {
        if !self.subgroup_size.is_power_of_two() || self.subgroup_size > 128 {
            return Err(Error::Input(format!(
                "a subgroup size of {} is not a power of two up to 128",
                self.subgroup_size
            )));
        }
        if let Some(ty) =
            self.declare.iter().filter_map(|declaration| declaration.ty).find(|ty| !ty.is_ieee())
        {
            return Err(Error::Input(format!("float controls apply to f16, f32 and f64, not to {ty}")));
        }
        Ok(specialized(words, &self.spec, |controls| self.controls(controls))?)
    }
}

/// Watches a run, from any of its threads. `()` ignores it.
pub trait Observer: Sync {
    /// Some of the workgroups are done. The count goes back if a race makes them run again in order.
    fn progress(&self, _done: u64, _total: u64) {}

    /// The invocation in [`Options::trace`] has executed an instruction.
    fn trace(&self, _instruction: &Instruction) {}

    /// The run is still going, perhaps in a long loop. An observer may stop it by unwinding from here.
    fn poll(&self) {}
}

impl Observer for () {}
