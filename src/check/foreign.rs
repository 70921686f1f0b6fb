//! Files that people give by mistake, known by their first bytes.

use super::Cause;
use crate::array::header::MAGIC;

const GZIP: &str = "it is compressed with gzip: unpack it, or pipe it from `gzip -dc` and give - as the file";
const COMPRESSED: &str =
    "it is compressed: unpack it, or pipe it from the program that unpacks it and give - as the file";
const WORKBOOK: &str =
    "it is a workbook, such as .xlsx, or a zip archive: save the sheet as CSV, or unpack it";
const PARQUET: &str = "it is a Parquet file: save the table as CSV";

/// The first bytes, the usual extensions, and the cause with its remedy.
const KINDS: [(&[u8], &[&str], &str); 7] = [
    (b"\x1f\x8b", &["gz"], GZIP),
    (b"BZh9", &["bz2"], COMPRESSED),
    (b"\xfd7zXZ\0", &["xz"], COMPRESSED),
    (b"\x28\xb5\x2f\xfd", &["zst"], COMPRESSED),
    (b"PK\x03\x04", &["xlsx", "ods", "zip"], WORKBOOK),
    (b"\xd0\xcf\x11\xe0", &["xls"], WORKBOOK),
    (b"PAR1\x15", &["parquet"], PARQUET),
];

/// The bytes that tell: enough for the name of an archive's first member.
pub const START: usize = 128;

fn is_npz(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") && start.windows(4).take(START).any(|name| name == b".npy")
}

/// Why a file that starts like this is not text.
pub fn instead_of_text(start: &[u8]) -> Option<Cause> {
    let message = if start.starts_with(MAGIC) {
        "it is a NumPy array: add --op, and --operand for the array of each operand"
    } else if is_npz(start) {
        "it is an .npz archive: name its arrays, as in data.npz:result --op FAbs --operand data.npz:x"
    } else {
        KINDS.iter().find(|(magic, ..)| start.starts_with(magic))?.2
    };
    Some(Cause::OtherFormat(message))
}

/// Why a file is not a raw array. Raw values can start with any few bytes, so its name must agree.
pub fn instead_of_raw(name: &str, start: &[u8]) -> Option<Cause> {
    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_named = |extensions: &[&str]| extensions.contains(&extension.as_str());
    let is_text =
        !start.is_empty() && start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let message = if is_npz(start) {
        "it is an .npz archive, which must be a file whose name ends in .npz"
    } else if is_text && is_named(&["csv", "tsv", "txt"]) {
        "it is text, but beside --operand each file is an array: use numpy.save, or put all columns in one table"
    } else {
        KINDS.iter().find(|(magic, extensions, _)| start.starts_with(magic) && is_named(extensions))?.2
    };
    Some(Cause::OtherFormat(message))
}
