//! What a proposed rule would add to the rules and hooks that are in force already.
//!
//! The list may go into the user's settings, so every project that was read counts.

use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;

use super::advice::Advice;
use super::grant::{Grant, command_files};
use crate::analysis::calls::scripts_of;
use crate::call::Call;
use crate::effect::Risk;
use crate::path::{Place, below};
use crate::permission::rule::{List, Rule, split};
use crate::permission::{Context, Reason, Request, decide};
use crate::settings::{Changes, Mode, Policy};
use crate::sorting::Sorting;

#[derive(Default)]
pub(super) struct InForce<'p> {
    /// An allow rule that runs the project's files, and one that lets the agent write code.
    pub running_rule: Option<ArcStr>,
    pub editing_rule: Option<ArcStr>,
    /// One policy for each set of rules.
    policies: Vec<&'p Policy>,
    /// The files in a project that its hooks run.
    hook_scripts: BTreeSet<String>,
}

impl<'p> InForce<'p> {
    pub(super) fn of(all: impl Iterator<Item = &'p Policy>) -> InForce<'p> {
        let mut all = Vec::from_iter(all);
        all.order_by_key(|policy| &policy.folders.project);
        let (mut by_rules, mut allowed) = (BTreeMap::new(), BTreeMap::new());
        let mut hooks = BTreeSet::new();
        for policy in all {
            let rules = [List::Deny, List::Ask, List::Allow]
                .map(|list| Vec::from_iter(policy.rules(list).map(|(_, rule)| rule.text.as_str())));
            by_rules.entry(rules).or_insert(policy);
            allowed.extend(policy.rules(List::Allow).map(|(_, rule)| (&rule.text, rule)));
            let files = policy.layers.iter().map(|layer| &layer.file);
            hooks.extend(files.flat_map(|file| &file.hooks).map(|hook| hook.command.as_str()));
        }
        let mut found = InForce {
            policies: by_rules.into_values().collect(),
            hook_scripts: hooks.into_iter().flat_map(scripts_in_project).collect(),
            ..InForce::default()
        };
        for (text, rule) in allowed {
            match Grant::of(rule) {
                Grant::EditCode => found.editing_rule.get_or_insert_with(|| text.clone()),
                grant if grant.runs_files() => {
                    found.running_rule.get_or_insert_with(|| text.clone())
                }
                _ => continue,
            };
        }
        found
    }

    /// Says why this rule should not stand beside them.
    pub(super) fn objection(&self, text: &ArcStr) -> Option<Advice> {
        let rule = Rule::parse(text, List::Allow, None);
        let mut policies = self.policies.iter();
        match Grant::of(&rule) {
            Grant::AnyCode => Some(Advice::Risky(Risk::RunsAnything)),
            Grant::EditCode => self.edits_a_hook(&rule),
            _ => {
                let files = command_files(&rule);
                policies.find_map(|policy| {
                    let mut edited = files.iter().filter_map(|file| editing(policy, file));
                    edited.next().or_else(|| {
                        Some(Advice::GetsRound(policy.deny_got_round_by(&rule)?.text.clone()))
                    })
                })
            }
        }
    }

    fn edits_a_hook(&self, rule: &Rule) -> Option<Advice> {
        let mut changes = Changes::default();
        changes.add(List::Allow, &rule.text);
        let policy = Policy::of_files(PROJECT, None, &[]).changed(&changes);
        let script =
            self.hook_scripts.iter().find(|file| allowing_edit(&policy, file).is_some())?;
        Some(Advice::EditsWhatRuns(arcstr::format!("the hook that runs {script}")))
    }
}

/// It stands for any project's folder.
const PROJECT: &str = "/project";

fn scripts_in_project(command: &str) -> Vec<String> {
    let scripts = scripts_of(command, &Place::new(Some(PROJECT), None));
    scripts.iter().filter_map(|script| below(&script.path, PROJECT)).map(str::to_owned).collect()
}

/// Returns the allow rule by which the agent can write a file of the project unasked.
fn allowing_edit(policy: &Policy, file: &str) -> Option<ArcStr> {
    let project = policy.folders.project.as_str().into();
    let context = Context { project, mode: Some(Mode::Default), ..Context::default() };
    let path = Request::new(policy, &context, &Call::new("Edit", "")).place().resolve(file)?;
    ["Edit", "Write"].into_iter().find_map(|tool| {
        let decision = decide(policy, &context, &Call::from_subject(tool, &path));
        Some(decision.rule.filter(|_| decision.reason == Reason::AllowRule)?.rule.text.clone())
    })
}

/// A command's rule holds in every folder, so a file of that name in a subfolder counts too.
fn editing(policy: &Policy, file: &str) -> Option<Advice> {
    let paths = policy.rules(List::Allow).filter_map(|(_, rule)| split(&rule.text).1);
    let nested = paths.filter(|path| path.strip_suffix(file).is_some_and(|to| to.ends_with('/')));
    let mut files = [file].into_iter().chain(nested.map(|path| path.trim_start_matches('/')));
    let rule = files.find_map(|file| allowing_edit(policy, file))?;
    Some(Advice::RunsWhatIsEdited { rule, file: file.into() })
}
