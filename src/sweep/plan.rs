//! Which sweeps there are, and the inputs of each.

use std::{fmt, ops::Range};

use super::space::{SAMPLE_BITS, Space};
use crate::{
    eval::{Affected, Op},
    number::{Controls, Denorm, Mode, Rounding, Scalar, Type, Undefined, Value},
};

/// The number of consecutive inputs that are digested together.
pub const SEGMENT: usize = 4096;

/// One scalar instance of an opcode under one set of controls.
///
/// Its inputs are numbered. A unary input's number is the operand's bits, and a binary one's is
/// `a << 16 | b`. Larger input spaces are sampled.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// The opcode.
    pub op: Op,
    /// The operands' types. Unsigned integers stand for both signs.
    pub operands: Vec<Scalar>,
    /// The results' types.
    pub results: Vec<Scalar>,
    /// One mode for all widths, and the decorations.
    pub controls: Controls,
    /// The parts of the mode that matter. This sweep stands for every value of the others.
    pub affected: Affected,
}

/// Every sweep: the scalar opcodes whose operands all have 16 bits, conversions to f16,
/// `QuantizeToF16`, and the conversions from up to 32 bits that take or give a narrow format, each
/// under all controls that affect it. Those of one instance are neighbours.
pub fn plan() -> Vec<Sweep> {
    let scalars = |types: &[Type]| -> Option<Vec<_>> {
        types.iter().map(|ty| (ty.components() == 1).then_some(ty.scalar())).collect()
    };
    let mut sweeps = Vec::new();
    for &op in Op::ALL.iter().filter(|op| !op.is_move()) {
        for signature in op.signatures() {
            let Some((operands, results)) = scalars(&signature.operands).zip(scalars(&signature.results))
            else {
                continue;
            };
            let to_f16 = (operands.len() == 1 && results == [Scalar::F16]) || op.rounds_through_f16();
            let is_planned = match operands.iter().chain(&results).any(|ty| ty.is_narrow()) {
                true => operands.len() == 1 && operands[0].width() <= 32,
                false => to_f16 || operands.iter().all(|ty| ty.width() == 16),
            };
            if is_planned {
                let can_saturate = op.can_saturate(results[0]);
                let affected = op.is_affected_by(&signature);
                let sweep = Sweep { op, operands, results, controls: Controls::default(), affected };
                sweeps.extend(
                    variants(op, affected, can_saturate).map(|controls| Sweep { controls, ..sweep.clone() }),
                );
            }
        }
    }
    sweeps
}

fn variants(op: Op, affected: Affected, can_saturate: bool) -> impl Iterator<Item = Controls> {
    let modes = Mode::all().filter(move |mode| {
        (affected.rounding || mode.rounding == Rounding::Rte)
            && (affected.denorm || mode.denorm == Denorm::Preserve)
    });
    let [signed, unsigned] = [Undefined::SignedWrap, Undefined::UnsignedWrap]
        .map(|wrap| op.undefined_cases().any(|case| case == wrap));
    let modes = modes.map(Controls::from);
    let saturated =
        modes.clone().filter(move |_| can_saturate).map(|controls| Controls { saturate: true, ..controls });
    modes
        .chain(saturated)
        .chain(signed.then(|| Controls { no_signed_wrap: true, ..Controls::default() }))
        .chain(unsigned.then(|| Controls { no_unsigned_wrap: true, ..Controls::default() }))
}

impl Sweep {
    /// Whether it visits a structured sample and not every input.
    #[inline]
    pub fn is_sampled(&self) -> bool {
        !matches!(self.operands[..], [Scalar::F32])
            && !self.results[0].is_narrow()
            && (self.operands.len() > 2 || self.operands[0].width() > 16)
    }

    /// The number of inputs.
    pub fn inputs(&self) -> u64 {
        if self.is_sampled() {
            1 << SAMPLE_BITS
        } else {
            1 << self.operands.iter().map(|ty| ty.width()).sum::<u32>()
        }
    }

    /// The number of digests: 64 for 2^32 inputs, and one for fewer.
    pub fn blocks(&self) -> usize {
        if self.inputs() == 1 << 32 { 64 } else { 1 }
    }

    /// The segments of a block. Segment `s` starts at input `s * SEGMENT`.
    ///
    /// The inputs of an operand of up to 8 bits repeat to fill one segment.
    pub fn segments(&self, block: usize) -> Range<u32> {
        let count = self.inputs().div_ceil(SEGMENT as u64) as u32 / self.blocks() as u32;
        block as u32 * count..(block as u32 + 1) * count
    }

    /// Its inputs.
    pub(super) fn space(&self) -> Space {
        if self.is_sampled() { Space::structured(&self.operands) } else { Space::whole(&self.operands) }
    }

    /// The operands of one input.
    pub fn input(&self, index: u32) -> Vec<Value> {
        let bits = self.space().input(index.into());
        self.operands.iter().zip(bits).map(|(&ty, bits)| Value::from_bits(ty, bits)).collect()
    }

    /// Writes operand `position` of a segment's inputs, little-endian, into `SEGMENT` times its size in bytes.
    ///
    /// # Panics
    /// If the column has another length.
    #[inline(always)]
    pub fn fill(&self, position: usize, segment: u32, column: &mut [u8]) {
        assert_eq!(column.len(), SEGMENT * self.operands[position].size(), "a column holds one segment");
        self.space().fill(position, u64::from(segment) * SEGMENT as u64, column);
    }
}

/// The name under which its digests are stored, such as `FAdd(f16, f16) -> f16 rtz flush`.
impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: &[Scalar]| types.iter().map(Scalar::to_string).collect::<Vec<_>>().join(", ");
        let mut name = format!("{}({}) -> {}", self.op, list(&self.operands), list(&self.results));
        let Controls { f16: mode, no_signed_wrap, no_unsigned_wrap, saturate, .. } = self.controls;
        for (applies, word) in [
            (self.affected.rounding, mode.rounding.to_string().as_str()),
            (self.affected.denorm, &mode.denorm.to_string()),
            (no_signed_wrap, "NoSignedWrap"),
            (no_unsigned_wrap, "NoUnsignedWrap"),
            (saturate, "saturate"),
        ] {
            if applies {
                name = format!("{name} {word}");
            }
        }
        f.pad(&name)
    }
}
