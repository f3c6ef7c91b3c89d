//! Where a machine's files are read from. Paths come from transcripts and links come from other
//! people's folders, so neither may lead out of the machine's copy.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf, absolute};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::fs::name_of;
use crate::path::{Flavour, normalise};

/// A larger file is refused.
pub(crate) const MAX_BYTES: usize = 4 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Content {
    pub bytes: Vec<u8>,
    pub modified: Option<Timestamp>,
}

/// Why the system cannot start a file.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ScriptFault {
    Missing,
    NotExecutable,
    /// The system takes that character, at the end of the `#!` line, for a part of the
    /// interpreter's name.
    CarriageReturn,
}

impl ScriptFault {
    pub(crate) fn of(file: &Path) -> Option<ScriptFault> {
        match file.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Some(ScriptFault::Missing),
            #[cfg(unix)]
            Ok(about) => {
                let is_executable = std::os::unix::fs::MetadataExt::mode(&about) & 0o111 != 0;
                if !about.is_file() || !is_executable {
                    return Some(ScriptFault::NotExecutable);
                }
                let mut start = Vec::new();
                File::open(file).ok()?.take(256).read_to_end(&mut start).ok()?;
                let line = start.split(|byte| *byte == b'\n').next()?;
                let has_return = line.starts_with(b"#!") && line.ends_with(b"\r");
                has_return.then_some(ScriptFault::CarriageReturn)
            }
            _ => None,
        }
    }
}

/// A tree of files. Every `path` is normalised, and starts with `/` at the top of the tree.
pub(crate) trait FileSystem: Debug + Send + Sync {
    /// Returns what reports call the file.
    fn name(&self, path: &str) -> String;

    /// Returns the path of a folder that reports call `name`, if it lies in the tree.
    fn path_of(&self, name: &str) -> Option<String>;

    fn read(&self, path: &str) -> io::Result<Content>;

    /// A copy of a machine may leave scripts out, so it knows no fault unless one was recorded.
    fn script_fault(&self, _path: &str) -> Option<ScriptFault> {
        None
    }

    fn is_folder(&self, path: &str) -> bool;

    /// Returns the names in a folder, in order.
    fn list(&self, path: &str) -> Vec<String>;

    /// Whether it is a copy, whose top may stand for a Windows drive.
    fn is_copy(&self) -> bool {
        true
    }

    /// Whether only the path of a home suggests that this is its machine's root.
    fn is_inferred(&self) -> bool {
        false
    }

    /// Whether a settings file that this project's folder lacks was not on the machine either.
    fn shows_all_of(&self, _project: &str) -> bool {
        true
    }
}

/// A folder of this computer.
#[derive(Debug)]
pub(crate) struct Disk {
    top: PathBuf,
    /// No link may lead out of this folder.
    boundary: Option<PathBuf>,
}

impl Disk {
    /// A folder whose links may lead anywhere.
    pub(crate) fn open(top: impl Into<PathBuf>) -> Disk {
        Disk { top: top.into(), boundary: None }
    }

    /// A folder whose links must stay inside `boundary`.
    pub(crate) fn confined(top: impl Into<PathBuf>, boundary: &Path) -> Disk {
        let boundary = boundary.canonicalize().unwrap_or_else(|_| boundary.to_owned());
        Disk { top: top.into(), boundary: boundary.parent().is_some().then_some(boundary) }
    }

    fn locate(&self, path: &str) -> PathBuf {
        let inside = path.trim_start_matches('/');
        match inside.split_once('/').unwrap_or((inside, "")) {
            (drive, rest) if cfg!(windows) && !self.is_copy() && drive.len() == 1 => {
                format!("{}:/{rest}", drive.to_uppercase()).into()
            }
            _ => self.top.join(inside),
        }
    }

    fn confine(&self, path: &str) -> io::Result<PathBuf> {
        let path = self.locate(path);
        let Some(boundary) = &self.boundary else { return Ok(path) };
        match path.canonicalize() {
            Ok(real) if real.starts_with(boundary) => Ok(real),
            Ok(_) => Err(io::Error::other("a link that leads out of the machine's folder")),
            Err(_) if path.is_symlink() => {
                Err(io::Error::other("a link to a file that was not collected"))
            }
            Err(error) => Err(error),
        }
    }
}

impl FileSystem for Disk {
    fn name(&self, path: &str) -> String {
        name_of(&self.locate(path))
    }

    fn path_of(&self, name: &str) -> Option<String> {
        if !self.is_copy() {
            return Some(normalise(absolute(name).ok()?.to_str()?));
        }
        let (real, top) = (Path::new(name).canonicalize().ok()?, self.top.canonicalize().ok()?);
        let inside = real.strip_prefix(top).ok()?.to_str()?.replace('\\', "/");
        Some(normalise(&format!("/{inside}")))
    }

    fn read(&self, path: &str) -> io::Result<Content> {
        read_regular_file(&self.confine(path)?)
    }

    fn script_fault(&self, path: &str) -> Option<ScriptFault> {
        // On Windows, only the hook's shell knows where a path without a drive leads.
        let is_unknown = cfg!(windows) && Flavour::Windows.split_drive(path).0.is_empty();
        if self.is_copy() || is_unknown { None } else { ScriptFault::of(&self.locate(path)) }
    }

    fn is_folder(&self, path: &str) -> bool {
        self.confine(path).is_ok_and(|path| path.is_dir())
    }

    fn list(&self, path: &str) -> Vec<String> {
        let entries = self.confine(path).and_then(fs::read_dir).into_iter().flatten();
        let mut names: Vec<_> =
            entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    fn is_copy(&self) -> bool {
        self.top.parent().is_some()
    }
}

/// Opening a FIFO would wait for a writer, so the type is checked first.
pub(crate) fn read_regular_file(path: &Path) -> io::Result<Content> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        let why = if metadata.is_dir() { "a folder, not a file" } else { "not a regular file" };
        return Err(io::Error::other(why));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Content { bytes, modified: metadata.modified().ok().and_then(|time| time.try_into().ok()) })
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
