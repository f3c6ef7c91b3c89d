//! A byte stream → blocks of whole lines.

use std::cell::RefCell;
use std::io::{self, Read};

use crate::input::read_fully;

/// Small enough to stay in the processor's cache between reading and searching.
pub(crate) const BLOCK_SIZE: usize = 256 << 10;
pub(crate) const LONGEST_LINE: usize = 256 << 20;
pub(crate) const TOO_LONG: &str = "the line is longer than 256 MiB and was skipped";

/// A thread that only takes the blocks of another would gather their buffers without end.
const MOST_SPARE: usize = 8;

thread_local! {
    static SPARE_BUFFERS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Reading to a cache line's start is faster, and so is searching from there.
const ALIGNMENT: usize = 64;

/// Whole lines. Only the last block of a stream can end without a line break.
pub(crate) struct Block {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The first line was too long: only its line break is here.
    pub first_line_skipped: bool,
}

impl Block {
    /// Begins with the part of a line that the block before it could not finish.
    fn new(carried: &[u8], size: usize) -> Block {
        // Room for a carried part costs nothing until it is used, while growing would copy.
        let mut buffer =
            SPARE_BUFFERS.with_borrow_mut(Vec::pop).unwrap_or_else(|| vec![0; 2 * size]);
        buffer.resize(buffer.len().max(ALIGNMENT + carried.len() + size), 0);
        let start = (buffer.as_ptr().addr() + carried.len()).wrapping_neg() % ALIGNMENT;
        buffer[start..][..carried.len()].copy_from_slice(carried);
        Block { buffer, start, end: start + carried.len(), first_line_skipped: false }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        SPARE_BUFFERS.with_borrow_mut(|spare| {
            if spare.len() < MOST_SPARE {
                spare.push(std::mem::take(&mut self.buffer));
            }
        });
    }
}

pub(crate) struct Blocks<R> {
    reader: R,
    size: usize,
    /// None once the stream has ended.
    next: Option<Block>,
    failure: Option<io::Error>,
}

impl<R: Read> Blocks<R> {
    pub(crate) fn new(reader: R, size: usize) -> Blocks<R> {
        Blocks { reader, size, next: Some(Block::new(&[], size)), failure: None }
    }

    /// Adds `size` bytes, or returns false at the end.
    /// An error is kept until the lines before it are handed out.
    fn fill(&mut self, block: &mut Block) -> bool {
        let wanted = block.end + self.size;
        block.buffer.resize(block.buffer.len().max(wanted), 0);
        let (count, failure) = read_fully(&mut self.reader, &mut block.buffer[block.end..wanted]);
        block.end += count;
        self.failure = failure;
        count == self.size
    }
}

impl<R: Read> Iterator for Blocks<R> {
    type Item = io::Result<Block>;

    fn next(&mut self) -> Option<io::Result<Block>> {
        let Some(mut block) = self.next.take() else { return self.failure.take().map(Err) };
        loop {
            let searched = block.end;
            let goes_on = self.fill(&mut block);
            let first_break =
                memchr::memchr(b'\n', &block.buffer[searched..block.end]).map(|at| searched + at);
            let first_end = first_break.unwrap_or(block.end);
            if block.first_line_skipped || first_end - block.start > LONGEST_LINE {
                block.first_line_skipped = true;
                block.buffer.copy_within(first_end..block.end, block.start);
                block.end -= first_end - block.start;
            }
            if !goes_on {
                return Some(Ok(block));
            }
            if first_break.is_some() {
                let length = memchr::memrchr(b'\n', block.bytes()).map_or(0, |at| at + 1);
                self.next = Some(Block::new(&block.bytes()[length..], self.size));
                block.end = block.start + length;
                return Some(Ok(block));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_hold_whole_lines_at_any_size() {
        let text = b"one\n\na much longer line\nlast";
        for size in 1..40 {
            let blocks: Vec<Block> = Blocks::new(&text[..], size).map(Result::unwrap).collect();
            assert!(blocks[..blocks.len() - 1].iter().all(|block| block.bytes().ends_with(b"\n")));
            assert_eq!(blocks.iter().flat_map(Block::bytes).copied().collect::<Vec<u8>>(), text);
        }
    }

    #[test]
    fn a_line_past_the_limit_is_dropped_and_its_neighbours_stay() {
        let long = io::repeat(b'x').take(LONGEST_LINE as u64 + 1);
        let blocks =
            Blocks::new(b"a\n".chain(long).chain(&b"\nb\n"[..]), 1 << 20).map(Result::unwrap);
        let seen: Vec<_> =
            blocks.map(|block| (block.bytes().to_vec(), block.first_line_skipped)).collect();
        assert_eq!(seen, [(b"a\n".to_vec(), false), (b"\nb\n".to_vec(), true)]);
    }
}
