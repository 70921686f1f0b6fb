//! What stops a run: undefined behaviour in the shader, or input that does not fit it.

use std::fmt;

use crate::ir::{Inst, Kind, Module};
use crate::number::Undefined;
use crate::passes::{self, Named, Source};
use crate::spirv::{Id, Opcode};

/// Why a run has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module is malformed, or a specialization constant does not fit it.
    #[error(transparent)]
    Module(#[from] passes::Error),
    /// The shader has an instruction that cannot be run.
    #[error("{instruction}: {cause}")]
    Unsupported {
        /// The instruction.
        instruction: Box<Instruction>,
        /// Why not.
        cause: String,
    },
    /// An option, a buffer or an operand does not fit the shader. The text says what that expects.
    #[error("{0}")]
    Input(String),
    /// The shader has undefined behaviour on this input.
    #[error(transparent)]
    Finding(#[from] Box<Finding>),
}

/// An instruction, with the values that it had in one invocation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// The id of its result. For a branch or a loop it is that of its block, and otherwise zero.
    pub id: u32,
    /// Where it came from, if the module says.
    pub source: Option<Source>,
    /// Its opcode without `Op`, and the type of a scalar, vector or matrix that it gives: `FAdd<f32>`.
    pub name: String,
    /// Its operands as far as they are known, such as `0x3f800000 (1)` or `data[3].x`.
    pub operands: Vec<String>,
    /// Its result, in a trace.
    pub result: Option<String>,
}

/// The first undefined behaviour of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub cause: Cause,
    /// Where.
    pub instruction: Instruction,
    /// The `GlobalInvocationId`. In a run over arrays, the first coordinate is the index of the element.
    pub invocation: [u32; 3],
    /// The `WorkgroupId`, unless it is a run over arrays.
    pub workgroup: Option<[u32; 3]>,
}

/// A kind of undefined behaviour.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Cause {
    #[error("{0}")]
    Arithmetic(Undefined),
    #[error("index {index} is out of bounds, since the length is {length}")]
    Index { index: i32, length: u32 },
    #[error("the {bytes} bytes at offset {offset} are out of bounds, since the buffer has {size} bytes")]
    Bounds { offset: u64, bytes: u32, size: u64 },
    #[error("no buffer has the address {0:#x}")]
    Address(u64),
    #[error("invocation {} of the same workgroup does not reach this barrier", coordinates(*absent))]
    Barrier { absent: [u32; 3] },
    #[error("control reaches OpUnreachable")]
    Unreachable,
    #[error("the loop has not ended after the limit of {0} steps")]
    StepLimit(u64),
    #[error("an undefined value {used}; it comes from {origin}, where {reason}")]
    Value { used: Use, origin: Box<Instruction>, reason: Reason },
}

/// What makes an undefined value matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Use {
    #[error("is stored")]
    Buffer,
    #[error("decides a branch")]
    Branch,
    #[error("is an index or an address")]
    Address,
}

/// Why a value is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Reason {
    #[error("{0}")]
    Undefined(Undefined),
    #[error("the variable is uninitialized")]
    Uninitialized,
    #[error("the invocation that it reads is inactive or outside the subgroup")]
    InactiveInvocation,
}

fn coordinates([x, y, z]: [u32; 3]) -> String {
    format!("{x},{y},{z}")
}

/// An id's debug name, without the parameter types that glslang appends to a function's.
pub(super) fn named(module: &Module, id: Id) -> String {
    let name = module.input.text(id).map(|name| name.split('(').next().unwrap_or_default().into());
    Named { id, name }.to_string()
}

impl Instruction {
    pub(super) fn new(module: &Module, inst: &Inst) -> Self {
        let mut name = match inst.kind {
            Kind::Compute(op) | Kind::ComputeAndStore(op) => op.to_string(),
            Kind::Other(number, _) | Kind::Leave(number, _) => Opcode::from_u32(number.into())
                .map_or(format!("opcode {number}"), |opcode| format!("{opcode:?}")),
            Kind::If(_) | Kind::Exit(_, Some(_)) => "BranchConditional".to_owned(),
            Kind::Exit(..) => "Branch".to_owned(),
            Kind::Chain(_) => "AccessChain".to_owned(),
            Kind::Call => "FunctionCall".to_owned(),
            Kind::Parameter => "FunctionParameter".to_owned(),
            Kind::Replicate => "CompositeConstructReplicateEXT".to_owned(),
            kind => format!("{kind:?}"),
        };
        name.extend(module.types.get(inst.ty).value.map(|ty| format!("<{ty}>")));
        let is_variable = matches!(inst.kind, Kind::Variable | Kind::Parameter);
        let operands = Vec::from_iter(is_variable.then(|| named(module, inst.origin)));
        Self { id: inst.origin, source: Source::of(module, inst), name, operands, result: None }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.iter().try_for_each(|source| write!(f, "{source}: "))?;
        if self.id != 0 {
            write!(f, "%{} = ", self.id)?;
        }
        f.write_str(&self.name)?;
        if !self.operands.is_empty() {
            write!(f, "({})", self.operands.join(", "))?;
        }
        self.result.iter().try_for_each(|result| write!(f, " -> {result}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  at {}\n  in ", self.cause, self.instruction)?;
        match self.workgroup {
            Some(group) => {
                write!(f, "invocation {} of workgroup {}", coordinates(self.invocation), coordinates(group))
            }
            None => write!(f, "element {}", self.invocation[0]),
        }
    }
}

impl std::error::Error for Finding {}
