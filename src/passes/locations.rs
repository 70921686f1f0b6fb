//! Refuses a specialization that grows an input or output array over the next `Location`.

use ::spirv::{Decoration, ExecutionModel, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::Module;
use crate::spirv::{Error, Id, Opcode};

/// The number of locations that a value of each type takes.
fn spans(module: &Module) -> FxHashMap<Id, u32> {
    let mut spans: FxHashMap<Id, u32> = FxHashMap::default();
    for words in module.input.binary.globals.iter().map(|&at| module.input.binary.get(at)) {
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

/// A variable, or a member of a block, that has a `Location`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Placed {
    /// The storage class, `Patch`, `Component` and `Index`. Only those that agree in all are sure to collide.
    space: [u32; 4],
    location: u32,
    variable: Id,
    ty: Id,
}

/// The decorations of variables and members that say where they lie, by target and kind.
struct Decorations(FxHashMap<(Id, Option<u32>, u32), u32>);

impl Decorations {
    fn new(module: &Module) -> Self {
        let entries =
            module.input.binary.annotations.iter().map(|&at| module.input.binary.get(at)).filter_map(
                |words| {
                    let (member, rest) = match words.opcode() {
                        Opcode::Decorate => (None, &words[2..]),
                        Opcode::MemberDecorate => (Some(words[2]), &words[3..]),
                        _ => return None,
                    };
                    Some(((words[1], member, *rest.first()?), rest.get(1).copied().unwrap_or(1)))
                },
            );
        Self(entries.collect())
    }

    /// The decoration's operand, or 1 if it has none.
    fn get(&self, target: Id, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.0.get(&(target, member, kind as u32)).copied()
    }

    /// What an interface variable places: itself, or those members of its block that have a `Location`.
    fn place(&self, module: &Module, model: u32, variable: Id) -> Option<Vec<Placed>> {
        let class = *module.input.binary.definition(variable).get(3)?;
        let is_input = class == StorageClass::Input as u32;
        let mut ty = module
            .types
            .pointer(module.input.binary.definition(variable).ty())
            .map(|pointer| pointer.1)
            .filter(|_| is_input || class == StorageClass::Output as u32)?;
        let is_patch = self.get(variable, None, Decoration::Patch).is_some();
        // Where there is a value for each vertex, the outermost array takes no locations.
        let is_arrayed = match ExecutionModel::from_u32(model)? {
            ExecutionModel::TessellationControl => !is_patch,
            ExecutionModel::TessellationEvaluation | ExecutionModel::Geometry => is_input && !is_patch,
            ExecutionModel::MeshEXT | ExecutionModel::MeshNV => true,
            _ => self.get(variable, None, Decoration::PerVertexKHR).is_some(),
        };
        if is_arrayed && module.input.binary.definition(ty).opcode() == Opcode::TypeArray {
            ty = module.input.binary.definition(ty)[2];
        }
        let placed = |target, member, ty| {
            let [component, index] = [Decoration::Component, Decoration::Index]
                .map(|kind| self.get(target, member, kind).unwrap_or(0));
            let location = self.get(target, member, Decoration::Location)?;
            Some(Placed { space: [class, is_patch.into(), component, index], location, variable, ty })
        };
        let members = if module.input.binary.definition(ty).opcode() == Opcode::TypeStruct {
            module.input.binary.definition(ty)[2..].to_vec()
        } else {
            Vec::new()
        };
        let members =
            members.into_iter().zip(0..).filter_map(|(member, index)| placed(ty, Some(index), member));
        Some(placed(variable, None, ty).map_or_else(|| members.collect(), |whole| vec![whole]))
    }
}

/// `resized` has the types whose size the specialization decided.
pub(super) fn check_locations(module: &Module, resized: &FxHashSet<Id>) -> Result<(), Error> {
    let is_graphics = |model| model != ExecutionModel::GLCompute as u32;
    if resized.is_empty()
        || !module.input.binary.preamble_of(Opcode::EntryPoint).any(|entry| is_graphics(entry[1]))
    {
        return Ok(());
    }
    let (decorations, spans) = (Decorations::new(module), spans(module));
    for entry in module.input.binary.preamble_of(Opcode::EntryPoint) {
        let interface = module.input.binary.uses(entry).skip(1).map(|position| entry[position]);
        let mut placed =
            Vec::from_iter(interface.filter_map(|id| decorations.place(module, entry[1], id)).flatten());
        placed.sort_unstable();
        placed.dedup();
        for (first, next) in placed.iter().zip(placed.iter().skip(1)) {
            let span = spans.get(&first.ty).filter(|_| resized.contains(&first.ty));
            if first.space == next.space && span.is_some_and(|&span| span > next.location - first.location) {
                let cause = format!("with this specialization it grows over Location {}", next.location);
                return Err(module
                    .input
                    .binary
                    .invalid(module.input.binary.defined_at(first.variable), cause));
            }
        }
    }
    Ok(())
}
