//! Finds the hooks that plugins, skills and agents bring with them.

use arcstr::ArcStr;
use serde::Deserialize;
use serde_json::Value;

use super::document::{self, Node};
use super::file::SettingsFile;
use super::file_system::is_absent;
use super::hooks::{self, Hook};
use super::lookup::{Cache, Lookup, SettingsPath};
use super::policy::{Extension, Extensions, Layer, Policy};
use super::terms::{HookEvent, Source};
use crate::path::{Flavour, normalise};

/// Folders of agents and commands are searched this deep, which also ends a loop of links.
const MAX_DEPTH: usize = 3;
/// The id of a plugin that lies among the skills ends so. It is on unless it is switched off.
const AMONG_SKILLS: &str = "@skills-dir";

/// Returns the extensions of a policy. Most are the same for every project, and `shared` keeps
/// them by their folder or plugin.
pub(super) fn read(lookup: &Lookup, shared: &Cache<Extensions>, policy: &Policy) -> Extensions {
    let mut all = Extensions::default();
    let folders = &policy.folders;
    let mut configs = vec![lookup.config.clone()];
    for folder in [&folders.project, &folders.repository] {
        let folder = lookup.locate(folders.flavour, folder).filter(SettingsPath::is_folder);
        configs.push(folder.map(|folder| folder.join(".claude")));
    }
    all.incomplete =
        policy.hook_lock(Source::Skill).is_none() && configs.iter().any(Option::is_none);
    let mut configs: Vec<_> = configs.into_iter().flatten().collect();
    configs.dedup_by_key(|folder| folder.name());
    for config in configs {
        let skills = shared.get(&config.name(), || Search::new(lookup).own_skills(&config));
        add(&mut all, skills, policy, policy.hook_lock(Source::Skill));
        let folder = config.join("agents");
        let agents = shared.get(&folder.name(), || Search::new(lookup).agents(&folder));
        add(&mut all, agents, policy, policy.hook_lock(Source::Agent));
    }
    for (id, &is_on) in &policy.switches.plugins {
        if is_on && !id.ends_with(AMONG_SKILLS) {
            let lock = policy.hook_lock(Source::Plugin).filter(|_| !is_managed(policy, id));
            // The former plugin goes on running until the new one is fetched.
            let redirect = policy.switches.plugin_redirects.get(id);
            let found = redirect
                .into_iter()
                .chain([id])
                .map(|id| shared.get(id, || Search::new(lookup).installed_plugin(id)));
            let best = found.min_by_key(|found| !found.unread.is_empty()).unwrap_or_default();
            add(&mut all, best, policy, lock);
        }
    }
    all
}

/// No lock silences a plugin that managed settings enable.
fn is_managed(policy: &Policy, plugin: &str) -> bool {
    policy.layers.iter().any(|layer| {
        (layer.source, layer.hooks_ignored) == (Source::Policy, None)
            && layer.file.switches.plugins.contains_key(plugin)
    })
}

fn add(all: &mut Extensions, found: Extensions, policy: &Policy, lock: Option<&'static str>) {
    for mut extension in found.with_hooks {
        let switch = extension.plugin.as_ref().and_then(|id| policy.switches.plugins.get(id));
        if switch != Some(&false) {
            extension.layer.hooks_ignored = lock;
            all.with_hooks.push(extension);
        }
    }
    if lock.is_none() {
        all.unread.extend(found.unread);
    }
}

#[derive(Deserialize)]
pub(super) struct Frontmatter {
    pub name: Option<String>,
    pub hooks: Value,
}

struct Search<'a> {
    lookup: &'a Lookup,
    found: Extensions,
}

