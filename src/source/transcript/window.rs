//! The last few blocks read, in which lines that were passed over can still be parsed.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::prefilter::LineCounts;
use super::record::Record;
use super::{SessionState, ToolCall};
use crate::source::blocks::Block;
use crate::source::salvage;

/// The window reaches at least this far before the newest block. One usual block covers it.
pub(crate) const REACH: u64 = 192 << 10;

struct HeldBlock {
    start: u64,
    line_breaks_before: u64,
    block: Block,
    line_counts: LineCounts,
}

#[derive(Default)]
pub(crate) struct Window {
    blocks: VecDeque<HeldBlock>,
    pub end: u64,
    pub line_breaks: u64,
}

/// A line with its line break.
#[derive(Clone, Copy)]
pub(crate) struct RawLine<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
}

impl RawLine<'_> {
    pub(crate) fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub(crate) fn holds(&self, place: u64) -> bool {
        (self.start..self.end()).contains(&place)
    }

    /// Gives `take` each record on the line, with its text and a place of its own. Returns the text
    /// that could not be parsed.
    pub(crate) fn each_record(&self, mut take: impl FnMut(&Record, &str, u64)) -> Option<String> {
        let mut place = self.start;
        salvage::each_object(self.bytes, |json| {
            let Some(record) = &Record::parse(json) else { return false };
            take(record, json, place);
            place += 1;
            true
        })
    }
}

impl Window {
    pub(crate) fn push(&mut self, block: Block, line_counts: LineCounts) {
        let (start, line_breaks_before) = (self.end, self.line_breaks);
        self.end += block.bytes().len() as u64;
        self.line_breaks += line_counts.total();
        self.blocks.push_back(HeldBlock { start, line_breaks_before, block, line_counts });
    }

    /// The end of the oldest block, if the next block will not need it.
    pub(crate) fn expiring(&self) -> Option<u64> {
        self.blocks.get(1).map(|next| next.start).filter(|start| self.end - start >= REACH)
    }

    pub(crate) fn drop_oldest(&mut self) {
        self.blocks.pop_front();
    }

    /// The bytes of each block, the newest first.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = &[u8]> {
        self.blocks.iter().rev().map(|held| held.block.bytes())
    }

    fn holding(&self, place: u64) -> Option<(&HeldBlock, usize)> {
        let held = self.blocks.iter().rfind(|held| held.start <= place)?;
        Some((held, (place - held.start) as usize))
    }

    /// The bytes of the block that holds `place`, before it and from it on.
    pub(crate) fn split_at(&self, place: u64) -> (&[u8], &[u8]) {
        self.holding(place).map_or((&[], &[]), |(held, offset)| held.block.bytes().split_at(offset))
    }

    pub(crate) fn line(&self, place: u64) -> RawLine<'_> {
        let Some((held, offset)) = self.holding(place) else {
            return RawLine { start: place, bytes: &[] };
        };
        let bytes = held.block.bytes();
        let start = memchr::memrchr(b'\n', &bytes[..offset]).map_or(0, |found| found + 1);
        let end =
            memchr::memchr(b'\n', &bytes[offset..]).map_or(bytes.len(), |found| offset + found + 1);
        RawLine { start: held.start + start as u64, bytes: &bytes[start..end] }
    }

    pub(crate) fn line_number(&self, place: u64) -> u64 {
        self.holding(place).map_or(0, |(held, offset)| {
            1 + held.line_breaks_before + held.line_counts.before(held.block.bytes(), offset)
        })
    }

    /// Each line that holds `text` between two places, the oldest first.
    pub(crate) fn lines_with(&self, text: &[u8], places: Range<u64>) -> Vec<RawLine<'_>> {
        let mut lines = Vec::new();
        let mut next = places.start;
        for HeldBlock { start, block, .. } in &self.blocks {
            let end = places.end.clamp(*start, start + block.bytes().len() as u64);
            next = next.max(*start);
            while let Some(rest) =
                block.bytes().get((next - start) as usize..(end - start) as usize)
                && let Some(found) = memchr::memmem::find(rest, text)
            {
                let line = self.line(next + found as u64);
                next = line.end();
                lines.push(line);
            }
        }
        lines
    }

    pub(crate) fn calls_on(&self, line: RawLine, state: &Arc<SessionState>) -> Vec<ToolCall> {
        let number = self.line_number(line.start);
        let mut calls = Vec::new();
        line.each_record(|record, _, place| {
            let parts = record.parts("assistant", "tool_use");
            calls.extend(
                parts.filter_map(|part| ToolCall::new(record, part, state, (place, number))),
            );
        });
        calls
    }
}
