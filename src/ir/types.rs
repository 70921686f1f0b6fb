//! What is known about each type.

use std::ops::Range;

use ::spirv::StorageClass;

use crate::number::{Scalar, Type};
use crate::spirv::Id;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Scalar(Scalar),
    Vector(Id, u32),
    /// A matrix, or an array whose length is known.
    Repeated(Id, u32),
    /// An array whose length is not known.
    Unsized(Id),
    /// A struct, by the place of its members in the table.
    Struct(Range<u32>),
    /// A pointer into this storage class, to this type.
    Pointer(u32, Id),
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct TypeInfo {
    pub shape: Shape,
    /// The evaluators' name for it, if it is a scalar, vector or matrix of theirs.
    pub value: Option<Type>,
    /// The number of scalars and composites in a value, at most `u32::MAX`.
    pub size: u32,
    /// Whether it holds only booleans and numbers that the evaluators know.
    pub is_data: bool,
    /// Whether a phi, a copy or a constant may have this type. That is not so for images, logical pointers, and
    /// narrow numbers that the module may only load and store.
    pub is_value: bool,
    /// Whether it has a member that others may change at any time.
    pub is_volatile: bool,
    pub depth: u16,
}

impl TypeInfo {
    pub const OTHER: Self = Self {
        shape: Shape::Other,
        value: None,
        size: 1,
        is_data: false,
        is_value: false,
        is_volatile: false,
        depth: 0,
    };
}

#[derive(Clone, Debug)]
pub(crate) struct Types {
    /// For each id, its place in `infos`.
    places: Vec<u32>,
    infos: Vec<(Id, TypeInfo)>,
    members: Vec<Id>,
}

impl Types {
    pub fn new(bound: u32) -> Self {
        Self { places: vec![0; bound as usize], infos: vec![(0, TypeInfo::OTHER)], members: Vec::new() }
    }

    #[inline]
    pub fn get(&self, ty: Id) -> &TypeInfo {
        &self.infos[self.places.get(ty as usize).copied().unwrap_or(0) as usize].1
    }

    /// Records a type, in place of what was known of it.
    pub fn set(&mut self, ty: Id, info: TypeInfo) {
        self.places.resize(self.places.len().max(ty as usize + 1), 0);
        match self.places[ty as usize] {
            0 => {
                self.places[ty as usize] = self.infos.len() as u32;
                self.infos.push((ty, info));
            }
            place => self.infos[place as usize].1 = info,
        }
    }

    /// The first type of this shape.
    pub fn find(&self, shape: &Shape) -> Option<Id> {
        self.infos.iter().find(|(_, info)| info.shape == *shape).map(|&(id, _)| id)
    }

    /// The scalar type itself, or that of a vector's or matrix's components.
    #[inline]
    pub fn component(&self, ty: Id) -> Option<Scalar> {
        let info = self.get(ty);
        match (info.value, &info.shape) {
            (None, &Shape::Vector(member, _)) => self.scalar(member),
            (value, _) => value.map(Type::scalar),
        }
    }

    /// The type of a scalar, a matrix or a vector, which may be too long for a [`Value`](crate::Value).
    #[inline]
    pub fn of_any_length(&self, ty: Id) -> Option<Type> {
        let info = self.get(ty);
        match (info.value, &info.shape) {
            (None, &Shape::Vector(member, count)) => {
                Type::of_any_length(self.scalar(member)?, count as usize, 1)
            }
            (value, _) => value,
        }
    }

    #[inline]
    pub fn scalar(&self, ty: Id) -> Option<Scalar> {
        if let Shape::Scalar(scalar) = self.get(ty).shape { Some(scalar) } else { None }
    }

    #[inline]
    pub fn is_vector(&self, ty: Id) -> bool {
        matches!(self.get(ty).shape, Shape::Vector(..))
    }

    /// The number of a composite's members.
    #[inline]
    pub fn count(&self, ty: Id) -> Option<u32> {
        match &self.get(ty).shape {
            Shape::Vector(_, count) | Shape::Repeated(_, count) => Some(*count),
            Shape::Struct(members) => Some(members.len() as u32),
            _ => None,
        }
    }

    /// The type of a composite's member.
    #[inline]
    pub fn member(&self, ty: Id, index: u32) -> Option<Id> {
        match &self.get(ty).shape {
            &Shape::Vector(member, count) | &Shape::Repeated(member, count) => {
                (index < count).then_some(member)
            }
            Shape::Struct(members) => members.clone().nth(index as usize).map(|at| self.members[at as usize]),
            _ => None,
        }
    }

    /// The type at the end of a path of indices.
    pub fn part(&self, ty: Id, path: impl IntoIterator<Item = u32>) -> Option<Id> {
        path.into_iter().try_fold(ty, |ty, index| self.member(ty, index))
    }

    /// The types of an operation's results: its own, or the two members of its struct.
    #[inline]
    pub fn results(&self, ty: Id) -> (Id, Option<Id>) {
        match &self.get(ty).shape {
            Shape::Struct(members) if members.len() == 2 => {
                (self.members[members.start as usize], self.member(ty, 1))
            }
            _ => (ty, None),
        }
    }

    /// The storage class of a pointer type, and the type that it points to.
    #[inline]
    pub fn pointer(&self, ty: Id) -> Option<(u32, Id)> {
        if let Shape::Pointer(class, pointee) = self.get(ty).shape { Some((class, pointee)) } else { None }
    }

    #[inline]
    pub fn points_into(&self, ty: Id, class: StorageClass) -> bool {
        self.pointer(ty).is_some_and(|pointer| pointer.0 == class as u32)
    }

    /// Describes a struct.
    pub fn record(&mut self, members: &[Id]) -> TypeInfo {
        let first = self.members.len() as u32;
        self.members.extend_from_slice(members);
        self.composite(Shape::Struct(first..self.members.len() as u32), members, 1)
    }

    /// Describes a composite that has `repeats` times these members.
    pub fn composite(&self, shape: Shape, members: &[Id], repeats: u32) -> TypeInfo {
        let mut info = TypeInfo { shape, is_data: true, is_value: true, ..TypeInfo::OTHER };
        for member in members.iter().map(|&member| self.get(member)) {
            info.size = info.size.saturating_add(member.size.saturating_mul(repeats));
            info.is_data &= member.is_data;
            info.is_value &= member.is_value;
            info.is_volatile |= member.is_volatile;
            info.depth = info.depth.max(member.depth + 1);
        }
        info
    }
}
