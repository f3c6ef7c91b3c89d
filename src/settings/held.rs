//! The settings files of an archive, held in memory and read as a tree.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::file_system::{Content, FileSystem};

/// A longer chain of links is taken for a loop.
const MAX_LINKS: usize = 8;

/// Files, links and folders by their full names.
#[derive(Debug, Default, Clone)]
pub(crate) struct HeldFiles {
    files: BTreeMap<String, Vec<u8>>,
    links: HashMap<String, String>,
    /// An archive of a whole disk has many folders, so only their hashes are kept.
    folders: HashSet<u64>,
}

impl HeldFiles {
    pub(crate) fn add_file(&mut self, name: &str, bytes: Vec<u8>) {
        self.files.insert(name.to_owned(), bytes);
    }

    pub(crate) fn add_link(&mut self, name: &str, target: &str) {
        self.links.insert(name.to_owned(), target.to_owned());
    }

    /// Notes a folder, and those around it.
    pub(crate) fn add_folder(&mut self, name: &str) {
        let mut name = name.trim_end_matches('/');
        while self.folders.insert(xxh3_64(name.as_bytes()))
            && let Some((outer, _)) = name.rsplit_once('/')
        {
            name = outer;
        }
    }

    /// Returns the name that `name` has once every link in it is followed.
    fn follow(&self, mut name: String) -> Option<String> {
        for _ in 0..MAX_LINKS {
            let mut ends = name.match_indices('/').map(|(at, _)| at).chain([name.len()]);
            match ends.find_map(|end| Some((self.links.get(&name[..end])?, end))) {
                Some((target, end)) => name = format!("{target}{}", &name[end..]),
                None => return Some(name),
            }
        }
        None
    }
}

/// One folder of an archive.
#[derive(Debug)]
pub(crate) struct Held {
    all: Arc<HeldFiles>,
    top: String,
    /// No link may lead out of this folder.
    boundary: String,
}

impl Held {
    pub(crate) fn new(all: &Arc<HeldFiles>, top: &str, boundary: &str) -> Held {
        let [top, boundary] = [top, boundary].map(|name| name.trim_end_matches('/').to_owned());
        Held { all: all.clone(), top, boundary }
    }

    /// An archive inside this one may be another machine's, so no path leads into it.
    fn locate(&self, path: &str) -> Option<String> {
        let name = self.all.follow(self.name(path))?;
        let inside = name.strip_prefix(&self.boundary)?;
        let stays = inside.is_empty() || (inside.starts_with('/') && !inside.contains("!/"));
        stays.then_some(name)
    }
}

impl FileSystem for Held {
    fn name(&self, path: &str) -> String {
        format!("{}{}", self.top, path.trim_end_matches('/'))
    }

    fn path_of(&self, name: &str) -> Option<String> {
        let path = name.trim_end_matches('/').strip_prefix(&self.top)?;
        path.starts_with('/').then(|| path.to_owned())
    }

    fn read(&self, path: &str) -> io::Result<Content> {
        let bytes = self.locate(path).and_then(|name| self.all.files.get(&name));
        Ok(Content { bytes: bytes.ok_or(io::ErrorKind::NotFound)?.clone(), modified: None })
    }

    fn is_folder(&self, path: &str) -> bool {
        self.locate(path).is_some_and(|name| self.all.folders.contains(&xxh3_64(name.as_bytes())))
    }

    fn list(&self, path: &str) -> Vec<String> {
        let Some(folder) = self.locate(path).map(|name| name + "/") else { return Vec::new() };
        let files = self.all.files.range(folder.clone()..).map(|(name, _)| name);
        let files = files.take_while(|name| name.starts_with(&folder));
        let below =
            files.chain(self.all.links.keys()).filter_map(|name| name.strip_prefix(&folder));
        let mut names: Vec<String> =
            below.filter_map(|below| below.split('/').next()).map(str::to_owned).collect();
        names.sort();
        names.dedup();
        names
    }

    fn shows_all_of(&self, _project: &str) -> bool {
        false
    }
}
