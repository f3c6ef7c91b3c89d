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

use std::path::Path;

use super::Reading;
use super::blocks::Blocks;
pub use sieve::Sieve;

pub fn read(
    name: &str,
    conversation: super::Conversation,
    alone_at: Option<&Path>,
    request: &super::Request,
) -> Reading {
    let mut sieve = Sieve::new(name, conversation.is_stream, request);
    let failure = match alone_at {
        Some(path) if conversation.as_on_disk => split::read(path, request.block_size, &mut sieve),
        _ => Blocks::new(conversation.lines, request.block_size)
            .try_for_each(|block| block.map(|block| sieve.take(skim::skim(block))))
            .err(),
    };
    sieve.finish(failure)
}
