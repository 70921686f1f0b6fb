//! SPIR-V as words: the grammar, a module's sections, and its entry points' float controls.

mod binary;
mod error;
mod grammar;
mod groups;
mod modes;
mod words;

pub(crate) use ::spirv::Op as Opcode;
pub(crate) use binary::{At, Binary, Class, FunctionWords};
pub use error::{Error, Limit};
pub(crate) use grammar::Instruction;
pub(crate) use modes::{FLOAT_MODES, FloatMode, any_controls};
pub use words::words_from_bytes;
#[cfg(feature = "validate")]
pub(crate) use words::{HEADER_WORDS, encode_numbered};
pub(crate) use words::{encode, is_negative, literal_words, read_literal, read_string, string_words};

/// The number that names a result. Zero names nothing.
pub(crate) type Id = u32;
