//! The set of values that one component may have.

use std::{fmt, ops::RangeInclusive};

use super::format::Format;
use super::permissions::{Flush, Permissions};
use super::range::Range;
use crate::number::{Component, Rounding, Scalar, Undefined, Value};

/// Why any bits are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Freedom {
    /// The result is undefined.
    #[error(transparent)]
    Undefined(#[from] Undefined),
    /// An operand or the result may be NaN or infinite, and the declared modes do not preserve those.
    #[error("NaN and infinity need not be preserved under these modes")]
    Specials,
    /// An operand is outside the domain of the error bound.
    #[error("the error bound does not cover this operand")]
    OutsideDomain,
    /// A step of the inherited formula may overflow, give NaN, or leave the domain of its bound.
    #[error("a step of the formula that sets its precision may overflow, give NaN or have no bound")]
    UnboundedStep,
    /// The result is poison without the maintenance8 feature.
    #[error("a negative operand needs maintenance8")]
    Maintenance8,
    /// The specification does not say.
    #[error("the specification leaves it open")]
    Open,
    /// A value is larger than RelaxedPrecision must hold.
    #[error("RelaxedPrecision need not hold a value this large")]
    RelaxedRange,
}

/// The values that one component of a result may have. All NaNs count as one value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowed {
    ty: Scalar,
    freedom: Option<Freedom>,
    /// The bits of some NaN, if NaN is allowed.
    nan: Option<u64>,
    /// Runs of ranks, in order, with gaps between them.
    runs: Vec<[u64; 2]>,
}

impl Allowed {
    pub(super) fn empty(ty: Scalar) -> Self {
        Self { ty, freedom: None, nan: None, runs: Vec::new() }
    }

    pub(super) fn anything(ty: Scalar, freedom: Freedom) -> Self {
        Self { freedom: Some(freedom), ..Self::empty(ty) }
    }

    pub(super) fn only(ty: Scalar, component: Component) -> Self {
        let mut set = Self::empty(ty);
        match component {
            Ok(bits) => set.insert(bits),
            Err(reason) => set.freedom = Some(reason.into()),
        }
        set
    }

    /// The type of its values.
    pub fn ty(&self) -> Scalar {
        self.ty
    }

    /// Why it holds every value, if it does.
    pub fn freedom(&self) -> Option<Freedom> {
        self.freedom
    }

    /// Whether it holds the value with these bits.
    pub fn contains(&self, bits: u64) -> bool {
        self.freedom.is_some()
            || if self.is_nan(bits) { self.nan.is_some() } else { self.meets([self.rank(bits); 2]) }
    }

    /// Whether it holds NaN.
    pub fn contains_nan(&self) -> bool {
        self.nan.is_some()
            || self.freedom.is_some() && self.ty.format().is_some_and(|format| format.nan_bits().is_some())
    }

