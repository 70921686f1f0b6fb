//! Choosing the tests of a run, and splitting them into units of work.

use serde::{Deserialize, Serialize};

use super::{Source, Test, Unit, cases::PARTS, unit::Inputs};
use crate::allowed::{Specials, permissions};
use crate::device::DeviceFeatures;
use crate::eval::{Op, Signature};
use crate::number::{Denorm, Rounding, Scalar, Type, Value};
use crate::report::Skipped;

/// Which tests to run. An empty list or `None` leaves that choice open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    /// The opcodes.
    pub ops: Vec<Op>,
    /// The first operand's type. A scalar stands for its usual vectors and matrices too.
    pub ty: Option<Type>,
    /// The first result's type, likewise.
    pub to: Option<Type>,
    /// The rounding modes, where `None` declares none.
    pub rounding: Vec<Option<Rounding>>,
    /// The denorm modes, likewise.
    pub denorm: Vec<Option<Denorm>>,
    /// Which instructions must preserve special values. The default is the strictest that is supported.
    pub specials: Option<Specials>,
    /// Whether the instruction is decorated with RelaxedPrecision. By default, a device gets both kinds of test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relaxed: Option<bool>,
    /// The sources of operands. The default is all but [`Source::Exhaustive`].
    pub sources: Vec<Source>,
    /// The seed of the random inputs.
    pub seed: u64,
}

/// The work of a run, which depends only on the selection and on what the device offers.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The units, with the parts of one test next to each other.
    pub units: Vec<Unit>,
    /// The selected tests that cannot run.
    pub skipped: Vec<Skipped>,
}

fn or_default<T: Clone + PartialEq>(chosen: &[T], all: &[T], default: usize) -> Vec<T> {
    if chosen.is_empty() {
        all[..default].to_vec()
    } else {
        all.iter().filter(|each| chosen.contains(each)).cloned().collect()
    }
}

impl Test {
    /// Whether a run tests this shape without being asked for it: scalars and vectors of 4, and
    /// also the other sizes where they change the arithmetic, with square matrices.
    fn has_usual_shape(&self) -> bool {
        let mut sizes: Vec<_> =
            self.types().flat_map(|ty| [ty.rows(), ty.columns()]).filter(|&size| size > 1).collect();
        sizes.dedup();
        let size_matters = !self.op.is_componentwise() && !self.op.is_move();
        matches!(sizes[..], [] | [4]) || size_matters && sizes.len() == 1
    }

    /// Whether the integers that follow a first integer operand, such as a shift or a bit field's
    /// ends, all have its width or all have 32 bits.
    fn has_usual_widths(&self) -> bool {
        let widths =
            self.operands.iter().map(|ty| ty.scalar()).take_while(|ty| ty.is_integer()).map(Scalar::width);
        let mut widths: Vec<_> = widths.collect();
        widths.dedup();
        matches!(widths[..], [] | [_] | [_, 32]) || self.is_integer_dot()
    }
}

impl Selection {
    fn admits(&self, test: &Test) -> bool {
        let is_shaped = |wanted: &Type| wanted.components() > 1;
        let fits = |wanted: Option<Type>, ty: Type| {
            wanted.is_none_or(
                |wanted| if is_shaped(&wanted) { wanted == ty } else { wanted.scalar() == ty.scalar() },
            )
        };
        let shape_is_named = self.ty.iter().chain(&self.to).any(is_shaped);
        fits(self.ty, test.operands[0])
            && fits(self.to, test.results[0])
            && test.has_usual_widths()
            && (shape_is_named || test.has_usual_shape())
    }

    /// A compiler does not say which extensions it has, so their formats and opcodes must be asked for.
    fn admits_for_compiler(&self, test: &Test) -> bool {
        let names_format = self.ty.iter().chain(&self.to).any(|ty| ty.scalar().is_narrow());
        match test.mixed_dot_need() {
            Some(_) => names_format || !self.ops.is_empty(),
            None => names_format || !test.types().any(|ty| ty.scalar().is_narrow()),
        }
    }

