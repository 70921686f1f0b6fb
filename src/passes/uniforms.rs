//! The members of uniform and push-constant blocks that the caller has fixed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::places::{Finder, Miss, Path};
use super::variables::Globals;
use super::{Place, Uniform};
use crate::ir::{Constant, Module, Shape};
use crate::number::{Component, Type, Value};
use crate::spirv::{Error, Id};

#[derive(Debug, Default)]
pub(super) struct Uniforms {
    /// For each block's variable, the parts that are fixed.
    fixed: FxHashMap<Id, FxHashMap<Path, Constant>>,
    found: FxHashSet<Place>,
    /// Each index into an array whose length waits for specialization, with that array's type.
    unchecked: Vec<(Place, Id, u32)>,
}

impl Uniforms {
    pub fn new(
        module: &mut Module,
        globals: &Globals,
        uniforms: &[Uniform],
        ignore_absent: bool,
    ) -> Result<Self, Error> {
        let mut all = Self::default();
        if uniforms.is_empty() {
            return Ok(all);
        }
        let finder = Finder::new(module, globals);
        let mut components: FxHashMap<(Id, Path), Component> = FxHashMap::default();
        // The scalars, vectors and matrices on the way to each place.
        let mut parts = Vec::new();
        for Uniform { place, value } in uniforms {
            let refuse = |cause: String| Error::Value { key: format!("the uniform {place}"), cause };
            let found = match finder.find(place, value) {
                Ok(found) => found,
                Err(Miss::Absent(_)) if ignore_absent => continue,
                Err(Miss::Absent(cause)) => return Err(absent(place, cause)),
                Err(Miss::Unusable(cause)) => return Err(refuse(cause)),
            };
            for (block, path, ty) in found {
                let value = finder.parse(value, ty).map_err(refuse)?;
                for (index, bits) in value.components().enumerate() {
                    let key = (block.id, component_path(&path, value.ty(), index));
                    if components.insert(key, bits).is_some_and(|earlier| earlier != bits) {
                        return Err(refuse("it is given two different values".into()));
                    }
                }
                let mut outer = block.ty;
                for (depth, &index) in path.iter().enumerate() {
                    let info = module.types.get(outer);
                    parts.extend(info.value.map(|known| (block.id, path[..depth].to_vec(), outer, known)));
                    if matches!(info.shape, Shape::Unsized(_)) && !ignore_absent {
                        all.unchecked.push((place.clone(), outer, index));
                    }
                    outer = finder.part(outer, index).unwrap_or(0);
                }
                parts.push((block.id, path, ty, value.ty()));
            }
            all.found.insert(place.clone());
        }
        // A vector or matrix is known as a whole once each of its components is, however they were given.
        for (variable, path, ty, known) in parts {
            let component = |index| components.get(&(variable, component_path(&path, known, index))).copied();
            if let Some(bits) = (0..known.components()).map(component).collect::<Option<Vec<_>>>() {
                let value = module.constants.store(ty, &Value::from_fn(known, |index| bits[index]));
                all.fixed.entry(variable).or_default().insert(path, value);
            }
        }
        Ok(all)
    }

    /// Refuses a place past the end of an array that specialization has given its length.
    pub fn check_lengths(&self, module: &Module) -> Result<(), Error> {
        self.unchecked.iter().try_for_each(|(place, array, index)| match module.types.count(*array) {
            Some(length) if *index >= length => {
                Err(absent(place, format!("with this specialization its array ends at [{}]", length - 1)))
            }
            _ => Ok(()),
        })
    }

    #[inline]
    pub fn of(&self, variable: Id) -> Option<&FxHashMap<Path, Constant>> {
        if self.fixed.is_empty() { None } else { self.fixed.get(&variable) }
    }

    /// Whether the caller named this place, and the module has it.
    pub fn has(&self, place: &Place) -> bool {
        self.found.contains(place)
    }
}

fn absent(place: &Place, cause: String) -> Error {
    Error::AbsentUniform { place: place.to_string(), cause }
}

fn component_path(path: &[u32], ty: Type, index: usize) -> Path {
    let column = (ty.columns() > 1).then(|| index / ty.rows());
    let row = (ty.rows() > 1).then(|| index % ty.rows());
    path.iter().copied().chain(column.into_iter().chain(row).map(|index| index as u32)).collect()
}
