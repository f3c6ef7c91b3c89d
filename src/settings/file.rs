//! One settings file: its rules, hooks and switches, and what is wrong with its keys.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use arcstr::ArcStr;
use jiff::Timestamp;

use super::document::{self, Node, Position};
use super::file_system::{Content, is_absent, read_regular_file};
use super::hooks::{self, Hook};
use super::keys::{self, KeyFault, KeyFlaw, flaws_within};
use super::rule::{Indexes, List, Rule};
use super::switches::Switches;
use super::terms::Source;
use crate::fs::name_of;
use crate::path::{Flavour, normalise};

/// What evidence holds in the place of a file that could not be read, and so may hold anything.
pub(crate) const UNREADABLE: &str = "This file could not be read on its machine.\n";
/// A managed source with no other keys than these is passed over.
const CONTROL_KEYS: [&str; 3] = ["$schema", "managedSourcesBehavior", "wslInheritsWindowsSettings"];
/// These keys list paths or domains.
const PLACE_LISTS: [&str; 7] = [
    "permissions.additionalDirectories",
    "sandbox.filesystem.allowRead",
    "sandbox.filesystem.allowWrite",
    "sandbox.filesystem.denyRead",
    "sandbox.filesystem.denyWrite",
    "sandbox.network.allowedDomains",
    "sandbox.network.deniedDomains",
];

