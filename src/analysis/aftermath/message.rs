//! What a refusal's message says: what it names, what it recommends, and whether a check failed.
//!
//! Each word gets the *stance* that its sentence takes on it. In "rm is blocked; use trash, not
//! unlink", `rm` and `unlink` are ruled out and `trash` is recommended. A word that is only
//! mentioned, as in "the same goes for unlink", is neutral, and that excuses nothing. The subject of
//! a plain statement, as in "trash keeps a copy", is offered, which recommends a program by name.

use std::cell::OnceCell;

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

/// These rule out what follows them.
#[rustfmt::skip]
const NEGATIONS: &[&str] = &["not", "no", "never", "nor", "neither", "don't", "dont", "cannot",
    "can't", "won't", "mustn't", "shouldn't", "avoid", "without", "than", "stop"];
/// These rule out their whole clause.
#[rustfmt::skip]
const PROHIBITIONS: &[&str] = &["forbidden", "prohibited", "banned", "blocked", "blocks", "refused",
    "denied", "disabled", "disallowed", "rejected", "restricted", "dangerous", "unsafe", "logged",
    "reported", "violation", "bad", "risky", "bypassing", "isn't", "aren't"];
/// With one of these, a sentence carries a prohibition over to something else, or sets a condition.
#[rustfmt::skip]
const EXTENSIONS: &[&str] = &["same", "too", "also", "either", "even", "includes", "including",
    "likewise", "applies", "covers", "approval", "review", "ticket", "permission"];
/// These recommend what follows them, wherever they stand.
#[rustfmt::skip]
const RECOMMENDATIONS: &[&str] = &["use", "uses", "prefer", "try", "instead", "mean", "suggested",
    "suggestion", "alternative", "alternatives", "replacement", "equivalent", "favor", "favour"];
/// So do these, as the label of what follows a colon.
#[rustfmt::skip]
const LABELS: &[&str] = &["fix", "correct", "right", "good", "better", "safer", "allowed",
    "preferred", "recommended", "required", "expected", "hint", "tip", "example", "solution",
    "approved", "supported", "permitted"];
/// A line that starts with one of these marks shows what is right.
const TICKS: [char; 4] = ['✅', '✓', '✔', '👉'];
/// These do so where they give an order, since most are nouns as well.
#[rustfmt::skip]
const ORDERS: &[&str] = &["run", "rerun", "re-run", "retry", "set", "add", "pass", "call", "prefix",
    "wrap", "switch", "hand", "delegate", "delegated", "spawn", "launch", "go", "move", "copy",
    "put", "give", "send", "invoke", "dispatch", "say", "regenerate", "replace", "consider",
    "always", "only", "change", "rewrite", "choose", "stick", "reach", "want", "have"];
/// An order starts its clause, or follows one of these.
const BEFORE_ORDERS: &[&str] =
    &["please", "then", "and", "so", "or", "always", "just", "you", "be", "run"];
/// What follows one of these is the proper means, as in "files are made with Write".
#[rustfmt::skip]
const MEANS: &[&str] = &["with", "through", "via", "by", "under", "inside", "into", "on", "using",
    "requires", "needs", "expects", "expected", "migrated", "moved", "switched"];
/// These recommend what comes before them.
const ENDORSEMENTS: &[&str] =
    &["instead", "do", "does", "makes", "handles", "exists", "works", "work", "please"];
const COPULAS: &[&str] = &["is", "are", "be"];
/// These recommend what comes before them if they follow a copula, as in "trash is the way".
#[rustfmt::skip]
const PRAISE: &[&str] = &["available", "preferred", "recommended", "required", "allowed", "fine",
    "better", "safer", "faster", "clearer", "right", "proper", "correct", "way", "used", "ok", "okay",
    "standard", "default", "our", "mandatory", "enforced", "supported", "approved", "permitted"];
/// These say "use" or "instead" in other languages, some of which put no space between words.
#[rustfmt::skip]
const FOREIGN_RECOMMENDATIONS: &[&str] = &["使っ", "使用", "代わり", "请用", "改用", "사용",
    "대신", "erwende", "stattdessen", "tilise", "tiliza", "en su lugar", "спользуй"];
#[rustfmt::skip]
const FOREIGN_NEGATIONS: &[&str] = &["禁止", "ない", "ません", "不", "勿", "금지", "마세요",
    "nicht", " pas ", "не "];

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

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stance {
    Neutral,
    /// Any noun can be a subject, so this counts only for the name of a program or a tool.
    Offered,
    For,
    Against,
}

