//! Settles in SIMD the lanes whose verdict needs no set of results: those that equal one of the
//! evaluators' own values, or are well within a bound. It is recorded as a program of rows.

mod logic;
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

/// A program for one component of a componentwise row, or for the whole of another.
#[derive(Clone)]
pub struct Filter {
    /// Absent if no lane can be settled so.
    program: Option<Program>,
    cells: Option<Cells>,
    tame: Vec<u8>,
    codes: Vec<u8>,
}

impl Filter {
    pub fn new(instruction: &Instruction, terms: &Terms) -> Self {
        let Instruction { instance, signature, .. } = instruction;
        let format = Format::of(signature.results[0].scalar());
        let cells = format
            .filter(|_| instruction.is_inherited())
            .and_then(|format| Cells::new(format, signature.operands.len()));
        let program = (instance.form.componentwise || !instruction.is_inherited())
            .then(|| Plan::new(instruction, terms).program());
        Self { program, cells, tame: Vec::new(), codes: Vec::new() }
    }

    /// Gives each lane its verdict, or `Undecided` if that takes more work.
    pub fn run(
        &mut self,
        instruction: &Instruction,
        terms: &Terms,
        columns: [&[Column]; 2],
        verdicts: &mut Vec<Verdict>,
    ) {
        let (signature, lanes) = (&instruction.signature, columns[0][0].lanes());
        verdicts.clear();
        let Some(program) = &mut self.program else { return verdicts.resize(lanes, Verdict::Undecided) };
        verdicts.resize(lanes, Verdict::Unconstrained);
        self.codes.resize(lanes, 0);
        self.tame.resize(lanes, 0);
        let componentwise = instruction.instance.form.componentwise;
        for component in 0..if componentwise { signature.results[0].components() } else { 1 } {
            let mut inputs = columns.concat();
            if componentwise {
                let types = signature.operands.iter().chain(&signature.results);
                let starts =
                    types.scan(0, |start, ty| Some((std::mem::replace(start, *start + ty.components()), ty)));
                inputs = starts.map(|(start, ty)| inputs[start + component % ty.components()]).collect();
            }
            if let Some(cells) = &mut self.cells {
                cells.mark(&instruction.graph, terms, &inputs[..signature.operands.len()], &mut self.tame);
            }
            let bytes: Vec<_> = inputs.iter().map(Column::bytes).chain([&self.tame[..]]).collect();
            program.run(&bytes[..program.inputs.len()], &mut [&mut self.codes], lanes);
            for (verdict, &code) in verdicts.iter_mut().zip(&self.codes) {
                *verdict = match code.max(*verdict as u8) {
                    0 => Verdict::Unconstrained,
                    1 => Verdict::Allowed,
                    _ => Verdict::Undecided,
                };
            }
        }
    }
}
