//! The guards that did not hold. Each is a *lapse*, and a report opens with them: calls that ran
//! unguarded, hooks that keep failing, and settings files that the client skips.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::HashSet;

use super::action::{hook_name, subject_cell};
use super::columns::{CALL, CALLS, ID, LAST, ORIGIN};
use super::hook_failure::{UNNAMED, gist};
use super::{Cell, Column, EACH_CALL, Report, Table, plural};
use crate::analysis::hook_health::HookHealth;
use crate::denial::Severity;
use crate::flagged::Flag;
use crate::ledger::FileFault;
use crate::scan::Scan;
use crate::settings::HookEvent;
use crate::sorting::Sorting;

const UNGUARDED: &str = "unguarded";
/// Only an audit has these two.
pub(super) const WEAKENED: &str = "weakened";
pub(super) const FLAGGED_CALLS: &str = "flagged_calls";
const FAILING_HOOKS: &str = "failing_hooks";
pub(super) const SKIPPED_SETTINGS: &str = "skipped_settings";

/// A hook that guards no call is left to `rules` until it has failed so often.
const REPEATED: usize = 3;

const HOOK: Column = Column::elastic("hook", "Hook").wrapping(2).for_people();
const FAILURE: Column = Column::fixed("failure", "Failure");

/// An origin, an event, and the hook if the client named it.
type HookKey<'a> = (&'a Option<ArcStr>, &'a ArcStr, &'a Option<ArcStr>);

/// A settings file that the client skips. Only a ledger knows its origin and project.
struct Skipped<'a> {
    origin: Option<&'a ArcStr>,
    project: Option<&'a ArcStr>,
    file: &'a ArcStr,
    why: &'a str,
}

pub(super) struct Lapses<'a> {
    skipped: Vec<Skipped<'a>>,
    /// The hooks that let calls through, the one with the most first.
    open: Vec<(HookKey<'a>, HookHealth<'a>)>,
    /// The other hooks that are worth a row.
    failing: Vec<(HookKey<'a>, HookHealth<'a>)>,
    has_several_origins: bool,
}

impl Table {
    /// Whether it goes before an overview, too.
    pub(crate) fn is_of_lapses(&self) -> bool {
        [WEAKENED, UNGUARDED, FAILING_HOOKS, SKIPPED_SETTINGS, FLAGGED_CALLS].contains(&self.key)
    }
}

impl Report {
    /// Lists the calls that its table of unguarded ones counts, if it has that table.
    pub(crate) fn add_unguarded_calls(&mut self, scan: &Scan) {
        if self.tables.iter().all(|table| table.key != UNGUARDED || table.rows.is_empty()) {
            return;
        }
        let runs = scan.hook_runs.iter().filter_map(|run| {
            let failed = run.failed.as_ref()?;
            Some(((run.time, &failed.unguarded.as_ref()?.1), (run, failed)))
        });
        let mut calls = Vec::from_iter(BTreeMap::from_iter(runs));
        // Several hooks may have failed on one call.
        let mut seen = HashSet::default();
        calls.retain(|((_, id), _)| seen.insert(*id));
        let table = Table::of(EACH_CALL, "", &calls)
            .column(Column::fixed("time", "Time"), |((time, _), _)| time.map(Cell::Time))
            .column(Column::fixed("tool", "Tool"), |(_, (run, _))| run.tool.as_ref())
            .column(CALL, |(_, (_, failed))| failed.subject.as_ref())
            .column(Column::fixed("flags", "Flags"), |_| <&str>::from(Flag::Unguarded))
            .column(HOOK, |(_, (run, _))| run.hook.as_deref().unwrap_or(UNNAMED))
            .column(FAILURE, |(_, (_, failed))| failed.kind.map(<&str>::from))
            .column(Column::elastic("error", "Error"), |(_, (_, failed))| failed.error.as_ref())
            .column(Column::fixed("severity", "Severity"), |_| Severity::High.name())
            .column(ORIGIN, |(_, (run, _))| run.origin.as_ref())
            .column(Column::elastic("project", "Project"), |(_, (run, _))| run.project.as_ref())
            .column(Column::fixed("session_id", "Session"), |(_, (run, _))| run.session_id.as_ref())
            .column(ID, |((_, id), _)| Cell::Id((*id).clone(), id.len()));
        self.tables.push(table.finish());
    }
}

