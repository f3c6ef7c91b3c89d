//! A copy of a machine's file system. Paths come from transcripts, so none may lead out of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf, absolute};
use std::sync::{Arc, Mutex, PoisonError};

use super::file::{SettingsFile, read_regular_file};
use crate::path::{is_on_drive, normalise};

const MANAGED_FOLDERS: [&str; 3] =
    ["/etc/claude-code", "/Library/Application Support/ClaudeCode", "/c/Program Files/ClaudeCode"];

#[derive(Debug)]
pub struct Disk {
    root: PathBuf,
    /// None where the root is that of this machine, and holds everything.
    boundary: Option<PathBuf>,
    /// Every file read so far, with the name of its source. Projects in one repository share a local file.
    read: Mutex<BTreeMap<PathBuf, (&'static str, Arc<SettingsFile>)>>,
}

impl Disk {
    pub fn new(root: PathBuf) -> Disk {
        let boundary = Some(root.canonicalize().unwrap_or_else(|_| root.clone()))
            .filter(|root| root.parent().is_some());
        Disk { root, boundary, read: Mutex::default() }
    }

    /// What the machine itself calls a folder of the copy.
    pub fn own_name(&self, folder: &Path) -> Option<String> {
        let Some(boundary) = &self.boundary else {
            return Some(normalise(absolute(folder).ok()?.to_str()?));
        };
        let inside =
            folder.canonicalize().ok()?.strip_prefix(boundary).ok()?.to_str()?.replace('\\', "/");
        Some(normalise(&format!("/{inside}")))
    }

    /// Where a normalised path is. A Windows drive is a folder named after its letter, or else the root itself.
    fn locate(&self, path: &str) -> Option<PathBuf> {
        let inside = path.strip_prefix('/')?;
        if !is_on_drive(path) {
            return Some(self.root.join(inside));
        }
        let (letter, rest) = (&inside[..1], inside.get(2..).unwrap_or_default());
        if self.boundary.is_none() {
            return Some(if cfg!(windows) {
                format!("{letter}:/{rest}").into()
            } else {
                path.into()
            });
        }
        let mut drives =
            [letter.to_owned(), letter.to_uppercase()].into_iter().map(|name| self.root.join(name));
        Some(drives.find(|drive| drive.is_dir()).unwrap_or_else(|| self.root.clone()).join(rest))
    }

    fn leads_outside(&self, path: &Path) -> bool {
        self.boundary.as_ref().is_some_and(|boundary| {
            path.canonicalize().is_ok_and(|real| !real.starts_with(boundary))
        })
    }

    pub fn has_folder(&self, path: &str) -> bool {
        self.locate(path).is_some_and(|path| path.is_dir())
    }

    pub fn settings(&self, source: &'static str, path: &str) -> Option<Arc<SettingsFile>> {
        let path = self.locate(path)?;
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, file)) = read.get(&path) {
            return Some(file.clone());
        }
        let file = Arc::new(match self.leads_outside(&path) {
            true => SettingsFile::broken(
                &path.to_string_lossy(),
                "a link that leads out of the root".to_owned(),
            ),
            false => SettingsFile::read(&path)?,
        });
        read.insert(path, (source, file.clone()));
        Some(file)
    }

    pub fn read_so_far(&self) -> Vec<(&'static str, Arc<SettingsFile>)> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    /// The managed file and then its drop-ins, for each platform.
    pub fn managed_paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for folder in MANAGED_FOLDERS.into_iter().filter(|folder| self.has_folder(folder)) {
            let drop_ins = format!("{folder}/managed-settings.d");
            let listing = self
                .locate(&drop_ins)
                .filter(|path| !self.leads_outside(path))
                .and_then(|path| fs::read_dir(path).ok());
            let names = listing
                .into_iter()
                .flatten()
                .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
            let mut names: Vec<_> =
                names.filter(|name| name.ends_with(".json") && !name.starts_with('.')).collect();
            names.sort();
            paths.push(format!("{folder}/managed-settings.json"));
            paths.extend(names.iter().map(|name| format!("{drop_ins}/{name}")));
        }
        paths
    }

    /// The top of the repository that holds `folder`; for a worktree, of its main checkout.
    pub fn git_root(&self, folder: &str) -> Option<String> {
        let mut upwards =
            std::iter::successors(Some(folder), |folder| Some(folder.rsplit_once('/')?.0));
        let (top, marker) = upwards.find_map(|folder| {
            Some((folder, self.locate(&format!("{folder}/.git")).filter(|marker| marker.exists())?))
        })?;
        let main_checkout = || {
            let (bytes, _) = Some(&marker)
                .filter(|marker| !self.leads_outside(marker))
                .and_then(|path| read_regular_file(path).ok())?;
            let (main, _) = str::from_utf8(&bytes)
                .ok()?
                .strip_prefix("gitdir: ")?
                .split_once("/.git/worktrees/")?;
            Some(normalise(&if main.starts_with('/') {
                main.to_owned()
            } else {
                format!("{top}/{main}")
            }))
        };
        Some(main_checkout().unwrap_or_else(|| top.to_owned()))
    }
}
