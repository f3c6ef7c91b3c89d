//! Settings that seem to bear on a call and do not: rules that nearly stop it, rules in files or
//! under keys that the client does not read, and sandbox exclusions that are too narrow.

use super::{Question, field};
use crate::analysis::near_stop::near_stops;
use crate::permission::{Decision, Need, Request, Verdict};
use crate::report::{Cell, Column, Table};
use crate::settings::Layer;
use crate::settings::rule::{List, Rule};

/// More would bury the verdict.
const MAX_SHOWN: usize = 5;

pub(super) struct Miss {
    /// What it is: a deny, ask or allow rule, or a sandbox exclusion.
    kind: String,
    text: String,
    place: String,
    why: String,
}

impl Question<'_> {
    /// Returns only what would have changed the verdict, or where the call runs.
    pub(super) fn misses(&self, decision: &Decision) -> Vec<Miss> {
        let Question { machine, policy, context, call, .. } = *self;
        let (request, unread) = (Request::new(policy, context, call), machine.unread_files(policy));
        let (lost, mut misses) = (lost_rules(&policy.layers, &unread), Vec::new());
        for list in [List::Deny, List::Ask, List::Allow] {
            let would_change = match list {
                List::Deny => decision.stops.iter().all(|stop| stop.rule.list != List::Deny),
                List::Ask => decision.stops.is_empty() && decision.verdict != Verdict::Deny,
                List::Allow => decision.stops.is_empty() && decision.verdict != Verdict::Allow,
            };
            if !would_change {
                continue;
            }
            if list != List::Allow {
                let near = near_stops(policy, context, call, list).into_iter();
                misses.extend(near.map(|near| self.missed_rule(near.layer, near.rule, near.why)));
            }
            let matching = lost.iter().filter(|(layer, rule, _)| {
                rule.list == list
                    && request.hit(rule, Some(layer)).is_some()
                    && policy.rules(list).all(|(_, read)| read.text != rule.text)
            });
            misses.extend(matching.map(|(layer, rule, why)| {
                self.missed_rule(layer, rule, format!("matches, but {why}"))
            }));
        }
        misses.extend(self.narrow_exclusions(decision));
        misses
    }

    fn missed_rule(&self, layer: &Layer, rule: &Rule, why: String) -> Miss {
        let kind = format!("{} rule", rule.list.name());
        Miss { kind, text: rule.text.to_string(), place: self.origin_of(layer, rule), why }
    }

    fn narrow_exclusions(&self, decision: &Decision) -> Vec<Miss> {
        let switches = &self.policy.switches;
        let commands = decision.parts.iter().filter_map(|part| match &part.need {
            Need::Command(need) if switches.sandbox_enabled == Some(true) => Some(need),
            _ => None,
        });
        let mut commands = Vec::from_iter(commands.map(|need| need.written().join(" ")));
        commands.retain(|command| !switches.excludes_from_sandbox(command));
        let mut misses = Vec::new();
        for layer in &self.policy.layers {
            let narrow = layer.file.exclusions.iter().filter(|(entry, _)| {
                commands.iter().any(|command| command.starts_with(&format!("{entry} ")))
            });
            misses.extend(narrow.map(|(entry, position)| Miss {
                kind: "excludedCommands entry".into(),
                text: entry.clone(),
                place: self.place(layer, Some(position.line)),
                why: "has no final ` *`, so the command stays in the sandbox".into(),
            }));
        }
        misses
    }
}

/// Returns the rules that the client never sees, each with the reason.
fn lost_rules<'l>(read: &'l [Layer], unread: &'l [Layer]) -> Vec<(&'l Layer, Rule, String)> {
    let mut lost = Vec::new();
    for layer in read {
        for flaw in layer.file.key_flaws(layer.source) {
            let why = format!("{} is {}", flaw.key, flaw.fault);
            lost.extend(flaw.lost_rules().into_iter().map(|rule| (layer, rule, why.clone())));
        }
    }
    for layer in unread {
        let why = "Claude Code does not read that file here";
        lost.extend(layer.file.rules.iter().map(|rule| (layer, rule.clone(), why.to_owned())));
    }
    lost
}

/// Returns the rows that people read.
pub(super) fn fields(misses: &[Miss]) -> impl Iterator<Item = Vec<Cell>> {
    misses.iter().take(MAX_SHOWN).map(|Miss { kind, text, place, why }| {
        field("missed", &format!("{kind} {text} ({place}) {why}"))
    })
}

/// Adds the first miss to each row of the table for programs.
pub(super) fn add_columns(table: &mut Table, misses: &[Miss]) {
    let keys = ["missed_rule", "missed_place", "missed_why"];
    let cells = misses.first().map(|miss| [&miss.text, &miss.place, &miss.why].map(Cell::text));
    table.columns.extend(keys.map(|key| Column::fixed(key, key)));
    table.rows.iter_mut().for_each(|row| row.extend(cells.clone().unwrap_or_default()));
}
