//! Tests columns of results against ranges, where one case is tested against sets made from the same ranges.

use std::hint::select_unpredictable as pick;
use std::ops;

use super::classes::{CLASSES, classify};
use super::component;
use super::selection::Selection;
use super::shortcut::Shortcut;
use crate::allowed::instruction::Instruction;
use crate::allowed::judge::Evidence;
use crate::allowed::permissions::Permissions;
use crate::allowed::range::{Floats, Operation, Points, Range, Ranges, Rule, Scratch, in_simd, lane};
use crate::allowed::{Verdict, format::Format};
use crate::eval::Column;

/// The lanes that are judged at a time, so that the columns in use stay in the nearest cache.
const BLOCK: usize = 256;

/// The lanes that are sorted into classes together, and whose doubtful cases are tested again together.
const SPAN: usize = 16 * BLOCK;

/// What is known of a lane, as bits that each component, and each way to read the operands, may add to.
const FITS: u64 = 1;
const FREE: u64 = 2;
/// It is free for a reason other than a special value.
const UNBOUNDED: u64 = 4;
/// These are about the whole case.
const MISSES: u64 = 1;
const BOUND: u64 = 2;
const VOIDED: u64 = 4;
const UNUSUAL: u64 = 8;

#[derive(Clone)]
pub struct OnRanges {
    source: Source,
    /// One block of the operands and the results.
    values: Vec<Ranges>,
    /// What is known of each component of the result.
    components: Vec<[u64; BLOCK]>,
    shortcut: Option<Shortcut>,
    /// The lanes that seem to be deviations, and those that seem to be rejected.
    doubts: [Doubts; 2],
    /// The lanes of each class, from the blocks that have several.
    sorted: [Vec<usize>; CLASSES],
    gathered: Vec<u64>,
}

/// Lanes whose verdict is another if they fit other permissions.
#[derive(Clone, Default)]
struct Doubts {
    lanes: Vec<usize>,
    /// That other verdict for each.
    excused: Vec<Verdict>,
}

#[derive(Clone)]
enum Source {
    Rule(Rule, Box<Points>),
    Relaxed(Box<Operation>, Scratch, Vec<Ranges>),
}

impl OnRanges {
    /// None for a row that allows only the evaluators' own values.
    pub fn new(instruction: &Instruction, permissions: &Permissions) -> Option<Self> {
        let outputs = instruction.signature.results.iter().map(|ty| ty.components()).sum();
        let source = match &instruction.relaxed {
            Some(operation) => Source::Relaxed(
                Box::new(operation.clone()),
                Scratch::default(),
                vec![Ranges::default(); outputs],
            ),
            None => Source::Rule(instruction.rule()?, Box::default()),
        };
        let shortcut = if let Source::Rule(rule, _) = &source {
            Shortcut::new(instruction, rule, permissions)
        } else {
            None
        };
        Some(Self {
            shortcut,
            source,
            values: Vec::new(),
            components: vec![[0; BLOCK]; outputs],
            doubts: Default::default(),
            sorted: Default::default(),
            gathered: Vec::new(),
        })
    }

    pub fn run(
        &mut self,
        instruction: &Instruction,
        permissions: &Permissions,
        columns: &[Column],
        codes: &mut [u8],
    ) {
        let groups = match &self.source {
            Source::Rule(rule, _) if rule.is_componentwise() => Vec::from_iter(
                (0..self.components.len()).map(|index| component(&instruction.signature, columns, index)),
            ),
            _ => vec![columns.to_vec()],
        };
        if let Some(shortcut) = &mut self.shortcut {
            shortcut.prepare(columns, BLOCK);
        }
        let [strict, lenient] = [permissions.strict(), permissions.lenient()];
        for span in (0..codes.len()).step_by(SPAN) {
            for start in (span..codes.len().min(span + SPAN)).step_by(BLOCK) {
                let lanes = start..codes.len().min(start + BLOCK);
                if let (Some(shortcut), Source::Rule(rule, points)) = (&mut self.shortcut, &mut self.source)
                    && let Some(verdict) = shortcut.verdict(rule, points, permissions, columns, lanes.clone())
                {
                    codes[lanes].fill(verdict as u8);
                } else if !self.sort(&groups, lanes.clone()) {
                    self.judge_block(&groups, Selection::Run(start, lanes.len()), permissions, codes);
                }
            }
            let mut sorted = std::mem::take(&mut self.sorted);
            for lanes in sorted.iter().flat_map(|class| class.chunks(BLOCK)) {
                self.judge_block(&groups, Selection::of(lanes), permissions, codes);
            }
            sorted.iter_mut().for_each(Vec::clear);
            self.sorted = sorted;
            let mut doubts = std::mem::take(&mut self.doubts);
            for (doubts, permissions) in doubts.iter_mut().zip([&strict, &lenient]) {
                if instruction.is_open(permissions) {
                    doubts.excuse(codes, |_| true);
                }
                self.test_again(&groups, doubts, &permissions.distributing(false), codes);
                // Other arrangements of a formula take long to bound, and few results need them.
                if matches!(&self.source, Source::Rule(rule, _) if rule.may_be_distributed()) {
                    self.test_again(&groups, doubts, permissions, codes);
                }
                doubts.lanes.clear();
                doubts.excused.clear();
            }
            self.doubts = doubts;
        }
    }

