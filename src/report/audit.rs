//! The morning report: the machines that need a person, and then all that is new since the last
//! audit.

mod alerts;
mod flagged;
mod names;
mod triage;

use std::collections::BTreeSet;

use arcstr::ArcStr;

pub(crate) use self::names::names;
use self::names::{ANSWERS, Names};
use self::triage::Triage;
use super::blockers::TopicTables;
use super::columns::{BAR, BLOCKER};
use super::lapses::Lapses;
use super::leads::WORKAROUNDS;
use super::overview::About;
use super::view::uncounted_note;
use super::{Audience, Cell, Column, Report, Table, Totals, View, origins, plural};
use crate::denial::Blocker;
use crate::ledger::{Alert, AlertKind, FirstSeen, FleetNews, PreviousRun};

/// A sentence names this many origins. The table has them all.
const NAMED_ORIGINS: usize = 20;

/// What an audit has learned, besides its new denials.
#[derive(Default)]
pub(crate) struct News {
    pub run: i64,
    /// The arguments with which another command reads what this run showed, quoted for a shell.
    pub same_rows: String,
    pub previous: Option<PreviousRun>,
    pub names: Names,
    /// On a ledger's first run it is empty, since every name would be in it.
    pub first_seen: Vec<FirstSeen>,
    pub fleet: FleetNews,
    /// Those that `--expect` does not excuse, the worst first.
    pub alerts: Vec<Alert>,
    /// Whether the format has room for a list of every flagged call.
    pub lists_calls: bool,
    pub unchanged_inputs: usize,
    /// New denials that the options leave out.
    pub held_back: usize,
}

impl News {
    /// Returns the ids that a report with `top` rows to a table quotes, besides the workarounds.
    pub(crate) fn quoted_ids<'a>(&'a self, totals: &'a Totals, top: usize) -> Vec<&'a str> {
        let firsts = self.first_seen.iter().map(|name| self.names.first_id(name));
        totals.quoted_ids(top).chain(firsts).map(ArcStr::as_str).collect()
    }

    pub(crate) fn alerts_of(&self, kind: AlertKind) -> impl Iterator<Item = &Alert> {
        self.alerts.iter().filter(move |alert| alert.kind == kind)
    }

    /// Returns "2 origins: pc1, pc2", if any has such an alert.
    pub(crate) fn origins_with(&self, kind: AlertKind) -> Option<String> {
        listing("origin", BTreeSet::from_iter(self.alerts_of(kind).map(|alert| &alert.origin)))
    }

    /// Returns a sentence for each kind of change in the fleet.
    fn changes(&self) -> Vec<String> {
        let new =
            self.fleet.origins.iter().filter(|origin| origin.is_new && self.previous.is_some());
        let new = new.map(|origin| &origin.name);
        let renames = self.fleet.renames.iter().map(|(old, new)| format!("{old} is now {new}"));
        let changes = [
            ("Heard for the first time from", listing("origin", new)),
            ("Renamed", listing("origin", renames)),
            ("The managed policy changed on", listing("origin", &self.fleet.new_policies)),
            ("A good upload has replaced", listing("damaged one", &self.fleet.damaged.replaced)),
        ];
        changes
            .into_iter()
            .filter_map(|(what, names)| Some(format!("{what} {}.", names?)))
            .collect()
    }
}

/// Returns "2 origins: pc1, pc2"
pub(crate) fn listing(
    noun: &str,
    names: impl IntoIterator<Item = impl ToString>,
) -> Option<String> {
    let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    let count = names.len();
    if count == 0 {
        return None;
    }
    if count > NAMED_ORIGINS {
        names.truncate(NAMED_ORIGINS);
        names.push("…".to_owned());
    }
    Some(format!("{}: {}", plural(count, noun), names.join(", ")))
}

/// Of the new denials, the view needs only the workarounds and those of `News::quoted_ids`.
pub(crate) fn audit(view: &View, news: &News, totals: Totals) -> Report {
    let triage = Triage::of(&news.alerts, &view.scan.flagged, &view.scan.denials);
    let flagged = Vec::from_iter(view.scan.flagged.iter().filter(|call| call.stands_alone()));
    let lapses = Lapses::of(view.scan).with_skipped(&news.fleet.skipped_files);
    let mut topics = TopicTables::new(view, &totals);
    topics.shows_origins =
        view.scan.origins.len() > 1 || totals.origins.keys().flatten().count() > 1;

    // A second audit shows nothing again, so what needs a person's eye is never cut.
    let mut tables = vec![triage.table(view), alerts::weakened(&news.alerts)];
    // People find the unguarded calls among the flagged ones.
    let [unguarded, other_lapses @ ..] = lapses.tables(usize::MAX, view.id_tail);
    tables.push(unguarded.only_for(Audience::Programs));
    tables.extend(other_lapses);
    tables.extend(flagged::tables(view, news, &flagged));
    tables.extend(WORKAROUNDS.tables(&View { top: usize::MAX, ..*view }));
    tables.push(alerts::silent(view, &news.alerts, &news.fleet));
    tables.extend(
        [Audience::People, Audience::Programs].map(|reader| comparison(news, &totals, reader)),
    );
    let (names, firsts) = (&news.names, &news.first_seen);
    tables.push(names::first_seen(view, names, firsts, &topics.denials, topics.shows_origins));
    for (blocker, sum) in totals.gravest_first() {
        let table = topics.table(view, blocker, sum);
        let is_answer = ANSWERS.contains(&blocker);
        tables.push(if is_answer { table.only_for(Audience::Programs) } else { table });
    }
    tables.push(alerts::idle(view, &news.fleet));
    let origins = origins::rows(view.scan, &totals.origins);
    let mut origins = origins::table("origins", "Origins", &origins, true);
    origins.notes.push("The counts are of what is new in this run.".to_owned());
    tables.push(origins);

    let headline = headline(&totals, &triage, flagged.len(), &lapses) + &period(view, news);
    let notes = notes(view, news, &totals);
    Report { about: About::NewDenials(totals), ..Report::new(headline, notes, tables) }
}

