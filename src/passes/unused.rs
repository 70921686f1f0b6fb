//! Finds the functions, types, constants and variables in use, and removes the others with their annotations.

use ::spirv::StorageClass;
use rustc_hash::FxHashMap;

use super::{Folder, Pass};
use crate::spirv::{Body, Error, Flags, Id, Inst, Instruction, Module, Opcode};

pub(super) struct Usage {
    /// The functions that nothing has mentioned yet, and those that wait to be folded.
    unmentioned: FxHashMap<Id, usize>,
    waiting: Vec<usize>,
    /// The uses of results in functions before those were kept: from outside, then in the function at hand.
    ahead: Vec<(Inst, Id)>,
}

impl Usage {
    /// Marks what stays whatever the functions do.
    pub fn new(folder: &mut Folder<'_>) -> Self {
        let keeps_all = !folder.runs(Pass::CleanUp);
        let module = &mut folder.module;
        let unmentioned = module.functions.iter().enumerate().map(|(index, (id, _))| (*id, index)).collect();
        let mut usage = Self { unmentioned, waiting: Vec::new(), ahead: Vec::with_capacity(256) };
        for inst in [&module.preamble[..], &module.annotations, &module.trailer].concat() {
            let words = module.get(inst);
            if Flags::of(words).is_some() {
                // An annotation keeps its operands, but not its target.
                let operands: Vec<_> = module.uses(words).skip(1).map(|position| words[position]).collect();
                operands.into_iter().for_each(|id| _ = usage.mark(module, id));
            } else if words.opcode() == Opcode::EntryPoint {
                usage.mark(module, words[2]);
            } else {
                usage.keep(module, inst);
            }
        }
        for index in 0..module.globals.len() {
            let inst = module.globals[index];
            if keeps_all || !is_removable(module, module.get(inst)) {
                usage.keep(module, inst);
            }
        }
        for index in 0..module.functions.len() {
            let id = module.functions[index].0;
            if id == 0 {
                module.functions[index].1.clone().into_iter().for_each(|inst| usage.keep(module, inst));
            } else if keeps_all || module.flags(id).any(Flags::EXPOSED) {
                usage.mark(module, id);
            }
        }
        usage
    }

    /// The index of a function that is in use and has not been handed out before.
    pub fn next_function(&mut self) -> Option<usize> {
        self.waiting.pop()
    }

    /// Takes a folded function back, and marks what it uses.
    ///
    /// The passes rely on each definition dominating its uses. Where the input broke that rule, they may
    /// have removed the definition or moved it behind a use.
    pub fn add_function(&mut self, module: &mut Module, index: usize, body: Body) -> Result<(), Error> {
        let outside = self.ahead.len();
        body.iter().for_each(|&inst| self.keep(module, inst));
        module.functions[index].1 = body;
        let is_sound = |&(inst, id): &(Inst, Id)| is_kept(module, id) && module.get(inst).may_look_ahead();
        self.ahead
            .drain(outside..)
            .find(|used| !is_sound(used))
            .map_or(Ok(()), |used| Err(stranded(module, used)))
    }

