//! What a driver may make of a true value: rounding, error bounds, flushing, and the loss of special values.

use std::hint::select_unpredictable as pick;

use spirv::FPFastMathMode as FastMath;

use super::column::{Ranges, lane};
use super::directed::{Grid, greater, lesser, max, min, sum};
use super::value::{Cause, Range};
use crate::allowed::format::{Ends, Format, power_of_two};
use crate::allowed::permissions::{Flush, Permissions};
use crate::eval::Op;
use crate::formula::precision::{Bound, Tolerance};
use crate::number::{Rounding, Scalar};

/// What an instruction's permissions say of the floats of one type.
#[derive(Clone, Copy)]
pub struct Floats {
    pub grid: Grid,
    pub rounding: Option<Rounding>,
    pub may_flush: bool,
    pub must_flush: bool,
    keeps_flushed_sign: bool,
    pub is_relaxed: bool,
    assumes_no_nan: bool,
    assumes_no_infinity: bool,
    pub ignores_zero_sign: bool,
}

impl Floats {
    pub fn new(format: &Format, permissions: &Permissions) -> Self {
        let assumed = permissions.assumed();
        Self {
            grid: Grid::of(format),
            rounding: permissions.declared_rounding,
            may_flush: permissions.flush(format.ty) != Flush::Never,
            must_flush: permissions.flush(format.ty) == Flush::Must && !permissions.unrounded,
            keeps_flushed_sign: permissions.keeps_flushed_sign,
            is_relaxed: permissions.relaxed && format.ty == Scalar::F32,
            assumes_no_nan: assumed.contains(FastMath::NOT_NAN),
            assumes_no_infinity: assumed.contains(FastMath::NOT_INF),
            ignores_zero_sign: assumed.contains(FastMath::NSZ),
        }
    }

    /// Whether both ends are normal numbers, and it cannot be NaN. Nothing here but rounding changes such a range.
    #[inline(always)]
    pub fn is_ordinary(self, x: Range) -> bool {
        (min(x.low.abs(), x.high.abs()) >= self.grid.least_normal)
            & (x.magnitude() <= self.grid.greatest)
            & !x.may_be_nan()
    }

    pub fn are_ordinary(self, column: &Ranges) -> bool {
        Ranges::all([column], lane!(|[x]| self.is_ordinary(x)))
    }

    /// Whether it is lost, or ordinary but for ends that are zero. Real data has many of those.
    #[inline(always)]
    fn is_plain(self, x: Range) -> bool {
        let [low, high] = [pick(x.low == 0.0, 1.0, x.low), pick(x.high == 0.0, 1.0, x.high)];
        self.is_ordinary(x.with_ends([low, high])) | x.is_lost()
    }

    /// The same without a rounding mode, and right only where a result turns out to be ordinary.
    #[inline(always)]
    pub fn on_normals(mut self) -> Self {
        (self.grid.assumes_normal, self.rounding) = (true, None);
        self
    }

    /// Makes `out` a function of the operands that rounds, and says whether all of it is ordinary. It is first tried
    /// on normal numbers alone.
    pub fn write<const K: usize>(
        self,
        operands: [&Ranges; K],
        out: &mut Ranges,
        function: impl Fn(Self, [Range; K]) -> Range + Copy,
    ) -> bool {
        self.write_testing(operands, out, function, lane!(|x| self.is_ordinary(x)))
    }

    /// The same with another test, which must fail wherever the first try may be wrong.
    pub fn write_testing<const K: usize>(
        self,
        operands: [&Ranges; K],
        out: &mut Ranges,
        function: impl Fn(Self, [Range; K]) -> Range + Copy,
        test: impl Fn(Range) -> bool + Copy,
    ) -> bool {
        out.resize(operands[0].len());
        let quick = lane!(|_, ranges| function(self.on_normals(), ranges));
        let is_promising =
            self.rounding.is_none() && operands.iter().all(|operand| self.is_ordinary(operand.get(0)));
        is_promising && out.update_testing(operands, quick, test) || {
            let general = lane!(|_, ranges| function(self.on_all(), ranges));
            out.update_testing(operands, general, test)
        }
    }

    /// The same, but so that the compiler knows that it assumes nothing.
    #[inline(always)]
    fn on_all(mut self) -> Self {
        self.grid.assumes_normal = false;
        self
    }

