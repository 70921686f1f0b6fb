//! The values in a table's cells.

use std::borrow::Cow;
use std::{fmt, str::FromStr};

use crate::check::Cause;
use crate::number::{Component, Scalar, Type, Undefined, UnknownName, Value, ValueError, environment};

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
        let plain = format!("{}.{fraction}", whole.replace(mark, ""));
        is_grouped(whole, mark) && !fraction.is_empty() && plain.parse::<f64>().is_ok()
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

/// Reads the components of a cell without its prefix, and hands each to `take` with its text.
pub fn read(
    text: &str,
    ty: Type,
    numbers: Option<Numbers>,
    mut take: impl FnMut(&str, Component),
) -> Result<(), Cause> {
    let mut read = |text| read_component(text, ty.scalar(), numbers).map(|component| take(text, component));
    if ty.components() == 1 && !text.contains([',', ';']) {
        return read(text.trim());
    }
    let parts = text.split([',', ';']);
    if parts.clone().count() != ty.components() {
        let text = text.to_owned();
        return Err(if may_be_one_number(&text) {
            Cause::DecimalComma(text)
        } else {
            ValueError::Components { text, ty }.into()
        });
    }
    parts.map(str::trim).try_for_each(read)
}

/// What [`read`] makes of the most usual cells, which are one value in hexadecimal, or an f32 or f64 with a point.
#[inline]
pub fn read_usual(cell: &[u8], ty: Type, numbers: Option<Numbers>) -> Option<(&str, u64)> {
    let text = str::from_utf8(cell).ok().filter(|_| ty.components() == 1)?;
    if let Some(digits) = text.strip_prefix("0x") {
        return Some((text, hex_bits(digits, ty.scalar())?));
    }
    let is_decimal = matches!(numbers, None | Some(Numbers::Decimal)) && cell.contains(&b'.');
    let bits = environment::with_defaults(|| match ty.scalar() {
        Scalar::F32 if is_decimal => {
            text.parse().ok().filter(|x: &f32| x.is_finite()).map(|x| x.to_bits().into())
        }
        Scalar::F64 if is_decimal => text.parse().ok().filter(|x: &f64| x.is_finite()).map(f64::to_bits),
        _ => None,
    });
    Some((text, bits?))
}

fn hex_bits(digits: &str, ty: Scalar) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ty.mask() && !digits.starts_with('+'))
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
    if let Some(bits) = text.strip_prefix("0x").and_then(|digits| hex_bits(digits, ty)) {
        return Ok(Ok(bits));
    }
    if text.eq_ignore_ascii_case("undefined") {
        return Ok(Err(Undefined::Operand));
    }
    let as_hex = hex_bits(text, ty);
    let plain =
        if text.contains('\u{2212}') { text.replace('\u{2212}', "-").into() } else { Cow::from(text) };
    let plain = (!ty.is_float()).then(|| plain_integer(&plain)).flatten().map_or(plain, Cow::from);
    let as_written = Value::parse(&plain, ty.into()).map(|value| value.component(0));
    // Bits are written with all their digits. Any two digits fill a byte, so there only a zero in front tells.
    let is_full = text.len() * 4 == ty.width() as usize && (text.len() > 2 || text.starts_with('0'));
    let is_decimal = || text.parse::<f64>().is_ok() && text.contains(|letter: char| letter.is_ascii_digit());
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
