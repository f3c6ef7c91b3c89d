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
pub(crate) mod tests;
mod touched;

pub(crate) use crate::settings::rule;
pub(crate) use bearing::{CallWords, concerns_tool};
pub(crate) use context::Context;
pub(crate) use decide::decide;
pub(crate) use decision::{CommandNeed, Decision, Match, Need, PartVerdict, Reason, Verdict};
pub(crate) use flaws::flaw;
pub(crate) use inventory::{Entry, EntryKind};
pub(crate) use request::Request;
