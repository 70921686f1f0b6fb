//! Prints recorded primitives as SMT-LIB. No opcode is encoded here: rows, modes, flushing and undefined
//! results are all in the recording.
//!
//! A register is the term `rN`: a `Bool`, a `FloatingPoint` if it is f16, f32 or f64, and else a bit vector.
//! SMT-LIB has one NaN, so a float whose bits are read also gets those, as `bN`.

mod float;
mod integer;
mod narrow;
#[cfg(test)]
mod tests;
mod unknown;

use std::collections::BTreeSet;

use super::question::{Logic, Question};
use crate::eval::record::{Definition, Register};
use crate::number::{Rounding, Scalar};
use crate::primitive::Primitive;

/// Which primitives are unknown functions. A query without a solution then has none with the real ones either.
#[derive(Clone, Copy, PartialEq)]
pub enum Unknown {
    /// Those that SMT-LIB cannot express.
    Transcendentals,
    /// Also float arithmetic, whose large circuits many proofs do not need.
    Arithmetic,
    /// Arithmetic has its identities, and the real functions behind them, so that they can be checked.
    #[cfg(test)]
    ArithmeticRevealed,
}

/// A query that ends with `(check-sat)`.
#[derive(PartialEq)]
pub struct Query {
    pub text: String,
    /// The type of each input. Its bits are the constant `iN`.
    pub inputs: Vec<Scalar>,
    /// Whether it has an unknown function, so that a solution may be no real one.
    pub has_unknowns: bool,
}

impl Query {
    pub fn new(Question { logic, predicate }: &Question, unknown: Unknown) -> Self {
        let mut script = Script::new(logic, unknown);
        script.define_all(&[predicate.value]);
        script.finish(&format!("r{}", predicate.value))
    }
}

/// One recorded step.
struct PrimitiveCall {
    primitive: Primitive,
    operands: [Register; 3],
    rounding: Rounding,
    /// The types of the operands.
    types: [Scalar; 3],
    result: Scalar,
}

impl PrimitiveCall {
    fn names(&self) -> [String; 3] {
        self.operands.map(|register| format!("r{register}"))
    }
}

struct Script<'a> {
    logic: &'a Logic,
    unknown: Unknown,
    lines: Vec<String>,
    /// The bits of floats that are declared.
    declared: BTreeSet<String>,
    /// The calls of unknown functions.
    calls: Vec<unknown::Call>,
}

fn bit_vector(width: u32, bits: u64) -> String {
    format!("(_ bv{} {width})", bits & u64::MAX >> (64 - width.min(64)))
}

fn extract(high: u32, low: u32, term: &str) -> String {
    format!("((_ extract {high} {low}) {term})")
}

fn sort(ty: Scalar) -> String {
    match ty {
        Scalar::Bool => "Bool".to_owned(),
        _ if ty.is_ieee() => float::Sort::of(ty).to_string(),
        _ => format!("(_ BitVec {})", ty.width()),
    }
}

/// The value of a type that has these bits.
fn from_bits(ty: Scalar, bits: &str) -> String {
    match ty {
        Scalar::Bool => format!("(= {bits} #b1)"),
        _ if ty.is_ieee() => float::Sort::of(ty).cast(bits),
        _ => bits.to_owned(),
    }
}

impl<'a> Script<'a> {
    fn new(logic: &'a Logic, unknown: Unknown) -> Self {
        let inputs = logic.recorder.inputs.iter().enumerate();
        let lines =
            inputs.map(|(index, ty)| format!("(declare-fun i{index} () (_ BitVec {})) ; {ty}", ty.width()));
        Self { logic, unknown, lines: lines.collect(), declared: BTreeSet::new(), calls: Vec::new() }
    }

    fn finish(self, assertion: &str) -> Query {
        let lines = self.lines.join("\n");
        let logic =
            if lines.contains("FloatingPoint") || lines.contains("to_fp") { "QF_BVFP" } else { "QF_BV" };
        let text = format!("(set-logic {logic})\n{lines}\n(assert {assertion})\n(check-sat)\n");
        Query { text, inputs: self.logic.recorder.inputs.clone(), has_unknowns: !self.calls.is_empty() }
    }

    fn step(&self, register: Register) -> Option<PrimitiveCall> {
        let (result, Definition::Step { primitive, operands, rounding, .. }) =
            self.logic.recorder.registers[register]
        else {
            return None;
        };
        let types = operands.map(|operand| self.logic.recorder.type_of(operand));
        Some(PrimitiveCall { primitive, operands, rounding, types, result })
    }

