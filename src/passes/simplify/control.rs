//! Selections and exits. A branch whose condition is known leaves no trace.

use super::frames::{Construct, Values};
use super::{Flow, Simplifier, Stop};
use crate::eval::Op;
use crate::ir::{Effect, Flags, Inst, Kind, Operand, Position, Target};
use crate::passes::Outcome;
use crate::spirv::Opcode;

impl<'a> Simplifier<'a> {
    pub(super) fn control(&mut self, position: Position, inst: Inst) -> Flow {
        match inst.kind {
            Kind::If(when) => self.selection(position, inst, when),
            Kind::Switch => self.switch(position, inst),
            Kind::Loop => self.enter_loop(position),
            Kind::Block => {
                self.open_block(Construct::Decided, [position, inst.next]);
                Ok(true)
            }
            Kind::Exit(target, when) => self.exit(inst, target, when),
            Kind::Return if let Some(call) = self.nesting.call => self.return_from(call as usize, inst),
            _ => {
                // Every path through a continuing part has to reach the back edge.
                if self.nesting.call > self.nesting.continuing && self.nesting.continuing.is_some() {
                    return Err(Stop::Attempt(self.nesting.call.unwrap_or(0) as usize));
                }
                let operands = Values::from_iter(self.operands_of(&inst));
                self.emit(inst, &operands);
                Ok(false)
            }
        }
    }