    /// Every correct rounding of its numbers.
    #[inline(always)]
    pub fn rounded(self, x: Range) -> Range {
        if self.grid.assumes_normal {
            return x.with_ends(self.grid.outward(x.ends()));
        }
        let (down, up) = (self.rounding.unwrap_or(Rounding::Rtn), self.rounding.unwrap_or(Rounding::Rtp));
        x.with_ends([self.grid.round(x.low, down), self.grid.round(x.high, up)])
    }

    /// Rounds a column, and says whether all of it is then ordinary. If it `keeps_exact`, the next step may be fused.
    pub fn round(self, column: &mut Ranges, keeps_exact: bool) -> bool {
        if self.rounding.is_none() {
            return self.round_outward(column);
        }
        let rounded = lane!(|x: Range, []: [Range; 0]| {
            // A result may count as subnormal before it is rounded.
            let zeros = Range::select(self.may_flush, self.flushed_to(x), Range::EMPTY);
            let may_cancel = (self.rounding == Some(Rounding::Rtn)) & (x.low == 0.0);
            let others = Range::select(keeps_exact, x, zeros);
            self.rounded(Range { low: pick(may_cancel, -0.0, x.low), ..x }).hull(others)
        });
        column.update_testing([], rounded, lane!(|x| self.is_ordinary(x)))
    }

    /// The same in both directions, whatever is declared.
    pub fn round_outward(self, column: &mut Ranges) -> bool {
        let is_ordinary = lane!(|x| self.is_ordinary(x));
        // Rounding outward to more floats first changes nothing.
        let outward = lane!(|floats: Self, x: Range| x.with_ends(floats.grid.outward(x.ends())));
        column.update_testing([], lane!(|x, []| outward(self.on_normals(), x)), is_ordinary)
            || !Ranges::all([column], lane!(|[x]| self.is_plain(x)))
                && column.update_testing([], lane!(|x, []| outward(self.on_all(), x)), is_ordinary)
    }

    /// The zeros that its subnormals flush to.
    #[inline(always)]
    fn flushed_to(self, x: Range) -> Range {
        let has_negative = (x.low < 0.0) & (x.high > -self.grid.least_normal);
        let has_positive = (x.high > 0.0) & (x.low < self.grid.least_normal);
        let low = pick(has_negative | !self.keeps_flushed_sign, -0.0, 0.0);
        let high = pick(has_positive | !self.keeps_flushed_sign, 0.0, -0.0);
        Range::select(has_negative | has_positive, Range::between(low, high), Range::EMPTY)
    }

    /// Whether an operand that is one value may be read as another, which is the zero of its sign or, if that
    /// `flips`, the other zero.
    #[inline(always)]
    pub fn reads_as_zero(self, x: Range, flips: bool) -> bool {
        let flushes = self.may_flush & (x.low != 0.0) & (x.low.abs() < self.grid.least_normal);
        flushes & !(flips & self.keeps_flushed_sign) | flips & self.ignores_zero_sign & (x.low == 0.0)
    }

    /// It, and the zeros that it may be flushed to.
    #[inline(always)]
    pub fn flushed(self, x: Range) -> Range {
        x.hull(Range::select(self.may_flush, self.flushed_to(x), Range::EMPTY))
    }

    /// The same inside a formula, whose range does not turn on the sign of a zero.
    #[inline(always)]
    pub fn flushed_unsigned(self, x: Range) -> Range {
        x.hull(Range::select(
            self.may_flush & self.flushed_to(x).has_numbers(),
            Range::between(0.0, 0.0),
            Range::EMPTY,
        ))
    }

    /// It, as far to either side as flushing may move it to one.
    #[inline(always)]
    pub fn flushed_or_mirrored(self, x: Range) -> Range {
        let limit = pick(
            self.may_flush & (x.least_magnitude() < self.grid.least_normal),
            self.grid.least_normal,
            0.0,
        );
        self.flushed(
            x.with_ends([x.low + max(min(x.low, -0.0), -limit), x.high + min(max(x.high, -0.0), limit)]),
        )
    }

