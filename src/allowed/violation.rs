//! Why a result is wrong, and by how much.

use super::format::Format;
use super::judge::admits;
use super::permissions::{Flush, Permissions};
use super::{Allowed, Judge, Standard};
use crate::formula::precision::{Bound, Precision, Tolerance};
use crate::number::{Component, Value, environment};

/// How far a float result is from the exact value, in ULP of that value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measure {
    /// The result less the exact value.
    pub error: f64,
    /// The greatest magnitude of an allowed error, unless there is no bound.
    pub bound: Option<f64>,
}

/// The first part of a result that is rejected, or else the first that is a deviation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Violation {
    /// Its place among the sets of [`Judge::allowed`], unless there is only one.
    pub part: Option<usize>,
    /// The values that it should have had.
    pub allowed: Allowed,
    /// Its error, if it and the exact value are finite floats.
    pub measure: Option<Measure>,
    /// The rule that it breaks.
    pub rule: String,
    /// Whether the whole result would pass if the ends of error bounds rounded outward.
    pub cts_excuses: bool,
}

impl Judge {
    /// The rule for its results, in words.
    pub fn rule(&self) -> String {
        self.rule_under(&self.permissions)
    }

    fn rule_under(&self, permissions: &Permissions) -> String {
        let (form, facts) = (self.instruction.instance.form, &self.op().row().allowed);
        let ty = self.signature().results[0].scalar();
        let formulas = Vec::from_iter(facts.inherits.iter().map(|form| form.text)).join(" or ");
        let mut rule = match (facts.precision, Format::of(ty), permissions.declared_rounding) {
            (Precision::Unspecified, ..) => {
                format!("left to the implementation; surely allowed near {formulas}")
            }
            (Precision::Inherited, ..) if ty.is_narrow() => "correctly rounded (either neighbour)".to_owned(),
            (Precision::Exact, ..) => "exact".to_owned(),
            (Precision::Rounded, _, Some(rounding)) => format!("correctly rounded ({rounding})"),
            (Precision::Rounded, _, None) => "correctly rounded (either neighbour)".to_owned(),
            (Precision::Bounded, Some(format), _) => {
                let first_operand = form.text[1..].split(':').next().unwrap_or_default();
                describe(facts.bounds[format.index], first_operand)
            }
            (Precision::Inherited | Precision::Unlisted, ..) => format!("inherited from {formulas}"),
            _ => format!("each step of {}", facts.fields.map_or(self.op().definition(), |form| form.text)),
        };
        if permissions.relaxed {
            let formats = "at any precision from that of f16 up";
            return match facts.bounds[Format::RELAXED.index] {
                [] => format!("{rule}, {formats}"),
                bounds => format!("{} of f16, {formats}", describe(bounds, "x")),
            };
        }
        if permissions.saturates() && ty.can_saturate() && facts.precision == Precision::Rounded {
            rule += ", saturated";
        }
        rule += match permissions.flush(ty) {
            Flush::Must => ", subnormals flushed",
            Flush::Never if ty.is_float() => ", subnormals kept",
            _ => "",
        };
        rule
    }

    /// The error of the first component of a result, if it and the exact value are finite floats.
    pub fn measure(&self, operands: &[Value], results: &[Value]) -> Option<Measure> {
        self.measure_component(operands, results, 0)
    }

    /// The same for any component of the first result.
    pub fn measure_component(&self, operands: &[Value], results: &[Value], index: usize) -> Option<Measure> {
        self.measure_part(operands, index, results[0].component(index), self.allowed(operands).get(index)?)
    }

    fn measure_part(
        &self,
        operands: &[Value],
        index: usize,
        part: Component,
        set: &Allowed,
    ) -> Option<Measure> {
        environment::with_defaults(|| {
            let (format, exact) =
                (Format::of(set.ty())?, self.instruction.exact(operands, index, &self.permissions)?);
            let error = |bits| {
                Some((format.value(bits) - exact) / format.ulp(exact)).filter(|error| error.is_finite())
            };
            let ends = set.ranges().flat_map(|range| [*range.start(), *range.end()]);
            Some(Measure {
                error: error(part.ok()?)?,
                bound: ends.filter_map(error).map(f64::abs).reduce(f64::max),
            })
        })
    }

    /// What is wrong with a case whose verdict is a rejection or a deviation.
    pub fn violation(&self, operands: &[Value], results: &[Value]) -> Option<Violation> {
        let parts = self.instruction.parts(results);
        let first_wrong = |permissions: &Permissions| {
            let sets = self.allowed_under(operands, permissions).into_iter().enumerate();
            sets.into_iter().find(|(index, set)| !admits(set, parts[*index]))
        };
        let (lenient, strict) = (self.permissions.lenient(), self.permissions.strict());
        let (permissions, (index, allowed), remark) = match first_wrong(&lenient) {
            Some(wrong) => (lenient, wrong, ""),
            None if self.permissions.preserves_specials => {
                (strict.clone(), first_wrong(&strict)?, "; a flushed zero should keep its sign")
            }
            None => (strict.clone(), first_wrong(&strict)?, "; legal only without strict float controls"),
        };
        let mut outward = permissions.clone();
        outward.standard = Standard::Cts;
        Some(Violation {
            part: (parts.len() > 1).then_some(index),
            measure: self.measure_part(operands, index, parts[index], &allowed),
            allowed,
            rule: self.rule_under(&permissions) + remark,
            cts_excuses: first_wrong(&outward).is_none(),
        })
    }
}

/// A list of bounds in words, such as `2.5 ULP where |y| is from 2^-14 to 2^14`.
fn describe(bounds: &[Bound], first_operand: &str) -> String {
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
