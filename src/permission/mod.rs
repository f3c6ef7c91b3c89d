//! The client's verdict on a call under a policy, and what follows from it.
//!
//! `decide` is the one place where rules, modes and the client's own checks meet. It follows client
//! 2.1.358, blind spots included.

mod attribute;
mod bearing;
mod changed_folder;
mod commands;
mod context;
mod decide;
mod decision;
mod flaws;
mod hooks;
mod inventory;
mod nearest;
mod opaque;
mod paths;
mod read_only;
mod request;
mod sed;
mod spellings;
mod tables;
#[cfg(test)]
pub mod tests;
mod touched;

pub use crate::settings::rule;
pub use bearing::{Wording, concerns_tool};
pub use context::Context;
pub use decide::decide;
pub use decision::{CommandNeed, Decision, Match, Need, Part, Reason, Verdict};
pub use flaws::flaw;
pub use inventory::{Entry, EntryKind};
pub use request::Request;
