//! The deny rules that would close holes, each with what else it would have stopped.

use std::collections::BTreeMap;

use arcstr::ArcStr;
use serde_json::json;

use super::{Cell, Column, Table, View};
use crate::analysis::offer::{Offer, Offers, OtherCall, Trial};
use crate::redact::redact_input;
use crate::settings::rule::split;
use crate::sorting::Sorting;

/// An example has about this many bytes on each side of what the rule matches.
const CONTEXT_BYTES: usize = 30;

/// The table of `rules` and `simulate`. Programs get it from `show` too.
pub(crate) fn offers(view: &View, offers: &Offers) -> Table {
    let by_rule = offers.by_hole.iter().map(|(hole, offer)| ((&hole.rule, &offer.rule), offer));
    let mut rows = Vec::from_iter(BTreeMap::from_iter(by_rule));
    rows.order_by_key(|(_, offer)| std::cmp::Reverse(count(offer, |trial| trial.alike.len())));
    let mut table = Table::top(view.top, "offers", "To catch them, also deny", &rows)
        .column(Column::elastic("catching_rule", "Rule").wrapping(3), |(_, offer)| {
            offer.rule.as_str()
        })
        .column(Column::fixed("alike", "Alike"), |(_, offer)| {
            count(offer, |trial| trial.alike.len())
        })
        .linked_cell(|(_, offer)| ids(offers, offer.trial.iter().flat_map(|trial| &trial.alike)))
        .column(Column::fixed("others", "Others"), |(_, offer)| {
            count(offer, |trial| trial.others.len())
        })
        .linked_cell(|(_, offer)| ids(offers, offer.trial.iter().flat_map(|trial| &trial.others)))
        .column(Column::elastic("example", "Such as").wrapping(3).for_people(), |(_, offer)| {
            examples(view, offer).into_iter().next()
        })
        .data("other_examples", |(_, offer)| Cell::Json(json!(examples(view, offer)).into()))
        .data("rule", |((rule, _), _)| rule.as_ref())
        .copying(|(_, offer)| Some(offer.rule.as_str().into()))
        .finish();
    if rows.iter().any(|(_, offer)| offer.trial.is_some()) {
        table.notes.push(
            "Of the calls that ran, the rule would stop those alike, and the others too."
                .to_owned(),
        );
    }
    table.notes.extend(offers.caveat.clone());
    table
}

fn ids<'k>(offers: &Offers, keys: impl Iterator<Item = &'k u64>) -> Vec<ArcStr> {
    keys.filter_map(|key| offers.calls.get(key)).map(|call| call.shown_id()).collect()
}

fn count(offer: &Offer, calls: fn(&Trial) -> usize) -> Option<usize> {
    offer.trial.as_ref().map(calls)
}

/// Returns the latest calls that the rule would stop needlessly.
pub(super) fn examples(view: &View, offer: &Offer) -> Vec<String> {
    let others = offer.trial.iter().flat_map(|trial| trial.examples.values().rev());
    let mut examples = Vec::from_iter(others.map(|other| example(view, other, &offer.rule)));
    examples.dedup();
    examples
}

/// Only the whole call is sure to be masked rightly, so it is cut after that.
fn example(view: &View, OtherCall { call: sent, span }: &OtherCall, rule: &str) -> String {
    let call = sent.call();
    let Some(subject) = call.subject() else { return call.tool.to_string() };
    let input = if view.show_secrets { call.input.clone().into() } else { redact_input(call) };
    let masked = sent.tool.subject_key.and_then(|key| input[key].as_str());
    let masked = view.masked(masked.unwrap_or(&subject));
    if !sent.tool.is_shell() {
        return format!("{} {}", call.tool, excerpt(&masked, ""));
    }
    // A rule on a path matches one word, which says little without its command.
    let part = subject.get(span.clone()).filter(|part| masked.contains(part)).unwrap_or_default();
    let pieces = split(rule).1.unwrap_or_default().split('*').map(str::trim);
    match pieces.rev().find(|piece| !piece.is_empty()) {
        Some(last) if part.contains(' ') => excerpt(part, last),
        _ => excerpt(&masked, part),
    }
}

/// Returns a text on one line: its start, and the neighbourhood of `telling`.
fn excerpt(text: &str, telling: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    let at = line.find(telling).unwrap_or(0);
    let from = line.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES));
    let to = line.floor_char_boundary((at + telling.len() + CONTEXT_BYTES).max(4 * CONTEXT_BYTES));
    let head = line.floor_char_boundary(CONTEXT_BYTES);
    let rest = if to < line.len() { "…" } else { "" };
    if from <= head {
        return format!("{}{rest}", &line[..to]);
    }
    format!("{} … {}{rest}", &line[..head], &line[from..to])
}
