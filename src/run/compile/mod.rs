//! Compiles the IR to a [`Program`]. Calls are inlined, composites are taken apart, and a variable becomes
//! registers unless it is indexed at run time. Nothing that could be undefined behaviour is removed.

mod allocate;
mod arithmetic;
mod builder;
mod consumers;
mod control;
mod entry;
mod formula;
mod memory;
mod ranges;
mod subgroup;
mod uses;
mod variables;

use std::rc::Rc;

use builder::Builder;
use control::{Join, Open};
pub(super) use entry::{Arguments, compile_function, compile_kernel, compile_mapping};
pub(super) use formula::compile_formula;
use memory::Pointer;
use rustc_hash::FxHashMap;
use uses::Uses;
pub(super) use uses::plain;

use super::interface::Interface;
use super::layout::{Layout, Layouts, Placed, Refusal};
use super::program::{Reg, Shown, Step};
use super::{Error, Instruction, Options};
use crate::eval::Op;
use crate::ir::{Code, Constant, Data, Effect, Flags, Inst, Kind, Module, Operand, Position, View};
use crate::number::{Controls, Scalar};
use crate::spirv::{Class, Id, Opcode};

/// The most instructions and scalars that are compiled, with every call inlined.
const MAX_WORK: usize = 1 << 21;
/// The most calls, or specialization constants that have no value, inside each other.
const MAX_DEPTH: usize = 64;

/// What an operand stands for.
#[derive(Clone, Debug)]
enum Value {
    /// The register of each scalar.
    Data(Vec<Reg>),
    Pointer(Box<Pointer>),
    /// A variable that cannot be used, which is no fault until it is.
    Refused(Refusal),
}

/// One inlined call.
#[derive(Default)]
struct Frame {
    start: Position,
    /// By position, from `start` on.
    values: Vec<Option<Value>>,
    open: Vec<Open>,
    /// By the position of the instruction that marks the place.
    joins: FxHashMap<Position, Join>,
    returns: Join,
}

struct Compiler<'a> {
    module: &'a Module,
    code: &'a Code,
    options: &'a Options,
    controls: Controls,
    layouts: &'a Layouts<'a>,
    /// What a kernel is given, and the size of its workgroups. A function has neither.
    kernel: Option<(&'a Interface, [u32; 3])>,
    uses: Uses,
    builder: Builder,
    frame: Frame,
    globals: FxHashMap<Id, Value>,
    /// What each scalar of the variables without an address holds now.
    variables: Vec<Reg>,
    /// Those of them that a call may change without being given them.
    private: Vec<usize>,
    tables: FxHashMap<Constant, usize>,
    scalars: FxHashMap<Id, Rc<[Scalar]>>,
    /// Whether any lane can be here.
    is_reached: bool,
    depth: usize,
    work: usize,
}

