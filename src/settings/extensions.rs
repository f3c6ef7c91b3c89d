//! The hooks that plugins, skills and agents bring with them.

use std::sync::Arc;

use arcstr::ArcStr;
use serde::Deserialize;
use serde_json::Value;

use super::file::SettingsFile;
use super::file_system::is_absent;
use super::hooks::{self, Hook};
use super::machine::Machine;
use super::object::{Document, Object, read as read_value};
use super::policy::{Layer, Policy};
use super::reader::{SettingsPath, SettingsReader};
use super::vocabulary::{HookEvent, Source};
use crate::path::{Flavour, normalise};

/// Folders of agents and commands are searched this deep, which also ends a loop of links.
const MAX_DEPTH: usize = 3;

#[derive(Debug, Clone, Default)]
pub(crate) struct Extensions {
    /// The files that hold hooks, each with the agent type that it is confined to.
    pub layers: Vec<(Layer, Option<ArcStr>)>,
    /// The enabled plugins that were not found, and the files whose hooks could not be read.
    pub unread: Vec<ArcStr>,
    /// A folder that may hold skills or agents was out of reach.
    pub incomplete: bool,
}

impl Extensions {
    fn add(&mut self, mut other: Extensions, ignored: Option<&'static str>) {
        for (layer, _) in &mut other.layers {
            layer.hooks_ignored = ignored;
        }
        self.layers.append(&mut other.layers);
        if ignored.is_none() {
            self.unread.append(&mut other.unread);
        }
    }
}

pub(super) fn read(machine: &Machine, policy: &Policy) -> Extensions {
    // Most of these are the same for every project.
    let search = |key: &str, how: &dyn Fn(&mut ExtensionSearch)| {
        machine.shared_extensions.get(key, || {
            let mut search =
                ExtensionSearch { reader: &machine.reader, found: Extensions::default() };
            how(&mut search);
            search.found
        })
    };
    let mut all = Extensions::default();
    let folders = &policy.folders;
    let mut homes = vec![machine.config_folder()];
    for folder in [&folders.project, &folders.repository] {
        let folder = machine.locate(folders.flavour, folder).filter(SettingsPath::is_folder);
        homes.push(folder.map(|folder| folder.join(".claude")));
    }
    all.incomplete = policy.extensions_ignored.is_none() && homes.iter().any(Option::is_none);
    let mut homes: Vec<_> = homes.into_iter().flatten().collect();
    homes.dedup_by_key(|folder| folder.name());
    for folder in homes {
        let found = search(&folder.name(), &|search| {
            search.skills(&folder);
            search.markdown_under(&folder.join("agents"), Source::Agent, MAX_DEPTH);
        });
        all.add(found, policy.extensions_ignored);
    }
    for (plugin, _) in policy.switches.plugins.iter().filter(|(_, enabled)| **enabled) {
        let is_managed = policy.layers.iter().any(|layer| {
            (layer.source, layer.hooks_ignored) == (Source::Policy, None)
                && layer.file.switches.plugins.contains_key(plugin)
        });
        let found = search(plugin, &|search| search.installed_plugin(machine, plugin));
        all.add(found, if is_managed { None } else { policy.extensions_ignored });
    }
    all
}

#[derive(Deserialize)]
pub(super) struct Frontmatter {
    pub name: Option<String>,
    pub hooks: Value,
}

struct ExtensionSearch<'a> {
    reader: &'a SettingsReader,
    found: Extensions,
}

