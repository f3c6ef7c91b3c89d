//! The verdict on a command line of PowerShell or Bash.

use std::sync::{Arc, LazyLock};

use serde_json::json;

use super::support::assert_prints_safely;
use crate::analysis::hook_run::Hooked;
use crate::call::Call;
use crate::effect;
use crate::permission::{CallWords, Context, Request, Verdict, decide};
use crate::redact::{Masked, Secrets};
use crate::report::{self, Question};
use crate::settings::rule::List;
use crate::settings::{Machine, MachineFiles, Mode, Policy, SettingsFile};
use crate::shell::line::Line;

const PROJECT: &str = "C:\\Users\\dev\\app";

/// The second is the first with deny rules.
static POLICIES: LazyLock<[Policy; 2]> = LazyLock::new(|| {
    let allow = ["PowerShell(git *)", "PowerShell(Remove-Item *)", "Bash(git *)", "Bash(rm *)"];
    let deny = ["PowerShell(Remove-Item *)", "PowerShell(git push*)", "Bash(rm *)", "Read(.env)"];
    [&[][..], &deny].map(|deny| {
        let settings = json!({"permissions": {"allow": allow, "deny": deny}}).to_string();
        let file = SettingsFile::parse("/in/extra.json", settings.as_bytes(), None);
        Policy::of_files(PROJECT, Some("C:\\Users\\dev"), &[Arc::new(file)])
    })
});

/// The bytes are a PowerShell line, or a Bash line after `Bash `. A deny rule that matches it
/// denies it, and one that does not loosens nothing.
pub(super) fn target(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (tool, source) = text.strip_prefix("Bash ").map_or(("PowerShell", &*text), |s| ("Bash", s));
    let call = Call::from_subject(tool, source);
    let Some(line) = Line::of(&call).filter(|line| !line.is_cut) else { return };
    for command in &line.commands {
        let mut spans = command.words.iter().map(|word| &word.span).chain([&command.span]);
        assert!(spans.all(|span| line.source.get(span.clone()).is_some()));
    }

    let mode = [Mode::Default, Mode::AcceptEdits, Mode::Auto][bytes.len() % 3];
    let context = &Context { project: PROJECT.into(), mode: Some(mode), ..Context::default() };
    let [lenient, policy] = &*POLICIES;
    let (request, words) =
        (Request::new(policy, context, &call), CallWords::new(policy, context, &call));
    let decision = decide(policy, context, &call);
    let mut hits = Vec::from_iter(policy.rules(List::Deny));
    hits.retain(|(layer, rule)| request.hit(rule, Some(layer)).is_some());
    assert!(hits.iter().all(|(_, rule)| words.may_meet(rule)));
    if hits.is_empty() {
        assert!(decision.verdict >= decide(lenient, context, &call).verdict);
    } else {
        assert_eq!(decision.verdict, Verdict::Deny);
    }
    effect::Analysis::of(&call, request.place()).risk();

    let report = report::explain(&Question {
        machine: &Machine::new(MachineFiles::default()),
        policy,
        context,
        call: &call,
        hooked: &Hooked { decision, rewritten: None, hooks: Vec::new() },
        root: None,
        asked_mode: None,
        secrets: Secrets::Mask,
    });
    assert_prints_safely(report, &Masked::default());
}
