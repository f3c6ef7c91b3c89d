//! The allow rules that would have spared calls their wait, and where to put them.

use std::cmp::Reverse;

use serde_json::json;

use super::columns::EXAMPLE;
use super::table::{LABEL, VALUE};
use super::{Audience, Cell, Column, Layout, MainTable, Report, Table, View, plural, thousands};
use crate::analysis::rule_use::example;
use crate::analysis::suggest::{
    self, Advice, Grant, History, Located, MAX_RULES, MIN_APPROVALS, Suggestions, Tally,
};
use crate::denial::{Blocker, Cause, Denial};
use crate::sorting::Sorting;
use crate::source::FileKind;

const NO_RULE: &str = "Where no allow rule is proposed";

/// People get so many of the reasons why calls have no rule.
const SHOWN_OBSTACLES: usize = 5;
const SHOWN_FOLDERS: usize = 3;

/// `is_narrowed` says that the options leave out all approved calls.
pub(crate) fn suggest(view: &View, history: History, is_narrowed: bool) -> Report {
    let has_unrecorded = history.has_unrecorded;
    let (selected, others) = (located(view, &view.scan.denials), located(view, view.others));
    let mut found = suggest::with_history(&selected, &others, history);
    let of_rules = found.rules.iter_mut().map(|row| &mut row.tally);
    for tally in of_rules.chain(found.others.iter_mut().map(|(_, tally)| tally)) {
        tally.example = tally.example.as_deref().map(|text| view.masked(text).into());
    }

    let doubts = doubts(view, &found.waited, has_unrecorded);
    let is_sure = doubts.is_empty() && !is_narrowed;
    let notes = Vec::from_iter(view.left_out().into_iter().chain(doubts));
    let tables =
        [rules(&found), settings(&found), obstacles_in_words(view, &found), obstacles(&found)];
    let headline = headline(view, &found, is_sure) + &view.extent();
    let columns = ["rule", "calls", "example", "why", "remedy", "approved", "inferred", "grants"];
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
        (0, _) if waited.inferred == waited.approved => "that probably waited for approval",
        (0, _) if waited.inferred == 0 => "that a person approved",
        _ => "that waited for approval",
    };
    let lock = match cleared.locked {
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

/// Says how sure the count of the calls that waited is.
fn doubts(view: &View, waited: &Tally, has_unrecorded: bool) -> Vec<String> {
    let mut doubts = Vec::new();
    if waited.inferred > 0 {
        doubts.push(inference(waited));
    } else if has_unrecorded {
        doubts.push(
            "Clients before 2.1.310 did not record approvals. None is inferred: no such call ran \
             in a mode that prompts and would be asked about today."
                .to_owned(),
        );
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

fn inference(waited: &Tally) -> String {
    let mut text = format!(
        "Approval is an inference for {}: the client did not record it, but they ran in a mode \
         that prompts, and today's settings would ask.",
        plural(waited.inferred, "call")
    );
    if waited.without_mode > 0 {
        let calls = share(waited.without_mode, waited.inferred);
        text += &format!(" For {calls} of them the mode is assumed.");
    }
    if waited.without_settings > 0 {
        let calls = share(waited.without_settings, waited.inferred);
        let remedy = if waited.without_root > 0 { "; --root gives those" } else { "" };
        text += &format!(" For {calls} of them some settings are missing{remedy}.");
    }
    text
}

fn share(part: usize, whole: usize) -> String {
    if part == whole { "all".to_owned() } else { thousands(part as u64) }
}

fn rules(found: &Suggestions) -> Table {
    let cleared = &found.cleared;
    let is_mixed = cleared.approved > 0 && !cleared.unanswered.is_empty();
    let has_nos = found.rules.iter().any(|rule| rule.rejected > 0);
    let approved = Column::fixed("approved", "Approved").optional().shown_if(is_mixed);
    let rejected = Column::fixed("rejected", "Nos").without_zeros().shown_if(has_nos);
    let mut table = Table::of("rules", "", &found.rules)
        .column(Column::fixed("calls", "Saves"), |row| row.tally.calls())
        .column(approved, |row| row.tally.approved)
        .column(rejected, |row| row.rejected)
        .column(Column::elastic("rule", "Allow rule").wrapping(4), |row| row.rule.as_str())
        .column(Column::fixed("grants", "Grants"), |row| row.grant.words())
        .column(EXAMPLE.optional(), |row| row.tally.example.as_deref().map(example))
        .data("inferred", |row| row.tally.inferred)
        .linked(|row| row.tally.unanswered.clone())
        .finish();
    table.notes.extend(warning(found).into_iter().chain(left_out(found)));
    table
}

/// Says where the list comes to any code, which no row can show.
fn warning(found: &Suggestions) -> Option<String> {
    let mut grants = found.rules.iter().map(|rule| rule.grant);
    if !grants.clone().any(Grant::runs_files) {
        return None;
    }
    let occasion = match (&found.editing_rule, found.cleared.accepting_edits) {
        (Some(rule), _) => format!("Beside {rule}, which is in force"),
        (None, 0) => "In a session that accepts edits".to_owned(),
        (None, calls) => {
            let calls = share(calls, found.cleared.calls());
            format!("Where edits are accepted, as for {calls} of these calls")
        }
    };
    let mut text =
        format!("{occasion}, the agent can write what these rules run. That is any code.");
    if grants.any(|grant| matches!(grant, Grant::Open { runs_project_code: true, .. })) {
        text += " \"Any options\" can also run other programs, or write outside the project.";
    }
    Some(text)
}

fn left_out(Suggestions { left_out, rules, .. }: &Suggestions) -> Option<String> {
    match left_out.calls() {
        0 => None,
        calls if rules.len() == MAX_RULES || !left_out.unanswered.is_empty() => {
            Some(format!("Left out: {}, to keep to {MAX_RULES} rules.", plural(calls, "call")))
        }
        calls => Some(format!(
            "Left out: {} whose rule would save fewer than {MIN_APPROVALS} prompts.",
            plural(calls, "approved call")
        )),
    }
}

fn settings(found: &Suggestions) -> Table {
    if found.rules.is_empty() {
        return Table::default();
    }
    let is_all_locked = found.cleared.locked == found.cleared.calls();
    let title =
        if is_all_locked { "To add to the managed settings" } else { "To add to the settings" };
    let allow: Vec<_> = found.rules.iter().map(|row| row.rule.as_str()).collect();
    let settings = json!({"permissions": {"allow": allow}});
    let mut table = Table::verbatim("settings", title, Cell::Json(settings.into()));

    if found.cleared.locked > 0 {
        table.notes.push(format!(
            "For {}, allowManagedPermissionRulesOnly is set, so rules count only in managed \
             settings. Ask their administrator.",
            plural(found.cleared.locked, "call")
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
    if found.repositories.len() > 1 {
        let projects = found.repositories.len();
        table
            .notes
            .push(format!("They come from {projects} projects; --project gives those of one."));
    }
    table
}

fn obstacles(found: &Suggestions) -> Table {
    let table = Table::of("others", NO_RULE, &found.others)
        .data("rule", |_| Cell::Empty)
        .data("calls", |(_, tally)| tally.calls())
        .data("example", |(_, tally)| tally.example.clone())
        .data("why", |(advice, _)| Cell::text(advice.why()))
        .data("remedy", |(advice, _)| Cell::text(advice.remedy()))
        .data("approved", |(_, tally)| tally.approved)
        .data("inferred", |(_, tally)| tally.inferred);
    table.finish().only_for(Audience::Programs)
}

fn obstacles_in_words(view: &View, found: &Suggestions) -> Table {
    let (shown, rest) = found.others.split_at(SHOWN_OBSTACLES.min(found.others.len()));
    let mut table = Table::of("obstacles", NO_RULE, shown)
        .column(LABEL, |(_, tally)| plural(tally.calls(), "call"))
        .column(VALUE, |(advice, tally)| obstacle_in_words(view, advice, tally))
        .linked(|(_, tally)| tally.unanswered.clone())
        .finish();
    if !rest.is_empty() {
        let calls = plural(rest.iter().map(|(_, tally)| tally.calls()).sum(), "call");
        let reasons = plural(rest.len(), "more reason");
        table.notes.push(format!("and {reasons} with {calls} (--format csv lists all)"));
    }
    Table { layout: Layout::Fields, ..table }.only_for(Audience::People)
}

fn obstacle_in_words(view: &View, advice: &Advice, tally: &Tally) -> String {
    let call = example(tally.example.as_deref().unwrap_or_default());
    let colon = if call.is_empty() { "" } else { ": " };
    let mut text = format!("{}{colon}{call}\n", advice.why());
    let is_outside = *advice == Advice::Asked(Cause::OutsideWorkingDir);
    if is_outside && tally.outside_folders.values().sum::<usize>() > 1 {
        text += &format!("Most often: {}\n", commonest_folders(view, tally));
    }
    text + &advice.remedy()
}

fn commonest_folders(view: &View, tally: &Tally) -> String {
    let mut folders = Vec::from_iter(&tally.outside_folders);
    folders.order_by_key(|&(_, calls)| Reverse(calls));
    let shown = folders.into_iter().take(SHOWN_FOLDERS).map(|(folder, &calls)| {
        format!("{} ({})", example(&view.masked(folder)), thousands(calls as u64))
    });
    Vec::from_iter(shown).join(", ")
}
