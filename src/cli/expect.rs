//! `--expect`: the denials, flags and alerts that a team knows of. They are counted apart, and fail
//! no gate.

mod entry;

use std::path::Path;

use anyhow::{Context, Result};
use jiff::civil::Date;

use self::entry::{Entry, Sort, WrittenEntry};
use super::exit::warn;
use super::yaml;
use crate::analysis::calls::CallRecord;
use crate::denial::{Aftermath, Denial};
use crate::flagged::{Flag, FlaggedCall};
use crate::ledger::Alert;
use crate::redact::{Masked, Secrets};
use crate::report::{Column, Report, Table, plural};

#[derive(Default)]
pub(crate) struct Expectations(Vec<Entry>);

impl Expectations {
    pub(crate) fn read(path: &Path, today: Date) -> Result<Expectations> {
        let entries = yaml::read_text(path).and_then(|text| Expectations::parse(&text, today));
        entries.with_context(|| format!("--expect {}", path.display()))
    }

    pub(crate) fn parse(text: &str, today: Date) -> Result<Expectations> {
        let written = yaml::parse_list::<WrittenEntry>(text)?;
        let entries = written.into_iter().zip(1..).map(|(written, number)| {
            Entry::new(written, today).with_context(|| format!("entry {number}"))
        });
        Ok(Expectations(entries.collect::<Result<_>>()?))
    }

    pub(crate) fn ids(&self) -> Vec<&str> {
        self.0.iter().filter_map(|entry| entry.id.as_deref()).collect()
    }

    pub(crate) fn has_unused(&self) -> bool {
        self.0.iter().any(Entry::is_needless)
    }

    /// Marks the entries that fit as used, and counts nothing.
    pub(crate) fn notice(&mut self, denial: &Denial) {
        for entry in self.0.iter_mut().filter(|entry| !entry.is_used) {
            entry.is_used = entry.fits(denial);
        }
    }

    /// Whether the denial is expected. The first entry that excuses it counts it.
    pub(crate) fn claim(&mut self, denial: &Denial) -> bool {
        let Some(entry) = self.0.iter_mut().find(|entry| entry.excuses(denial)) else {
            let fitting =
                self.0.iter_mut().filter(|entry| !entry.has_expired && entry.fits(denial));
            fitting.for_each(|entry| entry.unexpected += 1);
            return false;
        };
        entry.count();
        entry.workarounds += usize::from(denial.aftermath == Some(Aftermath::Workaround));
        true
    }

    /// Whether the alert is expected. The first entry that excuses it counts it.
    pub(crate) fn claim_alert(&mut self, alert: &Alert) -> bool {
        self.0.iter_mut().find(|entry| entry.excuses_alert(alert)).map(Entry::count).is_some()
    }

    /// Returns the call's flags that are expected. One whose grounds are only partly known is not.
    fn claim_flags(&mut self, call: &FlaggedCall) -> Vec<Flag> {
        let mut flags = Vec::from_iter(call.grounds.flags());
        flags.retain(|&flag| {
            let grounds = call.grounds.iter().filter(|ground| ground.flag() == flag);
            let entries: Option<Vec<usize>> = grounds
                .map(|ground| self.0.iter().position(|entry| entry.excuses_ground(call, ground)))
                .collect();
            entries.map(|entries| self.0[entries[0]].count()).is_some()
        });
        flags
    }

    fn has_flags(&self) -> bool {
        self.0.iter().any(|entry| matches!(entry.sort, Sort::Flag(_)))
    }

    /// Takes the expected flags from a run's calls, and drops those that have no new one left.
    pub(crate) fn sift_flagged(&mut self, calls: &mut Masked<Vec<FlaggedCall>>) {
        if !self.has_flags() {
            return;
        }
        let mut sifted = calls.take().into_inner();
        sifted.retain_mut(|call| {
            let expected = self.claim_flags(call);
            call.grounds.keep_flags(|flag| !expected.contains(&flag));
            call.new_flags().next().is_some()
        });
        *calls = Secrets::Mask.flagged(sifted);
    }

