//! Reads type declarations into the table of types, and makes new ones.

use ::spirv::StorageClass;

use super::types::TypeInfo;
use super::{Effect, Inst, Kind, Module, Operand, Shape};
use crate::number::{Scalar, Type};
use crate::spirv::{Error, Id, Instruction, Limit, Opcode, encode, is_negative};

impl Module {
    /// Records what a type's declaration says, given the constants that are known now.
    pub fn declare_type(&mut self, words: Instruction<'_>, is_volatile: bool) -> Result<(), Error> {
        let length = |id| {
            let length = self.resolve(id);
            let (ty, bits) =
                (self.types.scalar(self.type_of(&self.globals, length))?, self.constants.bits(length)?);
            u32::try_from(bits).ok().filter(|&length| length > 0 && !is_negative(ty, bits))
        };
        let types = &self.types;
        let mut info = match words.opcode() {
            Opcode::TypeBool | Opcode::TypeInt | Opcode::TypeFloat => {
                self.scalar_info(words.declared_scalar())
            }
            Opcode::TypeVector => self.vector_info(words[2], words[3]),
            Opcode::TypeVectorIdEXT if let Some(count) = length(words[3]) => {
                self.vector_info(words[2], count)
            }
            Opcode::TypeMatrix => {
                let column = types.get(words[2]).value.filter(|column| column.columns() == 1 && words[3] > 1);
                let value =
                    column.and_then(|column| Type::new(column.scalar(), column.rows(), words[3] as usize));
                TypeInfo {
                    value,
                    ..types.composite(Shape::Repeated(words[2], words[3]), &words[2..3], words[3])
                }
            }
            Opcode::TypeArray if let Some(count) = length(words[3]) => {
                types.composite(Shape::Repeated(words[2], count), &words[2..3], count)
            }
            Opcode::TypeArray | Opcode::TypeRuntimeArray => {
                let info = types.composite(Shape::Unsized(words[2]), &words[2..3], 1);
                TypeInfo { is_data: false, is_value: false, ..info }
            }
            Opcode::TypeStruct => self.types.record(&words[2..]),
            Opcode::TypePointer | Opcode::TypeUntypedPointerKHR => TypeInfo {
                shape: Shape::Pointer(words[2], words.get(3).copied().unwrap_or(0)),
                is_value: words[2] == StorageClass::PhysicalStorageBuffer as u32,
                ..TypeInfo::OTHER
            },
            Opcode::TypeCooperativeMatrixKHR | Opcode::TypeCooperativeMatrixNV => {
                TypeInfo { is_value: types.get(words[2]).is_value, ..TypeInfo::OTHER }
            }
            Opcode::TypeTensorLayoutNV | Opcode::TypeTensorViewNV => {
                TypeInfo { is_value: true, ..TypeInfo::OTHER }
            }
            _ => return Ok(()),
        };
        Limit::TypeNesting.check(info.depth.into())?;
        info.is_volatile |= is_volatile;
        self.types.set(words[1], info);
        Ok(())
    }

    fn scalar_info(&self, scalar: Option<Scalar>) -> TypeInfo {
        let Some(scalar) = scalar else { return TypeInfo::OTHER };
        // Only these can be declared under a capability for storage alone.
        let narrow = [Scalar::U8, Scalar::U16, Scalar::F16].iter().position(|&ty| ty == scalar.signless());
        TypeInfo {
            shape: Shape::Scalar(scalar),
            value: Some(scalar.into()),
            is_data: true,
            is_value: narrow.is_none_or(|index| self.input.narrow_arithmetic[index]),
            ..TypeInfo::OTHER
        }
    }

    fn vector_info(&self, member: Id, count: u32) -> TypeInfo {
        let scalar = self.types.scalar(member).filter(|_| count > 1);
        let value = scalar.and_then(|scalar| Type::new(scalar, count as usize, 1));
        TypeInfo { value, ..self.types.composite(Shape::Vector(member, count), &[member], count) }
    }

    /// The id of an integer type, or of a vector of integers or booleans, which is declared if the module lacks it.
    pub fn declared_type(&mut self, scalar: Scalar, count: u32) -> Id {
        let (shape, opcode, words) = match count {
            1 => (Shape::Scalar(scalar), Opcode::TypeInt, [scalar.width(), scalar.is_signed().into()]),
            _ => {
                let member = self.declared_type(scalar, 1);
                (Shape::Vector(member, count), Opcode::TypeVector, [member, count])
            }
        };
        if let Some(id) = self.types.find(&shape) {
            return id;
        }
        let id = self.input.binary.bound() + self.globals.end() - self.read_globals;
        let first = if count == 1 { Operand::literal(words[0]) } else { Operand::global(words[0]) };
        let inst = Inst::new(Kind::Other(opcode as u16, Effect::None), 0, 0);
        self.globals.push(Inst { origin: id, ..inst }, [first, Operand::literal(words[1])]);
        let mut declaration = Vec::new();
        encode(&mut declaration, opcode, &[id, words[0], words[1]]);
        self.declare_type(Instruction::new(&declaration), false).expect("it is not nested deeply");
        id
    }
}
