//! Reads transcripts and SDK streams, which hold the same rows, and yields their calls, outcomes
//! and prompts to a `Sink`. It knows nothing of what the sink does with them.
//!
//! A *row* is one JSON record. A *marker* is a few bytes that only a row of some interest has. A
//! *place* is an offset from the start of the stream. `prefilter` finds the markers in a block,
//! `fast_path` deals with most of them, `reader` parses the lines of the rest, and `rows` turns
//! those into what the sink gets.
//!
//! The sink gets the same whether the reader picks lines or parses them all, as far as its
//! `Demand` goes.

mod between;
mod context;
mod early;
mod fast_path;
mod look_back;
mod output;
mod pending;
mod plain_call;
mod prefilter;
mod reader;
mod record;
mod results;
mod rows;
mod sink;
mod sinks;
mod split;
mod stream;
mod tokens;
mod tool_call;
mod window;

use std::path::Path;

use super::blocks::Blocks;
use super::{Conversation, ReadOptions, Reading};
pub(crate) use output::Output;
use reader::Reader;
pub(crate) use reader::row_times;
pub(crate) use sink::{Approval, Demand, Notice, Outcome, Refusal, RefusalSource, Sink, Wants};
pub(crate) use sinks::Sinks;
pub(crate) use stream::join_event;
pub(crate) use tool_call::{CallKey, Glimpse, Situation, ToolCall};

/// `alone_at` is the file's path if it is large and has every core to itself.
pub(crate) fn read(
    sink: &mut dyn Sink,
    name: &str,
    conversation: Conversation,
    alone_at: Option<&Path>,
    request: &ReadOptions,
) -> Reading {
    let mut reader = Reader::new(sink, name, conversation.is_stream, request.every_line);
    let failure = match alone_at {
        Some(path) if conversation.as_on_disk => split::read(path, request.block_size, &mut reader),
        _ => Blocks::new(conversation.lines, request.block_size)
            .try_for_each(|block| block.map(|block| reader.take(prefilter::mark(block))))
            .err(),
    };
    reader.finish(failure)
}
