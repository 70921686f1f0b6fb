//! Values as text.

use std::cmp::Ordering;
use std::fmt;

use super::{Component, Element, Format, Rounding, Scalar, Type, Undefined, Value, environment};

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
    /// It has more components than any [`Value`].
    #[error("it has {0} components, and a vector may have at most {max} here", max = Type::MAX_COMPONENTS)]
    TooLong(usize),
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

impl Type {
    /// The type that a value has as it is written: a vector for `1,2,3`, and a matrix for `1,2;3,4`. Its
    /// components are booleans if all are `true` or `false`, and otherwise `scalar`.
    pub fn of_text(text: &str, scalar: Scalar) -> Option<Self> {
        let is_boolean =
            |part: &str| ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(part.trim()));
        let scalar = if text.split(',').all(is_boolean) { Scalar::Bool } else { scalar };
        let columns = if text.contains(',') { text.split(';').count() } else { 1 };
        Self::new(scalar, text.split([',', ';']).count() / columns, columns)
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
        (None, _) => match ty.format() {
            Some(format) => read_float(text, format)?,
            None => read_integer(text, ty)?,
        },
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

fn read_float(text: &str, format: Format) -> Result<u64, Fault> {
    let magnitude = match unsigned(text) {
        // Microsoft's `printf` says which kind of NaN it has.
        "nan" | "nan(ind)" | "nan(snan)" => f64::NAN,
        "inf" | "infinity" => f64::INFINITY,
        number if number.starts_with(['-', '+']) => return Err(Fault::Syntax),
        number => {
            let value = match number.strip_prefix("0x") {
                Some(hex) => read_hex_float(hex)?,
                None => read_decimal(number, format).ok_or(Fault::Syntax)?,
            };
            Some(value).filter(|value| value.is_finite()).ok_or(Fault::Range)?
        }
    };
    let is_negative = text.starts_with('-');
    let bits = match magnitude {
        _ if text.ends_with("(snan)") => format.infinity_bits().map(|bits| bits | 1),
        _ if magnitude.is_nan() => format.nan_bits(),
        // Nothing says how to round to these formats, so the number must be one of their values.
        _ if !format.is_sign_magnitude() => {
            let value = if is_negative { -magnitude } else { magnitude };
            (0..1 << format.width).find(|&bits| format.value(bits) == value)
        }
        f64::INFINITY => format.infinity_bits(),
        _ => Some(format.round(magnitude, Rounding::Rte)).filter(|&bits| bits <= format.greatest_bits()),
    };
    let sign = if is_negative && format.is_sign_magnitude() { format.sign_bit() } else { 0 };
    Ok(bits.ok_or(Fault::Range)? | sign)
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

/// An f64 that rounds to `format` as the decimal does. The nearest one would round twice where a long
/// decimal lies just beside a tie.
fn read_decimal(text: &str, format: Format) -> Option<f64> {
    if format.width == 32 {
        return text.parse::<f32>().ok().map(f64::from);
    }
    let nearest: f64 = text.parse().ok()?;
    // Only a number with one bit more than the format's precision is a tie.
    if format.width == 64
        || !format.is_sign_magnitude()
        || !nearest.is_normal()
        || nearest.to_bits() << (12 + format.precision) != 0
    {
        return Some(nearest);
    }
    let significant = |decimal: &str| {
        let digits = decimal.split('e').next().unwrap_or_default().replace('.', "");
        digits.trim_matches('0').to_owned()
    };
    // A tie has under 120 digits, and those order the two unless a power of ten lies between them.
    let (written, held) = (significant(text), significant(&format!("{nearest:.120e}")));
    Some(match written.cmp(&held) {
        Ordering::Equal => nearest,
        Ordering::Greater if !(held == "1" && written.starts_with('9')) => nearest.next_up(),
        _ => nearest.next_down(),
    })
}

/// A decimal that reads back as the bits of a 16-bit float.
fn short_decimal(format: Format, bits: u64) -> f64 {
    let value = format.value(bits);
    let rounded = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    // 65504 reads better than the 65500 that also names it.
    let is_small_integer = value.abs() < 1e5 && value == f64::from(value as i32);
    let reads_back = |&short: &f64| format.round(short, Rounding::Rte) == bits;
    rounded.filter(|_| !is_small_integer).find(reads_back).unwrap_or(value)
}

impl Scalar {
    /// The shortest decimal that reads back as these bits; `true`, `false`, `nan` or `inf`. A float
    /// of 8 bits or fewer shows its exact value.
    pub fn decimal(self, bits: u64) -> String {
        let unused = 64 - self.width();
        let text = environment::with_defaults(|| match self.format() {
            Some(format) if format.width == 16 => format!("{:?}", short_decimal(format, bits)),
            Some(format) if format.width == 32 => format!("{:?}", f32::from_word(bits)),
            Some(format) => format!("{:?}", format.value(bits)),
            _ if self == Self::Bool => (bits != 0).to_string(),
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
