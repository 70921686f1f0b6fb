//! The file that holds an array, which may be one of several in an `.npz` archive.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use zip::ZipArchive;
use zip::result::ZipError;

use super::{Array, ArrayError};

/// An open `.npy` file, raw file, or member of an `.npz` archive.
#[derive(Debug)]
pub struct ArrayFile {
    name: String,
    contents: Contents,
}

#[derive(Debug)]
enum Contents {
    Plain(File),
    Member(ZipArchive<BufReader<File>>, String),
}

impl ArrayFile {
    /// Splits `data.npz:x` into the file and the name of the array in it.
    pub fn split(path: &Path) -> (&Path, Option<&str>) {
        let split = || {
            let text = path.to_str().filter(|_| !path.exists())?;
            let colon = text.to_ascii_lowercase().rfind(".npz:")? + ".npz".len();
            Some((Path::new(&text[..colon]), Some(&text[colon + 1..])))
        };
        split().unwrap_or((path, None))
    }

    /// Opens a path, or `FILE.npz:NAME`. An archive of one array needs no name.
    ///
    /// # Errors
    /// If the file cannot be opened, or is an archive that is damaged or lacks the array.
    pub fn open(path: &Path) -> Result<Self, ArrayError> {
        let (name, (path, wanted)) = (path.display().to_string(), Self::split(path));
        let file = File::open(path)?;
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz")) {
            return Ok(Self { name, contents: Contents::Plain(file) });
        }
        let archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
        let members = archive.file_names().flatten();
        let arrays = Vec::from_iter(members.filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned())));
        let member = match (wanted, &arrays[..]) {
            (_, []) => return Err(ArrayError::Npz("it holds no array".to_owned())),
            (None, [only]) => only.as_str(),
            (Some(wanted), _) if arrays.iter().any(|array| array == wanted) => wanted,
            _ => return Err(ArrayError::Member(arrays)),
        };
        Ok(Self { name, contents: Contents::Member(archive, format!("{member}.npy")) })
    }

    /// Starts to read the array.
    ///
    /// # Errors
    /// As for [`Array::new`].
    pub fn array(&mut self) -> Result<Array<'_>, ArrayError> {
        match &mut self.contents {
            Contents::Plain(file) => {
                let file_size = Some(file.metadata()?).filter(|file| file.is_file()).map(|file| file.len());
                Ok(Array { file_size, ..Array::new(&self.name, file)? })
            }
            // Under the member's own name, it cannot be taken for a raw array.
            Contents::Member(archive, member) => {
                let array = Array::new(member.as_str(), archive.by_name(member).map_err(damaged)?)?;
                Ok(Array { name: self.name.clone(), ..array })
            }
        }
    }
}

fn damaged(error: ZipError) -> ArrayError {
    ArrayError::Npz(error.to_string())
}
