//! Feeds two sinks from one reading.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Demand, Glimpse, Notice, Outcome, Refusal, Sink, Situation, ToolCall};

/// The first sink alone gets the refusals. The second learns of them from the outcomes.
pub struct Both<'a>(pub &'a mut dyn Sink, pub &'a mut dyn Sink);

impl Sink for Both<'_> {
    fn demand(&self) -> Demand {
        self.0.demand().max(self.1.demand())
    }

    fn wants_prompts(&self) -> bool {
        self.0.wants_prompts() || self.1.wants_prompts()
    }

    fn is_watching(&self) -> bool {
        self.0.is_watching() || self.1.is_watching()
    }

    fn watches(&self, call: &Glimpse) -> bool {
        self.0.watches(call) || self.1.watches(call)
    }

    fn count(&mut self, call: &Glimpse, time: Option<Timestamp>, at: &Arc<Situation>) {
        self.0.count(call, time, at);
        self.1.count(call, time, at);
    }

    fn call(&mut self, call: &Arc<ToolCall>) {
        self.0.call(call);
        self.1.call(call);
    }

    fn outcome(&mut self, call: &Arc<ToolCall>, outcome: &Outcome) {
        self.0.outcome(call, outcome);
        self.1.outcome(call, outcome);
    }

    fn refusal(&mut self, refusal: Refusal) {
        self.0.refusal(refusal);
    }

    fn left_sandbox(&mut self, call: &ToolCall, outcome: &Outcome, failures: Vec<(Refusal, bool)>) {
        self.0.left_sandbox(call, outcome, failures);
    }

    fn prompt(&mut self, agent: &str, text: &str, time: Option<Timestamp>) {
        self.0.prompt(agent, text, time);
        self.1.prompt(agent, text, time);
    }

    fn notice(&mut self, notice: Notice) {
        self.0.notice(notice);
        self.1.notice(notice);
    }
}
