//! Results do not depend on the flush and rounding bits that the caller has set.

use std::arch::asm;
use std::hint::black_box;

use floatfold::{Batch, Controls, Evaluator, Level, Op, Scalar, Value, evaluate};

/// Flush to zero, subnormals are zero, round toward zero.
const HOSTILE: u32 = 0x1f80 | 0x8040 | 0x6000;
const EXCEPTION_FLAGS: u32 = 0x3f;

/// Sets MXCSR, and gives what it was.
fn exchange(new: u32) -> u32 {
    let mut old = 0;
    // SAFETY: only integer code and the calls under test run before the test puts the old value back.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
    old
}

fn under_hostile_bits<R>(work: impl FnOnce() -> R) -> R {
    under(HOSTILE, work)
}

fn under<R>(bits: u32, work: impl FnOnce() -> R) -> R {
    let saved = exchange(bits);
    let result = black_box(black_box(work)());
    assert_eq!(exchange(saved) & !EXCEPTION_FLAGS, bits, "the caller's bits are put back");
    result
}

#[test]
fn evaluation_ignores_and_restores_the_callers_bits() {
    // A subnormal operand and result; then a sum that rounds up.
    let (a, b, sums) = ([1, 0x3f80_0000], [2, 0x33c0_0000], [3, 0x3f80_0001]);
    for lane in 0..2 {
        let operands = [a[lane], b[lane]].map(|bits| Value::from_bits(Scalar::F32, bits.into()));
        let sum = under_hostile_bits(|| evaluate(Op::FAdd, &operands, None, Controls::default()));
        assert_eq!(sum.unwrap()[0].component(0), Ok(sums[lane].into()));
    }
    let (a, b) = (a.map(f32::from_bits), b.map(f32::from_bits));
    for level in Level::available() {
        let mut results = [0f32; 2];
        under_hostile_bits(|| {
            let mut batch = Batch::new(Op::FAdd, &[Scalar::F32.into(); 2], None, Controls::default())
                .unwrap()
                .with_level(level);
            batch.run(&[a[..].into(), b[..].into()], &mut [results.as_mut_slice().into()]).unwrap();
        });
        assert_eq!(results.map(f32::to_bits), sums);
    }
}

#[test]
fn constants_of_the_table_and_of_text_ignore_the_callers_bits() {
    // 180/pi and 0.1 both round up to f32.
    let mut degrees = [0f32];
    under_hostile_bits(|| {
        let mut batch = Batch::new(Op::Degrees, &[Scalar::F32.into()], None, Controls::default()).unwrap();
        batch.run(&[[1f32][..].into()], &mut [degrees.as_mut_slice().into()]).unwrap();
    });
    assert_eq!(degrees[0].to_bits(), 0x4265_2ee1);
    let tenth = under_hostile_bits(|| Value::parse("0.1", Scalar::F32.into()));
    assert_eq!(tenth.unwrap().component(0), Ok(0x3dcc_cccd));
}

/// The quick calls do not read the register, so each of its bits must show on its own.
#[test]
fn each_bit_alone_is_noticed() {
    // A subnormal sum, one that rounds up, and one that rounds down.
    let (a, b, sums) =
        ([1, 0x3f80_0000, 0x3f80_0000], [2, 0x33c0_0000, 0x3300_0000], [3, 0x3f80_0001, 0x3f80_0000]);
    let (scalar, vector) = (Scalar::F32.into(), "f32x3".parse().unwrap());
    let [one, three] =
        [scalar, vector].map(|ty| Evaluator::new(Op::FAdd, &[ty; 2], None, Controls::default()).unwrap());
    for bits in [0x40, 0x2000, 0x4000, 0x6000, 0x8000].map(|bits| 0x1f80 | bits) {
        let (operands, mut found) =
            ([a, b].map(|words| Value::from_fn(vector, |index| Ok(words[index]))), [0; 3]);
        let sum = under(bits, || evaluate(Op::FAdd, &operands, None, Controls::default()));
        under(bits, || three.run([a, b].as_flattened(), &mut found)).unwrap();
        assert_eq!((sum.unwrap()[0].bits(), found), (Ok(&sums[..]), sums), "{bits:#x}");
        for lane in 0..3 {
            let (operands, mut found) =
                ([a[lane], b[lane]].map(|word| Value::from_bits(Scalar::F32, word)), [0]);
            let sum = under(bits, || evaluate(Op::FAdd, &operands, None, Controls::default()));
            under(bits, || one.run(&[a[lane], b[lane]], &mut found)).unwrap();
            assert_eq!((sum.unwrap()[0].component(0), found[0]), (Ok(sums[lane]), sums[lane]), "{bits:#x}");
        }
    }
}
