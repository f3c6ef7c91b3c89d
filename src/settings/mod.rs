//! Settings files, and which of them hold for a project on a machine.

mod excerpt;
mod extensions;
mod file;
mod file_system;
mod held;
pub mod hooks;
mod keys;
mod machine;
mod managed;
mod object;
mod policy;
mod reader;
pub mod rule;
mod survey;
mod switches;
mod vocabulary;
mod worktree;

pub use excerpt::{UNREADABLE, excerpt, hooks_part};
pub use file::SettingsFile;
pub use file_system::{Content, Disk, FileSystem, MAX_BYTES};
pub use held::{Held, HeldFiles};
pub use keys::is_one_slip_apart;
pub use machine::{ConfigFolder, Machine, MachineFiles};
pub use policy::{Changes, Folders, Layer, Policy};
pub use reader::DRIVE_MARKS;
pub use survey::Found;
pub use vocabulary::{Event, Mode, Source};
pub use worktree::worktree_top;

/// The `rule_source` of managed settings.
pub const POLICY: &str = Source::Policy.name();
