//! A byte stream → blocks of whole lines.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read};

/// Small enough to stay in the processor's cache between reading and searching.
pub const BLOCK_SIZE: usize = 128 << 10;
pub const LONGEST_LINE: usize = 256 << 20;
pub const TOO_LONG: &str = "the line is longer than 256 MiB and was skipped";

thread_local! {
    static SPARE_BUFFERS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Whole lines. Only the last block of a stream can end without a line break.
pub struct Block {
    buffer: Vec<u8>,
    len: usize,
    /// The first line was too long: only its line break is here.
    pub first_line_skipped: bool,
}

impl Block {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        SPARE_BUFFERS.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.buffer)));
    }
}

pub struct Blocks<R> {
    reader: R,
    size: usize,
    /// The start of a line that the last block did not finish.
    carried: Vec<u8>,
    ended: bool,
    failure: Option<io::Error>,
}

impl<R: Read> Blocks<R> {
    pub fn new(reader: R, size: usize) -> Blocks<R> {
        Blocks { reader, size, carried: Vec::new(), ended: false, failure: None }
    }

    /// Adds up to `size` bytes. An error is kept until the lines before it have been handed out.
    fn fill(&mut self, block: &mut Block) {
        let wanted = block.len + self.size;
        if block.buffer.len() < wanted {
            block.buffer.resize(wanted, 0);
        }
        while block.len < wanted && !self.ended {
            match self.reader.read(&mut block.buffer[block.len..wanted]) {
                Ok(0) => self.ended = true,
                Ok(count) => block.len += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => (self.ended, self.failure) = (true, Some(error)),
            }
        }
    }
}

impl<R: Read> Iterator for Blocks<R> {
    type Item = io::Result<Block>;

    fn next(&mut self) -> Option<io::Result<Block>> {
        if self.ended {
            return self.failure.take().map(Err);
        }
        let mut buffer = SPARE_BUFFERS.with_borrow_mut(Vec::pop).unwrap_or_default();
        let len = self.carried.len();
        buffer.resize(buffer.len().max(len), 0);
        buffer[..len].copy_from_slice(&self.carried);
        self.carried.clear();
        let mut block = Block { buffer, len, first_line_skipped: false };
        loop {
            let start = block.len;
            self.fill(&mut block);
            let first_break = memchr::memchr(b'\n', &block.bytes()[start..]).map(|at| start + at);
            let first_end = first_break.unwrap_or(block.len);
            if block.first_line_skipped || first_end > LONGEST_LINE {
                block.first_line_skipped = true;
                block.buffer.copy_within(first_end..block.len, 0);
                block.len -= first_end;
            }
            if self.ended {
                return Some(Ok(block));
            }
            if first_break.is_some() {
                let end = memchr::memrchr(b'\n', block.bytes()).map_or(0, |at| at + 1);
                self.carried.extend_from_slice(&block.bytes()[end..]);
                block.len = end;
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
        let blocks = Blocks::new(b"a\n".chain(long).chain(&b"\nb\n"[..]), 1 << 20).map(Result::unwrap);
        let seen: Vec<_> = blocks.map(|block| (block.bytes().to_vec(), block.first_line_skipped)).collect();
        assert_eq!(seen, [(b"a\n".to_vec(), false), (b"\nb\n".to_vec(), true)]);
    }
}
