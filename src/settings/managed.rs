//! A machine's managed settings: where they lie, and what they say.

use std::io;

use serde_json::Value;

use super::excerpt::{Mask, UNREADABLE, excerpt};
use super::file_system::{Content, is_absent};
use super::machine::Machine;
use super::reader::SettingsPath;
use crate::path::Flavour;

/// Each platform's folder of system-wide files, and the client's folder in it.
const MANAGED_FOLDERS: [(Flavour, &str, &str); 3] = [
    (Flavour::Posix, "/etc", "claude-code"),
    (Flavour::Posix, "/Library/Application Support", "ClaudeCode"),
    (Flavour::Windows, "/c/Program Files", "ClaudeCode"),
];

/// The permission, hook and sandbox parts of the managed settings, whatever their layout.
pub(crate) struct ManagedSettings {
    /// The files on the machine, in the order read.
    pub files: Vec<Value>,
    /// What a server sent.
    pub remote: Option<Value>,
}

impl Machine {
    /// Returns the place of the managed file and then those of its drop-ins, for each platform.
    pub(super) fn managed_locations(&self) -> Vec<SettingsPath> {
        let mut files = Vec::new();
        for (flavour, system, name) in MANAGED_FOLDERS {
            let Some(folder) = self.locate(flavour, system).map(|it| it.join(name)) else {
                continue;
            };
            files.push(folder.join("managed-settings.json"));
            let drop_ins = folder.join("managed-settings.d");
            let names = self.reader.list(&drop_ins).into_iter();
            files.extend(names.filter(|it| it.ends_with(".json")).map(|it| drop_ins.join(&it)));
        }
        files
    }

    /// Whether the root has a folder in which some platform keeps managed settings.
    pub(crate) fn has_system_folder(&self) -> bool {
        let mut folders = MANAGED_FOLDERS.iter().filter_map(|&(of, path, _)| self.locate(of, path));
        folders.any(|folder| folder.is_folder())
    }

    pub(crate) fn managed_settings(&self, mask: Mask) -> ManagedSettings {
        let parts = |read: io::Result<Content>| {
            let text = match read {
                Ok(content) => excerpt("", &content.bytes, mask)?,
                Err(error) if is_absent(&error) => return None,
                Err(_) => UNREADABLE.to_owned(),
            };
            Some(serde_json::from_str(&text).unwrap_or(Value::Null))
        };
        let remote = self.config_folder().map(|config| config.join("remote-settings.json"));
        ManagedSettings {
            files: self.managed_locations().iter().filter_map(|it| parts(it.read())).collect(),
            remote: remote.and_then(|file| parts(file.read())),
        }
    }
}
