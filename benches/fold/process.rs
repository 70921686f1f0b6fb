//! What a child process costs.

use std::io;
use std::process::{Command, Stdio};

pub struct Cost {
    /// Its exit status, unless a signal ended it.
    pub exit: Option<i32>,
    /// User and system time, on all threads.
    pub seconds: f64,
    pub peak_megabytes: f64,
}

#[cfg(unix)]
pub fn measure(command: &mut Command) -> io::Result<Cost> {
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let child = child
        .map_err(|error| io::Error::other(format!("cannot run {:?}: {error}", command.get_program())))?;
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and both pointers are to locals of the right type.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    if waited < 0 {
        return Err(io::Error::last_os_error());
    }
    let seconds = [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum();
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok(Cost {
        exit: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
        seconds,
        peak_megabytes: usage.ru_maxrss as f64 * unit / 1e6,
    })
}

#[cfg(not(unix))]
pub fn measure(_: &mut Command) -> io::Result<Cost> {
    Err(io::Error::other("this benchmark needs wait4"))
}
