//! The clock of the benchmarks that compare two libraries in one process.

/// The CPU time of all of this process's threads so far.
#[cfg(unix)]
pub fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local of the right type.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[cfg(not(unix))]
pub fn cpu_seconds() -> f64 {
    panic!("this benchmark needs a clock of CPU time")
}
