//! Long calls, which release the GIL and stop at Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::run::{Instruction, Observer};

/// How often a waiting call lets Python handle its signals.
const PATIENCE: Duration = Duration::from_millis(50);

/// Unwinds the working threads once the call is stopped, and keeps a run's trace.
#[derive(Default)]
pub struct Watcher {
    pub stop: Arc<AtomicBool>,
    trace: Mutex<String>,
}

impl Observer for Watcher {
    fn progress(&self, _done: u64, _total: u64) {
        self.poll();
    }

    fn trace(&self, instruction: &Instruction) {
        *self.trace.lock().unwrap_or_else(PoisonError::into_inner) += &format!("{instruction}\n");
    }

    fn poll(&self) {
        if self.stop.load(Relaxed) {
            resume_unwind(Box::new(()));
        }
    }
}

/// A forked process has none of its parent's threads, so it starts its own. The GIL keeps a fork out of here.
fn pool(_: Python<'_>) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let (mut kept, process) = (POOL.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some((_, pool)) = kept.filter(|kept| kept.0 == process) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().build().map_err(|cause| PyOSError::new_err(cause.to_string()))?;
    Ok(kept.insert((process, Box::leak(Box::new(pool)))).1)
}

/// Does `work` on other threads, since only the calling one can handle signals. If a handler raises, so does this,
/// once the work has stopped.
pub fn interruptible<T: Send>(py: Python<'_>, work: impl FnOnce(&Watcher) -> T + Send) -> PyResult<T> {
    let (pool, watcher) = (pool(py)?, &Watcher::default());
    let outcome = py.detach(|| {
        let (sender, receiver) = mpsc::sync_channel(1);
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(watcher)))));
            loop {
                if let Ok(outcome) = receiver.recv_timeout(PATIENCE) {
                    return PyResult::Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)));
                }
                Python::attach(|py| py.check_signals()).inspect_err(|_| watcher.stop.store(true, Relaxed))?;
            }
        })
    })?;
    let trace = std::mem::take(&mut *watcher.trace.lock().unwrap_or_else(PoisonError::into_inner));
    if !trace.is_empty() {
        py.import("builtins")?.call_method1("print", (trace.trim_end(),))?;
    }
    Ok(outcome)
}

/// The same, but work that `is_short` stays on this thread.
pub fn interruptible_unless<T: Send>(
    py: Python<'_>,
    is_short: bool,
    work: impl FnOnce(&dyn Observer) -> T + Send,
) -> PyResult<T> {
    if is_short { Ok(py.detach(|| work(&()))) } else { interruptible(py, |watcher| work(watcher)) }
}
