//! Values as text.

use std::cmp::Ordering;
use std::fmt;

use half::f16;

use super::cpu::Portable;
use super::round::{Real, Side};
use super::{Component, Element, Float, Rounding, Scalar, Type, Undefined, Value, environment};

/// Text that is not a value of the type that it should have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ValueError {
    /// It has none of the forms of a value.
    #[error("`{text}` is not a value of type {ty}: write {}", forms(*ty))]
    Syntax {
        /// The component as written.
        text: String,
        /// The type that it should have.
        ty: Scalar,
    },
    /// It is a number, but outside the type's range.
    #[error("`{text}` does not fit in {ty}")]
    Range {
        /// The component as written.
        text: String,
        /// The type that it should have.
        ty: Scalar,
    },
    /// It has too few or too many components.
    #[error("`{text}` is not a value of type {ty}, which has {} component(s)", ty.components())]
    Components {
        /// The value as written.
        text: String,
        /// The type that it should have.
        ty: Type,
    },
}

fn forms(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "true or false",
        _ if ty.is_float() => "bits (0x3c00), a decimal (0.1), a hex float (0x1.8p-3), nan or inf",
        _ => "bits (0xff) or a whole decimal (-2)",
    }
}

enum Fault {
    Syntax,
    Range,
}

impl Value {
    /// Reads a value. Commas separate components, and semicolons may separate a matrix's columns.
    ///
    /// A component is raw bits (`0x3c00`), a decimal (`0.1`, rounded once to nearest), a hex float
    /// (`0x1.8p-3`), `nan`, `inf`, `true`, `false` or `undef`.
    ///
    /// ```
    /// use floatfold::{Scalar, Value};
    /// assert_eq!(Value::parse("0.1", Scalar::F16.into())?.to_string(), "0x2e66 (0.1)");
    /// # Ok::<(), floatfold::ValueError>(())
    /// ```
    ///
    /// # Errors
    /// If the text has another number of components than the type, or one is not a value of it.
    pub fn parse(text: &str, ty: Type) -> Result<Self, ValueError> {
        let parts = text.split([',', ';']).map(str::trim);
        if parts.clone().count() != ty.components() {
            return Err(ValueError::Components { text: text.to_owned(), ty });
        }
        let mut components = [Ok(0); Type::MAX_COMPONENTS];
        for (component, part) in components.iter_mut().zip(parts) {
            let ty = ty.scalar();
            let read = environment::with_defaults(|| read_component(&part.to_ascii_lowercase(), ty));
            *component = read.map_err(|fault| match fault {
                Fault::Syntax => ValueError::Syntax { text: part.to_owned(), ty },
                Fault::Range => ValueError::Range { text: part.to_owned(), ty },
            })?;
        }
        Ok(Self::from_fn(ty, |index| components[index]))
    }
}

fn read_component(text: &str, ty: Scalar) -> Result<Component, Fault> {
    if text == "undef" {
        return Ok(Err(Undefined::Operand));
    }
    let bits = match (text.strip_prefix("0x").filter(|digits| is_number(digits, 16)), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).map_err(|_| Fault::Range)?,
        (None, Scalar::Bool) if matches!(text, "false" | "0") => 0,
        (None, Scalar::Bool) if matches!(text, "true" | "1") => 1,
        (None, Scalar::Bool) => return Err(Fault::Syntax),
        (None, Scalar::F16) => read_float::<f16>(text, read_decimal_f16)?,
        (None, Scalar::F32) => read_float::<f32>(text, |text| text.parse().ok())?,
        (None, Scalar::F64) => read_float::<f64>(text, |text| text.parse().ok())?,
        (None, _) => read_integer(text, ty)?,
    };
    if bits > ty.mask() { Err(Fault::Range) } else { Ok(Ok(bits)) }
}

