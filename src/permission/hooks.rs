//! Which hooks would see a call, and which of them is behind a denial.

use arcstr::ArcStr;

use super::context::Context;
use super::request::Request;
use crate::call::Call;
use crate::denial::{Attribution, Blocker, Cause, Denial};
use crate::settings::hooks::Hook;
use crate::settings::{HookEvent, Layer, Machine, Policy, Source};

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
        let request = Request::new(policy, context, call);
        let mut hooks = self.hooks_of(policy, events, |_| true);
        hooks.retain(|(layer, hook)| hook.may_match(&call.tool) && meets(&request, layer, hook));
        hooks
    }

    fn hooks_of<'p>(
        &self,
        policy: &'p Policy,
        events: &[HookEvent],
        may_be_agent: impl Fn(&str) -> bool,
    ) -> Vec<(&'p Layer, &'p Hook)> {
        let extensions = self.extensions(policy).layers.iter();
        let at_work = extensions.filter(|(_, agent)| agent.as_deref().is_none_or(&may_be_agent));
        let layers = policy.layers.iter().chain(at_work.map(|(layer, _)| layer));
        let hooks = layers
            .filter(|layer| layer.hooks_ignored.is_none())
            .flat_map(|layer| layer.file.hooks.iter().map(move |hook| (layer, hook)));
        let can_run = |hook: &Hook| hook.condition.is_none() || hook.event.is_about_a_call();
        hooks.filter(|(_, hook)| events.contains(&hook.event) && can_run(hook)).collect()
    }

    /// Names the hook if only one could have run. Otherwise it lists those that could.
    pub(super) fn name_hook(&self, denial: &mut Denial, call: Option<&Call>) {
        let events = events_of(denial, call);
        let announced = denial.detail.announced_hooks.iter();
        let mut found: Vec<(HookEvent, ArcStr)> = announced
            .filter_map(|(event, command)| Some((event.parse().ok()?, command.clone())))
            .filter(|(event, _)| events.contains(event))
            .collect();
        let (mut unread, mut basis) = (Vec::new(), Attribution::Replayed);
        if found.is_empty() {
            let context = Context::of(denial);
            let policy = self.policy(&context.project);
            let extensions = self.extensions(&policy);
            unread.clone_from(&extensions.unread);
            if extensions.incomplete || !policy.complete {
                basis = Attribution::Uncertain;
            }
            found = self.replay_hooks(&policy, &context, denial, call, &events);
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

    fn replay_hooks(
        &self,
        policy: &Policy,
        context: &Context,
        denial: &Denial,
        call: Option<&Call>,
        events: &[HookEvent],
    ) -> Vec<(HookEvent, ArcStr)> {
        let may_be_agent = |agent: &str| match &denial.agent_type {
            Some(known) => known == agent,
            None => denial.agent_id.is_some(),
        };
        let request = call.map(|call| Request::new(policy, context, call));
        let mut hooks = self.hooks_of(policy, events, may_be_agent);
        hooks.retain(|(layer, hook)| {
            let name = match hook.event {
                HookEvent::SubagentStop => denial.agent_type.as_ref(),
                _ => call.map(|call| &call.tool).or(denial.tool.as_ref()),
            };
            name.is_none_or(|name| hook.may_match(name))
                && request.as_ref().is_none_or(|request| meets(request, layer, hook))
        });
        // The same text in two plugins is two programs, as each has its own root.
        let has_twin = |layer: &Layer, hook: &Hook| {
            let is_twin = |(other_layer, other): &(&Layer, &Hook)| {
                other.command == hook.command && other_layer.file.name != layer.file.name
            };
            layer.source == Source::Plugin && hooks.iter().any(is_twin)
        };
        let named = hooks.iter().map(|(layer, hook)| {
            if has_twin(layer, hook) {
                (hook.event, arcstr::format!("{} ({})", hook.command, layer.file.name))
            } else {
                (hook.event, hook.command.clone())
            }
        });
        named.collect()
    }
}

/// Whether the call meets the hook's `if`. The client runs it anyway on a line that it cannot read.
fn meets(request: &Request, layer: &Layer, hook: &Hook) -> bool {
    let Some(rule) = &hook.condition else { return true };
    request.hit(rule, Some(layer)).is_some() || request.is_too_complex()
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
