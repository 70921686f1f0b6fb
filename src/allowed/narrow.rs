//! What is particular to bfloat16, float8 and the microscaling types.

use super::Allowed;
use super::format::{Ends, Format, OUTWARD};
use super::permissions::Permissions;
use crate::number::Scalar;

/// The bits of a type that Vulkan gives no meaning as a number.
pub fn reserved(ty: Scalar) -> Option<u64> {
    ty.format()?.reserved_bits()
}

/// Adds what a conversion to bfloat16 or a float8 may give for an exact value between two `f64`s:
/// either neighbour, whatever is declared.
pub fn insert_converted(set: &mut Allowed, format: &Format, exact: Ends, permissions: &Permissions) {
    let (greatest, is_float8) = (format.greatest(), format.ty.can_saturate());
    for (end, direction) in exact.into_iter().zip(OUTWARD) {
        if end.is_nan() || end.abs() <= greatest {
            let bits = format.bits(end, direction);
            set.insert(bits);
            // A result may count as subnormal before it is rounded.
            if end != 0.0 && end.abs() < format.least_normal() {
                set.insert_flushed(format, bits, permissions);
            }
            continue;
        }
        let sign = if end < 0.0 { format.sign_bit } else { 0 };
        let saturates = is_float8 && permissions.saturates();
        if !saturates {
            set.insert(sign | format.infinity_bits);
        }
        // SPV_EXT_float8 asks for the overflow, but does not say whether the range is tested before
        // rounding. Further out, only Vulkan's "either neighbour" speaks for the greatest value.
        let may_round_down = !is_float8 || permissions.lenient || end.abs() < greatest + format.ulp(greatest);
        if saturates || end.is_finite() && may_round_down {
            set.insert(sign | (format.infinity_bits - 1));
        }
    }
}
