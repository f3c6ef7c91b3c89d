//! Which denials the user asked for.

use arcstr::ArcStr;
use jiff::Timestamp;
use regex::Regex;

use crate::denial::{Aftermath, Blocker, Denial};

/// An empty list allows anything; otherwise one of its items must fit.
#[derive(Debug, Default)]
pub struct Selection {
    pub since: Option<Timestamp>,
    /// Inclusive.
    pub until: Option<Timestamp>,
    pub blockers: Vec<Blocker>,
    pub aftermaths: Vec<Aftermath>,
    pub tools: Vec<String>,
    pub projects: Vec<String>,
    pub sessions: Vec<String>,
    pub origins: Vec<String>,
    pub grep: Option<Regex>,
}

impl Selection {
    pub fn is_bounded(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    pub fn allows(&self, denial: &Denial) -> bool {
        let any = |wanted: &[String], value: &Option<ArcStr>, fits: fn(&str, &str) -> bool| {
            wanted.is_empty()
                || value
                    .as_ref()
                    .is_some_and(|value| wanted.iter().any(|wanted| fits(value, wanted)))
        };
        let texts = [&denial.subject, &denial.message, &denial.reason, &denial.rule, &denial.hook];
        denial.time.is_none_or(|time| {
            self.since.is_none_or(|since| time >= since)
                && self.until.is_none_or(|until| time <= until)
        }) && (self.blockers.is_empty() || self.blockers.contains(&denial.blocker))
            && (self.aftermaths.is_empty()
                || denial.aftermath.is_some_and(|aftermath| self.aftermaths.contains(&aftermath)))
            && any(&self.tools, &denial.tool, is_named)
            && any(&self.projects, &denial.project, |project, part| project.contains(part))
            && any(&self.sessions, &denial.session_id, |session, start| session.starts_with(start))
            && any(&self.origins, &denial.origin, |origin, name| {
                is_named(origin, name) || origin.split('/').any(|part| is_named(part, name))
            })
            && self
                .grep
                .as_ref()
                .is_none_or(|grep| texts.into_iter().flatten().any(|text| grep.is_match(text)))
    }
}

/// Ignores case. A final `*` stands for any ending.
fn is_named(value: &str, name: &str) -> bool {
    match name.strip_suffix('*') {
        Some(start) => {
            value.get(..start.len()).is_some_and(|value| value.eq_ignore_ascii_case(start))
        }
        None => value.eq_ignore_ascii_case(name),
    }
}
