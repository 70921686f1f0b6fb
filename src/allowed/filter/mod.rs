//! Settles in SIMD the lanes whose verdict needs no set of results: those that equal one of the
//! evaluators' own values, or are well within a bound. It is recorded as a program of rows.

mod logic;
mod near;
mod plan;
mod tame;

use plan::Plan;
use tame::Cells;

use super::Verdict;
use super::format::Format;
use super::instruction::Instruction;
use super::terms::Terms;
use crate::eval::Column;
use crate::eval::program::Program;

/// The lanes that the thorough program takes at a time.
const BLOCK: usize = 1024;

/// Programs for one component of a componentwise row, or for the whole of another.
#[derive(Clone)]
pub struct Filter {
    /// The quick program, for every lane, and the thorough one, for the blocks that it leaves open.
    /// Absent if no lane can be settled so.
    programs: Option<[Program; 2]>,
    cells: Option<Cells>,
    /// Whether each lane is in a tame cell.
    tame: Vec<u8>,
    /// The verdicts on one component.
    codes: Vec<u8>,
    /// The verdicts on whole cases. Every byte is the code of a verdict.
    worst: Vec<u8>,
}

/// Whether any lane is still undecided.
pub fn has_open_lanes(verdicts: &[Verdict]) -> bool {
    is_open(bytemuck::cast_slice(verdicts))
}

fn is_open(codes: &[u8]) -> bool {
    codes.iter().fold(0, |any, code| any | code) > Verdict::Allowed as u8
}

impl Filter {
    pub fn new(instruction: &Instruction, terms: &Terms) -> Self {
        let Instruction { instance, signature, .. } = instruction;
        let format = Format::of(signature.results[0].scalar()).filter(|_| instruction.is_inherited());
        let cells = format.and_then(|format| Cells::new(format, signature.operands.len()));
        let programs = (instance.form.componentwise || !instruction.is_inherited())
            .then(|| [false, true].map(|is_thorough| Plan::new(instruction, terms, is_thorough).program()));
        Self { programs, cells, tame: Vec::new(), codes: Vec::new(), worst: Vec::new() }
    }

    /// Gives each lane of the operand and result columns its verdict, or `Undecided` if that takes
    /// more work.
    pub fn run(
        &mut self,
        instruction: &Instruction,
        terms: &Terms,
        columns: [&[Column]; 2],
    ) -> &mut [Verdict] {
        let (signature, lanes) = (&instruction.signature, columns[0][0].lanes());
        [&mut self.tame, &mut self.codes, &mut self.worst]
            .into_iter()
            .for_each(|bytes| bytes.resize(lanes, 0));
        let componentwise = instruction.instance.form.componentwise;
        for component in 0..if componentwise { signature.results[0].components() } else { 1 } {
            let mut inputs = columns.concat();
            if componentwise {
                let types = signature.operands.iter().chain(&signature.results);
                let starts =
                    types.scan(0, |start, ty| Some((std::mem::replace(start, *start + ty.components()), ty)));
                inputs = starts.map(|(start, ty)| inputs[start + component % ty.components()]).collect();
            }
            self.run_component(instruction, terms, inputs);
            if component == 0 {
                std::mem::swap(&mut self.worst, &mut self.codes);
            } else {
                self.worst.iter_mut().zip(&self.codes).for_each(|(worst, &code)| *worst = code.max(*worst));
            }
        }
        // SAFETY: `Verdict` is a byte, and the programs only choose among its codes.
        unsafe { std::slice::from_raw_parts_mut(self.worst.as_mut_ptr().cast(), lanes) }
    }

    fn run_component(&mut self, instruction: &Instruction, terms: &Terms, inputs: Vec<Column>) {
        let Some([quick, thorough]) = &mut self.programs else {
            return self.codes.fill(Verdict::Undecided as u8);
        };
        if let Some(cells) = &mut self.cells {
            cells.mark(
                &instruction.graph,
                terms,
                &inputs[..instruction.signature.operands.len()],
                &mut self.tame,
            );
        }
        let inputs: Vec<_> =
            inputs.into_iter().chain([Column::from(&self.tame[..])]).take(quick.inputs.len()).collect();
        let run = |program: &mut Program, start: usize, codes: &mut [u8]| {
            let lanes = codes.len();
            let bytes = inputs
                .iter()
                .map(|column| &column.bytes()[start * column.ty().size()..][..lanes * column.ty().size()]);
            program.run(&Vec::from_iter(bytes), &mut [codes], lanes);
        };
        run(quick, 0, &mut self.codes);
        for (index, codes) in self.codes.chunks_mut(BLOCK).enumerate().filter(|block| is_open(block.1)) {
            run(thorough, index * BLOCK, codes);
        }
    }
}
