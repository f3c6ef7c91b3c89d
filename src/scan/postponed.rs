//! A conversation from an archive in a pipe, whose calls cannot be judged before the pipe ends.
//! It waits compressed, which takes less memory than its calls would and loses none of them.

use std::io::{self, Read, Write};

use crate::analysis::replay::{Batch, CallConsumer, HandOver};
use crate::source::{Conversation, ReadOptions, transcript};

const FASTEST: i32 = 1;

pub(crate) struct Postponed {
    compressed: Vec<u8>,
    is_stream: bool,
}

/// A reader that keeps a copy of what passes.
pub(crate) struct Copying<'a> {
    lines: &'a mut dyn Read,
    copy: zstd::Encoder<'static, Vec<u8>>,
}

impl<'a> Copying<'a> {
    pub(crate) fn new(lines: &'a mut dyn Read) -> io::Result<Copying<'a>> {
        Ok(Copying { lines, copy: zstd::Encoder::new(Vec::new(), FASTEST)? })
    }

    pub(crate) fn finish(self, is_stream: bool) -> io::Result<Postponed> {
        let mut compressed = self.copy.finish()?;
        compressed.shrink_to_fit();
        Ok(Postponed { compressed, is_stream })
    }
}

impl Read for Copying<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.lines.read(out)?;
        self.copy.write_all(&out[..count])?;
        Ok(count)
    }
}

impl Postponed {
    /// What is wrong with the conversation was named when it was first read.
    pub(crate) fn replay(
        &self,
        name: &str,
        request: &ReadOptions,
        consumer: &dyn CallConsumer,
        hand_over: HandOver,
    ) -> io::Result<()> {
        let lines = &mut zstd::Decoder::new(&self.compressed[..])?;
        let conversation = Conversation { lines, is_stream: self.is_stream, as_on_disk: false };
        let mut batch = Batch::for_consumer(consumer);
        transcript::read(&mut batch.sink(Some(hand_over)), name, conversation, None, request);
        hand_over(&batch.finish());
        Ok(())
    }
}
