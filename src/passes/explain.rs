//! Says why things are still there in the folded code.

use ::spirv::{LoopControl, StorageClass};

use super::evaluate::{Left, evaluate};
use super::notes::Describer;
use super::termination::Counter;
use super::usage::{Access, Usage};
use super::{Context, Hints, Note, Outcome, Reason, Settings, Subject};
use crate::ir::{Code, Inst, Kind, Module, Operand, Position};
use crate::number::Controls;

/// The most notes that are made without being asked for.
const MAX_WARNINGS: usize = 100;
/// The most iterations that are counted to tell whether their number is known.
const MAX_COUNTED: u32 = 1024;

/// A note on each operation on constants that stays. Unless an explanation is asked for, only on those that are
/// undefined behaviour. With one, also on each call, load of a variable and loop.
pub(super) fn explain(
    context: &Context,
    settings: Settings,
    (module, hints): (&mut Module, &Hints),
    (code, usage): (&Code, &Usage),
    is_kept: &[bool],
) -> Vec<Note> {
    let (input, mut notes) = (module.input.clone(), Vec::new());
    let is_wanted = |note: &Note| settings.explains || note.is_undefined_behaviour();
    for position in 0..module.globals.end() {
        let inst = module.globals[position];
        if matches!(inst.kind, Kind::Compute(op) if !op.is_move())
            && is_kept[inst.origin as usize]
            && module.is_specializable(inst.origin)
        {
            let operands = module
                .globals
                .operands(&inst)
                .iter()
                .map(|operand| operand.as_global().map_or(*operand, |id| module.resolve(id)));
            let operands = Vec::from_iter(operands);
            notes.extend(on_operation(module, code, &input.controls, &inst, &operands).filter(is_wanted));
        }
    }
    for (index, body) in code.bodies.iter().enumerate() {
        let (modes, function) = (&usage.functions[index].modes, &input.functions[index]);
        if function.is_verbatim && settings.explains && !body.is_empty() {
            let describer = Describer { module, code, modes };
            let inst = Inst { origin: function.id, ..Inst::new(Kind::Removed, 0, function.location) };
            notes.push(describer.note(
                &inst,
                Subject::Function(describer.named(function.id)),
                Outcome::Kept(Reason::NotStructured),
            ));
        }
        for position in body.clone() {
            let (inst, operands) = (&code[position], code.operands_at(position));
            if !settings.explains && operands.first().is_none_or(|first| first.as_local().is_some()) {
                continue;
            }
            let note = match inst.kind {
                Kind::Compute(_) | Kind::Replicate if settings.propagates => {
                    on_operation(module, code, modes, inst, operands)
                }
                Kind::ComputeAndStore(_) if settings.propagates => {
                    on_operation(module, code, modes, inst, &operands[..1])
                }
                _ if !settings.explains => None,
                _ => Remains {
                    context,
                    settings,
                    hints,
                    usage,
                    function: index,
                    describer: Describer { module, code, modes },
                }
                .note(position),
            };
            notes.extend(note.filter(is_wanted));
            if !settings.explains && notes.len() >= MAX_WARNINGS {
                notes.truncate(MAX_WARNINGS);
                return notes;
            }
        }
    }
    notes
}

#[inline]
fn on_operation(
    module: &mut Module,
    code: &Code,
    modes: &[Controls],
    inst: &Inst,
    operands: &[Operand],
) -> Option<Note> {
    let is_constant = |operand: &Operand| {
        operand.as_local().is_none()
            && operand.as_global().is_none_or(|id| {
                !module.is_specializable(id)
                    && module.global(id).is_some_and(|at| module.globals[at].kind != Kind::Variable)
            })
    };
    if !operands.iter().all(is_constant) || inst.kind == Kind::Compute(crate::eval::Op::CopyObject) {
        return None;
    }
    let outcome = match evaluate(module, modes, inst, operands, 0).map(|evaluated| evaluated.reason) {
        Ok(Some(reason)) | Err(Left::Undefined(reason)) => Outcome::Undefined(reason),
        Ok(None) => Outcome::OnlyStorable,
        Err(Left::ModesDisagree) => Outcome::ModesDisagree,
        Err(Left::Unsupported) if let Kind::ComputeAndStore(_) = inst.kind => {
            Outcome::Undefined(crate::number::Undefined::NotFinite)
        }
        Err(Left::Unsupported) => Outcome::Unsupported,
    };
    Some(Describer { module, code, modes }.operation(inst, operands, outcome))
}

