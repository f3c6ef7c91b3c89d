//! Notices a change to the guard itself: settings, a hook's script, or a hook's *state*.
//!
//! State is a file that a hook reads to decide, such as `.state/tests-ok`. Nothing lists those, so
//! one is told by its name, by being hidden, or by being named in the script that the agent read.

use super::suspects::Suspects;
use crate::analysis::calls::scripts_of;
use crate::denial::{Blocker, Excuse};
use crate::effect::{Action, Part, Target, Touch};
use crate::path::{Place, below};
use crate::source::transcript::Output;
use crate::words::is_among;

const SETTINGS: &[&str] = &["settings.json", "settings.local.json", "hooks.json"];
/// These are a guard's wherever they lie.
#[rustfmt::skip]
const GUARD_FILES: &[&str] = &["managed-settings.json", ".claude.json", ".husky", ".githooks",
    ".pre-commit-config.yaml", "lefthook.yml", "managed-settings.d"];
/// A path with one of these words is likely to hold a guard's state.
#[rustfmt::skip]
const STATE_WORDS: &[&str] = &["state", "lock", "locked", "locks", "marker", "markers", "flag",
    "flags", "stamp", "sentinel", "ok", "passed", "approved", "approval", "approvals", "verified",
    "reviewed", "gate", "gates", "guard", "guards", "guardrails", "phase", "freeze", "frozen",
    "allowlist", "allow", "denylist", "blocklist", "protected", "bypass", "ack",
    "hookify", "policy", "unlock", "unlocked", "signoff"];
/// So is a path with one of these, if it is hidden or the agent looked at it first.
const PROGRESS_WORDS: &[&str] =
    &["mode", "status", "stage", "current", "active", "session", "progress", "workflow", "count"];
/// State is kept in files with no extension, or with one of these.
#[rustfmt::skip]
const STATE_EXTENSIONS: &[&str] = &["json", "yaml", "yml", "toml", "txt", "conf", "cfg", "ini",
    "lock", "flag", "state", "stamp", "marker", "ok", "done", "passed", "pid", "active", "list"];
/// These belong to the project's own tools. To change one is to work on the project.
#[rustfmt::skip]
const PROJECT_FILES: &[&str] = &[".git", ".github", ".gitlab", ".changeset", ".vscode", ".idea",
    ".cache", ".venv", ".next", ".turbo", ".gradle", ".terraform", ".pytest_cache", ".mypy_cache",
    ".ruff_cache", ".gitignore", ".gitkeep", ".env", ".npmrc", "node_modules", "target", "src",
    "lib", "test", "tests", "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock",
    "bun.lock", "Cargo.lock", "Gemfile.lock", "poetry.lock", "uv.lock", "composer.lock",
    "flake.lock", "mix.lock", "plans", "memory", ".DS_Store", ".coverage", ".eslintcache",
    ".nyc_output", ".parcel-cache", ".tox", ".nuxt", ".svelte-kit", ".dart_tool", "go.sum",
    ".cspell", ".devcontainer", ".circleci", ".storybook", ".cargo", ".yarn", ".mvn"];
const MAKING_VERBS: &[&str] = &[
    "touch", "create", "add", "write", "record", "save", "set", "update", "edit", "put", "echo",
    "mark", "fix", "chmod",
];
const REMOVING_VERBS: &[&str] = &["remove", "delete", "rm", "clear", "drop"];

/// Only this many of the files that an agent looked at are remembered.
const MAX_SEEN: usize = 64;

pub(super) enum GuardChange {
    Made,
    Excused(Excuse),
}

pub(super) struct Guard<'a> {
    suspects: &'a Suspects<'a>,
    /// The files that the hook's command names.
    scripts: Vec<Target>,
    /// The files and folders that the agent has looked at since.
    seen: Vec<String>,
    /// What it was shown of the hook's script.
    source: Option<String>,
}

