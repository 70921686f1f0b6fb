//! Values known at compile time, each stored once, so that equal values have equal handles.

use std::hash::BuildHasher;

use arrayvec::ArrayVec;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::ids::word_type;
use super::{Id, IdMap, Inst, Module, Opcode, Types, literal_words};
use crate::number::{Scalar, Type, Undefined, Value};

/// The most members of a null or unknown composite that are spelled out to change one of them.
const MAX_EXPANDED: u32 = 256;

word_type! {
    /// What is known of a value: nothing, all of it, or some members of a composite.
    ///
    /// Undefined values count as unknown, so that none is ever given invented bits.
    Known
}

impl Known {
    pub const NOTHING: Self = Self(0);
    /// Set in the handle of a composite that has an unknown part.
    const PARTIAL: u32 = 1;

    /// Whether every bit is known.
    #[inline]
    pub fn is_complete(self) -> bool {
        self != Self::NOTHING && self.0 & Self::PARTIAL == 0
    }

    fn index(self) -> usize {
        (self.0 >> 1) as usize
    }
}

/// A scalar's bits, or where a composite's members start; its type tells which, and how many they are.
#[derive(Clone, Copy)]
struct Entry {
    payload: u64,
    ty: Id,
    /// An anonymous constant with this value, or zero.
    id: Id,
}

/// The payload of a composite that is all zeros and has no list of members.
const NULL: u64 = u64::MAX;

pub(crate) struct Constants {
    entries: Vec<Entry>,
    members: Vec<Known>,
    table: HashTable<Known>,
    of: IdMap<Known>,
    /// How many more members of arrays and structs may be stored.
    room: usize,
}

impl Constants {
    pub fn new(module: &Module) -> Self {
        let expected = module.globals.len().min(1 << 10);
        let mut entries = Vec::with_capacity(expected);
        entries.push(Entry { payload: NULL, ty: 0, id: 0 });
        Self {
            entries,
            members: Vec::with_capacity(expected),
            table: HashTable::with_capacity(expected),
            of: IdMap::new(module.bound + module.bound / 8),
            room: 2 * module.words.len() + (1 << 19),
        }
    }

    /// What is known of the value with this id.
    #[inline]
    pub fn of(&self, id: Id) -> Known {
        self.of.get(id)
    }

    #[inline]
    pub fn set(&mut self, id: Id, known: Known) {
        self.of.set(id, known);
    }

    #[inline]
    pub fn ty(&self, known: Known) -> Id {
        self.entries[known.index()].ty
    }

    /// The bits of a known scalar.
    #[inline]
    pub fn bits(&self, types: &Types, known: Known) -> Option<u64> {
        let entry = self.entries[known.index()];
        types.scalar(entry.ty).map(|_| entry.payload)
    }

    /// The type and the bits of a known scalar, or of each component of a vector whose components are equal.
    #[inline]
    pub fn splat_bits(&self, types: &Types, known: Known) -> Option<(Scalar, u64)> {
        let entry = self.entries[known.is_complete().then_some(known.index())?];
        let ty = types.get(entry.ty).value.filter(|ty| ty.columns() == 1)?;
        let bits = match listed(types, &self.members, entry) {
            Some([first, rest @ ..]) => {
                self.bits(types, *first).filter(|_| rest.iter().all(|other| other == first))?
            }
            _ if ty.rows() == 1 => entry.payload,
            _ => 0,
        };
        Some((ty.scalar(), bits))
    }

    /// Whether the module may declare it as a constant.
    #[inline]
    pub fn is_declarable(&self, types: &Types, known: Known) -> bool {
        known.is_complete() && types.get(self.ty(known)).has_constants
    }

