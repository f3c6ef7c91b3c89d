//! What holds for sessions in one folder: its settings files, and what managed settings leave of
//! them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;

use super::file::SettingsFile;
use super::hooks::Hook;
use super::rule::{List, Rule, Search, same_rule};
use super::switches::Switches;
use super::terms::{Mode, Source};
use crate::path::{Flavour, normalise};
use crate::sorting::Sorting;

const HOOKS_DISABLED: &str = "disableAllHooks is set";

/// The layer of a policy that a rule is in, and its place in that layer's file.
pub(crate) type RulePlace = (usize, usize);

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

    /// Says why one of its rules does not count.
    pub(crate) fn why_ignored(&self, rule: &Rule) -> Option<&'static str> {
        let is_withheld = rule.list == List::Allow && self.withholds_grants();
        self.rules_ignored.or(is_withheld.then_some("a deny or ask list beside it cannot be read"))
    }

    /// Whether the client skips its whole file, for a wrong value.
    pub(crate) fn is_skipped(&self) -> bool {
        self.source != Source::Policy && self.file.fatal_flaws().next().is_some()
    }

    /// Returns the folder whose `.claude` holds the file, if it is a project's.
    pub(crate) fn project_on_disk(&self) -> Option<&Path> {
        let is_of_project = matches!(self.source, Source::Project | Source::Local)
            || self.source == Source::Flag
                && matches!(self.file.source_by_name(), Some(Source::Project | Source::Local));
        Path::new(self.file.name.as_str()).ancestors().nth(2).filter(|_| is_of_project)
    }

    /// The allow rules and additional directories of a managed file were not meant to stand without
    /// its deny and ask rules.
    fn withholds_grants(&self) -> bool {
        self.source == Source::Policy && self.file.has_unreadable_list
    }

    fn counts(&self) -> bool {
        self.rules_ignored.is_none()
    }
}

/// One file of a plugin, skill or agent.
#[derive(Debug, Clone)]
pub(crate) struct Extension {
    pub layer: Layer,
    /// The type of agent that its hooks are confined to.
    pub agent: Option<ArcStr>,
    /// The id by which settings can switch it off, if they need not switch it on.
    pub(super) plugin: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Extensions {
    pub with_hooks: Vec<Extension>,
    /// The enabled plugins that were not found, and the files whose hooks could not be read.
    pub unread: Vec<ArcStr>,
    /// A folder that may hold skills or agents was out of reach.
    pub incomplete: bool,
}

#[derive(Debug)]
pub(crate) struct Policy {
    pub folders: Folders,
    /// The highest precedence comes first, except that managed files are in the order read.
    pub layers: Vec<Layer>,
    pub switches: Switches,
    /// Every usual file was either read or seen to be absent.
    pub complete: bool,
    /// `Machine::extensions` fills this in when it is first needed.
    pub(super) extensions: OnceLock<Extensions>,
    forced_mode: Option<Mode>,
    /// The rules that count, by list.
    rules: [Vec<RulePlace>; 3],
}

/// A difference from the settings on disk. Its rules are compiled once for all projects.
#[derive(Debug, Clone, Default)]
pub(crate) struct Changes {
    added: Arc<SettingsFile>,
    /// These rules are taken out of every list of every file.
    pub removed: Vec<ArcStr>,
    /// This mode holds whatever mode a session was in.
    pub mode: Option<Mode>,
    /// Each of these files takes the place of all that its source has.
    pub files: Vec<(Source, Arc<SettingsFile>)>,
}

impl Changes {
    pub(crate) fn add(&mut self, list: List, rule: &str) {
        Arc::make_mut(&mut self.added).rules_mut().push(Rule::parse(rule, list, None));
    }

    pub(crate) fn add_hook(&mut self, hook: Hook) {
        Arc::make_mut(&mut self.added).hooks.push(hook);
    }

    pub(crate) fn added_hooks(&self) -> &[Hook] {
        &self.added.hooks
    }

    pub(crate) fn removes(&self, rule: &Rule) -> bool {
        self.removed.iter().any(|text| same_rule(text, &rule.text))
    }
}

impl Policy {
    /// Up to this many rules are tried one by one, which is quicker than a search.
    pub(crate) const FEW_RULES: usize = 64;

