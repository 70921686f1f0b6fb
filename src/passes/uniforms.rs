//! Finds the members of uniform and push-constant blocks that the caller has fixed.

use ::spirv::{Decoration, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layouts::member_decorations;
use super::variables::{Global, Globals, Sharing};
use super::{Place, Uniform};
use crate::ir::{Constant, Module, Shape};
use crate::number::Value;
use crate::spirv::{Error, Id, Opcode, read_string};

/// For each block's variable, the indices that lead to each fixed part, and its value.
#[derive(Debug, Default)]
pub(super) struct Uniforms(FxHashMap<Id, Vec<(Vec<u32>, Constant)>>, pub FxHashSet<Place>);

impl Uniforms {
    pub fn new(
        module: &mut Module,
        globals: &Globals,
        uniforms: &[Uniform],
        ignore_absent: bool,
    ) -> Result<Self, Error> {
        let mut all = Self::default();
        for Uniform { place, value } in uniforms {
            let refuse = |cause: String| Error::Value { key: format!("the uniform {place}"), cause };
            let is_block = |global: &&Global| {
                let ty = module.globals[global.position].ty;
                let classes = [StorageClass::Uniform, StorageClass::PushConstant];
                global.sharing == Sharing::ReadOnly
                    && classes.into_iter().any(|class| module.types.points_into(ty, class))
            };
            let blocks = globals.all.iter().skip(1).filter(is_block);
            let found = Vec::from_iter(
                blocks.filter_map(|block| Some((block.id, find(module, block, place, value)?))),
            );
            if found.is_empty() && !ignore_absent {
                return Err(Error::AbsentUniform(place.to_string()));
            }
            for (variable, found) in found {
                let (path, ty) = found.map_err(refuse)?;
                let known = module.types.get(ty).value.filter(|_| module.types.get(ty).is_value);
                let known = known.ok_or_else(|| {
                    refuse(
                        "it is not a scalar, vector or matrix of which the module may declare constants"
                            .into(),
                    )
                })?;
                let value = Value::parse(value, known).map_err(|error| refuse(error.to_string()))?;
                value.bits().map_err(|_| refuse("the value must be defined".into()))?;
                let (value, fixed) = (module.constants.store(ty, &value), all.0.entry(variable).or_default());
                if fixed.iter().any(|other| {
                    (other.0.starts_with(&path) || path.starts_with(&other.0)) && other.1 != value
                }) {
                    return Err(refuse("it is given two different values".into()));
                }
                fixed.push((path, value));
                all.1.insert(place.clone());
            }
        }
        Ok(all)
    }

    #[inline]
    pub fn of(&self, variable: Id) -> Option<&[(Vec<u32>, Constant)]> {
        if self.0.is_empty() { None } else { self.0.get(&variable).map(Vec::as_slice) }
    }
}

/// The indices of a place in a block, and its type. `None` if the place is not in this block.
fn find(
    module: &Module,
    block: &Global,
    place: &Place,
    value: &str,
) -> Option<Result<(Vec<u32>, Id), String>> {
    let (binary, pointer) = (&module.input.binary, module.globals[block.position].ty);
    let ty = module.types.pointer(pointer)?.1;
    let decoration = |kind| binary.decorated(kind).find(|found| found.0 == block.id).map(|found| found.1);
    let offset = match place {
        Place::Name(name) => return by_name(module, block.id, ty, name).map(Ok),
        &Place::Push(offset) => {
            Some(offset).filter(|_| module.types.points_into(pointer, StorageClass::PushConstant))?
        }
        &Place::Binding { set, binding, offset } => Some(offset).filter(|_| {
            [Decoration::DescriptorSet, Decoration::Binding].map(decoration) == [Some(set), Some(binding)]
        })?,
    };
    // One number fixes one scalar, and a list the vector or matrix that starts there.
    by_offset(module, ty, offset, value.contains([',', ';'])).transpose()
}

fn by_name(module: &Module, variable: Id, block: Id, name: &str) -> Option<(Vec<u32>, Id)> {
    let binary = &module.input.binary;
    let mut steps = name.split(['.', '[']).map(|step| step.trim().trim_end_matches(']'));
    let first = steps.next()?;
    binary.names().find(|(id, name)| [variable, block].contains(id) && name == first)?;
    steps.try_fold((Vec::new(), block), |(mut path, ty), step| {
        let mut names = binary.preamble_of(Opcode::MemberName).filter(|words| words[1] == ty);
        let named = names.find(|words| read_string(&words[3..]) == step).map(|words| words[2]);
        let component =
            ["x", "y", "z", "w"].iter().position(|&name| name == step).filter(|_| module.types.is_vector(ty));
        path.push(named.or(component.map(|index| index as u32)).or_else(|| step.parse().ok())?);
        let member = module.types.member(ty, path[path.len() - 1])?;
        Some((path, member))
    })
}

fn by_offset(
    module: &Module,
    mut ty: Id,
    mut offset: u32,
    is_list: bool,
) -> Result<Option<(Vec<u32>, Id)>, String> {
    let (binary, types, mut path) = (&module.input.binary, &module.types, Vec::new());
    // The bytes from one column of a matrix to the next, and from one row to the next.
    let mut strides = None;
    while types.scalar(ty).is_none() && !(is_list && offset == 0 && types.get(ty).value.is_some()) {
        let size = types.component(ty).map_or(0, |scalar| scalar.size() as u32);
        let (index, start) = match (&types.get(ty).shape, types.get(ty).value) {
            (Shape::Struct(_), _) => {
                let members = member_decorations(binary, Decoration::Offset)
                    .filter(|found| found.0.0 == ty && found.1 <= offset);
                let Some((member, start)) = members.max_by_key(|found| found.1) else { return Ok(None) };
                let of = |kind| {
                    member_decorations(binary, kind).find(|found| found.0 == member).map(|found| found.1)
                };
                strides =
                    of(Decoration::MatrixStride).map(|stride| (stride, of(Decoration::RowMajor).is_some()));
                (member.1, start)
            }
            (Shape::Repeated(..), Some(_)) => match strides {
                Some((stride @ 1.., true)) => (offset % stride / size, offset % stride / size * size),
                Some((stride @ 1.., false)) => (offset / stride, offset / stride * stride),
                _ => return Ok(None),
            },
            (Shape::Vector(..), _) if size > 0 => {
                let step = strides.filter(|strides| strides.1).map_or(size, |strides| strides.0.max(1));
                (offset / step, offset / step * step)
            }
            _ => match binary.decorated(Decoration::ArrayStride).find(|found| found.0 == ty) {
                Some((_, stride @ 1..)) => (offset / stride, offset / stride * stride),
                _ => return Err("it is in an array of blocks, or of a type without a known layout".into()),
            },
        };
        let Some(member) = types.member(ty, index) else { return Ok(None) };
        path.push(index);
        (ty, offset) = (member, offset - start);
    }
    match types.scalar(ty) {
        Some(scalar) if offset >= scalar.size() as u32 => Ok(None),
        Some(scalar) if offset != 0 => Err(format!("it is {offset} bytes into a member of type {scalar}")),
        _ => Ok(Some((path, ty))),
    }
}
