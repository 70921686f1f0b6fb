//! Which modes and fast-math flags each instruction has.

use ::spirv::FPFastMathMode as Mask;

use super::Assumptions;
use crate::allowed::{Rules, Specials};
use crate::eval::Op;
use crate::ir::Flags;
use crate::number::{Denorm, Rounding, Scalar, Type};
use crate::passes::reflection::ExecutionMode;
use crate::run::Options;

const WIDTHS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];
const SPECIALS: Mask = Mask::NOT_NAN.union(Mask::NOT_INF).union(Mask::NSZ);
const REGROUPS: Mask = Mask::ALLOW_REASSOC.union(Mask::ALLOW_TRANSFORM);
const REARRANGES: Mask = REGROUPS.union(Mask::ALLOW_CONTRACT).union(Mask::ALLOW_RECIP);

/// What decides the ranges of a whole program.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::run) struct Ranging {
    pub rules: Rules,
    /// The `FPFastMathDefault` of each width, if the entry point has any.
    defaults: Option<[Mask; 3]>,
    /// Whether special values are taken to be preserved whatever a mask says.
    is_strict: bool,
    /// Whether no instruction has any error.
    pub is_real: bool,
}

/// An instruction with floats, and what a driver may do with it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::run) struct Description {
    pub op: Op,
    pub types: Vec<Type>,
    pub to: Type,
    pub rules: Rules,
    pub mask: Mask,
    /// Whether its result stands as it is, whatever consumes it: by `NoContraction` or `FPRoundingMode`.
    pub is_fixed: bool,
    /// Whether the specification leaves the order of its operands open, as in a subgroup's sum.
    pub is_unordered: bool,
    /// The operand whose sum or product goes on through it, and whether it is negated on the way.
    pub passed: Option<(usize, bool)>,
    pub is_real: bool,
}

impl Ranging {
    pub fn of_rules(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    #[cfg(feature = "sweep")]
    pub fn real() -> Self {
        Self { is_real: true, ..Self::default() }
    }

    /// `modes` are an entry point's.
    pub fn of_entry(modes: &[ExecutionMode], options: &Options, assumptions: Assumptions) -> Self {
        let Assumptions { specials, standard, maintenance8 } = assumptions;
        let mut ranging = Self::of_rules(Rules { standard, maintenance8, ..Rules::default() });
        ranging.is_strict = specials == Specials::Strict;
        for (index, ty) in WIDTHS.into_iter().enumerate() {
            let declared = ranging.rules.declared_mut(ty).expect("it has modes");
            declared.specials = specials;
            for mode in modes.iter().filter(|mode| mode.operands.first() == Some(&ty.width())) {
                match (&*mode.name, &mode.operands[1..]) {
                    ("RoundingModeRTE", _) => declared.rounding = Some(Rounding::Rte),
                    ("RoundingModeRTZ", _) => declared.rounding = Some(Rounding::Rtz),
                    ("DenormPreserve", _) => declared.denorm = Some(Denorm::Preserve),
                    ("DenormFlushToZero", _) => declared.denorm = Some(Denorm::Flush),
                    ("SignedZeroInfNanPreserve", _) => declared.specials = specials.max(Specials::Preserve),
                    ("FPFastMathDefault", &[mask]) => {
                        ranging.defaults.get_or_insert([Mask::NONE; 3])[index] = Mask::from_bits_retain(mask);
                    }
                    _ => {}
                }
            }
        }
        Self { rules: options.rules(ranging.rules), ..ranging }
    }

    /// The mask of an instruction that has none of its own, on floats of these widths.
    fn default_mask(&self, flags: Flags, op: Op, widths: impl Iterator<Item = usize> + Clone) -> Mask {
        if let Some(defaults) = self.defaults {
            return widths.fold(Mask::NONE, |mask, width| mask | defaults[width]);
        }
        let specials = |width: usize| self.rules.declared(WIDTHS[width]).specials;
        let is_listed = op.row().allowed.preserves_specials || op.is_move();
        let preserves = match widths.map(specials).min() {
            Some(least) => least >= if is_listed { Specials::Preserve } else { Specials::Strict },
            None => (0..WIDTHS.len()).all(|width| specials(width) == Specials::Strict),
        };
        let mut mask = SPECIALS | REARRANGES;
        mask.set(SPECIALS, !preserves);
        mask.set(REARRANGES, !flags.contains(Flags::NO_CONTRACTION));
        mask
    }

    /// `flags` are the instruction's decorations.
    pub fn describe(&self, flags: Flags, op: Op, types: &[Type], to: Type) -> Description {
        let widths =
            types.iter().chain([&to]).filter_map(|ty| WIDTHS.iter().position(|&own| own == ty.scalar()));
        let mut mask = flags.fast_math().unwrap_or_else(|| self.default_mask(flags, op, widths));
        if mask.contains(Mask::FAST) {
            mask = SPECIALS | REARRANGES;
        }
        mask.remove(if self.is_strict { SPECIALS } else { Mask::NONE });
        let mut rules = self.rules;
        rules.saturate |= flags.contains(Flags::SATURATED);
        rules.relaxed |= flags.contains(Flags::RELAXED);
        if let (Some(rounding), Some(declared)) = (flags.rounding(), rules.declared_mut(to.scalar())) {
            declared.rounding = Some(rounding);
        }
        let is_fixed = flags.intersects(Flags::NO_CONTRACTION | Flags::ROUNDING);
        Description {
            op,
            types: types.to_vec(),
            to,
            rules,
            mask,
            is_fixed,
            is_unordered: false,
            passed: None,
            is_real: self.is_real,
        }
    }
}

impl Description {
    pub fn in_any_order(self) -> Self {
        Self { is_unordered: true, is_fixed: false, ..self }
    }

    /// Whether it may be regrouped with the producers of its operands.
    pub fn regroups(&self) -> bool {
        !self.is_real && (self.is_unordered || self.mask.intersects(REGROUPS))
    }

    /// Whether it may take the unrounded results of those producers.
    pub fn contracts(&self) -> bool {
        self.mask.intersects(REGROUPS | Mask::ALLOW_CONTRACT)
    }

    /// Whether its result has the very bits of its operand.
    pub fn only_reinterprets(&self) -> bool {
        use Op::*;
        !self.rules.relaxed && matches!(self.op, Bitcast | BitcastExtractEXT | UnpackDouble2x32)
    }

    /// What [`passed`](Self::passed) is, given the operands that are constant. A driver may drop a factor of 1 or a
    /// term of 0 before it regroups.
    pub fn passed_operand(&self, constants: &[Option<f64>]) -> Option<(usize, bool)> {
        match (self.op, constants) {
            (Op::CopyObject, _) => Some((0, false)),
            _ if !self.regroups() => None,
            (Op::FNegate, _) => Some((0, true)),
            (Op::FMul | Op::FDiv, &[_, Some(factor)]) if factor.abs() == 1.0 => Some((0, factor < 0.0)),
            (Op::FMul, &[Some(factor), _]) if factor.abs() == 1.0 => Some((1, factor < 0.0)),
            (Op::FAdd | Op::FSub, [_, Some(0.0)]) => Some((0, false)),
            (Op::FAdd | Op::FSub, [Some(0.0), _]) => Some((1, self.op == Op::FSub)),
            _ => None,
        }
    }
}
