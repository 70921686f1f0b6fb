//! Runs loops that have no side effects and only constant inputs, and replaces them by their results.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Folder;
use super::locals::{is_access_chain, pointer_position};
use super::propagate::{Facts, Solver};
use crate::spirv::{Body, Cfg, Id, Inst, Known, Module, NONE, Opcode};

/// The most instructions that one loop may execute.
const LOOP_STEPS: usize = 100_000;
/// The most that all of a module's loops may, besides one for each of its words.
const MODULE_STEPS: usize = 250_000;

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

/// The result, its value and the variable's content of each node that had been visited before a run.
type Earlier = FxHashMap<usize, (Id, Known, Known)>;

impl Solver<'_, '_> {
    /// Interprets the loop with this header. Its results keep their last values.
    pub fn run_loop(&mut self, header: usize) -> Option<Run> {
        let label = self.cfg.blocks[header].label;
        if self.folder.budget.exhausted.contains(&label) {
            return None;
        }
        let allowed = self.folder.budget.steps.min(LOOP_STEPS);
        let mut steps = 0;
        let mut earlier = FxHashMap::default();
        let mut run = self.interpret(header, &mut steps, allowed, &mut earlier);
        // An outer loop's run that was given up has left values, and code after it relies on them.
        for (node, (id, value, content)) in earlier {
            run = run.filter(|_| (self.folder.constants.of(id), self.contents[node]) == (value, content));
            self.folder.constants.set(id, value);
            self.contents[node] = content;
        }
        self.folder.budget.steps -= steps.min(allowed);
        if steps > allowed {
            self.folder.budget.exhausted.insert(label);
        }
        let run = run?;

        // If anything that it read turns out to vary, the header is visited again, as an ordinary block.
        let start = self.cfg.blocks[header].start as usize;
        let (positions, first_join) = (self.body.len(), self.locals.joins_of(header).start);
        let is_outside = |node: usize| node < start || (positions..positions + first_join).contains(&node);
        for &index in &run.blocks {
            let block = &self.cfg.blocks[index as usize];
            for node in
                self.locals.joins_of(index as usize).map(|join| positions + join).chain(block.positions())
            {
                self.facts.states[node].is_visited = node != block.last as usize;
                self.watch_inputs(node, start, is_outside);
            }
        }
        Some(run)
    }

    fn interpret(
        &mut self,
        header: usize,
        steps: &mut usize,
        allowed: usize,
        earlier: &mut Earlier,
    ) -> Option<Run> {
        let (cfg, body) = (self.cfg, self.body);
        let inside = header as u32..cfg.blocks[header].merge;
        let mut run =
            Run { header: inside.start, exit: NONE, blocks: Vec::new(), stores: Vec::new(), iterations: 0 };
        let mut stores = FxHashMap::default();
        let mut phis = Vec::new();
        let mut block = inside.start;
        while inside.contains(&block) {
            let (index, from) = (block as usize, run.exit);
            run.blocks.push(block);
            run.iterations += usize::from(from != NONE && index == header);
            let joins = self.locals.joins_of(index).map(|join| body.len() + join);
            for node in joins
                .clone()
                .chain(cfg.blocks[index].positions())
                .filter(|&node| self.facts.states[node].is_visited)
            {
                let id = body.get(node).map_or(0, |&inst| self.folder.module.get(inst).result());
                earlier.entry(node).or_insert((id, self.folder.constants.of(id), self.contents[node]));
            }
            for node in joins {
                *steps += cfg.predecessors(index).len() / 2;
                self.contents[node] = self.transfer(node, index, from).1;
            }
            for position in cfg.blocks[index].positions() {
                let words = self.folder.module.get(body[position]);
                let (opcode, id) = (words.opcode(), words.result());
                *steps += 1 + words.len() / 8;
                if self.folder.module.debug_record(words).is_some()
                    || matches!(opcode, Opcode::Line | Opcode::NoLine)
                {
                    continue;
                }
                if opcode != Opcode::Phi {
                    // Phis all read before any of them is written.
                    phis.drain(..).for_each(|(id, value)| self.folder.constants.set(id, value));
                }
                let variable = self.locals.variable(position);
                if matches!(opcode, Opcode::SelectionMerge | Opcode::LoopMerge)
                    || is_access_chain(opcode) && variable.is_some()
                    || position == cfg.blocks[index].last as usize
                {
                    continue;
                }
                let is_store =
                    pointer_position(&self.folder.module, words).is_some() && opcode != Opcode::Load;
                let (value, content) = self.transfer(position, index, from);
                if opcode != Opcode::Store && !self.folder.is_declarable(value) {
                    return None;
                }
                if is_store {
                    let variable = variable?;
                    self.contents[position] = content;
                    if variable.is_read {
                        // Each store to an element makes a new value of the whole array.
                        *steps +=
                            self.folder.module.types.count(self.folder.constants.ty(content)).unwrap_or(0)
                                as usize
                                / 8;
                        stores.insert(variable.id, content);
                        (content != Known::NOTHING).then_some(())?;
                    }
                }
                if opcode == Opcode::Phi {
                    phis.push((id, value))
                } else {
                    self.folder.constants.set(id, value)
                }
            }
            if *steps > allowed {
                return None;
            }
            (run.exit, block) = (block, self.decide(index)?);
        }
        run.stores.extend(stores);
        run.stores.sort_unstable_by_key(|&(variable, _)| variable);
        run.blocks.sort_unstable();
        run.blocks.dedup();
        run.blocks.shrink_to_fit();
        (block == inside.end && run.stores.iter().all(|&(_, content)| self.folder.is_declarable(content)))
            .then_some(run)
    }
}

