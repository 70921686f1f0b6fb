//! How users name the buffers of a dispatch.

use super::{Binding, Buffer, Error, Kernel};

/// The names of the buffers of one dispatch, in their order.
#[derive(Debug)]
pub struct BufferNames<'a> {
    kernel: &'a Kernel,
    /// Each buffer's bindings, and its names after `@`.
    buffers: Vec<(Vec<Binding>, Vec<&'a str>)>,
}

impl<'a> BufferNames<'a> {
    /// Reads a key for each buffer. It has, with commas between, [bindings](Kernel::binding) and names such as
    /// `@nodes`, which stand for the buffer's address.
    ///
    /// # Errors
    /// If the shader lacks a binding.
    pub fn new(kernel: &'a Kernel, keys: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let read = |key: &'a str| {
            let parts = key.split(',').map(str::trim);
            let bindings =
                parts.clone().filter(|part| !part.starts_with('@')).map(|part| kernel.binding(part));
            Ok((
                bindings.collect::<Result<_, _>>()?,
                parts.filter_map(|part| part.strip_prefix('@')).collect(),
            ))
        };
        Ok(Self { kernel, buffers: keys.into_iter().map(read).collect::<Result<_, Error>>()? })
    }

    /// The bindings of the buffer with this index.
    pub fn bindings(&self, index: usize) -> &[Binding] {
        &self.buffers[index].0
    }

    /// The index of the buffer that has this name or binding.
    ///
    /// # Errors
    /// If there is none.
    pub fn find(&self, key: &str) -> Result<usize, Error> {
        let key = key.trim().trim_start_matches('@');
        if let Some(index) = self.buffers.iter().position(|buffer| buffer.1.contains(&key)) {
            return Ok(index);
        }
        let binding = self.kernel.binding(key)?;
        let index = self.buffers.iter().position(|buffer| buffer.0.contains(&binding));
        index.ok_or_else(|| {
            Error::Input(format!(
                "no buffer is bound to {binding}; give what it holds before the dispatch, or its size"
            ))
        })
    }

    /// [`Kernel::push_constants`], where a scalar may also be `@` and a name or a binding, for that buffer's address.
    ///
    /// # Errors
    /// The same, or if no buffer has that name.
    pub fn push_constants(&self, bytes: &[u8], values: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        let scalar = |text: &str| match text.trim().starts_with('@') {
            true => self.find(text).map(|index| Buffer::address(index).to_string()),
            false => Ok(text.to_owned()),
        };
        let value =
            |text: &str| Ok(text.split(',').map(scalar).collect::<Result<Vec<_>, Error>>()?.join(","));
        let texts = values.iter().map(|member| value(member.1)).collect::<Result<Vec<_>, Error>>()?;
        let members = values.iter().zip(&texts).map(|(member, text)| (member.0, &**text));
        self.kernel.push_constants(bytes, &Vec::from_iter(members))
    }
}
