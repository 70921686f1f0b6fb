//! Finds the member of a uniform or push-constant block that a [`Place`] names.

use std::collections::BTreeMap;

use ::spirv::Decoration;

use super::Place;
use super::layouts::member_decorations;
use super::reflection::{Declarations, Resource};
use super::variables::{Globals, Sharing};
use crate::ir::{Module, Operand};
use crate::number::{Scalar, Type, Value};
use crate::spirv::{Id, Limit};

/// The most names that a message lists.
const MAX_LISTED: usize = 20;

/// The indices that lead from a variable to a part of it.
pub(super) type Path = Vec<u32>;

/// Why a place was not found in a block.
pub(super) enum Miss {
    /// The block has nothing there, so [`Options::ignore_absent`](super::Options::ignore_absent) passes over it.
    Absent(String),
    Unusable(String),
}

fn list(names: impl IntoIterator<Item = String>) -> String {
    let mut names = names.into_iter();
    let first = Vec::from_iter(names.by_ref().take(MAX_LISTED).map(|name| name.escape_debug().to_string()));
    match (first.is_empty(), names.next()) {
        (true, _) => "none".to_owned(),
        (_, None) => first.join(", "),
        _ => first.join(", ") + ", and more",
    }
}

fn address(resource: &Resource) -> String {
    resource.binding.map_or("push".to_owned(), |(set, binding)| format!("{set}:{binding}"))
}

pub(super) struct Finder<'a> {
    declarations: Declarations<'a>,
    globals: &'a Globals,
    /// The index of each member, by struct and offset.
    offsets: BTreeMap<(Id, u32), u32>,
}

impl<'a> Finder<'a> {
    pub fn new(module: &'a Module, globals: &'a Globals) -> Self {
        let offsets = member_decorations(&module.input.binary, Decoration::Offset);
        let offsets = offsets.map(|((ty, index), offset)| ((ty, offset), index)).collect();
        Self { declarations: Declarations::new(module), globals, offsets }
    }

    /// The variable, the path and the type of a place, in each block that has it. Several variables may share a
    /// binding, and each entry point may have its own push constants.
    pub fn find(&self, place: &Place, value: &str) -> Result<Vec<(&Resource, Path, Id)>, Miss> {
        let (declarations, types) = (&self.declarations, &self.declarations.module.types);
        let (mut found, mut cause) = (Vec::<(&Resource, Path, Id)>::new(), None);
        let parts = declarations
            .resources
            .iter()
            .filter_map(|block| Some((block, self.find_in(block, place, value)?)));
        let parts = Vec::from_iter(parts);
        let is_shared = parts.len() > 1 && !matches!(place, Place::Name(_));
        for (resource, part) in parts {
            let sharing =
                self.globals.all[self.globals.number(Operand::global(resource.id)) as usize].sharing;
            match part {
                _ if !declarations.is_uniform(resource) => {
                    cause.get_or_insert_with(|| {
                        format!("binding {} is not a uniform buffer", address(resource))
                    });
                }
                Ok(_) if sharing != Sharing::ReadOnly => {
                    return Err(Miss::Unusable("its block is volatile or untyped".into()));
                }
                Ok((path, ty)) => found.push((resource, path, ty)),
                Err(Miss::Absent(why)) => cause = Some(why),
                Err(Miss::Unusable(why)) if is_shared => {
                    return Err(Miss::Unusable(format!(
                        "several blocks are there, and in one of them {why}"
                    )));
                }
                Err(unusable) => return Err(unusable),
            }
        }
        let Some(&(first, _, ty)) = found.first() else {
            return Err(Miss::Absent(cause.unwrap_or_else(|| self.blocks(place))));
        };
        if let Some((other, ..)) = found.iter().find(|other| other.0.binding != first.binding) {
            let (first, other) = (address(first), address(other));
            return Err(Miss::Unusable(format!(
                "the blocks at {first} and {other} both have that name; give the variable's name or an offset"
            )));
        }
        let signless = |ty| types.get(ty).value.map(Type::signless);
        if found.iter().any(|other| signless(other.2) != signless(ty)) {
            return Err(Miss::Unusable("two blocks have different types there; name one of them".into()));
        }
        Ok(found)
    }

