//! Tests columns of results against ranges, where one case is tested against sets made from the same ranges.

use std::hint::select_unpredictable as pick;

use super::shortcut::Shortcut;
use super::{bytes, component};
use crate::allowed::instruction::Instruction;
use crate::allowed::judge::Evidence;
use crate::allowed::permissions::Permissions;
use crate::allowed::range::{Floats, Operation, Points, Range, Ranges, Rule, Scratch, in_simd, lane};
use crate::allowed::{Verdict, format::Format};
use crate::eval::Column;

/// The lanes that are judged at a time, so that the columns in use stay in the nearest cache.
const BLOCK: usize = 256;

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
        Some(Self { shortcut, source, values: Vec::new(), components: vec![[0; BLOCK]; outputs] })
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
        let (lenient, strict, preserves_specials) =
            (permissions.lenient(), permissions.strict(), permissions.preserves_specials);
        let is_relaxed_tolerance = instruction.is_open(&lenient);
        if let Some(shortcut) = &mut self.shortcut {
            shortcut.prepare(columns, BLOCK);
        }
        for (start, codes) in (0..).step_by(BLOCK).zip(codes.chunks_mut(BLOCK)) {
            if let (Some(shortcut), Source::Rule(rule, points)) = (&mut self.shortcut, &mut self.source)
                && let Some(verdict) =
                    shortcut.verdict(rule, points, permissions, columns, start..start + codes.len())
            {
                codes.fill(verdict as u8);
                continue;
            }
            let block = (&groups[..], start, codes.len());
            let cases = self.test(block, permissions);
            let judge = lane!(|case: u64| {
                let [misses, is_bound, is_voided, is_unusual] =
                    [case & MISSES, case & BOUND, case & VOIDED, case & UNUSUAL];
                let evidence = Evidence {
                    fits: misses == 0,
                    is_free: is_bound == 0,
                    is_voided: is_voided != 0,
                    is_ordinary: is_unusual == 0,
                };
                evidence.verdict(preserves_specials) as u8
            });
            let (first, found) = (&mut *codes, &cases);
            in_simd(lane!(|| first.iter_mut().zip(found).for_each(|(code, &case)| *code = judge(case))));

            for (doubt, permissions) in
                [(Verdict::Deviation as u8, &strict), (Verdict::Rejected as u8, &lenient)]
            {
                // Other arrangements of a formula take long to bound, and few results need them.
                for distributes in [false, true] {
                    if !codes.contains(&doubt) {
                        break;
                    }
                    let again = if is_relaxed_tolerance {
                        [0; BLOCK]
                    } else {
                        self.test(block, &permissions.distributing(distributes))
                    };
                    let (codes, cases, again) = (&mut *codes, &cases, &again);
                    in_simd(lane!(|| {
                        for ((code, case), again) in codes.iter_mut().zip(cases).zip(again) {
                            let legal = pick(case & BOUND == 0, Verdict::Unconstrained, Verdict::Allowed);
                            let excused = pick(doubt == Verdict::Rejected as u8, Verdict::Undecided, legal);
                            *code = pick((*code == doubt) & (again & MISSES == 0), excused as u8, *code);
                        }
                    }));
                }
            }
        }
    }

    /// What is known of each case in a block. Each group has the columns of operands, and then of their results.
    fn test(
        &mut self,
        (groups, start, lanes): (&[Vec<Column>], usize, usize),
        permissions: &Permissions,
    ) -> [u64; BLOCK] {
        let (mut cases, outputs) = ([0; BLOCK], self.components.len() / groups.len());
        for columns in groups {
            self.values.resize_with(columns.len(), Ranges::default);
            for (values, column) in self.values.iter_mut().zip(columns) {
                values.load(column.ty(), bytes(column, start, lanes));
            }
            let (operands, results) = self.values.split_at(columns.len() - outputs);
            let (operands, components) = (Vec::from_iter(operands), &mut self.components[..outputs]);
            components.iter_mut().for_each(|component| component.fill(0));
            match &mut self.source {
                Source::Rule(rule, points) => {
                    let floats = |column: &Column| Some(Floats::new(Format::of(column.ty())?, permissions));
                    let result =
                        floats(&columns[columns.len() - 1]).expect("a row with a tolerance gives floats");
                    points.each_reading(rule, &operands, permissions, |ranges| {
                        for ((range, value), known) in ranges.iter().zip(results).zip(&mut *components) {
                            test_reading(result, [range, value], known);
                        }
                    });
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
                    }
                }
            }));
        }
        cases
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
