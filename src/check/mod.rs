//! Judging files of results. `docs/check.md` leads to the formats.

mod arrays;
mod error;
mod foreign;
mod group;
mod hex;
pub(crate) mod lanes;
mod lines;
mod shader;
mod table;
mod testfloat;
mod threads;

pub use arrays::check_arrays;
pub use error::{Cause, FileError};
pub use shader::{Dispatch, check_dispatch, check_mapping, is_result_type};
pub use table::{Numbers, check_table};
pub use testfloat::check_testfloat;

use crate::allowed::Rules;
use crate::eval::signature::{likeliest, signed_like};
use crate::eval::{Op, Signature, TypeError};
use crate::number::Type;

/// What a file does not say itself. In a table, a cell that is not empty comes first.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The opcode.
    pub op: Option<Op>,
    /// The first operand's type.
    pub ty: Option<Type>,
    /// The (first) result's type.
    pub to: Option<Type>,
    /// The declared modes, and whose error bounds apply.
    pub rules: Rules,
    /// How a table's values without `0x` are read. If absent, any doubt is an error.
    pub numbers: Option<Numbers>,
    /// The most rejections, and the most deviations, to describe for each opcode, type and mode.
    pub examples: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { op: None, ty: None, to: None, rules: Rules::default(), numbers: None, examples: 20 }
    }
}

/// The likeliest signature of `op` that starts with `ty`, gives `to` and `fits`.
/// A result type is never guessed.
fn choose_signature(
    op: Op,
    ty: Type,
    to: Option<Type>,
    fits: impl Fn(&Signature) -> bool,
) -> Result<Signature, Cause> {
    let mut signatures = op.signatures_with([Some(ty), to].into_iter().flatten().map(Type::rows));
    signatures.retain(|found| {
        found.operands[0] == ty.signless()
            && to.is_none_or(|to| found.results[0] == to.signless())
            && fits(found)
    });
    let mut best = likeliest(&signatures, ty.scalar()).ok_or(Cause::NoSignature { op, ty })?.clone();
    if signatures.iter().any(|other| other.results != best.results) {
        return Err(TypeError::NeedsResultType(op).into());
    }
    // Signedness only decides how values are shown.
    for other in best.operands.iter_mut().chain(&mut best.results) {
        *other = signed_like(*other, ty.scalar());
    }
    best.results[0] = to.unwrap_or(best.results[0]);
    Ok(best)
}
