//! Values known at compile time, each stored once, so that equal values have equal handles.

use arrayvec::ArrayVec;

use super::pool::{Data, Known, Pool};
use super::{Id, IdMap, Inst, Module, Opcode, Types, literal_words};
use crate::number::{Scalar, Type, Undefined, Value};

/// The most members of a null or unknown composite that are spelled out to change one of them.
const MAX_EXPANDED: u32 = 256;

/// The components of a vector or matrix, as far as they are known.
type Components = ArrayVec<Option<u64>, { Type::MAX_COMPONENTS }>;

/// A vector or matrix is stored as a mask of its known components and then their bits, and an array or
/// struct as the handles of its members.
pub(crate) struct Constants {
    pool: Pool,
    of: IdMap<Known>,
    /// How many more members of arrays and structs may be stored.
    room: usize,
}

impl Constants {
    pub fn new(module: &Module) -> Self {
        Self {
            pool: Pool::with_capacity(module.globals.len().min(1 << 12)),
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
        self.pool.ty(known)
    }

    /// The bits of a known scalar.
    #[inline]
    pub fn bits(&self, known: Known) -> Option<u64> {
        if let Data::Bits(bits) = self.pool.data(known) { Some(bits) } else { None }
    }

    /// One component of a scalar, vector or matrix.
    #[inline]
    fn component(&self, known: Known, ty: Type, index: usize) -> Option<u64> {
        match self.pool.data(known) {
            Data::Bits(bits) => Some(bits),
            Data::Null => (known != Known::NOTHING).then_some(0),
            Data::Words(words) if words[0] >> index & 1 == 0 => None,
            Data::Words(words) if ty.scalar().width() < 64 => words.get(1 + index).map(|&word| word.into()),
            Data::Words(words) => super::read_literal(Scalar::U64, words.get(1 + 2 * index..3 + 2 * index)?),
        }
    }

    /// The type and the bits of a known scalar, or of each component of a vector whose components are equal.
    #[inline]
    pub fn splat_bits(&self, types: &Types, known: Known) -> Option<(Scalar, u64)> {
        let ty = types.get(self.ty(known)).value.filter(|ty| ty.columns() == 1)?;
        let first = self.component(known, ty, 0)?;
        (1..ty.rows())
            .all(|index| self.component(known, ty, index) == Some(first))
            .then_some((ty.scalar(), first))
    }

    /// Whether the module may declare it as a constant.
    #[inline]
    pub fn is_declarable(&self, types: &Types, known: Known) -> bool {
        known.is_complete() && types.get(self.ty(known)).has_constants
    }

    /// The value of a scalar type with these bits.
    pub fn scalar(&mut self, types: &Types, ty: Id, bits: u64) -> Known {
        types
            .scalar(ty)
            .map_or(Known::NOTHING, |scalar| self.pool.intern(ty, Data::Bits(bits & scalar.mask()), true))
    }

    /// The value that is all zeros.
    pub fn null(&mut self, types: &Types, ty: Id) -> Known {
        match types.count(ty) {
            Some(_) if types.get(ty).is_data => self.pool.intern(ty, Data::Null, true),
            _ => self.scalar(types, ty, 0),
        }
    }

    pub fn is_null_composite(&self, known: Known) -> bool {
        known != Known::NOTHING && self.pool.data(known) == Data::Null
    }

    /// The scalar, vector or matrix with these components.
    fn pack(&mut self, types: &Types, ty: Id, components: &[Option<u64>]) -> Known {
        let Some(scalar) =
            types.get(ty).value.filter(|ty| ty.components() == components.len()).map(Type::scalar)
        else {
            return Known::NOTHING;
        };
        if let &[only] = components {
            return only.map_or(Known::NOTHING, |bits| self.scalar(types, ty, bits));
        }
        let mask =
            components.iter().rev().fold(0, |mask, component| mask << 1 | u32::from(component.is_some()));
        let mut words = ArrayVec::<u32, { 1 + 2 * Type::MAX_COMPONENTS }>::new();
        words.push(mask);
        components.iter().for_each(|bits| words.extend(literal_words(scalar.signless(), bits.unwrap_or(0))));
        match mask.count_ones() as usize {
            0 => Known::NOTHING,
            count => self.pool.intern(ty, Data::Words(&words), count == components.len()),
        }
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
        if let Some(value) = types.get(ty).value {
            let each = value.components() / members.len();
            let component = |index| self.component(members[index / each], value, index % each);
            let components: Components = (0..value.components()).map(component).collect();
            return self.pack(types, ty, &components);
        }
        if members.len() > self.room {
            return Known::NOTHING;
        }
        let stored = self.pool.stored_words();
        let is_complete = members.iter().all(|member| member.is_complete());
        let known = self.pool.intern(ty, Data::Words(bytemuck::cast_slice(members)), is_complete);
        self.room -= self.pool.stored_words() - stored;
        known
    }

    /// One member of a composite.
    #[inline]
    pub fn member(&mut self, types: &Types, known: Known, index: u32) -> Known {
        let ty = self.ty(known);
        let Some(member) = types.member(ty, index) else { return Known::NOTHING };
        match (self.pool.data(known), types.get(ty).value.zip(types.get(member).value)) {
            (Data::Words(members), None) => members[index as usize].into(),
            (Data::Words(_), Some((whole, part))) => {
                let inside = (index as usize * part.components()..).take(part.components());
                let components: Components =
                    inside.map(|index| self.component(known, whole, index)).collect();
                self.pack(types, member, &components)
            }
            _ => self.null(types, member),
        }
    }

    /// The members of a composite of type `ty`, unless there are too many to spell out.
    fn members(&mut self, types: &Types, ty: Id, known: Known) -> Option<Vec<Known>> {
        let count = types.count(ty)?;
        match self.pool.data(known) {
            Data::Words(members) if types.get(self.ty(known)).value.is_none() => {
                (members.len() <= self.room).then(|| bytemuck::cast_slice(members).to_vec())
            }
            _ => (count <= MAX_EXPANDED)
                .then(|| (0..count).map(|index| self.member(types, known, index)).collect()),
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
        if a == b { a } else { self.meet_members(types, a, b) }
    }

    fn meet_members(&mut self, types: &Types, a: Known, b: Known) -> Known {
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
    pub fn value(&self, known: Known, ty: Type) -> Value {
        Value::from_fn(ty, |index| self.component(known, ty, index).ok_or(Undefined::Operand))
    }

    /// Stores a value from the evaluators as one of type `ty`. Its undefined components are unknown.
    pub fn store(&mut self, types: &Types, ty: Id, value: &Value) -> Known {
        self.pack(types, ty, &value.components().map(Result::ok).collect::<Components>())
    }

    /// The scalar, vector or matrix whose components all have these bits.
    pub fn splat(&mut self, types: &Types, ty: Id, bits: u64) -> Known {
        let count = types.get(ty).value.map_or(0, Type::components);
        self.pack(types, ty, &[Some(bits); Type::MAX_COMPONENTS][..count])
    }

    /// The id that stands for a complete value: the first that was proposed.
    pub fn canonical(&mut self, known: Known, proposed: impl FnOnce() -> Id) -> Id {
        let id = self.pool.id_mut(known);
        if *id == 0 {
            *id = proposed();
            self.of.set(*id, known);
        }
        *id
    }

    /// Appends the declaration of `id`, whose value is complete, to the globals, after any that its members lack.
    pub fn declare(&mut self, module: &mut Module, id: Id) {
        let (known, ty) = (self.of(id), self.ty(self.of(id)));
        let inst = match (module.types.scalar(ty), self.pool.data(known)) {
            (Some(Scalar::Bool), Data::Bits(0)) => module.add(Opcode::ConstantFalse, &[ty, id]),
            (Some(Scalar::Bool), _) => module.add(Opcode::ConstantTrue, &[ty, id]),
            (Some(scalar), Data::Bits(bits)) => {
                let operands: ArrayVec<_, 4> =
                    [ty, id].into_iter().chain(literal_words(scalar, bits)).collect();
                module.add(Opcode::Constant, &operands)
            }
            (_, Data::Null) => module.add(Opcode::ConstantNull, &[ty, id]),
            _ => {
                let mut operands = vec![ty, id];
                for index in 0..module.types.count(ty).unwrap_or(0) {
                    let member = self.member(&module.types, known, index);
                    let ty = self.ty(member);
                    let member = self.canonical(member, || module.fresh_id(ty));
                    if module.def_inst(member) == Inst::NONE {
                        self.declare(module, member);
                    }
                    operands.push(member);
                }
                module.add(Opcode::ConstantComposite, &operands)
            }
        };
        module.globals.push(inst);
    }
}
