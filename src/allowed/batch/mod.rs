//! Verdicts on columns of cases.
//!
//! A row with a tolerance, and any under RelaxedPrecision, is judged on ranges by the rules that judge one case. Any
//! other row allows only the evaluators' own values, so its results are compared with those, and the few lanes that
//! differ from all of them are left to be judged alone.

mod classes;
mod logic;
mod ranges;
mod reference;
mod selection;
mod shortcut;

use ranges::OnRanges;
use reference::Comparison;

use super::Verdict;
use super::instruction::Instruction;
use super::permissions::Permissions;
use crate::eval::program::Program;
use crate::eval::{Column, Signature};

/// The lanes that the thorough comparison takes at a time.
const BLOCK: usize = 1024;

#[derive(Clone)]
enum Method {
    Ranges(Box<OnRanges>),
    /// The quick comparison, for every lane, and the thorough one, for the blocks that it leaves open.
    Reference(Box<[Program; 2]>),
}

/// What the batches of one instruction share.
#[derive(Clone)]
pub struct Batches {
    method: Method,
    /// The verdicts on one component.
    codes: Vec<u8>,
    /// The verdicts on whole cases. Every byte is the code of a verdict.
    worst: Vec<u8>,
}

fn is_open(codes: &[u8]) -> bool {
    codes.iter().fold(0, |any, code| any | code) > Verdict::Allowed as u8
}

/// The columns of one component of each operand and result.
fn component<'a>(signature: &Signature, columns: &[Column<'a>], index: usize) -> Vec<Column<'a>> {
    let types = signature.operands.iter().chain(&signature.results);
    let starts = types.scan(0, |start, ty| Some((std::mem::replace(start, *start + ty.components()), ty)));
    starts.map(|(start, ty)| columns[start + index % ty.components()]).collect()
}

/// The bytes of some lanes of a column.
fn bytes<'a>(column: &Column<'a>, start: usize, lanes: usize) -> &'a [u8] {
    &column.bytes()[start * column.ty().size()..][..lanes * column.ty().size()]
}

impl Batches {
    pub fn new(instruction: &Instruction, permissions: &Permissions) -> Self {
        let program = |is_thorough| Comparison::new(instruction, permissions, is_thorough).program();
        let method = match OnRanges::new(instruction, permissions) {
            Some(ranges) => Method::Ranges(ranges.into()),
            None => Method::Reference([false, true].map(program).into()),
        };
        Self { method, codes: Vec::new(), worst: Vec::new() }
    }

    /// The verdict on each lane of the operands' and then the results' columns. `alone` judges one lane.
    pub fn run(
        &mut self,
        instruction: &Instruction,
        permissions: &Permissions,
        columns: &[Column],
        mut alone: impl FnMut(usize) -> Verdict,
    ) -> &[Verdict] {
        let (Self { method, codes, worst }, lanes) = (self, columns[0].lanes());
        worst.resize(lanes, 0);
        match method {
            Method::Ranges(ranges) => ranges.run(instruction, permissions, columns, worst),
            Method::Reference(programs) if instruction.instance.form.componentwise => {
                let signature = &instruction.signature;
                compare(programs, &component(signature, columns, 0), worst);
                for index in 1..signature.results[0].components() {
                    codes.resize(lanes, 0);
                    compare(programs, &component(signature, columns, index), codes);
                    worst.iter_mut().zip(&*codes).for_each(|(worst, &code)| *worst = code.max(*worst));
                }
            }
            Method::Reference(programs) => compare(programs, columns, worst),
        }
        if matches!(method, Method::Reference(_)) {
            for (start, block) in
                (0..).step_by(BLOCK).zip(worst.chunks_mut(BLOCK)).filter(|block| is_open(block.1))
            {
                let open = (start..).zip(block).filter(|open| *open.1 == Verdict::Undecided as u8);
                open.for_each(|(lane, code)| *code = alone(lane) as u8);
            }
        }
        // SAFETY: `Verdict` is a byte, and each method only chooses among its codes.
        unsafe { std::slice::from_raw_parts(worst.as_ptr().cast(), lanes) }
    }
}

/// Gives each lane its verdict, or `Undecided` if that takes more than a comparison.
fn compare([quick, thorough]: &mut [Program; 2], columns: &[Column], codes: &mut [u8]) {
    let run = |program: &mut Program, start: usize, codes: &mut [u8]| {
        let lanes = codes.len();
        program.run(
            &Vec::from_iter(columns.iter().map(|column| bytes(column, start, lanes))),
            &mut [codes],
            lanes,
        );
    };
    run(quick, 0, codes);
    for (index, codes) in codes.chunks_mut(BLOCK).enumerate().filter(|block| is_open(block.1)) {
        run(thorough, index * BLOCK, codes);
    }
}
