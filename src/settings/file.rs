//! One settings file: its rules and hooks, each with its line.

use std::io;
use std::path::Path;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::file_system::{Content, is_absent, read_regular_file};
use super::hooks::{self, Hook};
use super::keys::{self, KeyFlaw};
use super::object::{Document, read};
use super::rule::{List, Rule};
use super::switches::Switches;
use crate::fs::name_of;

/// A managed source with no other keys than these is passed over.
const CONTROL_KEYS: [&str; 3] = ["$schema", "managedSourcesBehavior", "wslInheritsWindowsSettings"];

#[derive(Debug, Clone, Default)]
pub(crate) struct SettingsFile {
    pub name: ArcStr,
    pub modified: Option<Timestamp>,
    /// Why it could not be read. It then has no rules.
    pub problem: Option<String>,
    pub rules: Vec<Rule>,
    pub hooks: Vec<Hook>,
    pub switches: Switches,
    pub key_flaws: Vec<KeyFlaw>,
    /// A key has the wrong type or place, so the client skips the file unless it is managed.
    pub(super) is_invalid: bool,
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
        let file = SettingsFile::from_bytes(bytes).unwrap_or_else(|problem| {
            let (key, flaw) = ("the whole file".to_owned(), format!("never read: {problem}"));
            let key_flaws = vec![KeyFlaw { key, line: None, problem: flaw }];
            SettingsFile { key_flaws, ..SettingsFile::broken(name, problem) }
        });
        SettingsFile { name: name.into(), modified, ..file }
    }

    pub(crate) fn broken(name: &str, problem: String) -> SettingsFile {
        SettingsFile { name: name.into(), problem: Some(problem), ..SettingsFile::default() }
    }

    fn from_bytes(bytes: &[u8]) -> Result<SettingsFile, String> {
        let document = Document::decode(bytes)?;
        let top = document.top()?;
        let permissions = top.object("permissions");
        let mut rules = Vec::new();
        for list in [List::Deny, List::Ask, List::Allow] {
            for value in permissions.items(list.name()) {
                if let Some(text) = read::<String>(value) {
                    rules.push(Rule::parse(&text, list, document.line(value)));
                }
            }
        }
        let is_policy_key =
            |key: &str, value: &str| !CONTROL_KEYS.contains(&key) && value != "null";
        let mut key_flaws = keys::fatal(&document, &top);
        let is_invalid = !key_flaws.is_empty();
        key_flaws.extend(keys::unread(&document, &top));
        Ok(SettingsFile {
            rules,
            hooks: hooks::read_all(&top.object("hooks"), |value| document.line(value)),
            switches: Switches::read(&top),
            is_invalid,
            key_flaws,
            has_policy_keys: top.0.iter().any(|(key, value)| is_policy_key(key, value.get())),
            merges_managed_sources: top.get("managedSourcesBehavior") == Some("merge"),
            ..SettingsFile::default()
        })
    }
}