    /// What an instruction may take an operand for, or make of a result once it is rounded.
    #[inline(always)]
    pub fn settled(self, x: Range, is_result: bool) -> Range {
        let narrowed = x.with_ends(self.grid.outward(x.ends()));
        let overflows = narrowed.has_infinity() & !x.has_infinity() | x.has_infinity() & !x.is_point();
        let x = Range::select(
            self.is_relaxed,
            narrowed.lost_if(overflows & !x.is_lost(), Cause::RELAXED_RANGE),
            x,
        );
        let x = self.flushed(x);
        let flushes = self.must_flush & is_result;
        let kept =
            lane!(|end: f64| pick(flushes & (end.abs() < self.grid.least_normal), 0f64.copysign(end), end));
        let x = x.with_ends([kept(x.low), kept(x.high)]);
        let zeros =
            Range::select(self.ignores_zero_sign & x.has_zero(), Range::between(-0.0, 0.0), Range::EMPTY);
        x.hull(zeros).lost_if(self.is_poison(x) & !x.is_lost(), Cause::SPECIALS)
    }

    /// Whether it may be a special value that is assumed not to occur.
    #[inline(always)]
    pub fn is_poison(self, x: Range) -> bool {
        self.assumes_no_nan & x.may_be_nan() | self.assumes_no_infinity & x.has_infinity()
    }

    /// Whether [`settled`](Self::settled) leaves every lane as it is.
    pub fn are_settled(self, column: &Ranges) -> bool {
        !self.is_relaxed && Ranges::all([column], lane!(|[x]: [Range; 1]| self.is_ordinary(x) | x.is_lost()))
    }

    pub fn settle(self, column: &mut Ranges, is_result: bool) {
        if self.is_relaxed {
            return column.update([], lane!(|x, []| self.on_all().settled(x, is_result)));
        }
        // All that can happen to a plain range is that an end which is zero gets the other sign.
        let with_zeros = lane!(|x: Range, []: [Range; 0]| {
            let flips = self.ignores_zero_sign | self.may_flush & !self.keeps_flushed_sign & (x.low < x.high);
            x.with_ends([
                pick(flips & (x.low == 0.0), -0.0, x.low),
                pick(flips & (x.high == 0.0), 0.0, x.high),
            ])
        });
        if !column.update_testing([], with_zeros, lane!(|x| self.is_plain(x))) {
            column.update([], lane!(|x, []| Self { is_relaxed: false, ..self }.settled(x, is_result)));
        }
    }
}

/// One line of Vulkan's precision tables.
#[derive(Clone, Copy, Default)]
struct Line {
    magnitudes: Ends,
    ulps: f64,
    ulps_per_unit: f64,
    absolute: f64,
}

impl Line {
    fn of(bound: &Bound) -> Self {
        let magnitudes = bound.domain.map_or([0.0, f64::INFINITY], |domain| domain.magnitudes);
        let line = Self { magnitudes, ..Self::default() };
        match bound.tolerance {
            Tolerance::Ulp { count, per_unit } => Self { ulps: count, ulps_per_unit: per_unit, ..line },
            Tolerance::Absolute { log2, exclusive } => {
                let limit = power_of_two(log2);
                Self { absolute: if exclusive { limit.next_down() } else { limit }, ..line }
            }
        }
    }

    /// Whether it covers some, and whether it covers all, of an operand's numbers.
    #[inline(always)]
    fn covers(self, x: Range) -> (bool, bool) {
        let ([least, most], nearest, furthest) = (self.magnitudes, x.least_magnitude(), x.magnitude());
        ((nearest <= most) & (furthest >= least), (nearest >= least) & (furthest <= most))
    }
}

/// The error bounds of a row.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// The first that covers an operand applies.
    lines: [Line; 2],
    /// The operand that a line's domain is about.
    pub operand: usize,
    /// The format whose ULP counts.
    unit: Grid,
    /// The error of a product with a reciprocal, relative to the quotient.
    relative: f64,
    /// The magnitude up to which a step of a formula is bounded. For f64 read as no less precise than f32, that is
    /// f32's: a formula that would overflow there promises nothing.
    pub limit: f64,
    /// Whether the ends of a bound round outward to floats.
    pub rounds_outward: bool,
}

