//! Where the scalars of a type lie: in a buffer, in Workgroup memory, or in a list of registers.

use ::spirv::Decoration;
use rustc_hash::FxHashMap;

use crate::ir::{Module, Shape};
use crate::number::Scalar;
use crate::spirv::{Id, Opcode};

/// The most scalars and composites in one value, or in one Function or Private variable.
pub(super) const MAX_PARTS: u32 = 1 << 17;

/// Why something cannot be run, as the end of a sentence about its instruction.
pub(super) type Refusal = String;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Layout {
    /// As its decorations say.
    Explicit,
    /// One scalar after another, in bytes.
    Packed,
    /// Each scalar counts as one.
    Scalars,
}

/// A type in a layout.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed {
    pub ty: Id,
    pub layout: Layout,
    /// The `MatrixStride` of the member that it is in, and whether that is `RowMajor`.
    matrix: Option<(u32, bool)>,
}

impl Placed {
    pub fn new(ty: Id, layout: Layout) -> Self {
        Self { ty, layout, matrix: None }
    }

    pub fn is_in_matrix(self) -> bool {
        self.matrix.is_some()
    }
}

#[derive(Debug)]
pub(super) struct Layouts<'a> {
    module: &'a Module,
    strides: FxHashMap<Id, u32>,
    members: FxHashMap<(Id, u32, u32), u32>,
    /// For each struct: the offset of each member, and then its extent.
    structs: FxHashMap<(Id, Layout), Vec<u64>>,
}

impl<'a> Layouts<'a> {
    pub fn new(module: &'a Module) -> Self {
        let binary = &module.input.binary;
        let annotations = binary.annotations.iter().map(|&at| binary.get(at));
        let members = annotations
            .filter(|words| words.opcode() == Opcode::MemberDecorate)
            .map(|words| ((words[1], words[2], words[3]), words.get(4).copied().unwrap_or(0)));
        let strides = binary.decorated(Decoration::ArrayStride).collect();
        let mut all = Self { module, strides, members: members.collect(), structs: FxHashMap::default() };
        for ty in module.globals.insts.iter().map(|inst| inst.origin) {
            if matches!(module.types.get(ty).shape, Shape::Struct(_)) {
                for layout in [Layout::Explicit, Layout::Packed, Layout::Scalars] {
                    let offsets = all.lay_out(Placed::new(ty, layout));
                    all.structs.extend(offsets.map(|offsets| ((ty, layout), offsets)));
                }
            }
        }
        all
    }

    fn lay_out(&self, whole: Placed) -> Option<Vec<u64>> {
        let (mut offsets, mut end) = (Vec::new(), 0u64);
        for index in 0..self.module.types.count(whole.ty)? {
            let offset = match whole.layout {
                Layout::Explicit => self.decoration(whole.ty, index, Decoration::Offset)?.into(),
                _ => end,
            };
            end = end.max(offset.saturating_add(self.extent(self.field(whole, index)?)));
            offsets.push(offset);
        }
        offsets.push(end);
        Some(offsets)
    }

    fn decoration(&self, ty: Id, member: u32, kind: Decoration) -> Option<u32> {
        self.members.get(&(ty, member, kind as u32)).copied()
    }

    fn field(&self, whole: Placed, index: u32) -> Option<Placed> {
        let of = |kind| self.decoration(whole.ty, index, kind).filter(|_| whole.layout == Layout::Explicit);
        let matrix = of(Decoration::MatrixStride).map(|stride| (stride, of(Decoration::RowMajor).is_some()));
        Some(Placed { ty: self.module.types.member(whole.ty, index)?, matrix, ..whole })
    }

    /// Whether a member of a struct has `RelaxedPrecision`.
    pub fn is_relaxed(&self, ty: Id, member: u32) -> bool {
        self.decoration(ty, member, Decoration::RelaxedPrecision).is_some()
    }

    /// The `ArrayStride` of an array or pointer type.
    pub fn stride(&self, ty: Id) -> Option<u32> {
        self.strides.get(&ty).copied()
    }

    /// The scalar that a type is. A pointer is held as an address.
    pub fn scalar(&self, ty: Id) -> Option<Scalar> {
        self.module.types.scalar(ty).or(self.module.types.pointer(ty).map(|_| Scalar::U64))
    }

