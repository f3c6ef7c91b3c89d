//! What is new since the last audit.

use std::cmp::Reverse;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;
use rayon::prelude::*;

use super::action::{action, call_cell};
use super::blockers::TopicTables;
use super::columns::{BAR, BLOCKER, CALLS, ID, ORIGIN, ORIGINS};
use super::lapses::Lapses;
use super::leads::WORKAROUNDS;
use super::overview::About;
use super::totals::DenialsById;
use super::view::uncounted_note;
use super::{Cell, Column, Report, Table, Totals, View, origins, plural};
use crate::denial::Denial;
use crate::ledger::{FirstSeen, FleetNews, PreviousRun, Silence, StoredOrigin};
use crate::tool::Tool;

/// An origin whose newest record is older than this is silent, though its files still arrive.
const QUIET: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A sentence names this many origins. The table has them all.
const NAMED_ORIGINS: usize = 20;

/// What an audit has learned, besides its new denials.
#[derive(Default)]
pub(crate) struct News {
    pub run: i64,
    pub previous: Option<PreviousRun>,
    pub names: Names,
    /// On a ledger's first run it is empty, since every name would be in it.
    pub first_seen: Vec<FirstSeen>,
    pub fleet: FleetNews,
    pub unchanged_inputs: usize,
    /// New denials that the options leave out.
    pub held_back: usize,
}

/// The rules, hooks and commands of the new denials, summed batch by batch.
#[derive(Default)]
pub(crate) struct Names(HashMap<FirstSeen, NameUse>);

#[derive(Default)]
struct NameUse {
    denials: usize,
    origins: HashSet<ArcStr>,
    first_id: ArcStr,
}

impl Names {
    pub(crate) fn add(&mut self, denials: &[Denial]) {
        let named: Vec<_> = denials.par_iter().map(|denial| (denial, names_of(denial))).collect();
        for (denial, names) in named {
            for name in names {
                let unused = NameUse { first_id: denial.id.clone(), ..NameUse::default() };
                let sum = self.0.entry(name).or_insert(unused);
                sum.denials += 1;
                sum.origins.extend(denial.origin.clone());
            }
        }
    }

    pub(crate) fn most_frequent_first(&self) -> Vec<&FirstSeen> {
        let mut names: Vec<_> = self.0.keys().collect();
        names.sort_unstable_by_key(|&name| (Reverse(self.0[name].denials), name));
        names
    }
}

/// Returns the rules, hooks and commands of these denials.
pub(crate) fn names(denials: &[Denial]) -> Vec<FirstSeen> {
    denials.par_iter().flat_map_iter(names_of).collect()
}

fn names_of(denial: &Denial) -> Vec<FirstSeen> {
    let is_shell = denial.tool.as_ref().is_some_and(|tool| Tool::named(tool).is_shell());
    let command = (is_shell && denial.subject.is_some()).then(|| action(denial));
    let names = [("rule", &denial.rule), ("hook", &denial.hook), ("command", &command)].into_iter();
    names
        .filter_map(|(kind, name)| Some(FirstSeen { kind, name: name.as_ref()?.to_string() }))
        .collect()
}

impl News {
    /// Returns the ids that a report with `top` rows to a table quotes, besides the workarounds.
    pub(crate) fn quoted_ids<'a>(&'a self, totals: &'a Totals, top: usize) -> Vec<&'a str> {
        let firsts = self.first_seen.iter().map(|name| &self.names.0[name].first_id);
        totals.quoted_ids(top).chain(firsts).map(ArcStr::as_str).collect()
    }

