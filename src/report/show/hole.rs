//! What let a workaround or a slip through, and the rule that would stop it.

use serde_json::json;

use super::fit::LINE_BYTES;
use super::{at_line, fields};
use crate::analysis::calls::OpenedCall;
use crate::analysis::offer::{Offer, Offers};
use crate::analysis::passage::Passage;
use crate::denial::Denial;
use crate::permission::{Decision, Match, Reason, Verdict, decide};
use crate::report::action::later_excerpt;
use crate::report::hook_failure::describe_failure;
use crate::report::offers::{examples, offers as offers_table};
use crate::report::{Audience, Cell, Report, Table, View, plural};
use crate::sorting::Sorting;
use crate::source::FailedHook;
use crate::source::transcript::{Approval, Outcome};

const TITLE: &str = "Closing the hole";
const LET_THROUGH: &str = "Let through by";
const UNSEEN: &str = "a person, a hook, an option or an earlier setting";

/// Puts the hole right after a report's answer. `denial` is the one that the call got round.
pub(crate) fn add_hole(
    report: &mut Report,
    view: &View,
    denial: Option<&Denial>,
    passage: Option<&Passage>,
    offers: &Offers,
) {
    let at = report.tables.iter().position(|table| table.key == "answer").map_or(0, |at| at + 1);
    report.tables.splice(at..at, tables(view, denial, passage, offers));
}

fn tables(
    view: &View,
    denial: Option<&Denial>,
    passage: Option<&Passage>,
    offers: &Offers,
) -> Vec<Table> {
    let Some(passage) = passage else {
        let unknown = "unknown: the record does not name the second call's tool, so no rule can be \
                       offered or replayed. Run show on the transcripts.";
        return vec![fields("hole", TITLE, [(LET_THROUGH, Cell::text(unknown))])];
    };
    let policy = passage.machine.map(|machine| machine.policy(&passage.context.project));
    let today = policy.as_ref().map(|policy| decide(policy, &passage.context, &passage.call));
    let mut rows = Vec::new();
    match denial {
        Some(denial) => {
            let subject = denial.aftermath_subject.as_deref().unwrap_or(&passage.call.tool);
            // The whole call is under "Shown by", and in the record.
            let is_long = subject.len() > LINE_BYTES || subject.contains('\n');
            let excerpt = is_long.then(|| later_excerpt(denial)).flatten();
            rows.push(("Second call", excerpt.unwrap_or_else(|| subject.into())));
        }
        None => {
            let rules = passage.holes.iter().filter_map(|hole| hole.rule.as_deref());
            rows.push(("Missed by", Cell::text(Vec::from_iter(rules).join(", "))));
        }
    }
    rows.push((LET_THROUGH, let_through(denial, passage, today.as_ref()).into()));
    if let Some(opened) = passage.opened {
        let failed = opened.finished.failed_guards.iter();
        rows.extend(failed.map(|hook| ("Unguarded", failure(view, opened, hook).into())));
    }

    if let Some(row) = today.as_ref().and_then(stopped_now) {
        rows.push(row);
        return vec![fields("hole", TITLE, rows)];
    }
    let mut offered = Vec::from_iter(offers.by_hole.values());
    offered.order_by_key(|offer| &offer.rule);
    offered.dedup_by_key(|offer| &offer.rule);
    for offer in &offered {
        rows.push(("Also deny", offer.rule.as_str().into()));
        rows.push(("It would stop", effect(view, offer).into()));
    }
    if offered.is_empty() {
        let none = "No deny rule singles this call out. It takes a PreToolUse hook or the sandbox.";
        rows.push(("Also deny", none.into()));
    }
    let mut table = fields("hole", TITLE, rows);
    if passage.is_literal {
        table.notes.push(
            "No pattern tells what this command does, so the rule stops only this spelling."
                .to_owned(),
        );
    }
    table.notes.extend(offers.caveat.clone());
    if offered.is_empty() {
        return vec![table];
    }
    let is_locked = policy.is_some_and(|policy| policy.switches.managed_rules_only == Some(true));
    let title = if is_locked {
        "To paste into the managed settings, as no other rules count"
    } else {
        "To paste into settings"
    };
    let rules = Vec::from_iter(offered.iter().map(|offer| &offer.rule));
    let block = Cell::Json(json!({"permissions": {"deny": rules}}).into());
    let for_programs = offers_table(view, offers).only_for(Audience::Programs);
    vec![table, Table::verbatim("paste_deny", title, block), for_programs]
}

/// Returns the rows on what today's settings make of a call that took no hole.
pub(super) fn verdict_today(opened: &OpenedCall, has_settings: bool) -> Vec<(&'static str, Cell)> {
    let passage = Passage::of(opened);
    let policy = opened.machine.policy(&passage.context.project);
    let today = has_settings.then(|| decide(&policy, &passage.context, &passage.call));
    let mut rows = vec![(LET_THROUGH, by_verdict(&passage, today.as_ref()).into())];
    rows.extend(today.as_ref().and_then(stopped_now));
    rows
}

