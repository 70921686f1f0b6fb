//! Replacing files atomically, and reading files of lines with comments.

mod interrupt;
mod write;

pub use interrupt::clean_up_on_signals;
#[cfg(feature = "sweep")]
pub(crate) use interrupt::{Cleanup, is_interrupted};
pub use write::{check_writable, update, write};

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The lines that are not blank, with their numbers. A comment, from `#` to the end of its line, is removed.
pub fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let bare = lines.map(|line| line.split('#').next().unwrap_or(line).trim_end());
    (1..).zip(bare).filter(|(_, line)| !line.is_empty())
}

/// Refuses a pipe, a device or a folder without opening it, which could block forever. A path that does
/// not exist is accepted.
///
/// # Errors
/// If the path leads to something other than a regular file.
pub fn require_regular(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        _ => Ok(()),
    }
}

/// The path, and then each path to which a symbolic link leads from it. The last may not exist.
pub fn links(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    /// The system gives up on a longer chain too.
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS + 1)
}

/// Whether a path leads to a file that this process already has open, as `/dev/stdout` and `<(...)` do.
pub(crate) fn is_descriptor(path: &Path) -> bool {
    links(path)
        .filter_map(|link| fs::canonicalize(link.parent()?).ok())
        .any(|folder| folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd"))
}
