//! Runs loops that have no side effects and only constant inputs, and replaces them by their results.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Folder;
use super::locals::{is_access_chain, pointer_position};
use super::propagate::{Facts, Solver};
use crate::spirv::{Cfg, Id, Inst, Known, Module, NONE, Opcode};

/// The most instructions that one loop may execute.
const LOOP_STEPS: usize = 100_000;
/// The most that all of a module's loops may, besides one for each of its words.
const MODULE_STEPS: usize = 250_000;

/// The most unknown values that are collected as reasons why a loop cannot run.
const MAX_OBSTACLES: usize = 4;

pub(super) struct Budget {
    steps: usize,
    /// The labels of loops that used up their steps, which are not tried again.
    pub exhausted: FxHashSet<Id>,
}

impl Budget {
    pub fn new(module: &Module) -> Self {
        Self { steps: MODULE_STEPS + module.size(), exhausted: FxHashSet::default() }
    }
}

/// A loop that ran to its end.
pub(super) struct Run {
    pub header: u32,
    /// The block from which it went to its merge block.
    pub exit: u32,
    /// The blocks that ran, in order.
    blocks: Vec<u32>,
    /// The variables that it stored to, and what they hold in the end.
    stores: Vec<(Id, Known)>,
    iterations: usize,
}

/// The state of an attempt to run a loop.
#[derive(Default)]
struct Trace {
    steps: usize,
    allowed: usize,
    /// What each variable that was stored to holds.
    stores: FxHashMap<Id, Known>,
    /// The new values of a block's phis, which all read before any is written.
    phis: Vec<(Id, Known)>,
    /// The result, its value and the variable's content of each node that an outer loop's run has set.
    earlier: FxHashMap<usize, (Id, Known, Known)>,
}

impl Trace {
    fn write_phis(&mut self, folder: &mut Folder<'_>) {
        while let Some((id, value)) = self.phis.pop() {
            folder.constants.set(id, value);
        }
    }
}

impl Solver<'_, '_> {
    /// Interprets the loop with this header. Its results keep their last values.
    pub fn run_loop(&mut self, header: usize) -> Option<Run> {
        let label = self.cfg.blocks[header].label;
        if self.folder.budget.exhausted.contains(&label) {
            return None;
        }
        let allowed = self.folder.budget.steps.min(LOOP_STEPS);
        let mut trace = Trace { allowed, ..Trace::default() };
        let mut run = self.interpret(header, &mut trace);
        let Trace { steps, earlier, .. } = trace;
        // An outer loop's run that was given up has left values, and code after it relies on them.
        for (node, (id, value, content)) in earlier {
            run = run.filter(|_| (self.folder.constants.of(id), self.contents[node]) == (value, content));
            self.folder.constants.set(id, value);
            self.contents[node] = content;
        }
        self.folder.budget.steps -= steps.min(allowed);
        if steps > allowed {
            self.folder.budget.exhausted.insert(label);
        } else if run.is_none() {
            self.facts.obstacles.end_loop();
        }
        let run = run?;

        // If anything that it read turns out to vary, the header is visited again, as an ordinary block.
        let start = self.cfg.blocks[header].start as usize;
        let (positions, first_join) = (self.body.len(), self.locals.joins_of(header).start);
        let is_outside = |node: usize| node < start || (positions..positions + first_join).contains(&node);
        for &index in &run.blocks {
            let block = &self.cfg.blocks[index as usize];
            self.facts.states[block.start as usize].has_run = true;
            for node in
                self.locals.joins_of(index as usize).map(|join| positions + join).chain(block.positions())
            {
                self.facts.states[node].is_visited = node != block.last as usize;
                self.watch_inputs(node, start, is_outside);
            }
        }
        Some(run)
    }

    fn interpret(&mut self, header: usize, trace: &mut Trace) -> Option<Run> {
        let inside = header as u32..self.cfg.blocks[header].merge;
        let (mut blocks, mut iterations) = (Vec::new(), 0);
        let (mut from, mut block) = (NONE, inside.start);
        while inside.contains(&block) {
            let index = block as usize;
            iterations += usize::from(from != NONE && index == header);
            let is_clear = self.interpret_block(index, from, trace);
            if !is_clear || trace.steps > trace.allowed {
                return None;
            }
            let next = self.decide(index);
            if next.is_none() {
                self.facts.obstacles.add(self.body[self.cfg.blocks[index].last as usize]);
            }
            blocks.push(block);
            (from, block) = (block, next?);
        }
        let mut stores: Vec<_> = trace.stores.drain().collect();
        stores.sort_unstable_by_key(|&(variable, _)| variable);
        blocks.sort_unstable();
        blocks.dedup();
        blocks.shrink_to_fit();
        (block == inside.end && stores.iter().all(|&(_, content)| self.folder.is_declarable(content)))
            .then_some(Run { header: inside.start, exit: from, blocks, stores, iterations })
    }

