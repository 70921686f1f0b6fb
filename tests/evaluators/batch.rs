//! The batch path's handling of slices.

use floatfold::eval::ColumnError;
use floatfold::{Batch, Controls, Level, Op, Scalar, Undefined};

fn division(level: Level) -> Batch {
    Batch::new(Op::UDiv, &[Scalar::U32.into(); 2], None, Controls::default()).unwrap().with_level(level)
}

#[test]
fn any_length_and_alignment_is_filled_and_nothing_beyond() {
    let dividends: Vec<u32> = (0..20_000).map(|lane| lane * 7919).collect();
    let divisors: Vec<u32> = (0..20_000).map(|lane| lane % 5).collect();
    for mut batch in Level::available().map(division) {
        for (start, length) in [(0, 0), (1, 1), (0, 63), (3, 64), (0, 65), (5, 19_000), (0, 4096), (2, 7)] {
            let (range, mut results) = (start..start + length, vec![u32::MAX; 20_000]);
            let operands = [dividends[range.clone()].into(), divisors[range.clone()].into()];
            let undefined = batch.run(&operands, &mut [(&mut results[range.clone()]).into()]).unwrap();
            for (lane, &result) in results.iter().enumerate() {
                let quotient = dividends[lane].checked_div(divisors[lane]);
                assert_eq!(result, if range.contains(&lane) { quotient.unwrap_or(0) } else { u32::MAX });
                if range.contains(&lane) {
                    assert_eq!(
                        undefined.get(0, lane - start),
                        quotient.is_none().then_some(Undefined::DivisionByZero)
                    );
                }
            }
            assert_eq!(undefined.is_empty(), !divisors[range].contains(&0));
        }
    }
}

#[test]
fn unfit_columns_are_refused() {
    let (mut batch, two, mut results) = (division(Level::default()), [1u32; 2], [0u32; 2]);
    let mut run = |operands: &[_]| batch.run(operands, &mut [results.as_mut_slice().into()]).err();
    assert_eq!(run(&[two[..].into(), two[..1].into()]), Some(ColumnError::Lengths(2, 1)));
    assert!(matches!(run(&[two[..].into()]), Some(ColumnError::Types { .. })));
    assert!(matches!(run(&[two[..].into(), [1f32; 2][..].into()]), Some(ColumnError::Types { .. })));
    assert_eq!(run(&[two[..].into(), [1i32; 2][..].into()]), None);
}