fn headline(totals: &Totals, triage: &Triage, flagged: usize, lapses: &Lapses) -> String {
    let counted = totals.blockers().into_iter().filter(|(_, sum)| sum.is_counted);
    let count = counted.map(|(_, sum)| sum.all.count).sum();
    let (denials, calls) = (plural(count, "new denial"), plural(flagged, "new flagged call"));
    let new = match (count, flagged) {
        (0, 0) if triage.clause().is_none() => return lapses.after("No new denials".into(), true),
        (0, 0) => "no denials are new".to_owned(),
        (_, 0) => denials,
        (0, _) => calls,
        _ => format!("{denials} and {calls}"),
    };
    lapses.after(Vec::from_iter(triage.clause().into_iter().chain([new])).join("; "), false)
}

/// Returns the end of the headline.
fn period(view: &View, news: &News) -> String {
    let Some(previous) = &news.previous else {
        return ": this is the ledger's first run, so everything is new".to_owned();
    };
    let time = previous.time.to_zoned_datetime(view.timezone.clone());
    time.strftime(" since %-d %b %Y %H:%M %Z").to_string()
}

fn notes(view: &View, news: &News, totals: &Totals) -> Vec<String> {
    let read = plural(view.scan.tally.files.values().sum::<u64>() as usize, "file");
    let skipped = plural(news.unchanged_inputs, "unchanged input");
    let mut notes = vec![format!("Read {read}; skipped {skipped}. This is run {}.", news.run)];
    notes.extend(answers_note(news, totals));
    let mut blockers = totals.blockers();
    blockers.retain(|(blocker, _)| !ANSWERS.contains(blocker));
    let uncounted = blockers.iter().filter(|(_, sum)| !sum.is_counted);
    notes.extend(uncounted_note(
        &uncounted.map(|&(blocker, sum)| (blocker, sum.all.count)).collect(),
    ));
    if news.held_back > 0 {
        let count = news.held_back;
        notes.push(format!("Kept for a later report, as the options leave them out: {count}."));
    }
    if let Some(names) = news.origins_with(AlertKind::Silent) {
        notes.push(format!("Denials may be missing from {names} (gone silent)."));
    }
    notes.extend(news.changes());
    if blockers.iter().any(|(_, sum)| sum.topics().len() > view.top) {
        notes.push(format!("For the rows cut below: `whodenied --top 0 {}`.", news.same_rows));
    }
    notes
}

/// Returns the one line on people's own answers.
fn answers_note(news: &News, totals: &Totals) -> Option<String> {
    let (mut deeds, mut names) = (Vec::new(), Vec::new());
    for (blocker, sum) in totals.blockers() {
        deeds.push(match blocker {
            Blocker::UserRejected => format!("said No to {}", plural(sum.all.count, "call")),
            Blocker::DialogDeclined => {
                format!("dismissed {} (not counted)", plural(sum.all.count, "dialog"))
            }
            _ => continue,
        });
        names.push(blocker.name());
    }
    let command = format!("whodenied list --blocker {} {}", names.join(","), news.same_rows);
    (!deeds.is_empty()).then(|| format!("People {}: `{command}`.", deeds.join(" and ")))
}

/// Sets each blocker's new denials against those of the period before.
fn comparison(news: &News, totals: &Totals, reader: Audience) -> Table {
    let before = news.previous.as_ref().map(|previous| &previous.counts);
    let now = totals.blockers().into_iter();
    let mut rows: Vec<_> =
        now.map(|(blocker, sum)| (blocker, sum.all.count, &sum.all.ids[..])).collect();
    for &blocker in before.iter().flat_map(|counts| counts.keys()) {
        if rows.iter().all(|row| row.0 != blocker) {
            rows.push((blocker, 0, &[]));
        }
    }
    rows.retain(|(blocker, ..)| reader == Audience::Programs || !ANSWERS.contains(blocker));
    let largest = rows.iter().map(|&(_, new, _)| new).max().unwrap_or(0);
    Table::of("blockers", "", &rows)
        .column(BLOCKER, |(blocker, ..)| blocker.name())
        .column(Column::fixed("new", "New"), |&(_, new, _)| new)
        .column(Column::fixed("before", "Period before"), |(blocker, ..)| {
            Some(before?.get(blocker).copied().unwrap_or(0))
        })
        .column(BAR, |&(_, new, _)| Cell::bar(new, largest))
        .linked(|(.., ids)| ids.to_vec())
        .finish()
        .only_for(reader)
}
