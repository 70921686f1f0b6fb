//! Pointers, loads, stores and atomics. A pointer is no value at run time, unless its address is taken.

use std::ops::Range;

use ::spirv::StorageClass;

use super::{Compiler, Value};
use crate::eval::Op;
use crate::ir::{Flags, Operand};
use crate::number::Scalar;
use crate::run::layout::{Layout, Placed, Refusal};
use crate::run::program::{Access, Index, Input, Link, Reg, Shown, Space, Step, Update};
use crate::spirv::{Id, Opcode};

/// No memory is this large, so an offset stops growing here.
const FAR: u64 = 1 << 39;

#[derive(Clone, Debug)]
pub(super) enum Root {
    /// A variable without an address, by its place in [`Compiler::variables`].
    Registers(Range<usize>),
    Memory(Space),
    /// An array of buffers, of which none has been chosen yet.
    Descriptors(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Pointer {
    root: Root,
    placed: Placed,
    offset: u64,
    indices: Vec<Index>,
    /// Whether its variable, or a member on the way, has `RelaxedPrecision`.
    is_relaxed: bool,
    /// For messages: the variable, and the way from it.
    variable: Id,
    path: Vec<Link>,
}

impl Pointer {
    pub fn new(root: Root, placed: Placed, variable: Id) -> Self {
        Self { root, placed, offset: 0, indices: Vec::new(), is_relaxed: false, variable, path: Vec::new() }
    }

    /// The pointer to a variable with these decorations.
    pub fn decorated(self, flags: Flags) -> Self {
        Self { is_relaxed: flags.contains(Flags::RELAXED), ..self }
    }

    /// The type that it points to.
    pub fn ty(&self) -> Id {
        self.placed.ty
    }

    /// The scalars of its variable, if that has no address.
    pub fn registers(&self) -> Range<usize> {
        if let Root::Registers(scalars) = &self.root { scalars.clone() } else { 0..0 }
    }

    pub fn shown(&self) -> Shown {
        Shown::Pointer(self.variable, self.path.clone())
    }

    pub fn visit(&mut self, mut visit: impl FnMut(&mut Reg)) {
        if let Root::Memory(space) = &mut self.root {
            space.register().into_iter().for_each(&mut visit);
        }
        self.indices.iter_mut().for_each(|index| visit(&mut index.value));
        self.path.iter_mut().filter_map(Link::register).for_each(visit);
    }

    /// The pointer to one of the values that follow each other from this one on.
    pub fn indexed(mut self, value: Reg, stride: u32) -> Self {
        self.indices.push(Index { value, stride, length: None });
        self
    }
}

impl Compiler<'_> {
    pub fn pointer(&mut self, operand: Operand) -> Result<Pointer, Refusal> {
        match self.value(operand)? {
            Value::Pointer(pointer) => Ok(*pointer),
            _ => self.data(operand).and_then(|address| self.at_address(&address, operand)),
        }
    }

    /// What an address leads to, if it has the type of `operand`.
    fn at_address(&mut self, address: &[Reg], operand: Operand) -> Result<Pointer, Refusal> {
        let (class, ty) =
            self.module.types.pointer(self.type_of(operand)).ok_or("an operand is not a pointer")?;
        self.kernel.ok_or("a function that is run on its own may not use buffer addresses")?;
        let layout = if class == StorageClass::Workgroup as u32 { Layout::Packed } else { Layout::Explicit };
        let origin = self.module.definition(self.code, operand).map_or(0, |found| found.0.origin);
        Ok(Pointer::new(Root::Memory(Space::Address(address[0])), Placed::new(ty, layout), origin))
    }

    /// An index in 32 bits. It is signed, and one that does not fit is out of bounds.
    fn index(&mut self, operand: Operand) -> Result<Reg, Refusal> {
        let mut index = self.integer(operand)?;
        if self.builder.size(index) == 8 {
            let most = self.builder.constant(Scalar::U64, u32::MAX.into());
            index = self.builder.scalar(Op::UMin, Scalar::U64, &[index, most]);
        }
        Ok(self.builder.resize(Op::SConvert, index, Scalar::U32))
    }

    /// `ty` is the type of the result.
    pub fn chain(&mut self, mut pointer: Pointer, indices: &[Operand], ty: Id) -> Result<Value, Refusal> {
        self.module.types.pointer(ty).ok_or("its result is not a pointer")?;
        for &index in indices {
            let (value, whole) = (self.index(index)?, pointer.placed);
            let known = self.builder.bits(value).map(|bits| bits as u32);
            let mut link = known.map_or(Link::Index(value), Link::Fixed);
            if let Root::Descriptors(descriptor) = pointer.root {
                pointer.root = Root::Memory(Space::Descriptor(descriptor, value));
                pointer.placed.ty = self.layouts.element(Placed::new(whole.ty, Layout::Scalars))?.0.ty;
            } else if let Some((member, offset)) =
                known.and_then(|index| self.layouts.member(whole, index).ok())
            {
                (pointer.placed, pointer.offset) = (member, pointer.offset.saturating_add(offset).min(FAR));
                pointer.is_relaxed |= known.is_some_and(|index| self.layouts.is_relaxed(whole.ty, index));
                link = known
                    .filter(|_| self.layouts.is_struct(whole.ty))
                    .map_or(link, |at| Link::Member(whole.ty, at));
            } else if self.layouts.is_struct(whole.ty) {
                self.layouts.member(whole, known.ok_or("an index into a struct is not constant")?)?;
            } else {
                let (element, stride, length) = self.layouts.element(whole)?;
                if length.is_none() && whole.layout != Layout::Explicit {
                    return Err(self.layouts.unsupported(whole.ty));
                }
                pointer.indices.push(Index { value, stride: stride.try_into().unwrap_or(u32::MAX), length });
                pointer.placed = element;
            }
            pointer.path.push(link);
        }
        Ok(Value::Pointer(Box::new(pointer)))
    }

    /// The pointer that is some elements away, as `OpPtrAccessChain` starts from.
    pub fn offset_pointer(&mut self, base: Operand, element: Operand) -> Result<Pointer, Refusal> {
        let (address, element) = (self.data(base)?, self.integer(element)?);
        let placed = self.at_address(&address, base)?.placed;
        let element = self.builder.resize(Op::SConvert, element, Scalar::U64);
        let stride = self.pointer_stride(base, placed)?;
        let distance = self.builder.scalar(Op::IMul, Scalar::U64, &[element, stride]);
        let address = self.builder.scalar(Op::IAdd, Scalar::U64, &[address[0], distance]);
        self.at_address(&[address], base)
    }

    fn pointer_stride(&mut self, pointer: Operand, placed: Placed) -> Result<Reg, Refusal> {
        let stride = match placed.layout {
            Layout::Explicit => {
                self.layouts.stride(self.type_of(pointer)).ok_or("its pointer has no ArrayStride")?.into()
            }
            _ => self.layouts.extent(placed),
        };
        Ok(self.builder.constant(Scalar::U64, stride))
    }

    pub fn on_addresses(&mut self, opcode: Opcode, ty: Id, operands: &[Operand]) -> Result<Reg, Refusal> {
        let to = self.layouts.scalar(ty).ok_or("its result is not a scalar")?;
        let mut addresses = Vec::new();
        for &operand in operands {
            self.layouts.scalar(self.type_of(operand)).ok_or("an operand is not a scalar")?;
            let address = self.data(operand)?[0];
            addresses.push(self.builder.resize(Op::UConvert, address, Scalar::U64));
        }
        let result = match (opcode, addresses.len()) {
            (Opcode::PtrEqual, 2) => return Ok(self.builder.scalar(Op::IEqual, Scalar::U64, &addresses)),
            (Opcode::PtrNotEqual, 2) => {
                return Ok(self.builder.scalar(Op::INotEqual, Scalar::U64, &addresses));
            }
            (Opcode::PtrDiff, 2) => {
                let placed = self.at_address(&addresses, operands[0])?.placed;
                let stride = self.pointer_stride(operands[0], placed)?;
                let distance = self.builder.scalar(Op::ISub, Scalar::U64, &addresses);
                self.builder.scalar(Op::SDiv, Scalar::U64, &[distance, stride])
            }
            _ => addresses[0],
        };
        to.is_integer()
            .then(|| self.builder.resize(Op::UConvert, result, to))
            .ok_or("its result is not an integer".into())
    }

    /// An access with no parts yet.
    fn access(&mut self, pointer: &Pointer) -> Result<Box<Access>, Refusal> {
        let space = match pointer.root {
            Root::Memory(space) => space,
            // An index is constant and out of bounds, so the run stops before it needs any memory.
            Root::Registers(_) if !pointer.indices.is_empty() => Space::Private(usize::MAX),
            _ => return Err("this use of a pointer is not supported".to_owned()),
        };
        let Pointer { offset, indices, .. } = pointer.clone();
        Ok(Box::new(Access { space, offset, indices, parts: Vec::new(), extent: 0 }))
    }

    fn access_of(&mut self, pointer: &Pointer, regs: &[Reg]) -> Result<Box<Access>, Refusal> {
        let mut access = self.access(pointer)?;
        let offsets = self.layouts.scalars(pointer.placed)?.into_iter().map(|scalar| scalar.1);
        access.parts = regs.iter().copied().zip(offsets).collect();
        access.extent = self.layouts.extent(pointer.placed) as u32;
        Ok(access)
    }

    pub fn address_of(&mut self, pointer: &Pointer) -> Result<Reg, Refusal> {
        let access = self.access(pointer)?;
        if pointer.placed.is_in_matrix() || matches!(access.space, Space::Private(_) | Space::Table(_)) {
            return Err(
                "it needs the address of a private variable or of a matrix, which is not supported".into()
            );
        }
        Ok(self.builder.define(Scalar::U64, |result| Step::AddressOf { access, result }))
    }

    pub fn array_length(&mut self, block: Operand, member: Operand, ty: Id) -> Result<Reg, Refusal> {
        let pointer = self.pointer(block)?;
        let (array, offset) = self.layouts.member(pointer.placed, self.module.constants.word(member))?;
        let (mut access, stride) = (self.access(&pointer)?, self.layouts.element(array)?.1.max(1) as u32);
        let to =
            self.module.types.scalar(ty).filter(|ty| ty.is_integer() && array.layout == Layout::Explicit);
        let to = to.ok_or("it does not measure a buffer's array")?;
        access.offset += offset;
        let length = self.builder.define(Scalar::U32, |result| Step::Length { access, stride, result });
        Ok(self.builder.resize(Op::UConvert, length, to))
    }

    pub fn load(&mut self, pointer: &Pointer) -> Result<Vec<Reg>, Refusal> {
        let mut regs = self.read(pointer)?;
        if pointer.is_relaxed {
            self.narrow(&mut regs, pointer.ty());
        }
        Ok(regs)
    }

    fn read(&mut self, pointer: &Pointer) -> Result<Vec<Reg>, Refusal> {
        let scalars = self.scalars(pointer.ty())?;
        match (&pointer.root, &pointer.indices[..]) {
            (Root::Registers(variable), []) => {
                Ok(self.variables[variable.start + pointer.offset as usize..][..scalars.len()].to_vec())
            }
            (Root::Memory(Space::Push), []) => {
                let parts = self.layouts.scalars(pointer.placed)?.into_iter();
                let at = |offset: u32| u32::try_from(pointer.offset + u64::from(offset)).unwrap_or(u32::MAX);
                Ok(parts.map(|(ty, offset)| self.builder.input(ty, Input::Push(at(offset)))).collect())
            }
            _ => {
                let regs = Vec::from_iter(scalars.iter().map(|&ty| self.builder.register(ty)));
                let access = self.access_of(pointer, &regs)?;
                self.builder.push(Step::Load(access), vec![pointer.shown()]);
                Ok(regs)
            }
        }
    }

    pub fn store_operand(&mut self, pointer: Operand, value: Operand) -> Result<(), Refusal> {
        let pointer = self.pointer(pointer)?;
        match pointer.root {
            // It is the constant that the table holds already.
            Root::Memory(Space::Table(_)) => Ok(()),
            _ => self.data(value).and_then(|regs| self.store(&pointer, regs)),
        }
    }

    pub fn store(&mut self, pointer: &Pointer, mut regs: Vec<Reg>) -> Result<(), Refusal> {
        self.check(&regs, pointer.ty())?;
        if pointer.is_relaxed {
            self.narrow(&mut regs, pointer.ty());
        }
        match (&pointer.root, &pointer.indices[..]) {
            (Root::Registers(variable), []) => {
                self.variables[variable.start + pointer.offset as usize..][..regs.len()]
                    .copy_from_slice(&regs);
            }
            (Root::Memory(Space::Push | Space::Table(_)), _) => {
                return Err("it writes to read-only memory".into());
            }
            _ => {
                let access = self.access_of(pointer, &regs)?;
                self.builder
                    .push(Step::Store(access), vec![pointer.shown(), Shown::Data(pointer.ty(), regs)]);
            }
        }
        Ok(())
    }

    /// `operands` are those after the scope and the memory semantics.
    pub fn atomic(
        &mut self,
        opcode: Opcode,
        pointer: Operand,
        operands: &[Operand],
    ) -> Result<Vec<Reg>, Refusal> {
        use Opcode::*;
        let pointer = self.pointer(pointer)?;
        match pointer.root {
            Root::Memory(Space::Workgroup(_)) => {}
            Root::Memory(Space::Descriptor(..) | Space::Address(_)) => self.builder.program.is_ordered = true,
            _ => return Err("its pointer leads neither to a buffer nor to Workgroup memory".to_owned()),
        }
        let ty = self.module.types.component(pointer.ty()).ok_or("it does not work on a number")?;
        let mut values = Vec::new();
        for &operand in operands.iter().skip(usize::from(operands.len() == 3)) {
            values.push(self.data(operand)?);
            self.check(&values[values.len() - 1], pointer.ty())?;
        }
        let combine = |op| self.builder.combine(op, ty, self.controls).map(Update::Combine);
        let update = match (opcode, &values[..]) {
            (AtomicLoad, []) => return self.load(&pointer),
            (AtomicStore, [value]) => return self.store(&pointer, value.clone()).map(|()| Vec::new()),
            (AtomicExchange, [_]) => Update::Exchange,
            (AtomicCompareExchange | AtomicCompareExchangeWeak, [_, expected]) => {
                Update::Compare(expected[0])
            }
            (AtomicIIncrement, []) | (AtomicIAdd, [_]) => combine(Op::IAdd)?,
            (AtomicIDecrement, []) | (AtomicISub, [_]) => combine(Op::ISub)?,
            (AtomicSMin, [_]) => combine(Op::SMin)?,
            (AtomicUMin, [_]) => combine(Op::UMin)?,
            (AtomicSMax, [_]) => combine(Op::SMax)?,
            (AtomicUMax, [_]) => combine(Op::UMax)?,
            (AtomicAnd, [_]) => combine(Op::BitwiseAnd)?,
            (AtomicOr, [_]) => combine(Op::BitwiseOr)?,
            (AtomicXor, [_]) => combine(Op::BitwiseXor)?,
            (AtomicFAddEXT, [_]) => combine(Op::FAdd)?,
            (AtomicFMinEXT, [_]) => combine(Op::NMin)?,
            (AtomicFMaxEXT, [_]) => combine(Op::NMax)?,
            _ => return Err("this instruction is not supported".to_owned()),
        };
        let operands = values.into_iter().next().unwrap_or_else(|| vec![self.builder.constant(ty, 1)]);
        let results = Vec::from_iter(operands.iter().map(|_| self.builder.register(ty)));
        let whole = self.access_of(&pointer, &results)?;
        // Each component of a vector is an atomic of its own.
        for (&part, &operand) in whole.parts.iter().zip(&operands) {
            let access = Box::new(Access { parts: vec![part], ..(*whole).clone() });
            let shown = vec![pointer.shown(), Shown::Data(pointer.ty(), operands.clone())];
            self.builder.push(Step::Atomic { access, update: update.clone(), operand }, shown);
        }
        Ok(results)
    }
}
