//! Everything in a machine's settings that can block a call, and the allow rules that cannot work.

use arcstr::ArcStr;
use foldhash::HashSet;

use super::context::Context;
use super::decide::decide;
use super::decision::Match;
use super::flaws::{flaw, hook_flaw};
use super::request::Request;
use super::rule::{Access, List, Rule, Scope, split};
use crate::call::Call;
use crate::settings::{Event, Layer, Machine, Policy, Source};

/// Stands for any text in a sample call: no pattern matches it but by a wildcard.
const ANYTHING: &str = "\u{e000}";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EntryKind {
    Deny,
    Ask,
    Allow,
    Hook,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub kind: EntryKind,
    /// The rule, or the hook's command.
    pub text: ArcStr,
    pub event: Option<Event>,
    pub source: Source,
    pub file: ArcStr,
    pub line: Option<u32>,
    pub flaw: Option<String>,
}

impl Machine {
    /// Covers the machine-wide files and the projects loaded so far.
    pub fn inventory(&self) -> Vec<Entry> {
        // The project without a folder sorts first, so that no one project's rules shadow a
        // machine-wide one.
        self.load_project("");
        let (mut entries, mut seen) = (Vec::new(), HashSet::default());
        for policy in self.loaded_policies() {
            let extensions = self.extensions(&policy).layers.iter().map(|(layer, _)| layer);
            for layer in policy.layers.iter().chain(extensions) {
                if seen.insert((layer.source, layer.file.name.clone())) {
                    entries.extend(entries_of(&policy, layer));
                }
            }
        }
        entries
    }
}

fn entries_of(policy: &Policy, layer: &Layer) -> Vec<Entry> {
    let ignored = |why: Option<&str>| why.map(|why| format!("ignored: {why}"));
    let entry = |kind, text: &ArcStr, line, flaw| Entry {
        kind,
        text: text.clone(),
        event: None,
        source: layer.source,
        file: layer.file.name.clone(),
        line,
        flaw,
    };
    let rules = layer.file.rules.iter().filter_map(|rule| {
        let flaw = ignored(layer.rules_ignored).or_else(|| flaw(rule));
        Some(match rule.list {
            List::Deny => entry(EntryKind::Deny, &rule.text, rule.line, flaw),
            List::Ask => entry(EntryKind::Ask, &rule.text, rule.line, flaw),
            List::Allow => entry(
                EntryKind::Allow,
                &rule.text,
                rule.line,
                Some(flaw.or_else(|| shadow(policy, layer, rule))?),
            ),
        })
    });
    let hooks = layer.file.hooks.iter().map(|hook| Entry {
        event: Some(hook.event),
        ..entry(
            EntryKind::Hook,
            &hook.command,
            hook.line,
            ignored(layer.hooks_ignored).or_else(|| hook_flaw(hook)),
        )
    });
    rules.chain(hooks).collect()
}

/// A rule that stops the most general call of an allow rule stops them all.
fn shadow(policy: &Policy, layer: &Layer, allow: &Rule) -> Option<String> {
    let (tool, _) = split(&allow.text);
    let context = Context { project: policy.folders.project.as_str().into(), ..Context::default() };
    let subject = match &allow.scope {
        Scope::WholeTool => ANYTHING.to_owned(),
        Scope::Command(_, pattern) => pattern.sample(ANYTHING),
        Scope::Path(_, pattern) => {
            let call = Call::new(tool, "");
            let request = Request::new(policy, &context, &call);
            let anchor = *request.anchors(pattern.anchor, Some(layer)).first()?;
            format!("{}/{}", if anchor.is_empty() { "." } else { anchor }, pattern.sample(ANYTHING))
        }
        Scope::Domain(host) => format!("https://{}", host.replace('*', ANYTHING)),
        Scope::Agent(name) | Scope::Skill(name) => name.replace([' ', '*'], ANYTHING),
        Scope::Nothing => return None,
    };
    let call = Call::from_subject(&tool.replace('*', ANYTHING), &subject);
    let decision = decide(policy, &context, &call);
    if decision.rule.as_ref().is_none_or(|decider| decider.rule.list == List::Allow) {
        return None;
    }
    // A bare allow reaches beyond any path, and an Edit rule also lets Write and NotebookEdit
    // through.
    let covers_all = |rule: &Rule| match (&allow.scope, &rule.scope) {
        (Scope::WholeTool, Scope::Path(..)) | (Scope::Path(Access::Edit, _), Scope::WholeTool) => {
            false
        }
        (Scope::Command(_, pattern), Scope::Path(..)) => {
            !pattern.sample(ANYTHING).contains(ANYTHING)
        }
        _ => true,
    };
    let Match { rule, layer, .. } = decision.stops.iter().find(|stop| covers_all(stop.rule))?;
    let (list, source) = (rule.list.name(), layer.source.name());
    Some(format!("shadowed by the {list} rule {} in {source}", rule.text))
}
