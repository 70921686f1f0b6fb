//! Refuses a specialization that grows an input or output array over another variable's `Location`.

use ::spirv::{Decoration, ExecutionModel, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::spirv::{Error, Id, Module, Opcode};

/// The number of locations that a value of each type takes.
fn spans(module: &Module) -> FxHashMap<Id, u32> {
    let mut spans: FxHashMap<Id, u32> = FxHashMap::default();
    for words in module.globals.iter().map(|&inst| module.get(inst)) {
        let span_of = |ty: &Id| spans.get(ty).copied().unwrap_or(0);
        let span = match (words.opcode(), module.types.get(words.result()).value) {
            (_, Some(ty)) => (ty.columns() * (ty.rows() * ty.scalar().size()).div_ceil(16)) as u32,
            (Opcode::TypeArray, _) => {
                span_of(&words[2]).saturating_mul(module.types.count(words[1]).unwrap_or(1))
            }
            (Opcode::TypeStruct, _) => words[2..].iter().map(span_of).fold(0, u32::saturating_add),
            _ => continue,
        };
        spans.insert(words.result(), span);
    }
    spans
}

/// `resized` has the types whose size the specialization decided.
pub(super) fn check_locations(module: &Module, resized: &FxHashSet<Id>) -> Result<(), Error> {
    if resized.is_empty() || module.decorated(Decoration::Location).next().is_none() {
        return Ok(());
    }
    let [locations, components, indices] = [Decoration::Location, Decoration::Component, Decoration::Index]
        .map(|kind| FxHashMap::from_iter(module.decorated(kind)));
    let [patches, per_vertex] = [Decoration::Patch, Decoration::PerVertexKHR].map(|kind| {
        let annotations = module.annotations.iter().map(|&inst| module.get(inst));
        let marks = annotations.filter(|words| words.opcode() == Opcode::Decorate && words[2] == kind as u32);
        FxHashSet::from_iter(marks.map(|words| words[1]))
    });
    let spans = spans(module);

    for entry in module.preamble_of(Opcode::EntryPoint) {
        // The name ends with the first word whose last byte is zero, and the interface follows.
        let interface = entry[3..].iter().copied().skip_while(|word| word >> 24 != 0).skip(1);
        let place = |id: Id| {
            let group =
                (*module.def(id).get(3)?, patches.contains(&id), components.get(&id).copied().unwrap_or(0));
            Some((group, indices.get(&id).copied().unwrap_or(0), *locations.get(&id)?, id))
        };
        let mut placed = Vec::from_iter(interface.filter_map(place));
        placed.sort_unstable();
        for (&(group, index, location, id), next) in placed.iter().zip(placed.iter().skip(1)) {
            let (is_input, is_patch) = (group.0 == StorageClass::Input as u32, group.1);
            // Where there is a value for each vertex, the outermost array takes no locations.
            let is_arrayed = match ExecutionModel::from_u32(entry[1]) {
                Some(ExecutionModel::TessellationControl) => !is_patch,
                Some(ExecutionModel::TessellationEvaluation | ExecutionModel::Geometry) => {
                    is_input && !is_patch
                }
                Some(ExecutionModel::MeshEXT | ExecutionModel::MeshNV) => true,
                _ => per_vertex.contains(&id),
            };
            let ty = module.types.pointee(module.type_of(id));
            let ty = if is_arrayed { ty.and_then(|ty| module.types.member(ty, 0)) } else { ty };
            let span =
                ty.filter(|ty| resized.contains(ty)).and_then(|ty| spans.get(&ty)).copied().unwrap_or(0);
            let is_interface = is_input || group.0 == StorageClass::Output as u32;
            if is_interface && (next.0, next.1) == (group, index) && next.3 != id && span > next.2 - location
            {
                let cause =
                    format!("with this specialization it grows over Location {} of %{}", next.2, next.3);
                return Err(module.invalid(module.def_inst(id), cause));
            }
        }
    }
    Ok(())
}
