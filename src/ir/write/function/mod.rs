//! Writes a function's constructs as blocks, with as few of them as SPIR-V allows.

mod loops;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Writer;
use crate::ir::{Code, Constant, Flags, Function, Inst, Kind, Mark, Operand, Position, Target};
use crate::spirv::{Id, Opcode};

/// Whether an instruction's location is written. Phis, variables and plain branches do nothing to step through.
pub(super) fn is_located(inst: &Inst) -> bool {
    use Kind::*;
    !matches!(
        inst.kind,
        Phi | Variable | Parameter | Else | Case(_) | Continuing | End | Exit(_, None) | Removed
    ) && inst.kind != Block
        && inst.kind != Loop
}

/// A construct that is being written.
struct Open {
    header: Position,
    /// The label of each place, by target.
    labels: [Id; 3],
    /// The block of each edge so far, by target.
    edges: [SmallVec<[Id; 4]>; 3],
    /// The labels of the parts that are still to come, last first. Zero stands for one that is only an edge.
    parts: Vec<Id>,
    /// The header's block.
    block: Id,
    /// For a loop: where its continue target is named, and where the phis of its header start.
    patches: [usize; 2],
}

struct Body<'a, 'b> {
    writer: &'a mut Writer<'b>,
    code: &'a Code,
    ids: &'a mut [Id],
    open: Vec<Open>,
    /// The label of the current block.
    block: Id,
    /// Whether no merge instruction names the current block, so that it can become a continue target.
    is_plain: bool,
    /// Whether it has a call. That stays out of the continuing part, where fewer functions can be inlined.
    has_call: bool,
    /// Whether the current block heads the innermost loop, and still lacks its merge instruction.
    is_header: bool,
    /// If the current block may become a loop header: where its code starts, and the one block that leads to it.
    vacant: Option<(usize, Id)>,
    /// The id and the block of the latest copy of each `OpSampledImage`.
    sampled_images: FxHashMap<Position, (Id, Id)>,
    selector: Option<Constant>,
}

pub(super) fn write(
    writer: &mut Writer<'_>,
    code: &Code,
    ids: &mut [Id],
    function: &Function,
    body: Range<Position>,
    selector: Option<Constant>,
) {
    writer.location = 0;
    writer.write_marks(function.location, &[Mark::Line]);
    writer.location = function.location;
    writer.out.extend_from_slice(&writer.module.input.binary.definition(function.id));
    writer.instructions += 1;
    let (open, sampled_images) = (Vec::new(), FxHashMap::default());
    let mut out = Body {
        writer,
        code,
        ids,
        open,
        block: 0,
        is_plain: false,
        has_call: false,
        is_header: false,
        vacant: None,
        sampled_images,
        selector,
    };
    if function.is_verbatim {
        return body.for_each(|position| out.instruction(position));
    }
    let all = |kind| body.clone().filter(move |&position| code[position].kind == kind);
    all(Kind::Parameter).for_each(|parameter| out.instruction(parameter));
    out.block = out.writer.fresh_id();
    out.writer.emit(Opcode::Label, &[out.block]);
    all(Kind::Variable).for_each(|variable| out.instruction(variable));
    let mut position = body.start;
    while position < body.end {
        position = out.step(position);
    }
    out.writer.emit(Opcode::FunctionEnd, &[]);
}

impl Body<'_, '_> {
    /// Writes what starts at a position, and gives the position after it.
    #[inline]
    fn step(&mut self, position: Position) -> Position {
        let inst = &self.code[position];
        match inst.kind {
            Kind::Parameter | Kind::Variable | Kind::Removed => {}
            _ if is_sampled_image(inst) && self.writer.module.input.has_sampled_images => {}
            Kind::If(when) => return self.selection(position, when),
            Kind::Switch => return self.switch(position),
            Kind::Block if !inst.flags.contains(Flags::AS_LOOP) => self.block(position),
            Kind::Loop | Kind::Block => return self.loop_header(position),
            Kind::Else | Kind::Case(_) => return self.part(position),
            Kind::Continuing => return self.continuing(position),
            Kind::End => return self.end(position),
            Kind::Exit(_, Some(when)) => return self.conditional_exit(position, when),
            Kind::Exit(target, None) => return self.exit(position, target),
            kind => {
                if kind.is_control() {
                    self.leave_header();
                }
                if self.writer.module.input.has_sampled_images {
                    self.copy_sampled_images(inst);
                }
                self.writer.locate(inst.location);
                self.instruction(position);
                self.has_call |= kind == Kind::Call;
            }
        }
        position + 1
    }

    /// A sampled image may be used only in the block that makes it, so each block makes its own.
    fn copy_sampled_images(&mut self, user: &Inst) {
        for position in self.code.operands(user).iter().filter_map(|operand| operand.as_local()) {
            if is_sampled_image(&self.code[position])
                && self.sampled_images.get(&position).is_none_or(|copy| copy.1 != self.block)
            {
                self.writer.locate(self.code[position].location);
                self.instruction(position);
                self.sampled_images.insert(position, (self.ids[position as usize], self.block));
            }
        }
    }

