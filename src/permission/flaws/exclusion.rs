//! Entries of `sandbox.excludedCommands` that match less than they seem to.

use super::Flaw;
use super::FlawKind::NarrowExclusion;
use super::command_pattern::program_is;

/// An entry is matched as the pattern of a Bash rule is, so `uv` does not match `uv sync`. One
/// with a path, an option or an operand may well be meant as a whole command.
pub(crate) fn exclusion_flaw(entry: &str) -> Option<Flaw> {
    let is_only_a_name = !entry.contains(['*', '/'])
        && program_is(entry, |program| program.words.len() == 1 + program.subcommands.len());
    let problem = format!("matches too little: only `{entry}` with no arguments is excluded");
    is_only_a_name.then(|| NarrowExclusion.flaw(problem).write(format!("\"{entry} *\"")))
}
