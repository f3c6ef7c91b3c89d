//! The allow rules that would have spared calls their wait, and where to put them.

use serde_json::json;

use super::columns::{CALLS, EXAMPLE};
use super::table::{LABEL, VALUE};
use super::{Cell, Column, Layout, MainTable, Report, Table, View, plural, thousands};
use crate::analysis::rule_use::example;
use crate::analysis::suggest::{self, Advice, History, Located, MIN_APPROVALS, Suggestions, Tally};
use crate::denial::{Blocker, Denial};
use crate::source::FileKind;

/// `is_narrowed` says that the options leave out all approved calls.
pub(crate) fn suggest(view: &View, history: History, is_narrowed: bool) -> Report {
    let unrecorded = history.unrecorded();
    let (selected, others) = (located(view, &view.scan.denials), located(view, view.others));
    let found = suggest::with_history(&selected, &others, history);

    let doubts = doubts(view, unrecorded);
    let is_sure = doubts.is_empty() && !is_narrowed;
    let listed: usize = found.others.iter().map(|(_, tally)| tally.calls()).sum();
    let seldom = found.waited.calls() - found.cleared.calls() - listed;
    let mut notes = Vec::from_iter(view.left_out());
    if seldom > 0 {
        notes.push(format!(
            "Left out: {} whose rule would save fewer than {MIN_APPROVALS} prompts.",
            plural(seldom, "approved call")
        ));
    }
    notes.extend(doubts);
    let tables = [rules(&found), settings(&found), obstacles(&found)];
    let headline = headline(view, &found, is_sure) + &view.extent();
    let columns = ["rule", "calls", "example", "why", "remedy", "approved"];
    let main = MainTable::new(&["rules", "others"], &columns);
    Report { main, ..Report::new(headline, notes, tables) }
}

fn located<'a>(view: &View<'a>, denials: &'a [Denial]) -> Vec<Located<'a>> {
    denials.iter().map(|denial| (denial, view.scan.machine_of(denial))).collect()
}

fn headline(view: &View, found: &Suggestions, is_sure: bool) -> String {
    let Suggestions { waited, cleared, .. } = found;
    if waited.calls() == 0 {
        let has_rejection =
            view.scan.denials.iter().any(|denial| denial.blocker == Blocker::UserRejected);
        return match (is_sure, has_rejection) {
            (false, _) => "No unanswered or approved prompt is on record",
            (true, true) => "Every call that waited for approval was rejected",
            (true, false) => "No call waited for approval",
        }
        .to_owned();
    }
    let calls = match (waited.unanswered.len(), waited.approved) {
        (_, 0) => "that nobody could approve",
        (0, _) => "that a person approved",
        _ => "that waited for approval",
    };
    let lock = match found.locked {
        0 => String::new(),
        all if all == cleared.calls() => ", but only from managed settings".to_owned(),
        some => format!(", {} of them only from managed settings", thousands(some as u64)),
    };
    let (rules, waited) = (plural(found.rules.len(), "allow rule"), plural(waited.calls(), "call"));
    match thousands(cleared.calls() as u64) {
        _ if found.rules.is_empty() => format!("No allow rule is proposed for {waited} {calls}"),
        cleared => format!("{rules} would clear {cleared} of {waited} {calls}{lock}"),
    }
}

/// Says why more calls may have waited than are counted.
fn doubts(view: &View, unrecorded: usize) -> Vec<String> {
    let mut doubts = Vec::new();
    if unrecorded > 0 {
        doubts.push(format!(
            "For {} that ran, the client did not record whether a person approved. It does so \
             from 2.1.310 on.",
            plural(unrecorded, "call")
        ));
    }
    let unknown =
        view.scan.denials.iter().filter(|denial| denial.blocker == Blocker::Unknown).count();
    if unknown > 0 {
        let denials = plural(unknown, "denial");
        doubts.push(format!("For {denials} the blocker is unknown, and may have been a prompt."));
    }
    let (with_calls, others): (Vec<&FileKind>, Vec<_>) = view
        .scan
        .tally
        .files
        .keys()
        .partition(|kind| matches!(kind, FileKind::Transcript | FileKind::Stream));
    // A hook log lies beside the transcripts that it is about.
    if with_calls.is_empty() || others.iter().any(|&&kind| kind != FileKind::HookLog) {
        doubts.push(
            "Only transcripts and streams hold the calls that ran, so for the other input neither \
             approvals nor dangerous calls were seen."
                .to_owned(),
        );
    }
    if !view.scan.problems.is_empty() {
        doubts.push("Calls in what could not be read were not seen.".to_owned());
    }
    doubts
}

