//! What decorations and other instructions say about an id.

use std::ops::BitOr;

use ::spirv::Decoration;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ids::word_type;
use super::{Error, Id, Inst, Instruction, Limit, Module, Opcode};
use crate::number::Rounding;

word_type! {
    /// Facts about an id. A name or decoration is written out only while its flag is set.
    Flags
}

impl Flags {
    /// An FPRoundingMode decoration, whose direction is in the lowest two bits.
    pub const ROUNDING: Self = Self(1 << 2);
    pub const NO_SIGNED_WRAP: Self = Self(1 << 3);
    pub const NO_UNSIGNED_WRAP: Self = Self(1 << 4);
    pub const NO_CONTRACTION: Self = Self(1 << 5);
    pub const FAST_MATH: Self = Self(1 << 6);
    pub const RELAXED: Self = Self(1 << 7);
    pub const SPEC_ID: Self = Self(1 << 8);
    /// BuiltIn or LinkageAttributes: something outside the module looks for it.
    pub const EXPOSED: Self = Self(1 << 9);
    pub const VOLATILE: Self = Self(1 << 10);
    /// Any other decoration.
    pub const DECORATED: Self = Self(1 << 11);
    pub const NAMED: Self = Self(1 << 12);
    /// It appears among words that may be ids or literals, so that its uses cannot be rewritten.
    pub const PINNED: Self = Self(1 << 13);
    /// It is defined inside a function.
    pub const LOCAL: Self = Self(1 << 14);
    pub const TYPE: Self = Self(1 << 15);
    /// The import of GLSL.std.450.
    pub const GLSL: Self = Self(1 << 16);
    /// The import of any non-semantic instruction set.
    pub const NON_SEMANTIC: Self = Self(1 << 17);
    /// The import of NonSemantic.Shader.DebugInfo.
    pub const DEBUG_INFO: Self = Self(1 << 18);
    /// It is part of the output.
    pub const LIVE: Self = Self(1 << 19);
    /// A constant that depends on a specialization constant which has been fixed.
    pub const SPECIALIZED: Self = Self(1 << 20);
    /// A constant that depends on a value from the caller.
    pub const GIVEN: Self = Self(1 << 21);
    /// An instruction that pins it is part of the output.
    pub const STILL_PINNED: Self = Self(1 << 22);
    pub const FUNCTION: Self = Self(1 << 23);
    /// Its definition is part of the output.
    pub const KEPT: Self = Self(1 << 24);
    /// Its definition names a function that comes later.
    pub const NAMES_FUNCTION: Self = Self(1 << 25);

    /// The decorations that only say how an instruction computes.
    pub const ARITHMETIC: Self = Self(0xff);
    /// Every decoration, and the name.
    pub const ANNOTATIONS: Self = Self(0x1fff);

    /// Whether any of `flags` is set.
    #[inline]
    pub fn any(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    #[inline]
    pub fn only(self, flags: Self) -> Self {
        Self(self.0 & flags.0)
    }

    #[inline]
    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }

    pub fn rounding(self) -> Option<Rounding> {
        self.any(Self::ROUNDING).then(|| Rounding::ALL[self.0 as usize & 3])
    }

    /// The flag that stands for a name or an annotation of the id in its first operand.
    #[inline]
    pub fn of(instruction: Instruction<'_>) -> Option<Self> {
        Some(match instruction.opcode() {
            Opcode::Name | Opcode::MemberName => Self::NAMED,
            Opcode::Decorate => match Decoration::from_u32(instruction[2]) {
                Some(Decoration::FPRoundingMode) => Self::ROUNDING,
                Some(Decoration::NoSignedWrap) => Self::NO_SIGNED_WRAP,
                Some(Decoration::NoUnsignedWrap) => Self::NO_UNSIGNED_WRAP,
                Some(Decoration::NoContraction) => Self::NO_CONTRACTION,
                Some(Decoration::FPFastMathMode) => Self::FAST_MATH,
                Some(Decoration::RelaxedPrecision) => Self::RELAXED,
                Some(Decoration::SpecId) => Self::SPEC_ID,
                Some(Decoration::BuiltIn | Decoration::LinkageAttributes) => Self::EXPOSED,
                Some(Decoration::Volatile) => Self::VOLATILE,
                _ => Self::DECORATED,
            },
            opcode if opcode.is_annotation() => Self::DECORATED,
            _ => return None,
        })
    }
}

