//! Gives each variable its storage, and each built-in its value.

use ::spirv::{BuiltIn, Decoration, StorageClass};

use super::memory::{Pointer, Root};
use super::{Compiler, Value};
use crate::eval::Op;
use crate::ir::{Constant, Flags, Inst, Kind, Operand};
use crate::number::Scalar;
use crate::run::layout::{Layout, Placed, Refusal};
use crate::run::program::{Input, Reg, Shared, Space, Step};
use crate::spirv::Id;

/// The most scalars in a variable that is kept in registers.
const MAX_IN_REGISTERS: usize = 256;
/// The most bytes in a Workgroup variable. Devices have about 64 KiB for all of them.
const MAX_SHARED: u64 = 16 << 20;

impl Compiler<'_> {
    /// Declares the Private variables and the built-ins, which every function may use.
    pub fn declare_globals(&mut self) {
        let (module, binary) = (self.module, &self.module.input.binary);
        let built_ins: rustc_hash::FxHashMap<Id, u32> = binary.decorated(Decoration::BuiltIn).collect();
        for inst in module.globals.insts.iter().filter(|inst| inst.kind == Kind::Variable) {
            let (variable, before) = (Operand::global(inst.origin), self.variables.len());
            self.builder.inst = *inst;
            let value = match built_ins.get(&inst.origin) {
                Some(&built_in) => self.declare_built_in(inst, built_in),
                None if module.types.points_into(inst.ty, StorageClass::Private) => {
                    self.declare(variable, inst, module.globals.operands(inst).get(1).copied())
                }
                None => continue,
            };
            self.private.extend((before..self.variables.len()).filter(|_| self.uses.is_written(variable)));
            self.globals.insert(inst.origin, value.unwrap_or_else(Value::Refused));
        }
    }

    fn pointee(&self, inst: &Inst) -> Result<Id, Refusal> {
        Ok(self.module.types.pointer(inst.ty).ok_or("a variable's type is not a pointer")?.1)
    }

    /// A variable of which each lane has its own.
    pub fn declare(
        &mut self,
        variable: Operand,
        inst: &Inst,
        initial: Option<Operand>,
    ) -> Result<Value, Refusal> {
        let ty = self.pointee(inst)?;
        let content = self.uses.only_content(self.module, variable, initial);
        let is_table =
            |&content: &Constant| self.uses.is_addressed(variable) && self.module.constants.ty(content) == ty;
        // One that is not an array gains little, and a read before its store should be found.
        if let Some(content) = content.filter(is_table).filter(|_| self.module.types.get(ty).value.is_none())
        {
            let root = Root::Memory(Space::Table(self.table(content)?));
            return Ok(Value::Pointer(Box::new(Pointer::new(
                root,
                Placed::new(ty, Layout::Packed),
                inst.origin,
            ))));
        }
        let initial = initial.map(|initial| self.data(initial)).transpose()?;
        self.allocate(variable, inst, initial).map(|pointer| Value::Pointer(Box::new(pointer)))
    }

    pub fn allocate(
        &mut self,
        variable: Operand,
        inst: &Inst,
        initial: Option<Vec<Reg>>,
    ) -> Result<Pointer, Refusal> {
        let ty = self.pointee(inst)?;
        let types = Vec::from_iter(self.scalars(ty)?.iter().map(|scalar| scalar.signless()));
        let root = if self.uses.is_addressed(variable) || types.len() > MAX_IN_REGISTERS {
            let array = self.builder.program.arrays.len();
            self.builder.program.arrays.push(types);
            self.builder.push(Step::Declare(array), Vec::new());
            Root::Memory(Space::Private(array))
        } else {
            let (start, mut by_type) = (self.variables.len(), [None; Scalar::ALL.len()]);
            let undefined = |ty| *by_type[ty as usize].get_or_insert_with(|| self.builder.undefined(ty));
            self.variables.extend(types.into_iter().map(undefined));
            Root::Registers(start..self.variables.len())
        };
        let pointer = Pointer::new(root, Placed::new(ty, Layout::Scalars), inst.origin).decorated(inst.flags);
        initial.map_or(Ok(()), |regs| self.store(&pointer, regs)).map(|()| pointer)
    }

    fn table(&mut self, content: Constant) -> Result<usize, Refusal> {
        if !self.tables.contains_key(&content) {
            let scalars = self.constant_bits(content)?.into_iter();
            let bytes =
                scalars.flat_map(|(ty, bits)| bits.unwrap_or(0).to_le_bytes().into_iter().take(ty.size()));
            self.tables.insert(content, self.builder.program.tables.len());
            self.builder.program.tables.push(bytes.collect());
        }
        Ok(self.tables[&content])
    }

    /// A variable that lanes share.
    pub fn resource(&mut self, inst: &Inst) -> Result<Value, Refusal> {
        let (ty, module) = (self.pointee(inst)?, self.module);
        let class = module.types.pointer(inst.ty).and_then(|pointer| StorageClass::from_u32(pointer.0));
        let (interface, _) = self.kernel.ok_or("a function that is run on its own may not use a resource")?;
        let (root, layout) = match class {
            Some(StorageClass::PushConstant) => (Root::Memory(Space::Push), Layout::Explicit),
            Some(StorageClass::StorageBuffer | StorageClass::Uniform) => {
                let descriptor = interface.descriptor_of(inst.origin).ok_or("the buffer has no Binding")?;
                self.builder.program.is_ordered |= self.uses.is_written(Operand::global(inst.origin))
                    && (inst.flags.contains(Flags::VOLATILE) || module.types.get(ty).is_volatile);
                match self.layouts.is_struct(ty) {
                    true => {
                        (Root::Memory(Space::Descriptor(descriptor, self.builder.word(0))), Layout::Explicit)
                    }
                    false => (Root::Descriptors(descriptor), Layout::Explicit),
                }
            }
            Some(StorageClass::Workgroup) if module.input.flags(ty).contains(Flags::BLOCK) => {
                return Err("Workgroup blocks with an explicit layout are not supported".to_owned());
            }
            Some(StorageClass::Workgroup) => {
                let size = self.layouts.extent(Placed::new(ty, Layout::Packed));
                if size > MAX_SHARED {
                    return Err(format!(
                        "it is past the limit of {MAX_SHARED} bytes in a Workgroup variable"
                    ));
                }
                let shared = &mut self.builder.program.shared;
                shared.push(Shared { size: size as u32, is_zeroed: module.globals.operands(inst).len() > 1 });
                (Root::Memory(Space::Workgroup(shared.len() - 1)), Layout::Packed)
            }
            Some(StorageClass::UniformConstant) => {
                let element = self.layouts.element(Placed::new(ty, Layout::Scalars));
                return Err(self.layouts.unsupported(element.map_or(ty, |element| element.0.ty)));
            }
            _ => return Err("a variable in this storage class is not supported".to_owned()),
        };
        Ok(Value::Pointer(Box::new(
            Pointer::new(root, Placed::new(ty, layout), inst.origin).decorated(inst.flags),
        )))
    }

    fn declare_built_in(&mut self, inst: &Inst, number: u32) -> Result<Value, Refusal> {
        let built_in =
            BuiltIn::from_u32(number).ok_or_else(|| format!("the built-in {number} is unknown"))?;
        let (_, size) = self.kernel.ok_or("a function that is run on its own may not use a built-in")?;
        let regs = self
            .built_in(built_in, size)
            .ok_or_else(|| format!("the built-in {built_in:?} is not supported"))?;
        let pointer = self.allocate(Operand::global(inst.origin), inst, Some(regs))?;
        Ok(Value::Pointer(Box::new(pointer)))
    }

    /// One axis of `GlobalInvocationId`.
    pub fn global_id(&mut self, axis: usize, size: u32) -> Reg {
        let builder = &mut self.builder;
        let (group, width) = (builder.input(Scalar::U32, Input::Group(axis)), builder.word(size));
        let local = if size == 1 { builder.word(0) } else { builder.input(Scalar::U32, Input::Local(axis)) };
        let first = builder.words(Op::IMul, group, width);
        builder.words(Op::IAdd, first, local)
    }

    fn built_in(&mut self, built_in: BuiltIn, size: [u32; 3]) -> Option<Vec<Reg>> {
        use BuiltIn::*;
        let (builder, subgroup) = (&mut self.builder, self.options.subgroup_size);
        Some(match built_in {
            GlobalInvocationId => (0..3).map(|axis| self.global_id(axis, size[axis])).collect(),
            LocalInvocationId => (0..3).map(|axis| builder.input(Scalar::U32, Input::Local(axis))).collect(),
            WorkgroupId => (0..3).map(|axis| builder.input(Scalar::U32, Input::Group(axis))).collect(),
            NumWorkgroups => (0..3).map(|axis| builder.input(Scalar::U32, Input::Groups(axis))).collect(),
            WorkgroupSize => size.map(|length| builder.word(length)).to_vec(),
            LocalInvocationIndex => vec![builder.input(Scalar::U32, Input::LocalIndex)],
            DeviceIndex => vec![builder.word(0)],
            SubgroupSize => vec![builder.word(subgroup)],
            NumSubgroups => vec![builder.word(size.iter().product::<u32>().div_ceil(subgroup))],
            SubgroupId => {
                let (index, shift) =
                    (builder.input(Scalar::U32, Input::LocalIndex), builder.word(subgroup.ilog2()));
                vec![builder.words(Op::ShiftRightLogical, index, shift)]
            }
            SubgroupLocalInvocationId => vec![self.lane()],
            _ => self.subgroup_mask(built_in)?.to_vec(),
        })
    }
}
