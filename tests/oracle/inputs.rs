//! Operands that find faults: special values, rounding boundaries and seeded random ones.

use fastrand::Rng;
use floatfold::{Controls, Op, Scalar, Type, Undefined, Value, oracle};

const FLOATS: [Scalar; 6] =
    [Scalar::F16, Scalar::F32, Scalar::F64, Scalar::BF16, Scalar::F8E4M3, Scalar::F8E5M2];

/// A float type's fraction bits and exponent bias.
fn layout(ty: Scalar) -> (i64, i64) {
    match ty {
        Scalar::F16 => (10, 15),
        Scalar::F32 => (23, 127),
        Scalar::BF16 => (7, 127),
        Scalar::F8E4M3 => (3, 7),
        Scalar::F8E5M2 => (2, 15),
        _ => (52, 1023),
    }
}

/// The oracle's result for scalars of one type, or 0 where there is none.
fn compute(op: Op, ty: Scalar, operands: &[u64]) -> u64 {
    let operands: Vec<_> = operands.iter().map(|&bits| Value::from_bits(ty, bits)).collect();
    oracle::evaluate(op, &operands, None, Controls::default())[0].component(0).unwrap_or(0)
}

/// The float nearest to `x`.
fn nearest(ty: Scalar, x: f64) -> u64 {
    let x = Value::from_bits(Scalar::F64, x.to_bits());
    oracle::evaluate(Op::FConvert, &[x], Some(ty.into()), Controls::default())[0].component(0).unwrap()
}

/// The values at which instructions change their behaviour.
pub fn specials(ty: Scalar) -> Vec<u64> {
    let (width, sign) = (u64::from(ty.width()), 1 << (ty.width() - 1));
    if ty == Scalar::Bool || ty.is_float() && width <= 8 {
        return (0..=ty.mask()).collect();
    }
    if ty.is_integer() {
        let root = 1 << (width / 2);
        let positive =
            [0, 1, 2, 3, 7, 8, 16, 17, width - 1, width, width + 1, root - 1, root, sign / 2, sign - 1, sign];
        return positive.iter().flat_map(|&x| [x, x.wrapping_neg()]).collect();
    }
    let (fraction, bias) = layout(ty);
    let (normal, one) = (1 << fraction, (bias as u64) << fraction);
    let (infinity, whole) = (sign - normal, one + ((fraction as u64) << fraction));
    let mut positive = vec![0, 1, 2, normal / 2, normal - 1, normal, normal + 1, one - 1, one, one + 1];
    positive.extend([one - normal - 1, whole - 1, whole, whole + 1, infinity - normal, infinity - 1]);
    positive.extend([infinity, infinity + 1, infinity + normal / 2, sign - 1]);
    positive.extend([0.5, 1.5, 2.0, 2.5, 3.0, std::f64::consts::PI].map(|x| nearest(ty, x)));
    positive.iter().flat_map(|&x| [x, x | sign]).collect()
}

/// Every combination of special values for scalar operands, or `limit` random ones if there are more.
pub fn special_inputs(types: &[Type], limit: usize, rng: &mut Rng) -> Vec<Vec<Value>> {
    let lists: Vec<_> = types.iter().map(|ty| specials(ty.scalar())).collect();
    let count = lists.iter().fold(1usize, |count, list| count.saturating_mul(list.len()));
    let in_full = count <= limit && types.iter().all(|ty| ty.components() == 1);
    let input = |mut index: usize| {
        let operand = |(&ty, list): (&Type, &Vec<u64>)| {
            let digit = index % list.len();
            index /= list.len();
            Value::from_fn(ty, |_| Ok(list[if in_full { digit } else { rng.usize(..list.len()) }]))
        };
        types.iter().zip(&lists).map(operand).collect()
    };
    (0..if in_full { count } else { limit }).map(input).collect()
}

/// A source of random operands.
pub struct Generator(pub Rng);

impl Generator {
    /// Operands for `op`. Some are related, so that the result lies on or beside a rounding boundary.
    pub fn input(&mut self, op: Op, types: &[Type]) -> Vec<Value> {
        // Long formulas overflow or give NaN unless all their operands are moderate.
        let moderate = self.0.u8(..4) == 0 || (types[0].components() > 1 && self.0.bool());
        let mut operand = |&ty: &Type| Value::from_fn(ty, |_| Ok(self.component(op, ty.scalar(), moderate)));
        let mut operands: Vec<_> = types.iter().map(&mut operand).collect();
        if types.iter().all(|ty| ty.components() == 1) && types[0].scalar().is_ieee() && self.0.bool() {
            let mut bits: Vec<_> = operands.iter().map(|operand| operand.component(0).unwrap()).collect();
            self.relate(op, types[0].scalar(), &mut bits);
            operands = types.iter().zip(bits).map(|(ty, bits)| Value::from_bits(ty.scalar(), bits)).collect();
        }
        operands
    }