    /// Tells whether everything before the terminator was constant and free of side effects.
    fn interpret_block(&mut self, index: usize, from: u32, trace: &mut Trace) -> bool {
        let (cfg, body) = (self.cfg, self.body);
        let (block, joins) = (&cfg.blocks[index], self.locals.joins_of(index).map(|join| body.len() + join));
        if self.facts.states[block.start as usize].has_run {
            for node in joins.clone().chain(block.positions()) {
                let id = body.get(node).map_or(0, |&inst| self.folder.module.get(inst).result());
                trace.earlier.entry(node).or_insert((id, self.folder.constants.of(id), self.contents[node]));
            }
        }
        for node in joins {
            trace.steps += cfg.predecessors(index).len() / 2;
            self.contents[node] = self.transfer(node, index, from).1;
        }
        trace.steps += 1 + self.folder.module.get(body[block.last as usize]).len() / 8;
        let (mut is_clear, mut obstacles) = (true, 0);
        for (position, &inst) in
            body.iter().enumerate().take(block.last as usize).skip(block.start as usize + 1)
        {
            let module = &self.folder.module;
            let words = module.get(inst);
            let (opcode, id, variable) = (words.opcode(), words.result(), self.locals.variable(position));
            trace.steps += 1 + words.len() / 8;
            if module.debug_record(words).is_some()
                || matches!(
                    opcode,
                    Opcode::Line | Opcode::NoLine | Opcode::SelectionMerge | Opcode::LoopMerge
                )
                || is_access_chain(opcode) && variable.is_some()
            {
                continue;
            }
            let is_store = opcode != Opcode::Load && pointer_position(module, words).is_some();
            if variable.is_none() && (id == 0 || is_store) {
                // A side effect, which no other pass will remove.
                self.facts.obstacles.add(inst);
                return false;
            }
            if opcode != Opcode::Phi {
                trace.write_phis(self.folder);
            }
            let (value, content) = self.transfer(position, index, from);
            if id != 0 && !self.folder.is_declarable(value) {
                self.facts.obstacles.add(inst);
                obstacles += 1;
                if obstacles == MAX_OBSTACLES {
                    return false;
                }
            }
            if let Some(variable) = variable.filter(|variable| is_store && variable.is_read) {
                // Each store to an element makes a new value of the whole array.
                trace.steps += self.folder.module.types.count(self.folder.constants.ty(content)).unwrap_or(0)
                    as usize
                    / 8;
                trace.stores.insert(variable.id, content);
                self.contents[position] = content;
                is_clear &= content != Known::NOTHING;
            }
            match opcode {
                Opcode::Phi => trace.phis.push((id, value)),
                _ => self.folder.constants.set(id, value),
            }
        }
        trace.write_phis(self.folder);
        is_clear && obstacles == 0
    }
}

/// Leaves of each loop that ran only the labels of its header and its exit, and the stores of its results.
/// Tells whether there was any.
pub(super) fn replace_loops(folder: &mut Folder<'_>, cfg: &Cfg, facts: &Facts, body: &mut [Inst]) -> bool {
    for run in &facts.runs {
        let (header, exit) = (&cfg.blocks[run.header as usize], &cfg.blocks[run.exit as usize]);
        let merge = &cfg.blocks[header.merge as usize];
        let line = folder.line_before(body, header);
        folder.note(header.label, body[header.start as usize], line, |_| {
            ("loop".to_owned(), format!("repeats {} times", run.iterations))
        });
        let mut kept = Vec::new();
        if run.exit != run.header {
            // Phis in the merge block name the exit.
            kept.extend([folder.module.add(Opcode::Branch, &[exit.label]), body[exit.start as usize]]);
        }
        for position in run.blocks.iter().flat_map(|&block| cfg.blocks[block as usize].positions()) {
            let words = folder.module.get(body[position]);
            if is_access_chain(words.opcode()) {
                // Code after the loop may use it.
                kept.push(body[position]);
            } else if words.has_result() && folder.module.debug_record(words).is_none() {
                folder.make_constant(words.result());
            }
        }
        for &(variable, content) in &run.stores {
            let value = folder.constant(content);
            kept.push(folder.module.add(Opcode::Store, &[variable, value]));
        }
        kept.push(folder.module.add(Opcode::Branch, &[merge.label]));
        // Each of these takes the place of one that the loop had.
        let mut kept = kept.into_iter();
        body[header.start as usize + 1..merge.start as usize].fill_with(|| kept.next().unwrap_or(Inst::NONE));
    }
    !facts.runs.is_empty()
}
