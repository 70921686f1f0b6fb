//! Instructions in typed SSA form, with structured control flow, in one flat list.
//!
//! A construct is a header, its parts and an `End`. Each part ends in a terminator, and the phis of a place
//! where paths join follow the instruction that marks the place:
//!
//! ```text
//! If          first arm   Else        second arm   End phis
//! Switch      Case phis   case        Case phis …  End phis
//! Loop phis   body        Continuing phis   …      End phis
//! Block       body                                 End phis
//! ```
//!
//! A phi has one operand for each edge into its place, and each `Exit` knows the number of its edge. The edge
//! from before a loop, or from a switch to its case, has the number zero.

use std::ops::Range;

use super::{Flags, Location, Operand, Position};
use crate::eval::Op;
use crate::spirv::Id;

/// What an instruction does. Unless a variant says otherwise, its operands are those of its SPIR-V opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An opcode that the evaluators cover.
    Compute(Op),
    /// `Modf` or `Frexp`, which stores its second result through its last operand.
    ComputeAndStore(Op),
    /// A composite whose members are all the one operand.
    Replicate,
    /// A variable of the function, or of the module. Operands: the storage class and any initializer.
    Variable,
    Load,
    Store,
    /// An access chain, which may be known to stay in bounds.
    Chain(bool),
    Call,
    Parameter,
    Phi,
    /// Any other opcode, by its number.
    Other(u16, Effect),
    /// Runs its first arm if the condition has this value. Operands: condition, control mask, weights.
    If(bool),
    Else,
    /// Operands: selector, control mask.
    Switch,
    /// A case, which may also be the default. Operands: the words of its values.
    Case(bool),
    /// Operands: the control mask and its parameters.
    Loop,
    Continuing,
    /// A construct that runs once, and is only there to be left early.
    Block,
    End,
    /// Goes to a place in an enclosing construct, always or if a condition has this value.
    /// Operands: the construct's header, the number of the edge, and then any condition and weights.
    Exit(Target, Option<bool>),
    /// Operands: any value.
    Return,
    /// Any other terminator that leaves the function, by its opcode's number.
    Leave(u16, Effect),
    /// The place of an instruction that was removed.
    Removed,
}

/// The place in a construct to which an exit goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    End,
    /// A loop's continuing part, or a switch's next case.
    Next,
    /// A loop's header.
    Start,
}

/// What an instruction may do besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Nothing: equal operands give equal results.
    None,
    /// It depends on memory or on other invocations.
    Reads,
    Writes,
    /// It is a non-semantic record.
    Debug,
    /// Anything, and some of its words may be ids. Those are `Global` operands, also for a pinned result.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Inst {
    pub kind: Kind,
    pub flags: Flags,
    /// The type of its result, or zero.
    pub ty: Id,
    /// The id that its result, or the block that it heads, had in the input. Zero if there was none.
    pub origin: Id,
    pub location: Location,
    /// For a header or a part of a construct: where the next part or the `End` is. [`Code::link`] sets it.
    pub next: Position,
    /// Where its operands are. [`Code::push`] sets it.
    pub operands: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    start: u32,
    length: u32,
}

impl Inst {
    pub const fn new(kind: Kind, ty: Id, location: Location) -> Self {
        Self {
            kind,
            flags: Flags::empty(),
            ty,
            origin: 0,
            location,
            next: 0,
            operands: Span { start: 0, length: 0 },
        }
    }

    /// The same result, computed in another way.
    #[inline]
    pub fn with(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }
}

impl Kind {
    /// Whether it starts a construct.
    #[inline]
    pub fn is_header(self) -> bool {
        matches!(self, Self::If(_) | Self::Switch | Self::Loop | Self::Block)
    }

    /// Whether it marks a construct or leaves one.
    #[inline]
    pub fn is_control(self) -> bool {
        use Kind::*;
        self.is_header() || matches!(self, Else | Case(_) | Continuing | End | Exit(..) | Return | Leave(..))
    }

