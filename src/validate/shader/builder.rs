//! Declaring the types, constants and buffers of a generated compute module, and putting its sections in order.
//!
//! The IR's writer only rewrites a module that was read: it copies that one's capabilities, entry points and
//! decorations. Nor should a bug in the folder's IR be able to change the shaders that test it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op, StorageClass};

use crate::number::{Scalar, Type};
use crate::spirv::{encode, encode_numbered, literal_words, string_words};
use crate::validate::needs::Need;

/// SPIR-V 1.5, which every Vulkan 1.2 device takes.
const VERSION: u32 = 0x0001_0500;
pub(super) const GLSL: u32 = 1;
const MAIN: u32 = 2;

/// A module whose one function is a single block.
#[derive(Default)]
pub(super) struct Builder {
    ids: u32,
    interface: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    /// These follow all other constants. The validation layer folds them with spirv-opt, which takes any
    /// equal constant for a result, even one that is defined later, and then blames the module.
    spec_operations: Vec<u32>,
    locals: Vec<u32>,
    body: Vec<u32>,
    /// Types, constants and buffers, by their opcode and operands.
    known: FxHashMap<(Op, Vec<u32>), u32>,
}

fn write(section: &mut Vec<u32>, op: Op, operands: &[&[u32]]) {
    encode(section, op, &operands.concat());
}

impl Builder {
    fn id(&mut self) -> u32 {
        self.ids += 1;
        MAIN + self.ids
    }

    fn once(&mut self, op: Op, key: &[u32], make: impl FnOnce(&mut Self) -> u32) -> u32 {
        let key = (op, key.to_vec());
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let id = make(self);
        self.known.insert(key, id);
        id
    }

