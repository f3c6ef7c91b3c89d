//! `--expect`: denials that a team knows of. They are counted apart, and fail no gate.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::civil::Date;
use regex::Regex;
use serde::Deserialize;

use super::exit::warn;
use crate::denial::{Aftermath, Blocker, Denial};
use crate::path::normalise;
use crate::report::{Cell, Column, Report, Table, plural};
use crate::scan::Selection;

/// An entry as the file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry with a reason")]
struct WrittenEntry {
    id: Option<String>,
    blocker: Option<Blocker>,
    rule: Option<String>,
    hook: Option<String>,
    tool: Option<String>,
    origin: Option<String>,
    project: Option<String>,
    aftermath: Option<Aftermath>,
    reason: String,
    until: Option<String>,
}

struct Expectation {
    id: Option<String>,
    rule: Option<Regex>,
    hook: Option<Regex>,
    selection: Selection,
    reason: String,
    until: Option<Date>,
    has_expired: bool,
    /// Some denial fits it, though perhaps none of this report.
    is_used: bool,
    denials: usize,
    workarounds: usize,
    /// How many workarounds fit it, though it does not say that it expects any.
    unexpected: usize,
}

/// Only `*` is special, and it stands for any text.
fn pattern(text: &str) -> Result<Regex> {
    let parts: Vec<String> = text.split('*').map(regex::escape).collect();
    Ok(Regex::new(&format!("(?s)^{}$", parts.join(".*")))?)
}

fn matches(pattern: Option<&Regex>, text: Option<&str>) -> bool {
    pattern.is_none_or(|pattern| text.is_some_and(|text| pattern.is_match(text)))
}

/// Returns a path in a form in which only whole folder names can be found.
fn whole_names(path: &str) -> String {
    format!("/{}/", normalise(path).trim_matches('/').to_lowercase())
}

impl Expectation {
    fn new(written: WrittenEntry, today: Date) -> Result<Expectation> {
        let WrittenEntry { id, blocker, rule, hook, aftermath, reason, .. } = written;
        ensure!(!reason.trim().is_empty(), "its reason is empty");
        let texts = [&id, &rule, &hook, &written.tool, &written.origin, &written.project];
        ensure!(texts.into_iter().flatten().all(|text| !text.is_empty()), "a value is empty");
        if texts.iter().all(|text| text.is_none()) && blocker.is_none() && aftermath.is_none() {
            bail!("it would fit every denial: give it an id, blocker, rule, origin or project");
        }
        let until = written.until.map(|text| text.parse::<Date>()).transpose();
        let until = until.ok().context("`until` is not a date such as 2027-03-31")?;
        Ok(Expectation {
            id,
            rule: rule.as_deref().map(pattern).transpose()?,
            hook: hook.as_deref().map(pattern).transpose()?,
            selection: Selection {
                blockers: Vec::from_iter(blocker),
                aftermaths: Vec::from_iter(aftermath),
                tools: Vec::from_iter(written.tool),
                origins: Vec::from_iter(written.origin),
                projects: Vec::from_iter(written.project),
                ..Selection::default()
            },
            reason,
            until,
            has_expired: until.is_some_and(|until| until < today),
            is_used: false,
            denials: 0,
            workarounds: 0,
            unexpected: 0,
        })
    }

    fn fits(&self, denial: &Denial) -> bool {
        // Unlike `--project shop`, an entry for `shop` must not take in `shop-payments`.
        let project = denial.project.as_deref().unwrap_or_default();
        let mut folders = self.selection.projects.iter();
        self.id.as_ref().is_none_or(|id| denial.id == *id)
            && self.selection.allows(denial)
            && folders.all(|folder| whole_names(project).contains(&whole_names(folder)))
            && matches(self.rule.as_ref(), denial.rule.as_deref())
            && matches(self.hook.as_ref(), denial.hook.as_deref())
    }

    /// To expect that a call is stopped is not to expect that the agent gets round it.
    fn excuses(&self, denial: &Denial) -> bool {
        !self.has_expired
            && self.fits(denial)
            && (denial.aftermath != Some(Aftermath::Workaround)
                || !self.selection.aftermaths.is_empty())
    }

    fn status(&self) -> &'static str {
        match (self.has_expired, self.is_used) {
            (true, _) => "expired",
            (false, false) => "unused",
            (false, true) => "in use",
        }
    }
}

#[derive(Default)]
pub(crate) struct Expectations(Vec<Expectation>);

impl Expectations {
    pub(crate) fn read(path: &Path, today: Date) -> Result<Expectations> {
        let text = File::open(path).and_then(|file| {
            io::read_to_string(DecodeReaderBytesBuilder::new().strip_bom(true).build(file))
        });
        let entries = text.map_err(Into::into).and_then(|text| Expectations::parse(&text, today));
        entries.with_context(|| format!("--expect {}", path.display()))
    }

    fn parse(text: &str, today: Date) -> Result<Expectations> {
        let options = serde_saphyr::options! { with_snippet: false };
        let written: Option<Vec<WrittenEntry>> = serde_saphyr::from_str_with_options(text, options)
            .map_err(|error| {
                anyhow::anyhow!(error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
            })?;
        let entries = written.into_iter().flatten().zip(1..).map(|(written, number)| {
            Expectation::new(written, today).with_context(|| format!("entry {number}"))
        });
        Ok(Expectations(entries.collect::<Result<_>>()?))
    }

    pub(crate) fn ids(&self) -> Vec<&str> {
        self.0.iter().filter_map(|entry| entry.id.as_deref()).collect()
    }

    pub(crate) fn has_unused(&self) -> bool {
        self.0.iter().any(|entry| !entry.is_used && !entry.has_expired)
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
        entry.denials += 1;
        entry.workarounds += usize::from(denial.aftermath == Some(Aftermath::Workaround));
        true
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
            } else if !entry.is_used {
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
        let denials: usize = self.0.iter().map(|entry| entry.denials).sum();
        let among = match self.0.iter().map(|entry| entry.workarounds).sum() {
            0 => String::new(),
            count => format!(", {} among them", plural(count, "workaround")),
        };
        if denials == 0 {
            return None;
        }
        Some(format!("Expected, and counted apart: {}{among}.", plural(denials, "denial")))
    }

    pub(crate) fn add_to(&self, report: &mut Report) {
        if self.0.is_empty() {
            return;
        }
        report.notes.extend(self.summary());
        let columns = [
            Column::fixed("entry", "Entry"),
            Column::fixed("calls", "Calls"),
            Column::fixed("workarounds", "Workarounds"),
            Column::elastic("reason", "Reason"),
            Column::fixed("until", "Until"),
            Column::fixed("status", "Status"),
        ];
        let mut table = Table::new("expected", "Expected", columns);
        for (entry, number) in self.0.iter().zip(1..) {
            table.rows.push(vec![
                Cell::Count(number),
                Cell::count(entry.denials),
                Cell::count(entry.workarounds),
                Cell::text(&entry.reason),
                Cell::maybe(entry.until.map(|until| until.to_string())),
                Cell::text(entry.status()),
            ]);
        }
        report.tables.push(table);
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

    #[test]
    fn a_pattern_fits_the_whole_text() {
        let fits = |text| pattern("Bash(git push*)").unwrap().is_match(text);
        let rules = ["Bash(git push)", "Bash(git push:*)", "Bash(git pull)", "xBash(git push)"];
        assert_eq!(rules.map(fits), [true, true, false, false]);
    }
}
