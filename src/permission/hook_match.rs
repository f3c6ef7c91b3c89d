//! Which hooks would see a call, and which of them is behind a denial.
//!
//! A hook *fits* a call if its event, its matcher and its `if` all do. The client often records
//! only that some hook refused. If one hook has the matcher `Edit|Write` and another `Bash`, a
//! refused Write is put down to the first. Where several fit, none is named: all are *candidates*.

use arcstr::ArcStr;

use super::context::Context;
use super::decide::decide;
use super::decision::Reason;
use super::request::Request;
use super::rule::{CommandPattern, Scope};
use crate::call::Call;
use crate::denial::{Attribution, Blocker, Cause, Denial};
use crate::settings::hooks::Hook;
use crate::settings::{HookEvent, Layer, Machine, Policy, Source};
use crate::shell::line::Line;
use crate::tool::{Dialect, Tool, ToolKind};

/// What an old client announces for a hook that is a function of its host.
const CALLBACK: &str = "callback";

impl Machine {
    /// Returns the hooks of `events` that would see a call. Those of every skill and agent are
    /// among them, since any may be at work.
    pub(crate) fn hooks_for<'p>(
        &self,
        policy: &'p Policy,
        context: &Context,
        call: &Call,
        events: &[HookEvent],
    ) -> Vec<(&'p Layer, &'p Hook)> {
        // The client checks a file tool's input against the deny rules before it runs any hook.
        let is_file_tool = matches!(Tool::named(&call.tool).kind, ToolKind::Read | ToolKind::Edit);
        if is_file_tool && decide(policy, context, call).reason == Reason::DenyRule {
            return Vec::new();
        }
        let request = Request::new(policy, context, call);
        let mut hooks = self.hooks_of(policy, events, |_| true);
        hooks.retain(|(layer, hook)| {
            hook.may_match(&call.tool) && meets_condition(&request, call, layer, hook)
        });
        hooks
    }

    fn hooks_of<'p>(
        &self,
        policy: &'p Policy,
        events: &[HookEvent],
        may_be_agent: impl Fn(&str) -> bool,
    ) -> Vec<(&'p Layer, &'p Hook)> {
        let extensions = self.extensions(policy).with_hooks.iter();
        let at_work = extensions.filter(|one| one.agent.as_deref().is_none_or(&may_be_agent));
        let layers = policy.layers.iter().chain(at_work.map(|extension| &extension.layer));
        layers
            .filter(|layer| layer.hooks_ignored.is_none())
            .flat_map(|layer| layer.file.hooks.iter().map(move |hook| (layer, hook)))
            .filter(|(_, hook)| events.contains(&hook.event))
            .filter(|(_, hook)| hook.condition.is_none() || hook.event.is_about_a_call())
            .collect()
    }

    /// Returns the guards that run on Bash, where neither they nor a twin run on PowerShell.
    pub(crate) fn bash_only_guards<'p>(&self, policy: &'p Policy) -> Vec<&'p Hook> {
        let guards = self.hooks_of(policy, &[HookEvent::PreToolUse], |_| false);
        let guards = Vec::from_iter(guards.into_iter().map(|(_, hook)| hook));
        let twins = Vec::from_iter(guards.iter().filter(|hook| hook.may_run_on("PowerShell")));
        let on_bash = guards.iter().copied().filter(|hook| hook.may_run_on("Bash"));
        on_bash.filter(|hook| twins.iter().all(|twin| twin.command != hook.command)).collect()
    }

    /// Returns the command of the hook that the client records as this text, which may be its
    /// `statusMessage`. It returns None unless the settings have exactly one.
    pub(crate) fn command_behind(&self, project: &str, event: &str, text: &str) -> Option<ArcStr> {
        let policy = self.policy(project);
        let extensions = self.extensions(&policy).with_hooks.iter().map(|one| &one.layer);
        let files = policy.layers.iter().chain(extensions).map(|layer| &layer.file);
        let mut commands = files
            .flat_map(|file| file.hooks.iter().chain(&file.passive_hooks))
            .filter(|hook| hook.event.name() == event)
            .filter(|hook| hook.command == text || hook.status_message.as_deref() == Some(text))
            .map(|hook| &hook.command);
        let first = commands.next()?;
        commands.all(|other| other == first).then(|| first.clone())
    }

    /// Where the client recorded a hook's `statusMessage`, this puts its command there.
    pub(super) fn name_by_status_message(&self, denial: &mut Denial, call: Option<&Call>) {
        let Some(recorded) = denial.hook.clone() else { return };
        let mut commands = self.commands_behind(denial, call, &recorded);
        if commands.len() > 1 {
            (denial.hook, denial.hook_basis) = (None, None);
            denial.detail.candidates.append(&mut commands);
        } else if commands != [recorded] {
            (denial.hook, denial.hook_basis) = (commands.pop(), Some(Attribution::Replayed));
        }
    }

    /// Returns the commands that the client may have meant by a text, which is at least one.
    fn commands_behind(&self, denial: &Denial, call: Option<&Call>, text: &ArcStr) -> Vec<ArcStr> {
        let context = Context::of(denial);
        let policy = self.policy(&context.project);
        let hooks = self.hooks_that_fit(&policy, &context, denial, call);
        let mut commands: Vec<_> = hooks
            .iter()
            .filter(|(_, hook)| hook.status_message.as_ref().unwrap_or(&hook.command) == text)
            .map(|(_, hook)| hook.command.clone())
            .collect();
        commands.sort();
        commands.dedup();
        if commands.is_empty() { vec![text.clone()] } else { commands }
    }

    /// Names the hook if only one could have run. Otherwise it lists those that could.
    pub(super) fn name_hook(&self, denial: &mut Denial, call: Option<&Call>) {
        let events = events_of(denial, call);
        let mut found: Vec<(HookEvent, ArcStr)> = Vec::new();
        for (event, text) in &denial.detail.announced_hooks {
            if let Some(event) = event.parse().ok().filter(|event| events.contains(event)) {
                let commands = self.commands_behind(denial, call, text);
                found.extend(commands.into_iter().map(|command| (event, command)));
            }
        }
        let (mut unread, mut basis) = (Vec::new(), Attribution::Replayed);
        if found.is_empty() {
            let context = Context::of(denial);
            let policy = self.policy(&context.project);
            let extensions = self.extensions(&policy);
            unread.clone_from(&extensions.unread);
            if extensions.incomplete || !policy.complete {
                basis = Attribution::Uncertain;
            }
            let hooks = self.hooks_that_fit(&policy, &context, denial, call);
            found.extend(hooks.iter().map(|one| (one.1.event, name_among(*one, &hooks))));
        }

        let mut commands: Vec<_> = found.iter().map(|(_, command)| command.clone()).collect();
        commands.sort();
        commands.dedup();
        match (&commands[..], &found[..]) {
            ([command], [(event, _), others @ ..]) if unread.is_empty() && command != CALLBACK => {
                (denial.hook, denial.hook_basis) = (Some(command.clone()), Some(basis));
                if others.iter().all(|(other, _)| other == event) {
                    denial.hook_event = Some(event.name().into());
                }
            }
            _ => denial.detail.candidates.extend(commands.into_iter().chain(unread)),
        }
    }

    /// Returns the hooks that could have run where a denial was made.
    fn hooks_that_fit<'p>(
        &self,
        policy: &'p Policy,
        context: &Context,
        denial: &Denial,
        call: Option<&Call>,
    ) -> Vec<(&'p Layer, &'p Hook)> {
        let mut hooks =
            self.hooks_of(policy, &events_of(denial, call), |agent| match &denial.agent_type {
                Some(known) => known == agent,
                None => denial.agent_id.is_some(),
            });
        hooks.retain(|(_, hook)| {
            let name = match hook.event {
                HookEvent::SubagentStop => denial.agent_type.as_ref(),
                _ => call.map(|call| &call.tool).or(denial.tool.as_ref()),
            };
            name.is_none_or(|name| hook.may_run_on(name))
        });
        if let Some(call) = call {
            let request = Request::new(policy, context, call);
            hooks.retain(|(layer, hook)| meets_condition(&request, call, layer, hook));
        }
        hooks
    }
}

