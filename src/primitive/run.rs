//! Runs a lane function on one set of scalars, or over slices.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Alu;
use super::lane::{Bits, Operand, Output, Stored};
use crate::number::cpu::{Chunk, Cpu, Fallback, Host, LANES};
use crate::number::{Element, Level, Rounding};

type Finished<R> = <<R as Output>::Settled as Operand>::Element;
type Lanes<A> = Chunk<Bits<<A as Operand>::Element>>;

/// Runs `work` with the direction as a constant, if that `pays` and the direction is a common one.
#[inline(always)]
pub(super) fn by_direction<T>(pays: bool, rounding: Rounding, mut work: impl FnMut(Rounding) -> T) -> T {
    if !pays {
        return work(rounding);
    }
    match rounding {
        Rounding::Rte => work(Rounding::Rte),
        Rounding::Rtz => work(Rounding::Rtz),
        Rounding::Rtp | Rounding::Rtn => work(rounding),
    }
}

/// One result: from `quick` if the CPU has what it needs and it is sure, else from `fallback`.
#[inline(always)]
pub(super) fn one<A: Operand, B: Operand, C: Operand, R: Output>(
    (a, b, c): (A::Element, B::Element, C::Element),
    rounding: Rounding,
    quick: impl Fn(Alu<Host>, A, B, C) -> R,
    fallback: impl Fn(Alu<Fallback>, A, B, C) -> R,
) -> Finished<R> {
    #[cold]
    #[inline(never)]
    fn rarely<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    let in_full = move || {
        let result = fallback(
            Alu::new(Fallback, rounding, A::is_common(a.raw())),
            A::load(Fallback, a),
            B::load(Fallback, b),
            C::load(Fallback, c),
        );
        result.settle(rounding).store(Fallback, rounding)
    };
    if !(A::IS_NUMBER || R::Settled::IS_NUMBER) {
        return in_full();
    }
    if let Some(cpu) = Host::detect() {
        let element = match R::IS_LONG {
            true => cpu.enter(
                #[inline(always)]
                move || attempt(cpu, (a, b, c), rounding, quick),
            ),
            false => attempt(cpu, (a, b, c), rounding, quick),
        };
        if let Some(element) = element {
            return element;
        }
    }
    rarely(in_full)
}

#[inline(always)]
fn attempt<A: Operand, B: Operand, C: Operand, R: Output>(
    cpu: Host,
    (a, b, c): (A::Element, B::Element, C::Element),
    rounding: Rounding,
    quick: impl Fn(Alu<Host>, A, B, C) -> R,
) -> Option<Finished<R>> {
    by_direction(
        R::BY_DIRECTION,
        rounding,
        #[inline(always)]
        |rounding| {
            let alu = Alu::new(cpu, rounding, A::is_common(a.raw()));
            let result = quick(alu, A::load(cpu, a), B::load(cpu, b), C::load(cpu, c));
            if !result.is_sure() {
                return None;
            }
            Some(by_direction(
                R::IS_LONG,
                rounding,
                #[inline(always)]
                |rounding| result.settle(rounding).store(cpu, rounding),
            ))
        },
    )
}

/// The slices of one kernel call, as bytes. Each is aligned for its type, and `results` holds a
/// whole number of chunks, and no more lanes than any operand. An operand that the kernel does not
/// take repeats the first.
pub struct Columns<'a> {
    pub operands: [&'a [u8]; 3],
    pub results: &'a mut [u8],
    pub rounding: Rounding,
}

/// A lane function over slices.
pub type Kernel = fn(Level, Columns);

#[inline(always)]
pub(super) fn chunks<E: Element>(bytes: &[u8], count: usize) -> &[Chunk<E::Bits>] {
    &cast_slice(bytes).as_chunks().0[..count]
}

/// Every result: from `quick` a chunk at a time, and from `one` in chunks where that is not sure.
#[inline(always)]
pub(super) fn many<U: Cpu, A: Operand, B: Operand, C: Operand, R: Output>(
    cpu: U,
    Columns { operands: [a, b, c], results, rounding }: Columns,
    quick: impl Fn(Alu<U>, A, B, C) -> R,
    one: impl Fn(A::Element, B::Element, C::Element, Rounding) -> Finished<R>,
) {
    let results = cast_slice_mut::<_, Bits<Finished<R>>>(results).as_chunks_mut::<LANES>().0;
    let count = results.len();
    let (a, b, c) =
        (chunks::<A::Element>(a, count), chunks::<B::Element>(b, count), chunks::<C::Element>(c, count));
    by_direction(
        R::BY_DIRECTION,
        rounding,
        #[inline(always)]
        |rounding| {
            for index in 0..count {
                let (a, b, c, out) = (&a[index], &b[index], &c[index], &mut results[index]);
                // A constant in each call gives the common operands a loop without the further steps.
                let sure = match a.iter().fold(true, |all, &bits| all & A::is_common(bits)) {
                    true => chunk(Alu::new(cpu, rounding, true), (a, b, c), rounding, &quick, out),
                    false => chunk(Alu::new(cpu, rounding, false), (a, b, c), rounding, &quick, out),
                };
                if !sure {
                    redo(a, b, c, rounding, &one, out);
                }
            }
        },
    );
}

/// One chunk of results, and whether all are sure.
#[inline(always)]
fn chunk<U: Cpu, A: Operand, B: Operand, C: Operand, R: Output>(
    alu: Alu<U>,
    (a, b, c): (&Lanes<A>, &Lanes<B>, &Lanes<C>),
    rounding: Rounding,
    quick: &impl Fn(Alu<U>, A, B, C) -> R,
    out: &mut Lanes<R::Settled>,
) -> bool {
    let lanes = (A::load_chunk(alu.cpu, a), B::load_chunk(alu.cpu, b), C::load_chunk(alu.cpu, c));
    let mut sure = true;
    R::Settled::store_chunk(
        alu.cpu,
        #[inline(always)]
        |lane| {
            let result = (*quick)(alu, lanes.0(lane), lanes.1(lane), lanes.2(lane));
            sure &= result.is_sure();
            result.settle(rounding)
        },
        rounding,
        out,
    );
    sure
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
        #[inline(always)]
        pub fn $name<$($variable: $class),*>($($operand: $ty,)* rounding: Rounding) -> $result {
            $(let $unused = 0;)*
            run::one(
                ($($operand,)* $($unused,)*),
                rounding,
                #[inline(always)]
                |alu, $($operand,)* $($unused: u8,)*| alu.$name::<$($variable),*>($($operand),*),
                |alu, $($operand,)* $($unused: u8,)*| alu.$name::<$($variable),*>($($operand),*),
            )
        }

        fn $kernel<$($variable: $class),*>(level: Level, columns: Columns) {
            #[cfg(target_arch = "x86_64")]
            shortcut!($name, $result, level, columns);
            let one = |$($operand,)* $($unused: u8,)* rounding| $name::<$($variable),*>($($operand,)* rounding);
            on_level!(level, cpu => run::many(
                cpu,
                columns,
                #[inline(always)]
                |alu, $($operand,)* $($unused: u8,)*| alu.$name::<$($variable),*>($($operand),*),
                one,
            ))
        }
    };
}

pub(super) use entry_points;
