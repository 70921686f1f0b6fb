//! Integers and bits. Everything wraps, and what SPIR-V leaves undefined gives some value.

use std::hint::select_unpredictable;

use super::Alu;
use crate::number::cpu::Cpu;
use crate::number::{Element, Int};

impl<C: Cpu> Alu<C> {
    #[inline(always)]
    pub fn select<T: Element>(self, condition: bool, a: T, b: T) -> T {
        T::from_raw(select_unpredictable(condition, a.raw(), b.raw()))
    }

    #[inline(always)]
    pub fn and<L: Element>(self, a: L, b: L) -> L {
        L::from_raw(a.raw() & b.raw())
    }

    #[inline(always)]
    pub fn or<L: Element>(self, a: L, b: L) -> L {
        L::from_raw(a.raw() | b.raw())
    }

    #[inline(always)]
    pub fn xor<L: Element>(self, a: L, b: L) -> L {
        L::from_raw(a.raw() ^ b.raw())
    }

    #[inline(always)]
    pub fn same<L: Element>(self, a: L, b: L) -> bool {
        a.raw() == b.raw()
    }

    #[inline(always)]
    pub fn below<I: Int>(self, a: I, b: I) -> bool {
        a.raw() < b.raw()
    }

    #[inline(always)]
    pub fn signed_below<I: Int>(self, a: I, b: I) -> bool {
        a.signed_word() < b.signed_word()
    }

    #[inline(always)]
    pub fn plus<I: Int>(self, a: I, b: I) -> I {
        a.wrapping_add(&b)
    }

    #[inline(always)]
    pub fn minus<I: Int>(self, a: I, b: I) -> I {
        a.wrapping_sub(&b)
    }

    #[inline(always)]
    pub fn times<I: Int>(self, a: I, b: I) -> I {
        a.wrapping_mul(&b)
    }

    /// The upper half of the unsigned product.
    #[inline(always)]
    pub fn times_high<I: Int>(self, a: I, b: I) -> I {
        I::from_word(match I::TYPE.width() {
            64 => ((u128::from(a.word()) * u128::from(b.word())) >> 64) as u64,
            width => (a.word() * b.word()) >> width,
        })
    }

    /// The unsigned quotient. A divisor of 0 counts as 1.
    #[inline(always)]
    pub fn quotient<I: Int>(self, a: I, b: I) -> I {
        let (a, b) = (a.word(), b.word().max(1));
        // CPUs divide only floats in SIMD. With bits to spare, rounding never reaches the next integer.
        // SAFETY: the quotient lies from 0 to `a`, so it fits the type that it is cast to.
        I::from_word(unsafe {
            match I::TYPE.width() {
                64 => a / b,
                32 => (f64::from(a as u32) / f64::from(b as u32)).to_int_unchecked::<u32>().into(),
                _ => (f32::from(a as u16) / f32::from(b as u16)).to_int_unchecked::<i32>() as u64,
            }
        })
    }

    /// The count is taken modulo the width, as in the other shifts.
    #[inline(always)]
    pub fn shift_left<I: Int>(self, x: I, count: I) -> I {
        x.unsigned_shl(shift_count(count))
    }

    #[inline(always)]
    pub fn shift_right<I: Int>(self, x: I, count: I) -> I {
        x.unsigned_shr(shift_count(count))
    }

    #[inline(always)]
    pub fn signed_shift_right<I: Int>(self, x: I, count: I) -> I {
        x.signed_shr(shift_count(count))
    }

    #[inline(always)]
    pub fn count_ones<I: Int>(self, x: I) -> I {
        I::from_word(x.count_ones().into())
    }

    #[inline(always)]
    pub fn leading_zeros<I: Int>(self, x: I) -> I {
        I::from_word(x.leading_zeros().into())
    }

    #[inline(always)]
    pub fn reverse_bits<I: Int>(self, x: I) -> I {
        x.reverse_bits()
    }
}

#[inline(always)]
fn shift_count<I: Int>(count: I) -> u32 {
    count.word() as u32 % I::TYPE.width()
}