    /// `None` if the place names another block.
    fn find_in(&self, resource: &Resource, place: &Place, value: &str) -> Option<Result<(Path, Id), Miss>> {
        let (binding, offset) = match *place {
            Place::Name(ref name) => {
                // The name of a block may itself have dots, as DXC's do.
                let rests = self.declarations.names_of(resource).filter_map(|root| name.strip_prefix(root));
                let rests = rests.filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
                return Some(self.by_name(resource.ty, name, rests.min_by_key(|rest| rest.len())?));
            }
            Place::Push(offset) => (None, offset),
            Place::Binding { set, binding, offset } => (Some((set, binding)), offset),
        };
        (resource.binding == binding)
            .then(|| self.by_offset(resource, offset, value.split([',', ';']).count()))
    }

    /// Says which blocks there are, or which of them a name has left out.
    fn blocks(&self, place: &Place) -> String {
        let declarations = &self.declarations;
        let blocks = declarations.resources.iter().filter(|resource| declarations.is_uniform(resource));
        if let Place::Name(name) = place {
            let member = name.split(['.', '[']).next().unwrap_or_default();
            let mut owners =
                blocks.clone().filter(|block| declarations.member_named(block.ty, member).is_some());
            if let Some(block) = owners.find_map(|block| declarations.names_of(block).next()) {
                return format!("write `{}.{name}`", block.escape_debug());
            }
        }
        let describe = |block: &Resource| match declarations.names_of(block).next() {
            Some(name) => format!("{name} ({})", address(block)),
            None => address(block),
        };
        format!("its blocks are: {}", list(blocks.map(describe)))
    }

