//! The buffers that a kernel expects, by number and by name.

use std::fmt;

use rustc_hash::FxHashMap;

use super::member::{name_at, type_of};
use super::program::{Program, Space};
use super::{Buffer, Error};
use crate::number::Scalar;
use crate::passes::reflection::{DescriptorKind, Reflection, Variable};
use crate::spirv::Id;

/// The most buffers in an array of them.
const MAX_ELEMENTS: u32 = 1 << 16;

/// A place to which a buffer is bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Binding {
    /// The descriptor set.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
    /// The index in an array of buffers, and otherwise zero.
    pub element: u32,
}

impl From<u32> for Binding {
    /// A binding of set 0.
    fn from(binding: u32) -> Self {
        Self { binding, ..Self::default() }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.set, self.binding)?;
        if self.element == 0 { Ok(()) } else { write!(f, "[{}]", self.element) }
    }
}

/// The variables at one binding.
#[derive(Debug)]
struct Descriptor {
    binding: Binding,
    count: Option<u32>,
    variables: Vec<Variable>,
    /// The bytes that its buffers need at least, if the code uses it.
    needed: Option<u64>,
    is_written: bool,
}

#[derive(Debug)]
pub(super) struct Interface {
    descriptors: Vec<Descriptor>,
    by_variable: FxHashMap<Id, usize>,
}

pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    const MOST: usize = 40;
    let items = Vec::from_iter(items.into_iter().take(MOST + 1).map(|item| item.to_string()));
    match items.len() {
        0 => "none".to_owned(),
        1..=MOST => items.join(", "),
        _ => items[..MOST].join(", ") + ", and more",
    }
}

impl Descriptor {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().flat_map(|variable| {
            // The members of a block without a name stand alone in the source.
            let members = variable.members.iter().filter(|_| variable.name.is_none());
            let members = members.filter_map(|member| member.name.split(['.', '[']).nth(1));
            let members = members.filter(|name| !name.starts_with(|first: char| first.is_ascii_digit()));
            variable.name.iter().chain(&variable.block).map(String::as_str).chain(members)
        })
    }

    /// The types of the scalars in it. An address counts as `u64`.
    fn scalars(&self) -> Vec<Scalar> {
        let members = self.variables.iter().flat_map(|variable| &variable.members);
        let mut scalars = Vec::from_iter(members.map(|member| type_of(member).scalar()));
        scalars.sort_unstable();
        scalars.dedup();
        scalars
    }

    /// Any buffer may be given as bytes, and a narrow float as the integer that holds its bits.
    fn takes(&self, given: Scalar) -> bool {
        let fits = |own: &Scalar| {
            let is_bits = |float: Scalar, bits: Scalar| float.is_narrow() && bits.is_integer();
            own.signless() == given.signless()
                || own.size() == given.size() && (is_bits(*own, given) || is_bits(given, *own))
        };
        given == Scalar::U8 || self.scalars().iter().any(fits)
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.binding)?;
        self.names().next().into_iter().try_for_each(|name| write!(f, " {name}"))?;
        write!(f, ": {}", list(self.scalars()))?;
        match self.count {
            Some(1) => {}
            Some(count) => write!(f, "; an array of {count} buffers")?,
            None => write!(f, "; an array of buffers")?,
        }
        match self.needed {
            None => write!(f, "; not used"),
            Some(0) => Ok(()),
            Some(size) => write!(f, "; at least {size} bytes"),
        }
    }
}

impl Interface {
    pub fn new(reflection: &Reflection) -> Self {
        let (mut descriptors, mut by_variable) = (Vec::<Descriptor>::new(), FxHashMap::default());
        for variable in &reflection.bindings {
            let is_buffer =
                |kind| matches!(kind, DescriptorKind::StorageBuffer | DescriptorKind::UniformBuffer);
            let Some(at) = variable.descriptor.filter(|at| is_buffer(at.kind)) else { continue };
            let binding = Binding { set: at.set, binding: at.binding, element: 0 };
            match descriptors.last_mut().filter(|last| last.binding == binding) {
                Some(same) => {
                    same.count = same.count.zip(at.count).map(|(a, b)| a.max(b));
                    same.variables.push(variable.clone());
                }
                None => descriptors.push(Descriptor {
                    binding,
                    count: at.count,
                    variables: vec![variable.clone()],
                    needed: None,
                    is_written: false,
                }),
            }
            by_variable.insert(variable.id, descriptors.len() - 1);
        }
        Self { descriptors, by_variable }
    }

    pub fn descriptor_of(&self, variable: Id) -> Option<usize> {
        self.by_variable.get(&variable).copied()
    }

    /// Notes which buffers a program uses, and how far into them it reaches whatever its indices are.
    pub fn note_uses(&mut self, program: &Program) {
        for (access, _, writes) in program.steps.iter().filter_map(|step| step.access()) {
            if let Space::Descriptor(descriptor, _) = access.space {
                let Descriptor { variables, needed, is_written, .. } = &mut self.descriptors[descriptor];
                *is_written |= writes;
                let fixed = variables.iter().map(|variable| variable.size).max().unwrap_or(0);
                let is_sized = access.indices.iter().all(|index| index.length.is_some());
                let reach = if is_sized { access.offset + u64::from(access.extent) } else { access.offset };
                *needed = (*needed).max(Some(reach.min(fixed)));
            }
        }
    }

