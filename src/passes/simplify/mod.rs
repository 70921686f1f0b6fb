//! The partial evaluator. It runs through each function that is in use with what is known, and writes only the
//! code that remains. It never looks at the side of a branch that is not taken.
//!
//! To inline a call or unroll a loop, it just runs on. If the result turns out too large, it cuts the output back
//! and writes the call or the loop instead.

mod accesses;
mod arithmetic;
mod calls;
mod contents;
mod control;
mod frames;
mod guess;
mod loops;
mod lower;
mod memory;
mod moves;
mod numbering;
mod rewrite;
mod size;
mod switches;
mod trips;
mod unroll;

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::usage::Usage;
use super::{Context, Hints, Note, Settings};
use crate::eval::Op;
use crate::ir::{Code, Effect, Flags, Inst, Kind, Location, Module, Operand, Position};
use crate::number::Controls;

/// Why the evaluation of a function cannot go on as it is.
enum Stop {
    /// The attempt that the frame at this depth makes has to be given up.
    Attempt(usize),
    /// The result would not be valid SPIR-V, or it takes too long. The function has to be done more simply.
    Function,
}

/// Whether the next instruction can be reached.
type Flow = Result<bool, Stop>;

struct Simplifier<'a> {
    context: &'a Context,
    settings: Settings,
    module: &'a mut Module,
    hints: &'a mut Hints,
    notes: &'a mut Vec<Note>,
    source: &'a Code,
    usage: &'a Usage,
    /// The controls of every entry point that reaches the function being written.
    modes: &'a [Controls],
    /// The index of the function being written.
    function: usize,
    /// The position in the source that comes next.
    next: Position,
    /// What each result of the source has become. For a header it is the depth of its frame, as a literal.
    values: Vec<Operand>,
    last_uses: OnceCell<Vec<Position>>,
    out: Code,
    /// For each result of the output: the variable that it points into, or what is known of a condition.
    facts: Vec<u32>,
    frames: Vec<frames::Frame>,
    /// By depth.
    exits: Vec<frames::Exits>,
    /// What holds for the innermost frame.
    nesting: frames::Nesting,
    numbering: numbering::Numbering,
    memory: memory::Memory,
    /// By constant: what `rewrite` has found out about it, if anything.
    constant_traits: Vec<Option<u32>>,
    /// The calls that have been written.
    sites: Vec<calls::Site>,
    /// For each function, the instructions that failed attempts to inline it have cost.
    wasted: Vec<u32>,
    /// For each loop of the source, what has been seen to change in it.
    varying: FxHashMap<Position, guess::Varying>,
    /// The loops of the source that could not be unrolled.
    rolled: FxHashSet<Position>,
    /// Those that could, and how.
    unrolled: FxHashMap<Position, unroll::UnrollPlan>,
    /// The number of instructions evaluated so far. It also serves as a clock.
    steps: u32,
    /// The steps that are left for attempts.
    budget: u32,
    /// How many instructions of the output are likely to go again, and so do not count against an attempt.
    free: u32,
}

/// Simplifies the functions that are in use, and leaves dead code behind.
pub(super) fn simplify(
    context: &Context,
    settings: Settings,
    (module, hints, notes): (&mut Module, &mut Hints, &mut Vec<Note>),
    source: &Code,
    usage: &Usage,
) -> Code {
    let (size, functions) = (source.insts.len(), source.bodies.len());
    let mut simplifier = Simplifier {
        memory: memory::Memory::new(module, &context.globals, usage, settings),
        constant_traits: vec![None; module.constants.len()],
        context,
        settings,
        module,
        hints,
        notes,
        source,
        usage,
        modes: &[],
        function: 0,
        next: 0,
        values: vec![Operand::NONE; size],
        last_uses: OnceCell::new(),
        out: Code::with_capacity(size + size / 8, functions),
        facts: Vec::with_capacity(size + size / 8),
        frames: Vec::with_capacity(16),
        exits: Vec::with_capacity(16),
        nesting: frames::Nesting::default(),
        numbering: numbering::Numbering::new(size),
        sites: Vec::new(),
        wasted: vec![0; functions],
        varying: FxHashMap::default(),
        rolled: FxHashSet::default(),
        unrolled: FxHashMap::default(),
        steps: 0,
        budget: if settings.attempts { context.attempt_steps } else { 0 },
        free: 0,
    };
    let is_wanted = |&index: &usize| !settings.cleans_up || usage.functions[index].is_root;
    let mut waiting = Vec::from_iter((0..functions).rev().filter(is_wanted));
    while let Some(index) = waiting.pop() {
        if simplifier.out.bodies[index].is_empty() && !source.bodies[index].is_empty() {
            let sites = simplifier.sites.len();
            simplifier.write_function(index);
            waiting.extend(simplifier.sites[sites..].iter().map(|site| site.callee));
        }
    }
    simplifier.learn_from_calls();
    simplifier.out
}

