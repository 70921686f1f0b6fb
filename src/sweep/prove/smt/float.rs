//! The primitives that take or give floats.

use std::fmt;

use super::integer::resize;
use super::{PrimitiveCall, Script, Unknown, bit_vector, extract, narrow};
use crate::eval::record::Register;
use crate::number::{Rounding, Scalar};
use crate::primitive::Primitive;

/// One of IEEE 754's formats from 16 to 128 bits, which are those that solvers know.
#[derive(Clone, Copy, PartialEq)]
pub struct Sort {
    exponent: u32,
    precision: u32,
}

impl Sort {
    const BINARY128: Self = Self { exponent: 15, precision: 113 };

    pub fn of(ty: Scalar) -> Self {
        let precision = ty.format().expect("only a float has a sort").precision;
        Self { exponent: ty.width() - precision, precision }
    }

    /// The next format, in which every value of this one is normal.
    fn wider(self) -> Self {
        match self.width() {
            16 => Self::of(Scalar::F32),
            32 => Self::of(Scalar::F64),
            _ => Self::BINARY128,
        }
    }

    pub fn width(self) -> u32 {
        self.exponent + self.precision
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent - 1)) - 1
    }

    /// The float with these bits.
    pub fn cast(self, bits: &str) -> String {
        format!("((_ to_fp {} {}) {bits})", self.exponent, self.precision)
    }

    /// A float of any format or a signed integer, rounded to this one.
    pub fn round(self, term: &str, rounding: Rounding) -> String {
        self.cast(&format!("{} {term}", direction(rounding)))
    }

    pub fn one(self) -> String {
        self.cast(&bit_vector(self.width(), (self.bias() as u64) << (self.precision - 1)))
    }

    pub fn constant(self, name: &str) -> String {
        format!("(_ {name} {} {})", self.exponent, self.precision)
    }

    /// Two to the power of a signed 32-bit term, for which that is normal.
    fn power_of_two(self, exponent: &str) -> String {
        let biased = extract(self.exponent - 1, 0, &format!("(bvadd {exponent} {})", int(self.bias())));
        format!("(fp #b0 {biased} {})", bit_vector(self.precision - 1, 0))
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.constant("FloatingPoint"))
    }
}

fn direction(rounding: Rounding) -> &'static str {
    ["RNE", "RTZ", "RTP", "RTN"][rounding as usize]
}

/// A primitive of basic arithmetic on these operands.
pub fn arithmetic(primitive: Primitive, rounding: Rounding, [a, b, c]: [&str; 3]) -> Option<String> {
    let mode = direction(rounding);
    Some(match primitive {
        Primitive::Add => format!("(fp.add {mode} {a} {b})"),
        Primitive::Multiply => format!("(fp.mul {mode} {a} {b})"),
        Primitive::Divide => format!("(fp.div {mode} {a} {b})"),
        Primitive::FusedMultiplyAdd => format!("(fp.fma {mode} {a} {b} {c})"),
        Primitive::SquareRoot => format!("(fp.sqrt {mode} {a})"),
        // SMT-LIB's remainder is that of the nearest quotient.
        Primitive::Remainder => format!(
            "(let ((near (fp.rem (fp.abs {a}) (fp.abs {b})))) \
             (let ((rest (ite (fp.isNegative near) (fp.add RNE near (fp.abs {b})) near))) \
             (ite (fp.isNegative {a}) (fp.neg rest) rest)))"
        ),
        _ => return None,
    })
}

fn int(value: i64) -> String {
    bit_vector(32, value as u64)
}

/// A signed integer of any width as one of 32 bits, from `-limit` to `limit`.
fn clamped(term: &str, ty: Scalar, limit: i64) -> String {
    let wide = resize(term, [ty.width(), 64], "sign_extend");
    let [least, most] = [-limit, limit].map(|end| bit_vector(64, end as u64));
    extract(31, 0, &format!("(ite (bvslt {wide} {least}) {least} (ite (bvslt {most} {wide}) {most} {wide}))"))
}