    /// Follows `steps`, which is the end of `name`.
    fn by_name(&self, mut ty: Id, name: &str, mut steps: &str) -> Result<(Path, Id), Miss> {
        let (declarations, types, mut path) =
            (&self.declarations, &self.declarations.module.types, Vec::new());
        loop {
            while declarations.is_wrapper(ty) {
                path.push(0);
                ty = self.part(ty, 0).unwrap_or(0);
            }
            let (whole, Some(rest)) = (&name[..name.len() - steps.len()], steps.get(1..)) else {
                return Ok((path, ty));
            };
            let (step, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            let step =
                if steps.starts_with('[') { step.strip_suffix(']').unwrap_or("") } else { step }.trim();
            let letter = |letters: [&str; 4]| letters.iter().position(|&letter| letter == step);
            let component = letter(["x", "y", "z", "w"]).or(letter(["r", "g", "b", "a"]));
            let component = component.filter(|_| types.is_vector(ty)).map(|index| index as u32);
            let index = declarations.member_named(ty, step).or(component).or_else(|| step.parse().ok());
            let Some((index, part)) = index.and_then(|index| Some((index, self.part(ty, index)?))) else {
                return Err(Miss::Absent(format!("`{whole}` {}", self.contents(ty))));
            };
            path.push(index);
            (ty, steps) = (part, after);
        }
    }

    /// The length of an array may wait for specialization, and then any index will do.
    pub fn part(&self, ty: Id, index: u32) -> Option<Id> {
        match self.declarations.array(ty) {
            Some((element, None)) => Some(element),
            _ => self.declarations.module.types.member(ty, index),
        }
    }

    /// Says what is in a type.
    fn contents(&self, ty: Id) -> String {
        let declarations = &self.declarations;
        let name = |index| declarations.member_name(ty, index).map_or(index.to_string(), str::to_owned);
        match (declarations.members(ty), declarations.array(ty), declarations.module.types.get(ty).value) {
            (Some(count), ..) => format!("has the members {}", list((0..count).map(name))),
            (_, Some((_, Some(length))), _) => {
                format!("is an array with the elements [0] to [{}]", length - 1)
            }
            (_, Some(_), _) => "is an array with elements from [0] on".to_owned(),
            (.., Some(known)) => format!("has type {known}"),
            _ => "is not a scalar, vector or matrix".to_owned(),
        }
    }

    /// Finds the scalar at an offset, or the vector or matrix there that has `count` components.
    fn by_offset(&self, block: &Resource, mut offset: u32, count: usize) -> Result<(Path, Id), Miss> {
        let (declarations, types) = (&self.declarations, &self.declarations.module.types);
        if block.ty != block.element {
            return Err(Miss::Unusable("it is in an array of blocks; give its name and an index".into()));
        }
        let absent = || Miss::Absent("no member of the block is at that offset".into());
        let (mut ty, mut path, mut matrix) = (block.ty, Vec::new(), None);
        while path.len() <= Limit::TypeNesting.value() {
            let known = types.get(ty).value;
            let size = known.map_or(0, |known| known.scalar().size() as u32);
            let is_row_major = matrix.is_some_and(|(_, is_row_major)| is_row_major);
            let stride = matrix.map_or(0, |(stride, _)| stride);
            let strided = |step: u32| offset.checked_div(step).map(|index| (index, index * step));
            let step = match (known, declarations.members(ty)) {
                (Some(known), _) if known.components() == 1 && offset >= size => None,
                (Some(known), _) if known.components() == 1 && offset > 0 => {
                    return Err(Miss::Unusable(format!(
                        "it is {offset} bytes into a member of type {known}"
                    )));
                }
                (Some(known), _)
                    if offset == 0 && count > 1 && is_row_major && count != known.components() =>
                {
                    return Err(Miss::Unusable(format!(
                        "a row-major {known} is fixed whole or by its scalars"
                    )));
                }
                (Some(known), _) if offset == 0 && (known.components() == 1 || count > 1) => {
                    if known.columns() == 1 || count != known.rows() {
                        return Ok((path, ty));
                    }
                    Some((0, 0))
                }
                (Some(known), _) if known.columns() > 1 && is_row_major => {
                    offset.checked_rem(stride).map(|within| (within / size, within / size * size))
                }
                (Some(known), _) if known.columns() > 1 => strided(stride),
                (Some(known), _) if count > 1 && (is_row_major || offset < size * known.rows() as u32) => {
                    return Err(Miss::Unusable(format!(
                        "no vector or matrix of {count} components starts there"
                    )));
                }
                (Some(_), _) => strided(if is_row_major { stride } else { size }),
                (_, Some(_)) => {
                    let last = self.offsets.range((ty, 0)..=(ty, offset)).next_back();
                    let member = last.map(|(&(_, start), &index)| (index, start));
                    matrix = member.and_then(|(index, _)| declarations.matrix_layout(ty, index));
                    member
                }
                _ if declarations.array(ty).is_some() => {
                    declarations.decoration(ty, Decoration::ArrayStride).and_then(strided)
                }
                _ if offset == 0 => return Ok((path, ty)),
                _ => None,
            };
            let (index, start) = step.ok_or_else(absent)?;
            path.push(index);
            (ty, offset) = (self.part(ty, index).ok_or_else(absent)?, offset - start);
        }
        Err(absent())
    }

    /// Reads the value for a place of this type.
    pub fn parse(&self, text: &str, ty: Id) -> Result<Value, String> {
        let info = self.declarations.module.types.get(ty);
        let Some(known) = info.value else {
            return Err(format!("it {}; give one scalar, vector or matrix", self.contents(ty)));
        };
        if !info.is_value {
            return Err(format!("the module may load values of type {known}, but declare no constant of it"));
        }
        // A block holds a boolean as a 32-bit integer.
        let truths = Value::parse(text, known.with_scalar(Scalar::Bool)).ok();
        let value = match truths.filter(|_| known.scalar().signless() == Scalar::U32) {
            Some(truths) => Value::from_fn(known, |index| truths.component(index)),
            None => Value::parse(text, known).map_err(|error| error.to_string())?,
        };
        value.bits().map_err(|_| "the value must be defined".to_owned())?;
        Ok(value)
    }
}