impl Compiler<'_> {
    fn refusal(&self, cause: Refusal) -> Error {
        Error::Unsupported { instruction: Box::new(Instruction::new(self.module, &self.builder.inst)), cause }
    }

    fn spend(&mut self, work: usize) -> Result<(), Refusal> {
        self.work += work;
        match self.work + self.builder.next() as usize > MAX_WORK {
            true => {
                Err(format!("with its calls inlined, the shader is past the limit of {MAX_WORK} operations"))
            }
            false => Ok(()),
        }
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Refusal>) -> Result<T, Refusal> {
        if self.depth == MAX_DEPTH {
            return Err(format!("it is recursive, or past the limit of {MAX_DEPTH} nested calls"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// The type of each scalar in a value.
    fn scalars(&mut self, ty: Id) -> Result<Rc<[Scalar]>, Refusal> {
        if !self.scalars.contains_key(&ty) {
            let scalars = self.layouts.scalars(Placed::new(ty, Layout::Scalars))?;
            self.scalars.insert(ty, scalars.into_iter().map(|scalar| scalar.0).collect());
        }
        let scalars = Rc::clone(&self.scalars[&ty]);
        self.spend(scalars.len() / 4).map(|()| scalars)
    }

    /// Makes sure that registers can hold a type, since not every rule of SPIR-V has been checked.
    fn check(&mut self, regs: &[Reg], ty: Id) -> Result<(), Refusal> {
        let scalars = self.scalars(ty)?;
        match scalars.iter().map(|scalar| scalar.size()).eq(regs.iter().map(|&reg| self.builder.size(reg))) {
            true => Ok(()),
            false => Err(format!("a value does not have type %{ty}")),
        }
    }

    fn type_of(&self, operand: Operand) -> Id {
        self.module.type_of(self.code, operand)
    }

    fn value(&mut self, operand: Operand) -> Result<Value, Refusal> {
        let resolve = |id| if self.has_range(id) { operand } else { self.module.resolve(id) };
        let value = match operand.as_global().map_or(operand, resolve).view() {
            View::Local(position) => self.frame.values[(position - self.frame.start) as usize].clone(),
            View::Constant(constant) => Some(Value::Data(self.constant(constant)?)),
            View::Global(id) => Some(self.global(id)?),
            View::Literal(_) => None,
        };
        match value {
            None => Err("an operand is not a value".to_owned()),
            Some(Value::Refused(cause)) => Err(cause),
            Some(value) => Ok(value),
        }
    }

    /// Whether a global is a float that is computed from specialization constants, which a driver may round otherwise.
    fn has_range(&self, id: Id) -> bool {
        let inst = self
            .builder
            .ranging
            .and_then(|_| self.module.global(id))
            .map(|position| &self.module.globals[position]);
        inst.is_some_and(|inst| {
            matches!(inst.kind, Kind::Compute(_))
                && inst.flags.contains(Flags::DEPENDENT)
                && self.module.types.component(inst.ty).is_some_and(Scalar::is_float)
        })
    }

    /// The registers of an operand. Those of a pointer hold its address.
    fn data(&mut self, operand: Operand) -> Result<Vec<Reg>, Refusal> {
        match self.value(operand)? {
            Value::Data(regs) => Ok(regs),
            Value::Pointer(pointer) => Ok(vec![self.address_of(&pointer)?]),
            Value::Refused(cause) => Err(cause),
        }
    }

    /// The register of an operand that is a boolean.
    fn truth(&mut self, operand: Operand) -> Result<Reg, Refusal> {
        match self.module.types.scalar(self.type_of(operand)) {
            Some(Scalar::Bool) => Ok(self.data(operand)?[0]),
            _ => Err("its condition is not a boolean".to_owned()),
        }
    }

    /// The register of an operand that is an integer.
    fn integer(&mut self, operand: Operand) -> Result<Reg, Refusal> {
        match self.module.types.scalar(self.type_of(operand)) {
            Some(scalar) if scalar.is_integer() => Ok(self.data(operand)?[0]),
            _ => Err("an operand is not an integer".to_owned()),
        }
    }

    /// The value of an operand that must be a constant integer.
    fn known(&mut self, operand: Operand) -> Result<u32, Refusal> {
        let bits = self.integer(operand).map(|reg| self.builder.bits(reg))?;
        bits.and_then(|bits| bits.try_into().ok()).ok_or_else(|| "an operand is not constant".to_owned())
    }

    /// The type and the bits of each scalar of a constant.
    fn constant_bits(&mut self, constant: Constant) -> Result<Vec<(Scalar, Option<u64>)>, Refusal> {
        let constants = &self.module.constants;
        let scalars = self.scalars(constants.ty(constant))?;
        match constants.data(constant) {
            Data::Members(members) => members.iter().try_fold(Vec::new(), |mut all, &member| {
                all.extend(self.constant_bits(member)?);
                Ok(all)
            }),
            _ => Ok(Vec::from_iter(
                (0..).zip(scalars.iter()).map(|(index, &ty)| (ty, constants.component(constant, ty, index))),
            )),
        }
    }

    fn constant(&mut self, constant: Constant) -> Result<Vec<Reg>, Refusal> {
        let scalars = self.constant_bits(constant)?.into_iter();
        Ok(Vec::from_iter(scalars.map(|(ty, bits)| match bits {
            Some(bits) => self.builder.constant(ty, bits),
            None => self.builder.undefined(ty),
        })))
    }

    /// A variable, or a constant for which the folder has no value. That is computed where it is used.
    fn global(&mut self, id: Id) -> Result<Value, Refusal> {
        if let Some(known) = self.globals.get(&id) {
            return Ok(known.clone());
        }
        let position = self.module.global(id).ok_or_else(|| format!("%{id} is not a value"))?;
        let (inst, operands) = (&self.module.globals[position], self.module.globals.operands_at(position));
        // A variable that cannot be used is refused where it is used.
        let outer = self.builder.inst;
        self.builder.inst = if inst.kind == Kind::Variable { outer } else { *inst };
        let value = self.deeper(|compiler| compiler.instruction(inst, operands))?;
        self.builder.inst = outer;
        let value = value.ok_or_else(|| format!("%{id} is not a value"))?;
        if inst.kind == Kind::Variable {
            self.globals.insert(id, value.clone());
        }
        Ok(value)
    }

    fn shown(&mut self, operands: &[Operand]) -> Vec<Shown> {
        let show = |&operand: &Operand| match (self.type_of(operand), operand.as_global()) {
            (0, Some(id)) => Shown::Named(id),
            (0, None) => Shown::Literal(self.module.constants.word(operand)),
            (ty, id) => match self.value(operand) {
                Ok(Value::Data(regs)) => Shown::Data(ty, regs),
                Ok(Value::Pointer(pointer)) => pointer.shown(),
                _ => Shown::Named(id.unwrap_or(0)),
            },
        };
        operands.iter().map(show).collect()
    }

    /// Shows the current instruction, if the run is traced.
    fn trace(&mut self, operands: &[Operand], result: Option<Position>) {
        if self.options.trace.is_some() {
            let shown = self.shown(operands);
            let step = self.builder.push(Step::Trace, shown);
            let result = result.and_then(|result| self.shown(&[Operand::local(result)]).pop());
            self.builder.program.sites[step].result = result.map(Box::new);
        }
    }

    fn set(&mut self, position: Position, mut value: Value) {
        if let (Value::Data(regs), inst) = (&mut value, &self.code[position])
            && inst.flags.contains(Flags::RELAXED)
        {
            self.narrow(regs, inst.ty);
        }
        self.frame.values[(position - self.frame.start) as usize] = Some(value);
    }

    /// Compiles an instruction of a function that does not change the flow of control.
    fn statement(&mut self, position: Position) -> Result<(), Refusal> {
        let (inst, operands) = (&self.code[position], self.code.operands_at(position));
        let value = match plain(inst.kind) {
            Kind::Removed | Kind::Parameter | Kind::Phi => return Ok(()),
            Kind::Variable if !self.frame.open.is_empty() => {
                return Err("it is not in the first block".to_owned());
            }
            Kind::Variable => {
                let variable = self.declare(Operand::local(position), inst, operands.get(1).copied());
                self.set(position, variable.unwrap_or_else(Value::Refused));
                return Ok(());
            }
            _ => self.instruction(inst, operands)?,
        };
        let result = value.map(|value| self.set(position, value)).map(|()| position);
        if self.is_reached && !matches!(inst.kind, Kind::Chain(_)) {
            let count = match plain(inst.kind) {
                Kind::Load => 1,
                Kind::Store => 2,
                _ => operands.len(),
            };
            self.trace(&operands[..count], result);
        }
        Ok(())
    }

    fn instruction(&mut self, inst: &Inst, operands: &[Operand]) -> Result<Option<Value>, Refusal> {
        let regs = match (plain(inst.kind), operands) {
            (Kind::Variable, _) => return self.resource(inst).map(Some),
            (Kind::Compute(Op::CopyObject), &[value]) => return self.value(value).map(Some),
            (Kind::Compute(op), _) => self.compute(op, inst, operands)?,
            (Kind::ComputeAndStore(op), &[value, pointer]) => {
                self.compute_and_store(op, inst, value, pointer)?
            }
            (Kind::Replicate, &[member]) => {
                self.scalars(inst.ty)?;
                self.data(member)?.repeat(self.module.types.count(inst.ty).unwrap_or(0) as usize)
            }
            (Kind::Load, &[pointer, ..]) => self.pointer(pointer).and_then(|pointer| self.load(&pointer))?,
            (Kind::Store, &[pointer, value, ..]) => return self.store_operand(pointer, value).map(|()| None),
            (Kind::Chain(_), &[base, ref indices @ ..]) => {
                let pointer = self.pointer(base)?;
                return self.chain(pointer, indices, inst.ty).map(Some);
            }
            (Kind::Call, &[callee, ref arguments @ ..]) => match self.call(callee, arguments)? {
                Some(regs) if !regs.is_empty() => regs,
                _ => return Ok(None),
            },
            (Kind::Other(number, effect), _) => match Opcode::from_u32(number.into()) {
                Some(opcode) if effect != Effect::Unknown => return self.other(opcode, inst, operands),
                _ => return Err("floatfold does not know this instruction".to_owned()),
            },
            _ => return Err("it has the wrong number of operands".to_owned()),
        };
        self.result(regs, inst.ty)
    }

    fn result(&mut self, regs: Vec<Reg>, ty: Id) -> Result<Option<Value>, Refusal> {
        self.check(&regs, ty).map(|()| Some(Value::Data(regs)))
    }

    /// An instruction that has no kind of its own in the IR.
    fn other(&mut self, opcode: Opcode, inst: &Inst, operands: &[Operand]) -> Result<Option<Value>, Refusal> {
        use Opcode::*;
        let class = |set: Operand| set.as_global().map(|set| self.module.input.binary.class(set));
        let regs = match (opcode, operands) {
            (Nop | MemoryBarrier | AssumeTrueKHR, _) => return Ok(None),
            (ExtInst, &[set, ..]) if class(set) == Some(Class::NonSemantic) => return Ok(None),
            (ExpectKHR, &[value, _]) => self.data(value)?,
            (Undef, _) => self.scalars(inst.ty)?.iter().map(|&ty| self.builder.undefined(ty)).collect(),
            (ConstantNull, _) => {
                self.scalars(inst.ty)?.iter().map(|&ty| self.builder.constant(ty, 0)).collect()
            }
            (ControlBarrier, &[scope, ..]) => return self.barrier(scope).map(|()| None),
            (CopyMemory, &[target, source, ..]) => {
                let (target, source) = (self.pointer(target)?, self.pointer(source)?);
                return self.load(&source).and_then(|regs| self.store(&target, regs)).map(|()| None);
            }
            (AtomicStore, &[pointer, _, _, value]) => {
                return self.atomic(opcode, pointer, &[value]).map(|_| None);
            }
            (PtrAccessChain | InBoundsPtrAccessChain, &[base, element, ref indices @ ..]) => {
                let pointer = self.offset_pointer(base, element)?;
                return self.chain(pointer, indices, inst.ty).map(Some);
            }
            (ArrayLength, &[block, member]) => vec![self.array_length(block, member, inst.ty)?],
            (ConvertPtrToU | ConvertUToPtr | PtrEqual | PtrNotEqual | PtrDiff, _) => {
                vec![self.on_addresses(opcode, inst.ty, operands)?]
            }
            (_, &[pointer, _, _, ref rest @ ..]) if format!("{opcode:?}").starts_with("Atomic") => {
                self.atomic(opcode, pointer, rest)?
            }
            _ => self.subgroup(opcode, inst, operands)?,
        };
        self.result(regs, inst.ty)
    }

    /// Why an instruction that no file here takes cannot be run.
    fn unsupported(&mut self, inst: &Inst, operands: &[Operand]) -> Refusal {
        let of_operands = operands.iter().filter(|operand| operand.as_literal().is_none());
        let types = Vec::from_iter(of_operands.map(|&operand| self.type_of(operand)).chain([inst.ty]));
        let is_void = |ty| ty == 0 || self.module.input.binary.definition(ty).opcode() == Opcode::TypeVoid;
        let types = Vec::from_iter(types.into_iter().filter(|&ty| !is_void(ty)));
        let cause = types.into_iter().find_map(|ty| self.scalars(ty).err());
        cause.unwrap_or_else(|| "this instruction is not supported".to_owned())
    }
}
