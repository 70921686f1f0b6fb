//! What each opcode means. The match is exhaustive, so a row without an arm does not build.

use super::{
    convert::{self, Packing},
    encodings::Encoded,
    exact::Real,
    float::{Float, exactly},
    format::Format,
    integer::{
        self, Integer,
        Sign::{Signed, Unsigned},
    },
    lanes::{defined, vector},
    moves,
};
use crate::{
    eval::Op,
    number::{Controls, Rounding, Scalar, Type, Undefined, Value},
};

/// Something to do with an opcode's arm: apply it to one set of operands, or run it in a loop.
pub(super) trait Evaluation: Sized {
    type Output;

    fn controls(&self) -> Controls;

    /// The type of an operand's components.
    fn scalar(&self, operand: usize) -> Scalar;

    /// The result type, for the opcodes whose operands do not decide it.
    fn to(&self) -> Type;

    /// The arm works on each component alone. A scalar operand among vectors serves every component.
    fn each<const N: usize, L: Lane>(self, lane: impl Fn([u64; N]) -> L) -> Self::Output;

    /// The arm works on whole values.
    fn whole(self, function: impl FnOnce(&[Value], Self) -> Value) -> Self::Output;
}

/// The results of a component-wise arm.
#[derive(PartialEq)]
pub(super) enum Yield {
    Number,
    Truth,
    /// Two numbers of one type.
    Pair,
    /// A number and a 32-bit exponent.
    WithExponent,
}

/// What a component-wise arm can return.
pub(super) trait Lane {
    const YIELD: Yield;

    fn bits(self) -> Result<[u64; 2], Undefined>;
}

macro_rules! lanes {
    ($($Type:ty: $kind:ident, |$x:ident| $bits:expr;)*) => {$(
        impl Lane for $Type {
            const YIELD: Yield = Yield::$kind;

            #[inline]
            fn bits(self) -> Result<[u64; 2], Undefined> {
                let $x = self;
                Ok($bits)
            }
        }
    )*};
}

lanes! {
    u64: Number, |x| [x, 0];
    bool: Truth, |x| [x.into(), 0];
    [u64; 2]: Pair, |x| x;
    (u64, i32): WithExponent, |x| [x.0, x.1 as u64];
}

impl<L: Lane> Lane for Result<L, Undefined> {
    const YIELD: Yield = L::YIELD;

    #[inline]
    fn bits(self) -> Result<[u64; 2], Undefined> {
        self?.bits()
    }
}