impl Bounds {
    pub fn new(op: Op, format: &Format, permissions: &Permissions) -> Self {
        // Of f64 the specification says only that it is no less precise than f32.
        let is_like_f32 = format.ty == Scalar::F64 && permissions.allows_more_than_cts();
        let unit = if is_like_f32 { &Format::LIKE_F32 } else { format };
        let (bounds, grid) = (op.row().allowed.bounds[unit.index], Grid::of(unit));
        let mut lines = [&bounds[0], &bounds[bounds.len() - 1]].map(Line::of);
        let mut relative = 0.0;
        if op == Op::FDiv && permissions.allows_reciprocal {
            // The reciprocal has the row's own error and may round outward, and the product rounds again.
            relative = (lines[0].ulps + 2.0) * grid.epsilon * (1.0 + 8.0 * grid.epsilon);
            // Near the ends of the domain, it may overflow or be flushed.
            let [least, most] = lines[0].magnitudes;
            lines = [Line { magnitudes: [least * (1.0 + relative), most * (1.0 - relative)], ..lines[0] }; 2];
        }
        Self {
            lines,
            operand: bounds.iter().find_map(|bound| bound.domain).map_or(0, |domain| domain.operand),
            unit: grid,
            relative,
            limit: if is_like_f32 { f32::MAX.into() } else { format.greatest() },
            rounds_outward: permissions.rounds_bounds_outward(),
        }
    }

    /// Whether there is a bound for every number of the operand with a domain.
    #[inline(always)]
    pub fn cover(self, limited: Range) -> bool {
        self.lines[0].covers(limited).1 | self.lines[1].covers(limited).1
    }

    /// Whether no bound covers some finite number of that operand, other than zero.
    #[inline(always)]
    pub fn exclude(self, limited: Range) -> bool {
        !self.cover(limited) & !limited.is_one_special() & (limited.magnitude() > 0.0) & !limited.is_lost()
    }

    pub fn exclude_all(self, limited: &Ranges) -> bool {
        self.exclude(limited.get(0)) && Ranges::all([limited], lane!(|[x]| self.exclude(x)))
    }

    /// The greatest error for any values of the first operand and of the one with a domain, as a function of the
    /// true value's magnitude.
    #[inline(always)]
    pub fn error(self, first: Range, limited: Range) -> impl Fn(f64) -> f64 {
        let ([a, b], (some, all)) = (self.lines, self.lines[0].covers(limited));
        let growth = min(first.magnitude(), f64::MAX);
        let ulps = max(
            pick(some, a.ulps + a.ulps_per_unit * growth, 0.0),
            pick(all, 0.0, b.ulps + b.ulps_per_unit * growth),
        );
        let absolute = max(pick(some, a.absolute, 0.0), pick(all, 0.0, b.absolute));
        lane!(|exact: f64| max(absolute, ulps * self.unit.ulp(exact)))
    }

    /// The least error for any operands that have a bound, at a true value of this magnitude or more.
    #[inline(always)]
    pub fn least_error(self, exact: f64) -> f64 {
        let (ulp, [a, b]) = (self.unit.ulp(exact), self.lines);
        min(max(a.absolute, a.ulps * ulp), max(b.absolute, b.ulps * ulp))
    }

    /// How far results may pass each end of a range of true values. A value just inside the range reaches further
    /// than the end itself if it has the next binade's ULP.
    #[inline(always)]
    pub fn around(self, grid: Grid, exact: Range, first: Range, limited: Range) -> Ends {
        let error = self.error(first, limited);
        let (mut below, mut above) = (error(exact.low), error(exact.high));
        if grid.assumes_normal {
            // An infinite error is not ordinary, so the lane is tried again.
            above = pick(below == above, above, f64::INFINITY);
        } else {
            below = max(below, error(min(exact.low + 2.0 * below, exact.high)));
            above = max(above, error(max(exact.high - 2.0 * above, exact.low)));
        }
        [max(self.relative * exact.low.abs(), below), max(self.relative * exact.high.abs(), above)]
    }

    /// The floats that are at most these distances below and above two true values.
    #[inline(always)]
    pub fn floats_within(self, grid: Grid, [low, high]: Ends, [below, above]: Ends) -> Ends {
        let outward = self.rounds_outward;
        [grid.toward(sum(low, -below, !outward), !outward), grid.toward(sum(high, above, outward), outward)]
    }
}

/// The floats with these ends, where a zero has either sign. If the reals that they came from pass the greatest
/// float below or above, both that and infinity are among them.
#[inline(always)]
pub fn with_overflow(grid: Grid, [low, high]: Ends, [below, above]: [bool; 2]) -> Ends {
    if grid.assumes_normal {
        return [pick(below, f64::NEG_INFINITY, low), pick(above, f64::INFINITY, high)];
    }
    let (low, high) = (pick(low == 0.0, -0.0, low), pick(high == 0.0, 0.0, high));
    [
        pick(below, f64::NEG_INFINITY, lesser(low, grid.greatest)),
        pick(above, f64::INFINITY, greater(high, -grid.greatest)),
    ]
}
