//! The floats with an FP Encoding operand, each as the list of its values.
//!
//! The layouts are those of SPV_KHR_bfloat16, of "FP8 Formats for Deep Learning" and of OCP
//! Microscaling Formats 1.0. Rounding is a search of the list.

use softfloat_wrapper::{F128, Float as _};

use super::{
    float::Float,
    format::{Format, direction},
};
use crate::number::{Controls, Rounding, Scalar};

/// The value of some bits of an encoded type.
fn decode(ty: Scalar, x: u64) -> f64 {
    let two_to = |power: i64| f64::from_bits(((1023 + power) as u64) << 52);
    let (exponent_bits, fraction_bits, bias) = match ty {
        Scalar::BF16 => (8, 7, 127),
        Scalar::F8E4M3 => (4, 3, 7),
        Scalar::F8E5M2 => (5, 2, 15),
        Scalar::F6E2M3 => (2, 3, 1),
        Scalar::F6E3M2 => (3, 2, 3),
        Scalar::F4E2M1 => (2, 1, 1),
        Scalar::F8E8M0 => return if x == 0xff { f64::NAN } else { two_to(x as i64 - 127) },
        Scalar::MXInt8 => return f64::from(x as i8) / 64.0,
        _ => panic!("{ty} has no encoding"),
    };
    let (exponent, fraction) = ((x >> fraction_bits) % (1 << exponent_bits), x % (1 << fraction_bits));
    let magnitude = match (ty, exponent, fraction) {
        (Scalar::BF16, 255, 0) | (Scalar::F8E5M2, 31, 0) => f64::INFINITY,
        (Scalar::BF16, 255, _) | (Scalar::F8E5M2, 31, _) | (Scalar::F8E4M3, 15, 7) => f64::NAN,
        (_, 0, _) => fraction as f64 * two_to(1 - bias - fraction_bits),
        _ => ((1 << fraction_bits) + fraction) as f64 * two_to(exponent as i64 - bias - fraction_bits),
    };
    if x >> (exponent_bits + fraction_bits) == 1 { -magnitude } else { magnitude }
}

/// The nearest value of bfloat16 or a float8, with ties to even. A number is out of range if it would
/// round to the value after the greatest, were there one.
fn encode(ty: Scalar, x: F128, saturate: bool) -> u64 {
    let (sign_bit, greatest, nan) = match ty {
        Scalar::BF16 => (0x8000, 0x7f7f, 0x7fc0),
        Scalar::F8E4M3 => (0x80, 0x7e, 0x7f),
        Scalar::F8E5M2 => (0x80, 0x7b, 0x7e),
        _ => panic!("no conversion gives {ty}"),
    };
    let nearest = direction(Rounding::Rte);
    // Every conversion to bfloat16 goes through binary32. An integer that binary64 lacks overflows a float8.
    let x = if ty == Scalar::BF16 { x.to_f32(nearest).to_f64(nearest) } else { x.to_f64(nearest) };
    let x = f64::from_bits(x.to_bits());
    if x.is_nan() {
        return nan;
    }
    let value = |bits| match bits > greatest {
        true => 2.0 * decode(ty, greatest) - decode(ty, greatest - 1),
        false => decode(ty, bits),
    };
    let (mut below, mut above) = (0, greatest + 1);
    while above - below > 1 {
        let middle = (below + above) / 2;
        *(if value(middle) <= x.abs() { &mut below } else { &mut above }) = middle;
    }
    let tie = (value(below) + value(above)) / 2.0;
    let magnitude = if x.abs() < tie || (x.abs() == tie && below % 2 == 0) { below } else { above };
    let sign = if x.is_sign_negative() { sign_bit } else { 0 };
    match ty {
        _ if magnitude <= greatest => sign | magnitude,
        Scalar::F8E4M3 | Scalar::F8E5M2 if saturate => sign | greatest,
        Scalar::F8E4M3 => nan,
        _ => sign | (greatest + 1),
    }
}

/// A float type of any encoding, as a conversion reads and writes it.
#[derive(Clone, Copy)]
pub(super) struct Encoded {
    pub ty: Scalar,
    pub controls: Controls,
}

impl Encoded {
    /// The type under its mode, if it is one of those to which the modes apply.
    fn ieee(self) -> Option<Float> {
        matches!(self.ty, Scalar::F16 | Scalar::F32 | Scalar::F64)
            .then(|| Float::new(self.ty.width(), self.controls))
    }

    /// An operand, exactly.
    pub fn read(self, x: u64) -> F128 {
        match self.ieee() {
            Some(float) => float.widen(x),
            None => Float::plain(Format::F64).widen(decode(self.ty, x).to_bits()),
        }
    }

    /// A result, rounded.
    pub fn write(self, x: F128) -> u64 {
        match self.ieee() {
            Some(float) => float.narrow(x),
            None => encode(self.ty, x, self.controls.saturate),
        }
    }
}
