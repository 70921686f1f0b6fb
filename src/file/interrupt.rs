//! Defers a fatal signal until all temporary files are removed.

use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

/// The number of [`Cleanup`]s that are alive.
static ALIVE: AtomicUsize = AtomicUsize::new(0);
/// The deferred signal, or 0.
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// A guard that defers fatal signals, and must outlive its temporary file. After a signal, creating or
/// dropping one blocks forever, so a thread may hold only one at a time.
pub(crate) struct Cleanup(());

impl Cleanup {
    pub fn new() -> Self {
        ALIVE.fetch_add(1, SeqCst);
        if is_interrupted() {
            leave();
        }
        Self(())
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        leave();
    }
}

/// Whether a signal is being deferred. Code that holds a [`Cleanup`] for long should poll this.
pub(crate) fn is_interrupted() -> bool {
    SIGNAL.load(SeqCst) != 0
}

fn leave() {
    ALIVE.fetch_sub(1, SeqCst);
    while is_interrupted() {
        end_if_clean();
        std::thread::park();
    }
}

fn end_if_clean() {
    #[cfg(unix)]
    if ALIVE.load(SeqCst) == 0 {
        // SAFETY: `raise` takes no pointer, and may be called from a signal handler.
        unsafe { libc::raise(SIGNAL.load(SeqCst)) };
    }
}

/// On Unix, makes the signals that end a process wait until this crate has removed its temporary files. The
/// same signal a second time does not wait, and one that is ignored or handled stays so.
pub fn clean_up_on_signals() {
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGXFSZ] {
        extern "C" fn hold_back(signal: libc::c_int) {
            SIGNAL.store(signal, SeqCst);
            end_if_clean();
        }
        // SAFETY: Zeros are a valid `sigaction`, and the handler uses only atomics and `raise`.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_DFL {
                action.sa_sigaction = hold_back as extern "C" fn(libc::c_int) as libc::sighandler_t;
                action.sa_flags = libc::SA_RESETHAND | libc::SA_NODEFER | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}
