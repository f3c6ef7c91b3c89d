//! What earlier rows say about the session: where it started, its mode, its client.

use std::sync::Arc;

use arcstr::ArcStr;

use super::record::{Attachment, Record};
use crate::classify;
use crate::denial::{Cause, Denial};
use crate::path::with_capital_drive;
use crate::source::{Coverage, FileKind, Period, Reading};
use crate::tool::Tool;

/// The state of a session, which many calls share.
#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct SessionState {
    pub session_id: Option<ArcStr>,
    pub client_version: Option<ArcStr>,
    /// The folder that the session started in.
    pub project: Option<ArcStr>,
    /// The folder that `/cd` or a worktree moved it to.
    pub moved_to: Option<ArcStr>,
    pub added_folders: Vec<ArcStr>,
    pub mode: Option<ArcStr>,
    /// The mode that it last left for one that the client did not record.
    pub left_mode: Option<ArcStr>,
}

impl SessionState {
    /// The folder of a call whose row gives none, as in a stream.
    pub(super) fn folder(&self) -> Option<ArcStr> {
        self.moved_to.clone().or_else(|| self.project.clone())
    }

    /// The folder whose settings hold for a call in `cwd`, if that is not the project. Early
    /// clients do not say that they entered a worktree, but its path shows it.
    pub(crate) fn folder_moved_to(&self, cwd: Option<&str>) -> Option<ArcStr> {
        self.moved_to.clone().or_else(|| {
            let cwd = with_capital_drive(cwd?);
            let below = cwd.strip_prefix(self.project.as_deref()?)?;
            let leads = ["/.claude/worktrees/", r"\.claude\worktrees\"];
            let worktree = leads.iter().find_map(|lead| below.strip_prefix(lead))?;
            let inside = worktree.find(['/', '\\']).map_or(0, |end| worktree.len() - end);
            Some(cwd[..cwd.len() - inside].into())
        })
    }
}

/// Keeps the state of the session up to date, row by row.
pub(crate) struct SessionTracker<'a> {
    file: &'a str,
    pub is_stream: bool,
    pub state: Arc<SessionState>,
    pub period: Period,
    /// A stream can hold several runs. These are the sessions before the current one.
    earlier_sessions: Vec<Arc<SessionState>>,
}

impl<'a> SessionTracker<'a> {
    pub(crate) fn new(file: &'a str, is_stream: bool) -> SessionTracker<'a> {
        let (state, period) = (Arc::default(), Period::default());
        SessionTracker { file, is_stream, state, period, earlier_sessions: Vec::new() }
    }

    /// Calls that hold the state keep it as it was.
    fn change(&mut self) -> &mut SessionState {
        Arc::make_mut(&mut self.state)
    }

    pub(crate) fn update(&mut self, record: &Record) {
        self.is_stream |= record.is_stream();
        self.update_folders(record);
        self.update_session(record);
        if let Some(mode) = record.permission_mode.str() {
            self.enter_mode(mode);
        } else if let Some(attachment) = record.attachment.object() {
            self.follow_reminder(attachment);
        }
        if self.period.0.is_none() {
            self.period.add(record.time());
        }
    }

    fn enter_mode(&mut self, mode: &str) {
        if self.state.mode.as_deref() != Some(mode) {
            self.change().mode = Some(mode.into());
        }
    }

    /// The client does not say which mode comes next, unless it has said so already.
    fn leave_mode(&mut self, mode: &str) {
        if self.state.mode.as_deref().is_none_or(|known| known == mode) {
            let state = self.change();
            (state.mode, state.left_mode) = (None, Some(mode.into()));
        }
    }

    /// The client tells the model when plan mode or auto mode starts and ends.
    fn follow_reminder(&mut self, reminder: &Attachment) {
        match reminder.r#type.str() {
            Some("plan_mode") => self.enter_mode("plan"),
            Some("plan_mode_exit") => self.leave_mode("plan"),
            // Plan mode can use the classifier too.
            Some("auto_mode") if self.state.mode.as_deref() == Some("plan") => {}
            Some("auto_mode") if reminder.bypass.is_true() => self.enter_mode("bypassPermissions"),
            Some("auto_mode") => self.enter_mode("auto"),
            Some("auto_mode_exit") => self.leave_mode("auto"),
            _ => {}
        }
    }

