//! What holds for sessions in one folder: its settings files, and what managed settings leave of
//! them.

use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;

use super::extensions::Extensions;
use super::file::SettingsFile;
use super::rule::{List, Rule, same_rule};
use super::switches::Switches;
use super::vocabulary::{Mode, Source};
use crate::path::Flavour;

/// The folders that rules refer to. All are normalised.
#[derive(Debug, Clone, Default)]
pub(crate) struct Folders {
    /// It is empty if it is not known.
    pub project: String,
    pub flavour: Flavour,
    /// What the home folder may be, the likeliest first.
    pub homes: Vec<String>,
    pub config: String,
    /// The main checkout of the project's repository, or else the project.
    pub repository: String,
}

/// A file in its place among the others.
#[derive(Debug, Clone)]
pub(crate) struct Layer {
    pub source: Source,
    pub file: Arc<SettingsFile>,
    /// The folders that `/p` starts at. There are two if the file's own place is in doubt.
    pub anchors: Vec<String>,
    /// Why its rules do not count.
    pub rules_ignored: Option<&'static str>,
    pub hooks_ignored: Option<&'static str>,
    /// It is the managed policy that a server sent.
    pub(super) is_remote: bool,
}

impl Layer {
    pub(super) fn new(source: Source, file: Arc<SettingsFile>, anchor: &str) -> Layer {
        let anchors = vec![anchor.to_owned()];
        Layer { source, file, anchors, rules_ignored: None, hooks_ignored: None, is_remote: false }
    }
}

#[derive(Debug)]
pub(crate) struct Policy {
    pub folders: Folders,
    /// The highest precedence comes first, except that managed files are in the order read.
    pub layers: Vec<Layer>,
    pub switches: Switches,
    /// Every usual file was either read or seen to be absent.
    pub complete: bool,
    /// Why the hooks of plugins, skills and agents do not run.
    pub(super) extensions_ignored: Option<&'static str>,
    pub(super) extensions: OnceLock<Extensions>,
    forced_mode: Option<Mode>,
    /// The layer and the place in it of each rule that counts, by list.
    rules: [Vec<(usize, usize)>; 3],
}

/// A difference from the settings on disk. Its rules are compiled once for all projects.
#[derive(Debug, Clone, Default)]
pub(crate) struct Changes {
    added: Arc<SettingsFile>,
    /// These rules are taken out of every list of every file.
    pub removed: Vec<ArcStr>,
    /// This mode holds whatever mode a session was in.
    pub mode: Option<Mode>,
    /// This file takes the place of all managed settings.
    pub managed: Option<Arc<SettingsFile>>,
}

impl Changes {
    pub(crate) fn add(&mut self, list: List, rule: &str) {
        Arc::make_mut(&mut self.added).rules.push(Rule::parse(rule, list, None));
    }
}

impl Policy {
    pub(super) fn new(folders: Folders, mut layers: Vec<Layer>, complete: bool) -> Policy {
        let (switches, extensions_ignored) = resolve(&mut layers);
        let mut rules: [Vec<_>; 3] = Default::default();
        for (at, layer) in layers.iter().enumerate().filter(|(_, it)| it.rules_ignored.is_none()) {
            for (place, rule) in layer.file.rules.iter().enumerate() {
                rules[rule.list as usize].push((at, place));
            }
        }
        let all_read = layers.iter().all(|layer| layer.file.problem.is_none());
        Policy {
            complete: complete && all_read && !switches.has_policy_helper,
            folders,
            layers,
            switches,
            extensions_ignored,
            extensions: OnceLock::new(),
            forced_mode: None,
            rules,
        }
    }

