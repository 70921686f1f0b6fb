//! Running a user's own shader on a device, and judging what it leaves in its buffers.

use std::{fs, io, path::Path, time::Duration};

use super::worker::{Failure, watched};
use super::{RunError, WorkerCommand};
use crate::check::Dispatch;
use crate::device::{Device, Launch, PhysicalDevice};
use crate::report::{Entry, Fault, Outcome};
use crate::run::{Judgement, Observer};

/// The buffers go to the worker and back as files, which are named by their indices.
fn read_buffers(folder: &Path, count: usize) -> io::Result<Vec<Vec<u8>>> {
    (0..count).map(|index| fs::read(folder.join(index.to_string()))).collect()
}

fn write_buffers<'a>(folder: &Path, buffers: impl Iterator<Item = &'a [u8]>) -> io::Result<()> {
    buffers.enumerate().try_for_each(|(index, bytes)| fs::write(folder.join(index.to_string()), bytes))
}

/// The worker's side.
pub(super) fn launch(device: &Device, launch: &Launch, folder: &Path, count: usize) -> Result<(), RunError> {
    let mut buffers = read_buffers(folder, count)?;
    // SAFETY: the reference has stayed within these buffers, and an invalid module can only end this process.
    watched("compiling and running the shader", || unsafe { device.launch(launch, &mut buffers) })?;
    Ok(write_buffers(folder, buffers.iter().map(Vec::as_slice))?)
}

impl WorkerCommand {
    /// Runs a dispatch on a device, leaves its results in the buffers, and judges each that it changes. A crash or a hang of the driver is an
    /// entry with a fault, which `reproduce` shows again. The kernel should have the device's
    /// [subgroup size](PhysicalDevice::subgroup_size).
    ///
    /// # Errors
    /// If the reference has a finding, and then nothing reaches the device; or if the device cannot be opened, or
    /// lacks what the shader needs.
    pub fn validate(
        &self,
        mut dispatch: Dispatch<'_, '_>,
        (device, timeout): (&PhysicalDevice, Duration),
        reproduce: &str,
        observer: &dyn Observer,
    ) -> Result<Vec<Entry>, RunError> {
        let (name, count) = (dispatch.name, dispatch.buffers.len());
        let launch = Launch::new(dispatch.kernel, (dispatch.groups, dispatch.push), dispatch.buffers)?;
        let before = Vec::from_iter(dispatch.buffers.iter().map(|buffer| buffer.bytes.to_vec()));
        let (mut fault, after) = (None, std::cell::OnceCell::new());
        let entries = dispatch.judge(&[], observer, |written| {
            let _cleanup = crate::file::Cleanup::new();
            let folder = tempfile::tempdir()?;
            write_buffers(folder.path(), before.iter().map(Vec::as_slice))?;
            match self.open(device.number, &device.features.name, timeout)?.launch(
                launch,
                folder.path(),
                count,
            ) {
                Ok(()) => {
                    let read = read_buffers(folder.path(), count)?;
                    let all = after.get_or_init(|| read).iter().enumerate();
                    Ok(Vec::from_iter(
                        all.filter(|&(index, bytes)| written.contains(&index) || *bytes != before[index]),
                    ))
                }
                Err(Failure { fault: Some(kind), message }) => {
                    fault = Some(Fault { kind, message, reproduce: reproduce.to_owned() });
                    Ok(Vec::new())
                }
                Err(Failure { fault: None, message }) => Err(RunError::Incomplete(message)),
            }
        })?;
        for (buffer, bytes) in dispatch.buffers.iter_mut().zip(after.get().unwrap_or(&before)) {
            buffer.bytes.copy_from_slice(bytes);
        }
        let failed = |fault| Entry {
            outcome: Outcome { fault, ..Outcome::default() },
            ..Entry::of_shader(name, "dispatch", Judgement::default())
        };
        Ok(if fault.is_some() { vec![failed(fault)] } else { entries })
    }
}
