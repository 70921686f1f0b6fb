//! The constructs that are open in the output, the edges into their places, and the way back to an earlier state.

use smallvec::SmallVec;

use super::calls::Call;
use super::contents::Content;
use super::loops::Rolled;
use super::switches::EmptyCases;
use super::unroll::Unrolled;
use super::{Flow, Simplifier, Stop};
use crate::ir::{Flags, Inst, Kind, Length, Location, Operand, Position, Target};
use crate::passes::variables::Variable;

/// The most edges into one place. Each takes two words of a phi.
const MAX_EDGES: u32 = 32_000;

/// The values for a place's phis.
pub(super) type Values = SmallVec<[Operand; 8]>;

/// What is known at some point, as the lengths of the lists that hold it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scope {
    numbering: [u32; 2],
    pub changes: u32,
    pub variables: Variable,
}

/// The edges into one place so far.
#[derive(Debug, Default)]
pub(super) struct Edges {
    pub count: u32,
    /// The values for the place's phis, edge by edge.
    pub arguments: Vec<Operand>,
    /// Each variable that has changed on the way to an edge, with the edge's number and its content there.
    pub changes: Vec<(Variable, u32, Content)>,
}

impl Edges {
    pub fn clear(&mut self) {
        self.count = 0;
        self.arguments.clear();
        self.changes.clear();
    }
}

/// The ways out of a frame. They stand apart from it, so that the next frame at its depth can reuse their memory.
#[derive(Debug, Default)]
pub(super) struct Exits {
    /// The edges into its end, and into its next part.
    pub edges: [Edges; 2],
    /// The depths of the frames further out that are left from inside it.
    crossings: Vec<u32>,
    /// Whether it is left from inside a switch, which only a loop may be.
    needs_loop: bool,
    pub empty_cases: EmptyCases,
}

pub(super) enum Construct {
    /// An `If` with its condition, and the position of the arm that is still to come.
    Selection(Operand, Option<Position>),
    /// A `Switch`, with the position of its current case.
    Switch(Position),
    Loop(Box<Rolled>),
    /// A `Block` around what remains of a decided switch.
    Decided,
    /// A `Block` around one part of a decided switch or an unrolled loop. It ends at the place at this position.
    Part(Position),
    /// A `Block` around the iterations of a loop.
    Unrolled(Box<Unrolled>),
    /// A `Block` around the body of a callee.
    Call(Box<Call>),
}

/// What a frame inherits from those around it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Nesting {
    /// The depth of the innermost frame that is not a selection, and of the innermost call.
    pub breakable: Option<u32>,
    pub call: Option<u32>,
    /// The depth of the innermost loop whose continuing part this is.
    pub continuing: Option<u32>,
    /// The length of the output and the time at which some attempt has to be given up.
    pub limit: Position,
    pub deadline: u32,
    /// When the innermost loop of the output was entered.
    pub loop_start: u32,
    /// The location that stands for that of each instruction.
    pub location: Option<Location>,
    /// Whether this is one of several iterations.
    pub is_repeated: bool,
}

impl Default for Nesting {
    fn default() -> Self {
        Self {
            breakable: None,
            call: None,
            continuing: None,
            limit: Position::MAX,
            deadline: u32::MAX,
            loop_start: 0,
            location: None,
            is_repeated: false,
        }
    }
}

pub(super) struct Frame {
    pub construct: Construct,
    /// The header, or the call, in the source. And the `End` there.
    pub source: [Position; 2],
    /// The header in the output.
    pub header: Position,
    pub scope: Scope,
    /// What held outside it.
    pub outside: Nesting,
    /// For a `Block` whose first exit stands right in it, or ends a selection that does: where the `If` is or may
    /// go, and the exit.
    pub first_exit: Option<[Position; 2]>,
}

/// All that has to be undone to give up an attempt.
#[derive(Clone, Debug)]
pub(super) struct Checkpoint {
    pub length: Length,
    pub scope: Scope,
    pub free: u32,
    pub steps: u32,
    notes: usize,
    sites: usize,
    parts: usize,
    /// The returns from the innermost call: their number, their values, their changes, and `needs_loop`.
    returns: (u32, usize, usize, bool),
}

/// How a `Block` has ended.
pub(super) struct Closed {
    pub construct: Construct,
    /// The values of its phis, unless nothing leads to its end.
    pub values: Option<Values>,
    /// Whether it has left no trace in the output.
    pub is_dissolved: bool,
}

