//! The encoding of each primitive against its kernel. This needs a solver on the `PATH`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{Script, Unknown, bit_vector};
use crate::eval::Op;
use crate::eval::program::{Buffer, Program};
use crate::eval::record::{Definition, Recorder};
use crate::number::{Controls, Denorm, Rounding, Scalar, Value};
use crate::primitive::Primitive;
use crate::sweep::prove::question::Logic;
use crate::sweep::prove::solver::{Answer, Session, Solver};
use crate::sweep::prove::space::{Space, special_values};

/// A step, and the types of its distinct operands and of its result.
#[derive(PartialEq)]
struct Use {
    step: Definition,
    operands: Vec<Scalar>,
    result: Scalar,
}

/// Every way in which a row uses a primitive, by the primitive's number.
fn uses() -> BTreeMap<usize, Vec<Use>> {
    let mut uses = BTreeMap::<_, Vec<_>>::new();
    for op in Op::ALL.iter().filter(|op| op.is_componentwise()) {
        for signature in op.signatures().into_iter().filter(|found| found.results[0].components() == 1) {
            let instance =
                op.instantiate(signature.operands.iter().copied(), Some(signature.results[0])).unwrap();
            let mut recorder = Recorder::default();
            for rounding in Rounding::ALL {
                recorder.instruction(
                    &instance,
                    &signature.operands,
                    Controls::uniform(rounding, Denorm::Flush),
                );
            }
            for &(result, definition) in &recorder.registers {
                let Definition::Step { primitive, types, operands, rounding } = definition else { continue };
                let arity =
                    3 - operands.iter().rev().take(2).take_while(|&&other| other == operands[0]).count();
                let step = Definition::Step { primitive, types, operands: [0; 3], rounding };
                let operands = operands[..arity].iter().map(|&operand| recorder.type_of(operand)).collect();
                let (known, found) =
                    (uses.entry(primitive as usize).or_default(), Use { step, operands, result });
                known.extend((!known.contains(&found)).then_some(found));
            }
        }
    }
    uses
}

impl Use {
    /// Adds the step to a recording whose last registers are its operands.
    fn record(&self, recorder: &mut Recorder) -> usize {
        let (mut step, first) = (self.step, recorder.registers.len() - self.operands.len());
        if let Definition::Step { operands, .. } = &mut step {
            *operands = [0, 1, 2].map(|index| first + index * usize::from(index < self.operands.len()));
        }
        recorder.registers.push((self.result, step));
        recorder.registers.len() - 1
    }

    /// Each special value in each place, beside varying others, and then random ones.
    fn inputs(&self, seed: usize) -> Vec<Vec<u64>> {
        let special = |index: usize| {
            let pick = |(place, &ty): (usize, &Scalar)| {
                special_values(ty)[(index + place * (index / 32 * (seed + index))) % 32]
            };
            self.operands.iter().enumerate().map(pick).collect()
        };
        let count = if self.operands.iter().filter(|&&ty| ty != Scalar::Bool).count() > 1 { 64 } else { 32 };
        let random = Space::random(&self.operands, 32);
        (0..count)
            .map(special)
            .chain((0..count / 2).map(|index| random.input((seed * 64 + index) as u64)))
            .collect()
    }

    /// Every combination of values on each side of each case that an identity has.
    fn grid(&self) -> Vec<Vec<u64>> {
        let texts = ["0", "-0", "1", "-1", "inf", "-inf", "nan", "0.1", "-0.1", "3", "-3", "-9", "0x1"];
        let ty = self.operands[0];
        let values = texts.map(|text| Value::parse(text, ty.into()).unwrap().component(0).unwrap());
        self.operands.iter().fold(vec![vec![]], |inputs, _| {
            let longer =
                |input: Vec<u64>| Vec::from_iter(values.iter().map(|&last| [&input[..], &[last]].concat()));
            inputs.into_iter().flat_map(longer).collect()
        })
    }

