//! Values known at compile time. Each is stored once, so that equal values have equal handles.

use std::hash::BuildHasher;

use arrayvec::ArrayVec;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{Operand, Types, View};
use crate::eval::LongValue;
use crate::number::{Component, Scalar, Type, Undefined, Value};
use crate::spirv::Id;

/// A constant, of which all or parts may be undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct Constant(pub(super) u32);

impl Constant {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Data<'a> {
    /// A scalar.
    Bits(u64),
    /// Anything but a scalar that is all zeros, of any size.
    Null,
    Undefined,
    /// A vector or matrix: a mask of its defined components, and then each one's bits in one or two words.
    Packed(&'a [u32]),
    /// Any other composite.
    Members(&'a [Constant]),
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Bits,
    Null,
    Undefined,
    Packed,
    Members,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// A scalar's low and high word, or the start and length of a composite's words.
    payload: [u32; 2],
    ty: Id,
    form: Form,
    is_defined: bool,
}

/// The components of a vector or matrix, as far as they are defined.
type Components = ArrayVec<Option<u64>, { Type::MAX_COMPONENTS }>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Constants {
    entries: Vec<Entry>,
    words: Vec<u32>,
    table: HashTable<Constant>,
}

impl Entry {
    #[inline]
    fn data(self, words: &[u32]) -> Data<'_> {
        let [low, high] = self.payload;
        match self.form {
            Form::Bits => Data::Bits(u64::from(high) << 32 | u64::from(low)),
            Form::Null => Data::Null,
            Form::Undefined => Data::Undefined,
            Form::Packed => Data::Packed(&words[low as usize..][..high as usize]),
            Form::Members => Data::Members(bytemuck::cast_slice(&words[low as usize..][..high as usize])),
        }
    }
}

impl Constants {
    pub fn with_capacity(count: usize) -> Self {
        Self { entries: Vec::with_capacity(count), words: Vec::new(), table: HashTable::with_capacity(count) }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The number of words that composites take.
    pub fn stored_words(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn ty(&self, constant: Constant) -> Id {
        self.entries[constant.index()].ty
    }

    #[inline]
    pub fn data(&self, constant: Constant) -> Data<'_> {
        self.entries[constant.index()].data(&self.words)
    }

    /// Whether no part of it is undefined.
    #[inline]
    pub fn is_defined(&self, constant: Constant) -> bool {
        self.entries[constant.index()].is_defined
    }

    #[inline]
    pub fn is_undefined(&self, operand: Operand) -> bool {
        operand.as_constant().is_some_and(|constant| self.data(constant) == Data::Undefined)
    }

    /// The bits of an operand that is a scalar constant.
    #[inline]
    pub fn bits(&self, operand: Operand) -> Option<u64> {
        if let Data::Bits(bits) = self.data(operand.as_constant()?) { Some(bits) } else { None }
    }

    #[inline]
    fn intern(&mut self, ty: Id, data: Data<'_>, is_defined: bool) -> Constant {
        let Self { entries, words, table } = self;
        let key = |constant: &Constant| (entries[constant.index()].ty, entries[constant.index()].data(words));
        let hash = |key| FxBuildHasher.hash_one(key);
        let slot = table.entry(hash((ty, data)), |other| key(other) == (ty, data), |other| hash(key(other)));
        let next = Constant(entries.len() as u32);
        let constant = *slot.or_insert(next).get();
        if constant == next {
            let mut store = |new: &[u32]| {
                words.extend_from_slice(new);
                [(words.len() - new.len()) as u32, new.len() as u32]
            };
            let (form, payload) = match data {
                Data::Bits(bits) => (Form::Bits, [bits as u32, (bits >> 32) as u32]),
                Data::Null => (Form::Null, [0; 2]),
                Data::Undefined => (Form::Undefined, [0; 2]),
                Data::Packed(packed) => (Form::Packed, store(packed)),
                Data::Members(members) => (Form::Members, store(bytemuck::cast_slice(members))),
            };
            entries.push(Entry { payload, ty, form, is_defined });
        }
        constant
    }

    /// The operand for any literal word. One that is too wide is kept here, without a type.
    #[inline]
    pub fn literal(&mut self, word: u32) -> Operand {
        match Operand::literal(word) {
            small if small.view() == View::Literal(word) => small,
            _ => self.scalar(0, word.into()).into(),
        }
    }

    /// The word of an operand that [`literal`](Self::literal) made.
    #[inline]
    pub fn word(&self, literal: Operand) -> u32 {
        literal.as_literal().unwrap_or_else(|| self.bits(literal).unwrap_or(0) as u32)
    }

    /// The scalar with these bits, which must fit its type.
    #[inline]
    pub fn scalar(&mut self, ty: Id, bits: u64) -> Constant {
        self.intern(ty, Data::Bits(bits), true)
    }

    pub fn undefined(&mut self, ty: Id) -> Constant {
        self.intern(ty, Data::Undefined, false)
    }

    /// The value that is all zeros.
    pub fn null(&mut self, types: &Types, ty: Id) -> Constant {
        self.intern(ty, if types.scalar(ty).is_some() { Data::Bits(0) } else { Data::Null }, true)
    }

    /// One component of a scalar, vector or matrix whose components are of type `scalar`.
    #[inline]
    pub fn component(&self, constant: Constant, scalar: Scalar, index: usize) -> Option<u64> {
        match self.data(constant) {
            Data::Bits(bits) => Some(bits),
            Data::Null => Some(0),
            Data::Undefined => None,
            Data::Members(members) => self.bits((*members.get(index)?).into()),
            Data::Packed(words) if words[0].checked_shr(index as u32)? & 1 == 0 => None,
            Data::Packed(words) if scalar.width() < 64 => Some(words[1 + index].into()),
            Data::Packed(words) => {
                Some(u64::from(words[2 + 2 * index]) << 32 | u64::from(words[1 + 2 * index]))
            }
        }
    }

    /// The bits of a scalar, or of each component of a vector whose components are equal.
    #[inline]
    pub fn splat_bits(&self, types: &Types, operand: Operand) -> Option<u64> {
        let constant = operand.as_constant()?;
        if let Data::Bits(bits) = self.data(constant) {
            return Some(bits);
        }
        let ty = Some(self.ty(constant)).filter(|&ty| types.is_vector(ty))?;
        let (scalar, count) = (types.component(ty)?, types.count(ty)? as usize);
        let first = self.component(constant, scalar, 0)?;
        let is_null = self.data(constant) == Data::Null;
        (is_null || (1..count).all(|index| self.component(constant, scalar, index) == Some(first)))
            .then_some(first)
    }

    /// The scalar or vector whose components all have these bits.
    pub fn splat(&mut self, types: &Types, ty: Id, bits: u64) -> Option<Constant> {
        let Some(member) = types.member(ty, 0) else {
            return types.scalar(ty).map(|_| self.scalar(ty, bits));
        };
        let members =
            vec![self.splat(types, member, bits)?; types.count(ty).filter(|&count| count <= 1024)? as usize];
        self.composite(types, ty, &members)
    }

    fn pack(&mut self, ty: Id, scalar: Scalar, components: &[Option<u64>]) -> Constant {
        let mask = components.iter().rev().fold(0, |mask, bits| mask << 1 | u32::from(bits.is_some()));
        match components {
            _ if mask == 0 => self.undefined(ty),
            &[Some(bits)] => self.scalar(ty, bits),
            _ => {
                let mut words = ArrayVec::<u32, { 1 + 2 * Type::MAX_COMPONENTS }>::new();
                words.push(mask);
                for bits in components.iter().map(|bits| bits.unwrap_or(0)) {
                    words.push(bits as u32);
                    words.extend((scalar.width() == 64).then_some((bits >> 32) as u32));
                }
                self.intern(ty, Data::Packed(&words), mask.count_ones() as usize == components.len())
            }
        }
    }

    /// The composite of these members, if they fit its type.
    pub fn composite(&mut self, types: &Types, ty: Id, members: &[Constant]) -> Option<Constant> {
        let fits = |(&member, index)| types.member(ty, index) == Some(self.ty(member));
        if types.count(ty) != Some(members.len() as u32) || !members.iter().zip(0..).all(fits) {
            return None;
        }
        if let Some(value) = types.get(ty).value {
            let each = value.components() / members.len();
            let component = |index| self.component(members[index / each], value.scalar(), index % each);
            let components: Components = (0..value.components()).map(component).collect();
            return Some(self.pack(ty, value.scalar(), &components));
        }
        let is_defined = members.iter().all(|&member| self.is_defined(member));
        Some(self.intern(ty, Data::Members(members), is_defined))
    }

    /// One member of a composite.
    pub fn member(&mut self, types: &Types, whole: Constant, index: u32) -> Option<Constant> {
        let ty = types.member(self.ty(whole), index)?;
        Some(match self.data(whole) {
            Data::Bits(_) => return None,
            Data::Null => self.null(types, ty),
            Data::Undefined => self.undefined(ty),
            Data::Members(members) => members[index as usize],
            Data::Packed(_) => {
                let part = types.get(ty).value?;
                let inside = (index as usize * part.components()..).take(part.components());
                let components: Components =
                    inside.map(|index| self.component(whole, part.scalar(), index)).collect();
                self.pack(ty, part.scalar(), &components)
            }
        })
    }

    /// A scalar, vector or matrix of type `ty`, for the evaluators.
    #[inline]
    pub fn value(&self, constant: Constant, ty: Type) -> Value {
        match self.data(constant) {
            Data::Bits(bits) => Value::from_bits(ty.scalar(), bits),
            _ => Value::from_fn(ty, |index| {
                self.component(constant, ty.scalar(), index).ok_or(Undefined::Operand)
            }),
        }
    }

    /// A scalar, or a vector of any length, of type `ty`.
    pub fn long_value(&self, constant: Constant, ty: Type) -> LongValue {
        let component = |index| self.component(constant, ty.scalar(), index).ok_or(Undefined::Operand);
        LongValue { scalar: ty.scalar(), components: (0..ty.rows()).map(component).collect() }
    }

    /// Stores a value from the evaluators as one of type `ty`.
    #[inline]
    pub fn store(&mut self, ty: Id, value: &Value) -> Constant {
        self.pack(ty, value.ty().scalar(), &value.components().map(Result::ok).collect::<Components>())
    }

    /// The scalar or vector with these components, if they fit its type. Bits beyond its width are dropped.
    pub fn store_long(&mut self, types: &Types, ty: Id, components: &[Component]) -> Option<Constant> {
        let member = types.member(ty, 0).unwrap_or(ty);
        let scalar = types.scalar(member)?;
        let store =
            |bits: &Component| self.pack(member, scalar, &[bits.ok().map(|bits| bits & scalar.mask())]);
        match Vec::from_iter(components.iter().map(store))[..] {
            [only] if member == ty => Some(only),
            ref members => self.composite(types, ty, members),
        }
    }
}
