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
use jiff::Timestamp;

use super::ScanSink;
use super::file_env::FileEnv;
use super::subagents::is_subagent_file;
use crate::analysis::ConversationAnalysis;
use crate::analysis::aftermath::SubagentCalls;
use crate::analysis::counts::Counter;
use crate::analysis::replay::Batch;
use crate::source::transcript::{
    self, CallHead, EarlierFailure, Notice, Outcome, Refusal, SessionState, Sink, ToolCall, Wants,
};
use crate::source::{Conversation, FailedHook, FileKind, Reading};

const FASTEST_COMPRESSION: i32 = 1;

/// The findings on a conversation that has been read, which wait for the end of its input.
pub(super) struct OpenFindings {
    pub analysis: ConversationAnalysis,
    /// The calls of a subagent in an archive, which its parent's aftermath may need.
    pub subagent_calls: Option<SubagentCalls>,
    pub started_in: Option<ArcStr>,
    counter: Option<Counter>,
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

/// With a `sink`, that gets every call.
fn analyse(
    file: &FileEnv,
    conversation: Conversation,
    alone_at: Option<&Path>,
    sink: Option<&mut dyn ScanSink>,
) -> (Reading, OpenFindings) {
    let (needs, options) = (&file.dirs.needs, &file.dirs.options.reading);
    let is_packed_subagent = file.contents.homes.is_archive && is_subagent_file(file.name);
    let found = OpenFindings {
        analysis: ConversationAnalysis::new(needs.surrounded_ids()),
        subagent_calls: (is_packed_subagent && !needs.skips_denials).then(SubagentCalls::default),
        started_in: None,
        counter: needs.counts.then(Counter::default),
        postponed: None,
    };
    let calls = sink.map(|sink| (Batch::new(needs.scripts), sink));
    let mut analyses = Analyses { file, found, calls };
    let reading = transcript::read(&mut analyses, file.name, conversation, alone_at, options);
    if let Some((batch, sink)) = analyses.calls {
        sink.take_calls(file, &batch.finish());
    }
    (reading, OpenFindings { started_in: file.started_in.get().cloned(), ..analyses.found })
}

impl OpenFindings {
    /// Adds the denials and the counts to the reading.
    pub(super) fn close(self, file: &FileEnv, reading: &mut Reading, sink: &mut dyn ScanSink) {
        if !self.analysis.is_empty() {
            self.analysis.finish(file).for_each(|denial| reading.add(denial));
        }
        if let Some(counter) = self.counter {
            let origin = file.origin();
            reading.calls.extend(
                counter.finish(origin.as_ref(), |folder| file.machine().repository(folder)),
            );
        }
        let is_stream = reading.kind == Some(FileKind::Stream);
        match self.postponed.as_deref().map(zstd::Decoder::new) {
            // All but the calls was taken from the first reading.
            Some(Ok(mut lines)) => {
                let conversation = Conversation { lines: &mut lines, is_stream, as_on_disk: false };
                analyse(file, conversation, None, Some(sink));
            }
            Some(Err(error)) => reading.complain(None, error.to_string()),
            None => {}
        }
    }
}

/// Passes what the reader yields to each analysis.
struct Analyses<'f, 's> {
    file: &'f FileEnv<'f>,
    found: OpenFindings,
    calls: Option<(Batch, &'s mut dyn ScanSink)>,
}

impl Sink for Analyses<'_, '_> {
    fn wants(&self) -> Wants {
        let OpenFindings { analysis, subagent_calls, counter, .. } = &self.found;
        let needs = &self.file.dirs.needs;
        let batch = self.calls.as_ref().filter(|_| !needs.only_watched);
        let others = [
            batch.map(|(batch, _)| batch.wants().demand),
            subagent_calls.as_ref().map(|calls| calls.wants().demand),
            counter.as_ref().map(|counter| counter.wants().demand),
        ];
        let wants = analysis.wants();
        Wants {
            demand: others.into_iter().flatten().fold(wants.demand, Ord::max),
            is_watching: wants.is_watching || needs.only_watched,
            hook_runs: needs.hook_runs,
            result_times: needs.result_times,
            ..wants
        }
    }

    fn watches(&self, call: &CallHead) -> bool {
        self.found.analysis.watches(call) || self.calls.iter().any(|(_, sink)| sink.watches(call))
    }

    fn count(&mut self, call: &CallHead, time: Option<Timestamp>, state: &Arc<SessionState>) {
        self.found.counter.iter_mut().for_each(|counter| counter.count(call, time, state));
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        self.found.analysis.call(call);
        self.found.subagent_calls.iter_mut().for_each(|calls| calls.call(call));
        self.calls.iter_mut().for_each(|(batch, _)| batch.call(call));
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        self.found.analysis.outcome(call, outcome);
        if !self.file.contents.homes.is_archive {
            self.found.analysis.judge_if_full(self.file);
        }
        self.found.subagent_calls.iter_mut().for_each(|calls| calls.outcome(call, outcome));
        if let Some((batch, sink)) = &mut self.calls {
            batch.outcome(call, outcome);
            if let Some(calls) = batch.take_if_full() {
                sink.take_calls(self.file, &calls);
            }
        }
    }

    fn refusal(&mut self, refusal: Refusal) {
        if !self.file.dirs.needs.skips_denials {
            self.found.analysis.refusal(refusal);
        }
    }

    fn left_sandbox(&mut self, call: &ToolCall, outcome: &Outcome, failures: Vec<EarlierFailure>) {
        if !self.file.dirs.needs.skips_denials {
            self.found.analysis.left_sandbox(call, outcome, failures);
        }
    }

    fn prompt(&mut self, agent: &str, text: &str, time: Option<Timestamp>) {
        self.found.analysis.prompt(agent, text, time);
    }

    fn words(&mut self, agent: &str, text: &str) {
        self.found.analysis.words(agent, text);
    }

    fn unguarded(&mut self, call: &ToolCall, hook: &FailedHook) {
        self.calls.iter_mut().for_each(|(batch, _)| batch.unguarded(call, hook));
    }

    fn notice(&mut self, notice: Notice) {
        if let Notice::RunStarted { folder } = notice {
            self.file.started_in.get_or_init(|| folder.into());
        } else if let (Notice::ResultAt(time), Some((batch, _))) = (notice, &mut self.calls) {
            batch.answered = time;
        }
        self.found.analysis.notice(notice);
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
