//! Turns a function's blocks into nested constructs. Blocks that nothing leads to are left out.

mod branches;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Reader;
use super::blocks::{Blocks, Index, is_record};
use super::decode::{first_operand, kind_of};
use crate::ir::{Code, Effect, Flags, Inst, Kind, Location, Operand, Position, Target};
use crate::spirv::{At, Class, Error, FunctionWords, Id, Instruction, Limit, Opcode};

type Operands = SmallVec<[Operand; 4]>;

enum Stop {
    Invalid(Error),
    /// The control flow does not nest.
    Unstructured,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

/// The edges into one place so far, with the operands of its phis edge by edge.
#[derive(Default)]
struct Edges {
    count: u32,
    arguments: Operands,
}

/// A construct that is being read.
struct Open {
    header: Position,
    block: Index,
    merge: Option<Index>,
    /// The parts that are still to come, last first: the kind, the first block and any case values.
    parts: Vec<(Kind, Index, Vec<u32>)>,
    /// By target.
    edges: [Edges; 3],
}

struct Lifter<'a, 'b> {
    reader: &'a mut Reader<'b>,
    code: &'a mut Code,
    /// For each id in a function: its result, or as a literal its block.
    locals: &'a mut [Operand],
    function: &'a FunctionWords,
    blocks: Blocks,
    /// The block of each position from `start` on.
    block_of: Vec<Index>,
    start: Position,
    open: Vec<Open>,
    pinned: FxHashSet<Id>,
    location: Location,
    /// The number of open loops whose continuing part is being read.
    continuing: u32,
}

impl Reader<'_> {
    /// Also gives each function's location, and whether it is kept as a list of words.
    pub(super) fn read_functions(&mut self) -> Result<(Code, Vec<(Location, bool)>), Error> {
        let binary = self.binary;
        let mut code = Code::with_capacity(binary.size() / 4, binary.functions.len());
        let mut locals = vec![Operand::NONE; binary.bound() as usize];
        let mut found = Vec::with_capacity(binary.functions.len());
        for (index, function) in binary.functions.iter().enumerate() {
            let start = function.range.start;
            self.decode(start, binary.get(start), 3, |reader, id| match reader.binary.class(id) {
                Class::Type => Ok(Operand::global(id)),
                _ => Err("is not a type"),
            })?;
            let location = self.mark(function.line, 0)?.unwrap_or(0);
            let opaque = &binary.opaque[binary.opaque.partition_point(|&at| at < start)..];
            let opaque =
                opaque.iter().take_while(|&at| function.range.contains(at)).map(|&at| binary.get(at));
            let before = code.length();
            let lifter = Lifter {
                pinned: opaque.flat_map(|words| words.tail(binary.uses(words).opaque())).copied().collect(),
                blocks: Blocks::new(binary, function, &mut locals, &mut self.marks)?,
                reader: self,
                code: &mut code,
                locals: &mut locals,
                function,
                block_of: Vec::with_capacity(function.range.len() / 4),
                start: before.0,
                open: Vec::new(),
                location,
                continuing: 0,
            };
            let is_verbatim = match lifter.lift() {
                Ok(()) => false,
                Err(Stop::Invalid(error)) => return Err(error),
                Err(Stop::Unstructured) => {
                    code.truncate(before);
                    self.copy_words(&mut code, function)?;
                    true
                }
            };
            code.bodies[index] = before.0..code.end();
            found.push((location, is_verbatim));
        }
        code.link();
        Ok((code, found))
    }

    /// Keeps a function as unknown instructions, in which every id stays as it is.
    fn copy_words(&mut self, code: &mut Code, function: &FunctionWords) -> Result<(), Error> {
        let binary = self.binary;
        for (at, words) in binary.instructions(function.range.clone()).skip(1) {
            self.decode(at, words, 1, |_, id| match binary.class(id) {
                Class::Local if !function.range.contains(&binary.defined_at(id)) => {
                    Err("belongs to another function")
                }
                _ => Ok(Operand::global(id)),
            })?;
            (1..first_operand(words))
                .for_each(|position| self.operands[position - 1] = Operand::global(words[position]));
            code.push(
                Inst::new(Kind::Other(words.number(), Effect::Unknown), 0, 0),
                self.operands.iter().copied(),
            );
        }
        Ok(())
    }
}

