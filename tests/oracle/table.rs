//! Every row, signature and mode against the oracle.

use fastrand::Rng;
use floatfold::{Controls, Denorm, Mode, Op, Rounding, Scalar, Signature, Type};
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
    Controls { f16, f32, f64, no_signed_wrap: rng.bool(), no_unsigned_wrap: rng.bool() }
}

fn controls_for(signature: &Signature, rng: &mut Rng) -> Vec<Controls> {
    if signature.operands.iter().chain(&signature.results).any(|ty| ty.scalar().is_float()) {
        return Mode::all().map(Controls::from).chain([(); 4].map(|()| mixed_controls(rng))).collect();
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
