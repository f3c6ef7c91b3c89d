//! How a path fares: working directories, protected files, and the client's own files.

use super::decision::{Need, PartVerdict, Reason};
use super::request::Request;
use super::rule::{Access, Rule, Scope};
use super::tables::names::{PROTECTED_FILES, PROTECTED_FOLDERS};
use super::touched::{Touched, other_name_on_macos, without_private};
use crate::path::Place;
use crate::settings::{Layer, Mode};

impl<'p> Request<'p, '_> {
    fn working_folders(&self) -> &[String] {
        self.working_folders.get_or_init(|| {
            let project = &self.policy.folders.project;
            let base = Place { cwd: project.into(), ..self.place.clone() };
            let in_settings =
                self.policy.switches.additional_directories.iter().map(String::as_str);
            let added = in_settings.chain(self.context.added_folders.iter().map(|it| it.as_str()));
            let mut folders = vec![project.clone()];
            folders.extend(added.filter_map(|folder| base.resolve(folder)));
            folders
        })
    }

    fn below<'a>(&self, path: &'a str, folder: &str) -> Option<&'a str> {
        self.place.flavour.below(path, folder)
    }

    pub(super) fn is_inside(&self, path: &str) -> bool {
        let (path, mut folders) = (without_private(path), self.working_folders().iter());
        folders.any(|folder| self.below(path, without_private(folder)).is_some())
    }

    /// Whether removing it takes the root, one of its folders, the home or a working directory.
    pub(super) fn is_critical(&self, path: &str) -> bool {
        let folders = self.working_folders().iter().map(String::as_str);
        let mut vital = folders.chain([&*self.place.home, &*self.place.cwd]);
        let (_, on_drive) = self.place.flavour.split_drive(path);
        path.starts_with('/') && on_drive.matches('/').count() <= 1
            || vital.any(|folder| !folder.is_empty() && self.below(folder, path).is_some())
    }

    /// Returns the parts of a call to a file tool.
    pub(super) fn file_parts(&self) -> Vec<PartVerdict<'p>> {
        let touched = self.touched().iter().filter(|touched| !touched.is_alternative);
        let parts: Vec<_> = touched.map(|touched| self.path_part(touched)).collect();
        if parts.is_empty() {
            vec![PartVerdict::new(Need::Call, 0..0, Reason::NotOnDisk)]
        } else {
            parts
        }
    }

    pub(super) fn path_part(&self, touched: &Touched) -> PartVerdict<'p> {
        let Touched { access, path, .. } = touched;
        let part = |cause| {
            PartVerdict::new(Need::Path(*access, path.clone()), touched.span.clone(), cause)
        };
        let (is_shell, edits) = (self.tool.is_shell(), *access == Access::Edit);
        if let Some(cause) = self.own_file(touched) {
            return part(cause);
        }
        let switches = &self.policy.switches;
        let is_inside = self.is_inside(path);
        let is_blocked =
            if edits { switches.blocks_writes_outside } else { switches.blocks_reads_outside };
        let otherwise = match (is_inside, is_shell) {
            (false, _) if self.policy.folders.project.is_empty() => Reason::NotOnDisk,
            (false, false) if is_blocked => return part(Reason::BlockedOutside),
            (false, true) if is_blocked && !edits => return part(Reason::OutsideWorkingDir),
            (_, false) if edits && self.mode == Mode::Plan => return part(Reason::Plan),
            _ if edits && is_protected(&touched.folded) => return part(Reason::ProtectedPath),
            (false, _) => Reason::OutsideWorkingDir,
            (true, _) if !edits => return part(Reason::ReadOnly),
            (true, _) if self.accepts_edits() => return part(Reason::Mode),
            (true, _) => Reason::NoAllowRule,
        };
        let for_tool = if is_shell { None } else { self.allowing_call() };
        part(otherwise).unless_allowed(for_tool.or_else(|| self.allowing_path(touched)))
    }

    fn allowing_path(&self, touched: &Touched) -> Option<(&'p Layer, &'p Rule)> {
        let is_mac = self.place.home.starts_with("/Users/");
        let other_name =
            if is_mac { other_name_on_macos(&touched.folded, &self.place) } else { None };
        self.allow_rules().find(|(layer, rule)| {
            let Scope::Path(access, pattern) = &rule.scope else { return false };
            let mut names = other_name.iter().chain([&touched.folded]);
            (*access == touched.access || *access == Access::Edit && !self.tool.is_shell())
                && !pattern.negated
                && names.any(|name| self.path_matches(pattern, Some(layer), name, |_, _| false))
        })
    }

    /// Returns how one of the files fares that the client keeps for the session or the project.
    fn own_file(&self, Touched { access, path, .. }: &Touched) -> Option<Reason> {
        let folders = &self.policy.folders;
        let is_this_project = |name: &str| {
            let to_dash = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
            [&folders.project, &folders.repository]
                .iter()
                .any(|folder| folders.flavour.spell(folder).chars().map(to_dash).eq(name.chars()))
        };
        let reads = *access == Access::Read;
        let is_note = path.ends_with(".md");
        let temporary = without_private(path).strip_prefix("/tmp/claude");
        let is_free = if let Some(rest) = self.below(path, &folders.config) {
            match rest.split('/').collect::<Vec<_>>()[..] {
                ["projects", name, ..] if reads => is_this_project(name),
                ["projects", name, "memory", _, ..] => {
                    is_this_project(name) && !self.tool.is_shell()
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
                [_, name, _, "scratchpad", ..] => is_this_project(name),
                [_, name, ..] => reads && is_this_project(name),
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