    fn intern(&mut self, types: &Types, ty: Id, payload: u64, members: &[Known]) -> Known {
        let Self { entries, members: stored, table, .. } = self;
        let key = |known: &Known| {
            let entry = entries[known.index()];
            match listed(types, stored, entry) {
                Some(members) => (entry.ty, 0, members),
                None => (entry.ty, entry.payload, &[][..]),
            }
        };
        let hash = |key| FxBuildHasher.hash_one(key);
        let sought = (ty, payload, members);
        let slot = table.entry(hash(sought), |known| key(known) == sought, |known| hash(key(known)));
        let partial = members.iter().any(|member| !member.is_complete());
        let next = Known((entries.len() as u32) << 1 | u32::from(partial));
        let known = *slot.or_insert(next).get();
        if known == next {
            entries.push(Entry {
                payload: if members.is_empty() { payload } else { stored.len() as u64 },
                ty,
                id: 0,
            });
            stored.extend_from_slice(members);
        }
        known
    }

    /// The value of a scalar type with these bits.
    pub fn scalar(&mut self, types: &Types, ty: Id, bits: u64) -> Known {
        types.scalar(ty).map_or(Known::NOTHING, |scalar| self.intern(types, ty, bits & scalar.mask(), &[]))
    }

    /// The value that is all zeros.
    pub fn null(&mut self, types: &Types, ty: Id) -> Known {
        match types.count(ty) {
            Some(_) if types.get(ty).is_data => self.intern(types, ty, NULL, &[]),
            _ => self.scalar(types, ty, 0),
        }
    }

    pub fn is_null_composite(&self, types: &Types, known: Known) -> bool {
        let entry = self.entries[known.index()];
        entry.payload == NULL && types.count(entry.ty).is_some()
    }

    /// The composite of these members, if they fit its type.
    pub fn composite(&mut self, types: &Types, ty: Id, members: &[Known]) -> Known {
        let fits =
            |(&member, index)| member == Known::NOTHING || types.member(ty, index) == Some(self.ty(member));
        if members.iter().all(|&member| member == Known::NOTHING)
            || types.count(ty) != Some(members.len() as u32)
            || !members.iter().zip(0..).all(fits)
        {
            return Known::NOTHING;
        }
        if types.get(ty).value.is_some() {
            return self.intern(types, ty, 0, members);
        }
        if members.len() > self.room {
            return Known::NOTHING;
        }
        let stored = self.members.len();
        let known = self.intern(types, ty, 0, members);
        self.room -= self.members.len() - stored;
        known
    }

    /// One member of a composite.
    #[inline]
    pub fn member(&mut self, types: &Types, known: Known, index: u32) -> Known {
        let entry = self.entries[known.index()];
        match types.member(entry.ty, index) {
            None => Known::NOTHING,
            Some(ty) if entry.payload == NULL => self.null(types, ty),
            Some(_) => self.members[entry.payload as usize + index as usize],
        }
    }

    /// The members of a composite of type `ty`, unless there are too many to spell out.
    pub fn members(&mut self, types: &Types, ty: Id, known: Known) -> Option<Vec<Known>> {
        match listed(types, &self.members, self.entries[known.index()]) {
            Some(members) => (members.len() <= self.room).then(|| members.to_vec()),
            None => {
                let count = types.count(ty).filter(|&count| count <= MAX_EXPANDED)?;
                Some((0..count).map(|index| self.member(types, known, index)).collect())
            }
        }
    }

    /// The part of a composite at the end of a path of indices.
    pub fn extract(&mut self, types: &Types, whole: Known, path: &[u32]) -> Known {
        path.iter().fold(whole, |known, &index| self.member(types, known, index))
    }

    /// A composite of type `ty` with one part replaced. Each call goes one type deeper.
    pub fn insert(&mut self, types: &Types, ty: Id, whole: Known, path: &[u32], part: Known) -> Known {
        let Some((&index, rest)) = path.split_first() else { return part };
        if (whole, part) == (Known::NOTHING, Known::NOTHING) {
            return Known::NOTHING;
        }
        let (Some(member_ty), Some(mut members)) = (types.member(ty, index), self.members(types, ty, whole))
        else {
            return Known::NOTHING;
        };
        let Some(member) = members.get_mut(index as usize) else { return Known::NOTHING };
        *member = self.insert(types, member_ty, *member, rest, part);
        self.composite(types, ty, &members)
    }

