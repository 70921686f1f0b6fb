//! What changes from one iteration of a loop to the next: a first guess from the source, and its correction.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Simplifier;
use super::contents::Content;
use super::frames::Values;
use crate::eval::Op;
use crate::ir::{Flags, Kind, Operand, Position};
use crate::passes::variables::Variable;
use crate::spirv::Id;

/// The most phis and selects through which a phi's next value is followed.
const MAX_FOLLOWED: usize = 16;

pub(super) type Path = SmallVec<[u32; 4]>;

/// A part of a variable that changes from one iteration to the next.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Changing {
    pub variable: Variable,
    /// The variable's id in the input. Its number may be another's when the loop is met again.
    pub origin: Id,
    pub path: Path,
    /// Whether its content is not known at the back edge, so that no phi can stand for it.
    pub is_lost: bool,
}

/// What is taken to change in a loop.
#[derive(Clone, Debug, Default)]
pub(super) struct Varying {
    /// The phis that do so against a first guess, by their indices.
    pub phis: Vec<usize>,
    pub parts: Vec<Changing>,
}

impl Varying {
    /// What is said of a part replaces what was said of it and of those around it.
    pub fn correct(&mut self, found: Self) {
        self.phis.extend(&found.phis);
        self.phis.sort_unstable();
        let new: FxHashSet<_> = found
            .parts
            .iter()
            .flat_map(|part| (0..=part.path.len()).map(|end| (part.variable, &part.path[..end])))
            .collect();
        self.parts.retain(|old| old.is_lost || !new.contains(&(old.variable, &old.path[..])));
        self.parts.extend_from_slice(&found.parts);
    }
}

impl Simplifier<'_> {
    /// Whether a phi of a loop is not worth the guess that it keeps its first value.
    pub(super) fn surely_varies(&self, phi: Position) -> bool {
        let (source, inst) = (self.source, &self.source[phi]);
        let &[first, next] = source.operands(inst) else { return false };
        if !self.settings.guesses || inst.flags.intersects(Flags::IDENTITY) {
            return true;
        }
        if next.as_local().is_none_or(|next| next < phi) {
            return self.value(first) != self.value(next);
        }
        // A branch that depends on the guess may pass over what changes the phi, but hardly one on a float.
        let may_decide = self.value(first).is_constant()
            && self.module.types.scalar(inst.ty).is_some_and(|ty| !ty.is_float());
        let mut met = Values::from_iter([Operand::local(phi), next]);
        for index in 1..MAX_FOLLOWED {
            let Some(&value) = met.get(index) else { break };
            let Some(at) = value.as_local().filter(|&at| at > phi) else { continue };
            let choices = match (source[at].kind, source.operands_at(at)) {
                (Kind::Phi, choices) if choices.len() <= MAX_FOLLOWED => choices,
                (Kind::Compute(Op::Select), [_, choices @ ..]) => choices,
                _ => return true,
            };
            let is_of_loop = choices.last().is_some_and(|last| last.as_local() >= Some(at));
            match (is_of_loop, may_decide) {
                (false, true) => return false,
                (false, false) if !self.value(first).is_constant() => return true,
                _ => {}
            }
            for choice in choices {
                if !met.contains(choice) {
                    met.push(*choice);
                }
            }
        }
        false
    }

    /// The parts of variables to which a loop of the source stores.
    pub(super) fn first_guess(&mut self, header: Position) -> Varying {
        let stores = self.usage.stores_in(header..self.source.end_of(header));
        self.steps += stores.len() as u32 / 4;
        let part = |&store: &Position| self.part_at(header, self.source.operands_at(store)[0]);
        let mut parts = Vec::from_iter(stores.iter().filter_map(part));
        parts.sort_unstable();
        parts.dedup();
        Varying { phis: Vec::new(), parts }
    }

    /// The part that a pointer in a loop of the source leads to, if the variable's content is known before the loop.
    fn part_at(&self, header: Position, mut pointer: Operand) -> Option<Changing> {
        let mut indices = Values::new();
        while let Some(chain) = pointer.as_local().filter(|&at| at > header) {
            let (Kind::Chain(_), [base, rest @ ..]) =
                (self.source[chain].kind, self.source.operands_at(chain))
            else {
                return None;
            };
            indices.extend(rest.iter().rev().copied());
            pointer = *base;
        }
        let pointer = self.value(pointer);
        let variable = self.tracked(pointer)?;
        let tracked = Some(&self.memory.variables[variable as usize])
            .filter(|tracked| tracked.content != Content::Unknown && !tracked.is_constant)?;
        let (start, is_whole) = self.path(pointer);
        let index = |index: &Operand| {
            let is_outside = index.as_local().is_none_or(|at| at < header);
            self.module.constants.bits(is_outside.then(|| self.value(*index))?)?.try_into().ok()
        };
        let start = start.into_iter().map(Some).chain((!is_whole).then_some(None));
        let (mut ty, mut path, mut is_lost) = (tracked.ty, Path::new(), false);
        for index in start.chain(indices.iter().rev().map(index)) {
            let member = index.and_then(|index| Some((index, self.module.types.member(ty, index)?)));
            let Some((index, member)) = member.filter(|_| self.followed_members(ty).is_some()) else {
                is_lost = member.is_none() || !self.module.types.is_vector(ty);
                break;
            };
            path.push(index);
            ty = member;
        }
        // What was stored to single members stays with them, and a whole struct may not need a phi.
        (is_lost || self.followed_members(ty).is_none()).then_some(Changing {
            variable,
            origin: self.memory.origin(variable)?,
            path,
            is_lost,
        })
    }
}

/// Compares what a variable held at a loop's header with what it holds at the back edge.
pub(super) struct Comparison<'a, 'b> {
    pub simplifier: &'a mut Simplifier<'b>,
    pub parts: &'a [Changing],
    pub first_part: Position,
    pub variable: Variable,
    pub path: Path,
    pub found: &'a mut Vec<Changing>,
}

impl Comparison<'_, '_> {
    /// Each call goes one type deeper.
    pub fn compare(&mut self, old: Content, new: Content, ty: Id) {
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
        self.found.push(Changing { variable: self.variable, origin, path: self.path.clone(), is_lost });
    }
}