    fn evaluate(&self, input: &[u64]) -> u64 {
        let mut recorder = Recorder::default();
        self.operands.iter().for_each(|&ty| _ = recorder.input(ty));
        let (result, mut output) = (self.record(&mut recorder), Buffer::new(Scalar::U64, 8));
        let columns = Vec::from_iter(input.iter().map(bytemuck::bytes_of));
        Program::new(&recorder, &[result]).run(&columns, &mut [output.bytes_mut()], 1);
        bytemuck::cast_slice(output.bytes())[0]
    }
}

/// A case in which the solver can find another result than the kernel's plus `offset`, unless the primitive is
/// an unknown function.
fn mismatch(session: &Session, uses: &[Use], unknown: Unknown, offset: u64) -> Option<String> {
    let (mut logic, mut cases) = (Logic::default(), Vec::new());
    logic.recorder.input(Scalar::U32);
    for (seed, found) in uses.iter().enumerate() {
        for input in if unknown == Unknown::Transcendentals { found.inputs(seed) } else { found.grid() } {
            let constants =
                found.operands.iter().zip(&input).map(|(&ty, &bits)| (ty, Definition::Constant(bits)));
            logic.recorder.registers.extend(constants);
            cases.push((found.record(&mut logic.recorder), found.evaluate(&input), found, input));
        }
    }
    let mut script = Script::new(&logic, unknown);
    script.define_all(&Vec::from_iter(cases.iter().map(|case| case.0)));
    let differs = cases.iter().zip(0..).map(|(&(register, expected, found, _), index)| {
        let bits = match found.result {
            Scalar::Bool => format!("(ite r{register} #b1 #b0)"),
            _ => script.bits(register),
        };
        let expected = bit_vector(found.result.width(), expected.wrapping_add(offset));
        format!("(and (= i0 {}) (distinct {bits} {expected}))\n", bit_vector(32, index))
    });
    let assertion = format!("(or {})", String::from_iter(differs));
    let query = Some(script.finish(&assertion)).filter(|query| !query.has_unknowns)?;
    let Answer::Input { bits, .. } = session.solve(&query, Instant::now(), Duration::from_secs(600)).unwrap()
    else {
        return None;
    };
    let (_, expected, found, input) = &cases[bits[0] as usize];
    let Definition::Step { primitive, rounding, .. } = found.step else { unreachable!() };
    Some(format!("{primitive:?} {rounding} {:?} {input:x?} is {} {expected:x}", found.operands, found.result))
}

#[test]
fn each_primitive_is_encoded_as_its_kernel_computes() {
    let (uses, session) = (uses(), Session::new(Solver::default()));
    assert_eq!(uses.len(), Primitive::ALL.len());
    assert!(
        mismatch(&session, &uses[&(Primitive::Add as usize)][..1], Unknown::Transcendentals, 1).is_some()
    );
    let parts = Vec::from_iter(uses.values().flat_map(|uses| uses.chunks(8)));
    let faults = Vec::from_par_iter(
        parts.into_par_iter().filter_map(|uses| mismatch(&session, uses, Unknown::Transcendentals, 0)),
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_identities_of_unknown_arithmetic_agree_with_the_kernels() {
    use Primitive::*;
    let (mut uses, session) = (uses(), Session::new(Solver::default()));
    let mut all = Vec::from_iter(
        [Add, Multiply, Divide, FusedMultiplyAdd]
            .into_iter()
            .flat_map(|primitive| uses.remove(&(primitive as usize)).unwrap()),
    );
    // The text is the same for each width but for the constant 1, which the products check.
    all.retain(|found| found.operands.len() == 2 || found.result == Scalar::F16);
    let check = |uses, offset| mismatch(&session, uses, Unknown::ArithmeticRevealed, offset);
    assert!(check(&all[..1], 1).is_some());
    let faults = Vec::from_par_iter(all.par_chunks(1).filter_map(|uses| check(uses, 0)));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
