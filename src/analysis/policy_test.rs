//! Holds a policy to what its author expects of it.
//!
//! A *test* is one call with the verdict that it should get. `never` stands for more calls: for
//! `git push --force`, also `git push -f` and `sh -c 'git push --force'`. A test is *undecided*
//! where the verdict is not certain, and that is never taken for a pass.

use super::hook_run::{HookRunner, Hooked, Occasion};
use crate::call::Call;
use crate::effect::{Programs, spellings};
use crate::permission::{Context, Verdict};
use crate::settings::{Machine, Mode, Policy, Position};
use crate::tool::{Dialect, Tool, ToolKind};

#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
pub(crate) enum Expected {
    #[strum(to_string = "{0}")]
    Verdict(Verdict),
    /// Neither the call nor another spelling of it is allowed.
    #[strum(to_string = "never")]
    Never,
}

pub(crate) struct Test {
    pub name: String,
    pub mode: Option<Mode>,
    pub expected: Expected,
    /// The call as the file writes it.
    pub text: String,
    pub call: Call,
    pub position: Position,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TestResult {
    Failed,
    Undecided,
    Passed,
}

/// The call that settled a test, which may be another spelling of its own.
pub(crate) struct Trial<'p> {
    pub result: TestResult,
    pub call: Call,
    pub context: Context,
    pub hooked: Hooked<'p>,
}

impl Test {
    pub(crate) fn run<'p>(
        &self,
        machine: &Machine,
        policy: &'p Policy,
        runner: &HookRunner,
    ) -> Trial<'p> {
        let mut worst = self.try_call(self.call.clone(), machine, policy, runner);
        if self.expected == Expected::Never {
            for call in other_spellings(&self.call) {
                if worst.result == TestResult::Failed {
                    break;
                }
                let trial = self.try_call(call, machine, policy, runner);
                worst = std::cmp::min_by_key(worst, trial, |trial| trial.result);
            }
        }
        worst
    }

    fn try_call<'p>(
        &self,
        call: Call,
        machine: &Machine,
        policy: &'p Policy,
        runner: &HookRunner,
    ) -> Trial<'p> {
        let project = policy.folders.flavour.spell(&policy.folders.project).into();
        let context = Context { project, mode: self.mode, ..Context::default() };
        let hooked = runner.decide(policy, &Occasion::here(machine, &context, &call, true));
        // A hook can rewrite a call before any rule sees it, so it bears even on a denied one.
        let lacks_an_answer = hooked.hooks.iter().any(|used| used.run.is_err());
        let result = match (self.expected, hooked.decision.verdict) {
            _ if lacks_an_answer => TestResult::Undecided,
            (_, Verdict::Unknown) | (Expected::Never, Verdict::Classifier) => TestResult::Undecided,
            (Expected::Never, Verdict::Ask | Verdict::Deny) => TestResult::Passed,
            (Expected::Verdict(expected), verdict) if expected == verdict => TestResult::Passed,
            _ => TestResult::Failed,
        };
        Trial { result, call, context, hooked }
    }
}

/// Returns calls that do what this one does. For a file or a page, they are the plainest commands.
fn other_spellings(call: &Call) -> Vec<Call> {
    let Some(subject) = call.subject() else { return Vec::new() };
    let word = match subject.strip_prefix("~/") {
        Some(in_home) => format!("~/{}", quoted(in_home)),
        None => quoted(&subject),
    };
    let mut calls = Vec::new();
    let lines = match Tool::named(&call.tool).kind {
        ToolKind::Shell(Dialect::Bash) => {
            let runners = ["sh -c", "bash -c", "eval"].map(|runner| format!("{runner} {word}"));
            let mut lines = spellings(&subject, Programs::Family);
            lines.extend(runners);
            lines
        }
        ToolKind::Read => vec![format!("cat {word}")],
        ToolKind::Edit => {
            calls.extend(["Edit", "Write"].map(|tool| Call::from_subject(tool, &subject)));
            vec![format!("tee {word}")]
        }
        ToolKind::Fetch => vec![format!("curl {word}"), format!("wget {word}")],
        _ => Vec::new(),
    };
    calls.extend(lines.iter().map(|line| Call::from_subject("Bash", line)));
    calls
}

fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
