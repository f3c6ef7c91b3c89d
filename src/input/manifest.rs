//! What `collect` says of the evidence that it packed. The manifest lies at the machine's root.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use arcstr::ArcStr;
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::layout::MANIFEST;
use super::packing::Packing;
use super::{Peeked, packing};
use crate::settings::ScriptFault;

/// This has room for about a million members.
const LARGEST: u64 = 256 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u32,
    pub time: Timestamp,
    /// Transcripts that ended before this were left out.
    #[serde(default)]
    pub since: Option<Timestamp>,
    #[serde(flatten)]
    pub narrowing: Narrowing,
    /// The rules of `collect --watch`.
    #[serde(default)]
    pub watched: Vec<String>,
    pub configs: Vec<PackedConfig>,
    /// How many transcripts and hook logs were packed.
    pub files: usize,
    /// Whether the managed settings were looked for.
    pub managed: bool,
    /// The folders whose settings were all looked for, so that what is missing was not there.
    pub projects: BTreeSet<String>,
    /// The settings files that were packed.
    pub settings: BTreeSet<String>,
    /// What could not be read on the machine, and why.
    pub problems: Vec<String>,
    /// When each settings file was last changed on the machine. A copy's own time may be any.
    #[serde(default)]
    pub modified: BTreeMap<String, Timestamp>,
    /// The hooks' scripts that cannot start, by their paths on the machine. No script is packed.
    #[serde(default)]
    pub broken_scripts: BTreeMap<String, ScriptFault>,
    /// The SHA-256 of every other member. Format 2 has none.
    #[serde(default)]
    pub members: Option<BTreeMap<String, String>>,
}

/// What makes an upload *partial*: it does not speak for its machine up to the time of its making.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Narrowing {
    /// The sessions that began after this were left out.
    pub until: Option<Timestamp>,
    /// If there are any, all other sessions were left out.
    pub sessions: Vec<String>,
}

impl Narrowing {
    pub(crate) fn is_partial(&self) -> bool {
        self.until.is_some() || !self.sessions.is_empty()
    }

    /// Returns what a report says of a partial upload.
    pub(crate) fn note(&self, origin: &str) -> Option<String> {
        self.is_partial()
            .then(|| format!("An upload of {origin} is partial: it was made with {self}."))
    }
}

/// Writes it as the options of `collect`.
impl fmt::Display for Narrowing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let sessions = self.sessions.iter().map(|id| format!("--session {id}"));
        let until = self.until.map(|time| format!("--until {time:.0}"));
        formatter.write_str(&Vec::from_iter(sessions.chain(until)).join(" "))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PackedConfig {
    pub origin: ArcStr,
    /// Where it lies beside the manifest, with a final `/`.
    pub folder: String,
    /// Where it was on the machine, if that is known.
    pub path: Option<String>,
}

impl Manifest {
    pub(crate) const FORMAT: u32 = 3;

    pub(crate) fn read(bytes: impl Read) -> Result<Manifest, String> {
        #[derive(Deserialize)]
        struct Numbered {
            format: u32,
        }

        let mut json = Vec::new();
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
        text.take(LARGEST).read_to_end(&mut json).map_err(|error| error.to_string())?;
        let Numbered { format } = serde_json::from_slice(&json).map_err(damaged)?;
        if format > Manifest::FORMAT {
            return Err(format!("evidence of format {format} needs a newer whodenied"));
        }
        let manifest: Manifest = serde_json::from_slice(&json).map_err(damaged)?;
        if format != 2 && manifest.members.is_none() {
            return Err(damaged("it lists no members"));
        }
        Ok(manifest)
    }

    /// Returns the manifest in a folder on disk, if there is one that can be read.
    pub(crate) fn in_folder(folder: &str) -> Option<Manifest> {
        let path = Path::new(folder).join(MANIFEST);
        // A link could lead to another machine's, and a pipe would block.
        if !path.symlink_metadata().ok()?.is_file() {
            return None;
        }
        Manifest::read(File::open(path).ok()?).ok()
    }

    /// Returns the members that it names. Format 2 names only the settings files.
    pub(super) fn listed(&self) -> impl Iterator<Item = &str> {
        self.members.iter().flat_map(BTreeMap::keys).chain(&self.settings).map(String::as_str)
    }

    pub(super) fn lists(&self, member: &str) -> bool {
        self.settings.contains(member)
            || self.members.as_ref().is_some_and(|members| members.contains_key(member))
    }

    /// Returns the names of its config folders, given the name of the manifest's own folder. None
    /// may lie outside that.
    pub(crate) fn configs_below(&self, top: &str) -> impl Iterator<Item = String> {
        let folders = self.configs.iter().map(|config| &config.folder);
        let inside = folders.filter(|folder| !folder.split(['/', '\\']).any(|part| part == ".."));
        inside.map(move |folder| format!("{top}{folder}"))
    }

    /// Finds a config folder by its name, given the name of the manifest's own folder.
    pub(crate) fn config(&self, top: &str, config: &str) -> Option<&PackedConfig> {
        let folder = config.strip_prefix(top)?;
        self.configs.iter().find(|packed| packed.folder == folder)
    }
}

fn damaged(cause: impl fmt::Display) -> String {
    format!("the manifest is damaged: {cause}")
}

/// Whether `collect` wrote this archive, whose first member is then the manifest.
pub(crate) fn is_collected(path: &Path) -> bool {
    starts_with_manifest(path).unwrap_or(false)
}

fn starts_with_manifest(path: &Path) -> io::Result<bool> {
    /// A zip's first name follows a header of this length.
    const ZIP_HEADER: usize = 30;
    let file = Peeked::new(File::open(path)?, 512);
    let (bytes, offset): (Box<dyn Read>, _) = match packing(file.head()) {
        Some(Packing::Gzip) => (Box::new(flate2::read::GzDecoder::new(file)), 0),
        Some(Packing::Zstd) => (Box::new(zstd::Decoder::new(file)?), 0),
        Some(Packing::Zip) => (Box::new(file), ZIP_HEADER),
        _ => return Ok(false),
    };
    let start = Peeked::new(bytes, offset + MANIFEST.len());
    Ok(start.head().get(offset..) == Some(MANIFEST.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_that_an_editor_saved_again_is_read() {
        let written = Manifest { format: 2, files: 7, ..Manifest::default() };
        let text = format!("\u{feff}{}", serde_json::to_string(&written).unwrap());
        for bytes in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
            assert_eq!(Manifest::read(&bytes[..]).unwrap().files, 7);
        }
    }
}
