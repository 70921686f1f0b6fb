//! A dispatch, from the files that the command names.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use floatfold::array::Tensor;
use floatfold::run::{Buffer, BufferNames, Kernel, Options};

use super::{Finished, Keyed, Run, Watcher, load, read_module};
use crate::output::counted;

/// The size in `zero:BYTES`.
fn zeros(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix("zero:")
}

/// What a `--buffer` gives.
fn content(path: &Path) -> Result<Tensor> {
    match zeros(path).map(|size| size.trim().parse::<u32>()) {
        Some(Ok(size)) => Ok(Tensor { scalar: None, shape: None, bytes: vec![0; size as usize] }),
        Some(Err(_)) => bail!("`{}` does not give a number of bytes up to {}", path.display(), u32::MAX),
        None => load(path),
    }
}

impl Run {
    /// The files, and then the values for members.
    fn push_arguments(&self) -> (Vec<PathBuf>, Vec<(&str, &str)>) {
        let member = |text: &'_ String| text.contains('=') && !Path::new(text).is_file();
        let (members, files): (Vec<_>, Vec<_>) = self.push.iter().partition(|text| member(text));
        (
            files.into_iter().map(PathBuf::from).collect(),
            members.into_iter().filter_map(|text| text.split_once('=')).collect(),
        )
    }

    fn push_constants(&self, names: &BufferNames<'_>) -> Result<Vec<u8>> {
        let (files, members) = self.push_arguments();
        ensure!(files.len() < 2, "--push takes one file");
        let start = files.first().map(|path| load(path)).transpose()?.map(|tensor| tensor.bytes);
        Ok(names.push_constants(&start.unwrap_or_default(), &members)?)
    }

    pub(super) fn kernel(&self, module: &Path, options: &Options, watcher: &Watcher) -> Result<Finished> {
        let files = self.buffer.iter().map(|buffer| buffer.1.clone()).filter(|path| zeros(path).is_none());
        self.check_files(files.chain(self.push_arguments().0))?;
        let kernel = Kernel::new(&read_module(module)?, options)?;
        let names = BufferNames::new(&kernel, self.buffer.iter().map(|buffer| &*buffer.0))?;
        let mut given = self.buffer.iter().map(|buffer| content(&buffer.1)).collect::<Result<Vec<_>>>()?;
        let saved = self.save.iter().map(|save| names.find(&save.0)).collect::<Result<Vec<_>, _>>()?;
        let (push, groups) =
            (self.push_constants(&names)?, self.groups.as_ref().map_or([1; 3], |groups| groups.or(1)));

        let buffers = given.iter_mut().enumerate().map(|(index, tensor)| Buffer {
            bindings: names.bindings(index).to_vec(),
            ty: tensor.scalar,
            bytes: &mut tensor.bytes,
        });
        kernel.dispatch(groups, &push, &mut Vec::from_iter(buffers), watcher)?;

        let output = |(position, save): (usize, &Keyed)| {
            let (bindings, tensor) = (names.bindings(saved[position]), &mut given[saved[position]]);
            let declared = bindings.first().and_then(|&binding| kernel.scalar(binding));
            let declared =
                declared.filter(|ty| tensor.shape.is_none() && tensor.bytes.len().is_multiple_of(ty.size()));
            let is_last = !saved[position + 1..].contains(&saved[position]);
            let bytes = if is_last { std::mem::take(&mut tensor.bytes) } else { tensor.bytes.clone() };
            (
                save.1.clone(),
                Tensor { scalar: tensor.scalar.or(declared), shape: tensor.shape.clone(), bytes },
            )
        };
        let count = groups.iter().map(|&count| u64::from(count)).product();
        let [x, y, z] = kernel.workgroup_size();
        Ok(Finished {
            summary: format!(
                "ran {} of {x}x{y}x{z} with no undefined behaviour",
                counted(count, "workgroup")
            ),
            invocations: u128::from(count) * u128::from(x * y * z),
            values: Vec::new(),
            outputs: self.save.iter().enumerate().map(output).collect(),
        })
    }
}
