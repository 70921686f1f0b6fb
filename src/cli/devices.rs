//! Listing the Vulkan devices for `floatfold validate`.

use std::{env, time::Duration};

use floatfold::device::PhysicalDevice;
use floatfold::validate::WorkerCommand;

use crate::output::{JSON_VERSION, print};

/// This program, as the worker that makes the Vulkan calls.
pub fn worker() -> anyhow::Result<WorkerCommand> {
    let arguments = vec!["validate".into(), "--worker".into()];
    Ok(WorkerCommand { program: env::current_exe()?.into(), arguments })
}

/// Prints every device, and which of them is the default.
pub fn list(timeout: Duration, as_json: bool) -> anyhow::Result<()> {
    let devices = worker()?.devices(timeout)?;
    let default = PhysicalDevice::choose(&devices, None).ok().map(|device| device.number);
    if as_json {
        return Ok(print(
            serde_json::json!({ "version": JSON_VERSION, "default": default, "devices": devices }),
        )?);
    }
    for PhysicalDevice { number, identity, features, lacks, .. } in &devices {
        let remark = match lacks {
            Some(lacks) => format!(" (cannot be tested: it lacks {lacks})"),
            None if default == Some(*number) => " (default)".to_owned(),
            None => String::new(),
        };
        print(format_args!("{number}: {}{remark}", features.name))?;
        identity.facts().iter().try_for_each(|(label, fact)| print(format_args!("  {label:8} {fact}")))?;
    }
    Ok(())
}
