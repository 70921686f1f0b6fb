//! Waiting for other processes, and saying how they ended.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    process::{Child, ExitStatus},
    thread,
    time::{Duration, Instant},
};

/// The most bytes of a process's messages that a report quotes.
const QUOTED: u64 = 400;

/// How long a killed process may take to end. One that is stuck in the kernel's driver never does.
const DYING: Duration = Duration::from_secs(2);

/// Why a process that [`was_killed`] gave no result.
pub(super) const KILLED: &str = "the process was killed, as the system does when it runs out of memory";

fn poll(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < timeout && !crate::file::is_interrupted() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(start.elapsed().min(Duration::from_secs(1)) / 16);
    }
    Ok(None)
}

/// Ends a child, or gives up on it.
pub(super) fn kill(child: &mut Child) {
    let _ = child.kill().and_then(|()| poll(child, DYING));
}

/// Waits for a child. One that takes too long is killed and has no status.
pub(super) fn wait(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let status = poll(child, timeout)?;
    if status.is_none() {
        kill(child);
    }
    Ok(status)
}

/// Whether SIGKILL ended a process, which no fault of its own raises.
pub(super) fn was_killed(status: ExitStatus) -> bool {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status) == Some(9);
    #[cfg(not(unix))]
    return {
        _ = status;
        false
    };
}

/// The exit status and the end of what went to standard error, on one line.
pub(super) fn last_words(status: ExitStatus, errors: &mut File) -> String {
    let mut tail = Vec::new();
    let start = errors.metadata().map_or(0, |metadata| metadata.len().saturating_sub(QUOTED));
    // The status alone will do if the file cannot be read.
    let _ = errors.seek(SeekFrom::Start(start)).and_then(|_| errors.read_to_end(&mut tail));
    match String::from_utf8_lossy(&tail).split_whitespace().collect::<Vec<_>>().join(" ") {
        words if words.is_empty() => status.to_string(),
        words => format!("{status}: {words}"),
    }
}
