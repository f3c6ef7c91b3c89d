//! Settings files, the grammar of permission rules, and what follows from replaying calls against them.
//! `docs/rules.md` describes the behaviour.

mod allow;
mod attribute;
mod command_pattern;
mod disk;
mod flaws;
mod hooks;
mod inventory;
mod machine;
mod path_pattern;
mod read_only;
mod request;
mod risk;
mod rule;
mod settings;
mod spellings;
mod suggest;
#[cfg(test)]
mod tests;
mod touched;

pub use inventory::{Entry, EntryKind};
pub use machine::{Machine, MachineFiles, POLICY};
pub use settings::SettingsFile;
pub use suggest::{Obstacle, Suggestion, Suggestions, allow_rules_for, suggest, went_unanswered};
