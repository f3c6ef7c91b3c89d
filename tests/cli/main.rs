//! The binary, run as a user would run it.

mod aftermath;
mod archives;
mod audit;
mod bad_input;
mod blockers;
mod channels;
mod commands;
mod hook;
mod locations;
mod manual;
mod output;
mod support;
