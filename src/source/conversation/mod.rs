//! Transcripts and SDK streams, which hold the same rows.
//!
//! `skim` marks the places that matter in a block, `sieve` picks the lines to parse, `session` joins results to
//! `calls` and classifies them, and `aftermath` follows what came next.

mod aftermath;
mod calls;
mod context;
mod focus;
mod hook_rows;
mod pauses;
mod record;
mod session;
mod sieve;
mod skim;
mod split;
mod stream;
mod window;

use std::io::Read;
use std::path::Path;

use super::Reading;
use super::blocks::Blocks;
pub use sieve::Sieve;

pub fn read(mut sieve: Sieve, bytes: impl Read, block_size: usize) -> Reading {
    let read = Blocks::new(bytes, block_size)
        .try_for_each(|block| block.map(|block| sieve.take(skim::skim(block))));
    sieve.finish(read.err())
}

/// For a file of UTF-8 lines that is worth every core.
pub fn read_in_parallel(mut sieve: Sieve, path: &Path, block_size: usize) -> Reading {
    let failure = split::read(path, block_size, &mut sieve);
    sieve.finish(failure)
}
