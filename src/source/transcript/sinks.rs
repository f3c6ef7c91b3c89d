//! Feeds several sinks from one reading.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Glimpse, Notice, Outcome, Refusal, Sink, Situation, ToolCall, Wants};

/// The first sink alone gets the refusals. The others learn of them from the outcomes.
pub(crate) struct Sinks<'a>(pub Vec<&'a mut dyn Sink>);

impl Sink for Sinks<'_> {
    fn wants(&self) -> Wants {
        self.0.iter().map(|sink| sink.wants()).fold(Wants::default(), |all, one| Wants {
            demand: all.demand.max(one.demand),
            prompts: all.prompts || one.prompts,
            words: all.words || one.words,
            is_watching: all.is_watching || one.is_watching,
        })
    }

    fn watches(&self, call: &Glimpse) -> bool {
        self.0.iter().any(|sink| sink.watches(call))
    }

    fn count(&mut self, call: &Glimpse, time: Option<Timestamp>, situation: &Arc<Situation>) {
        self.0.iter_mut().for_each(|sink| sink.count(call, time, situation));
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        self.0.iter_mut().for_each(|sink| sink.call(call));
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        self.0.iter_mut().for_each(|sink| sink.outcome(call, outcome));
    }

    fn refusal(&mut self, refusal: Refusal) {
        if let Some(first) = self.0.first_mut() {
            first.refusal(refusal);
        }
    }

    fn left_sandbox(&mut self, call: &ToolCall, outcome: &Outcome, failures: Vec<(Refusal, bool)>) {
        if let Some(first) = self.0.first_mut() {
            first.left_sandbox(call, outcome, failures);
        }
    }

    fn prompt(&mut self, agent: &str, text: &str, time: Option<Timestamp>) {
        self.0.iter_mut().for_each(|sink| sink.prompt(agent, text, time));
    }

    fn words(&mut self, agent: &str, text: &str) {
        self.0.iter_mut().for_each(|sink| sink.words(agent, text));
    }

    fn notice(&mut self, notice: Notice) {
        self.0.iter_mut().for_each(|sink| sink.notice(notice));
    }
}
