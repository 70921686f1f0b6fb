//! Which fast-math flags an instruction has.

use ::spirv::{ExecutionMode, FPFastMathMode};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Flags, Module};
use crate::number::Scalar;

const TYPES: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];

/// For each float type, the flags that an undecorated instruction has under every entry point.
#[derive(Debug)]
pub(super) struct FastMath([FPFastMathMode; 3]);

impl FastMath {
    /// What holds whoever calls a function.
    pub const NONE: Self = Self([FPFastMathMode::NONE; 3]);

    pub fn new(module: &Module) -> Self {
        let input = &module.input;
        if input.functions.iter().any(|function| input.flags(function.id).contains(Flags::EXPOSED)) {
            return Self::NONE;
        }
        let mut defaults = FxHashMap::default();
        for &[entry, ty, mask] in &input.fast_math_defaults {
            let mask = module.constants.bits(module.resolve(mask)).unwrap_or(0) as u32;
            let all = defaults.entry(entry).or_insert(Self::NONE);
            index(module.types.scalar(ty))
                .inspect(|&index| all.0[index] = expand(FPFastMathMode::from_bits_retain(mask)));
        }
        let modes = input.execution_modes.iter().map(|&at| input.binary.get(at));
        let modes = modes.filter(|words| words[2] == ExecutionMode::SignedZeroInfNanPreserve as u32);
        let preserved: FxHashSet<_> = modes.filter_map(|words| Some((words[1], *words.get(3)?))).collect();
        let agreed = |index: usize| {
            // Vulkan grants everything to an entry point that asks for nothing.
            let of_entry = |(_, entry)| match defaults.get(&entry) {
                Some(declared) => declared.0[index],
                None if preserved.contains(&(entry, TYPES[index].width())) => FPFastMathMode::NONE,
                None => FPFastMathMode::all(),
            };
            input.binary.entry_points().map(of_entry).reduce(|a, b| a & b).unwrap_or(FPFastMathMode::NONE)
        };
        Self(std::array::from_fn(agreed))
    }

    /// The flags of an instruction with these decorations, on operands of type `ty`.
    pub fn of(&self, decorations: Flags, ty: Scalar) -> FPFastMathMode {
        let default = index(Some(ty)).map_or(FPFastMathMode::NONE, |index| self.0[index]);
        decorations.fast_math().map_or(default, expand)
    }
}

fn index(ty: Option<Scalar>) -> Option<usize> {
    TYPES.iter().position(|&listed| Some(listed) == ty)
}

fn expand(flags: FPFastMathMode) -> FPFastMathMode {
    if flags.contains(FPFastMathMode::FAST) { FPFastMathMode::all() } else { flags }
}
