//! `run`: small shaders whose results are worked out here from the specifications, and the command.

mod arrays;
mod check;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod control;
mod damaged;
mod findings;
#[path = "../programs/generator/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the folder's test uses the rest")]
mod generator;
mod memory;
mod order;
mod programs;
mod ranges;
mod shader;
mod subgroups;
