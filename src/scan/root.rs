//! The root of a machine that was collected, in a folder or in an archive.

use std::io;
use std::sync::Arc;

use jiff::Timestamp;

use super::contents::Contents;
use crate::input::layout::{self, MANIFEST};
use crate::input::{Manifest, PackedConfig};
use crate::settings::{Content, Disk, FileSystem, Held, ScriptFault};

/// The folder that stands for a machine's `/`.
#[derive(Debug, Clone)]
pub(crate) struct RootFolder {
    pub name: String,
    /// It is there if `collect` made the folder. Otherwise the root is told by the home's path.
    pub manifest: Option<Arc<Manifest>>,
}

impl RootFolder {
    pub(crate) fn of(config: &str, contents: &Contents) -> Option<RootFolder> {
        let archive = if contents.homes.is_archive { layout::archive_of(config) } else { None };
        let shortest = archive.map_or(0, str::len);
        let by_layout = layout::home_of(config).and_then(layout::machine_root);
        let by_layout = by_layout.filter(|root| root.len() >= shortest);
        // The owner of a home does not get to say whose it is, so a manifest there does not count.
        let lengths = shortest..=by_layout.map_or(usize::MAX, str::len);
        let folders = config.match_indices('/').map(|(at, _)| &config[..=at]);
        for folder in folders.filter(|folder| lengths.contains(&folder.len())) {
            if let Some(manifest) = manifest_in(folder, contents)
                && manifest.config(folder, config).is_some()
            {
                return Some(RootFolder { name: folder.to_owned(), manifest: Some(manifest) });
            }
        }
        Some(RootFolder { name: by_layout?.to_owned(), manifest: None })
    }

    pub(super) fn open(&self, contents: &Contents, is_packed: bool) -> Arc<dyn FileSystem> {
        if is_packed {
            Arc::new(Held::new(&contents.files, &self.name, &self.name))
        } else {
            Arc::new(Disk::confined(&self.name, self.name.as_ref()))
        }
    }

    pub(crate) fn config(&self, config: &str) -> Option<&PackedConfig> {
        self.manifest.as_ref()?.config(&self.name, config)
    }
}

fn manifest_in(folder: &str, contents: &Contents) -> Option<Arc<Manifest>> {
    if contents.homes.is_archive {
        let is_hidden = contents.homes.hides(&format!("{folder}{MANIFEST}"));
        return if is_hidden { None } else { contents.manifests.get(folder).cloned() };
    }
    Manifest::in_folder(folder).map(Arc::new)
}

/// A collected machine's files, or those of its config folder, with what its manifest adds.
#[derive(Debug)]
pub(crate) struct Root {
    pub top: RootFolder,
    pub files: Arc<dyn FileSystem>,
}

impl Root {
    fn stated_time(&self, path: &str) -> Option<Timestamp> {
        let times = &self.top.manifest.as_ref()?.modified;
        times.get(self.files.name(path).strip_prefix(&self.top.name)?).copied()
    }

    /// Whether a path leads into another machine. The paths come from transcripts, and somebody may
    /// have unpacked other machines below this one's root.
    fn is_foreign(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        let mut folders = folder.match_indices('/').map(|(at, _)| &folder[..=at]);
        self.is_inferred()
            && folders.any(|home| {
                layout::machine_root(home).is_some_and(|root| root != "/")
                    && self.files.is_folder(&format!("{home}.claude/projects"))
            })
    }
}

impl FileSystem for Root {
    fn name(&self, path: &str) -> String {
        self.files.name(path)
    }

    fn path_of(&self, name: &str) -> Option<String> {
        match self.top.config(name) {
            Some(config) => config.path.clone(),
            None => self.files.path_of(name),
        }
    }

    fn read(&self, path: &str) -> io::Result<Content> {
        if self.is_foreign(path) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let content = self.files.read(path)?;
        Ok(Content { modified: self.stated_time(path).or(content.modified), ..content })
    }

    fn script_fault(&self, path: &str) -> Option<ScriptFault> {
        self.top.manifest.as_ref()?.broken_scripts.get(path).copied()
    }

    fn is_folder(&self, path: &str) -> bool {
        !self.is_foreign(path) && self.files.is_folder(path)
    }

    fn list(&self, path: &str) -> Vec<String> {
        if self.is_foreign(path) { Vec::new() } else { self.files.list(path) }
    }

    fn is_copy(&self) -> bool {
        self.files.is_copy()
    }

    fn is_inferred(&self) -> bool {
        self.top.manifest.is_none()
    }

    fn shows_all_of(&self, project: &str) -> bool {
        match &self.top.manifest {
            Some(manifest) => manifest.projects.contains(project),
            None => self.files.shows_all_of(project),
        }
    }
}
