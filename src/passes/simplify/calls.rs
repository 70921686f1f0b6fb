//! Calls. A callee is evaluated in its caller's place, and the result is kept where the module gets smaller.

use smallvec::SmallVec;

use super::frames::{Checkpoint, Construct, Values};
use super::size::Stores;
use super::{Flow, Simplifier};
use crate::ir::{Flags, Inst, Kind, Mark, Operand, Position, Target};
use crate::passes::usage::{Access, group_of};
use crate::passes::{Outcome, budget};

/// The instructions that a function takes besides its body and parameters: its start, a label and its end.
const FUNCTION_SIZE: u32 = 3;
/// How far any callee is followed, in instructions written. That is enough to see that nothing remains of it.
const GLANCE: u32 = 24;

pub(super) struct Call {
    start: Checkpoint,
    callee: usize,
    /// The most instructions that may remain of the callee, or `None` if the function goes with its calls.
    most: Option<u32>,
}

/// A call that stays.
pub(super) struct Site {
    pub callee: usize,
    /// By how many instructions inlining it would grow its caller, if that is known.
    growth: Option<u32>,
    /// The instructions that the attempt to inline it wrote.
    wasted: u32,
    /// The value of each argument, or of what it points to, if that is constant. Otherwise `NONE`.
    arguments: SmallVec<[Operand; 4]>,
}

