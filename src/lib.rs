//! Bit-exact constant folding and float semantics for SPIR-V.
//!
//! Every pure opcode is evaluated on 16, 32 and 64 bits under any rounding and denorm mode, with
//! the same result on every machine: through the functions in [`typed`], by [`Op`] through
//! [`evaluate`], or over slices through a [`Batch`].
//!
//! ```
//! use floatfold::{Controls, Denorm, Op, Rounding, Value, evaluate, typed};
//!
//! let toward_zero = Controls::uniform(Rounding::Rtz, Denorm::Flush);
//! assert_eq!(typed::f_div(1.0f32, 3.0, toward_zero).to_bits(), 0x3eaa_aaaa);
//!
//! let third = evaluate(Op::FDiv, &[1.0f32, 3.0].map(Value::from), None, Controls::default())?[0];
//! assert_eq!(third.bits()?, [0x3eaa_aaab]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`passes::fold`] folds a whole module, and [`allowed::Judge`] says which results Vulkan permits.
//! All of this needs no feature, and is then pure Rust without threads.
//!
//! | Feature | Adds |
//! |---|---|
//! | `sweep` | The module `sweep`: exhaustive runs, and proofs of rewrite rules |
//! | `validate` | The module `validate`: result files, the Vulkan runner and reports |
//! | `cli` (default) | The `floatfold` command, and both of the above |
//! | `capi` | The C API |
//! | `oracle` | The reference for the tests, which builds C code and links LGPL libraries |

pub mod allowed;
#[cfg(feature = "capi")]
pub mod capi;
pub mod eval;
// Public only for the command.
#[cfg(any(feature = "oracle", feature = "validate"))]
#[doc(hidden)]
pub mod file;
pub mod formula;
pub mod number;
#[cfg(feature = "oracle")]
pub mod oracle;
pub mod passes;
mod primitive;
pub mod spirv;
#[cfg(feature = "sweep")]
pub mod sweep;
#[cfg(feature = "validate")]
pub mod validate;

pub use eval::{Batch, Column, ColumnMut, Encoding, Op, Signature, TypeError, evaluate, typed};
pub use number::{
    Component, Controls, Denorm, Element, Float, Int, Level, Mode, Results, Rounding, Scalar, ShortFloat,
    Type, Undefined, Value, ValueError, f16,
};

/// The manual's Rust examples run as doc tests.
#[cfg(all(doctest, feature = "sweep"))]
#[doc = include_str!("../docs/rust-api.md")]
#[doc = include_str!("../docs/prove.md")]
#[doc = include_str!("../docs/fold.md")]
mod manual {}
