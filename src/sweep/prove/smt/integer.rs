//! The primitives on integers and booleans.

use super::{PrimitiveCall, Script, bit_vector, extract};
use crate::number::Scalar;
use crate::primitive::Primitive;

/// The low bits of a term, or the term made wider by `extension`.
pub fn resize(term: &str, [from, to]: [u32; 2], extension: &str) -> String {
    if to <= from { extract(to - 1, 0, term) } else { format!("((_ {extension} {}) {term})", to - from) }
}

impl Script<'_> {
    pub(super) fn integer(&self, step: &PrimitiveCall) -> String {
        use Primitive::*;
        let ([a, b, _], width) = (step.names(), step.types[0].width());
        let number = |value: u32| bit_vector(width, value.into());
        let bit = |index| extract(index, index, &a);
        let call = |function: &str| format!("({function} {a} {b})");
        let bitwise = |function: &str| {
            call(&format!("{}{function}", if step.result == Scalar::Bool { "" } else { "bv" }))
        };
        let shift = |function: &str| format!("({function} {a} (bvand {b} {}))", number(width - 1));
        match step.primitive {
            And => bitwise("and"),
            Or => bitwise("or"),
            Xor => bitwise("xor"),
            Same => call("="),
            Below => call("bvult"),
            SignedBelow => call("bvslt"),
            Plus => call("bvadd"),
            Minus => self.remainder(step).unwrap_or_else(|| call("bvsub")),
            Times => call("bvmul"),
            TimesHigh => {
                let [a, b] = [&a, &b].map(|term| resize(term, [width, 2 * width], "zero_extend"));
                extract(2 * width - 1, width, &format!("(bvmul {a} {b})"))
            }
            Quotient => format!("(ite (= {b} {}) {a} (bvudiv {a} {b}))", number(0)),
            ShiftLeft => shift("bvshl"),
            ShiftRight => shift("bvlshr"),
            SignedShiftRight => shift("bvashr"),
            CountOnes => {
                let bits = (0..width).map(|index| resize(&bit(index), [1, width], "zero_extend"));
                format!("(bvadd {})", Vec::from_iter(bits).join(" "))
            }
            LeadingZeros => (0..width).fold(number(width), |lower, index| {
                format!("(ite (= {} #b1) {} {lower})", bit(index), number(width - 1 - index))
            }),
            ReverseBits => (1..width).fold(bit(0), |high, index| format!("(concat {high} {})", bit(index))),
            SignExtend => resize(&a, [width, step.result.width()], "sign_extend"),
            other => unreachable!("{other:?} takes or gives a float"),
        }
    }

    /// `a - a / b * b`, of which solvers know much more as a remainder.
    fn remainder(&self, difference: &PrimitiveCall) -> Option<String> {
        let [a, product, _] = difference.operands;
        let [x, y, _] = self.step(product).filter(|step| step.primitive == Primitive::Times)?.operands;
        let is_quotient = |&[quotient, b]: &[usize; 2]| {
            self.step(quotient)
                .is_some_and(|step| step.primitive == Primitive::Quotient && step.operands[..2] == [a, b])
        };
        [[x, y], [y, x]].into_iter().find(is_quotient).map(|[_, b]| format!("(bvurem r{a} r{b})"))
    }
}
