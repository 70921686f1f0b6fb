//! What becomes of a primitive's result when an operand is negated.

use crate::number::Rounding;
use crate::primitive::Primitive;

/// How a function treats the sign of an operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Parity {
    /// The result stays.
    Even,
    /// The result is negated.
    Odd,
}

/// The parity of a primitive in each of its operands, if a proof can use it. Each of these gives NaN for a NaN.
pub fn parity(primitive: Primitive) -> Option<Parity> {
    use Primitive::*;
    match primitive {
        Cos | Cosh => Some(Parity::Even),
        Divide | Sin | Tan | Asin | Atan | Sinh | Tanh | Asinh | Atanh => Some(Parity::Odd),
        _ => None,
    }
}

/// The direction in which `-x` rounds as `x` does in this one.
pub fn mirrored(rounding: Rounding) -> Rounding {
    match rounding {
        Rounding::Rtp => Rounding::Rtn,
        Rounding::Rtn => Rounding::Rtp,
        _ => rounding,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::{Scalar, f16};
    use crate::sweep::prove::Claim;

    #[test]
    fn each_parity_holds_on_every_f16() {
        let holds = |rule: String| {
            Claim { reference: true, ..Claim::new(rule, Scalar::F16) }.prove().unwrap().holds()
        };
        for (primitive, parity) in Primitive::ALL.into_iter().filter_map(|own| Some((own, parity(own)?))) {
            let calls = match primitive {
                Primitive::Divide => vec![format!("FDiv(#, {})", f16::PI), format!("FDiv({}, #)", f16::PI)],
                _ => vec![format!("{primitive:?}(#)")],
            };
            for call in calls {
                assert!(holds(format!("{} == x if IsNan(x) under rte, preserve", call.replace('#', "x"))));
                let [own, negated] = ["x", "FNegate(x)"].map(|operand| call.replace('#', operand));
                let own = if parity == Parity::Odd { format!("FNegate({own})") } else { own };
                assert!(holds(format!("{negated} == {own} under rte, rtz, preserve")), "{negated}");
            }
        }
    }
}
