//! A dispatch, from the files that the command names.

use std::path::Path;

use anyhow::Result;
use floatfold::run::{Kernel, Options};

use super::{Finished, Run, Watcher, read_module};
use crate::output::counted;

impl Run {
    pub(super) fn kernel(&self, module: &Path, options: &Options, watcher: &Watcher) -> Result<Finished> {
        let kernel = Kernel::new(&read_module(module)?, options)?;
        let mut loaded = self.dispatch.load(&kernel)?;
        let (saved, groups) = (loaded.find(&self.save)?, loaded.groups);
        let (mut buffers, push) = loaded.bind();
        kernel.dispatch(groups, push, &mut buffers, watcher)?;
        let count = groups.iter().map(|&count| u64::from(count)).product();
        let [x, y, z] = kernel.workgroup_size();
        Ok(Finished {
            summary: format!(
                "ran {} of {x}x{y}x{z} with no undefined behaviour",
                counted(count, "workgroup")
            ),
            invocations: u128::from(count) * u128::from(x * y * z),
            values: Vec::new(),
            outputs: loaded.outputs(&self.save, &saved),
        })
    }
}
