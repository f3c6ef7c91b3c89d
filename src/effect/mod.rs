//! What a call does, and by which route.
//!
//! An `Analysis` lists a call's *steps*. A step runs a program, or *touches* a *target*: a file,
//! a folder's tree, a glob or a URL. Its `via` lists the wrappers, shells and scripts that lie
//! between the call and it. All that is known of any program is in one table, `programs/`.

mod aliases;
mod analyse;
pub(crate) mod client;
mod code;
mod ends;
mod expand;
mod inside;
mod invocation;
mod name;
mod normal;
mod operands;
mod pipes;
mod program;
mod programs;
pub(crate) mod risk;
mod spellings;
mod step;
mod target;
#[cfg(test)]
mod tests;
mod tokens;
mod written;

pub(crate) use invocation::{Invocation, innermost};
pub(crate) use name::command_name;
pub(crate) use normal::Normal;
pub(crate) use operands::OperandSource;
pub(crate) use program::{Meaning, Operands, Program};
pub(crate) use step::{Action, Analysis, Effect, Run, Step, Touch, Via};
pub(crate) use target::Target;
pub(crate) use written::Written;
