//! How a path fares: working directories, protected files, and the client's own files.

use super::decision::{Need, PartVerdict, Reason};
use super::request::Request;
use super::rule::Access;
use super::tables::names::{PROTECTED_FILES, PROTECTED_FOLDERS};
use super::touched::{Touched, without_private};
use crate::path::Place;
use crate::settings::Mode;

impl<'p> Request<'p, '_> {
    fn working_folders(&self) -> &[String] {
        self.working_folders.get_or_init(|| {
            let project = &self.policy.folders.project;
            let base = Place { cwd: project.into(), ..self.place.clone() };
            let in_settings =
                self.policy.switches.additional_directories.iter().map(String::as_str);
            let added =
                in_settings.chain(self.context.added_folders.iter().map(|folder| folder.as_str()));
            let mut folders = vec![project.clone()];
            folders.extend(added.filter_map(|folder| base.resolve(folder)));
            folders
        })
    }

    pub(super) fn is_below(&self, path: &str, folder: &str) -> bool {
        self.place.flavour.below(path, folder).is_some()
    }

    pub(super) fn is_inside(&self, path: &str) -> bool {
        let (path, mut folders) = (without_private(path), self.working_folders().iter());
        folders.any(|folder| self.is_below(path, without_private(folder)))
    }

    /// Whether removing it takes the root, one of its folders or the home.
    pub(super) fn is_vital(&self, path: &str) -> bool {
        let (_, on_drive) = self.place.flavour.split_drive(path);
        path.starts_with('/') && on_drive.matches('/').count() <= 1
            || self.is_below(&self.place.home, path)
    }

    /// Whether removing it takes a vital folder, a working directory or the shell's own.
    pub(super) fn is_critical(&self, path: &str) -> bool {
        let mut folders =
            self.working_folders().iter().map(String::as_str).chain([&*self.place.cwd]);
        self.is_vital(path)
            || folders.any(|folder| !folder.is_empty() && self.is_below(folder, path))
    }

    /// Returns the parts of a call to a file tool.
    pub(super) fn file_parts(&self) -> Vec<PartVerdict<'p>> {
        let parts: Vec<_> = self.named_paths().map(|touched| self.path_part(touched)).collect();
        if parts.is_empty() {
            vec![PartVerdict::new(Need::Call, 0..0, Reason::NotOnDisk)]
        } else {
            parts
        }
    }

    pub(super) fn path_part(&self, touched: &Touched) -> PartVerdict<'p> {
        let reason = self.path_without_rule(touched);
        let need = Need::Path(touched.access, touched.path.clone());
        let part = PartVerdict::new(need, touched.span.clone(), reason);
        if !reason.yields_to_allow_rule() || self.own_file(touched).is_some() {
            return part;
        }
        let for_tool = if self.tool.is_shell() { None } else { self.allowing_call() };
        part.unless_allowed(for_tool.or_else(|| self.allowing_path(touched)))
    }

    fn path_without_rule(&self, touched: &Touched) -> Reason {
        if let Some(reason) = self.own_file(touched).or_else(|| self.block(touched)) {
            return reason;
        }
        let (is_file_tool, edits) = (!self.tool.is_shell(), touched.access == Access::Edit);
        match self.is_inside(&touched.path) {
            false if self.policy.folders.project.is_empty() => Reason::NotOnDisk,
            _ if edits && is_protected(&touched.folded) => Reason::ProtectedPath,
            _ if edits && is_file_tool && self.mode == Mode::Plan => Reason::Plan,
            false if !edits && is_file_tool && self.has_classifier() => Reason::Mode,
            false => Reason::OutsideWorkingDir,
            true if !edits => Reason::ReadOnly,
            true if self.accepts_edits() => Reason::Mode,
            true => Reason::NoAllowRule,
        }
    }

    /// Whether it is the name that the client gives this project's folders.
    fn is_this_project(&self, name: &str) -> bool {
        let folders = &self.policy.folders;
        [&folders.project, &folders.repository].iter().any(|folder| {
            let spelled = folders.flavour.spell(folder);
            let dashed = spelled.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
            dashed.eq(name.chars())
        })
    }

    /// Returns how one of the files fares that the client keeps for the session or the project.
    fn own_file(&self, Touched { access, path, .. }: &Touched) -> Option<Reason> {
        let folders = &self.policy.folders;
        let reads = *access == Access::Read;
        let is_note = path.ends_with(".md");
        let temporary = without_private(path).strip_prefix("/tmp/claude");
        let is_free = if let Some(rest) = self.place.flavour.below(path, &folders.config) {
            match rest.split('/').collect::<Vec<_>>()[..] {
                ["projects", name, ..] if reads => self.is_this_project(name),
                ["projects", name, "memory", _, ..] => {
                    self.is_this_project(name) && !self.tool.is_shell()
                }
                ["tasks" | "teams", ..] => reads,
                ["agent-memory", ..] => reads || is_note,
                ["plans", _] if self.tool.is_shell() || !is_note => false,
                // Only the session's own plan is free, and outside plan mode it may be another's.
                ["plans", _] if self.mode != Mode::Plan && self.allowing_call().is_none() => {
                    return Some(Reason::NotOnDisk);
                }
                ["plans", _] => true,
                _ => false,
            }
        } else if let Some(rest) = temporary {
            match rest.split('/').collect::<Vec<_>>()[..] {
                [_, name, _, "scratchpad", ..] => self.is_this_project(name),
                [_, name, ..] => reads && self.is_this_project(name),
                _ => false,
            }
        } else {
            false
        };
        is_free.then_some(Reason::NeedsNoApproval)
    }
}

/// `path` is in lower case.
fn is_protected(path: &str) -> bool {
    let mut path = path.replace("/.claude/worktrees/", "/");
    if path.ends_with(".md") {
        path = path.replace("/.claude/agent-memory/", "/");
    }
    path.contains("/.config/git/")
        || path.split('/').any(|part| PROTECTED_FOLDERS.contains(&part))
        || path.rsplit('/').next().is_some_and(|name| PROTECTED_FILES.contains(&name))
}
