//! Conversions, packs and bit casts, and the dot products that convert their operands.

use super::{
    encodings::Encoded,
    float::Float,
    format::Format,
    integer::{Integer, Sign},
    lanes::{defined, strict, vector},
};
use crate::number::{Component, Controls, Mode, Rounding, Scalar, Type, Undefined, Value};

pub(super) fn float_to_integer(from: Float, x: u64, to: Integer, sign: Sign) -> Component {
    // The cast truncates, and saturates far outside every width.
    let truncated = from.value(x) as i128;
    let fits = !from.format.is_nan(x) && to.holds(sign, truncated);
    if fits { Ok(to.wrap(truncated)) } else { Err(Undefined::ConversionRange) }
}

pub(super) fn quantize(x: u64) -> u64 {
    const MIN_NORMAL_F16: u64 = 0x3880_0000;
    let (half, single) = (Float::plain(Format::F16), Float::plain(Format::F32));
    if Format::F32.magnitude(x) < MIN_NORMAL_F16 {
        return Format::F32.sign(x);
    }
    single.narrow(half.widen(half.narrow(single.widen(x))))
}

/// The same bits as another type, with lower-numbered components in the lower bits.
pub(super) fn bitcast(value: &Value, to: Type) -> Value {
    let [from_width, to_width] = [value.ty(), to].map(|ty| ty.scalar().width() as usize);
    let bit = |at: usize| Ok(value.component(at / from_width)? >> (at % from_width) & 1);
    Value::from_fn(to, |index| {
        let bits = defined((0..to_width).map(|at| bit(index * to_width + at)))?;
        Ok(bits.iter().rev().fold(0, |word, bit| word << 1 | bit))
    })
}

/// Each component as a float of another type.
pub(super) fn floats(value: &Value, to: Scalar, controls: Controls) -> Value {
    let [from, to] = [value.ty().scalar(), to].map(|ty| Encoded { ty, controls });
    Value::from_fn(value.ty().with_scalar(to.ty), |index| Ok(to.write(from.read(value.component(index)?))))
}

/// The dot product of two vectors, plus any third operand, computed in the IEEE type `within`.
pub(super) fn float_dot(operands: &[Value], within: Scalar, to: Scalar, controls: Controls) -> Value {
    let float = Float::new(within.width(), controls);
    let operands: Vec<_> = operands.iter().map(|operand| floats(operand, within, controls)).collect();
    let mut total = float.dot(&operands[0], &operands[1]).component(0);
    if let Some(accumulator) = operands.get(2) {
        total = strict([total, accumulator.component(0)], |[sum, accumulator]| float.add(sum, accumulator));
    }
    floats(&Value::from_fn(within.into(), |_| total), to, controls)
}

/// What the fields of a packed 32-bit word stand for.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    /// Fractions of the largest integer of this type, computed under this f32 mode.
    Norm(Scalar, Mode),
    /// Half floats, which flush by these controls and round to nearest regardless.
    Half(Controls),
}

impl Packing {
    fn field(self) -> Scalar {
        match self {
            Self::Norm(ty, _) => ty,
            Self::Half(_) => Scalar::F16,
        }
    }

    pub fn pack(self, value: &Value) -> Value {
        let fields = value.ty().with_scalar(self.field());
        bitcast(&Value::from_fn(fields, |index| self.encode(value.component(index)?)), Scalar::U32.into())
    }

    pub fn unpack(self, word: &Value) -> Value {
        let fields = bitcast(word, vector(self.field(), 4 / self.field().size()));
        Value::from_fn(fields.ty().with_scalar(Scalar::F32), |index| self.decode(fields.component(index)?))
    }

    fn encode(self, x: u64) -> Component {
        let single = Float::plain(Format::F32);
        match self {
            Self::Half(controls) => Ok(half(controls).narrow(single.widen(x))),
            Self::Norm(..) if Format::F32.is_nan(x) => Ok(0),
            Self::Norm(ty, mode) => {
                let (field, sign, scale) = norm(ty);
                let product = Float { mode, ..single }.mul(clamp_norm(ty, x)?, scale);
                float_to_integer(single, single.whole(product, Rounding::Rte), field, sign)
            }
        }
    }

    fn decode(self, bits: u64) -> Component {
        let single = Float::plain(Format::F32);
        match self {
            Self::Half(controls) => Ok(single.narrow(half(controls).widen(bits))),
            Self::Norm(ty, mode) => {
                let (field, sign, scale) = norm(ty);
                clamp_norm(ty, Float { mode, ..single }.div(single.integer(field.read(sign, bits)), scale))
            }
        }
    }
}

fn half(controls: Controls) -> Float {
    Float { format: Format::F16, mode: Mode { rounding: Rounding::Rte, ..controls.f16 } }
}

/// How a normalised field is read, and the f32 of the integer that stands for 1.
fn norm(ty: Scalar) -> (Integer, Sign, u64) {
    let sign = if ty.is_signed() { Sign::Signed } else { Sign::Unsigned };
    let largest = ty.mask() >> u32::from(ty.is_signed());
    (Integer { width: ty.width() }, sign, Float::plain(Format::F32).integer(largest.into()))
}

fn clamp_norm(ty: Scalar, x: u64) -> Component {
    let single = Float::plain(Format::F32);
    single.clamp(x, single.integer(-i128::from(ty.is_signed())), single.integer(1))
}

pub(super) fn pack_double(words: &Value) -> Value {
    let double = bitcast(words, Scalar::F64.into());
    Value::from_fn(double.ty(), |_| match double.component(0)? {
        bits if Format::F64.is_finite(bits) => Ok(bits),
        _ => Err(Undefined::NotFinite),
    })
}

/// An integer dot product, which saturates if there is a third operand to accumulate.
pub(super) fn integer_dot(operands: &[Value], signs: [Sign; 2], to: Type) -> Value {
    let factors = [&operands[0], &operands[1]].map(|operand| match operand.ty().rows() {
        1 => bitcast(operand, vector(Scalar::U8, 4)),
        _ => *operand,
    });
    let factor = Integer { width: factors[0].ty().scalar().width() };
    let (result, sign) = (Integer { width: to.scalar().width() }, signs[0]);
    Value::from_fn(to, |_| {
        defined(factors.iter().flat_map(Value::components))?;
        let pairs = factors[0].bits()?.iter().zip(factors[1].bits()?);
        let products = pairs.map(|(&a, &b)| factor.read(signs[0], a).wrapping_mul(factor.read(signs[1], b)));
        let Some(accumulator) = operands.get(2) else {
            return Ok(result.wrap(products.fold(0, i128::wrapping_add)));
        };
        let fit = |n| if result.holds(sign, n) { Ok(n) } else { Err(Undefined::DotOverflow) };
        let sum = products.into_iter().try_fold(0, |sum, product| fit(sum + fit(product)?))?;
        Ok(result.saturate(sign, sum + result.read(sign, accumulator.component(0)?)))
    })
}
