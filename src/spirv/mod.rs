//! SPIR-V modules: words in and out, types, constants, control flow and modes per entry point.

mod cfg;
mod constants;
mod decorations;
mod error;
mod grammar;
mod ids;
mod modes;
mod module;
mod operation;
mod pool;
mod read;
mod types;
mod words;

pub(crate) use ::spirv::Op as Opcode;
pub(crate) use cfg::{Block, Cfg, NONE, targets};
pub(crate) use constants::Constants;
pub(crate) use decorations::Flags;
pub use error::{Error, Limit};
pub(crate) use grammar::{Instruction, Role};
pub(crate) use ids::{Id, IdMap};
pub(crate) use modes::{FLOAT_MODES, FloatMode, Modes};
pub(crate) use module::{Body, Inst, Mark, Module};
pub(crate) use operation::Operation;
pub(crate) use pool::Known;
pub(crate) use types::{Kind, Types};
pub use words::words_from_bytes;
pub(crate) use words::{encode, is_negative, literal_words, read_literal, read_string, string_words};
