//! Stuck loops: an agent that tries one thing again and again, and is refused each time.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;

use super::action::action;
use super::columns::{BLOCKER, CALLS, ID, WHAT};
use super::groups::{group, ids};
use super::phrases::duration;
use super::{Column, Table, View, plural};
use crate::denial::{Aftermath, Denial};
use crate::sorting::Sorting;

const MIN_TRIES: usize = 5;
const MAX_PAUSE: SignedDuration = SignedDuration::from_mins(10);

/// The denials of one loop, in order of time.
pub(crate) struct Loop<'a>(Vec<&'a Denial>);

/// Returns the longest first.
pub(crate) fn find(denials: &[Denial]) -> Vec<Loop<'_>> {
    let candidates = denials.iter().filter(|denial| denial.counts() && denial.session_id.is_some());
    let agents = group(candidates.map(|denial| {
        ((&denial.session_id, &denial.agent_id, denial.blocker, &denial.tool), denial)
    }));
    let busy = agents.iter().take_while(|agent| agent.denials.len() >= MIN_TRIES);
    let runs = busy.flat_map(|agent| runs(&agent.denials));
    let mut loops: Vec<_> = runs.filter(|run| run.tries() >= MIN_TRIES).collect();
    loops.order_by_key(|run| Reverse(run.0.len()));
    loops
}

/// A denial joins the run whose last denial had the same call, or was retried as this one. Other
/// calls may be denied in between.
fn runs<'a>(denials: &[&'a Denial]) -> Vec<Loop<'a>> {
    let mut runs: Vec<Loop> = Vec::new();
    let mut awaited: HashMap<&str, usize> = HashMap::default();
    for &denial in denials {
        let (Some(subject), Some(time)) = (&denial.subject, denial.time) else { continue };
        let fresh = awaited.get(subject.as_str()).copied().filter(|&run| {
            runs[run].latest().time.is_some_and(|last| time.duration_since(last) <= MAX_PAUSE)
        });
        let run = fresh.unwrap_or(runs.len());
        if fresh.is_none() {
            runs.push(Loop(Vec::new()));
        }
        runs[run].0.push(denial);
        awaited.insert(subject, run);
        if denial.aftermath == Some(Aftermath::Retried)
            && let Some(next) = &denial.aftermath_subject
        {
            awaited.insert(next, run);
        }
    }
    runs
}

impl<'a> Loop<'a> {
    /// Calls that one message sent together are one try. Without the messages, as in an export,
    /// only a call that is known to have been sent again shows a further try.
    fn tries(&self) -> usize {
        let messages: HashSet<_> = self.0.iter().map(|denial| &denial.detail.message_id).collect();
        if !messages.contains(&None) {
            return messages.len();
        }
        let aftermaths = self.0.iter().filter_map(|denial| denial.aftermath);
        self.0.len().min(1 + aftermaths.filter(|&next| next <= Aftermath::Retried).count())
    }

    fn seconds(&self) -> u64 {
        let times = self.0[0].time.zip(self.latest().time);
        times.map_or(0, |(first, last)| last.duration_since(first).as_secs().unsigned_abs())
    }

    /// Each message counts once. A sum with a gap in it would mislead, so there is none then.
    fn tokens(&self) -> Option<u64> {
        let (mut messages, mut sum) = (HashSet::default(), 0_u64);
        for denial in &self.0 {
            if messages.insert(denial.detail.message_id.as_ref().unwrap_or(&denial.id)) {
                sum = sum.saturating_add(denial.detail.tokens?);
            }
        }
        Some(sum)
    }

    pub(crate) fn latest(&self) -> &'a Denial {
        self.0[self.0.len() - 1]
    }
}

/// Returns a sentence if the denial with this id is in a loop.
pub(crate) fn loop_note(denials: &[Denial], id: &str) -> Option<String> {
    let run = find(denials).into_iter().find(|run| run.0.iter().any(|denial| denial.id == id))?;
    let place = if run.latest().id == id { "the last" } else { "one" };
    let (calls, lasted) = (plural(run.0.len(), "call"), duration(run.seconds()));
    Some(format!("It is {place} of {calls} in a stuck loop that lasted {lasted}."))
}

pub(crate) fn table(view: &View, loops: &[Loop]) -> Table {
    Table::top(view.top, "loops", "Stuck loops", loops)
        .column(CALLS, |run| run.0.len())
        .column(WHAT, |run| action(run.latest()))
        .column(BLOCKER, |run| run.latest().blocker.name())
        .column(Column::fixed("lasted", "Lasted").for_people(), |run| duration(run.seconds()))
        .data("seconds", Loop::seconds)
        .column(Column::fixed("tokens", "Tokens"), Loop::tokens)
        .column(ID, |run| view.id(&run.latest().id))
        .linked(|run| ids(&run.0))
        .finish()
}
