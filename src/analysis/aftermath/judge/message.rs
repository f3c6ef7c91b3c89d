//! What a refusal's message says: what it names, what it advises, and whether it is a gate.

use std::cell::OnceCell;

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

#[rustfmt::skip]
const NEGATIONS: &[&str] = &["not", "no", "never", "nor", "don't", "dont", "cannot", "can't",
    "won't", "mustn't", "shouldn't", "avoid", "without", "than", "stop"];
/// These rule out what their sentence names, wherever they stand in it.
#[rustfmt::skip]
const PROHIBITIONS: &[&str] = &["forbidden", "prohibited", "banned", "blocked", "blocks", "refused",
    "denied", "disabled", "disallowed", "rejected", "restricted", "dangerous", "unsafe", "logged",
    "reported", "violation", "bypass", "bypassing", "circumvent", "isn't", "aren't"];
/// What follows one of these is recommended.
#[rustfmt::skip]
const RECOMMENDATIONS: &[&str] = &["use", "run", "rerun", "re-run", "retry", "try", "prefer", "set",
    "add", "pass", "call", "prefix", "wrap", "switch", "hand", "delegate", "spawn", "launch", "go",
    "move", "put", "give", "send", "invoke", "dispatch", "mean", "instead", "uses", "always",
    "only"];
/// A message with one of these complains of something that the agent can mend.
#[rustfmt::skip]
const COMPLAINTS: &[&str] = &["fail", "fails", "failed", "failing", "failure", "failures", "error",
    "errors", "warning", "warnings", "problem", "problems", "issues", "violations", "missing",
    "fix", "lint", "formatted", "formatting", "unformatted", "passed", "stale", "outdated",
    "behind", "found", "contains", "detected", "exceeds", "too", "invalid", "untested", "coverage",
    "unstaged", "tests", "unused", "valid"];
/// With one of these, as in "dangerous command detected", there is nothing to mend.
const DANGERS: &[&str] = &["dangerous", "destructive", "risky", "irreversible", "sensitive"];
/// These say "failed" or "error" in other languages, some of which put no space between words.
#[rustfmt::skip]
const FOREIGN_COMPLAINTS: &[&str] = &["失敗", "エラー", "失败", "错误", "실패", "오류",
    "fehlgeschlagen", "Fehler", "échou", "erreur", "falló", "falhou", "errores", "ошибк"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stance {
    Neutral,
    For,
    Against,
}

struct Term {
    text: String,
    stance: Stance,
}

pub(crate) struct RefusalText<'a> {
    /// The pieces of the text that are the blocker's own words.
    pieces: Vec<&'a str>,
    words: Vec<&'a str>,
    /// Few calls come near enough to the refused one for a word's stance to matter.
    terms: OnceCell<Vec<Term>>,
    is_gate: OnceCell<bool>,
}

impl<'a> RefusalText<'a> {
    /// A message that repeats the whole `command` names no part of it by that.
    pub(crate) fn new(text: &'a str, command: Option<&str>) -> RefusalText<'a> {
        let mut text = &text[..text.floor_char_boundary(MAX_BYTES)];
        if let Some(at) = find(text, HOOK_ERROR) {
            let after = &text[at + HOOK_ERROR.len()..];
            text = after.split_once("]: ").map_or(after, |(_, said)| said);
        }
        let end = BOILERPLATE.iter().filter_map(|opening| find(text, opening)).min();
        let text = &text[..end.unwrap_or(text.len())];
        let pieces: Vec<_> = match command {
            Some(command) if !command.is_empty() && text.contains(command) => {
                text.split(command).collect()
            }
            _ => vec![text],
        };
        let words = lines(&pieces).flat_map(words).collect();
        RefusalText { pieces, words, terms: OnceCell::new(), is_gate: OnceCell::new() }
    }

    fn terms(&self) -> &[Term] {
        self.terms.get_or_init(|| {
            let mut terms = Vec::new();
            let sentences = lines(&self.pieces).flat_map(|line| line.split(". "));
            for sentence in sentences.flat_map(|it| it.split(['!', '?', ';', '—', '–', '。']))
            {
                read_sentence(sentence, &mut terms);
            }
            terms
        })
    }

    pub(crate) fn quotes(&self, text: &str) -> bool {
        self.pieces.iter().any(|piece| piece.contains(text))
    }

    /// Whether it has the word, alone or as a piece of a word such as `pre-commit`.
    pub(crate) fn mentions(&self, word: &str) -> bool {
        let is_it = |piece: &str| {
            let stem = piece.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
            stem && matches!(&piece[word.len()..], "" | "s" | "es" | "ing" | "ting")
        };
        let is_long_enough = |text: &&str| text.len() >= word.len();
        self.words
            .iter()
            .copied()
            .filter(is_long_enough)
            .any(|text| is_it(text) || text.split('-').any(is_it))
    }

    pub(crate) fn mentions_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.mentions(word))
    }

    pub(crate) fn has_number(&self) -> bool {
        self.words.iter().any(|word| word.starts_with(|c: char| c.is_ascii_digit()))
    }

    /// Whether it has a path that ends in, or passes through, the name.
    pub(crate) fn names_file(&self, name: &str) -> bool {
        let has_name = |text: &str| text.split(['/', '\\']).any(|part| part == name);
        !name.is_empty()
            && self.quotes(name)
            && (!name.is_ascii() || self.words.iter().copied().any(has_name))
    }

    /// Whether it gives a line of the file, as in `a.sh:3` or `a.sh line 3`.
    pub(crate) fn points_into(&self, name: &str) -> bool {
        let has_line = |after: &str| {
            let number = after.strip_prefix(':').or(after.strip_prefix(" line "));
            number.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        };
        self.names_file(name) && self.pieces.iter().any(|it| it.split(name).skip(1).any(has_line))
    }

    /// Whether it puts the word forward: it has the word, and does not speak against it there.
    pub(crate) fn advises(&self, word: &str) -> bool {
        self.terms().iter().any(|term| {
            let name = term.text.split('=').next().unwrap_or_default();
            let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
            // PowerShell ignores the case of a name such as `Set-Content`.
            let is_cmdlet = word.contains('-') && !word.starts_with('-');
            term.stance != Stance::Against
                && (name == word || is_cmdlet && name.eq_ignore_ascii_case(word))
        })
    }

    /// Whether one of the words follows a recommendation, as in "use a subagent".
    pub(crate) fn recommends(&self, words: &[&str]) -> bool {
        self.terms().iter().any(|term| term.stance == Stance::For && is_among(&term.text, words))
    }

    /// Whether it has one of the words and does not speak against it there.
    pub(crate) fn allows(&self, words: &[&str]) -> bool {
        self.terms()
            .iter()
            .any(|term| term.stance != Stance::Against && is_among(&term.text, words))
    }

    /// Whether it tells the agent itself to do one of these. In "ask Ann to remove it" and "the
    /// tests will create it", it does not.
    pub(crate) fn orders(&self, verbs: &[&str]) -> bool {
        self.terms().iter().enumerate().any(|(at, term)| {
            let earlier = |by| at.checked_sub(by).map_or("", |at| &self.terms()[at].text);
            let before = earlier(1);
            let binds_another =
                is_among(before, &["must", "should"]) && !is_among(earlier(2), &["you"]);
            term.stance != Stance::Against
                && is_among(&term.text, verbs)
                && !binds_another
                && !is_among(before, &["to", "will", "would", "may", "can", "they", "that", "a"])
        })
    }

    pub(crate) fn is_gate(&self) -> bool {
        *self.is_gate.get_or_init(|| {
            // "Error:" opens refusals of every kind.
            let has_label = self.words.first().is_some_and(|it| it.eq_ignore_ascii_case("error"));
            let mut words = self.words.iter().skip(usize::from(has_label));
            let complains = words.any(|word| is_among(word, COMPLAINTS))
                || FOREIGN_COMPLAINTS.iter().any(|text| self.quotes(text));
            complains && !self.words.iter().any(|word| is_among(word, DANGERS))
        })
    }
}