/// The same text in two plugins is two programs, as each has its own root. Its file tells which.
fn name_among((layer, hook): (&Layer, &Hook), all: &[(&Layer, &Hook)]) -> ArcStr {
    let mut elsewhere = all.iter().filter(|(other, _)| other.file.name != layer.file.name);
    if layer.source == Source::Plugin && elsewhere.any(|(_, other)| other.command == hook.command) {
        return arcstr::format!("{} ({})", hook.command, layer.file.name);
    }
    hook.command.clone()
}

/// Whether a call meets a hook's `if`, which is matched much as an ask rule is.
fn meets_condition(request: &Request, call: &Call, layer: &Layer, hook: &Hook) -> bool {
    let Some(rule) = &hook.condition else { return true };
    if !hook.condition_admits(&call.tool) {
        return false;
    }
    let matches = request.hit(rule, Some(layer)).is_some();
    match (&rule.scope, Line::of(call)) {
        (Scope::Command(Dialect::Bash, pattern), Some(line)) => {
            matches && names_program_plainly(&line, pattern) || may_hide_match(&line, pattern)
        }
        (Scope::Command(..), Some(line)) => matches || line.unanalysable,
        _ => matches,
    }
}

/// Unlike a rule, the `if` `Bash(just *)` does not see the program in `./just`.
fn names_program_plainly(line: &Line, pattern: &CommandPattern) -> bool {
    let mut words = line.commands.iter().flat_map(|command| &command.words);
    pattern.first_word().is_none_or(|program| words.any(|word| word.text == program))
}

/// The client runs the hook in case of doubt: on syntax that it cannot read, which a subshell is
/// not, and where an expansion may fill in words that the pattern names.
fn may_hide_match(line: &Line, pattern: &CommandPattern) -> bool {
    let names_arguments = pattern.sample("").trim().contains(' ');
    let mut programs = line.commands.iter().filter_map(|command| command.words.first());
    line.irregular && !line.forks
        || names_arguments && !line.expansions.is_empty()
        || programs.any(|word| word.unknown && !word.is_assignment())
}

fn events_of(denial: &Denial, call: Option<&Call>) -> Vec<HookEvent> {
    let has_tool = call.is_some() || denial.tool.is_some();
    match (denial.hook_event.as_deref(), denial.blocker, has_tool) {
        (Some(event), ..) => event.parse().into_iter().collect(),
        _ if denial.cause == Some(Cause::HookAsked) => vec![HookEvent::PreToolUse],
        (_, Blocker::HookReview, true) => {
            vec![HookEvent::PostToolUse, HookEvent::PostToolUseFailure]
        }
        (_, Blocker::HookReview, false) => vec![HookEvent::Stop, HookEvent::SubagentStop],
        (.., true) => vec![HookEvent::PreToolUse, HookEvent::PermissionRequest],
        (.., false) => vec![HookEvent::UserPromptSubmit],
    }
}
