//! Reads and writes the file of one module.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use floatfold::spirv::{Limit, words_from_bytes};

use crate::files::{self, is_standard};

pub fn read(input: &Path) -> Result<Vec<u32>> {
    // One byte more than is accepted is enough to refuse a file.
    let most = Limit::Size.value() as u64 + 1;
    let mut bytes = Vec::new();
    if is_standard(input) {
        io::stdin().take(most).read_to_end(&mut bytes)?;
    } else {
        let mut file = File::open(input)?;
        let size = file.metadata()?.len();
        if size >= most {
            bail!(floatfold::spirv::Error::TooLarge(Limit::Size));
        }
        bytes.resize(size as usize, 0);
        // A pipe has no size.
        if size > 0 {
            file.read_exact(&mut bytes)?
        } else {
            file.take(most).read_to_end(&mut bytes).map(drop)?
        }
    }
    Ok(words_from_bytes(&bytes)?)
}

/// With `makes_folder`, the folder comes into being with its first module.
pub fn write(output: &Path, words: &[u32], makes_folder: bool) -> Result<()> {
    if !makes_folder && io::stdout().is_terminal() && files::is_stdout(output) {
        bail!("standard output is a terminal, and a module is binary");
    }
    let write = || files::write(output, bytemuck::cast_slice::<_, u8>(words));
    let is_absent = |error: &io::Error| error.kind() == ErrorKind::NotFound;
    match (write(), output.parent()) {
        (Err(error), Some(folder)) if makes_folder && error.downcast_ref().is_some_and(is_absent) => {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
            write()
        }
        (written, _) => written,
    }
}
