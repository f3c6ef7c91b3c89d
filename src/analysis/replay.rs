//! Hands every call, with its outcome, to a consumer that replays it against settings.

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::slip::Scripts;
use crate::classify::is_before;
use crate::permission::Context;
use crate::settings::rule::Rule;
use crate::settings::{Machine, Mode};
use crate::source::FailedHook;
use crate::source::transcript::{CallHead, Demand, Outcome, Sink, ToolCall, Wants};

/// Calls are handed over in batches of this many, which stay in the processor's cache.
const BATCH: usize = 32;
/// So many stay behind, because a guard's failure may be written after its call's result.
const KEPT_BACK: usize = 16;

#[derive(Clone)]
pub(crate) struct FinishedCall {
    pub call: Arc<ToolCall>,
    /// It is missing where the file has no result for the call.
    pub outcome: Option<Outcome>,
    /// When the result came, if the consumer asks for that.
    pub answered: Option<Timestamp>,
    /// The earlier calls that wrote a script which this one may have run.
    pub writers: Vec<Arc<ToolCall>>,
    /// The PreToolUse hooks that failed on it. It is empty unless the call ran all the same.
    pub failed_guards: Vec<FailedHook>,
}

impl FinishedCall {
    fn without_result(call: Arc<ToolCall>) -> FinishedCall {
        FinishedCall {
            call,
            outcome: None,
            answered: None,
            writers: Vec::new(),
            failed_guards: Vec::new(),
        }
    }

    /// Returns where and how the call was made.
    pub(crate) fn context(&self, machine: &Machine) -> Context {
        let ToolCall { state, cwd, .. } = &*self.call;
        let moved_to = state.folder_moved_to(cwd.as_deref());
        let folders = [&moved_to, &state.project, cwd];
        let project = folders.into_iter().flatten().next().cloned().unwrap_or_default();
        let mode = match (&state.mode, &state.left_mode) {
            (Some(mode), _) => mode.parse().ok(),
            // The settings' own mode stands in for an unknown one, unless the session has left it.
            (None, Some(left)) if left.parse() == Ok(machine.policy(&project).mode(None)) => {
                Some(Mode::Default)
            }
            (None, _) => None,
        };
        let version = state.client_version.as_deref();
        let is_old_client = version.is_some_and(|version| is_before(version, [2, 1, 310]));
        let (cwd, added_folders) = (cwd.clone(), state.added_folders.clone());
        Context { project, cwd, mode, added_folders, is_old_client }
    }
}

/// Returns the id by which `show` opens a call. A gateway gives many calls one id, so the lasting
/// key then follows it.
pub(crate) fn shown_id(id: &ArcStr, key: u64) -> ArcStr {
    if crate::denial::is_unique(id) { id.clone() } else { arcstr::format!("{id}-{key:016x}") }
}

/// Returns the lasting key that a `shown_id` was made with.
pub(crate) fn key_of(shown_id: &str) -> u64 {
    let digest = shown_id
        .rsplit_once('-')
        .filter(|(id, key)| key.len() == 16 && !crate::denial::is_unique(id));
    let key = digest.and_then(|(_, key)| u64::from_str_radix(key, 16).ok());
    key.unwrap_or_else(|| xxh3_64(shown_id.as_bytes()))
}

/// A call as a consumer gets it.
pub(crate) struct ReplayedCall<'a> {
    pub finished: &'a FinishedCall,
    pub context: Context,
    /// The user's options select it.
    pub is_selected: bool,
}

/// The file that a batch of calls comes from.
pub(crate) struct CallSource<'a> {
    pub file: &'a ArcStr,
    pub origin: Option<&'a ArcStr>,
    pub machine: &'a Arc<Machine>,
    /// The rules of `collect --watch`.
    pub watched: &'a [Rule],
    /// It is a stream, which never says which call a hook ran on.
    pub omits_hooks: bool,
    /// It gives the type of the subagent whose file this is, and may have to read that.
    pub agent_type: &'a dyn Fn() -> Option<ArcStr>,
}

/// Each core feeds a fork of it. It may get several copies of a call, which have the same
/// `ToolCall::lasting_key`.
pub(crate) trait CallConsumer: Send + Sync + Sized {
    /// Whether it needs `FinishedCall::writers`.
    const FOLLOWS_SCRIPTS: bool = false;
    /// Whether it needs `FinishedCall::answered`.
    const TIMES_RESULTS: bool = false;
    /// Whether it has a use for the flagged calls of findings and ledgers.
    const TAKES_STORED: bool = false;
    /// Whether its command has no use for the denials of transcripts, or knows them already.
    const SKIPS_DENIALS: bool = false;
    /// Whether it needs only the calls that it `watches`, and only those that have a result.
    const ONLY_WATCHES: bool = false;

    /// It may be given other calls too.
    fn watches(&self, _call: &CallHead) -> bool {
        true
    }

    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]);

    /// Returns a consumer that asks the same, and holds nothing yet.
    fn fork(&self) -> Self;

    fn join(&mut self, other: Self);
}

/// The calls of one file that have not been handed over.
#[derive(Default)]
pub(crate) struct Batch {
    waiting: HashMap<ArcStr, Arc<ToolCall>>,
    finished: Vec<FinishedCall>,
    scripts: Option<Scripts>,
    /// The time of the result whose outcome comes next.
    pub answered: Option<Timestamp>,
}

impl Batch {
    pub(crate) fn new(follows_scripts: bool) -> Batch {
        Batch { scripts: follows_scripts.then(Scripts::default), ..Batch::default() }
    }

    pub(crate) fn take_if_full(&mut self) -> Option<Vec<FinishedCall>> {
        (self.finished.len() >= BATCH + KEPT_BACK).then(|| self.finished.drain(..BATCH).collect())
    }

    /// Returns the rest, with the calls that never got a result.
    pub(crate) fn finish(mut self) -> Vec<FinishedCall> {
        self.finished.extend(self.waiting.into_values().map(FinishedCall::without_result));
        self.finished
    }
}

impl Sink for Batch {
    fn wants(&self) -> Wants {
        Demand::Calls.into()
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        if let Some(earlier) = self.waiting.insert(call.id.clone(), call.clone())
            && earlier.lasting_key() != call.lasting_key()
        {
            self.finished.push(FinishedCall::without_result(earlier));
        }
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        self.waiting.remove(&call.id);
        let mut writers = Vec::new();
        if let Outcome::Ran { succeeded, .. } = *outcome
            && let Some(scripts) = &mut self.scripts
        {
            writers = scripts.writers_for(call);
            scripts.note(call, succeeded);
        }
        let (call, outcome) = (call.clone(), Some(outcome.clone()));
        self.finished.push(FinishedCall {
            call,
            outcome,
            answered: self.answered,
            writers,
            failed_guards: Vec::new(),
        });
    }

    fn unguarded(&mut self, call: &ToolCall, hook: &FailedHook) {
        if let Some(finished) = self.finished.iter_mut().rfind(|one| one.call.id == call.id) {
            finished.failed_guards.push(hook.clone());
        }
    }
}
