//! Holds the reader's fast paths to parsing every line.

use std::sync::Arc;

use crate::analysis::ConversationAnalysis;
use crate::analysis::aftermath::NearbyFiles;
use crate::analysis::aftermath::{Delegation, SubagentCalls};
use crate::analysis::counts::{self, Counter};
use crate::analysis::replay::{Batch, FinishedCall};
use crate::settings::Machine;
use crate::source::transcript::{self, Sink, ToolCall};
use crate::source::{self, Hint, ReadOptions};

struct NoSettings(Machine);

impl NearbyFiles for NoSettings {
    fn machine(&self) -> &Machine {
        &self.0
    }

    fn subagent(&self, _: &Delegation) -> Option<Arc<SubagentCalls>> {
        None
    }
}

/// One line of text for each denial, failed hook, counted call, and call with its outcome. Each
/// kind is read by itself, so that one sink's demand does not help another.
fn findings(bytes: &[u8], request: &ReadOptions) -> Vec<String> {
    let read = |sink: &mut dyn Sink| {
        source::read("t.jsonl", bytes, Hint::Transcript, request, |conversation| {
            transcript::read(sink, "t.jsonl", conversation, None, request)
        })
    };
    let (mut analysis, evidence) =
        (ConversationAnalysis::new(None), NoSettings(Machine::new(Default::default())));
    let mut runs = read(&mut analysis).hook_runs;
    runs.sort_by_key(|run| run.key);
    let mut lines: Vec<String> =
        analysis.finish(&evidence).map(|denial| serde_json::to_string(&denial).unwrap()).collect();
    lines.extend(runs.iter().map(|run| format!("{run:?}")));

    let mut counter = Counter::default();
    read(&mut counter);
    let mut counted = counter.finish(None, |project| project.into()).collect();
    counts::keep_each_once(&mut counted);
    lines.extend(counted.iter().map(|call| format!("{call:?}")));

    let mut batch = Batch::default();
    read(&mut batch);
    let mut calls: Vec<_> = batch
        .finish()
        .iter()
        .map(|FinishedCall { call, outcome, failed_guards, .. }| {
            let ToolCall { id, line, place, message_id, agent, cwd, time, .. } = &**call;
            let row = (id, line, place, message_id, agent, cwd, time, call.tokens());
            format!("{row:?} {:?} {outcome:?} {failed_guards:?}", call.call())
        })
        .collect();
    calls.sort();
    lines.extend(calls);
    lines
}

/// Returns the findings, which must be the same at this block size as when every line is parsed.
#[track_caller]
pub(crate) fn assert_equals_reference(bytes: &[u8], block_size: usize) -> Vec<String> {
    let reference = findings(
        bytes,
        &ReadOptions { block_size: 1 << 24, every_line: true, ..ReadOptions::default() },
    );
    let fast = findings(bytes, &ReadOptions { block_size, ..ReadOptions::default() });
    fast.iter().zip(&reference).for_each(|(fast, reference)| assert_eq!(fast, reference));
    assert_eq!(fast.len(), reference.len());
    fast
}
