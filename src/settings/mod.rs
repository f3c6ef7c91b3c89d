//! Settings files, and which of them hold for a project on a machine.

mod disk;
mod file;
pub mod hooks;
pub mod machine;

pub use file::SettingsFile;
pub use machine::{Machine, MachineFiles, POLICY};
