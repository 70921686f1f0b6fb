//! Every row, signature and mode against the oracle.

use fastrand::Rng;
use floatfold::{Controls, Denorm, Mode, Op, Rounding, Scalar, Signature, Type, Value};
use rayon::prelude::*;

use crate::{
    compare::{Instruction, assert_none},
    inputs::{Generator, special_inputs},
};

/// The same shape with integers of a random signedness.
pub fn either_sign(ty: Type, rng: &mut Rng) -> Type {
    let integer = Scalar::integer(ty.scalar().width(), rng.bool()).filter(|_| ty.scalar().is_integer());
    ty.with_scalar(integer.unwrap_or(ty.scalar()))
}

/// An unrelated mode for each width, and any decorations.
pub fn mixed_controls(rng: &mut Rng) -> Controls {
    let [f16, f32, f64] = [(); 3].map(|()| Mode::all().nth(rng.usize(..8)).unwrap());
    Controls { f16, f32, f64, no_signed_wrap: rng.bool(), no_unsigned_wrap: rng.bool(), saturate: rng.bool() }
}

fn controls_for(signature: &Signature, rng: &mut Rng) -> Vec<Controls> {
    if signature.operands.iter().chain(&signature.results).any(|ty| ty.scalar().is_float()) {
        let saturating = Controls { saturate: true, ..Controls::default() };
        let mixed = [(); 4].map(|()| mixed_controls(rng));
        return Mode::all().map(Controls::from).chain([saturating]).chain(mixed).collect();
    }
    let decorated = |bits: u8| Controls {
        no_signed_wrap: bits & 1 != 0,
        no_unsigned_wrap: bits & 2 != 0,
        ..mixed_controls(rng)
    };
    (0..4).map(decorated).collect()
}

/// The number of inputs of each kind for one signature and mode. Vectors repeat the scalars' arithmetic.
fn effort(op: Op, signature: &Signature, instances: usize) -> usize {
    match signature.operands.iter().all(|ty| ty.components() == 1) {
        true if !op.is_move() => (200_000 / instances).clamp(300, 3000),
        _ => (6000 / instances).clamp(37, 400),
    }
}

fn check(op: Op, signature: &Signature, effort: usize, mut rng: Rng) -> Result<(), String> {
    let mut generator = Generator(rng.fork());
    for controls in controls_for(signature, &mut rng) {
        let types: Vec<_> = signature.operands.iter().map(|&ty| either_sign(ty, &mut rng)).collect();
        let mut inputs = special_inputs(&types, effort, &mut rng);
        for index in 0..effort {
            let mut operands = generator.input(op, &types);
            if index % 8 == 0 {
                generator.undefine(&mut operands);
            }
            inputs.push(operands);
        }
        Instruction { op, to: either_sign(signature.results[0], &mut rng), controls }.check(&inputs)?;
    }
    Ok(())
}

/// The first fault of each opcode that has one.
fn faults(check: impl Fn(Op, &Signature, usize, Rng) -> Result<(), String> + Sync) -> Vec<String> {
    let first_fault = |(seed, &op): (usize, &Op)| {
        let (signatures, mut rng) = (op.signatures(), Rng::with_seed(seed as u64));
        assert!(!signatures.is_empty(), "{op} has no signature");
        signatures.iter().find_map(|signature| {
            check(op, signature, effort(op, signature, signatures.len()), rng.fork()).err()
        })
    };
    Op::ALL.par_iter().enumerate().filter_map(first_fault).collect()
}

#[test]
fn every_row_agrees_with_the_oracle_in_every_mode() {
    assert_none(&faults(check));
}

/// A signature of vectors of 4, with another length in their place.
fn lengthened(op: Op, signature: &Signature, length: usize) -> Option<Signature> {
    let lengthen =
        |ty: &Type| if ty.rows() == 4 { Type::new(ty.scalar(), length, ty.columns()) } else { Some(*ty) };
    let [operands, results] = [&signature.operands, &signature.results]
        .map(|types| types.iter().map(lengthen).collect::<Option<_>>());
    let long = Signature { operands: operands?, results: results? };
    (long != *signature && op.check_types(&long.operands, &long.results).is_ok()).then_some(long)
}

#[test]
fn long_vectors_agree_with_the_oracle() {
    let checked = std::sync::Mutex::new(std::collections::BTreeSet::new());
    assert_none(&faults(|op, signature, _, mut rng| {
        let Some(long) = lengthened(op, signature, rng.usize(5..=16)) else { return Ok(()) };
        checked.lock().unwrap().insert(op);
        check(op, &long, 4, rng)
    }));
    let checked = checked.into_inner().unwrap();
    for op in
        [Op::FAdd, Op::Modf, Op::Dot, Op::Refract, Op::SDotAccSat, Op::All, Op::Bitcast, Op::VectorShuffle]
    {
        assert!(checked.contains(&op), "{op}");
    }
}

#[test]
fn every_field_of_a_short_base_is_extracted() {
    for signature in Op::BitcastExtractEXT.signatures() {
        let [base, offset] = [0, 1].map(|index| signature.operands[index]);
        if base.rows() == 1 && base.scalar().width() <= 16 && offset == Scalar::U8.into() {
            let case = |input: u64| {
                vec![Value::from_bits(base.scalar(), input / 18), Value::from_bits(Scalar::U8, input % 18)]
            };
            let instruction = Instruction {
                op: Op::BitcastExtractEXT,
                to: signature.results[0],
                controls: Controls::default(),
            };
            let check =
                |block: u64| instruction.check(&Vec::from_iter((256 * block..256 * (block + 1)).map(case)));
            assert_eq!((0..18u64 << (base.scalar().width() - 8)).into_par_iter().try_for_each(check), Ok(()));
        }
    }
}

/// Sweeps and the folder rely on `is_affected_by` to leave modes out.
#[test]
fn modes_that_a_row_disclaims_do_not_change_the_oracles_result() {
    assert_none(&faults(|op, signature, effort, mut rng| {
        let affected = op.is_affected_by(signature);
        if affected.rounding && affected.denorm {
            return Ok(());
        }
        let mut generator = Generator(rng.fork());
        let mut inputs = special_inputs(&signature.operands, effort / 4, &mut rng);
        inputs.extend((0..effort / 4).map(|_| generator.input(op, &signature.operands)));
        for operands in inputs {
            let declared = Instruction { op, to: signature.results[0], controls: mixed_controls(&mut rng) };
            let mut reduced = declared;
            for mode in [&mut reduced.controls.f16, &mut reduced.controls.f32, &mut reduced.controls.f64] {
                mode.rounding = if affected.rounding { mode.rounding } else { Rounding::Rte };
                mode.denorm = if affected.denorm { mode.denorm } else { Denorm::Preserve };
            }
            if declared.oracle(&operands) != reduced.oracle(&operands) {
                return Err(format!("{declared:?} of {operands:?} depends on more than {affected:?}"));
            }
        }
        Ok(())
    }));
}
