//! Counts calls, each once however many forks and copies hold it.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use rayon::prelude::*;

use crate::source::transcript::{CallHead, Demand, SessionState, Sink, Wants};
use crate::source::{CountedCall, CountedSession};

/// The calls of one file, before it is known whose they are.
#[derive(Default)]
pub(crate) struct Counter {
    calls: Vec<(u64, Option<Timestamp>, ArcStr, Arc<SessionState>)>,
    tools: foldhash::HashSet<ArcStr>,
}

impl Sink for Counter {
    fn wants(&self) -> Wants {
        Demand::Counts.into()
    }

    fn count(&mut self, call: &CallHead, time: Option<Timestamp>, state: &Arc<SessionState>) {
        let tool = self.tools.get(call.name).cloned().unwrap_or_else(|| {
            let tool = ArcStr::from(call.name);
            self.tools.insert(tool.clone());
            tool
        });
        self.calls.push((call.lasting_key(time, state), time, tool, state.clone()));
    }
}

impl Counter {
    pub(crate) fn finish(
        self,
        origin: Option<&ArcStr>,
        repository: impl Fn(&str) -> ArcStr,
    ) -> impl Iterator<Item = CountedCall> {
        let mut latest: Option<(Arc<SessionState>, Arc<CountedSession>)> = None;
        self.calls.into_iter().map(move |(key, time, tool, state)| {
            latest.take_if(|(known, _)| !Arc::ptr_eq(known, &state));
            let (_, setting) = latest.get_or_insert_with(|| {
                let setting = CountedSession {
                    origin: origin.cloned(),
                    session_id: state.session_id.clone(),
                    project: state.project.clone(),
                    repository: state.project.as_deref().map(&repository),
                    permission_mode: state.mode.clone(),
                    client_version: state.client_version.clone(),
                };
                (state, Arc::new(setting))
            });
            CountedCall { key, time, setting: setting.clone(), tool, count: 1 }
        })
    }
}

/// Keeps the earliest copy of each call. Copies of one time are ordered by origin and session, as
/// those of a denial are, so a denial and its count end up in the same group.
pub(crate) fn keep_each_once(calls: &mut Vec<CountedCall>) {
    calls.par_sort_unstable_by(|one, other| {
        (one.key, one.time.is_none(), one).cmp(&(other.key, other.time.is_none(), other))
    });
    calls.dedup_by_key(|call| call.key);
}
