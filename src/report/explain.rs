//! The verdict on one call, part by part.

mod misses;
mod sentences;

use serde_json::Value;

use super::simulate::short_time;
use super::{Audience, Cell, Column, MainTable, Report, Table};
use crate::analysis::hook_run::{HookResult, HookUse, Hooked, Skip};
use crate::call::Call;
use crate::path::below;
use crate::permission::{Context, Decision, Match, Need, PartVerdict, Reason, Request, Verdict};
use crate::redact::{Secrets, redact_json};
use crate::settings::hooks::Hook;
use crate::settings::rule::{Access, Rule};
use crate::settings::{HookEvent, Layer, Machine, Mode, Policy, Source};
use crate::sorting::Sorting;
pub(crate) use sentences::in_brief;

const WHOLE_LINE: &str = "the line as a whole";

pub(crate) struct Question<'a> {
    pub machine: &'a Machine,
    pub policy: &'a Policy,
    pub context: &'a Context,
    /// The call that the verdict is about, which a hook may have rewritten.
    pub call: &'a Call,
    pub hooked: &'a Hooked<'a>,
    /// The folder that holds the machine's copy, if it is one.
    pub root: Option<String>,
    pub asked_mode: Option<Mode>,
    pub secrets: Secrets,
}

pub(crate) fn explain(question: &Question) -> Report {
    let Question { policy, context, call, .. } = *question;
    let decision = &question.hooked.decision;
    let mut report = Report { headline: sentences::headline(decision), ..Report::default() };
    report.notes.push(format!("{} in {}, in {} mode.", call.tool, context.project, decision.mode));
    if let Some(subject) = question.hooked.rewritten.as_ref().and_then(Call::subject) {
        report.notes.push(format!("A hook rewrote it to: {subject}"));
    }
    if let Some(mode) = question.asked_mode.filter(|mode| *mode != decision.mode) {
        report.notes.push(format!("The settings disable {mode} mode."));
    }
    let with_rules = policy.layers.iter().filter(|layer| !layer.file.rules.is_empty());
    report.notes.extend(with_rules.filter_map(|layer| {
        let (why, file) = (layer.rules_ignored?, question.place(layer, None));
        Some(format!("The rules of {file} are ignored: {why}."))
    }));

    let (mut for_people, mut for_programs) = question.parts(decision);
    let misses = question.misses(decision);
    for_people.rows.extend(misses::fields(&misses));
    misses::add_columns(&mut for_programs, &misses);
    if question.secrets == Secrets::Mask {
        mask_with_line(call, for_people.rows.iter_mut().chain(&mut for_programs.rows).flatten());
    }
    report.main = MainTable::whole(&for_programs);
    report.tables = vec![for_people, for_programs, question.hooks()];
    report
}

/// A piece of a line may hold a secret that only the rest of the line shows to be one.
fn mask_with_line<'c>(call: &Call, cells: impl Iterator<Item = &'c mut Cell>) {
    let mut texts: Vec<_> = cells
        .filter_map(|cell| if let Cell::Text(text) = cell { Some(text) } else { None })
        .collect();
    let subject = call.subject();
    let all = texts.iter().map(|text| text.as_str()).chain(subject.as_deref());
    let mut record: Value = all.collect();
    redact_json(&mut record);
    for (at, text) in texts.iter_mut().enumerate() {
        **text = record[at].as_str().unwrap_or_default().into();
    }
}

pub(super) fn field(label: &str, value: &str) -> Vec<Cell> {
    vec![Cell::text(label), Cell::text(value)]
}

fn answer_of(used: &HookUse) -> String {
    let took = used.run.as_ref().map(|run| format!(", in {}", short_time(run.took)));
    let said = used.said().map(|said| format!(": {said}"));
    format!("{}{}{}", used.result(), took.unwrap_or_default(), said.unwrap_or_default())
}

