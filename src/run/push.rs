//! Push constants, from bytes and from values for their members.

use std::ops::Range;

use super::Error;
use super::interface::list;
use super::member::{component_offsets, type_of};
use super::program::{Input, Program, Space};
use crate::number::{Scalar, Value};
use crate::passes::Place;
use crate::passes::reflection::{Member, Variable};

/// The most bytes of push constants. Devices have a few hundred.
const MAX_SIZE: u64 = 1 << 16;

/// One scalar of the block.
#[derive(Debug)]
struct Field {
    /// That of its scalar, vector or matrix.
    name: String,
    ty: Scalar,
    offset: usize,
    is_read: bool,
}

#[derive(Debug)]
pub(super) struct PushConstants {
    /// In the order in which a list gives their values.
    fields: Vec<Field>,
    /// The end of what the code may read.
    needed: usize,
}

/// The name and the offset of a member in each element of the arrays that it is in.
fn elements(member: &Member) -> Vec<(String, u64)> {
    let mut parts = member.name.split("[0]");
    let mut all = vec![(parts.next().unwrap_or_default().to_owned(), member.offset)];
    for array in &member.arrays {
        let (after, length) = (parts.next(), array.length.unwrap_or(0));
        let element = |(name, offset): &(String, u64), index: u32| {
            let offset = offset.saturating_add(u64::from(index) * u64::from(array.stride));
            (after.map_or(format!("push+{offset}"), |after| format!("{name}[{index}]{after}")), offset)
        };
        let inner = all.iter().flat_map(|outer| (0..length).map(move |index| element(outer, index)));
        all = inner.take(MAX_SIZE as usize).collect();
    }
    all
}

impl PushConstants {
    pub fn new(block: Option<&Variable>, program: &Program) -> Result<Self, Error> {
        let fixed = program.inputs.iter().filter_map(|&(reg, input)| match input {
            Input::Push(offset) => {
                Some(offset.into()..u64::from(offset) + program.types[reg as usize].size() as u64)
            }
            _ => None,
        });
        let indexed = program.steps.iter().filter_map(|step| Some(step.access()?.0));
        let indexed =
            indexed.filter(|access| matches!(access.space, Space::Push)).map(|access| access.reach());
        let read: Vec<Range<u64>> = fixed.chain(indexed).collect();
        let needed = read.iter().map(|range| range.end).max().unwrap_or(0);
        if needed.max(block.map_or(0, |block| block.size)) > MAX_SIZE {
            return Err(Error::Input(format!("the push constants are past the limit of {MAX_SIZE} bytes")));
        }
        let mut is_read = vec![false; needed as usize];
        read.into_iter().for_each(|range| is_read[range.start as usize..range.end as usize].fill(true));
        let members = block.into_iter().flat_map(|block| &block.members);
        let all =
            members.flat_map(|member| elements(member).into_iter().map(move |element| (member, element)));
        let mut all = Vec::from_iter(all.take(MAX_SIZE as usize));
        all.sort_by_key(|(_, element)| element.1);
        let mut fields = Vec::new();
        for (member, (name, start)) in all {
            for offset in component_offsets(member).map(|within| start as usize + within) {
                let is_read = is_read.get(offset) == Some(&true);
                fields.push(Field { name: name.clone(), ty: type_of(member).scalar(), offset, is_read });
            }
        }
        Ok(Self { fields, needed: needed as usize })
    }

    /// Each member once, with the type of its scalars.
    fn describe<'a>(fields: impl Iterator<Item = &'a Field>) -> String {
        let mut names = Vec::from_iter(fields.map(|field| format!("{} ({})", field.name, field.ty)));
        names.dedup();
        list(names)
    }

    /// The scalars that a key names. An offset names as many as it is given values.
    fn find(&self, key: &str, count: usize) -> Result<Vec<&Field>, Error> {
        let is_within = |name: &str| {
            name.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let is_named = |field: &&Field| {
            is_within(&field.name) || field.name.split_once('.').is_some_and(|name| is_within(name.1))
        };
        let found = match key.parse() {
            Ok(Place::Push(offset)) => Vec::from_iter(
                self.fields.iter().skip_while(|field| field.offset != offset as usize).take(count),
            ),
            _ => self.fields.iter().filter(is_named).collect(),
        };
        match found.len() {
            0 => Err(format!(
                "there is no push constant `{key}`; the shader has {}",
                Self::describe(self.fields.iter())
            )),
            length if length != count => {
                Err(format!("the push constant `{key}` takes {length} value(s), not {count}"))
            }
            _ => Ok(found),
        }
        .map_err(Error::Input)
    }

    pub fn encode(&self, start: &[u8], values: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        let (mut bytes, mut is_given) = (start.to_vec(), vec![true; start.len()]);
        for &(key, text) in values {
            let texts = Vec::from_iter(text.split([',', ';']).map(str::trim));
            for (field, text) in self.find(key.trim(), texts.len())?.into_iter().zip(texts) {
                let value = Value::parse(text, field.ty.into()).map_err(|error| error.to_string());
                let bits =
                    value.and_then(|value| value.component(0).map_err(|_| "it must be defined".to_owned()));
                let bits =
                    bits.map_err(|cause| Error::Input(format!("the push constant `{key}`: {cause}")))?;
                let place = field.offset..field.offset + field.ty.size();
                bytes.resize(bytes.len().max(place.end), 0);
                is_given.resize(bytes.len(), false);
                bytes[place.clone()].copy_from_slice(&bits.to_le_bytes()[..place.len()]);
                is_given[place].fill(true);
            }
        }
        self.require(|byte| is_given.get(byte) == Some(&true))?;
        bytes.resize(bytes.len().max(self.needed), 0);
        Ok(bytes)
    }

    fn require(&self, is_given: impl Fn(usize) -> bool) -> Result<(), Error> {
        let is_missing = |field: &&Field| field.is_read && !is_given(field.offset + field.ty.size() - 1);
        match self.fields.iter().any(|field| is_missing(&field)) {
            true => {
                let missing = Self::describe(self.fields.iter().filter(is_missing));
                Err(Error::Input(format!("the shader reads push constants that have no value: {missing}")))
            }
            false => Ok(()),
        }
    }

    pub fn check(&self, bytes: &[u8]) -> Result<(), Error> {
        self.require(|byte| byte < bytes.len())?;
        match bytes.len() < self.needed {
            true => Err(Error::Input(format!("the shader reads {} bytes of push constants", self.needed))),
            false => Ok(()),
        }
    }
}
