//! Who, why, and what to change, in few enough lines to be read at a glance.

use std::ops::Range;

use serde_json::{Value, json};

use super::{at_line, fields};
use crate::denial::{Aftermath, Denial};
use crate::report::action::{call_cell, what};
use crate::report::groups::{is_uncertain, source_label};
use crate::report::reason::{self, blocker_in_words, cause_in_words};
use crate::report::remedy::Remedy;
use crate::report::{Cell, Table};

/// These come to about two and three lines of a terminal.
const MAX_CALL_BYTES: usize = 110;
const MAX_SENTENCE_BYTES: usize = 180;

pub(crate) fn answer(denial: &Denial, part: Option<Range<usize>>, remedy: &Remedy) -> Table {
    let why =
        reason::gist(denial).or_else(|| denial.cause.map(|cause| cause_in_words(cause).into()));
    let why = why
        .or_else(|| denial.rule.as_ref().map(|_| format!("{} matches the rule", what(&[denial]))));
    let why = why.as_deref().unwrap_or("no reason is recorded");
    let rows = [
        ("Call", call(denial, part)),
        ("Who", Cell::text(excerpt(&who(denial), MAX_SENTENCE_BYTES))),
        ("Why", Cell::text(excerpt(why, MAX_SENTENCE_BYTES))),
        ("Change", Cell::text(&remedy.advice)),
    ];
    fields("answer", "", rows)
}

/// The first line, or as much of it as fits.
fn excerpt(text: &str, most: usize) -> String {
    let end = text.find('\n').unwrap_or(text.len()).min(text.floor_char_boundary(most));
    if end == text.len() { text.to_owned() } else { format!("{}…", &text[..end]) }
}

pub(crate) fn shows_whole(subject: &str) -> bool {
    subject.len() <= MAX_CALL_BYTES && !subject.contains('\n')
}

/// A long line is shown from its refused part on, if that would be out of sight.
fn call(denial: &Denial, part: Option<Range<usize>>) -> Cell {
    let (Cell::Text(line) | Cell::Path(line)) = call_cell(denial) else { return Cell::Empty };
    let is_marked = part.is_some();
    let part = part.or(denial.refused_span()).unwrap_or_default();
    let is_in_sight =
        shows_whole(&line) || part.start < MAX_CALL_BYTES / 4 && !line[..part.start].contains('\n');
    let (lead, from) = if is_in_sight { ("", 0) } else { ("… ", part.start) };
    let text = format!("{lead}{}", excerpt(&line[from..], MAX_CALL_BYTES));
    if !is_marked {
        return Cell::text(text);
    }
    let start = lead.len() + part.start - from;
    let end = text.floor_char_boundary(start + part.len());
    Cell::Marked(text.into(), start..end)
}

fn who(denial: &Denial) -> String {
    let candidates = denial.detail.candidates.len();
    let named = match (&denial.rule, &denial.hook) {
        (Some(rule), _) => {
            let line = denial.detail.rule_line.map(u64::from);
            let file = denial.rule_file.as_ref().map(|file| at_line(file, line));
            let source = denial.rule_source.as_deref().map(source_label);
            match file.or(source.map(|source| format!("{source} settings"))) {
                Some(place) => format!("the rule {rule} in {place}"),
                None => format!("the rule {rule}"),
            }
        }
        (None, Some(hook)) => format!("the hook {hook}"),
        (None, None) if candidates > 0 => return "one of the hooks under \"Could be\"".to_owned(),
        (None, None) => return blocker_in_words(denial.blocker).to_owned(),
    };
    match candidates {
        _ if !is_uncertain(denial) => named,
        0 => format!("probably {named}"),
        _ => format!("{named}, or another under \"Could be\""),
    }
}

/// Rules as a settings file spells them: quoted, escaped, and never wrapped.
pub(crate) fn rules_to_paste(denial: &Denial, remedy: &Remedy) -> Table {
    let (title, value): (&str, Value) = match &denial.rule {
        _ if !remedy.rules.is_empty() => {
            ("To paste into settings", json!({"permissions": {"allow": remedy.rules}}))
        }
        // The rule to paste is then the one that closes the hole.
        _ if denial.aftermath == Some(Aftermath::Workaround) => return Table::default(),
        Some(rule) => ("The rule, as settings spell it", json!(rule)),
        None => return Table::default(),
    };
    Table::verbatim("paste", title, Cell::Json(value.into()))
}
