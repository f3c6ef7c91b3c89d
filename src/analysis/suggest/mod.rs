//! The narrowest allow rules for calls that nobody was there to approve.

mod risk;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;

use self::risk::Risk;
use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial, MASK};
use crate::permission::rule::{Access, List, host, skill};
use crate::permission::{CommandNeed, Context, Need, Reason, decide, is_literal_word};
use crate::settings::{Changes, Machine, MachineFiles, Mode};
use crate::tool::Dialect;
use crate::tool::Tool;

/// A command that no exact rule can spell gets a final ` *`, if it starts with one of these.
const OPEN_ENDED: [&str; 8] = [
    "git add",
    "git commit -m",
    "git log",
    "git diff",
    "gh pr create",
    "gh pr comment",
    "gh issue create",
    "gh issue comment",
];

#[derive(Debug, Default)]
pub struct Suggestions {
    pub rules: Vec<Suggestion>,
    pub others: Vec<Obstacle>,
}

#[derive(Debug, PartialEq)]
pub struct Suggestion {
    pub rule: String,
    /// The calls that need this rule, and run once all the suggested rules are in place.
    pub calls: usize,
    pub example: ArcStr,
}

/// Calls for which no rule is suggested.
#[derive(Debug, PartialEq)]
pub struct Obstacle {
    pub why: &'static str,
    pub remedy: String,
    pub calls: usize,
    pub example: ArcStr,
}

/// Why there is no rule, and what would help instead.
type Advice = (&'static str, String);

/// Takes all the denials of a scan, since those that were refused outright veto rules.
pub fn suggest<'a>(
    denials: impl Iterator<Item = (&'a Denial, Option<&'a Machine>)>,
) -> Suggestions {
    let bare = Machine::new(MachineFiles::default());
    let (unanswered, others): (Vec<_>, Vec<_>) = denials
        .map(|(denial, machine)| (denial, machine.unwrap_or(&bare)))
        .partition(|(denial, _)| went_unanswered(denial));
    let refusals =
        others.iter().filter(|(denial, _)| !unanswered.is_empty() && was_refused(denial));
    let vetoed = refusals.flat_map(|(denial, machine)| rules_covering(denial, machine)).collect();
    let (mut rules, mut obstacles) = (Tally::default(), Tally::default());
    for (denial, machine) in unanswered {
        match rules_for(denial, machine, &vetoed) {
            Ok(needed) => needed.into_iter().for_each(|rule| rules.add(rule, denial)),
            Err(advice) => obstacles.add(advice, denial),
        }
    }
    Suggestions {
        rules: rules
            .ranked()
            .map(|(rule, (calls, example))| Suggestion { rule, calls, example })
            .collect(),
        others: obstacles
            .ranked()
            .map(|((why, remedy), (calls, example))| Obstacle { why, remedy, calls, example })
            .collect(),
    }
}

/// The rules that would let one call run, or else what would help. It knows nothing of other denials.
pub fn allow_rules_for(denial: &Denial, machine: Option<&Machine>) -> Result<Vec<String>, String> {
    if !went_unanswered(denial) {
        return Err("Allow rules only help where a prompt went unanswered.".to_owned());
    }
    let bare = Machine::new(MachineFiles::default());
    rules_for(denial, machine.unwrap_or(&bare), &BTreeSet::new()).map_err(|(_, remedy)| remedy)
}

pub fn went_unanswered(denial: &Denial) -> bool {
    denial.blocker == Blocker::UnansweredPrompt
        || denial.blocker == Blocker::PermissionMode && denial.cause == Some(Cause::DontAsk)
}

fn was_refused(denial: &Denial) -> bool {
    use Blocker::{AutoModeBlock, DenyRule, Hook, SafetyCheck, UserRejected};
    matches!(denial.blocker, DenyRule | Hook | UserRejected | AutoModeBlock | SafetyCheck)
}

/// The narrowest rule for each part of a call.
fn rules_covering(denial: &Denial, machine: &Machine) -> Vec<String> {
    let rebuilt = || {
        Some(
            Call::from_subject(
                denial.tool.as_ref()?,
                denial.subject.as_deref().unwrap_or_default(),
            )
            .into(),
        )
    };
    let Some(call) = denial.detail.call.clone().or_else(rebuilt) else { return Vec::new() };
    // Whatever the mode, a refused edit must veto the rule for its path.
    let context = Context { mode: Some(Mode::Default), ..Context::of(denial) };
    let policy = machine.policy(&context.project);
    let parts = decide(&policy, &context, &call).parts.into_iter();
    let needing_rules = parts.filter(|part| part.cause <= Reason::AllowRule);
    needing_rules.filter_map(|part| Some(Proposal::exact(&call, &part.need)?.rule())).collect()
}

