//! The folder. [`fold`] does it all at once. [`prepare`] does what no specialization constant changes, and
//! [`Shader::specialize`] the rest, as often as needed. `docs/folder-design.md` explains the passes.

mod budget;
mod dead_code;
mod declare;
mod evaluate;
mod explain;
mod fast_math;
mod layouts;
mod legalize;
mod locations;
mod notes;
mod options;
mod places;
pub mod reflection;
mod rounds;
mod rules;
mod selects;
mod shader;
mod simplify;
mod sizes;
mod specialize;
mod termination;
mod transposes;
mod uniforms;
mod usage;
mod variables;

pub use declare::Requirement;
pub use notes::{Named, Note, Outcome, Reason, Source, Subject, Term};
pub use options::{Declaration, Lowering, MapEntry, Options, Pass, Place, Spec, SpecKey, SpecValue, Uniform};
pub use reflection::reflect;
use rounds::{Context, Hints, Settings};
pub use rules::{Rule, commutative_ops, fast_math_rewrites, rewrites};
pub use shader::{Folded, Shader, prepare};

pub use crate::spirv::Error;

/// Specializes a module, folds its constants under each entry point's float controls and cleans it up.
///
/// ```
/// use floatfold::passes::{Options, fold};
///
/// let words = floatfold::spirv::words_from_bytes(include_bytes!("../../examples/fade.spv"))?;
/// let options = Options { spec: vec!["STEP=0.25".parse()?], freeze: true, ..Options::default() };
/// assert!(fold(&words, &options)?.words.len() < words.len());
/// # Ok::<(), floatfold::spirv::Error>(())
/// ```
///
/// # Errors
/// If the module is malformed or past a [limit](crate::spirv::Limit), if an option does not fit it, or if
/// the specialization would make it invalid.
pub fn fold(words: &[u32], options: &Options) -> Result<Folded, Error> {
    prepare(words, options)?.into_specialized(&[])
}
