//! What a change to the settings would have done to past calls.

mod notes;
mod tables;

use super::{Report, View, plural};
use crate::analysis::simulate::{Effect, Summary};
use crate::settings::Changes;

/// Without a change, the report says how well the replay follows the client.
pub fn simulate(view: &View, change: Option<&Changes>, mut summary: Summary) -> Report {
    let flat = tables::calls(std::mem::take(&mut summary.rows));
    let summary = &summary;
    let mut report = Report { headline: headline(change, summary), flat, ..Report::default() };
    report.notes = notes::opening(view, change, summary);
    report.tables.extend(tables::effects(view, summary));
    report.tables.extend(tables::slips(view, summary));
    report.tables.extend(tables::origins(view, summary));
    report.tables.push(notes::limits(view, change, summary));
    if view.for_machines {
        report.tables.extend([tables::totals(summary), report.flat.clone()]);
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
    let clauses = summary.effects.iter().map(|(effect, count)| {
        let (calls, prompts) = (plural(count.calls, "call"), plural(count.calls, "prompt"));
        let (what, done) = match effect {
            Effect::Stopped => (calls, "stopped"),
            Effect::PromptAdded => (prompts, "added"),
            Effect::PromptSaved => (prompts, "saved"),
            Effect::ToClassifier => (calls, "left to the classifier"),
            Effect::Allowed => (calls, "newly allowed"),
            Effect::Unknown => (calls, "left in doubt"),
        };
        (what, count.sessions.len(), done)
    });
    let clauses = clauses.enumerate().map(|(at, (what, sessions, done))| match (at, sessions) {
        (0, 0) => format!("{what} would have been {done}"),
        (0, _) => format!("{what} in {} would have been {done}", plural(sessions, "session")),
        _ => format!("{what} {done}"),
    });
    match &clauses.collect::<Vec<_>>()[..] {
        [] => "No verdict would have changed".into(),
        [only] => only.clone(),
        [first @ .., last] => format!("{}, and {last}", first.join(", ")),
    }
}
