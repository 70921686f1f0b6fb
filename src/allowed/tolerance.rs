//! The ULP and absolute error bounds, and their domains.

use super::format::{Ends, Format, magnitude, power_of_two};
use super::terms::Terms;
use crate::formula::precision::{Accuracy, Bound, Tolerance};
use crate::number::Scalar;

/// The error that a row may have on some operands.
pub struct Leeway {
    /// The format whose ULP counts.
    unit: &'static Format,
    ulps: f64,
    absolute: f64,
}

impl Leeway {
    /// The greatest leeway for any operands in these ranges, unless some have no bound.
    pub fn of(facts: &Accuracy, format: &'static Format, operands: &[Ends], terms: &Terms) -> Option<Self> {
        // Of f64 the letter says only that it is no less precise than f32.
        let unit =
            if format.ty == Scalar::F64 && terms.follows_loose_letter() { &Format::LIKE_F32 } else { format };
        let mut leeway = Self { unit, ulps: 0.0, absolute: 0.0 };
        for bound in facts.bounds[unit.index] {
            let (covers_some, covers_all) = coverage(bound, operands);
            match bound.tolerance {
                _ if !covers_some => {}
                Tolerance::Ulp { count, per_unit } => {
                    let growth = if per_unit > 0.0 { per_unit * magnitude(operands[0]) } else { 0.0 };
                    leeway.ulps = leeway.ulps.max(count + growth);
                }
                Tolerance::Absolute { log2, exclusive } => {
                    let limit = power_of_two(log2);
                    leeway.absolute = leeway.absolute.max(if exclusive { limit.next_down() } else { limit });
                }
            }
            if covers_all {
                return Some(leeway);
            }
        }
        None
    }

    /// The magnitude up to which a step is bounded. For f64 read as no less precise than f32, that is
    /// f32's: a formula that would overflow there promises nothing.
    pub fn greatest(&self) -> f64 {
        Format::of(self.unit.ty).unwrap_or(self.unit).greatest()
    }

    /// The error allowed for an exact value of this magnitude or less.
    pub fn at(&self, exact: f64) -> f64 {
        self.absolute.max(self.ulps * self.unit.ulp(exact))
    }

    /// How far results may pass each end of a range of exact values. A value just inside the range
    /// reaches further than the end itself if it has the next binade's ULP.
    pub fn around(&self, [low, high]: Ends) -> Ends {
        [(low, 2.0), (high, -2.0)].map(|(end, inward)| {
            let inside = (end + inward * self.at(end)).clamp(low, high);
            self.at(magnitude([end, inside]))
        })
    }
}

/// Whether a bound's domain holds some, and whether it holds all, of the operands in these ranges.
fn coverage(bound: &Bound, operands: &[Ends]) -> (bool, bool) {
    bound.domain.map_or((true, true), |domain| {
        let ([low, high], [least, most]) = (operands[domain.operand], domain.magnitudes);
        let (nearest, furthest) = (low.max(-high).max(0.0), magnitude([low, high]));
        (nearest <= most && furthest >= least, nearest >= least && furthest <= most)
    })
}

/// A list of bounds in words, such as `2.5 ULP where |y| is from 2^-14 to 2^14`.
pub fn describe(bounds: &[Bound], first_operand: &str) -> String {
    let number = |value: f64| match libm::frexp(value) {
        (0.5, exponent) if exponent.abs() > 2 => format!("2^{}", exponent - 1),
        _ if value == std::f64::consts::PI => "pi".to_owned(),
        _ => value.to_string(),
    };
    let each = bounds.iter().map(|bound| {
        let tolerance = match bound.tolerance {
            Tolerance::Ulp { count, per_unit: 0.0 } => format!("{count} ULP"),
            Tolerance::Ulp { count, per_unit } => format!("{count} + {per_unit}*|{first_operand}| ULP"),
            Tolerance::Absolute { log2, exclusive: true } => format!("an error below 2^{log2}"),
            Tolerance::Absolute { log2, exclusive: false } => format!("an error of at most 2^{log2}"),
        };
        let domain = bound.domain.map(|domain| {
            let [least, most] = domain.magnitudes.map(number);
            format!(" where |{}| is from {least} to {most}", domain.name)
        });
        tolerance + &domain.unwrap_or_default()
    });
    Vec::from_iter(each).join(", otherwise ")
}
