//! What today's rules make of the calls that ran: which allow rules they used, and which deny
//! rules they matched or slipped past.

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::offer::Offers;
use super::replay::{CallConsumer, CallSource, FinishedCall, ReplayedCall};
use super::slip::{Hole, RanCall};
use crate::permission::rule::{List, Rule};
use crate::permission::{Context, Reason, decide};
use crate::redact::Secrets;
use crate::settings::{Layer, Policy};
use crate::source::transcript::{Outcome, Output};

/// Only this much of a call's text is kept as an example.
const EXAMPLE_BYTES: usize = 200;

/// Calls by their lasting key, so that each counts once however many files hold it.
#[derive(Debug, Default, Clone)]
pub(crate) struct MatchedCalls(HashMap<u64, Option<Timestamp>>);

impl MatchedCalls {
    fn add(&mut self, key: u64, time: Option<Timestamp>) {
        let known = self.0.entry(key).or_insert(time);
        *known = time.into_iter().chain(*known).min();
    }

    pub(crate) fn join(&mut self, other: &MatchedCalls) {
        other.0.iter().for_each(|(&key, &time)| self.add(key, time));
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn last(&self) -> Option<Timestamp> {
        self.0.values().copied().max().flatten()
    }
}

/// Of two examples the greater is kept, which is the later one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SlipExample {
    time: Option<Timestamp>,
    pub subject: ArcStr,
    pub route: &'static str,
    hole: Option<Hole>,
    /// The offer for its hole.
    pub catching_rule: Option<String>,
}

#[derive(Debug, Default, Clone)]
pub(crate) struct RuleUse {
    /// The calls that an allow rule allowed some part of, or that a deny rule matches.
    pub matched: MatchedCalls,
    pub slipped: MatchedCalls,
    /// Those of `slipped` that ran before the rule's file was last changed.
    pub slipped_earlier: MatchedCalls,
    pub example: Option<SlipExample>,
}

impl RuleUse {
    pub(crate) fn join(&mut self, other: &RuleUse) {
        self.matched.join(&other.matched);
        self.slipped.join(&other.slipped);
        self.slipped_earlier.join(&other.slipped_earlier);
        self.example = self.example.take().max(other.example.clone());
    }
}

#[derive(Default)]
pub(crate) struct RuleUses {
    /// The key is the rule's file, list and text.
    by_rule: HashMap<(ArcStr, List, ArcStr), RuleUse>,
    /// The settings files that held for some call.
    tried_files: HashSet<ArcStr>,
    pub offers: Offers,
    /// By a guard's command, the PowerShell calls that ran unseen, as it runs only on Bash.
    pub unseen_by: HashMap<ArcStr, MatchedCalls>,
}

impl RuleUses {
    pub(crate) fn of(&self, file: &ArcStr, list: List, text: &ArcStr) -> Option<&RuleUse> {
        self.by_rule.get(&(file.clone(), list, text.clone()))
    }

    /// Whether any call was held against a file. If none was, nothing is known of its use.
    pub(crate) fn has_tried(&self, file: &str) -> bool {
        self.tried_files.contains(file)
    }

    /// Returns the hole of each rule's example.
    pub(crate) fn holes(&self) -> Vec<Hole> {
        self.by_rule.values().filter_map(|usage| usage.example.as_ref()?.hole.clone()).collect()
    }

    pub(crate) fn set_offers(&mut self, offers: Offers) {
        for example in self.by_rule.values_mut().filter_map(|usage| usage.example.as_mut()) {
            let offered = example.hole.as_ref().and_then(|hole| offers.rule_for(hole));
            example.catching_rule = offered.map(str::to_owned);
        }
        self.offers = offers;
    }

    fn entry(&mut self, layer: &Layer, rule: &Rule) -> &mut RuleUse {
        self.by_rule.entry((layer.file.name.clone(), rule.list, rule.text.clone())).or_default()
    }

