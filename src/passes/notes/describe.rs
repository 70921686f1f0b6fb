//! Makes notes from instructions.

use super::{Named, Note, Outcome, Source, Subject, Term};
use crate::eval::Op;
use crate::ir::{Code, Constant, Data, Inst, Kind, Mark, Module, Operand, View};
use crate::number::{Controls, Scalar};
use crate::spirv::Id;

/// The largest array or struct that is written out, in scalars and composites.
const MAX_SHOWN: u32 = 24;

/// Makes notes on the instructions of some code.
#[derive(Clone, Copy)]
pub(in crate::passes) struct Describer<'a> {
    pub module: &'a Module,
    pub code: &'a Code,
    pub modes: &'a [Controls],
}

impl Describer<'_> {
    pub fn note(&self, inst: &Inst, subject: Subject, outcome: Outcome) -> Note {
        Note { id: inst.origin, source: Source::of(self.module, inst), subject, modes: Vec::new(), outcome }
    }

    pub fn fold(&self, inst: &Inst, operands: &[Operand], value: Operand, stored: Option<Operand>) -> Note {
        let outcome = match stored {
            Some(stored) => Outcome::FoldedAndStored(self.term(value), self.term(stored)),
            None => Outcome::Folded(self.term(value)),
        };
        self.operation(inst, operands, outcome)
    }

    pub fn operation(&self, inst: &Inst, operands: &[Operand], outcome: Outcome) -> Note {
        let (Kind::Compute(op) | Kind::ComputeAndStore(op)) =
            (if inst.kind == Kind::Replicate { Kind::Compute(Op::CompositeConstruct) } else { inst.kind })
        else {
            unreachable!("it is an operation")
        };
        let (types, result) = (&self.module.types, self.module.types.results(inst.ty).0);
        let all = operands.iter().map(|&operand| self.module.type_of(self.code, operand)).chain([result]);
        let scalars = Vec::from_iter(all.filter_map(|ty| types.component(ty)).filter(|_| !op.is_move()));
        let mut modes = Vec::new();
        for &controls in self.modes {
            let controls = types.component(result).map_or(controls, |to| inst.flags.apply(controls, to));
            let floats =
                [Scalar::F16, Scalar::F32, Scalar::F64].into_iter().filter(|ty| scalars.contains(ty));
            let found = Vec::from_iter(floats.map(|ty| (ty, controls.mode(ty))));
            modes.extend(Some(found).filter(|found| !found.is_empty() && !modes.contains(found)));
        }
        let operands = operands.iter().map(|&operand| self.term(operand)).collect();
        Note {
            modes,
            ..self.note(inst, Subject::Operation { op, ty: types.get(inst.ty).value, operands }, outcome)
        }
    }

    pub fn branch(&self, inst: &Inst, on: Operand, outcome: Outcome) -> Note {
        self.note(inst, Subject::Branch(self.term(on)), outcome)
    }

    pub fn on_loop(&self, inst: &Inst, outcome: Outcome) -> Note {
        self.note(inst, Subject::Loop, outcome)
    }

    /// With a `result`, the call has become that constant.
    pub fn on_call(&self, inst: &Inst, callee: usize, result: Option<Operand>, outcome: Outcome) -> Note {
        let callee = self.named(self.module.input.functions[callee].id);
        self.note(
            inst,
            Subject::Call(callee),
            result.map_or(outcome, |result| Outcome::Folded(self.term(result))),
        )
    }

    pub fn named(&self, id: Id) -> Named {
        Named { id, name: self.module.input.text(id) }
    }

    fn term(&self, operand: Operand) -> Term {
        match operand.view() {
            View::Local(position) => Term::Id(self.code[position].origin),
            View::Global(id) => Term::Id(id),
            View::Literal(word) => Term::Literal(word),
            View::Constant(constant) => self.constant(constant),
        }
    }

    /// Each call goes one type deeper.
    fn constant(&self, constant: Constant) -> Term {
        let Module { types, constants, .. } = self.module;
        let ty = types.get(constants.ty(constant));
        match (constants.data(constant), ty.value) {
            (Data::Undefined, _) => Term::Undefined,
            (_, Some(ty)) => Term::Value(Box::new(constants.value(constant, ty))),
            (Data::Members(members), _) if ty.size > MAX_SHOWN => Term::Large(members.len() as u32),
            (Data::Members(members), _) => {
                Term::Members(members.iter().map(|&member| self.constant(member)).collect())
            }
            (Data::Bits(word), _) => Term::Literal(word as u32),
            _ => Term::Null,
        }
    }
}

impl Source {
    pub(crate) fn of(module: &Module, inst: &Inst) -> Option<Self> {
        let locations = &module.input.locations;
        let record = |mark: Mark| {
            locations.marks(inst.location)[mark as usize].map(|record| locations.records.operands_at(record))
        };
        let (file, line) = match (record(Mark::DebugLine), record(Mark::Line)) {
            (Some(&[_, _, source, line, ..]), _) => {
                (*module.input.binary.definition(source.as_global()?).get(5)?, line)
            }
            (_, Some(&[file, line, ..])) => (file.as_global()?, line),
            _ => return None,
        };
        Some(Self { file: module.input.text(file)?, line: module.constants.word(line) })
    }
}