    /// The phis after a place in the source.
    pub(super) fn source_phis(&self, place: Position) -> &'a [Inst] {
        let phis = self.source.phis(place);
        &self.source.insts[phis.start as usize..phis.end as usize]
    }

    /// What those phis get on one edge.
    pub(super) fn arguments(&self, place: Position, edge: usize) -> impl Iterator<Item = Operand> {
        self.source_phis(place).iter().map(move |phi| self.value(self.source.operands(phi)[edge]))
    }

    /// A branch's condition and the value on which it is taken, without a negation. `Err` has whether it is taken.
    fn condition(&mut self, inst: &Inst, index: usize, mut when: bool) -> Result<(Operand, bool), bool> {
        let operands = self.source.operands(inst);
        let mut condition = self.value(operands[index]);
        let has_weights = operands.len() > 3;
        if let (Some((Op::LogicalNot, _, &[inner])), true) =
            (self.operation(condition), self.settings.rewrites && !has_weights)
        {
            (condition, when) = (inner, !when);
        }
        match self
            .truth(condition)
            .filter(|_| self.settings.decides && !inst.flags.contains(Flags::LEFT_EARLY))
        {
            Some(value) => {
                self.note(|describer| describer.branch(inst, condition, Outcome::Decided));
                Err(value == when)
            }
            None => Ok((condition, when)),
        }
    }

    fn selection(&mut self, header: Position, inst: Inst, when: bool) -> Flow {
        let (source, middle) = (self.source, inst.next);
        let end = source[middle].next;
        self.values[header as usize] = Operand::NONE;
        // An arm that is left early needs a block around it, and no exit from a switch can cross that.
        let is_in_switch = self
            .nesting
            .breakable
            .is_some_and(|depth| matches!(self.frames[depth as usize].construct, Construct::Switch(_)));
        let flags = if is_in_switch { inst.flags } else { inst.flags - Flags::LEFT_EARLY };
        let (condition, when) = match self.condition(&Inst { flags, ..inst }, 0, when) {
            Ok(branch) => branch,
            Err(is_first) => {
                if inst.flags.contains(Flags::LEFT_EARLY) {
                    self.open_block(Construct::Decided, [header, end]);
                }
                self.next = if is_first { header + 1 } else { middle + 1 };
                return Ok(true);
            }
        };
        // An arm that does not come back goes first, so that the other can follow the selection.
        let comes_back = |last| {
            source[last].kind == Kind::Exit(Target::End, None)
                && source.operands_at(last)[0] == Operand::local(header)
        };
        let is_short = |first: Position, last| first == last && matches!(source[last].kind, Kind::Exit(..));
        let [first_is_short, second_is_short] =
            [is_short(header + 1, middle - 1), is_short(middle + 1, end - 1)];
        let is_swapped = self.settings.decides
            && match (comes_back(middle - 1), comes_back(end - 1)) {
                (true, false) => true,
                (false, true) => false,
                (false, false) => second_is_short && !first_is_short,
                // An empty arm goes last, where the reader would put it.
                (true, true) => first_is_short && !second_is_short,
            };
        let (first, second) = if is_swapped { (middle, header) } else { (header, middle) };
        let (at, rest) = (self.out.end(), &source.operands(&inst)[1..]);
        self.facts.push(0);
        self.out.push(
            inst.with(Kind::If(when != is_swapped)),
            [condition].into_iter().chain(rest.iter().copied()),
        );
        self.open(Construct::Selection(condition, Some(second)), [header, end], at);
        self.enter_arm(first, condition, when != is_swapped)
    }

    fn enter_arm(&mut self, part: Position, condition: Operand, value: bool) -> Flow {
        if condition.is_constant() && self.settings.decides && self.truth(condition) == Some(!value) {
            self.emit(Inst::new(Kind::Leave(Opcode::Unreachable as u16, Effect::None), 0, 0), &[]);
            return Ok(false);
        }
        self.assume(condition, value);
        self.next = part + 1;
        Ok(true)
    }

    /// Goes on after the first arm of the innermost selection.
    fn second_arm(&mut self, condition: Operand, part: Position) -> Flow {
        let (header, scope, source) = (self.top().header, self.top().scope, self.top().source[0]);
        let Kind::If(when) = self.out[header].kind else { unreachable!("it is a selection") };
        self.leave(scope);
        if self.edges()[0].count > 0
            || !self.settings.decides
            || self.source[source].flags.contains(Flags::LEFT_EARLY)
        {
            self.top().construct = Construct::Selection(condition, None);
            self.emit(Inst::new(Kind::Else, 0, 0), &[]);
            return self.enter_arm(part, condition, !when);
        }
        self.pop();
        self.values[source as usize] = Operand::NONE;
        match self.out[header + 1].kind {
            Kind::Exit(target, None) if header + 2 == self.out.end() => {
                let weights = &self.out.operands_at(header)[2..];
                let operands = Values::from_iter(
                    self.out.operands_at(header + 1).iter().chain([&condition]).chain(weights).copied(),
                );
                let exit = self.out[header].with(Kind::Exit(target, Some(when)));
                self.out.insts.truncate(header as usize);
                self.facts.truncate(header as usize);
                self.leave_room(operands[0], operands[1]);
                self.emit(exit, &operands);
            }
            _ => {
                if let (Kind::Exit(Target::End, None), &[to, edge]) =
                    (self.out[self.out.end() - 1].kind, self.out.operands_at(self.out.end() - 1))
                    && self.is_first_way_out(to, edge)
                {
                    self.top().first_exit = Some([header, self.out.end() - 1]);
                }
                self.emit(Inst::new(Kind::Else, 0, 0), &[]);
                self.emit(
                    Inst::new(Kind::Exit(Target::End, None), 0, 0),
                    &[Operand::local(header), Operand::literal(0)],
                );
                self.emit(Inst::new(Kind::End, 0, 0), &[]);
            }
        }
        self.enter_arm(part, condition, !when)
    }

    fn exit(&mut self, inst: Inst, target: Target, when: Option<bool>) -> Flow {
        let operands = self.source.operands(&inst);
        let branch = match when.map(|when| self.condition(&inst, 2, when)) {
            Some(Err(false)) => return Ok(true),
            branch => branch.and_then(Result::ok),
        };
        // Of the two sides of a branch, the one that leads further out is conditional, as the reader has it.
        if let (Some((condition, when)), 3) = (branch, operands.len())
            && let other = self.source[self.next]
            && let Kind::Exit(further @ (Target::End | Target::Next), None) = other.kind
            && (self.source.operands(&other)[0].as_local(), further as u8)
                < (operands[0].as_local(), target as u8)
        {
            self.take_exit(Inst { operands: other.operands, ..inst }, further, Some((condition, !when)))?;
            return self.take_exit(inst, target, None);
        }
        self.take_exit(inst, target, branch)
    }

    fn take_exit(&mut self, mut inst: Inst, target: Target, branch: Option<(Operand, bool)>) -> Flow {
        let operands = self.source.operands(&inst);
        let header = operands[0].as_local().expect("an exit names its construct");
        let edge = operands[1].as_literal().unwrap_or(0) as usize;
        let Some(mut depth) = self.values[header as usize].as_literal().map(|depth| depth as usize) else {
            let end = self.source.end_of(header);
            let values = Values::from_iter(self.arguments(end, edge));
            return self.resume(end, &values, self.out.end());
        };
        let frame = &self.frames[depth];
        let (mut to, mut place) = (target, frame.source[1]);
        match (&frame.construct, target) {
            (_, Target::End) => {}
            (Construct::Loop(_), Target::Start) => return self.back_edge(inst),
            (Construct::Loop(_), _) => place = self.source[header].next,
            (&Construct::Switch(case), _) => place = self.source[case].next,
            _ => {
                let Construct::Part(end) = self.frames[depth + 1].construct else {
                    unreachable!("a part is open")
                };
                (depth, to, place) = (depth + 1, Target::End, end);
            }
        }
        for phi in self.source_phis(place) {
            let value = self.value(self.source.operands(phi)[edge]);
            self.exits[depth].edges[usize::from(to != Target::End)].arguments.push(value);
        }
        if matches!(self.frames[depth].construct, Construct::Unrolled(_)) {
            self.add_escaping_values(depth, branch.is_some());
        }
        inst.kind = Kind::Exit(to, branch.map(|branch| branch.1));
        let Some((condition, when)) = branch else {
            return self.leave_to(depth, Inst::new(inst.kind, 0, 0), &[]).map(|()| false);
        };
        let edge = Operand::literal(self.exits[depth].edges[0].count);
        self.leave_room(Operand::local(self.frames[depth].header), edge);
        let weights = operands.iter().skip(3);
        self.leave_to(depth, inst, &Values::from_iter([condition].iter().chain(weights).copied()))?;
        self.assume(condition, !when);
        Ok(true)
    }

    /// Goes on after a part of the innermost frame has ended.
    pub(super) fn end_part(&mut self) -> Flow {
        let (source, end) = (self.source, self.top().source[1]);
        match self.top().construct {
            Construct::Selection(condition, Some(part)) => self.second_arm(condition, part),
            Construct::Switch(case) if source[case].next != end => self.next_case(source[case].next),
            Construct::Switch(_) => self.end_switch(),
            Construct::Selection(..) => self.end_construct(),
            Construct::Loop(_) => self.end_loop_part(),
            Construct::Unrolled(_) => self.end_unrolled(),
            Construct::Call(_) => self.end_call(),
            Construct::Decided => {
                let before = self.out.end();
                let closed = self.close_block(self.source_phis(end))?;
                closed.values.map_or(Ok(false), |values| self.resume(end, &values, before))
            }
            Construct::Part(place) => {
                let before = self.out.end();
                match (self.close_block(self.source_phis(place))?.values, source[place].kind) {
                    (None, _) => Ok(false),
                    (Some(values), Kind::Case(_)) => self.enter_case(place, &values, before),
                    (Some(values), _) => self.enter_unrolled_part(place, &values, before),
                }
            }
        }
    }

    /// Writes the end of the innermost selection, switch or loop.
    pub(super) fn end_construct(&mut self) -> Flow {
        let (count, frame) = (self.edges()[0].count, self.pop());
        self.settle_crossings(self.out[frame.header].kind)?;
        let (depth, end, place) = (self.frames.len(), frame.source[1], self.out.end());
        if count > 0 {
            let values = self.join(Kind::End, frame.scope, (depth, 0), self.source_phis(end));
            return self.resume(end, &values, place);
        }
        self.emit(Inst::new(Kind::End, 0, 0), &[]);
        self.emit(Inst::new(Kind::Leave(Opcode::Unreachable as u16, Effect::None), 0, 0), &[]);
        match self.nesting.continuing.filter(|_| self.settings.decides) {
            Some(_) if self.nesting.call > self.nesting.continuing => {
                Err(Stop::Attempt(self.nesting.call.unwrap_or(0) as usize))
            }
            Some(_) => Err(Stop::Function),
            None => Ok(false),
        }
    }
}
