//! Reads a log or an export, in which every line is of interest.

use std::io::Read;

use rayon::prelude::*;

use super::blocks::{BLOCK_SIZE, Block, Blocks, TOO_LONG};
use super::read_ahead::read_ahead;
use super::{FileKind, Reading};

/// A core takes at least this much at a time, which may be one long line or many short ones.
const SHARE_BYTES: usize = 16 << 10;

pub(super) struct NumberedLine<'a> {
    pub number: u64,
    pub bytes: &'a [u8],
}

/// `parse` runs on all cores. `take` then gets its results in the order of the lines, and returns
/// false for a line that is damaged.
pub(super) fn read<T: Send>(
    kind: FileKind,
    bytes: impl Read,
    parse: impl Fn(&NumberedLine) -> T + Sync,
    mut take: impl FnMut(&mut Reading, T, &NumberedLine) -> bool + Send,
) -> Reading {
    let mut reading = Reading { kind: Some(kind), ..Reading::default() };
    let mut count = 0;
    let failure = read_ahead(Blocks::new(bytes, BLOCK_SIZE), |blocks| {
        let lines = split(&blocks, &mut count, &mut reading);
        let size: usize = lines.iter().map(|line| line.bytes.len()).sum();
        let share = lines.len() / (1 + size / SHARE_BYTES);
        let parsed: Vec<T> = lines.par_iter().with_min_len(share.max(1)).map(&parse).collect();
        for (line, parsed) in lines.iter().zip(parsed) {
            if !take(&mut reading, parsed, line) && !may_be_growing(kind, line) {
                reading.complain(Some(line.number), "the line is damaged, and may hold a denial");
            }
        }
    });
    Reading { failure, ..reading }
}

/// Returns the lines that are not empty. `count` is the number of lines so far.
fn split<'a>(blocks: &'a [Block], count: &mut u64, reading: &mut Reading) -> Vec<NumberedLine<'a>> {
    let mut lines = Vec::new();
    for block in blocks {
        if block.first_line_skipped {
            reading.complain(Some(*count + 1), TOO_LONG);
        }
        let all = block.bytes();
        reading.bytes += all.len() as u64;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', all).map(|at| at + 1).chain([all.len()]) {
            let bytes = &all[std::mem::replace(&mut start, end)..end];
            *count += u64::from(!bytes.is_empty());
            if !matches!(bytes, b"" | b"\n") {
                lines.push(NumberedLine { number: *count, bytes });
            }
        }
    }
    lines
}

/// A log's last line may still be being written, which is no damage. Other files are written all
/// at once.
fn may_be_growing(kind: FileKind, line: &NumberedLine) -> bool {
    !line.bytes.ends_with(b"\n")
        && (kind == FileKind::HookLog || (kind == FileKind::Telemetry && line.number > 1))
}