    fn tests(&self, op: Op, signature: &Signature, device: Option<&DeviceFeatures>) -> Vec<Test> {
        let mut typed = [false, true].map(|signed| Test::new(op, signature, signed)).to_vec();
        typed.dedup();
        typed.retain(|test| self.admits(test) && (device.is_some() || self.admits_for_compiler(test)));
        if device.is_some() && typed.len() == 2 {
            // Pipelines are slow to make, so the shapes take turns: signed scalars, unsigned vectors of 4.
            let rows = typed[0].types().map(Type::rows).max().unwrap_or(1);
            typed.remove(1 - rows % 2);
        }

        let saturating = typed
            .iter()
            .filter(|test| test.can_saturate())
            .map(|test| Test { saturate: true, ..test.clone() });
        typed.extend(Vec::from_iter(saturating));
        if typed.is_empty() {
            return typed;
        }

        let affected = op.is_affected_by(signature);
        let mut roundings = or_default(&self.rounding, &[None, Some(Rounding::Rte), Some(Rounding::Rtz)], 3);
        let mut denorms = or_default(&self.denorm, &[None, Some(Denorm::Preserve), Some(Denorm::Flush)], 3);
        let sources = or_default(&self.sources, &Source::ALL, 3);
        let has_float = |types: &[Type]| types.iter().any(|ty| ty.scalar().is_ieee());
        if !permissions::rounded_type(op, signature).is_ieee()
            || !affected.rounding && self.rounding.is_empty()
        {
            roundings = vec![None];
        }
        // Every float opcode meets the denorm modes: those that they do not affect must ignore them.
        if !has_float(&signature.operands) && !has_float(&signature.results) {
            denorms = vec![None];
        }

        let mut tests = Vec::new();
        for test in typed {
            let with = |specials| Test { specials, ..test.clone() };
            let offered = [Specials::Strict, Specials::Preserve]
                .into_iter()
                .find(|&each| with(each).lack(device).is_none());
            let specials = self.specials.or(offered).filter(|_| test.floats().next().is_some());
            let test = with(specials.unwrap_or(Specials::Any));
            for (&rounding, &denorm) in
                roundings.iter().flat_map(|each| std::iter::repeat(each).zip(&denorms))
            {
                let sources = sources
                    .iter()
                    .filter(|&&source| source != Source::Exhaustive || test.can_be_exhaustive());
                tests.extend(sources.map(|&source| Test { rounding, denorm, source, ..test.clone() }));
            }
        }
        let relaxed = Vec::from_iter(
            tests
                .iter()
                .filter(|test| self.relaxes(test, device))
                .map(|test| Test { relaxed: true, ..test.clone() }),
        );
        tests.retain(|_| self.relaxed != Some(true));
        tests.extend(relaxed);
        tests
    }

    /// Whether a test also runs under RelaxedPrecision. Unasked, that is so for floats in buffers and constants.
    fn relaxes(&self, test: &Test, device: Option<&DeviceFeatures>) -> bool {
        let is_usual = device.is_some()
            && matches!(test.source, Source::Buffer | Source::Constant)
            && !test.op.is_move()
            && test.floats().eq([Scalar::F32]);
        test.can_be_relaxed() && self.relaxed.unwrap_or(is_usual)
    }

    /// The plan for a device with these features, or for a compiler if there is none.
    pub fn plan(&self, device: Option<&DeviceFeatures>) -> Plan {
        let mut plan = Plan::default();
        for op in or_default(&self.ops, Op::ALL, Op::ALL.len()) {
            for test in op.signatures().iter().flat_map(|signature| self.tests(op, signature, device)) {
                plan.add(test, Inputs::Sample(self.seed), device);
            }
        }
        plan
    }
}

impl Plan {
    /// The plan that runs one test on its usual inputs.
    pub fn of_test(test: Test, seed: u64, device: Option<&DeviceFeatures>) -> Self {
        let mut plan = Self::default();
        plan.add(test, Inputs::Sample(seed), device);
        plan
    }

    /// The plan that runs one test on one case.
    ///
    /// # Panics
    /// If the values are not of the types of [`Test::operands`].
    pub fn of_case(mut test: Test, operands: &[Value], device: Option<&DeviceFeatures>) -> Self {
        assert!(
            operands.iter().map(Value::ty).eq(test.operands.iter().copied()),
            "the operands have other types"
        );
        if test.source == Source::Exhaustive {
            test.source = Source::Buffer;
        }
        let components = operands.iter().flat_map(Value::components).map(Result::unwrap_or_default);
        let mut plan = Self::default();
        plan.add(test, Inputs::Given(components.collect()), device);
        plan
    }

    /// Adds a test, or notes why it is skipped. The sample of an exhaustive test is everything.
    fn add(&mut self, test: Test, inputs: Inputs, device: Option<&DeviceFeatures>) {
        let needs_device =
            (device.is_none() && !test.source.is_folded()).then_some("a compiler folds only constants");
        match (test.why_invalid().or(needs_device).map(String::from).or(test.lack(device)), inputs) {
            (Some(why), _) => skip(&mut self.skipped, why, test.op),
            (None, Inputs::Sample(_)) if test.source == Source::Exhaustive => {
                self.units
                    .extend((0..PARTS).map(|part| Unit { test: test.clone(), inputs: Inputs::Part(part) }));
            }
            (None, inputs) => self.units.push(Unit { test, inputs }),
        }
    }
}

pub(super) fn skip(skipped: &mut Vec<Skipped>, why: String, op: impl ToString) {
    let index = skipped.iter().position(|each| each.why == why).unwrap_or_else(|| {
        skipped.push(Skipped { why, tests: 0, ops: Vec::new() });
        skipped.len() - 1
    });
    skipped[index].tests += 1;
    skipped[index].ops.push(op.to_string());
    skipped[index].ops.dedup();
}
