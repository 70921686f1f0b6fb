//! Finds the modules to fold, and pairs them with outputs.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use floatfold::file::require_regular;
use walkdir::WalkDir;

use crate::files::{is_standard, resolve};

pub struct Job {
    pub input: PathBuf,
    pub output: Option<PathBuf>,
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
    if let Some(file) = folder.filter(|folder| folder.exists() && !folder.is_dir()) {
        bail!("--out-dir {} is not a folder", file.display());
    }
    let absolute = folder.map(resolve);
    let mut found: Vec<_> = inputs.iter().flat_map(|input| find(input, absolute.as_deref())).collect();
    let mut seen = HashSet::new();
    found.retain(|found| {
        found.as_ref().map_or(true, |found| seen.insert((found.absolute.clone(), found.relative.clone())))
    });
    let (Some(folder), Some(absolute)) = (folder, absolute) else {
        return Ok(found.into_iter().map(|found| Ok(Job { input: found?.path, output: None })).collect());
    };

    // Who reads or writes each file. Some file systems take names that differ in letter case for the same.
    let key = |path: &Path| -> OsString {
        if cfg!(target_os = "linux") { path.into() } else { path.as_os_str().to_ascii_lowercase() }
    };
    let may_have_links = fs::read_dir(&absolute).is_ok_and(|mut entries| entries.next().is_some());
    let with_target = |found: Found| {
        let target = absolute.join(&found.relative);
        (found, key(&if may_have_links { resolve(&target) } else { target }))
    };
    let found = Vec::from_iter(found.into_iter().map(|found| found.map(with_target)));
    let mut claims: HashMap<OsString, Vec<(usize, PathBuf)>> = HashMap::new();
    for (index, (found, target)) in
        found.iter().enumerate().filter_map(|(index, found)| Some((index, found.as_ref().ok()?)))
    {
        for claimed in [key(&found.absolute), target.clone()] {
            claims.entry(claimed).or_default().push((index, found.path.clone()));
        }
    }
    let job = |(index, found): (usize, Result<(Found, OsString)>)| {
        let (Found { path, relative, .. }, target) = found?;
        let output = folder.join(&relative);
        if let Some((_, other)) = claims[&target].iter().find(|(other, _)| *other != index) {
            bail!(
                "{}: it clashes with {} over the output {}",
                path.display(),
                other.display(),
                output.display()
            );
        }
        if may_have_links {
            require_regular(&output).with_context(|| format!("cannot write {}", output.display()))?;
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
            // Opening a pipe would wait for a writer.
            Ok(entry) if !entry.file_type().is_file() => {
                found.push(Err(anyhow!("{}: it is not a regular file", entry.path().display())));
            }
            Ok(entry) => {
                let relative =
                    entry.path().strip_prefix(&absolute).expect("the walk stays in its folder").to_owned();
                let absolute = if has_met_link { resolve(entry.path()) } else { entry.into_path() };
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

fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
}