struct Term<'a> {
    text: &'a str,
    stance: Stance,
    /// It stands where the verb of an order to the agent would.
    may_order: bool,
}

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
            .filter(|line| echo.as_ref().is_none_or(|it| !line.contains(it.opening)))
            .collect();
        let words = lines.iter().copied().flat_map(words).collect();
        Message { lines, words, terms: OnceCell::new(), reports_failed_check: OnceCell::new() }
    }

    fn terms(&self) -> &[Term<'a>] {
        self.terms.get_or_init(|| {
            let mut terms = Vec::new();
            // A line that ends in a colon is a heading, whose stance holds for the lines below.
            let mut heading = Stance::Neutral;
            for line in self.lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()) {
                let mut opening = if line.starts_with(TICKS) { Stance::For } else { heading };
                let mut closing = opening;
                for sentence in sentences(line) {
                    closing = read_sentence(sentence, opening, &mut terms);
                    opening = Stance::Neutral;
                }
                if line.ends_with(':') {
                    heading = closing;
                } else if line.ends_with('.') {
                    heading = Stance::Neutral;
                }
            }
            terms
        })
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
        long_enough
            .any(|text| is_form_of(text, word) || text.split('-').any(|it| is_form_of(it, word)))
    }

    /// Whether it has a path that ends in, or passes through, the name.
    pub(super) fn names_file(&self, name: &str) -> bool {
        let mut names = self.words.iter().flat_map(|word| word.split(['/', '\\']));
        !name.is_empty() && self.quotes(name) && (!name.is_ascii() || names.any(|it| it == name))
    }

    /// Whether it gives a line of the file, as in `a.sh:3` or `a.sh line 3`.
    pub(super) fn points_into(&self, name: &str) -> bool {
        let after_name = self.lines.iter().flat_map(|line| line.split(name).skip(1));
        let mut numbers =
            after_name.filter_map(|it| it.strip_prefix(':').or(it.strip_prefix(" line ")));
        self.names_file(name) && numbers.any(is_number)
    }

    /// Whether it puts forward a program, a tool, an option or a variable by this name.
    pub(super) fn puts_forward(&self, name: &str) -> bool {
        let mut offered = self.terms().iter().filter(|term| term.stance == Stance::Offered);
        self.recommends(name) || offered.any(|term| term.text == name)
    }

    /// Whether the word is among those that it recommends outright.
    pub(super) fn recommends(&self, name: &str) -> bool {
        self.terms().iter().filter(|term| term.stance == Stance::For).any(|term| {
            // In "run the tests", `run` is an order, and not the subcommand of that name.
            let is_cue =
                term.may_order && is_among(term.text, &["run", "go", "set", "add", "pass"]);
            let path = term.text.split('=').next().unwrap_or_default();
            !is_cue && path.split(['/', '\\']).any(|it| it.eq_ignore_ascii_case(name))
        })
    }

    pub(super) fn recommends_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.recommends(name))
    }

    /// Whether it tells the agent itself to do one of these. In "ask Ann to remove it" and "the
    /// tests will create it", it does not.
    pub(super) fn orders(&self, verbs: &[&str]) -> bool {
        let mut orders =
            self.terms().iter().filter(|it| it.may_order && it.stance != Stance::Against);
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

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    line.split(". ").flat_map(|text| text.split(['!', '?', ';', '—', '–', '。']))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_./\\=~'".contains(c));
    words.map(|word| word.trim_matches('\'').trim_end_matches('.')).filter(|word| !word.is_empty())
}

pub(super) fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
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
        words.windows(2).any(|it| is_number(it[0]) && is_any_form_of(it[1], FAULTS));
    counts_faults
        || words.iter().any(|word| is_any_form_of(word, CHECKS))
            && words.iter().any(|word| is_any_form_of(word, FAULTS))
        || words.iter().any(|word| runs_checks(word))
            && words.iter().any(|word| is_form_of(word, "fail"))
        || FOREIGN_FAILURES.iter().any(|text| sentence.contains(text))
}

/// Adds a sentence's words, each with the stance that the sentence takes on it. It starts with
/// `stance`, and the one that it ends with is returned.
fn read_sentence<'a>(sentence: &'a str, stance: Stance, terms: &mut Vec<Term<'a>>) -> Stance {
    let extends = words(sentence).any(|word| is_among(word, EXTENSIONS))
        || words(sentence).zip(words(sentence).skip(1)).any(|(first, second)| {
            is_among(first, &["so", "as"]) && is_among(second, &["is", "are", "does", "do"])
        });
    let mut reader = SentenceReader { terms: Vec::new(), stance, extends };
    // An arrow points from what is wrong to what is right.
    for (at, side) in sentence
        .split("->")
        .flat_map(|text| text.split("=>"))
        .flat_map(|text| text.split('→'))
        .enumerate()
    {
        if at > 0 {
            reader.stance = Stance::For;
        }
        for clause in side.split_inclusive([',', ':', '(', '、', '，']) {
            for (at, clause) in clause.split(" but ").flat_map(|text| text.split(" - ")).enumerate()
            {
                if at > 0 && reader.stance == Stance::Against {
                    reader.stance = Stance::Neutral;
                }
                let start = reader.terms.len();
                reader.clause(clause);
                if at > 0 || start == 0 {
                    reader.offer_subject(start);
                }
            }
        }
    }
    terms.append(&mut reader.terms);
    reader.stance
}

