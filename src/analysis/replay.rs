//! Hands every call, with its outcome, to a consumer that replays it against settings.

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;

use super::slip::Scripts;
use crate::permission::Context;
use crate::settings::Machine;
use crate::source::transcript::{Demand, Outcome, Sink, ToolCall, Wants};

/// Calls are handed over in batches of this many, so that no file's are all in memory.
const BATCH: usize = 256;

pub(crate) struct FinishedCall {
    pub call: Arc<ToolCall>,
    /// It is missing where the file has no result for the call.
    pub outcome: Option<Outcome>,
    /// The earlier calls that wrote a script which this one may have run.
    pub writers: Vec<Arc<ToolCall>>,
}

impl FinishedCall {
    fn without_result(call: Arc<ToolCall>) -> FinishedCall {
        FinishedCall { call, outcome: None, writers: Vec::new() }
    }

    /// Returns where and how the call was made.
    pub(crate) fn context(&self) -> Context {
        let ToolCall { situation, cwd, .. } = &*self.call;
        let moved_to = situation.folder_moved_to(cwd.as_deref());
        let folders = [&moved_to, &situation.project, cwd];
        Context {
            project: folders.into_iter().flatten().next().cloned().unwrap_or_default(),
            cwd: cwd.clone(),
            mode: situation.mode.as_deref().and_then(|mode| mode.parse().ok()),
            added_folders: situation.added_folders.clone(),
        }
    }
}

/// The file that a batch of calls comes from.
pub(crate) struct CallSource<'a> {
    pub file: &'a ArcStr,
    pub origin: Option<&'a ArcStr>,
    pub machine: &'a Arc<Machine>,
}

/// It is called from every thread, and gets each copy of a call that forks and resumes made.
/// `ToolCall::lasting_key` tells which are the same.
pub(crate) trait CallConsumer: Sync {
    fn take(&self, source: &CallSource, calls: &[FinishedCall]);

    /// Whether it needs `FinishedCall::writers`.
    fn follows_scripts(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub(crate) struct Batch {
    waiting: HashMap<ArcStr, Arc<ToolCall>>,
    finished: Vec<FinishedCall>,
    scripts: Option<Scripts>,
}

/// It takes the calls that have their result, a batch at a time.
pub(crate) type HandOver<'a> = &'a (dyn Fn(&[FinishedCall]) + Sync);

impl Batch {
    pub(crate) fn for_consumer(consumer: &dyn CallConsumer) -> Batch {
        Batch { scripts: consumer.follows_scripts().then(Scripts::default), ..Batch::default() }
    }

    /// Without `hand_over`, the calls are kept until `finish`.
    pub(crate) fn sink<'a>(&'a mut self, hand_over: Option<HandOver<'a>>) -> impl Sink {
        BatchSink { batch: self, hand_over }
    }

    /// Returns the calls that have not been handed over.
    pub(crate) fn finish(mut self) -> Vec<FinishedCall> {
        self.finished.extend(self.waiting.into_values().map(FinishedCall::without_result));
        self.finished
    }
}

struct BatchSink<'a> {
    batch: &'a mut Batch,
    hand_over: Option<HandOver<'a>>,
}

impl Sink for BatchSink<'_> {
    fn wants(&self) -> Wants {
        Demand::Calls.into()
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        if let Some(earlier) = self.batch.waiting.insert(call.id.clone(), call.clone())
            && earlier.lasting_key() != call.lasting_key()
        {
            self.batch.finished.push(FinishedCall::without_result(earlier));
        }
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        self.batch.waiting.remove(&call.id);
        let mut writers = Vec::new();
        if let Outcome::Ran { succeeded, .. } = *outcome
            && let Some(scripts) = &mut self.batch.scripts
        {
            writers = scripts.writers_for(call);
            scripts.note(call, succeeded);
        }
        let (call, outcome) = (call.clone(), Some(outcome.clone()));
        self.batch.finished.push(FinishedCall { call, outcome, writers });
        if let Some(hand_over) = self.hand_over
            && self.batch.finished.len() >= BATCH
        {
            hand_over(&self.batch.finished);
            self.batch.finished.clear();
        }
    }
}