fn rules_for(
    denial: &Denial,
    machine: &Machine,
    vetoed: &BTreeSet<String>,
) -> Result<Vec<String>, Advice> {
    if let Some(advice) = denial.cause.and_then(advice_for) {
        return Err(advice);
    }
    let Some(call) = denial.detail.call.as_deref() else {
        return Err(advise(
            "call not recorded",
            "What was read does not hold this call; the session's other files may.",
        ));
    };
    let subject = call.subject().unwrap_or_default();
    if subject.contains(MASK) {
        return Err(advise(
            "known only in masked form",
            "Scan the session's transcript instead of an export.",
        ));
    }
    let context = Context::of(denial);
    let policy = machine.policy(&context.project);
    let decision = decide(&policy, &context, call);
    let stop = decision.rule.as_ref().map(|it| it.rule).filter(|rule| rule.list != List::Allow);
    if let Some(rule) = stop.map(|rule| &rule.text).or(denial.rule.as_ref()) {
        return Err((
            "deny or ask rule",
            format!("Remove or narrow {rule}: it wins over any allow rule."),
        ));
    }
    let lacking = || decision.parts.iter().filter(|part| !part.cause.allows());
    let worst = lacking().map(|part| part.cause).min();
    if let Some(advice) = worst.and_then(Reason::as_cause).and_then(advice_for) {
        return Err(advice);
    }
    let (mut rules, mut changes) = (Vec::new(), Changes::default());
    for part in lacking() {
        let proposal = propose(call, &part.need)?;
        let shown =
            |masked: &ArcStr| masked.to_lowercase().contains(&proposal.specifier.to_lowercase());
        if denial.subject.as_ref().is_some_and(|masked| *masked != subject && !shown(masked)) {
            return Err(advise(
                "holds a secret",
                "Pass the secret through the environment, so that no rule has to spell it.",
            ));
        }
        if proposal.is_vetoed(vetoed) {
            return Err(advise(
                "refused elsewhere",
                "A rule, hook, classifier or person refused such a call. Decide by hand.",
            ));
        }
        let rule = proposal.rule();
        changes.add(List::Allow, &rule);
        rules.push(rule);
    }
    if decide(&policy.changed(&changes), &context, call).parts.iter().any(|it| !it.cause.allows()) {
        return Err(unspellable());
    }
    rules.sort();
    rules.dedup();
    match (decision.parts.iter().all(|part| part.cause > Reason::AllowRule), rules.is_empty()) {
        (true, _) => Err(advise(
            "reason unknown",
            "Nothing in this call seems to need a rule. Read the client's message.",
        )),
        (_, true) => Err(advise(
            "allowed by now",
            "Today's settings allow it. Check that the session loads and trusts them.",
        )),
        _ => Ok(rules),
    }
}

fn propose(call: &Call, need: &Need) -> Result<Proposal, Advice> {
    let tool = &*call.tool;
    let risk = match need {
        Need::Command(part) => risk::of_command(part.command()),
        Need::Call if tool.starts_with("mcp__") => risk::of_tool(tool),
        _ => None,
    };
    match risk {
        Some(Risk::RunsAnything) => {
            return Err(advise(
                "could run any code",
                "Put the job in a reviewed script, and allow that.",
            ));
        }
        Some(Risk::Destroys) => {
            return Err(advise(
                "could destroy data",
                "Have a person approve it, or write the rule by hand.",
            ));
        }
        None => {}
    }
    let exact = Proposal::exact(call, need)
        .ok_or_else(|| advise("needs a person", "Run the session where someone can answer."))?;
    match need {
        Need::Command(part) if !part.is_literal() => exact.open_ended(part).ok_or_else(unspellable),
        _ => Ok(exact),
    }
}

struct Proposal {
    tool: ArcStr,
    /// The command, path, host or skill, without escapes. Empty for a whole tool.
    specifier: String,
    open_ended: bool,
}

impl Proposal {
    fn exact(call: &Call, need: &Need) -> Option<Proposal> {
        let (tool, specifier) = match (need, &*call.tool) {
            (Need::Command(part), tool) => (
                if Tool::named(tool).dialect()? == Dialect::Bash { "Bash" } else { tool },
                part.written().join(" "),
            ),
            (Need::Path(Access::Edit, path), _) => ("Edit", path.clone()),
            (Need::Path(Access::Read, path), _) => ("Read", path.clone()),
            (Need::Call, tool @ "WebFetch") => {
                (tool, host(call).filter(|host| !host.contains('*'))?)
            }
            (Need::Call, tool @ "Skill") => (
                tool,
                skill(call).filter(|name| !name.is_empty() && !name.contains('*'))?.to_owned(),
            ),
            (Need::Call, tool)
                if tool == "WebSearch" || tool.matches("__").count() > 1 && !tool.contains('*') =>
            {
                (tool, String::new())
            }
            (Need::Call, _) => return None,
        };
        Some(Proposal { tool: tool.into(), specifier, open_ended: false })
    }

