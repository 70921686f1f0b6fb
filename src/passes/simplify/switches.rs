//! Switches. Of one on a known value, only the chosen case and those that it falls through to remain.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::frames::{Construct, Values};
use super::{Flow, Simplifier};
use crate::ir::{Inst, Kind, Operand, Position, Target};
use crate::passes::Outcome;

/// The cases of a switch that only leave it. Those that give its phis the same values become one. They come last,
/// where the reader would put the one that is only an edge.
#[derive(Debug, Default)]
pub(super) struct EmptyCases {
    groups: VecDeque<Vec<Position>>,
    /// The index of the group that gives these values.
    by_values: FxHashMap<Values, usize>,
}

impl Simplifier<'_> {
    pub(super) fn switch(&mut self, header: Position, inst: Inst) -> Flow {
        let (source, end) = (self.source, self.source.end_of(header));
        let (selector, control) = (self.value(source.operands(&inst)[0]), source.operands(&inst)[1]);
        let mut cases = std::iter::successors(Some(inst.next), |&case| Some(source[case].next))
            .take_while(|&case| case != end);
        let chosen = match self.module.constants.bits(selector) {
            _ if !self.settings.decides => None,
            _ if source[inst.next].next == end => Some(inst.next),
            Some(bits) => {
                let (constants, ty) =
                    (&self.module.constants, self.module.types.scalar(self.type_of(selector)));
                let (width, mask) =
                    ty.map_or((1, u64::MAX), |ty| (ty.width().div_ceil(32) as usize, ty.mask()));
                let value = |words: &[Operand]| {
                    words.iter().rev().fold(0, |all, &word| all << 32 | u64::from(constants.word(word)))
                };
                let matches = |&case: &Position| {
                    source.operands_at(case).chunks(width).any(|words| value(words) & mask == bits)
                };
                let found = cases
                    .clone()
                    .find(matches)
                    .or_else(|| cases.find(|&case| source[case].kind == Kind::Case(true)));
                self.steps += found.map_or(0, |case| (case - header).min(1 << 14) / 64);
                self.note(|describer| describer.branch(&inst, selector, Outcome::Decided));
                found
            }
            None => None,
        };
        if let Some(case) = chosen {
            self.open_block(Construct::Decided, [header, end]);
            let values = Values::from_iter(self.arguments(case, 0));
            return self.enter_case(case, &values, self.out.end());
        }
        let at = self.out.end();
        self.emit(inst, &[selector, control]);
        self.open(Construct::Switch(header), [header, end], at);
        self.exits[self.frames.len() - 1].empty_cases = EmptyCases::default();
        self.add_switch_edge(inst.next);
        Ok(false)
    }

    /// Starts a case of a decided switch.
    pub(super) fn enter_case(&mut self, case: Position, values: &[Operand], before: Position) -> Flow {
        self.resume(case, values, before)?;
        let (source, next) = (self.top().source, self.source[case].next);
        if next != source[1] {
            self.open_block(Construct::Part(next), source);
        }
        Ok(true)
    }

    /// Adds the edge from the innermost switch to a case.
    fn add_switch_edge(&mut self, case: Position) {
        let arguments =
            Values::from_iter(self.arguments(case, 0).take_while(|_| self.source[case].kind != Kind::End));
        let edges = &mut self.edges()[1];
        edges.clear();
        edges.count = 1;
        edges.arguments.extend(arguments);
    }

    pub(super) fn next_case(&mut self, case: Position) -> Flow {
        let (depth, scope) = (self.frames.len() - 1, self.top().scope);
        self.top().construct = Construct::Switch(case);
        self.leave(scope);
        if self.postpones(case) {
            self.add_switch_edge(self.source[case].next);
            return Ok(false);
        }
        let place = self.out.end();
        self.emit(Inst::new(self.source[case].kind, 0, 0), self.source.operands_at(case));
        let values = self.join_values(place, (depth, 1), self.source_phis(case));
        self.add_switch_edge(self.source[case].next);
        self.resume(case, &values, place)
    }

    /// Puts a case of the innermost switch off until its end, if the case is empty.
    fn postpones(&mut self, case: Position) -> bool {
        let (depth, [header, end]) = (self.frames.len() - 1, self.top().source);
        let (Kind::Exit(Target::End, None), &[to, edge]) =
            (self.source[case + 1].kind, self.source.operands_at(case + 1))
        else {
            return false;
        };
        if to != Operand::local(header) || self.edges()[1].count > 1 || !self.settings.decides {
            return false;
        }
        let values = self.arguments(end, edge.as_literal().unwrap_or(0) as usize).collect();
        let EmptyCases { groups, by_values } = &mut self.exits[depth].empty_cases;
        let group = *by_values.entry(values).or_insert(groups.len());
        groups.resize(groups.len().max(group + 1), Vec::new());
        groups[group].push(case);
        true
    }

    /// Writes the next group of empty cases, or else the end of the innermost switch.
    pub(super) fn end_switch(&mut self) -> Flow {
        let (depth, scope, source) = (self.frames.len() - 1, self.top().scope, self.source);
        let Some(cases) = self.exits[depth].empty_cases.groups.pop_front() else {
            return self.end_construct();
        };
        let values = Vec::from_iter(cases.iter().flat_map(|&case| source.operands_at(case)).copied());
        let is_default = cases.iter().any(|&case| source[case].kind == Kind::Case(true));
        self.leave(scope);
        self.emit(Inst::new(Kind::Case(is_default), 0, 0), &values);
        self.next = cases[0] + 1;
        Ok(true)
    }
}
