//! The recorded choices against the judge's sets.

use super::{Assumption, Choice, Chooser, Coverage};
use crate::allowed::format::Format;
use crate::allowed::possible::{Estimate, Possible};
use crate::allowed::{Declared, Judge, Rules, Specials};
use crate::eval::record::{Lane, Recorder};
use crate::eval::walk::{Interpretation, Walk};
use crate::eval::{Batch, Column, Op, Signature};
use crate::number::{Component, Mode, Scalar, Type, Value, environment};

/// Makes each choice by further inputs, and every assumption or none.
struct ByInputs(bool);

impl Chooser for ByInputs {
    fn choose(&mut self, recorder: &mut Recorder, _: Choice, options: &[Lane]) -> Lane {
        options[1..].iter().fold(options[0], |otherwise, &option| {
            let (ty, selector) = (recorder.type_of(option.value), recorder.input(Scalar::Bool));
            Walk::new(recorder, Default::default()).call(Op::Select, [ty; 2], &[selector, option, otherwise])
        })
    }

    fn assumes(&mut self, recorder: &mut Recorder, _: Assumption) -> Lane {
        recorder.constant(Scalar::Bool, self.0.into())
    }
}

/// Values around zero, the least normal, a half, one and infinity.
fn pick(ty: Scalar, random: &mut fastrand::Rng) -> u64 {
    let Some(format) = Format::of(ty) else {
        return random.choice([0, 1, 2, !0, !14, !126, !1022, 0x8001_0001]).unwrap() & ty.mask();
    };
    let least = [f64::from(f32::MIN_POSITIVE), 0.00006103515625, format.least_normal()];
    let anchors = [0.0, 0.0, least[0], least[1], least[2], least[2], 0.5, 1.0, 2.5, 65504.0, f64::INFINITY];
    let bits = format.bits(random.choice(anchors).unwrap(), Default::default());
    (bits.saturating_add_signed(random.choice([0, 0, 1, -1]).unwrap()) | random.u64(..) & format.sign_bit)
        & ty.mask()
}

/// Checks the first component of one result. With the assumptions, the recording must have all that may be
/// allowed. Without them, it must have nothing but what surely is.
fn check(
    op: Op,
    signature: &Signature,
    member: usize,
    mut rules: Rules,
    assumes: bool,
    random: &mut fastrand::Rng,
) {
    rules.maintenance8 = !assumes;
    let judge = Judge::new(op, &signature.operands, Some(signature.results[0]), rules).unwrap();
    if judge.coverage() == Coverage::None || assumes && judge.coverage() == Coverage::Some {
        return;
    }
    let mut recorder = Recorder::default();
    let scalars = Vec::from_iter(signature.operands.iter().flat_map(|ty| vec![ty.scalar(); ty.components()]));
    let mut inputs = Vec::from_iter(scalars.iter().map(|&ty| recorder.input(ty))).into_iter();
    let mut chooser = ByInputs(assumes);
    let mut driver = judge.driver(&mut recorder, &mut chooser, rules.controls());
    let mut walk = Walk::new(&mut driver, rules.controls());
    let operands =
        Vec::from_iter(signature.operands.iter().map(|&ty| walk.build(ty, |_, _| inputs.next().unwrap())));
    let result = walk.instruction(&judge.instruction.instance, &operands, member);
    let (lane, ty) = (walk.lane(result, 0), result.ty.scalar());
    drop(walk);
    let used = recorder.inputs_of(lane.value);
    let choices = Vec::from_iter((scalars.len()..used.len()).filter(|&input| used[input]));
    let (types, lanes) = (recorder.inputs.clone(), 1 << choices.len());
    let mut batch = Batch::of(recorder, &[lane]);

    for _ in 0..64 {
        let value = |&ty: &Type| Value::from_fn(ty, |_| Ok(pick(ty.scalar(), random)));
        let operands = Vec::from_iter(signature.operands.iter().map(value));
        let words = Vec::from_iter(operands.iter().flat_map(|operand| operand.words()));
        let column = |(input, ty): (usize, &Scalar)| {
            let mut buffer = vec![0u64; lanes];
            let choice = choices.iter().position(|&choice| choice == input).unwrap_or(0);
            let bits = |lane| words.get(input).map_or(u64::from(lane >> choice & 1), |&&word| word);
            crate::eval::fill::fill(bytemuck::cast_slice_mut(&mut buffer), ty.size(), bits);
            buffer
        };
        let (columns, mut output) = (Vec::from_iter(types.iter().enumerate().map(column)), vec![0u64; lanes]);
        let columns = Vec::from_iter(columns.iter().map(|column| bytemuck::cast_slice(column)));
        let undefined = batch.run_bytes(&columns, [bytemuck::cast_slice_mut(&mut output)].into_iter(), lanes);
        let output = Column::from_bytes(ty, bytemuck::cast_slice(&output));
        let given =
            Vec::from_iter((0..lanes).map(|lane| undefined.get(0, lane).map_or(Ok(output.word(lane)), Err)));

        let context = || format!("{op}{operands:?} under {rules:?}: {given:x?}");
        let is_nan = |bits| Format::of(ty).is_some_and(|format| format.is_nan(bits));
        let covers = |given: Component, other: Component| {
            given.is_err()
                || other.is_ok_and(|other| given == Ok(other) || is_nan(other) && given.is_ok_and(is_nan))
        };
        if assumes {
            let all = environment::with_defaults(|| {
                judge.possible(&operands, member, Estimate::Over, rules.controls())
            });
            let Possible::Sets(_, mut sets) = all else { unreachable!() };
            sets.truncate(1);
            for member in Possible::Sets(ty.into(), sets).members(64, Estimate::Over).0 {
                assert!(
                    given.iter().any(|&own| covers(own, member.component(0))),
                    "{} lacks {member}",
                    context()
                );
            }
        } else {
            let mut permissions = judge.permissions.strict();
            permissions.lenient = false;
            let set =
                &judge.allowed_under(&operands, &permissions)[member * signature.results[0].components()];
            assert!(
                given.iter().all(|&own| crate::allowed::judge::admits(set, own)),
                "{} is not {set}",
                context()
            );
        }
    }
}

#[test]
fn a_driver_has_the_choices_that_the_judge_allows() {
    let mut random = fastrand::Rng::with_seed(16);
    let declared = |Mode { rounding, denorm }| Declared {
        rounding: Some(rounding),
        denorm: Some(denorm),
        specials: Specials::Strict,
    };
    for &op in Op::ALL.iter().filter(|op| !op.is_move()) {
        let is_small = |signature: &Signature| {
            let mut types = signature.operands.iter().chain(&signature.results);
            let is_usual = |ty: Scalar| ty.is_float() || ty == Scalar::U32 || ty == Scalar::Bool;
            types.all(|ty| is_usual(ty.scalar()) && ty.rows() <= if op.is_componentwise() { 1 } else { 2 })
        };
        for signature in op.signatures().into_iter().filter(is_small) {
            for (mode, member) in
                Mode::all().flat_map(|mode| (0..signature.results.len()).map(move |member| (mode, member)))
            {
                let mut rules = Rules::from(declared(mode));
                for assumes in [false, true] {
                    check(op, &signature, member, rules, assumes, &mut random);
                }
                if matches!(op, Op::FConvert | Op::UnpackHalf2x16) {
                    for other in Mode::all() {
                        rules.f32 = declared(other);
                        for assumes in [false, true] {
                            check(op, &signature, member, rules, assumes, &mut random);
                        }
                    }
                }
            }
        }
    }
}
