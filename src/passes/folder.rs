//! The state that the passes share.

use super::cache::Cache;
use super::loops::Budget;
use super::notes::Notes;
use super::{Options, Pass};
use crate::number::Controls;
use crate::spirv::{Constants, Flags, Id, IdMap, Inst, Known, Module};

pub(super) struct Folder<'a> {
    pub options: &'a Options,
    pub module: Module,
    pub constants: Constants,
    /// The controls of every entry point that reaches the code at hand.
    pub modes: &'a [Controls],
    /// Constants that are declared at the end, if anything still uses them.
    pub pending: Vec<Id>,
    pub notes: Notes,
    pub budget: Budget,
    /// Set by a pass that finds something out which an earlier pass could use.
    pub has_learned: bool,
    /// The combinations of opcode and types that were found to be right.
    pub checked: Cache<()>,
    /// The results of integer operations.
    pub results: Cache<Known>,
    /// The id that takes over each replaced id's uses.
    aliases: IdMap,
}

impl<'a> Folder<'a> {
    pub fn new(module: Module, options: &'a Options, modes: &'a [Controls]) -> Self {
        Self {
            options,
            constants: Constants::new(&module),
            modes,
            has_learned: false,
            pending: Vec::new(),
            notes: Notes::default(),
            budget: Budget::new(&module),
            checked: Cache::new(),
            results: Cache::new(),
            aliases: IdMap::new(module.bound()),
            module,
        }
    }

    /// Frees everything else.
    pub fn into_module(self) -> Module {
        self.module
    }

    pub fn runs(&self, pass: Pass) -> bool {
        !self.options.skip.contains(&pass)
    }

    /// The bits of a known scalar.
    #[inline]
    pub fn bits(&self, id: Id) -> Option<u64> {
        self.constants.bits(self.constants.of(id))
    }

    #[inline]
    pub fn is_declarable(&self, known: Known) -> bool {
        self.constants.is_declarable(&self.module.types, known)
    }

    /// The id that stands for `id` now.
    #[inline]
    pub fn resolve(&self, mut id: Id) -> Id {
        while let next @ 1.. = self.aliases.get(id) {
            id = next;
        }
        id
    }

    /// Hands the uses of `id` to another id, as `substitute` comes across them.
    pub fn alias(&mut self, id: Id, replacement: Id) {
        let replacement = self.resolve(replacement);
        if replacement != id {
            self.aliases.set(id, replacement);
        }
    }

    /// Brings an instruction's operands up to date.
    #[inline(always)]
    pub fn substitute(&mut self, inst: Inst) {
        let uses = self.module.uses(self.module.get(inst));
        let words = self.module.words_mut(inst);
        uses.each(|position| {
            while let next @ 1.. = self.aliases.get(words[position]) {
                words[position] = next;
            }
        });
    }

    /// The id of a constant with this value, which must be declarable.
    pub fn constant(&mut self, known: Known) -> Id {
        let ty = self.constants.ty(known);
        self.constants.canonical(known, || {
            let id = self.module.fresh_id(ty);
            self.pending.push(id);
            id
        })
    }

    /// Turns a result whose value is declarable into a constant, without its name and decorations.
    ///
    /// The caller removes the instruction.
    pub fn make_constant(&mut self, id: Id) {
        self.module.clear_flags(id, Flags::ANNOTATIONS | Flags::LOCAL);
        self.module.undefine(id);
        let is_pinned = self.module.flags(id).any(Flags::PINNED);
        match if is_pinned { id } else { self.constants.canonical(self.constants.of(id), || id) } {
            same if same == id => self.pending.push(id),
            other => self.alias(id, other),
        }
    }
}
