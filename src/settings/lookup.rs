//! Finds a machine's files, reads each once, and remembers what it looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use arcstr::ArcStr;
use parking_lot::{Mutex, RwLock};

use super::file::SettingsFile;
use super::file_system::{Content, FileSystem, is_absent};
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

/// What was found in one tree, by path.
#[derive(Debug, Default)]
pub(crate) struct Found {
    /// A file that is there but cannot be read has its cause.
    pub files: BTreeMap<String, Result<Content, String>>,
    pub folders: BTreeSet<String>,
}

/// A file or folder in a tree.
#[derive(Debug, Clone)]
pub(crate) struct SettingsPath {
    files: Arc<dyn FileSystem>,
    /// If there is one, it gets a copy of all that is found in the tree.
    found: Option<Arc<Mutex<Found>>>,
    pub path: String,
}

impl SettingsPath {
    pub(crate) fn join(&self, relative: &str) -> SettingsPath {
        SettingsPath { path: normalise(&format!("{}/{relative}", self.path)), ..self.clone() }
    }

    pub(crate) fn name(&self) -> String {
        self.files.name(&self.path)
    }

    pub(crate) fn is_folder(&self) -> bool {
        let is_folder = self.files.is_folder(&self.path);
        if is_folder && let Some(found) = &self.found {
            found.lock().folders.insert(self.path.clone());
        }
        is_folder
    }

    /// Whether it is a project's folder, with every settings file that the machine had there.
    pub(crate) fn is_whole_project(&self) -> bool {
        self.is_folder() && self.files.shows_all_of(&self.path)
    }

    pub(crate) fn read(&self) -> io::Result<Content> {
        let result = self.files.read(&self.path);
        if let Some(found) = self.found.as_ref().filter(|_| !result.as_ref().is_err_and(is_absent))
        {
            let copy = result.as_ref().cloned().map_err(io::Error::to_string);
            found.lock().files.insert(self.path.clone(), copy);
        }
        result
    }
}

#[derive(Debug)]
pub(crate) struct Lookup {
    root: Option<SettingsPath>,
    pub config: Option<SettingsPath>,
    /// The files and folders that were looked for, whether or not they were there.
    pub names: Mutex<BTreeSet<ArcStr>>,
    /// Projects of one repository share files.
    files: Mutex<BTreeMap<(ArcStr, Source), Arc<SettingsFile>>>,
}

impl Lookup {
    /// The trees are the machine's root and its config folder.
    pub(crate) fn new(trees: [Option<Arc<dyn FileSystem>>; 2], keeps_copies: bool) -> Lookup {
        let [root, config] = trees.map(|files| {
            let found = keeps_copies.then(Arc::default);
            Some(SettingsPath { files: files?, found, path: "/".to_owned() })
        });
        Lookup { root, config, names: Mutex::default(), files: Mutex::default() }
    }

    /// Hands over the copies from the root and from the config folder.
    pub(crate) fn take_found(&self) -> [Found; 2] {
        [&self.root, &self.config].map(|top| {
            let found = top.as_ref().and_then(|top| top.found.as_ref());
            found.map(|found| std::mem::take(&mut *found.lock())).unwrap_or_default()
        })
    }

    /// Finds a normalised path in the machine's root. In a copy, a Windows drive is a folder named
    /// after its letter, or else the root itself.
    pub(crate) fn locate(&self, flavour: Flavour, path: &str) -> Option<SettingsPath> {
        let root = self.root.as_ref().filter(|_| path.starts_with('/'))?;
        let (drive, rest) = flavour.split_drive(path);
        if drive.is_empty() || !root.files.is_copy() {
            return Some(root.join(path));
        }
        let mut folders = DRIVE_MARKS
            .iter()
            .flat_map(|mark| [drive.to_owned(), drive.to_uppercase()].map(|letter| letter + mark))
            .map(|path| SettingsPath { path, ..root.clone() });
        Some(folders.find(SettingsPath::is_folder).as_ref().unwrap_or(root).join(rest))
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

    /// Returns None if there is no such file.
    pub(crate) fn settings(&self, source: Source, at: &SettingsPath) -> Option<Arc<SettingsFile>> {
        let name = ArcStr::from(at.name());
        if let Some(file) = self.files.lock().get(&(name.clone(), source)) {
            return Some(file.clone());
        }
        Some(self.keep(source, Arc::new(SettingsFile::from_result(&name, self.read(at))?)))
    }

    /// Returns the file of that name that was kept first.
    pub(crate) fn keep(&self, source: Source, file: Arc<SettingsFile>) -> Arc<SettingsFile> {
        self.names.lock().insert(file.name.clone());
        self.files.lock().entry((file.name.clone(), source)).or_insert(file).clone()
    }

    pub(crate) fn read(&self, location: &SettingsPath) -> io::Result<Content> {
        self.names.lock().insert(location.name().into());
        location.read()
    }

    /// Returns the names in a folder that are not hidden.
    pub(crate) fn list(&self, folder: &SettingsPath) -> Vec<String> {
        self.names.lock().insert(folder.name().into());
        let mut names = folder.files.list(&folder.path);
        names.retain(|name| !name.starts_with('.'));
        names
    }

    pub(crate) fn files(&self) -> Vec<(Source, Arc<SettingsFile>)> {
        self.files.lock().iter().map(|((_, source), file)| (*source, file.clone())).collect()
    }
}

/// Values that are worked out once for each key, by whichever thread first needs them.
#[derive(Debug)]
pub(crate) struct Cache<T>(RwLock<BTreeMap<ArcStr, T>>);

impl<T: Clone> Cache<T> {
    pub(crate) fn new() -> Cache<T> {
        Cache(RwLock::default())
    }

    pub(crate) fn get(&self, key: &str, make: impl FnOnce() -> T) -> T {
        if let Some(value) = self.0.read().get(key) {
            return value.clone();
        }
        let value = make();
        self.0.write().entry(key.into()).or_insert(value).clone()
    }

    pub(crate) fn values(&self) -> Vec<T> {
        self.0.read().values().cloned().collect()
    }
}
