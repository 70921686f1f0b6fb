//! The interpretation that records formulas as steps of primitives, to be run over slices.

use arrayvec::ArrayVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::signature::{Instance, TypeArguments};
use super::walk::{Interpretation, Walk};
use super::{Affected, Op};
use crate::formula::check::{Callee, Literal, MAX_OPERANDS, Source};
use crate::formula::pattern::Bindings;
use crate::number::{Controls, Denorm, Mode, Rounding, Scalar, Type, Undefined};
use crate::primitive::Primitive;

/// A column of values: the index of its [`Definition`].
pub(crate) type Register = usize;

/// Where a register's values come from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Definition {
    /// The input column with this index.
    Input(usize),
    /// The same bits in every lane.
    Constant(u64),
    /// A primitive. One with under three operands repeats the first.
    Step { primitive: Primitive, types: TypeArguments, operands: [Register; 3], rounding: Rounding },
}

/// A column of scalars, some of which may be undefined.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Lane {
    pub value: Register,
    /// Bytes with the code of each lane's [`Undefined`], or 0. Absent if all are defined.
    pub reasons: Option<Register>,
}

/// Registers in the order of their definition. Nothing is recorded twice.
#[derive(Clone, Default)]
pub(crate) struct Recorder {
    pub registers: Vec<(Scalar, Definition)>,
    known: FxHashMap<(Scalar, Definition), Register>,
    /// Registers that hold no subnormal.
    flushed: FxHashSet<Register>,
    pub inputs: Vec<Scalar>,
    /// Whether what commutes is put in one order: operands, and flushing with negation.
    commutes: bool,
}

impl Recorder {
    /// Controls under which [`affected`](Self::affected) shows every control that matters.
    pub const NON_DEFAULT: Controls = {
        let mode = Mode { rounding: Rounding::Rtz, denorm: Denorm::Flush };
        Controls {
            f16: mode,
            f32: mode,
            f64: mode,
            no_signed_wrap: false,
            no_unsigned_wrap: false,
            saturate: false,
        }
    };

    /// A recorder that puts what commutes in one order, so that more equal values share a register.
    #[cfg(feature = "sweep")]
    pub fn commuting() -> Self {
        Self { commutes: true, ..Self::default() }
    }

    /// Whether a register depends on each input.
    #[cfg(feature = "sweep")]
    pub fn inputs_of(&self, register: Register) -> Vec<bool> {
        let last_uses = super::program::last_uses(self, &[register]);
        let inputs =
            self.registers.iter().zip(last_uses).filter(|found| matches!(found.0.1, Definition::Input(_)));
        inputs.map(|(_, last_use)| last_use.is_some()).collect()
    }

    fn define(&mut self, ty: Scalar, definition: Definition) -> Register {
        let entry = (ty.signless(), definition);
        *self.known.entry(entry).or_insert_with(|| {
            self.registers.push(entry);
            self.registers.len() - 1
        })
    }

    pub fn type_of(&self, register: Register) -> Scalar {
        self.registers[register].0
    }

    /// A new input column.
    pub fn input(&mut self, ty: Scalar) -> Lane {
        self.inputs.push(ty);
        Lane { value: self.define(ty, Definition::Input(self.inputs.len() - 1)), reasons: None }
    }

    /// An instruction on new inputs, one for each component. Gives the components of its results.
    pub fn instruction(&mut self, instance: &Instance, operands: &[Type], controls: Controls) -> Vec<Lane> {
        let mut walk = Walk::new(self, controls);
        let operands: Vec<_> = operands
            .iter()
            .map(|&ty| walk.build(ty, |walk, _| walk.interpretation.input(ty.scalar())))
            .collect();
        let mut components = Vec::new();
        for member in 0..instance.results.len() {
            let result = walk.instruction(instance, &operands, member);
            components.extend((0..result.ty.components()).map(|index| walk.lane(result, index)));
        }
        components
    }