    /// Sorts the lanes of a block into their classes, and says so, unless it has only one.
    fn sort(&mut self, groups: &[Vec<Column>], lanes: ops::Range<usize>) -> bool {
        if !matches!(&self.source, Source::Rule(rule, _) if rule.is_componentwise()) {
            return false;
        }
        let classes = &mut [0; BLOCK][..lanes.len()];
        groups.iter().for_each(|columns| classify(&columns[..columns.len() - 1], lanes.start, classes));
        let is_mixed = classes.iter().fold(false, |is_mixed, &class| is_mixed | (class != classes[0]));
        if is_mixed {
            lanes.zip(classes).for_each(|(lane, class)| self.sorted[usize::from(*class)].push(lane));
        }
        is_mixed
    }

    /// Gives some lanes their verdicts under the declared modes, and notes those that are in doubt.
    fn judge_block(
        &mut self,
        groups: &[Vec<Column>],
        lanes: Selection,
        permissions: &Permissions,
        codes: &mut [u8],
    ) {
        let (cases, own) = (&self.test(groups, lanes, permissions, false), &mut [0; BLOCK][..lanes.len()]);
        let evidence = lane!(|case: u64| Evidence {
            fits: case & MISSES == 0,
            is_free: case & BOUND == 0,
            is_voided: case & VOIDED != 0,
            is_ordinary: case & UNUSUAL == 0,
        });
        let (preserves_specials, verdicts) = (permissions.preserves_specials, &mut *own);
        in_simd(lane!(|| {
            for (code, &case) in verdicts.iter_mut().zip(cases) {
                *code = evidence(case).verdict(preserves_specials) as u8;
            }
        }));
        match lanes {
            Selection::Run(start, count) => codes[start..][..count].copy_from_slice(own),
            Selection::Scattered(lanes) => {
                lanes.iter().zip(&*own).for_each(|(&lane, &code)| codes[lane] = code)
            }
        }
        for (doubts, doubt) in self.doubts.iter_mut().zip([Verdict::Deviation, Verdict::Rejected]) {
            if own.contains(&(doubt as u8)) {
                // Writing every index and counting only some takes no branch.
                let (mut indices, mut count) = ([0; BLOCK], 0);
                for (index, &code) in own.iter().enumerate() {
                    indices[count] = index;
                    count += usize::from(code == doubt as u8);
                }
                doubts.lanes.extend(indices[..count].iter().map(|&index| lanes.lane(index)));
                doubts.excused.extend(indices[..count].iter().map(|&index| match doubt {
                    Verdict::Rejected => Verdict::Undecided,
                    _ => evidence(cases[index]).if_legal(),
                }));
            }
        }
    }

    /// Excuses the lanes that fit these permissions.
    fn test_again(
        &mut self,
        groups: &[Vec<Column>],
        doubts: &mut Doubts,
        permissions: &Permissions,
        codes: &mut [u8],
    ) {
        let mut fits = Vec::with_capacity(doubts.lanes.len());
        for lanes in doubts.lanes.chunks(BLOCK) {
            let cases = self.test(groups, Selection::of(lanes), permissions, true);
            fits.extend(cases[..lanes.len()].iter().map(|case| case & MISSES == 0));
        }
        doubts.excuse(codes, |index| fits[index]);
    }

