//! Runs a row's formula under an interpretation.

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::Op;
use super::op::{MAX_NODES, Shape};
use super::shape::{Part, Shaper};
use super::signature::{Instance, TypeArguments};
use crate::formula::check::{Callee, MAX_OPERANDS, Source};
use crate::formula::form::Form;
use crate::formula::pattern::Bindings;
use crate::number::{Controls, Scalar, Type, Undefined};

/// One meaning of formulas: what stands for a scalar, and what a componentwise row does to it.
pub(crate) trait Interpretation {
    /// What stands for one scalar, defined or not.
    type Lane: Copy;

    /// A constant.
    fn constant(&mut self, ty: Scalar, bits: u64) -> Self::Lane;

    /// The bits of a lane, if they are known and defined. This only saves work.
    fn known(&self, lane: Self::Lane) -> Option<u64>;

    /// The results of a componentwise row on scalars. Where it has one, the second means nothing.
    fn call(
        &mut self,
        op: Op,
        types: TypeArguments,
        operands: &[Self::Lane],
        controls: Controls,
    ) -> [Self::Lane; 2];

    /// `lane`, but undefined for `reason` where the boolean `condition` holds.
    fn undefine(&mut self, lane: Self::Lane, condition: Self::Lane, reason: Undefined) -> Self::Lane;
}

/// A scalar, vector or matrix, whose lanes a [`Walk`] holds.
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    pub ty: Type,
    start: u32,
}

/// More than the lanes of all the nodes of any row, so that only long vectors allocate.
const USUAL_LANES: usize = 256;

/// The state of one instruction's evaluation.
pub(crate) struct Walk<'a, R: Interpretation> {
    pub interpretation: &'a mut R,
    controls: Controls,
    lanes: SmallVec<[R::Lane; USUAL_LANES]>,
}

impl<'a, R: Interpretation> Walk<'a, R> {
    #[inline(always)]
    pub fn new(interpretation: &'a mut R, controls: Controls) -> Self {
        Self { interpretation, controls, lanes: SmallVec::new() }
    }

    /// A value whose lane `i` is `lane(self, i)`, which must not build another.
    #[inline(always)]
    pub fn build(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, usize) -> R::Lane) -> Lanes {
        let start = self.lanes.len() as u32;
        for index in 0..ty.components() {
            let next = lane(self, index);
            self.lanes.push(next);
        }
        Lanes { ty, start }
    }

    /// One lane of a value. A scalar serves every index.
    #[inline]
    pub fn lane(&self, value: Lanes, index: usize) -> R::Lane {
        self.lanes[value.start as usize + if value.ty.rows() == 1 { 0 } else { index }]
    }

    /// A componentwise row with up to two type variables, on scalars.
    #[cfg(feature = "sweep")]
    #[inline]
    pub fn call(&mut self, op: Op, types: [Scalar; 2], operands: &[R::Lane]) -> R::Lane {
        Shaper { interpretation: self.interpretation, controls: self.controls }.call(op, types, operands)
    }

    /// The result of an instruction with this index.
    pub fn instruction(&mut self, instance: &Instance, operands: &[Lanes], member: usize) -> Lanes {
        if instance.form.componentwise {
            return self.each(
                instance.op,
                instance.type_arguments(),
                operands,
                member,
                instance.results[member],
            );
        }
        // The decorations are about the instruction, not about the steps of its formula.
        let undecorated =
            Controls { no_signed_wrap: false, no_unsigned_wrap: false, saturate: false, ..self.controls };
        self.controls = undecorated.restricted_to(instance.form.controls);
        self.formula(instance.form, &instance.bindings, operands)
    }

    fn each(&mut self, op: Op, types: TypeArguments, operands: &[Lanes], member: usize, ty: Type) -> Lanes {
        self.build(ty, |walk, index| {
            let mut lanes = [walk.lane(operands[0], index); MAX_OPERANDS];
            for (lane, &operand) in lanes.iter_mut().zip(operands).skip(1) {
                *lane = walk.lane(operand, index);
            }
            walk.interpretation.call(op, types, &lanes[..operands.len()], walk.controls)[member]
        })
    }

    /// The value of a formula over whole operands.
    pub fn formula(&mut self, form: &Form, bindings: &Bindings, operands: &[Lanes]) -> Lanes {
        let mut values = ArrayVec::<Lanes, MAX_NODES>::new();
        values.extend(operands.iter().copied());
        for node in &form.nodes[operands.len()..] {
            let ty = bindings.resolve(node.ty).expect("a formula uses only the sizes of its signature");
            let value = match node.source {
                Source::Variable(index) => operands[usize::from(index)],
                Source::Constant(literal) => {
                    let bits = bindings.literal(literal, ty.scalar());
                    self.build(ty, |walk, _| walk.interpretation.constant(ty.scalar(), bits))
                }
                Source::Call { callee, types, operands, arity } => {
                    let operand = |index: usize| values[usize::from(operands[index])];
                    let operands = &[operand(0), operand(1), operand(2), operand(3)][..arity.into()];
                    self.apply(callee, bindings.type_arguments(&types), operands, ty)
                }
            };
            values.push(value);
        }
        // The first reason is applied last, so that it wins.
        form.conditions.iter().rev().fold(
            values[usize::from(form.values[0])],
            |value, &(reason, condition)| {
                self.build(value.ty, |walk, index| {
                    let (lane, condition) =
                        (walk.lane(value, index), walk.lane(values[usize::from(condition)], index));
                    walk.interpretation.undefine(lane, condition, reason)
                })
            },
        )
    }

    fn shape(&mut self, shape: Shape, operands: &[Lanes], ty: Type) -> Lanes {
        let result = self.build(ty, |walk, _| walk.lanes[0]);
        let (earlier, lanes) = self.lanes.split_at_mut(result.start as usize);
        let part = |operand: &Lanes| Part { ty: operand.ty, lanes: &earlier[operand.start as usize..] };
        let operands: ArrayVec<_, MAX_OPERANDS> = operands.iter().map(part).collect();
        Shaper { interpretation: self.interpretation, controls: self.controls }
            .apply(shape, &operands, ty, lanes);
        result
    }

    fn apply(&mut self, callee: Callee, types: TypeArguments, operands: &[Lanes], ty: Type) -> Lanes {
        match callee {
            Callee::Row(index, member) => {
                let op = Op::ALL[usize::from(index)];
                let form = &op.row().forms[0];
                if form.componentwise {
                    return self.each(op, types, operands, member.into(), ty);
                }
                self.formula(
                    form,
                    &Bindings::of(form, operands.iter().map(|operand| operand.ty), ty),
                    operands,
                )
            }
            Callee::Shape(index) => self.shape(Shape::ALL[usize::from(index)], operands, ty),
            Callee::Primitive(_) => unreachable!("only componentwise formulas call primitives"),
        }
    }
}
