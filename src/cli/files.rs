//! The files that commands name: `-` for the standard streams, text, and outputs that lose nothing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;
use floatfold::file;

use crate::output::{reserve_stdout, unless_closed};

/// The most bytes in a file of rules or a baseline.
const MAX_TEXT: usize = 64 << 20;

/// Whether a path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether an output is standard output under any name, such as `/dev/stdout` or the file it is sent to.
pub fn is_stdout(output: &Path) -> bool {
    #[cfg(unix)]
    {
        use std::os::{fd::AsFd, unix::fs::MetadataExt};
        let identity = |found: io::Result<fs::Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
        let stdout =
            identity(io::stdout().as_fd().try_clone_to_owned().and_then(|own| File::from(own).metadata()));
        // Nothing that goes to /dev/null can be mixed up.
        let is_stdout = |path: &Path| stdout.is_some() && identity(fs::metadata(path)) == stdout;
        if is_stdout(output) && !is_stdout(Path::new("/dev/null")) {
            return true;
        }
    }
    is_standard(output)
}

/// The name of an input in messages.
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
    decode(open(input)?, input)
}

/// The text of `input`, which is open as `source`.
pub fn decode(source: impl Read, input: &Path) -> Result<String> {
    let (mut source, mut bytes) = (DecodeReaderBytes::new(source).take(MAX_TEXT as u64 + 1), Vec::new());
    source.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", name(input)))?;
    ensure!(bytes.len() <= MAX_TEXT, "{} is past the limit of {MAX_TEXT} bytes", name(input));
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Replaces a file atomically, or writes to standard output.
pub fn write(output: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let written = match is_standard(output) {
        true => io::stdout().write_all(contents.as_ref()).and_then(|()| io::stdout().flush()),
        false => file::write(output, contents.as_ref()),
    };
    // As for `print`, a closed pipe does not change the exit status.
    unless_closed(written).with_context(|| format!("cannot write {}", output.display()))
}

/// Keeps the command's text out of `output`, if that is standard output.
pub fn reserve(output: &Path) {
    if is_stdout(output) {
        reserve_stdout();
    }
}

/// The first error of a run's outputs, all of which were tried. The others are shown at once.
pub fn first_error(outcomes: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let mut errors = outcomes.into_iter().filter_map(Result::err);
    let first = errors.next();
    errors.for_each(|error| crate::output::say(format_args!("error: {error:#}")));
    first.map_or(Ok(()), Err)
}

/// Where a path leads, or will lead once it is created.
pub fn resolve(path: &Path) -> PathBuf {
    // A link may lead to a file that is yet to be made.
    fs::canonicalize(path)
        .unwrap_or_else(|_| resolve_parts(file::links(path).last().as_deref().unwrap_or(path)))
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

/// Finds, before a run, the outputs that would overwrite another of its files or have no folder, and
/// [`reserve`]s them.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let inputs = inputs.into_iter().filter(|input| !is_standard(input)).map(|input| resolve(input));
    let (inputs, mut seen) = (Vec::from_iter(inputs), Vec::new());
    for output in outputs {
        let (name, whole) = (output.display(), resolve(output));
        ensure!(!inputs.contains(&whole), "{name} is an input, and a report would overwrite it");
        ensure!(!whole.is_dir(), "cannot write {name}: it is a folder");
        ensure!(whole.parent().is_some_and(Path::is_dir), "cannot write {name}: its folder does not exist");
        let place = if is_stdout(output) { None } else { Some(whole) };
        ensure!(!seen.contains(&place), "{name} is named twice, and one use would overwrite the other");
        seen.push(place);
        reserve(output);
    }
    Ok(())
}

/// Finds, before a run, the outputs that it could not write at its end.
pub fn check_writable<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let mut files = outputs.into_iter().filter(|output| !is_standard(output));
    files.try_for_each(|path| {
        file::check_writable(path).with_context(|| format!("cannot write {}", path.display()))
    })
}
