//! Cases from text, and cases as columns.

use floatfold::allowed::{Declared, Judge, Rules, Specials, Standard, Verdict};
use floatfold::*;

/// Reads `FConvert f32 1 to=f16 rte 32:keep`: an opcode, a type, operands and modes.
pub fn read(text: &str) -> (Judge, Vec<Value>) {
    let mut words = text.split_whitespace();
    let op: Op = words.next().unwrap().parse().unwrap();
    let ty = words.next().unwrap().parse().unwrap();
    let (mut rules, mut to, mut operands) = (Rules::default(), None, Vec::new());
    for word in words {
        let (width, mode) = word.split_once(':').filter(|pair| pair.0.len() == 2).unwrap_or(("", word));
        let mut declare = |change: &dyn Fn(&mut Declared)| {
            let widths = [("16", &mut rules.f16), ("32", &mut rules.f32), ("64", &mut rules.f64)];
            widths.into_iter().filter(|pair| pair.0.contains(width)).for_each(|pair| change(pair.1));
        };
        match (mode, mode.parse()) {
            (_, Ok(rounding)) => declare(&|declared| declared.rounding = Some(rounding)),
            ("keep", _) => declare(&|declared| declared.denorm = Some(Denorm::Preserve)),
            ("flush", _) => declare(&|declared| declared.denorm = Some(Denorm::Flush)),
            ("szinp", _) => declare(&|declared| declared.specials = Specials::Preserve),
            ("strict", _) => declare(&|declared| declared.specials = Specials::Strict),
            ("cts", _) => rules.standard = Standard::Cts,
            ("maintenance8", _) => rules.maintenance8 = true,
            ("saturate", _) => rules.saturate = true,
            ("relaxed", _) => rules.relaxed = true,
            ("nsw", _) => rules.no_signed_wrap = true,
            ("nuw", _) => rules.no_unsigned_wrap = true,
            _ if word.starts_with("to=") => to = Some(word[3..].parse().unwrap()),
            _ => operands.push(word),
        }
    }
    let (operands, to) = op.read_operands(ty, &operands, to).unwrap();
    let types: Vec<_> = operands.iter().map(Value::ty).collect();
    (Judge::new(op, &types, Some(to), rules).unwrap(), operands)
}

/// A column of `words`, which lives as long as the test.
fn column(ty: Scalar, words: impl Iterator<Item = u64>) -> Column<'static> {
    fn of<E: floatfold::Element>(words: impl Iterator<Item = u64>) -> Column<'static> {
        Column::from(&*Vec::from_iter(words.map(E::from_word)).leak() as &[E])
    }
    match ty.signless() {
        Scalar::Bool => of::<bool>(words),
        Scalar::U8 => of::<u8>(words),
        Scalar::U16 => of::<u16>(words),
        Scalar::U32 => of::<u32>(words),
        Scalar::F16 => of::<f16>(words),
        Scalar::F32 => of::<f32>(words),
        Scalar::F64 => of::<f64>(words),
        Scalar::BF16 => of::<bf16>(words),
        Scalar::F8E4M3 => of::<f8e4m3>(words),
        Scalar::F8E5M2 => of::<f8e5m2>(words),
        Scalar::F6E2M3 => of::<f6e2m3>(words),
        Scalar::F6E3M2 => of::<f6e3m2>(words),
        Scalar::F4E2M1 => of::<f4e2m1>(words),
        Scalar::F8E8M0 => of::<f8e8m0>(words),
        Scalar::MXInt8 => of::<mxint8>(words),
        _ => of::<u64>(words),
    }
}

/// The verdicts of the batch path on cases of operands and results.
pub fn in_batch(judge: &mut Judge, cases: &[[Vec<Value>; 2]]) -> Vec<Verdict> {
    let [operands, results] = [0, 1].map(|side| {
        let places = cases[0][side].iter().enumerate();
        let places = places
            .flat_map(|(at, value)| (0..value.ty().components()).map(move |index| (at, index, value.ty())));
        let words = |at: usize, index| cases.iter().map(move |case| case[side][at].component(index).unwrap());
        Vec::from_iter(places.map(|(at, index, ty)| column(ty.scalar(), words(at, index))))
    });
    judge.run(&operands, &results).unwrap().to_vec()
}
