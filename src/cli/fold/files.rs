//! Finds the modules to fold, pairs them with outputs, and reads and writes them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use floatfold::spirv::{Limit, words_from_bytes};
use walkdir::WalkDir;

pub struct Job {
    pub input: PathBuf,
    pub output: Option<PathBuf>,
}

/// Whether a path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// How messages call an input.
pub fn name(input: &Path) -> String {
    if is_standard(input) { "standard input".to_owned() } else { input.display().to_string() }
}

/// A module that was named, or found in a folder.
struct Found {
    path: PathBuf,
    /// The same for every way of naming it.
    absolute: PathBuf,
    /// Its place in the output folder.
    relative: PathBuf,
}

/// A job or an error for each module. A folder's subfolders are mirrored in the output folder.
pub fn plan(inputs: &[PathBuf], folder: Option<&Path>) -> Result<Vec<Result<Job>>> {
    let create = |folder| fs::create_dir_all(folder).and_then(|()| fs::canonicalize(folder));
    let absolute = folder
        .map(|folder| create(folder).with_context(|| format!("cannot create {}", folder.display())))
        .transpose()?;
    let mut found: Vec<_> = inputs.iter().flat_map(|input| find(input, absolute.as_deref())).collect();
    let mut seen = std::collections::HashSet::new();
    found.retain(|found| {
        found.as_ref().map_or(true, |found| seen.insert((found.absolute.clone(), found.relative.clone())))
    });
    let (Some(folder), Some(absolute)) = (folder, absolute) else {
        return Ok(found.into_iter().map(|found| Ok(Job { input: found?.path, output: None })).collect());
    };

    // Who reads or writes each file. Some file systems take names that differ in letter case for the same.
    let key = |path: &Path| {
        if cfg!(target_os = "linux") { path.into() } else { path.as_os_str().to_ascii_lowercase() }
    };
    let may_have_links = fs::read_dir(&absolute).is_ok_and(|mut entries| entries.next().is_some());
    let target = |relative: &Path| {
        if may_have_links { resolved(absolute.join(relative)) } else { absolute.join(relative) }
    };
    let mut claims: HashMap<OsString, Vec<(usize, PathBuf)>> = HashMap::new();
    for (index, found) in
        found.iter().enumerate().filter_map(|(index, found)| Some((index, found.as_ref().ok()?)))
    {
        for path in [&found.absolute, &target(&found.relative)] {
            claims.entry(key(path)).or_default().push((index, found.path.clone()));
        }
    }
    let mut created = PathBuf::new();
    let job = |(index, found): (usize, Result<Found>)| {
        let Found { path, relative, .. } = found?;
        let output = folder.join(&relative);
        if let Some((_, other)) =
            claims.get(&key(&target(&relative))).into_iter().flatten().find(|(other, _)| *other != index)
        {
            bail!(
                "{}: it clashes with {} over the output {}",
                path.display(),
                other.display(),
                output.display()
            );
        }
        if let Some(parent) = output.parent().filter(|parent| *parent != created) {
            fs::create_dir_all(parent).with_context(|| format!("cannot create {}", parent.display()))?;
            created = parent.to_owned();
        }
        Ok(Job { input: path, output: Some(output) })
    };
    Ok(found.into_iter().enumerate().map(job).collect())
}

fn find(input: &Path, output_folder: Option<&Path>) -> Vec<Result<Found>> {
    let absolute = match fs::canonicalize(input) {
        _ if is_standard(input) && output_folder.is_some() => {
            return vec![Err(anyhow!("standard input has no name; use -o"))];
        }
        Ok(absolute) if !is_standard(input) => absolute,
        // A pipe has no such path, and a missing file is reported when it is read.
        _ => input.to_owned(),
    };
    if !absolute.is_dir() || is_standard(input) {
        return vec![Ok(Found {
            path: input.to_owned(),
            absolute,
            relative: input.file_name().unwrap_or_default().into(),
        })];
    }
    let walk = WalkDir::new(&absolute).follow_links(true).min_depth(1).into_iter();
    let (mut found, mut has_met_link) = (Vec::new(), false);
    // The outputs of an earlier run are not inputs.
    for entry in walk.filter_entry(|entry| Some(entry.path()) != output_folder) {
        // Resolving a path takes a system call for each part, so it waits until the walk has met a link.
        has_met_link |= entry.as_ref().is_ok_and(|entry| entry.path_is_symlink());
        match entry {
            Ok(entry) if entry.file_type().is_dir() || !is_module(entry.path()) => {}
            Ok(entry) => {
                let relative =
                    entry.path().strip_prefix(&absolute).expect("the walk stays in its folder").to_owned();
                let absolute = if has_met_link { resolved(entry.into_path()) } else { entry.into_path() };
                found.push(Ok(Found { path: input.join(&relative), absolute, relative }));
            }
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) if error.path().is_some_and(|path| path.is_symlink() && !is_module(path)) => {}
            Err(error) => found.push(Err(anyhow!("{error}"))),
        }
    }
    found
        .sort_by_cached_key(|found| found.as_ref().ok().map(|found| found.relative.clone().into_os_string()));
    if found.is_empty() {
        found.push(Err(anyhow!("{}: the folder has no .spv files", input.display())));
    }
    found
}

/// Where a path leads, if it exists.
fn resolved(path: PathBuf) -> PathBuf {
    fs::canonicalize(&path).unwrap_or(path)
}

fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
}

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

/// Writes a file whole or not at all.
pub fn write(output: &Path, bytes: &[u8]) -> Result<()> {
    if is_standard(output) {
        let mut out = io::stdout().lock();
        if out.is_terminal() {
            bail!("standard output is a terminal, and a module is binary");
        }
        return Ok(out.write_all(bytes).and_then(|()| out.flush())?);
    }
    let existing = fs::symlink_metadata(output).ok();
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| output.starts_with(start));
    let target = match &existing {
        // The file behind a descriptor may hold earlier output.
        Some(_) if is_descriptor => {
            return Ok(File::options().append(true).open(output)?.write_all(bytes)?);
        }
        Some(existing) if existing.is_symlink() && output.is_file() => {
            return write(&fs::canonicalize(output)?, bytes);
        }
        // A device or a pipe has to be written to, not replaced.
        Some(existing) if !existing.is_file() => return Ok(fs::write(output, bytes)?),
        _ => output,
    };
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.persist(target).map_err(|failure| failure.error)?;
    Ok(())
}
