//! Hexadecimal digits.

/// The value of each digit, and 16 for any other byte.
static DIGITS: [u8; 256] = {
    let mut table = [16; 256];
    let mut byte = 0;
    while byte < 256 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};

/// The number that one or more digits stand for, if it fits.
#[inline(always)]
pub fn read_hex(digits: &[u8]) -> Option<u64> {
    let (excess, digits) = digits.split_at(digits.len().saturating_sub(16));
    let (mut word, mut seen) = (0, 0);
    for &byte in digits {
        let digit = DIGITS[usize::from(byte)];
        word = word << 4 | u64::from(digit);
        seen |= digit;
    }
    (seen < 16 && !digits.is_empty() && excess.iter().all(|&digit| digit == b'0')).then_some(word)
}