    #[inline]
    fn word(&mut self, operand: Operand) -> u32 {
        operand.as_local().map_or_else(|| self.writer.word(operand), |position| self.ids[position as usize])
    }

    #[inline]
    fn push(&mut self, operands: &[Operand]) {
        for &operand in operands {
            let word = self.word(operand);
            self.writer.out.push(word);
        }
    }

    #[inline]
    fn result(&mut self, position: Position) -> Id {
        let inst = &self.code[position];
        let id = match inst.flags.contains(Flags::PINNED) {
            _ if inst.ty == 0 => return 0,
            true => inst.origin,
            false => self.writer.fresh_id(),
        };
        self.ids[position as usize] = id;
        if !inst.flags.is_empty() {
            self.writer.annotate(inst, id);
        }
        id
    }

    #[inline]
    fn instruction(&mut self, position: Position) {
        let (inst, id) = (&self.code[position], self.result(position));
        let operands = self.code.operands(inst);
        let opcode = match inst.kind {
            Kind::Compute(op) | Kind::ComputeAndStore(op) => {
                let start = self.writer.begin_operation(op, inst.ty, id);
                self.push(operands);
                return self.writer.end(start);
            }
            Kind::Other(opcode, _) | Kind::Leave(opcode, _) => opcode,
            Kind::Replicate => Opcode::CompositeConstructReplicateEXT as u16,
            Kind::Variable => Opcode::Variable as u16,
            Kind::Load => Opcode::Load as u16,
            Kind::Store => Opcode::Store as u16,
            Kind::Chain(false) => Opcode::AccessChain as u16,
            Kind::Chain(true) => Opcode::InBoundsAccessChain as u16,
            Kind::Call => Opcode::FunctionCall as u16,
            Kind::Parameter => Opcode::FunctionParameter as u16,
            Kind::Return if operands.is_empty() => Opcode::Return as u16,
            Kind::Return => Opcode::ReturnValue as u16,
            kind => unreachable!("{kind:?} is written with its construct"),
        };
        let start = self.writer.begin(opcode, inst.ty, id);
        self.push(operands);
        self.writer.end(start);
    }

    fn label(&mut self, label: Id, is_plain: bool) {
        self.writer.emit(Opcode::Label, &[label]);
        (self.block, self.is_plain, self.has_call, self.writer.location) = (label, is_plain, false, 0);
    }

    fn innermost(&mut self) -> &mut Open {
        self.open.last_mut().expect("a construct is open")
    }

    fn begin(&mut self, header: Position, labels: [Id; 3], mut parts: Vec<Id>) {
        parts.reverse();
        self.open.push(Open {
            header,
            labels,
            edges: Default::default(),
            parts,
            block: self.block,
            patches: [0; 2],
        });
    }

    /// Notes that the current block takes the exit at a position, and gives the label that it goes to.
    fn edge(&mut self, position: Position) -> Id {
        let (Kind::Exit(target, _), &[header, number, ..]) =
            (self.code[position].kind, self.code.operands_at(position))
        else {
            unreachable!("an exit names its construct");
        };
        let depth = self.open.partition_point(|open| Some(open.header) < header.as_local());
        let (open, number) = (&mut self.open[depth], number.as_literal().unwrap_or(0) as usize);
        let edges = &mut open.edges[target as usize];
        edges.resize(edges.len().max(number + 1), 0);
        edges[number] = self.block;
        // A continue target gets its label here, just as a block that turns out to be one would.
        if open.labels[target as usize] == 0 {
            open.labels[target as usize] = self.writer.fresh_id();
        }
        open.labels[target as usize]
    }

    /// Writes the phis after a position, with their pairs in the order of the labels.
    fn phis(&mut self, after: Position, blocks: &[Id]) -> Position {
        let phis = self.code.phis(after);
        if !phis.is_empty() {
            let mut order =
                SmallVec::<[_; 4]>::from_iter((0..blocks.len()).filter(|&edge| blocks[edge] != 0));
            order.sort_by_key(|&edge| blocks[edge]);
            order.dedup_by_key(|edge| blocks[*edge]);
            for phi in phis.clone() {
                let id = self.result(phi);
                let start = self.writer.begin(Opcode::Phi as u16, self.code[phi].ty, id);
                for &edge in &order {
                    self.push(&[self.code.operands_at(phi)[edge], Operand::global(blocks[edge])]);
                }
                self.writer.end(start);
            }
        }
        phis.end
    }

    /// The exit that a part consists of, if it only goes to the end of its own construct.
    fn bare_exit(&self, header: Position, part: Position) -> Option<Position> {
        let is_bare = self.code[part + 1].kind == Kind::Exit(Target::End, None)
            && self.code.operands_at(part + 1)[0] == Operand::local(header);
        is_bare.then_some(part + 1)
    }

