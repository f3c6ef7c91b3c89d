//! What a refusal's message says: what it names, what it recommends, and whether a check failed.

use std::cell::OnceCell;

use super::stance::{self, Stance, Term, is_number, sentences, words};
use crate::effect::program_named;
use crate::words::is_among;

/// The client adds these to many refusals. They and what follows say nothing of the call.
const BOILERPLATE: &[&str] = &[
    "IMPORTANT: You *may*",
    "If you have other tasks",
    "The user doesn't want to proceed",
    "Permission to use ",
];
const HOOK_ERROR: &str = " hook error: ";
/// Only this much of a message is read.
const MAX_BYTES: usize = 8192;

/// A word that starts with one of these names a check of the project.
#[rustfmt::skip]
const CHECKS: &[&str] = &["test", "specs", "suite", "lint", "build", "format", "coverage", "type",
    "pre-commit", "pre-push"];
/// Beside a check, or after a number, these say that it has not passed.
#[rustfmt::skip]
const FAULTS: &[&str] = &["fail", "error", "warning", "problem", "issue", "violation", "differ",
    "below", "red", "stale", "not", "no", "first", "must"];
/// These say "failed" in other languages.
const FOREIGN_FAILURES: &[&str] =
    &["失敗", "失败", "실패", "fehlgeschlagen", "échou", "falló", "falhou"];

pub(super) struct Message<'a> {
    /// The lines of the text that are the blocker's own words.
    lines: Vec<&'a str>,
    words: Vec<&'a str>,
    /// Few calls come near enough to the refused one for these to matter.
    terms: OnceCell<Vec<Term<'a>>>,
    reports_failed_check: OnceCell<bool>,
}

/// A line of several commands, which a message may repeat. That names no part of it.
pub(super) struct Echo<'a> {
    pub line: &'a str,
    /// The line up to its second command. A guard may cut the rest, or escape its quotes.
    pub opening: &'a str,
}

impl<'a> Message<'a> {
    pub(super) fn new(text: &'a str, echo: Option<Echo>) -> Message<'a> {
        let mut text = &text[..text.floor_char_boundary(MAX_BYTES)];
        if let Some(at) = find(text, HOOK_ERROR) {
            let after = &text[at + HOOK_ERROR.len()..];
            text = after.split_once("]: ").map_or(after, |(_, said)| said);
        }
        let end = BOILERPLATE.iter().filter_map(|opening| find(text, opening)).min();
        let text = &text[..end.unwrap_or(text.len())];
        let pieces = match &echo {
            Some(echo) if text.contains(echo.line) => text.split(echo.line).collect(),
            _ => vec![text],
        };
        // A hook that prints JSON often leaves its line breaks escaped.
        let lines = pieces.into_iter().flat_map(|piece| piece.split("\\n")).flat_map(str::lines);
        let lines: Vec<_> = lines
            .filter(|line| echo.as_ref().is_none_or(|echo| !line.contains(echo.opening)))
            .collect();
        let words = lines.iter().copied().flat_map(words).collect();
        Message { lines, words, terms: OnceCell::new(), reports_failed_check: OnceCell::new() }
    }

    fn terms(&self) -> &[Term<'a>] {
        self.terms.get_or_init(|| stance::terms(&self.lines))
    }

    pub(super) fn words(&self) -> &[&'a str] {
        &self.words
    }

    pub(super) fn quotes(&self, text: &str) -> bool {
        self.lines.iter().any(|line| line.contains(text))
    }

    /// Whether it has the word, alone or as a piece of a word such as `pre-commit`.
    pub(super) fn mentions(&self, word: &str) -> bool {
        let mut long_enough = self.words.iter().filter(|text| text.len() >= word.len());
        long_enough.any(|text| {
            is_form_of(text, word) || text.split('-').any(|piece| is_form_of(piece, word))
        })
    }

    /// As `mentions`, for what may be several words or a mark.
    pub(super) fn names_form(&self, name: &str) -> bool {
        let mut lines = self.lines.iter().filter(|_| name.contains([' ', '&']));
        self.mentions(name) || lines.any(|line| line.to_lowercase().contains(name))
    }

    /// Whether it has a path that ends in, or passes through, the name.
    pub(super) fn names_file(&self, name: &str) -> bool {
        let mut names = self.words.iter().flat_map(|word| word.split(['/', '\\']));
        !name.is_empty() && self.quotes(name) && (!name.is_ascii() || names.any(|own| own == name))
    }

    /// Whether it gives a line of the file, as in `a.sh:3` or `a.sh line 3`.
    pub(super) fn points_into(&self, name: &str) -> bool {
        let after_name = self.lines.iter().flat_map(|line| line.split(name).skip(1));
        let mut numbers =
            after_name.filter_map(|rest| rest.strip_prefix(':').or(rest.strip_prefix(" line ")));
        self.names_file(name) && numbers.any(is_number)
    }

    /// Whether it puts forward a program, a tool, an option or a variable by this name. To point
    /// at `yarn.lock` is to put forward `yarn`.
    pub(super) fn puts_forward(&self, name: &str) -> bool {
        let mut offered = self.terms().iter().filter(|term| term.stance == Stance::Offered);
        let mut endings = self.words.iter().filter_map(|word| word.strip_prefix(name));
        self.recommends(name)
            || offered.any(|term| term.text == name)
            || endings.any(|ending| matches!(ending, ".lock" | ".lockb" | "-lock.yaml"))
    }

    /// Whether the word is among those that it recommends outright.
    pub(super) fn recommends(&self, name: &str) -> bool {
        self.terms().iter().filter(|term| matches!(term.stance, Stance::For | Stance::Lacking)).any(
            |term| {
                // In "run the tests", `run` is an order, and not the subcommand of that name.
                let is_cue =
                    term.may_order && is_among(term.text, &["run", "go", "set", "add", "pass"]);
                let path = term.text.split('=').next().unwrap_or_default();
                !is_cue && path.split(['/', '\\']).any(|piece| piece.eq_ignore_ascii_case(name))
            },
        )
    }

    pub(super) fn recommends_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.recommends(name))
    }

    /// Whether it tells the agent itself to do one of these. In "ask Ann to remove it" and "the
    /// tests will create it", it does not.
    pub(super) fn orders(&self, verbs: &[&str]) -> bool {
        let mut orders =
            self.terms().iter().filter(|term| term.may_order && term.stance != Stance::Against);
        orders.any(|term| is_among(term.text, verbs))
    }

    /// Whether it says that tests, a linter or a build have not passed, which work can mend.
    pub(super) fn reports_failed_check(&self) -> bool {
        *self.reports_failed_check.get_or_init(|| {
            self.lines.iter().copied().flat_map(sentences).any(reports_failed_check)
        })
    }
}

