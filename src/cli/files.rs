//! The files that commands name: `-` for the standard streams, text, and outputs that lose nothing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;

/// The most bytes in a file of rules or a baseline.
const MAX_TEXT: usize = 64 << 20;

/// Whether a path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// How messages call an input.
pub fn name(input: &Path) -> String {
    if is_standard(input) { "standard input".to_owned() } else { input.display().to_string() }
}

pub fn open(input: &Path) -> Result<Box<dyn Read>> {
    if is_standard(input) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(input).with_context(|| format!("cannot read {}", input.display()))?))
}

pub fn read_text(input: &Path) -> Result<String> {
    let (mut source, mut bytes) =
        (DecodeReaderBytes::new(open(input)?).take(MAX_TEXT as u64 + 1), Vec::new());
    source.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", name(input)))?;
    ensure!(bytes.len() <= MAX_TEXT, "{} is past the limit of {MAX_TEXT} bytes", name(input));
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Writes a file whole or not at all.
pub fn write(output: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let written = match is_standard(output) {
        true => io::stdout().write_all(contents.as_ref()).and_then(|()| io::stdout().flush()),
        false => floatfold::file::write(output, contents.as_ref()),
    };
    // As for `print`, a reader that has gone changes no verdict.
    crate::output::unless_closed(written).with_context(|| format!("cannot write {}", output.display()))
}

/// Where a path leads, or will lead once it is created.
pub fn resolve(path: &Path) -> PathBuf {
    /// The system gives up on a longer chain too.
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    fs::canonicalize(path).unwrap_or_else(|_| {
        // A link may lead to a file that is yet to be made.
        let last = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last();
        resolve_parts(last.as_deref().unwrap_or(path))
    })
}

fn resolve_parts(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        let mut parts = path.components();
        match parts.next_back() {
            Some(Component::Normal(name)) => {
                let whole = resolve_parts(parts.as_path()).join(name);
                fs::canonicalize(&whole).unwrap_or(whole)
            }
            Some(Component::ParentDir) => resolve_parts(parts.as_path()).parent().unwrap_or(path).to_owned(),
            Some(_) => path.to_owned(),
            None => resolve_parts(Path::new(".")),
        }
    })
}

/// Finds, before a long run, the outputs that could not be written or would overwrite another file of the run.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let inputs = inputs.into_iter().filter(|input| !is_standard(input)).map(|input| resolve(input));
    let (inputs, mut seen) = (Vec::from_iter(inputs), Vec::new());
    for output in outputs {
        let (name, whole) = (output.display(), resolve(output));
        ensure!(!inputs.contains(&whole), "{name} is an input, and a report would overwrite it");
        ensure!(!seen.contains(&whole), "{name} is named twice, and one use would overwrite the other");
        ensure!(!whole.is_dir(), "cannot write {name}: it is a folder");
        ensure!(whole.parent().is_some_and(Path::is_dir), "cannot write {name}: its folder does not exist");
        seen.push(whole);
    }
    Ok(())
}
