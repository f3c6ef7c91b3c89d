use super::*;
use crate::permission::rule::{Access, List};
use crate::settings::{Changes, Mode, Policy, Source};

fn policy(settings: Value) -> Arc<Policy> {
    with_user(settings).policy(SHOP)
}

fn decision<'p>(policy: &'p Policy, mode: Option<Mode>, call: &str) -> Decision<'p> {
    let denial = denial(Blocker::Unknown, call);
    decide(policy, &Context { mode, ..Context::of(&denial) }, denial.detail.call.as_ref().unwrap())
}

#[track_caller]
fn assert_commands(policy: &Policy, reason: Reason, commands: &[&str]) {
    for command in commands {
        assert_eq!(decision(policy, None, &format!("Bash {command}")).reason, reason, "{command}");
    }
}

/// `testdata/verdicts` has the verdicts on such lines, but not the reasons that we give for them.
#[test]
fn each_check_gives_its_own_reason() {
    let policy = policy(json!({"permissions": {"allow": ["Bash(just *)", "Bash(rm *)"]}}));
    assert_commands(&policy, Reason::ReadOnly, &["ls | wc"]);
    assert_commands(&policy, Reason::NoAllowRule, &["just > log", "env just"]);
    assert_commands(&policy, Reason::OutsideWorkingDir, &["cat ../a", "just > /tmp/log", "cd"]);
    let unanalysable = ["just $(cat goal)", "(just)", "rm *.o", "cd api && git pull"];
    assert_commands(&policy, Reason::UnanalysableCommand, &unanalysable);
    assert_commands(&policy, Reason::ProtectedPath, &["rm .npmrc"]);
    assert_commands(&policy, Reason::DangerousRemoval, &["rm -r .", "sh -c 'rm -r ~'"]);
}

#[test]
fn the_classifier_reviews_work_that_is_handed_on() {
    use Verdict::{Allow, Classifier, Unknown};
    let policy = policy(json!({"permissions": {"allow": ["Agent(auditor)"]}}));
    for (call, expected) in [
        ("Agent auditor", [Allow, Classifier, Classifier]),
        ("CronCreate {}", [Allow, Classifier, Classifier]),
        ("TodoWrite {}", [Allow; 3]),
        ("Teleport {}", [Unknown; 3]),
    ] {
        let modes = [Mode::Default, Mode::Plan, Mode::Auto];
        assert_eq!(
            modes.map(|mode| decision(&policy, Some(mode), call).verdict),
            expected,
            "{call}"
        );
    }
}

#[test]
fn a_line_that_is_not_read_whole_is_undecided_only_where_a_rule_may_match() {
    let policy = policy(json!({"permissions": {"allow": ["Bash"], "deny": ["Bash(helm *)"]}}));
    for start in ["true; ".repeat(20_000), "echo $(".repeat(50), ")(".repeat(9000) + "; "] {
        let end = ")".repeat(start.matches("$(").count());
        let verdicts = ["helm list", "just lint"]
            .map(|command| decision(&policy, None, &format!("Bash {start}{command}{end}")).verdict);
        assert!(
            matches!(verdicts, [Verdict::Unknown | Verdict::Deny, Verdict::Allow]),
            "{start:.9}"
        );
    }
    assert_commands(&policy, Reason::DenyRule, &[&format!("{}helm list", "sudo ".repeat(50))]);
}

#[test]
fn an_old_client_asks_about_a_dangerous_removal_in_auto_mode() {
    let (policy, call) = (policy(json!({})), Call::from_subject("Bash", "rm -r /opt"));
    let verdicts = [true, false].map(|is_old_client| {
        let context = Context { mode: Some(Mode::Auto), is_old_client, ..Context::default() };
        decide(&policy, &context, &call).verdict
    });
    assert_eq!(verdicts, [Verdict::Ask, Verdict::Deny]);
}

