//! Writes loops, and the exits from constructs.

use super::{Body, Open};
use crate::ir::{Inst, Kind, Operand, Position, Target};
use crate::spirv::Opcode;

impl Body<'_, '_> {
    pub(super) fn loop_header(&mut self, header: Position) -> Position {
        self.leave_header();
        let mut from = self.block;
        match self.vacant.take().filter(|vacant| vacant.0 == self.writer.out.len()) {
            Some(vacant) => (from, self.is_plain) = (vacant.1, false),
            None => {
                let start = self.writer.fresh_id();
                self.writer.emit(Opcode::Branch, &[start]);
                self.label(start, false);
            }
        }
        let start = self.block;
        let labels = [self.writer.fresh_id(), 0, start];
        self.begin(header, labels, Vec::new());
        self.innermost().patches[1] = self.writer.out.len();
        let phis = self.code.phis(header);
        for phi in phis.clone() {
            let operands =
                [self.code[phi].ty, self.result(phi), self.word(self.code.operands_at(phi)[0]), from, 0, 0];
            self.writer.emit(Opcode::Phi, &operands);
        }
        self.is_header = true;
        phis.end
    }

    /// Writes the loop's merge instruction, if the current block still lacks it.
    fn merge_loop(&mut self) {
        if std::mem::take(&mut self.is_header) {
            let (header, [merge, ..]) = (self.innermost().header, self.innermost().labels);
            let start = self.writer.begin(Opcode::LoopMerge as u16, merge, merge);
            self.innermost().patches[0] = start + 2;
            self.push(match self.code.operands_at(header) {
                [] => &[const { Operand::literal(0) }],
                control => control,
            });
            self.writer.end(start);
        }
    }

    /// Ends a loop's header, for what needs a block of its own.
    pub(super) fn leave_header(&mut self) {
        if self.is_header {
            let (from, body) = (self.block, self.writer.fresh_id());
            self.merge_loop();
            self.writer.emit(Opcode::Branch, &[body]);
            self.label(body, true);
            self.vacant = Some((self.writer.out.len(), from));
        }
    }

    /// Whether the current block can be the continue target, so that the exit at a position needs no branch.
    fn runs_into_continuing(&self, position: Position) -> bool {
        let Some(open) = self.open.last() else { return false };
        let next = &self.code[position + 1];
        let is_control =
            |inst: &&Inst| inst.kind.is_control() && !matches!(inst.kind, Kind::Exit(Target::End, Some(_)));
        let is_straight = || {
            let first = self.code.insts[position as usize + 2..].iter().find(is_control);
            first.is_some_and(|inst| inst.kind == Kind::Exit(Target::Start, None))
        };
        self.code[position].kind == Kind::Exit(Target::Next, None)
            && next.kind == Kind::Continuing
            && self.code.operands_at(position)[0] == Operand::local(open.header)
            && open.edges[Target::Next as usize].is_empty()
            && self.code[position + 2].kind != Kind::Phi
            && !self.has_call
            && (self.is_plain || self.is_header && is_straight())
    }

    pub(super) fn exit(&mut self, position: Position, target: Target) -> Position {
        if target == Target::Next && self.runs_into_continuing(position) {
            self.innermost().labels[Target::Next as usize] = self.block;
            self.vacant = None;
            return position + 2;
        }
        self.merge_loop();
        let label = self.edge(position);
        self.writer.emit(Opcode::Branch, &[label]);
        position + 1
    }

    pub(super) fn conditional_exit(&mut self, position: Position, when: bool) -> Position {
        let (inst, next) = (&self.code[position], &self.code[position + 1]);
        let operands = self.code.operands(inst);
        self.writer.locate(inst.location);
        self.merge_loop();
        let taken = self.edge(position);
        // An exit right after it is the other side of the same branch.
        let is_paired = match (inst.kind, next.kind) {
            (Kind::Exit(first, _), Kind::Exit(second, None)) => {
                first != second || operands[0] != self.code.operands(next)[0]
            }
            _ => false,
        };
        let other = if is_paired { self.edge(position + 1) } else { self.writer.fresh_id() };
        self.branch(operands[2], when, [taken, other], &operands[3..]);
        if !is_paired {
            let from = self.block;
            self.label(other, true);
            self.vacant = Some((self.writer.out.len(), from));
        }
        position + 1 + Position::from(is_paired)
    }

    pub(super) fn continuing(&mut self, position: Position) -> Position {
        let edges = std::mem::take(&mut self.innermost().edges[Target::Next as usize]);
        if edges.is_empty() {
            return self.code[position].next;
        }
        let label = self.innermost().labels[Target::Next as usize];
        self.label(label, false);
        self.phis(position, &edges)
    }

    pub(super) fn end(&mut self, position: Position) -> Position {
        let Open { header, labels: [merge, continuing, start], edges: [edges, _, back], patches, .. } =
            self.open.pop().expect("a construct is open");
        if start != 0 {
            // A loop needs its back edge, even if nothing leads there.
            let continuing = if continuing == 0 { self.writer.fresh_id() } else { continuing };
            self.writer.out[patches[0]] = continuing;
            let latch = back.last().copied().unwrap_or_else(|| {
                self.label(continuing, false);
                self.writer.emit(Opcode::Branch, &[start]);
                continuing
            });
            for (index, phi) in self.code.phis(header).enumerate() {
                let operands = self.code.operands_at(phi);
                let pair = [self.word(operands[operands.len() - 1]), latch];
                self.writer.out[patches[1] + 7 * index + 5..][..2].copy_from_slice(&pair);
            }
        }
        self.label(merge, false);
        self.phis(position, &edges)
    }
}
