//! Sends a lane down both paths of a branch that may go either way, and joins its copies where the paths meet.

use rustc_hash::FxHashMap;

use super::super::mask::{MAX_LANES, Mask};
use super::super::{Executor, Outcome};
use super::{Tracker, load};
use crate::run::Use;
use crate::run::program::{Move, Place, Reg, Step};
use crate::run::ranges::Shadow;

/// The trips of loops that a ghost makes before it gives up on the values that they carry.
const MAX_TRIPS: u32 = 32;

#[derive(Default)]
pub(super) struct Paths {
    /// The active lanes that are here only as ghosts, and those that wait so at each place.
    pub ghosts: Mask,
    waiting: FxHashMap<Place, Mask>,
    /// The lanes that are on several paths, so that they may or may not be where they are.
    pub forked: Mask,
    /// For each of those, the number of its paths less one, and the trips that its ghosts have made. Both are
    /// empty until a lane forks.
    copies: Vec<u32>,
    trips: Vec<u32>,
    /// The ghosts that have given up, and by the start of a loop those that are on their last trip of it.
    pub given_up: Mask,
    last_trip: FxHashMap<Place, Mask>,
}

impl Paths {
    fn fork(&mut self, lanes: Mask) {
        self.copies.resize(MAX_LANES, 0);
        self.trips.resize(MAX_LANES, 0);
        lanes.lanes().for_each(|lane| self.copies[lane] += 1);
        self.forked = self.forked | lanes;
    }

    /// One copy of each of these lanes is gone.
    pub fn end(&mut self, lanes: Mask) {
        let joined = (lanes & self.forked).filter(|lane| {
            self.copies[lane] -= 1;
            self.copies[lane] == 0
        });
        self.forked = self.forked - joined;
    }

    pub fn resume(&mut self, place: Place) {
        if !self.copies.is_empty() {
            self.ghosts = self.waiting.remove(&place).unwrap_or_default();
            self.last_trip.remove(&place);
        }
    }
}

impl Tracker<'_> {
    /// Says whether any lane is left.
    #[inline(always)]
    pub(super) fn leave(&mut self, to: Place, when: Option<(Reg, bool)>, moves: &[Move]) -> Outcome<bool> {
        let (active, ghosts) = (self.machine.active, self.paths.ghosts);
        let (mut taken, mut both) = (active, Mask::default());
        if let Some((condition, when)) = when {
            if self.machine.job.has_workgroups {
                self.within(active - ghosts, |machine| machine.require(condition, Use::Branch))?;
            }
            self.absorb(condition, active);
            let truths = self.machine.registers[condition as usize].truths(self.machine.chunks.clone());
            (taken, both) = (if when { active & truths } else { active - truths }, self.unsure(condition));
        }
        let (leaving, staying) = (taken | both, (active - taken) | both);
        if leaving.is_empty() {
            return Ok(true);
        }
        let (waiting, arriving_ghosts) =
            (self.machine.places[to as usize], (ghosts & leaving) | (both - taken));
        let met = waiting & leaving;
        for &copy in moves {
            self.carry(copy, leaving, waiting, met & arriving_ghosts);
        }
        if !(both | self.paths.forked).is_empty() {
            self.paths.fork(both);
            self.paths.end(met);
            let known = self.paths.waiting.entry(to).or_default();
            *known = (*known | arriving_ghosts) - (waiting - *known) - (leaving - arriving_ghosts);
            self.paths.ghosts = (ghosts & staying) | (both & taken);
        }
        self.machine.places[to as usize] = waiting | leaving;
        Ok(!staying.is_empty() && {
            self.machine.activate(staying);
            true
        })
    }

    /// Makes a move for the lanes that leave for a place where others wait. The lanes `late` keep the bits that their
    /// other copy has brought.
    fn carry(&mut self, Move { from, to, is_last }: Move, leaving: Mask, waiting: Mask, late: Mask) {
        let (chunks, level, met) = (self.machine.chunks.clone(), self.machine.level, waiting & leaving);
        if !met.is_empty() {
            [from, to].into_iter().for_each(|reg| self.absorb(reg, met));
        }
        let [source, target] = self.machine.pair(from, to);
        let [shadow, own] = self.shadows.get_disjoint_mut([from as usize, to as usize]).expect("they differ");
        if waiting.is_empty() {
            *own = if is_last { std::mem::take(shadow) } else { shadow.clone() };
            return if is_last {
                std::mem::swap(source, target)
            } else {
                target.assign(source, &leaving, chunks)
            };
        }
        match own.is_inexact || shadow.is_inexact || !met.is_empty() {
            true => load(own, target, self.lanes).blend(load(shadow, source, self.lanes), &leaving, &met),
            false => *own = Shadow::default(),
        }
        target.blend(source, &(leaving - late), &(waiting - (leaving - late)), level);
    }

    /// A ghost may never leave a loop, so after some trips it makes a last one in which the loop's variables are
    /// anything. That stands for all later trips. Says whether any lane is left.
    pub(super) fn limit_ghosts(&mut self, back: Place, start: Place) -> bool {
        if self.paths.ghosts.is_empty() {
            return true;
        }
        let paths = &mut self.paths;
        let ended = paths.ghosts & paths.last_trip.get(&start).copied().unwrap_or_default();
        paths.end(ended);
        paths.ghosts = paths.ghosts - ended;
        let last = paths.ghosts.filter(|lane| {
            paths.trips[lane] += 1;
            paths.trips[lane] > MAX_TRIPS
        });
        paths.given_up = paths.given_up | last;
        paths.last_trip.insert(start, last);
        let program = self.machine().job.program;
        for step in &program.steps[program.places[start as usize] as usize..self.machine.step] {
            match step {
                Step::Exit { to, moves, .. } if *to == back => {
                    moves.iter().for_each(|copy| self.lose(copy.to, last))
                }
                _ => {}
            }
        }
        let left = self.machine.active - ended;
        !left.is_empty() && {
            self.machine.activate(left);
            true
        }
    }
}
