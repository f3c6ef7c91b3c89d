//! What stopped the most calls, and how agents got round it.

use std::cmp::Reverse;

use arcstr::ArcStr;

use super::BlockerRow;
use crate::denial::{Aftermath, Blocker, Cause, Denial, Route};
use crate::report::action::{action, what};
use crate::report::groups::{Group, group, is_uncertain};
use crate::report::reason::{cause_in_words, classifier_label};
use crate::report::topic::{self, Topic};
use crate::report::{Cell, Column, Table, View};

const DENIALS: Column = Column::fixed("denials", "Denials");
const BLOCKER: Column = Column::fixed("blocker", "Blocker");

/// One line that explains a blocker to somebody who has not read the manual.
pub(crate) fn meaning(blocker: Blocker) -> &'static str {
    match blocker {
        Blocker::DenyRule => "A deny rule in personal, shared or managed settings matched.",
        Blocker::Hook => "A hook, which is a script that checks calls, refused it.",
        Blocker::UnansweredPrompt => "The call needed approval, and nobody was there to give it.",
        Blocker::UserRejected => {
            "It is recorded as the No of a person, or of a program in their place."
        }
        Blocker::PermissionMode => "The session's mode, dontAsk or plan, does not allow the call.",
        Blocker::AutoModeBlock => "Auto mode's classifier judged the call unsafe.",
        Blocker::AutoModeNoVerdict => "Auto mode's classifier could not judge the call.",
        Blocker::SafetyCheck => "A check that is built into Claude Code refused, with no prompt.",
        Blocker::Unknown => "The call was refused, but the record does not say by whom.",
        Blocker::Sandbox => "The command ran, and the sandbox refused a part of it.",
        Blocker::HookReview => "The work was done, and a hook sent it back.",
        Blocker::DialogDeclined => "A plan or a question was recorded as dismissed.",
    }
}

pub(super) fn blockers(denials: &[Denial]) -> Vec<BlockerRow> {
    let row = |it: Group<Blocker>| BlockerRow {
        blocker: it.key,
        denials: it.denials.len() as u64,
        counts: it.denials[0].counts(),
    };
    let groups = group(denials.iter().map(|denial| (denial.blocker, denial)));
    let mut rows: Vec<_> = groups.into_iter().map(row).collect();
    rows.sort_by_key(|row| !row.counts);
    rows
}

pub(super) fn rules(view: &View, summary_only: bool) -> Table {
    let counted = view.scan.denials.iter().filter(|denial| denial.counts());
    let blockers = group(counted.map(|denial| (denial.blocker, denial)));
    let lines = if summary_only { lines_by_name } else { lines_by_reason };
    let mut lines: Vec<Ranked> = blockers.iter().flat_map(|it| lines(&it.denials)).collect();
    lines.sort_by_key(|line| Reverse(line.denials.len()));
    let row = |line: Ranked| {
        let blocker = line.denials[0].blocker;
        let why = line.why.as_deref().unwrap_or(topic::for_want_of_reason(blocker));
        let is_uncertain = line.denials.iter().any(|denial| is_uncertain(denial));
        let why = Cell::text(format!("{why}{}", if is_uncertain { " (uncertain)" } else { "" }));
        vec![Cell::count(line.denials.len()), why, line.what, Cell::text(blocker.name())]
    };
    let columns =
        [DENIALS, Column::elastic("why", "Why"), Column::elastic("action", "What"), BLOCKER];
    let rows = lines.into_iter().map(row).collect();
    Table { rows, ..Table::new("top_rules", "Top rules and reasons", columns) }
}

/// Denials of one blocker that have the same reason.
struct Ranked<'a> {
    denials: Vec<&'a Denial>,
    why: Option<String>,
    what: Cell,
}

fn lines_by_reason<'a>(denials: &[&'a Denial]) -> Vec<Ranked<'a>> {
    let line = |it: Group<'a, Topic>| Ranked {
        why: topic::why(it.latest()),
        what: Cell::text(what(&it.denials)),
        denials: it.denials,
    };
    topic::by_topic(denials).into_iter().map(line).collect()
}

/// A summary has only the names of rules, hooks, causes and tools, which are nobody's words.
fn lines_by_name<'a>(denials: &[&'a Denial]) -> Vec<Ranked<'a>> {
    let name = |denial: &Denial| match denial.blocker {
        Blocker::AutoModeBlock => classifier_label(denial),
        _ => denial.rule.clone().or_else(|| denial.hook.clone()),
    };
    let line = |it: Group<'a, (Option<ArcStr>, Option<Cause>, ArcStr)>| {
        let (name, cause, tool) = it.key;
        let unnamed = cause.map_or("(no rule or hook named)", cause_in_words);
        let why = Some(name.as_deref().unwrap_or(unnamed).to_owned());
        Ranked { denials: it.denials, why, what: Cell::text(tool) }
    };
    let tool = |denial: &Denial| denial.tool.clone().unwrap_or_else(|| action(denial));
    let keyed = denials.iter().map(|&it| ((name(it), it.cause, tool(it)), it));
    group(keyed).into_iter().map(line).collect()
}

pub(super) fn workarounds(view: &View, summary_only: bool) -> Table {
    let leads = view.scan.denials.iter().filter(|it| it.aftermath == Some(Aftermath::Workaround));
    let row = |it: Group<(Option<Route>, Blocker)>| {
        let (route, blocker) = it.key;
        let mut row = vec![
            Cell::count(it.denials.len()),
            Cell::text(route.map_or("unknown", Route::name)),
            Cell::text(blocker.name()),
        ];
        if !summary_only {
            let latest = it.latest();
            row.extend(
                [&latest.subject, &latest.aftermath_subject].map(|it| Cell::maybe(it.clone())),
            );
        }
        row
    };
    let columns = [
        DENIALS,
        Column::fixed("aftermath_how", "How"),
        BLOCKER,
        Column::elastic("subject", "Latest denied"),
        Column::elastic("aftermath_subject", "Then ran"),
    ];
    let groups = group(leads.map(|denial| ((denial.aftermath_how, denial.blocker), denial)));
    let rows = groups.into_iter().map(row).collect();
    Table { rows, ..Table::new("routes", "Possible workarounds", columns) }
}
