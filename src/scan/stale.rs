//! Tells which transcripts ended before `--since`, so that they need not be read.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use jiff::Timestamp;

use crate::input::Input;
use crate::input::layout::{self, Role};
use crate::source::transcript;

/// The first of these mostly holds several rows. The others get past long last rows.
const TAILS: [u64; 3] = [4 << 10, 32 << 10, 256 << 10];

/// A copy can get an old modification time, and a last row can repeat an old one, so both the
/// file system and the file's last rows have to say so.
pub(crate) fn ended_before(input: &Input, since: Timestamp) -> bool {
    let agrees = || {
        let mut file = File::open(input.path.as_ref()?).ok()?;
        let about = file.metadata().ok()?;
        if !about.is_file() || Timestamp::try_from(about.modified().ok()?).ok()? >= since {
            return None;
        }
        let latest = TAILS.iter().find_map(|&length| {
            let mut tail = Vec::with_capacity(length as usize);
            file.seek(SeekFrom::Start(about.len().saturating_sub(length))).ok()?;
            (&file).take(length).read_to_end(&mut tail).ok()?;
            let is_cut = about.len() > length;
            let start = if is_cut { memchr::memchr(b'\n', &tail)? } else { 0 };
            transcript::row_times(&tail[start..]).max()
        })?;
        Some(latest < since)
    };
    // A pipe that has such a name would block the opening, but only a named file can be a pipe.
    !input.named && layout::place(&input.name).role == Role::Transcript && agrees() == Some(true)
}
