//! Explicit layouts. Offsets and strides are fixed when a module is compiled, and make no room for an array that grows.

use ::spirv::Decoration;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::Module;
use crate::spirv::{Binary, Error, Id, Opcode};

/// The operand of each member decoration of one kind, by struct and member.
pub(super) fn member_decorations(
    binary: &Binary,
    kind: Decoration,
) -> impl Iterator<Item = ((Id, u32), u32)> {
    let annotations = binary.annotations.iter().map(|&at| binary.get(at));
    annotations
        .filter(move |words| words.opcode() == Opcode::MemberDecorate && words[3] == kind as u32)
        .map(|words| ((words[1], words[2]), words.get(4).copied().unwrap_or(0)))
}

/// `resized` has the types whose size the specialization decided.
pub(super) fn check_layouts(module: &Module, resized: &FxHashSet<Id>) -> Result<(), Error> {
    let binary = &module.input.binary;
    let is_laid_out = |&ty: &Id| module.input.flags(ty).contains(crate::ir::Flags::OTHER);
    if !resized.iter().any(is_laid_out) {
        return Ok(());
    }
    let strides: FxHashMap<Id, u32> = binary.decorated(Decoration::ArrayStride).collect();
    let mut offsets = Vec::from_iter(
        member_decorations(binary, Decoration::Offset).map(|((ty, index), offset)| (ty, offset, index)),
    );
    offsets.sort_unstable();
    // The fewest bytes that a value of each type spans.
    let mut extents: FxHashMap<Id, u64> = FxHashMap::default();
    for (at, words) in
        binary.globals.iter().map(|&at| (at, binary.get(at))).filter(|(_, words)| words.opcode().is_type())
    {
        let ty = words.result();
        let extent_of = |ty| extents.get(&ty).copied().unwrap_or(0);
        let refuse = |cause: String| Err(binary.invalid(at, format!("with this specialization {cause}")));
        let mut extent =
            module.types.get(ty).value.map_or(0, |ty| (ty.components() * ty.scalar().size()) as u64);
        if let (Opcode::TypeArray | Opcode::TypeRuntimeArray, Some(&stride)) =
            (words.opcode(), strides.get(&ty))
        {
            if resized.contains(&words[2]) && extent_of(words[2]) > u64::from(stride) {
                return refuse(format!("its elements do not fit its stride of {stride}"));
            }
            let before_last =
                module.types.count(ty).map_or(0, |count| u64::from(count - 1) * u64::from(stride));
            extent = before_last.saturating_add(extent_of(words[2]));
        }
        let members = &offsets[offsets.partition_point(|row| row.0 < ty)..];
        let mut members = members.iter().take_while(|row| row.0 == ty).peekable();
        while let Some(&(_, offset, index)) = members.next() {
            let member = module.types.member(ty, index).unwrap_or(0);
            extent = extent_of(member).saturating_add(offset.into());
            if let Some((_, next, other)) =
                members.peek().filter(|next| resized.contains(&member) && extent > u64::from(next.1))
            {
                return refuse(format!("member {index} overlaps member {other} at offset {next}"));
            }
        }
        if extent > 0 {
            extents.insert(ty, extent);
        }
    }
    Ok(())
}
