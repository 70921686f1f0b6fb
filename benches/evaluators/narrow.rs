//! Batch conversions between f32 and the narrow formats, beside a copy of the f32 array.

use std::hint::black_box;

use floatfold::{Batch, Controls, ConvertibleFloat, Element, Level, Op, bf16, f8e4m3, f8e5m2};

use crate::measure::{COUNT, Data, fastest};

fn convert<A: Element, B: Element>(from: &[A], to: &mut [B], level: Level) -> f64 {
    let batch = Batch::new(Op::FConvert, &[A::TYPE.into()], Some(B::TYPE.into()), Controls::default());
    let mut batch = batch.unwrap().with_level(level);
    fastest(from.len(), || _ = black_box(batch.run(&[from.into()], &mut [(&mut *to).into()]).unwrap()))
}

fn both_ways<F: ConvertibleFloat>(floats: &[f32]) {
    let (mut narrow, mut wide) = (vec![F::default(); floats.len()], floats.to_vec());
    let copy = fastest(floats.len(), || black_box(&mut wide).copy_from_slice(floats));
    for level in Level::available() {
        let (down, up) = (convert(floats, &mut narrow, level), convert(&narrow, &mut wide, level));
        println!("{:>10}{down:>10.3}{up:>10.3}{copy:>10.3}  {} on {level}", floats.len(), F::TYPE);
    }
}

pub fn run() {
    println!("{:>10}{:>10}{:>10}{:>10}  ns an element", "elements", "from f32", "to f32", "copy");
    for count in [COUNT, 1 << 24] {
        let floats = Data::Ordinary.floats::<f32>(0, false).repeat(count / COUNT);
        both_ways::<bf16>(&floats);
        both_ways::<f8e4m3>(&floats);
        both_ways::<f8e5m2>(&floats);
    }
}