impl Simplifier<'_> {
    /// Sets up the parameters and the private variables of the function being written.
    pub(super) fn enter_function(&mut self) {
        let used = &self.usage.functions[self.function];
        if !self.module.input.functions[self.function].entries.is_empty() && used.calls == 0 {
            self.initialize_privates();
        }
        let parameters = self.source.parameters(self.function);
        // Parameters may point to the same variable, so one that is not followed could change the others.
        let is_followed = parameters.clone().all(|at| !self.usage.escapes(at));
        let known = self
            .hints
            .arguments
            .get(&self.function)
            .filter(|_| self.settings.propagates)
            .cloned()
            .unwrap_or_default();
        for (index, position) in parameters.clone().enumerate() {
            let (inst, known) = (self.source[position], known.get(index).copied().flatten());
            let parameter = self.emit(inst, &[]);
            let is_pointer = self.module.types.pointer(inst.ty).is_some();
            self.values[position as usize] = known
                .filter(|&known| self.module.constants.ty(known) == inst.ty)
                .map_or(parameter, Operand::from);
            if is_pointer && is_followed {
                self.track_parameter(parameter, &inst, known);
            }
        }
        self.next = parameters.end;
    }

    /// The instructions that a call takes: itself, and a variable and an access for each pointer.
    fn cost(&self, arguments: &[Operand]) -> u32 {
        1 + 2 * arguments.iter().filter(|&&argument| self.tracked(self.value(argument)).is_some()).count()
            as u32
    }

    pub(super) fn call(&mut self, position: Position, inst: Inst) -> Flow {
        let (source, operands) = (self.source, self.source.operands(&inst));
        let callee = self.module.input.function(operands[0]).expect("the reader has checked it");
        let (used, parameters) = (&self.usage.functions[callee], source.parameters(callee));
        let fits = |(parameter, &argument): (Position, &Operand)| {
            source[parameter].ty == self.type_of(self.value(argument))
        };
        let is_possible = self.settings.inlines
            && !used.has_unknown
            && !used.is_recursive
            && callee != self.function
            && self.frames.len() < budget::NESTING
            && self.wasted[callee] != u32::MAX
            && parameters.len() + 1 == operands.len()
            && parameters.clone().zip(&operands[1..]).all(fits);
        let goes = !used.is_root
            && !used.is_dont_inline
            && (used.calls == 1 || self.hints.inlined.contains(&callee));
        if !is_possible || !goes && self.budget == 0 {
            return self.write_call(position, callee, None, 0);
        }
        let most = (!goes).then(|| if used.is_dont_inline { 0 } else { self.cost(&operands[1..]) });
        let call = Call { start: self.checkpoint(), callee, most };
        let size = call.start.length.0 - call.start.free;
        self.open_block(Construct::Call(Box::new(call)), [position; 2]);
        self.nesting.call = Some(self.frames.len() as u32 - 1);
        if !goes {
            // All calls together have to come to less than the function, and some of what is written will be dead.
            let worth = (3 * source.bodies[callee].len() as u32).saturating_sub(self.wasted[callee]);
            let is_informed = !used.is_root
                && !used.is_dont_inline
                && self.known_arguments(&operands[1..]).iter().any(|known| known.is_constant());
            self.nesting.limit = self.nesting.limit.min(size + GLANCE + if is_informed { worth } else { 0 });
            self.nesting.deadline = self.nesting.deadline.min(self.steps + self.budget.min(budget::ATTEMPT));
        }
        // Code that has moved out of its debug scope counts as part of the call.
        if used.has_debug_scopes
            || self.module.input.locations.marks(inst.location)[Mark::DebugScope as usize].is_some()
        {
            self.nesting.location = Some(inst.location);
        }
        for (parameter, &argument) in parameters.clone().zip(&operands[1..]) {
            let inst = Inst {
                flags: source[parameter].flags & Flags::NON_UNIFORM,
                location: inst.location,
                ..source[parameter]
            };
            self.define(parameter, &inst, self.value(argument), self.out.end());
        }
        self.next = parameters.end;
        Ok(true)
    }

    fn known_arguments(&mut self, arguments: &[Operand]) -> SmallVec<[Operand; 4]> {
        let known = |&argument: &Operand| {
            let argument = self.value(argument);
            argument
                .as_constant()
                .or_else(|| self.constant_behind(argument))
                .filter(|&known| self.module.constants.is_defined(known))
                .map_or(Operand::NONE, Operand::from)
        };
        arguments.iter().map(known).collect()
    }

    pub(super) fn return_from(&mut self, depth: usize, inst: Inst) -> Flow {
        let (ty, operands) = (self.source[self.frames[depth].source[0]].ty, self.source.operands(&inst));
        let value = operands.first().map(|&value| self.value(value));
        let is_void = self.module.input.binary.definition(ty).opcode() == crate::spirv::Opcode::TypeVoid;
        if value.map_or(!is_void, |value| is_void || self.type_of(value) != ty) {
            return Err(self.blame(depth));
        }
        self.exits[depth].edges[0].arguments.extend(value);
        self.leave_to(depth, Inst::new(Kind::Exit(Target::End, None), 0, 0), &[]).map(|()| false)
    }

    pub(super) fn end_call(&mut self) -> Flow {
        let position = self.top().source[0];
        let (inst, before) = (self.source[position], self.out.end());
        let results = usize::from(!self.edges()[0].arguments.is_empty());
        let pattern =
            Inst { flags: inst.flags & (Flags::NAMED | Flags::RELAXED | Flags::NON_UNIFORM), ..inst };
        let closed = self.close_block(&[pattern][..results])?;
        let Construct::Call(call) = &closed.construct else { unreachable!("it is a call") };
        let values = closed.values.as_deref().unwrap_or_default();
        let is_phi = values
            .first()
            .and_then(|value| value.as_local())
            .is_some_and(|at| at >= before && !closed.is_dissolved);
        // A void call has an id, which a non-semantic instruction may name. No value can stand for it.
        let is_used = || closed.values.is_some() && self.last_uses()[position as usize] != 0;
        if is_phi && !self.module.types.get(inst.ty).is_value
            || results == 0 && (inst.flags.contains(Flags::PINNED) || is_used())
        {
            return self.keep_call(position, call, None);
        }
        if let Some(most) = call.most {
            let size = self.size(call.start.length.0, values, Stores::Ignore);
            if size > most {
                return self.keep_call(position, call, Some(size - most));
            }
            self.spend(&call.start);
        }
        let callee = call.callee;
        self.note(|describer| {
            describer.on_call(
                &inst,
                callee,
                values.first().copied().filter(|value| value.is_constant()),
                Outcome::Inlined,
            )
        });
        if let Some(&value) = values.first() {
            let value = self.as_pointer(&inst, value);
            self.define(position, &inst, value, before);
        }
        self.next = position + 1;
        Ok(closed.values.is_some())
    }

    /// Gives up inlining a call.
    pub(super) fn keep_call(&mut self, position: Position, attempt: &Call, growth: Option<u32>) -> Flow {
        let written =
            (self.out.end() - self.free).saturating_sub(attempt.start.length.0 - attempt.start.free);
        let spent = self.steps - attempt.start.steps;
        let is_hopeless = attempt.most.is_none() || spent >= budget::ATTEMPT;
        let wasted = &mut self.wasted[attempt.callee];
        *wasted = if is_hopeless { u32::MAX } else { wasted.saturating_add(written) };
        if attempt.most.is_some() {
            self.spend(&attempt.start);
        }
        self.roll_back(&attempt.start);
        self.write_call(position, attempt.callee, growth, written)
    }

    /// Forgets the calls from this one on. What they wasted no longer counts against their callees, so that the
    /// decision on a call does not depend on whether a loop around another was tried.
    pub(super) fn forget_sites(&mut self, first: usize) {
        for site in self.sites.drain(first..) {
            let wasted = &mut self.wasted[site.callee];
            *wasted -= if *wasted == u32::MAX { 0 } else { site.wasted };
        }
    }

    fn write_call(&mut self, position: Position, callee: usize, growth: Option<u32>, wasted: u32) -> Flow {
        let mut inst = self.source[position];
        inst.location = self.nesting.location.unwrap_or(inst.location);
        let (used, sources) = (&self.usage.functions[callee], self.source.operands(&inst));
        let arguments = self.known_arguments(&sources[1..]);
        self.sites.push(Site { callee, growth, wasted, arguments });
        let operands = Values::from_iter(sources.iter().map(|&operand| self.value(operand)));
        let result = self.emit(inst, &operands);
        let mut parameters = self.source.parameters(callee);
        for &argument in &operands[1..] {
            let access =
                parameters.next().map_or(Access::all(), |parameter| self.usage.access_through(parameter));
            if access.contains(Access::WRITTEN) && self.module.types.pointer(self.type_of(argument)).is_some()
            {
                self.clobber(argument);
            }
        }
        if used.has_effects {
            self.memory.note_side_effect(self.steps);
            self.clobber_privates(|variable| used.writes & group_of(variable) != 0);
        }
        let known = used
            .result
            .filter(|&known| self.settings.propagates && self.module.constants.ty(known) == inst.ty);
        self.values[position as usize] = known.map_or(result, Operand::from);
        self.next = position + 1;
        Ok(true)
    }

    /// Finds the functions that are smaller inlined at all their calls, and the arguments that all calls agree on.
    pub(super) fn learn_from_calls(&mut self) {
        let mut sites = std::mem::take(&mut self.sites);
        sites.sort_unstable_by_key(|site| site.callee);
        for sites in sites.chunk_by(|a, b| a.callee == b.callee) {
            let (callee, used) = (sites[0].callee, &self.usage.functions[sites[0].callee]);
            if used.is_root {
                continue;
            }
            let agreed = |(index, first): (usize, &Operand)| {
                first
                    .as_constant()
                    .filter(|_| sites.iter().all(|site| site.arguments.get(index) == Some(first)))
            };
            let arguments = Vec::from_iter(sites[0].arguments.iter().enumerate().map(agreed));
            if arguments.iter().any(Option::is_some) && self.hints.arguments.get(&callee) != Some(&arguments)
            {
                self.hints.arguments.insert(callee, arguments);
                self.hints.is_new = true;
            }
            let growth = sites.iter().try_fold(0u32, |all, site| all.checked_add(site.growth?));
            if let Some(growth) = growth.filter(|_| !used.is_dont_inline) {
                let size = self.source.bodies[callee]
                    .clone()
                    .map(|position| super::size::weight(self.source[position].kind))
                    .sum::<u32>();
                // The callee may still shrink, so its size counts only once it has settled.
                let is_settled = self.hints.sizes.insert(callee, size) == Some(size);
                self.hints.is_new |=
                    growth < size + FUNCTION_SIZE && (!is_settled || self.hints.inlined.insert(callee));
            }
        }
    }
}