    fn add(
        &mut self,
        policy: &Policy,
        context: &Context,
        finished: &FinishedCall,
        output: &Output,
        secrets: Secrets,
    ) {
        let call = finished.call.call();
        let (key, time) = (finished.call.lasting_key(), finished.call.time);
        let decision = decide(policy, context, call);
        let allowed = decision.parts.iter().filter(|part| part.reason == Reason::AllowRule);
        let denying = decision.stops.iter().filter(|stop| stop.rule.list == List::Deny);
        for found in allowed.filter_map(|part| part.rule.as_ref()).chain(denying) {
            self.entry(found.layer, found.rule).matched.add(key, time);
        }
        // A call that some rule stops has not slipped past the policy.
        if decision.reason == Reason::DenyRule {
            return;
        }
        let trial = RanCall::new(policy, context, call, output).after(&finished.writers);
        for (layer, rule, slip) in trial.slips(policy.places(List::Deny)) {
            let usage = self.entry(layer, rule);
            usage.slipped.add(key, time);
            if layer.file.is_newer_than(time) {
                usage.slipped_earlier.add(key, time);
            }
            if usage.example.as_ref().is_none_or(|kept| kept.time <= time) {
                let subject = call.subject().unwrap_or_else(|| call.tool.clone());
                let masked = secrets.text(&subject);
                // Masking moves the bytes, so only a line that it leaves alone is cut to its part.
                let part = subject.get(slip.span.clone()).filter(|part| !part.is_empty());
                let shown = if masked == *subject { part.unwrap_or(&masked) } else { &masked };
                usage.example = usage.example.take().max(Some(SlipExample {
                    time,
                    subject: example(shown),
                    route: slip.route.into(),
                    hole: Some(trial.hole(layer, rule, &slip)),
                    catching_rule: None,
                }));
            }
        }
    }
}

pub(crate) struct RuleCounter {
    secrets: Secrets,
    pub uses: RuleUses,
}

impl RuleCounter {
    pub(crate) fn new(secrets: Secrets) -> RuleCounter {
        RuleCounter { secrets, uses: RuleUses::default() }
    }
}

impl CallConsumer for RuleCounter {
    const FOLLOWS_SCRIPTS: bool = true;

    fn take(&mut self, source: &CallSource, calls: &[ReplayedCall]) {
        for ReplayedCall { finished, context, .. } in calls.iter().filter(|call| call.is_selected) {
            let Some(Outcome::Ran { output, .. }) = &finished.outcome else { continue };
            let policy = source.machine.policy(&context.project);
            self.uses.tried_files.extend(policy.layers.iter().map(|layer| layer.file.name.clone()));
            if finished.call.name == "PowerShell" {
                for guard in source.machine.bash_only_guards(&policy) {
                    let unseen = self.uses.unseen_by.entry(guard.command.clone()).or_default();
                    unseen.add(finished.call.lasting_key(), finished.call.time);
                }
            }
            if policy.rules(List::Deny).chain(policy.rules(List::Allow)).next().is_some() {
                self.uses.add(&policy, context, finished, output, self.secrets);
            }
        }
    }

    fn fork(&self) -> RuleCounter {
        RuleCounter::new(self.secrets)
    }

    fn join(&mut self, other: RuleCounter) {
        self.uses.tried_files.extend(other.uses.tried_files);
        for (guard, calls) in other.uses.unseen_by {
            self.uses.unseen_by.entry(guard).or_default().join(&calls);
        }
        for (rule, usage) in other.uses.by_rule {
            self.uses.by_rule.entry(rule).or_default().join(&usage);
        }
    }
}

/// Returns the start of a text. It must be masked first, as half a secret is not recognised.
pub(crate) fn example(masked: &str) -> ArcStr {
    let line = masked.lines().next().unwrap_or_default();
    match &line[..line.floor_char_boundary(EXAMPLE_BYTES)] {
        start if start.len() == masked.len() => start.into(),
        start => arcstr::format!("{start}…"),
    }
}
