//! What a hook prints, and the client's records of its runs. No hook is run.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use super::support::{self, assert_prints_safely};
use crate::analysis::calls::{CallLister, CallQuery};
use crate::analysis::rule_use::RuleUses;
use crate::call::Call;
use crate::flagged::Flag;
use crate::hook_answer::{self, Ending, Ruling};
use crate::permission::{Context, Verdict, decide, decide_with_hooks};
use crate::redact::Secrets;
use crate::report;
use crate::scan::{ChannelsSeen, EveryCall, Needs, Selection};
use crate::settings::{Policy, SettingsFile};

/// The bytes are read as a hook's output, and as a file with records of hooks.
pub(super) fn target(bytes: &[u8]) {
    assert_answer_lifts_no_deny_rule(&String::from_utf8_lossy(bytes));
    assert_each_run_counts_once(bytes);
}

fn assert_answer_lifts_no_deny_rule(output: &str) {
    let read = |ending, stdout: &str| hook_answer::read("PreToolUse", ending, stdout, "");
    assert_eq!(read(Ending::Status(2), output).ruling, Some(Ruling::Deny));
    assert_ne!(read(Ending::LeftOpen(0), output).ruling, Some(Ruling::Allow));
    let on_windows = output.replace('\n', "\r\n");
    assert_eq!(read(Ending::Status(0), &on_windows), read(Ending::Status(0), output));

    let settings = json!({"permissions": {"deny": ["Bash(rm *)"]}}).to_string();
    let file = SettingsFile::parse("/in/extra.json", settings.as_bytes(), None);
    let policy = Policy::of_files("/srv/app", None, &[Arc::new(file)]);
    let context = Context { project: "/srv/app".into(), ..Context::default() };
    for call in ["rm a", "make"].map(|line| Call::from_subject("Bash", line)) {
        let (decision, rewritten) = decide_with_hooks(&policy, &context, &call, |event, _| {
            vec![hook_answer::read(event.name(), Ending::Status(0), output, "")]
        });
        let by_rules = decide(&policy, &context, rewritten.as_ref().unwrap_or(&call));
        assert!(by_rules.verdict != Verdict::Deny || decision.verdict == Verdict::Deny);
    }
}

/// A call that is flagged as unguarded has a failed run to show for it.
fn assert_each_run_counts_once(bytes: &[u8]) {
    let query = CallQuery { shown_with: Some(Secrets::Mask), ..CallQuery::default() };
    let lister = EveryCall::new(CallLister::new(&query), Selection::default());
    let needs = Needs { hook_runs: true, settings: true, ..Needs::default() };
    let (scan, ((_, seen), lister)) =
        support::scan(bytes, ((needs, ChannelsSeen::default()), lister));
    let keys: HashSet<_> = scan.hook_runs.iter().map(|run| run.key).collect();
    assert_eq!(keys.len(), scan.hook_runs.len());
    let list = lister.consumer.finish(scan.denials.iter());
    let is_unguarded = list.calls.iter().any(|call| call.grounds.have(Flag::Unguarded));
    assert!(!is_unguarded || scan.hook_runs.iter().any(|run| run.failed.is_some()));

    let view = support::view(&scan);
    let reports = [
        report::digest(&view, "", Some(5), |_| 0),
        report::rules(&view, &RuleUses::default(), &seen.sessions, true).0,
        report::calls_in_full(&list.calls, &list.subjects, false).unwrap(),
    ];
    reports.into_iter().for_each(|report| assert_prints_safely(report, &scan.denials));
}