impl<'b> Lifter<'_, 'b> {
    fn lift(mut self) -> Result<(), Stop> {
        let (binary, function) = (self.reader.binary, self.function);
        let &first = function.labels.first().ok_or(Stop::Unstructured)?;
        self.blocks.enter(0, 0);
        for (at, words) in binary.instructions(function.range.start..first).skip(1) {
            match words.opcode() {
                Opcode::FunctionParameter => self.instruction(at, words)?,
                _ if is_record(binary, words) => {
                    self.location = self.reader.mark(at, self.location)?.unwrap_or(self.location);
                }
                _ if words.is_known() => return Err(binary.invalid(at, "it stands outside a block").into()),
                _ => return Err(Stop::Unstructured),
            }
        }
        let mut next = self.block(&Edges::default())?;
        loop {
            next = match next {
                Some(block) => self.go_to(block)?,
                None if self.open.is_empty() => return Ok(()),
                None => self.next_part()?,
            };
        }
    }

    fn words(&self, at: At) -> Instruction<'b> {
        self.reader.binary.get(at)
    }

    fn push(&mut self, inst: Inst, operands: impl IntoIterator<Item = Operand>) -> Position {
        self.block_of.push(self.blocks.current);
        self.code.push(inst, operands)
    }

    fn push_control(&mut self, kind: Kind, operands: impl IntoIterator<Item = Operand>) -> Position {
        let origin = self.blocks[self.blocks.current].label;
        self.push(Inst { origin, ..Inst::new(kind, 0, self.location) }, operands)
    }

    /// Reads an instruction's operands, of which each must be available in the current block.
    #[inline]
    fn decode(&mut self, at: At, words: Instruction<'_>, first: usize) -> Result<(), Error> {
        let Self { reader, locals, blocks, block_of, start, function, .. } = self;
        reader.decode(at, words, first, |reader, id| {
            resolve(reader, locals[id as usize], id, at, function, |position| {
                blocks[block_of[(position - *start) as usize]].dominates
            })
        })
    }

    /// One operand of the instruction at `at`.
    fn value(&self, at: At, id: Id) -> Result<Operand, Error> {
        let dominates = |position| self.blocks[self.block_of[(position - self.start) as usize]].dominates;
        let found = match self.reader.binary.may_be_defined(id) {
            true => resolve(self.reader, self.locals[id as usize], id, at, self.function, dominates),
            false => Err("is never defined"),
        };
        found.map_err(|cause| self.reader.binary.invalid(at, format!("%{id} {cause}")))
    }

    /// The block with a label that the instruction at `at` names.
    fn target(&self, at: At, label: Id) -> Result<Index, Error> {
        let binary = self.reader.binary;
        let block =
            self.function.range.contains(&binary.defined_at(label)).then(|| self.locals[label as usize]);
        let block = block.and_then(Operand::as_literal).filter(|&block| block != 0);
        block.ok_or_else(|| binary.invalid(at, format!("%{label} is not a block that it can branch to")))
    }

    fn result(&self, kind: Kind, words: Instruction<'_>) -> Inst {
        let origin = words.result();
        let mut flags = self.reader.module.input.flags(origin);
        flags.set(
            Flags::PINNED,
            origin != 0 && (flags.contains(Flags::PINNED) || self.pinned.contains(&origin)),
        );
        Inst { origin, flags, ..Inst::new(kind, words.ty(), self.location) }
    }

    #[inline]
    fn instruction(&mut self, at: At, words: Instruction<'_>) -> Result<(), Error> {
        let binary = self.reader.binary;
        if words.has_result() && !words.has_type() {
            return Err(binary.invalid(at, "it belongs in an earlier section of the module"));
        }
        let (kind, first) = kind_of(binary, words);
        self.decode(at, words, first)?;
        if kind == Kind::Variable && self.reader.operands.iter().any(|operand| operand.as_local().is_some()) {
            return Err(binary.invalid(at, "its initializer is neither a constant nor a global variable"));
        }
        let inst = self.result(kind, words);
        self.block_of.push(self.blocks.current);
        let position = self.code.push(inst, self.reader.operands.iter().copied());
        self.locals[inst.origin as usize] = Operand::local(position);
        self.reader
            .checked
            .check(self.reader.module, self.code, position)
            .map_err(|cause| binary.invalid(at, cause))
    }

    fn phis(&self, block: Index) -> impl Iterator<Item = (At, Instruction<'b>)> + use<'b> {
        let binary = self.reader.binary;
        let code = binary.instructions(self.blocks[block].code.clone());
        code.filter(|&(_, words)| !is_record(binary, words))
            .take_while(|(_, words)| words.opcode() == Opcode::Phi)
    }

    /// Adds the edge from the current block to another.
    fn add_edge(&self, edges: &mut Edges, to: Index) -> Result<(), Error> {
        let from = self.blocks[self.blocks.current].label;
        for (at, words) in self.phis(to) {
            self.reader.check_type(at, words)?;
            // The pairs mostly come in the order of the edges.
            let pairs = words.tail(3).as_chunks::<2>().0;
            let (earlier, later) = pairs.split_at(pairs.len().min(edges.count as usize));
            let Some([value, _]) = later.iter().chain(earlier).find(|pair| pair[1] == from) else {
                return Err(self.reader.binary.invalid(at, format!("it has no value for the block %{from}")));
            };
            edges.arguments.push(self.value(at, *value)?);
        }
        edges.count += 1;
        Ok(())
    }

    /// Follows a branch. Gives the block that comes next, unless the part has ended.
    fn go_to(&mut self, block: Index) -> Result<Option<Index>, Stop> {
        if self.blocks[block].role.is_some() {
            return self.exit(block, None, &[]).map(|()| None);
        }
        let mut edges = Edges::default();
        self.add_edge(&mut edges, block)?;
        self.enter(block)?;
        let is_loop = self.words(self.blocks[block].merge).opcode() == Opcode::LoopMerge;
        if !is_loop && !edges.arguments.is_empty() {
            // A phi with one edge is a copy.
            for ((_, words), argument) in self.phis(block).zip(std::mem::take(&mut edges.arguments)) {
                let copy = self.result(Kind::Compute(crate::eval::Op::CopyObject), words);
                self.locals[copy.origin as usize] = Operand::local(self.push(copy, [argument]));
            }
        }
        self.block(&edges)
    }

    fn enter(&mut self, block: Index) -> Result<(), Stop> {
        if self.blocks[block].is_read {
            return Err(Stop::Unstructured);
        }
        self.blocks[block].role = None;
        self.blocks.enter(block, self.blocks.current);
        // A record between two blocks belongs to the second.
        self.location = 0;
        let between = self.blocks[block - 1].terminator..self.function.labels[block as usize];
        for (at, _) in self.reader.binary.instructions(between).skip(1) {
            self.location = self.reader.mark(at, self.location)?.unwrap_or(self.location);
        }
        Ok(())
    }

    fn exit(&mut self, to: Index, when: Option<bool>, condition: &[Operand]) -> Result<(), Stop> {
        let (depth, target) = self.blocks[to].role.ok_or(Stop::Unstructured)?;
        let mut edges = std::mem::take(&mut self.open[depth].edges[target as usize]);
        if target != Target::Start {
            let from = self.blocks.current;
            self.blocks[to].predecessors.push(from);
        } else if depth + 1 != self.open.len() || !self.open[depth].parts.is_empty() || when.is_some() {
            return Err(Stop::Unstructured);
        }
        let place = [Operand::local(self.open[depth].header), Operand::literal(edges.count)];
        self.add_edge(&mut edges, to)?;
        self.open[depth].edges[target as usize] = edges;
        self.push_control(Kind::Exit(target, when), place.into_iter().chain(condition.iter().copied()));
        Ok(())
    }

    fn set_role(&mut self, block: Index, target: Target) -> Result<(), Stop> {
        let is_taken =
            self.blocks[block].role.is_some() || self.blocks[block].is_read && target != Target::Start;
        self.blocks[block].role = Some((self.open.len() - 1, target));
        if is_taken { Err(Stop::Unstructured) } else { Ok(()) }
    }

    fn begin(&mut self, kind: Kind, operands: Operands, merge: Option<Index>) -> Result<(), Stop> {
        let header = self.push_control(kind, operands);
        self.open.push(Open {
            header,
            block: self.blocks.current,
            merge,
            parts: vec![],
            edges: Default::default(),
        });
        Limit::ControlNesting.check(self.open.len())?;
        merge.map_or(Ok(()), |merge| self.set_role(merge, Target::End))
    }

    fn innermost(&mut self) -> &mut Open {
        self.open.last_mut().expect("a construct is open")
    }

    /// Appends the current block's phis. Those of a loop header first join the edges from outside.
    fn push_phis(&mut self, edges: &Edges) -> Operands {
        let block = self.blocks.current;
        let count = edges.arguments.len() / edges.count.max(1) as usize;
        let phis = SmallVec::<[_; 4]>::from_iter(self.phis(block).zip(0..count));
        let phi = |((_, words), index): ((At, Instruction<'_>), usize)| {
            let phi = self.result(Kind::Phi, words);
            let position = self.code.push(phi, edges.arguments[index..].iter().copied().step_by(count));
            self.block_of.push(block);
            self.locals[phi.origin as usize] = Operand::local(position);
            Operand::local(position)
        };
        phis.into_iter().map(phi).collect()
    }

    /// Reads the block at which several edges join.
    fn join(&mut self, block: Index, edges: &Edges) -> Result<Option<Index>, Stop> {
        self.enter(block)?;
        let is_loop = self.words(self.blocks[block].merge).opcode() == Opcode::LoopMerge;
        let start = self.code.end();
        let arguments = self.push_phis(edges);
        if is_loop {
            // The phis of the loop's header take over the ids.
            (start..self.code.end())
                .for_each(|phi| (self.code[phi].origin, self.code[phi].flags) = (0, Flags::empty()));
        }
        self.block(&Edges { count: 1, arguments })
    }

    /// Reads the current block. `entry` has the first operands of its phis, if it is a loop header.
    fn block(&mut self, entry: &Edges) -> Result<Option<Index>, Stop> {
        let (binary, index) = (self.reader.binary, self.blocks.current);
        let (merge_at, merge) = (self.blocks[index].merge, self.words(self.blocks[index].merge));
        let mut header = None;
        if merge.opcode() == Opcode::LoopMerge {
            let (end, continuing) = (self.target(merge_at, merge[1])?, self.target(merge_at, merge[2])?);
            let control =
                merge.tail(3).iter().map(|&word| self.reader.module.constants.literal(word)).collect();
            header = Some(self.code.end());
            self.begin(Kind::Loop, control, Some(end))?;
            self.set_role(index, Target::Start)?;
            self.push_phis(entry);
            self.innermost().edges[Target::Start as usize].count = 1;
            if continuing == index {
                let place = [Operand::local(self.innermost().header), Operand::literal(0)];
                self.push_control(Kind::Exit(Target::Next, None), place);
                self.push_control(Kind::Continuing, []);
                self.continuing += 1;
            } else {
                self.set_role(continuing, Target::Next)?;
                self.innermost().parts.push((Kind::Continuing, continuing, Vec::new()));
            }
        }
        for (at, words) in binary.instructions(self.blocks[index].code.clone()) {
            match words.opcode() {
                Opcode::Line | Opcode::NoLine | Opcode::ExtInst
                    if let Some(location) = self.reader.mark(at, self.location)? =>
                {
                    self.location = location;
                }
                Opcode::Phi if self.locals[words.result() as usize] == Operand::NONE => {
                    return Err(binary
                        .invalid(at, "it does not stand at the start of a block with predecessors")
                        .into());
                }
                Opcode::FunctionParameter => {
                    return Err(binary.invalid(at, "it stands inside a block").into());
                }
                Opcode::Phi | Opcode::Nop if words.is_known() && words.op().is_none() => {}
                _ => self.instruction(at, words)?,
            }
        }
        header.inspect(|&header| self.code[header].location = self.location);
        self.terminator()
    }
}

/// Whether an instruction cannot have this function as an operand.
fn takes_only_values(words: Instruction<'_>, function: Id) -> bool {
    use Opcode::*;
    match words.opcode() {
        FunctionCall => words.tail(4).contains(&function),
        Load | Store | AccessChain | InBoundsAccessChain | Variable | Phi | BranchConditional | Switch => {
            true
        }
        _ => false,
    }
}

/// The operand for an id in a function. `local` is what is known of it if it is one of the function's.
#[inline(always)]
fn resolve(
    reader: &Reader<'_>,
    local: Operand,
    id: Id,
    at: At,
    function: &FunctionWords,
    dominates: impl FnOnce(Position) -> bool,
) -> Result<Operand, &'static str> {
    let defined_at = reader.binary.defined_at(id);
    match (reader.binary.class(id), local.as_local()) {
        (Class::Local, _) if !function.range.contains(&defined_at) => Err("belongs to another function"),
        (Class::Local, Some(position)) if dominates(position) => Ok(local),
        (Class::Local, _) if local.as_literal().is_some() => Err("is not a value"),
        (Class::Local, None) if defined_at >= at => Err("is used before its definition"),
        (Class::Local, _) => Err("has a definition that does not dominate it"),
        (Class::Function, _) if takes_only_values(reader.binary.get(at), id) => Err("is not a value"),
        (Class::Function, _) => Ok(Operand::global(id)),
        _ if defined_at > at => Err("is used before its definition"),
        _ => Ok(reader.module.resolve(id)),
    }
}
