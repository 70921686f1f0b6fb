//! Replacing files atomically, and reading files of lines with comments.

mod interrupt;
mod lines;
mod write;

pub use interrupt::clean_up_on_signals;
#[cfg(feature = "sweep")]
pub(crate) use interrupt::{Cleanup, is_interrupted};
pub use lines::statements;
pub use write::{check_writable, update, write};

use std::path::{Path, PathBuf};
use std::{fs, io};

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
