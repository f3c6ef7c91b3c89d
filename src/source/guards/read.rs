//! Finds the guards in a machine's settings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;

use super::compare::{SOME_HOME, SOME_PROJECT};
use super::switches::{MODE, SWITCHES};
use super::{Comparison, FileGuards, GuardSet, Guards, HookGuard, Lock, USER_FILE, is_default};
use crate::path::normalise;
use crate::permission::{PlacedRule, grants_any_code};
use crate::settings::hooks::Hook;
use crate::settings::rule::{List, Rule, Scope, split};
use crate::settings::{HookEvent, Layer, Machine, Policy, SettingsFile, SkippedFile, Source};
use crate::tool::{Tool, ToolKind};

const MANAGED_FILES: &str = "managed-settings";

type ReadFiles = HashMap<(Source, ArcStr), FileGuards>;

/// It works out each file and each project once.
pub(crate) struct GuardReader {
    machine: Machine,
    /// The files that the copy may lack although its machine has them.
    unseen: BTreeSet<ArcStr>,
    files: ReadFiles,
    base: Arc<GuardSet>,
    projects: HashMap<ArcStr, Option<Arc<GuardSet>>>,
}

impl GuardReader {
    /// `shows_managed` and `shows_config` say that a file which is not found there was not on the
    /// machine either.
    pub(crate) fn new(machine: Machine, shows_managed: bool, shows_config: bool) -> GuardReader {
        let policy = machine.policy("");
        let has_user_file = policy.layers.iter().any(|layer| layer.source == Source::User);
        let doubts = [
            (MANAGED_FILES, shows_managed),
            (USER_FILE, shows_config || has_user_file),
            ("remote-settings", shows_config),
            ("plugin ", shows_config),
        ];
        let unseen = doubts.iter().filter(|(_, is_shown)| !is_shown).map(|&(name, _)| name.into());
        let (files, base, projects) = Default::default();
        let mut reader = GuardReader { machine, unseen: unseen.collect(), files, base, projects };
        reader.base = Arc::new(reader.set_of(&policy));
        reader
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.machine
    }

    /// Returns the machine's guards, with those of the projects whose folders it shows.
    pub(crate) fn guards<'p>(&mut self, projects: impl IntoIterator<Item = &'p ArcStr>) -> Guards {
        // Worktrees come and go, and each new one starts from the main checkout.
        let names =
            projects.into_iter().flat_map(|name| [name.clone(), self.machine.repository(name)]);
        let names = BTreeSet::from_iter(names);
        let known = names.iter().filter_map(|name| Some((name.clone(), self.project(name)?)));
        let projects = known.collect();
        Guards { machine: self.base.clone(), projects, is_disputed: false }
    }

    fn project(&mut self, name: &ArcStr) -> Option<Arc<GuardSet>> {
        if !self.projects.contains_key(name) {
            let policy = self.machine.shows_all_of(name).then(|| self.machine.policy(name));
            let own = policy.map(|policy| Arc::new(self.set_of(&policy).without(&self.base)));
            self.projects.insert(name.clone(), own);
        }
        self.projects[name].clone()
    }

    fn set_of(&mut self, policy: &Policy) -> GuardSet {
        let mut set = set_of(&self.machine, policy, &mut self.files);
        set.unread.extend(self.unseen.iter().cloned());
        set
    }
}

/// Returns a sentence for each way in which a changed policy is looser.
pub(crate) fn loosened(machine: &Machine, before: &Policy, after: &Policy) -> Vec<ArcStr> {
    let [old, new] =
        [before, after].map(|policy| set_of(machine, policy, &mut ReadFiles::default()).masked());
    let project = ArcStr::from(&before.folders.project);
    let comparison = Comparison {
        origin: &ArcStr::new(),
        config: &before.folders.config,
        project: Some(&project).filter(|folder| !folder.is_empty()),
        time: Timestamp::UNIX_EPOCH,
    };
    comparison.weakenings(&old, &new).into_iter().map(|weakening| weakening.sentence).collect()
}

/// The hooks of skills and agents are left out, as they hold only while those run.
fn set_of(machine: &Machine, policy: &Policy, files: &mut ReadFiles) -> GuardSet {
    let switches = SWITCHES.iter().filter_map(|switch| {
        let value = (switch.read)(&policy.switches).filter(|&value| value != switch.default)?;
        Some((switch.key.into(), Some(value)))
    });
    let mut set = GuardSet {
        mode: Some(policy.mode(None).to_string().into()),
        switches: switches.collect(),
        ..GuardSet::default()
    };
    let extensions = machine.extensions(policy);
    set.unread.extend(extensions.unread.iter().filter_map(|name| plugin_of(name)));
    let plugins = extensions.with_hooks.iter().map(|extension| &extension.layer);
    let plugins = plugins.filter(|layer| layer.source == Source::Plugin);
    for layer in policy.layers.iter().chain(plugins) {
        let name = name_of(layer, policy);
        let is_skipped = layer.source != Source::Policy && layer.file.why_skipped().is_some();
        if layer.file.problem.is_some() && !is_skipped {
            set.unread.insert(name);
            continue;
        }
        let key = (layer.source, layer.file.name.clone());
        let file = files.entry(key).or_insert_with(|| guards_of(layer, policy, is_skipped));
        add_file(&mut set.files, &name, file);
        let [rules, hooks] = [layer.rules_ignored, layer.hooks_ignored];
        let lock = Lock { rules: rules.map(Into::into), hooks: hooks.map(Into::into) };
        if !is_skipped && !is_default(&lock) {
            set.locks.insert(name, lock);
        }
    }
    set
}

