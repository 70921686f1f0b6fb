//! What was folded, what was left, and why.

use std::fmt;

use ::spirv::NonsemanticShaderDebuginfo100Op::DebugLine;
use rustc_hash::FxHashMap;

use super::Folder;
use super::compute::{Computed, Left, controls_of};
use crate::number::{Scalar, Undefined};
use crate::spirv::{Block, Flags, Id, Inst, Instruction, Known, Mark, Opcode, read_string};

/// The most notes that are made without being asked for.
const MAX_WARNINGS: usize = 100;
/// The largest array or struct that is written out, in scalars and composites.
const MAX_SHOWN: u32 = 24;

/// One fold, or one instruction with constant operands that stays.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The id of the result; for a branch or a loop, that of its block.
    pub id: u32,
    /// Where it came from, if the module says.
    pub source: Option<Source>,
    /// The instruction and its operands.
    pub instruction: String,
    /// The modes of each float type involved, such as `f32 rtz flush`, for each entry point that reaches it.
    pub modes: Vec<String>,
    /// What became of it.
    pub outcome: Outcome,
}

/// A line of a shader's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The file's name, as the compiler recorded it.
    pub file: String,
    /// The line's number.
    pub line: u32,
}

/// What became of an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was replaced by this.
    Folded(String),
    /// It has no value.
    Undefined(Undefined),
    /// The entry points that reach it would get different bits.
    ModesDisagree,
    /// The module may store values of its type, but has no capability to declare constants of it.
    OnlyStorable,
    /// It is too large to spell out, or no evaluator takes its types.
    Unsupported,
    /// It is a loop that did not end within the step budget.
    OverBudget,
}

impl Note {
    /// Whether running the instruction is undefined behaviour.
    pub fn is_undefined_behaviour(&self) -> bool {
        self.outcome.is_undefined_behaviour()
    }
}

impl Outcome {
    fn is_undefined_behaviour(&self) -> bool {
        matches!(self, Self::Undefined(reason) if reason.is_behaviour())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folded(result) => f.write_str(result),
            Self::Undefined(reason) if reason.is_behaviour() => {
                write!(f, "left, undefined behaviour: {reason}")
            }
            Self::Undefined(reason) => write!(f, "left, undefined: {reason}"),
            Self::ModesDisagree => f.write_str("left, the entry points' modes disagree"),
            Self::OnlyStorable => f.write_str("left, its type is only storable in this module"),
            Self::Unsupported => f.write_str("left, its type is too large or has no evaluator"),
            Self::OverBudget => f.write_str("left, it does not end within the step budget"),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Source { file, line }) = &self.source {
            // The name comes from the module, and must not steer a terminal.
            write!(f, "{}:{line}: ", file.replace(char::is_control, "\u{fffd}"))?;
        }
        write!(f, "%{} = {} -> {}", self.id, self.instruction, self.outcome)?;
        if self.modes.is_empty() { Ok(()) } else { write!(f, " [{}]", self.modes.join(" | ")) }
    }
}

#[derive(Default)]
pub(super) struct Notes {
    /// Each with the instruction that gives its place in the module.
    folded: Vec<(Inst, Note)>,
    /// These are reported only if their instructions are still there in the end.
    left: FxHashMap<Id, Note>,
}