    /// Follows a call of the main agent. An approved plan ends plan mode.
    pub(crate) fn follow_success_of(&mut self, tool: &Tool) {
        match tool.name {
            "EnterPlanMode" => self.enter_mode("plan"),
            "ExitPlanMode" => self.leave_mode("plan"),
            _ => {}
        }
    }

    fn update_folders(&mut self, record: &Record) {
        if let Some(cwd) = record.cwd.str()
            && (self.state.project.is_none() || record.subtype.is("init"))
        {
            self.change().project = Some(with_capital_drive(project_of(cwd, self.file)).into());
        }
        let environment =
            record.attachment.object().and_then(|attached| attached.snapshot.object());
        if let Some(environment) = environment {
            let added = environment.additional_working_directories.items();
            self.change().added_folders = added.iter().filter_map(|folder| folder.text()).collect();
        }
        let folder =
            environment.map_or(&record.relocated_cwd, |snapshot| &snapshot.working_directory);
        if let Some(folder) = folder.text() {
            let is_project = self.state.project.as_deref() == Some(&with_capital_drive(&folder));
            self.change().moved_to = if is_project { None } else { Some(folder) };
        }
    }

    fn update_session(&mut self, record: &Record) {
        let Some(session) = record.session_id.str().or(record.stream_session.str()) else { return };
        let version = record.version.str().or(record.stream_version.str());
        if self.state.session_id.as_deref() != Some(session) {
            self.earlier_sessions.push(self.state.clone());
            let state = self.change();
            state.session_id = Some(session.into());
            state.client_version = version.map(ArcStr::from);
        } else if version.is_some() && self.state.client_version.as_deref() != version {
            self.change().client_version = version.map(ArcStr::from);
        }
    }

    /// `Exit code N` came with 2.0.30. Streams of client 1.0 do not give their version.
    pub(crate) fn has_bare_failures(&self) -> bool {
        match &self.state.client_version {
            Some(version) => classify::is_before(version, [2, 0, 30]),
            None => self.is_stream,
        }
    }

    /// Fills in where and when the denial in `record` happened.
    pub(crate) fn locate(&self, denial: &mut Denial, record: &Record, line: u64) {
        let state = &*self.state;
        denial.time = record.time();
        denial.project = state.project.clone();
        denial.cwd = record.cwd.text();
        denial.branch = record.git_branch.text();
        denial.session_id = state.session_id.clone();
        denial.agent_id =
            record.agent_id.text().or(record.stream_agent.text()).or(denial.agent_id.take());
        denial.agent_type = record.agent_type.text();
        denial.permission_mode = match denial.cause {
            Some(Cause::DontAsk) => Some(arcstr::literal!("dontAsk")),
            Some(Cause::Plan) => Some(arcstr::literal!("plan")),
            _ => state.mode.clone(),
        };
        denial.client_version = record.version.text().or_else(|| state.client_version.clone());
        denial.line = Some(line);
        denial.detail.moved_to = state.folder_moved_to(record.cwd.str());
        denial.detail.added_folders = state.added_folders.clone();
    }

    pub(crate) fn finish(self, reading: &mut Reading) {
        let kind = if self.is_stream { FileKind::Stream } else { FileKind::Transcript };
        reading.kind = Some(kind);
        reading.period.join(self.period);
        reading.project = self.state.project.clone();
        for state in self.earlier_sessions.iter().chain([&self.state]) {
            if let Some(session) = state.session_id.clone() {
                let version = state.client_version.clone();
                reading.coverage.push(Coverage { kind, session, version });
            }
        }
    }
}

/// A subagent can start below its session's folder, which the file's own folder is named after.
fn project_of<'a>(first_cwd: &'a str, file: &str) -> &'a str {
    let above = first_cwd.rmatch_indices(['/', '\\']).map(|(end, _)| &first_cwd[..end]);
    let name = file.rsplit('/').take_while(|&part| part != "projects").last().unwrap_or_default();
    std::iter::once(first_cwd)
        .chain(above)
        .find(|folder| !folder.is_empty() && is_named_after(name, folder))
        .unwrap_or(first_cwd)
}

/// The client names a project's folder `-srv-app` for `/srv/app`.
fn is_named_after(name: &str, folder: &str) -> bool {
    folder.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).eq(name.chars())
}
