//! What `collect` says of the evidence that it packed. The manifest lies at the machine's root.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::layout::MANIFEST;
use super::packing::Packing;
use super::{Peeked, packing};

const LARGEST: u64 = 16 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u32,
    pub time: Timestamp,
    /// Transcripts that ended before this were left out.
    #[serde(default)]
    pub since: Option<Timestamp>,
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
    pub(crate) const FORMAT: u32 = 2;

    pub(crate) fn read(bytes: impl Read) -> Result<Manifest, String> {
        let mut json = Vec::new();
        bytes.take(LARGEST).read_to_end(&mut json).map_err(|error| error.to_string())?;
        let manifest: Manifest = serde_json::from_slice(&json)
            .map_err(|error| format!("the manifest is damaged: {error}"))?;
        if manifest.format != Manifest::FORMAT {
            return Err(format!("evidence of format {} needs a newer whodenied", manifest.format));
        }
        Ok(manifest)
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