impl<'a> Lapses<'a> {
    pub(super) fn of(scan: &'a Scan) -> Lapses<'a> {
        let mut hooks: BTreeMap<HookKey, HookHealth> = BTreeMap::new();
        for run in scan.hook_runs.iter().filter(|run| run.failed.is_some()) {
            hooks.entry((&run.origin, &run.event, &run.hook)).or_default().add(run);
        }
        let denied = scan.denials.iter().map(|denial| &denial.origin);
        let mut origins = hooks.keys().map(|key| key.0).chain(denied);
        let first = origins.next();
        let has_several_origins = origins.any(|origin| Some(origin) != first);
        let (mut open, mut failing): (Vec<_>, Vec<_>) =
            hooks.into_iter().partition(|(_, health)| health.latest_unguarded().is_some());
        failing.retain(|((_, event, _), health)| {
            health.failures() >= REPEATED || *event == HookEvent::PreToolUse.name()
        });
        open.order_by_key(|(_, health)| Reverse(health.unguarded().len()));
        failing.order_by_key(|(_, health)| Reverse(health.failures()));
        let skipped = scan.skipped_settings.iter();
        let skipped = skipped.map(|(file, why)| Skipped { origin: None, project: None, file, why });
        Lapses { skipped: skipped.collect(), open, failing, has_several_origins }
    }

    pub(super) fn with_skipped(mut self, files: &'a [FileFault]) -> Lapses<'a> {
        self.skipped.extend(files.iter().map(|FileFault { origin, project, file, why }| Skipped {
            origin: Some(origin),
            project: project.as_ref(),
            file,
            why,
        }));
        self
    }

    /// Whether a guard on calls is among them, which outweighs any denial.
    pub(super) fn are_grave(&self) -> bool {
        !self.open.is_empty() || !self.skipped.is_empty()
    }

    /// Adds them to a headline on denials: "No denials, but 2 calls ran unguarded".
    pub(super) fn after(&self, denials: String, is_all_clear: bool) -> String {
        let calls = HashSet::from_iter(self.open.iter().flat_map(|(_, health)| health.unguarded()));
        let hooks = match self.failing.len() {
            _ if self.failing.iter().any(|(_, health)| health.failures() < REPEATED) => "failed",
            1 => "keeps failing",
            _ => "keep failing",
        };
        let skipped = self.skipped.len();
        let clauses = [
            (calls.len(), format!("{} ran unguarded", plural(calls.len(), "call"))),
            (skipped, format!("Claude Code skips {}", plural(skipped, "settings file"))),
            (self.failing.len(), format!("{} {hooks}", plural(self.failing.len(), "hook"))),
        ];
        let told = clauses.into_iter().filter(|(count, _)| *count > 0);
        match Vec::from_iter(told.map(|(_, clause)| clause)).join(" and ") {
            lapses if lapses.is_empty() => denials,
            lapses if is_all_clear => format!("{denials}, but {lapses}"),
            lapses => format!("{denials}; {lapses}"),
        }
    }

    /// `top` and `id_tail` are those of the view.
    pub(super) fn tables(&self, top: usize, id_tail: usize) -> [Table; 3] {
        [self.unguarded(top, id_tail), self.skipped_settings(top), self.failing_hooks(top)]
    }

    fn unguarded(&self, top: usize, id_tail: usize) -> Table {
        Table::top(top, UNGUARDED, "Calls that ran unguarded, as a hook failed", &self.open)
            .column(CALLS, |(_, health)| health.unguarded().len())
            .column(ORIGIN.shown_if(self.has_several_origins), |((origin, ..), _)| origin.as_ref())
            .column(HOOK, |((.., hook), _)| hook.as_deref().map_or(UNNAMED.into(), hook_name))
            .data(HOOK.key, |((.., hook), _)| hook.as_deref().unwrap_or(UNNAMED))
            .column(FAILURE, |(_, health)| health.kind().map(<&str>::from))
            .column(Column::elastic("subject", "Latest call"), |(_, health)| {
                let (run, failed) = health.latest_unguarded()?;
                let tool = run.tool.as_deref().unwrap_or_default();
                Some(failed.subject.as_ref().map_or(tool.into(), |text| subject_cell(tool, text)))
            })
            .column(LAST.optional(), |(_, health)| {
                health.latest_unguarded()?.0.time.map(Cell::Recency)
            })
            .column(ID, |(_, health)| {
                let (_, id) = health.latest_unguarded()?.1.unguarded.as_ref()?;
                Some(Cell::Id(id.clone(), id_tail.min(id.len())))
            })
            .data("error", |(_, health)| health.error().map(|error| gist(error)))
            .linked(|(_, health)| health.unguarded_ids())
            .finish()
    }

    fn failing_hooks(&self, top: usize) -> Table {
        Table::top(top, FAILING_HOOKS, "Hooks that fail", &self.failing)
            .column(Column::fixed("failures", "Times"), |(_, health)| health.failures())
            .column(ORIGIN.shown_if(self.has_several_origins), |((origin, ..), _)| origin.as_ref())
            .column(Column::fixed("event", "Event"), |((_, event, _), _)| *event)
            .column(HOOK, |((.., hook), _)| hook.as_deref().map_or(UNNAMED.into(), hook_name))
            .data(HOOK.key, |((.., hook), _)| hook.as_deref().unwrap_or(UNNAMED))
            .column(FAILURE, |(_, health)| health.kind().map(<&str>::from))
            .column(Column::elastic("error", "Error").optional(), |(_, health)| {
                health.error().map(|error| gist(error))
            })
            .column(LAST, |(_, health)| health.last_failure().map(Cell::Recency))
            .finish()
    }

    fn skipped_settings(&self, top: usize) -> Table {
        let title = "Settings that Claude Code skips, with all their rules and hooks";
        Table::top(top, SKIPPED_SETTINGS, title, &self.skipped)
            .column(ORIGIN.for_people(), |row| row.origin)
            .column(Column::elastic("file", "File"), |row| Cell::Path(row.file.clone()))
            .column(Column::elastic("problem", "Why").wrapping(3), |row| row.why)
            .data(ORIGIN.key, |row| row.origin)
            .column(Column::elastic("project", "Project"), |row| {
                row.project.cloned().map(Cell::Path)
            })
            .finish()
    }
}