/// A plugin has several files with hooks, which share its name.
fn add_file(files: &mut BTreeMap<ArcStr, FileGuards>, name: &ArcStr, file: &FileGuards) {
    if !is_default(file) {
        let entry = files.entry(name.clone());
        entry.and_modify(|first| first.hooks.extend(file.hooks.clone())).or_insert(file.clone());
    }
}

fn name_of(layer: &Layer, policy: &Policy) -> ArcStr {
    let path = normalise(&layer.file.name);
    match layer.source {
        Source::User => USER_FILE.into(),
        Source::Project => ".claude/settings.json".into(),
        Source::Local => {
            let own = policy.layers.iter().rfind(|other| other.source == Source::Local);
            let is_own = own.is_some_and(|own| own.file.name == layer.file.name);
            let place = if is_own { "" } else { "the main checkout's " };
            arcstr::format!("{place}.claude/settings.local.json")
        }
        Source::CommandLine => "the options".into(),
        Source::Plugin => plugin_of(&path).unwrap_or_else(|| "plugin files".into()),
        _ => {
            let start = path.rfind("/managed-settings.d/").or(path.rfind('/'));
            path[start.map_or(0, |at| at + 1)..].into()
        }
    }
}

/// Names a plugin by its id or by one of its files, whose path changes with each version.
fn plugin_of(text: &str) -> Option<ArcStr> {
    let path = normalise(text);
    let name = if let Some(id) = text.strip_prefix("plugin ") {
        id.split('@').next()
    } else if let Some((_, inside)) = path.rsplit_once("/plugins/cache/") {
        inside.split('/').nth(1)
    } else if path.ends_with("/installed_plugins.json") {
        Some("")
    } else {
        path.rsplit('/').nth(2).filter(|_| path.ends_with(".json"))
    };
    Some(arcstr::format!("plugin {}", name?))
}

fn guards_of(layer: &Layer, policy: &Policy, is_skipped: bool) -> FileGuards {
    let file: &SettingsFile = &layer.file;
    if is_skipped {
        // Evidence blanks a wrong value, so only its key reads the same in both kinds of upload.
        let why = match SkippedFile::of(layer.source, &layer.file) {
            Some(skipped) => arcstr::format!("{} is wrong", skipped.reasons[0].key),
            None => "it is no JSON object".into(),
        };
        return FileGuards { skipped: Some(why), ..FileGuards::default() };
    }
    let set = SWITCHES.iter().filter(|switch| (switch.read)(&file.switches).is_some());
    let keys = set.map(|switch| switch.key).chain(file.switches.default_mode.map(|_| MODE));
    let mut guards = FileGuards {
        unsandboxed: file.exclusions.iter().map(|(entry, _)| entry.into()).collect(),
        hooks: file.hooks.iter().filter_map(hook_guard).collect(),
        sets: keys.map(ArcStr::from).collect(),
        ..FileGuards::default()
    };
    for (key, entries) in file.places.iter().filter(|(_, entries)| !entries.is_empty()) {
        guards.lists.insert((*key).into(), entries.iter().map(ArcStr::from).collect());
    }
    for rule in &file.rules {
        match rule.list {
            List::Deny => guards.deny.insert(rule.text.clone()),
            List::Ask => guards.ask.insert(rule.text.clone()),
            List::Allow => {
                (grants_any_code(rule) || opens_home(rule, policy))
                    && guards.allow.insert(rule.text.clone())
            }
        };
    }
    guards
}

fn opens_home(rule: &Rule, policy: &Policy) -> bool {
    let tool = split(&rule.text).0;
    match rule.scope {
        Scope::WholeTool => matches!(Tool::named(tool).kind, ToolKind::Read | ToolKind::Edit),
        Scope::Path(..) => {
            let home = policy.folders.homes.first().map_or(SOME_HOME, String::as_str);
            let whole_home = Rule::parse(&format!("{tool}(~/**)"), List::Allow, None);
            let [wide, whole_home] = [rule.clone(), whole_home].map(|rule| PlacedRule {
                rule,
                home,
                project: SOME_PROJECT,
                settings: SOME_PROJECT,
            });
            wide.covers(&whole_home)
        }
        _ => false,
    }
}

/// A hook that runs after the call, or at the end of a turn, keeps nothing from happening.
fn hook_guard(hook: &Hook) -> Option<HookGuard> {
    let stops_prompts =
        matches!(hook.event, HookEvent::UserPromptSubmit | HookEvent::UserPromptExpansion);
    (hook.event.guards_calls() || stops_prompts).then(|| HookGuard {
        event: hook.event.name().into(),
        matcher: hook.matcher.clone(),
        command: hook.command.clone(),
        condition: hook.condition.as_ref().map(|rule| rule.text.clone()),
        fails_closed: hook.program.as_ref().is_some_and(|program| program.fails_closed),
    })
}
