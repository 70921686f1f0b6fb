//! The scalars on which implementations go wrong: special ones, and kinds of random ones.

use std::f64::consts::{FRAC_PI_2, PI};

use fastrand::Rng;

use crate::number::{Format, Rounding, Scalar, Widen, f16};

const IEEE: [Format; 3] = [f16::FORMAT, f32::FORMAT, f64::FORMAT];

/// The format of a float of more than 8 bits. A shorter one has so few values that they are drawn as plain bits.
fn wide_format(scalar: Scalar) -> Option<Format> {
    scalar.format().filter(|format| format.width > 8)
}

/// A format and the narrower IEEE ones, to which its values may be converted.
fn and_narrower(format: &Format) -> &[Format] {
    IEEE.iter().position(|ieee| ieee == format).map_or(std::slice::from_ref(format), |last| &IEEE[..=last])
}

/// The bits of 2^exponent, or of the zero or infinity that it becomes.
fn power(format: Format, exponent: i32) -> u64 {
    format.round(libm::scalbn(1.0, exponent), Rounding::Rte)
}

fn sign(scalar: Scalar) -> u64 {
    1 << (scalar.width() - 1)
}

/// A quiet NaN, if the type has one.
pub(super) fn nan(scalar: Scalar) -> Option<u64> {
    scalar.format()?.nan_bits()
}

/// The few values that matter most.
pub(super) fn essential(scalar: Scalar) -> Vec<u64> {
    let top = sign(scalar);
    let (Some(format), Some(nan)) = (wide_format(scalar), nan(scalar)) else {
        return distinct(scalar, [0, 1, u64::MAX, top, top - 1, 7, 3u64.wrapping_neg()]);
    };
    let (one, infinity) = (power(format, 0), format.greatest_bits() + 1);
    let positive = [0, 1, one, format.round(2.5, Rounding::Rtz), infinity - 1, infinity];
    distinct(scalar, positive.into_iter().flat_map(|bits| [bits, bits | top]).chain([nan]))
}

/// The essential values, then the ends of every range and their neighbours.
pub(super) fn special(scalar: Scalar) -> Vec<u64> {
    let beside = |bits: u64| [bits.wrapping_sub(1), bits, bits.wrapping_add(1)];
    let mut values = essential(scalar);
    let (Some(format), Some(nan)) = (wide_format(scalar), nan(scalar)) else {
        let powers = [1, 3, 4, 5, 6, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63].map(|exponent| 1u64 << exponent);
        values.extend(powers.into_iter().flat_map(beside).flat_map(|bits| [bits, bits.wrapping_neg()]));
        return distinct(scalar, values);
    };
    // Domains of the functions, and ranges of the integers.
    let mut ends =
        [0.5, 1.0, 1.5, 2.0, FRAC_PI_2, PI].map(|number| format.round(number, Rounding::Rtz)).to_vec();
    ends.extend([7, 8, 15, 16, 31, 32, 63, 64].map(|exponent| power(format, exponent)));
    for narrower in and_narrower(&format) {
        let (fraction, bias) = (narrower.fraction_bits(), narrower.bias());
        let least = 1 - bias - fraction as i32;
        ends.extend(
            [least - 1, least, least + 4, 1 - bias, fraction as i32].map(|exponent| power(format, exponent)),
        );
        // The largest finite value, and the midpoint after it.
        let gap = 1 << (format.fraction_bits() - fraction);
        ends.extend([gap, gap / 2].map(|below| power(format, bias + 1).saturating_sub(below)));
    }
    values.extend(ends.into_iter().flat_map(beside).flat_map(|bits| [bits, bits ^ sign(scalar)]));
    // A signalling NaN and a negative one.
    values.extend([format.greatest_bits() + 2, nan | sign(scalar)]);
    distinct(scalar, values)
}

fn distinct(scalar: Scalar, values: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut seen = rustc_hash::FxHashSet::default();
    values.into_iter().map(|bits| bits & scalar.mask()).filter(|&bits| seen.insert(bits)).collect()
}

/// A kind of random value.
#[derive(Clone, Copy)]
pub(super) enum Distribution {
    /// Floats from 2^-6 to 2^6; integers up to the width, like shifts and indices.
    Ordinary,
    Special,
    /// The dense range around a special value.
    NearSpecial,
    /// At or just beside a tie in rounding to some precision.
    Midpoint,
    /// Few significant bits, so that sums and products are exact or ties.
    Short,
    /// Any float; integers of every magnitude.
    Any,
}

impl Distribution {
    pub const ALL: [Self; 6] =
        [Self::Ordinary, Self::Special, Self::NearSpecial, Self::Midpoint, Self::Short, Self::Any];