    fn selection(&mut self, header: Position, when: bool) -> Position {
        self.leave_header();
        let (inst, second) = (&self.code[header], self.code[header].next);
        let direct =
            [second, header].into_iter().find_map(|part| Some((part, self.bare_exit(header, part)?)));
        let mut label =
            |part| if direct.is_some_and(|direct| direct.0 == part) { 0 } else { self.writer.fresh_id() };
        let (arms, merge) = ([label(header), label(second)], self.writer.fresh_id());
        self.writer.locate(inst.location);
        let operands = self.code.operands(inst);
        let control = self.word(operands[1]);
        self.writer.emit(Opcode::SelectionMerge, &[merge, control]);
        self.branch(operands[0], when, arms.map(|arm| if arm == 0 { merge } else { arm }), &operands[2..]);
        self.begin(header, [merge, 0, 0], arms.to_vec());
        self.part(header)
    }

    /// Goes to the first label if the condition is `when`.
    fn branch(&mut self, condition: Operand, when: bool, [first, second]: [Id; 2], weights: &[Operand]) {
        let start = self.writer.begin(Opcode::BranchConditional as u16, 0, 0);
        self.push(&[condition]);
        self.writer.out.extend(if when { [first, second] } else { [second, first] });
        self.push(weights);
        self.writer.end(start);
    }

    fn switch(&mut self, header: Position) -> Position {
        self.leave_header();
        let (code, inst) = (self.code, &self.code[header]);
        let end = code.end_of(header);
        let cases = Vec::from_iter(
            std::iter::successors(Some(inst.next), |&case| Some(code[case].next))
                .take_while(|&case| case != end),
        );
        // The last case that only leaves needs no block: it is the edge from the header.
        let is_bare = |&index: &usize| {
            let mut before = index.checked_sub(1).map_or(0..0, |before| cases[before]..cases[index]);
            let falls = |at| {
                matches!(code[at].kind, Kind::Exit(Target::Next, _))
                    && code.operands_at(at)[0] == Operand::local(header)
            };
            self.bare_exit(header, cases[index]).is_some() && !before.any(falls)
        };
        let direct = (0..cases.len()).rfind(is_bare);
        let label = |index| if Some(index) == direct { 0 } else { self.writer.fresh_id() };
        let labels = Vec::from_iter((0..cases.len()).map(label));
        let merge = self.writer.fresh_id();

        self.writer.locate(inst.location);
        let (selector, control) = (code.operands(inst)[0], self.word(code.operands(inst)[1]));
        let types = &self.writer.module.types;
        let width =
            types.scalar(self.writer.module.type_of(code, selector)).map_or(1, |ty| ty.width().div_ceil(32));
        self.writer.emit(Opcode::SelectionMerge, &[merge, control]);
        let start = self.writer.begin(Opcode::Switch as u16, 0, 0);
        let default = cases
            .iter()
            .position(|&case| code[case].kind == Kind::Case(true))
            .map_or(0, |index| labels[index]);
        self.push(&[selector, Operand::global(if default == 0 { merge } else { default })]);
        let all = cases.iter().zip(&labels);
        // Values that go where the default goes need no mention, unless its place in the list orders a fall-through.
        let is_listed = |&(_, &label): &(&Position, &Id)| label != 0;
        for (&case, &label) in
            all.clone().filter(is_listed).chain(all.filter(|case| !is_listed(case) && default != 0))
        {
            for value in code.operands_at(case).chunks(width as usize) {
                self.push(value);
                self.writer.out.push(if label == 0 { merge } else { label });
            }
        }
        self.writer.end(start);
        self.begin(header, [merge, 0, 0], labels);
        header + 1
    }

    /// Starts an arm or a case.
    fn part(&mut self, position: Position) -> Position {
        let open = self.innermost();
        let (label, from) = (open.parts.pop().unwrap_or(0), open.block);
        let mut edges = std::mem::take(&mut open.edges[Target::Next as usize]);
        open.labels[Target::Next as usize] = open.parts.last().copied().unwrap_or(0);
        if label == 0 {
            self.block = from;
            self.edge(position + 1);
            return position + 2;
        }
        self.label(label, false);
        self.vacant = Some((self.writer.out.len(), from))
            .filter(|_| !matches!(self.code[position].kind, Kind::Case(_)));
        if self.code[position + 1].kind == Kind::Phi {
            edges.resize(edges.len().max(1), 0);
            edges[0] = from;
        }
        self.phis(position, &edges)
    }

    /// A switch that has only a default.
    fn block(&mut self, header: Position) {
        self.leave_header();
        let (body, merge) = (self.writer.fresh_id(), self.writer.fresh_id());
        let selector = self.selector.map_or(0, |selector| self.writer.constant_id(selector));
        self.writer.emit(Opcode::SelectionMerge, &[merge, 0]);
        self.writer.emit(Opcode::Switch, &[selector, body]);
        self.begin(header, [merge, 0, 0], Vec::new());
        self.label(body, false);
    }
}

fn is_sampled_image(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Other(opcode, _) if opcode == Opcode::SampledImage as u16)
        && !inst.flags.contains(Flags::PINNED)
}
