//! Loops that stay. The body is evaluated on the guess that little changes in it, and again if the guess was wrong.

use std::rc::Rc;

use super::contents::Content;
use super::frames::{Checkpoint, Role};
use super::{Flow, Simplifier, Stop};
use crate::ir::{Flags, Inst, Kind, Operand, Position, Target};
use crate::passes::variables::Variable;
use crate::spirv::Id;

/// A part of a variable that changes from one iteration to the next.
#[derive(Clone, Debug)]
struct Changing {
    variable: Variable,
    /// The variable's id in the input. Its number may be another's when the loop is met again.
    origin: Id,
    path: Rc<[u32]>,
    /// Whether its content is not known at the back edge, so that no phi can stand for it.
    is_lost: bool,
}

/// What has been seen to change in a loop.
#[derive(Clone, Debug, Default)]
pub(super) struct Varying {
    phis: Vec<bool>,
    parts: Vec<Changing>,
}

pub(super) struct Rolled {
    pub start: Checkpoint,
    /// What each phi of the source has become.
    phis: Vec<Operand>,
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
        match self.ends_at_once(header) {
            Some(plan) => self.unroll(header, plan),
            None => self.roll(header),
        }
    }

    /// Whether a phi is not worth the guess that it keeps its first value: its next one is computed, or its first
    /// is no constant.
    fn surely_varies(&self, phi: &Inst) -> bool {
        let &[first, next] = self.source.operands(phi) else { return false };
        let (first, kind) = (self.value(first), next.as_local().map(|next| &self.source[next]));
        match kind {
            _ if !self.settings.guesses || phi.flags.intersects(Flags::IDENTITY) => true,
            Some(inst) if std::ptr::eq(inst, phi) => false,
            Some(inst) if matches!(inst.kind, Kind::Phi | Kind::Compute(crate::eval::Op::Select)) => {
                !first.is_constant()
            }
            Some(_) => self.source.operands(phi)[0] != next,
            None => first != self.value(next),
        }
    }

    /// Starts writing a loop as a loop.
    pub(super) fn roll(&mut self, header: Position) -> Flow {
        if self.steps > self.context.most_steps && self.settings.guesses {
            return Err(Stop::Function);
        }
        let (start, inst) = (self.checkpoint(), self.source[header]);
        let varying = self.varying.get(&header).cloned().unwrap_or_default();
        let location = self.place.location.unwrap_or(inst.location);
        self.emit(Inst { location, ..inst }, self.source.operands(&inst));
        let patterns = self.source_phis(header);
        let value = |(index, phi): (usize, &Inst)| {
            let first = self.value(self.source.operands(phi)[0]);
            let varies = varying.phis.get(index) == Some(&true) || self.surely_varies(phi);
            if varies {
                self.emit(Inst { flags: phi.flags - Flags::PINNED, location: 0, ..*phi }, &[first; 2])
            } else {
                first
            }
        };
        let phis = Vec::from_iter(patterns.iter().enumerate().map(value));
        let (first_part, mut parts) = (self.out.end(), Vec::new());
        for part in varying.parts {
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
        self.open(Role::Loop(Box::new(rolled)), [header, self.source.end_of(header)], at);
        self.place.loop_start = self.steps + 1;
        Ok(true)
    }

    fn rolled(&mut self) -> &mut Rolled {
        let Role::Loop(rolled) = &mut self.top().role else { unreachable!("the innermost frame is a loop") };
        rolled
    }

    /// Completes the phis of the innermost loop, and checks the guess.
    pub(super) fn back_edge(&mut self, exit: Inst) -> Flow {
        let (header, at, scope) = (self.top().source[0], self.top().header, self.top().scope);
        let (phis, first_part) = (std::mem::take(&mut self.rolled().phis), self.rolled().first_part);
        let mut found = Varying::default();
        for (index, (phi, next)) in
            phis.into_iter().zip(Vec::from_iter(self.arguments(header, 1))).enumerate()
        {
            match phi.as_local().filter(|&phi| phi > at) {
                Some(phi) => self.out.operands_mut(phi)[1] = next,
                None if phi == next => {}
                None => {
                    found.phis.resize(index + 1, false);
                    found.phis[index] = true;
                }
            }
        }
        let mut changes = Vec::new();
        self.memory.changes_since(scope, |variable, old, new| changes.push((variable, old, new)));
        let parts = std::mem::take(&mut self.rolled().parts);
        for (variable, old, new) in changes {
            let ty = self.memory.variables[variable as usize].ty;
            Comparison {
                simplifier: self,
                parts: &parts,
                first_part,
                variable,
                path: Vec::new(),
                found: &mut found.parts,
            }
            .compare(old, new, ty);
        }
        self.emit(Inst::new(exit.kind, 0, 0), &[Operand::local(at), Operand::literal(1)]);
        self.rolled().has_back_edge = true;
        if !found.phis.is_empty() || !found.parts.is_empty() {
            self.rolled().is_refuted = true;
            let varying = self.varying.entry(header).or_default();
            varying.phis.resize(varying.phis.len().max(found.phis.len()), false);
            varying.phis.iter_mut().zip(found.phis).for_each(|(known, new)| *known |= new);
            // What is said of a part replaces what was said of it and of those around it.
            let new: rustc_hash::FxHashSet<_> = found
                .parts
                .iter()
                .flat_map(|part| (0..=part.path.len()).map(|end| (part.variable, &part.path[..end])))
                .collect();
            varying.parts.retain(|old| old.is_lost || !new.contains(&(old.variable, &old.path[..])));
            varying.parts.extend(found.parts.iter().cloned());
        }
        Ok(false)
    }

    /// Goes on after the body or the continuing part of the innermost loop.
    pub(super) fn end_loop_part(&mut self) -> Flow {
        let (header, at, scope) = (self.top().source[0], self.top().header, self.top().scope);
        let (edges, place) = (std::mem::take(&mut self.top().edges[1]), self.source[header].next);
        let was_continuing = self.rolled().is_continuing;
        if !was_continuing && edges.count > 0 {
            self.rolled().is_continuing = true;
            self.place.continuing = Some(self.frames.len() as u32 - 1);
            let before = self.out.end();
            if edges.count > 1 || !self.falls_into(at, Target::Next) {
                let values = self.join(Kind::Continuing, scope, edges, self.source_phis(place));
                return self.resume(place, &values, before);
            }
            self.emit(Inst::new(Kind::Continuing, 0, 0), &[]);
            return self.resume(place, &edges.arguments, before);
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
        self.end_construct()
    }
}

/// Compares what a variable held at a loop's header with what it holds at the back edge.
struct Comparison<'a, 'b> {
    simplifier: &'a mut Simplifier<'b>,
    parts: &'a [Changing],
    first_part: Position,
    variable: Variable,
    path: Vec<u32>,
    found: &'a mut Vec<Changing>,
}

impl Comparison<'_, '_> {
    /// Each call goes one type deeper.
    fn compare(&mut self, old: Content, new: Content, ty: Id) {
        let simplifier = &mut *self.simplifier;
        let is_own = |&phi: &Position| {
            let part = phi.checked_sub(self.first_part).and_then(|index| self.parts.get(index as usize));
            part.is_some_and(|part| part.variable == self.variable && *part.path == *self.path)
        };
        let is_lost = match (old, new) {
            _ if old == new || old == Content::Unknown => return,
            (Content::Value(phi), Content::Value(next)) if let Some(phi) = phi.as_local().filter(is_own) => {
                simplifier.out.operands_mut(phi)[1] = next;
                return;
            }
            (_, Content::Unknown) => true,
            _ => match simplifier.members_of_all(self.variable, ty, &[old, new]) {
                Some(members) => {
                    for (index, pair) in (0..).zip(members.chunks(2)) {
                        self.path.push(index);
                        let member = self.simplifier.module.types.member(ty, index).unwrap_or(0);
                        self.compare(pair[0], pair[1], member);
                        self.path.pop();
                    }
                    return;
                }
                None => {
                    !matches!((old, new), (Content::Value(_), Content::Value(_)))
                        || !simplifier.module.types.get(ty).is_value
                }
            },
        };
        let origin = self.simplifier.memory.origin(self.variable).unwrap_or(0);
        self.found.push(Changing { variable: self.variable, origin, path: self.path[..].into(), is_lost });
    }
}
