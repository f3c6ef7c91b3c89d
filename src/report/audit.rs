//! What is new since the last audit.

mod denials;
mod totals;

use arcstr::ArcStr;
use jiff::SignedDuration;

use super::{Cell, Column, Report, Table, View, blockers, origins, plural};
use crate::ledger::{FirstSeen, PreviousRun, Silence, StoredOrigin};
pub(crate) use totals::{Totals, TotalsDetail, names};

/// An origin whose newest record is older than this is silent, though its files still arrive.
const QUIET: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A sentence names this many origins. The table has them all.
const NAMED_ORIGINS: usize = 20;

/// What an audit has learned, besides its new denials.
#[derive(Default)]
pub(crate) struct News {
    pub run: i64,
    pub previous: Option<PreviousRun>,
    /// On a ledger's first run it is empty, since every name would be in it.
    pub first_seen: Vec<FirstSeen>,
    pub origins: Vec<StoredOrigin>,
    /// Each old name with its new one.
    pub renames: Vec<(ArcStr, ArcStr)>,
    /// The origins whose managed policy has changed.
    pub new_policies: Vec<ArcStr>,
    /// Damaged inputs whose origin has since sent a good one.
    pub replaced_uploads: Vec<String>,
    pub unchanged_inputs: usize,
    /// New denials that the options leave out.
    pub held_back: usize,
}

impl News {
    pub(crate) fn origins_that_sent_nothing(&self) -> Option<String> {
        let silent = self.origins.iter().filter(|origin| origin.silence.is_some());
        Some(format!("nothing new from {}", listing("origin", silent.map(|it| &it.name))?))
    }

    /// A sentence for each kind of change in the fleet.
    fn changes(&self) -> Vec<String> {
        let is_renamed = |name| self.renames.iter().any(|(_, current)| current == name);
        let new = self.origins.iter().filter(|it| it.is_new && self.previous.is_some());
        let new = new.map(|origin| &origin.name).filter(|&name| !is_renamed(name));
        let renames = self.renames.iter().map(|(old, new)| format!("{old} is now {new}"));
        let changes = [
            ("Heard for the first time from", listing("origin", new)),
            ("Renamed", listing("origin", renames)),
            ("The managed policy changed on", listing("origin", &self.new_policies)),
            ("A good upload has replaced", listing("damaged one", &self.replaced_uploads)),
        ];
        changes
            .into_iter()
            .filter_map(|(what, names)| Some(format!("{what} {}.", names?)))
            .collect()
    }
}

/// "2 origins: pc1, pc2"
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

/// `uncut` is the same view with no limit on rows. A second audit shows nothing again, so what
/// needs a person's eye is never cut. Of the new denials, the views need only the workarounds.
pub(crate) fn audit(view: &View, uncut: &View, news: &News, totals: &Totals) -> Report {
    let (counted, uncounted): (Vec<_>, Vec<_>) =
        totals.blockers.iter().partition(|(_, total)| total.is_counted);
    let new = match counted.iter().map(|(_, total)| total.count).sum() {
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

    let read = plural(view.scan.tally.files.values().sum::<u64>() as usize, "file");
    let skipped = plural(news.unchanged_inputs, "unchanged input");
    let mut notes = vec![format!("Read {read}; skipped {skipped}. This is run {}.", news.run)];
    if !uncounted.is_empty() {
        let others = plural(uncounted.iter().map(|(_, total)| total.count).sum(), "other");
        let names: Vec<_> = uncounted.iter().map(|(blocker, _)| blocker.name()).collect();
        notes.push(format!("Listed but not counted: {others} ({}).", names.join(", ")));
    }
    if news.held_back > 0 {
        let count = news.held_back;
        notes.push(format!("Kept for a later report, as the options leave them out: {count}."));
    }
    let silent = silent_origins(view, news);
    if let Some(names) = listing("origin", silent.iter().map(|(origin, _)| &origin.name)) {
        notes.push(format!("Denials may be missing from {names} (gone silent)."));
    }
    notes.extend(news.changes());
    let topics = denials::topics(view, totals);
    if totals.topics.len() > topics.iter().map(|table| table.rows.len()).sum() {
        let run = news.run;
        notes.push(format!("For the rows cut below: `whodenied --run {run} --top 0 LEDGER`."));
    }

    let first = [
        blockers::workarounds(uncut),
        denials::comparison(news, totals),
        denials::first_seen(uncut, news, totals),
        silent_table(&silent),
    ];
    let mut origins = origins::table_of(view, &totals.origins);
    origins.notes.push("The counts are of what is new in this run.".to_owned());
    let tables = first.into_iter().chain(topics).chain([origins]);
    let tables = tables.filter(|table| !table.rows.is_empty()).collect();
    Report { headline, notes, tables, ..Report::default() }
}

/// Each with the reasons why it counts as silent.
fn silent_origins<'a>(view: &View, news: &'a News) -> Vec<(&'a StoredOrigin, String)> {
    let since = |what: &str, run| format!("{what} since the run of {}", view.days([run])[0]);
    let mut silent = Vec::new();
    for origin in &news.origins {
        let mut reasons = Vec::new();
        match origin.silence {
            Some(Silence::Missing(run)) => reasons.push(since("no input", run)),
            Some(Silence::Unchanged(run)) => reasons.push(since("nothing new", run)),
            None => {}
        }
        let is_quiet = origin.last_activity.is_some_and(|it| view.now.duration_since(it) > QUIET);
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
    let rows = silent.iter().map(|(origin, why)| {
        let last_activity = origin.last_activity.map_or(Cell::Empty, Cell::Recency);
        vec![Cell::text(&origin.name), last_activity, Cell::text(why)]
    });
    let columns = [
        Column::elastic("origin", "Origin"),
        Column::fixed("last_activity", "Last activity"),
        Column::fixed("why", "Why"),
    ];
    Table {
        rows: rows.collect(),
        ..Table::new("silent_origins", "Origins that have gone silent", columns)
    }
}