    /// The controls, other than the defaults, that some step uses.
    pub fn affected(&self) -> Affected {
        let mut affected = Affected::default();
        for (_, definition) in &self.registers {
            if let Definition::Step { primitive, rounding, .. } = *definition {
                affected.rounding |= rounding != Rounding::Rte;
                affected.denorm |= primitive == Primitive::Flush;
            }
        }
        affected
    }

    fn step(
        &mut self,
        primitive: Primitive,
        types: TypeArguments,
        used: &[Register],
        ty: Scalar,
        rounding: Rounding,
    ) -> Register {
        if matches!(primitive, Primitive::Reinterpret | Primitive::SignExtend) && types[0] == types[1] {
            return used[0];
        }
        let mut used = ArrayVec::<_, 3>::from_iter(used.iter().copied());
        if self.commutes && commutes(primitive) {
            used[..2].sort_unstable();
        }
        let operands = std::array::from_fn(|index| *used.get(index).unwrap_or(&used[0]));
        let rounding = if primitive.rounds() { rounding } else { Rounding::Rte };
        self.define(ty, Definition::Step { primitive, types, operands, rounding })
    }

    /// An exact primitive whose one type variable is the type of its last operand.
    fn plain(&mut self, primitive: Primitive, operands: &[Register], ty: Scalar) -> Register {
        let types = [self.type_of(operands[operands.len() - 1]), Scalar::Bool, Scalar::Bool];
        self.step(primitive, types, operands, ty, Rounding::Rte)
    }

    pub fn select(&mut self, condition: Register, a: Register, b: Register) -> Register {
        self.plain(Primitive::Select, &[condition, a, b], self.type_of(a))
    }

    /// Where `lane` is defined, if it is not so everywhere.
    pub fn is_defined(&mut self, lane: Lane) -> Option<Register> {
        let (reasons, zero) = (lane.reasons?, self.no_reasons());
        Some(self.plain(Primitive::Same, &[reasons, zero], Scalar::Bool))
    }

    /// The values of `lane`, with zero where it is undefined.
    pub fn zeroed(&mut self, lane: Lane) -> Register {
        let zero = self.define(self.type_of(lane.value), Definition::Constant(0));
        self.is_defined(lane).map_or(lane.value, |is_defined| self.select(is_defined, lane.value, zero))
    }

    fn no_reasons(&mut self) -> Register {
        self.define(Scalar::U8, Definition::Constant(0))
    }

    /// The reasons of `first` where it has one, and elsewhere `otherwise`.
    pub fn first_reasons(&mut self, first: Lane, otherwise: Option<Register>) -> Option<Register> {
        let (Some(own), Some(other)) = (first.reasons, otherwise) else { return first.reasons.or(otherwise) };
        self.is_defined(first).map(|is_defined| self.select(is_defined, other, own))
    }

    fn select_reasons(
        &mut self,
        condition: Register,
        a: Option<Register>,
        b: Option<Register>,
    ) -> Option<Register> {
        a.or(b)?;
        let none = self.no_reasons();
        Some(self.select(condition, a.unwrap_or(none), b.unwrap_or(none)))
    }

    pub fn flush(&mut self, register: Register, controls: Controls) -> Register {
        let ty = self.type_of(register);
        if controls.mode(ty).denorm == Denorm::Preserve || self.flushed.contains(&register) {
            return register;
        }
        let flushed = match self.registers[register].1 {
            Definition::Step { primitive: Primitive::FlipSign, operands: [x, ..], .. } if self.commutes => {
                let flushed = self.flush(x, controls);
                self.plain(Primitive::FlipSign, &[flushed], ty)
            }
            _ => self.plain(Primitive::Flush, &[register], ty),
        };
        self.flushed.insert(flushed);
        flushed
    }