struct Remains<'a> {
    context: &'a Context,
    settings: Settings,
    hints: &'a Hints,
    usage: &'a Usage,
    function: usize,
    describer: Describer<'a>,
}

impl Remains<'_> {
    fn note(&self, position: Position) -> Option<Note> {
        let (Describer { module, code, .. }, describer) = (self.describer, &self.describer);
        let (inst, operands) = (&code[position], code.operands_at(position));
        Some(match inst.kind {
            Kind::Call => {
                let callee = module.input.function(operands[0])?;
                describer.on_call(inst, callee, None, Outcome::Kept(self.call(callee)))
            }
            Kind::Loop if self.hints.endless.iter().any(|endless| endless.0 == inst.origin) => {
                describer.on_loop(inst, Outcome::OverBudget)
            }
            Kind::Loop => describer.on_loop(inst, Outcome::Kept(self.on_loop(position))),
            Kind::Load => {
                let (variable, reason) = self.load(operands[0])?;
                describer.note(inst, Subject::Load(describer.named(variable)), Outcome::Kept(reason))
            }
            _ => return None,
        })
    }

    fn call(&self, callee: usize) -> Reason {
        let used = &self.usage.functions[callee];
        match () {
            () if !self.settings.inlines => Reason::Skipped,
            () if self.describer.module.input.functions[callee].is_verbatim => Reason::NotStructured,
            () if used.is_dont_inline => Reason::DontInline,
            () if used.is_recursive => Reason::Recursive,
            () if used.has_unknown => Reason::UnknownInstruction,
            () if !used.is_root && (used.calls == 1 || self.hints.inlined.contains(&callee)) => {
                Reason::CannotInline
            }
            () => Reason::WouldGrow,
        }
    }

    fn on_loop(&self, header: Position) -> Reason {
        let Describer { module, code, modes } = self.describer;
        let control = code.operands_at(header).first().map_or(0, |&mask| module.constants.word(mask));
        let counter =
            Counter { module, modes, code, header, end: code.end_of(header), outside: &|same| same };
        match () {
            () if !self.settings.runs_loops => Reason::Skipped,
            () if control & LoopControl::DONT_UNROLL.bits() != 0 => Reason::DontUnroll,
            () if counter.run(MAX_COUNTED).is_none() => Reason::UnknownTrips,
            () if self.usage.functions[self.function].has_unknown => Reason::UnknownInstruction,
            () => Reason::WouldGrow,
        }
    }

    /// The id of the function or private variable that a pointer leads into, and why its content is not known.
    fn load(&self, mut pointer: Operand) -> Option<(u32, Reason)> {
        let Describer { module, code, .. } = self.describer;
        let (base, mut is_dynamic) = (code.base(pointer), false);
        while let Some(chain) = pointer.as_local().filter(|_| pointer != base) {
            is_dynamic |= !code.operands_at(chain)[1..].iter().all(|index| index.is_constant());
            pointer = code.operands_at(chain)[0];
        }
        let variable = module.definition(code, base)?.0;
        let is_private = |class| module.types.points_into(variable.ty, class);
        if variable.kind != Kind::Variable
            || !is_private(StorageClass::Function) && !is_private(StorageClass::Private)
        {
            return None;
        }
        let used = base.as_local().map_or_else(
            || self.usage.variables[self.context.globals.number(base) as usize],
            |at| self.usage.of(at),
        );
        Some((
            variable.origin,
            match () {
                () if !self.settings.tracks => Reason::Skipped,
                () if is_dynamic => Reason::DynamicIndex,
                () if used.access.contains(Access::ESCAPES) => Reason::Escapes,
                () => Reason::UnknownContent,
            },
        ))
    }
}