impl Question<'_> {
    /// Returns the parts as people read them, and as programs do.
    fn parts(&self, decision: &Decision) -> (Table, Table) {
        let mut for_people = Table::fields("parts", "", []).only_for(Audience::People);
        #[rustfmt::skip]
        let keys = [
            "verdict", "cause", "part", "part_verdict", "part_cause", "rule", "rule_source", "file",
            "line", "nearest_rule", "nearest_miss",
        ];
        let mut for_programs = Table::new("parts", "", keys.map(|key| Column::fixed(key, key)))
            .only_for(Audience::Programs);

        let request = Request::new(self.policy, self.context, self.call);
        let mut parts: Vec<_> = decision.parts.iter().collect();
        parts.order_by_key(|part| part.span.start);
        for part in parts {
            let (verdict, text) = (request.verdict_of(part), self.text_of(part));
            let why = match (&part.rule, part.reason) {
                (Some(found), _) => self.cite_with_list(found),
                (None, Reason::UnanalysableCommand) => request.why_unanalysable(part),
                (None, cause) => sentences::in_full(cause).into(),
            };
            let is_open = !part.reason.allows() && verdict != Verdict::Allow;
            let miss = if is_open { request.nearest_allow_rule(part) } else { None };
            // Under a rule that stops the call, only an allow rule that it overrules is of note.
            let miss = miss.filter(|miss| part.rule.is_none() || miss.is_overruled);
            // That a command reads in the project goes without saying.
            let is_plain = matches!(part.need, Need::Path(..)) && part.reason == Reason::ReadOnly;
            if !is_plain || decision.parts.len() == 1 {
                for_people.rows.extend([field(verdict.into(), &text), field("  why", &why)]);
                for_people.rows.extend(miss.iter().map(|miss| {
                    let place = self.origin_of(miss.layer, miss.rule);
                    field("  nearest", &format!("{} ({place}) {}", miss.rule.text, miss.why))
                }));
            }

            let found = part.rule.as_ref();
            for_programs.rows.push(vec![
                Cell::text(decision.verdict.to_string()),
                Cell::text(decision.reason.to_string()),
                Cell::text(text),
                Cell::text(verdict.to_string()),
                Cell::text(part.reason.to_string()),
                Cell::maybe(found.map(|found| &found.rule.text)),
                Cell::maybe(found.map(|found| found.layer.source.name())),
                Cell::maybe(
                    found.map(|found| &found.layer.file.name).filter(|name| !name.is_empty()),
                ),
                found.and_then(|found| found.rule.line).map(u64::from).into(),
                Cell::maybe(miss.as_ref().map(|miss| &miss.rule.text)),
                Cell::maybe(miss.map(|miss| miss.why)),
            ]);
        }
        // A rule can match the whole line and none of its parts.
        if let Some(found) = &decision.rule
            && !decision
                .parts
                .iter()
                .flat_map(|part| &part.rule)
                .any(|own| own.rule.text == found.rule.text)
        {
            let why = field("  why", &self.cite_with_list(found));
            for_people.rows.splice(..0, [field(decision.verdict.into(), WHOLE_LINE), why]);
        }
        (for_people, for_programs)
    }

    fn text_of(&self, part: &PartVerdict) -> String {
        let subject = self.call.subject().unwrap_or_else(|| self.call.tool.clone());
        match (&part.need, subject.get(part.span.clone())) {
            (Need::Path(Access::Read, path), _) => format!("reading {}", self.spelled(path)),
            (Need::Path(Access::Edit, path), _) => format!("writing {}", self.spelled(path)),
            (Need::Command(_), Some(command)) => command.into(),
            (Need::Call, Some(line)) if !line.is_empty() => WHOLE_LINE.into(),
            _ => subject.to_string(),
        }
    }

    fn spelled(&self, path: &str) -> String {
        self.policy.folders.flavour.spell(path)
    }

    fn hooks(&self) -> Table {
        let mut table = Table::fields("hooks", "Hooks that would see it", []);
        let Hooked { decision, hooks, .. } = self.hooked;
        let has_run_any = hooks.iter().any(|used| used.run.is_ok());
        for used in hooks {
            table.rows.push(self.cite_hook(used.layer, used.hook));
            if has_run_any || used.result() != HookResult::NotRun(Skip::NotAsked) {
                table.rows.push(field("  answer", &answer_of(used)));
            }
        }
        if decision.verdict != Verdict::Deny {
            let events = [HookEvent::PostToolUse];
            let later = self.machine.hooks_for(self.policy, self.context, self.call, &events);
            table.rows.extend(later.into_iter().map(|(layer, hook)| self.cite_hook(layer, hook)));
        }
        if table.rows.is_empty() {
            table.title.clear();
            table.notes.push("No hook would see it.".into());
        } else if !has_run_any {
            table.notes.push("They were not run, and may change the outcome.".into());
        }
        table
    }

    fn cite_hook(&self, layer: &Layer, hook: &Hook) -> Vec<Cell> {
        let place = self.place(layer, hook.line);
        let origin = match layer.source {
            Source::CommandLine => "--hook".into(),
            Source::Skill => place + ", while that skill is at work",
            Source::Agent => place + ", in that agent",
            _ => place,
        };
        field(hook.event.name(), &format!("{} ({origin})", hook.command))
    }

    fn cite_with_list(&self, Match { rule, layer, .. }: &Match) -> String {
        format!("{} rule {} ({})", rule.list.name(), rule.text, self.origin_of(layer, rule))
    }

    fn origin_of(&self, layer: &Layer, rule: &Rule) -> String {
        match layer.source {
            Source::CommandLine => format!("--{}", rule.list.name()),
            _ => self.place(layer, rule.line),
        }
    }

    /// Returns a file's name as one would type it in the project, with a line.
    fn place(&self, layer: &Layer, line: Option<u32>) -> String {
        let name = layer.file.name.as_str();
        let on_machine = self.root.as_ref().and_then(|root| name.strip_prefix(root.as_str()));
        let path = on_machine.filter(|path| path.starts_with('/')).unwrap_or(name);
        let folders = &self.policy.folders;
        let in_home = folders.homes.first().and_then(|home| below(path, home));
        let short = match (below(path, &folders.project), in_home) {
            (Some(inside), _) if layer.source != Source::User => inside.to_owned(),
            (_, Some(inside)) => format!("~/{inside}"),
            _ => path.to_owned(),
        };
        line.map_or_else(|| short.clone(), |line| format!("{short}:{line}"))
    }
}
