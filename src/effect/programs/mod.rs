//! The table of programs, by topic. Adding a program is adding a row to one of these files.

mod cloud;
mod files;
mod git;
mod packages;
mod runners;
mod verbs;
mod windows;

use std::sync::LazyLock;

use foldhash::HashMap;

use super::program::Meaning::{Cosmetic, DryRun, Plain, Query, SkipsChecks};
use super::program::{Flag, Operands, Program, flag, program};
pub(crate) use verbs::{Sense, Verb};

/// What each file of rows needs.
mod columns {
    pub(crate) use crate::effect::program::Action::*;
    pub(crate) use crate::effect::program::Meaning::*;
    pub(crate) use crate::effect::program::Operands::*;
    pub(crate) use crate::effect::program::{
        Flag, Program, Stem, Syntax, flag, lookup, program, project_check, stem, value,
    };
    pub(crate) use crate::tool::Dialect;

    pub(crate) const FORCE: Flag = flag(&["--force", "-f"], Plain);
    pub(crate) const DRY_RUN: Flag = flag(&["--dry-run", "-n"], DryRun);
    pub(crate) const CHECK: Flag = flag(&["--check"], DryRun);
    pub(crate) const REVERSE: Flag = flag(&["--reverse", "-R"], Plain);
    pub(crate) const VERSION: Flag = flag(&["-v"], Query);
}

static TOPICS: [&[Program]; 6] =
    [files::ROWS, runners::ROWS, git::ROWS, packages::ROWS, cloud::ROWS, windows::ROWS];

/// The row of every program that has none of its own.
pub(crate) static UNKNOWN: Program = program(&[], Operands::Words);

/// Options that mean the same in any program whose row does not say otherwise.
#[rustfmt::skip]
pub(crate) static COMMON_OPTIONS: &[Flag] = &[
    flag(&["--dry-run", "--dryrun", "--dry", "--noop", "--what-if", "--simulate", "--pretend"],
        DryRun),
    flag(&["--help"], DryRun),
    flag(&["--version", "-V"], Query),
    flag(&["--no-verify", "--no-hooks", "--skip-hooks", "--no-git-checks", "--skip-checks",
        "--no-check", "--no-checks", "--skip-tests", "--skip-verify", "--skip-validation",
        "--no-validate", "--skip-lint", "--no-lint", "--no-commit-hooks"], SkipsChecks),
    flag(&["--quiet", "-q", "--silent", "--verbose", "--no-color", "--color", "--no-pager",
        "--progress", "--no-progress", "--yes", "-y", "--auto-approve", "--non-interactive",
        "--no-input"], Cosmetic),
    flag(&["--force", "-f"], Plain),
];

/// Returns the row of a program, given its plain name.
pub(crate) fn find(name: &str) -> &'static Program {
    static BY_NAME: LazyLock<HashMap<&str, &Program>> = LazyLock::new(|| {
        let mut by_name = HashMap::with_capacity_and_hasher(800, Default::default());
        for row in TOPICS.iter().copied().flatten() {
            by_name.extend(row.names.iter().map(|&name| (name, row)));
        }
        by_name
    });
    // `mkfs.ext4` is a kind of `mkfs`.
    let name = if name.starts_with("mkfs.") { "mkfs" } else { name };
    BY_NAME.get(name).copied().unwrap_or(&UNKNOWN)
}

pub(crate) fn names_in_family(family: &str) -> impl Iterator<Item = &'static str> {
    let rows = TOPICS.iter().copied().flatten().filter(move |row| row.family == Some(family));
    rows.flat_map(|row| row.names).copied()
}

/// Returns the service of the program that goes by this word, as `gh` does by `github`.
pub(crate) fn service_called(word: &str) -> Option<&'static str> {
    let mut rows = TOPICS.iter().copied().flatten().filter(|row| row.name_words > 0);
    rows.find_map(|row| {
        let name = row.names.iter().chain(row.known_as).find(|name| **name == word)?;
        Some(row.service.or(row.family).unwrap_or(name))
    })
}

/// Returns a program's name without its folder, its Windows extension or its version.
pub(crate) fn plain_name(written: &str) -> &str {
    let looked_up = ["$(which ", "$(command -v "].iter().find_map(|way| written.strip_prefix(way));
    let name = file_name(looked_up.map_or(written, |rest| rest.trim_end_matches(')')));
    // A package's program is a script there, as in `node_modules/jest/bin/jest.js`.
    if let Some((program, "js" | "mjs" | "cjs")) = name.rsplit_once('.')
        && written.contains("node_modules")
    {
        return program;
    }
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let has_version = unversioned.len() < name.len()
        && matches!(find(unversioned).operands, Operands::Interpreter | Operands::Shell(_));
    if has_version || unversioned == "pip" { unversioned } else { name }
}

/// Returns a program's name without its folder or its Windows extension.
pub(crate) fn file_name(written: &str) -> &str {
    let folder_end = written.bytes().rposition(|byte| matches!(byte, b'/' | b'\\'));
    let name = &written[folder_end.map_or(0, |end| end + 1)..];
    [".exe", ".cmd", ".EXE"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_has_two_rows() {
        for row in TOPICS.iter().copied().flatten() {
            for name in row.names {
                assert!(std::ptr::eq(find(name), row), "{name}");
            }
        }
    }

    #[test]
    fn a_plain_name_has_no_folder_extension_or_version() {
        let written = ["/usr/bin/python3.12", r"C:\Git\git.exe", "npm.cmd", "pip3", "base64"];
        assert_eq!(written.map(plain_name), ["python", "git", "npm", "pip", "base64"]);
    }
}
