//! Which channel saw which denial, and which missed it.

use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::HashMap;
use strum::VariantArray;

use super::action::call_cell;
use super::blockers::{self, BLOCKER, CALLS, ID};
use super::groups::group;
use super::missed::known_reason;
use super::{Cell, Column, Report, Table, View, plural};
use crate::denial::{Channel, Channels, Denial};
use crate::source::FileKind;

const CHANNEL: Column = Column::fixed("channel", "Missed by");
const REASON: Column = Column::elastic("reason", "Why");
const UNEXPLAINED: &str = "unexplained";

/// For each session, the channels that cover it and its client's version.
type Sessions<'a> = HashMap<&'a ArcStr, (Channels, Option<&'a ArcStr>)>;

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

fn sessions<'a>(view: &View<'a>) -> Sessions<'a> {
    let mut sessions = Sessions::default();
    let mut cover = |session, kind, version| {
        let (channels, known) = sessions.entry(session).or_default();
        (*channels, *known) = (channels.with(channels_of(kind)), (*known).max(version));
    };
    for it in &view.scan.coverage {
        cover(&it.session, it.kind, it.version.as_ref());
    }
    // A hook log, or an export, shows only through its denials that it covers a session.
    for denial in view.scan.denials.iter().chain(view.others) {
        let Some(session) = &denial.session_id else { continue };
        let kinds =
            [FileKind::Transcript, FileKind::Stream, FileKind::HookLog, FileKind::Telemetry]
                .into_iter();
        for kind in kinds
            .filter(|&kind| denial.seen_in.iter().any(|channel| channels_of(kind).has(channel)))
        {
            if kind != FileKind::Transcript || denial.cwd.is_some() {
                cover(session, kind, None);
            }
        }
    }
    sessions
}

pub(crate) fn reconcile(view: &View) -> Report {
    let sessions = sessions(view);
    let covering = |denial: &Denial| {
        denial
            .session_id
            .as_ref()
            .and_then(|session| sessions.get(session))
            .copied()
            .unwrap_or((denial.seen_in, None))
    };

    let mut misses = Vec::new();
    for denial in view.scan.denials.iter() {
        let (covered, version) = covering(denial);
        for channel in covered.iter().filter(|&channel| !denial.seen_in.has(channel)) {
            let reason = known_reason(
                denial,
                channel,
                denial.client_version.as_ref().or(version).map(ArcStr::as_str),
            );
            misses.push(((channel, reason), denial));
        }
    }
    misses.sort_by_key(|&(miss, _)| (miss.1.is_some(), miss));
    let unexplained = misses.iter().filter(|((_, reason), _)| reason.is_none()).count();
    let why = |&(channel, reason): &(Channel, Option<&str>)| {
        [Cell::text(channel.name()), Cell::text(reason.unwrap_or(UNEXPLAINED))]
    };

    let mut reasons =
        Table::new("reasons", "Why channels missed denials", [CALLS, CHANNEL, REASON]);
    reasons.rows.extend(
        group(misses.iter().copied()).iter().map(|it| [&[it.calls()][..], &why(&it.key)].concat()),
    );
    let mut missed = Table::new(
        "missed",
        "Each miss",
        [CHANNEL, REASON, BLOCKER, Column::elastic("subject", "Call"), ID],
    );
    missed.rows.extend(misses.iter().map(|(miss, it)| {
        [&why(miss)[..], &[Cell::text(it.blocker.name()), call_cell(it), view.id(it)]].concat()
    }));

    let headings = ["Transcript", "Event", "Result", "Hook", "Decision", "Safety"];
    let channels = Channel::VARIANTS
        .iter()
        .zip(headings)
        .map(|(channel, heading)| Column::fixed(channel.name(), heading));
    let mut matrix = Table::new(
        "channels",
        "",
        [BLOCKER, CALLS].into_iter().chain(channels).collect::<Vec<_>>(),
    );
    for it in blockers::blockers(&view.scan.denials) {
        let seen = Channel::VARIANTS.iter().map(|&channel| {
            let mut covered =
                it.denials.iter().filter(|denial| covering(denial).0.has(channel)).peekable();
            match covered.peek() {
                Some(_) => {
                    Cell::count(covered.filter(|denial| denial.seen_in.has(channel)).count())
                }
                None => Cell::Empty,
            }
        });
        matrix.rows.push([Cell::text(it.key.name()), it.calls()].into_iter().chain(seen).collect());
    }
    matrix
        .notes
        .push("Each channel's sightings; blank where it covers none of these sessions.".to_owned());

    let denials = plural(view.scan.denials.len(), "denial");
    let headline = format!(
        "{denials}, missed {}, {unexplained} unexplained{}",
        plural(misses.len(), "time"),
        view.extent()
    );
    let tables = [matrix, safety_events(view), reasons, missed.clone()]
        .into_iter()
        .filter(|table| !table.rows.is_empty());
    Report {
        headline,
        notes: view.left_out().into_iter().collect(),
        tables: tables.collect(),
        flat: missed,
        overview: None,
    }
}

fn safety_events(view: &View) -> Table {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for event in &view.scan.safety_events {
        *counts.entry((&event.category, &event.decision)).or_default() += 1;
    }
    let rows = counts.into_iter().map(|((category, decision), count)| {
        vec![Cell::text(category), Cell::text(decision), Cell::count(count)]
    });
    let columns = [
        Column::elastic("category", "Category"),
        Column::elastic("decision", "Decision"),
        Column::fixed("events", "Events"),
    ];
    Table {
        rows: rows.collect(),
        ..Table::new("safety_events", "safety_event by category (all that were read)", columns)
    }
}
