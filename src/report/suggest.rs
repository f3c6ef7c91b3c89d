//! The allow rules that would have spared calls their wait, and where to put them.

use serde_json::json;

use super::{Cell, Column, Layout, Report, Table, View, plural, thousands};
use crate::analysis::rule_use::example;
use crate::analysis::suggest::{self, Advice, History, Located, MIN_APPROVALS, Suggestions, Tally};
use crate::denial::{Blocker, Denial};
use crate::source::FileKind;

const RULE: Column = Column::elastic("rule", "Allow rule");
const CALLS: Column = Column::fixed("calls", "Calls");
const APPROVED: Column = Column::fixed("approved", "Approved");
const EXAMPLE: Column = Column::elastic("example", "For example");
const WHY: Column = Column::fixed("why", "Why");
const REMEDY: Column = Column::elastic("remedy", "What would help");
const FLAT: [Column; 6] = [RULE, CALLS, EXAMPLE, WHY, REMEDY, APPROVED];

/// `is_narrowed` says that the options leave out all approved calls.
pub(crate) fn suggest(view: &View, history: History, is_narrowed: bool) -> Report {
    let unrecorded = history.unrecorded();
    let (selected, others) = (located(view, &view.scan.denials), located(view, view.others));
    let found = suggest::with_history(&selected, &others, history);

    let mut flat = Table::new("suggestions", "", FLAT);
    let of_rules = found.rules.iter().map(|(rule, tally)| flat_row(Ok(rule), tally));
    let of_others = found.others.iter().map(|(advice, tally)| flat_row(Err(advice), tally));
    flat.rows.extend(of_rules.chain(of_others));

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
    let mut tables = vec![rules(view, &found), settings(&found), obstacles(view, &found)];
    tables.retain(|table| !table.rows.is_empty());
    let headline = headline(view, &found, is_sure) + &view.extent();
    Report { headline, notes, tables, flat, ..Report::default() }
}

fn located<'a>(view: &View<'a>, denials: &'a [Denial]) -> Vec<Located<'a>> {
    denials.iter().map(|denial| (denial, view.scan.machine_of(denial))).collect()
}

fn headline(view: &View, found: &Suggestions, is_sure: bool) -> String {
    let Suggestions { waited, cleared, .. } = found;
    if waited.calls() == 0 {
        let is_rejection = |denial: &Denial| denial.blocker == Blocker::UserRejected;
        return match (is_sure, view.scan.denials.iter().any(is_rejection)) {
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
    let unknown = view.scan.denials.iter().filter(|it| it.blocker == Blocker::Unknown).count();
    if unknown > 0 {
        let denials = plural(unknown, "denial");
        doubts.push(format!("For {denials} the blocker is unknown, and may have been a prompt."));
    }
    let holds_calls = |kind: &FileKind| matches!(kind, FileKind::Transcript | FileKind::Stream);
    let kinds = || view.scan.tally.files.keys();
    // A hook log lies beside the transcripts that it is about.
    if !kinds().any(holds_calls) || kinds().any(|it| !holds_calls(it) && *it != FileKind::HookLog) {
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

fn flat_row(row: Result<&str, &Advice>, tally: &Tally) -> Vec<Cell> {
    vec![
        Cell::maybe(row.ok()),
        Cell::count(tally.calls()),
        Cell::maybe(tally.example.clone()),
        Cell::maybe(row.err().map(Advice::why)),
        Cell::maybe(row.err().map(Advice::remedy)),
        Cell::count(tally.approved),
    ]
}

fn rules(view: &View, found: &Suggestions) -> Table {
    let mut table = Table::new("rules", "", [CALLS, APPROVED, RULE, EXAMPLE]);
    let shows_approved = view.for_machines || found.cleared.approved > 0;
    for (rule, tally) in &found.rules {
        let approved = if shows_approved { Cell::count(tally.approved) } else { Cell::Empty };
        let example = Cell::maybe(tally.example.clone());
        table.rows.push(vec![Cell::count(tally.calls()), approved, Cell::text(rule), example]);
        table.row_denials.push(tally.unanswered.clone());
    }
    table
}

fn settings(found: &Suggestions) -> Table {
    let is_all_locked = found.locked == found.cleared.calls();
    let title =
        if is_all_locked { "To add to the managed settings" } else { "To add to the settings" };
    let mut table = Table::new("settings", title, [Column::fixed("settings", "")]);
    table.layout = Layout::Verbatim;
    if found.rules.is_empty() {
        return table;
    }
    let allow: Vec<_> = found.rules.iter().map(|(rule, _)| rule.as_str()).collect();
    table.rows.push(vec![Cell::Json(Box::new(json!({"permissions": {"allow": allow}})))]);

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
        let rules = Vec::from_iter(found.open_checks.iter().map(|it| it.as_str())).join(", ");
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

fn obstacles(view: &View, found: &Suggestions) -> Table {
    let title = "Where no allow rule is proposed";
    let mut table = if view.for_machines {
        Table::new("others", title, FLAT)
    } else {
        Table { layout: Layout::Fields, ..Table::new("others", title, [WHY, REMEDY]) }
    };
    for (advice, tally) in &found.others {
        let call = example(tally.example.as_deref().unwrap_or_default());
        table.rows.push(if view.for_machines {
            flat_row(Err(advice), tally)
        } else {
            let colon = if call.is_empty() { "" } else { ": " };
            let text = format!("{}{colon}{call}\n{}", advice.why(), advice.remedy());
            vec![Cell::text(plural(tally.calls(), "call")), Cell::text(text)]
        });
        table.row_denials.push(tally.unanswered.clone());
    }
    table
}
