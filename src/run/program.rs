//! What a shader is compiled to: a flat list of steps on registers, with every call inlined.
//!
//! A register holds one scalar for each lane, and a lane is an invocation. Control flow only moves lanes between
//! the active mask and *places*, where they wait. Neither it nor memory knows what the bits of a register mean.

use std::ops::Range;
use std::sync::Arc;

use super::ranges::{Description, Rule};
use crate::eval::{Evaluator, Op};
use crate::ir::Inst;
use crate::number::{Rounding, Scalar};
use crate::primitive::{Kernel, Primitive};
use crate::spirv::Id;

/// The index of a register.
pub(super) type Reg = u32;

/// The index of a point in the program at which lanes wait for each other.
pub(super) type Place = u32;

/// What a register holds that no step writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Input {
    Constant(u64),
    /// The push constant at this offset.
    Push(u32),
    /// One axis of `LocalInvocationId`, of `WorkgroupId` and of `NumWorkgroups`.
    Local(usize),
    Group(usize),
    Groups(usize),
    LocalIndex,
    /// One scalar of the operands of a [`Mapping`](super::Mapping).
    Operand(usize),
}

/// The memory that an access goes to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Space {
    /// A descriptor by its place in the interface, and the register that chooses among its buffers.
    Descriptor(usize, Reg),
    Push,
    /// A constant array, by its place in [`Program::tables`].
    Table(usize),
    /// A variable by its place in [`Program::shared`].
    Workgroup(usize),
    /// Whatever the address in this register leads to.
    Address(Reg),
    /// A variable by its place in [`Program::arrays`]. Its offsets count scalars, not bytes.
    Private(usize),
}

/// An index that is not known before the run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Index {
    pub value: Reg,
    pub stride: u32,
    /// A run-time array has none.
    pub length: Option<u32>,
}

/// Where a value is in memory.
#[derive(Clone, Debug)]
pub(super) struct Access {
    pub space: Space,
    pub offset: u64,
    pub indices: Vec<Index>,
    /// The register of each scalar, with its offset in the value.
    pub parts: Vec<(Reg, u32)>,
    /// The distance from the value's start to its end.
    pub extent: u32,
}

/// The opcode that a reduction or an atomic instruction repeats.
#[derive(Clone, Debug)]
pub(super) struct Combine {
    pub op: Op,
    pub evaluator: Evaluator,
    /// For floats, in a program with ranges.
    pub rule: Option<Arc<Rule>>,
}

/// What a driver may give for one instruction with floats.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub description: Description,
    /// It also depends on how the results are used, so it is made last.
    pub rule: Option<Arc<Rule>>,
    pub operands: Vec<Reg>,
    /// The reference's results, unless the arithmetic is real.
    pub values: Vec<Reg>,
    /// Copies of those, with their ranges.
    pub results: Vec<Reg>,
}

/// How an atomic instruction makes the new value from the old one and its operand.
#[derive(Clone, Debug)]
pub(super) enum Update {
    Exchange,
    /// Exchanges if the old value equals this register.
    Compare(Reg),
    Combine(Box<Combine>),
}

/// Which active lanes of a cluster contribute to a lane's result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Extent {
    All,
    Inclusive,
    /// Those before it. The first lane gets these bits.
    Exclusive(u64),
}

/// The copy that a phi makes on one edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub from: Reg,
    pub to: Reg,
    /// Whether nothing reads `from` afterwards.
    pub is_last: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Primitive {
        kernel: Kernel,
        primitive: Primitive,
        rounding: Rounding,
        operands: [Reg; 3],
        result: Reg,
        /// Whether a later [`Step::Bound`] accounts for the ranges of its operands.
        is_bounded: bool,
    },
    Bound(Box<Bound>),
    Copy {
        value: Reg,
        result: Reg,
    },
    Undefined {
        result: Reg,
    },
    /// A copy that is undefined where `reasons` has the code of a reason.
    Undefine {
        value: Reg,
        reasons: Reg,
        result: Reg,
    },
    /// Stops where `reasons` has the code of undefined behaviour.
    Check {
        reasons: Reg,
    },
    /// Makes all of one of [`Program::arrays`] uninitialized.
    Declare(usize),
    Load(Box<Access>),
    Store(Box<Access>),
    /// The access's one part gets the old value.
    Atomic {
        access: Box<Access>,
        update: Update,
        operand: Reg,
    },
    AddressOf {
        access: Box<Access>,
        result: Reg,
    },
    /// The number of elements with this stride from the access to the end of its buffer.
    Length {
        access: Box<Access>,
        stride: u32,
        result: Reg,
    },
    /// Combines the active lanes of each cluster, from the lowest to the highest.
    Scan {
        combine: Box<Combine>,
        extent: Extent,
        cluster: u32,
        value: Reg,
        result: Reg,
    },
    /// Reads another lane of the subgroup.
    Shuffle {
        value: Reg,
        lane: Reg,
        result: Reg,
    },
    Barrier,
    /// Sends the active lanes to a place: all, or those in which a register has a truth value. If none is left, the
    /// program goes on at `skip`.
    Exit {
        to: Place,
        when: Option<(Reg, bool)>,
        moves: Vec<Move>,
        skip: Place,
    },
    /// Makes the lanes at a place the active ones. If there are none, the program goes on at `skip`.
    Resume {
        place: Place,
        skip: Place,
    },
    /// Sends the lanes at a place back to after the `Resume` of `start`.
    Repeat {
        place: Place,
        start: Place,
    },
    /// If the run goes on without the active lanes, it does so at `skip`.
    Unreachable {
        skip: Place,
    },
    /// Holds the results of a [`Mapping`](super::Mapping) until the end.
    Results(Vec<Reg>),
    /// Only shows its site.
    Trace,
}

