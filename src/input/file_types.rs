//! What a file's name says of its content.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::layout;
use crate::words::is_among;

const DATA: [&str; 7] = ["json", "jsonl", "ndjson", "log", "out", "txt", "trace"];
const COMPRESSED: [&str; 2] = ["gz", "zst"];
const ARCHIVES: [&str; 17] = [
    "tar", "tgz", "tzst", "zip", "gz", "zst", "xz", "txz", "bz2", "tbz2", "7z", "rar", "lz4", "lz",
    "z", "gpg", "age",
];

/// The names and extensions (as `*.rs`) of every type of file that ripgrep knows.
static KNOWN_TYPES: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let types = ignore::types::TypesBuilder::new().add_defaults().definitions();
    types.iter().flat_map(|known| known.globs()).cloned().collect()
});

/// The last extension that says what the content is: not that of compression or of rotation.
fn extension(name: &str) -> Option<String> {
    let (_, extensions) = layout::split(name).1.split_once('.')?;
    extensions.rsplit('.').map(str::to_ascii_lowercase).find(|extension| {
        !COMPRESSED.contains(&extension.as_str())
            && !extension.starts_with(|first: char| first.is_ascii_digit())
    })
}

/// Whether programs save their output under such a name.
pub(crate) fn is_data(name: &str) -> bool {
    extension(name).is_some_and(|extension| DATA.contains(&extension.as_str()))
}

pub(crate) fn is_json(name: &str) -> bool {
    extension(name).is_some_and(|extension| matches!(&*extension, "json" | "jsonl" | "ndjson"))
}

pub(crate) fn is_archive(name: &str) -> bool {
    let extension = layout::split(name).1.rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|extension| is_among(extension, &ARCHIVES))
}

/// Whether people write such files, which may quote a record but hold no denial.
pub(crate) fn is_source_or_notes(name: &str) -> bool {
    match extension(name) {
        Some(extension) if DATA.contains(&&*extension) || ARCHIVES.contains(&&*extension) => false,
        Some(extension) => KNOWN_TYPES.contains(&format!("*.{extension}")),
        None => matches!(layout::split(name).1, "README" | "Makefile" | "Dockerfile"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logs_are_told_from_what_people_write() {
        for name in ["a/notes.md", "test.py", "lib.rs.gz", "ci.yml", "README", "a.test.ts"] {
            assert!(is_source_or_notes(name), "{name}");
        }
        for name in ["0_build.txt", "job.log.1", "consoleText", "12", "a.JSONL.gz", "pc.tar.xz"] {
            assert!(!is_source_or_notes(name), "{name}");
        }
    }
}
