//! Finds what may consume each float, through phis, selects and memory. The consumer's flags say whether a driver may
//! fuse or regroup a value's producer.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::eval::TypeError;
use crate::primitive::Primitive;
use crate::run::program::{Program, Reg, Role, Space, Step};
use crate::run::ranges::{Consumers, Rule};

/// Where a value can be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Register(Reg),
    Private(usize),
    Workgroup(usize),
    Descriptor(usize),
    Elsewhere,
}

impl From<Space> for Holder {
    fn from(space: Space) -> Self {
        match space {
            Space::Private(array) => Self::Private(array),
            Space::Workgroup(variable) => Self::Workgroup(variable),
            Space::Descriptor(descriptor, _) => Self::Descriptor(descriptor),
            _ => Self::Elsewhere,
        }
    }
}

/// Gives each [`Step::Bound`] its rule. No two values may share a register yet.
pub(super) fn make_rules(program: &mut Program) -> Result<(), TypeError> {
    let (consumers, mut rules) = (consumers(program), FxHashMap::default());
    for step in &mut program.steps {
        let Step::Bound(bound) = step else { continue };
        let own = bound.results.iter().filter_map(|&reg| consumers.get(&Holder::Register(reg)).copied());
        bound.rule = Some(Arc::clone(match rules.entry((bound.description.clone(), own.collect())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let rule = Rule::new(&new.key().0, new.key().1)?;
                new.insert(Arc::new(rule))
            }
        }));
    }
    Ok(())
}

fn consumers(program: &mut Program) -> FxHashMap<Holder, Consumers> {
    use Holder::Register;
    let (mut waiting, mut sources) = (Vec::new(), FxHashMap::<Holder, Vec<Holder>>::default());
    let mut flows = |from: Holder, to: Holder| sources.entry(to).or_default().push(from);
    for step in &mut program.steps {
        match *step {
            Step::Primitive { primitive: Primitive::Select, operands, result, is_bounded: false, .. } => {
                operands[1..].iter().for_each(|&side| flows(Register(side), Register(result)));
            }
            Step::Primitive { .. } => {}
            Step::Copy { value, result }
            | Step::Undefine { value, result, .. }
            | Step::Shuffle { value, result, .. } => {
                flows(Register(value), Register(result));
            }
            Step::Exit { ref moves, .. } => {
                moves.iter().for_each(|copy| flows(Register(copy.from), Register(copy.to)))
            }
            Step::Load(ref access) => {
                access.parts.iter().for_each(|part| flows(access.space.into(), Register(part.0)))
            }
            Step::Store(ref access) => {
                access.parts.iter().for_each(|part| flows(Register(part.0), access.space.into()));
                if !matches!(access.space, Space::Private(_)) {
                    waiting.push((access.space.into(), Consumers::RANGE));
                }
            }
            Step::Bound(ref bound) => {
                if let Some((operand, _)) = bound.description.passed {
                    flows(Register(bound.operands[operand]), Register(bound.results[0]));
                }
                let each = bound.operands.iter().zip(bound.description.consumes());
                waiting.extend(each.map(|(&reg, consumers)| (Register(reg), consumers)));
            }
            Step::Scan { ref combine, value, .. } => {
                waiting.push((Register(value), Consumers::of_reduction(combine.op)))
            }
            Step::Atomic { ref access, operand, .. } => {
                let consumers = Consumers::of_reduction(crate::eval::Op::FAdd);
                waiting.extend([(Register(operand), consumers), (access.space.into(), consumers)]);
            }
            _ => step.visit(|reg, role| {
                waiting.extend((role == Role::Read).then_some((Register(*reg), Consumers::RANGE)))
            }),
        }
    }
    let mut all = FxHashMap::<Holder, Consumers>::default();
    while let Some((holder, consumers)) = waiting.pop() {
        let known = all.entry(holder).or_default();
        if !known.contains(consumers) {
            *known |= consumers;
            waiting.extend(sources.get(&holder).into_iter().flatten().map(|&source| (source, consumers)));
        }
    }
    all
}
