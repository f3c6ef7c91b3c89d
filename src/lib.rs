//! Finds the tool calls that Claude Code blocked. The library is the `whodenied` binary's body, and
//! exports only its `main`.
//!
//! Data moves one way: a module imports only from those listed before it.

mod json;

mod words;

mod sorting;

mod fs;

mod path;

mod tool;

mod call;

mod hook_answer;

mod shell;

mod effect;

mod denial;

mod flagged;

mod settings;

mod permission;

mod classify;

mod redact;

mod input;

mod source;

mod analysis;

mod ledger;

mod scan;

mod collect;

mod report;

mod render;

mod cli;

pub use cli::main;

#[cfg(test)]
#[path = "../tests/internal/mod.rs"]
mod internal;

#[cfg(fuzzing)]
#[path = "../tests/internal/fuzz_targets/mod.rs"]
mod fuzz_targets;

/// The fuzz target of this name.
#[cfg(fuzzing)]
pub fn fuzz_target(name: &str) -> Option<fn(&[u8])> {
    fuzz_targets::TARGETS.iter().find(|(known, _)| *known == name).map(|&(_, target)| target)
}
