//! What earlier rows say about the session: where it started, its mode, its client.

use arcstr::ArcStr;

use super::record::Record;
use super::session::Row;
use crate::classify;
use crate::denial::{Cause, Denial};
use crate::source::{Coverage, Kind, Period, Reading};

pub struct Context<'a> {
    file: &'a str,
    pub is_stream: bool,
    pub project: Option<ArcStr>,
    pub mode: Option<ArcStr>,
    pub period: Period,
    /// The sessions met, each with its client's version. A stream can hold several runs.
    sessions: Vec<(ArcStr, Option<ArcStr>)>,
}

impl<'a> Context<'a> {
    pub fn new(file: &'a str) -> Context<'a> {
        Context {
            file,
            is_stream: false,
            project: None,
            mode: None,
            period: Period::default(),
            sessions: Vec::new(),
        }
    }

    pub fn update(&mut self, record: &Record) {
        self.is_stream |= record.is_stream();
        if let Some(cwd) =
            record.cwd.str().filter(|_| self.project.is_none() || record.subtype.is("init"))
        {
            self.project = Some(project_of(cwd, self.file).into());
        }
        if let Some(mode) =
            record.permission_mode.str().filter(|&mode| self.mode.as_deref() != Some(mode))
        {
            self.mode = Some(mode.into());
        }
        if let Some(session) = record.session_id.str().or(record.stream_session.str()) {
            let version = record.version.str().or(record.stream_version.str());
            match self.sessions.last_mut() {
                Some((last, known)) if last == session => {
                    *known = known.take().or_else(|| version.map(Into::into))
                }
                _ => self.sessions.push((session.into(), version.map(Into::into))),
            }
        }
        if self.period.0.is_none() {
            self.period.add(record.time());
        }
    }

    fn version<'s>(&'s self, record: &'s Record) -> Option<&'s str> {
        record.version.str().or_else(|| self.sessions.last()?.1.as_deref())
    }

    /// `Exit code N` came with 2.0.30. Streams of client 1.0 do not give their version.
    pub fn has_bare_failures(&self, record: &Record) -> bool {
        self.version(record)
            .map_or(self.is_stream, |version| classify::is_before(version, [2, 0, 30]))
    }

    /// Fills in where and when the row's denial happened.
    pub fn place(&self, denial: &mut Denial, row: &Row) {
        let record = row.record;
        denial.time = record.time();
        denial.project = self.project.clone();
        denial.cwd = record.cwd.text();
        denial.branch = record.git_branch.text();
        denial.session_id = self.sessions.last().map(|(session, _)| session.clone());
        denial.agent_id =
            denial.agent_id.take().or(record.agent_id.text()).or(record.stream_agent.text());
        denial.agent_type = record.agent_type.text();
        denial.permission_mode = match denial.cause {
            Some(Cause::DontAsk) => Some(arcstr::literal!("dontAsk")),
            Some(Cause::Plan) => Some(arcstr::literal!("plan")),
            _ => self.mode.clone(),
        };
        denial.client_version = self.version(record).map(Into::into);
        denial.line = Some((row.line)());
    }

    pub fn finish(self, reading: &mut Reading) {
        let kind = if self.is_stream { Kind::Stream } else { Kind::Transcript };
        reading.kind = Some(kind);
        reading.period.join(self.period);
        reading.project = self.project;
        reading.coverage.extend(self.sessions.into_iter().map(|(session, version)| Coverage {
            kind,
            session,
            version,
        }));
    }
}

/// A subagent can start below its session's folder. The file's own folder is named after the latter.
fn project_of<'a>(first_cwd: &'a str, file: &str) -> &'a str {
    let names = |folder: &str, name: &str| {
        folder.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).eq(name.chars())
    };
    let above = first_cwd.rmatch_indices(['/', '\\']).map(|(end, _)| &first_cwd[..end]);
    let name = file.rsplit('/').take_while(|&part| part != "projects").last().unwrap_or_default();
    std::iter::once(first_cwd)
        .chain(above)
        .find(|folder| !folder.is_empty() && names(folder, name))
        .unwrap_or(first_cwd)
}
