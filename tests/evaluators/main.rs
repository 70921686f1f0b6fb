//! The evaluators' interfaces. Their values are checked in `tests/oracle`.

mod batch;
mod command;
#[path = "../common/mod.rs"]
mod common;
#[cfg(target_arch = "x86_64")]
mod environment;
mod grammar;
mod long;
mod reference;
mod text;
mod typed;
mod validator;
