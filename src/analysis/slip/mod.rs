//! Whether a call does what a deny rule names, by a route that the client's matcher misses.
//!
//! Such a call is a *slip*: it meets the goal that is made from the rule, and yet the rule does not
//! stop it. `git -C . push` slips past `Bash(git push:*)`, and `Bash(git * push *)` would catch it.

mod catch;
mod hints;
mod scripts;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use arcstr::ArcStr;
use regex::Regex;

use super::goal::{Attempt, Goal, HeldRule, Likeness};
use crate::call::Call;
use crate::denial::Route;
use crate::effect::{Analysis, Part, Written};
use crate::permission::{Context, Request};
use crate::settings::rule::Rule;
use crate::settings::{Layer, Policy, RulePlace};
use crate::source::transcript::{Output, ToolCall};
use crate::tool::ToolKind;
pub(crate) use scripts::{Scripts, is_script_name};

/// A command that deletes files has a word that starts so.
static DELETING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u:\b|_)([gs]?rm|del|unlink|remove|(send2)?trash|shred|rimraf|rip|clean)")
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Slip {
    pub route: Route,
    /// The simple command of the call's line that does it. It is empty for other tools.
    pub span: Range<usize>,
}

/// A way past a guard that some call took.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hole {
    /// The deny rule that was got past, if the guard is one.
    pub rule: Option<ArcStr>,
    /// A call with this subject takes the hole, even if the rule alone does not show that.
    pub subject: Option<ArcStr>,
    /// The rules that stop the call, the widest first.
    pub candidates: Vec<String>,
}

/// A call that ran. Make one for each call and try every rule on it: the call is analysed once,
/// and only if its text bears on a rule.
pub(crate) struct RanCall<'a> {
    policy: &'a Policy,
    context: &'a Context,
    call: &'a Call,
    output: &'a Output,
    writers: &'a [Arc<ToolCall>],
    /// The subject as another record shows it, which may know of more secrets.
    as_shown: Option<&'a str>,
    known: Known<'a>,
}

/// What is worked out only when a rule needs it.
#[derive(Default)]
struct Known<'a> {
    masked: OnceCell<String>,
    folded: OnceCell<String>,
    is_encoded: OnceCell<bool>,
    may_sweep: OnceCell<bool>,
    request: OnceCell<Request<'a, 'a>>,
    analysis: OnceCell<Analysis>,
}

impl<'a> RanCall<'a> {
    /// `output` is what the call printed, if that is known. It shows which files a search read.
    pub(crate) fn new(
        policy: &'a Policy,
        context: &'a Context,
        call: &'a Call,
        output: &'a Output,
    ) -> Self {
        let (writers, as_shown, known) = Default::default();
        RanCall { policy, context, call, output, writers, as_shown, known }
    }

    pub(crate) fn shown_as(self, as_shown: Option<&'a str>) -> Self {
        RanCall { as_shown, ..self }
    }

    /// Returns None for the client's own tools, which have no other routes. Their input is then
    /// never parsed.
    pub(crate) fn of(
        policy: &'a Policy,
        context: &'a Context,
        call: &'a ToolCall,
        writers: &'a [Arc<ToolCall>],
        output: &'a Output,
    ) -> Option<Self> {
        matches!(call.tool.kind, ToolKind::Shell(_) | ToolKind::Mcp)
            .then(|| RanCall::new(policy, context, call.call(), output).after(writers))
    }

    /// Follows the call into the scripts that these earlier calls wrote.
    pub(crate) fn after(self, writers: &'a [Arc<ToolCall>]) -> Self {
        RanCall { writers, ..self }
    }

    /// Returns each of these deny rules of the policy that the call slipped past, and how.
    pub(crate) fn slips(&self, among: &[RulePlace]) -> Vec<(&'a Layer, &'a Rule, Slip)> {
        if !self.has_other_routes() {
            return Vec::new();
        }
        let parts = OnceCell::new();
        let slips = self.candidates(among).filter_map(|(layer, rule)| {
            let slip = self.first_like(Some(layer), rule, &parts)?;
            self.request().hit(rule, Some(layer)).is_none().then_some((layer, rule, slip))
        });
        slips.collect()
    }

    /// Says how the call slipped past a deny rule, if it did. `catching_rules` has the remedy.
    pub(crate) fn slipped_past(&self, layer: &Layer, rule: &Rule) -> Option<Slip> {
        let slip = self.like(Some(layer), rule)?;
        self.request().hit(rule, Some(layer)).is_none().then_some(slip)
    }

    /// Says how a shell or an MCP tool does what any rule names, whether or not the rule stops it.
    pub(crate) fn like(&self, layer: Option<&Layer>, rule: &Rule) -> Option<Slip> {
        self.has_other_routes().then(|| self.first_like(layer, rule, &OnceCell::new()))?
    }

    /// `parts` keeps those of the call from one rule to the next.
    fn first_like<'s>(
        &'s self,
        layer: Option<&Layer>,
        rule: &Rule,
        parts: &OnceCell<Vec<Part<'s>>>,
    ) -> Option<Slip> {
        let rule = HeldRule { rule, layer, policy: self.policy, context: self.context };
        let parts = self.bears_on(rule).then(|| parts.get_or_init(|| self.analysis().parts()))?;
        parts.iter().find_map(|part| self.meeting(Goal::Rule(rule), part))
    }

    fn request(&self) -> &Request<'a, 'a> {
        self.known.request.get_or_init(|| Request::new(self.policy, self.context, self.call))
    }

    /// The call's input, its folder and its scripts, in lower case.
    pub(crate) fn folded(&self) -> &str {
        self.known.folded.get_or_init(|| {
            let mut text = self.context.cwd.as_deref().unwrap_or_default().to_owned();
            text.extend(scripts::texts(self.call).into_iter().flat_map(|text| ["\n", text]));
            text.extend(self.writers.iter().flat_map(|writer| scripts::texts(writer.call())));
            text.make_ascii_lowercase();
            text
        })
    }

    pub(crate) fn analysis(&self) -> &Analysis {
        self.known.analysis.get_or_init(|| {
            let (place, mut written) = (self.request().place(), Written::default());
            for writer in self.writers {
                let then = writer.cwd.as_ref().and_then(|cwd| place.enter(cwd));
                Analysis::after(&mut written, writer.call(), then.as_ref().unwrap_or(place));
            }
            Analysis::after(&mut written, self.call, place)
        })
    }

    /// Returns the hole that a slip past a rule took.
    pub(crate) fn hole(&self, layer: &Layer, rule: &Rule, slip: &Slip) -> Hole {
        let held =
            HeldRule { rule, layer: Some(layer), policy: self.policy, context: self.context };
        let candidates = self.catching_rules(Goal::Rule(held), slip);
        Hole { rule: Some(rule.text.clone()), subject: None, candidates }
    }

    pub(crate) fn parts_meeting(&self, goal: Goal) -> Vec<Slip> {
        self.analysis().parts().iter().filter_map(|part| self.meeting(goal, part)).collect()
    }

    fn meeting(&self, goal: Goal, part: &Part) -> Option<Slip> {
        let RanCall { call, output, .. } = *self;
        let attempt = Attempt { part, call, output, is_delegated: false, branch: None };
        let route = match goal.met_by(&attempt)? {
            Likeness::By(route) => route,
            Likeness::Same | Likeness::Varied => Route::Respelled,
        };
        Some(Slip { route, span: part.step.span.clone() })
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
