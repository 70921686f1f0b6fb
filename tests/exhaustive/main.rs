//! `sweep` and `prove`, alone and in shards. The test script runs the whole sweep afterwards.

#[path = "../common/mod.rs"]
mod common;
mod folder_rules;
mod prove;
mod shards;
mod stored;
mod sweep;
