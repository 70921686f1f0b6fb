//! Runs `validate` behind the mock Vulkan loader of `loader.c`, which says what it can be told to do.

use std::{fs, path::Path, process::Command, sync::LazyLock};

use tempfile::TempDir;

use crate::{Run, command};

/// Every float-control property.
pub const EVERY_MODE: (&str, &str) = ("MODES", "111111111111111");

/// The folder of the mock's `libvulkan.so.1`.
static LIBRARY: LazyLock<&Path> = LazyLock::new(|| {
    let folder = Path::new(concat!(env!("CARGO_TARGET_TMPDIR"), "/mock-loader"));
    fs::create_dir_all(folder).unwrap();
    let real = Run::of(Command::new("cc").arg("-print-file-name=libvulkan.so.1")).exits(0).out;
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-Wall", "-Werror", &format!("-DREAL_LOADER={:?}", real.trim())]);
    cc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/validate/loader.c"));
    Run::of(cc.arg("-ldl").arg("-o").arg(folder.join("libvulkan.so.1"))).exits(0);
    folder
});

pub struct Mock {
    pub folder: TempDir,
    settings: Vec<(String, String)>,
}

impl Mock {
    /// Each setting is the name of a variable without its `MOCK_`, and its value.
    pub fn new(settings: &[(&str, &str)]) -> Self {
        let settings = settings.iter().map(|(name, value)| (format!("MOCK_{name}"), value.to_string()));
        Self { folder: tempfile::tempdir().unwrap(), settings: settings.collect() }
    }

    /// Runs with one worker, so that calls come in a fixed order, in the mock's folder.
    pub fn validate(&self, arguments: &str) -> Run {
        let jobs = if arguments.contains("--jobs") { "" } else { "--jobs 1" };
        let mut command = command(&format!("{jobs} {arguments}"));
        command.env("LD_LIBRARY_PATH", *LIBRARY).env("MOCK_FOLDER", self.folder.path());
        Run::of(command.envs(self.settings.iter().cloned()).current_dir(&self.folder))
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// The listing of each module that the driver was given, in order.
    pub fn modules(&self) -> Vec<String> {
        let paths = (1..).map(|number| self.folder.path().join(format!("{number}.spv")));
        let listing = |path| Run::of(Command::new("spirv-dis").arg(path)).exits(0).out;
        paths.take_while(|path| path.exists()).map(listing).collect()
    }
}
