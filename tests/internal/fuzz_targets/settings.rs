//! Settings files: the parser, the linter, the excerpt in evidence, and the guards.

use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde_json::Value;

use super::support::assert_prints_safely;
use crate::redact::{Masked, Secrets, redact};
use crate::render::ci;
use crate::report::check::Checked;
use crate::settings::rule::List;
use crate::settings::{Machine, MachineFiles, Policy, SettingsFile, Source, excerpt};
use crate::source::{Comparison, GuardReader, GuardSet, Weakening};

const USER_FILE: &str = "/home/dev/.claude/settings.json";

/// The bytes are two versions of a file, parted by a form feed.
pub(super) fn target(bytes: &[u8]) {
    let mut versions = bytes.splitn(2, |&byte| byte == b'\x0c');
    let (first, second) = (versions.next().unwrap(), versions.next().unwrap_or_default());
    let file = parsed(first);
    if let Ok(text) = str::from_utf8(first) {
        assert_agrees_with_serde(text, &file);
    }
    assert_evidence_tells_the_same(first, &file);
    assert_each_flaw_is_one_annotation(first);

    let (before, after) = (guards(file), guards(parsed(second)));
    assert_eq!(weakenings(&before, &before), []);
    weakenings(&before, &after);
    assert_eq!(weakenings(&after.baseline_after(&before), &after), []);
}

fn parsed(bytes: &[u8]) -> SettingsFile {
    SettingsFile::parse(USER_FILE, bytes, None)
}

/// It has the rules that an ordinary parser finds, and each is where it is said to be.
fn assert_agrees_with_serde(text: &str, file: &SettingsFile) {
    let Ok(top) = serde_json::from_str::<Value>(text) else { return };
    assert_eq!(file.problem.is_none(), top.is_object());
    let lists = [List::Deny, List::Ask, List::Allow].map(|list| &top["permissions"][list.name()]);
    let items = lists.into_iter().filter_map(Value::as_array).flatten();
    let written = Vec::from_iter(items.filter_map(Value::as_str));
    assert_eq!(file.rules.len(), written.len());
    for (rule, written) in file.rules.iter().zip(written) {
        let line = text.split('\n').nth(rule.line.unwrap() as usize - 1).unwrap();
        let rest = String::from_iter(line.chars().skip(rule.column.unwrap() as usize - 1));
        let found = serde_json::Deserializer::from_str(&rest).into_iter::<String>().next();
        assert_eq!(found.unwrap().unwrap(), written);
    }
}

/// An auditor sees the same rules, hooks and flaws as the machine does.
fn assert_evidence_tells_the_same(bytes: &[u8], file: &SettingsFile) {
    let summary = |file: &SettingsFile| {
        let rules = Vec::from_iter(file.rules.iter().map(|rule| (&rule.text, rule.line)));
        let hooks = Vec::from_iter(file.hooks.iter().map(|hook| (hook.event, &hook.command)));
        let flaws = file.key_flaws(Source::Project).filter(|_| file.problem.is_none());
        let flaws = Vec::from_iter(flaws.map(|flaw| (&flaw.key, flaw.is_fatal)));
        format!("{:?}", (file.why_skipped().is_some(), rules, hooks, flaws))
    };
    let unmasked = excerpt(USER_FILE, bytes, |text| text.into()).unwrap();
    assert_eq!(summary(&parsed(unmasked.as_bytes())), summary(file), "{unmasked}");
    let masked = excerpt(USER_FILE, bytes, redact).unwrap();
    assert_eq!(parsed(masked.as_bytes()).why_skipped().is_some(), file.why_skipped().is_some());
    excerpt("/installed_plugins.json", bytes, redact);
    for name in [USER_FILE, "/SKILL.md"] {
        if let Some(kept) = excerpt(name, bytes, |text| text.into()) {
            assert_eq!(excerpt(name, kept.as_bytes(), |text| text.into()), Some(kept));
        }
    }
}

/// A line of its own would be a command to the CI system. No script is looked up on this machine,
/// since neither name is that of a project's file.
fn assert_each_flaw_is_one_annotation(bytes: &[u8]) {
    let name = ["/in/extra.json", "/in/managed-settings.json"][bytes.len() % 2];
    let file = Arc::new(SettingsFile::parse(name, bytes, None));
    let mut checked = Checked::new("/in".into(), Secrets::Mask);
    checked.add_files(&Policy::of_files("/home/dev/app", Some("/home/dev"), &[file]));
    let annotations = Secrets::Mask.report(checked.annotations(), &Masked::default());
    let mut text = Vec::new();
    ci::write_github(&annotations, &mut text).unwrap();
    assert_eq!(text.iter().filter(|byte| b"\r\n".contains(byte)).count(), annotations.len());
    assert_prints_safely(checked.report(), &Masked::default());
}

fn guards(file: SettingsFile) -> GuardSet {
    let files = MachineFiles { user: Some(Arc::new(file)), ..MachineFiles::default() };
    GuardReader::new(Machine::new(files), true, true).guards([]).machine.masked()
}

fn weakenings(before: &GuardSet, after: &GuardSet) -> Vec<Weakening> {
    let (origin, time) = (&ArcStr::from("pc"), Timestamp::UNIX_EPOCH);
    Comparison { origin, config: "/home/dev/.claude", project: None, time }
        .weakenings(before, after)
}
