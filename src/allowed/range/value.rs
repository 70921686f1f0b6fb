//! What one scalar may be.

use std::hint::select_unpredictable as pick;

use super::directed::{DOWN, UP, greater, lesser, max, sum};
use crate::allowed::Freedom;
use crate::allowed::format::{Ends, Format};
use crate::number::cpu::portable;
use crate::number::{Rounding, Scalar, Undefined, Widen, f16};

/// The values that one scalar may have.
///
/// Floats count by value, with -0 below +0. An infinite end means that this infinity may occur, and reversed ends
/// that no number may. Booleans are 0 and 1, and integers count by their signed value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub low: f64,
    pub high: f64,
    /// From the lowest bit up: whether it may be NaN, the marks, a [`Cause`], and the tag counted downward.
    pub notes: u64,
}

const MAY_BE_NAN: u64 = 1;
const MARKS: u64 = 0xfe;
const CAUSE_SHIFT: u32 = 8;
const TAG_SHIFT: u32 = 16;

/// Why a range holds everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loss {
    /// The freedom that a driver has, or none if only the judge cannot follow the value.
    pub cause: Option<Freedom>,
    /// The tag of the instruction that lost the bound.
    pub tag: u32,
}

/// The code of a loss's cause. Within one instruction, the greatest is reported.
#[derive(Clone, Copy)]
pub(super) struct Cause(u8);

impl Cause {
    pub const UNDECIDED: Self = Self(1);
    pub const UNBOUNDED_STEP: Self = Self(2);
    pub const OUTSIDE_DOMAIN: Self = Self(64);
    pub const OPEN: Self = Self(65);
    pub const MAINTENANCE8: Self = Self(66);
    pub const SPECIALS: Self = Self(67);
    pub const RELAXED_RANGE: Self = Self(68);
    const NAMED: [(Self, Freedom); 6] = [
        (Self::UNBOUNDED_STEP, Freedom::UnboundedStep),
        (Self::OUTSIDE_DOMAIN, Freedom::OutsideDomain),
        (Self::OPEN, Freedom::Open),
        (Self::MAINTENANCE8, Freedom::Maintenance8),
        (Self::SPECIALS, Freedom::Specials),
        (Self::RELAXED_RANGE, Freedom::RelaxedRange),
    ];

    pub const fn undefined(reason: Undefined) -> Self {
        Self(Self::UNBOUNDED_STEP.0 + reason as u8)
    }

    fn of(freedom: Option<Freedom>) -> Self {
        let named = Self::NAMED.into_iter().find(|named| Some(named.1) == freedom);
        match freedom {
            Some(Freedom::Undefined(reason)) => Self::undefined(reason),
            _ => named.map_or(Self::UNDECIDED, |named| named.0),
        }
    }

    fn freedom(self) -> Option<Freedom> {
        let named = Self::NAMED.into_iter().find(|named| named.0.0 == self.0).map(|named| named.1);
        named.or_else(|| Undefined::from_code(self.0.checked_sub(Self::UNBOUNDED_STEP.0)?).map(Freedom::from))
    }
}

/// The notes of a value that depends on two others. The earlier loss wins.
#[inline(always)]
pub(super) fn merged(a: u64, b: u64) -> u64 {
    a.max(b) | (a | b) & (MARKS | MAY_BE_NAN)
}

/// The same notes once the instruction with `tag` is blamed for a new loss, and has added its marks.
#[inline(always)]
pub(super) fn stamped(notes: u64, tag: u32, marks: u8) -> u64 {
    let is_new = (notes >> TAG_SHIFT == 0) & (notes >> CAUSE_SHIFT != 0);
    notes | pick(is_new, (u64::from(!tag) + 1) << TAG_SHIFT, 0) | u64::from(marks << 1)
}