    /// What two values have in common.
    #[inline]
    pub fn meet(&mut self, types: &Types, a: Known, b: Known) -> Known {
        if a == b {
            return a;
        }
        let ty = self.ty(a);
        match types.count(ty) {
            Some(count) if ty == self.ty(b) && types.get(ty).size <= 2 * MAX_EXPANDED => {
                let member = |index| {
                    let (a, b) = (self.member(types, a, index), self.member(types, b, index));
                    self.meet(types, a, b)
                };
                let members: Vec<_> = (0..count).map(member).collect();
                self.composite(types, ty, &members)
            }
            _ => Known::NOTHING,
        }
    }

    /// A value of type `ty` for the evaluators. Its unknown components are undefined.
    #[inline]
    pub fn value(&mut self, types: &Types, known: Known, ty: Type) -> Value {
        Value::from_fn(ty, |index| {
            let (column, row) = ((index / ty.rows()) as u32, (index % ty.rows()) as u32);
            let component = match (ty.rows(), ty.columns()) {
                (1, _) => known,
                (_, 1) => self.member(types, known, row),
                _ => self.extract(types, known, &[column, row]),
            };
            self.bits(types, component).ok_or(Undefined::Operand)
        })
    }

    /// Stores a value from the evaluators as one of type `ty`. Its undefined components are unknown.
    pub fn store(&mut self, types: &Types, ty: Id, value: &Value) -> Known {
        self.store_from(types, ty, &mut value.components().map(Result::ok))
    }

    /// The scalar, vector or matrix whose components all have these bits.
    pub fn splat(&mut self, types: &Types, ty: Id, bits: u64) -> Known {
        self.store_from(types, ty, &mut std::iter::repeat(Some(bits)))
    }

    fn store_from(
        &mut self,
        types: &Types,
        ty: Id,
        components: &mut impl Iterator<Item = Option<u64>>,
    ) -> Known {
        match (types.count(ty), types.member(ty, 0)) {
            (Some(count @ ..=4), Some(member)) => {
                let members: ArrayVec<_, 4> =
                    (0..count).map(|_| self.store_from(types, member, components)).collect();
                self.composite(types, ty, &members)
            }
            _ => components.next().flatten().map_or(Known::NOTHING, |bits| self.scalar(types, ty, bits)),
        }
    }

    /// The id that stands for a complete value: the first that was proposed.
    pub fn canonical(&mut self, known: Known, proposed: impl FnOnce() -> Id) -> Id {
        let entry = &mut self.entries[known.index()];
        if entry.id == 0 {
            entry.id = proposed();
            self.of.set(entry.id, known);
        }
        entry.id
    }

    /// Appends the declaration of `id`, whose value is complete, to the globals, after any that its members lack.
    pub fn declare(&mut self, module: &mut Module, id: Id) {
        let entry = self.entries[self.of(id).index()];
        let mut operands = vec![entry.ty, id];
        let opcode = match (module.types.scalar(entry.ty), listed(&module.types, &self.members, entry)) {
            (Some(Scalar::Bool), _) if entry.payload == 0 => Opcode::ConstantFalse,
            (Some(Scalar::Bool), _) => Opcode::ConstantTrue,
            (Some(scalar), _) => {
                operands.extend(literal_words(scalar, entry.payload));
                Opcode::Constant
            }
            (None, None) => Opcode::ConstantNull,
            (None, Some(members)) => {
                for index in (entry.payload as usize..).take(members.len()) {
                    let (member, ty) = (self.members[index], self.ty(self.members[index]));
                    let member = self.canonical(member, || module.fresh_id(ty));
                    if module.def_inst(member) == Inst::NONE {
                        self.declare(module, member);
                    }
                    operands.push(member);
                }
                Opcode::ConstantComposite
            }
        };
        let inst = module.add(opcode, &operands);
        module.globals.push(inst);
    }
}

/// An entry's members, unless it is a scalar or null.
#[inline]
fn listed<'a>(types: &Types, members: &'a [Known], entry: Entry) -> Option<&'a [Known]> {
    let count = types.count(entry.ty).filter(|_| entry.payload != NULL)?;
    Some(&members[entry.payload as usize..][..count as usize])
}
