//! spirv-val as a library, since starting the program takes longer than a hundred folds.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;
use std::{env, ptr};

use libloading::{Library, library_filename};

/// `SPV_ENV_UNIVERSAL_1_6` and `SPV_ENV_VULKAN_1_4`.
pub const ENVIRONMENTS: [i32; 2] = [24, 26];

/// `spv_diagnostic_t`.
#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    error: *const c_char,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let path = env::var_os("PATH").unwrap_or_default();
    let folder = env::split_paths(&path).find(|folder| folder.join("spirv-val").exists());
    let folder = folder.expect("spirv-val must be on PATH; see scripts/test.sh");
    // SAFETY: it is the library that spirv-val is built from.
    unsafe { Library::new(folder.with_file_name("lib").join(library_filename("SPIRV-Tools-shared"))) }
        .unwrap()
});

/// The validator aborts on some damaged modules, so a child process tries those that may be.
#[cfg(unix)]
pub fn is_valid(words: &[u32], environment: i32) -> bool {
    LazyLock::force(&LIBRARY);
    let mut status = 0;
    // SAFETY: the child takes no locks but the C library's, which `fork` leaves free, and never returns.
    unsafe {
        match libc::fork() {
            -1 => panic!("{}", std::io::Error::last_os_error()),
            0 => {
                // libFuzzer would report the validator's crash as a finding.
                libc::signal(libc::SIGABRT, libc::SIG_DFL);
                libc::signal(libc::SIGSEGV, libc::SIG_DFL);
                libc::_exit(validate(words, environment).is_err().into())
            }
            // libFuzzer's timer interrupts the wait.
            child => {
                while libc::waitpid(child, &mut status, 0) < 0 {
                    assert_eq!(std::io::Error::last_os_error().kind(), std::io::ErrorKind::Interrupted);
                }
            }
        }
    }
    status == 0
}

#[cfg(not(unix))]
pub fn is_valid(words: &[u32], environment: i32) -> bool {
    validate(words, environment).is_ok()
}

pub fn validate(words: &[u32], environment: i32) -> Result<(), String> {
    type Create = unsafe extern "C" fn(i32) -> *mut c_void;
    type Validate = unsafe extern "C" fn(*mut c_void, *const u32, usize, *mut *mut Diagnostic) -> i32;
    type Destroy = unsafe extern "C" fn(*mut c_void);
    // SAFETY: the types are those of libspirv.h, and nothing is used once it is destroyed.
    unsafe {
        let context = LIBRARY.get::<Create>(b"spvContextCreate").unwrap()(environment);
        let mut diagnostic = ptr::null_mut();
        let validate = LIBRARY.get::<Validate>(b"spvValidateBinary").unwrap();
        let code = validate(context, words.as_ptr(), words.len(), &mut diagnostic);
        let message =
            diagnostic.as_ref().map(|found| CStr::from_ptr(found.error).to_string_lossy().into_owned());
        LIBRARY.get::<Destroy>(b"spvDiagnosticDestroy").unwrap()(diagnostic.cast());
        LIBRARY.get::<Destroy>(b"spvContextDestroy").unwrap()(context);
        if code == 0 { Ok(()) } else { Err(message.unwrap_or_default()) }
    }
}
