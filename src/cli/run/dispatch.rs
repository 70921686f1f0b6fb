//! The options that describe a dispatch, for `run`, `check` and `validate`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use floatfold::array::{ArrayFile, Tensor};
use floatfold::passes::{Spec, SpecValue};
use floatfold::run::{Buffer, BufferNames, Kernel, Options};

use super::{Coordinates, Keyed, load};
use crate::files;

#[derive(Args)]
#[command(next_help_heading = "The shader")]
#[group(id = "shader_options", multiple = true)]
pub struct ShaderOptions {
    /// Fix a specialization constant, given by its SpecId or its debug name
    #[arg(long, value_name = "ID=VALUE", value_delimiter = ',')]
    spec: Vec<Spec>,
    /// The entry point, if there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The steps of a workgroup after which a loop counts as endless
    #[arg(long, value_name = "N", default_value_t = Options::default().max_steps)]
    max_steps: u64,
}

#[derive(Args)]
#[command(next_help_heading = "The dispatch")]
#[group(id = "dispatch", multiple = true)]
pub struct DispatchOptions {
    /// A buffer from a file or as zero:BYTES. BINDING is 2, SET:2 or a debug name, with [INDEX] in an array of
    /// buffers; several with commas; or @NAME for a buffer that is reached by its address
    #[arg(long, value_name = "BINDING=FILE")]
    buffer: Vec<Keyed>,
    /// Push constants from a file or as zero:BYTES, or one as MEMBER=VALUE. The value @BINDING is a buffer's address
    #[arg(long, value_name = "FILE|MEMBER=VALUE")]
    push: Vec<String>,
    /// The number of workgroups [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    groups: Option<Coordinates>,
    /// The invocations in a subgroup [default: 32, or for validate the device's]
    #[arg(long, value_name = "N")]
    pub subgroup_size: Option<u32>,
}

/// A dispatch whose files have been read.
pub struct Loaded<'a> {
    kernel: &'a Kernel,
    pub names: BufferNames<'a>,
    pub tensors: Vec<Tensor>,
    pub push: Vec<u8>,
    pub groups: [u32; 3],
}

impl ShaderOptions {
    pub fn options(&self, subgroup_size: Option<u32>) -> Options {
        let (default, Self { spec, entry, max_steps }) = (Options::default(), self);
        let subgroup_size = subgroup_size.unwrap_or(default.subgroup_size);
        Options { entry: entry.clone(), spec: spec.clone(), max_steps: *max_steps, subgroup_size, ..default }
    }

    /// What a report calls a shader: the name of its file, and what chooses among its forms.
    pub fn title(&self, module: &Path) -> String {
        let file = module.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let specs = self.spec.iter().map(|Spec { key, value }| match value {
            SpecValue::Text(text) => format!("{key}={text}"),
            _ => key.to_string(),
        });
        Vec::from_iter([file].into_iter().chain(self.entry.clone()).chain(specs)).join(" ")
    }
}

/// The size in `zero:BYTES`.
fn zeros(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix("zero:")
}

/// What a `--buffer` or a `--push` gives.
fn content(path: &Path) -> Result<Tensor> {
    match zeros(path).map(|size| size.trim().parse::<u32>()) {
        Some(Ok(size)) => Ok(Tensor { scalar: None, shape: None, bytes: vec![0; size as usize] }),
        Some(Err(_)) => bail!("`{}` does not give a number of bytes up to {}", path.display(), u32::MAX),
        None => load(path),
    }
}

/// The files that some arguments read, of which only one may be standard input.
pub fn input_files(arguments: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<PathBuf>> {
    let inputs =
        Vec::from_iter(arguments.into_iter().map(|path| ArrayFile::split(path.as_ref()).0.to_owned()));
    ensure!(
        inputs.iter().filter(|path| files::is_standard(path)).count() < 2,
        "only one file can be standard input"
    );
    Ok(inputs)
}

impl DispatchOptions {
    /// The files, and then the values for members.
    fn push_arguments(&self) -> (Vec<&Path>, Vec<(&str, &str)>) {
        let member = |text: &'_ String| text.contains('=') && !Path::new(text).is_file();
        let (members, files): (Vec<_>, Vec<_>) = self.push.iter().partition(|text| member(text));
        (
            files.into_iter().map(Path::new).collect(),
            members.into_iter().filter_map(|text| text.split_once('=')).collect(),
        )
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.buffer
            .iter()
            .map(|buffer| &*buffer.1)
            .chain(self.push_arguments().0)
            .filter(|path| zeros(path).is_none())
    }

    pub fn load<'a>(&'a self, kernel: &'a Kernel) -> Result<Loaded<'a>> {
        let names = BufferNames::new(kernel, self.buffer.iter().map(|buffer| &*buffer.0))?;
        let tensors = self.buffer.iter().map(|buffer| content(&buffer.1)).collect::<Result<_>>()?;
        let (files, members) = self.push_arguments();
        ensure!(files.len() < 2, "--push takes one file");
        let start = files.first().map(|path| content(path)).transpose()?.map(|tensor| tensor.bytes);
        let push = names.push_constants(&start.unwrap_or_default(), &members)?;
        Ok(Loaded {
            kernel,
            names,
            tensors,
            push,
            groups: self.groups.as_ref().map_or([1; 3], |groups| groups.or(1)),
        })
    }
}

impl Loaded<'_> {
    /// The index of the buffer that each of some arguments names.
    pub fn find(&self, keyed: &[Keyed]) -> Result<Vec<usize>> {
        Ok(keyed.iter().map(|keyed| self.names.find(&keyed.0)).collect::<Result<_, _>>()?)
    }

    /// The buffers, and the push constants.
    pub fn bind(&mut self) -> (Vec<Buffer<'_>>, &[u8]) {
        let buffers = self.tensors.iter_mut().enumerate().map(|(index, tensor)| Buffer {
            bindings: self.names.bindings(index).to_vec(),
            ty: tensor.scalar,
            bytes: &mut tensor.bytes,
        });
        (buffers.collect(), &self.push)
    }

    /// What each `--save` writes. `saved` has the indices of their buffers.
    pub fn outputs(mut self, save: &[Keyed], saved: &[usize]) -> Vec<(PathBuf, Tensor)> {
        let output = |(position, save): (usize, &Keyed)| {
            let (bindings, tensor) =
                (self.names.bindings(saved[position]), &mut self.tensors[saved[position]]);
            let declared = bindings.first().and_then(|&binding| self.kernel.scalar(binding));
            let declared =
                declared.filter(|ty| tensor.shape.is_none() && tensor.bytes.len().is_multiple_of(ty.size()));
            let is_last = !saved[position + 1..].contains(&saved[position]);
            let bytes = if is_last { std::mem::take(&mut tensor.bytes) } else { tensor.bytes.clone() };
            (
                save.1.clone(),
                Tensor { scalar: tensor.scalar.or(declared), shape: tensor.shape.clone(), bytes },
            )
        };
        save.iter().enumerate().map(output).collect()
    }
}
