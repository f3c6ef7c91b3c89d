//! Reads a machine's files once each, and remembers what it looked for.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use arcstr::ArcStr;
use parking_lot::{Mutex, MutexGuard};

use super::file::SettingsFile;
use super::file_system::{Content, FileSystem};
use super::vocabulary::Source;
use crate::path::{Flavour, normalise};

/// What copying tools put after a drive's letter, in the name of its folder.
pub(crate) const DRIVE_MARKS: [&str; 4] = ["", ":", "$", "%3A"];

/// A file or folder in a tree.
#[derive(Debug, Clone)]
pub(crate) struct SettingsPath {
    files: Arc<dyn FileSystem>,
    path: String,
}

impl SettingsPath {
    pub(crate) fn top(files: &Arc<dyn FileSystem>) -> SettingsPath {
        SettingsPath { files: files.clone(), path: "/".to_owned() }
    }

    /// Finds a normalised path in a machine's root. In a copy, a Windows drive is a folder named
    /// after its letter, or else the root itself.
    pub(crate) fn in_root(
        root: &Arc<dyn FileSystem>,
        flavour: Flavour,
        path: &str,
    ) -> Option<SettingsPath> {
        if !path.starts_with('/') {
            return None;
        }
        let (drive, rest) = flavour.split_drive(path);
        let path = if drive.is_empty() || !root.is_copy() {
            path.to_owned()
        } else {
            let letters = [drive.to_owned(), drive.to_uppercase()];
            let mut folders =
                DRIVE_MARKS.iter().flat_map(|mark| letters.iter().map(move |it| it.clone() + mark));
            folders.find(|folder| root.is_folder(folder)).unwrap_or_default() + rest
        };
        Some(SettingsPath::top(root).join(&path))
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

#[derive(Debug, Default)]
pub(crate) struct SettingsReader(Mutex<Seen>);

#[derive(Debug, Default)]
struct Seen {
    names: BTreeSet<ArcStr>,
    /// Projects of one repository share files.
    files: BTreeMap<ArcStr, (Source, Arc<SettingsFile>)>,
}

impl SettingsReader {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock()
    }

    pub(crate) fn settings(
        &self,
        source: Source,
        location: &SettingsPath,
    ) -> Option<Arc<SettingsFile>> {
        let name = location.name();
        if let Some((_, file)) = self.seen().files.get(name.as_str()) {
            return Some(file.clone());
        }
        Some(self.keep(source, SettingsFile::from_result(&name, self.read(location))?))
    }

    pub(crate) fn keep(&self, source: Source, file: SettingsFile) -> Arc<SettingsFile> {
        self.seen().files.entry(file.name.clone()).or_insert((source, Arc::new(file))).1.clone()
    }

    pub(crate) fn read(&self, location: &SettingsPath) -> io::Result<Content> {
        self.seen().names.insert(location.name().into());
        location.read()
    }

    /// Returns the names in a folder that are not hidden.
    pub(crate) fn list(&self, folder: &SettingsPath) -> Vec<String> {
        self.seen().names.insert(folder.name().into());
        let mut names = folder.files.list(&folder.path);
        names.retain(|name| !name.starts_with('.'));
        names
    }

    pub(crate) fn files(&self) -> Vec<(Source, Arc<SettingsFile>)> {
        self.seen().files.values().cloned().collect()
    }

    pub(crate) fn names(&self) -> BTreeSet<ArcStr> {
        self.seen().names.clone()
    }
}
