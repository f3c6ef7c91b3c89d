//! PATHs → named byte streams: folders, archives, origins.

mod discover;
pub(crate) mod file_types;
mod homes;
mod integrity;
pub(crate) mod layout;
mod links;
mod manifest;
pub(crate) mod origin;
mod own;
mod packing;
mod peeked;
mod unpack;

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use crate::fs::name_of;
pub(crate) use discover::{Discovered, discover, discover_accounts};
pub(crate) use homes::Homes;
pub(crate) use integrity::{Hashed, Integrity};
pub(crate) use links::Links;
pub(crate) use manifest::{Manifest, Narrowing, PackedConfig, is_collected};
pub(crate) use own::LocalUser;
pub(crate) use packing::{packing, promises_packing};
pub(crate) use peeked::{Peeked, read_fully};
pub(crate) use unpack::{Visitor, unpack};

/// A file to read, which may be an archive.
#[derive(Debug, Clone)]
pub(crate) struct Input {
    /// Its absolute path with `/` between the parts, or `-`.
    pub name: String,
    /// None for standard input.
    pub path: Option<PathBuf>,
    /// The user named this very file, so it is an error if it is of no known kind.
    pub named: bool,
}

/// Something that could not be read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Problem {
    pub file: String,
    pub line: Option<u64>,
    pub cause: String,
}

impl Problem {
    pub(crate) fn new(file: &str, cause: impl fmt::Display) -> Problem {
        Problem { file: file.to_owned(), line: None, cause: cause.to_string() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let file = if self.file == "-" { "standard input" } else { &self.file };
        match self.line {
            Some(line) => write!(formatter, "{file}:{line}: {}", self.cause),
            None => write!(formatter, "{file}: {}", self.cause),
        }
    }
}

/// One spelling for a path however it was typed. A `.claude` that is a link keeps its name,
/// which says what it is.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let config = path.ancestors().find(|folder| folder.ends_with(layout::CONFIG_FOLDERS[0]));
    match config.and_then(Path::parent).and_then(|home| Some((home, path.strip_prefix(home).ok()?)))
    {
        Some((home, below)) if !below.iter().any(|part| part == "..") => {
            Ok(home.canonicalize()?.join(below))
        }
        _ => path.canonicalize(),
    }
}

fn folder_name(path: &Path) -> String {
    format!("{}/", name_of(path).trim_end_matches('/'))
}
