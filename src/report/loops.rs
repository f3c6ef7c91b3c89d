//! Stuck loops: an agent that tries one thing again and again, and is refused each time.

use std::cmp::Reverse;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;

use super::action::action;
use super::blockers::{BLOCKER, CALLS, ID};
use super::groups::group;
use super::{Cell, Column, Table, View, plural};
use crate::denial::{Aftermath, Denial};

const FEWEST_TRIES: usize = 5;
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(10);

/// The denials of one loop, in order of time.
pub(crate) struct Loop<'a>(pub Vec<&'a Denial>);

/// The longest first.
pub(crate) fn find(denials: &[Denial]) -> Vec<Loop<'_>> {
    let candidates = denials.iter().filter(|it| it.counts() && it.session_id.is_some());
    let keyed = candidates.map(|it| ((&it.session_id, &it.agent_id, it.blocker, &it.tool), it));
    let mut loops = Vec::new();
    for agent in group(keyed).iter().take_while(|it| it.denials.len() >= FEWEST_TRIES) {
        let runs = runs(&agent.denials).into_iter().map(Loop);
        loops.extend(runs.filter(|run| run.tries() >= FEWEST_TRIES));
    }
    loops.sort_by_key(|it| Reverse(it.0.len()));
    loops
}

/// A denial joins the run whose last denial had the same call, or was retried as this one. Other
/// calls may be denied in between.
fn runs<'a>(denials: &[&'a Denial]) -> Vec<Vec<&'a Denial>> {
    let mut runs: Vec<Vec<&Denial>> = Vec::new();
    let mut awaited: HashMap<&str, usize> = HashMap::default();
    for &denial in denials {
        let (Some(subject), Some(time)) = (&denial.subject, denial.time) else { continue };
        let is_fresh = |&run: &usize| {
            let last = runs[run].last().and_then(|last| last.time);
            last.is_some_and(|last| time.duration_since(last) <= LONGEST_PAUSE)
        };
        let run = awaited.get(subject.as_str()).copied().filter(is_fresh).unwrap_or(runs.len());
        if run == runs.len() {
            runs.push(Vec::new());
        }
        runs[run].push(denial);
        awaited.insert(subject, run);
        if let (Some(Aftermath::Retried), Some(next)) =
            (denial.aftermath, &denial.aftermath_subject)
        {
            awaited.insert(next, run);
        }
    }
    runs
}

impl Loop<'_> {
    /// Calls that one message sent together are one try. Without the messages, as in an export,
    /// only a call that is known to have been sent again shows a further try.
    fn tries(&self) -> usize {
        if self.0.iter().all(|it| it.detail.message_id.is_some()) {
            return self.0.iter().map(|it| &it.detail.message_id).collect::<HashSet<_>>().len();
        }
        let is_sent_again = |it: &&&Denial| it.aftermath.is_some_and(|it| it <= Aftermath::Retried);
        self.0.len().min(1 + self.0.iter().filter(is_sent_again).count())
    }

    fn seconds(&self) -> u64 {
        let times = self.0.first().and_then(|it| it.time).zip(self.latest().time);
        times.map_or(0, |(first, last)| last.duration_since(first).as_secs().unsigned_abs())
    }

    /// Each message counts once. A sum with a gap in it would mislead, so there is none then.
    fn tokens(&self) -> Option<u64> {
        let mut messages = HashSet::default();
        let firsts = self
            .0
            .iter()
            .filter(|it| messages.insert(it.detail.message_id.as_ref().unwrap_or(&it.id)));
        firsts.map(|it| it.detail.tokens).try_fold(0, |sum: u64, it| Some(sum.saturating_add(it?)))
    }

    pub(crate) fn latest(&self) -> &Denial {
        self.0[self.0.len() - 1]
    }
}

/// For each denial in a loop whose id ends with `tail`, a sentence that says so.
pub(crate) fn loop_notes(denials: &[Denial], tail: &str) -> HashMap<ArcStr, String> {
    let mut notes = HashMap::default();
    for run in find(denials) {
        let (calls, lasted) = (plural(run.0.len(), "call"), duration(run.seconds()));
        for (at, denial) in run.0.iter().enumerate().filter(|(_, it)| it.id.ends_with(tail)) {
            let place = if at + 1 == run.0.len() { "the last" } else { "one" };
            let note = format!("It is {place} of {calls} in a stuck loop that lasted {lasted}.");
            notes.insert(denial.id.clone(), note);
        }
    }
    notes
}

fn duration(seconds: u64) -> String {
    match seconds {
        0..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", (seconds + 30) / 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub(crate) fn table(view: &View, loops: &[Loop]) -> Table {
    let columns = [
        CALLS,
        Column::elastic("action", "What"),
        BLOCKER,
        Column::fixed("seconds", "Lasted"),
        Column::fixed("tokens", "Tokens"),
        ID,
    ];

    let mut table = view.fill(Table::new("loops", "Stuck loops", columns), loops, |it| {
        let seconds = it.seconds();
        vec![
            Cell::count(it.0.len()),
            Cell::text(action(it.latest())),
            Cell::text(it.latest().blocker.name()),
            if view.for_machines { Cell::Count(seconds) } else { Cell::text(duration(seconds)) },
            it.tokens().map_or(Cell::Empty, Cell::Count),
            view.id(it.latest()),
        ]
    });
    view.link(&mut table, loops.iter().map(|it| it.0.iter().copied()));
    table
}
