//! `sweep`, `prove` and `audit`, alone and in shards, and the files of all commands. The test script runs the whole sweep afterwards.

mod audit;
#[path = "../common/mod.rs"]
mod common;
mod files;
mod folder_rules;
mod formulas;
mod freedom;
mod prove;
mod shards;
mod solver;
mod stored;
mod sweep;