impl Script<'_> {
    pub(super) fn float(&mut self, register: Register, step: &PrimitiveCall) -> String {
        use Primitive::*;
        let [a, b, c] = step.names();
        let exact = arithmetic(step.primitive, step.rounding, [&a, &b, &c]);
        if let Some(term) = exact.filter(|_| self.unknown == Unknown::Transcendentals) {
            return term;
        }
        let whole = |mode| format!("(fp.roundToIntegral {mode} {a})");
        let preferred = |low: &str, high: &str| {
            let wins = format!("(fp.lt {low} {high}) (and (fp.isNegative {low}) (fp.isPositive {high}))");
            format!("(ite (or (fp.isNaN {b}) {wins}) {a} {b})")
        };
        match step.primitive {
            Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Exp
            | Exp2 | Log | Log2 | InverseSquareRoot | SquareRoot => self.unknown_function(step, 1),
            Atan2 | Pow | Add | Multiply | Divide | Remainder => self.unknown_function(step, 2),
            FusedMultiplyAdd => self.unknown_function(step, 3),
            Scale => {
                let (own, wide) = (Sort::of(step.result), Sort::of(step.result).wider());
                let factor = wide.power_of_two(&clamped(&b, step.types[1], 4 * own.bias()));
                own.round(&format!("(fp.mul RNE {} {factor})", wide.round(&a, Rounding::Rte)), step.rounding)
            }
            ScaleOverflows => {
                let (own, zero) = (self.split(step)[1].clone(), int(0));
                let total = format!(
                    "(bvadd {} (ite (bvslt {own} {zero}) {zero} {own}))",
                    clamped(&b, step.types[1], 4096)
                );
                format!("(bvslt {} {total})", int(Sort::of(step.types[0]).bias() + 1))
            }
            FractionOf => self.split(step)[0].clone(),
            ExponentOf => self.split(step)[1].clone(),
            Flush if step.result.is_narrow() => a,
            Flush => {
                let [negative, positive] =
                    ["-zero", "+zero"].map(|name| Sort::of(step.result).constant(name));
                format!("(ite (fp.isSubnormal {a}) (ite (fp.isNegative {a}) {negative} {positive}) {a})")
            }
            FlipSign => format!("(fp.neg {a})"),
            ClearSign => format!("(fp.abs {a})"),
            WithSign => {
                let top = step.result.width() - 1;
                let sign = extract(top, top, &self.bits(step.operands[1]));
                format!("(ite (= {sign} #b1) (fp.neg (fp.abs {a})) (fp.abs {a}))")
            }
            IsNan => format!("(fp.isNaN {a})"),
            IsInfinite => format!("(fp.isInfinite {a})"),
            Less => format!("(fp.lt {a} {b})"),
            AtMost => format!("(fp.leq {a} {b})"),
            Equal => format!("(fp.eq {a} {b})"),
            Minimum => preferred(&a, &b),
            Maximum => preferred(&b, &a),
            RoundEven => whole("RNE"),
            Floor => whole("RTN"),
            Ceil => whole("RTP"),
            Trunc => whole("RTZ"),
            _ => self.conversion(register, step),
        }
    }

    fn conversion(&mut self, register: Register, step: &PrimitiveCall) -> String {
        use Primitive::*;
        let ([a, saturates, _], from, to) = (step.names(), step.types[0], step.result);
        // A float operand, exactly, in a format that holds the ends of every integer type.
        let roomy = Sort::of(if from == Scalar::F64 { from } else { Scalar::F32 });
        let number = if from.is_narrow() { narrow::to_f32(&a, from) } else { a.clone() };
        let widened = if from == Scalar::F16 { roomy.round(&a, Rounding::Rte) } else { number.clone() };
        let limit = |bits: u32| roomy.power_of_two(&int(bits.into()));
        let whole = |is_above_least: &str, bits: u32, function: &str| {
            let (width, limit) = (to.width(), limit(bits));
            let fits = format!("(and {is_above_least} (fp.lt x {limit}))");
            format!(
                "(let ((x {widened})) (ite {fits} ((_ {function} {width}) RTZ x) {}))",
                bit_vector(width, 0)
            )
        };
        let rounded = |sort: Sort| match step.primitive {
            UnsignedToFloat => sort.round(&a, step.rounding).replacen("to_fp", "to_fp_unsigned", 1),
            _ => sort.round(&number, step.rounding),
        };
        match step.primitive {
            IsFraction => format!("(fp.lt (fp.abs {widened}) {})", limit(0)),
            FloatToUnsigned => {
                whole(&format!("(fp.geq x {})", roomy.constant("+zero")), to.width(), "fp.to_ubv")
            }
            FloatToSigned => {
                let least = format!("(fp.neg {})", limit(to.width() - 1));
                whole(&format!("(fp.geq (fp.roundToIntegral RTZ x) {least})"), to.width() - 1, "fp.to_sbv")
            }
            Convert | SignedToFloat | UnsignedToFloat => match to {
                _ if to.is_ieee() => rounded(Sort::of(to)),
                Scalar::BF16 => {
                    let single = Sort::of(Scalar::F32);
                    narrow::to_bfloat16(&self.some_bits(&format!("s{register}"), single, &rounded(single)))
                }
                _ => narrow::to_float8(&rounded(Sort::of(Scalar::F64)), to, &saturates),
            },
            other => unreachable!("{other:?} neither takes nor gives a float"),
        }
    }

    /// The first operand as a fraction in [0.5, 1) and an exponent. Zero, infinity and NaN come with 0.
    fn split(&mut self, step: &PrimitiveCall) -> [String; 2] {
        let ([x, ..], own) = (step.names(), Sort::of(step.types[0]));
        let (wide, bits) = (own.wider(), format!("w{}", step.operands[0]));
        if self.declared.insert(bits.clone()) {
            self.some_bits(&bits, wide, &wide.round(&x, Rounding::Rte));
        }
        let (top, stored) = (wide.width() - 1, wide.precision - 1);
        let (half, digits) = (own.bias() - 1, extract(stored - 1, wide.precision - own.precision, &bits));
        let fraction =
            format!("(fp {} {} {digits})", extract(top, top, &bits), bit_vector(own.exponent, half as u64));
        let biased = resize(&extract(top - 1, stored, &bits), [wide.exponent, 32], "zero_extend");
        let exponent = format!("(bvsub {biased} {})", int(wide.bias() - 1));
        [(fraction, x.clone()), (exponent, int(0))].map(|(ordinary, other)| {
            format!("(ite (or (fp.isNormal {x}) (fp.isSubnormal {x})) {ordinary} {other})")
        })
    }
}
