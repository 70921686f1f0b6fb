//! SPIRV-Tools' optimizer, through its C API. The library is looked for where the system keeps shared libraries.

use std::ffi::{CString, c_char, c_int, c_void};
use std::{io, ptr, slice};

use libloading::{Library, library_filename};

/// What both sets of passes start with.
pub const FREEZE: [&str; 2] = ["--freeze-spec-const", "--fold-spec-const-op-composite"];
/// The passes that do what the folder is for.
pub const FOLD: [&str; 5] = [
    "--ccp",
    "--simplify-instructions",
    "--eliminate-dead-branches",
    "--eliminate-dead-code-aggressive",
    "--eliminate-dead-const",
];

/// `SPV_ENV_UNIVERSAL_1_6`.
const ENVIRONMENT: c_int = 24;

type Handle = *mut c_void;

/// `spv_binary_t`.
#[repr(C)]
struct Binary {
    code: *const u32,
    count: usize,
}

pub struct Optimizer {
    create: unsafe extern "C" fn(c_int) -> Handle,
    register: unsafe extern "C" fn(Handle, *const c_char) -> bool,
    run: unsafe extern "C" fn(Handle, *const u32, usize, *mut *mut Binary, Handle) -> c_int,
    destroy: unsafe extern "C" fn(Handle),
    free: unsafe extern "C" fn(*mut Binary),
    options: Handle,
    _library: Library,
}

impl Optimizer {
    pub fn load() -> io::Result<Self> {
        // SAFETY: each function has the type that libspirv.h gives it, and the library lives as long as they do.
        let load = || unsafe {
            let library = Library::new(library_filename("SPIRV-Tools-opt"))?;
            let options = library.get::<unsafe extern "C" fn() -> Handle>(b"spvOptimizerOptionsCreate")?();
            library.get::<unsafe extern "C" fn(Handle, bool)>(b"spvOptimizerOptionsSetRunValidator")?(
                options, false,
            );
            let (create, destroy) =
                (*library.get(b"spvOptimizerCreate")?, *library.get(b"spvOptimizerDestroy")?);
            let (register, run) =
                (*library.get(b"spvOptimizerRegisterPassFromFlag")?, *library.get(b"spvOptimizerRun")?);
            let free = *library.get(b"spvBinaryDestroy")?;
            Ok(Self { create, register, run, destroy, free, options, _library: library })
        };
        load().map_err(io::Error::other::<libloading::Error>)
    }

    /// Runs the passes that these flags of `spirv-opt` name, without validation.
    pub fn run<'a>(&self, words: &[u32], flags: impl IntoIterator<Item = &'a str>) -> Option<Vec<u32>> {
        // SAFETY: the optimizer and the binary are used only between their creation and their destruction.
        unsafe {
            let (optimizer, mut binary) = ((self.create)(ENVIRONMENT), ptr::null_mut());
            for flag in flags {
                let text = CString::new(flag).expect("a flag has no zero byte");
                assert!((self.register)(optimizer, text.as_ptr()), "{flag} is not a pass");
            }
            let status = (self.run)(optimizer, words.as_ptr(), words.len(), &mut binary, self.options);
            (self.destroy)(optimizer);
            (status == 0).then(|| {
                let words = slice::from_raw_parts((*binary).code, (*binary).count).to_vec();
                (self.free)(binary);
                words
            })
        }
    }
}