fn is_number(digits: &str, radix: u32) -> bool {
    !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn read_integer(text: &str, ty: Scalar) -> Result<u64, Fault> {
    if !is_number(unsigned(text), 10) {
        return Err(Fault::Syntax);
    }
    let least = if ty.is_signed() { -1 << (ty.width() - 1) } else { 0 };
    let fitting =
        text.parse::<i128>().ok().filter(|value| (least..=least + i128::from(ty.mask())).contains(value));
    fitting.map(|value| value as u64 & ty.mask()).ok_or(Fault::Range)
}

fn read_float<F: Float>(text: &str, read_decimal: fn(&str) -> Option<F>) -> Result<u64, Fault> {
    let magnitude = match unsigned(text) {
        // Microsoft's `printf` says which kind of NaN it has.
        "nan" | "nan(ind)" => F::NAN_BITS,
        "nan(snan)" => F::INFINITY_BITS | 1,
        "inf" | "infinity" => F::INFINITY_BITS,
        number if number.starts_with(['-', '+']) => return Err(Fault::Syntax),
        number => {
            let value = match number.strip_prefix("0x") {
                Some(hex) => Real::<F>::from_f64(read_hex_float(hex)?).round(Rounding::Rte),
                None => read_decimal(number).ok_or(Fault::Syntax)?,
            };
            Some(value.word()).filter(|&bits| bits < F::INFINITY_BITS).ok_or(Fault::Range)?
        }
    };
    Ok(if text.starts_with('-') { magnitude | F::SIGN_BIT } else { magnitude })
}

/// The value of `1.8p-3`, which must be exact in f64 so that it is rounded at most once.
fn read_hex_float(text: &str) -> Result<f64, Fault> {
    let (significand, exponent) = text.split_once('p').ok_or(Fault::Syntax)?;
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    if !is_number(&format!("{whole}{fraction}"), 16) || !is_number(unsigned(exponent), 10) {
        return Err(Fault::Syntax);
    }
    let fraction = fraction.trim_end_matches('0');
    let exact = || {
        let digits = u64::from_str_radix(&format!("0{whole}{fraction}"), 16).ok()?;
        let exponent =
            i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::from(u16::try_from(fraction.len()).ok()?);
        let value = libm::scalbn(digits as f64, exponent);
        (libm::scalbn(value, -exponent) as u128 == u128::from(digits)).then_some(value)
    };
    exact().ok_or(Fault::Range)
}

/// Going through f64 alone would round twice where a long decimal lies just beside a tie of f16.
fn read_decimal_f16(text: &str) -> Option<f16> {
    let significant = |decimal: &str| {
        let digits = decimal.split('e').next().unwrap_or_default().replace('.', "");
        digits.trim_matches('0').to_owned()
    };
    let nearest: f64 = text.parse().ok()?;
    // A tie has under 40 digits and is no power of ten, so the digits alone order the two.
    let order = significant(text).cmp(&significant(&format!("{nearest:.40e}")));
    let inexact = nearest.is_normal() && order != Ordering::Equal;
    let side = Side { outward: inexact && order.is_gt(), inward: inexact && order.is_lt() };
    Some(Real::<f64>::new(nearest, side).convert().round(Rounding::Rte))
}

impl Scalar {
    /// The shortest decimal that reads back as these bits; `true`, `false`, `nan` or `inf`.
    pub fn decimal(self, bits: u64) -> String {
        let unused = 64 - self.width();
        let text = environment::with_defaults(|| match self {
            Self::Bool => (bits != 0).to_string(),
            Self::F16 => {
                let value = f64::from(f16::from_word(bits).widen(Portable));
                let rounded = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
                let reads_back =
                    |&short: &f64| Real::<f16>::from_f64(short).round(Rounding::Rte).word() == bits;
                // 65504 reads better than the 65500 that also names it.
                let shortest = rounded.filter(|_| value.abs() < 1000.0).find(reads_back);
                format!("{:?}", shortest.unwrap_or(value))
            }
            Self::F32 => format!("{:?}", f32::from_word(bits)),
            Self::F64 => format!("{:?}", f64::from_word(bits)),
            _ if self.is_signed() => ((bits << unused) as i64 >> unused).to_string(),
            _ => bits.to_string(),
        });
        text.trim_end_matches(".0").to_ascii_lowercase()
    }

    /// The bits in hexadecimal, with `0x` and every digit of the width.
    pub fn hex(self, bits: u64) -> String {
        format!("0x{bits:0digits$x}", digits = self.width().div_ceil(4) as usize)
    }
}

impl fmt::Display for Value {
    /// Shows each component as `0x3c00 (1)`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ty, scalar) = (self.ty(), self.ty().scalar());
        for (index, component) in self.components().enumerate() {
            if index > 0 {
                f.write_str(if index % ty.rows() == 0 { "; " } else { ", " })?;
            }
            match component {
                Ok(bits) if scalar == Scalar::Bool => f.write_str(&scalar.decimal(bits))?,
                Ok(bits) => write!(f, "{} ({})", scalar.hex(bits), scalar.decimal(bits))?,
                Err(reason) => write!(f, "undefined ({reason})")?,
            }
        }
        Ok(())
    }
}
