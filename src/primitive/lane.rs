//! What lane functions take and give. Their Rust signatures say how to load and store a lane.

use num_traits::WrappingSub;

use crate::number::cpu::{Chunk, Cpu, LANES};
use crate::number::round::Real;
use crate::number::{AnyFloat, ConvertibleFloat, Element, Float, Rounding};

pub type Bits<E> = <E as Element>::Bits;

/// A float as a number in its working type. As a result it must be exact in `F`.
#[derive(Clone, Copy)]
pub struct Wide<F: AnyFloat>(pub F::Work);

/// A result from a quick method that does not always decide the rounding.
#[derive(Clone, Copy)]
pub struct Estimate<F: Float> {
    real: Real<F>,
    sure: bool,
}

impl<F: Float> Estimate<F> {
    /// `quick` where it is `sure`. Elsewhere the fallback asks `slow`, and any other CPU has the
    /// lane run again on the fallback.
    #[inline(always)]
    pub fn new<C: Cpu>(_: C, quick: Real<F>, sure: bool, slow: impl FnOnce() -> Real<F>) -> Self {
        if C::IS_FALLBACK && !sure { Self { real: slow(), sure: true } } else { Self { real: quick, sure } }
    }
}

/// What a lane function takes.
pub trait Operand: Copy {
    type Element: Element;
    /// Whether it is worth asking what the CPU can do.
    const IS_NUMBER: bool;

    /// Whether these bits need no step that most operands can do without.
    #[inline(always)]
    fn is_common(_: Bits<Self::Element>) -> bool {
        true
    }

    fn load(cpu: impl Cpu, element: Self::Element) -> Self;
    fn load_chunk(cpu: impl Cpu, chunk: &Chunk<Bits<Self::Element>>) -> impl Fn(usize) -> Self;
}

impl<E: Element> Operand for E {
    type Element = E;
    const IS_NUMBER: bool = false;

    #[inline(always)]
    fn load(_: impl Cpu, element: E) -> E {
        element
    }

    #[inline(always)]
    fn load_chunk(_: impl Cpu, chunk: &Chunk<E::Bits>) -> impl Fn(usize) -> E {
        move |lane| E::from_raw(chunk[lane])
    }
}

impl<F: AnyFloat> Operand for Wide<F> {
    type Element = F;
    const IS_NUMBER: bool = true;

    #[inline(always)]
    fn load(cpu: impl Cpu, element: F) -> Self {
        Self(element.widen(cpu))
    }

    #[inline(always)]
    fn load_chunk(cpu: impl Cpu, chunk: &Chunk<F::Bits>) -> impl Fn(usize) -> Self {
        let wide = F::widen_chunk(cpu, chunk);
        move |lane| Self(wide(lane))
    }
}

