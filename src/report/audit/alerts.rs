//! A run's alerts as sentences and tables, and the origins that are only idle.

use foldhash::HashMap;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::ledger::{Alert, AlertKind, FleetNews, Silence, StoredOrigin};
use crate::report::columns::ORIGIN;
use crate::report::lapses::WEAKENED;
use crate::report::{Cell, Column, Report, Table, View};
use crate::sorting::Sorting;

/// An origin whose newest record is older than this is idle.
const IDLE: SignedDuration = SignedDuration::from_hours(7 * 24);

const LAST_ACTIVITY: Column = Column::fixed("last_activity", "Last activity");

impl Alert {
    /// Says all that is known of the alert, for a reader who has nothing else.
    pub(crate) fn describe(&self, zone: &TimeZone) -> String {
        let [since, until] = [self.since, self.until].map(|time| {
            let time = time.map(|time| time.to_zoned_datetime(zone.clone()));
            time.map(|time| time.strftime("%F %R %Z").to_string()).unwrap_or_default()
        });
        let origin = &self.origin;
        let project = self.project().map(|project| format!(" in {project}")).unwrap_or_default();
        let (file, why) = self.fault.as_ref().map_or(("", ""), |fault| (&fault.file, &fault.why));
        match (self.kind, &self.weakening) {
            (AlertKind::Weakened, None) => format!("{origin} is weakened."),
            (AlertKind::Weakened, Some(weakening)) => {
                format!("{origin} is weakened{project}: {}.", weakening.sentence)
            }
            (AlertKind::SkippedSettings, _) => {
                format!("On {origin}, Claude Code skips all of {file}{project}, as {why}.")
            }
            (AlertKind::Damaged, _) => format!("The upload {file} of {origin} is damaged: {why}."),
            (AlertKind::NoManagedPolicy, _) => format!("{origin} has no managed policy."),
            (AlertKind::Gap, _) => format!(
                "No upload of {origin} covers {since} to {until}. \
             Collect there again with an earlier --since."
            ),
            (AlertKind::Silent, _) => format!("{origin} has sent nothing new since {since}."),
        }
    }
}

impl Report {
    /// Returns the lines of a feed for the alerts of the run with this number and time.
    pub(crate) fn of_alerts(alerts: &[Alert], run: i64, time: Timestamp) -> Report {
        let table = Table::of("alerts", "", alerts)
            .data("kind", |alert| alert.kind.name())
            .data("run", |_| run.unsigned_abs())
            .data("time", |alert| {
                Cell::Time(alert.weakening.as_ref().map_or(time, |seen| seen.time))
            })
            .data("severity", |alert| alert.kind.severity().name())
            .data("origin", |alert| &alert.origin)
            .data("message", |alert| alert.describe(&TimeZone::UTC))
            .data("project", Alert::project)
            .data("guard", |alert| Some(<&str>::from(alert.weakening.as_ref()?.kind)))
            .data("change", |alert| Some(&alert.weakening.as_ref()?.what))
            .data("since", |alert| alert.since.map(Cell::Time))
            .data("until", |alert| alert.until.map(Cell::Time))
            .data("file", |alert| Some(&alert.fault.as_ref()?.file))
            .finish();
        Report { tables: vec![table], ..Report::default() }
    }
}

/// The changes of one origin stand together.
pub(super) fn weakened(alerts: &[Alert]) -> Table {
    let mut changes = Vec::from_iter(alerts.iter().filter_map(|alert| alert.weakening.as_ref()));
    changes.order_by_key(|&change| &change.origin);
    Table::of(WEAKENED, "Guards that got weaker", &changes)
        .column(ORIGIN, |change| &change.origin)
        .column(Column::elastic("needs", "Change").wrapping(4).for_people(), |change| {
            &change.sentence
        })
        .column(Column::elastic("project", "Project"), |change| {
            change.project.clone().map(Cell::Path)
        })
        .data("guard", |change| <&str>::from(change.kind))
        .data("change", |change| &change.what)
        .data("message", |change| &change.sentence)
        .data("time", |change| Cell::Time(change.time))
        .finish()
}

pub(super) fn silent(view: &View, alerts: &[Alert], fleet: &FleetNews) -> Table {
    let origins = HashMap::from_iter(fleet.origins.iter().map(|origin| (&origin.name, origin)));
    let alerts = alerts.iter().filter(|alert| alert.kind == AlertKind::Silent);
    let rows = Vec::from_iter(alerts.map(|alert| (origins[&alert.origin], alert.since)));
    Table::of("silent_origins", "Origins that have gone silent", &rows)
        .column(ORIGIN, |(origin, _)| &origin.name)
        .column(LAST_ACTIVITY, |(origin, _)| origin.last_activity.map(Cell::Recency))
        .column(Column::fixed("why", "Why"), |(origin, _)| {
            let (what, run) = match origin.silence? {
                Silence::Missing(run) => ("no input", run),
                Silence::Unchanged(run) => ("nothing new", run),
            };
            Some(format!("{what} since the run of {}", view.days([run])[0]))
        })
        .data("since", |(_, since)| since.map(Cell::Time))
        .finish()
}

/// These still send their files, so they are not silent. But their user may have moved the
/// transcripts elsewhere.
pub(super) fn idle(view: &View, fleet: &FleetNews) -> Table {
    let idle = Vec::from_iter(fleet.origins.iter().filter(|origin| is_idle(origin, view.now)));
    Table::of("idle_origins", "Origins that still report, with no activity for over 7 days", &idle)
        .column(ORIGIN, |origin| &origin.name)
        .column(LAST_ACTIVITY, |origin| origin.last_activity.map(Cell::Recency))
        .finish()
}

fn is_idle(origin: &StoredOrigin, now: Timestamp) -> bool {
    origin.silence.is_none()
        && !origin.is_new
        && origin.last_activity.is_some_and(|last| now.duration_since(last) > IDLE)
}