impl ExtensionSearch<'_> {
    /// Returns None if the file is absent. One that cannot be read is noted.
    fn document(&mut self, file: &SettingsPath) -> Option<Document> {
        let document = match self.reader.read(file) {
            Err(error) if is_absent(&error) => return None,
            result => result.ok().and_then(|content| Document::decode(&content.bytes).ok()),
        };
        if document.is_none() {
            self.found.unread.push(file.name().into());
        }
        document
    }

    fn keep(
        &mut self,
        source: Source,
        file: &SettingsPath,
        hooks: Vec<Hook>,
        agent: Option<ArcStr>,
    ) {
        if !hooks.is_empty() {
            let file = SettingsFile { name: file.name().into(), hooks, ..SettingsFile::default() };
            let file: Arc<_> = self.reader.keep(source, file);
            let layer = Layer { anchors: Vec::new(), ..Layer::new(source, file, "") };
            self.found.layers.push((layer, agent));
        }
    }

    fn installed_plugin(&mut self, machine: &Machine, plugin: &str) {
        let folders = machine.config_folder().map_or_else(Vec::new, |config| {
            let paths = self.install_paths(&config, plugin);
            let locate = |path: &String| {
                // The config folder may have been collected without the rest of its machine.
                let normal = normalise(path);
                let in_config =
                    normal.rfind("/plugins/cache/").map(|at| config.join(&normal[at..]));
                let in_root = machine.locate(Flavour::of(path), &normal);
                in_config.into_iter().chain(in_root).find(SettingsPath::is_folder)
            };
            paths.iter().filter_map(locate).collect()
        });
        if folders.is_empty() {
            self.found.unread.push(arcstr::format!("plugin {plugin}"));
        }
        for folder in folders {
            self.plugin_file(&folder, "hooks/hooks.json");
            for path in self.plugin_file(&folder, ".claude-plugin/plugin.json") {
                self.plugin_file(&folder, &path);
            }
            self.skills(&folder);
        }
    }

    fn install_paths(&mut self, config: &SettingsPath, plugin: &str) -> Vec<String> {
        let Some(list) = self.document(&config.join("plugins/installed_plugins.json")) else {
            return Vec::new();
        };
        let plugins = list.top().unwrap_or_default().object("plugins");
        // The list's first version has one installation for each plugin, and its second has
        // several.
        let installations = plugins.0.get(plugin).copied().into_iter().chain(plugins.items(plugin));
        let mut paths: Vec<String> =
            installations.filter_map(|it| read_value::<Object>(it)?.get("installPath")).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// Keeps the hooks that a file holds, and returns the paths of the files that it names instead.
    fn plugin_file(&mut self, folder: &SettingsPath, path: &str) -> Vec<String> {
        let file = folder.join(path);
        let Some(document) = self.document(&file) else { return Vec::new() };
        let Ok(top) = document.top() else {
            self.found.unread.push(file.name().into());
            return Vec::new();
        };
        let (mut hooks, mut paths) = (Vec::new(), Vec::new());
        for value in top.0.get("hooks").copied().into_iter().chain(top.items("hooks")) {
            paths.extend(read_value::<String>(value));
            if let Some(object) = read_value::<Object>(value) {
                let events = object.get("hooks").unwrap_or(object);
                hooks.extend(hooks::read_all(&events, |value| document.line(value)));
            }
        }
        self.keep(Source::Plugin, &file, hooks, None);
        paths
    }

    /// A command is a skill of one file.
    fn skills(&mut self, folder: &SettingsPath) {
        let skills = folder.join("skills");
        for name in self.reader.list(&skills) {
            self.markdown(&skills.join(&name).join("SKILL.md"), Source::Skill);
        }
        self.markdown_under(&folder.join("commands"), Source::Skill, MAX_DEPTH);
    }

    fn markdown_under(&mut self, folder: &SettingsPath, source: Source, depth: usize) {
        for name in self.reader.list(folder) {
            let entry = folder.join(&name);
            if name.ends_with(".md") {
                self.markdown(&entry, source);
            } else if depth > 1 && entry.is_folder() {
                self.markdown_under(&entry, source, depth - 1);
            }
        }
    }

    fn markdown(&mut self, file: &SettingsPath, source: Source) {
        let Some(document) = self.document(file) else { return };
        let Some(yaml) = hooks_frontmatter(&document.text) else { return };
        let Ok(Frontmatter { name, hooks }) = serde_saphyr::from_str(yaml) else {
            return self.found.unread.push(file.name().into());
        };
        let json = hooks.to_string();
        let mut hooks = hooks::read_all(&serde_json::from_str(&json).unwrap_or_default(), |_| None);
        let mut agent = None;
        if source == Source::Agent {
            agent = name.map(ArcStr::from);
            for hook in hooks.iter_mut().filter(|hook| hook.event == HookEvent::Stop) {
                hook.event = HookEvent::SubagentStop;
            }
        }
        self.keep(source, file, hooks, agent);
    }
}

/// Much frontmatter is not valid YAML, which matters only where it has hooks.
pub(super) fn hooks_frontmatter(text: &str) -> Option<&str> {
    let yaml = text.strip_prefix("---")?.split_once("\n---")?.0;
    let is_hooks = |line: &str| line.trim_start_matches(['"', '\'']).starts_with("hooks");
    yaml.lines().any(is_hooks).then_some(yaml)
}
