//! A module being edited: one buffer of words, and lists of offsets into it.

use std::fmt::Display;

use super::grammar::Uses;
use super::ids::word_type;
use super::words::first_word;
use super::{Error, Flags, Id, IdMap, Instruction, Limit, Opcode, Types, encode};

word_type! {
    /// Where an instruction starts in its module's buffer.
    Inst
}

impl Inst {
    /// No instruction, or a removed one. It reads as `OpNop`.
    pub const NONE: Self = Self(0);
}

/// A function's instructions, from `OpFunction` or the line records before it to `OpFunctionEnd`.
pub(crate) type Body = Vec<Inst>;

/// An instruction that says where the ones after it in its block came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Line,
    DebugLine,
    DebugScope,
}

pub(crate) struct Module {
    /// The input, then every instruction made since.
    pub(super) words: Vec<u32>,
    pub(super) bound: u32,
    /// Capabilities, entry points, execution modes, strings and names.
    pub preamble: Vec<Inst>,
    pub annotations: Vec<Inst>,
    /// Types, constants and global variables.
    pub globals: Vec<Inst>,
    /// What stands between two functions counts as one with the id zero.
    pub functions: Vec<(Id, Body)>,
    /// What stands after the last function.
    pub trailer: Vec<Inst>,
    pub types: Types,
    /// The flags of all decorations together.
    pub decorations_used: Flags,
    /// Whether it may hold line records.
    pub has_marks: bool,
    /// Whether undecorated instructions may be stricter than their decorated neighbours.
    pub has_mixed_fast_math: bool,
    /// The ids that have the flag `PINNED`.
    pub pinned: Vec<Id>,
    pub(super) defs: IdMap<Inst>,
    pub(super) type_of: IdMap,
    pub(super) flags: IdMap<Flags>,
}