    /// Defines these registers and all that they need.
    fn define_all(&mut self, roots: &[Register]) {
        let registers = &self.logic.recorder.registers;
        let mut is_needed = vec![false; registers.len()];
        roots.iter().for_each(|&root| is_needed[root] = true);
        for register in (0..registers.len()).rev() {
            let operands = match (self.logic.equalities.get(&register), registers[register].1) {
                _ if !is_needed[register] => continue,
                (Some(sides), _) => sides.to_vec(),
                (None, Definition::Step { operands, .. }) => operands.to_vec(),
                _ => continue,
            };
            operands.into_iter().for_each(|operand| is_needed[operand] = true);
        }
        for register in (0..registers.len()).filter(|&register| is_needed[register]) {
            let term = self.term(register);
            self.lines.push(format!("(define-fun r{register} () {} {term})", sort(registers[register].0)));
        }
    }

    fn term(&mut self, register: Register) -> String {
        if let Some([a, b]) = self.logic.equalities.get(&register) {
            return format!("(= r{a} r{b})");
        }
        let Some(step) = self.step(register) else {
            return from_bits(self.logic.recorder.type_of(register), &self.leaf_bits(register));
        };
        let [a, b, c] = step.names();
        match step.primitive {
            Primitive::Select => format!("(ite {a} {b} {c})"),
            Primitive::Reinterpret => from_bits(step.result, &self.resized_bits(&step)),
            _ if step.types[0].is_float() || step.result.is_float() => self.float(register, &step),
            _ => self.integer(&step),
        }
    }

    fn leaf_bits(&self, register: Register) -> String {
        match self.logic.recorder.registers[register] {
            (ty, Definition::Constant(bits)) => bit_vector(ty.width(), bits),
            (_, Definition::Input(index)) => format!("i{index}"),
            (_, Definition::Step { .. }) => unreachable!("a step is no leaf"),
        }
    }

    fn resized_bits(&mut self, step: &PrimitiveCall) -> String {
        integer::resize(
            &self.bits(step.operands[0]),
            [step.types[0].width(), step.result.width()],
            "zero_extend",
        )
    }

    /// The bits of a register that is already defined. Only some steps keep a NaN's; the others give the canonical one.
    fn bits(&mut self, register: Register) -> String {
        let (ty, name) = (self.logic.recorder.type_of(register), format!("b{register}"));
        let keeps_bits = |script: &Self, register: Register| {
            use Primitive::*;
            let step = script.step(register).filter(|step| step.result.is_ieee());
            step.filter(|step| matches!(step.primitive, Select | Reinterpret | FlipSign | ClearSign | Flush))
        };
        if !ty.is_ieee() {
            return format!("r{register}");
        }
        // Chains of such steps may be long, so their operands are gathered without recursion.
        let (mut missing, mut open) = (BTreeSet::new(), vec![register]);
        while let Some(next) = open.pop() {
            if self.logic.recorder.type_of(next).is_ieee() && self.declared.insert(format!("b{next}")) {
                missing.insert(next);
                open.extend(keeps_bits(self, next).iter().flat_map(|step| step.operands));
            }
        }
        for register in missing {
            let ty = self.logic.recorder.type_of(register);
            let (width, value) = (ty.width(), format!("r{register}"));
            let bits = match (keeps_bits(self, register), self.step(register)) {
                (Some(step), _) => self.kept_bits(&step),
                (None, None) => self.leaf_bits(register),
                (None, Some(_)) => {
                    let nan =
                        bit_vector(width, ty.format().and_then(|format| format.nan_bits()).unwrap_or(0));
                    let bits = self.some_bits(&format!("n{register}"), float::Sort::of(ty), &value);
                    format!("(ite (fp.isNaN {value}) {nan} {bits})")
                }
            };
            self.lines.push(format!("(define-fun b{register} () (_ BitVec {width}) {bits})"));
        }
        name
    }

    fn kept_bits(&mut self, step: &PrimitiveCall) -> String {
        let ([first, ..], [a, b, c]) = (step.names(), step.operands);
        let sign = bit_vector(step.result.width(), 1 << (step.result.width() - 1));
        match step.primitive {
            Primitive::Select => format!("(ite {first} {} {})", self.bits(b), self.bits(c)),
            Primitive::FlipSign => format!("(bvxor {} {sign})", self.bits(a)),
            Primitive::ClearSign => format!("(bvand {} (bvnot {sign}))", self.bits(a)),
            Primitive::Flush => {
                format!("(ite (fp.isSubnormal {first}) (bvand {0} {sign}) {0})", self.bits(a))
            }
            _ => self.resized_bits(step),
        }
    }

    /// Declares `name` as bits that encode a float.
    fn some_bits(&mut self, name: &str, sort: float::Sort, value: &str) -> String {
        self.lines.push(format!("(declare-fun {name} () (_ BitVec {}))", sort.width()));
        self.lines.push(format!("(assert (= {} {value}))", sort.cast(name)));
        name.to_owned()
    }
}
