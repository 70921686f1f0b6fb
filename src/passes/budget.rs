//! The limits that keep the folder's time and memory linear. `docs/fold.md` lists them.

/// The most instructions that one attempt to run a loop or a call may evaluate.
pub(super) const ATTEMPT: u32 = 100_000;
/// The most that all attempts of one round may, besides `ATTEMPTS_EACH` for each instruction.
pub(super) const ATTEMPTS: u32 = 500_000;
pub(super) const ATTEMPTS_EACH: u32 = 16;
/// The most steps of one round, besides `ROUND_EACH` for each instruction. After that nothing more is guessed.
pub(super) const ROUND: u32 = 2_000_000;
pub(super) const ROUND_EACH: u32 = 32;
/// The most rounds of the passes.
pub(super) const ROUNDS: usize = 24;
/// The most constructs and inlined calls inside each other, at which a further call stays. Validators allow 1,023.
pub(super) const NESTING: usize = 256;
/// The most instructions that a loop may become if unrolling is asked for, without and with an `Unroll` hint.
pub(super) const UNROLL: u32 = 512;
pub(super) const HINTED_UNROLL: u32 = 16_384;