/// Leaves of each loop that ran only its header and its exit, with the stores of its results.
/// Its other blocks become unreachable. Tells whether there was any.
pub(super) fn replace_loops(folder: &mut Folder<'_>, cfg: &Cfg, facts: &Facts, body: &mut Body) -> bool {
    let mut insertions = Vec::new();
    for run in &facts.runs {
        let (header, exit) = (&cfg.blocks[run.header as usize], &cfg.blocks[run.exit as usize]);
        let line = folder.line_before(body, header);
        folder.note(header.label, line, |_| ("loop".to_owned(), format!("ran {} times", run.iterations)));
        let mut kept = Vec::new();
        for position in run.blocks.iter().flat_map(|&block| cfg.blocks[block as usize].positions()) {
            let inst = body[position];
            let words = folder.module.get(inst);
            if is_access_chain(words.opcode()) {
                // Code after the loop may use it.
                kept.push(inst);
            } else if words.has_result() && folder.module.debug_record(words).is_none() {
                folder.make_constant(words.result());
            }
            body[position] = Inst::NONE;
        }
        for &(variable, content) in &run.stores {
            let value = folder.constant(content);
            kept.push(folder.module.add(Opcode::Store, &[variable, value]));
        }
        insertions.extend(kept.into_iter().map(|inst| (exit.last as usize, inst)));
        for position in cfg.phis(&folder.module, body, header.merge as usize).collect::<Vec<_>>() {
            let phi = folder.module.get(body[position]);
            let pairs = phi[3..].chunks_exact(2).filter(|pair| pair[1] == exit.label);
            let operands: Vec<_> = phi[1..3].iter().chain(pairs.flatten()).copied().collect();
            folder.module.overwrite(body[position], Opcode::Phi, &operands);
        }
        let unreachable = folder.module.add(Opcode::Unreachable, &[]);
        run.blocks.iter().for_each(|&block| body[cfg.blocks[block as usize].last as usize] = unreachable);
        body[header.last as usize] = folder.module.add(Opcode::Branch, &[exit.label]);
        body[exit.last as usize] =
            folder.module.add(Opcode::Branch, &[cfg.blocks[header.merge as usize].label]);
    }
    if !insertions.is_empty() {
        insertions.sort_by_key(|&(position, _)| position);
        let mut insertions = insertions.into_iter().peekable();
        for (position, inst) in std::mem::take(body).into_iter().enumerate() {
            body.extend(
                std::iter::from_fn(|| insertions.next_if(|next| next.0 == position)).map(|(_, inst)| inst),
            );
            body.push(inst);
        }
    }
    !facts.runs.is_empty()
}
