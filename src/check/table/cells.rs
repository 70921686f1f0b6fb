//! The values in a table's cells.

use std::borrow::Cow;
use std::{fmt, str::FromStr};

use crate::allowed::format::Format;
use crate::check::Cause;
use crate::check::hex::read_hex;
use crate::number::{Component, Rounding, Scalar, Type, Undefined, UnknownName, Value, ValueError};

/// How to read a value that does not start with `0x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    /// As bits in hexadecimal.
    Hex,
    /// As a decimal, however few digits it has.
    Decimal,
    /// A float as its bits in decimal, signed or unsigned.
    Bits,
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["hex", "decimal", "bits"][*self as usize])
    }
}

impl FromStr for Numbers {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::choose(name, "a way to read numbers", &[Self::Hex, Self::Decimal, Self::Bits])
    }
}

/// A cell's type prefix, if it has one, and its value.
pub fn split_prefix(text: &str) -> (Option<&str>, &str) {
    text.split_once(':').map_or((None, text), |(prefix, value)| (Some(prefix.trim()), value))
}

/// Whether a cell could be one number with a decimal comma, or with commas between its thousands.
pub fn may_be_one_number(text: &str) -> bool {
    let is_grouped = |whole: &str, mark| whole.split(mark).skip(1).all(|group| group.len() == 3);
    let is_number = |whole: &str, mark, fraction: &str| {
        let plain = || format!("{}.{fraction}", whole.replace(mark, ""));
        let is_digits = fraction.bytes().all(|byte| byte.is_ascii_digit() || b"eE+-".contains(&byte));
        is_digits && !fraction.is_empty() && is_grouped(whole, mark) && plain().parse::<f64>().is_ok()
    };
    let Some((whole, fraction)) = text.split_once(',') else { return false };
    let (grouped, rest) = text.split_once('.').unwrap_or((text, "0"));
    is_number(whole, '.', fraction) || is_number(grouped, ',', rest)
}

/// A cell with zero bits for each component, which says as much about its type.
pub fn outline(text: &str) -> Cow<'static, str> {
    if !text.contains([':', ',', ';']) {
        return "0x0".into();
    }
    let (prefix, value) = split_prefix(text);
    let separators = value.matches([',', ';']).map(|separator| format!("{separator}0x0"));
    format!(
        "{}0x0{}",
        prefix.map(|prefix| format!("{prefix}:")).unwrap_or_default(),
        String::from_iter(separators)
    )
    .into()
}

