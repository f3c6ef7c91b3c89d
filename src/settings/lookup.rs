//! Finds a machine's files, reads each once, and remembers what it looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use arcstr::ArcStr;
use parking_lot::{Mutex, RwLock};

use super::file::SettingsFile;
use super::file_system::{Content, FileSystem};
use super::terms::Source;
use crate::path::{Flavour, normalise};

/// What copying tools put after a drive's letter, in the name of its folder.
pub(crate) const DRIVE_MARKS: [&str; 4] = ["", ":", "$", "%3A"];

/// Each platform's folder of system-wide files, and the client's folder in it.
const MANAGED_FOLDERS: [(Flavour, &str, &str); 3] = [
    (Flavour::Posix, "/etc", "claude-code"),
    (Flavour::Posix, "/Library/Application Support", "ClaudeCode"),
    (Flavour::Windows, "/c/Program Files", "ClaudeCode"),
];

/// A file or folder in a tree.
#[derive(Debug, Clone)]
pub(crate) struct SettingsPath {
    files: Arc<dyn FileSystem>,
    path: String,
}

impl SettingsPath {
    fn top(files: &Arc<dyn FileSystem>) -> SettingsPath {
        SettingsPath { files: files.clone(), path: "/".to_owned() }
    }

    pub(crate) fn join(&self, relative: &str) -> SettingsPath {
        SettingsPath {
            files: self.files.clone(),
            path: normalise(&format!("{}/{relative}", self.path)),
        }
    }

    pub(crate) fn name(&self) -> String {
        self.files.name(&self.path)
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.files.is_folder(&self.path)
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// Whether it is a project's folder, with every settings file that the machine had there.
    pub(crate) fn is_whole_project(&self) -> bool {
        self.is_folder() && self.files.shows_all_of(&self.path)
    }

    pub(crate) fn read(&self) -> io::Result<Content> {
        self.files.read(&self.path)
    }
}

#[derive(Debug)]
pub(crate) struct Lookup {
    root: Option<Arc<dyn FileSystem>>,
    config: Option<Arc<dyn FileSystem>>,
    seen: Mutex<Seen>,
}

#[derive(Debug, Default)]
struct Seen {
    names: BTreeSet<ArcStr>,
    /// Projects of one repository share files.
    files: BTreeMap<ArcStr, (Source, Arc<SettingsFile>)>,
}

impl Lookup {
    pub(crate) fn new(
        root: Option<Arc<dyn FileSystem>>,
        config: Option<Arc<dyn FileSystem>>,
    ) -> Lookup {
        Lookup { root, config, seen: Mutex::default() }
    }

    pub(crate) fn config_folder(&self) -> Option<SettingsPath> {
        self.config.as_ref().map(SettingsPath::top)
    }

    /// Finds a normalised path in the machine's root. In a copy, a Windows drive is a folder named
    /// after its letter, or else the root itself.
    pub(crate) fn locate(&self, flavour: Flavour, path: &str) -> Option<SettingsPath> {
        let root = self.root.as_ref().filter(|_| path.starts_with('/'))?;
        let (drive, rest) = flavour.split_drive(path);
        if drive.is_empty() || !root.is_copy() {
            return Some(SettingsPath::top(root).join(path));
        }
        let mut folders = DRIVE_MARKS
            .iter()
            .flat_map(|mark| [drive.to_owned(), drive.to_uppercase()].map(|letter| letter + mark));
        let folder = folders.find(|folder| root.is_folder(folder)).unwrap_or_default();
        Some(SettingsPath::top(root).join(&(folder + rest)))
    }

    /// Returns the place of the managed file and then those of its drop-ins, for each platform.
    pub(crate) fn managed_locations(&self) -> Vec<SettingsPath> {
        let mut files = Vec::new();
        for (flavour, system, name) in MANAGED_FOLDERS {
            let Some(folder) = self.locate(flavour, system) else { continue };
            files.push(folder.join(name).join("managed-settings.json"));
            let drop_ins = folder.join(name).join("managed-settings.d");
            let names = self.list(&drop_ins).into_iter().filter(|name| name.ends_with(".json"));
            files.extend(names.map(|name| drop_ins.join(&name)));
        }
        files
    }

    pub(crate) fn has_system_folder(&self) -> bool {
        let mut folders = MANAGED_FOLDERS.iter().filter_map(|&(of, path, _)| self.locate(of, path));
        folders.any(|folder| folder.is_folder())
    }

    pub(crate) fn settings(
        &self,
        source: Source,
        location: &SettingsPath,
    ) -> Option<Arc<SettingsFile>> {
        let name = location.name();
        if let Some((_, file)) = self.seen.lock().files.get(name.as_str()) {
            return Some(file.clone());
        }
        Some(self.keep(source, SettingsFile::from_result(&name, self.read(location))?))
    }

    pub(crate) fn keep(&self, source: Source, file: SettingsFile) -> Arc<SettingsFile> {
        self.seen
            .lock()
            .files
            .entry(file.name.clone())
            .or_insert((source, Arc::new(file)))
            .1
            .clone()
    }

    pub(crate) fn read(&self, location: &SettingsPath) -> io::Result<Content> {
        self.seen.lock().names.insert(location.name().into());
        location.read()
    }

    /// Returns the names in a folder that are not hidden.
    pub(crate) fn list(&self, folder: &SettingsPath) -> Vec<String> {
        self.seen.lock().names.insert(folder.name().into());
        let mut names = folder.files.list(&folder.path);
        names.retain(|name| !name.starts_with('.'));
        names
    }

    pub(crate) fn files(&self) -> Vec<(Source, Arc<SettingsFile>)> {
        self.seen.lock().files.values().cloned().collect()
    }

    pub(crate) fn names(&self) -> BTreeSet<ArcStr> {
        self.seen.lock().names.clone()
    }
}

/// Values that are worked out once for each key, by whichever thread first needs them.
#[derive(Debug)]
pub(crate) struct Cache<T>(RwLock<BTreeMap<ArcStr, T>>);

impl<T> Default for Cache<T> {
    fn default() -> Cache<T> {
        Cache(RwLock::default())
    }
}

impl<T: Clone> Cache<T> {
    pub(crate) fn get(&self, key: &str, make: impl FnOnce() -> T) -> T {
        if let Some(value) = self.0.read().get(key) {
            return value.clone();
        }
        let value = make();
        let mut values = self.0.write();
        values.entry(key.into()).or_insert(value).clone()
    }

    pub(crate) fn values(&self) -> Vec<T> {
        self.0.read().values().cloned().collect()
    }
}