fn rules(found: &Suggestions) -> Table {
    let approved = Column::fixed("approved", "Approved").shown_if(found.cleared.approved > 0);
    Table::of("rules", "", &found.rules)
        .column(CALLS, |(_, tally)| tally.calls())
        .column(approved, |(_, tally)| tally.approved)
        .column(Column::elastic("rule", "Allow rule"), |(rule, _)| rule.as_str())
        .column(EXAMPLE, |(_, tally)| tally.example.clone())
        .linked(|(_, tally)| tally.unanswered.clone())
        .finish()
}

fn settings(found: &Suggestions) -> Table {
    if found.rules.is_empty() {
        return Table::default();
    }
    let is_all_locked = found.locked == found.cleared.calls();
    let title =
        if is_all_locked { "To add to the managed settings" } else { "To add to the settings" };
    let allow: Vec<_> = found.rules.iter().map(|(rule, _)| rule.as_str()).collect();
    let settings = json!({"permissions": {"allow": allow}});
    let mut table = Table::verbatim("settings", title, Cell::Json(settings.into()));

    if found.locked > 0 {
        table.notes.push(format!(
            "For {}, allowManagedPermissionRulesOnly is set, so rules count only in managed \
             settings. Ask their administrator.",
            plural(found.locked, "call")
        ));
    }
    if !is_all_locked {
        table.notes.push(
            "They work in ~/.claude/settings.json, or given to the client with --settings or \
             --allowedTools. A project's .claude/settings.json allows nothing until a person has \
             trusted the folder, which in a fresh CI checkout nobody has."
                .to_owned(),
        );
    }
    if allow.iter().any(|rule| rule.starts_with("Bash(")) {
        table.notes.push(
            "A Bash allow rule also lets its command leave the sandbox. To be asked about that, \
             add the ask rule Bash(dangerouslyDisableSandbox:true)."
                .to_owned(),
        );
    }
    if !found.open_checks.is_empty() {
        let rules = Vec::from_iter(found.open_checks.iter().map(|rule| rule.as_str())).join(", ");
        table.notes.push(format!(
            "These run the project's code, and take options that run other code too: {rules}"
        ));
    }
    if found.repositories.len() > 1 {
        let projects = found.repositories.len();
        table
            .notes
            .push(format!("They come from {projects} projects; --project gives those of one."));
    }
    table
}

fn obstacles(found: &Suggestions) -> Table {
    let table = Table::of("others", "Where no allow rule is proposed", &found.others)
        .column(LABEL.for_people(), |(_, tally)| plural(tally.calls(), "call"))
        .column(VALUE.for_people(), |(advice, tally)| obstacle_in_words(advice, tally))
        .data("rule", |_| Cell::Empty)
        .data("calls", |(_, tally)| tally.calls())
        .data("example", |(_, tally)| tally.example.clone())
        .data("why", |(advice, _)| Cell::text(advice.why()))
        .data("remedy", |(advice, _)| Cell::text(advice.remedy()))
        .data("approved", |(_, tally)| tally.approved)
        .linked(|(_, tally)| tally.unanswered.clone());
    Table { layout: Layout::Fields, ..table.finish() }
}

fn obstacle_in_words(advice: &Advice, tally: &Tally) -> String {
    let call = example(tally.example.as_deref().unwrap_or_default());
    let colon = if call.is_empty() { "" } else { ": " };
    format!("{}{colon}{call}\n{}", advice.why(), advice.remedy())
}
