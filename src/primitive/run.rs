//! Runs a lane function on one set of scalars, or over slices.
//!
//! A lane function's Rust signature says how its operands are loaded and its result is stored.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::number::cpu::{Chunk, Cpu, Host, LANES, Thorough};
use crate::number::round::Real;
use crate::number::{Element, Float, Level, Rounding};

type Bits<E> = <E as Element>::Bits;

/// A float as a number in its working type. As a result it must be exact in `F`.
#[derive(Clone, Copy)]
pub struct Wide<F: Float>(pub F::Work);

/// A result from a quick method that does not always decide the rounding.
#[derive(Clone, Copy)]
pub struct Estimate<F: Float> {
    real: Real<F>,
    sure: bool,
}

impl<F: Float> Estimate<F> {
    /// `quick` where it is `sure`. Elsewhere a thorough CPU asks `slow`, and any other has the lane
    /// run again on a thorough one.
    #[inline(always)]
    pub fn new<C: Cpu>(_: C, quick: Real<F>, sure: bool, slow: impl FnOnce() -> Real<F>) -> Self {
        if C::THOROUGH && !sure { Self { real: slow(), sure: true } } else { Self { real: quick, sure } }
    }
}

/// What a lane function takes.
pub trait Operand: Copy {
    type Element: Element;
    /// Whether it is worth asking what the CPU can do.
    const IS_NUMBER: bool;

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

impl<F: Float> Operand for Wide<F> {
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

/// What a lane function gives.
pub trait Output: Copy {
    /// How it is stored once it is settled.
    type Settled: Stored;
    /// Whether rounding is so much of the work that a copy for each common direction pays.
    const BY_DIRECTION: bool = false;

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

impl<F: Float> Output for Real<F> {
    type Settled = Wide<F>;
    const BY_DIRECTION: bool = true;