    /// The elements of an array, matrix or vector: their type, their stride and their number if that is known.
    pub fn element(&self, whole: Placed) -> Result<(Placed, u64, Option<u32>), Refusal> {
        let info = self.module.types.get(whole.ty);
        let (Shape::Vector(ty, _) | Shape::Repeated(ty, _) | Shape::Unsized(ty)) = info.shape else {
            return Err(self.unsupported(whole.ty));
        };
        let (element, component) = (Placed { ty, ..whole }, self.module.types.component(whole.ty));
        let stride = match (&info.shape, component, whole.matrix) {
            _ if whole.layout != Layout::Explicit => Some(self.extent(element)),
            (_, None, _) => self.stride(whole.ty).map(u64::from),
            (Shape::Vector(..), _, Some((stride, true))) => Some(stride.into()),
            (Shape::Vector(..), Some(scalar), _) | (_, Some(scalar), Some((_, true))) => {
                Some(scalar.size() as u64)
            }
            (.., matrix) => matrix.map(|matrix| matrix.0.into()),
        };
        let stride = stride.ok_or_else(|| format!("type %{} has no stride", whole.ty))?;
        Ok((element, stride, self.module.types.count(whole.ty)))
    }

    /// A member of any composite, and its offset.
    pub fn member(&self, whole: Placed, index: u32) -> Result<(Placed, u64), Refusal> {
        let absent = || format!("type %{} has no member {index}", whole.ty);
        if !self.is_struct(whole.ty) {
            let (element, stride, length) = self.element(whole)?;
            let is_inside = length.is_none_or(|length| index < length);
            return is_inside.then(|| (element, stride.saturating_mul(index.into()))).ok_or_else(absent);
        }
        let offsets = self.structs.get(&(whole.ty, whole.layout));
        let offsets = offsets.ok_or_else(|| format!("a member of type %{} has no Offset", whole.ty))?;
        Ok((self.field(whole, index).ok_or_else(absent)?, offsets[index as usize]))
    }

    pub fn is_struct(&self, ty: Id) -> bool {
        matches!(self.module.types.get(ty).shape, Shape::Struct(_))
    }

    /// From a value's start to the end of its last scalar. A run-time array counts as empty.
    pub fn extent(&self, whole: Placed) -> u64 {
        match self.scalar(whole.ty) {
            Some(_) if whole.layout == Layout::Scalars => 1,
            Some(scalar) => scalar.size() as u64,
            None if self.is_struct(whole.ty) => {
                self.structs.get(&(whole.ty, whole.layout)).map_or(0, |offsets| offsets[offsets.len() - 1])
            }
            None if self.module.types.count(whole.ty).is_none() => 0,
            None => self.element(whole).map_or(0, |(element, stride, length)| {
                let last = if whole.layout == Layout::Explicit { self.extent(element) } else { stride };
                stride.saturating_mul((length.unwrap_or(1) - 1).into()).saturating_add(last)
            }),
        }
    }

    /// Each scalar of a value in order, with its offset.
    pub fn scalars(&self, whole: Placed) -> Result<Vec<(Scalar, u32)>, Refusal> {
        if self.module.types.get(whole.ty).size > MAX_PARTS || self.extent(whole) > u64::from(u32::MAX) {
            return Err(format!("type %{} is past the limit of {MAX_PARTS} scalars in a value", whole.ty));
        }
        let mut found = Vec::new();
        self.collect(whole, 0, &mut found).map(|()| found)
    }

    /// Each call goes one type deeper.
    fn collect(&self, whole: Placed, offset: u64, found: &mut Vec<(Scalar, u32)>) -> Result<(), Refusal> {
        if let Some(scalar) = self.scalar(whole.ty) {
            found.push((scalar, offset as u32));
            return Ok(());
        }
        (0..self.module.types.count(whole.ty).ok_or_else(|| self.unsupported(whole.ty))?).try_for_each(
            |index| {
                let (member, start) = self.member(whole, index)?;
                self.collect(member, offset + start, found)
            },
        )
    }

    /// Why there is no value of a type.
    pub fn unsupported(&self, ty: Id) -> Refusal {
        use Opcode::*;
        match self.module.input.binary.definition(ty).opcode() {
            TypeImage | TypeSampler | TypeSampledImage => "images are not supported".to_owned(),
            TypeCooperativeMatrixKHR | TypeCooperativeMatrixNV | TypeTensorLayoutNV | TypeTensorViewNV => {
                "cooperative matrices are not supported".to_owned()
            }
            TypeArray => format!("with this specialization the length of array %{ty} is not at least 1"),
            Nop => format!("type %{ty} is unknown"),
            opcode => format!("a value of type %{ty} (Op{opcode:?}) is not supported here"),
        }
    }
}
