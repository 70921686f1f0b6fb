//! Writes a column of any width.

/// Sets each lane of a column whose values have `size` bytes.
#[inline(always)]
pub(crate) fn fill(column: &mut [u8], size: usize, bits: impl Fn(u32) -> u64) {
    #[inline(always)]
    fn lanes<const SIZE: usize>(column: &mut [u8], bits: impl Fn(u32) -> u64) {
        for (lane, bytes) in column.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            bytes.copy_from_slice(&bits(lane as u32).to_le_bytes()[..SIZE]);
        }
    }
    match size {
        1 => lanes::<1>(column, bits),
        2 => lanes::<2>(column, bits),
        4 => lanes::<4>(column, bits),
        _ => lanes::<8>(column, bits),
    }
}
