//! Settings files, and which of them hold for a project on a machine.
//!
//! - A *settings file* has rules, hooks and *switches*, which are its other keys that bear on a
//!   verdict. Its *source* says whose it is: managed, `--settings`, local, project or user.
//! - A *layer* is a file in its place among the others, with the reason if it does not count.
//! - A *policy* is the layers of one project, and the sum of their switches.
//! - An *extension* is a plugin, skill or agent. It may bring hooks.
//! - A *machine* finds all of these, on a disk or in an archive, and reads each file once.
//!
//! Take a session in `/home/kim/shop`. `Machine::policy` reads the managed file, the project's two
//! files and the user's. The managed file sets `allowManagedHooksOnly`, so the other layers' hooks
//! are marked as ignored. The local file has `"sandbox": true`, which the `schema` refuses, so that
//! whole layer is marked. `Policy::rules` then yields the rules of the other three.

mod document;
mod excerpt;
mod extensions;
mod file;
mod file_system;
mod held;
pub(crate) mod hooks;
mod keys;
mod lookup;
mod machine;
mod policy;
pub(crate) mod rule;
mod schema;
mod switches;
mod terms;
#[cfg(test)]
mod tests;
mod worktree;

pub(crate) use document::Position;
pub(crate) use excerpt::{excerpt, hooks_part};
pub(crate) use file::{SettingsFile, SkippedFile, UNREADABLE};
pub(crate) use file_system::{Content, Disk, FileSystem, MAX_BYTES, ScriptFault};
pub(crate) use held::{Held, HeldFiles};
pub(crate) use keys::{KeyFault, KeyFlaw, is_one_typo_apart};
pub(crate) use lookup::{DRIVE_MARKS, Found};
pub(crate) use machine::{ConfigFolder, Machine, MachineFiles, skipped_file_notes};
pub(crate) use policy::{Changes, Folders, Layer, Policy, RulePlace};
pub(crate) use switches::Switches;
pub(crate) use terms::{HookEvent, Mode, Source};
pub(crate) use worktree::worktree_top;

/// The `rule_source` of managed settings.
pub(crate) const POLICY: &str = Source::Policy.name();
