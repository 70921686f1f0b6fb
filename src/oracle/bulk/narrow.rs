//! Conversions from 32 bits to bfloat16 and float8, whose results seldom change within a run.

use super::{Columns, Run};
use crate::{
    eval::Op,
    number::{Scalar, Value},
};

/// Fills each of `outputs` with the results of a conversion between these types.
///
/// The inputs of a run have one sign and are in order, with the NaNs last. Rounding is monotonic, so the
/// inputs that share a result are neighbours, and only the places where it changes have to be found.
pub(crate) fn narrow(op: Op, [from, to]: [Scalar; 2], run: Run, outputs: &mut [Columns]) {
    for Columns { controls, results, .. } in outputs {
        let result = |lane| {
            let operand = Value::from_bits(from, u64::from(run.high) << 16 | u64::from(run.low(lane)));
            let results = super::super::evaluate(op, &[operand], Some(to.into()), *controls);
            results[0].component(0).expect("a conversion to a float is always defined")
        };
        let (mut start, last) = (0, result(run.length - 1));
        while start < run.length {
            let bits = result(start);
            let (mut same, mut end) = (if bits == last { run.length - 1 } else { start }, run.length);
            while end - same > 1 {
                let middle = (same + end) / 2;
                *(if result(middle) == bits { &mut same } else { &mut end }) = middle;
            }
            match &mut results[0][start * to.size()..end * to.size()] {
                bytes if to.size() == 1 => bytes.fill(bits as u8),
                bytes => bytes.as_chunks_mut().0.fill((bits as u16).to_le_bytes()),
            }
            start = end;
        }
    }
}
