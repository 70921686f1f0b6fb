//! Judging a result.

use super::evaluate::values;
use super::types::{numbered, op};
use super::{Failure, FloatfoldValue, guarded};
use crate::allowed::{Declared, Judge, Rules, Specials, Standard, Verdict};
use crate::number::{Denorm, Rounding, Value};

/// No rounding or denorm mode is declared.
pub const FLOATFOLD_UNDECLARED: u8 = 255;

/// NaN, infinity and -0 need not be preserved, which is Vulkan's default.
pub const FLOATFOLD_SPECIALS_ANY: u8 = 0;
/// SignedZeroInfNanPreserve.
pub const FLOATFOLD_SPECIALS_PRESERVE: u8 = 1;
/// float_controls2 with no fast-math flags.
pub const FLOATFOLD_SPECIALS_STRICT: u8 = 2;

/// Vulkan allows the result.
pub const FLOATFOLD_ALLOWED: i32 = 0;
/// Vulkan does not allow it.
pub const FLOATFOLD_REJECTED: i32 = 1;
/// It is legal only for want of strict float_controls2.
pub const FLOATFOLD_DEVIATION: i32 = 2;
/// Vulkan allows any result here.
pub const FLOATFOLD_UNCONSTRAINED: i32 = 3;
/// The specification leaves it open.
pub const FLOATFOLD_UNDECIDED: i32 = 4;

/// What a module declares for one float width.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldDeclared {
    /// From `FLOATFOLD_RTE` to `FLOATFOLD_RTN`, or `FLOATFOLD_UNDECLARED`.
    pub rounding: u8,
    /// `FLOATFOLD_PRESERVE`, `FLOATFOLD_FLUSH` or `FLOATFOLD_UNDECLARED`.
    pub denorm: u8,
    /// One of `FLOATFOLD_SPECIALS_*`.
    pub specials: u8,
}

/// What a result is judged by.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FloatfoldRules {
    /// For 16-bit floats.
    pub f16: FloatfoldDeclared,
    /// For 32-bit floats.
    pub f32: FloatfoldDeclared,
    /// For 64-bit floats.
    pub f64: FloatfoldDeclared,
    /// Unless 0, bounds round outward as in the Vulkan CTS.
    pub as_cts: u8,
    /// Unless 0, maintenance8 is enabled, which defines `SRem` and `SMod` of negative operands.
    pub maintenance8: u8,
}

impl FloatfoldDeclared {
    fn read(self) -> Result<Declared, Failure> {
        let declared = |number| Some(number).filter(|&number| number != FLOATFOLD_UNDECLARED);
        Ok(Declared {
            rounding: declared(self.rounding)
                .map(|number| numbered(&Rounding::ALL, number, "a rounding mode"))
                .transpose()?,
            denorm: declared(self.denorm)
                .map(|number| numbered(&Denorm::ALL, number, "a denorm mode"))
                .transpose()?,
            specials: numbered(
                &[Specials::Any, Specials::Preserve, Specials::Strict],
                self.specials,
                "a rule for specials",
            )?,
        })
    }
}

/// Judges what a driver gave for an instruction: one result, or the two members of a struct.
///
/// Returns a verdict from `FLOATFOLD_ALLOWED` to `FLOATFOLD_UNDECIDED`, or `FLOATFOLD_ERROR`.
///
/// # Safety
/// `operands` points to `count` values, and `results` to `result_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_judge(
    opcode: u32,
    operands: *const FloatfoldValue,
    count: usize,
    results: *const FloatfoldValue,
    result_count: usize,
    rules: FloatfoldRules,
) -> i32 {
    guarded(|| {
        // SAFETY: the caller vouches for the values.
        let (operands, results) =
            unsafe { (values(operands, count, "operands")?, values(results, result_count, "results")?) };
        let (op, saturate) = op(opcode)?;
        let rules = Rules {
            saturate,
            f16: rules.f16.read()?,
            f32: rules.f32.read()?,
            f64: rules.f64.read()?,
            standard: if rules.as_cts == 0 { Standard::Specification } else { Standard::Cts },
            maintenance8: rules.maintenance8 != 0,
            ..Rules::default()
        };
        let types = Vec::from_iter(operands.iter().map(Value::ty));
        let judge = Judge::new(op, &types, results.first().map(Value::ty), rules)?;
        let expected = judge.signature().results.iter().map(|ty| ty.signless());
        if !expected.eq(results.iter().map(|result| result.ty().signless())) {
            return Err(format!("the results do not fit {}{}", judge.op(), judge.signature()).into());
        }
        Ok(match judge.verdict(&operands, &results) {
            Verdict::Allowed => FLOATFOLD_ALLOWED,
            Verdict::Rejected => FLOATFOLD_REJECTED,
            Verdict::Deviation => FLOATFOLD_DEVIATION,
            Verdict::Unconstrained => FLOATFOLD_UNCONSTRAINED,
            Verdict::Undecided => FLOATFOLD_UNDECIDED,
        })
    })
}
