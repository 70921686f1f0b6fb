//! Two ways to write floats that each cell hides, and only the whole table shows: with too few digits,
//! and as bits in decimal. Either would blame a driver for the program that printed its results.

use super::cells::decimal_bits;
use super::precision::Precision;
use crate::allowed::Verdict;
use crate::allowed::format::Format;
use crate::check::group::{Case, Group};
use crate::check::{Cause, FileError};
use crate::number::{Scalar, Value};
use crate::report::Rejection;

/// With this many results that no float prints as, whole numbers are bits even if nothing is rejected.
const UNPRINTABLE: usize = 4;

/// How a table writes its floats of each type.
#[derive(Default)]
pub struct Notation {
    by_type: [Floats; Scalar::ALL.len()],
}

#[derive(Default)]
struct Floats {
    /// For the operands and for the results.
    wholes: [Wholes; 2],
    precision: Precision,
    /// The first results that are whole numbers which the type cannot hold, with their lines.
    unprintable: Vec<(u64, String)>,
}

/// Whether some cells could all be bits in decimal.
#[derive(Default)]
struct Wholes {
    has_other: bool,
    /// Whether one is as large as the bits of an ordinary float.
    has_large: bool,
}

impl Wholes {
    fn may_be_bits(&self) -> bool {
        self.has_large && !self.has_other
    }
}

impl Notation {
    /// Takes note of a component that was read as `bits`.
    #[inline]
    pub fn observe(&mut self, text: &[u8], ty: Scalar, bits: u64, is_result: bool, line: u64) {
        let Some(format) = Format::of(ty) else { return };
        let Floats { wholes, precision, unprintable } = &mut self.by_type[format.ty as usize];
        if is_result {
            precision.observe(text, || format.ulp(format.value(bits)));
        }
        let wholes = &mut wholes[usize::from(is_result)];
        if wholes.has_other {
            return;
        }
        let text = String::from_utf8_lossy(text);
        let Some(whole) = decimal_bits(&text, ty) else { return wholes.has_other = true };
        wholes.has_large |= whole.unsigned_abs() >= 1 << (ty.width() - 3);
        // The shortest text of a large float may end in zeros where the float does not.
        let is_unprintable = whole % 10 != 0 && format.value(bits) as i128 != whole;
        if is_result && is_unprintable && unprintable.len() < UNPRINTABLE {
            unprintable.push((line, text.into_owned()));
        }
    }

    /// Adds what other rows of the table show.
    pub fn merge(&mut self, other: Self) {
        for (own, other) in self.by_type.iter_mut().zip(other.by_type) {
            for (own, other) in own.wholes.iter_mut().zip(other.wholes) {
                own.has_other |= other.has_other;
                own.has_large |= other.has_large;
            }
            own.precision.merge(other.precision);
            own.unprintable.extend(other.unprintable);
            own.unprintable.sort_by_key(|cell| cell.0);
        }
    }

    /// Refuses a table whose verdicts would come from its notation.
    pub fn check(&self, groups: &[Group]) -> Result<(), FileError> {
        for ty in Scalar::ALL.into_iter().filter(|&ty| self.may_be_bits(ty, true)) {
            if let Some([(line, text), ..]) =
                self.by_type[ty as usize].unprintable.first_chunk::<UNPRINTABLE>()
            {
                return Err(Cause::DecimalBits { text: text.clone(), ty }.on_line(*line));
            }
        }
        let rejected =
            || groups.iter().flat_map(|group| group.rejected().iter().map(move |case| (group, case)));
        for sides in [[true, true], [false, true], [true, false]] {
            let verdict = |(group, case): (&Group, &Case)| {
                let operands = self.as_bits(&case.operands, false, sides[0]);
                group.judge.verdict(&operands, &self.as_bits(&case.results, true, sides[1]))
            };
            if rejected().all(|rejected| verdict(rejected) != Verdict::Rejected)
                && let Some((_, case)) = rejected().find(|&rejected| verdict(rejected) == Verdict::Allowed)
            {
                return Err(Cause::AllowedAsBits.on_line(case.number));
            }
        }
        rejected()
            .find_map(|(group, case)| Some(self.lacks_digits(group, case)?.on_line(case.number)))
            .map_or(Ok(()), Err)
    }

    fn may_be_bits(&self, ty: Scalar, is_result: bool) -> bool {
        Format::of(ty).is_some_and(|format| {
            self.by_type[format.ty as usize].wholes[usize::from(is_result)].may_be_bits()
        })
    }

    /// The values, read again as bits if that is `wanted` and their cells allow it.
    fn as_bits(&self, values: &[Value], is_result: bool, wanted: bool) -> Vec<Value> {
        let again = |value: &Value| {
            let ty = value.ty().scalar();
            let Some(format) = Format::of(ty).filter(|_| wanted && self.may_be_bits(ty, is_result)) else {
                return *value;
            };
            let whole = |bits| format.value(bits) as i128 as u64 & ty.mask();
            Value::from_fn(value.ty(), |index| value.component(index).map(whole))
        };
        values.iter().map(again).collect()
    }

    /// The cause, if the error of a rejected result is no more than printing could have added.
    fn lacks_digits(&self, group: &Group, case: &Case) -> Option<Cause> {
        let error = Rejection::new(&group.judge, &case.operands, &case.results).error_ulp?.abs();
        let result = case.results[0];
        let (ty, format) = (result.ty().scalar(), Format::of(result.ty().scalar())?);
        let is_blurred = |&bits: &u64| {
            let value = format.value(bits);
            self.by_type[format.ty as usize].precision.step(value) / format.ulp(value) > error.max(1.0)
        };
        let bits = result.components().flatten().find(is_blurred)?;
        // Enough digits tell 2 from the next float above it, and one more covers the rest of a decade.
        let needed = (1.0 - libm::log10(format.ulp(2.0) / 2.0)).ceil() as usize;
        Some(Cause::FewDigits { text: ty.decimal(bits), ty, needed })
    }
}