impl Module {
    #[inline]
    pub fn get(&self, inst: Inst) -> Instruction<'_> {
        let at = inst.0 as usize;
        Instruction::new(&self.words[at..at + (self.words[at] >> 16) as usize])
    }

    /// The instruction that defines an id.
    #[inline]
    pub fn def_inst(&self, id: Id) -> Inst {
        self.defs.get(id)
    }

    /// The words of the instruction that defines an id.
    #[inline]
    pub fn def(&self, id: Id) -> Instruction<'_> {
        self.get(self.defs.get(id))
    }

    /// The type of a value, or zero.
    #[inline]
    pub fn type_of(&self, id: Id) -> Id {
        self.type_of.get(id)
    }

    /// The number of words read and made so far.
    pub fn size(&self) -> usize {
        self.words.len()
    }

    pub fn bound(&self) -> u32 {
        self.bound
    }

    /// The SPIR-V version as major and minor number.
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    #[inline]
    pub fn flags(&self, id: Id) -> Flags {
        self.flags.get(id)
    }

    /// Gives the flags from before.
    #[inline]
    pub fn set_flags(&mut self, id: Id, flags: Flags) -> Flags {
        let before = self.flags(id);
        self.flags.set(id, before | flags);
        before
    }

    #[inline]
    pub fn clear_flags(&mut self, id: Id, flags: Flags) {
        self.flags.set(id, self.flags(id).without(flags));
    }

    #[inline(always)]
    pub fn uses(&self, instruction: Instruction<'_>) -> Uses {
        instruction.uses(|set| self.flags(set).any(Flags::GLSL | Flags::NON_SEMANTIC))
    }

    pub fn preamble_of(&self, opcode: Opcode) -> impl Iterator<Item = Instruction<'_>> {
        self.preamble.iter().map(|&inst| self.get(inst)).filter(move |words| words.opcode() == opcode)
    }

    /// Each instruction that declares an entry point, with its function.
    pub fn entry_points(&self) -> impl Iterator<Item = (Inst, Id)> {
        self.preamble.iter().filter_map(|&inst| match self.get(inst).opcode() {
            Opcode::EntryPoint => Some((inst, self.word(inst, 2))),
            Opcode::ConditionalEntryPointINTEL => Some((inst, self.word(inst, 3))),
            _ => None,
        })
    }

    /// Whether a pointer type is to physical storage.
    pub fn is_physical_pointer(&self, ty: Id) -> bool {
        self.def(ty).get(2) == Some(&(::spirv::StorageClass::PhysicalStorageBuffer as u32))
    }

    pub fn has_capability(&self, capability: ::spirv::Capability) -> bool {
        let capabilities = self.preamble.iter().map(|&inst| self.get(inst));
        capabilities
            .take_while(|words| words.opcode() != Opcode::MemoryModel)
            .any(|words| words.opcode() == Opcode::Capability && words[1] == capability as u32)
    }

    /// Which debug record this is, if it is one.
    #[inline]
    pub fn debug_record(
        &self,
        instruction: Instruction<'_>,
    ) -> Option<::spirv::NonsemanticShaderDebuginfo100Op> {
        let is_record =
            instruction.opcode() == Opcode::ExtInst && self.flags(instruction[3]).any(Flags::DEBUG_INFO);
        is_record.then(|| ::spirv::NonsemanticShaderDebuginfo100Op::from_u32(instruction[4])).flatten()
    }

    #[inline]
    pub fn mark(&self, instruction: Instruction<'_>) -> Option<Mark> {
        use ::spirv::NonsemanticShaderDebuginfo100Op::*;
        match (instruction.opcode(), self.debug_record(instruction)) {
            (Opcode::Line | Opcode::NoLine, _) => Some(Mark::Line),
            (_, Some(DebugLine | DebugNoLine)) => Some(Mark::DebugLine),
            (_, Some(DebugScope | DebugNoScope)) => Some(Mark::DebugScope),
            _ => None,
        }
    }

    /// A new id, for a value of type `ty` or for something without one.
    pub fn fresh_id(&mut self, ty: Id) -> Id {
        self.type_of.set(self.bound, ty);
        self.bound += 1;
        self.bound - 1
    }

    /// Makes an instruction, which becomes the definition of its result. The caller gives it a place.
    pub fn add(&mut self, opcode: Opcode, operands: &[u32]) -> Inst {
        let inst = Inst(self.words.len() as u32);
        encode(&mut self.words, opcode, operands);
        let result = self.get(inst).result();
        if result != 0 {
            self.defs.set(result, inst);
        }
        inst
    }

    /// Overwrites an instruction with one that is no longer and has the same result or none.
    pub fn overwrite(&mut self, inst: Inst, opcode: Opcode, operands: &[u32]) {
        let words = self.words_mut(inst);
        words[1..=operands.len()].copy_from_slice(operands);
        words[0] = first_word(opcode, operands.len() + 1);
    }

    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        let words = self.words_mut(inst);
        words[0] = first_word(opcode, words.len());
    }

    /// One word of an instruction.
    #[inline]
    pub fn word(&self, inst: Inst, position: usize) -> u32 {
        self.words[inst.0 as usize + position]
    }

    #[inline]
    pub fn words_mut(&mut self, inst: Inst) -> &mut [u32] {
        let words = &mut self.words[inst.0 as usize..];
        let length = (words[0] >> 16) as usize;
        &mut words[..length]
    }

    /// Leaves an id without a definition.
    pub fn undefine(&mut self, id: Id) {
        self.defs.set(id, Inst::NONE);
    }

    /// The error for an instruction that breaks a rule.
    #[cold]
    pub fn invalid(&self, inst: Inst, cause: impl Display) -> Error {
        let words = self.get(inst);
        let instruction = match words.opcode() {
            _ if !words.is_known() => format!("opcode {}", words[0] & 0xffff),
            opcode if words.has_result() && words.len() >= words.required_length() => {
                format!("%{} = Op{opcode:?}", words.result())
            }
            opcode => format!("Op{opcode:?}"),
        };
        Error::Invalid { word: inst.0 as usize, instruction, cause: cause.to_string() }
    }

    /// The module's words.
    pub fn write(&self) -> Result<Vec<u32>, Error> {
        Limit::IdBound.check(self.bound as usize)?;
        let mut out = Vec::with_capacity(self.words.len());
        out.extend([::spirv::MAGIC_NUMBER, self.words[1], self.words[2], self.bound, self.words[4]]);
        let functions = self.functions.iter().map(|(_, body)| body);
        // Most instructions still follow each other in the buffer, and are copied in runs.
        let mut run = 0..0;
        for list in [&self.preamble, &self.annotations, &self.globals]
            .into_iter()
            .chain(functions)
            .chain([&self.trailer])
        {
            for &inst in list.iter().filter(|&&inst| inst != Inst::NONE) {
                let at = inst.0 as usize;
                if at != run.end {
                    out.extend_from_slice(&self.words[run]);
                    run = at..at;
                }
                run.end += (self.words[at] >> 16) as usize;
            }
        }
        out.extend_from_slice(&self.words[run]);
        Ok(out)
    }
}