    pub(crate) fn origins_that_sent_nothing(&self) -> Option<String> {
        let silent = self.fleet.origins.iter().filter(|origin| origin.silence.is_some());
        Some(format!("nothing new from {}", listing("origin", silent.map(|origin| &origin.name))?))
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
            ("A good upload has replaced", listing("damaged one", &self.fleet.replaced_uploads)),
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
    let blockers = totals.blockers();
    let (counted, uncounted) = blockers.split_at(blockers.partition_point(|row| row.1.is_counted));
    let count = counted.iter().map(|(_, sum)| sum.all.count).sum();
    let new = match count {
        0 => "No new denials".to_owned(),
        count => plural(count, "new denial"),
    };
    let headline = match &news.previous {
        Some(previous) => format!(
            "{new} since {}",
            previous.time.to_zoned_datetime(view.timezone.clone()).strftime("%-d %b %Y %H:%M %Z")
        ),
        None => format!("{new}: this is the ledger's first run, so everything is new"),
    };

    let lapses = Lapses::of(view.scan);
    let headline = lapses.after(headline, count == 0 && news.previous.is_some());
    let read = plural(view.scan.tally.files.values().sum::<u64>() as usize, "file");
    let skipped = plural(news.unchanged_inputs, "unchanged input");
    let mut notes = vec![format!("Read {read}; skipped {skipped}. This is run {}.", news.run)];
    let uncounted = uncounted.iter().map(|&(blocker, sum)| (blocker, sum.all.count));
    notes.extend(uncounted_note(&uncounted.collect()));
    if news.held_back > 0 {
        let count = news.held_back;
        notes.push(format!("Kept for a later report, as the options leave them out: {count}."));
    }
    let silent = silent_origins(view, news);
    if let Some(names) = listing("origin", silent.iter().map(|(origin, _)| &origin.name)) {
        notes.push(format!("Denials may be missing from {names} (gone silent)."));
    }
    notes.extend(news.changes());
    if blockers.iter().any(|(_, sum)| sum.topics().len() > view.top) {
        let run = news.run;
        notes.push(format!("For the rows cut below: `whodenied --run {run} --top 0 LEDGER`."));
    }

    let mut topics = TopicTables::new(view, &totals);
    topics.shows_origins =
        view.scan.origins.len() > 1 || totals.origins.keys().flatten().count() > 1;
    // A second audit shows nothing again, so what needs a person's eye is never cut.
    let mut tables = Vec::from(lapses.tables(usize::MAX, view.id_tail));
    tables.extend(WORKAROUNDS.tables(&View { top: usize::MAX, ..*view }));
    tables.push(comparison(news, &totals));
    tables.push(first_seen(view, news, &topics.denials, topics.shows_origins));
    tables.push(silent_table(&silent));
    tables.extend(blockers.iter().map(|&(blocker, sum)| topics.table(view, blocker, sum)));
    let origins = origins::rows(view.scan, &totals.origins);
    let mut origins = origins::table("origins", "Origins", &origins, true);
    origins.notes.push("The counts are of what is new in this run.".to_owned());
    tables.push(origins);
    Report { about: About::NewDenials(totals), ..Report::new(headline, notes, tables) }
}

/// Sets each blocker's new denials against those of the period before.
fn comparison(news: &News, totals: &Totals) -> Table {
    let before = news.previous.as_ref().map(|previous| &previous.counts);
    let now = totals.blockers().into_iter();
    let mut rows: Vec<_> =
        now.map(|(blocker, sum)| (blocker, sum.all.count, &sum.all.ids[..])).collect();
    for &blocker in before.iter().flat_map(|counts| counts.keys()) {
        if rows.iter().all(|row| row.0 != blocker) {
            rows.push((blocker, 0, &[]));
        }
    }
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
}

fn first_seen(view: &View, news: &News, denials: &DenialsById, shows_origins: bool) -> Table {
    let rows: Vec<_> = news.first_seen.iter().map(|name| (name, &news.names.0[name])).collect();
    let first_call = Column::elastic("subject", "First call");
    Table::of("first_seen", "Seen for the first time", &rows)
        .column(CALLS, |(_, sum)| sum.denials)
        .column(ORIGINS.shown_if(shows_origins), |(_, sum)| sum.origins.len())
        .column(Column::fixed("kind", "Kind"), |(name, _)| name.kind)
        .column(Column::elastic("name", "Name"), |(name, _)| name.name.as_str())
        .column(first_call, |(_, sum)| call_cell(denials.get(&sum.first_id)))
        .column(ID, |(_, sum)| view.id(&sum.first_id))
        .finish()
}

/// Returns each with the reasons why it counts as silent.
fn silent_origins<'a>(view: &View, news: &'a News) -> Vec<(&'a StoredOrigin, String)> {
    let mut silent = Vec::new();
    for origin in &news.fleet.origins {
        let mut reasons = Vec::new();
        reasons.extend(origin.silence.as_ref().map(|silence| {
            let (what, run) = match *silence {
                Silence::Missing(run) => ("no input", run),
                Silence::Unchanged(run) => ("nothing new", run),
            };
            format!("{what} since the run of {}", view.days([run])[0])
        }));
        let is_quiet =
            origin.last_activity.is_some_and(|last| view.now.duration_since(last) > QUIET);
        if is_quiet && news.previous.is_some() {
            reasons.push("no activity for over 7 days".to_owned());
        }
        if !reasons.is_empty() {
            silent.push((origin, reasons.join("; ")));
        }
    }
    silent
}

fn silent_table(silent: &[(&StoredOrigin, String)]) -> Table {
    Table::of("silent_origins", "Origins that have gone silent", silent)
        .column(ORIGIN, |(origin, _)| &origin.name)
        .column(Column::fixed("last_activity", "Last activity"), |(origin, _)| {
            origin.last_activity.map(Cell::Recency)
        })
        .column(Column::fixed("why", "Why"), |(_, why)| why.as_str())
        .finish()
}
