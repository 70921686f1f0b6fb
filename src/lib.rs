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
//! | `serde` | `Serialize` and `Deserialize` for opcodes, types and modes, and `Serialize` for values |
//! | `threads` | [`run`] uses all cores |
//! | `sweep` | The modules `sweep`, `job` and `report`: exhaustive runs, proofs of rewrite rules, and audits |
//! | `check` | The modules `check`, `array` and `report`: judging result files |
//! | `validate` | The modules `validate` and `device`, and all of the above: judging a Vulkan device |
//! | `cli` (default) | The `floatfold` command, and all of the above |
//! | `capi` | The C API |
//! | `python` | The Python module, which maturin builds |
//! | `oracle` | The reference for the tests, which builds C code and links LGPL libraries |

pub mod allowed;
#[cfg(feature = "check")]
pub mod array;
#[cfg(feature = "capi")]
pub mod capi;
#[cfg(feature = "check")]
#[cfg_attr(not(feature = "validate"), allow(dead_code, reason = "`validate` also reads buffers as lanes"))]
pub mod check;
#[cfg(feature = "validate")]
pub mod device;
pub mod eval;
#[cfg(any(feature = "check", feature = "sweep"))]
pub mod file;
pub mod formula;
mod ir;
#[cfg(feature = "sweep")]
pub mod job;
pub mod number;
#[cfg(feature = "oracle")]
pub mod oracle;
pub mod passes;
mod primitive;
#[cfg(feature = "python")]
mod python;
#[cfg(any(feature = "check", feature = "sweep"))]
#[cfg_attr(not(feature = "validate"), allow(dead_code, unused_imports, reason = "only `validate` plots"))]
pub mod report;
pub mod run;
#[cfg(feature = "serde")]
mod serialize;
pub mod spirv;
#[cfg(feature = "sweep")]
pub mod sweep;
#[cfg(feature = "validate")]
pub mod validate;

pub use eval::{Batch, Column, ColumnMut, Encoding, Evaluator, Op, Signature, TypeError, evaluate, typed};
pub use number::{
    AnyFloat, Component, Controls, ConvertibleFloat, Denorm, Element, Float, Int, Level, Mode, Results,
    Rounding, Scalar, ShortFloat, Type, Undefined, Value, ValueError, bf16, f4e2m1, f6e2m3, f6e3m2, f8e4m3,
    f8e5m2, f8e8m0, f16, mxint8,
};

/// The manual's Rust examples run as doc tests.
#[cfg(all(doctest, feature = "sweep"))]
#[doc = include_str!("../docs/rust-api.md")]
#[doc = include_str!("../docs/prove.md")]
#[doc = include_str!("../docs/fold.md")]
mod manual {}