    /// Takes the value from one component.
    pub fn undefine(&mut self, operands: &mut [Value]) {
        let operand = &mut operands[self.0.usize(..operands.len())];
        let lost = self.0.usize(..operand.ty().components());
        *operand = Value::from_fn(operand.ty(), |i| {
            if i == lost { Err(Undefined::Operand) } else { operand.component(i) }
        });
    }

    fn component(&mut self, op: Op, ty: Scalar, moderate: bool) -> u64 {
        use Op::*;
        match op {
            // Ties of the scaled value.
            PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 if moderate => {
                let scale = self.pick(&[127, 255, 32767, 65535]);
                let tie = nearest(ty, (self.0.i64(-scale..scale) as f64 + 0.5) / scale as f64);
                self.nudge(tie)
            }
            _ if ty.is_float() && ty.width() <= 8 => self.0.u64(..),
            _ if ty.is_float() && moderate => {
                let exponent = self.0.i64(-3..=2);
                self.float_at(ty, exponent)
            }
            _ if ty.is_float() => self.float(ty),
            // Mostly indices that are in range, and the selector for no source.
            _ if op.is_move() && self.0.u8(..8) > 0 => {
                self.pick(&[0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, !0])
            }
            _ if moderate => self.0.u64(..=u64::from(ty.width() / 2)),
            _ => self.integer(ty),
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    /// The same bits or near neighbours.
    fn nudge(&mut self, bits: u64) -> u64 {
        bits.wrapping_add_signed(self.pick(&[0, 0, 0, 1, -1, 1, -1, 2, -2]))
    }

    /// `length` bits: random, sparse, one run of ones, or at a tie of some shorter precision.
    fn pattern(&mut self, length: i64) -> u64 {
        let (random, cut) = (self.0.u64(..), self.0.i64(0..length));
        let bits = match self.0.u8(..8) {
            0 | 1 => random,
            2 => 1 << cut | 1 << self.0.i64(0..length),
            3 => (1u64 << cut).wrapping_sub(1 << self.0.i64(0..length)),
            4 => self.nudge(0),
            5 => self.nudge(random << cut),
            _ => {
                let precision = layout(self.pick(&FLOATS)).0 + 1;
                self.nudge((random | 1) << if precision < length { length - precision } else { cut })
            }
        };
        bits & u64::MAX >> (64 - length)
    }

    fn integer(&mut self, ty: Scalar) -> u64 {
        let width = i64::from(ty.width());
        let magnitude = match self.0.u8(..6) {
            _ if width == 1 => return self.0.u64(..2),
            0 => self.0.u64(..),
            1 => self.0.u64(..=width as u64 + 1),
            // Exponents that reach across a float type.
            2 => {
                let (fraction, bias) = layout(self.pick(&FLOATS));
                self.0.u64(..=(2 * bias + fraction + 2) as u64)
            }
            _ => {
                let length = self.0.i64(1..width);
                1 << length | self.pattern(length)
            }
        };
        if self.0.u8(..3) == 0 { magnitude.wrapping_neg() } else { magnitude }
    }

    fn float(&mut self, ty: Scalar) -> u64 {
        let (fraction, bias) =
            layout(Some(self.pick(&FLOATS)).filter(|other| other.width() < ty.width()).unwrap_or(ty));
        let exponent = match self.0.u8(..8) {
            0 => return self.0.u64(..),
            1 => self.0.i64(-bias - fraction - 2..=2 - bias),
            2 => bias + self.0.i64(-1..=1),
            // The ends of the integer types.
            3 => self.pick(&[7, 8, 15, 16, 31, 32, 63, 64]) - self.0.i64(0..2),
            4 => self.0.i64(-bias..=bias),
            5 => self.0.i64(-8..8),
            _ => self.0.i64(-fraction - 3..=fraction + 3),
        };
        self.float_at(ty, exponent)
    }

    /// A float of either sign near 2 to this power, as far as the type reaches.
    fn float_at(&mut self, ty: Scalar, exponent: i64) -> u64 {
        let (fraction, bias) = layout(ty);
        let significand = 1 << fraction | self.pattern(fraction);
        let magnitude = match (exponent + bias).min(2 * bias) - 1 {
            field @ 0.. => ((field as u64) << fraction) + significand,
            below => (significand >> (-below).min(63)).max(1),
        };
        self.0.u64(..2) << (ty.width() - 1) | magnitude
    }

    /// A value at or near overflow, the least normal or the least subnormal.
    fn edge(&mut self, ty: Scalar) -> u64 {
        let (fraction, bias) = layout(ty);
        let exponent = self.pick(&[
            bias,
            1 - bias,
            -bias,
            1 - bias - fraction,
            3 - bias - fraction,
            1 - bias + fraction,
        ]);
        self.float_at(ty, exponent)
    }

    /// An addend that cancels `x`, or that lies near half of its last place or of a longer significand's.
    fn addend(&mut self, ty: Scalar, x: u64) -> u64 {
        let (fraction, bias) = layout(ty);
        let exponent = (x >> fraction) as i64 & (2 * bias + 1);
        match self.0.i64(-3..=2) {
            0 => self.nudge(x) ^ self.0.u64(..2) << (ty.width() - 1),
            steps => {
                let exponent = exponent - bias + steps * (fraction + 1) + self.0.i64(-1..=1);
                self.float_at(ty, exponent)
            }
        }
    }

    fn relate(&mut self, op: Op, ty: Scalar, bits: &mut [u64]) {
        use Op::*;
        let (edge, other) = (self.edge(ty), self.float(ty));
        let target = self.pick(&[edge, other]);
        match (op, bits) {
            (FAdd | FSub | Distance, [a, b]) => *b = self.addend(ty, *a),
            (FMul, [a, b]) => *b = self.nudge(compute(FDiv, ty, &[target, *a])),
            (FDiv | FRem | FMod | Atan2, [a, b]) => *a = self.nudge(compute(FMul, ty, &[target, *b])),
            (Fma | FmaKHR, [a, b, c]) => {
                match self.0.u8(..3) {
                    0 => *b = self.nudge(compute(FDiv, ty, &[edge, *a])),
                    // The product is often a tie, which only the addend breaks.
                    1 => *b = nearest(ty, self.pick(&[1.5, -3.0, 1.25])),
                    _ => {}
                }
                *c = self.addend(ty, compute(FMul, ty, &[*a, *b]));
            }
            (Sqrt, [x]) => *x = self.nudge(compute(FMul, ty, &[*x, *x])),
            (Pow, [x, y]) if self.0.bool() => {
                // (m^(2^k) * 2^(j * 2^k)) ^ (n / 2^k) is exact, and often a tie.
                let (roots, m) = (1 << self.0.u8(..3), self.0.u32(..1 << 13) >> self.0.u8(..13));
                let base = f64::from(m | 1) * 2f64.powi(self.0.i32(-30..10) >> self.0.u8(..4));
                *x = nearest(ty, base.powi(roots));
                *y = nearest(ty, f64::from(self.0.i32(-16..48) >> self.0.u8(..4)) / f64::from(roots));
            }
            (Pow, [x, y]) => {
                *x = compute(FAbs, ty, &[*x]);
                let logarithms = [compute(FAbs, ty, &[target]), *x].map(|x| compute(Log2, ty, &[x]));
                *y = self.nudge(compute(FDiv, ty, &logarithms));
            }
            (Ldexp, [x, exponent]) => {
                let field = |x: u64| (x >> layout(ty).0) as i64 & (2 * layout(ty).1 + 1);
                *exponent = (field(edge) - field(*x) + self.0.i64(-layout(ty).0 - 2..=2)) as u64;
            }
            (Exp, [x]) => *x = self.nudge(compute(Log, ty, &[compute(FAbs, ty, &[target])])),
            (Exp2, [x]) => *x = self.nudge(compute(Log2, ty, &[compute(FAbs, ty, &[target])])),
            (Sinh | Cosh, [x]) => *x = self.nudge(compute(Asinh, ty, &[target])),
            (Sin | Cos | Tan, [x]) => {
                let quarter_turns = self.0.u32(..) >> self.0.u8(..32);
                *x = self.nudge(nearest(ty, f64::from(quarter_turns) * std::f64::consts::FRAC_PI_2));
            }
            (_, [.., a, b]) => *b = self.nudge(*a),
            _ => {}
        }
    }
}
