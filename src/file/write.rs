//! Replacing a file atomically: a reader sees the old contents or the new, and never a part.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::NamedTempFile;

use super::interrupt::Cleanup;
use super::{is_descriptor, links};

/// What a path leads to.
enum Destination {
    /// A regular file, with its permissions if it exists. A temporary file in its folder replaces it.
    File(PathBuf, Option<Permissions>),
    /// A device, a pipe or an open descriptor, which is appended to.
    Stream,
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let absent =
            |error: io::Error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) };
        let mut existing = fs::symlink_metadata(path).map(Some).or_else(absent)?;
        let mut target = path.to_owned();
        if existing.as_ref().is_some_and(fs::Metadata::is_symlink) {
            existing = fs::metadata(path).map(Some).or_else(absent)?;
            target = links(path).last().unwrap_or(target);
        }
        match existing {
            None if target.to_string_lossy().ends_with(std::path::is_separator) => {
                Err(ErrorKind::IsADirectory.into())
            }
            None => Ok(Self::File(target, None)),
            Some(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Some(found) if !found.is_file() || is_descriptor(path) => Ok(Self::Stream),
            Some(found) if found.permissions().readonly() => {
                Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"))
            }
            Some(found) => {
                // Renaming needs only the folder's permission, so the file's is checked here.
                File::options().append(true).open(&target)?;
                Ok(Self::File(target, Some(found.permissions())))
            }
        }
    }
}

/// A temporary file beside `target` that holds `bytes`. Its [`Cleanup`] must outlive it.
fn draft(target: &Path, bytes: &[u8], _: &Cleanup) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    draft.as_file_mut().write_all(bytes)?;
    Ok(draft)
}

/// Replaces a file atomically. It keeps its permissions, and a link to it stays a link.
///
/// # Errors
/// If the file is read-only, or it or its folder cannot be written.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Destination::File(target, permissions) = Destination::of(path)? else {
        return File::options().append(true).open(path)?.write_all(bytes);
    };
    let cleanup = Cleanup::new();
    let draft = draft(&target, bytes, &cleanup)?;
    permissions.into_iter().try_for_each(|permissions| draft.as_file().set_permissions(permissions))?;
    draft.persist(target).map(drop).map_err(|failure| failure.error)
}

/// Finds out whether [`write()`] would work, before a long run. It changes nothing.
///
/// # Errors
/// Those of [`write()`], as far as they can be known.
pub fn check_writable(path: &Path) -> io::Result<()> {
    match Destination::of(path)? {
        Destination::File(target, _) => draft(&target, b"\n", &Cleanup::new()).map(drop),
        Destination::Stream => Ok(()),
    }
}

/// Replaces a regular file with what `change` makes of it, while other processes that do the same wait.
/// `change` gets the open file, or `None` if there is none yet, and may be called more than once.
///
/// # Errors
/// Those of `change` and of [`write()`].
pub fn update<E: From<io::Error>>(
    path: &Path,
    mut change: impl FnMut(Option<&File>) -> Result<Vec<u8>, E>,
) -> Result<(), E> {
    loop {
        let Destination::File(target, permissions) = Destination::of(path)? else {
            return Err(io::Error::other("it is not a regular file").into());
        };
        if permissions.is_none() {
            let (bytes, cleanup) = (change(None)?, Cleanup::new());
            match draft(&target, &bytes, &cleanup)?
                .persist_noclobber(&target)
                .map_err(|failure| failure.error)
            {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                created => return Ok(created.map(drop)?),
            }
        }
        let locked = Handle::from_file(File::options().read(true).write(true).open(&target)?)?;
        // Some cluster file systems have no locks, which is no reason to lose the run.
        _ = locked.as_file().lock();
        // Whoever held the lock before may have put another file in its place.
        if locked == Handle::from_path(&target)? {
            return Ok(write(&target, &change(Some(locked.as_file()))?)?);
        }
    }
}
