//! Shields results from the flush and rounding bits that an embedding program may have set.

/// Runs `work` with the CPU's float controls at their defaults, and then puts them back.
#[inline]
pub(crate) fn with_defaults<R>(work: impl FnOnce() -> R) -> R {
    let found = register::read();
    if register::is_default(found) { work() } else { switched(found, work) }
}

/// Whether the CPU rounds to nearest and keeps subnormals. This is far quicker to find out than
/// [`with_defaults`] is, but says nothing of whether exceptions trap.
#[inline(always)]
pub(crate) fn computes_by_default() -> bool {
    #[cfg(target_arch = "x86_64")]
    return probe();
    #[cfg(not(target_arch = "x86_64"))]
    register::is_default(register::read())
}

/// AMD's CPUs take longer to read the control register than to evaluate most opcodes, so one
/// addition shows its state instead: a sum that rounds up, one that rounds down, and a subnormal one.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn probe() -> bool {
    use std::arch::x86_64::{__m128i, _mm_cmpeq_epi32, _mm_movemask_epi8};

    const ONE: u32 = 1f32.to_bits();
    let [mut sums, terms, expected]: [__m128i; 3] = bytemuck::must_cast([
        [ONE, ONE, 1, 0],
        [(0.75 * f32::EPSILON).to_bits(), (0.25 * f32::EPSILON).to_bits(), 1, 0],
        [ONE + 1, ONE, 2, 0],
    ]);
    // SAFETY: every x86-64 CPU has these instructions, which touch only their operands. Assembly
    // keeps the compiler from working the sums out itself.
    unsafe {
        std::arch::asm!("addps {}, {}", inout(xmm_reg) sums, in(xmm_reg) terms, options(nomem, nostack));
        _mm_movemask_epi8(_mm_cmpeq_epi32(sums, expected)) == 0xffff
    }
}

#[cold]
#[inline(never)]
fn switched<R>(found: register::State, work: impl FnOnce() -> R) -> R {
    struct Restore(register::State);

    impl Drop for Restore {
        fn drop(&mut self) {
            register::write(self.0);
        }
    }

    let _restore = Restore(found);
    register::write(register::DEFAULT);
    // The compiler knows nothing of the register. This keeps the arithmetic between the two writes.
    std::hint::black_box(std::hint::black_box(work)())
}

#[cfg(any(target_arch = "x86_64", all(target_arch = "x86", target_feature = "sse2")))]
mod register {
    use std::arch::asm;

    pub type State = u32;
    pub const DEFAULT: State = 0x1f80;
    const EXCEPTION_FLAGS: State = 0x3f;

    #[inline]
    pub fn is_default(state: State) -> bool {
        state & !EXCEPTION_FLAGS == DEFAULT
    }

    #[inline]
    pub fn read() -> State {
        let mut state = 0;
        // SAFETY: stores MXCSR in a local of its size.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut state, options(nostack, preserves_flags)) };
        state
    }

    pub fn write(state: State) {
        // SAFETY: loads either the state that Rust assumes or the one that the caller came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const state, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type State = u64;
    pub const DEFAULT: State = 0;

    #[inline]
    pub fn is_default(state: State) -> bool {
        state == DEFAULT
    }

    #[inline]
    pub fn read() -> State {
        let state;
        // SAFETY: reads FPCR, which user code may do.
        unsafe { asm!("mrs {}, fpcr", out(reg) state, options(nomem, nostack, preserves_flags)) };
        state
    }

    pub fn write(state: State) {
        // SAFETY: writes either the state that Rust assumes or the one that the caller came with.
        unsafe { asm!("msr fpcr, {}", in(reg) state, options(nostack)) };
    }
}

/// Other targets are taken to be in the default state.
#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "x86", target_feature = "sse2"),
    target_arch = "aarch64"
)))]
mod register {
    pub type State = u8;
    pub const DEFAULT: State = 0;

    pub fn is_default(_: State) -> bool {
        true
    }

    pub fn read() -> State {
        DEFAULT
    }

    pub fn write(_: State) {}
}