    /// What is known of each case in a block. Each group has the columns of operands, and then of their results.
    /// With `only_fit`, it may stop once it knows whether each case fits.
    fn test(
        &mut self,
        groups: &[Vec<Column>],
        lanes: Selection,
        permissions: &Permissions,
        only_fit: bool,
    ) -> [u64; BLOCK] {
        let (mut cases, outputs) = ([0; BLOCK], self.components.len() / groups.len());
        for columns in groups {
            self.values.resize_with(columns.len(), Ranges::default);
            for (values, column) in self.values.iter_mut().zip(columns) {
                values.load(column.ty(), lanes.bytes(column, &mut self.gathered));
            }
            let (operands, results) = self.values.split_at(columns.len() - outputs);
            let (operands, components) = (Vec::from_iter(operands), &mut self.components[..outputs]);
            components.iter_mut().for_each(|component| component.fill(0));
            let mut stay_unbounded = false;
            match &mut self.source {
                Source::Rule(rule, points) => {
                    let floats = |column: &Column| Some(Floats::new(Format::of(column.ty())?, permissions));
                    let result =
                        floats(&columns[columns.len() - 1]).expect("a row with a tolerance gives floats");
                    points.each_reading(rule, &operands, permissions, |ranges| {
                        for ((range, value), known) in ranges.iter().zip(results).zip(&mut *components) {
                            test_reading(result, [range, value], known);
                        }
                        let all = if only_fit { FITS } else { FITS | FREE | UNBOUNDED };
                        let is_known = |known: &[u64; BLOCK]| {
                            known[..lanes.len()].iter().fold(all, |all, known| all & known) == all
                        };
                        !components.iter().all(is_known)
                    });
                    // Lanes that stay unbounded need no second test. Asking pays if they are many.
                    if let [known] = &components[..]
                        && groups.len() == 1
                        && !permissions.preserves_specials
                        && known.iter().filter(|&known| known & UNBOUNDED != 0).count() > lanes.len() / 4
                    {
                        stay_unbounded = points.stay_unbounded(rule, &operands, permissions);
                    }
                    for (index, (values, column)) in self.values.iter().zip(columns).enumerate() {
                        let Some(floats) = floats(column) else { continue };
                        // Where special values are preserved already, strict controls only fix a flushed zero's sign.
                        let (is_strict, is_result) =
                            (permissions.preserves_specials, index >= operands.len());
                        let is_unusual = lane!(|x: Range| {
                            let may_be_flushed =
                                (x.low.abs() < floats.grid.least_normal) & ((x.low == 0.0) == is_result);
                            pick(is_strict, may_be_flushed, !floats.is_ordinary(x))
                        });
                        Ranges::note([values], &mut cases, lane!(|[x]| pick(is_unusual(x), UNUSUAL, 0)));
                    }
                }
                Source::Relaxed(operation, scratch, ranges) => {
                    operation.run(&operands, ranges, 0, scratch);
                    for ((range, value), known) in ranges.iter().zip(results).zip(&mut *components) {
                        Ranges::note(
                            [range, value],
                            known,
                            lane!(|[range, value]| outcome(range, range.covers(value)) | UNBOUNDED),
                        );
                    }
                }
            }
            let (cases, if_free) =
                (&mut cases, if permissions.relaxed || permissions.preserves_specials { 0 } else { UNUSUAL });
            in_simd(lane!(|| {
                for known in components {
                    for (case, &known) in cases.iter_mut().zip(&*known) {
                        *case |= pick(known & FITS == 0, MISSES, 0)
                            | pick(known & FREE == 0, BOUND, if_free)
                            | pick(known & (FREE | UNBOUNDED) == FREE, VOIDED, 0);
                        *case &= !pick(stay_unbounded & (known & UNBOUNDED != 0), UNUSUAL, 0);
                    }
                }
            }));
        }
        cases
    }
}

impl Doubts {
    /// Gives some lanes their other verdict, and keeps the rest.
    fn excuse(&mut self, codes: &mut [u8], fits: impl Fn(usize) -> bool) {
        let mut count = 0;
        for index in 0..self.lanes.len() {
            let (lane, excused) = (self.lanes[index], self.excused[index]);
            codes[lane] = pick(fits(index), excused as u8, codes[lane]);
            (self.lanes[count], self.excused[count]) = (lane, excused);
            count += usize::from(!fits(index));
        }
        self.lanes.truncate(count);
        self.excused.truncate(count);
    }
}

#[inline(always)]
fn outcome(range: Range, fits: bool) -> u64 {
    pick(range.is_lost(), FITS | FREE, pick(fits, FITS, 0))
}

fn test_reading(floats: Floats, columns @ [ranges, _]: [&Ranges; 2], known: &mut [u64]) {
    let unbounded = lane!(|range: Range| pick(range.is_lost() & !range.is_voided(), UNBOUNDED, 0));
    if floats.are_settled(ranges) && !floats.must_flush {
        let test = lane!(|[range, value]: [Range; 2]| outcome(range, range.covers(value)) | unbounded(range));
        return Ranges::note(columns, known, test);
    }
    let test = lane!(|[range, value]: [Range; 2]| {
        let settled = floats.settled(range, true);
        // Flushing adds a zero, but not the numbers between that and the range.
        let is_subnormal = value.magnitude() < floats.grid.least_normal;
        let is_member = range.covers(value) & !(floats.must_flush & is_subnormal & value.has_numbers());
        outcome(settled, is_member | value.has_zero() & settled.covers(value)) | unbounded(range)
    });
    Ranges::note(columns, known, test);
}