#[test]
fn switches_change_the_verdict() {
    for (permissions, call, reason) in [
        (json!({"defaultMode": "dontAsk"}), "Bash just", Reason::DontAsk),
        (json!({"denyInsteadOfPrompting": true}), "Bash just", Reason::DenyInsteadOfPrompting),
        (json!({"additionalDirectories": ["../lib"]}), "Read /home/kim/lib/a", Reason::ReadOnly),
        (
            json!({"defaultMode": "bypassPermissions", "disableBypassPermissionsMode": "disable"}),
            "Bash just",
            Reason::NoAllowRule,
        ),
        (
            json!({"blockReadsOutsideWorkingDirectories": true, "allow": ["Read"]}),
            "Read /srv/a",
            Reason::BlockedOutside,
        ),
        (json!({"allow": ["Edit(//srv/**)"]}), "Bash cat /srv/a", Reason::OutsideWorkingDir),
        (json!({"allow": ["Bash"]}), "mcp__workspace__bash just", Reason::NoAllowRule),
    ] {
        let policy = policy(json!({"permissions": permissions}));
        assert_eq!(decision(&policy, None, call).reason, reason, "{permissions}");
    }
}

#[test]
fn the_sandbox_approves_what_stays_inside_and_an_allow_rule_lets_it_out() {
    let policy = policy(json!({
        "sandbox": {
            "enabled": true, "autoAllowBashIfSandboxed": true, "excludedCommands": ["ssh *"],
        },
        "permissions": {"allow": ["Bash(just *)"], "ask": ["Bash(helm *)"]},
    }));
    assert_commands(&policy, Reason::Sandbox, &["make $GOAL > log"]);
    assert_commands(&policy, Reason::NoAllowRule, &["ssh build", "CC=clang make"]);
    assert_commands(&policy, Reason::AskRule, &["helm list"]);
    let outside = |command: &str| {
        let input = json!({"command": command, "dangerouslyDisableSandbox": true});
        decision(&policy, None, &format!("Bash {input}")).reason
    };
    assert_eq!([outside("ls"), outside("just test")], [Reason::SandboxOverride, Reason::AllowRule]);
}

#[test]
fn each_part_has_its_own_reason_and_rule() {
    let policy =
        policy(json!({"permissions": {"allow": ["Bash(just *)"], "ask": ["Bash(helm *)"]}}));
    let line = "just gen > api.ts && timeout 5 tsc -b | wc && helm list";
    let decision = decision(&policy, None, &format!("Bash {line}"));
    let parts: Vec<_> =
        decision.parts.iter().map(|it| (&line[it.span.clone()], it.reason)).collect();
    assert_eq!(
        parts,
        [
            ("just gen", Reason::AllowRule),
            ("timeout 5 tsc -b", Reason::NoAllowRule),
            ("wc", Reason::ReadOnly),
            ("helm list", Reason::AskRule),
            ("api.ts", Reason::NoAllowRule),
        ]
    );
    assert!(matches!(&decision.parts[1].need, Need::Command(it) if it.written() == ["tsc", "-b"]));
    let written = &decision.parts[4].need;
    assert!(matches!(written, Need::Path(Access::Edit, path) if path == "/home/kim/shop/api.ts"));
    let Match { rule, layer, .. } = decision.rule.unwrap();
    assert_eq!((&*rule.text, rule.line, layer.source), ("Bash(helm *)", Some(7), Source::User));
}

#[test]
fn a_policy_is_derived_with_changes() {
    let before =
        policy(json!({"permissions": {"allow": ["Bash(just *)"], "deny": ["Bash(helm *)"]}}));
    let after = |changes: &Changes| {
        let policy = before.changed(changes);
        let calls = ["Bash just ship", "Bash helm list"];
        calls.map(|call| decision(&policy, Some(Mode::Default), call).verdict)
    };
    let mut changes = Changes::default();
    assert_eq!(after(&changes), [Verdict::Allow, Verdict::Deny]);
    changes
        .files
        .push((Source::Policy, file("new", &json!({"allowManagedPermissionRulesOnly": true}))));
    assert_eq!(after(&changes), [Verdict::Ask, Verdict::Ask]);
    changes = Changes::default();
    changes.add(List::Deny, "Bash(just ship)");
    changes.removed.push("Bash(helm *)".into());
    assert_eq!(after(&changes), [Verdict::Deny, Verdict::Ask]);
    changes.mode = Some(Mode::BypassPermissions);
    assert_eq!(after(&changes), [Verdict::Deny, Verdict::Allow]);
}