impl<'a> Simplifier<'a> {
    fn write_function(&mut self, index: usize) {
        (self.function, self.modes) = (index, &self.usage.functions[index].modes);
        let (start, settings) = (self.checkpoint(), self.settings);
        self.out.bodies[index] = start.length.0..start.length.0;
        if self.run().is_err() {
            self.frames.clear();
            self.nesting = frames::Nesting::default();
            self.roll_back(&start);
            self.settings = settings.literal();
            // Without a change to the control flow, nothing can go wrong.
            _ = self.run();
            self.settings = settings;
        }
        self.out.bodies[index] = start.length.0..self.out.end();
        self.leave(start.scope);
        self.memory.forget_locals(start.scope.variables);
    }

    fn run(&mut self) -> Result<(), Stop> {
        let body = self.source.bodies[self.function].clone();
        if self.module.input.functions[self.function].is_verbatim {
            body.for_each(|position| _ = self.emit(self.source[position], self.source.operands_at(position)));
            return Ok(());
        }
        self.next = body.start;
        self.enter_function();
        let mut operands = Vec::with_capacity(16);
        loop {
            let mut flow = self.step(&mut operands);
            loop {
                flow = match flow {
                    Ok(true) => break,
                    Ok(false) if self.frames.is_empty() => return Ok(()),
                    Ok(false) => self.end_part(),
                    Err(Stop::Attempt(depth)) => self.give_up(depth),
                    Err(Stop::Function) => return Err(Stop::Function),
                };
            }
        }
    }

    /// Evaluates the next instruction of the source.
    #[inline(always)]
    fn step(&mut self, operands: &mut Vec<Operand>) -> Flow {
        let position = self.next;
        let mut inst = self.source[position];
        inst.location = self.nesting.location.unwrap_or(inst.location);
        (self.next, self.steps) = (position + 1, self.steps + 1);
        if self.out.end() - self.free > self.nesting.limit || self.steps > self.nesting.deadline {
            return Err(self.overrun());
        }
        if inst.kind.is_control() {
            return self.control(position, inst);
        }
        // Half of all instructions are like this one, for which the code is much shorter with the count known.
        if let (Kind::Compute(_), &[a, b], false) =
            (inst.kind, self.source.operands(&inst), self.settings.explains)
            && !inst.flags.intersects(Flags::IDENTITY)
        {
            self.values[position as usize] = self.compute_inline(inst, &[self.value(a), self.value(b)]);
            return Ok(true);
        }
        operands.clear();
        for operand in self.operands_of(&inst) {
            operands.push(operand);
        }
        let (before, plain) = (self.out.end(), Inst { flags: inst.flags - Flags::PINNED, ..inst });
        let value = match inst.kind {
            Kind::Compute(_) | Kind::Replicate => self.compute(plain, operands),
            Kind::Load => self.load(plain, operands),
            Kind::Chain(_) => self.chain(plain, operands),
            Kind::Store => self.store(inst, operands),
            Kind::Variable => self.variable(position, plain, operands),
            Kind::ComputeAndStore(_) => self.compute_and_store(plain, operands),
            Kind::Call => return self.call(position, inst),
            // The records of an inlined function are about a scope that no longer exists.
            Kind::Other(_, Effect::Debug) if self.nesting.location.is_some() => operands[0],
            Kind::Other(_, Effect::Debug) => self.record(plain, self.source.operands(&inst), operands),
            Kind::Other(_, Effect::None) => self.number(plain, operands, 0),
            _ => self.side_effect(plain, operands),
        };
        if self.settings.explains && matches!(inst.kind, Kind::Compute(_) | Kind::Replicate) {
            self.note_operation(&inst, operands, value, before, None);
        }
        self.define(position, &inst, value, before);
        Ok(true)
    }