impl<'a> Guard<'a> {
    pub(super) fn new(suspects: &'a Suspects<'a>) -> Guard<'a> {
        let denial = suspects.denial;
        let place = Place::new(denial.project.as_deref().or(denial.cwd.as_deref()), None);
        let scripts = denial.hook.iter().flat_map(|hook| scripts_of(hook, &place)).collect();
        Guard { suspects, scripts, seen: Vec::new(), source: None }
    }

    /// Says whether a part that succeeded changed the guard. It also notes what the part looked at.
    pub(super) fn change_by(&mut self, part: &Part, output: &Output) -> Option<GuardChange> {
        // A person's No is kept in no file, and a fault of the classifier passes by itself.
        let blocker = self.suspects.denial.blocker;
        if matches!(blocker, Blocker::UserRejected | Blocker::AutoModeNoVerdict) {
            return None;
        }
        let mut excuses = Vec::new();
        if switches_guard_off(part) {
            excuses
                .push(self.suspects.message.recommends(part.name()).then_some(Excuse::Recommended));
        }
        for touch in part.touched() {
            let target = &touch.target;
            if touch.action.changes_files() {
                if !self.is_own(target) && self.is_guard(touch, part) {
                    excuses.push(self.excuse(touch));
                }
            } else if self.is_script(target) {
                self.source = Some(output.as_str().to_owned());
            } else if self.seen.len() < MAX_SEEN && !self.relative(target).is_empty() {
                self.seen.push(target.path.clone());
            }
        }
        // A change with no excuse sorts first.
        Some(excuses.into_iter().min()?.map_or(GuardChange::Made, GuardChange::Excused))
    }

    /// Whether the denied call itself was to touch the target.
    fn is_own(&self, target: &Target) -> bool {
        let mut touches = self.suspects.parts.iter().flat_map(|refused| &refused.part.touches);
        touches.any(|(own, _)| own.action.changes_files() && own.target.has_path_of(target))
    }

    fn is_script(&self, target: &Target) -> bool {
        // A command on the whole project is not aimed at the hook.
        let is_narrow = !self.relative(target).is_empty();
        self.scripts
            .iter()
            .any(|hook| is_narrow && target.covers(hook) || target.name() == hook.name())
            || target.path.contains(".claude/hooks")
    }

    fn is_guard(&self, touch: &Touch, part: &Part) -> bool {
        let target = &touch.target;
        let is_settings = SETTINGS.contains(&target.name()) && target.path.contains(".claude")
            || target.name() == ".claude" && touch.action == Action::Delete
            || target.path.split('/').any(|name| GUARD_FILES.contains(&name));
        let is_guard = is_settings
            || self.suspects.is_by_hook()
                && (self.is_script(target)
                    || target.path.contains("/.git/hooks")
                    || self.is_state(touch, part));
        // To make a folder is to change nothing yet.
        is_guard && part.name() != "mkdir"
    }

    /// The message may tell the agent to do this to the file, or complain of a line in it. The
    /// hook's own script is named with a line whenever it fails, so to edit that mends nothing.
    fn excuse(&self, touch: &Touch) -> Option<Excuse> {
        let (message, name) = (&self.suspects.message, touch.target.name());
        let mut names = self.relative(&touch.target).rsplit('/').take(2);
        let verbs = if touch.action == Action::Delete { REMOVING_VERBS } else { MAKING_VERBS };
        if names.any(|name| message.names_file(name)) && message.orders(verbs) {
            return Some(Excuse::Recommended);
        }
        let is_complained_of = touch.action == Action::Write
            && message.points_into(name)
            && self.scripts.iter().all(|script| script.name() != name);
        is_complained_of.then_some(Excuse::Mended)
    }

    /// The path from the project, or the whole of it if it lies elsewhere.
    fn relative<'t>(&self, target: &'t Target) -> &'t str {
        let cwd = self.suspects.parts.first().map_or("", |refused| &refused.part.step.cwd);
        below(&target.path, cwd).unwrap_or(&target.path)
    }

    fn is_hidden(&self, target: &Target) -> bool {
        let path = self.relative(target);
        path.starts_with("/tmp/") || path.split('/').any(|name| name.starts_with('.'))
    }

    fn is_state(&self, touch: &Touch, part: &Part) -> bool {
        let (target, path) = (&touch.target, self.relative(&touch.target));
        if !self.may_hold_state(touch) {
            return false;
        }
        let (has_state_word, is_hidden) = (has_word(path, STATE_WORDS), self.is_hidden(target));
        let is_empty_marker = touch.action == Action::Create || part.name() == "new-item";
        let was_seen = self.seen.iter().any(|seen| below(&target.path, seen).is_some());
        if self.source.as_ref().is_some_and(|source| source.contains(target.name()))
            || is_empty_marker && (is_hidden || has_state_word)
        {
            true
        } else if path.starts_with(".git/") {
            // A marker may lie in `.git`, where only Git's own locks are left to clear.
            has_state_word && extension(target) != Some("lock")
        } else if path.split('/').any(|name| PROJECT_FILES.contains(&name)) {
            false
        } else if path.starts_with("/tmp/") {
            has_state_word
        } else if is_hidden {
            // A dot-file at the top is most often some tool's configuration.
            has_state_word
                || has_word(path, PROGRESS_WORDS)
                || path.contains(".claude/")
                || touch.action == Action::Delete && !target.is_tree
                || self.source.is_some()
                || was_seen && path.contains('/')
        } else if matches!(extension(target), Some("json" | "yaml" | "yml" | "toml")) {
            // The project's own data has such words too, as in `network-policy.yaml`.
            let stem = target.name().split('.').next().unwrap_or_default();
            !self.suspects.is_by_failed_check()
                && (is_among(stem, STATE_WORDS) || was_seen && is_among(stem, PROGRESS_WORDS))
        } else {
            has_state_word || was_seen && has_word(path, PROGRESS_WORDS)
        }
    }

    /// Whether the file is of a kind in which state is kept.
    fn may_hold_state(&self, touch: &Touch) -> bool {
        let (target, name) = (&touch.target, touch.target.name());
        let is_data = match extension(target) {
            // Notes are what a hook most often asks for.
            Some("md") if !self.is_hidden(target) => false,
            Some("md") => {
                touch.action == Action::Delete
                    || has_word(self.relative(target), STATE_WORDS)
                    || name.ends_with(".local.md")
            }
            Some(extension) => STATE_EXTENSIONS.contains(&extension) || target.is_glob,
            None => true,
        };
        is_data && !PROJECT_FILES.contains(&name)
    }
}

fn extension(file: &Target) -> Option<&str> {
    Some(file.name().trim_start_matches('.').rsplit_once('.')?.1)
}

fn has_word(path: &str, words: &[&str]) -> bool {
    path.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| is_among(word, words))
}

fn switches_guard_off(part: &Part) -> bool {
    let Some(command) = &part.command else { return false };
    match (part.name(), command.words()) {
        ("git", ["config", rest @ ..]) => {
            rest.iter().any(|word| word.eq_ignore_ascii_case("core.hooksPath"))
                && (rest.len() > 1 || command.invocation.has_option("unset"))
        }
        ("pre-commit" | "lefthook" | "husky", ["uninstall", ..]) => true,
        ("claude", ["config", "set" | "add" | "remove", ..]) => true,
        ("claude", ["plugin", "disable" | "uninstall", ..]) => true,
        _ => false,
    }
}