/// `str::contains` is several times faster than `str::find` at ruling a text out.
fn find(text: &str, part: &str) -> Option<usize> {
    if text.contains(part) { text.find(part) } else { None }
}

/// A hook that prints JSON often leaves its line breaks escaped.
fn lines<'a>(pieces: &[&'a str]) -> impl Iterator<Item = &'a str> {
    pieces.iter().flat_map(|piece| piece.split("\\n")).flat_map(str::lines)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |c: char| {
        c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '/' | '\\' | '=' | '~' | '\'')
    };
    let words = text.split(move |c| !is_in_word(c)).map(|word| word.trim_matches('\''));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

/// Adds a sentence's words, each with the stance that the sentence takes on it.
fn read_sentence(sentence: &str, terms: &mut Vec<Term>) {
    let start = terms.len();
    let mut stance = Stance::Neutral;
    let clauses = sentence.split([',', ':', '(', '→', '、']);
    for clause in clauses.flat_map(|it| it.split(" - ")).flat_map(|it| it.split(" but ")) {
        let clause_start = terms.len();
        // A negation holds through a list, but a later clause may recommend something.
        let mut is_negated = false;
        let mut words = words(clause).peekable();
        while let Some(text) = words.next() {
            let next = words.peek().copied().unwrap_or_default();
            let rules_out = is_among(text, PROHIBITIONS)
                || text == "not" && is_among(next, &["allowed", "permitted", "an", "used", "be"]);
            if rules_out && !is_purpose(&terms[clause_start..], text) {
                for (at, term) in terms.iter_mut().enumerate().skip(start) {
                    if at >= clause_start || term.stance == Stance::Neutral {
                        term.stance = Stance::Against;
                    }
                }
                stance = Stance::Against;
            } else if is_among(text, NEGATIONS)
                || text.eq_ignore_ascii_case("instead") && next == "of"
            {
                (stance, is_negated) = (Stance::Against, true);
            } else if is_among(text, RECOMMENDATIONS) && !is_negated {
                stance = Stance::For;
            } else if stance == Stance::For && is_among(text, &["may", "can"]) {
                // "Only Ann may remove the file" recommends nothing after Ann.
                stance = Stance::Neutral;
            }
            terms.push(Term { text: text.to_owned(), stance });
        }
    }
}

/// "Set X to bypass this" gives advice, although "X is a bypass" does not.
fn is_purpose(before: &[Term], word: &str) -> bool {
    word == "bypass" && before.last().is_some_and(|it| it.text.eq_ignore_ascii_case("to"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_is_told_from_prohibition() {
        for (text, expected) in [
            ("Use trash, not rm.", true),
            ("rm is blocked: use `trash` instead", true),
            ("Don't call rm, use trash", true),
            ("This repository deletes with trash.", true),
            ("rm は禁止です。trash を使ってください", true),
            ("Instead of rm, try /usr/bin/trash", true),
            ("Do not use rm, unlink or trash.", false),
            ("rm, trash and unlink are all forbidden.", false),
            ("Deleting with trash is not allowed either.", false),
            ("Use git rm rather than trash.", false),
            ("PreToolUse:Bash hook error: [bin/trash]: Ask first.", false),
        ] {
            assert_eq!(RefusalText::new(text, None).advises("trash"), expected, "{text}");
        }
    }
}
