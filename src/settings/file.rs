//! One settings file: its rules and hooks, each with its line.

use std::io;
use std::path::Path;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde_json::Value;
use strum::VariantArray;

use super::file_system::{Content, is_absent, read_regular_file};
use super::hooks::{self, Hook};
use super::object::{Document, Object, read};
use super::rule::{List, Rule};
use super::switches::Switches;
use super::vocabulary::Event;

/// A managed source with no other keys than these is passed over.
const CONTROL_KEYS: [&str; 3] = ["$schema", "managedSourcesBehavior", "wslInheritsWindowsSettings"];

#[derive(Debug, Clone, Default)]
pub struct SettingsFile {
    pub name: ArcStr,
    pub modified: Option<Timestamp>,
    /// Why it could not be read. It then has no rules.
    pub problem: Option<String>,
    pub rules: Vec<Rule>,
    pub hooks: Vec<Hook>,
    pub switches: Switches,
    /// A key holds a value of the wrong type, so the client skips the file unless it is managed.
    pub(super) is_invalid: bool,
    pub(super) has_policy_keys: bool,
    pub(super) merges_managed_sources: bool,
}

impl SettingsFile {
    /// Returns None if there is no such file.
    pub fn read(path: &Path) -> Option<SettingsFile> {
        SettingsFile::from_result(&path.to_string_lossy(), read_regular_file(path))
    }

    pub(super) fn from_result(name: &str, result: io::Result<Content>) -> Option<SettingsFile> {
        match result {
            Ok(content) => Some(SettingsFile::parse(name, &content.bytes, content.modified)),
            Err(error) if is_absent(&error) => None,
            Err(error) => Some(SettingsFile::broken(name, error.to_string())),
        }
    }

    pub fn parse(name: &str, bytes: &[u8], modified: Option<Timestamp>) -> SettingsFile {
        let file = SettingsFile::from_bytes(bytes)
            .unwrap_or_else(|problem| SettingsFile::broken(name, problem));
        SettingsFile { name: name.into(), modified, ..file }
    }

    pub fn broken(name: &str, problem: String) -> SettingsFile {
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
        Ok(SettingsFile {
            rules,
            hooks: hooks::read_all(&top.object("hooks"), |value| document.line(value)),
            switches: Switches::read(&top),
            is_invalid: is_invalid(&top),
            has_policy_keys: top.0.iter().any(|(key, value)| is_policy_key(key, value.get())),
            merges_managed_sources: top.get("managedSourcesBehavior") == Some("merge"),
            ..SettingsFile::default()
        })
    }
}

/// The client's schema has hundreds of keys. Only these few are checked here.
fn is_invalid(top: &Object) -> bool {
    let fails = |object: &Object, key: &str, has_right_type: fn(&Value) -> bool| {
        object.get::<Value>(key).is_some_and(|value| !value.is_null() && !has_right_type(&value))
    };
    let (permissions, hooks) = (top.object("permissions"), top.object("hooks"));
    fails(top, "permissions", Value::is_object)
        || Event::VARIANTS.iter().any(|it| fails(&hooks, it.name(), Value::is_array))
        || fails(top, "model", Value::is_string)
        || fails(top, "disableAllHooks", Value::is_boolean)
        || ["allow", "ask", "deny", "additionalDirectories"]
            .iter()
            .any(|key| fails(&permissions, key, Value::is_array))
}