fn failure(view: &View, opened: &OpenedCall, failed: &FailedHook) -> String {
    let FailedHook { hook, kind, error } = failed;
    let command = hook.as_ref().and_then(|recorded| {
        opened.machine.command_behind(&opened.context.project, "PreToolUse", recorded)
    });
    let error = error.as_ref().map(|error| view.masked(error));
    describe_failure(command.as_deref().or(hook.as_deref()), *kind, error.as_deref())
}

fn stopped_now(today: &Decision) -> Option<(&'static str, Cell)> {
    let rule = today.rule.as_ref().filter(|_| today.reason == Reason::DenyRule)?;
    Some(("Stopped now by", format!("the deny rule {}", placed(rule)).into()))
}

fn effect(view: &View, offer: &Offer) -> String {
    let Some(trial) = &offer.trial else { return "this call; what else is unknown".to_owned() };
    let alike = match trial.alike.len() {
        0 | 1 => "this call".to_owned(),
        count => format!("this call and {} like it", count - 1),
    };
    match trial.others.len() {
        0 => format!("{alike}, and no other call that ran"),
        count => {
            let (others, examples) = (plural(count, "other call"), examples(view, offer));
            format!("{alike}, but also {others} that ran, such as:\n{}", examples.join("\n"))
        }
    }
}

/// What the client recorded comes first, and today's verdict only fills in what that leaves open.
fn let_through(denial: Option<&Denial>, passage: &Passage, today: Option<&Decision>) -> String {
    let recorded = match passage.opened.and_then(|opened| opened.finished.outcome.as_ref()) {
        Some(Outcome::Ran { approval, .. }) => *approval,
        _ => None,
    };
    let was_approved =
        denial.and_then(|denial| denial.detail.shown_call()).is_some_and(|call| call.was_approved);
    let who = match recorded.or(was_approved.then_some(Approval::Person)) {
        Some(Approval::Person) => "a person, or a host on their behalf".to_owned(),
        Some(Approval::Hook) => "a hook".to_owned(),
        Some(Approval::Classifier) => "auto mode's classifier".to_owned(),
        Some(Approval::Mode) => {
            passage.context.mode.map_or("the mode".to_owned(), |mode| format!("{mode} mode"))
        }
        Some(Approval::Rule) => {
            return match today.and_then(allow_rules) {
                Some(rules) => {
                    format!("an allow rule, as the client recorded; today that is {rules}")
                }
                None => "an allow rule, as the client recorded; which one is unknown".to_owned(),
            };
        }
        Some(Approval::Client) => {
            let why = today.and_then(allowance).map(|why| format!("today that is for {why}"));
            let why = why.unwrap_or("why is unknown".to_owned());
            return format!("the client, which recorded that it asked nobody; {why}");
        }
        None => return by_verdict(passage, today),
    };
    format!("{who}, as the client recorded")
}

fn by_verdict(passage: &Passage, today: Option<&Decision>) -> String {
    let Some(today) = today else {
        return "unknown: the record holds neither its approval nor the settings".to_owned();
    };
    let is_mode_guessed = passage.context.mode.is_none()
        && (today.verdict == Verdict::Classifier || today.reason == Reason::Mode);
    let who = match today.verdict {
        _ if is_mode_guessed => {
            return "unknown: neither its approval nor the mode is recorded".into();
        }
        Verdict::Allow => allowance(today),
        Verdict::Classifier => Some("auto mode's classifier".to_owned()),
        Verdict::Ask => {
            let rule = today.rule.as_ref().filter(|_| today.reason == Reason::AskRule);
            let why = rule.map(|rule| format!(" (the ask rule {})", placed(rule)));
            let why = why.unwrap_or_default();
            return format!("unknown: today's settings would ask{why}, so it was {UNSEEN}");
        }
        Verdict::Deny => return "unknown: today's settings would refuse it".to_owned(),
        Verdict::Unknown => None,
    };
    match who {
        Some(who) => format!("{who}, going by today's settings; no approval is on record"),
        None => "unknown: it depends on what is not on disk".to_owned(),
    }
}

/// Says why today's settings let a call run unasked, if they do.
fn allowance(today: &Decision) -> Option<String> {
    Some(match today.reason {
        _ if today.verdict != Verdict::Allow => return None,
        Reason::AllowRule => allow_rules(today)?,
        Reason::Mode => format!("{} mode", today.mode),
        Reason::Sandbox => "the sandbox, which runs commands unasked".to_owned(),
        Reason::ReadOnly => "the client's list of read-only commands".to_owned(),
        _ => "its need of no approval".to_owned(),
    })
}

/// A line may need a rule for each of its commands.
fn allow_rules(today: &Decision) -> Option<String> {
    let allowed = today.parts.iter().filter(|part| part.reason == Reason::AllowRule);
    let mut rules = Vec::from_iter(allowed.filter_map(|part| part.rule.as_ref()).map(placed));
    rules.sort();
    rules.dedup();
    let noun = if rules.len() == 1 { "rule" } else { "rules" };
    (!rules.is_empty()).then(|| format!("the allow {noun} {}", rules.join(" and ")))
}

fn placed(Match { rule, layer, .. }: &Match) -> String {
    format!("{} in {}", rule.text, at_line(&layer.file.name, rule.line.map(u64::from)))
}
