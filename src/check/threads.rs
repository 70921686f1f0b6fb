//! Shares the parts of a file among threads. The outcome does not depend on which thread gets which.

use std::panic::resume_unwind;
use std::sync::mpsc::{TrySendError, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use super::FileError;

/// A file with no more parts than this is not worth a thread.
const FEW_PARTS: usize = 2;
/// The parts that may wait for a thread.
const QUEUE: usize = 4;

/// What one thread has found in its parts, which it gets in the order of the file.
pub trait Findings: Send {
    /// Adds what another thread has found.
    fn merge(&mut self, other: Self);
}

fn thread_count() -> usize {
    #[cfg(feature = "threads")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "threads"))]
    1
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Judges every part, or gives the first error in the file.
///
/// The calling thread reads, since a reader need not be `Send`. Whenever the others fall behind, it starts one more
/// and judges a part itself.
pub fn judge_parts<Part: Send, F: Findings>(
    mut read: impl FnMut() -> Result<Option<Part>, FileError>,
    new: impl Fn() -> F,
    judge: impl Fn(&mut F, Part) -> Result<(), FileError> + Sync,
) -> Result<F, FileError> {
    let first_error = Mutex::new(None::<(usize, FileError)>);
    let take = |findings: &mut F, (index, part): (usize, Result<Part, FileError>)| {
        let matters = |error: &Option<(usize, _)>| error.as_ref().is_none_or(|error| index < error.0);
        if matters(&locked(&first_error))
            && let Err(error) = part.and_then(|part| judge(findings, part))
            && let mut first = locked(&first_error)
            && matters(&first)
        {
            *first = Some((index, error));
        }
    };
    let (sender, receiver) = sync_channel(QUEUE);
    let receiver = Mutex::new(receiver);
    let work = |mut findings| {
        std::iter::from_fn(|| locked(&receiver).recv().ok()).for_each(|part| take(&mut findings, part));
        findings
    };
    let findings = thread::scope(|scope| {
        let (mut own, mut others) = (new(), Vec::new());
        for index in (0..).take_while(|_| locked(&first_error).is_none()) {
            let Some(part) = read().transpose() else { break };
            let left = match part {
                Ok(_) if !others.is_empty() => sender.try_send((index, part)),
                _ => Err(TrySendError::Full((index, part))),
            };
            let Err(TrySendError::Full(part)) = left else { continue };
            if index >= FEW_PARTS && others.len() + 1 < thread_count() {
                let (work, findings) = (&work, new());
                others.extend(thread::Builder::new().spawn_scoped(scope, move || work(findings)));
            }
            take(&mut own, part);
        }
        // The closure owns the sender, so the others also stop if `read` unwinds.
        drop(sender);
        others
            .into_iter()
            .for_each(|other| own.merge(other.join().unwrap_or_else(|panic| resume_unwind(panic))));
        own
    });
    locked(&first_error).take().map_or(Ok(findings), |error| Err(error.1))
}