    /// An error that ends in the list of buffers.
    fn refusal(&self, fault: String) -> Error {
        let lines =
            String::from_iter(self.descriptors.iter().take(64).map(|descriptor| format!("\n  {descriptor}")));
        Error::Input(match lines.is_empty() {
            true => format!("{fault}; the shader has no buffer"),
            false => format!("{fault}; the shader's buffers are{lines}"),
        })
    }

    fn find(&self, binding: Binding) -> Result<usize, Error> {
        let has = |descriptor: &Descriptor| {
            descriptor.binding == Binding { element: 0, ..binding }
                && binding.element < descriptor.count.unwrap_or(MAX_ELEMENTS).min(MAX_ELEMENTS)
        };
        self.descriptors
            .iter()
            .position(has)
            .ok_or_else(|| self.refusal(format!("there is no buffer at {binding}")))
    }

    pub fn parse(&self, text: &str) -> Result<Binding, Error> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        let indexed = text.trim().strip_suffix(']').and_then(|text| text.rsplit_once('['));
        let (name, element) =
            indexed.and_then(|(name, index)| Some((name, number(index)?))).unwrap_or((text, 0));
        let (set, binding) = name.split_once(':').unwrap_or(("0", name));
        if let (Some(set), Some(binding)) = (number(set), number(binding)) {
            let binding = Binding { set, binding, element };
            return self.find(binding).map(|_| binding);
        }
        let name = name.trim();
        match &Vec::from_iter(self.descriptors.iter().filter(|found| found.names().any(|own| own == name)))[..]
        {
            [only] => Ok(Binding { element, ..only.binding }),
            [] => Err(self.refusal(format!("no buffer is named `{name}`"))),
            _ => Err(self.refusal(format!("several buffers are named `{name}`, so give its number"))),
        }
    }

    /// The one type of the scalars at a binding.
    pub fn scalar(&self, binding: Binding) -> Option<Scalar> {
        let scalars = self.descriptors[self.find(binding).ok()?].scalars();
        scalars.first().copied().filter(|_| scalars.len() == 1)
    }

    /// What the source calls the scalar of a type at an offset, if the module has debug names.
    pub fn name_at(&self, binding: Binding, offset: u64, ty: Scalar) -> Option<String> {
        let variables = self.descriptors[self.find(binding).ok()?].variables.iter();
        let members =
            variables.flat_map(|variable| variable.members.iter().map(move |member| (variable, member)));
        let named = members.filter_map(|(variable, member)| {
            // Several blocks may share a binding.
            let misfit = (type_of(member).scalar().signless() != ty.signless(), !variable.writable);
            Some((misfit, name_at(variable, member, binding.element, offset)?))
        });
        named.min_by_key(|found| found.0).map(|found| found.1)
    }

    pub fn is_written(&self, binding: Binding) -> bool {
        self.find(binding).is_ok_and(|index| self.descriptors[index].is_written)
    }

    /// The buffers of each descriptor, which count from 1.
    pub fn bind(&self, buffers: &[Buffer<'_>]) -> Result<Vec<Vec<usize>>, Error> {
        let mut bound = vec![Vec::new(); self.descriptors.len()];
        for (buffer, number) in buffers.iter().zip(1..) {
            let size = buffer.bytes.len() as u64;
            if size > u64::from(u32::MAX) {
                return Err(Error::Input(format!(
                    "a buffer of {size} bytes is past the limit of {}",
                    u32::MAX
                )));
            }
            for &binding in &buffer.bindings {
                let index = self.find(binding)?;
                let (descriptor, elements) = (&self.descriptors[index], &mut bound[index]);
                elements.resize(elements.len().max(binding.element as usize + 1), 0);
                if std::mem::replace(&mut elements[binding.element as usize], number) != 0 {
                    return Err(Error::Input(format!("two buffers are bound to {binding}")));
                }
                if descriptor.needed.is_some_and(|needed| size < needed) {
                    return Err(
                        self.refusal(format!("the buffer at {binding} is too short, with {size} bytes"))
                    );
                }
            }
            let takes = |&binding: &Binding| {
                self.find(binding).is_ok_and(|at| buffer.ty.is_none_or(|ty| self.descriptors[at].takes(ty)))
            };
            if let (Some(binding), Some(ty), false) =
                (buffer.bindings.first(), buffer.ty, buffer.bindings.iter().any(takes))
            {
                let fault =
                    format!("the array for {binding} holds {ty}; convert it, or save its bytes as uint8");
                return Err(self.refusal(fault));
            }
        }
        for (descriptor, elements) in
            self.descriptors.iter().zip(&bound).filter(|found| found.0.needed.is_some())
        {
            let count = descriptor.count.unwrap_or(elements.len().max(1) as u32);
            if let Some(element) =
                (0..count).find(|&at| elements.get(at as usize).is_none_or(|&buffer| buffer == 0))
            {
                return Err(self.refusal(format!(
                    "no buffer is bound to {}",
                    Binding { element, ..descriptor.binding }
                )));
            }
        }
        Ok(bound)
    }
}