impl Simplifier<'_> {
    pub(super) fn scope(&mut self) -> Scope {
        let (changes, variables) = self.memory.mark();
        Scope { numbering: self.numbering.len(), changes, variables }
    }

    /// Forgets what has been learned since.
    pub(super) fn leave(&mut self, scope: Scope) {
        self.numbering.truncate(scope.numbering, &mut self.facts);
        self.memory.undo(scope.changes);
    }

    pub(super) fn checkpoint(&mut self) -> Checkpoint {
        let returns = self.nesting.call.map_or_else(Default::default, |depth| {
            let Exits { edges: [edges, _], needs_loop, .. } = &self.exits[depth as usize];
            (edges.count, edges.arguments.len(), edges.changes.len(), *needs_loop)
        });
        Checkpoint {
            length: self.out.length(),
            scope: self.scope(),
            free: self.free,
            steps: self.steps,
            notes: self.notes.len(),
            sites: self.sites.len(),
            parts: self.memory.parts.len(),
            returns,
        }
    }

    /// The frames that were opened since must have been closed.
    pub(super) fn roll_back(&mut self, to: &Checkpoint) {
        self.leave(to.scope);
        self.truncate(to.length);
        self.memory.forget_locals(to.scope.variables);
        self.memory.parts.truncate(to.parts);
        self.notes.truncate(to.notes);
        self.forget_sites(to.sites);
        self.free = to.free;
        if let Some(depth) = self.nesting.call {
            let Exits { edges: [edges, _], needs_loop, .. } = &mut self.exits[depth as usize];
            (edges.count, *needs_loop) = (to.returns.0, to.returns.3);
            edges.arguments.truncate(to.returns.1);
            edges.changes.truncate(to.returns.2);
        }
    }

    /// Counts the steps of an attempt against the budget.
    pub(super) fn spend(&mut self, since: &Checkpoint) {
        self.budget = self.budget.saturating_sub(self.steps - since.steps);
    }

    pub(super) fn truncate(&mut self, length: Length) {
        self.out.truncate(length);
        self.facts.truncate(length.0 as usize);
    }

    /// Opens a frame for the header that has just been written.
    #[inline]
    pub(super) fn open(&mut self, construct: Construct, source: [Position; 2], header: Position) {
        let (depth, outside, scope) = (self.frames.len() as u32, self.nesting, self.scope());
        if !matches!(construct, Construct::Selection(..)) {
            self.nesting.breakable = Some(depth);
        }
        if !matches!(construct, Construct::Part(_) | Construct::Call(_)) {
            self.values[source[0] as usize] = Operand::literal(depth);
        }
        match self.exits.get_mut(depth as usize) {
            Some(exits) => {
                exits.edges.iter_mut().for_each(Edges::clear);
                exits.crossings.clear();
                exits.needs_loop = false;
            }
            None => self.exits.push(Exits::default()),
        }
        self.frames.push(Frame { construct, source, header, scope, outside, first_exit: None });
    }

    /// Opens a `Block`, which is removed again unless something leaves it early.
    pub(super) fn open_block(&mut self, construct: Construct, source: [Position; 2]) {
        let header = self.out.end();
        self.emit(Inst::new(Kind::Block, 0, 0), &[]);
        self.free += 1;
        self.open(construct, source, header);
    }

    pub(super) fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a frame is open")
    }

    /// The edges into the end and into the next part of the innermost frame.
    pub(super) fn edges(&mut self) -> &mut [Edges; 2] {
        &mut self.exits[self.frames.len() - 1].edges
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Frame {
        let frame = self.frames.pop().expect("a frame is open");
        self.nesting = frame.outside;
        frame
    }

    /// Writes an exit to a frame, whose arguments have been added to its edges.
    pub(super) fn leave_to(&mut self, depth: usize, exit: Inst, condition: &[Operand]) -> Result<(), Stop> {
        let Kind::Exit(target, _) = exit.kind else { unreachable!("it is an exit") };
        if let Some(inner) = self.nesting.breakable.filter(|&inner| inner as usize > depth) {
            self.cross(inner, depth as u32);
        }
        let frame = &self.frames[depth];
        let edges = &mut self.exits[depth].edges[usize::from(target != Target::End)];
        self.memory.changes_since(frame.scope, |variable, _, content| {
            edges.changes.push((variable, edges.count, content))
        });
        let place = [Operand::local(frame.header), Operand::literal(edges.count)];
        edges.count += 1;
        self.steps += (self.memory.mark().0 - frame.scope.changes) / 4;
        let is_crowded = edges.count > MAX_EDGES && !edges.arguments.is_empty()
            || edges.changes.len() > self.context.most_changes;
        self.facts.push(0);
        self.out.push(exit, place.into_iter().chain(condition.iter().copied()));
        if is_crowded && self.settings.decides { Err(self.blame(depth)) } else { Ok(()) }
    }

    fn cross(&mut self, inner: u32, target: u32) {
        let crossings = &mut self.exits[inner as usize].crossings;
        if !crossings.contains(&target) {
            crossings.push(target);
        }
    }

    /// What to give up if the frame at this depth cannot be written as it is.
    pub(super) fn blame(&self, depth: usize) -> Stop {
        match self.frames[depth].construct {
            Construct::Call(_) | Construct::Unrolled(_) => Stop::Attempt(depth),
            Construct::Part(_) => self.blame(depth - 1),
            _ => Stop::Function,
        }
    }

    /// Hands on the exits that cross the frame that has just been closed. SPIR-V can leave only the innermost loop, and
    /// only the innermost switch inside that.
    pub(super) fn settle_crossings(&mut self, kind: Kind) -> Result<(), Stop> {
        let depth = self.frames.len();
        for index in 0..self.exits[depth].crossings.len() {
            let target = self.exits[depth].crossings[index];
            let is_loop = kind == Kind::Loop || kind == Kind::Block && self.exits[depth].needs_loop;
            match self.frames[target as usize].construct {
                _ if kind == Kind::Removed || !self.settings.decides => {}
                Construct::Loop(_) if !is_loop => {}
                Construct::Decided | Construct::Part(_) | Construct::Unrolled(_) | Construct::Call(_)
                    if !is_loop =>
                {
                    self.exits[target as usize].needs_loop = true
                }
                _ => return Err(self.blame(target as usize)),
            }
            if let Some(inner) = self.nesting.breakable.filter(|&inner| inner > target) {
                self.cross(inner, target);
            }
        }
        Ok(())
    }

    /// Whether the last instruction of the output always goes to this place of the construct at `header`.
    pub(super) fn falls_into(&self, header: Position, target: Target) -> bool {
        let last = self.out.end() - 1;
        self.out[last].kind == Kind::Exit(target, None)
            && self.out.operands_at(last)[0] == Operand::local(header)
    }

    /// Drops the last instruction of the output.
    pub(super) fn retract(&mut self) {
        self.out.pop();
        self.facts.pop();
    }

    /// Whether an exit with these operands is the first from the innermost frame, and that is a `Block`.
    pub(super) fn is_first_way_out(&self, header: Operand, edge: Operand) -> bool {
        let is_block = |frame: &Frame| {
            header == Operand::local(frame.header) && self.out[frame.header].kind == Kind::Block
        };
        edge == Operand::literal(0) && self.frames.last().is_some_and(is_block)
    }

    /// Before a conditional exit with these operands, leaves room to turn it into a selection.
    pub(super) fn leave_room(&mut self, header: Operand, edge: Operand) {
        if self.is_first_way_out(header, edge) {
            self.top().first_exit = Some([self.out.end(), self.out.end() + 2]);
            (0..2).for_each(|_| _ = self.emit(Inst::new(Kind::Removed, 0, 0), &[]));
        }
    }

    /// Makes the two ways out of a `Block`, of which the second is the last instruction, the arms of a selection.
    fn turn_into_selection(&mut self, block: Position, [header, mut exit]: [Position; 2]) {
        self.out.remove(block);
        if let Kind::Exit(_, Some(when)) = self.out[exit].kind {
            let operands = self.out.operands_at(exit);
            let operands = [&[operands[2], Operand::literal(0)], &operands[3..]].concat();
            self.out[header] = self.out[exit].with(Kind::If(when));
            self.out.set_operands(header, &operands);
            self.out[header + 1] = Inst::new(Kind::Exit(Target::End, None), 0, 0);
            self.out.set_operands(header + 1, &[Operand::NONE, Operand::literal(0)]);
            (self.out[exit], exit) = (Inst::new(Kind::Else, 0, 0), header + 1);
        } else {
            (exit + 2..exit + 4).for_each(|position| self.out.remove(position));
        }
        for exit in [exit, self.out.end() - 1] {
            self.out.operands_mut(exit)[0] = Operand::local(header);
        }
    }

    /// Closes the innermost frame, which is a `Block`. `phis` has a pattern for each of its values.
    pub(super) fn close_block(&mut self, phis: &[Inst]) -> Result<Closed, Stop> {
        let (count, frame) = (self.edges()[0].count, self.pop());
        let (depth, construct) = (self.frames.len(), frame.construct);
        let falls = self.falls_into(frame.header, Target::End);
        let is_dissolved = count == u32::from(falls);
        let arms = frame.first_exit.filter(|_| count == 2 && falls);
        let is_written = !is_dissolved && arms.is_none();
        self.settle_crossings(if is_written { Kind::Block } else { Kind::Removed })?;
        if is_dissolved {
            if falls {
                self.retract();
            }
            self.out.remove(frame.header);
            if frame.header + 1 == self.out.end() {
                self.retract();
                self.free -= 1;
            }
            let values = falls.then(|| self.exits[depth].edges[0].arguments.iter().copied().collect());
            return Ok(Closed { construct, values, is_dissolved });
        }
        self.out[frame.header].flags.set(Flags::AS_LOOP, self.exits[depth].needs_loop);
        arms.inspect(|&arms| self.turn_into_selection(frame.header, arms));
        let values = Some(self.join(Kind::End, frame.scope, (depth, 0), phis));
        Ok(Closed { construct, values, is_dissolved })
    }

    /// Writes a place where edges join, with the phis that it needs. Gives the value for each pattern in `phis`.
    /// `edges` has the depth of their frame and their index there.
    pub(super) fn join(&mut self, kind: Kind, scope: Scope, edges: (usize, usize), phis: &[Inst]) -> Values {
        self.leave(scope);
        self.emit(Inst::new(kind, 0, 0), &[]);
        self.join_values(self.out.end() - 1, edges, phis)
    }

    /// Writes the phis after the place at a position.
    pub(super) fn join_values(
        &mut self,
        place: Position,
        (depth, index): (usize, usize),
        phis: &[Inst],
    ) -> Values {
        let edges = &mut self.exits[depth].edges[index];
        if edges.changes.is_empty() && (phis.is_empty() || edges.count == 1) {
            return edges.arguments.iter().copied().take(phis.len()).collect();
        }
        let (mut edges, mut column) = (std::mem::take(edges), Values::new());
        let value = |(index, phi): (usize, &Inst)| {
            column.clear();
            column.extend(edges.arguments[index..].iter().copied().step_by(phis.len()));
            self.phi(place, Inst { flags: phi.flags - Flags::PINNED, ..*phi }, &column)
        };
        let values = phis.iter().enumerate().map(value).collect();
        self.join_memory(place, &mut edges);
        self.exits[depth].edges[index] = edges;
        values
    }

    /// The value that is the one for each edge into a place.
    pub(super) fn phi(&mut self, place: Position, pattern: Inst, values: &[Operand]) -> Operand {
        match values {
            [first, rest @ ..] if rest.iter().all(|value| value == first) => *first,
            _ => self.number(Inst { next: place, location: 0, ..pattern.with(Kind::Phi) }, values, 0),
        }
    }

    /// Gives the phis after a place in the source their values, and goes on after them.
    pub(super) fn resume(&mut self, place: Position, values: &[Operand], before: Position) -> Flow {
        let phis = self.source.phis(place);
        for (phi, &value) in phis.clone().zip(values) {
            let inst = &self.source[phi];
            let value = self.as_pointer(inst, value);
            self.define(phi, inst, value, before);
        }
        self.next = phis.end;
        Ok(true)
    }

    /// Which attempt has gone past its limits.
    #[cold]
    pub(super) fn overrun(&self) -> Stop {
        let is_over =
            |nesting: &Nesting| self.out.end() - self.free > nesting.limit || self.steps > nesting.deadline;
        let first = self.frames.iter().position(|frame| is_over(&frame.outside));
        Stop::Attempt(first.unwrap_or(self.frames.len()) - 1)
    }

    /// Cuts off an attempt, and writes the call or the loop instead.
    pub(super) fn give_up(&mut self, depth: usize) -> Flow {
        self.frames.truncate(depth + 1);
        let frame = self.pop();
        match frame.construct {
            Construct::Call(call) => self.keep_call(frame.source[0], &call, None),
            Construct::Unrolled(unrolled) => self.keep_loop(frame.source[0], &unrolled),
            _ => unreachable!("only these make attempts"),
        }
    }
}
