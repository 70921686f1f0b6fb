//! Loops that stay. The body is evaluated on the guess that little changes in it, and again if the guess was wrong.

use smallvec::SmallVec;

use super::contents::Content;
use super::frames::{Checkpoint, Construct, Values};
use super::guess::{Changing, Comparison, Path, Varying};
use super::{Flow, Simplifier, Stop};
use crate::ir::{Flags, Inst, Kind, Operand, Position, Target};

pub(super) struct Rolled {
    pub start: Checkpoint,
    /// What each phi of the source has become.
    phis: Values,
    /// The parts of variables that have a phi. These follow each other from the position `first_part` on.
    parts: Vec<Changing>,
    first_part: Position,
    is_continuing: bool,
    has_back_edge: bool,
    /// Whether something has changed that was taken not to.
    is_refuted: bool,
}

impl Simplifier<'_> {
    pub(super) fn enter_loop(&mut self, header: Position) -> Flow {
        // In each iteration of an outer loop, an inner one is likely to go the same way.
        let as_before = self.nesting.is_repeated.then(|| self.unrolled.get(&header).copied()).flatten();
        match as_before.or_else(|| self.ends_at_once(header)) {
            Some(plan) => self.unroll(header, plan),
            None => self.roll(header),
        }
    }

    /// Starts writing a loop as a loop.
    pub(super) fn roll(&mut self, header: Position) -> Flow {
        if self.steps > self.context.most_steps && self.settings.guesses {
            return Err(Stop::Function);
        }
        let (start, inst) = (self.checkpoint(), self.source[header]);
        let varying = self.varying.remove(&header).unwrap_or_else(|| self.first_guess(header));
        let location = self.nesting.location.unwrap_or(inst.location);
        self.emit(Inst { location, ..inst }, self.source.operands(&inst));
        let patterns = self.source.phis(header);
        let value = |(index, position): (usize, Position)| {
            let phi = &self.source[position];
            let first = self.value(self.source.operands(phi)[0]);
            let varies = varying.phis.binary_search(&index).is_ok() || self.surely_varies(position);
            if varies {
                self.emit(Inst { flags: phi.flags - Flags::PINNED, location: 0, ..*phi }, &[first; 2])
            } else {
                first
            }
        };
        let phis = Values::from_iter(patterns.enumerate().map(value));
        let (first_part, mut parts) = (self.out.end(), Vec::new());
        for part in &varying.parts {
            if self.memory.origin(part.variable) != Some(part.origin) {
                continue;
            }
            let content = match self.read(part.variable, &part.path) {
                Some((Content::Value(first), ty)) if !part.is_lost && self.module.types.get(ty).is_value => {
                    let phi = self.emit(Inst::new(Kind::Phi, ty, 0), &[first; 2]);
                    self.out.operands_mut(self.out.end() - 1)[1] = phi;
                    parts.push(part.clone());
                    Content::Value(phi)
                }
                _ if part.is_lost => Content::Unknown,
                _ => continue,
            };
            self.write(part.variable, &part.path, content);
        }
        if !varying.parts.is_empty() || !varying.phis.is_empty() {
            self.varying.insert(header, varying);
        }
        let at = start.length.0;
        self.resume(header, &phis, at)?;
        let rolled = Rolled {
            start,
            phis,
            parts,
            first_part,
            is_continuing: false,
            has_back_edge: false,
            is_refuted: false,
        };
        self.open(Construct::Loop(Box::new(rolled)), [header, self.source.end_of(header)], at);
        self.nesting.loop_start = self.steps + 1;
        Ok(true)
    }

    fn rolled(&mut self) -> &mut Rolled {
        let Construct::Loop(rolled) = &mut self.top().construct else {
            unreachable!("the innermost frame is a loop")
        };
        rolled
    }

    /// Completes the phis of the innermost loop, and checks the guess.
    pub(super) fn back_edge(&mut self, exit: Inst) -> Flow {
        let (header, at, scope) = (self.top().source[0], self.top().header, self.top().scope);
        let (phis, first_part) = (std::mem::take(&mut self.rolled().phis), self.rolled().first_part);
        let mut found = Varying::default();
        for (index, (phi, pattern)) in phis.into_iter().zip(self.source_phis(header)).enumerate() {
            let next = self.value(self.source.operands(pattern)[1]);
            match phi.as_local().filter(|&phi| phi > at) {
                Some(phi) => self.out.operands_mut(phi)[1] = next,
                None => found.phis.extend((phi != next).then_some(index)),
            }
        }
        let mut changes = SmallVec::<[_; 8]>::new();
        self.memory.changes_since(scope, |variable, old, new| changes.push((variable, old, new)));
        let parts = std::mem::take(&mut self.rolled().parts);
        for (variable, old, new) in changes {
            let ty = self.memory.variables[variable as usize].ty;
            Comparison {
                simplifier: self,
                parts: &parts,
                first_part,
                variable,
                path: Path::new(),
                found: &mut found.parts,
            }
            .compare(old, new, ty);
        }
        self.emit(Inst::new(exit.kind, 0, 0), &[Operand::local(at), Operand::literal(1)]);
        self.rolled().has_back_edge = true;
        if !found.phis.is_empty() || !found.parts.is_empty() {
            self.rolled().is_refuted = true;
            self.varying.entry(header).or_default().correct(found);
        }
        Ok(false)
    }

    /// Goes on after the body or the continuing part of the innermost loop.
    pub(super) fn end_loop_part(&mut self) -> Flow {
        let (header, at, scope) = (self.top().source[0], self.top().header, self.top().scope);
        let (count, place) = (self.edges()[1].count, self.source[header].next);
        let was_continuing = self.rolled().is_continuing;
        if !was_continuing && count > 0 {
            self.rolled().is_continuing = true;
            self.nesting.continuing = Some(self.frames.len() as u32 - 1);
            let before = self.out.end();
            if count > 1 || !self.falls_into(at, Target::Next) {
                let values =
                    self.join(Kind::Continuing, scope, (self.frames.len() - 1, 1), self.source_phis(place));
                return self.resume(place, &values, before);
            }
            self.emit(Inst::new(Kind::Continuing, 0, 0), &[]);
            let values = Values::from_iter(self.edges()[1].arguments.iter().copied());
            return self.resume(place, &values, before);
        }
        let (has_back_edge, is_refuted) = (self.rolled().has_back_edge, self.rolled().is_refuted);
        let plan = match has_back_edge {
            true if is_refuted => None,
            true => self.is_worth_unrolling(),
            false => self.never_repeats(header),
        };
        if is_refuted || plan.is_some() {
            let start = self.rolled().start.clone();
            self.pop();
            self.roll_back(&start);
            return match plan {
                Some(plan) => self.unroll(header, plan),
                None => self.roll(header),
            };
        }
        if !was_continuing {
            self.emit(Inst::new(Kind::Continuing, 0, 0), &[]);
            self.emit(
                Inst::new(
                    Kind::Leave(crate::spirv::Opcode::Unreachable as u16, crate::ir::Effect::None),
                    0,
                    0,
                ),
                &[],
            );
        } else if !has_back_edge && self.settings.decides {
            return Err(Stop::Function);
        }
        debug_assert!(
            has_back_edge == (self.out[self.out.end() - 1].kind == Kind::Exit(Target::Start, None))
        );
        // Only an attempt or another loop can bring the evaluation here again.
        if self.top().outside.loop_start == 0 && self.top().outside.call.is_none() {
            self.varying.remove(&header);
        }
        self.end_construct()
    }
}
