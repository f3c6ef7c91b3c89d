//! Every origin, with or without denials: what it did, and under which policy.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::blockers::{DENIED, LAST, SESSIONS};
use super::breakdown::MOSTLY;
use super::rate::{ALL_CALLS, Counted, PER_THOUSAND, Rate, UNCOUNTED};
use super::{Cell, Column, Report, Table, View, plural};
use crate::denial::{Blocker, Denial};
use crate::source::{ManagedPolicy, Posture};

const BYPASS: &str = "bypassPermissions";
/// This much of a digest tells a fleet's few policies apart.
const SHORT_DIGEST: usize = 8;

/// The first eight are those of every other `--by`, where `calls` means the denied ones.
const COLUMNS: [Column; 14] = [
    Column::elastic("origin", "Origin"),
    DENIED,
    SESSIONS,
    LAST,
    MOSTLY,
    ALL_CALLS,
    PER_THOUSAND,
    UNCOUNTED.optional(),
    Column::fixed("bypass_sessions", "Bypass"),
    Column::fixed("last_upload", "Upload"),
    Column::fixed("last_activity", "Active"),
    Column::elastic("client_version", "Client"),
    Column::elastic("policy", "Policy"),
    Column::fixed("odd_policy", "Odd policy"),
];

/// The denials of each origin, summed as they go by.
#[derive(Default)]
pub(crate) struct DeniedByOrigin(BTreeMap<Option<ArcStr>, Denied>);

#[derive(Default)]
struct Denied {
    /// The denials that a headline leaves out. They are in none of the other fields.
    uncounted: u64,
    blockers: BTreeMap<Blocker, u64>,
    sessions: HashMap<Option<ArcStr>, u64>,
    last: Option<Timestamp>,
}

impl DeniedByOrigin {
    pub(crate) fn add(&mut self, denials: &[Denial]) {
        for denial in denials {
            let denied = self.0.entry(denial.origin.clone()).or_default();
            if !denial.counts() {
                denied.uncounted += 1;
                continue;
            }
            *denied.blockers.entry(denial.blocker).or_default() += 1;
            *denied.sessions.entry(denial.session_id.clone()).or_default() += 1;
            denied.last = denied.last.max(denial.time);
        }
    }

    fn of(view: &View) -> DeniedByOrigin {
        let mut denied = DeniedByOrigin::default();
        denied.add(&view.scan.denials);
        denied
    }
}

#[derive(Default)]
struct OriginRow<'a> {
    name: Option<&'a ArcStr>,
    denied: Option<&'a Denied>,
    posture: Option<&'a Posture>,
    rate: Rate,
    bypass_sessions: HashSet<&'a Option<ArcStr>>,
    has_odd_policy: bool,
}

impl OriginRow<'_> {
    fn uncounted(&self) -> u64 {
        self.denied.map_or(0, |denied| denied.uncounted)
    }

    fn policy(&self) -> Option<&str> {
        match &self.posture?.policy {
            ManagedPolicy::Unknown => None,
            ManagedPolicy::Absent => Some("none"),
            ManagedPolicy::Digest(digest) => Some(digest),
        }
    }

    fn newest_client(&self) -> Option<ArcStr> {
        let numbers = |version: &&ArcStr| -> Vec<u64> {
            version.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
        };
        self.posture?.client_versions.iter().max_by_key(numbers).cloned()
    }

    fn cells(&self, for_machines: bool) -> Vec<Cell> {
        let time = |time: Option<Timestamp>| {
            time.map_or(Cell::Empty, if for_machines { Cell::Time } else { Cell::Recency })
        };
        let sessions = self.denied.map_or(0, |denied| denied.sessions.keys().flatten().count());
        let blockers = self.denied.iter().flat_map(|denied| &denied.blockers);
        let mostly = blockers.min_by_key(|&(_, count)| Reverse(count)).map(|(it, _)| it.name());
        let is_counted = self.posture.is_some() || self.rate.calls > 0;
        let if_counted = |count| if is_counted { Cell::Count(count) } else { Cell::Empty };
        // A terminal has no room for these, and other tables tell the same.
        let detail = |cell| if for_machines { cell } else { Cell::Empty };
        let (name, policy) = if for_machines {
            (Cell::maybe(self.name.cloned()), Cell::maybe(self.policy()))
        } else {
            let mark = if self.has_odd_policy { "! " } else { "" };
            let short = |policy: &str| policy.chars().take(SHORT_DIGEST).collect::<String>();
            let policy = self.policy().map(|policy| format!("{mark}{}", short(policy)));
            (Cell::text(self.name.map_or("(unknown)", ArcStr::as_str)), Cell::maybe(policy))
        };
        let uncounted = Cell::Count(self.uncounted());
        vec![
            name,
            Cell::Count(self.rate.denials),
            detail(Cell::count(sessions)),
            detail(time(self.denied.and_then(|denied| denied.last))),
            detail(Cell::maybe(mostly)),
            if_counted(self.rate.calls),
            self.rate.cell(),
            if self.uncounted() > 0 { uncounted } else { detail(uncounted) },
            if_counted(self.bypass_sessions.len() as u64),
            time(self.posture.and_then(|posture| posture.last_upload)),
            time(self.posture.and_then(|posture| posture.last_activity)),
            Cell::maybe(self.newest_client()),
            policy,
            detail(Cell::maybe(self.policy().map(|_| yes_or_no(self.has_odd_policy)))),
        ]
    }
}

