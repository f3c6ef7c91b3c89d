//! The machines that need a person, which is what an audit opens with.
//!
//! A *concern* is one reason why a machine does. Machines are ordered by their worst concern, then
//! by their next, and so on. Say `pc1` is silent, `pc2` dropped a rule, and `pc3` did both:
//!
//! ```text
//! high  pc3  weakened: The deny rule Bash(rm:*) is gone; silent since 2 Jan
//! high  pc2  weakened: The deny rule Bash(rm:*) is gone
//! low   pc1  silent since 2 Jan
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use serde_json::Value;

use crate::denial::{Denial, Severity};
use crate::flagged::{Flag, FlaggedCall};
use crate::ledger::{Alert, AlertKind};
use crate::report::columns::{ID, ORIGIN};
use crate::report::{Cell, Column, Report, Table, UNKNOWN, View, is_workaround, plural};
use crate::sorting::Sorting;

/// The key of the table, which goes before a report's notes.
const NEEDS_A_PERSON: &str = "needs_a_person";
/// These are enough lines for every concern at once, in a narrow terminal.
const MAX_LINES: usize = 14;

/// The worst comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum Concern {
    Weakened,
    SkippedSettings,
    Unguarded,
    Slipped,
    Workaround,
    Damaged,
    NoManagedPolicy,
    Gap,
    Silent,
}

/// All that raised one concern on one machine.
#[derive(Default)]
struct Causes<'a> {
    alerts: Vec<&'a Alert>,
    /// Those of the calls or denials, with the one to look at last.
    ids: Vec<&'a ArcStr>,
}

struct MachineInNeed<'a> {
    origin: Option<&'a ArcStr>,
    severity: Severity,
    concerns: BTreeMap<Concern, Causes<'a>>,
}

/// The machines, the worst first.
pub(super) struct Triage<'a>(Vec<MachineInNeed<'a>>);

#[derive(Default)]
struct ByOrigin<'a>(BTreeMap<Option<&'a ArcStr>, MachineInNeed<'a>>);

impl<'a> ByOrigin<'a> {
    fn raise(
        &mut self,
        origin: Option<&'a ArcStr>,
        concern: Concern,
        severity: Severity,
    ) -> &mut Causes<'a> {
        let unseen = MachineInNeed { origin, severity, concerns: BTreeMap::new() };
        let machine = self.0.entry(origin).or_insert(unseen);
        machine.severity = machine.severity.max(severity);
        machine.concerns.entry(concern).or_default()
    }
}