impl Search<'_> {
    fn new(lookup: &Lookup) -> Search<'_> {
        Search { lookup, found: Extensions::default() }
    }

    /// Searches the skills of a user or a project, and the plugins among them.
    fn own_skills(mut self, config: &SettingsPath) -> Extensions {
        self.skills(config);
        let skills = config.join("skills");
        for name in self.lookup.list(&skills) {
            let folder = skills.join(&name);
            if folder.join(".claude-plugin").is_folder() {
                let count_before = self.found.with_hooks.len();
                let id = self.plugin(&folder).unwrap_or(name) + AMONG_SKILLS;
                for extension in &mut self.found.with_hooks[count_before..] {
                    extension.plugin = Some(id.clone());
                }
            }
        }
        self.found
    }

    fn agents(mut self, folder: &SettingsPath) -> Extensions {
        self.markdown_under(folder, Source::Agent, MAX_DEPTH);
        self.found
    }

    fn installed_plugin(mut self, id: &str) -> Extensions {
        let folders = self.install_folders(id).unwrap_or_default();
        if folders.is_empty() {
            self.found.unread.push(arcstr::format!("plugin {id}"));
        }
        for folder in folders {
            self.plugin(&folder);
        }
        self.found
    }

    fn install_folders(&mut self, id: &str) -> Option<Vec<SettingsPath>> {
        let config = self.lookup.config.clone()?;
        let list = self.json(&config.join("plugins/installed_plugins.json"))?;
        // The list's first version has one installation for a plugin, and its second has several.
        let entry = list.at("plugins").get(id)?;
        let installations = entry.items().iter().chain([entry]);
        let mut paths =
            Vec::from_iter(installations.filter_map(|one| one.at("installPath").text()));
        paths.sort_unstable();
        paths.dedup();
        let folders = paths.into_iter().filter_map(|path| {
            // The config folder may have been collected without the rest of its machine.
            let normal = normalise(path);
            let in_config = normal.rfind("/plugins/cache/").map(|at| config.join(&normal[at..]));
            let in_root = self.lookup.locate(Flavour::of(path), &normal);
            in_config.into_iter().chain(in_root).find(SettingsPath::is_folder)
        });
        Some(folders.collect())
    }

    /// Returns the name that the plugin gives itself.
    fn plugin(&mut self, folder: &SettingsPath) -> Option<String> {
        self.plugin_file(&folder.join("hooks/hooks.json"));
        let manifest = self.plugin_file(&folder.join(".claude-plugin/plugin.json"));
        // The manifest may name further files of hooks.
        for path in manifest.iter().flat_map(hook_values).filter_map(Node::text) {
            self.plugin_file(&folder.join(path));
        }
        self.skills(folder);
        manifest?.at("name").text().map(str::to_owned)
    }

    /// Keeps the hooks that a file holds, and returns its JSON.
    fn plugin_file(&mut self, file: &SettingsPath) -> Option<Node> {
        let top = self.json(file)?;
        let events = hook_values(&top).map(|value| value.get("hooks").unwrap_or(value));
        let hooks: Result<Vec<_>, _> =
            events.map(|events| hooks::read_all(events, |_| false)).collect();
        let hooks = self.noted(file, hooks)?.concat();
        self.keep(Source::Plugin, file, hooks, None);
        Some(top)
    }

    /// A command is a skill of one file.
    fn skills(&mut self, folder: &SettingsPath) {
        let skills = folder.join("skills");
        for name in self.lookup.list(&skills) {
            self.markdown(&skills.join(&name).join("SKILL.md"), Source::Skill);
        }
        self.markdown_under(&folder.join("commands"), Source::Skill, MAX_DEPTH);
    }

    fn markdown_under(&mut self, folder: &SettingsPath, source: Source, depth: usize) {
        for name in self.lookup.list(folder) {
            let entry = folder.join(&name);
            if name.ends_with(".md") {
                self.markdown(&entry, source);
            } else if depth > 1 && entry.is_folder() {
                self.markdown_under(&entry, source, depth - 1);
            }
        }
    }

    fn markdown(&mut self, file: &SettingsPath, source: Source) {
        let Some(text) = self.text(file) else { return };
        let Some(yaml) = hooks_frontmatter(&text) else { return };
        let Some(Frontmatter { name, hooks }) = self.noted(file, serde_saphyr::from_str(yaml))
        else {
            return;
        };
        let Ok(events) = document::parse(&hooks.to_string()) else { return };
        let Some(mut hooks) = self.noted(file, hooks::read_all(&events, |_| false)) else { return };
        let is_agent = source == Source::Agent;
        for hook in &mut hooks {
            // Its line in the JSON is not its line in the file.
            hook.line = None;
            if is_agent && hook.event == HookEvent::Stop {
                hook.event = HookEvent::SubagentStop;
            }
        }
        self.keep(source, file, hooks, name.filter(|_| is_agent).map(ArcStr::from));
    }

    fn keep(&mut self, source: Source, at: &SettingsPath, hooks: Vec<Hook>, agent: Option<ArcStr>) {
        if !hooks.is_empty() {
            let file = self.lookup.keep(source, SettingsFile::of_hooks(&at.name(), hooks).into());
            let layer = Layer { anchors: Vec::new(), ..Layer::new(source, file, "") };
            self.found.with_hooks.push(Extension { layer, agent, plugin: None });
        }
    }

    fn json(&mut self, file: &SettingsPath) -> Option<Node> {
        let text = self.text(file)?;
        self.noted(file, document::parse(&text))
    }

    /// Returns None if the file is absent, or cannot be read.
    fn text(&mut self, file: &SettingsPath) -> Option<String> {
        let content = match self.lookup.read(file) {
            Err(error) if is_absent(&error) => return None,
            result => self.noted(file, result)?,
        };
        self.noted(file, document::decode(&content.bytes))
    }

    /// Notes the file as unread if a step of reading it failed.
    fn noted<T, E>(&mut self, file: &SettingsPath, result: Result<T, E>) -> Option<T> {
        result.inspect_err(|_| self.found.unread.push(file.name().into())).ok()
    }
}

/// A plugin's `hooks` is an object or a path, or a list of those.
fn hook_values(top: &Node) -> impl Iterator<Item = &Node> {
    [top.at("hooks")].into_iter().chain(top.at("hooks").items())
}

/// Much frontmatter is not valid YAML, which matters only where it has hooks.
pub(super) fn hooks_frontmatter(text: &str) -> Option<&str> {
    let yaml = text.strip_prefix("---")?.split_once("\n---")?.0;
    let mut keys = yaml.lines().map(|line| line.trim_start_matches(['"', '\'']));
    keys.any(|key| key.starts_with("hooks")).then_some(yaml)
}
