//! Operands and clocks.

use std::hint::black_box;
use std::time::{Duration, Instant};

use floatfold::{Batch, Column, ColumnMut, Controls, Element, Float, Level, Op, Scalar, Type, typed};

/// The number of operands: too many for a branch predictor to learn, few enough for the L2 cache.
pub const COUNT: usize = 16_384;

/// What the operands look like.
#[derive(Clone, Copy, PartialEq)]
pub enum Data {
    /// Every bit pattern is as likely.
    RandomBits,
    /// Positive or negative, with magnitudes spread from 2^-4 to 2^4.
    Ordinary,
    /// Half are subnormal, and the others ordinary.
    Subnormal,
}

impl Data {
    pub fn name(self) -> &'static str {
        ["random bits", "ordinary", "subnormal"][self as usize]
    }

    /// The bits of `COUNT` values.
    pub fn words(self, ty: Scalar, seed: u64) -> Vec<u64> {
        fn chosen<F: Float>(ordinary: f64, subnormal: Option<u64>) -> u64 {
            let rounded = typed::f_convert::<f64, F>(ordinary, Controls::default()).word();
            subnormal.map_or(rounded, |bits| bits & (F::SIGN_BIT | (F::LEAST_NORMAL_BITS - 1)))
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let mut next = || {
            let ordinary = (random.f64() * 8.0 - 4.0).exp2() * if random.bool() { 1.0 } else { -1.0 };
            let subnormal = (self == Self::Subnormal && random.bool()).then(|| random.u64(..));
            match (self, ty) {
                (Self::RandomBits, _) => random.u64(..) & ty.mask(),
                (_, Scalar::F16) => chosen::<floatfold::f16>(ordinary, subnormal),
                (_, Scalar::F32) => chosen::<f32>(ordinary, subnormal),
                (_, Scalar::F64) => chosen::<f64>(ordinary, subnormal),
                _ => random.u64(..) & ty.mask(),
            }
        };
        (0..COUNT).map(|_| next()).collect()
    }

    /// `COUNT` values, none of them negative if `positive`.
    pub fn floats<F: Float>(self, seed: u64, positive: bool) -> Vec<F> {
        let mask = if positive && self != Self::RandomBits { !F::SIGN_BIT } else { u64::MAX };
        self.words(F::TYPE, seed).into_iter().map(|word| F::from_word(word & mask)).collect()
    }
}

/// Nanoseconds per item in the fastest of repeated runs, which other load on the machine disturbs least.
pub fn fastest(items: usize, mut work: impl FnMut()) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || start.elapsed() < Duration::from_millis(15) {
        let run = Instant::now();
        work();
        (best, runs) = (best.min(run.elapsed()), runs + 1);
    }
    best.as_secs_f64() * 1e9 / items as f64
}

/// Nanoseconds per call. Each result is kept, so the calls cannot merge into SIMD.
#[inline(never)]
pub fn per_call<A: Copy, R>(operands: &[[A; 3]], call: impl Fn([A; 3]) -> R) -> f64 {
    fastest(operands.len(), || {
        for &each in black_box(operands) {
            black_box(call(each));
        }
    })
}

/// Nanoseconds per lane of a batch over `columns`, whose result is a scalar of type `R`.
pub fn per_lane<A: Element, R: Element>(op: Op, columns: &[Vec<A>], controls: Controls, level: Level) -> f64 {
    let types = vec![Type::from(A::TYPE); columns.len()];
    let mut batch = Batch::new(op, &types, Some(R::TYPE.into()), controls).unwrap().with_level(level);
    let operands: Vec<_> = columns.iter().map(|column| Column::from(&column[..])).collect();
    let mut results = Vec::from_iter((0..COUNT).map(|_| R::default()));
    fastest(COUNT, || _ = black_box(batch.run(&operands, &mut [ColumnMut::from(&mut results[..])]).unwrap()))
}

/// Three columns as rows.
pub fn rows<A: Copy>(columns: &[Vec<A>]) -> Vec<[A; 3]> {
    (0..COUNT).map(|lane| [0, 1, 2].map(|column| columns[column % columns.len()][lane])).collect()
}

/// Prints the geometric mean and the least of some ratios.
pub fn summarise(what: &str, ratios: &[f64]) {
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let least = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    println!("{what}: geometric mean {mean:.1}x, least {least:.1}x, over {} cells", ratios.len());
}
