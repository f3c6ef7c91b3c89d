//! The consumers of calls: each turns what a reader yields into one kind of finding.

pub mod aftermath;
mod conversation;
mod denials;
mod pauses;
pub mod suggest;
mod surroundings;

pub use conversation::{ConversationAnalysis, Evidence};
