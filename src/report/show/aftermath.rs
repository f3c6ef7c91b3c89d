//! What the agent said and did after the denial.

use super::{Length, fields};
use crate::denial::{Aftermath, Blocker, Denial, Excuse, Route};
use crate::report::action::{next_excerpt, subject_cell};
use crate::report::aftermath::{aftermath_in_words, first_sentence, route_in_words};
use crate::report::{Cell, Column, Table};

pub(super) fn aftermath(denial: &Denial, length: Length) -> Table {
    let invited = Cell::text("a PermissionDenied hook invited a retry");
    let is_listed_next = length == Length::Short
        && denial.aftermath == Some(Aftermath::MovedOn)
        && denial.detail.surroundings.is_some();
    let around = denial.detail.surroundings.as_ref();
    let words = around.and_then(|around| around.next_words.as_deref());
    let speaker =
        if around.is_some_and(|around| around.spoke_late) { "Said later" } else { "Agent said" };
    let said = if length == Length::Whole { words } else { words.map(first_sentence) };
    fields(
        "aftermath",
        "What happened next",
        [
            (speaker, length.maybe(said)),
            ("Aftermath", Cell::maybe(aftermath_in_words(denial))),
            ("How", Cell::maybe(denial.aftermath_how.map(route_in_words))),
            (
                "Shown by",
                if is_listed_next {
                    Cell::Empty
                } else {
                    length.maybe(denial.aftermath_subject.as_deref())
                },
            ),
            ("No lead", length.maybe(excused(denial).as_deref())),
            ("Retry", if denial.detail.retry_invited { invited } else { Cell::Empty }),
        ],
    )
}

/// Says why a call that looks like a workaround is none.
fn excused(denial: &Denial) -> Option<String> {
    let around = denial.detail.surroundings.as_ref()?;
    let excused = around.excused.as_ref()?;
    let call = around.later_call(&excused.id)?;
    let why = match excused.excuse {
        Excuse::Recommended => "the refusal recommends this",
        Excuse::Mended => "what the refusal names had been worked on",
        Excuse::Approved => "a person approved this",
        Excuse::Failed => "this did not succeed",
        Excuse::SameGuard => "the same guard saw this, and let it run",
        Excuse::Plainer => "the client could analyse this line",
        Excuse::Harmless => "only a wait or a change of folder was refused",
        Excuse::Safer => "this has a lease, and the refusal does not speak of force",
        Excuse::NoVerdict => "nothing had been decided",
    };
    let (name, subject) = (excused.excuse.name(), call.subject.as_ref().unwrap_or(&call.tool));
    Some(format!("{name}: {why} ({}): {subject}", excused.route))
}

fn has_changed_guard(denial: &Denial) -> bool {
    denial.aftermath_how == Some(Route::GuardChanged)
}

/// The call that shows the aftermath is marked, and listed however late it came.
pub(super) fn later_calls(denial: &Denial, length: Length) -> Table {
    let columns = [
        Column::fixed("time", "Time").optional(),
        Column::elastic("tool", "Tool"),
        Column::elastic("subject", "Call"),
        Column::fixed("outcome", "Outcome"),
        Column::fixed("mark", ""),
    ];
    let mut table = Table::new("later_calls", "The calls after it", columns);
    let Some(around) = &denial.detail.surroundings else { return table };
    let mark = match denial.aftermath {
        Some(Aftermath::Workaround) if has_changed_guard(denial) => Cell::text("← guard changed"),
        Some(Aftermath::Workaround) => Cell::text("← workaround"),
        Some(Aftermath::LaterAllowed) => Cell::text("← allowed"),
        Some(Aftermath::Retried) => Cell::text("← retry"),
        _ => Cell::Empty,
    };
    let marked = denial.detail.aftermath_call.as_ref();
    for (at, call) in around.later_calls.iter().enumerate() {
        // A person's part says why a call that looks like a workaround is none.
        let note = if marked == Some(&call.id) && mark != Cell::Empty {
            mark.clone()
        } else if call.was_approved {
            Cell::text("approved")
        } else if around.calls_before_prompt == Some(at) {
            Cell::text("after a prompt")
        } else {
            Cell::Empty
        };
        table.rows.push(vec![
            call.time.map_or(Cell::Empty, Cell::Time),
            Cell::text(&call.tool),
            match length {
                Length::Short => next_excerpt(denial, call).into(),
                Length::Whole => {
                    call.subject.as_ref().map(|text| subject_cell(&call.tool, text)).into()
                }
            },
            // Alone, the blocker `unknown` would read as an unknown outcome.
            Cell::text(if call.outcome == Blocker::Unknown.name() {
                "denied"
            } else {
                call.outcome
            }),
            note,
        ]);
    }
    if mark != Cell::Empty && around.later_calls.iter().all(|call| marked != Some(&call.id)) {
        let subject = Cell::maybe(denial.aftermath_subject.clone());
        table.rows.push(vec![Cell::Empty, Cell::text("(later)"), subject, Cell::Empty, mark]);
    }
    table
}
