//! What a change to the settings would have done to past calls.

mod hooks;
mod listing;
mod notes;
mod tables;
mod words;

use super::overview::About;
use super::{MainTable, Report, View, plural, thousands};
use crate::analysis::offer::Offers;
use crate::analysis::simulate::{Summary, VerdictChange};
use crate::settings::Changes;
pub(crate) use hooks::{hook_warnings, short_time};
use listing::Listing;

/// Without a change, the report says how well the replay follows the client. A document also states
/// the change, and lists the calls.
pub(crate) fn simulate(
    view: &View,
    change: Option<&Changes>,
    mut summary: Summary,
    offers: &Offers,
    is_document: bool,
) -> Report {
    let rows = std::mem::take(&mut summary.rows);
    let summary = &summary;
    let listing = if is_document { Listing::of(&rows, summary.listed) } else { Listing::default() };
    let headline = headline(change, summary);
    let mut report = Report { headline, about: About::Calls, ..Report::default() };
    // A document has these counts in a table, where they lead to their calls.
    let tells_counts = !is_document;
    report.notes.extend(lesser_effects(summary).filter(|_| tells_counts));
    report.notes.extend(notes::opening(view, change, summary, tells_counts));
    report.notes.extend(hook_warnings(summary));
    if is_document {
        report.notes.extend(notes::extent_of_list(summary));
        report.tables.extend(change.map(|change| listing::change(change, summary)));
        report.tables.push(listing.effects(summary));
    }
    report.tables.extend(tables::effects(view, summary, &listing));
    report.tables.extend(tables::slips(view, summary, offers, &listing));
    if summary.slipped > 0 {
        report.tables.extend([tables::each_slip(view, &rows), super::offers::offers(view, offers)]);
    }
    report.tables.extend(hooks::answers(view, summary, &listing));
    report.tables.extend(hooks::times(view, summary));
    report.tables.extend(tables::origins(view, summary, &listing));
    report.tables.push(notes::limits(view, change, summary));
    if is_document {
        report.tables.push(listing.each_call(offers));
    } else {
        let mut calls = tables::calls(&rows, summary.runs_hooks);
        tables::add_slips(&mut calls, &rows, offers);
        report.main = MainTable::whole(&calls);
        report.tables.extend([tables::totals(summary), calls]);
    }
    report
}

fn headline(change: Option<&Changes>, summary: &Summary) -> String {
    if summary.all.calls == 0 {
        let why = if summary.saw_a_call { "the options leave" } else { "the input holds" };
        return format!("Nothing to replay: {why} no calls");
    }
    if change.is_none() {
        return "No change was given".into();
    }
    let first = summary.effects.iter().next();
    let Some((&effect, count)) = first else { return "No verdict would have changed".into() };
    let (noun, done) = words(effect);
    let mut headline = plural(count.calls, noun);
    if !count.sessions.is_empty() {
        headline += &format!(" in {}", plural(count.sessions.len(), "session"));
    }
    headline += &format!(" would have been {done}");
    let prompts = others(summary).filter(|(effect, _)| *effect <= VerdictChange::PromptSaved);
    match prompts.collect::<Vec<_>>()[..] {
        [] => headline,
        [(_, added), (_, saved)] => {
            format!(
                "{headline}; {} added, {} saved",
                plural(added, "prompt"),
                thousands(saved as u64)
            )
        }
        [first, ..] => format!("{headline}; {}", clause(first)),
    }
}

/// Returns the effects after the gravest, each with its calls.
fn others(summary: &Summary) -> impl Iterator<Item = (VerdictChange, usize)> {
    summary.effects.iter().skip(1).map(|(&effect, count)| (effect, count.calls))
}

/// The effects that the headline has no room for.
fn lesser_effects(summary: &Summary) -> Option<String> {
    let lesser = others(summary).filter(|(effect, _)| *effect > VerdictChange::PromptSaved);
    let clauses: Vec<_> = lesser.map(clause).collect();
    if clauses.is_empty() { None } else { Some(format!("Also: {}.", clauses.join(", "))) }
}

fn clause((effect, calls): (VerdictChange, usize)) -> String {
    let (noun, done) = words(effect);
    format!("{} {done}", plural(calls, noun))
}

fn words(effect: VerdictChange) -> (&'static str, &'static str) {
    match effect {
        VerdictChange::Stopped => ("call", "stopped"),
        VerdictChange::PromptAdded => ("prompt", "added"),
        VerdictChange::PromptSaved => ("prompt", "saved"),
        VerdictChange::ToClassifier => ("call", "left to the classifier"),
        VerdictChange::Allowed => ("call", "newly allowed"),
        VerdictChange::Unknown => ("call", "left in doubt"),
    }
}
