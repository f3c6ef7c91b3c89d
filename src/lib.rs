//! Finds the tool calls that Claude Code blocked. The library serves the `whodenied` binary and
//! its tests; it is not a stable interface.
//!
//! Data moves one way: a module imports only from those listed before it.

pub mod json;

pub mod fs;

pub mod path;

pub mod tool;

pub mod call;

pub mod shell;

pub mod effect;

pub mod denial;

pub mod settings;

pub mod permission;

pub mod classify;

pub mod redact;

pub mod input;

pub mod source;

pub mod analysis;

pub mod ledger;

pub mod scan;

pub mod collect;

pub mod report;

pub mod render;

pub mod cli;