    fn new_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        write(&mut self.globals, op, &[&[id], operands]);
        id
    }

    pub fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.once(op, operands, |this| this.new_type(op, operands))
    }

    pub fn ty(&mut self, ty: impl Into<Type>) -> u32 {
        let ty = ty.into();
        let scalar = ty.scalar();
        let mut id = match scalar {
            Scalar::Bool => self.declare(Op::TypeBool, &[]),
            _ if scalar.is_float() => self.declare(
                Op::TypeFloat,
                &Vec::from_iter([scalar.width()].into_iter().chain(scalar.fp_encoding())),
            ),
            _ => self.declare(Op::TypeInt, &[scalar.width(), scalar.is_signed().into()]),
        };
        for (op, count) in [(Op::TypeVector, ty.rows()), (Op::TypeMatrix, ty.columns())] {
            if count > 1 {
                id = self.declare(op, &[id, count as u32]);
            }
        }
        id
    }

    fn pointer(&mut self, class: StorageClass, to: u32) -> u32 {
        self.declare(Op::TypePointer, &[class as u32, to])
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        write(&mut self.decorations, Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    /// Adds an instruction with a result outside the function.
    pub fn global(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        let section = if op == Op::SpecConstantOp { &mut self.spec_operations } else { &mut self.globals };
        write(section, op, &[&[ty, id], operands]);
        id
    }

    /// Adds an instruction with a result to the function.
    pub fn emit(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        self.emit_numbered(op as u16, ty, operands)
    }

    /// The same by its number, since the `spirv` crate lacks the newest.
    pub fn emit_numbered(&mut self, opcode: u16, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        encode_numbered(&mut self.body, opcode, &[&[ty, id], operands].concat());
        id
    }

    /// Adds an operation on a word and a constant.
    pub fn with(&mut self, op: Op, word: u32, constant: u32) -> u32 {
        let (ty, constant) = (self.ty(Scalar::U32), self.constant(Scalar::U32, constant.into()));
        self.emit(op, ty, &[word, constant])
    }

    pub fn store(&mut self, pointer: u32, value: u32) {
        write(&mut self.body, Op::Store, &[&[pointer, value]]);
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u64) -> u32 {
        let ty = self.ty(scalar);
        let (op, words) = match (scalar, bits) {
            (Scalar::Bool, 0) => (Op::ConstantFalse, Vec::new()),
            (Scalar::Bool, _) => (Op::ConstantTrue, Vec::new()),
            _ => (Op::Constant, literal_words(scalar, bits).to_vec()),
        };
        self.once(op, &[&[ty], &words[..]].concat(), |this| this.global(op, ty, &words))
    }

    pub fn number(&mut self, number: usize) -> u32 {
        self.constant(Scalar::U32, number as u64)
    }

    pub fn local(&mut self, ty: u32) -> u32 {
        let (pointer, id) = (self.pointer(StorageClass::Function, ty), self.id());
        write(&mut self.locals, Op::Variable, &[&[pointer, id, StorageClass::Function as u32]]);
        id
    }

    fn variable(&mut self, class: StorageClass, ty: u32) -> u32 {
        let pointer = self.pointer(class, ty);
        let id = self.global(Op::Variable, pointer, &[class as u32]);
        self.interface.push(id);
        id
    }

    /// The x of GlobalInvocationId.
    pub fn invocation(&mut self) -> u32 {
        let word = self.ty(Scalar::U32);
        let triple = self.declare(Op::TypeVector, &[word, 3]);
        let variable = self.variable(StorageClass::Input, triple);
        self.decorate(variable, Decoration::BuiltIn, &[BuiltIn::GlobalInvocationId as u32]);
        let all = self.emit(Op::Load, triple, &[variable]);
        self.emit(Op::CompositeExtract, word, &[all, 0])
    }

    /// A pointer into the buffer at `binding`, seen as an array of `ty`.
    pub fn element(&mut self, binding: u32, ty: Type, index: u32) -> u32 {
        let element = self.ty(ty);
        let block = self.once(Op::TypeRuntimeArray, &[element], |this| {
            let array = this.new_type(Op::TypeRuntimeArray, &[element]);
            this.decorate(array, Decoration::ArrayStride, &[(ty.components() * ty.scalar().size()) as u32]);
            let block = this.new_type(Op::TypeStruct, &[array]);
            this.decorate(block, Decoration::Block, &[]);
            write(&mut this.decorations, Op::MemberDecorate, &[&[block, 0, Decoration::Offset as u32, 0]]);
            block
        });
        let buffer = self.once(Op::Variable, &[binding, block], |this| {
            let buffer = this.variable(StorageClass::StorageBuffer, block);
            this.decorate(buffer, Decoration::DescriptorSet, &[0]);
            this.decorate(buffer, Decoration::Binding, &[binding]);
            buffer
        });
        let (pointer, zero) = (self.pointer(StorageClass::StorageBuffer, element), self.number(0));
        self.emit(Op::AccessChain, pointer, &[buffer, zero, index])
    }

    /// The module, whose workgroups have this many invocations.
    pub fn finish(mut self, needs: &[Need], invocations: usize) -> Vec<u32> {
        let mut modes = Vec::new();
        let size = [MAIN, ExecutionMode::LocalSize as u32, invocations as u32, 1, 1];
        write(&mut modes, Op::ExecutionMode, &[&size]);
        for (mode, float) in needs.iter().filter_map(|need| need.mode) {
            let (op, operands) = match mode {
                ExecutionMode::FPFastMathDefault => {
                    (Op::ExecutionModeId, vec![self.ty(float), self.number(0)])
                }
                _ => (Op::ExecutionMode, vec![float.width()]),
            };
            write(&mut modes, op, &[&[MAIN, mode as u32], &operands]);
        }
        let void = self.declare(Op::TypeVoid, &[]);
        let (function, label) = (self.declare(Op::TypeFunction, &[void]), self.id());

        let mut module = vec![spirv::MAGIC_NUMBER, VERSION, 0, label + 1, 0];
        let mut capabilities: Vec<_> = needs.iter().flat_map(|need| need.capabilities.clone()).collect();
        capabilities.push(spirv::Capability::Shader as u32);
        capabilities.sort();
        capabilities.dedup();
        capabilities.iter().for_each(|&each| write(&mut module, Op::Capability, &[&[each]]));
        let extensions = BTreeSet::from_iter(needs.iter().flat_map(|need| &need.extensions));
        extensions.iter().for_each(|name| write(&mut module, Op::Extension, &[&string_words(name)]));
        write(&mut module, Op::ExtInstImport, &[&[GLSL], &string_words("GLSL.std.450")]);
        let model = [spirv::AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32];
        write(&mut module, Op::MemoryModel, &[&model]);
        let entry = [ExecutionModel::GLCompute as u32, MAIN];
        write(&mut module, Op::EntryPoint, &[&entry, &string_words("main"), &self.interface]);
        module.extend([modes, self.decorations, self.globals, self.spec_operations].concat());
        write(&mut module, Op::Function, &[&[void, MAIN, 0, function]]);
        write(&mut module, Op::Label, &[&[label]]);
        module.extend([self.locals, self.body].concat());
        write(&mut module, Op::Return, &[]);
        write(&mut module, Op::FunctionEnd, &[]);
        module
    }
}
