//! Keeps `OpSetMeshOutputsEXT` valid when a count has become a constant above the declared maximum.
//!
//! Such a count is harmless in code that never runs, yet a module may not hold it as a constant.
//! A copy of the constant is allowed.

use ::spirv::ExecutionMode;

use super::Folder;
use crate::spirv::{Body, Module, Opcode};

/// The least that any entry point allows of vertices, and of primitives.
pub(super) struct MeshLimits([Option<u32>; 2]);

impl MeshLimits {
    pub fn new(module: &Module) -> Self {
        let least = |mode: ExecutionMode| {
            let declared = module.preamble_of(Opcode::ExecutionMode).filter(|words| words[2] == mode as u32);
            declared.filter_map(|words| words.get(3).copied()).min()
        };
        Self([least(ExecutionMode::OutputVertices), least(ExecutionMode::OutputPrimitivesEXT)])
    }

    pub fn copy_excessive_counts(&self, folder: &mut Folder<'_>, body: &mut Body) {
        let [Some(vertices), Some(primitives)] = self.0 else { return };
        for inst in std::mem::take(body) {
            for (position, most) in [(1, vertices), (2, primitives)] {
                let words = folder.module.get(inst);
                if let (Opcode::SetMeshOutputsEXT, Some(&count)) = (words.opcode(), words.get(position))
                    && folder.bits(count).is_some_and(|count| count > u64::from(most))
                {
                    let ty = folder.module.type_of(count);
                    let copy = folder.module.fresh_id(ty);
                    body.push(folder.module.add(Opcode::CopyObject, &[ty, copy, count]));
                    folder.module.words_mut(inst)[position] = copy;
                }
            }
            body.push(inst);
        }
    }
}