    /// The bits of the first and last value of each run of neighbouring numbers, from the least up.
    /// There are none if it holds every value.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u64>> {
        self.runs.iter().map(|&[first, last]| self.bits(first)..=self.bits(last))
    }

    /// Each value, unless it holds all.
    pub(super) fn members(&self) -> impl Iterator<Item = u64> {
        self.runs.iter().flat_map(|&[first, last]| first..=last).map(|rank| self.bits(rank)).chain(self.nan)
    }

    fn is_nan(&self, bits: u64) -> bool {
        Format::of(self.ty).is_some_and(|format| format.is_nan(bits))
    }

    /// A number that orders values, with -0 just below +0.
    fn rank(&self, bits: u64) -> u64 {
        let sign = 1 << (self.ty.width() - 1);
        match self.ty {
            ty if Format::of(ty).is_some() && bits & sign != 0 => bits ^ ty.mask(),
            ty if Format::of(ty).is_some() => bits ^ sign,
            _ => bits,
        }
    }

    fn bits(&self, rank: u64) -> u64 {
        let sign = 1 << (self.ty.width() - 1);
        match self.ty {
            ty if Format::of(ty).is_some() && rank & sign == 0 => rank ^ ty.mask(),
            ty if Format::of(ty).is_some() => rank ^ sign,
            _ => rank,
        }
    }

    /// The ranks from one value to another, in either order.
    fn run(&self, a: u64, b: u64) -> [u64; 2] {
        let (a, b) = (self.rank(a), self.rank(b));
        [a.min(b), a.max(b)]
    }

    fn meets(&self, [first, last]: [u64; 2]) -> bool {
        self.runs.iter().any(|run| run[0] <= last && first <= run[1])
    }

    fn insert_run(&mut self, [mut first, mut last]: [u64; 2]) {
        if self.freedom.is_some() {
            return;
        }
        self.runs.retain(|run| {
            let is_apart = run[0] > last.saturating_add(1) || first > run[1].saturating_add(1);
            if !is_apart {
                (first, last) = (first.min(run[0]), last.max(run[1]));
            }
            is_apart
        });
        self.runs.insert(self.runs.partition_point(|run| run[0] < first), [first, last]);
    }

    /// Takes out ranks that are neither the first nor the last of all.
    fn remove_run(&mut self, [first, last]: [u64; 2]) {
        let outside = |&[a, b]: &[u64; 2]| [[a, b.min(first - 1)], [a.max(last + 1), b]];
        self.runs = self.runs.iter().flat_map(outside).filter(|run| run[0] <= run[1]).collect();
    }

    pub(super) fn insert(&mut self, bits: u64) {
        if self.is_nan(bits) { self.nan = Some(bits) } else { self.insert_run([self.rank(bits); 2]) }
    }

    /// Adds the values in a range. The first range that is lost gives the reason why any value is allowed.
    pub(super) fn insert_range(&mut self, range: Range) {
        if let Some(loss) = range.loss().filter(|_| self.freedom.is_none()) {
            *self = Self::anything(self.ty, loss.cause.unwrap_or(Freedom::Open));
        }
        if self.freedom.is_some() {
            return;
        }
        self.nan =
            self.nan.or(self.ty.format().and_then(|format| format.nan_bits()).filter(|_| range.may_be_nan()));
        let word = |value: f64| value as i64 as u64 & self.ty.mask();
        let runs = match Format::of(self.ty) {
            _ if !range.has_numbers() => [None; 2],
            Some(format) => {
                [Some([format.bits(range.low, Rounding::Rtp), format.bits(range.high, Rounding::Rtn)]), None]
            }
            None if self.ty.is_float() => [range.only_bits(self.ty).map(|bits| [bits; 2]), None],
            None if range.low < 0.0 && range.high >= 0.0 => {
                [Some([word(range.low), self.ty.mask()]), Some([0, word(range.high)])]
            }
            None => [Some(range.ends().map(word)), None],
        };
        runs.into_iter().flatten().for_each(|[first, last]| self.insert_run(self.run(first, last)));
    }

    /// Adds what a subnormal with the sign of `bits` flushes to.
    pub(super) fn insert_flushed(&mut self, format: &Format, bits: u64, permissions: &Permissions) {
        self.insert(bits & format.sign_bit);
        if !permissions.keeps_flushed_sign {
            self.insert(!bits & format.sign_bit);
        }
    }

    pub(super) fn union(mut self, other: Self) -> Self {
        if self.freedom.is_none() && other.freedom.is_some() {
            return other;
        }
        self.nan = self.nan.or(other.nan);
        other.runs.into_iter().for_each(|run| self.insert_run(run));
        self
    }

    /// The same bits as values of a type that differs at most in signedness.
    pub(super) fn signed_like(self, ty: Scalar) -> Self {
        Self { ty, ..self }
    }

    /// Applies what the permissions say of every float result: flushing, and the loss of special values.
    pub(super) fn finished(mut self, permissions: &Permissions) -> Self {
        let Some(format) = Format::of(self.ty).filter(|_| self.freedom.is_none()) else { return self };
        let flush = permissions.flush(self.ty);
        for sign in [0, format.sign_bit] {
            let subnormals = self.run(sign | 1, sign | (format.least_normal_bits - 1));
            if flush != Flush::Never && self.meets(subnormals) {
                self.insert_flushed(format, sign, permissions);
                if flush == Flush::Must {
                    self.remove_run(subnormals);
                }
            }
        }
        if !permissions.preserves_specials {
            let infinities = [format.infinity_bits, format.sign_bit | format.infinity_bits];
            let is_special = self.nan.is_some()
                || format.has_infinity() && infinities.into_iter().any(|bits| self.contains(bits));
            if is_special && permissions.voids_special_results {
                return Self::anything(self.ty, Freedom::Specials);
            }
            let zeros = self.run(0, format.sign_bit);
            if self.meets(zeros) {
                self.insert_run(zeros);
            }
        }
        self
    }
}

impl fmt::Display for Allowed {
    /// Shows `0x3553 (0.3328) to 0x3557 (0.3337) or any NaN`, or `anything` and why.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(freedom) = self.freedom {
            return write!(f, "anything: {freedom}");
        }
        let value = |rank| Value::from_bits(self.ty, self.bits(rank));
        let runs = self.runs.iter().map(|&[first, last]| match last - first {
            0 => value(first).to_string(),
            1 => format!("{} or {}", value(first), value(last)),
            _ => format!("{} to {}", value(first), value(last)),
        });
        f.write_str(&Vec::from_iter(runs.chain(self.nan.map(|_| "any NaN".to_owned()))).join(" or "))
    }
}
