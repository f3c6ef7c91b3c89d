//! The sentences of a simulation: what was replayed, and what the replay cannot know.

use strum::VariantArray;

use crate::analysis::simulate::{ChangeTopic, ChangedBy, Count, Listed, Summary, VerdictChange};
use crate::permission::Verdict;
use crate::report::{Cell, Table, View, plural, thousands};
use crate::settings::rule::List;
use crate::settings::{Changes, Mode, Source};
use crate::source::FileKind;

/// More rules than this that changed nothing are only counted.
const MAX_IDLE_RULES: usize = 5;

pub(crate) fn opening(
    view: &View,
    change: Option<&Changes>,
    summary: &Summary,
    tells_counts: bool,
) -> Vec<String> {
    let mut notes = Vec::new();
    if summary.all.calls == 0 {
        return notes;
    }
    notes.push(format!("Replayed {}{}.", plural(summary.all.calls, "call"), view.extent()));
    let Some(change) = change else {
        notes.push("Try --deny, --ask, --allow, --without, --mode, --hook or --policy.".into());
        return notes;
    };
    if tells_counts && summary.slipped > 0 {
        let calls = plural(summary.slipped, "call");
        notes.push(format!("{calls} would have slipped past a new deny rule."));
    }
    if let Some(mode) = change.mode
        && summary.default_modes.iter().any(|actual| *actual != mode)
    {
        notes.push(format!("Where settings disable {mode} mode, default mode was replayed."));
    }
    let replaces_project = change.files.iter().any(|(source, _)| *source == Source::Project);
    if replaces_project && summary.projects.len() > 1 {
        let projects = plural(summary.projects.len(), "project");
        notes.push(format!("--project-settings holds in {projects}; --project selects one."));
    }
    notes.extend(dropped_rules(view, summary));
    notes.extend(idle_rules(view, summary, tells_counts));
    notes
}

/// Says which calls a document lists.
pub(super) fn extent_of_list(summary: &Summary) -> Option<String> {
    let words = match summary.listed {
        Listed::Counted => "This summary leaves out single calls, commands and what hooks said.",
        Listed::Touched => "Only the calls that the change bears on are listed; --all lists all.",
        _ => return None,
    };
    (summary.all.calls > 0).then(|| words.to_owned())
}

/// A guard that is gone matters though no past call met it.
fn dropped_rules(view: &View, summary: &Summary) -> Option<String> {
    let named = summary.dropped_rules.iter().take(view.top);
    let mut rules = Vec::from_iter(named.map(|(list, rule)| format!("{} {rule}", list.name())));
    if let more @ 1.. = summary.dropped_rules.len() - rules.len() {
        rules.push(format!("and {more} more (--top 0 names them)"));
    }
    (!rules.is_empty()).then(|| format!("The change drops: {}.", rules.join(", ")))
}

/// A rule that changed nothing may be misspelt, so the report says whether it matched at all.
fn idle_rules(view: &View, summary: &Summary, tells_counts: bool) -> Vec<String> {
    let (mut notes, mut unmatched) = (Vec::new(), Vec::new());
    for (list, rule) in &summary.new_rules {
        let is_at_work = summary.topics.iter().any(|(topic, ..)| match topic {
            ChangeTopic::Changed(_, ChangedBy::NewRule(cause)) => cause == rule,
            _ => false,
        });
        let kept = Verdict::VARIANTS.iter().rev().filter_map(|&verdict| {
            let count =
                summary.count_of(&ChangeTopic::Unchanged { rule: rule.clone(), verdict })?;
            Some(unchanged(*list, verdict, count))
        });
        let kept: Vec<_> = kept.collect();
        match (is_at_work, kept.is_empty()) {
            (true, true) => {}
            (_, false) if !tells_counts => {}
            (true, false) => notes.push(format!("{rule} also matches {}.", kept.join(", "))),
            (false, false) => notes.push(format!("{rule} matches {}.", kept.join(", "))),
            (false, true) => unmatched.push(rule.as_str()),
        }
    }
    let most = if view.top == usize::MAX { usize::MAX } else { MAX_IDLE_RULES };
    if notes.len() > most {
        let more = plural(notes.len() - most, "more rule");
        notes.truncate(most);
        notes.push(format!("So do {more}; --top 0 names them."));
    }
    if unmatched.len() > most {
        let rules = plural(unmatched.len(), "new rule");
        notes.push(format!("{rules} decide no call; --top 0 names them."));
    } else if !unmatched.is_empty() {
        notes.push(format!("No call is decided by {}.", unmatched.join(", ")));
    }
    notes
}