    /// `special` is the list that [`special`] gives.
    pub fn draw(self, scalar: Scalar, special: &[u64], rng: &mut Rng) -> u64 {
        let bits = match (self, wide_format(scalar)) {
            (Self::Special, _) => special[rng.usize(..special.len())],
            (Self::NearSpecial, _) => {
                special[rng.usize(..special.len())].wrapping_add_signed(rng.i64(-128..128))
            }
            (_, Some(format)) => self.magnitude(format, rng) | rng.u64(..) & sign(scalar),
            (_, None) if scalar.is_float() => rng.u64(..),
            (Self::Ordinary, None) => rng.u64(..=u64::from(scalar.width())) >> rng.u32(..4),
            (_, None) => {
                let bits = rng.u64(..) & scalar.mask() >> rng.u32(..scalar.width());
                let length = 64 - bits.leading_zeros();
                let precision = IEEE[rng.usize(..3)].precision;
                let bits = match self {
                    Self::Midpoint => midpoint(bits, length.saturating_sub(precision), rng),
                    _ => bits,
                };
                if rng.bool() { bits } else { bits.wrapping_neg() }
            }
        };
        bits & scalar.mask()
    }

    fn magnitude(self, format: Format, rng: &mut Rng) -> u64 {
        let fraction = rng.u64(..1 << format.fraction_bits());
        match self {
            Self::Ordinary => power(format, rng.i32(-6..6)) | fraction,
            Self::Short => {
                let (dropped, reach) =
                    (rng.u32(..=format.fraction_bits()), format.fraction_bits() as i32 / 2 + 2);
                power(format, rng.i32(-reach..reach)) | fraction >> dropped << dropped
            }
            Self::Midpoint => {
                let targets = and_narrower(&format);
                let target = targets[rng.usize(..targets.len())];
                let (exponent, kept) = if target == format {
                    // Halfway between two integers.
                    let exponent = rng.i32(0..format.fraction_bits() as i32);
                    (exponent, exponent)
                } else {
                    let exponent = rng.i32(1 - target.bias() - target.fraction_bits() as i32..=target.bias());
                    (exponent, target.fraction_bits() as i32 + (exponent + target.bias() - 1).min(0))
                };
                midpoint(power(format, exponent) | fraction, format.fraction_bits() - kept as u32, rng)
            }
            _ => rng.u64(..),
        }
    }
}

/// A value of type `from` at or beside a tie between two values of the narrow format `to`. One in eight
/// is where that overflows.
pub(super) fn tie(from: Scalar, to: Scalar, rng: &mut Rng) -> Option<u64> {
    let (to, source) = (to.format()?, from.format());
    let below = if rng.u8(..8) == 0 { to.greatest_bits() } else { rng.u64(1..=to.greatest_bits()) };
    let upper = (below + 1).min(to.greatest_bits());
    let gap = to.value(upper) - to.value(upper - 1);
    let tie = (to.value(below) + gap / 2.0) * if rng.bool() { -1.0 } else { 1.0 };
    let bits = source.map_or(tie as i128 as u64, |source| source.round(tie, Rounding::Rte));
    Some(bits.wrapping_add_signed(rng.i64(-1..=1)) & from.mask())
}

/// Replaces the low bits with exactly half, or half give or take one lower bit.
fn midpoint(bits: u64, dropped: u32, rng: &mut Rng) -> u64 {
    let Some(half) = dropped.checked_sub(1) else { return bits };
    let nudge = rng.i64(-1..=1) << rng.u32(..half.max(1));
    (bits >> dropped << dropped | 1 << half).wrapping_add_signed(nudge)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_values_include_the_ends_of_narrower_formats_and_integers() {
        let values = special(Scalar::F32);
        for end in [65504.0, 65520.0, 2f32.powi(-14), 2f32.powi(-25), -2f32.powi(31), f32::MIN_POSITIVE, -0.0]
        {
            assert!(values.contains(&end.to_bits().into()), "{end}");
        }
        assert!(values.contains(&0x7f80_0001) && values.contains(&0x007f_ffff));
        assert!(special(Scalar::F64).contains(&f64::from(f32::MAX).to_bits()));
    }

    #[test]
    fn midpoints_catch_narrowing_that_rounds_twice() {
        let mut rng = Rng::with_seed(1);
        let is_f16_tie = |x: f32| (6.2e-5..65504.0).contains(&x.abs()) && x.to_bits() & 0x1fff == 0x1000;
        let draws =
            (0..1000).map(|_| f64::from_bits(Distribution::Midpoint.draw(Scalar::F64, &[], &mut rng)));
        assert!(draws.filter(|&x| is_f16_tie(x as f32) && f64::from(x as f32) != x).count() > 50);
    }
}