    pub(super) fn new(folders: Folders, mut layers: Vec<Layer>, complete: bool) -> Policy {
        mark_passed_over(&mut layers);
        let mut switches = managed_switches(&layers);
        let disables_managed_hooks = switches.disables_hooks == Some(true);
        for layer in layers.iter().filter(|layer| layer.counts() && layer.source != Source::Policy)
        {
            switches.add_lower(&layer.file.switches, layer.source);
        }
        for layer in layers.iter_mut().filter(|layer| layer.counts()) {
            apply_locks(layer, &switches, disables_managed_hooks);
        }
        let mut rules: [Vec<_>; 3] = Default::default();
        for (at, layer) in layers.iter().enumerate() {
            for (place, rule) in layer.file.rules.iter().enumerate() {
                if layer.why_ignored(rule).is_none() {
                    rules[rule.list as usize].push((at, place));
                }
            }
        }
        let all_read = layers.iter().all(|layer| layer.file.problem.is_none());
        let (extensions, forced_mode) = (OnceLock::new(), None);
        let policy = Policy { folders, layers, switches, complete, extensions, forced_mode, rules };
        Policy { complete: complete && all_read && !policy.is_unknown(), ..policy }
    }

    /// Returns the policy that these files make alone. The name of each tells its source.
    pub(crate) fn of_files(
        project: &str,
        home: Option<&str>,
        files: &[Arc<SettingsFile>],
    ) -> Policy {
        let (flavour, project) = (Flavour::of(project), normalise(project));
        let homes = Vec::from_iter(home.map(normalise));
        let config = format!("{}/.claude", homes.first().map_or("~", String::as_str));
        let mut layers = Vec::new();
        for file in files {
            let source = file.source_by_name().unwrap_or(Source::Flag);
            let is_in_config = source == Source::User;
            let anchor = if is_in_config { format!("{project}/.claude") } else { project.clone() };
            layers.push(Layer::new(source, file.clone(), &anchor));
        }
        // The client reads the managed file before its drop-ins, and those by name.
        layers.order_by_key(|layer| {
            let name = layer.file.name.clone();
            (layer.source, name.contains("/managed-settings.d/"), name)
        });
        let repository = project.clone();
        Policy::new(Folders { project, flavour, homes, config, repository }, layers, true)
    }

    /// Returns the policy as it would be after `changes`. What they add counts under any lock.
    pub(crate) fn changed(&self, changes: &Changes) -> Policy {
        let project = &self.folders.project;
        let mut layers = self.layers.clone();
        for (source, file) in &changes.files {
            layers.retain(|layer| layer.source != *source);
            let anchor = if *source == Source::User { &self.folders.config } else { project };
            let place = layers.partition_point(|layer| layer.source < *source);
            layers.insert(place, Layer::new(*source, file.clone(), anchor));
        }
        for layer in &mut layers {
            if layer.file.rules.iter().any(|rule| changes.removes(rule)) {
                Arc::make_mut(&mut layer.file).rules_mut().retain(|rule| !changes.removes(rule));
            }
        }
        // They come last, so that a rule on disk is named where both would decide.
        layers.push(Layer::new(Source::CommandLine, changes.added.clone(), project));
        let policy = Policy::new(self.folders.clone(), layers, self.complete);
        Policy { forced_mode: changes.mode.or(self.forced_mode), ..policy }
    }

    pub(crate) fn rules(&self, list: List) -> impl Iterator<Item = (&Layer, &Rule)> {
        self.places(list).iter().map(|&place| self.rule_at(place))
    }

    pub(crate) fn places(&self, list: List) -> &[RulePlace] {
        &self.rules[list as usize]
    }

    pub(crate) fn rule_at(&self, (at, place): RulePlace) -> (&Layer, &Rule) {
        let layer = &self.layers[at];
        (layer, &layer.file.rules[place])
    }

    /// Returns the rules at these sorted places, in their order. If they are many, those with no
    /// word in the text are left out.
    pub(crate) fn search<'p>(
        &'p self,
        among: &[RulePlace],
        search: Search,
        text: impl FnOnce() -> String,
    ) -> impl Iterator<Item = (&'p Layer, &'p Rule)> {
        let mut places = Cow::Borrowed(among);
        if among.len() > Policy::FEW_RULES {
            let (text, mut found) = (text(), Vec::new());
            for (at, Layer { file, .. }) in self.layers.iter().enumerate() {
                let index = file.indexes.of(&file.rules, search);
                found.extend(index.find(&text).map(|place| (at, place)));
            }
            found.sort_unstable();
            found.dedup();
            found.retain(|place| among.binary_search(place).is_ok());
            places = Cow::Owned(found);
        }
        (0..places.len()).map(move |at| self.rule_at(places[at]))
    }

    /// Returns a managed file that is no JSON object. The client refuses to start with one.
    pub(crate) fn file_that_stops_the_client(&self) -> Option<&SettingsFile> {
        let on_disk = self
            .layers
            .iter()
            .take_while(|layer| layer.source == Source::Policy && !layer.is_remote);
        on_disk.map(|layer| &*layer.file).find(|file| file.is_unparsable())
    }

