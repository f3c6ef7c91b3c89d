//! Tests that need the library's private parts, and so are compiled into it.

mod fuzz_cases;
mod fuzz_targets;
#[path = "../generator/mod.rs"]
mod generator;
mod properties;
mod rule_corpus;