    #[inline(always)]
    fn settle(self, rounding: Rounding) -> Wide<F> {
        Wide(Real::settle(self, rounding))
    }
}

impl<F: Float> Output for Estimate<F> {
    type Settled = Wide<F>;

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

impl<F: Float> Stored for Wide<F> {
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
fn gather<E: Element>(mut lanes: impl FnMut(usize) -> E) -> Chunk<E> {
    let mut chunk = [E::default(); LANES];
    let mut lane = 0;
    while lane < LANES {
        chunk[lane] = lanes(lane);
        lane += 1;
    }
    chunk
}

type Finished<R> = <<R as Output>::Settled as Operand>::Element;

/// Runs `work` with the direction as a constant, where that pays and the direction is a common one.
#[inline(always)]
fn by_direction<R: Output, T>(rounding: Rounding, mut work: impl FnMut(Rounding) -> T) -> T {
    if !R::BY_DIRECTION {
        return work(rounding);
    }
    match rounding {
        Rounding::Rte => work(Rounding::Rte),
        Rounding::Rtz => work(Rounding::Rtz),
        Rounding::Rtp | Rounding::Rtn => work(rounding),
    }
}

/// One result: from `quick` if the CPU has what it needs and it is sure, else from `thorough`.
#[inline(always)]
pub fn one<A: Operand, B: Operand, C: Operand, R: Output>(
    (a, b, c): (A::Element, B::Element, C::Element),
    rounding: Rounding,
    quick: impl Fn(Host, A, B, C) -> R,
    thorough: impl Fn(A, B, C) -> R,
) -> Finished<R> {
    #[cold]
    #[inline(never)]
    fn rarely<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    let in_full = move || {
        let result = thorough(A::load(Thorough, a), B::load(Thorough, b), C::load(Thorough, c));
        result.settle(rounding).store(Thorough, rounding)
    };
    if !(A::IS_NUMBER || R::Settled::IS_NUMBER) {
        return in_full();
    }
    if let Some(cpu) = Host::detect() {
        let (element, sure) = by_direction::<R, _>(
            rounding,
            #[inline(always)]
            |rounding| {
                let result = quick(cpu, A::load(cpu, a), B::load(cpu, b), C::load(cpu, c));
                (result.settle(rounding).store(cpu, rounding), result.is_sure())
            },
        );
        if sure {
            return element;
        }
    }
    rarely(in_full)
}

/// The slices of one kernel call, as bytes. Each is aligned for its type, and `results` holds a
/// whole number of chunks. An operand that the kernel does not take repeats the first.
pub struct Columns<'a> {
    pub operands: [&'a [u8]; 3],
    pub results: &'a mut [u8],
    pub rounding: Rounding,
}

/// A lane function over slices.
pub type Kernel = fn(Level, Columns);

#[inline(always)]
fn chunks<E: Element>(bytes: &[u8], count: usize) -> &[Chunk<E::Bits>] {
    &cast_slice(bytes).as_chunks().0[..count]
}

/// Every result: from `quick` a chunk at a time, and from `one` in chunks where that is not sure.
#[inline(always)]
pub fn many<A: Operand, B: Operand, C: Operand, R: Output>(
    cpu: impl Cpu,
    Columns { operands: [a, b, c], results, rounding }: Columns,
    quick: impl Fn(A, B, C) -> R,
    one: impl Fn(A::Element, B::Element, C::Element, Rounding) -> Finished<R>,
) {
    let results = cast_slice_mut::<_, Bits<Finished<R>>>(results).as_chunks_mut::<LANES>().0;
    let count = results.len();
    let (a, b, c) =
        (chunks::<A::Element>(a, count), chunks::<B::Element>(b, count), chunks::<C::Element>(c, count));
    by_direction::<R, _>(
        rounding,
        #[inline(always)]
        |rounding| {
            for index in 0..count {
                let (a, b, c, out) = (&a[index], &b[index], &c[index], &mut results[index]);
                let lanes = (A::load_chunk(cpu, a), B::load_chunk(cpu, b), C::load_chunk(cpu, c));
                let mut sure = true;
                R::Settled::store_chunk(
                    cpu,
                    #[inline(always)]
                    |lane| {
                        let result = quick(lanes.0(lane), lanes.1(lane), lanes.2(lane));
                        sure &= result.is_sure();
                        result.settle(rounding)
                    },
                    rounding,
                    out,
                );
                if !sure {
                    redo(a, b, c, rounding, &one, out);
                }
            }
        },
    );
}

#[inline(never)]
fn redo<A: Element, B: Element, C: Element, R: Element>(
    a: &Chunk<A::Bits>,
    b: &Chunk<B::Bits>,
    c: &Chunk<C::Bits>,
    rounding: Rounding,
    one: impl Fn(A, B, C, Rounding) -> R,
    out: &mut Chunk<R::Bits>,
) {
    for lane in 0..LANES {
        out[lane] = one(A::from_raw(a[lane]), B::from_raw(b[lane]), C::from_raw(c[lane]), rounding).raw();
    }
}

/// Defines a lane function's scalar form and its kernel. Operands that it lacks are bytes, unread.
macro_rules! entry_points {
    (
        $name:ident, $kernel:ident, <$($variable:ident: $class:ident),*>
        ($($operand:ident: $ty:ty),*) $(unused $unused:ident)* -> $result:ty
    ) => {
        #[inline]
        pub fn $name<$($variable: $class),*>($($operand: $ty,)* rounding: Rounding) -> $result {
            $(let $unused = 0;)*
            run::one(
                ($($operand,)* $($unused,)*),
                rounding,
                #[inline(always)]
                |cpu, $($operand,)* $($unused: u8,)*| Alu(cpu).$name::<$($variable),*>($($operand),*),
                |$($operand,)* $($unused: u8,)*| Alu(Thorough).$name::<$($variable),*>($($operand),*),
            )
        }

        fn $kernel<$($variable: $class),*>(level: Level, columns: Columns) {
            let one = |$($operand,)* $($unused: u8,)* rounding| $name::<$($variable),*>($($operand,)* rounding);
            on_level!(level, cpu => run::many(
                cpu,
                columns,
                #[inline(always)]
                |$($operand,)* $($unused: u8,)*| Alu(cpu).$name::<$($variable),*>($($operand),*),
                one,
            ))
        }
    };
}

pub(super) use entry_points;