impl BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Module {
    /// Sets the flags that the names and annotations call for.
    pub(super) fn read_annotations(&mut self) -> Result<(), Error> {
        let grouping = [Opcode::DecorationGroup, Opcode::GroupDecorate, Opcode::GroupMemberDecorate];
        if self.annotations.iter().any(|&inst| grouping.contains(&self.get(inst).opcode())) {
            self.flatten_groups()?;
        }
        for index in 0..self.preamble.len() + self.annotations.len() {
            let inst =
                *self.preamble.get(index).unwrap_or_else(|| &self.annotations[index - self.preamble.len()]);
            let instruction = self.get(inst);
            let Some(mut flag) = Flags::of(instruction) else { continue };
            if flag.any(Flags::ROUNDING | Flags::SPEC_ID | Flags::FAST_MATH) && instruction.len() < 4 {
                return Err(self.invalid(inst, "the decoration lacks its operand"));
            }
            if flag == Flags::ROUNDING {
                flag.0 |= instruction[3] & 3;
            }
            let target = instruction[1];
            if instruction.opcode() == Opcode::MemberDecorate && instruction[3] == Decoration::Volatile as u32
            {
                flag = flag | Flags::VOLATILE;
            }
            self.set_flags(target, flag);
            self.decorations_used = self.decorations_used | flag;
        }
        Ok(())
    }

    /// Replaces decoration groups by plain decorations of their targets.
    fn flatten_groups(&mut self) -> Result<(), Error> {
        let mut groups: FxHashMap<Id, Vec<Inst>> = FxHashMap::default();
        let mut applied = 0;
        for inst in std::mem::take(&mut self.annotations) {
            let instruction = self.get(inst);
            let width = match instruction.opcode() {
                // It goes in the end, like any declaration that nothing uses.
                Opcode::DecorationGroup => {
                    self.annotations.push(inst);
                    continue;
                }
                Opcode::GroupDecorate => 1,
                Opcode::GroupMemberDecorate => 2,
                _ if Flags::of(instruction).is_some()
                    && self.def(instruction[1]).opcode() == Opcode::DecorationGroup =>
                {
                    groups.entry(instruction[1]).or_default().push(inst);
                    continue;
                }
                _ => {
                    self.annotations.push(inst);
                    continue;
                }
            };
            if self.def(instruction[1]).opcode() != Opcode::DecorationGroup {
                return Err(self.invalid(inst, format!("%{} is not a decoration group", instruction[1])));
            }
            let (decorations, targets) = (groups.get(&instruction[1]), instruction[2..].to_vec());
            for target in targets.chunks_exact(width) {
                if !(1..self.bound).contains(&target[0]) {
                    return Err(self.invalid(inst, format!("%{} is never defined", target[0])));
                }
                for &decoration in decorations.into_iter().flatten() {
                    let decoration = self.get(decoration);
                    let opcode = match (width, decoration.opcode()) {
                        (1, opcode) => opcode,
                        (_, Opcode::DecorateString) => Opcode::MemberDecorateString,
                        _ => Opcode::MemberDecorate,
                    };
                    let operands = [target, &decoration[2..]].concat();
                    if operands.len() <= width || decoration.len() == 0xffff {
                        return Err(self.invalid(inst, "the group holds a malformed decoration"));
                    }
                    applied += operands.len().div_ceil(8);
                    Limit::GroupDecorations.check(applied)?;
                    let copy = self.add(opcode, &operands);
                    self.annotations.push(copy);
                }
            }
        }
        // Groups may repeat a decoration, which plain instructions may not.
        let mut seen = FxHashSet::default();
        let first = self.annotations.iter().copied().filter(|&inst| seen.insert(self.get(inst).tail(0)));
        self.annotations = first.collect();
        Ok(())
    }

    /// Every `OpDecorate` of one kind, as its target and its first operand.
    pub fn decorated(&self, kind: Decoration) -> impl Iterator<Item = (Id, u32)> {
        self.annotations.iter().filter_map(move |&inst| match self.get(inst) {
            words if words.opcode() == Opcode::Decorate && words[2] == kind as u32 => {
                Some((words[1], *words.get(3)?))
            }
            _ => None,
        })
    }

    /// The debug names, with their targets.
    pub fn names(&self) -> impl Iterator<Item = (Id, String)> {
        self.preamble_of(Opcode::Name).map(|name| (name[1], super::read_string(&name[2..])))
    }
}
