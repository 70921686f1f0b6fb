//! What the files of several commands have in common.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Writes a file whole or not at all. It keeps its permissions, and a link to it stays a link.
///
/// # Errors
/// If the file or its folder cannot be written.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::symlink_metadata(path).ok();
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
    match &existing {
        // The file behind a descriptor may hold earlier output.
        Some(_) if is_descriptor => return File::options().append(true).open(path)?.write_all(bytes),
        Some(existing) if existing.is_symlink() && path.is_file() => {
            return write(&fs::canonicalize(path)?, bytes);
        }
        // A device or a pipe has to be written to, not replaced.
        Some(existing) if !existing.is_file() => return fs::write(path, bytes),
        _ => {}
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    draft.as_file_mut().write_all(bytes)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The lines that hold more than blanks and a comment from `#` on, without that and with their numbers.
pub fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let bare = lines.map(|line| line.split('#').next().unwrap_or(line).trim_end());
    (1..).zip(bare).filter(|(_, line)| !line.is_empty())
}
