//! What a call does, and by which route.
//!
//! An `Analysis` lists a call's *steps*. A step runs a program, or *touches* a *target*: a file,
//! a folder's tree, a glob or a URL. Its `via` lists the wrappers, shells and scripts that lie
//! between the call and it. All that is known of any program is in one table, `programs/`.

mod analyse;
pub mod client;
mod code;
mod expand;
mod inside;
mod invocation;
mod name;
mod normal;
mod operands;
mod pipes;
mod program;
mod programs;
pub mod risk;
mod spellings;
mod step;
mod target;
#[cfg(test)]
mod tests;
mod tokens;
mod written;

pub use invocation::{Invocation, innermost};
pub use name::command_name;
pub use normal::Normal;
pub use operands::Source;
pub use program::{Meaning, Operands, Program};
pub use step::{Action, Analysis, Effect, Run, Step, Touch, Via};
pub use target::Target;
pub use written::Written;
