//! Why journals cannot be used.

use std::io;
use std::path::{Path, PathBuf};

use super::Shard;

/// A journal that cannot be used, or a set of them that is not one whole job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file is not what it should be: damaged, unfinished, or of another job or shard.
    #[error("{}: {cause}", path.display())]
    Unfit {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// No file holds this shard.
    #[error("shard {0} is missing")]
    Missing(Shard),
}

pub(super) fn io_error(path: &Path) -> impl Fn(io::Error) -> JournalError {
    move |cause| JournalError::Io { path: path.to_owned(), cause }
}

pub(super) fn unfit(path: &Path, cause: impl ToString) -> JournalError {
    JournalError::Unfit { path: path.to_owned(), cause: cause.to_string() }
}
