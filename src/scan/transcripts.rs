//! Reads one transcript or stream, and feeds every analysis from that one reading.
//!
//! What the analyses found is *open* until the input ends, because an archive may hold the settings
//! and the subagents after the transcript. A consumer of calls cannot wait so long. An archive on
//! disk has therefore given its settings beforehand. One in a pipe cannot, so there the transcript
//! is kept compressed, which takes less memory than its calls would, and is read again at the end.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use arcstr::ArcStr;

use super::ScanSink;
use super::file_env::FileEnv;
use super::subagents::is_subagent_file;
use crate::analysis::ConversationAnalysis;
use crate::analysis::aftermath::SubagentCalls;
use crate::analysis::counts::Counter;
use crate::analysis::replay::Batch;
use crate::source::transcript::{self, Demand, Notice, Outcome, Sink, Sinks, ToolCall, Wants};
use crate::source::{Conversation, FileKind, Reading};

const FASTEST_COMPRESSION: i32 = 1;

/// The findings on a conversation that has been read, which wait for the end of its input.
pub(super) struct OpenFindings {
    pub analysis: ConversationAnalysis,
    /// The calls of a subagent in an archive, which its parent's aftermath may need.
    pub subagent_calls: Option<SubagentCalls>,
    pub started_in: Option<ArcStr>,
    counter: Counter,
    /// The compressed lines, if the sink has not had their calls yet.
    postponed: Option<Vec<u8>>,
}

/// `alone_at` is the file's path if it is large and has every core to itself.
pub(super) fn read(
    file: &FileEnv,
    conversation: Conversation,
    alone_at: Option<&Path>,
    sink: &mut dyn ScanSink,
) -> io::Result<(Reading, OpenFindings)> {
    let needs = &file.dirs.needs;
    if !needs.calls || !file.contents.is_unfinished() {
        return Ok(analyse(file, conversation, alone_at, needs.calls.then_some(sink)));
    }
    let copy = zstd::Encoder::new(Vec::new(), FASTEST_COMPRESSION)?;
    let mut lines = Copying { lines: conversation.lines, copy };
    let is_stream = conversation.is_stream;
    let copied = Conversation { lines: &mut lines, is_stream, as_on_disk: false };
    let (reading, findings) = analyse(file, copied, None, None);
    let mut compressed = lines.copy.finish()?;
    compressed.shrink_to_fit();
    Ok((reading, OpenFindings { postponed: Some(compressed), ..findings }))
}

fn analyse(
    file: &FileEnv,
    conversation: Conversation,
    alone_at: Option<&Path>,
    sink: Option<&mut dyn ScanSink>,
) -> (Reading, OpenFindings) {
    let (needs, is_packed) = (&file.dirs.needs, file.contents.homes.is_archive);
    let mut analysis = ConversationAnalysis::new(needs.surroundings_of.clone());
    let mut counter = Counter::default();
    let mut subagent_calls =
        (is_packed && is_subagent_file(file.name)).then(SubagentCalls::default);
    let mut feed = Feed::new(file, sink);

    let reading = {
        let mut denials = analysis.sink(if is_packed { None } else { Some(file) });
        let mut sinks = Sinks(vec![&mut denials, &mut feed]);
        if needs.counts {
            sinks.0.push(&mut counter);
        }
        if let Some(calls) = &mut subagent_calls {
            sinks.0.push(calls);
        }
        transcript::read(&mut sinks, file.name, conversation, alone_at, &file.dirs.options.reading)
    };
    feed.finish();
    let started_in = file.started_in.get().cloned();
    (reading, OpenFindings { analysis, subagent_calls, started_in, counter, postponed: None })
}

impl OpenFindings {
    /// Adds the denials and the counts to the reading.
    pub(super) fn close(self, file: &FileEnv, reading: &mut Reading, sink: &mut dyn ScanSink) {
        if !self.analysis.is_empty() {
            self.analysis.finish(file).for_each(|denial| reading.add(denial));
        }
        if file.dirs.needs.counts {
            let origin = file.origin();
            let calls =
                self.counter.finish(origin.as_ref(), |folder| file.machine().repository(folder));
            reading.calls.extend(calls);
        }
        let is_stream = reading.kind == Some(FileKind::Stream);
        if let Some(compressed) = self.postponed
            && let Err(error) = read_again(file, &compressed, is_stream, sink)
        {
            reading.complain(None, error.to_string());
        }
    }
}

/// What is wrong with the conversation was named when it was first read.
fn read_again(
    file: &FileEnv,
    compressed: &[u8],
    is_stream: bool,
    sink: &mut dyn ScanSink,
) -> io::Result<()> {
    let lines = &mut zstd::Decoder::new(compressed)?;
    let conversation = Conversation { lines, is_stream, as_on_disk: false };
    let mut feed = Feed::new(file, Some(sink));
    transcript::read(&mut feed, file.name, conversation, None, &file.dirs.options.reading);
    feed.finish();
    Ok(())
}

/// Passes on what the reader yields: to the file where its run started, and to the scan's sink, if
/// there is one, the calls in batches.
struct Feed<'f, 's> {
    file: &'f FileEnv<'f>,
    calls: Option<(Batch, &'s mut dyn ScanSink)>,
}

impl<'f, 's> Feed<'f, 's> {
    fn new(file: &'f FileEnv, sink: Option<&'s mut dyn ScanSink>) -> Feed<'f, 's> {
        Feed { file, calls: sink.map(|sink| (Batch::new(file.dirs.needs.scripts), sink)) }
    }

    fn finish(self) {
        if let Some((batch, sink)) = self.calls {
            sink.take_calls(self.file, &batch.finish());
        }
    }
}

impl Sink for Feed<'_, '_> {
    fn wants(&self) -> Wants {
        if self.calls.is_some() { Demand::Calls } else { Demand::Denials }.into()
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        if let Some((batch, _)) = &mut self.calls {
            batch.call(call);
        }
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        let Some((batch, sink)) = &mut self.calls else { return };
        batch.outcome(call, outcome);
        if let Some(calls) = batch.take_if_full() {
            sink.take_calls(self.file, &calls);
        }
    }

    fn notice(&mut self, notice: Notice) {
        if let Notice::RunStarted { folder } = notice {
            self.file.started_in.get_or_init(|| folder.into());
        }
    }
}

/// A reader that keeps a copy of what passes.
struct Copying<'a> {
    lines: &'a mut dyn Read,
    copy: zstd::Encoder<'static, Vec<u8>>,
}

impl Read for Copying<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.lines.read(out)?;
        self.copy.write_all(&out[..count])?;
        Ok(count)
    }
}
