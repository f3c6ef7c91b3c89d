//! One entry of `--expect`, and what fits it.

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::Date;
use regex::Regex;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::denial::{Aftermath, Blocker, Denial};
use crate::flagged::{Flag, FlaggedCall, Ground};
use crate::ledger::{Alert, AlertKind};
use crate::path::normalise;
use crate::scan::Selection;

/// An entry as the file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry with a reason")]
pub(super) struct WrittenEntry {
    alert: Option<AlertKind>,
    #[serde(default, deserialize_with = "filled")]
    change: Option<String>,
    #[serde(default, deserialize_with = "filled")]
    flag: Option<String>,
    #[serde(default, deserialize_with = "filled")]
    id: Option<String>,
    #[serde(default, deserialize_with = "filled")]
    blocker: Option<Blocker>,
    #[serde(default, deserialize_with = "filled")]
    rule: Option<String>,
    #[serde(default, deserialize_with = "filled")]
    hook: Option<String>,
    #[serde(default, deserialize_with = "filled")]
    tool: Option<String>,
    #[serde(default, deserialize_with = "filled")]
    origin: Option<String>,
    #[serde(default, deserialize_with = "filled")]
    project: Option<String>,
    aftermath: Option<Aftermath>,
    reason: String,
    until: Option<String>,
}

/// A key that is left blank would otherwise count as absent, and widen its entry.
fn filled<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<T>, D::Error> {
    Option::deserialize(value)?.map(Some).ok_or_else(|| D::Error::custom("a value is empty"))
}

/// What an entry excuses. It excuses nothing of another sort.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Denial,
    Flag(Flag),
    Alert(AlertKind),
}

impl Sort {
    /// Returns the keys that narrow an entry of this sort.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Sort::Denial => {
                &["id", "blocker", "rule", "hook", "tool", "origin", "project", "aftermath"]
            }
            Sort::Flag(Flag::Unguarded) => &["flag", "id", "hook", "tool", "origin", "project"],
            Sort::Flag(Flag::Slipped | Flag::Watched) => {
                &["flag", "id", "rule", "tool", "origin", "project"]
            }
            Sort::Flag(_) => &["flag", "id", "tool", "origin", "project"],
            Sort::Alert(AlertKind::Weakened) => &["change", "origin", "project"],
            Sort::Alert(AlertKind::SkippedSettings) => &["origin", "project"],
            Sort::Alert(_) => &["origin"],
        }
    }
}

impl WrittenEntry {
    fn sort(&self) -> Result<Sort> {
        Ok(match (self.alert, &self.flag) {
            (Some(kind), _) => Sort::Alert(kind),
            (None, Some(name)) => match name.parse() {
                Ok(Flag::Workaround) => bail!("only `aftermath: workaround` excuses a workaround"),
                Ok(flag) => Sort::Flag(flag),
                Err(_) => bail!("{name} is no flag; `whodenied calls --help` lists them"),
            },
            (None, None) if self.change.is_some() => Sort::Alert(AlertKind::Weakened),
            (None, None) => Sort::Denial,
        })
    }

    /// A key that was passed over would make the entry excuse more than was meant.
    fn check(&self, sort: Sort) -> Result<()> {
        ensure!(!self.reason.trim().is_empty(), "its reason is empty");
        let keys = [
            ("change", self.change.as_deref()),
            ("flag", self.flag.as_deref()),
            ("id", self.id.as_deref()),
            ("blocker", self.blocker.map(Blocker::name)),
            ("rule", self.rule.as_deref()),
            ("hook", self.hook.as_deref()),
            ("tool", self.tool.as_deref()),
            ("origin", self.origin.as_deref()),
            ("project", self.project.as_deref()),
            ("aftermath", self.aftermath.map(Aftermath::name)),
        ];
        let given = Vec::from_iter(keys.into_iter().filter_map(|(key, text)| Some((key, text?))));
        for (key, text) in &given {
            ensure!(!text.is_empty(), "a value is empty");
            let allowed = sort.keys();
            ensure!(allowed.contains(key), "it cannot have `{key}`, only {}", allowed.join(", "));
        }
        if sort == Sort::Denial && given.is_empty() {
            bail!("it would fit every denial: give it an id, blocker, rule, origin or project");
        }
        let ends = self.until.is_some() || self.id.is_some();
        ensure!(sort == Sort::Denial || ends, "it needs an end date, such as `until: 2027-03-31`");
        Ok(())
    }
}

