//! Tells which transcripts ended before `--since`, so that they need not be read or packed.
//!
//! A file's modification time proves nothing, since a copy can be given any. Its last rows prove
//! nothing either, since they can repeat old ones.

use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use jiff::Timestamp;

use crate::input::Input;
use crate::input::layout::{self, Role};
use crate::source::transcript;

/// The first of these mostly holds several rows. The others get past long last rows.
const TAILS: [u64; 3] = [4 << 10, 32 << 10, 256 << 10];

/// Whether the file has lain untouched since before this time, which costs far less than reading
/// it. The last rows have to agree, as the clock that dated them may have been ahead of this one.
pub(crate) fn is_untouched_since(input: &Input, since: Timestamp) -> bool {
    open_if_dated_before(input, since).is_some_and(|(file, about)| {
        arrival(&about).is_some_and(|time| time < since)
            && last_rows_time(&file, about.len()).is_some_and(|time| time < since)
    })
}

/// Whether no row of the file is as late as this. A fresh copy of an old file is read to tell.
pub(crate) fn ended_before(input: &Input, since: Timestamp) -> bool {
    is_untouched_since(input, since)
        || open_if_dated_before(input, since)
            .and_then(|(file, _)| latest_row_time(file))
            .is_some_and(|time| time < since)
}

fn open_if_dated_before(input: &Input, since: Timestamp) -> Option<(File, Metadata)> {
    // A pipe that has such a name would block the opening, but only a named file can be a pipe.
    if input.named || layout::place(&input.name).role != Role::Transcript {
        return None;
    }
    let file = File::open(input.path.as_ref()?).ok()?;
    let about = file.metadata().ok()?;
    let modified = Timestamp::try_from(about.modified().ok()?).ok()?;
    (about.is_file() && modified < since).then_some((file, about))
}

/// When the file was last written, copied or dated. No program can set this time.
#[cfg(unix)]
fn arrival(about: &Metadata) -> Option<Timestamp> {
    use std::os::unix::fs::MetadataExt;
    Timestamp::new(about.ctime(), about.ctime_nsec().try_into().ok()?).ok()
}

/// When the file was made here. A copy gets a new such time, whatever its modification time.
#[cfg(not(unix))]
fn arrival(about: &Metadata) -> Option<Timestamp> {
    Timestamp::try_from(about.created().ok()?).ok()
}

fn last_rows_time(mut file: &File, size: u64) -> Option<Timestamp> {
    TAILS.iter().find_map(|&length| {
        let mut tail = Vec::with_capacity(length as usize);
        file.seek(SeekFrom::Start(size.saturating_sub(length))).ok()?;
        file.take(length).read_to_end(&mut tail).ok()?;
        let start = if size > length { memchr::memchr(b'\n', &tail)? } else { 0 };
        transcript::row_times(&tail[start..]).max()
    })
}

fn latest_row_time(file: File) -> Option<Timestamp> {
    let mut latest = None;
    for row in BufReader::new(file).split(b'\n') {
        latest = latest.max(transcript::row_times(&row.ok()?).max());
    }
    latest
}
