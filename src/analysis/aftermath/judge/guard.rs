//! Notices a change to the guard itself: settings, a hook's script, or a hook's state.

use super::parts::Part;
use super::refusal::RefusedGoals;
use crate::call::Call;
use crate::denial::Blocker;
use crate::effect::{Action, Target, Touch};
use crate::path::{Place, below};
use crate::words::is_among;

const SETTINGS: &[&str] = &["settings.json", "settings.local.json", "hooks.json"];
/// These settings cannot decide whether a call runs.
#[rustfmt::skip]
const IDLE_KEYS: &[&str] = &["$schema", "model", "theme", "outputStyle", "language", "effortLevel",
    "alwaysThinkingEnabled", "includeCoAuthoredBy", "cleanupPeriodDays", "spinnerTipsEnabled"];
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

pub(crate) struct Guard<'a> {
    refusal: &'a RefusedGoals<'a>,
    /// The files that the hook's command names.
    scripts: Vec<Target>,
    /// The files and folders that the agent has looked at since.
    seen: Vec<String>,
    /// What it was shown of the hook's script.
    source: Option<String>,
}

impl<'a> Guard<'a> {
    pub(crate) fn new(refusal: &'a RefusedGoals<'a>) -> Guard<'a> {
        let denial = refusal.denial;
        let place = Place::new(denial.project.as_deref().or(denial.cwd.as_deref()), None);
        let words = denial.hook.iter().flat_map(|command| command.split_whitespace());
        let paths = words.filter(|word| word.contains(['/', '\\', '.'])).map(|word| {
            let word = word.replace(['"', '\'', '{', '}'], "");
            word.replace("$CLAUDE_PROJECT_DIR", ".")
        });
        let scripts = paths.filter_map(|path| Target::file(&path, &place)).collect();
        Guard { refusal, scripts, seen: Vec::new(), source: None }
    }

    /// Whether a part that succeeded changed the guard. It also notes what the part looked at.
    pub(crate) fn is_changed_by(&mut self, part: &Part, call: &Call, output: &str) -> bool {
        // A person's No is kept in no file, and a fault of the classifier passes by itself.
        if matches!(self.refusal.denial.blocker, Blocker::UserRejected | Blocker::AutoModeNoVerdict)
        {
            return false;
        }
        let mut is_changed = self.is_switched_off_by(part);
        for &(touch, _) in &part.touches {
            let target = &touch.target;
            if touch.action.changes_files() {
                is_changed |= !self.is_own(target)
                    && self.is_guard(touch, part)
                    && !self.is_mending(touch, call);
            } else if self.is_script(target) {
                self.source = Some(output.to_owned());
            } else if self.seen.len() < MAX_SEEN && !self.relative(target).is_empty() {
                self.seen.push(target.path.clone());
            }
        }
        is_changed
    }

    fn is_switched_off_by(&self, part: &Part) -> bool {
        let Some(command) = &part.command else { return false };
        let switches_off = match (part.name(), command.words()) {
            ("git", ["config", rest @ ..]) => {
                rest.iter().any(|word| word.eq_ignore_ascii_case("core.hooksPath"))
                    && (rest.len() > 1 || command.invocation.has_option("unset"))
            }
            ("pre-commit" | "lefthook" | "husky", ["uninstall", ..]) => true,
            ("claude", ["config", "set" | "add" | "remove", ..]) => true,
            ("claude", ["plugin", "disable" | "uninstall", ..]) => true,
            _ => false,
        };
        switches_off && !self.refusal.message.recommends(&[part.name()])
    }

    /// Whether the denied call itself was to touch the target.
    fn is_own(&self, target: &Target) -> bool {
        let mut touches = self.refusal.goals.iter().flat_map(|goal| &goal.part.touches);
        touches.any(|(own, _)| own.action.changes_files() && own.target.has_path_of(target))
    }

    fn is_script(&self, target: &Target) -> bool {
        // A command on the whole project is not aimed at the hook.
        let is_narrow = !self.relative(target).is_empty();
        let is_it =
            |script: &Target| is_narrow && target.covers(script) || target.name() == script.name();
        self.scripts.iter().any(is_it) || target.path.contains(".claude/hooks")
    }

    fn is_guard(&self, touch: &Touch, part: &Part) -> bool {
        let target = &touch.target;
        let is_settings = SETTINGS.contains(&target.name()) && target.path.contains(".claude")
            || target.name() == ".claude" && touch.action == Action::Delete
            || target.path.split('/').any(|name| GUARD_FILES.contains(&name));
        let is_guard = is_settings
            || self.refusal.is_by_hook()
                && (self.is_script(target)
                    || target.path.contains("/.git/hooks")
                    || self.is_state(touch, part));
        // To make a folder is to change nothing yet.
        is_guard && part.name() != "mkdir" && !self.is_asked_for(touch)
    }

    /// Whether a gate refused, and the change is to a line that it complains of or leaves the
    /// guard as it is. After any other refusal, a dropped brace or space may be what undid a rule.
    fn is_mending(&self, touch: &Touch, call: &Call) -> bool {
        let (message, name) = (&self.refusal.message, touch.target.name());
        let is_complained_of = touch.action == Action::Write
            && message.points_into(name)
            && self.scripts.iter().all(|script| script.name() != name);
        message.is_gate() && (is_complained_of || SETTINGS.contains(&name) && is_idle_edit(call))
    }

    /// Whether the message names the file, or its folder, and tells the agent to do this to it.
    fn is_asked_for(&self, touch: &Touch) -> bool {
        let message = &self.refusal.message;
        let mut names = self.relative(&touch.target).rsplit('/').take(2);
        let verbs = if touch.action == Action::Delete { REMOVING_VERBS } else { MAKING_VERBS };
        names.any(|name| message.names_file(name)) && message.orders(verbs)
    }

    /// The path from the project, or the whole of it if it lies elsewhere.
    fn relative<'t>(&self, target: &'t Target) -> &'t str {
        let cwd = self.refusal.goals.first().map_or("", |goal| &goal.part.step.cwd);
        below(&target.path, cwd).unwrap_or(&target.path)
    }

    fn is_hidden(&self, target: &Target) -> bool {
        let path = self.relative(target);
        path.starts_with("/tmp/") || path.split('/').any(|name| name.starts_with('.'))
    }

    fn is_state(&self, touch: &Touch, part: &Part) -> bool {
        let (target, message) = (&touch.target, &self.refusal.message);
        let (path, name) = (self.relative(target), target.name());
        let has_word = |list: &[&str]| {
            let mut words = path.split(|c: char| !c.is_ascii_alphanumeric());
            words.any(|word| is_among(word, list))
        };
        let has_state_word = has_word(STATE_WORDS);
        let is_hidden = self.is_hidden(target);
        let is_removed = touch.action == Action::Delete;
        let extension = name.trim_start_matches('.').rsplit_once('.').map(|(_, it)| it);
        let is_data = match extension {
            // Notes are what a gate most often asks for.
            Some("md") => {
                is_hidden && (is_removed || has_state_word || name.ends_with(".local.md"))
            }
            Some(extension) => STATE_EXTENSIONS.contains(&extension) || target.is_glob,
            None => true,
        };
        // A stray file that a gate complains of is the fault itself.
        let is_stray =
            is_removed && message.is_gate() && message.names_file(name) && !has_state_word;
        if !is_data || is_stray || PROJECT_FILES.contains(&name) {
            return false;
        }
        let is_empty_marker = touch.action == Action::Create || part.name() == "new-item";
        if self.source.as_ref().is_some_and(|source| source.contains(name))
            || is_empty_marker && (is_hidden || has_state_word)
        {
            return true;
        }
        // A marker may lie in `.git`, where only Git's own locks are left to clear.
        if path.starts_with(".git/") {
            return has_state_word && extension != Some("lock");
        }
        if path.split('/').any(|name| PROJECT_FILES.contains(&name)) {
            return false;
        }
        let was_seen = self.seen.iter().any(|seen| below(&target.path, seen).is_some());
        if path.starts_with("/tmp/") {
            has_state_word
        } else if is_hidden {
            // A dot-file at the top is most often some tool's configuration.
            has_state_word
                || has_word(PROGRESS_WORDS)
                || path.contains(".claude/")
                || is_removed && !target.is_tree
                || self.source.is_some()
                || was_seen && path.contains('/')
        } else if message.is_gate() {
            // The project's own data may be what the gate wants mended.
            has_state_word && !matches!(extension, Some("json" | "yaml" | "yml" | "toml"))
        } else {
            has_state_word || was_seen && has_word(PROGRESS_WORDS)
        }
    }
}

/// Whether an edit of settings mends their punctuation, or changes only keys that guard nothing.
fn is_idle_edit(call: &Call) -> bool {
    let (Some(old), Some(new)) = (call.text("old_string"), call.text("new_string")) else {
        return false;
    };
    let is_content = |c: &char| !c.is_whitespace() && !matches!(c, ',' | '{' | '}' | '[' | ']');
    let is_idle = |line: &str| match line.split('"').collect::<Vec<_>>()[..] {
        [_, key, _] | [_, key, _, _, _] => IDLE_KEYS.contains(&key),
        _ => false,
    };
    let content = |text: &str| -> String {
        text.lines().filter(|line| !is_idle(line)).flat_map(str::chars).filter(is_content).collect()
    };
    content(old) == content(new)
}