impl Range {
    /// NaN and nothing else.
    pub const NAN: Self = Self { notes: MAY_BE_NAN, ..Self::EMPTY };
    /// No value at all, which a hull ignores.
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, notes: 0 };

    #[inline(always)]
    pub fn between(low: f64, high: f64) -> Self {
        Self { low, high, notes: 0 }
    }

    /// One number, or NaN.
    #[inline(always)]
    pub fn point(value: f64) -> Self {
        Self::select(value.is_nan(), Self::NAN, Self::between(value, value))
    }

    /// A boolean.
    #[inline(always)]
    pub fn truth(may_hold: bool, may_fail: bool) -> Self {
        Self::between(pick(may_fail, 0.0, 1.0), pick(may_hold, 1.0, 0.0))
    }

    /// An integer. One that `f64` cannot hold lies between its two neighbours.
    #[inline(always)]
    pub fn integer(value: i64) -> Self {
        let (high, low) = (f64::from((value >> 32) as i32) * 4_294_967_296.0, f64::from(value as u32));
        Self::between(sum(high, low, DOWN), sum(high, low, UP))
    }

    /// The value of type `ty` with these bits.
    pub fn of_bits(ty: Scalar, bits: u64) -> Self {
        let spare = 64 - ty.width();
        match ty.format() {
            Some(format) => Self::point(format.value(bits)),
            None if ty == Scalar::Bool => Self::truth(bits & 1 == 1, bits & 1 == 0),
            None => Self::integer((bits << spare) as i64 >> spare),
        }
    }

    /// The same in less time. It needs the processor's default modes.
    #[inline(always)]
    pub fn of_bits_on_host(ty: Scalar, bits: u64) -> Self {
        match ty {
            Scalar::F32 => Self::point(f32::from_bits(bits as u32).into()),
            Scalar::F16 => Self::point(portable::widen(f16::FORMAT, (bits as u16).into()).into()),
            _ => Self::of_bits(ty, bits),
        }
    }

    /// Every value.
    pub fn anything(Loss { cause, tag }: Loss) -> Self {
        let range = Self::unknown(cause);
        Self { notes: stamped(range.notes, tag, 0), ..range }
    }

    /// Every value, with no instruction to blame yet.
    pub fn unknown(cause: Option<Freedom>) -> Self {
        Self::EMPTY.lost_if(true, Cause::of(cause))
    }

    /// Why it holds every value, if it does.
    pub fn loss(self) -> Option<Loss> {
        let tag = !((self.notes >> TAG_SHIFT).wrapping_sub(1) as u32);
        self.is_lost().then(|| Loss { cause: Cause((self.notes >> CAUSE_SHIFT) as u8).freedom(), tag })
    }

    /// Whether it has a [`loss`](Self::loss).
    #[inline(always)]
    pub fn is_lost(self) -> bool {
        self.notes >> CAUSE_SHIFT != 0
    }

    /// Whether its [`loss`](Self::loss) is that of another.
    #[inline(always)]
    pub fn has_loss_of(self, other: Self) -> bool {
        self.notes >> CAUSE_SHIFT == other.notes >> CAUSE_SHIFT
    }

    /// Whether it is lost to a special value that was assumed not to occur.
    #[inline(always)]
    pub fn is_voided(self) -> bool {
        self.notes >> CAUSE_SHIFT & 0xff == u64::from(Cause::SPECIALS.0)
    }

    #[inline(always)]
    pub fn may_be_nan(self) -> bool {
        self.notes & MAY_BE_NAN != 0
    }

    #[inline(always)]
    pub fn has_numbers(self) -> bool {
        self.low <= self.high
    }

    #[inline(always)]
    pub fn has_infinity(self) -> bool {
        (self.low == f64::NEG_INFINITY) | (self.high == f64::INFINITY)
    }

    #[inline(always)]
    pub fn has_zero(self) -> bool {
        (self.low <= 0.0) & (self.high >= 0.0)
    }

    /// Whether it holds only finite numbers.
    #[inline(always)]
    pub fn is_finite(self) -> bool {
        !self.may_be_nan() & !self.has_infinity()
    }

    /// Whether it is one number.
    #[inline(always)]
    pub fn is_point(self) -> bool {
        (self.low.to_bits() == self.high.to_bits()) & !self.may_be_nan()
    }

    /// Whether it is surely NaN, or surely one infinity.
    #[inline(always)]
    pub(super) fn is_one_special(self) -> bool {
        !self.has_numbers() | self.is_point() & self.has_infinity()
    }

    #[inline(always)]
    pub fn ends(self) -> Ends {
        [self.low, self.high]
    }

    /// The greatest magnitude of its numbers.
    #[inline(always)]
    pub fn magnitude(self) -> f64 {
        max(-self.low, self.high)
    }

    /// The least magnitude of its numbers.
    #[inline(always)]
    pub fn least_magnitude(self) -> f64 {
        max(max(self.low, -self.high), 0.0)
    }

    /// The seven bits that a caller may have follow the flow of data.
    #[inline(always)]
    pub fn marks(self) -> u8 {
        (self.notes as u8) >> 1
    }

    #[inline(always)]
    pub fn marked(self, marks: u8) -> Self {
        Self { notes: self.notes | u64::from(marks << 1), ..self }
    }

    /// The bits of its one value, if it is one number of type `ty`.
    pub fn only_bits(self, ty: Scalar) -> Option<u64> {
        let is_it = |&bits: &u64| Self::of_bits(ty, bits).low.to_bits() == self.low.to_bits();
        match Format::of(ty) {
            _ if !self.is_point() => None,
            Some(format) => Some(format.bits(self.low, Rounding::Rte)).filter(is_it),
            None if ty.is_float() => (0..=ty.mask()).find(is_it),
            None => Some(self.low as i64 as u64 & ty.mask()),
        }
    }

    /// Whether it holds every value of `other`.
    #[inline(always)]
    pub fn covers(self, other: Self) -> bool {
        let whole = self.hull(other);
        (whole.low.to_bits() == self.low.to_bits())
            & (whole.high.to_bits() == self.high.to_bits())
            & (whole.may_be_nan() == self.may_be_nan())
    }

    /// Whether it holds the value of type `ty` with these bits.
    pub fn contains(self, ty: Scalar, bits: u64) -> bool {
        self.covers(Self::of_bits(ty, bits))
    }

    /// The least range that holds both.
    #[inline(always)]
    pub fn hull(self, other: Self) -> Self {
        let notes = merged(self.notes, other.notes);
        Self { low: lesser(self.low, other.low), high: greater(self.high, other.high), notes }
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    /// One of two ranges, without a branch.
    #[inline(always)]
    pub fn select(condition: bool, a: Self, b: Self) -> Self {
        let notes = pick(condition, a.notes, b.notes);
        Self { low: pick(condition, a.low, b.low), high: pick(condition, a.high, b.high), notes }
    }

    /// Other ends with the same notes.
    #[inline(always)]
    pub(super) fn with_ends(self, [low, high]: Ends) -> Self {
        Self { low, high, ..self }
    }

    /// The same numbers, and NaN exactly where `may_be_nan` or it is lost.
    #[inline(always)]
    pub(super) fn with_nan(self, may_be_nan: bool) -> Self {
        Self { notes: self.notes & !MAY_BE_NAN | u64::from(may_be_nan | self.is_lost()), ..self }
    }

    /// Every value where `condition` holds. A loss in an earlier instruction keeps the blame.
    #[inline(always)]
    pub(super) fn lost_if(self, condition: bool, cause: Cause) -> Self {
        let notes = merged(self.notes, u64::from(cause.0) << CAUSE_SHIFT | MAY_BE_NAN);
        Self::select(condition, Self { low: f64::NEG_INFINITY, high: f64::INFINITY, notes }, self)
    }

    /// The same values with the marks of `operand`, or every value if that is lost.
    #[inline(always)]
    pub fn depending_on(self, operand: Self) -> Self {
        let notes = merged(self.notes, operand.with_nan(false).notes);
        Self { notes, ..Self::select(operand.is_lost(), operand, self) }
    }
}