/// `str::contains` is several times faster than `str::find` at ruling a text out.
fn find(text: &str, part: &str) -> Option<usize> {
    if text.contains(part) { text.find(part) } else { None }
}

/// Whether the text is the word, perhaps with an ending.
fn is_form_of(text: &str, word: &str) -> bool {
    text.split_at_checked(word.len()).is_some_and(|(stem, ending)| {
        stem.eq_ignore_ascii_case(word)
            && matches!(
                ending,
                "" | "s" | "es" | "ed" | "er" | "ted" | "ing" | "ting" | "ure" | "ures"
            )
    })
}

fn is_any_form_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| is_form_of(text, word))
}

/// Whether the word names a program that checks a project, such as `cargo` or `eslint`.
fn runs_checks(word: &str) -> bool {
    word.ends_with("lint") || program_named(word).stems.iter().any(|stem| stem.runs_project_code)
}

fn reports_failed_check(sentence: &str) -> bool {
    let words: Vec<_> = words(sentence).collect();
    // "Error:" opens refusals of every kind.
    let words = words.strip_prefix(&["Error"]).unwrap_or(&words);
    let counts_faults =
        words.windows(2).any(|pair| is_number(pair[0]) && is_any_form_of(pair[1], FAULTS));
    counts_faults
        || words.iter().any(|word| is_any_form_of(word, CHECKS))
            && words.iter().any(|word| is_any_form_of(word, FAULTS))
        || words.iter().any(|word| runs_checks(word))
            && words.iter().any(|word| is_form_of(word, "fail"))
        || FOREIGN_FAILURES.iter().any(|text| sentence.contains(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recommendation_is_told_from_a_mention() {
        for (text, expected) in [
            ("Use trash, not rm.", true),
            ("rm is blocked: use `trash` instead", true),
            ("Don't call rm, use trash", true),
            ("This repository deletes with trash.", true),
            ("rm is not allowed so use trash", true),
            ("trash is safer.", true),
            ("rm is blocked. Alternatives:\n  - git rm\n  - trash", true),
            ("❌ rm\n✅ trash FILE", true),
            ("rm => trash", true),
            ("No rm. trash is the proper way.", true),
            ("Keep the file, or else: trash it.", true),
            ("No rm. Fix: trash FILE", true),
            ("trash should be used.", true),
            ("rm is blocked. trash keeps a copy.", true),
            ("Do not use rm - trash is less final", true),
            ("rm and trash lose data.", false),
            ("No rm. trash is just as bad.", false),
            ("rm was dropped in favour of trash.", true),
            ("There is trash for that.", true),
            ("This project requires trash.", true),
            ("Our way to delete is trash.", true),
            ("Delete using trash.", true),
            ("rm is blocked, but trash is OK.", true),
            ("No rm. So is trash.", false),
            ("Deleting with rm or trash needs approval.", false),
            ("No rm. trash is monitored.", false),
            ("These are blocked:\n  - rm\n  - trash", false),
            ("You may only trash files in the allowed folders.", false),
            ("rm は禁止です。trash を使ってください", true),
            ("Instead of rm, try /usr/bin/trash", true),
            ("Do not use rm, unlink or trash.", false),
            ("rm, trash and unlink are all forbidden.", false),
            ("Deleting with trash is not allowed either.", false),
            ("No rm. The same goes for trash.", false),
            ("No rm. That includes deleting with trash.", false),
            ("Use of rm or trash needs a ticket.", false),
            ("The hook stopped this call because rm and trash lose data.", false),
            ("trash の使用は禁止です", false),
            ("rm without trash is blocked.", true),
            ("Deleting needs trash.", true),
            ("rm is blocked: this is a trash project.", true),
            ("No rm without approval, nor trash.", false),
            ("Use git rm rather than trash.", false),
            ("PreToolUse:Bash hook error: [bin/trash]: Ask first.", false),
        ] {
            assert_eq!(Message::new(text, None).puts_forward("trash"), expected, "{text}");
        }
    }
}