    /// Whether some of its words may be ids.
    #[inline]
    pub fn is_unknown(self) -> bool {
        matches!(self, Self::Other(_, Effect::Unknown) | Self::Leave(_, Effect::Unknown))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Code {
    pub insts: Vec<Inst>,
    operands: Vec<Operand>,
    /// The body of each of the module's functions, parameters first. It is empty if the function has gone.
    pub bodies: Vec<Range<Position>>,
}

/// A length to which code can be cut back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Length(pub Position, u32);

impl Code {
    pub fn with_capacity(insts: usize, functions: usize) -> Self {
        Self {
            insts: Vec::with_capacity(insts),
            operands: Vec::with_capacity(2 * insts),
            bodies: vec![0..0; functions],
        }
    }

    /// The position of the next instruction.
    #[inline]
    pub fn end(&self) -> Position {
        self.insts.len() as Position
    }

    #[inline]
    pub fn operands(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operands.start as usize..][..inst.operands.length as usize]
    }

    #[inline]
    pub fn operands_at(&self, position: Position) -> &[Operand] {
        self.operands(&self[position])
    }

    #[inline]
    pub fn operands_mut(&mut self, position: Position) -> &mut [Operand] {
        let inst = &self.insts[position as usize];
        &mut self.operands[inst.operands.start as usize..][..inst.operands.length as usize]
    }

    /// Appends an instruction, and gives its position.
    #[inline(always)]
    pub fn push(&mut self, inst: Inst, operands: impl IntoIterator<Item = Operand>) -> Position {
        let start = self.operands.len() as u32;
        // Most have so few that a call to copy them would take longer.
        for operand in operands {
            self.operands.push(operand);
        }
        self.insts
            .push(Inst { operands: Span { start, length: self.operands.len() as u32 - start }, ..inst });
        self.end() - 1
    }

    /// Gives an instruction other operands.
    pub fn set_operands(&mut self, position: Position, operands: &[Operand]) {
        self[position].operands = Span { start: self.operands.len() as u32, length: operands.len() as u32 };
        self.operands.extend_from_slice(operands);
    }

    pub fn remove(&mut self, position: Position) {
        let inst = &mut self[position];
        (inst.kind, inst.flags, inst.operands.length) = (Kind::Removed, Flags::empty(), 0);
    }

    #[inline]
    pub fn length(&self) -> Length {
        Length(self.end(), self.operands.len() as u32)
    }

    /// Drops the last instruction.
    pub fn pop(&mut self) {
        if let Some(Inst { operands: Span { start, length }, .. }) = self.insts.pop()
            && (start + length) as usize == self.operands.len()
        {
            self.operands.truncate(start as usize);
        }
    }

    /// Drops everything that was appended since.
    pub fn truncate(&mut self, length: Length) {
        self.insts.truncate(length.0 as usize);
        self.operands.truncate(length.1 as usize);
    }

    /// The variable, parameter or other pointer that an access chain starts from.
    #[inline]
    pub fn base(&self, mut pointer: Operand) -> Operand {
        while let Some(chain) = pointer.as_local().filter(|&chain| matches!(self[chain].kind, Kind::Chain(_)))
        {
            pointer = self.operands_at(chain)[0];
        }
        pointer
    }

    /// The positions of a function's parameters.
    pub fn parameters(&self, function: usize) -> Range<Position> {
        let body = self.bodies[function].clone();
        body.start..body.start + body.take_while(|&at| self[at].kind == Kind::Parameter).count() as Position
    }

    /// The positions of the phis that follow an instruction.
    #[inline]
    pub fn phis(&self, after: Position) -> Range<Position> {
        let rest = &self.insts[after as usize + 1..];
        after + 1..after + 1 + rest.iter().take_while(|inst| inst.kind == Kind::Phi).count() as Position
    }

    /// The `End` of the construct of which this is the header or a part.
    #[inline]
    pub fn end_of(&self, mut part: Position) -> Position {
        while self[part].kind != Kind::End {
            part = self[part].next;
        }
        part
    }

    /// A copy in which `edit` may change each instruction's operands, and append others before it.
    pub fn with_insertions(&self, mut edit: impl FnMut(&Inst, &mut [Operand], &mut Self)) -> Self {
        let (mut out, mut moved) =
            (Self::with_capacity(self.insts.len(), 0), Vec::with_capacity(self.insts.len()));
        for inst in &self.insts {
            let mut operands = self.operands(inst).to_vec();
            let before = operands.clone();
            edit(inst, &mut operands, &mut out);
            let is_old = Vec::from_iter(before.iter().zip(&operands).map(|(before, after)| before == after));
            moved.push((out.push(*inst, operands), is_old));
        }
        for (position, is_old) in &moved {
            for (operand, _) in
                out.operands_mut(*position).iter_mut().zip(is_old).filter(|(_, is_old)| **is_old)
            {
                *operand = operand.as_local().map_or(*operand, |old| Operand::local(moved[old as usize].0));
            }
        }
        let start = |old: Position| old.checked_sub(1).map_or(0, |before| moved[before as usize].0 + 1);
        out.bodies = self.bodies.iter().map(|body| start(body.start)..start(body.end)).collect();
        out.link();
        out
    }

    /// Keeps only the instructions at these positions, in this order. The caller sets `bodies`.
    pub fn rearrange(&mut self, order: &[Position]) {
        let mut moved = vec![0; self.insts.len()];
        (0..).zip(order).for_each(|(new, &old)| moved[old as usize] = new);
        // Only those that move back would be overwritten before their turn.
        let is_late = |&(new, &old): &(usize, &Position)| new > old as usize;
        let late = order.iter().enumerate().filter(is_late).map(|(_, &old)| self[old]);
        let late = if order.is_sorted() { Vec::new() } else { late.collect() };
        let (mut late, mut operands) = (late.into_iter(), Vec::with_capacity(self.operands.len()));
        for place @ (new, &old) in order.iter().enumerate() {
            let inst = if is_late(&place) { late.next().expect("it was put aside") } else { self[old] };
            let (start, flags) = (operands.len() as u32, inst.flags - Flags::LEFT_EARLY);
            match *self.operands(&inst) {
                [a, b] => operands.extend([a, b]),
                [a] => operands.push(a),
                [] => {}
                ref others => operands.extend_from_slice(others),
            }
            self.insts[new] = Inst { operands: Span { start, ..inst.operands }, flags, next: 0, ..inst };
        }
        for operand in &mut operands {
            *operand = operand.as_local().map_or(*operand, |at| Operand::local(moved[at as usize]));
        }
        self.operands = operands;
        self.insts.truncate(order.len());
        self.insts.shrink_to_fit();
        self.link();
    }

    /// Sets `next` in each header and part, and the flag `LEFT_EARLY`. In an `End`, `next` is the header.
    pub fn link(&mut self) {
        let mut open = Vec::new();
        for position in 0..self.end() {
            match self[position].kind {
                kind if kind.is_header() => open.push((position, position)),
                kind @ (Kind::Else | Kind::Case(_) | Kind::Continuing | Kind::End) => {
                    let (header, part) = open.pop().expect("constructs are nested");
                    self[part].next = position;
                    match kind {
                        Kind::End => self[position].next = header,
                        _ => open.push((header, position)),
                    }
                }
                Kind::Exit(Target::End, when) => {
                    let header =
                        self.operands_at(position)[0].as_local().expect("an exit names its construct");
                    let is_early = when.is_some() || open.last().is_none_or(|open| open.0 != header);
                    if is_early && matches!(self[header].kind, Kind::If(_)) {
                        self[header].flags |= Flags::LEFT_EARLY;
                    }
                }
                _ => {}
            }
        }
    }
}

impl std::ops::Index<Position> for Code {
    type Output = Inst;

    #[inline]
    fn index(&self, position: Position) -> &Inst {
        &self.insts[position as usize]
    }
}

impl std::ops::IndexMut<Position> for Code {
    #[inline]
    fn index_mut(&mut self, position: Position) -> &mut Inst {
        &mut self.insts[position as usize]
    }
}
