//! Gathers the prompt before, and the calls after, the denial that `show` asks for.

use arcstr::ArcStr;
use foldhash::HashMap;

use super::aftermath::Found;
use super::calls::Made;
use crate::denial::{Denial, LaterCall, Surroundings};

const LATER_CALLS: usize = 5;
const NO_RESULT: &str = "no result";
/// A short tail can fit any number of denials, and then none is shown.
const CANDIDATES: usize = 4;

pub struct Focus<'a> {
    id_tail: Option<&'a str>,
    /// Each agent's latest.
    prompts: HashMap<String, ArcStr>,
    gathering: Vec<usize>,
}

impl<'a> Focus<'a> {
    pub fn new(id_tail: Option<&'a str>) -> Focus<'a> {
        Focus { id_tail, prompts: HashMap::default(), gathering: Vec::new() }
    }

    pub fn wants_prompts(&self) -> bool {
        self.id_tail.is_some()
    }

    pub fn is_gathering(&self) -> bool {
        !self.gathering.is_empty()
    }

    pub fn prompted(&mut self, agent: &str, prompt: &str) {
        if self.wants_prompts() {
            self.prompts.insert(agent.into(), prompt.into());
        }
    }

    pub fn denied(&mut self, found: &mut Found, index: usize) {
        if self.id_tail.is_some_and(|tail| found.denial.id.ends_with(tail))
            && self.gathering.len() < CANDIDATES
        {
            let prompt = self.prompts.get(found.agent.as_str()).cloned();
            let called = found.made.as_ref().and_then(|made| made.time);
            found.denial.detail.surroundings =
                Some(Box::new(Surroundings { prompt, called, ..Surroundings::default() }));
            self.gathering.push(index);
        }
    }

    pub fn called(&mut self, found: &mut [Found], made: &Made) {
        for &index in &self.gathering {
            if found[index].precedes(made)
                && let Some(calls) = later_calls(&mut found[index])
                && calls.len() < LATER_CALLS
                && calls.iter().all(|call| call.id != made.id)
            {
                let (id, tool, subject) =
                    (made.id.clone(), made.call.tool.clone(), made.subject.clone());
                calls.push(LaterCall { id, time: made.time, tool, subject, outcome: NO_RESULT });
            }
        }
    }

    pub fn answered(
        &mut self,
        found: &mut [Found],
        id: &str,
        verdict: Option<&Denial>,
        failed: bool,
    ) {
        self.gathering.retain(|&index| {
            let Some(calls) = later_calls(&mut found[index]) else { return false };
            if let Some(call) = calls.iter_mut().find(|call| call.id == id) {
                call.outcome = verdict
                    .map_or(if failed { "failed" } else { "ran" }, |denial| denial.blocker.name());
            }
            calls.len() < LATER_CALLS || calls.iter().any(|call| call.outcome == NO_RESULT)
        });
    }
}

fn later_calls(found: &mut Found) -> Option<&mut Vec<LaterCall>> {
    found.denial.detail.surroundings.as_mut().map(|around| &mut around.later_calls)
}