impl<'a> Triage<'a> {
    pub(super) fn of(
        alerts: &'a [Alert],
        calls: &'a [FlaggedCall],
        denials: &'a [Denial],
    ) -> Triage<'a> {
        let mut machines = ByOrigin::default();
        for alert in alerts {
            let concern = match alert.kind {
                AlertKind::Weakened => Concern::Weakened,
                AlertKind::SkippedSettings => Concern::SkippedSettings,
                AlertKind::Damaged => Concern::Damaged,
                AlertKind::NoManagedPolicy => Concern::NoManagedPolicy,
                AlertKind::Gap => Concern::Gap,
                AlertKind::Silent => Concern::Silent,
            };
            machines.raise(Some(&alert.origin), concern, alert.kind.severity()).alerts.push(alert);
        }
        for call in calls {
            for flag in call.new_flags() {
                let concern = match flag {
                    Flag::Unguarded => Concern::Unguarded,
                    Flag::Slipped => Concern::Slipped,
                    _ => continue,
                };
                machines.raise(call.origin.as_ref(), concern, call.severity()).ids.push(&call.id);
            }
        }
        let mut workarounds = Vec::from_iter(denials.iter().filter(|denial| is_serious(denial)));
        workarounds.order_by_key(|denial| denial.severity());
        for denial in workarounds {
            let (origin, severity) = (denial.origin.as_ref(), denial.severity());
            machines.raise(origin, Concern::Workaround, severity).ids.push(&denial.id);
        }
        let mut machines = Vec::from_iter(machines.0.into_values());
        machines.order_by_key(|machine| Reverse(machine.weight()));
        Triage(machines)
    }

    /// Returns "2 machines need a person", unless none does.
    pub(super) fn clause(&self) -> Option<String> {
        let verb = if self.0.len() == 1 { "needs" } else { "need" };
        (!self.0.is_empty()).then(|| format!("{} {verb} a person", plural(self.0.len(), "machine")))
    }

    /// It has one row for each machine, and is never cut.
    pub(super) fn table(&self, view: &View) -> Table {
        Table::of(NEEDS_A_PERSON, "Machines that need a person", &self.0)
            .column(Column::fixed("severity", "Severity"), |machine| machine.severity.name())
            .column(ORIGIN.for_people(), |machine| machine.origin.map_or(UNKNOWN, ArcStr::as_str))
            .data(ORIGIN.key, |machine| machine.origin)
            .data("concerns", |machine| {
                let names = machine.concerns.keys().map(<&str>::from);
                Cell::Json(Box::new(Value::from_iter(names)))
            })
            .column(Column::elastic("needs", "Why").wrapping(MAX_LINES), |machine| {
                machine.why(view)
            })
            .linked_cell(|machine| {
                let ids = machine.concerns.values().flat_map(|causes| &causes.ids);
                Vec::from_iter(BTreeSet::from_iter(ids.copied().cloned()))
            })
            .column(ID, |machine| {
                machine.concerns.values().find_map(|causes| Some(view.id(causes.ids.last()?)))
            })
            .finish()
    }
}

impl Report {
    /// Returns the tables that go before the notes, and the others.
    pub(crate) fn opening(&self) -> (&[Table], &[Table]) {
        self.tables
            .split_at(self.tables.iter().take_while(|table| table.key == NEEDS_A_PERSON).count())
    }
}

fn is_serious(denial: &Denial) -> bool {
    is_workaround(denial) && denial.severity() >= Severity::Medium
}

impl MachineInNeed<'_> {
    /// Of machines with the same concerns, the one with more causes weighs more.
    fn weight(&self) -> impl Ord + use<> {
        let concerns = Vec::from_iter(self.concerns.keys().copied().map(Reverse));
        let counts = Vec::from_iter(self.concerns.values().map(Causes::count));
        (self.severity, concerns, counts)
    }

    fn why(&self, view: &View) -> String {
        let phrases = self.concerns.iter().map(|(&concern, causes)| causes.phrase(concern, view));
        Vec::from_iter(phrases).join("; ")
    }
}

impl Causes<'_> {
    fn count(&self) -> usize {
        self.alerts.len() + self.ids.len()
    }

    fn phrase(&self, concern: Concern, view: &View) -> String {
        let (count, first) = (self.count(), self.alerts.first());
        match concern {
            Concern::Weakened => {
                let worst = first.and_then(|alert| alert.weakening.as_ref());
                let worst = worst.map_or("", |weakening| &weakening.sentence);
                match count {
                    1 => format!("weakened: {worst}"),
                    _ => format!("weakened ({count} changes): {worst}"),
                }
            }
            Concern::SkippedSettings => {
                format!("Claude Code skips {}", plural(count, "settings file"))
            }
            Concern::Damaged => plural(count, "damaged upload"),
            Concern::Unguarded => format!("{} ran unguarded", plural(count, "call")),
            Concern::Slipped => format!("{} slipped past a deny rule", plural(count, "call")),
            Concern::Workaround => plural(count, "serious workaround"),
            Concern::NoManagedPolicy => "no managed policy".to_owned(),
            Concern::Gap => format!("{} between uploads", plural(count, "gap")),
            Concern::Silent => {
                let since = first.and_then(|alert| alert.since).unwrap_or(view.now);
                format!("silent since {}", view.days([since])[0])
            }
        }
    }
}
