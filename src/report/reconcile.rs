//! Which channel saw which denial, and which missed it.

use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::HashMap;
use strum::VariantArray;

use super::action::call_cell;
use super::columns::{BLOCKER, CALL, CALLS, ID};
use super::groups::group;
use super::missed::known_reason;
use super::{Column, MainTable, Report, Table, View, plural};
use crate::denial::{Channel, Channels, Denial};
use crate::scan::ChannelsSeen;
use crate::sorting::Sorting;
use crate::source::FileKind;

const CHANNEL: Column = Column::fixed("channel", "Missed by");
const REASON: Column = Column::elastic("reason", "Why");
const UNEXPLAINED: &str = "unexplained";

/// For each session, the channels that cover it and its client's version.
#[derive(Default)]
struct CoveredSessions<'a>(HashMap<&'a ArcStr, (Channels, Option<&'a ArcStr>)>);

/// A denial that a channel did not report, though it covered the session.
struct Miss<'a> {
    channel: Channel,
    reason: Option<&'static str>,
    denial: &'a Denial,
}

/// The channels that one kind of file carries. A hook's run is left out: it tells only of reviews,
/// so it is never blamed.
fn channels_of(kind: FileKind) -> Channels {
    match kind {
        FileKind::Transcript => Channel::Transcript.into(),
        FileKind::Stream => Channels::from(Channel::StreamEvent).with(Channel::StreamResult),
        FileKind::HookLog => Channel::HookLog.into(),
        FileKind::Telemetry => Channels::from(Channel::ToolDecision).with(Channel::SafetyEvent),
        FileKind::Export | FileKind::Ledger => Channels::default(),
    }
}

impl<'a> CoveredSessions<'a> {
    fn new(view: &View<'a>, seen: &'a ChannelsSeen) -> CoveredSessions<'a> {
        let mut sessions = CoveredSessions::default();
        for coverage in &seen.sessions {
            sessions.add(&coverage.session, coverage.kind, coverage.version.as_ref());
        }
        // A hook log, or an export, shows only through its denials that it covers a session.
        for denial in view.scan.denials.iter().chain(view.others) {
            let Some(session) = &denial.session_id else { continue };
            for kind in
                [FileKind::Transcript, FileKind::Stream, FileKind::HookLog, FileKind::Telemetry]
            {
                let is_seen = denial.seen_in.iter().any(|channel| channels_of(kind).has(channel));
                if is_seen && (kind != FileKind::Transcript || denial.cwd.is_some()) {
                    sessions.add(session, kind, None);
                }
            }
        }
        sessions
    }

    fn add(&mut self, session: &'a ArcStr, kind: FileKind, version: Option<&'a ArcStr>) {
        let (channels, known) = self.0.entry(session).or_default();
        (*channels, *known) = (channels.with(channels_of(kind)), (*known).max(version));
    }

    fn of(&self, denial: &Denial) -> (Channels, Option<&'a ArcStr>) {
        let known = denial.session_id.as_ref().and_then(|session| self.0.get(session));
        known.copied().unwrap_or((denial.seen_in, None))
    }

    /// Returns how many of the denials the channel saw, unless it covers none of their sessions.
    fn sightings(&self, denials: &[&Denial], channel: Channel) -> Option<usize> {
        let mut covered = denials.iter().filter(|denial| self.of(denial).0.has(channel)).peekable();
        covered.peek()?;
        Some(covered.filter(|denial| denial.seen_in.has(channel)).count())
    }
}

pub(crate) fn reconcile(view: &View, seen: &ChannelsSeen) -> Report {
    let sessions = CoveredSessions::new(view, seen);
    let misses = misses(&view.scan.denials, &sessions);
    let headline = format!(
        "{}, missed {}, {} unexplained{}",
        plural(view.scan.denials.len(), "denial"),
        plural(misses.len(), "time"),
        misses.iter().filter(|miss| miss.reason.is_none()).count(),
        view.extent()
    );
    let reasons = group(misses.iter().map(|miss| ((miss.channel, miss.reason), miss.denial)));
    let reasons = Table::of("reasons", "Why channels missed denials", &reasons)
        .column(CALLS, |group| group.denials.len())
        .column(CHANNEL, |group| group.key.0.name())
        .column(REASON, |group| group.key.1.unwrap_or(UNEXPLAINED))
        .finish();
    let missed = Table::of("missed", "Each miss", &misses)
        .column(CHANNEL, |miss| miss.channel.name())
        .column(REASON, |miss| miss.reason.unwrap_or(UNEXPLAINED))
        .column(BLOCKER, |miss| miss.denial.blocker.name())
        .column(CALL, |miss| call_cell(miss.denial))
        .column(ID, |miss| view.id(&miss.denial.id))
        .finish();
    let main = MainTable::whole(&missed);
    let tables = [channels(&view.scan.denials, &sessions), safety_events(seen), reasons, missed];
    Report { main, ..Report::new(headline, Vec::from_iter(view.left_out()), tables) }
}

/// Returns the unexplained ones first.
fn misses<'a>(denials: &'a [Denial], sessions: &CoveredSessions) -> Vec<Miss<'a>> {
    let mut misses = Vec::new();
    for denial in denials {
        let (covered, version) = sessions.of(denial);
        let version = denial.client_version.as_ref().or(version).map(ArcStr::as_str);
        for channel in covered.iter().filter(|&channel| !denial.seen_in.has(channel)) {
            misses.push(Miss { channel, reason: known_reason(denial, channel, version), denial });
        }
    }
    misses.order_by_key(|miss| (miss.reason.is_some(), miss.channel, miss.reason));
    misses
}

fn channels(denials: &[Denial], sessions: &CoveredSessions) -> Table {
    let mut blockers = group(denials.iter().map(|denial| (denial.blocker, denial)));
    blockers.order_by_key(|blocker| !blocker.latest().counts());
    let mut matrix = Table::of("channels", "", &blockers)
        .column(BLOCKER, |blocker| blocker.key.name())
        .column(CALLS, |blocker| blocker.denials.len());
    let headings = ["Transcript", "Event", "Result", "Hook", "Decision", "Safety"];
    for (&channel, heading) in Channel::VARIANTS.iter().zip(headings) {
        let column = Column::fixed(channel.name(), heading);
        matrix = matrix.column(column, |blocker| sessions.sightings(&blocker.denials, channel));
    }
    let note = "Each channel's sightings; blank where it covers none of these sessions.";
    Table { notes: vec![note.to_owned()], ..matrix.finish() }
}

fn safety_events(seen: &ChannelsSeen) -> Table {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for event in &seen.safety_events {
        *counts.entry((&event.category, &event.decision)).or_default() += 1;
    }
    let title = "safety_event by category (all that were read)";
    Table::of("safety_events", title, &Vec::from_iter(counts))
        .column(Column::elastic("category", "Category"), |&((category, _), _)| category)
        .column(Column::elastic("decision", "Decision"), |&((_, decision), _)| decision)
        .column(Column::fixed("events", "Events"), |&(_, count)| count)
        .finish()
}
