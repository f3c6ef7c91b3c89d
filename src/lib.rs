//! Finds the tool calls that Claude Code blocked. The library serves the `whodenied` binary and its tests;
//! it is not a stable interface.
//!
//! Data moves one way: a module imports only from those listed before it.

pub mod json;

pub mod call;

mod private;

pub mod denial;

pub mod classify;

pub mod shell;

pub mod policy;

pub mod input;

pub mod source;

pub mod ledger;

pub mod scan;

pub mod report;

pub mod render;

pub mod cli;
