//! The *stance* that a refusal's message takes on each of its words.
//!
//! In "rm is blocked; use trash, not unlink", `rm` and `unlink` are ruled out and `trash` is
//! recommended. A word that is only mentioned, as in "the same goes for unlink", is neutral, and
//! that excuses nothing. The subject of a plain statement, as in "trash keeps a copy", is offered,
//! which recommends a program by its name. In "no push without a remote", the remote is lacking,
//! and so it is recommended too.

use crate::words::is_among;

/// These rule out what follows them.
#[rustfmt::skip]
const NEGATIONS: &[&str] = &["not", "no", "never", "nor", "neither", "don't", "dont", "cannot",
    "can't", "won't", "mustn't", "shouldn't", "avoid", "than", "stop"];
/// The rest of their clause is what the call lacked, even if the clause is a prohibition.
const LACKS: &[&str] = &["without", "missing", "lacks", "need", "needs", "require", "requires"];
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
    "expects", "expected", "migrated", "moved", "switched"];
/// These recommend what comes before them.
const ENDORSEMENTS: &[&str] =
    &["instead", "do", "does", "makes", "handles", "exists", "works", "work", "please"];
const COPULAS: &[&str] = &["is", "are", "be"];
/// These recommend what comes before them if they follow a copula, as in "trash is the way".
#[rustfmt::skip]
const PRAISE: &[&str] = &["available", "preferred", "recommended", "required", "allowed", "fine",
    "better", "safer", "faster", "clearer", "right", "proper", "correct", "way", "used", "ok",
    "okay", "standard", "default", "our", "mandatory", "enforced", "supported", "approved",
    "permitted"];
/// These say "use" or "instead" in other languages, some of which put no space between words.
#[rustfmt::skip]
const FOREIGN_RECOMMENDATIONS: &[&str] = &["使っ", "使用", "代わり", "请用", "改用", "사용",
    "대신", "erwende", "stattdessen", "tilise", "tiliza", "en su lugar", "спользуй"];
#[rustfmt::skip]
const FOREIGN_NEGATIONS: &[&str] = &["禁止", "ない", "ません", "不", "勿", "금지", "마세요",
    "nicht", " pas ", "не "];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Stance {
    Neutral,
    /// Any noun can be a subject, so this counts only for the name of a program or a tool.
    Offered,
    For,
    Lacking,
    Against,
}

pub(super) struct Term<'a> {
    pub text: &'a str,
    pub stance: Stance,
    /// It stands where the verb of an order to the agent would.
    pub may_order: bool,
}

/// Returns each word of the lines with its stance.
pub(super) fn terms<'a>(lines: &[&'a str]) -> Vec<Term<'a>> {
    let mut terms = Vec::new();
    // A line that ends in a colon is a heading, whose stance holds for the lines below.
    let mut heading = Stance::Neutral;
    for line in lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()) {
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
}

pub(super) fn sentences(line: &str) -> impl Iterator<Item = &str> {
    line.split(". ").flat_map(|text| text.split(['!', '?', ';', '—', '–', '。']))
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_./\\=~'".contains(c));
    words.map(|word| word.trim_matches('\'').trim_end_matches('.')).filter(|word| !word.is_empty())
}

pub(super) fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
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
        // A new subject starts a new statement, as in "npm is blocked: this is a pnpm workspace".
        let has_subject = words.first().is_some_and(|first| is_among(first, &["this", "we"]));
        if self.stance == Stance::Lacking || self.stance == Stance::Against && has_subject {
            self.stance = Stance::Neutral;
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
            } else if is_among(text, LACKS) && !self.extends {
                // "Run it without force" asks for less, and "do not push without a remote" for more.
                let asks_for_less = self.stance == Stance::For && text == "without";
                self.stance = if asks_for_less { Stance::Against } else { Stance::Lacking };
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
            && words.first().is_some_and(|first| is_among(first, LABELS))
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
            if term.stance != Stance::Lacking && (at >= clause_start || term.stance != Stance::For)
            {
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