    /// The register of each node of a componentwise row, and those of its results.
    fn expand(
        &mut self,
        op: Op,
        types: TypeArguments,
        operands: &[Register],
        controls: Controls,
    ) -> (Vec<Register>, [Register; 2]) {
        let (form, controls) = (&op.row().forms[0], controls.restricted_to(op.row().controls));
        let mut bindings = Bindings::default();
        for (&variable, ty) in form.variables.iter().zip(types) {
            bindings.bind_kind(variable, ty);
        }
        let mut nodes: Vec<Register> = Vec::new();
        for node in form.nodes {
            let ty = bindings.bound(node.ty.kind);
            nodes.push(match node.source {
                Source::Variable(index) => operands[usize::from(index)],
                Source::Constant(Literal::Saturates) => {
                    self.define(ty, Definition::Constant(controls.saturate.into()))
                }
                Source::Constant(literal) => {
                    self.define(ty, Definition::Constant(bindings.literal(literal, ty)))
                }
                Source::Call { callee, types, operands, arity } => {
                    let operands = &operands.map(|node| nodes[usize::from(node)])[..arity.into()];
                    let types = bindings.type_arguments(&types);
                    match callee {
                        Callee::Row(index, member) => {
                            self.expand(Op::ALL[usize::from(index)], types, operands, controls).1
                                [usize::from(member)]
                        }
                        Callee::Primitive(index) if index == Primitive::Flush as u16 => {
                            self.flush(operands[0], controls)
                        }
                        Callee::Primitive(index) => self.step(
                            Primitive::ALL[usize::from(index)],
                            types,
                            operands,
                            ty,
                            controls.mode(ty).rounding,
                        ),
                        Callee::Shape(_) => unreachable!("a componentwise formula calls no shape function"),
                    }
                }
            });
        }
        let results = [form.values[0], form.values[form.values.len() - 1]];
        let results = results.map(|node| nodes[usize::from(node)]);
        (nodes, results)
    }
}

/// Whether the order of a primitive's first two operands never matters.
fn commutes(primitive: Primitive) -> bool {
    use Primitive::*;
    matches!(
        primitive,
        Add | Multiply
            | FusedMultiplyAdd
            | Minimum
            | Maximum
            | Equal
            | And
            | Or
            | Xor
            | Same
            | Plus
            | Times
            | TimesHigh
    )
}

impl Interpretation for Recorder {
    type Lane = Lane;

    fn constant(&mut self, ty: Scalar, bits: u64) -> Lane {
        Lane { value: self.define(ty, Definition::Constant(bits)), reasons: None }
    }

    fn known(&self, lane: Lane) -> Option<u64> {
        match self.registers[lane.value].1 {
            Definition::Constant(bits) if lane.reasons.is_none() => Some(bits),
            _ => None,
        }
    }

    fn call(&mut self, op: Op, types: TypeArguments, operands: &[Lane], controls: Controls) -> [Lane; 2] {
        let registers: ArrayVec<_, MAX_OPERANDS> = operands.iter().map(|operand| operand.value).collect();
        let (nodes, results) = self.expand(op, types, &registers, controls);
        let mut own = Lane { value: results[0], reasons: None };
        for &(reason, node) in
            op.row().forms[0].conditions.iter().rev().filter(|case| controls.enables(case.0))
        {
            own = self.undefine(own, Lane { value: nodes[usize::from(node)], reasons: None }, reason);
        }
        let reasons = match *operands {
            [condition, a, b] if op.is_move() => {
                let selected = self.select_reasons(condition.value, a.reasons, b.reasons);
                self.first_reasons(condition, selected)
            }
            _ => {
                operands.iter().rev().fold(own.reasons, |later, &operand| self.first_reasons(operand, later))
            }
        };
        results.map(|value| Lane { value, reasons })
    }

    fn undefine(&mut self, lane: Lane, condition: Lane, reason: Undefined) -> Lane {
        let code = self.define(Scalar::U8, Definition::Constant(reason as u64));
        let own = self.select_reasons(condition.value, Some(code), lane.reasons);
        Lane { reasons: self.first_reasons(condition, own), ..lane }
    }
}
