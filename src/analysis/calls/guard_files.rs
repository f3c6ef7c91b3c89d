//! The files that a project's guards are made of: the settings, and the scripts of the hooks that
//! can block.
//!
//! A settings file is known by its name, whichever project it belongs to. A script is known by the
//! hook's command: `python3 "$CLAUDE_PROJECT_DIR"/ci/vet.py 2>>vet.log` names `ci/vet.py`. Where
//! the settings are not at hand, any script in `.claude/hooks` is taken for a guard's.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::analysis::slip::{RanCall, is_script_name};
use crate::call::Call;
use crate::effect::{Action, Target, Touch};
use crate::json::Any;
use crate::path::{Place, below};
use crate::permission::{Context, script_words};
use crate::settings::{Machine, Policy, Source};
use crate::shell::line::Line;
use crate::source::transcript::ToolCall;
use crate::tool::ToolKind;

/// These lie in a `.claude` folder, or in the config folder whatever that is called.
const SETTINGS: [&str; 3] = ["settings.json", "settings.local.json", "remote-settings.json"];

/// A call that changes settings has one of these in its text. Most paths under `.claude` lead to a
/// worktree, a plan or a transcript, so the folder counts only at the end of a path.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"settings[^ /]*(json|\*|\.d)|hooks|claude(-?code)?[/\\]?([\s"'*;&|)]|$)"#)
        .expect("the pattern is valid")
});

/// Returns the files that a hook's command runs. `project` is where it starts.
pub(crate) fn scripts_of(command: &str, project: &Place) -> Vec<Target> {
    static ROOT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\([^()]*\)|\$\{[^{}]*\}|\$(env:)?\w+|%\w+%").expect("the pattern is valid")
    });
    let command = ROOT.replace_all(command, |found: &regex::Captures| match &found[0] {
        name if name.contains("HOME") || name.contains("USERPROFILE") => "~",
        name if name.contains("CONFIG_DIR") => "~/.claude",
        name if name.contains("PLUGIN_ROOT") => "~/.claude/plugins/**",
        _ => ".",
    });
    let line = Line::of(&Call::from_subject("Bash", &command.replace('\\', "/")));
    let commands = line.iter().flat_map(|line| &line.commands);
    let paths = commands.flat_map(|command| {
        // A runner that is not in the table is given its script all the same.
        let named = command.words.iter().filter(|word| is_script_name(&word.text));
        script_words(&command.words).chain(named)
    });
    let scripts = paths.filter_map(|word| Target::file(&word.text, project));
    scripts.map(|script| Target { is_glob: script.path.contains('*'), ..script }).collect()
}

pub(super) struct GuardFiles {
    pub policy: Arc<Policy>,
    project: Place,
    /// The scripts, and the places of the settings that hold here.
    files: Vec<Target>,
    /// The name of each script and of its folder, in lower case.
    script_names: Vec<String>,
}

impl GuardFiles {
    pub(super) fn of(policy: Arc<Policy>, machine: &Machine) -> GuardFiles {
        let folders = &policy.folders;
        let mut project =
            Place::new(Some(&folders.project), folders.homes.first().map(String::as_str));
        project.flavour = folders.flavour;
        let extensions =
            machine.extensions(&policy).with_hooks.iter().map(|extension| &extension.layer);
        let hooks = policy.layers.iter().chain(extensions).flat_map(|layer| &layer.file.hooks);
        let mut files = Vec::from_iter(hooks.flat_map(|hook| scripts_of(&hook.command, &project)));

        let names = files.iter().flat_map(|script| {
            below(&script.path, &folders.project).unwrap_or(&script.path).rsplit('/').take(2)
        });
        let script_names = names.map(str::to_lowercase).collect();
        let homes = [format!("{}/.claude", folders.project), folders.config.clone()];
        let settings = homes.iter().flat_map(|home| SETTINGS.map(|name| format!("{home}/{name}")));
        files.extend(settings.map(|path| Target { path, ..Target::default() }));
        GuardFiles { policy, project, files, script_names }
    }

    /// Returns the guard's file that one of the client's own tools wrote. No input is parsed.
    pub(super) fn edited_by(&self, call: &ToolCall, context: &Context) -> Option<String> {
        if call.tool.kind != ToolKind::Edit {
            return None;
        }
        let path = match call.head().subject() {
            Some(Any::Text(path)) => path.into(),
            _ => call.call().subject()?,
        };
        let place = context.cwd.as_ref().and_then(|cwd| self.project.enter(cwd));
        let file = Target::file(&path, place.as_ref().unwrap_or(&self.project))?;
        self.is_guard(&file).then_some(file.path)
    }

    /// Returns the guards' files that a shell or an MCP tool changed.
    pub(super) fn changed_by(&self, ran: &RanCall) -> Vec<String> {
        let text = ran.folded();
        if !SIGNS.is_match(text) && !self.script_names.iter().any(|word| text.contains(word)) {
            return Vec::new();
        }
        let touches = ran.analysis().steps.iter().filter_map(|step| step.touch());
        let changes = touches.filter(|touch| self.is_changed_by(touch));
        let mut paths = Vec::from_iter(changes.map(|touch| touch.target.path.clone()));
        paths.dedup();
        paths
    }

    fn is_changed_by(&self, Touch { action, target, .. }: &Touch) -> bool {
        match action {
            Action::Write | Action::SetMode => self.is_guard(target),
            Action::Delete => self.is_guard(target) || self.holds_guard(target),
            _ => false,
        }
    }

    fn is_guard(&self, target: &Target) -> bool {
        let (folder, name) = target.path.rsplit_once('/').unwrap_or(("", &target.path));
        let file = Target { is_tree: false, ..target.clone() };
        SETTINGS.contains(&name) && folder.rsplit('/').next() == Some(".claude")
            || name == "managed-settings.json" && is_system_folder(folder)
            || folder.strip_suffix("/managed-settings.d").is_some_and(is_system_folder)
            || name == "hooks.json" && folder.contains("/.claude/plugins/")
            || self.files.iter().any(|guard| file.covers(guard) || guard.covers(&file))
            || self.is_unseen_hook(&target.path)
    }

    /// To delete a whole project or home is not aimed at its guards.
    fn holds_guard(&self, target: &Target) -> bool {
        let is_narrow = [&self.project.cwd, &self.project.home]
            .iter()
            .all(|top| below(top, &target.path).is_none());
        target.name() == ".claude"
            || is_narrow && self.files.iter().any(|guard| target.covers(guard))
    }

    /// Whether a path lies in a `.claude/hooks` whose settings are not at hand.
    fn is_unseen_hook(&self, path: &str) -> bool {
        let Some((folder, inside)) = path.split_once("/.claude/hooks") else { return false };
        let policy = &self.policy;
        let source = match policy.folders.config.strip_suffix("/.claude") {
            Some(home) if home == folder => Some(Source::User),
            _ => (folder == policy.folders.project).then_some(Source::Project),
        };
        let is_at_hand = source.is_some_and(|source| {
            policy.complete || policy.layers.iter().any(|layer| layer.source == source)
        });
        let is_script = is_script_name(inside) || !inside.contains('.');
        !is_at_hand && (inside.is_empty() || inside.starts_with('/') && is_script)
    }
}

/// A copy of the managed settings anywhere else, as in a repository, guards nothing.
fn is_system_folder(folder: &str) -> bool {
    let folder = folder.to_ascii_lowercase();
    folder.ends_with("/etc/claude-code") || folder.ends_with("/claudecode")
}
