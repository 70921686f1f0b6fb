//! Keeps access chains valid when an index has become a negative constant.
//!
//! Such an access is out of bounds, which is harmless in code that never runs, yet a module may not hold
//! it as a constant of a signed type. The same bits in an unsigned type are allowed, and mean the same.

use super::Folder;
use crate::spirv::{Error, Flags, Inst, Opcode, is_negative};

#[inline]
pub(super) fn unsign_negative_indices(folder: &mut Folder<'_>, inst: Inst) -> Result<(), Error> {
    use Opcode::*;
    let words = folder.module.get(inst);
    let first = match words.opcode() {
        AccessChain | InBoundsAccessChain => 4,
        PtrAccessChain | InBoundsPtrAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => 5,
        UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => 6,
        _ => return Ok(()),
    };
    for position in first..words.len() {
        let module = &folder.module;
        let index = module.word(inst, position);
        if let Some(bits) = folder.bits(index)
            && let Some(ty) = module.types.scalar(module.type_of(index))
            && is_negative(ty, bits)
            && !module.flags(index).any(Flags::LOCAL)
            && !module.is_physical_pointer(module.word(inst, 1))
        {
            let unsigned = folder.module.type_id(ty.signless().into())?;
            let known = folder.constants.scalar(&folder.module.types, unsigned, bits);
            let id = folder.constant(known);
            folder.module.words_mut(inst)[position] = id;
        }
    }
    Ok(())
}
