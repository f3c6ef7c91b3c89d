//! Finds the files and folders that a machine's policies rest on, by watching them being read.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::file_system::{Content, FileSystem, is_absent};
use super::machine::{ConfigFolder, Machine, MachineFiles};

/// What was found in one tree, by path.
#[derive(Debug, Default)]
pub(crate) struct Found {
    /// A file that is there but cannot be read has its cause.
    pub files: BTreeMap<String, Result<Content, String>>,
    pub folders: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub root: Found,
    pub config: Found,
    /// The folders under the root of which every usual file was looked for.
    pub projects: BTreeSet<String>,
}

impl Machine {
    /// Reads afresh all that bears on sessions in these folders.
    pub(crate) fn survey<'p>(&self, projects: impl IntoIterator<Item = &'p str>) -> Survey {
        let root = self.root().map(Watched::new);
        let config = self.config().and_then(|config| config.files.as_ref()).map(Watched::new);
        let machine = Machine::new(MachineFiles {
            root: root.clone().map(|files| files as _),
            config: self.config().map(|folder| ConfigFolder {
                name: folder.name.clone(),
                files: config.clone().map(|files| files as _),
            }),
            ..MachineFiles::default()
        });
        let mut surveyed = BTreeSet::new();
        // The user's and the managed settings hold even where there is no project.
        for project in projects.into_iter().chain([""]) {
            let policy = machine.policy(project);
            machine.extensions(&policy);
            let folder = machine.lookup.locate(policy.folders.flavour, &policy.folders.project);
            if let Some(folder) = folder.filter(|folder| folder.is_whole_project()) {
                surveyed.insert(folder.path().to_owned());
            }
        }
        let [root, config] =
            [root, config].map(|tree| tree.map(Watched::found).unwrap_or_default());
        Survey { root, config, projects: surveyed }
    }
}

/// A tree that keeps a copy of what is read from it.
#[derive(Debug)]
struct Watched {
    files: Arc<dyn FileSystem>,
    found: Mutex<Found>,
}

impl Watched {
    fn new(files: &Arc<dyn FileSystem>) -> Arc<Watched> {
        Arc::new(Watched { files: files.clone(), found: Mutex::default() })
    }

    fn found(self: Arc<Watched>) -> Found {
        std::mem::take(&mut self.found.lock())
    }
}

impl FileSystem for Watched {
    fn name(&self, path: &str) -> String {
        self.files.name(path)
    }

    fn path_of(&self, name: &str) -> Option<String> {
        self.files.path_of(name)
    }

    fn read(&self, path: &str) -> io::Result<Content> {
        let result = self.files.read(path);
        if !result.as_ref().is_err_and(is_absent) {
            let copy = result.as_ref().cloned().map_err(io::Error::to_string);
            self.found.lock().files.insert(path.to_owned(), copy);
        }
        result
    }

    fn is_folder(&self, path: &str) -> bool {
        let is_folder = self.files.is_folder(path);
        if is_folder {
            self.found.lock().folders.insert(path.to_owned());
        }
        is_folder
    }

    fn list(&self, path: &str) -> Vec<String> {
        self.files.list(path)
    }

    fn is_copy(&self) -> bool {
        self.files.is_copy()
    }

    fn is_inferred(&self) -> bool {
        self.files.is_inferred()
    }

    fn shows_all_of(&self, project: &str) -> bool {
        self.files.shows_all_of(project)
    }
}
