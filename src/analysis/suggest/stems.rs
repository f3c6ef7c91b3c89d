//! The commands whose arguments a rule may leave open.
//!
//! A *stem* is a command's words up to its arguments, such as `gh pr view`. Some stems that only
//! seem to look are missing on purpose: `git diff` and `git log` write any file with `--output`.

use crate::effect::innermost;
use crate::shell::line::Word;

/// Each item lists the words that may stand in that place.
type Stem = &'static [&'static [&'static str]];

const NODE: &[&str] = &["npm", "pnpm", "yarn", "bun"];
const CHECKS: &[&str] = &["test", "lint", "build", "check", "typecheck"];
/// `uv run` and `python -m` are the longest launchers that a stem keeps.
const MAX_LAUNCHER_WORDS: usize = 2;

/// These only look, record prose, or make something empty.
#[rustfmt::skip]
const HARMLESS: &[Stem] = &[
    &[&["gh", "glab"], &["pr", "mr", "issue", "run", "repo", "release", "workflow", "label"],
        &["view", "list", "status", "checks", "diff", "watch"]],
    &[&["gh"], &["search"], &["code", "commits", "issues", "prs", "repos"]],
    &[&["gh"], &["pr", "issue"], &["create", "comment"]],
    &[&["git"], &["add", "ls-tree", "check-ignore", "describe"]],
    &[&["git"], &["commit"], &["-m", "-am"]],
    &[&["git"], &["commit"], &["-a", "-q", "-s"], &["-m"]],
    // The client checks the paths of these two.
    &[&["mkdir", "touch"]],
    &[NODE, &["view", "info", "ls", "list", "outdated", "why"]],
    &[&["pip", "pip3"], &["show", "list"]],
    &[&["brew"], &["info", "search", "list"]],
    &[&["docker", "podman"], &["ps", "images", "logs"]],
    &[&["docker", "podman"], &["compose"], &["ps", "logs"]],
    &[&["go"], &["doc"]],
];

/// These run the project's own code or configuration, whatever their arguments.
#[rustfmt::skip]
const PROJECT_CHECKS: &[Stem] = &[
    &[&["pytest", "jest", "vitest", "rspec", "phpunit", "mypy"]],
    &[&["go"], &["test", "vet"]],
    &[&["cargo"], &["test", "check", "clippy", "build"]],
    &[&["dotnet", "swift", "mix", "flutter"], &["test"]],
    &[NODE, &["run"], CHECKS],
    &[NODE, &["test"]],
];

#[derive(Debug, Clone, Copy)]
pub(crate) struct FoundStem {
    /// How many words the stem has, with its launcher.
    pub length: usize,
    pub runs_project_code: bool,
}

pub(crate) fn find(words: &[Word]) -> Option<FoundStem> {
    let start = words.len() - innermost(words)?.words.len();
    if start > MAX_LAUNCHER_WORDS || words[..start].iter().any(Word::is_assignment) {
        return None;
    }
    let fits = |stem: &&Stem| {
        words.len() - start >= stem.len()
            && stem.iter().zip(&words[start..]).all(|(names, word)| names.contains(&name(word)))
    };
    let found = |stem: &Stem, runs_project_code| FoundStem {
        length: start + stem.len(),
        runs_project_code,
    };
    let harmless = HARMLESS.iter().find(fits).map(|stem| found(stem, false));
    harmless.or_else(|| PROJECT_CHECKS.iter().find(fits).map(|stem| found(stem, true)))
}

/// The script `test:unit` is a kind of `test`.
fn name(word: &Word) -> &str {
    word.text.split(':').next().unwrap_or_default()
}

/// A quick look at a line's words, which rules out most lines without parsing them.
pub(crate) fn may_be_in(line: &str) -> bool {
    let parts_words = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    let words = line.split(parts_words).filter(|word| !word.is_empty());
    let next_words = words.clone().skip(1).chain([""]);
    words.zip(next_words).any(|(word, next)| {
        HARMLESS.iter().chain(PROJECT_CHECKS).any(|stem| {
            stem[0].contains(&word) && stem.get(1).is_none_or(|names| names.contains(&next))
        })
    })
}
