//! The consumers of calls: each turns what a reader yields into one kind of finding.

pub mod suggest;