    /// Writes a debug record. One that declares a parameter has to name it, even if its value is known.
    fn record(&mut self, inst: Inst, sources: &[Operand], operands: &mut [Operand]) -> Operand {
        let (parameters, first) =
            (self.source.parameters(self.function), self.out.bodies[self.function].start);
        for (source, operand) in sources.iter().zip(&mut *operands) {
            if let Some(position) = source.as_local().filter(|position| parameters.contains(position)) {
                *operand = Operand::local(first + position - parameters.start);
            }
        }
        self.emit(inst, operands)
    }

    /// What an operand of the source has become.
    #[inline]
    fn value(&self, operand: Operand) -> Operand {
        match operand.as_local() {
            Some(position) => self.values[position as usize],
            None => operand.as_global().map_or(operand, |id| self.module.resolve(id)),
        }
    }

    /// What an instruction's operands have become. The words of an unknown one stay.
    #[inline(always)]
    fn operands_of(&self, inst: &Inst) -> impl Iterator<Item = Operand> {
        let is_unknown = inst.kind.is_unknown();
        self.source.operands(inst).iter().map(move |&operand| match operand.as_global() {
            Some(_) if is_unknown => operand,
            _ => self.value(operand),
        })
    }

    /// Records what a result of the source has become. `before` is where the output ended when it was begun.
    #[inline]
    fn define(&mut self, position: Position, inst: &Inst, value: Operand, before: Position) {
        self.values[position as usize] = value;
        if inst.flags.intersects(Flags::IDENTITY) && inst.ty != 0 {
            self.keep_identity(position, inst, value, before);
        }
    }

    /// A decoration such as `NonUniform` is about this very result, and an unknown instruction needs this very id.
    #[cold]
    fn keep_identity(&mut self, position: Position, inst: &Inst, value: Operand, before: Position) {
        let is_pinned = inst.flags.contains(Flags::PINNED);
        let is_own = |at: &Position| *at >= before && self.out[*at].origin == inst.origin;
        if let Some(own) = value.as_local().filter(is_own) {
            self.out[own].flags |= inst.flags & Flags::IDENTITY;
            return;
        }
        let has_flags = |at: Position| {
            !inst.flags.contains(Flags::OTHER) && self.out[at].flags.contains(Flags::NON_UNIFORM)
        };
        if is_pinned || value.as_local().is_some_and(|at| !has_flags(at)) {
            let flags = inst.flags & (Flags::IDENTITY | Flags::NAMED);
            let copy = self.emit(Inst { flags, ..inst.with(Kind::Compute(Op::CopyObject)) }, &[value]);
            self.values[position as usize] = if value.is_constant() { value } else { copy };
        }
    }

    /// Appends an instruction to the output.
    #[inline(always)]
    fn emit(&mut self, inst: Inst, operands: &[Operand]) -> Operand {
        self.facts.push(0);
        Operand::local(self.out.push(inst, operands.iter().copied()))
    }

    /// An instruction that the source lacks.
    fn new_operation(op: Op, ty: crate::spirv::Id, location: Location) -> Inst {
        Inst::new(Kind::Compute(op), ty, location)
    }

    #[inline]
    fn type_of(&self, operand: Operand) -> crate::spirv::Id {
        self.module.type_of(&self.out, operand)
    }

    /// The operation that gives a value, unless a decoration is about that very result.
    #[inline(always)]
    fn operation(&self, value: Operand) -> Option<(Op, &Inst, &[Operand])> {
        match self.module.definition(&self.out, value)? {
            (inst @ &Inst { kind: Kind::Compute(op), flags, .. }, operands)
                if !flags.intersects(Flags::NON_UNIFORM) =>
            {
                Some((op, inst, operands))
            }
            _ => None,
        }
    }

    fn note(&mut self, note: impl FnOnce(super::notes::Describer<'_>) -> Note) {
        if self.settings.explains && !self.nesting.is_repeated {
            self.notes.push(note(super::notes::Describer {
                module: self.module,
                code: &self.out,
                modes: self.modes,
            }));
        }
    }

    /// Notes an operation that has become a constant or an earlier value.
    fn note_operation(
        &mut self,
        inst: &Inst,
        operands: &[Operand],
        value: Operand,
        before: Position,
        stored: Option<Operand>,
    ) {
        if value
            .as_local()
            .is_none_or(|position| position < before && self.out[position].origin != inst.origin)
            && inst.origin != 0
        {
            self.note(|describer| describer.fold(inst, operands, value, stored));
        }
    }
}
