//! Shrinking a pack that shows a fault.

use std::ops::Range;

use crate::generator::Pack;

/// One program of the pack, without the statements and blocks that the fault does not need.
pub fn reduce(pack: &Pack, mut fails: impl FnMut(&Pack) -> bool) -> Pack {
    let mut singles = pack.programs.iter().map(|program| Pack { programs: vec![program.clone()], ..*pack });
    let Some(mut best) = singles.find(&mut fails) else { return pack.clone() };
    // Backwards, so that a declaration is tried after its uses.
    for first in (0..best.programs[0].lines.len()).rev() {
        let Some(range) = statement_at(&best.programs[0].lines, first) else { continue };
        let mut smaller = best.clone();
        smaller.programs[0].lines.drain(range);
        if fails(&smaller) {
            best = smaller;
        }
    }
    best
}

/// The lines from `first` to where its braces balance; none if it closes a block.
fn statement_at(lines: &[String], first: usize) -> Option<Range<usize>> {
    let mut depth = 0usize;
    for (index, line) in lines.iter().enumerate().skip(first) {
        depth = (depth + line.matches('{').count()).checked_sub(line.matches('}').count())?;
        if depth == 0 {
            return Some(first..index + 1);
        }
    }
    None
}
