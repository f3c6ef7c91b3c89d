//! The grammar of permission rules, and what follows from replaying calls against them.

pub mod allow;
mod attribute;
mod command_pattern;
mod flaws;
mod inventory;
mod path_pattern;
mod read_only;
pub mod request;
pub mod rule;
mod spellings;
#[cfg(test)]
pub mod tests;
pub mod touched;

pub use inventory::{Entry, EntryKind};
