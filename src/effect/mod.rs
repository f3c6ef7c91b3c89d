//! What a call does, and by which route.
//!
//! An `Analysis` lists a call's *steps*. A step runs a program, asks an MCP server for something,
//! or *touches* a *target*: a file, a folder's tree, a glob or a URL. Its `via` lists the wrappers,
//! shells and scripts that lie between the call and it. A *part* gathers the steps of one program.
//!
//! All that is known of any program is in one table, `programs/`, whose columns are in `program`.

mod code;
mod inner;
mod invocation;
mod name;
mod normal;
mod operands;
mod operation;
mod part;
mod program;
mod programs;
pub(crate) mod risk;
mod same;
mod site;
mod skips;
mod spellings;
mod step;
mod target;
#[cfg(test)]
mod tests;
mod tools;
mod walk;
mod ways;
mod written;

pub(crate) use invocation::{Invocation, innermost, layers};
pub(crate) use name::command_name;
pub(crate) use normal::NormalCommand;
pub(crate) use operands::OperandSource;
pub(crate) use operation::Operation;
pub(crate) use part::{Part, Weight, weights};
pub(crate) use program::{Action, Meaning, Operands, Risk, SideEffect, Stem};
pub(crate) use programs::{find as program_named, names_in_family};
pub(crate) use spellings::{Programs, spellings};
pub(crate) use step::{Analysis, Effect, Run, Step, Touch, Via};
pub(crate) use target::Target;
pub(crate) use written::Written;