/// The verdict is that of today's settings, which need not be what happened at the time.
pub(super) fn unchanged(list: List, verdict: Verdict, count: &Count) -> String {
    let words = match verdict {
        Verdict::Deny if count.ran > 0 => {
            &format!("that today's settings deny, of which {} ran", thousands(count.ran as u64))
        }
        Verdict::Deny => "denied already",
        Verdict::Ask if list == List::Allow => "that would still ask",
        Verdict::Ask => "that would ask either way",
        Verdict::Classifier => "still left to the classifier",
        Verdict::Unknown => "in doubt either way",
        Verdict::Allow => "allowed either way",
    };
    format!("{} {words}", plural(count.calls, "call"))
}

pub(crate) fn limits(view: &View, change: Option<&Changes>, summary: &Summary) -> Table {
    let mut limits: Vec<(&str, String)> = Vec::new();
    let Summary { recorded, agreed, .. } = *summary;
    if recorded > 0 {
        let (calls, percent) = (plural(recorded, "call"), agreed * 100 / recorded);
        let agreed = thousands(agreed as u64);
        let text = format!(
            "The client recorded its own verdict on {calls}. Under today's settings, the replay \
             agrees on {agreed} ({percent}%)."
        );
        limits.push(("Agreement", text));
    } else if summary.all.calls > 0 {
        limits.push((
            "Agreement",
            "The client recorded no verdict to check the replay against.".into(),
        ));
    }
    if summary.without_all_settings > 0 {
        let counts_prompts = change.is_some_and(|change| change.mode == Some(Mode::DontAsk))
            || summary.calls_with(VerdictChange::PromptSaved) > 0;
        let so = if counts_prompts { ", so the counts may be too high" } else { "" };
        let calls = share(summary, summary.without_all_settings);
        limits.push((
            "Settings",
            format!("Project or managed settings were not at hand for {calls}{so}."),
        ));
    }
    if summary.without_mode > 0 && change.is_none_or(|change| change.mode.is_none()) {
        let calls = share(summary, summary.without_mode);
        limits.push(("Mode", format!("None is recorded for {calls}; defaultMode stands in.")));
    }
    if let undecided @ 1.. = summary.calls_of(&ChangeTopic::Undecided) {
        let calls = plural(undecided, "call");
        limits.push((
            "Unknown",
            format!("The verdict on {calls} depends on what is not on disk, or could not be read."),
        ));
    }
    if view.has_second_hand_rows() || view.scan.tally.files.contains_key(&FileKind::Telemetry) {
        limits.push(("Input", "Exports, ledgers and telemetry hold no calls to replay.".into()));
    }
    let has_run_hooks = !summary.hook_times.is_empty();
    if has_run_hooks {
        let text = "They ran against today's files, once for each distinct input.";
        limits.push(("Hooks", text.into()));
    }
    if summary.all.calls > 0 {
        let whose = if has_run_hooks { "Other hooks'" } else { "Hooks'" };
        let rest = "flags, grants made in a session, and what the agent would have done next";
        limits.push(("Not seen", format!("{whose} answers, {rest}.")));
    }
    let fields = limits.into_iter().map(|(label, text)| (label, Cell::text(text)));
    Table::fields("limits", "How far to trust this", fields)
}

fn share(summary: &Summary, calls: usize) -> String {
    if calls == summary.all.calls { "any call".to_owned() } else { plural(calls, "call") }
}
