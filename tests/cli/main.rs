//! The binary, run as a user would run it.

mod aftermath;
mod archives;
mod attribution;
mod audit;
mod bad_input;
mod blockers;
mod channels;
mod commands;
mod formats;
mod gates;
mod hook;
mod inputs;
mod ledger;
mod locations;
mod manual;
mod masking;
mod output;
mod reader;
mod recorded;
mod released;
mod support;
mod verdicts;
mod workarounds;
