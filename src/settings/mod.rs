//! Settings files, and which of them hold for a project on a machine.

mod excerpt;
mod extensions;
mod file;
mod file_system;
mod held;
pub(crate) mod hooks;
mod keys;
mod machine;
mod managed;
mod object;
mod policy;
mod reader;
pub(crate) mod rule;
mod survey;
mod switches;
mod vocabulary;
mod worktree;

pub(crate) use excerpt::{UNREADABLE, excerpt, hooks_part};
pub(crate) use file::SettingsFile;
pub(crate) use file_system::{Content, Disk, FileSystem, MAX_BYTES};
pub(crate) use held::{Held, HeldFiles};
pub(crate) use keys::is_one_slip_apart;
pub(crate) use machine::{ConfigFolder, Machine, MachineFiles};
pub(crate) use policy::{Changes, Folders, Layer, Policy};
pub(crate) use reader::DRIVE_MARKS;
pub(crate) use survey::Found;
pub(crate) use vocabulary::{HookEvent, Mode, Source};
pub(crate) use worktree::worktree_top;

/// The `rule_source` of managed settings.
pub(crate) const POLICY: &str = Source::Policy.name();
