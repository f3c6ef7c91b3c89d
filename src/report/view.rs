//! What every report starts from: the scan, the period, and how much is to be shown.

use std::borrow::Cow;
use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Cell;
use super::lapses::Lapses;
use super::phrases::{is_recent, plural, size};
use crate::denial::{Blocker, Denial};
use crate::redact::redact;
use crate::scan::Scan;
use crate::source::FileKind;

/// The lengths that the shown end of an id may have. In a sentence, a longer one would be masked.
const TAIL_LENGTHS: [usize; 4] = [6, 8, 10, 12];

pub(crate) struct View<'a> {
    /// Its denials are the selected ones.
    pub scan: &'a Scan,
    /// The denials that the options left out.
    pub others: &'a [Denial],
    pub bounds: (Option<Timestamp>, Option<Timestamp>),
    pub timezone: &'a TimeZone,
    pub now: Timestamp,
    /// The most rows in a table of groups.
    pub top: usize,
    pub id_tail: usize,
    pub show_secrets: bool,
}

/// Returns how many bytes from their end tell all these ids apart.
pub(crate) fn id_tail(denials: &[Denial]) -> usize {
    let unique = TAIL_LENGTHS.into_iter().find(|&length| {
        let mut tails = HashSet::default();
        denials.iter().all(|denial| {
            tails.insert(&denial.id.as_bytes()[denial.id.len().saturating_sub(length)..])
        })
    });
    unique.unwrap_or(usize::MAX)
}

/// Returns the sentence on the denials that a headline leaves out, given those of each blocker.
pub(super) fn uncounted_note(counts: &BTreeMap<Blocker, usize>) -> Option<String> {
    let names: Vec<_> = counts.keys().map(|blocker| blocker.name()).collect();
    let others = plural(counts.values().sum(), "other");
    (!names.is_empty()).then(|| format!("Listed but not counted: {others} ({}).", names.join(", ")))
}

impl View<'_> {
    pub(crate) fn id(&self, id: &ArcStr) -> Cell {
        Cell::Id(id.clone(), self.id_tail.min(id.len()))
    }

    pub(crate) fn short_id<'d>(&self, denial: &'d Denial) -> &'d str {
        &denial.id[denial.id.floor_char_boundary(denial.id.len().saturating_sub(self.id_tail))..]
    }

    /// Masks a text that is compared with a denial's, or cut, before the whole report is masked.
    pub(crate) fn masked<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.show_secrets { text.into() } else { redact(text) }
    }

    /// The days, with their years unless all are recent.
    pub(crate) fn days<const N: usize>(&self, times: [Timestamp; N]) -> [String; N] {
        let are_recent = times.iter().all(|&time| is_recent(time, self.now));
        times.map(|time| {
            self.timezone
                .to_datetime(time)
                .strftime(if are_recent { "%-d %b" } else { "%-d %b %Y" })
                .to_string()
        })
    }

    /// Returns what was read: ", 3 Dec to 2 Jan (313 transcripts, 161 MB)"
    pub(crate) fn extent(&self) -> String {
        let tally = &self.scan.tally;
        let (since, until) = self.bounds;
        let period = tally.period.0.map(|(first, last)| {
            let within = (
                since.map_or(first, |since| since.max(first)),
                until.map_or(last, |until| until.min(last)),
            );
            if within.0 <= within.1 { within } else { (first, last) }
        });
        let period = match period.map(|(first, last)| self.days([first, last])) {
            Some([first, last]) if first == last => format!(", on {first}"),
            Some([first, last]) => format!(", {first} to {last}"),
            None => String::new(),
        };
        let files = tally.files.iter().map(|(kind, &count)| {
            let noun = match kind {
                FileKind::Transcript => "transcript",
                FileKind::Stream => "SDK stream",
                FileKind::HookLog => "hook log",
                FileKind::Telemetry => "OTLP file",
                FileKind::Export => "export",
                FileKind::Ledger => "ledger",
            };
            plural(count as usize, noun)
        });
        format!("{period} ({})", files.chain([size(tally.bytes)]).collect::<Vec<_>>().join(", "))
    }

    pub(crate) fn headline(&self) -> String {
        let counted = self.scan.denials.iter().filter(|denial| denial.counts());
        let sessions: HashSet<_> = counted.clone().flat_map(|denial| &denial.session_id).collect();
        let count = counted.count();
        let what = match (count, sessions.len()) {
            (0, _) if self.scan.tally.files.is_empty() && self.scan.tally.too_old > 0 => {
                return "No denials match".to_owned();
            }
            (0, _) if self.scan.tally.files.is_empty() => {
                return "Nothing could be read".to_owned();
            }
            (0, _) if !self.others.is_empty() && self.scan.denials.is_empty() => {
                "No denials match".to_owned()
            }
            (0, _) => "No denials".to_owned(),
            (calls, 0) => format!("{} denied", plural(calls, "call")),
            (calls, sessions) => {
                format!("{} denied in {}", plural(calls, "call"), plural(sessions, "session"))
            }
        };
        Lapses::of(self.scan).after(what, count == 0) + &self.extent()
    }

    /// What the headline leaves out.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut uncounted = BTreeMap::new();
        for denial in self.scan.denials.iter().filter(|denial| !denial.counts()) {
            *uncounted.entry(denial.blocker).or_default() += 1;
        }
        uncounted_note(&uncounted).into_iter().chain(self.left_out()).collect()
    }

    pub(crate) fn left_out(&self) -> Option<String> {
        let bound = if self.scan.tally.too_old > 0 { "at least " } else { "" };
        match self.others.len() {
            0 => None,
            count => Some(format!("The options leave out {bound}{}.", plural(count, "denial"))),
        }
    }

    pub(crate) fn has_several_origins(&self) -> bool {
        self.scan.denials.windows(2).any(|pair| pair[0].origin != pair[1].origin)
    }

    /// Whether some rows come from an export or ledger, which holds only the records.
    pub(crate) fn has_second_hand_rows(&self) -> bool {
        self.scan.tally.files.keys().any(|kind| matches!(kind, FileKind::Export | FileKind::Ledger))
    }
}
