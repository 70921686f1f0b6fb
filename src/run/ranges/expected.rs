//! What a dispatch may leave in its buffers.

use std::fmt;

use super::verdict::{Case, Collector, bits_of};
use super::{Blame, Judgement, Output, REARRANGED};
use crate::allowed::range::{Loss, Range};
use crate::ir::Module;
use crate::number::{Scalar, environment};
use crate::passes::Source;
use crate::run::interface::Interface;
use crate::run::machine::{Cells, Content};
use crate::run::program::Program;
use crate::run::schedule::{coordinates, global_id};
use crate::run::{Binding, Error, Instruction};

/// The bytes that are first looked at together.
const BLOCK: usize = 1024;

/// The reference's bytes and the range of each scalar that a dispatch stores. [`Kernel::expect`] gives it.
///
/// [`Kernel::expect`]: crate::run::Kernel::expect
pub struct Expected<'a> {
    pub(in crate::run) module: &'a Module,
    pub(in crate::run) interface: &'a Interface,
    pub(in crate::run) program: Program,
    /// The size of a workgroup, and their number.
    pub(in crate::run) sizes: [[u32; 3]; 2],
    pub(in crate::run) buffers: Vec<(Cells, &'a [u8], &'a [Binding])>,
    /// Whether a branch or an address depends on a value that a driver may compute in more ways than its range covers.
    pub(in crate::run) is_rearranged: bool,
}

impl fmt::Debug for Expected<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Expected").field("buffers", &self.buffers.len()).finish_non_exhaustive()
    }
}

impl Expected<'_> {
    /// Whether the dispatch may change the buffer with this index.
    pub fn is_written(&self, buffer: usize) -> bool {
        self.buffers.get(buffer).is_some_and(|buffer| buffer.0.is_written())
    }

    /// Judges what a driver left in the buffer with this index, and describes at most `examples` scalars of each
    /// kind. Bytes that nothing stores must be as they were, and are counted only if they are not. `ty` is the type of
    /// the buffer's scalars, if it is known, for messages.
    ///
    /// # Errors
    /// If there is no such buffer, or `result` has another size.
    pub fn judge(
        &self,
        buffer: usize,
        result: &[u8],
        ty: Option<Scalar>,
        examples: usize,
    ) -> Result<Judgement, Error> {
        let (cells, reference, bindings) =
            self.buffers.get(buffer).ok_or_else(|| Error::Input(format!("there is no buffer {buffer}")))?;
        if result.len() != reference.len() {
            return Err(Error::Input(format!(
                "the result has {} bytes, and its buffer {}",
                result.len(),
                reference.len()
            )));
        }
        let mut collector = Collector::new(examples);
        let marks = if self.is_rearranged { REARRANGED } else { 0 };
        environment::with_defaults(|| {
            let mut at = 0;
            while at < result.len() {
                let block = at..result.len().min(at + BLOCK);
                match at.is_multiple_of(BLOCK).then(|| cells.passed(at, block.len())).flatten() {
                    Some(count) if count > 0 || result[block.clone()] == reference[block.clone()] => {
                        collector.allow(count);
                        at = block.end;
                        continue;
                    }
                    _ => {}
                }
                if let Some(size) = cells.passed_at(at) {
                    collector.allow(1);
                    at += size;
                    continue;
                }
                let (stored, content) = cells.at(at, result.len() - at);
                let size = stored.size();
                let [own, wanted] = [result, reference].map(|bytes| bits_of(&bytes[at..at + size]));
                let shown = ty.filter(|ty| {
                    ty.size() == size && (ty.signless() == stored || content == Content::Unwritten)
                });
                let (offset, ty) = (at, shown.unwrap_or(stored));
                at += size;
                let mut range = match content {
                    Content::Unwritten if own == wanted => continue,
                    Content::Passed | Content::Exact if content == Content::Passed || own == wanted => {
                        collector.allow(1);
                        continue;
                    }
                    Content::Range(range) => range,
                    _ => Range::of_bits(ty, wanted),
                };
                if !range.is_lost() && range.covers(Range::of_bits_on_host(ty, own)) {
                    collector.allow(1);
                    continue;
                }
                range = cells.doubt.filter(|_| !range.is_lost()).map_or(range.marked(marks), Range::anything);
                collector.add(Case { at: offset, ty, range, result: own, reference: wanted });
            }
        });
        Ok(collector
            .finish(|loss| self.blame(loss), |case, output| self.place(cells, bindings, case, output)))
    }

    fn blame(&self, loss: Loss) -> Blame {
        Blame::new(
            &self.program,
            loss,
            Instruction::new(self.module, &self.program.sites[loss.tag as usize].inst),
        )
    }

    fn place(&self, cells: &Cells, bindings: &[Binding], case: &Case, output: Output) -> Output {
        let ([size, groups], writer) = (self.sizes, cells.writer(case.at));
        let each = size.iter().map(|&length| u64::from(length)).product::<u64>();
        let invocation =
            |index| global_id(coordinates(index / each, groups), size, coordinates(index % each, size));
        let source =
            writer.and_then(|(step, _)| Source::of(self.module, &self.program.sites[step as usize].inst));
        Output {
            element: (case.at / case.ty.size()) as u64,
            offset: Some(case.at as u64),
            member: bindings
                .iter()
                .find_map(|&binding| self.interface.name_at(binding, case.at as u64, case.ty)),
            invocation: writer.map(|(_, index)| invocation(index)),
            source: source.map(|source| source.to_string()),
            ..output
        }
    }
}
