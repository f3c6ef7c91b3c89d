//! The last few blocks read, in which lines that were passed over can still be parsed.

use std::collections::VecDeque;
use std::ops::Range;

use super::record::Record;
use crate::source::blocks::Block;
use crate::source::salvage;

/// How far before the current block the window reaches, at least.
pub const REACH: u64 = 32 << 10;

/// Places are offsets from the start of the stream.
#[derive(Default)]
pub struct Window {
    blocks: VecDeque<(u64, Block)>,
    pub end: u64,
}

impl Window {
    pub fn push(&mut self, block: Block) {
        let start = self.end;
        self.end += block.bytes().len() as u64;
        self.blocks.push_back((start, block));
    }

    /// The end of the oldest block, if the next block will not need it.
    pub fn expiring(&self) -> Option<u64> {
        self.blocks.get(1).map(|&(start, _)| start).filter(|start| self.end - start >= REACH)
    }

    pub fn drop_oldest(&mut self) {
        self.blocks.pop_front();
    }

    /// Each block with its start, the newest first.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = (u64, &[u8])> {
        self.blocks.iter().rev().map(|(start, block)| (*start, block.bytes()))
    }

    pub fn newest(&self) -> &[u8] {
        self.blocks.back().map_or(&[], |(_, block)| block.bytes())
    }

    /// The block that holds `at`, and the place in it.
    fn locate(&self, at: u64) -> (&[u8], usize) {
        self.blocks()
            .find(|&(start, _)| start <= at)
            .map_or((&[], 0), |(start, bytes)| (bytes, (at - start) as usize))
    }

    /// From `at` to the end of its block.
    pub fn from(&self, at: u64) -> &[u8] {
        let (bytes, at) = self.locate(at);
        &bytes[at..]
    }

    /// The line around `at`, with its line break, and where it starts.
    pub fn line(&self, at: u64) -> (u64, &[u8]) {
        let (bytes, inside) = self.locate(at);
        let line = line_around(bytes, inside);
        (at - (inside - line.start) as u64, &bytes[line])
    }

    /// Each line between the two places that holds `text`, the oldest first.
    pub fn lines_with(&self, text: &[u8], from: u64, to: u64) -> Vec<(u64, &[u8])> {
        let mut lines = Vec::new();
        let mut next = from;
        for (start, bytes) in self.blocks().rev() {
            let end = to.clamp(start, start + bytes.len() as u64);
            next = next.max(start);
            while let Some(rest) = bytes.get((next - start) as usize..(end - start) as usize)
                && let Some(found) = memchr::memmem::find(rest, text)
            {
                let (line_start, line) = self.line(next + found as u64);
                lines.push((line_start, line));
                next = line_start + line.len() as u64;
            }
        }
        lines
    }
}

/// With its line break.
fn line_around(bytes: &[u8], inside: usize) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &bytes[..inside]).map_or(0, |found| found + 1);
    start..memchr::memchr(b'\n', &bytes[inside..]).map_or(bytes.len(), |found| inside + found + 1)
}

/// Parses each record on a line, and gives it a place of its own there. Returns the text that could not be parsed.
pub fn each_record(
    (start, line): (u64, &[u8]),
    mut take: impl FnMut(&Record, u64),
) -> Option<String> {
    let mut places = start..;
    salvage::each_object(line, |json| {
        let Some(record) = &Record::parse(json) else { return false };
        take(record, places.next().unwrap_or(start));
        true
    })
}