    /// Whether the files cannot tell which managed settings hold, so that no verdict is known.
    pub(crate) fn is_unknown(&self) -> bool {
        self.switches.has_policy_helper || self.file_that_stops_the_client().is_some()
    }

    /// Says why the hooks of a source that is not managed do not run.
    pub(super) fn hook_lock(&self, source: Source) -> Option<&'static str> {
        hook_lock(&self.switches, source)
    }

    /// Returns the variables that the settings give to hooks.
    pub(crate) fn variables(&self) -> BTreeMap<&str, &str> {
        let (managed, others): (Vec<_>, Vec<_>) =
            self.layers.iter().partition(|layer| layer.source == Source::Policy);
        let kept = others.into_iter().filter(|layer| !layer.is_skipped());
        // Of two values for one name, the later stays.
        let all = kept.rev().chain(managed).flat_map(|layer| &layer.file.variables);
        all.map(|(name, value)| (name.as_str(), value.as_str())).collect()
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

/// Marks the files of which nothing counts.
fn mark_passed_over(layers: &mut [Layer]) {
    let remote = layers.iter().find(|layer| layer.is_remote).map(|layer| &layer.file);
    let replaces = remote.is_some_and(|file| file.has_policy_keys && !file.merges_managed_sources);
    for layer in layers {
        layer.rules_ignored = match layer.source {
            Source::Policy if replaces && !layer.is_remote => {
                Some("remote-settings.json replaces the managed files")
            }
            _ => layer.is_skipped().then_some("Claude Code skips its whole file"),
        };
        layer.hooks_ignored = layer.rules_ignored;
    }
}

/// Adds up the managed layers. A server's policy outranks the files, and a later file an earlier.
fn managed_switches(layers: &[Layer]) -> Switches {
    let managed = layers.iter().rev().filter(|layer| layer.source == Source::Policy);
    let (mut remote, mut files) = (Switches::default(), Switches::default());
    for layer in managed.clone().filter(|layer| layer.counts()) {
        let mut own = layer.file.switches.clone();
        if layer.withholds_grants() {
            own.additional_directories.clear();
        }
        let sum = if layer.is_remote { &mut remote } else { &mut files };
        sum.add_lower(&own, Source::Policy);
    }
    // Where the two are merged, only the server's gives the mode, but a lock in either holds.
    if managed.clone().any(|layer| layer.is_remote && layer.file.has_policy_keys) {
        files.default_mode = None;
    }
    let mut both = remote;
    both.add_lower(&files, Source::Policy);
    both.managed_rules_only = both.managed_rules_only.max(files.managed_rules_only);
    both.managed_hooks_only = both.managed_hooks_only.max(files.managed_hooks_only);
    // The client reads this one even from files that a server's policy replaces.
    both.disables_auto_in_plan =
        managed.clone().any(|layer| layer.file.switches.disables_auto_in_plan);
    both
}

fn apply_locks(layer: &mut Layer, switches: &Switches, disables_managed_hooks: bool) {
    if layer.source != Source::Policy {
        layer.hooks_ignored = hook_lock(switches, layer.source);
    } else if disables_managed_hooks {
        layer.hooks_ignored = Some(HOOKS_DISABLED);
    } else if layer.file.fatal_flaws().any(|flaw| flaw.key.starts_with("hooks")) {
        layer.hooks_ignored = Some("a hook of its file cannot be loaded, so none is");
    }
    let is_lockable = matches!(layer.source, Source::Local | Source::Project | Source::User);
    if is_lockable && switches.managed_rules_only == Some(true) {
        layer.rules_ignored = Some("allowManagedPermissionRulesOnly is set");
    }
}

fn hook_lock(switches: &Switches, source: Source) -> Option<&'static str> {
    let is_plugin_only = switches.plugin_only.iter().any(|what| {
        matches!(
            (&**what, source),
            ("hooks", _) | ("skills", Source::Skill) | ("agents", Source::Agent)
        )
    });
    let disabled = (switches.disables_hooks == Some(true)).then_some(HOOKS_DISABLED);
    match source {
        Source::CommandLine => None,
        // A file from `--settings` may well be a copy of the policy, so no lock silences it.
        Source::Flag => disabled,
        _ if switches.managed_hooks_only == Some(true) => Some("allowManagedHooksOnly is set"),
        Source::Plugin => disabled,
        _ => disabled.or(is_plugin_only.then_some("strictPluginOnlyCustomization is set")),
    }
}