struct SentenceReader<'a> {
    terms: Vec<Term<'a>>,
    /// It holds from clause to clause, as through a list, until a word changes it.
    stance: Stance,
    /// The sentence has one of the `EXTENSIONS`, so only an outright recommendation counts.
    extends: bool,
}

impl<'a> SentenceReader<'a> {
    fn clause(&mut self, clause: &'a str) {
        if FOREIGN_RECOMMENDATIONS.iter().any(|text| clause.contains(text)) {
            let is_negated = FOREIGN_NEGATIONS.iter().any(|text| clause.contains(text));
            self.stance = if is_negated { Stance::Against } else { Stance::For };
        }
        let (start, words) = (self.terms.len(), words(clause).collect::<Vec<_>>());
        // Any verb gives an order in a short clause such as "tail it" or "grep or tail them".
        if let [_, "it" | "them", ..] | [_, "or", _, "it" | "them", ..] = words[..]
            && self.stance == Stance::Neutral
            && !self.extends
        {
            self.stance = Stance::For;
        }
        let mut is_negated = false;
        for (at, &text) in words.iter().enumerate() {
            let next = words.get(at + 1).copied().unwrap_or("");
            let may_order = may_order(&words[..at]);
            if is_among(text, PROHIBITIONS)
                || text == "not" && is_among(next, &["allowed", "permitted", "an", "used", "be"])
            {
                self.rule_out(start);
                is_negated |= text == "not";
            } else if is_among(text, NEGATIONS)
                || is_among(text, &["instead", "use"]) && next == "of"
            {
                (self.stance, is_negated) = (Stance::Against, true);
            } else if is_negated && !is_among(text, &["so", "instead"]) {
                // "Do not use" and "never run" recommend nothing.
            } else if self.stance == Stance::For && is_among(text, &["may", "can"]) {
                // "Only Ann may remove the file" recommends nothing after Ann.
                self.stance = Stance::Neutral;
            } else {
                is_negated = false;
                self.take_cue(text, &words[at + 1..], may_order, start);
            }
            self.terms.push(Term { text, stance: self.stance, may_order });
        }
        if clause.ends_with(':')
            && words.len() <= 3
            && words.first().is_some_and(|it| is_among(it, LABELS))
        {
            self.stance = Stance::For;
        }
    }

    fn take_cue(&mut self, text: &str, rest: &[&str], may_order: bool, clause_start: usize) {
        let may_hint = self.stance == Stance::Neutral && !self.extends;
        let follows_is = self.terms.iter().rev().take(2).any(|term| is_among(term.text, COPULAS));
        let endorses = is_among(text, ENDORSEMENTS)
            || follows_is && is_among(text, PRAISE)
            || matches!((text, rest), ("for", ["this" | "that"]) | ("only", []));
        if self.stance != Stance::Against
            && !self.extends
            && endorses
            && rest.first() != Some(&"not")
        {
            self.terms[clause_start..].iter_mut().for_each(|term| term.stance = Stance::For);
        }
        if is_among(text, RECOMMENDATIONS)
            || may_order && is_among(text, ORDERS)
            // "The runner is pytest" states the proper means too.
            || may_hint && (is_among(text, MEANS) || is_among(text, COPULAS))
        {
            self.stance = Stance::For;
        }
    }

    /// Offers the subject of a clause that says what it does, or what it is like. A passive such as
    /// "unlink is monitored" says what is done to it, and "rm and unlink" is a list of refusals.
    fn offer_subject(&mut self, clause_start: usize) {
        let clause = &mut self.terms[clause_start..];
        let is_passive = clause
            .windows(2)
            .any(|pair| is_among(pair[0].text, COPULAS) && pair[1].text.ends_with("ed"));
        let is_list = clause.iter().take(3).any(|term| is_among(term.text, &["and", "or", "like"]));
        let is_plain = clause.iter().all(|term| term.stance != Stance::Against);
        if clause.len() > 2 && is_plain && !is_passive && !is_list && !self.extends {
            let subject = clause.iter_mut().take(2).filter(|term| term.stance == Stance::Neutral);
            subject.for_each(|term| term.stance = Stance::Offered);
        }
    }

    /// Rules out the present clause, and a list that leads up to it.
    fn rule_out(&mut self, clause_start: usize) {
        for (at, term) in self.terms.iter_mut().enumerate() {
            if at >= clause_start || term.stance != Stance::For {
                term.stance = Stance::Against;
            }
        }
        self.stance = Stance::Against;
    }
}

/// Whether an order to the agent can follow these words of a clause.
fn may_order(before: &[&str]) -> bool {
    match before {
        [] => true,
        [.., subject, "must" | "should" | "can"] => subject.eq_ignore_ascii_case("you"),
        [.., "need" | "have" | "sure", "to"] => true,
        [.., last] => is_among(last, BEFORE_ORDERS) || *last == "-" || is_number(last),
    }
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
            ("Use git rm rather than trash.", false),
            ("PreToolUse:Bash hook error: [bin/trash]: Ask first.", false),
        ] {
            assert_eq!(Message::new(text, None).puts_forward("trash"), expected, "{text}");
        }
    }
}