pub(super) struct Entry {
    pub sort: Sort,
    pub id: Option<String>,
    change: Option<Regex>,
    rule: Option<Regex>,
    hook: Option<Regex>,
    selection: Selection,
    pub reason: String,
    pub until: Option<Date>,
    pub has_expired: bool,
    /// Something fits it, though perhaps nothing of this report.
    pub is_used: bool,
    pub excused: usize,
    pub workarounds: usize,
    /// How many workarounds fit it, though it does not say that it expects any.
    pub unexpected: usize,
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

impl Entry {
    pub(super) fn new(written: WrittenEntry, today: Date) -> Result<Entry> {
        let sort = written.sort()?;
        written.check(sort)?;
        let until = written.until.map(|text| text.parse::<Date>()).transpose();
        let until = until.ok().context("`until` is not a date such as 2027-03-31")?;
        Ok(Entry {
            sort,
            id: written.id,
            change: written.change.as_deref().map(pattern).transpose()?,
            rule: written.rule.as_deref().map(pattern).transpose()?,
            hook: written.hook.as_deref().map(pattern).transpose()?,
            selection: Selection {
                blockers: Vec::from_iter(written.blocker),
                aftermaths: Vec::from_iter(written.aftermath),
                tools: Vec::from_iter(written.tool),
                origins: Vec::from_iter(written.origin),
                projects: Vec::from_iter(written.project),
                ..Selection::default()
            },
            reason: written.reason,
            until,
            has_expired: until.is_some_and(|until| until < today),
            is_used: false,
            excused: 0,
            workarounds: 0,
            unexpected: 0,
        })
    }

    /// Unlike `--project shop`, an entry for `shop` must not take in `shop-payments`.
    fn holds_in(&self, project: Option<&str>) -> bool {
        let mut folders = self.selection.projects.iter();
        folders
            .all(|folder| whole_names(project.unwrap_or_default()).contains(&whole_names(folder)))
    }

    pub(super) fn fits(&self, denial: &Denial) -> bool {
        self.sort == Sort::Denial
            && self.id.as_ref().is_none_or(|id| denial.id == *id)
            && self.selection.allows(denial)
            && self.holds_in(denial.project.as_deref())
            && matches(self.rule.as_ref(), denial.rule.as_deref())
            && matches(self.hook.as_ref(), denial.hook.as_deref())
    }

    /// To expect that a call is stopped is not to expect that the agent gets round it.
    pub(super) fn excuses(&self, denial: &Denial) -> bool {
        !self.has_expired
            && self.fits(denial)
            && (denial.aftermath != Some(Aftermath::Workaround)
                || !self.selection.aftermaths.is_empty())
    }

    pub(super) fn excuses_alert(&self, alert: &Alert) -> bool {
        let weakening = alert.weakening.as_ref();
        !self.has_expired
            && self.sort == Sort::Alert(alert.kind)
            && self.selection.allows_origin(Some(&alert.origin))
            && self.holds_in(alert.project().map(|project| project.as_str()))
            && matches(self.change.as_ref(), weakening.map(|weakening| &*weakening.what))
    }

    pub(super) fn excuses_ground(&self, call: &FlaggedCall, ground: &Ground) -> bool {
        let (rule, hook) = match ground {
            Ground::Unguarded { hook, .. } => (None, hook.as_deref()),
            Ground::Slipped { rule, .. } | Ground::Watched { rule } => (Some(&**rule), None),
            _ => (None, None),
        };
        !self.has_expired
            && self.sort == Sort::Flag(ground.flag())
            && self.id.as_ref().is_none_or(|id| call.id == *id)
            && self.selection.allows_flagged(call)
            && self.holds_in(call.project.as_deref())
            && matches(self.rule.as_ref(), rule)
            && matches(self.hook.as_ref(), hook)
    }

    pub(super) fn count(&mut self) {
        self.is_used = true;
        self.excused += 1;
    }

    /// An entry of another sort ends by itself, and is written before the night that needs it.
    pub(super) fn is_needless(&self) -> bool {
        self.sort == Sort::Denial && !self.is_used && !self.has_expired
    }

    pub(super) fn status(&self) -> &'static str {
        match (self.has_expired, self.is_used) {
            (true, _) => "expired",
            (false, false) => "unused",
            (false, true) => "in use",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_fits_the_whole_text() {
        let fits = |text| pattern("Bash(git push*)").unwrap().is_match(text);
        let rules = ["Bash(git push)", "Bash(git push:*)", "Bash(git pull)", "xBash(git push)"];
        assert_eq!(rules.map(fits), [true, true, false, false]);
    }
}
