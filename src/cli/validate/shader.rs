//! `floatfold validate --shader`

use std::path::Path;
use std::process::ExitCode;

use floatfold::allowed::Standard;
use floatfold::check::Dispatch;
use floatfold::device::PhysicalDevice;
use floatfold::report::{EXAMPLES, Origin, Report};
use floatfold::run::{Assumptions, Kernel};
use floatfold::validate::RunError;

use super::{Validate, command_line};
use crate::devices;
use crate::run::{Watcher, check_saved, input_files, read_module, report_finding, save};

impl Validate {
    pub(super) fn shader(&self, module: &Path) -> anyhow::Result<ExitCode> {
        let inputs = input_files(self.dispatch.files().chain([module]))?;
        let saved = || self.save.iter().map(|save| &save.1);
        self.reports.check(saved(), &inputs).and_then(|()| check_saved(saved(), &inputs))?;
        let (words, worker) = (read_module(module)?, devices::worker()?);
        let all = worker.devices(self.timeout())?;
        let device = PhysicalDevice::choose(&all, self.device)?;
        let subgroup_size = self.dispatch.subgroup_size.unwrap_or(device.subgroup_size);
        let kernel = Kernel::new(&words, &self.shader_options.options(Some(subgroup_size)))?;
        let mut loaded = self.dispatch.load(&kernel)?;
        let (indices, groups, name) =
            (loaded.find(&self.save)?, loaded.groups, &self.shader_options.title(module));

        let assumptions = Assumptions {
            specials: self.choice.specials.unwrap_or_default(),
            standard: if self.cts { Standard::Cts } else { Standard::default() },
            maintenance8: device.features.has("maintenance8"),
        };
        let ((mut buffers, push), examples) = (loaded.bind(), self.single.findings.unwrap_or(EXAMPLES));
        let dispatch =
            Dispatch { name, kernel: &kernel, groups, push, buffers: &mut buffers, assumptions, examples };
        let entries =
            match worker.validate(dispatch, (device, self.timeout()), &command_line(), &Watcher::default()) {
                Err(RunError::Shader(error)) => return report_finding(error.into(), self.reports.json),
                entries => entries?,
            };
        anyhow::ensure!(
            !entries.is_empty(),
            "the shader stored nothing in any buffer, so there is nothing to judge"
        );
        let has_results = entries.iter().all(|entry| entry.outcome.fault.is_none());
        let written = if has_results { save(loaded.outputs(&self.save, &indices)) } else { Ok(()) };
        let (subject, origin) = (
            format!("{name} on {}", device.features.name),
            Origin::now(command_line(), Some(device.identity.clone())),
        );
        let status =
            self.reports.finish(Report { subject, origin: Some(origin), entries, ..Report::default() });
        written.and(status)
    }
}
