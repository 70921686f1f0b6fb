//! Which loops are worth an attempt to unroll them.

use ::spirv::LoopControl;
use smallvec::SmallVec;

use super::Simplifier;
use super::numbering::mix;
use super::size::Stores;
use super::unroll::UnrollPlan;
use crate::ir::{Effect, Kind, Operand, Position, Target};
use crate::passes::budget;
use crate::passes::termination::Counter;

/// The number of iterations that are counted before the body is looked at.
const FIRST_COUNTED: u32 = 6;

/// What would become of an instruction in a loop if the phis that start from constants were known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Vanishes,
    /// It is the same in each iteration, so one copy stays.
    Once,
    Repeats,
}

impl Simplifier<'_> {
    fn has_control(&self, header: Position, control: LoopControl) -> bool {
        self.source
            .operands_at(header)
            .first()
            .is_some_and(|&mask| self.module.constants.word(mask) & control.bits() != 0)
    }

    /// Whether a loop may be copied. An unknown instruction may define an id, and so may stand only once.
    fn may_unroll(&self, header: Position) -> bool {
        self.settings.runs_loops
            && !self.usage.functions[self.function].has_unknown
            && !self.rolled.contains(&header)
    }

    /// The plan for a loop whose back edge is never taken.
    pub(super) fn never_repeats(&self, header: Position) -> Option<UnrollPlan> {
        (self.settings.decides && !self.rolled.contains(&header)).then_some(UnrollPlan::Once)
    }

    /// The plan for a loop that the source shows to run its body at most once.
    pub(super) fn ends_at_once(&mut self, header: Position) -> Option<UnrollPlan> {
        let (source, end) = (self.source, self.source.end_of(header));
        if source[end - 1].kind != Kind::Exit(Target::Start, None) {
            return self.never_repeats(header);
        }
        let outside = |operand| self.value(operand);
        let counter =
            Counter { module: self.module, modes: self.modes, code: source, header, end, outside: &outside };
        let trips = counter.count(1).filter(|_| self.settings.propagates)?;
        // What stands before the test runs once more than the rest.
        let is_pure = |position| {
            matches!(source[position].kind, Kind::Phi | Kind::Compute(_) | Kind::Load | Kind::Chain(_))
        };
        match trips.repeats {
            0 => self.never_repeats(header),
            _ => (self.may_unroll(header)
                && !self.has_control(header, LoopControl::DONT_UNROLL)
                && (header + 1..trips.test).all(is_pure))
            .then_some(UnrollPlan::Once),
        }
    }

    /// The plan for the innermost loop, which has been written up to its end, if it may be better unrolled.
    pub(super) fn is_worth_unrolling(&mut self) -> Option<UnrollPlan> {
        let (header, at, end) = (self.top().source[0], self.top().header, self.out.end());
        if !self.may_unroll(header) || self.budget == 0 {
            return None;
        }
        let is_forbidden = self.has_control(header, LoopControl::DONT_UNROLL);
        let allowance = match self.settings.unrolls && !is_forbidden {
            true if self.has_control(header, LoopControl::UNROLL) => budget::HINTED_UNROLL,
            true => budget::UNROLL,
            false => 0,
        };
        // Some instructions go in ways that the estimate does not see.
        let room = if is_forbidden { 0 } else { allowance.max((end - at) * 9 / 8 + 8) };
        let counter = Counter {
            module: self.module,
            modes: self.modes,
            code: &self.out,
            header: at,
            end,
            outside: &|same| same,
        };
        // Most counted loops are too long, which a few iterations and a part of the body are enough to show.
        let (is_counted, trips) = counter.run(FIRST_COUNTED).map_or((false, None), |trips| (true, trips));
        let least = is_counted.then(|| trips.map_or(FIRST_COUNTED + 1, |trips| trips.repeats).max(2));
        let (estimate, mut steps) = self.estimate(at, room, least);
        let is_worth = estimate.is_some_and(|[once, each]| {
            (room - once).checked_div(each).filter(|_| trips.is_none()).is_none_or(|most| {
                let trips = counter.count(most);
                steps += trips.map_or(most, |trips| trips.repeats) / 2;
                trips.is_some()
            })
        });
        self.steps += steps;
        is_worth.then_some(())?;
        let fingerprint = self.fingerprint(header, at);
        if self.hints.endless.contains(&(self.source[header].origin, fingerprint)) {
            self.rolled.insert(header);
            return None;
        }
        let mut roots =
            Vec::from_iter(self.escaping(header).into_iter().map(|position| self.values[position as usize]));
        roots.extend(&self.edges()[0].arguments);
        let size = self.size(at, &roots, Stores::Count) + 1;
        Some(UnrollPlan::UpTo(if is_forbidden { 0 } else { size.max(allowance) }, fingerprint))
    }

    /// A hash of the constants in a loop of the output, and of the number of loops and calls in its source, which
    /// may have taken the steps. An attempt that ran out of them is not made again until this has changed.
    fn fingerprint(&self, header: Position, written: Position) -> u32 {
        let is_nested = |&position: &Position| matches!(self.source[position].kind, Kind::Loop | Kind::Call);
        let nested = (header..self.source.end_of(header)).filter(is_nested).count() as u32;
        let operands = (written..self.out.end()).flat_map(|position| self.out.operands_at(position));
        operands.filter(|operand| operand.is_known()).fold(nested, |hash, operand| mix(hash, operand.key()))
    }

    /// The number of instructions in a loop of the output that would stay once, and in each iteration.
    /// Gives `None` if the `least` number of iterations comes to more than `most`, or no exit would be known. If the
    /// iterations cannot be counted, nothing may stay in each. Also gives the steps that this has taken.
    fn estimate(&self, header: Position, most: u32, least: Option<u32>) -> (Option<[u32; 2]>, u32) {
        let (out, phis) = (&self.out, self.out.phis(header));
        let mut fates = SmallVec::<[Fate; 256]>::new();
        // For each open construct: whether it or one around it may be decided, and the counts before it.
        let mut open = SmallVec::<[(bool, Position, [u32; 3]); 16]>::new();
        let (mut counts, mut is_decided, mut can_end) = ([0; 3], false, false);
        let is_too_much = |[_, once, each]: [u32; 3]| {
            once + each * least.unwrap_or(0) > most || each > 0 && least.is_none()
        };
        for position in header + 1..out.end() {
            let fate = |operand: &Operand| match operand.as_local() {
                Some(at) if at > header => *fates.get((at - header - 1) as usize).unwrap_or(&Fate::Vanishes),
                None if operand.as_global().is_none() => Fate::Vanishes,
                _ if self.tracked(*operand).is_some() => Fate::Vanishes,
                _ => Fate::Once,
            };
            let (inst, operands) = (&out[position], out.operands_at(position));
            let all = operands.iter().fold(Fate::Vanishes, |all, operand| all.max(fate(operand)));
            let unless = |vanishes| if vanishes { Fate::Vanishes } else { Fate::Repeats };
            let is_known = |index| fate(&operands[index]) == Fate::Vanishes;
            let fate = match inst.kind {
                Kind::Phi if phis.contains(&position) => unless(is_known(0)),
                Kind::Compute(_) | Kind::Replicate | Kind::Chain(_) => all,
                Kind::Phi | Kind::ComputeAndStore(_) => unless(all == Fate::Vanishes),
                Kind::Load if self.is_read_only(operands[0]) => all,
                Kind::Load => unless(self.tracked(operands[0]).is_some() && all == Fate::Vanishes),
                Kind::Store => unless(self.is_followed(operands[0]) && all == Fate::Vanishes),
                Kind::If(_) | Kind::Switch => unless(is_known(0)),
                Kind::Exit(_, Some(_)) => unless(is_known(2)),
                Kind::Call => unless((1..operands.len()).all(is_known)),
                Kind::Other(_, effect) => unless(effect == Effect::Debug),
                _ => Fate::Vanishes,
            };
            fates.push(fate);
            let vanishes = fate == Fate::Vanishes;
            let leaves = match inst.kind {
                Kind::Exit(Target::End, _) => operands[0].as_local() <= Some(header),
                kind => matches!(kind, Kind::Return | Kind::Leave(_, Effect::Writes)),
            };
            can_end |= leaves && (is_decided || vanishes && operands.len() > 2);
            // What stands in a construct is not there for the next iteration.
            let fate = if fate == Fate::Once && !open.is_empty() { Fate::Repeats } else { fate };
            // Moves and what follows a known branch may go too. A branch that stays keeps the rest of its construct.
            counts[fate as usize] += match inst.kind {
                _ if is_decided => 0,
                Kind::Phi => 0,
                Kind::Compute(op) if op.is_move() => 0,
                Kind::If(_) | Kind::Switch | Kind::Exit(..) => 4,
                _ => 1,
            };
            if inst.kind.is_header() {
                open.push((is_decided, position, counts));
                is_decided |= vanishes && matches!(inst.kind, Kind::If(_) | Kind::Switch);
            } else if inst.kind == Kind::End
                && let Some((was_decided, start, before)) = open.pop()
            {
                is_decided = was_decided;
                // An inner loop that does not vanish stays as it is.
                if out[start].kind == Kind::Loop && counts[2] > before[2] {
                    counts[2] = before[2] + (position - start) * 7 / 8;
                }
            } else if is_too_much(counts) {
                break;
            }
        }
        ((can_end && !is_too_much(counts)).then_some([counts[1], counts[2]]), fates.len() as u32 / 8)
    }
}
