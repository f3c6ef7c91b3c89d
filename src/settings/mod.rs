//! Settings files, and which of them hold for a project on a machine.

mod extensions;
mod file;
mod file_system;
pub mod hooks;
mod machine;
mod object;
mod policy;
mod reader;
pub mod rule;
mod switches;
mod vocabulary;
mod worktree;

pub use extensions::Extensions;
pub use file::SettingsFile;
pub use file_system::{Content, Disk, FileSystem};
pub use machine::{ConfigFolder, Machine, MachineFiles};
pub use policy::{Changes, Folders, Layer, Policy};
pub use switches::Switches;
pub use vocabulary::{Event, Mode, Source};
pub use worktree::worktree_top;

/// The `rule_source` of managed settings.
pub const POLICY: &str = Source::Policy.name();