/// Defines a [`Wide`] operand that is common unless its magnitude's bits are in a range.
macro_rules! screened {
    ($(#[$doc:meta])* $name:ident<$float:ident>: rare if $applies:expr, in $start:expr, $end:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<F: Float>(pub F::Work);

        impl<$float: Float> Operand for $name<$float> {
            type Element = $float;
            const IS_NUMBER: bool = true;

            #[inline(always)]
            fn is_common(bits: $float::Bits) -> bool {
                let [start, end, sign] = [$start, $end, $float::SIGN_BIT].map($float::Bits::from_word);
                !$applies || (bits & !sign).wrapping_sub(&start) >= end - start
            }

            #[inline(always)]
            fn load(cpu: impl Cpu, element: $float) -> Self {
                Self(element.widen(cpu))
            }

            #[inline(always)]
            fn load_chunk(cpu: impl Cpu, chunk: &Chunk<$float::Bits>) -> impl Fn(usize) -> Self {
                let wide = $float::widen_chunk(cpu, chunk);
                move |lane| Self(wide(lane))
            }
        }
    };
}

screened! {
    /// The operand of a periodic function, which takes longer to reduce if it is 2^24 or more.
    Angle<F>: rare if F::MAX_EXPONENT >= 24, in (F::MAX_EXPONENT as u64 + 24) * F::LEAST_NORMAL_BITS, F::INFINITY_BITS
}

screened! {
    /// The operand of a square root, whose instruction is several times as slow on a subnormal.
    Radicand<F>: rare if !F::HAS_ROOM, in 1, F::LEAST_NORMAL_BITS
}

/// What a lane function gives.
pub trait Output: Copy {
    /// How it is stored once it is settled.
    type Settled: Stored;
    /// Whether rounding is so much of the work that a copy for each common direction pays.
    const BY_DIRECTION: bool = false;
    /// Whether it is so much work that a call into code compiled for this CPU pays.
    const IS_LONG: bool = false;

    fn settle(self, rounding: Rounding) -> Self::Settled;

    #[inline(always)]
    fn is_sure(self) -> bool {
        true
    }
}

impl<E: Element> Output for E {
    type Settled = E;

    #[inline(always)]
    fn settle(self, _: Rounding) -> E {
        self
    }
}

impl<F: Float> Output for Wide<F> {
    type Settled = Self;

    #[inline(always)]
    fn settle(self, rounding: Rounding) -> Self {
        Self(Real::<F>::exact(self.0).settle(rounding))
    }
}

impl<F: ConvertibleFloat> Output for Real<F> {
    type Settled = Wide<F>;
    const BY_DIRECTION: bool = F::TYPE.is_ieee();

    #[inline(always)]
    fn settle(self, rounding: Rounding) -> Wide<F> {
        Wide(Real::settle(self, if Self::BY_DIRECTION { rounding } else { Rounding::Rte }))
    }
}

impl<F: Float> Output for Estimate<F> {
    type Settled = Wide<F>;
    const IS_LONG: bool = true;

    #[inline(always)]
    fn settle(self, rounding: Rounding) -> Wide<F> {
        Wide(self.real.settle(rounding))
    }

    #[inline(always)]
    fn is_sure(self) -> bool {
        self.sure
    }
}

/// A result that only needs narrowing, if anything.
pub trait Stored: Operand {
    fn store(self, cpu: impl Cpu, rounding: Rounding) -> Self::Element;
    fn store_chunk(
        cpu: impl Cpu,
        lanes: impl FnMut(usize) -> Self,
        rounding: Rounding,
        out: &mut Chunk<Bits<Self::Element>>,
    );
}

impl<E: Element> Stored for E {
    #[inline(always)]
    fn store(self, _: impl Cpu, _: Rounding) -> E {
        self
    }

    #[inline(always)]
    fn store_chunk(_: impl Cpu, mut lanes: impl FnMut(usize) -> E, _: Rounding, out: &mut Chunk<E::Bits>) {
        *out = gather(
            #[inline(always)]
            |lane| lanes(lane).raw(),
        );
    }
}

impl<F: ConvertibleFloat> Stored for Wide<F> {
    #[inline(always)]
    fn store(self, cpu: impl Cpu, rounding: Rounding) -> F {
        F::narrow(cpu, self.0, rounding)
    }

    #[inline(always)]
    fn store_chunk(
        cpu: impl Cpu,
        mut lanes: impl FnMut(usize) -> Self,
        rounding: Rounding,
        out: &mut Chunk<F::Bits>,
    ) {
        F::narrow_chunk(
            cpu,
            &gather(
                #[inline(always)]
                |lane| lanes(lane).0,
            ),
            rounding,
            out,
        );
    }
}

/// The loop that the compiler turns into SIMD. `array::from_fn` would not always be inlined.
#[inline(always)]
pub fn gather<E: Element>(mut lanes: impl FnMut(usize) -> E) -> Chunk<E> {
    let mut chunk = [E::default(); LANES];
    let mut lane = 0;
    while lane < LANES {
        chunk[lane] = lanes(lane);
        lane += 1;
    }
    chunk
}
