//! Every row through `evaluate` and the batch path, toward zero and on random bits, by cost.

use std::hint::black_box;

use floatfold::*;

use crate::measure::{Data, fastest};

const LANES: usize = 4096;

/// A column of a type that is known at run time.
trait AnyColumn {
    fn shared(&self) -> Column<'_>;
    fn exclusive(&mut self) -> ColumnMut<'_>;
}

impl<E: Element> AnyColumn for Vec<E> {
    fn shared(&self) -> Column<'_> {
        self[..].into()
    }

    fn exclusive(&mut self) -> ColumnMut<'_> {
        self.as_mut_slice().into()
    }
}

/// Random columns, one for each component.
fn columns(types: &[Type]) -> Vec<Box<dyn AnyColumn>> {
    fn column<E: Element>(seed: u64) -> Box<dyn AnyColumn> {
        Box::new(Vec::from_iter(
            Data::RandomBits.words(E::TYPE, seed)[..LANES].iter().map(|&word| E::from_word(word)),
        ))
    }
    let scalars = types.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), ty.components()));
    let each = scalars.zip(0..).map(|(scalar, seed)| match scalar {
        Scalar::Bool => column::<bool>(seed),
        Scalar::U8 | Scalar::I8 => column::<u8>(seed),
        Scalar::U16 | Scalar::I16 => column::<u16>(seed),
        Scalar::U32 | Scalar::I32 => column::<u32>(seed),
        Scalar::U64 | Scalar::I64 => column::<u64>(seed),
        Scalar::F16 => column::<f16>(seed),
        Scalar::F32 => column::<f32>(seed),
        Scalar::F64 => column::<f64>(seed),
        Scalar::BF16 => column::<bf16>(seed),
        Scalar::F8E4M3 => column::<f8e4m3>(seed),
        Scalar::F8E5M2 => column::<f8e5m2>(seed),
        Scalar::F6E2M3 => column::<f6e2m3>(seed),
        Scalar::F6E3M2 => column::<f6e3m2>(seed),
        Scalar::F4E2M1 => column::<f4e2m1>(seed),
        Scalar::F8E8M0 => column::<f8e8m0>(seed),
        Scalar::MXInt8 => column::<mxint8>(seed),
        _ => panic!("no column of {scalar}"),
    });
    each.collect()
}

fn times(op: Op, Signature { operands, results }: &Signature) -> (f64, f64) {
    let (controls, to) = (Controls::uniform(Rounding::Rtz, Denorm::Preserve), Some(results[0]));
    let (inputs, mut outputs) = (columns(operands), columns(results));
    let inputs: Vec<_> = inputs.iter().map(|column| column.shared()).collect();
    let mut outputs: Vec<_> = outputs.iter_mut().map(|column| column.exclusive()).collect();
    let case = |lane| {
        let mut words = inputs.iter().map(|column| column.word(lane));
        Vec::from_iter(operands.iter().map(|&ty| Value::from_fn(ty, |_| Ok(words.next().unwrap()))))
    };
    let cases: Vec<_> = (0..LANES / 4).map(case).collect();
    let single = fastest(cases.len(), || {
        cases.iter().for_each(|case| _ = black_box(&evaluate(op, case, to, controls)))
    });
    let mut batch = Batch::new(op, operands, to, controls).unwrap();
    (single, fastest(LANES, || _ = black_box(batch.run(&inputs, &mut outputs).unwrap())))
}

pub fn run() {
    let mut table = Vec::new();
    for &op in Op::ALL {
        let mut signatures = op.signatures();
        // A componentwise row is timed on scalars, and any other on its largest types.
        let size =
            |signature: &Signature| signature.operands.iter().map(|ty| ty.components() as i32).sum::<i32>();
        let is_wide = |signature: &Signature| {
            signature.operands.iter().chain(&signature.results).filter(|ty| ty.scalar().width() != 32).count()
        };
        signatures.sort_by_key(|signature| {
            (size(signature) * if op.is_componentwise() { 1 } else { -1 }, is_wide(signature))
        });
        let widths = [16, 32, 64].into_iter().filter_map(|width| {
            signatures.iter().find(|signature| {
                signature.operands.iter().map(|ty| ty.scalar().width()).find(|&found| found > 1).unwrap_or(32)
                    == width
            })
        });
        table.extend(widths.map(|signature| (times(op, signature), format!("{op}{signature}"))));
    }
    table.sort_by(|a, b| b.0.1.total_cmp(&a.0.1));
    println!("{:>10}{:>10}  ns per instruction", "evaluate", "batch");
    for ((single, batch), name) in table {
        println!("{single:>10.1}{batch:>10.3}  {name}");
    }
}