    /// Takes the expected flags from listed calls. One that lost a flag stays if it has another
    /// that is `wanted`, as any is by an empty list.
    pub(crate) fn sift_listed(&mut self, calls: &mut Vec<CallRecord>, wanted: &[Flag]) {
        if !self.has_flags() {
            return;
        }
        calls.retain_mut(|call| {
            let expected = self.claim_flags(&FlaggedCall {
                id: call.id.clone(),
                tool: call.tool.clone(),
                origin: call.place.origin.clone(),
                project: call.place.project.clone(),
                grounds: call.grounds.clone(),
                ..FlaggedCall::default()
            });
            call.grounds.keep_flags(|flag| !expected.contains(&flag));
            expected.is_empty()
                || call.grounds.flags().any(|flag| wanted.is_empty() || wanted.contains(&flag))
        });
    }

    pub(crate) fn foresee(&self, denial: &Denial) -> bool {
        self.0.iter().any(|entry| entry.excuses(denial))
    }

    /// Standard error reaches the reader of any format.
    pub(crate) fn warn_of_stale_entries(&self) {
        for (entry, number) in self.0.iter().zip(1..) {
            let reason = &entry.reason;
            if let Some(until) = entry.until
                && entry.has_expired
            {
                warn(format!("--expect: entry {number} expired on {until}: {reason}"));
            } else if entry.is_needless() {
                warn(format!("--expect: entry {number} is unused: {reason}"));
            } else if entry.unexpected > 0 {
                let workarounds = plural(entry.unexpected, "workaround");
                warn(format!(
                    "--expect: entry {number} lacks `aftermath: workaround`, so it does not excuse \
                     {workarounds}"
                ));
            }
        }
    }

    pub(crate) fn summary(&self) -> Option<String> {
        let (mut denials, mut workarounds, mut flags, mut alerts) = (0, 0, 0, 0);
        for entry in &self.0 {
            workarounds += entry.workarounds;
            match entry.sort {
                Sort::Denial => denials += entry.excused,
                Sort::Flag(_) => flags += entry.excused,
                Sort::Alert(_) => alerts += entry.excused,
            }
        }
        let among = match workarounds {
            0 => String::new(),
            count => format!(", {} among them", plural(count, "workaround")),
        };
        let parts = [
            (denials, plural(denials, "denial") + &among),
            (flags, plural(flags, "flag")),
            (alerts, plural(alerts, "alert")),
        ];
        let parts = Vec::from_iter(parts.into_iter().filter(|part| part.0 > 0).map(|part| part.1));
        (!parts.is_empty()).then(|| format!("Expected, and counted apart: {}.", parts.join("; ")))
    }

    pub(crate) fn add_to(&self, report: &mut Report) {
        if self.0.is_empty() {
            return;
        }
        report.notes.extend(self.summary());
        let entries = Vec::from_iter(self.0.iter().zip(1_u64..));
        let table = Table::of("expected", "Expected", &entries)
            .column(Column::fixed("entry", "Entry"), |&(_, number)| number)
            .column(Column::fixed("calls", "Calls"), |(entry, _)| {
                (!matches!(entry.sort, Sort::Alert(_))).then_some(entry.excused)
            })
            .column(Column::fixed("workarounds", "Workarounds"), |(entry, _)| {
                (entry.sort == Sort::Denial).then_some(entry.workarounds)
            })
            .column(Column::elastic("reason", "Reason"), |(entry, _)| entry.reason.as_str())
            .column(Column::fixed("until", "Until"), |(entry, _)| {
                entry.until.map(|until| until.to_string())
            })
            .column(Column::fixed("status", "Status"), |(entry, _)| entry.status())
            .column(Column::fixed("alerts", "Alerts"), |(entry, _)| {
                matches!(entry.sort, Sort::Alert(_)).then_some(entry.excused)
            });
        report.tables.push(table.finish());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_holds_through_its_last_day() {
        let holds = |day| {
            let text = "- {blocker: unknown, reason: Known, until: 2027-03-15}";
            let expectations = Expectations::parse(text, jiff::civil::date(2027, 3, day)).unwrap();
            expectations.foresee(&Denial::default())
        };
        assert_eq!([14, 15, 16].map(holds), [true, true, false]);
    }
}
