//! Counts calls, each once however many forks and copies hold it.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use rayon::prelude::*;

use crate::source::transcript::{Demand, Glimpse, Sink, Situation, Wants};
use crate::source::{CallSetting, CountedCall};

/// The calls of one file, before it is known whose they are.
#[derive(Default)]
pub(crate) struct Counter {
    calls: Vec<(u64, Option<Timestamp>, ArcStr, Arc<Situation>)>,
    tools: foldhash::HashSet<ArcStr>,
}

impl Sink for Counter {
    fn wants(&self) -> Wants {
        Demand::Counts.into()
    }

    fn count(&mut self, call: &Glimpse, time: Option<Timestamp>, situation: &Arc<Situation>) {
        let tool = self.tools.get(call.name).cloned().unwrap_or_else(|| {
            let tool = ArcStr::from(call.name);
            self.tools.insert(tool.clone());
            tool
        });
        self.calls.push((call.lasting_key(time, situation), time, tool, situation.clone()));
    }
}

impl Counter {
    pub(crate) fn finish(
        self,
        origin: Option<&ArcStr>,
        repository: impl Fn(&str) -> ArcStr,
    ) -> impl Iterator<Item = CountedCall> {
        let mut latest: Option<(Arc<Situation>, Arc<CallSetting>)> = None;
        self.calls.into_iter().map(move |(key, time, tool, situation)| {
            latest.take_if(|(known, _)| !Arc::ptr_eq(known, &situation));
            let (_, setting) = latest.get_or_insert_with(|| {
                let setting = CallSetting {
                    origin: origin.cloned(),
                    session_id: situation.session_id.clone(),
                    project: situation.project.clone(),
                    repository: situation.project.as_deref().map(&repository),
                    permission_mode: situation.mode.clone(),
                    client_version: situation.client_version.clone(),
                };
                (situation, Arc::new(setting))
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
