//! Integer instructions, computed in `i128` and then cut to their width.

use crate::number::{Component, Controls, Undefined};

/// One integer width. Its methods take and give zero-extended bits.
#[derive(Clone, Copy)]
pub(super) struct Integer {
    pub width: u32,
}

/// How an instruction reads an operand's bits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

use Sign::{Signed, Unsigned};

impl Integer {
    #[inline]
    pub fn read(self, sign: Sign, x: u64) -> i128 {
        let spare = 64 - self.width;
        if sign == Signed { ((x << spare) as i64 >> spare).into() } else { x.into() }
    }

    /// The low bits of a number.
    #[inline]
    pub fn wrap(self, n: i128) -> u64 {
        n as u64 & u64::MAX >> (64 - self.width)
    }

    #[inline]
    pub fn holds(self, sign: Sign, n: i128) -> bool {
        self.read(sign, self.wrap(n)) == n
    }

    pub fn saturate(self, sign: Sign, n: i128) -> u64 {
        let least = if sign == Signed { -1 << (self.width - 1) } else { 0 };
        self.wrap(n.clamp(least, least + (1 << self.width) - 1))
    }

    /// The wrapped value of `exact`, unless a decoration forbids the wrapping.
    #[inline]
    pub fn decorated(self, controls: Controls, exact: impl Fn(Sign) -> i128) -> Component {
        if controls.no_signed_wrap && !self.holds(Signed, exact(Signed)) {
            Err(Undefined::SignedWrap)
        } else if controls.no_unsigned_wrap && !self.holds(Unsigned, exact(Unsigned)) {
            Err(Undefined::UnsignedWrap)
        } else {
            Ok(self.wrap(exact(Unsigned)))
        }
    }

    /// SNegate and SAbs, which only NoSignedWrap can decorate.
    pub fn signed_result(self, controls: Controls, exact: i128) -> Component {
        self.decorated(Controls { no_unsigned_wrap: false, ..controls }, |_| exact)
    }

    /// The whole product. Only two large unsigned 64-bit factors wrap, into the sign bit.
    #[inline]
    pub fn product(self, sign: Sign, a: u64, b: u64) -> i128 {
        self.read(sign, a).wrapping_mul(self.read(sign, b))
    }

    /// The low half of a number, then the high half.
    #[inline]
    pub fn halves(self, n: i128) -> [u64; 2] {
        [self.wrap(n), self.wrap(n >> self.width)]
    }

    /// A quotient or remainder, where the division is defined.
    #[inline]
    pub fn divide(self, sign: Sign, a: u64, b: u64, part: impl Fn(i128, i128) -> i128) -> Component {
        match (self.read(sign, a), self.read(sign, b)) {
            (_, 0) => Err(Undefined::DivisionByZero),
            (a, -1) if !self.holds(sign, -a) => Err(Undefined::DivisionOverflow),
            (a, b) => Ok(self.wrap(part(a, b))),
        }
    }

    /// The distance of a shift, where it is defined.
    #[inline]
    pub fn distance(self, shift: u64) -> Result<u32, Undefined> {
        if shift < u64::from(self.width) { Ok(shift as u32) } else { Err(Undefined::ShiftRange) }
    }

    pub fn clamp(self, sign: Sign, operands: [u64; 3]) -> Component {
        let [x, low, high] = operands.map(|x| self.read(sign, x));
        if low > high { Err(Undefined::BoundsReversed) } else { Ok(self.wrap(x.max(low).min(high))) }
    }

    /// Ones in a bit field.
    fn field(self, offset: u64, count: u64) -> Component {
        if i128::from(offset) + i128::from(count) > i128::from(self.width) {
            return Err(Undefined::BitFieldRange);
        }
        Ok(self.wrap(((1 << count) - 1) << offset))
    }

    pub fn insert(self, [base, insert, offset, count]: [u64; 4]) -> Component {
        let field = self.field(offset, count)?;
        Ok(base & !field | self.wrap(i128::from(insert).wrapping_shl(offset as u32)) & field)
    }

    pub fn extract(self, sign: Sign, [base, offset, count]: [u64; 3]) -> Component {
        let field = base & self.field(offset, count)?;
        Ok(if count == 0 { 0 } else { self.wrap(Self { width: count as u32 }.read(sign, field >> offset)) })
    }

    /// The positions of the set bits, from the lowest up.
    pub fn ones(self, x: u64) -> impl DoubleEndedIterator<Item = u32> {
        (0..self.width).filter(move |bit| x >> bit & 1 == 1)
    }

    /// A bit's position, or all ones for none.
    pub fn position(self, bit: Option<u32>) -> u64 {
        self.wrap(bit.map_or(-1, i128::from))
    }

    /// The highest bit that differs from the sign, which is 0 for an unsigned operand.
    pub fn most_significant(self, sign: Sign, x: u64) -> u64 {
        self.position(self.ones(if self.read(sign, x) < 0 { !x } else { x }).next_back())
    }
}

/// The remainder with the sign of `b`.
#[inline]
pub(super) fn modulo(a: i128, b: i128) -> i128 {
    let remainder = a % b;
    if remainder != 0 && (remainder < 0) != (b < 0) { remainder + b } else { remainder }
}
