//! What must hold for any bytes. Each target also must not panic or hang.

pub(crate) mod fast_path;
mod hooks;
mod settings;
pub(crate) mod story;
mod support;
mod uploads;
mod verdict;
mod yaml;

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use crate::analysis::suggest;
use crate::call::Call;
use crate::denial::{Blocker, Denial};
use crate::effect;
use crate::redact::redact;
use crate::report;
use crate::scan::{ChannelsSeen, Needs};
use crate::settings::{Machine, MachineFiles, SettingsFile};

pub(crate) type Target = fn(&[u8]);
pub(crate) const TARGETS: [(&str, Target); 9] = [
    ("readers", readers),
    ("story", story),
    ("rules", rules),
    ("shell", shell),
    ("settings", settings::target),
    ("yaml", yaml::target),
    ("uploads", uploads::target),
    ("hooks", hooks::target),
    ("verdict", verdict::target),
];

/// The bytes are the steps of a session, whose findings do not depend on how it is read.
fn story(bytes: &[u8]) {
    let transcript = story::transcript(&String::from_utf8_lossy(bytes));
    fast_path::assert_equals_reference(transcript.as_bytes(), 64 + bytes.len() * 37 % 9000);
}

/// The bytes are a file of any kind. Its ids are unique, and its reports hold no control character.
fn readers(bytes: &[u8]) {
    let needs = Needs { denied_calls: true, surroundings_of: Some("1".into()), ..Needs::default() };
    let (scan, (_, seen)) = support::scan(bytes, (needs, ChannelsSeen::default()));
    let ids: HashSet<_> = scan.denials.iter().map(|denial| &denial.id).collect();
    assert_eq!(ids.len(), scan.denials.len());

    let view = support::view(&scan);
    let reports = [
        report::by_blocker(&view),
        report::breakdown(&view, report::By::Week),
        report::reconcile(&view, &seen),
        report::suggest(&view, suggest::History::default(), true),
    ];
    let shown = scan.denials.first().map(|denial| report::show(&view, denial));
    for report in reports.into_iter().chain(shown) {
        support::assert_prints_safely(report, &scan.denials);
    }
}

/// The first line is a rule, and the rest a tool, a space and its subject. A rule that is named is
/// the one given.
fn rules(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (rule, call) = text.split_once('\n').unwrap_or((&text, "Bash rm a"));
    let (tool, subject) = call.split_once(' ').unwrap_or(("Bash", call));
    let call = Arc::new(Call::from_subject(tool, subject));
    let hook = json!({"type": "command", "command": "h", "if": rule});
    let hooks = json!({"PreToolUse": [{"matcher": rule, "hooks": [hook]}]});
    let permissions = json!({"deny": [rule], "allow": [rule, subject]});
    let settings = json!({"permissions": permissions, "hooks": hooks}).to_string();
    let file =
        |bytes| Some(Arc::new(SettingsFile::parse("/home/dev/.claude/settings.json", bytes, None)));
    let machine = Machine::new(MachineFiles {
        user: file(settings.as_bytes()),
        remote: file(bytes),
        ..MachineFiles::default()
    });
    machine.inventory();
    for blocker in [Blocker::DenyRule, Blocker::Hook, Blocker::UnansweredPrompt] {
        let mut denial = Denial {
            blocker,
            project: Some("/home/dev/app".into()),
            cwd: Some("/home/dev/app".into()),
            ..Denial::default()
        };
        denial.join(call.clone());
        machine.attribute(&mut denial, Some(&call));
        assert!(
            denial.rule_source.as_deref() != Some("userSettings")
                || denial.rule.as_deref() == Some(rule)
        );
        let part = machine.offending_part(&denial, &call);
        assert!(
            part.zip(call.text("command"))
                .is_none_or(|(part, command)| command.get(part).is_some())
        );
        suggest::suggest([(&denial, Some(&machine))].into_iter());
    }
}

/// The bytes are two command lines, parted by a form feed. Masking them twice changes nothing more.
fn shell(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (denied, later) = text.split_once('\u{c}').unwrap_or((&text, "rm a"));
    for tool in ["Bash", "PowerShell"] {
        effect::command_name(tool, denied);
        for (line, cwd) in [(denied, "/srv"), (later, "C:\\srv")] {
            effect::Analysis::of(
                &Call::from_subject(tool, line),
                &crate::path::Place::new(Some(cwd), None),
            )
            .risk();
        }
    }
    let masked = redact(&text);
    assert_eq!(redact(&masked), masked);
}
