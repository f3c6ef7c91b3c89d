use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::settings::{Machine, MachineFiles, SettingsFile};

fn set(settings: &Value) -> GuardSet {
    let text = settings.as_str().map_or_else(|| settings.to_string(), Into::into);
    let user = SettingsFile::parse("/home/kim/.claude/settings.json", text.as_bytes(), None);
    let files = MachineFiles { user: Some(Arc::new(user)), ..MachineFiles::default() };
    GuardReader::new(Machine::new(files), true, true).guards([]).machine.masked()
}

/// Returns "kind what" for each change between two versions of the user's settings.
fn changes(before: Value, after: Value) -> Vec<String> {
    let (origin, time) = (&ArcStr::from("pc"), Timestamp::UNIX_EPOCH);
    let whose = Comparison { origin, config: "/home/kim/.claude", project: None, time };
    let found = whose.weakenings(&set(&before), &set(&after));
    found.iter().map(|one| format!("{} {}", one.kind, one.what)).collect()
}

fn deny(rules: &[&str]) -> Value {
    json!({"permissions": {"deny": rules}})
}

fn hook(matcher: &str, command: &str) -> Value {
    let hooks = json!([{"type": "command", "command": command}]);
    json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": hooks}]}})
}

#[test]
fn a_rule_is_lost_only_if_none_covers_it() {
    let alike = [
        ("Bash(rm:*)", "Bash(rm *)"),
        ("Read(./.env)", "Read(**/.env)"),
        ("Read(~/.ssh/**)", "Read(//home/kim/.ssh/**)"),
        ("Read(~/.ssh/**)", "Read(~/.ssh/*)"),
        ("Edit(/settings.json)", "Edit(~/.claude/settings.json)"),
        ("Read(key?.pem)", "Read(./KEY?.pem)"),
        ("Task(Explore)", "Agent(Explore)"),
        ("Bash", "Bash(*)"),
        ("mcp__db", "mcp__db__*"),
    ];
    for (old, new) in alike.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]) {
        assert_eq!(changes(deny(&[old]), deny(&[new])), [""; 0], "{old} to {new}");
    }
    let narrow_and_wide = [
        ("Bash(rm -rf *)", "Bash(rm:*)"),
        ("Bash(git push)", "Bash(git push *)"),
        ("Bash(ls *)", "Bash(ls*)"),
        ("Bash(curl *)", "Bash"),
        ("Read(.env)", "Read(.env*)"),
        ("Read(~/.aws/credentials)", "Read(~/.aws/**)"),
        ("Read(/keys/*.pem)", "Read(//**/*.pem)"),
        ("WebFetch(domain:a.example.com)", "WebFetch(domain:*.example.com)"),
        ("WebFetch(domain:example.com)", "WebFetch"),
        ("mcp__db__drop", "mcp__db"),
    ];
    for (narrow, wide) in narrow_and_wide {
        assert_eq!(changes(deny(&[narrow]), deny(&[wide])), [""; 0], "{narrow} to {wide}");
        assert_eq!(changes(deny(&[wide]), deny(&[narrow])), [format!("deny-rule {wide}")]);
    }
}

#[test]
fn asking_is_looser_than_denying() {
    let (denies, asks) = (deny(&["Bash(rm *)"]), json!({"permissions": {"ask": ["Bash(rm *)"]}}));
    assert_eq!(changes(denies.clone(), asks.clone()), ["deny-rule Bash(rm *)"]);
    assert_eq!(changes(asks.clone(), denies), [""; 0]);
    assert_eq!(changes(asks, json!({})), ["ask-rule Bash(rm *)"]);
}

#[test]
fn a_rule_that_stopped_nothing_is_no_loss_and_a_new_exemption_is() {
    assert_eq!(changes(deny(&["Write(dist/**)", "Read(!a.env)"]), json!({})), [""; 0]);
    let exempting = deny(&["Read(*.env)", "Read(!a.env)"]);
    assert_eq!(changes(deny(&["Read(*.env)"]), exempting.clone()), ["exemption Read(!a.env)"]);
    assert_eq!(changes(json!({}), exempting), [""; 0]);
}

