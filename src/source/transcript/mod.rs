//! Reads transcripts and SDK streams, which hold the same rows, and yields their calls, outcomes
//! and prompts to a `Sink`. It knows nothing of what the sink does with them.
//!
//! A *row* is one JSON record. A *marker* is a few bytes that only a row of some interest has. A
//! *place* is an offset from the start of the stream. Few rows are ever parsed. Take these four:
//!
//! ```text
//! 1  {…"type":"tool_use","id":"a","name":"Read",…}
//! 2  {…"tool_use_id":"a","type":"tool_result","content":"…40 kB…"}
//! 3  {…"type":"tool_use","id":"b","name":"Bash",…}
//! 4  {…"type":"tool_result","content":"Permission to use…","is_error":true,"tool_use_id":"b"}
//! ```
//!
//! `prefilter` finds their markers in one pass. `fast_path` notes where call `a` is and, by a
//! `peek` at the bytes around the second marker, that it ran. It notes `b` too, but cannot explain
//! its error. So `picker` has row 4 parsed, and `results` parses row 3, which is still in the
//! `window`. The sink gets one refusal, and rows 1 and 2 were never parsed.
//!
//! As far as its `Demand` goes, a sink gets the same whether lines are picked or all are parsed.

mod between;
mod call_head;
mod fast_path;
mod hook_rows;
mod look_back;
mod outcome;
mod peek;
mod pending;
mod picker;
mod prefilter;
mod record;
mod results;
mod rows;
mod session;
mod sink;
mod split;
mod stream;
mod tool_call;
mod window;

use std::path::Path;

use super::blocks::Blocks;
use super::read_ahead::read_ahead;
use super::{Conversation, ReadOptions, Reading};
pub(crate) use call_head::{CallHead, CallKey};
pub(crate) use outcome::{Approval, Outcome, Output};
use picker::Picker;
pub(crate) use picker::row_times;
pub(crate) use session::SessionState;
pub(crate) use sink::{Demand, EarlierFailure, Notice, Refusal, RefusalSource, Sink, Wants};
pub(crate) use stream::join_event;
pub(crate) use tool_call::ToolCall;

/// `alone_at` is the file's path if it is large and has every core to itself.
pub(crate) fn read(
    sink: &mut dyn Sink,
    name: &str,
    conversation: Conversation,
    alone_at: Option<&Path>,
    options: &ReadOptions,
) -> Reading {
    let mut picker = Picker::new(sink, name, conversation.is_stream, options.every_line);
    let mut blocks = Blocks::new(conversation.lines, options.block_size);
    let failure = match alone_at {
        Some(path) if conversation.as_on_disk => split::read(path, options.block_size, &mut picker),
        // To decode or unfold the text takes about as long as to read its rows.
        _ if !conversation.as_on_disk => read_ahead(blocks, |batch| {
            batch.into_iter().for_each(|block| picker.take(prefilter::mark(block)));
        }),
        _ => blocks
            .try_for_each(|block| block.map(|block| picker.take(prefilter::mark(block))))
            .err(),
    };
    picker.finish(failure)
}
