//! The consumers of calls: each turns what a reader yields into one kind of finding.

pub mod aftermath;
mod conversation;
pub mod counts;
mod denials;
mod pauses;
pub mod replay;
pub mod rule_use;
pub mod simulate;
pub mod slip;
pub mod suggest;
mod surroundings;

pub use conversation::{ConversationAnalysis, Evidence};