/// Hands `op`'s arm to `e`.
pub(super) fn apply<E: Evaluation>(op: Op, e: E) -> E::Output {
    let controls = e.controls();
    let (f, n) = (Float::new(e.scalar(0).width(), controls), Integer { width: e.scalar(0).width() });
    let (signed, unsigned) = (move |x| n.read(Signed, x), move |x| n.read(Unsigned, x));
    let from = Encoded { ty: e.scalar(0), controls };
    let to_float = |e: &E| Encoded { ty: e.to().scalar(), controls };
    let to_integer = |e: &E| Integer { width: e.to().scalar().width() };
    match op {
        Op::FAdd => e.each(|[a, b]| f.add(a, b)),
        Op::FSub => e.each(|[a, b]| f.sub(a, b)),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => e.each(|[a, b]| f.mul(a, b)),
        Op::FDiv => e.each(|[a, b]| f.div(a, b)),
        Op::FRem => e.each(|[a, b]| f.rem(a, b)),
        Op::FMod => e.each(|[a, b]| f.modulo(a, b)),
        Op::Fma | Op::FmaKHR => e.each(|[a, b, c]| f.fma(a, b, c)),
        Op::Sqrt => e.each(|[x]| f.sqrt(x)),
        Op::InverseSqrt => e.each(|[x]| f.inverse_sqrt(x)),
        Op::FNegate => e.each(|[x]| f.negate(x)),
        Op::FAbs => e.each(|[x]| f.abs(x)),
        Op::FSign => e.each(|[x]| f.sign(x)),

        Op::Round | Op::RoundEven => e.each(|[x]| f.whole(x, Rounding::Rte)),
        Op::Trunc => e.each(|[x]| f.whole(x, Rounding::Rtz)),
        Op::Ceil => e.each(|[x]| f.whole(x, Rounding::Rtp)),
        Op::Floor => e.each(|[x]| f.whole(x, Rounding::Rtn)),
        Op::Fract => e.each(|[x]| f.fract(x)),
        Op::Modf | Op::ModfStruct => e.each(|[x]| f.modf(x)),
        Op::Frexp | Op::FrexpStruct => e.each(|[x]| f.frexp(x)),
        Op::Ldexp => {
            let exponent = Integer { width: e.scalar(1).width() };
            e.each(|[x, power]| f.ldexp(x, exponent.read(Signed, power)))
        }

        Op::FMin | Op::NMin => e.each(move |[a, b]| f.pick(a, i64::lt, b)),
        Op::FMax | Op::NMax => e.each(move |[a, b]| f.pick(a, i64::gt, b)),
        Op::FClamp | Op::NClamp => e.each(|[x, low, high]| f.clamp(x, low, high)),
        Op::Step => e.each(move |[edge, x]| f.step(edge, x)),
        Op::SmoothStep => e.each(|[edge0, edge1, x]| f.smooth_step(edge0, edge1, x)),
        Op::FMix => e.each(|[x, y, a]| f.mix(x, y, a)),

        Op::IsNan => e.each(|[x]| f.format.is_nan(x)),
        Op::IsInf => e.each(|[x]| f.format.is_infinite(x)),
        Op::FOrdEqual => e.each(move |[a, b]| f.ordered(a, i64::eq, b)),
        Op::FOrdNotEqual => e.each(move |[a, b]| f.ordered(a, i64::ne, b)),
        Op::FOrdLessThan => e.each(move |[a, b]| f.ordered(a, i64::lt, b)),
        Op::FOrdLessThanEqual => e.each(move |[a, b]| f.ordered(a, i64::le, b)),
        Op::FOrdGreaterThan => e.each(move |[a, b]| f.ordered(a, i64::gt, b)),
        Op::FOrdGreaterThanEqual => e.each(move |[a, b]| f.ordered(a, i64::ge, b)),
        Op::FUnordEqual => e.each(move |[a, b]| f.unordered(a, i64::eq, b)),
        Op::FUnordNotEqual => e.each(move |[a, b]| f.unordered(a, i64::ne, b)),
        Op::FUnordLessThan => e.each(move |[a, b]| f.unordered(a, i64::lt, b)),
        Op::FUnordLessThanEqual => e.each(move |[a, b]| f.unordered(a, i64::le, b)),
        Op::FUnordGreaterThan => e.each(move |[a, b]| f.unordered(a, i64::gt, b)),
        Op::FUnordGreaterThanEqual => e.each(move |[a, b]| f.unordered(a, i64::ge, b)),

        Op::Radians => e.each(|[x]| f.radians(x)),
        Op::Degrees => e.each(|[x]| f.degrees(x)),
        Op::Sin => e.each(|[x]| f.apply(x, Real::sin_round)),
        Op::Cos => e.each(|[x]| f.apply(x, Real::cos_round)),
        Op::Tan => e.each(|[x]| f.apply(x, Real::tan_round)),
        Op::Asin => e.each(|[x]| f.apply(x, Real::asin_round)),
        Op::Acos => e.each(|[x]| f.apply(x, Real::acos_round)),
        Op::Atan => e.each(|[x]| f.apply(x, Real::atan_round)),
        Op::Sinh => e.each(|[x]| f.apply(x, Real::sinh_round)),
        Op::Cosh => e.each(|[x]| f.apply(x, Real::cosh_round)),
        Op::Tanh => e.each(|[x]| f.apply(x, Real::tanh_round)),
        Op::Asinh => e.each(|[x]| f.apply(x, Real::asinh_round)),
        Op::Acosh => e.each(|[x]| f.apply(x, Real::acosh_round)),
        Op::Atanh => e.each(|[x]| f.atanh(x)),
        Op::Exp => e.each(|[x]| f.apply(x, Real::exp_round)),
        Op::Exp2 => e.each(|[x]| f.apply(x, Real::exp2_round)),
        Op::Log => e.each(|[x]| f.apply(x, Real::ln_round)),
        Op::Log2 => e.each(|[x]| f.apply(x, Real::log2_round)),
        Op::Pow => e.each(|[x, y]| f.pow(x, y)),
        Op::Atan2 => e.each(|[y, x]| f.atan2(y, x)),

        // SPIR-V asks bfloat16 for at least binary32's accuracy, and exempts it from the modes.
        Op::Dot | Op::FDot2MixAcc16VALVE if from.ty == Scalar::BF16 => {
            e.whole(|x, _| convert::float_dot(x, Scalar::F64, Scalar::BF16, Controls::default()))
        }
        Op::Dot => e.whole(|x, _| f.dot(&x[0], &x[1])),
        Op::FDot2MixAcc16VALVE => e.whole(|x, _| convert::float_dot(x, Scalar::F16, Scalar::F16, controls)),
        Op::FDot2MixAcc32VALVE | Op::FDot4MixAcc32VALVE => {
            e.whole(|x, _| convert::float_dot(x, Scalar::F32, Scalar::F32, controls))
        }
        Op::VectorTimesMatrix => e.whole(|x, _| f.row_times_matrix(&x[0], &x[1])),
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => e.whole(|x, _| f.product(&x[0], &x[1])),
        Op::OuterProduct => e.whole(|x, _| f.outer_product(&x[0], &x[1])),
        Op::Determinant => e.whole(|x, _| f.determinant(&x[0])),
        Op::MatrixInverse => e.whole(|x, _| f.inverse(&x[0])),
        Op::Length => e.whole(|x, _| f.length(&x[0])),
        Op::Distance => e.whole(|x, _| f.distance(&x[0], &x[1])),
        Op::Cross => e.whole(|x, _| f.cross(&x[0], &x[1])),
        Op::Normalize => e.whole(|x, _| f.normalize(&x[0])),
        Op::FaceForward => e.whole(|x, _| f.face_forward(&x[0], &x[1], &x[2])),
        Op::Reflect => e.whole(|x, _| f.reflect(&x[0], &x[1])),
        Op::Refract => e.whole(|x, _| f.refract(&x[0], &x[1], &convert::floats(&x[2], from.ty, controls))),

        Op::FConvert => {
            let to = to_float(&e);
            e.each(|[x]| to.write(from.read(x)))
        }
        Op::ConvertSToF | Op::ConvertUToF => {
            let (to, sign) = (to_float(&e), if op == Op::ConvertSToF { Signed } else { Unsigned });
            e.each(|[x]| to.write(exactly(n.read(sign, x))))
        }
        Op::ConvertFToS | Op::ConvertFToU => {
            let (to, sign) = (to_integer(&e), if op == Op::ConvertFToS { Signed } else { Unsigned });
            let double = Float::plain(Format::F64);
            e.each(|[x]| convert::float_to_integer(double, double.narrow(from.read(x)), to, sign))
        }
        Op::SConvert | Op::UConvert => {
            let (to, sign) = (to_integer(&e), if op == Op::SConvert { Signed } else { Unsigned });
            e.each(|[x]| to.wrap(n.read(sign, x)))
        }
        Op::QuantizeToF16 => e.each(|[x]| convert::quantize(x)),
        Op::Bitcast => e.whole(|x, e| convert::bitcast(&x[0], e.to())),
        Op::BitcastExtractEXT => {
            let count = e.to().scalar().width().into();
            e.each(|[base, offset]| n.extract(Unsigned, [base, offset, count]))
        }

        Op::PackSnorm4x8 => e.whole(|x, _| Packing::Norm(Scalar::I8, controls.f32).pack(&x[0])),
        Op::PackUnorm4x8 => e.whole(|x, _| Packing::Norm(Scalar::U8, controls.f32).pack(&x[0])),
        Op::PackSnorm2x16 => e.whole(|x, _| Packing::Norm(Scalar::I16, controls.f32).pack(&x[0])),
        Op::PackUnorm2x16 => e.whole(|x, _| Packing::Norm(Scalar::U16, controls.f32).pack(&x[0])),
        Op::PackHalf2x16 => e.whole(|x, _| Packing::Half(controls).pack(&x[0])),
        Op::PackDouble2x32 => e.whole(|x, _| convert::pack_double(&x[0])),
        Op::UnpackSnorm4x8 => e.whole(|x, _| Packing::Norm(Scalar::I8, controls.f32).unpack(&x[0])),
        Op::UnpackUnorm4x8 => e.whole(|x, _| Packing::Norm(Scalar::U8, controls.f32).unpack(&x[0])),
        Op::UnpackSnorm2x16 => e.whole(|x, _| Packing::Norm(Scalar::I16, controls.f32).unpack(&x[0])),
        Op::UnpackUnorm2x16 => e.whole(|x, _| Packing::Norm(Scalar::U16, controls.f32).unpack(&x[0])),
        Op::UnpackHalf2x16 => e.whole(|x, _| Packing::Half(controls).unpack(&x[0])),
        Op::UnpackDouble2x32 => e.whole(|x, _| convert::bitcast(&x[0], vector(Scalar::U32, 2))),

        Op::SNegate => e.each(|[x]| n.signed_result(controls, -signed(x))),
        Op::SAbs => e.each(|[x]| n.signed_result(controls, signed(x).abs())),
        Op::SSign => e.each(|[x]| n.wrap(signed(x).signum())),
        Op::IAdd => e.each(move |[a, b]| n.decorated(controls, |sign| n.read(sign, a) + n.read(sign, b))),
        Op::ISub => e.each(move |[a, b]| n.decorated(controls, |sign| n.read(sign, a) - n.read(sign, b))),
        Op::IMul => e.each(move |[a, b]| n.decorated(controls, |sign| n.product(sign, a, b))),
        Op::UDiv => e.each(move |[a, b]| n.divide(Unsigned, a, b, |a, b| a / b)),
        Op::SDiv => e.each(move |[a, b]| n.divide(Signed, a, b, |a, b| a / b)),
        Op::UMod => e.each(move |[a, b]| n.divide(Unsigned, a, b, |a, b| a % b)),
        Op::SRem => e.each(move |[a, b]| n.divide(Signed, a, b, |a, b| a % b)),
        Op::SMod => e.each(move |[a, b]| n.divide(Signed, a, b, integer::modulo)),
        Op::IAddCarry => e.each(move |[a, b]| n.halves(unsigned(a) + unsigned(b))),
        Op::ISubBorrow => e.each(move |[a, b]| [n.wrap(unsigned(a) - unsigned(b)), u64::from(a < b)]),
        Op::UMulExtended => e.each(move |[a, b]| n.halves(n.product(Unsigned, a, b))),
        Op::SMulExtended => e.each(move |[a, b]| n.halves(n.product(Signed, a, b))),
        Op::UMin => e.each(|[a, b]| a.min(b)),
        Op::UMax => e.each(|[a, b]| a.max(b)),
        Op::SMin => e.each(move |[a, b]| if signed(a) < signed(b) { a } else { b }),
        Op::SMax => e.each(move |[a, b]| if signed(a) > signed(b) { a } else { b }),
        Op::UClamp => e.each(|operands| n.clamp(Unsigned, operands)),
        Op::SClamp => e.each(|operands| n.clamp(Signed, operands)),
        Op::SDot | Op::SDotAccSat => e.whole(|x, e| convert::integer_dot(x, [Signed, Signed], e.to())),
        Op::UDot | Op::UDotAccSat => e.whole(|x, e| convert::integer_dot(x, [Unsigned, Unsigned], e.to())),
        Op::SUDot | Op::SUDotAccSat => e.whole(|x, e| convert::integer_dot(x, [Signed, Unsigned], e.to())),

        Op::IEqual | Op::LogicalEqual => e.each(|[a, b]| a == b),
        Op::INotEqual | Op::LogicalNotEqual => e.each(|[a, b]| a != b),
        Op::ULessThan => e.each(|[a, b]| a < b),
        Op::ULessThanEqual => e.each(|[a, b]| a <= b),
        Op::UGreaterThan => e.each(|[a, b]| a > b),
        Op::UGreaterThanEqual => e.each(|[a, b]| a >= b),
        Op::SLessThan => e.each(move |[a, b]| signed(a) < signed(b)),
        Op::SLessThanEqual => e.each(move |[a, b]| signed(a) <= signed(b)),
        Op::SGreaterThan => e.each(move |[a, b]| signed(a) > signed(b)),
        Op::SGreaterThanEqual => e.each(move |[a, b]| signed(a) >= signed(b)),

        Op::Not | Op::LogicalNot => e.each(|[x]| n.wrap(!unsigned(x))),
        Op::BitwiseAnd | Op::LogicalAnd => e.each(|[a, b]| a & b),
        Op::BitwiseOr | Op::LogicalOr => e.each(|[a, b]| a | b),
        Op::BitwiseXor => e.each(|[a, b]| a ^ b),
        Op::Any | Op::All => e.whole(|x, _| {
            let holds = |bits: Vec<u64>| if op == Op::Any { bits.contains(&1) } else { !bits.contains(&0) };
            Value::from_fn(Scalar::Bool.into(), |_| Ok(holds(defined(x[0].components())?).into()))
        }),
        Op::ShiftLeftLogical => e.each(move |[base, shift]| {
            n.distance(shift).and_then(|shift| n.decorated(controls, |sign| n.read(sign, base) << shift))
        }),
        Op::ShiftRightLogical => e.each(move |[base, shift]| n.distance(shift).map(|shift| base >> shift)),
        Op::ShiftRightArithmetic => {
            e.each(move |[base, shift]| n.distance(shift).map(|shift| n.wrap(signed(base) >> shift)))
        }
        Op::BitFieldInsert => e.each(|operands| n.insert(operands)),
        Op::BitFieldSExtract => e.each(|operands| n.extract(Signed, operands)),
        Op::BitFieldUExtract => e.each(|operands| n.extract(Unsigned, operands)),
        Op::BitReverse => e.each(|[x]| n.ones(x).map(|bit| 1 << (n.width - 1 - bit)).sum::<u64>()),
        Op::BitCount => e.each(|[x]| n.ones(x).count() as u64),
        Op::FindILsb => e.each(|[x]| n.position(n.ones(x).next())),
        Op::FindSMsb => e.each(|[x]| n.most_significant(Signed, x)),
        Op::FindUMsb => e.each(|[x]| n.most_significant(Unsigned, x)),

        Op::Select => e.whole(|x, _| moves::select(&x[0], &x[1], &x[2])),
        Op::CopyObject | Op::CopyLogical => e.whole(|x, _| x[0]),
        Op::CompositeConstruct => e.whole(|x, e| moves::construct(x, e.to())),
        Op::CompositeExtract | Op::VectorExtractDynamic => e.whole(|x, _| moves::extract(&x[0], &x[1..])),
        Op::CompositeInsert => e.whole(|x, _| moves::insert(&x[0], &x[1], &x[2..])),
        Op::VectorInsertDynamic => e.whole(|x, _| moves::insert(&x[1], &x[0], &x[2..])),
        Op::VectorShuffle => e.whole(|x, _| moves::shuffle(&x[0], &x[1], &x[2])),
        Op::Transpose => e.whole(|x, _| moves::transpose(&x[0])),
    }
}
