//! Selections, loops and calls, as exits to places. Where edges bring different values, a place gets a register
//! that each of them fills.

use std::ops::Range;

use super::uses::plain;
use super::{Compiler, Frame, Value};
use crate::eval::Op;
use crate::ir::{Kind, Operand, Position, Target};
use crate::number::Scalar;
use crate::run::layout::Refusal;
use crate::run::program::{Move, Place, Reg, Step};
use crate::spirv::Opcode;

/// A place, and the edges into it so far.
#[derive(Default)]
pub(super) struct Join {
    place: Place,
    /// The number of scalars in the variables that exist there.
    variables: usize,
    edges: Vec<Edge>,
}

struct Edge {
    step: usize,
    /// The variables, and then the operands of the phis.
    values: Vec<Reg>,
    /// The first register of the outermost loop that it leaves. Lanes that stay in the loop overwrite the later ones.
    kept_below: Reg,
}

/// A construct that is being compiled.
pub(super) struct Open {
    header: Position,
    part: Position,
    scope: usize,
    repeats: Option<Loop>,
}

struct Loop {
    start: Place,
    back: Place,
    first: Reg,
    /// The scalars of variables that may change in it.
    changed: Vec<usize>,
    /// The registers that hold those and the header's phis.
    carried: Range<Reg>,
}

