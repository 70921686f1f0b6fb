//! What a variable holds, member by member, and what it holds where paths join.

use smallvec::SmallVec;

use super::Simplifier;
use super::frames::{Edges, Values};
use crate::eval::Op;
use crate::ir::{Constant, Inst, Kind, Location, Operand, Position, Shape};
use crate::passes::evaluate::MAX_MEMBERS;
use crate::passes::variables::Variable;
use crate::spirv::Id;

/// The largest value, in scalars and composites, that is taken apart when it is stored and is no constant.
const MAX_SPLIT: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// Only a load can tell.
    Unknown,
    Value(Operand),
    /// The contents of a struct's, array's or matrix's members. They start at this index of `Memory::parts`, and
    /// were made in this epoch.
    Parts(u32, u32),
}

impl Simplifier<'_> {
    /// The number of a type's members, if they are followed one by one. A vector is always one value.
    pub(super) fn followed_members(&self, ty: Id) -> Option<u32> {
        let is_followed = matches!(self.module.types.get(ty).shape, Shape::Repeated(..) | Shape::Struct(_));
        self.module.types.count(ty).filter(|&count| is_followed && count <= MAX_MEMBERS)
    }

    /// A member's content, if it can be had without an instruction.
    fn member_content(&mut self, content: Content, index: u32) -> Option<Content> {
        match content {
            Content::Unknown => Some(content),
            Content::Parts(start, _) => Some(self.memory.parts[(start + index) as usize]),
            Content::Value(value) => {
                let member = self.module.constants.member(&self.module.types, value.as_constant()?, index)?;
                Some(Content::Value(member.into()))
            }
        }
    }

    /// The content and the type of a part of a variable, if that needs no instruction.
    pub(super) fn read(&mut self, variable: Variable, path: &[u32]) -> Option<(Content, Id)> {
        let tracked = &self.memory.variables[variable as usize];
        path.iter().try_fold((tracked.content, tracked.ty), |(content, ty), &index| {
            let member = self.module.types.member(ty, index)?;
            Some((self.member_content(content, index)?, member))
        })
    }

    /// The value of a part of a variable.
    pub(super) fn load_part(&mut self, variable: Variable, path: &[u32], load: Inst) -> Option<Operand> {
        let tracked = &self.memory.variables[variable as usize];
        let (mut content, mut ty, mut rest) = (tracked.content, tracked.ty, path);
        self.module.types.part(ty, path.iter().copied()).filter(|&part| part == load.ty)?;
        while let (Content::Parts(..), [index, deeper @ ..]) = (content, rest) {
            (content, ty, rest) =
                (self.member_content(content, *index)?, self.module.types.member(ty, *index)?, deeper);
        }
        let whole = self.assemble(content, ty, load.location)?;
        if rest.is_empty() {
            return Some(whole);
        }
        let operands =
            Values::from_iter([whole].into_iter().chain(rest.iter().map(|&index| Operand::literal(index))));
        Some(self.compute(load.with(Kind::Compute(Op::CompositeExtract)), &operands))
    }

    /// The value that has this content. Each call goes one type deeper.
    fn assemble(&mut self, content: Content, ty: Id, location: Location) -> Option<Operand> {
        let start = match content {
            Content::Unknown => return None,
            Content::Value(value) => return Some(value),
            Content::Parts(start, _) => start,
        };
        let count = self.module.types.count(ty).filter(|_| self.module.types.get(ty).is_value)?;
        self.steps += count / 8;
        let member = |index| {
            self.assemble(
                self.memory.parts[(start + index) as usize],
                self.module.types.member(ty, index)?,
                location,
            )
        };
        let members: Vec<_> = (0..count).map(member).collect::<Option<_>>()?;
        Some(self.compute(Self::new_operation(Op::CompositeConstruct, ty, location), &members))
    }

    /// The constant that has this content. Each call goes one type deeper.
    pub(super) fn constant_content(&mut self, content: Content, ty: Id) -> Option<Constant> {
        let constant = match content {
            Content::Unknown => return None,
            Content::Value(value) => value.as_constant()?,
            Content::Parts(start, _) => {
                let count = self.module.types.count(ty)?;
                let member = |index| {
                    self.constant_content(
                        self.memory.parts[(start + index) as usize],
                        self.module.types.member(ty, index)?,
                    )
                };
                let members: Vec<_> = (0..count).map(member).collect::<Option<_>>()?;
                self.module.constants.composite(&self.module.types, ty, &members)?
            }
        };
        self.module.constants.is_defined(constant).then_some(constant)
    }

    fn new_parts(&mut self, members: impl IntoIterator<Item = Content>) -> Content {
        let start = self.memory.parts.len();
        self.memory.parts.extend(members);
        self.steps += (self.memory.parts.len() - start) as u32 / 4;
        Content::Parts(start as u32, self.memory.epoch)
    }

    /// A value's members. With `deep`, theirs too, and each call then goes one type deeper.
    pub(super) fn take_apart(&mut self, value: Operand, ty: Id, location: Location, deep: bool) -> Content {
        let Some(count) = self.followed_members(ty).filter(|_| !value.is_constant()) else {
            return Content::Value(value);
        };
        if self.module.types.get(ty).size > MAX_SPLIT {
            return Content::Unknown;
        }
        let member = |index| {
            let ty = self.module.types.member(ty, index).unwrap_or(0);
            let member = self.compute(
                Self::new_operation(Op::CompositeExtract, ty, location),
                &[value, Operand::literal(index)],
            );
            if deep { self.take_apart(member, ty, location, deep) } else { Content::Value(member) }
        };
        let members = Vec::from_iter((0..count).map(member));
        self.new_parts(members)
    }

    /// Sets the content of a part of a variable.
    pub(super) fn write(&mut self, variable: Variable, path: &[u32], new: Content) {
        self.write_at(variable, path, new, None);
    }

    /// The same. With a location, it may write instructions there to take a value apart.
    pub(super) fn write_at(
        &mut self,
        variable: Variable,
        path: &[u32],
        new: Content,
        location: Option<Location>,
    ) {
        let tracked = self.memory.log(variable);
        let (old, ty) = (tracked.content, tracked.ty);
        self.memory.variables[variable as usize].content = self.replace(old, ty, path, new, location);
    }

    /// Each call goes one type deeper.
    fn replace(
        &mut self,
        old: Content,
        ty: Id,
        path: &[u32],
        new: Content,
        location: Option<Location>,
    ) -> Content {
        let Some((&index, rest)) = path.split_first() else { return new };
        let Some(member) = self.module.types.member(ty, index) else { return Content::Unknown };
        let Some(count) = self.followed_members(ty) else {
            let (Content::Value(vector), Content::Value(part), Some(location), true) =
                (old, new, location, self.module.types.is_vector(ty))
            else {
                return Content::Unknown;
            };
            let insert = Self::new_operation(Op::CompositeInsert, ty, location);
            return Content::Value(self.compute(insert, &[part, vector, Operand::literal(index)]));
        };
        let parts = match (old, location) {
            (Content::Unknown, _) if new == Content::Unknown => return old,
            (Content::Parts(_, epoch), _) if epoch == self.memory.epoch => old,
            (Content::Value(value), Some(location)) if !value.is_constant() => {
                self.take_apart(value, ty, location, false)
            }
            _ => {
                let members: Option<Vec<_>> =
                    (0..count).map(|index| self.member_content(old, index)).collect();
                members.map_or(Content::Unknown, |members| self.new_parts(members))
            }
        };
        let Content::Parts(start, _) = parts else { return Content::Unknown };
        let at = (start + index) as usize;
        self.memory.parts[at] = self.replace(self.memory.parts[at], member, rest, new, location);
        parts
    }

    /// If these contents of a part of a variable are to be joined member by member: the first member of each, then
    /// the second, and so on.
    pub(super) fn members_of_all(
        &mut self,
        variable: Variable,
        ty: Id,
        contents: &[Content],
    ) -> Option<Vec<Content>> {
        let (count, origin) = (self.followed_members(ty)?, self.memory.origin(variable)?);
        let has_parts = contents.iter().any(|content| matches!(content, Content::Parts(..)));
        if !has_parts && !self.hints.split.contains(&origin) {
            return None;
        }
        let pairs = (0..count).flat_map(|index| contents.iter().map(move |&content| (content, index)));
        let members: Option<Vec<_>> =
            pairs.map(|(content, index)| self.member_content(content, index)).collect();
        self.steps += count * contents.len() as u32 / 4;
        // It is too late to take a value apart on one edge. The next round does so where it is stored.
        if members.is_none() && has_parts {
            self.hints.is_new |= self.hints.split.insert(origin);
        }
        members
    }

    /// Sets the variables that differ between the edges into a place, and writes their phis.
    pub(super) fn join_memory(&mut self, place: Position, edges: &mut Edges) {
        edges.changes.sort_by_key(|change| change.0);
        let mut contents = SmallVec::<[_; 4]>::new();
        for changes in edges.changes.chunk_by(|a, b| a.0 == b.0) {
            let (variable, tracked) = (changes[0].0, &self.memory.variables[changes[0].0 as usize]);
            contents.clear();
            contents.resize(edges.count as usize, tracked.content);
            changes.iter().for_each(|&(_, edge, content)| contents[edge as usize] = content);
            self.steps += edges.count / 4;
            let content = self.join_contents(place, variable, tracked.ty, &contents);
            self.write(variable, &[], content);
        }
    }

    /// Each call goes one type deeper.
    fn join_contents(
        &mut self,
        place: Position,
        variable: Variable,
        ty: Id,
        contents: &[Content],
    ) -> Content {
        if contents.iter().all(|&content| content == contents[0]) {
            return contents[0];
        }
        if contents.contains(&Content::Unknown) || self.steps > self.context.most_steps {
            return Content::Unknown;
        }
        if let Some(members) = self.members_of_all(variable, ty, contents) {
            let join = |(index, contents)| {
                self.join_contents(
                    place,
                    variable,
                    self.module.types.member(ty, index).unwrap_or(0),
                    contents,
                )
            };
            let members = Vec::from_iter((0..).zip(members.chunks(contents.len())).map(join));
            return self.new_parts(members);
        }
        let value = |content: &Content| if let Content::Value(value) = content { Some(*value) } else { None };
        match contents.iter().map(value).collect::<Option<Values>>() {
            Some(values) if self.module.types.get(ty).is_value && self.settings.makes_phis => {
                Content::Value(self.phi(place, Inst::new(Kind::Phi, ty, 0), &values))
            }
            _ => Content::Unknown,
        }
    }
}
