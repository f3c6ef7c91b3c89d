//! The consumers of calls: each turns what a reader yields into one kind of finding.

pub(crate) mod aftermath;
pub(crate) mod calls;
mod conversation;
pub(crate) mod counts;
mod denials;
mod goal;
pub(crate) mod hook_health;
pub(crate) mod hook_run;
pub(crate) mod near_stop;
pub(crate) mod offer;
pub(crate) mod passage;
mod pauses;
pub(crate) mod policy_test;
pub(crate) mod replay;
pub(crate) mod rule_use;
pub(crate) mod simulate;
pub(crate) mod slip;
pub(crate) mod suggest;
mod surroundings;

pub(crate) use conversation::ConversationAnalysis;