#[derive(Debug, Clone, Default)]
pub(crate) struct SettingsFile {
    pub name: ArcStr,
    pub modified: Option<Timestamp>,
    /// Why it could not be read. It then has no rules.
    pub problem: Option<String>,
    pub rules: Vec<Rule>,
    pub(super) indexes: Indexes,
    /// Those that can block.
    pub hooks: Vec<Hook>,
    pub passive_hooks: Vec<Hook>,
    pub switches: Switches,
    /// The entries of `sandbox.excludedCommands`.
    pub exclusions: Vec<(String, Position)>,
    /// The paths and domains that it denies or grants, by the key of their list.
    pub places: [(&'static str, Vec<String>); PLACE_LISTS.len()],
    /// Its `env`, which hooks get.
    pub(super) variables: Vec<(String, String)>,
    key_flaws: Vec<KeyFlaw>,
    /// Its deny or ask list is there, and holds nothing that can be read.
    pub(super) has_unreadable_list: bool,
    pub(super) has_policy_keys: bool,
    pub(super) merges_managed_sources: bool,
}

impl SettingsFile {
    /// Returns None if there is no such file.
    pub(crate) fn read(path: &Path) -> Option<SettingsFile> {
        SettingsFile::from_result(&name_of(path), read_regular_file(path))
    }

    pub(super) fn from_result(name: &str, result: io::Result<Content>) -> Option<SettingsFile> {
        match result {
            Ok(content) => Some(SettingsFile::parse(name, &content.bytes, content.modified)),
            Err(error) if is_absent(&error) => None,
            Err(error) => Some(SettingsFile::broken(name, error.to_string())),
        }
    }

    pub(crate) fn parse(name: &str, bytes: &[u8], modified: Option<Timestamp>) -> SettingsFile {
        let file = match document::decode(bytes).map(|text| (document::parse(&text), text)) {
            Err(why) => SettingsFile::broken(name, why),
            Ok((_, text)) if text == UNREADABLE => {
                SettingsFile::broken(name, "it could not be read on its machine".to_owned())
            }
            Ok((Err(why), text)) => {
                let (key, fault) = ("the whole file".to_owned(), KeyFault::Unparsable(why.clone()));
                let position = document::error_position(&text);
                let flaw = KeyFlaw { key, position, fault, is_fatal: false };
                SettingsFile { key_flaws: vec![flaw], ..SettingsFile::broken(name, why) }
            }
            Ok((Ok(top), _)) => SettingsFile::from_object(&top)
                .unwrap_or_else(|why| SettingsFile::broken(name, why)),
        };
        SettingsFile { name: name.into(), modified, ..file }
    }

    fn broken(name: &str, problem: String) -> SettingsFile {
        SettingsFile { name: name.into(), problem: Some(problem), ..SettingsFile::default() }
    }

    /// Stands for a plugin, skill or agent.
    pub(super) fn of_hooks(name: &str, hooks: Vec<Hook>) -> SettingsFile {
        let (passive_hooks, hooks) = hooks.into_iter().partition(|hook| hook.is_passive);
        SettingsFile { name: name.into(), hooks, passive_hooks, ..SettingsFile::default() }
    }

    pub(super) fn rules_mut(&mut self) -> &mut Vec<Rule> {
        self.indexes = Indexes::default();
        &mut self.rules
    }

    fn from_object(top: &Node) -> Result<SettingsFile, String> {
        let mut rules = Vec::new();
        let mut has_unreadable_list = false;
        for list in [List::Deny, List::Ask, List::Allow] {
            let (value, count_before) = (top.at("permissions").at(list.name()), rules.len());
            for item in value.items() {
                let Some(text) = item.text() else { continue };
                let mut rule = Rule::parse(text, list, Some(item.line()));
                rule.column = Some(item.span.start.column);
                rules.push(rule);
            }
            let is_blank = value.is_empty() && !value.is_object();
            has_unreadable_list |= list != List::Allow && !is_blank && rules.len() == count_before;
        }
        let (switches, mut key_flaws) = (Switches::read(top), keys::check(top));
        let hooks = hooks::read_all(top.at("hooks"), |node| {
            flaws_within(&key_flaws, node).iter().any(KeyFlaw::is_invalid)
        })?;
        key_flaws.extend(switches.limited_keys(top));
        let excluded = top.at("sandbox.excludedCommands").items().iter();
        let exclusions = excluded.filter_map(|item| Some((item.text()?.into(), item.span.start)));
        let mut keys = top.members().filter(|(_, value)| !value.is_null());
        Ok(SettingsFile {
            rules,
            switches,
            exclusions: exclusions.collect(),
            places: PLACE_LISTS.map(|key| (key, top.at(key).texts())),
            variables: top.at("env").members().filter_map(variable).collect(),
            key_flaws,
            has_unreadable_list,
            has_policy_keys: keys.any(|(key, _)| !CONTROL_KEYS.contains(&key)),
            merges_managed_sources: top.at("managedSourcesBehavior").text() == Some("merge"),
            ..SettingsFile::of_hooks("", hooks)
        })
    }

    /// Whether it was changed after this time, and so may have said something else then.
    pub(crate) fn is_newer_than(&self, time: Option<Timestamp>) -> bool {
        time.zip(self.modified).is_some_and(|(time, changed)| time < changed)
    }

    /// Returns the flaws that its keys have in a file of this source.
    pub(crate) fn key_flaws(&self, source: Source) -> impl Iterator<Item = &KeyFlaw> {
        // A file from `--settings` may be a copy of any other, so only its name can tell.
        let source = if source == Source::Flag { self.source_by_name() } else { Some(source) };
        self.key_flaws.iter().filter(move |flaw| match flaw.fault {
            KeyFault::IgnoredIn(sources) => source.is_some_and(|source| sources.contains(&source)),
            _ => true,
        })
    }

    pub(super) fn source_by_name(&self) -> Option<Source> {
        let path = normalise(&self.name);
        if path.ends_with("/managed-settings.json") || path.contains("/managed-settings.d/") {
            return Some(Source::Policy);
        }
        let (folder, name) = path.rsplit_once(".claude/")?;
        let is_home = Flavour::of(&self.name).home_of(&path) == folder.strip_suffix('/');
        match name {
            "settings.local.json" => Some(Source::Local),
            "settings.json" if is_home && !folder.is_empty() => Some(Source::User),
            "settings.json" => Some(Source::Project),
            _ => None,
        }
    }

    /// Returns the flaws for which the client skips it, unless it is managed.
    pub(super) fn fatal_flaws(&self) -> impl Iterator<Item = &KeyFlaw> {
        self.key_flaws.iter().filter(|flaw| flaw.is_fatal)
    }

    /// Says why the client skips it, unless it is managed.
    pub(crate) fn why_skipped(&self) -> Option<String> {
        match self.fatal_flaws().next() {
            Some(KeyFlaw { key, position, fault, .. }) => {
                Some(format!("line {}, {key}: {fault}", position.line))
            }
            None => self.problem.clone().filter(|_| self.is_unparsable()),
        }
    }

    pub(super) fn is_unparsable(&self) -> bool {
        self.key_flaws.iter().any(|flaw| matches!(flaw.fault, KeyFault::Unparsable(_)))
    }
}

/// The client writes a number or a flag as text.
fn variable((name, value): (&str, &Node)) -> Option<(String, String)> {
    let value = value.scalar()?;
    Some((name.into(), value.as_str().map_or_else(|| value.to_string(), Into::into)))
}

const SKIPS: &str = "Claude Code skips ";
const NONE_HOLD: &str = ", so none of its rules and hooks hold. ";

/// A file that is valid JSON, and that the client skips all the same. None of it counts.
#[derive(Debug, Clone)]
pub(crate) struct SkippedFile {
    pub file: Arc<SettingsFile>,
    /// There is at least one, and any of them is enough.
    pub reasons: Vec<KeyFlaw>,
}

impl SkippedFile {
    /// Returns the file and the reason in a sentence that `Display` wrote, as findings hold it.
    pub(crate) fn in_sentence(sentence: &str) -> Option<(&str, &str)> {
        sentence.strip_prefix(SKIPS)?.split_once(NONE_HOLD)
    }

    pub(crate) fn of(source: Source, file: &Arc<SettingsFile>) -> Option<SkippedFile> {
        let reasons = Vec::from_iter(file.fatal_flaws().cloned());
        let is_skipped = source != Source::Policy && !reasons.is_empty();
        is_skipped.then(|| SkippedFile { file: file.clone(), reasons })
    }
}

impl fmt::Display for SkippedFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let KeyFlaw { key, position: Position { line, .. }, fault, .. } = &self.reasons[0];
        let name = &self.file.name;
        write!(f, "{SKIPS}{name}{NONE_HOLD}")?;
        write!(f, "Line {line}, {key}: {fault}.")
    }
}
