//! Where a report comes from: what someone needs in order to file it as a bug.

use std::{env::consts, fmt, time::SystemTime};

use serde::{Deserialize, Serialize};

/// The run that made a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Origin {
    /// The version of floatfold.
    pub floatfold: String,
    /// The operating system and the CPU's architecture.
    pub system: String,
    /// When the report was made, in RFC 3339's form.
    pub date: String,
    /// The command line, quoted for a shell.
    pub command: String,
    /// The device, if one was tested and is known.
    pub device: Option<DeviceIdentity>,
}

/// A Vulkan device's vendor, driver and versions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceIdentity {
    /// What kind of hardware it is.
    pub kind: DeviceKind,
    /// The vendor's name, or `unknown`.
    pub vendor: String,
    /// Its `vendorID`.
    pub vendor_id: u32,
    /// Its `deviceID`.
    pub device_id: u32,
    /// Its `driverName`.
    pub driver: String,
    /// The driver's version as its vendor writes it.
    pub driver_version: String,
    /// Its `driverVersion`.
    pub driver_version_raw: u32,
    /// The version of Vulkan that it supports.
    pub api_version: String,
}

/// The values of `VkPhysicalDeviceType`, the most worth testing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// A GPU of its own.
    Discrete,
    /// A GPU that is part of the processor.
    Integrated,
    /// A GPU in a virtual machine.
    Virtual,
    /// None of the others.
    Other,
    /// Software that runs on the CPU.
    Cpu,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["discrete GPU", "integrated GPU", "virtual GPU", "other kind", "CPU"][*self as usize])
    }
}

impl DeviceIdentity {
    /// Lines for people to read, each with its label.
    pub fn facts(&self) -> [(&'static str, String); 2] {
        let Self { kind, vendor, vendor_id, device_id, driver, driver_version, api_version, .. } = self;
        let raw = self.driver_version_raw;
        [
            ("device", format!("{kind}, vendor {vendor} ({vendor_id:#06x}), device ID {device_id:#06x}")),
            ("driver", format!("{driver} {driver_version} ({raw:#x}), Vulkan {api_version}")),
        ]
    }
}

impl Origin {
    /// A run of this command that ends now.
    pub fn now(command: String, device: Option<DeviceIdentity>) -> Self {
        Self {
            floatfold: env!("CARGO_PKG_VERSION").to_owned(),
            system: format!("{} {}", consts::OS, consts::ARCH),
            date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            command,
            device,
        }
    }

    /// Lines for people to read, each with its label.
    pub(crate) fn facts(&self) -> impl Iterator<Item = (&'static str, String)> {
        let Self { floatfold, system, date, command, device } = self;
        let run =
            [("date", format!("{date}, floatfold {floatfold} on {system}")), ("command", command.clone())];
        device.iter().flat_map(DeviceIdentity::facts).chain(run)
    }
}