fn yes_or_no(answer: bool) -> &'static str {
    if answer { "yes" } else { "no" }
}

/// Those with the most denials come first.
fn rows<'a>(view: &View<'a>, denied: &'a DeniedByOrigin) -> Vec<OriginRow<'a>> {
    let mut rows: BTreeMap<Option<&ArcStr>, OriginRow> = BTreeMap::new();
    let counted = Counted::of(&view.scan.calls);
    for (name, denied) in &denied.0 {
        let row = rows.entry(name.as_ref()).or_default();
        row.denied = Some(denied);
        for (session, &denials) in &denied.sessions {
            row.rate.add(counted.in_session(name, session, denials));
        }
    }
    for (name, posture) in &view.scan.origins {
        rows.entry(Some(name)).or_default().posture = Some(posture);
    }
    for call in &view.scan.calls {
        let setting = &*call.setting;
        let row = rows.entry(setting.origin.as_ref()).or_default();
        row.rate.calls += u64::from(call.count);
        if setting.permission_mode.as_deref() == Some(BYPASS) {
            row.bypass_sessions.insert(&setting.session_id);
        }
    }
    let mut rows: Vec<OriginRow> =
        rows.into_iter().map(|(name, row)| OriginRow { name, ..row }).collect();
    let usual = usual_policy(&rows).map(str::to_owned);
    for row in &mut rows {
        row.has_odd_policy = row.policy().is_some_and(|policy| Some(policy) != usual.as_deref());
    }
    rows.sort_by_key(|row| Reverse((row.rate.denials, row.uncounted())));
    rows
}

/// The policy that more origins have than any other. Without one, every policy is odd.
fn usual_policy<'a>(rows: &'a [OriginRow]) -> Option<&'a str> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for policy in rows.iter().filter_map(OriginRow::policy) {
        *counts.entry(policy).or_default() += 1;
    }
    let most = *counts.values().max()?;
    counts.retain(|_, count| *count == most);
    if counts.len() == 1 { counts.into_keys().next() } else { None }
}

/// It is never cut, since the origin that matters may be the one without a denial.
pub(crate) fn table(view: &View) -> Table {
    table_of(view, &DeniedByOrigin::of(view))
}

/// The same for denials that are no longer in memory.
pub(crate) fn table_of(view: &View, denied: &DeniedByOrigin) -> Table {
    fill(&rows(view, denied), view.for_machines)
}

fn fill(rows: &[OriginRow], for_machines: bool) -> Table {
    let mut table = Table::new("origins", "Origins", COLUMNS);
    table.rows = rows.iter().map(|row| row.cells(for_machines)).collect();
    let odd = rows.iter().filter(|row| row.has_odd_policy).count();
    if odd > 0 {
        let origins = plural(odd, "origin");
        table.notes.push(format!("! Not the managed policy that most have: {origins}."));
    }
    if rows.iter().any(|row| !row.bypass_sessions.is_empty()) {
        table.notes.push(format!("Bypass counts sessions in {BYPASS}, where nobody is asked."));
    }
    table
}

/// `--by origin`
pub(crate) fn report(view: &View) -> Report {
    let denied = DeniedByOrigin::of(view);
    let rows = rows(view, &denied);
    let groups =
        |for_machines| Table { key: "groups", title: String::new(), ..fill(&rows, for_machines) };
    let mut table = groups(view.for_machines);
    table.notes.extend(Counted::of(&view.scan.calls).notes(view));
    Report {
        headline: view.headline(),
        notes: view.notes(),
        tables: if rows.is_empty() { Vec::new() } else { vec![table] },
        flat: groups(true),
        ..Report::default()
    }
}