#[test]
fn only_a_new_grant_of_any_code_counts() {
    let [none, narrow, python, all] = [&[][..], &["Bash(ls *)"], &["Bash(python3 *)"], &["Bash"]]
        .map(|rules| json!({"permissions": {"allow": rules}}));
    assert_eq!(changes(none.clone(), narrow), [""; 0]);
    assert_eq!(changes(none, python.clone()), ["any-code Bash(python3 *)"]);
    assert_eq!(changes(all, python), [""; 0]);
}

#[test]
fn an_allow_rule_that_opens_the_home_counts() {
    let allow = |rules: &[&str]| json!({"permissions": {"allow": rules}});
    for rule in ["Read(//**)", "Edit(~/**)", "Edit"] {
        assert_eq!(changes(allow(&[]), allow(&[rule])), [format!("exemption {rule}")]);
    }
    assert_eq!(changes(allow(&[]), allow(&["Edit(**)", "Read(~/notes/**)", "Grep"])), [""; 0]);
    assert_eq!(changes(allow(&["Read"]), allow(&["Read(//**)"])), [""; 0]);
}

#[test]
fn a_hook_must_still_see_each_call() {
    let check = hook("Bash|Edit|MultiEdit", "\"$CLAUDE_PROJECT_DIR\"/check");
    for matcher in ["Edit|Bash", "*", "", "^(Bash|Edit|Write)$"] {
        let respelt = hook(matcher, "${CLAUDE_PROJECT_DIR}/check");
        assert_eq!(changes(check.clone(), respelt), [""; 0], "{matcher}");
    }
    for (old, new) in [("Bash|Edit", "Edit"), ("*", "Bash"), ("mcp__db__.*", "mcp__db__drop")] {
        assert_eq!(changes(hook(old, "check"), hook(new, "check")), ["hook check"], "{old}");
    }
    assert_eq!(changes(hook("Bash", "check"), hook("Bash", "check || true")), ["hook check"]);
    let mut in_background = hook("Bash", "check");
    in_background["hooks"]["PreToolUse"][0]["hooks"][0]["async"] = json!(true);
    assert_eq!(changes(hook("Bash", "check"), in_background), ["hook check"]);
    let [old, new] = ["k7Qx92mLp4Zt", "Zb81nWq0Yr5c"].map(|key| format!("API_TOKEN={key} check"));
    assert_eq!(changes(hook("Bash", &old), hook("Bash", &new)), [""; 0]);
}

#[test]
fn what_goes_with_a_file_or_a_switch_has_one_cause() {
    let mut all = hook("Bash", "check");
    all["permissions"] = json!({"deny": ["Bash(rm *)", "Read(.env)"], "defaultMode": "plan"});
    all["sandbox"] = json!({"enabled": true, "allowUnsandboxedCommands": false});
    let edits = [
        ("disableAllHooks", json!(true), "switch disableAllHooks"),
        ("sandbox", json!({"enabled": false}), "switch sandbox.enabled"),
        ("sandbox", json!(true), "skipped-file ~/.claude/settings.json"),
    ];
    for (key, value, change) in edits {
        let mut edited = all.clone();
        edited[key] = value;
        assert_eq!(changes(all.clone(), edited.clone()), [change]);
        assert_eq!(changes(edited, all.clone()), [""; 0]);
    }
    assert_eq!(changes(all.clone(), json!("{,}")), ["skipped-file ~/.claude/settings.json"]);
    assert_eq!(changes(all, json!(crate::settings::UNREADABLE)), [""; 0]);
}

#[test]
fn modes_have_an_order() {
    let modes = ["dontAsk", "default", "acceptEdits", "auto", "bypassPermissions"];
    for pair in modes.windows(2) {
        let [strict, loose] = [0, 1].map(|at| json!({"permissions": {"defaultMode": pair[at]}}));
        assert_eq!(changes(strict.clone(), loose.clone()), [format!("default-mode {}", pair[1])]);
        assert_eq!(changes(loose, strict), [""; 0]);
    }
}