    /// Returns the policy as it would be after `changes`. Added rules count under any lock.
    pub(crate) fn changed(&self, changes: &Changes) -> Policy {
        let project = &self.folders.project;
        let mut layers = self.layers.clone();
        if let Some(managed) = &changes.managed {
            layers.retain(|layer| layer.source != Source::Policy);
            layers.insert(0, Layer::new(Source::Policy, managed.clone(), project));
        }
        let is_removed = |rule: &Rule| changes.removed.iter().any(|it| same_rule(it, &rule.text));
        for layer in layers.iter_mut().filter(|layer| layer.file.rules.iter().any(is_removed)) {
            Arc::make_mut(&mut layer.file).rules.retain(|rule| !is_removed(rule));
        }
        // They come last, so that a rule on disk is named where both would decide.
        layers.push(Layer::new(Source::CommandLine, changes.added.clone(), project));
        let policy = Policy::new(self.folders.clone(), layers, self.complete);
        Policy { forced_mode: changes.mode.or(self.forced_mode), ..policy }
    }

    pub(crate) fn rules(&self, list: List) -> impl Iterator<Item = (&Layer, &Rule)> {
        self.rules[list as usize].iter().map(|&(at, place)| {
            let layer = &self.layers[at];
            (layer, &layer.file.rules[place])
        })
    }

    /// Returns the mode of a call, given what its transcript says.
    pub(crate) fn mode(&self, recorded: Option<Mode>) -> Mode {
        match self.forced_mode.or(recorded).or(self.switches.default_mode).unwrap_or_default() {
            Mode::BypassPermissions if self.switches.disables_bypass => Mode::Default,
            Mode::Auto if self.switches.disables_auto => Mode::Default,
            mode => mode,
        }
    }
}

/// Marks what does not count in each layer. Returns the sum of the switches, and why hooks that
/// are not managed do not run.
fn resolve(layers: &mut [Layer]) -> (Switches, Option<&'static str>) {
    let remote = layers.iter().find(|layer| layer.is_remote).map(|layer| &layer.file);
    let replaces = remote.is_some_and(|file| file.has_policy_keys && !file.merges_managed_sources);
    for layer in layers.iter_mut() {
        layer.rules_ignored = match layer.source {
            Source::Policy if replaces && !layer.is_remote => {
                Some("remote-settings.json replaces the managed files")
            }
            Source::Policy => None,
            _ if layer.file.is_invalid => Some("a setting in its file has the wrong type or place"),
            _ => None,
        };
        layer.hooks_ignored = layer.rules_ignored;
    }

    // Among managed files, the later one wins.
    let counting = || layers.iter().filter(|layer| layer.rules_ignored.is_none());
    let managed = || counting().rev().filter(|layer| layer.source == Source::Policy);
    let mut switches = Switches::default();
    managed().for_each(|layer| switches.add_lower(&layer.file.switches, layer.source));
    // Where the server's policy is merged with the files, a lock in either holds.
    let is_locked = |lock: fn(&Switches) -> Option<bool>| {
        let mut files = managed().filter(|layer| !layer.is_remote);
        lock(&switches).into_iter().chain(files.find_map(|it| lock(&it.file.switches))).any(|on| on)
    };
    let rules_locked = is_locked(|switches| switches.managed_rules_only);
    let hooks_locked = is_locked(|switches| switches.managed_hooks_only);
    let disables_managed_hooks = switches.disables_hooks == Some(true);
    for layer in counting().filter(|layer| layer.source != Source::Policy) {
        switches.add_lower(&layer.file.switches, layer.source);
    }

    let disabled = (switches.disables_hooks == Some(true)).then_some("disableAllHooks is set");
    let unmanaged = hooks_locked.then_some("allowManagedHooksOnly is set").or(disabled);
    for layer in layers.iter_mut().filter(|layer| layer.rules_ignored.is_none()) {
        match layer.source {
            Source::Policy if disables_managed_hooks => layer.hooks_ignored = disabled,
            Source::Policy | Source::CommandLine => {}
            // Such a file may well be a copy of the policy, so no lock silences it.
            Source::Flag => layer.hooks_ignored = disabled,
            _ => {
                layer.hooks_ignored = unmanaged;
                if rules_locked {
                    layer.rules_ignored = Some("allowManagedPermissionRulesOnly is set");
                }
            }
        }
    }
    (switches, unmanaged)
}