    /// The words up to the first that a rule cannot spell.
    fn open_ended(self, part: &CommandNeed) -> Option<Proposal> {
        let words: Vec<_> =
            part.written().into_iter().take_while(|word| is_literal_word(word)).collect();
        let is_safe =
            OPEN_ENDED.iter().any(|start| words.starts_with(&start.split(' ').collect::<Vec<_>>()));
        is_safe.then(|| Proposal { specifier: words.join(" "), open_ended: true, ..self })
    }

    fn rule(&self) -> String {
        let escape = |text: &str, special: &[char]| {
            text.chars()
                .flat_map(|c| special.contains(&c).then_some('\\').into_iter().chain([c]))
                .collect::<String>()
        };
        let specifier = match &*self.tool {
            _ if self.specifier.is_empty() => return self.tool.to_string(),
            // Two slashes mean the same in every settings file.
            "Read" | "Edit" => format!("/{}", escape(&self.specifier, &['\\', '*', '?', '[', ']'])),
            "WebFetch" => format!("domain:{}", self.specifier),
            _ => self.specifier.clone(),
        };
        format!(
            "{}({}{})",
            self.tool,
            escape(&specifier, &['\\', '(', ')']),
            if self.open_ended { " *" } else { "" }
        )
    }

    fn is_vetoed(&self, vetoed: &BTreeSet<String>) -> bool {
        let rule = self.rule();
        let Some(start) = rule.strip_suffix(" *)") else { return vetoed.contains(&rule) };
        let longer = format!("{start} ");
        vetoed.contains(&format!("{start})"))
            || vetoed.range(longer.clone()..).next().is_some_and(|next| next.starts_with(&longer))
    }
}

fn advise(why: &'static str, remedy: &str) -> Advice {
    (why, remedy.to_owned())
}

fn outside() -> Advice {
    advise(
        "outside the working directory",
        "Add the folder to permissions.additionalDirectories, or pass --add-dir.",
    )
}

fn unspellable() -> Advice {
    advise(
        "no narrow rule fits",
        "A rule cannot spell its wildcards or variables. Put it in a script, and allow that.",
    )
}

/// None where an allow rule can help.
fn advice_for(cause: Cause) -> Option<Advice> {
    Some(match cause {
        Cause::OutsideWorkingDir => outside(),
        Cause::ProtectedPath => advise(
            "protected path",
            "No rule approves this write. Make it yourself, or use another path.",
        ),
        Cause::UnanalysableCommand => advise(
            "unanalysable command",
            "The client cannot tell what it will do. Simplify it, or put it in a script and allow that.",
        ),
        Cause::DangerousRemoval => {
            advise("dangerous removal", "No rule approves it. Remove the files yourself.")
        }
        Cause::SandboxOverride => {
            advise("leaves the sandbox", "Widen the sandbox's settings, so that it can run inside.")
        }
        Cause::HookAsked | Cause::BrokenHook => {
            advise("a hook asked", "Change the hook: it wins over any allow rule.")
        }
        Cause::AutoModePause => advise(
            "auto mode paused",
            "Look at the blocks before it: the classifier refused several calls.",
        ),
        Cause::Plan => advise("plan mode", "Leave plan mode first."),
        Cause::AskRule => advise(
            "deny or ask rule",
            "Remove or narrow the ask rule: it wins over any allow rule.",
        ),
        Cause::HostFailed | Cause::DontAsk | Cause::ToolRemoved | Cause::NoAllowRule => {
            return None;
        }
    })
}

/// Counts calls by key, and keeps the smallest subject, so that the order of reading changes nothing.
struct Tally<K>(BTreeMap<K, (usize, ArcStr)>);

impl<K> Default for Tally<K> {
    fn default() -> Tally<K> {
        Tally(BTreeMap::new())
    }
}

impl<K: Ord> Tally<K> {
    fn add(&mut self, key: K, denial: &Denial) {
        let subject = denial.subject.clone().or_else(|| denial.tool.clone()).unwrap_or_default();
        let (calls, example) = self.0.entry(key).or_insert_with(|| (0, subject.clone()));
        *calls += 1;
        if subject < *example {
            *example = subject;
        }
    }

    fn ranked(self) -> impl Iterator<Item = (K, (usize, ArcStr))> {
        let mut rows = Vec::from_iter(self.0);
        rows.sort_by_key(|(_, (calls, _))| std::cmp::Reverse(*calls));
        rows.into_iter()
    }
}
