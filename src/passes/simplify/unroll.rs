//! Loops that are run at compile time, iteration by iteration. Of a loop on constants only the results remain.

use super::contents::Content;
use super::frames::{Checkpoint, Construct, Values};
use super::size::Stores;
use super::{Flow, Simplifier, Stop};
use crate::ir::{Effect, Inst, Kind, Operand, Position};
use crate::passes::{Outcome, budget};

/// How far an attempt to unroll a loop may go.
#[derive(Clone, Copy, Debug)]
pub(super) enum UnrollPlan {
    /// Its body runs at most once, so the result cannot be larger.
    Once,
    /// The result may have this many instructions. The second number is the loop's fingerprint.
    UpTo(u32, u32),
}

pub(super) struct Unrolled {
    start: Checkpoint,
    plan: UnrollPlan,
    repeats: u32,
    /// The results in the loop that code after it uses, once they are needed.
    escaping: Option<Vec<Position>>,
}

impl Simplifier<'_> {
    /// For each result of the source, the position of its last use, or zero.
    pub(super) fn last_uses(&self) -> &[Position] {
        let source = self.source;
        self.last_uses.get_or_init(|| {
            let mut last_uses = vec![0; source.insts.len()];
            for (position, inst) in (0..).zip(&source.insts) {
                let used = source.operands(inst).iter().filter_map(|operand| operand.as_local());
                used.for_each(|used| last_uses[used as usize] = position);
                // A loop's phis stand at its start, but use their next values at its back edge.
                if inst.kind == Kind::End && source[inst.next].kind == Kind::Loop {
                    let next =
                        source.phis(inst.next).filter_map(|phi| source.operands_at(phi).last()?.as_local());
                    next.for_each(|used| last_uses[used as usize] = position);
                }
            }
            last_uses
        })
    }

    /// The results in a loop of the source that are used after it, other than by the phis at its end.
    pub(super) fn escaping(&self, header: Position) -> Vec<Position> {
        let (last_uses, end) = (self.last_uses(), self.source.end_of(header));
        let after = self.source.phis(end).end;
        (header + 1..end).filter(|&position| last_uses[position as usize] >= after).collect()
    }

    pub(super) fn unroll(&mut self, header: Position, plan: UnrollPlan) -> Flow {
        let (start, values) = (self.checkpoint(), Values::from_iter(self.arguments(header, 0)));
        let size = start.length.0 - start.free;
        let unrolled = Unrolled { start, plan, repeats: 0, escaping: None };
        self.open_block(Construct::Unrolled(Box::new(unrolled)), [header, self.source.end_of(header)]);
        if let UnrollPlan::UpTo(most, _) = plan {
            // Some of what is written will turn out to be dead.
            self.nesting.limit = self.nesting.limit.min(size + 2 * most + 16);
            self.nesting.deadline = self.nesting.deadline.min(self.steps + self.budget.min(budget::ATTEMPT));
            self.nesting.is_repeated = true;
        }
        self.begin_part(header, &values, self.out.end())
    }

    fn unrolled(&mut self, depth: usize) -> Option<&mut Unrolled> {
        if let Construct::Unrolled(unrolled) = &mut self.frames[depth].construct {
            Some(unrolled)
        } else {
            None
        }
    }

    /// Goes on with the continuing part of an unrolled loop, or with its next iteration.
    pub(super) fn enter_unrolled_part(
        &mut self,
        place: Position,
        values: &[Operand],
        before: Position,
    ) -> Flow {
        let depth = self.frames.len() - 1;
        if self.source[place].kind == Kind::Loop
            && let Some(unrolled) = self.unrolled(depth)
        {
            unrolled.repeats += 1;
            if matches!(unrolled.plan, UnrollPlan::Once) && unrolled.repeats > 1 {
                return Err(Stop::Attempt(depth));
            }
        }
        self.begin_part(place, values, before)
    }

    fn begin_part(&mut self, place: Position, values: &[Operand], before: Position) -> Flow {
        self.resume(place, values, before)?;
        let source = self.top().source;
        let end = if place == source[0] { self.source[place].next } else { source[0] };
        self.open_block(Construct::Part(end), source);
        Ok(true)
    }

    /// If the unrolled loop at this depth is left from more than one place, the results that
    /// outlive it need phis. This adds their values on one edge.
    pub(super) fn add_escaping_values(&mut self, depth: usize, is_conditional: bool) {
        let is_open = |depth: usize| {
            self.exits[depth].edges[0].count > 0 || self.out[self.frames[depth].header].kind != Kind::Block
        };
        if !is_conditional && !(depth..self.frames.len()).any(is_open) {
            return;
        }
        let escaping = self.unrolled(depth).and_then(|unrolled| unrolled.escaping.take());
        let escaping = escaping.unwrap_or_else(|| self.escaping(self.frames[depth].source[0]));
        for &position in &escaping {
            // A result that this edge does not come after is used only on other edges.
            let (value, ty) = (self.values[position as usize], self.source[position].ty);
            let is_current = value != Operand::NONE
                && value.as_local().is_none_or(|at| at < self.out.end() && self.out[at].ty == ty);
            let value = if is_current { value } else { self.module.constants.undefined(ty).into() };
            self.exits[depth].edges[0].arguments.push(value);
        }
        if let Some(unrolled) = self.unrolled(depth) {
            unrolled.escaping = Some(escaping);
        }
    }

    pub(super) fn end_unrolled(&mut self) -> Flow {
        let (depth, [header, end]) = (self.frames.len() - 1, self.top().source);
        let escaping = self.unrolled(depth).and_then(|unrolled| unrolled.escaping.take()).unwrap_or_default();
        let pattern = |&position: &Position| Inst::new(Kind::Phi, self.source[position].ty, 0);
        let phis = Vec::from_iter(self.source_phis(end).iter().copied().chain(escaping.iter().map(pattern)));
        let before = self.out.end();
        let closed = self.close_block(&phis)?;
        let Construct::Unrolled(unrolled) = &closed.construct else { unreachable!("it is an unrolled loop") };
        let (start, mut values) = (unrolled.start.length.0, closed.values);
        let first = phis.len() - escaping.len();
        let mut is_valid = true;
        for (&position, &value) in escaping.iter().zip(values.iter().flat_map(|values| &values[first..])) {
            let is_phi = value.as_local().is_some_and(|at| at >= before && !closed.is_dissolved);
            is_valid &= !is_phi || self.module.types.get(self.source[position].ty).is_value;
            self.values[position as usize] = value;
        }
        let mut size = 0;
        if let (UnrollPlan::UpTo(most, _), true) = (unrolled.plan, is_valid) {
            if closed.is_dissolved && values.is_some() {
                self.store_results(&unrolled.start);
            }
            let mut roots = Vec::from_iter(
                self.escaping(header).into_iter().map(|position| self.values[position as usize]),
            );
            roots.extend(values.iter().flatten());
            size = self.size(start, &roots, if most == 0 { Stores::Ignore } else { Stores::Count });
            is_valid = size <= most;
        }
        if !is_valid {
            return self.keep_loop(header, unrolled);
        }
        if let UnrollPlan::UpTo(..) = unrolled.plan {
            self.unrolled.insert(header, unrolled.plan);
            self.spend(&unrolled.start);
        }
        let (inst, repeats) = (self.source[header], unrolled.repeats);
        if repeats > 0 {
            let is_run = matches!(unrolled.plan, UnrollPlan::UpTo(..)) && size <= self.stored_results(start);
            self.note(|describer| {
                describer.on_loop(
                    &inst,
                    if is_run { Outcome::Repeats(repeats) } else { Outcome::Unrolled(repeats) },
                )
            });
        }
        values.take().map_or(Ok(false), |values| self.resume(end, &values, before))
    }

    /// The number of stores of constants at the end of the output, from `start` on.
    fn stored_results(&self, start: Position) -> u32 {
        let is_result = |&position: &Position| {
            self.out[position].kind == Kind::Store && self.out.operands_at(position)[1].is_constant()
        };
        (start..self.out.end()).rev().take_while(is_result).count() as u32
    }

    /// Replaces the stores since a checkpoint by one for each variable that has become a constant, as far as
    /// nothing has read the memory in between.
    fn store_results(&mut self, start: &Checkpoint) {
        let mut changed = Vec::new();
        self.memory.changes_since(start.scope, |variable, _, content| changed.push((variable, content)));
        let mut constants = rustc_hash::FxHashMap::default();
        for (variable, content) in changed {
            let ty = self.memory.variables[variable as usize].ty;
            constants.extend(self.constant_content(content, ty).map(|value| (variable, value)));
        }
        let range = start.length.0..self.out.end();
        let is_watched = self.usage.functions[self.function].has_debug_scopes;
        for position in range.clone() {
            match (self.out[position].kind, self.out.operands_at(position)) {
                // A debugger that stops in an iteration has to find that iteration's values.
                (Kind::Store, &[pointer, ..]) if is_watched && self.tracked(pointer).is_none() => return,
                (
                    Kind::Compute(_)
                    | Kind::Load
                    | Kind::Other(_, Effect::None | Effect::Reads | Effect::Writes),
                    _,
                ) if is_watched => return,
                (Kind::Store | Kind::Chain(_), _) => {}
                (Kind::Call | Kind::Return | Kind::Leave(..) | Kind::Exit(..), _) => return,
                (_, operands) => operands
                    .iter()
                    .filter_map(|&operand| self.tracked(operand))
                    .for_each(|read| _ = constants.remove(&read)),
            }
        }
        let mut location = 0;
        for position in range {
            let is_store = self.out[position].kind == Kind::Store;
            if is_store
                && self
                    .tracked(self.out.operands_at(position)[0])
                    .is_some_and(|variable| constants.contains_key(&variable))
            {
                location = self.out[position].location;
                self.out.remove(position);
            }
        }
        let mut constants = Vec::from_iter(constants);
        constants.sort_unstable_by_key(|&(variable, _)| variable);
        for (variable, value) in constants {
            self.emit(
                Inst::new(Kind::Store, 0, location),
                &[self.memory.variables[variable as usize].pointer, value.into()],
            );
            self.write(variable, &[], Content::Value(value.into()));
        }
    }

    /// Gives up unrolling a loop.
    pub(super) fn keep_loop(&mut self, header: Position, attempt: &Unrolled) -> Flow {
        let spent = self.steps - attempt.start.steps;
        if let UnrollPlan::UpTo(_, fingerprint) = attempt.plan {
            if spent >= self.budget.min(budget::ATTEMPT) {
                self.hints.endless.insert((self.source[header].origin, fingerprint));
            }
            self.spend(&attempt.start);
        }
        self.roll_back(&attempt.start);
        self.rolled.insert(header);
        self.unrolled.remove(&header);
        self.roll(header)
    }
}