    /// Tells whether something stays that only a removed instruction had pinned.
    pub fn remove_unused(mut self, folder: &mut Folder<'_>) -> Result<bool, Error> {
        for id in std::mem::take(&mut folder.pending) {
            if folder.module.flags(id).any(Flags::LIVE) && folder.module.def_inst(id) == Inst::NONE {
                folder.constants.declare(&mut folder.module, id);
            }
        }
        let module = &mut folder.module;
        // A declaration comes before its users, so one pass from the end finds all that are needed.
        for index in (0..module.globals.len()).rev() {
            let words = module.get(module.globals[index]);
            if module.flags(words.result()).any(Flags::LIVE) {
                self.keep(module, module.globals[index]);
            } else if words.has_result() {
                module.globals[index] = Inst::NONE;
            }
        }
        let mut functions = std::mem::take(&mut module.functions);
        functions.retain(|(id, _)| *id == 0 || module.flags(*id).any(Flags::LIVE));
        module.functions = functions;

        let is_dropped = |module: &Module, inst: Inst| {
            let words = module.get(inst);
            Flags::of(words).is_some_and(|flag| {
                !module.flags(words[1]).any(flag) || !module.flags(words[1]).any(Flags::LIVE)
            })
        };
        for index in 0..module.annotations.len() {
            if is_dropped(module, module.annotations[index]) {
                module.annotations[index] = Inst::NONE;
            }
        }
        for index in 0..module.preamble.len() {
            let inst = module.preamble[index];
            if is_dropped(module, inst) {
                module.preamble[index] = Inst::NONE;
            } else if module.get(inst).opcode() == Opcode::EntryPoint {
                prune_interface(module, inst);
            }
        }
        if let Some(&used) = self.ahead.iter().find(|used| !is_kept(module, used.1)) {
            return Err(stranded(module, used));
        }
        Ok(module.pinned.iter().any(|&id| {
            let flags = module.flags(id);
            flags.any(Flags::LIVE) && !flags.any(Flags::STILL_PINNED | Flags::TYPE)
        }))
    }

    /// Tells whether it is a result inside a function that has not been kept so far.
    #[inline(always)]
    fn mark(&mut self, module: &mut Module, id: Id) -> bool {
        let before = module.set_flags(id, Flags::LIVE);
        if before.only(Flags::LIVE | Flags::FUNCTION) == Flags::FUNCTION {
            self.waiting.extend(self.unmentioned.remove(&id));
        }
        before.only(Flags::LOCAL | Flags::KEPT) == Flags::LOCAL
    }

    #[inline(always)]
    fn keep(&mut self, module: &mut Module, inst: Inst) {
        let words = module.get(inst);
        let (uses, ty, result, end) = (module.uses(words), words.ty(), words.result(), words.len());
        for position in uses.opaque()..end {
            let word = module.word(inst, position);
            if module.flags(word).any(Flags::PINNED) {
                module.set_flags(word, Flags::STILL_PINNED);
                // It may be a literal. A result inside a function is marked when its own instruction is kept.
                if !module.flags(word).any(Flags::LOCAL) {
                    self.mark(module, word);
                }
            }
        }
        uses.each(|position| {
            let id = module.word(inst, position);
            if self.mark(module, id) {
                self.ahead.push((inst, id));
            }
        });
        // Zero, for no type or no result, is marked like any other id.
        self.mark(module, ty);
        module.set_flags(result, Flags::LIVE | Flags::KEPT);
    }
}

fn is_kept(module: &Module, id: Id) -> bool {
    module.flags(id).any(Flags::KEPT)
}

fn stranded(module: &Module, (inst, id): (Inst, Id)) -> Error {
    module.invalid(inst, format!("the definition of %{id} does not dominate it"))
}

/// Whether a global may go when nothing uses it. What reflection sees may not, nor what names a function,
/// since functions are settled first.
fn is_removable(module: &Module, words: Instruction<'_>) -> bool {
    let is_internal =
        |class: u32| class == StorageClass::Private as u32 || class == StorageClass::Workgroup as u32;
    let is_declaration = match words.opcode() {
        Opcode::Variable => is_internal(words[3]),
        Opcode::Undef => true,
        opcode => words.has_result() && (opcode.is_type() || opcode.is_constant()),
    };
    is_declaration
        && !module.flags(words.result()).any(Flags::SPEC_ID | Flags::EXPOSED | Flags::NAMES_FUNCTION)
        && module.uses(words).opaque() == words.len()
}

/// Takes removed variables out of an entry point's interface.
fn prune_interface(module: &mut Module, entry: Inst) {
    let words = module.get(entry);
    let first = module.uses(words).nth(1).unwrap_or(words.len());
    let kept = words[first..].iter().filter(|&&id| module.flags(id).any(Flags::LIVE));
    let operands: Vec<_> = words[1..first].iter().chain(kept).copied().collect();
    module.overwrite(entry, Opcode::EntryPoint, &operands);
}
