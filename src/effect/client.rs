//! The `client` column of the table of programs. The verdict has its own table in `permission`.
#![allow(dead_code)]

use super::Program;
use super::programs;

/// How Claude Code itself treats a program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClientView {
    /// It knows nothing of the program.
    Opaque,
    /// Every rule sees through it.
    HarmlessWrapper,
    /// Only deny and ask rules see through it.
    Wrapper,
    /// It needs no approval, whatever its arguments.
    ReadOnly,
    /// It needs no approval, but its paths are held against Read rules.
    ReadOnlyReader,
    /// Its paths are held against Read rules.
    Reader,
    /// Its paths are held against Edit rules.
    Writer,
    /// The same holds, and `acceptEdits` approves it inside the working directories.
    AcceptedWriter,
}

impl ClientView {
    fn of(name: &str) -> ClientView {
        row(name).client
    }
}

pub(crate) fn row(name: &str) -> &'static Program {
    programs::find(name)
}
