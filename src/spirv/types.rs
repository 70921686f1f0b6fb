//! What the folder knows about each type.

use rustc_hash::FxHashMap;

use super::{Error, Flags, Id, IdMap, Inst, Instruction, Limit, Module, Opcode};
use crate::number::{Scalar, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Scalar(Scalar),
    /// A vector, a matrix or an array of known length.
    Repeated {
        member: Id,
        count: u32,
    },
    /// A struct, by the range of its members in `Types::members`.
    Struct {
        first: u32,
        count: u32,
    },
    /// A pointer to this type.
    Pointer(Id),
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct TypeInfo {
    pub kind: Kind,
    /// The evaluators' name for it, if it is a scalar, vector or matrix of theirs.
    pub value: Option<Type>,
    /// The number of scalars and composites in a value, at most `u32::MAX`.
    pub size: u32,
    /// Whether it holds only booleans, integers and IEEE floats.
    pub is_data: bool,
    /// Whether it is data of which the module may declare constants, and not merely store values.
    pub has_constants: bool,
    depth: u16,
}

impl TypeInfo {
    const OTHER: Self =
        Self { kind: Kind::Other, value: None, size: 1, is_data: false, has_constants: false, depth: 0 };
}

pub(crate) struct Types {
    index: IdMap,
    infos: Vec<TypeInfo>,
    members: Vec<Id>,
    by_value: FxHashMap<Type, Id>,
    /// Whether the module has the Int8, Int16 and Float16 capabilities.
    arithmetic: [bool; 3],
}

impl Types {
    pub(super) fn new(bound: u32) -> Self {
        let mut infos = Vec::with_capacity(128);
        infos.push(TypeInfo::OTHER);
        Self {
            index: IdMap::new(bound),
            infos,
            members: Vec::new(),
            by_value: FxHashMap::default(),
            arithmetic: [false; 3],
        }
    }

    pub(super) fn set_arithmetic(&mut self, capabilities: [bool; 3]) {
        self.arithmetic = capabilities;
    }

    #[inline]
    pub fn get(&self, ty: Id) -> &TypeInfo {
        &self.infos[self.index.get(ty) as usize]
    }

    #[inline]
    pub fn scalar(&self, ty: Id) -> Option<Scalar> {
        if let Kind::Scalar(scalar) = self.get(ty).kind { Some(scalar) } else { None }
    }

    /// The number of a composite's members.
    #[inline]
    pub fn count(&self, ty: Id) -> Option<u32> {
        match self.get(ty).kind {
            Kind::Repeated { count, .. } | Kind::Struct { count, .. } => Some(count),
            _ => None,
        }
    }

    /// The type of a composite's member.
    #[inline]
    pub fn member(&self, ty: Id, index: u32) -> Option<Id> {
        match self.get(ty).kind {
            Kind::Repeated { member, count } if index < count => Some(member),
            Kind::Struct { first, count } if index < count => Some(self.members[(first + index) as usize]),
            _ => None,
        }
    }

    pub fn pointee(&self, ty: Id) -> Option<Id> {
        if let Kind::Pointer(pointee) = self.get(ty).kind { Some(pointee) } else { None }
    }

    fn scalar_info(&self, scalar: Scalar) -> TypeInfo {
        let has_constants = match scalar.signless() {
            Scalar::U8 => self.arithmetic[0],
            Scalar::U16 => self.arithmetic[1],
            Scalar::F16 => self.arithmetic[2],
            _ => true,
        };
        TypeInfo {
            kind: Kind::Scalar(scalar),
            value: Some(scalar.into()),
            is_data: true,
            has_constants,
            ..TypeInfo::OTHER
        }
    }

    fn composite_info(&self, kind: Kind, members: &[Id], repeats: u32) -> TypeInfo {
        let mut info = TypeInfo { kind, is_data: true, has_constants: true, ..TypeInfo::OTHER };
        for member in members.iter().map(|&member| self.get(member)) {
            info.size = info.size.saturating_add(member.size.saturating_mul(repeats));
            info.is_data &= member.is_data;
            info.has_constants &= member.has_constants;
            info.depth = info.depth.max(member.depth + 1);
        }
        info
    }
}

impl Module {
    /// The scalar type that an instruction declares, if it is one of the evaluators'.
    pub fn scalar_declared_by(&self, words: Instruction<'_>) -> Option<Scalar> {
        match words.opcode() {
            Opcode::TypeBool => Some(Scalar::Bool),
            Opcode::TypeInt => Scalar::integer(words[2], words[3] != 0),
            // A further operand names an encoding other than IEEE 754.
            Opcode::TypeFloat if words.len() == 3 => Scalar::float(words[2]),
            _ => None,
        }
    }

    /// Records a type declaration. `length` is an array's, if it is known.
    pub fn declare_type(&mut self, inst: Inst, length: Option<u32>) -> Result<(), Error> {
        let (words, types) = (self.get(inst), &self.types);
        let (id, opcode) = (words.result(), words.opcode());
        let repeated =
            |count| types.composite_info(Kind::Repeated { member: words[2], count }, &words[2..3], count);
        let members = match opcode {
            Opcode::TypeVector | Opcode::TypeMatrix | Opcode::TypeArray => &words[2..3],
            Opcode::TypeStruct => &words[2..],
            _ => &[],
        };
        for &member in members.iter().filter(|&&member| self.def_inst(member) != Inst::NONE) {
            let is_later = u32::from(self.def_inst(member)) >= u32::from(inst);
            let is_pointer =
                matches!(self.def(member).opcode(), Opcode::TypePointer | Opcode::TypeUntypedPointerKHR);
            if !self.flags(member).any(Flags::TYPE) || is_later && !is_pointer {
                return Err(self.invalid(inst, format!("%{member} is not a type declared before it")));
            }
        }
        let info = match (opcode, length) {
            _ if let Some(scalar) = self.scalar_declared_by(words) => types.scalar_info(scalar),
            (Opcode::TypeVector | Opcode::TypeMatrix, _) => {
                let count = words[3] as usize;
                if count == 0 {
                    return Err(self.invalid(inst, "it has no components"));
                }
                let value = types.get(words[2]).value.and_then(|member| {
                    match (opcode, member.rows(), member.columns()) {
                        (Opcode::TypeVector, 1, 1) => Type::new(member.scalar(), count, 1),
                        (Opcode::TypeMatrix, rows, 1) => Type::new(member.scalar(), rows, count),
                        _ => None,
                    }
                });
                TypeInfo { value: value.filter(|_| count > 1), ..repeated(words[3]) }
            }
            (Opcode::TypeArray, Some(length)) => repeated(length),
            (Opcode::TypeStruct, _) => {
                let kind = Kind::Struct { first: types.members.len() as u32, count: members.len() as u32 };
                types.composite_info(kind, members, 1)
            }
            (Opcode::TypePointer, _) => TypeInfo { kind: Kind::Pointer(words[3]), ..TypeInfo::OTHER },
            _ => return Ok(()),
        };
        Limit::TypeNesting.check(info.depth.into())?;
        if let Kind::Struct { count, .. } = info.kind {
            let first = u32::from(inst) as usize + 2;
            self.types.members.extend_from_slice(&self.words[first..][..count as usize]);
        }
        if let Some(value) = info.value {
            self.types.by_value.entry(value).or_insert(id);
        }
        self.types.index.set(id, self.types.infos.len() as u32);
        self.types.infos.push(info);
        Ok(())
    }

    /// The id of a scalar or vector type, which is declared if the module lacks it.
    pub fn type_id(&mut self, ty: Type) -> Result<Id, Error> {
        if let Some(&id) = self.types.by_value.get(&ty) {
            return Ok(id);
        }
        let scalar = ty.scalar();
        let (opcode, operands) = match ty.rows() {
            1 if scalar.is_float() => (Opcode::TypeFloat, vec![scalar.width()]),
            1 if scalar.is_integer() => (Opcode::TypeInt, vec![scalar.width(), scalar.is_signed().into()]),
            1 => (Opcode::TypeBool, vec![]),
            rows => (Opcode::TypeVector, vec![self.type_id(scalar.into())?, rows as u32]),
        };
        let id = self.fresh_id(0);
        let inst = self.add(opcode, &[&[id], &operands[..]].concat());
        self.set_flags(id, Flags::TYPE);
        self.globals.push(inst);
        self.declare_type(inst, None)?;
        Ok(id)
    }
}
