//! What a report calls an opcode with its types and modes. Baselines store these names.

use crate::allowed::{Declared, Specials};
use crate::eval::Op;
use crate::number::Type;

/// A name like `FConvert f64 -> f16 round=rte specials=strict`.
pub(crate) fn name(op: Op, operands: &[Type], results: &[Type], declared: Declared) -> String {
    let modes = [
        declared.rounding.map(|rounding| format!(" round={rounding}")),
        declared.denorm.map(|denorm| format!(" denorm={denorm}")),
        (declared.specials != Specials::Any).then(|| format!(" specials={}", declared.specials)),
    ];
    let list = |types: &[Type]| String::from_iter(types.iter().map(|ty| format!(" {ty}")));
    format!("{op}{} ->{}{}", list(operands), list(results), String::from_iter(modes.into_iter().flatten()))
}