impl Folder<'_> {
    /// Whether an instruction sets or ends the source line.
    #[inline]
    pub fn is_line(&self, words: Instruction<'_>) -> bool {
        self.module.has_marks && matches!(self.module.mark(words), Some(Mark::Line | Mark::DebugLine))
    }

    /// The line record in force at a block's terminator.
    pub fn line_before(&self, body: &[Inst], block: &Block) -> Inst {
        let mut before = body[block.positions()].iter().rev().copied();
        before.find(|&inst| self.is_line(self.module.get(inst))).unwrap_or(Inst::NONE)
    }

    /// Notes a fold of control flow, which `describe` gives as its subject and its result.
    pub fn note(
        &mut self,
        id: Id,
        place: Inst,
        line: Inst,
        describe: impl FnOnce(&mut Self) -> (String, String),
    ) {
        if self.options.explain {
            let (instruction, result) = describe(self);
            let note = Note {
                id,
                source: self.source(line),
                instruction,
                modes: Vec::new(),
                outcome: Outcome::Folded(result),
            };
            self.notes.folded.push((place, note));
        }
    }

    pub fn note_long_loop(&mut self, id: Id, line: Inst) {
        if self.options.explain {
            let (source, instruction) = (self.source(line), "loop".to_owned());
            self.notes.left.insert(
                id,
                Note { id, source, instruction, modes: Vec::new(), outcome: Outcome::OverBudget },
            );
        }
    }

    #[inline]
    pub fn note_fold(&mut self, inst: Inst, line: Inst, value: Known, stored: Known) {
        if self.options.explain {
            let mut result = self.show(value);
            if stored != Known::NOTHING {
                result = format!("{result} and a store of {}", self.show(stored));
            }
            let note = self.note_on(inst, line, Outcome::Folded(result));
            self.notes.folded.extend(note.map(|note| (inst, note)));
        }
    }

    pub fn note_rewrite(&mut self, inst: Inst, line: Inst, replacement: Id) {
        if self.options.explain {
            let outcome = Outcome::Folded(self.describe(replacement));
            let note = self.note_on(inst, line, outcome);
            self.notes.folded.extend(note.map(|note| (inst, note)));
        }
    }

    /// Notes an operation that stays, if its operands are constant.
    pub fn note_left(&mut self, inst: Inst, line: Inst, computed: &Computed) {
        let Some(operation) = self.module.operation(self.module.get(inst)) else { return };
        let is_known = |&id: &Id| self.constants.of(id).is_complete();
        let is_constant = |id: &Id| {
            is_known(id) || matches!(self.module.def(*id).opcode(), Opcode::Undef | Opcode::ConstantComposite)
        };
        let outcome = match computed.left {
            _ if !operation.operands.iter().all(is_constant) => return,
            Some(Left::Undefined(reason)) => Outcome::Undefined(reason),
            Some(Left::ModesDisagree) => Outcome::ModesDisagree,
            None if computed.value.is_complete() => Outcome::OnlyStorable,
            None if !self.module.types.get(operation.ty).is_data => Outcome::Unsupported,
            None if operation.operands.iter().all(is_known) && !operation.literals.contains(&u32::MAX) => {
                Outcome::Unsupported
            }
            None => Outcome::Undefined(Undefined::Operand),
        };
        if self.options.explain
            || outcome.is_undefined_behaviour() && self.notes.left.len() < 100 * MAX_WARNINGS
        {
            let note = self.note_on(inst, line, outcome);
            self.notes.left.extend(note.map(|note| (note.id, note)));
        }
    }

    /// The folds and then what was left, each in the order of the module.
    pub fn take_notes(&mut self) -> Vec<Note> {
        let Notes { mut folded, left } = std::mem::take(&mut self.notes);
        folded.sort_by_key(|&(place, _)| place);
        let mut folded: Vec<_> = folded.into_iter().map(|(_, note)| note).collect();
        let stays = |note: &Note| {
            let is_folded = self.is_declarable(self.constants.of(note.id))
                && !self.module.flags(note.id).any(Flags::LOCAL);
            self.module.flags(note.id).any(Flags::LIVE) && !is_folded
        };
        let mut left: Vec<_> = left.into_values().filter(stays).collect();
        left.sort_unstable_by_key(|note| self.module.def_inst(note.id));
        folded.extend(left.into_iter().take(if self.options.explain { usize::MAX } else { MAX_WARNINGS }));
        folded
    }

    fn note_on(&mut self, inst: Inst, line: Inst, outcome: Outcome) -> Option<Note> {
        let module = &self.module;
        let operation = module.operation(module.get(inst))?;
        let types = operation
            .operands
            .iter()
            .map(|&id| module.type_of(id))
            .chain([module.result_types(&operation).0]);
        let types: Vec<_> = types.filter_map(|ty| module.types.get(ty).value).map(|ty| ty.scalar()).collect();
        let floats = Scalar::ALL
            .into_iter()
            .filter(|ty| ty.is_float() && types.contains(ty) && !operation.op.is_move());
        let mut modes = Vec::new();
        for controls in self.modes.iter().map(|&controls| controls_of(module, &operation, controls)) {
            let text: Vec<_> = floats.clone().map(|ty| format!("{ty} {}", controls.mode(ty))).collect();
            modes.extend(Some(text.join(", ")).filter(|text| !text.is_empty() && !modes.contains(text)));
        }
        let (id, op, ids, literals) =
            (operation.id, operation.op, operation.operands.to_vec(), operation.literals.to_vec());
        let ty = module.types.get(operation.ty).value.map_or(String::new(), |ty| format!("<{ty}>"));
        let operands = ids.iter().map(|&id| self.describe(id)).chain(literals.iter().map(u32::to_string));
        let instruction = format!("{op}{ty}({})", operands.collect::<Vec<_>>().join(", "));
        Some(Note { id, source: self.source(line), instruction, modes, outcome })
    }

    /// A value if it is known, else its id.
    pub fn describe(&mut self, id: Id) -> String {
        match self.constants.of(id) {
            known if known.is_complete() => self.show(known),
            _ if self.module.def(id).opcode() == Opcode::Undef => "undef".to_owned(),
            _ => format!("%{}", self.resolve(id)),
        }
    }

    fn show(&mut self, known: Known) -> String {
        let (types, ty) = (&self.module.types, self.constants.ty(known));
        match (types.get(ty).value, types.count(ty).unwrap_or(0)) {
            (Some(value), 0) => self.constants.value(known, value).to_string(),
            (Some(value), _) => format!("[{}]", self.constants.value(known, value)),
            _ if self.constants.is_null_composite(known) => "null".to_owned(),
            (_, count) if types.get(ty).size > MAX_SHOWN => format!("{{{count} members}}"),
            (_, count) => {
                let member = |index| {
                    let member = self.constants.member(&self.module.types, known, index);
                    self.show(member)
                };
                format!("{{{}}}", (0..count).map(member).collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn source(&self, line: Inst) -> Option<Source> {
        let (module, words) = (&self.module, self.module.get(line));
        let (file, line) = match (words.opcode(), module.debug_record(words)) {
            (Opcode::Line, _) => (words[1], words[2]),
            (_, Some(DebugLine)) => (*module.def(*words.get(5)?).get(5)?, self.bits(*words.get(6)?)? as u32),
            _ => return None,
        };
        let name = module.def(file);
        (name.opcode() == Opcode::String).then(|| Source { file: read_string(&name[2..]), line })
    }
}
