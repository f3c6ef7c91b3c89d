//! Which denials the user asked for.

use jiff::Timestamp;
use regex::Regex;

use crate::denial::{Aftermath, Blocker, Denial};
use crate::flagged::FlaggedCall;
use crate::input::origin::names_of;
use crate::path::{self, Flavour, normalise};
use crate::redact::Secrets;
use crate::source::transcript::ToolCall;
use crate::source::{CountedCall, CountedSession, RecordedRun, Weakening};
use crate::tool::{TOOLS, Tool};

/// An empty list allows anything; otherwise one of its items must fit.
#[derive(Debug, Default, Clone)]
pub(crate) struct Selection {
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
    /// How `grep` sees the subject of a call. A denial has been masked before it is selected.
    pub secrets: Secrets,
}

impl Selection {
    pub(crate) fn is_bounded(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    pub(crate) fn allows(&self, denial: &Denial) -> bool {
        let texts = [&denial.subject, &denial.message, &denial.reason, &denial.rule, &denial.hook];
        let (project, session) = (denial.project.as_deref(), denial.session_id.as_deref());
        self.allows_call(denial.time, denial.tool.as_deref(), project, session)
            && self.allows_origin(denial.origin.as_deref())
            && (self.blockers.is_empty() || self.blockers.contains(&denial.blocker))
            && (self.aftermaths.is_empty()
                || self.aftermaths.iter().any(|&wanted| denial.aftermath == Some(wanted)))
            && self
                .grep
                .as_ref()
                .is_none_or(|grep| texts.into_iter().flatten().any(|text| grep.is_match(text)))
    }

    pub(crate) fn allows_counted(&self, call: &CountedCall) -> bool {
        let CountedSession { origin, project, session_id, .. } = &*call.setting;
        self.allows_call(call.time, Some(&call.tool), project.as_deref(), session_id.as_deref())
            && self.allows_origin(origin.as_deref())
    }

    /// `grep` sees its subject.
    pub(crate) fn allows_flagged(&self, call: &FlaggedCall) -> bool {
        let FlaggedCall { time, tool, subject, project, session_id, origin, .. } = call;
        self.allows_call(*time, Some(tool), project.as_deref(), session_id.as_deref())
            && self.allows_origin(origin.as_deref())
            && self.grep.as_ref().is_none_or(|grep| subject.iter().any(|text| grep.is_match(text)))
    }

    /// `grep` sees its hook, its error and its call's subject.
    pub(crate) fn allows_hook_run(&self, run: &RecordedRun) -> bool {
        let RecordedRun { time, tool, project, session_id, origin, hook, failed, .. } = run;
        let texts = failed.iter().flat_map(|failed| [&failed.error, &failed.subject]).chain([hook]);
        self.allows_call(*time, tool.as_deref(), project.as_deref(), session_id.as_deref())
            && self.allows_origin(origin.as_deref())
            && self.grep.as_ref().is_none_or(|grep| texts.flatten().any(|text| grep.is_match(text)))
    }

    /// A change to the whole machine is in every project. `grep` sees its sentence.
    pub(crate) fn allows_weakening(&self, weakening: &Weakening) -> bool {
        let Weakening { time, origin, project, sentence, .. } = weakening;
        self.allows_time(Some(*time))
            && self.allows_origin(Some(origin))
            && (project.is_none() || fits_any(&self.projects, project.as_deref(), holds))
            && self.grep.as_ref().is_none_or(|grep| grep.is_match(sentence))
    }

    /// For a call that is replayed, whether or not it was denied. `grep` sees its subject.
    pub(crate) fn allows_sent(&self, call: &ToolCall, origin: Option<&str>) -> bool {
        let project = call.state.project.as_deref().or(call.cwd.as_deref());
        let session = call.state.session_id.as_deref();
        self.allows_call(call.time, Some(&call.name), project, session)
            && self.allows_origin(origin)
            && self.grep.as_ref().is_none_or(|grep| {
                call.shown_subject(self.secrets).is_some_and(|text| grep.is_match(&text))
            })
    }

    /// Applies the options that any call can be selected by, its origin aside.
    fn allows_call(
        &self,
        time: Option<Timestamp>,
        tool: Option<&str>,
        project: Option<&str>,
        session: Option<&str>,
    ) -> bool {
        self.allows_time(time)
            && fits_any(&self.tools, tool, is_tool)
            && fits_any(&self.projects, project, holds)
            && fits_any(&self.sessions, session, |session, start| session.starts_with(start))
    }

    /// What has no time passes.
    pub(crate) fn allows_time(&self, time: Option<Timestamp>) -> bool {
        time.zip(self.since).is_none_or(|(time, since)| time >= since)
            && time.zip(self.until).is_none_or(|(time, until)| time <= until)
    }

    pub(crate) fn allows_origin(&self, origin: Option<&str>) -> bool {
        fits_any(&self.origins, origin, is_origin)
    }
}

/// The values of a selection that nothing has fitted so far. Each may be a typing mistake.
#[derive(Debug, Default)]
pub(crate) struct Unmatched {
    tools: Vec<String>,
    projects: Vec<String>,
    origins: Vec<String>,
}

impl Unmatched {
    /// The name of one of the client's own tools is no mistake, even if nothing called it.
    pub(crate) fn of(selection: &Selection) -> Unmatched {
        let Selection { tools, projects, origins, .. } = selection.clone();
        let mut unmatched = Unmatched { tools, projects, origins };
        for name in TOOLS.iter().flat_map(Tool::names) {
            unmatched.notice(Some(name), None, None);
        }
        unmatched
    }

