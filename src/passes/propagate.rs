//! Sparse conditional constant propagation over results, local variables and branches.
//!
//! Nodes are visited in structured order. Most are unknown at once and never looked at again; the others
//! watch their inputs, and are revisited when one of those turns out to vary.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::compute::compute;
use super::locals::{Locals, indices, path};
use super::loops::Run;
use super::obstacles::Obstacles;
use super::{Folder, Pass};
use crate::spirv::{Cfg, Inst, Known, NONE, Opcode, Role, read_literal};

/// A block that may leave by any of its edges.
pub(super) const ANY: u32 = NONE - 1;

/// What holds in a function. The values of its results are in `Folder::constants`.
pub(super) struct Facts {
    /// For each block: `NONE` if it never runs, the one block that it goes to, or `ANY`.
    pub taken: Vec<u32>,
    /// The loops that ran to their end.
    pub runs: Vec<Run>,
    pub obstacles: Obstacles,
    pub states: Vec<State>,
}

impl Facts {
    #[inline]
    pub fn is_reached(&self, block: u32) -> bool {
        self.taken[block as usize] != NONE
    }

    #[inline]
    pub fn takes(&self, from: u32, to: u32) -> bool {
        self.taken[from as usize] == ANY || self.taken[from as usize] == to
    }

    /// Whether some path enters a loop's continue construct and never leaves it. Removing the rest of that
    /// path would cut it off from the back edge, to which it has to lead.
    pub fn strands_a_back_edge(&self, cfg: &Cfg) -> bool {
        let is_endless = |index: u32| {
            let merge = cfg.blocks[index as usize].merge;
            merge != NONE && self.is_reached(index) && !self.is_reached(merge)
        };
        let mut loops = cfg
            .blocks
            .iter()
            .zip(0..)
            .filter(|(block, header)| block.is_loop() && block.continuing != *header);
        loops.any(|(block, header)| {
            let mut back_edges = cfg.predecessors(header as usize).iter().filter(|&&from| from >= header);
            self.states[block.start as usize].is_visited
                && self.is_reached(block.continuing)
                && (!back_edges.any(|&from| self.is_reached(from))
                    || (block.continuing..block.merge).any(is_endless))
        })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct State {
    pub is_visited: bool,
    /// For a label: whether its block was part of the run of a loop.
    pub has_run: bool,
    is_queued: bool,
    is_watching: bool,
    /// Whether something was known of it at some time, or its operands were constant.
    pub was_known: bool,
}

pub(super) struct Solver<'a, 'b> {
    pub folder: &'a mut Folder<'b>,
    pub cfg: &'a Cfg,
    pub locals: &'a Locals,
    pub body: &'a [Inst],
    pub facts: Facts,
    /// What a variable holds in the state that each node is.
    pub contents: Vec<Known>,
    /// For each loop header: which of `facts.runs` stands for it, or `NONE`.
    run_of: Vec<u32>,
    /// Each node's first watcher in `links`, or zero; and each link's watcher and next link.
    watchers: Vec<u32>,
    links: Vec<(u32, u32)>,
    /// Nodes to visit, by position. A label stands for its block.
    queue: BinaryHeap<Reverse<(u32, u32)>>,
    propagates: bool,
}

pub(super) fn solve(folder: &mut Folder<'_>, cfg: &Cfg, locals: &Locals, body: &[Inst]) -> Facts {
    let nodes = body.len() + locals.joins.items.len();
    let mut solver = Solver {
        propagates: folder.runs(Pass::Propagate),
        folder,
        cfg,
        locals,
        body,
        facts: Facts {
            taken: vec![NONE; cfg.blocks.len()],
            runs: Vec::new(),
            obstacles: Obstacles::default(),
            states: vec![State::default(); nodes],
        },
        contents: vec![Known::NOTHING; nodes],
        run_of: vec![NONE; cfg.blocks.len()],
        watchers: vec![0; nodes],
        links: Vec::with_capacity(body.len().min(1024)),
        queue: BinaryHeap::with_capacity(32),
    };
    solver.links.push((0, 0));
    solver.enqueue(cfg.blocks[0].start as usize);
    while let Some(Reverse((position, node))) = solver.queue.pop() {
        solver.facts.states[node as usize].is_queued = false;
        let block = cfg.block_of[position as usize] as usize;
        if node == cfg.blocks[block].start { solver.enter(block) } else { solver.visit(node as usize, block) }
    }
    let Solver { mut facts, run_of, .. } = solver;
    facts.runs.retain(|run| run_of[run.header as usize] != NONE);
    facts
}

impl Solver<'_, '_> {
    fn enqueue(&mut self, node: usize) {
        if !std::mem::replace(&mut self.facts.states[node].is_queued, true) {
            let join = node.checked_sub(self.body.len()).map(|join| self.locals.joins.items[join].block);
            let position = join.map_or(node as u32, |block| self.cfg.blocks[block as usize].start);
            self.queue.push(Reverse((position, node as u32)));
        }
    }

    /// Visits a block that has a new way in, or a loop whose run has lost an input.
    fn enter(&mut self, index: usize) {
        let block = &self.cfg.blocks[index];
        let joins = self.locals.joins_of(index).map(|join| self.body.len() + join);
        if self.facts.states[block.start as usize].is_visited {
            joins.for_each(|node| self.visit(node, index));
            let end = self.cfg.phis(&self.folder.module, self.body, index).last().map_or(0, |last| last + 1);
            return (block.start as usize + 1..end).for_each(|node| self.visit(node, index));
        }
        let is_first = std::mem::replace(&mut self.run_of[index], NONE) == NONE;
        if !is_first {
            // What varies may yet turn out to be dead.
            self.facts.obstacles.end_loop();
        }
        if is_first
            && block.is_loop()
            && self.propagates
            && self.folder.runs(Pass::RunLoops)
            && let Some(run) = self.run_loop(index)
        {
            self.run_of[index] = self.facts.runs.len() as u32;
            // Until the run is given up, the header stands for the whole loop.
            self.facts.taken[index] = index as u32;
            self.facts.taken[run.exit as usize] = block.merge;
            self.facts.runs.push(run);
            return self.enqueue(self.cfg.blocks[block.merge as usize].start as usize);
        }
        self.facts.states[block.start as usize].is_visited = true;
        joins.for_each(|node| self.visit(node, index));
        for position in block.start as usize + 1..block.last as usize {
            // Most instructions have an unknown operand, and need no closer look.
            let (words, constants) =
                (self.folder.module.get(self.body[position]), &mut self.folder.constants);
            let [first, second] =
                [3, 4].map(|operand| constants.of(words.word_or_last(operand)) != Known::NOTHING);
            let may_be_known = (words.role() == Role::Move)
                | (words.role() == Role::Arithmetic) & first & second
                | self.locals.touches_a_variable(position)
                | self.facts.states[position].is_visited;
            if may_be_known {
                self.visit(position, index);
            } else {
                constants.set(words.result(), Known::NOTHING);
            }
        }
        self.branch(index);
    }

    #[inline(never)]
    fn visit(&mut self, node: usize, block: usize) {
        if node == self.cfg.blocks[block].last as usize {
            return self.branch(block);
        }
        let id = self.body.get(node).map_or(0, |&inst| self.folder.module.get(inst).result());
        let old = (self.folder.constants.of(id), self.contents[node]);
        let is_first = !std::mem::replace(&mut self.facts.states[node].is_visited, true);
        if !is_first && old == (Known::NOTHING, Known::NOTHING) {
            return;
        }
        let mut new = if self.propagates { self.transfer(node, block, NONE) } else { Default::default() };
        if !is_first {
            let Folder { constants, module, .. } = &mut *self.folder;
            new = (constants.meet(&module.types, old.0, new.0), constants.meet(&module.types, old.1, new.1));
        }
        if new != old {
            self.folder.constants.set(id, new.0);
            self.contents[node] = new.1;
            let mut link = if is_first { 0 } else { self.watchers[node] };
            while link != 0 {
                let (watcher, next) = self.links[link as usize];
                self.enqueue(watcher as usize);
                link = next;
            }
        }
        if new != (Known::NOTHING, Known::NOTHING) {
            self.facts.states[node].was_known = true;
            self.watch_own_inputs(node);
        }
    }

    fn watch_own_inputs(&mut self, node: usize) {
        if !std::mem::replace(&mut self.facts.states[node].is_watching, true) {
            self.watch_inputs(node, node, |_| true);
        }
    }

    /// Has `watcher` visited whenever one of those inputs of `node` changes that `filter` accepts.
    pub fn watch_inputs(&mut self, node: usize, watcher: usize, filter: impl Fn(usize) -> bool) {
        let mut watch = |input: usize| {
            if filter(input) {
                self.links.push((watcher as u32, self.watchers[input]));
                self.watchers[input] = self.links.len() as u32 - 1;
            }
        };
        let Some(&inst) = self.body.get(node) else {
            return self
                .locals
                .inputs(node - self.body.len())
                .iter()
                .for_each(|&(_, state)| watch(state as usize));
        };
        let module = &self.folder.module;
        let words = module.get(inst);
        let operands =
            module.uses(words).map(|position| words[position]).filter(|&id| module.type_of(id) != 0);
        operands.filter_map(|id| self.cfg.position(id)).for_each(&mut watch);
        if let Some(source) = self.locals.source(node) {
            watch(source);
            indices(module, words).into_iter().filter_map(|id| self.cfg.position(id)).for_each(watch);
        }
    }

    /// A node's result, and the variable's content after it. A block is entered `from` one
    /// predecessor, or if that is `NONE`, from all that are known to lead to it.
    #[inline]
    pub fn transfer(&mut self, node: usize, block: usize, from: u32) -> (Known, Known) {
        let Folder { module, constants, results, modes, .. } = &mut *self.folder;
        let types = &module.types;
        let enters =
            |edge: u32| if from == NONE { self.facts.takes(edge, block as u32) } else { edge == from };
        let Some(&inst) = self.body.get(node) else {
            let inputs = self.locals.inputs(node - self.body.len()).iter().filter(|&&(edge, _)| enters(edge));
            let content = inputs
                .map(|&(_, state)| self.contents[state as usize])
                .reduce(|a, b| constants.meet(types, a, b));
            return (Known::NOTHING, content.unwrap_or_default());
        };
        let words = module.get(inst);
        let (value, stored) = match words.opcode() {
            Opcode::Phi => {
                let mut value = None;
                for pair in words[3..].chunks_exact(2) {
                    if self.cfg.block(pair[1]).is_some_and(|edge| enters(edge as u32)) {
                        let input = constants.of(pair[0]);
                        value = Some(value.map_or(input, |value| constants.meet(types, value, input)));
                    }
                }
                (value.unwrap_or_default(), Known::NOTHING)
            }
            Opcode::Variable => {
                return (Known::NOTHING, words.get(4).map_or(Known::NOTHING, |&id| constants.of(id)));
            }
            Opcode::Load => match self.locals.source(node).map(|source| self.contents[source]) {
                None | Some(Known::NOTHING) => return Default::default(),
                Some(whole) => match path(module, constants, words) {
                    Some(path) => (constants.extract(types, whole, &path), Known::NOTHING),
                    None => return Default::default(),
                },
            },
            Opcode::Store => (Known::NOTHING, constants.of(words[2])),
            _ => {
                let Some(operation) = module.operation(words) else { return Default::default() };
                let computed = compute(module, constants, results, modes, &operation);
                self.facts.states[node].was_known |= computed.left.is_some();
                (computed.value, computed.stored)
            }
        };
        let value =
            if value != Known::NOTHING && constants.ty(value) == words.ty() { value } else { Known::NOTHING };
        let content = match (self.locals.source(node), self.locals.variable(node)) {
            _ if words.opcode() == Opcode::Load => Known::NOTHING,
            (Some(source), Some(variable))
                if (self.contents[source], stored) != (Known::NOTHING, Known::NOTHING) =>
            {
                let ty = types.pointee(module.type_of(variable.id)).unwrap_or(0);
                let path = path(module, constants, words);
                path.map_or(Known::NOTHING, |path| {
                    constants.insert(types, ty, self.contents[source], &path, stored)
                })
            }
            (None, Some(variable)) if variable.is_read => stored,
            _ => Known::NOTHING,
        };
        (value, content)
    }

    /// The one block that a block goes to, if its terminator is decided.
    pub fn decide(&self, block: usize) -> Option<u32> {
        if let &[only] = self.cfg.successors(block) {
            return Some(only);
        }
        let module = &self.folder.module;
        let words = module.get(self.body[self.cfg.blocks[block].last as usize]);
        let label = match words.opcode() {
            Opcode::BranchConditional => words[if self.folder.bits(words[1])? != 0 { 2 } else { 3 }],
            Opcode::Switch => {
                let (bits, ty) =
                    (self.folder.bits(words[1])?, module.types.scalar(module.type_of(words[1]))?);
                let mut cases =
                    words[3..].chunks_exact(2 + usize::from(ty.width() > 32)).filter_map(<[u32]>::split_last);
                cases
                    .find(|(_, literal)| read_literal(ty, literal) == Some(bits))
                    .map_or(words[2], |(&label, _)| label)
            }
            _ => return None,
        };
        self.cfg.block(label).map(|block| block as u32)
    }

    fn branch(&mut self, block: usize) {
        let (successors, last) = (self.cfg.successors(block), self.cfg.blocks[block].last as usize);
        let is_first = !std::mem::replace(&mut self.facts.states[last].is_visited, true);
        let may_decide = successors.len() == 1 && self.cfg.blocks[block].merge == NONE
            || self.folder.runs(Pass::CleanUp) && !self.cfg.blocks[block].is_rigid;
        let old = self.facts.taken[block];
        let new = match self.decide(block) {
            Some(next) if may_decide && (is_first || old == next) => next,
            _ => ANY,
        };
        if new != ANY && successors.len() > 1 {
            self.watch_own_inputs(last);
        }
        self.facts.taken[block] = new;
        for &next in successors {
            if (new == ANY || new == next) && (is_first || old != ANY && old != next) {
                self.enqueue(self.cfg.blocks[next as usize].start as usize);
            }
        }
    }
}