/// Reads the components of a cell, and hands each to `take` with its text. The CPU's float controls must be at their
/// defaults.
#[inline]
pub fn read(
    cell: &[u8],
    ty: Type,
    numbers: Option<Numbers>,
    mut take: impl FnMut(&[u8], Component),
) -> Result<(), Cause> {
    if ty.components() == 1
        && let Some(bits) = read_usual(cell, ty.scalar(), numbers)
    {
        take(cell, Ok(bits));
        return Ok(());
    }
    let value = &cell[memchr::memchr(b':', cell).map_or(0, |colon| colon + 1)..];
    let ends = || memchr::memchr2_iter(b',', b';', value).chain([value.len()]);
    if ends().count() != ty.components() {
        let text = String::from_utf8_lossy(value).trim().to_owned();
        return Err(if may_be_one_number(&text) {
            Cause::DecimalComma(text)
        } else {
            ValueError::Components { text, ty }.into()
        });
    }
    let mut start = 0;
    for end in ends() {
        let part = value[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        match read_usual(part, ty.scalar(), numbers) {
            Some(bits) => take(part, Ok(bits)),
            None => {
                let text = String::from_utf8_lossy(part);
                take(text.trim().as_bytes(), read_component(text.trim(), ty.scalar(), numbers)?);
            }
        }
    }
    Ok(())
}

/// The most usual components, which leave no doubt: bits after `0x`, a float with a point, and an integer that
/// does not look like bits.
#[inline]
fn read_usual(text: &[u8], ty: Scalar, numbers: Option<Numbers>) -> Option<u64> {
    if let Some(digits) = text.strip_prefix(b"0x") {
        return hex_bits(digits, ty);
    }
    if ty.is_integer() {
        let is_decimal = numbers != Some(Numbers::Hex) && text.len() * 4 != ty.width() as usize;
        let whole: i64 = str::from_utf8(text).ok().filter(|_| is_decimal)?.parse().ok()?;
        let fits =
            whole.unsigned_abs() <= ty.mask() >> u32::from(ty.is_signed()) && (whole >= 0 || ty.is_signed());
        return fits.then_some(whole as u64 & ty.mask());
    }
    let is_decimal = matches!(numbers, None | Some(Numbers::Decimal)) && text.contains(&b'.');
    let (format, text) = (Format::of(ty).filter(|_| is_decimal)?, str::from_utf8(text).ok()?);
    let bits = match ty {
        Scalar::F32 => text.parse::<f32>().ok()?.to_bits().into(),
        Scalar::F64 => text.parse::<f64>().ok()?.to_bits(),
        _ => {
            // Beside a tie, the nearest f64 would round twice.
            let nearest = text.parse().ok().filter(|nearest: &f64| nearest.abs() <= format.greatest())?;
            let [low, high] = [1.0 - f64::EPSILON, 1.0 + f64::EPSILON]
                .map(|factor| format.bits(nearest * factor, Rounding::Rte));
            (low == high).then_some(low)?
        }
    };
    format.is_finite(bits).then_some(bits)
}

#[inline]
fn hex_bits(digits: &[u8], ty: Scalar) -> Option<u64> {
    read_hex(digits).filter(|&bits| bits <= ty.mask())
}

/// An integer as spreadsheets and `numpy.savetxt` write them, `12.0` or `1.2E+01`, if no digit of it was dropped. From 2^53 up, the
/// float that it went through may have dropped some.
fn plain_integer(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.')?;
    let (moved, rest) = fraction.split_at_checked(exponent.parse().ok()?)?;
    let plain = rest.bytes().all(|digit| digit == b'0').then(|| format!("{whole}{moved}"))?;
    plain.parse::<i64>().is_ok_and(|whole| whole.unsigned_abs() < 1 << 53).then_some(plain)
}

/// The whole number in a text, if it could be the bits of this type as a signed or unsigned integer.
pub fn decimal_bits(text: &str, ty: Scalar) -> Option<i128> {
    let whole = plain_integer(text).as_deref().unwrap_or(text).parse().ok()?;
    (-1 << (ty.width() - 1)..=ty.mask().into()).contains(&whole).then_some(whole)
}

fn read_component(text: &str, ty: Scalar, numbers: Option<Numbers>) -> Result<Component, Cause> {
    if text.eq_ignore_ascii_case("undefined") {
        return Ok(Err(Undefined::Operand));
    }
    let as_hex = hex_bits(text.as_bytes(), ty);
    let plain =
        if text.contains('\u{2212}') { text.replace('\u{2212}', "-").into() } else { Cow::from(text) };
    let plain = (!ty.is_float()).then(|| plain_integer(&plain)).flatten().map_or(plain, Cow::from);
    let as_written = Value::parse(&plain, ty.into()).map(|value| value.component(0));
    // Bits are written with all their digits. Any two digits fill a byte, so there only a zero in front tells.
    let is_full = text.len() * 4 == ty.width() as usize && (text.len() > 2 || text.starts_with('0'));
    let is_decimal = || text.parse::<f64>().is_ok() && text.contains(|digit: char| digit.is_ascii_digit());
    let is_huge = |number: f64| number.abs() >= (1u64 << 53) as f64;
    match (numbers, as_hex, as_written) {
        (Some(Numbers::Bits), ..) if ty.is_float() && is_decimal() => match decimal_bits(text, ty) {
            Some(whole) => Ok(Ok(whole as u64 & ty.mask())),
            None => Err(Cause::NotBits { text: text.to_owned(), ty }),
        },
        (Some(Numbers::Hex), Some(bits), _) => Ok(Ok(bits)),
        (Some(Numbers::Hex), None, _) if is_decimal() => Err(Cause::NotHex(text.to_owned())),
        (None, Some(bits), Ok(value)) if is_full && value != Ok(bits) => {
            Err(Cause::HexOrDecimal(text.to_owned()))
        }
        (None, Some(_), Err(_)) if is_full || !is_decimal() => Err(Cause::BareHex(text.to_owned())),
        (None, _, Err(ValueError::Range { .. })) if ty.is_float() && decimal_bits(text, ty).is_some() => {
            Err(Cause::DecimalBits { text: text.to_owned(), ty })
        }
        (_, _, Err(_))
            if ty.is_integer()
                && ty.width() == 64
                && text.parse::<f64>().is_ok_and(is_huge)
                && text.contains('.') =>
        {
            Err(Cause::IntegerAsFloat(text.to_owned()))
        }
        (_, _, as_written) => Ok(as_written?),
    }
}