impl Compiler<'_> {
    pub fn call(&mut self, callee: Operand, arguments: &[Operand]) -> Result<Option<Vec<Reg>>, Refusal> {
        let function = self.module.input.function(callee).ok_or("it does not call a function")?;
        let types = Vec::from_iter(arguments.iter().map(|&argument| self.type_of(argument)));
        let arguments =
            arguments.iter().map(|&argument| self.value(argument)).collect::<Result<Vec<_>, _>>()?;
        if !self.code.parameters(function).map(|parameter| self.code[parameter].ty).eq(types) {
            return Err("its arguments do not have the types of the parameters".to_owned());
        }
        self.inline(function, arguments)
    }

    /// Compiles a function's body, and gives its result unless it never returns.
    pub fn inline(&mut self, function: usize, arguments: Vec<Value>) -> Result<Option<Vec<Reg>>, Refusal> {
        if self.module.input.functions[function].is_verbatim {
            return Err("the function is imported, or its control flow is not structured".to_owned());
        }
        let (body, call, scope) =
            (self.code.bodies[function].clone(), self.builder.inst, self.builder.scope());
        self.spend(body.len() / 4)?;
        let mut values = Vec::from_iter(arguments.into_iter().map(Some));
        values.resize(body.len(), None);
        let callee = Frame { start: body.start, values, returns: self.new_join(), ..Frame::default() };
        let caller = std::mem::replace(&mut self.frame, callee);
        self.deeper(|compiler| compiler.body(body))?;
        let callee = std::mem::replace(&mut self.frame, caller);
        self.builder.inst = call;
        self.builder.forget(scope);
        self.resume(callee.returns)
    }

    fn body(&mut self, body: Range<Position>) -> Result<(), Refusal> {
        let mut position = body.start;
        while position < body.end {
            let (inst, operands) = (&self.code[position], self.code.operands_at(position));
            self.builder.inst = *inst;
            self.spend(1)?;
            match inst.kind {
                Kind::If(when) => {
                    let condition = self.truth(operands[0])?;
                    self.trace(&operands[..1], None);
                    self.open(position, None);
                    self.exit_to(inst.next, 0, Some((condition, !when)), Reg::MAX)?;
                }
                Kind::Switch => self.switch(position, operands[0])?,
                Kind::Loop => self.enter_loop(position)?,
                Kind::Block => self.open(position, None),
                Kind::Else | Kind::Case(_) | Kind::Continuing | Kind::End => self.next_part(position)?,
                Kind::Exit(target, when) => self.exit(target, when, operands)?,
                Kind::Return => {
                    let values = operands.first().map_or(Ok(Vec::new()), |&value| self.data(value))?;
                    self.trace(operands, None);
                    let kept_below =
                        self.frame.open.iter().find_map(|open| Some(open.repeats.as_ref()?.first));
                    let (place, variables) = (self.frame.returns.place, self.frame.returns.variables);
                    let edge = self.edge((place, variables), values, None, kept_below.unwrap_or(Reg::MAX))?;
                    self.frame.returns.edges.extend(edge);
                }
                Kind::Leave(number, _) if number == Opcode::Unreachable as u16 => {
                    let skip = self.skip();
                    self.builder.push(Step::Unreachable { skip }, Vec::new());
                    self.is_reached = false;
                }
                Kind::Leave(..) => return Err("this instruction is not supported".to_owned()),
                _ => self.statement(position)?,
            }
            position = match self.frame.open.last() {
                _ if self.is_reached => position + 1,
                Some(open) => self.code[open.part].next,
                None => body.end,
            };
        }
        Ok(())
    }

    pub fn new_join(&mut self) -> Join {
        Join { place: self.builder.place(), variables: self.variables.len(), edges: Vec::new() }
    }

    /// The place that an instruction marks, and the number of scalars in its variables.
    fn place_of(&mut self, marker: Position) -> (Place, usize) {
        if !self.frame.joins.contains_key(&marker) {
            let join = self.new_join();
            self.frame.joins.insert(marker, join);
        }
        (self.frame.joins[&marker].place, self.frame.joins[&marker].variables)
    }

    /// The next place at which lanes may wait.
    fn skip(&mut self) -> Place {
        match self.frame.open.last() {
            None => self.frame.returns.place,
            Some(Open { header, part, repeats: Some(repeats), .. }) if part != header => repeats.back,
            Some(open) => self.place_of(self.code[open.part].next).0,
        }
    }

    fn open(&mut self, header: Position, repeats: Option<Loop>) {
        self.frame.open.push(Open { header, part: header, scope: self.builder.scope(), repeats });
    }

    /// Appends an exit, unless no lane can take it.
    fn leave(&mut self, to: Place, when: Option<(Reg, bool)>, moves: Vec<Move>) -> Option<usize> {
        let when = match when.and_then(|(condition, when)| Some((self.builder.bits(condition)? != 0) == when))
        {
            Some(false) => return None,
            Some(true) => None,
            None => when,
        };
        self.is_reached = when.is_some();
        let skip = self.skip();
        Some(self.builder.push(Step::Exit { to, when, moves, skip }, Vec::new()))
    }

    fn edge(
        &mut self,
        (place, variables): (Place, usize),
        arguments: Vec<Reg>,
        when: Option<(Reg, bool)>,
        kept_below: Reg,
    ) -> Result<Option<Edge>, Refusal> {
        self.spend(variables / 16)?;
        let step = self.leave(place, when, Vec::new());
        Ok(step.map(|step| Edge {
            step,
            values: [&self.variables[..variables], &arguments].concat(),
            kept_below,
        }))
    }

    /// What an edge brings to the phis after a marker.
    fn arguments(&mut self, marker: Position, edge: usize) -> Result<Vec<Reg>, Refusal> {
        let mut all = Vec::new();
        for phi in self.code.phis(marker) {
            let regs = self.data(*self.code.operands_at(phi).get(edge).ok_or("a phi lacks an operand")?)?;
            self.check(&regs, self.code[phi].ty)?;
            all.extend(regs);
        }
        Ok(all)
    }

    fn set_phis(&mut self, marker: Position, mut regs: &[Reg]) -> Result<(), Refusal> {
        for phi in self.code.phis(marker) {
            let (own, rest) = regs.split_at(self.scalars(self.code[phi].ty)?.len());
            self.set(phi, Value::Data(own.to_vec()));
            self.builder.inst = self.code[phi];
            self.trace(&[], Some(phi));
            regs = rest;
        }
        Ok(())
    }

    fn exit_to(
        &mut self,
        marker: Position,
        number: usize,
        when: Option<(Reg, bool)>,
        kept_below: Reg,
    ) -> Result<(), Refusal> {
        let (place, arguments) = (self.place_of(marker), self.arguments(marker, number)?);
        let edge = self.edge(place, arguments, when, kept_below)?;
        self.frame.joins.entry(marker).or_default().edges.extend(edge);
        Ok(())
    }

    fn exit(&mut self, target: Target, when: Option<bool>, operands: &[Operand]) -> Result<(), Refusal> {
        let when = when.map(|when| self.truth(operands[2]).map(|condition| (condition, when))).transpose()?;
        if when.is_some() {
            self.trace(&operands[2..3], None);
        }
        let mut left = self.frame.open.iter().rev();
        let open = left.find(|open| open.repeats.is_some() || Operand::local(open.header) == operands[0]);
        let open = open.filter(|open| Operand::local(open.header) == operands[0]);
        let open = open.ok_or("it leaves a loop other than by its merge block")?;
        let number = self.module.constants.word(operands[1]) as usize;
        match (target, &open.repeats) {
            (Target::Start, Some(Loop { back, changed, carried, .. })) => {
                let (back, carried) = (*back, carried.clone());
                let mut values = Vec::from_iter(changed.iter().map(|&scalar| self.variables[scalar]));
                values.extend(self.arguments(open.header, number)?);
                let each = |(mut from, to): (Reg, Reg)| {
                    // The moves are made in order, so one must not read what another writes.
                    if carried.contains(&from) {
                        from = self
                            .builder
                            .define(self.builder.ty(to), |result| Step::Copy { value: from, result });
                    }
                    Move { from, to, is_last: false }
                };
                let moves = values
                    .into_iter()
                    .zip(carried.clone())
                    .filter(|(from, to)| from != to)
                    .map(each)
                    .collect();
                self.leave(back, None, moves);
                Ok(())
            }
            (Target::End, repeats) => {
                let kept_below = repeats.as_ref().map_or(Reg::MAX, |repeats| repeats.first);
                self.exit_to(self.code.end_of(open.part), number, when, kept_below)
            }
            _ => self.exit_to(self.code[open.part].next, number, when, Reg::MAX),
        }
    }

    fn switch(&mut self, header: Position, selector: Operand) -> Result<(), Refusal> {
        let (value, code) = (self.integer(selector)?, self.code);
        let ty = self.builder.bits_type(value);
        self.trace(&[selector], None);
        self.open(header, None);
        let parts = std::iter::successors(Some(code[header].next), |&part| Some(code[part].next));
        let cases = Vec::from_iter(parts.take_while(|&part| code[part].kind != Kind::End));
        let is_default = |&case: &Position| code[case].kind == Kind::Case(true);
        for &case in cases.iter().filter(|case| !is_default(case)) {
            let mut is_chosen = self.builder.constant(Scalar::Bool, 0);
            for words in code.operands_at(case).chunks(ty.size().div_ceil(4)) {
                let word =
                    |bits: u64, &word: &Operand| bits << 32 | u64::from(self.module.constants.word(word));
                let literal = self.builder.constant(ty, words.iter().rev().fold(0, word));
                let is_equal = self.builder.scalar(Op::IEqual, ty, &[value, literal]);
                is_chosen = self.builder.scalar(Op::LogicalOr, Scalar::Bool, &[is_chosen, is_equal]);
            }
            self.exit_to(case, 0, Some((is_chosen, true)), Reg::MAX)?;
            if !self.is_reached {
                return Ok(());
            }
        }
        self.exit_to(cases.into_iter().find(is_default).ok_or("it has no default")?, 0, None, Reg::MAX)
    }

    /// The scalars of the variables that a stretch of code may write.
    fn changed_in(&self, positions: Range<Position>) -> Vec<usize> {
        let mut is_changed = vec![false; self.variables.len()];
        for inst in positions.map(|position| &self.code[position]) {
            let pointers = match (plain(inst.kind), self.code.operands(inst)) {
                (Kind::Store, operands) => &operands[..1],
                (Kind::Call, operands) => {
                    self.private.iter().for_each(|&scalar| is_changed[scalar] = true);
                    operands
                }
                _ => continue,
            };
            for base in pointers.iter().map(|&pointer| self.code.base(pointer)) {
                let value = match base.as_local() {
                    Some(position) => self.frame.values[(position - self.frame.start) as usize].as_ref(),
                    None => base.as_global().and_then(|id| self.globals.get(&id)),
                };
                if let Some(Value::Pointer(pointer)) = value {
                    is_changed[pointer.registers()].fill(true);
                }
            }
        }
        (0..is_changed.len()).filter(|&scalar| is_changed[scalar]).collect()
    }

    fn enter_loop(&mut self, header: Position) -> Result<(), Refusal> {
        let end = self.code.end_of(header);
        self.spend((end - header) as usize / 16)?;
        let changed = self.changed_in(header..end);
        let mut values = Vec::from_iter(changed.iter().map(|&scalar| self.variables[scalar]));
        values.extend(self.arguments(header, 0)?);
        let (first, start, back) = (self.builder.next(), self.builder.place(), self.builder.place());
        let carry = |from| Move { from, to: self.builder.register(self.builder.ty(from)), is_last: false };
        let moves = Vec::from_iter(values.into_iter().map(carry));
        let carried = Vec::from_iter(first..self.builder.next());
        changed.iter().zip(&carried).for_each(|(&scalar, &reg)| self.variables[scalar] = reg);
        let phis = &carried[changed.len()..];
        self.builder.push(Step::Exit { to: start, when: None, moves, skip: start }, Vec::new());
        let skip = self.place_of(end).0;
        self.wait(start, Step::Resume { place: start, skip });
        self.open(header, Some(Loop { start, back, first, changed, carried: first..self.builder.next() }));
        self.set_phis(header, phis)
    }

    /// Appends the step at which the lanes at a place go on.
    fn wait(&mut self, place: Place, step: Step) {
        self.builder.program.places[place as usize] = self.builder.push(step, Vec::new()) as u32;
    }

    fn next_part(&mut self, marker: Position) -> Result<(), Refusal> {
        let mut open = self.frame.open.pop().expect("constructs are nested");
        self.builder.forget(open.scope);
        self.place_of(marker);
        let mut join = self.frame.joins.remove(&marker).unwrap_or_default();
        let mut leaving = Vec::new();
        match (self.code[marker].kind, &open.repeats) {
            (Kind::End, Some(Loop { start, back, .. })) => {
                self.builder.inst = self.code[open.header];
                self.wait(*back, Step::Repeat { place: *back, start: *start });
                leaving
                    .extend((open.header..marker).filter(|&value| self.uses.last[value as usize] > marker));
            }
            (Kind::End, None) => {}
            _ => {
                open.part = marker;
                self.frame.open.push(open);
            }
        }
        // A value that is used after its loop goes along each edge, as the variables do.
        let mut escaping = Vec::new();
        self.visit_values(&leaving, |reg| escaping.push(*reg));
        join.edges.iter_mut().for_each(|edge| edge.values.extend(&escaping));
        let Some(regs) = self.resume(join)? else { return Ok(()) };
        let (phis, kept) = regs.split_at(regs.len() - escaping.len());
        let mut kept = kept.iter();
        self.visit_values(&leaving, |reg| *reg = *kept.next().expect("each went along"));
        self.set_phis(marker, phis)
    }

    fn visit_values(&mut self, positions: &[Position], mut visit: impl FnMut(&mut Reg)) {
        for position in positions {
            match &mut self.frame.values[(position - self.frame.start) as usize] {
                Some(Value::Data(regs)) => regs.iter_mut().for_each(&mut visit),
                Some(Value::Pointer(pointer)) => pointer.visit(&mut visit),
                _ => {}
            }
        }
    }

    /// Goes on at a place. Gives what the edges bring besides the variables, if there is an edge.
    fn resume(&mut self, Join { place, variables, edges }: Join) -> Result<Option<Vec<Reg>>, Refusal> {
        self.variables.truncate(variables);
        let skip = self.skip();
        self.wait(place, Step::Resume { place, skip });
        self.is_reached = !edges.is_empty();
        let Some(mut values) = edges.first().map(|edge| edge.values.clone()) else { return Ok(None) };
        let sizes =
            |edge: &Edge| Vec::from_iter(edge.values[variables..].iter().map(|&reg| self.builder.size(reg)));
        if edges[1..].iter().any(|edge| sizes(edge) != sizes(&edges[0])) {
            return Err("the function returns values of different types".to_owned());
        }
        for (index, value) in values.iter_mut().enumerate() {
            let stays = |edge: &Edge| *value < edge.kept_below || self.builder.is_input(*value);
            if edges.iter().all(|edge| edge.values[index] == *value && stays(edge)) {
                continue;
            }
            *value = self.builder.register(self.builder.ty(*value));
            for edge in &edges {
                if let Step::Exit { moves, .. } = &mut self.builder.program.steps[edge.step] {
                    moves.push(Move { from: edge.values[index], to: *value, is_last: false });
                }
            }
        }
        let arguments = values.split_off(variables);
        self.variables = values;
        Ok(Some(arguments))
    }

    /// Compiles all that a lane does, and ends the program.
    pub fn whole(&mut self, body: impl FnOnce(&mut Self) -> Result<(), Refusal>) -> Result<(), Refusal> {
        self.frame.returns = self.new_join();
        body(self)?;
        self.builder.program.places[self.frame.returns.place as usize] =
            self.builder.program.steps.len() as u32;
        Ok(())
    }

    /// Sends the lanes in which a condition is false to the program's end.
    pub fn stop_unless(&mut self, condition: Reg) {
        self.leave(self.frame.returns.place, Some((condition, false)), Vec::new());
    }
}
