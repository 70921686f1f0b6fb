//! Conversions of bfloat16, float8 and the microscaling types, which are bit vectors to a solver.

use super::float::Sort;
use super::{bit_vector, extract};
use crate::number::{Rounding, Scalar};

/// The f32 with the same value. A short format is looked up in the list of its values.
pub fn to_f32(bits: &str, ty: Scalar) -> String {
    let single = Scalar::F32.format().zip(ty.format()).filter(|_| ty.width() <= 8).map(|(single, format)| {
        let value = |code| bit_vector(32, single.round(format.value(code), Rounding::Rte));
        let cases = (1..=ty.mask())
            .map(|code| format!("(ite (= {bits} {}) {} ", bit_vector(ty.width(), code), value(code)));
        String::from_iter(cases) + &value(0) + &")".repeat(ty.mask() as usize)
    });
    Sort::of(Scalar::F32).cast(&single.unwrap_or_else(|| format!("(concat {bits} #x0000)")))
}

/// The bfloat16 nearest to the f32 with these bits.
pub fn to_bfloat16(bits: &str) -> String {
    let is_odd = format!("((_ zero_extend 31) {})", extract(16, 16, bits));
    let nearest = extract(31, 16, &format!("(bvadd {bits} #x00007fff {is_odd})"));
    format!("(ite (fp.isNaN {}) #x7fc0 {nearest})", Sort::of(Scalar::F32).cast(bits))
}

/// The float8 nearest to an f64: the first whose tie with the next one the magnitude does not pass.
pub fn to_float8(number: &str, ty: Scalar, saturates: &str) -> String {
    let format = ty.format().expect("a float8 is a float");
    let (greatest, byte) = (format.greatest_bits(), |bits| bit_vector(8, bits));
    let signed = |magnitude| format!("(bvor sign {})", byte(magnitude));
    let cases = (0..=greatest).map(|code| {
        let lower = code.min(greatest - 1);
        let tie = format.value(code) + (format.value(lower + 1) - format.value(lower)) / 2.0;
        let tie = Sort::of(Scalar::F64).cast(&bit_vector(64, tie.to_bits()));
        format!(
            "(ite ({} (fp.abs x) {tie}) {} ",
            if code % 2 == 0 { "fp.leq" } else { "fp.lt" },
            signed(code)
        )
    });
    let nan = byte(format.nan_bits().unwrap_or(0));
    let overflow = format.infinity_bits().map_or(nan.clone(), signed);
    format!(
        "(let ((x {number})) (let ((sign (ite (fp.isNegative x) #x80 #x00))) \
         (ite (fp.isNaN x) {nan} {}(ite {saturates} {} {overflow}){})))",
        String::from_iter(cases),
        signed(greatest),
        ")".repeat(greatest as usize + 1),
    )
}