/// One step from a variable to a part of it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Link {
    /// A struct and its member.
    Member(Id, u32),
    Fixed(u32),
    Index(Reg),
}

/// An operand or a result, for messages.
#[derive(Clone, Debug)]
pub(super) enum Shown {
    Data(Id, Vec<Reg>),
    /// A part of a variable.
    Pointer(Id, Vec<Link>),
    Named(Id),
    Literal(u32),
}

/// The instruction that a step comes from. Only steps that can stop the run or are traced have its values.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub inst: Inst,
    pub operands: Vec<Shown>,
    pub result: Option<Box<Shown>>,
}

/// A Workgroup variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shared {
    pub size: u32,
    pub is_zeroed: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub steps: Vec<Step>,
    /// By step.
    pub sites: Vec<Site>,
    /// The step at which the lanes at each place go on.
    pub places: Vec<u32>,
    /// The type of each register, without a sign. In a program without ranges only its size is certain.
    pub types: Vec<Scalar>,
    pub inputs: Vec<(Reg, Input)>,
    /// The Function and Private variables that are indexed at run time, with the types of their scalars.
    pub arrays: Vec<Vec<Scalar>>,
    pub tables: Vec<Vec<u8>>,
    pub shared: Vec<Shared>,
    /// Whether workgroups may talk to each other, through atomics or coherent buffers.
    pub is_ordered: bool,
    pub has_subgroups: bool,
    pub has_ranges: bool,
}

/// Whether a step reads or writes a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Read,
    Written,
}

impl Access {
    fn visit(&mut self, parts: Role, visit: &mut impl FnMut(&mut Reg, Role)) {
        self.space.register().into_iter().for_each(|reg| visit(reg, Role::Read));
        self.indices.iter_mut().for_each(|index| visit(&mut index.value, Role::Read));
        self.parts.iter_mut().for_each(|part| visit(&mut part.0, parts));
    }

    /// The bytes that it may touch, if every index is within a known length.
    pub fn reach(&self) -> Range<u64> {
        let last =
            |index: &Index| u64::from(index.length.map_or(0, |length| length - 1)) * u64::from(index.stride);
        self.offset
            ..self.indices.iter().map(last).fold(self.offset + u64::from(self.extent), u64::saturating_add)
    }
}

impl Space {
    pub fn register(&mut self) -> Option<&mut Reg> {
        if let Self::Descriptor(_, reg) | Self::Address(reg) = self { Some(reg) } else { None }
    }
}

impl Link {
    pub fn register(&mut self) -> Option<&mut Reg> {
        if let Self::Index(reg) = self { Some(reg) } else { None }
    }
}

impl Step {
    /// Its access, and whether it reads and whether it writes there.
    pub fn access(&self) -> Option<(&Access, bool, bool)> {
        match self {
            Self::Load(access) => Some((access, true, false)),
            Self::Store(access) => Some((access, false, true)),
            Self::Atomic { access, .. } => Some((access, true, true)),
            Self::AddressOf { access, .. } | Self::Length { access, .. } => Some((access, false, false)),
            _ => None,
        }
    }

    pub fn visit(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        let mut each = |read: &mut [&mut Reg], written: Option<&mut Reg>| {
            read.iter_mut().for_each(|reg| visit(reg, Role::Read));
            written.into_iter().for_each(|reg| visit(reg, Role::Written));
        };
        match self {
            Self::Primitive { operands, result, .. } => each(&mut operands.each_mut(), Some(result)),
            Self::Copy { value, result } | Self::Scan { value, result, .. } => {
                each(&mut [value], Some(result))
            }
            Self::Bound(bound) => {
                bound.operands.iter_mut().chain(&mut bound.values).for_each(|reg| visit(reg, Role::Read));
                bound.results.iter_mut().for_each(|reg| visit(reg, Role::Written));
            }
            Self::Results(regs) => regs.iter_mut().for_each(|reg| visit(reg, Role::Read)),
            Self::Undefined { result } => each(&mut [], Some(result)),
            Self::Undefine { value, reasons: other, result }
            | Self::Shuffle { value, lane: other, result } => {
                each(&mut [value, other], Some(result));
            }
            Self::Check { reasons } => each(&mut [reasons], None),
            Self::Load(access) => access.visit(Role::Written, &mut visit),
            Self::Store(access) => access.visit(Role::Read, &mut visit),
            Self::Atomic { access, update, operand } => {
                if let Update::Compare(expected) = update {
                    each(&mut [expected], None);
                }
                each(&mut [operand], None);
                access.visit(Role::Written, &mut visit);
            }
            Self::AddressOf { access, result } | Self::Length { access, result, .. } => {
                each(&mut [], Some(result));
                access.visit(Role::Read, &mut visit);
            }
            Self::Exit { when, moves, .. } => {
                when.iter_mut().for_each(|(condition, _)| each(&mut [condition], None));
                moves.iter_mut().for_each(|Move { from, to, .. }| each(&mut [from], Some(to)));
            }
            Self::Declare(_) | Self::Barrier | Self::Resume { .. } | Self::Repeat { .. } => {}
            Self::Unreachable { .. } | Self::Trace => {}
        }
    }
}

impl Site {
    pub fn visit(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        for shown in self.operands.iter_mut().chain(self.result.as_deref_mut()) {
            match shown {
                Shown::Data(_, regs) => regs.iter_mut().for_each(|reg| visit(reg, Role::Read)),
                Shown::Pointer(_, links) => {
                    links.iter_mut().filter_map(Link::register).for_each(|reg| visit(reg, Role::Read));
                }
                Shown::Named(_) | Shown::Literal(_) => {}
            }
        }
    }
}