    pub(crate) fn notice(
        &mut self,
        tool: Option<&str>,
        project: Option<&str>,
        origin: Option<&str>,
    ) {
        self.tools.retain(|name| !tool.is_some_and(|tool| is_tool(tool, name)));
        self.projects.retain(|part| !project.is_some_and(|project| holds(project, part)));
        self.origins.retain(|name| !origin.is_some_and(|origin| is_origin(origin, name)));
    }

    /// For a run that sees only new calls, among which a project or MCP tool may well be missing.
    pub(crate) fn excuse_idle(&mut self) {
        self.projects.clear();
        self.tools.retain(|name| !is_named(name, "mcp__*"));
    }

    /// Each value with its option.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&'static str, &String)> {
        [("--tool", &self.tools), ("--project", &self.projects), ("--origin", &self.origins)]
            .into_iter()
            .flat_map(|(option, values)| values.iter().map(move |value| (option, value)))
    }
}

/// A tool that the client has renamed goes by either name.
fn is_tool(tool: &str, name: &str) -> bool {
    is_named(tool, name)
        || Tool::named(tool).names().any(|own| !own.is_empty() && is_named(own, name))
}

fn is_origin(origin: &str, name: &str) -> bool {
    names_of(origin).any(|part| is_named(part, name))
}

fn fits_any(wanted: &[String], value: Option<&str>, fits: fn(&str, &str) -> bool) -> bool {
    wanted.is_empty() || value.is_some_and(|value| wanted.iter().any(|wanted| fits(value, wanted)))
}

/// An absolute path stands for that folder and those below it. Any other text may be anywhere in
/// the project's path. A Windows path may be typed in any case, with either slash.
fn holds(project: &str, text: &str) -> bool {
    let flavour = Flavour::of(project);
    let folder = normalise(text);
    if flavour == Flavour::Posix {
        let is_absolute = text.starts_with('/');
        return if is_absolute {
            path::below(project, &folder).is_some()
        } else {
            project.contains(text)
        };
    }
    let (project, folder) = (project.to_lowercase(), folder.to_lowercase());
    if !folder.starts_with('/') {
        return project.replace('\\', "/").contains(&folder);
    }
    let project = normalise(&project);
    let spellings = [&project, flavour.split_drive(&project).1];
    spellings.into_iter().any(|project| flavour.below(project, &folder).is_some())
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
