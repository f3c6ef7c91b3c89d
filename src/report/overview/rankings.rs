//! What stopped the most calls, and how agents got round it.

use arcstr::ArcStr;
use rayon::prelude::*;

use super::BlockerRow;
use crate::denial::{Aftermath, Blocker, Denial, Route};
use crate::report::groups::{Group, action, classifier_label, group, is_uncertain};
use crate::report::{Cell, Column, Table, View};

const DENIALS: Column = Column::fixed("denials", "Denials");
const BLOCKER: Column = Column::fixed("blocker", "Blocker");

/// One line that explains a blocker to somebody who has not read the manual.
pub fn meaning(blocker: Blocker) -> &'static str {
    match blocker {
        Blocker::DenyRule => "A deny rule in personal, shared or managed settings matched.",
        Blocker::Hook => "A hook, which is a script that checks calls, refused it.",
        Blocker::UnansweredPrompt => "The call needed approval, and nobody was there to give it.",
        Blocker::UserRejected => "A person, or a program that answers for one, said No.",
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

/// The rule, hook or classifier's label, which are nobody's words.
fn guard(denial: &Denial) -> Option<ArcStr> {
    if denial.blocker == Blocker::AutoModeBlock {
        return classifier_label(denial);
    }
    let name = denial.rule.clone().or_else(|| denial.hook.clone())?;
    Some(if is_uncertain(denial) { arcstr::format!("{name} (uncertain)") } else { name })
}

/// Where no rule or hook is known, a row has what was refused. A summary names only the tool.
pub(super) fn rules(view: &View, summary_only: bool) -> Table {
    let keyed = view.scan.denials.par_iter().filter(|denial| denial.counts()).map(|denial| {
        let guard = guard(denial);
        let refused = match guard {
            Some(_) => None,
            None if summary_only => denial.tool.clone(),
            None => Some(action(denial)),
        };
        ((denial.blocker, guard, refused), denial)
    });
    let row = |it: Group<(Blocker, Option<ArcStr>, Option<ArcStr>)>| {
        let (blocker, guard, refused) = it.key;
        let name = guard.or(refused.map(|what| arcstr::format!("None named: {what}")));
        let name = name.unwrap_or(arcstr::literal!("None named"));
        vec![Cell::count(it.denials.len()), Cell::Text(name), Cell::text(blocker.name())]
    };
    let columns = [DENIALS, Column::elastic("rule", "Rule or hook"), BLOCKER];
    let rows = group(keyed.collect::<Vec<_>>()).into_iter().map(row).collect();
    Table { rows, ..Table::new("top_rules", "Top rules and hooks", columns) }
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
