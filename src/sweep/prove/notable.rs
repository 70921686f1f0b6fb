//! The values at which a particular rule is most likely to break: its constants and its conversions' ties.

use super::rule::Rule;
use crate::eval::direct::Direct;
use crate::eval::formula::Origin;
use crate::eval::{Op, evaluate};
use crate::job::mix;
use crate::number::{Controls, Scalar, Undefined, Value, environment};

/// Bits, and their type.
type Number = (Scalar, u64);

/// The number as a value of another type, rounded to nearest, if that type can hold it.
fn convert((from, bits): Number, to: Scalar, is_signed: bool) -> Option<u64> {
    let op = match (from.is_float(), to.is_float(), is_signed) {
        _ if from.signless() == to.signless() => return Some(bits),
        (true, true, _) => Op::FConvert,
        (true, false, true) => Op::ConvertFToS,
        (true, false, false) => Op::ConvertFToU,
        (false, true, true) => Op::ConvertSToF,
        (false, true, false) => Op::ConvertUToF,
        (false, false, true) => Op::SConvert,
        (false, false, false) => Op::UConvert,
    };
    let results = evaluate(op, &[Value::from_bits(from, bits)], Some(to.into()), Controls::default());
    results.ok()?[0].component(0).ok()
}

/// The values of type `to` that a conversion or a bitcast turns into the number, or nearly so.
fn counterparts(number: Number, to: Scalar) -> impl Iterator<Item = u64> {
    let converted = [true, false].into_iter().filter_map(move |is_signed| convert(number, to, is_signed));
    converted.chain((number.0.width() == to.width()).then_some(number.1))
}

/// Each value once, where it first stands.
fn distinct(values: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut seen = rustc_hash::FxHashSet::default();
    values.into_iter().filter(|&value| seen.insert(value)).collect()
}

/// The values, their negations, and the neighbours of all those up to `reach` steps away.
pub fn surround(values: &[u64], ty: Scalar, reach: i64) -> Vec<u64> {
    let negate = |bits: u64| if ty.is_float() { bits ^ 1 << (ty.width() - 1) } else { bits.wrapping_neg() };
    let signed = values.iter().copied().chain(values.iter().map(|&bits| negate(bits)));
    distinct(
        signed.flat_map(|bits| (-reach..=reach).map(move |step| bits.wrapping_add_signed(step) & ty.mask())),
    )
}

/// Values of type `from` that lie halfway between two neighbours of the float type `to`, the threshold of
/// overflow among them. If `to` has up to 16 bits these are all; else there are eight for each exponent.
fn float_ties(from: Scalar, to: Scalar) -> Vec<Number> {
    let value = |bits| convert((to, bits), Scalar::F64, true).map_or(f64::NAN, f64::from_bits);
    let low_bits = if to.width() <= 16 { 0 } else { to.width() - 12 };
    let lows = |high: u64| [0, 1, 2, !1, !0, mix(high), mix(!high), mix(high << 12)];
    let lower_ends = (0..1 << (to.width() - 1 - low_bits))
        .flat_map(|high| lows(high).map(|low| high << low_bits | low & ((1 << low_bits) - 1)));
    let tie = |bits: u64| {
        let (lower, upper) = (Some(value(bits)).filter(|lower| lower.is_finite())?, value(bits + 1));
        let gap = if upper.is_finite() { upper - lower } else { lower - value(bits - 1) };
        if from.is_float() {
            return Some((Scalar::F64, (lower + gap / 2.0).to_bits()));
        }
        let tie = (lower as u64).checked_add(gap as u64 / 2)?;
        (gap >= 2.0 && tie <= from.mask()).then_some((from.signless(), tie))
    };
    distinct(lower_ends).into_iter().filter_map(tie).collect()
}

/// The halves around each power of two, where rounding to a whole number ties or an integer type ends.
fn whole_ties() -> Vec<Number> {
    let around = |power| [-1.5, -1.0, -0.5, 0.0, 0.5, 1.5].map(|offset| libm::scalbn(1.0, power) + offset);
    (0..=64).flat_map(around).map(|tie| (Scalar::F64, tie.to_bits())).collect()
}

impl Rule {
    /// Its literals, and the calls on literals alone, as values of type `ty`.
    pub fn constants(&self, ty: Scalar) -> Vec<u64> {
        let unknown = vec![Err(Undefined::Operand); self.inputs.len()];
        let lanes = environment::with_defaults(|| self.run(&mut Direct, &unknown, Controls::default()));
        let types = self.terms.iter().flat_map(|term| term.lanes().map(|_| term.ty.scalar()));
        let known = types.zip(lanes).filter_map(|(ty, lane)| Some((ty, lane.ok()?)));
        distinct(known.flat_map(|number| counterparts(number, ty)))
    }

    /// The positive operands at which its conversions are tied between two results.
    pub fn ties(&self) -> Vec<Number> {
        let (mut narrowings, mut rounds_to_whole) = (Vec::new(), false);
        for term in self.terms.iter() {
            let Origin::Call(call) = &term.origin else { continue };
            let (from, ty) = (call.operands[0].1.scalar(), term.ty.scalar());
            let to = match call.instance.op {
                op if op.converts_to_float() && (from.is_integer() || ty.width() <= from.width()) => ty,
                op if op.rounds_through_f16() => Scalar::F16,
                op => {
                    rounds_to_whole |=
                        matches!(op, Op::ConvertFToS | Op::ConvertFToU | Op::Round | Op::RoundEven);
                    continue;
                }
            };
            if !narrowings.contains(&(from, to)) {
                narrowings.push((from, to));
            }
        }
        let ties = environment::with_defaults(|| {
            Vec::from_iter(narrowings.into_iter().flat_map(|(from, to)| float_ties(from, to)))
        });
        [ties, if rounds_to_whole { whole_ties() } else { Vec::new() }].concat()
    }
}

/// The numbers as values of type `ty`.
pub fn as_type(numbers: &[Number], ty: Scalar) -> Vec<u64> {
    let through_bits = |&(from, bits): &Number| {
        // A variable may reach a conversion through a bitcast to the float of its width.
        let float = Scalar::float(ty.width()).filter(|_| from.is_float());
        counterparts((from, bits), ty).chain(float.and_then(|float| convert((from, bits), float, true)))
    };
    distinct(numbers.iter().flat_map(through_bits))
}
