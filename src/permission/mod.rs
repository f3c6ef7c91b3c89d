//! The client's verdict on a call under a policy, and what follows from it.
//!
//! `decide` is the one place where rules, modes and the client's own checks meet. It follows client
//! 2.1.358, blind spots included.
//!
//! A *request* is a call with its policy and context. Its *parts* are the commands and paths that
//! must each pass, and each gets a *reason*. A *stop* is a match of a deny or ask rule.
//!
//! Take `just gen > api.ts && wc api.ts` under the allow rule `Bash(just *)`. Its parts are `just
//! gen` (an allow rule), `wc api.ts` and the file that it reads (read-only), and the write to
//! `api.ts` (no allow rule). There is no stop, so the worst part decides, and the mode turns its
//! reason into the *verdict*: ask by default, and deny in `dontAsk`.

mod allow;
mod attribute;
mod bash_parts;
mod blocks;
mod changed_folder;
mod cmdlets;
mod command_texts;
mod context;
mod cover;
mod decide;
mod decision;
mod flaws;
mod hook_match;
mod inventory;
mod nearest;
mod opaque;
mod paths;
mod powershell_parts;
mod prefilter;
mod programs;
mod read_only;
mod request;
mod sed;
mod stops;
mod tables;
#[cfg(test)]
pub(crate) mod tests;
mod touched;

pub(crate) use crate::settings::rule;
pub(crate) use context::Context;
pub(crate) use cover::PlacedRule;
pub(crate) use decide::{decide, decide_with_hooks};
pub(crate) use decision::{CommandNeed, Decision, Match, Need, PartVerdict, Reason, Verdict};
pub(crate) use flaws::{FlawKind, Level};
pub(crate) use flaws::{flaw, grants_any_code, hook_flaw, script_words};
pub(crate) use inventory::{Entry, EntryKind};
pub(crate) use prefilter::{CallWords, LineWords, concerns_tool};
pub(crate) use request::Request;
