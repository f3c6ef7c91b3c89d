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
fn assert_commands(policy: &Policy, cause: Reason, commands: &[&str]) {
    for command in commands {
        assert_eq!(decision(policy, None, &format!("Bash {command}")).cause, cause, "{command}");
    }
}

#[test]
fn read_only_commands_need_no_rule_unless_an_option_spoils_them() {
    let policy = policy(json!({}));
    let free = [
        "ps aux | grep -v node | wc -l",
        "file logo.png; docker images",
        "git log -7 --no-merges --since=monday -- api",
        "git branch --list 'fix*'",
        "sed -n '3,9p;20p' Makefile | sed 's/^/> /'",
        "ls | xargs -0 grep -c total",
        "echo \"on $(git rev-parse HEAD)\"",
        "node --version",
    ];
    assert_commands(&policy, Reason::ReadOnly, &free);
    let asking = [
        "git branch topic",
        "git --no-pager show",
        "git diff --output=patch",
        "sort -o sorted names",
        "grep 'end$' notes",
        "sed '/x/d' notes",
        "ls | xargs cat",
        "node",
        "DEBUG=1 ls",
    ];
    assert_commands(&policy, Reason::NoAllowRule, &asking);
}

#[test]
fn sed_asks_where_its_script_or_first_file_looks_like_more_than_a_substitution() {
    let policy = policy(json!({"permissions": {"defaultMode": "acceptEdits"}}));
    let accepted = [
        "sed -i s/old/new/2g cart.rs",
        "sed -i 's/old cat/new cat!/' cart.rs web.rs",
        "sed -i -E 's/x+/z/' web.rs",
        "sed 's/x/z/' web.rs",
    ];
    assert_commands(&policy, Reason::Mode, &accepted);
    let asking = [
        "sed -i 's/x/z/' web.rs",
        "sed -i 's/x/z/' lib/keys.rs",
        "sed -i 's/x/z/' src/Cart.vue",
        "sed -i 's/x/z/' 3d",
        "sed -i 's/x/z/' 'a cart.rs'",
        "sed -i 's/key/id/' cart.rs",
        "sed -i 's/x/an egg/' cart.rs",
        "sed -i 's/x/z/10' cart.rs",
        r"ls | sed 's/x\|z//'",
        "ls | sed 's/#.*//'",
        "sed -n '4,p' cart.rs",
    ];
    assert_commands(&policy, Reason::NoAllowRule, &asking);
}

#[test]
fn any_rule_that_stops_reads_makes_a_reader_under_xargs_ask() {
    for permissions in [json!({"deny": ["Read(*.key)"]}), json!({"ask": ["Read"]})] {
        let policy = policy(json!({"permissions": permissions}));
        assert_commands(&policy, Reason::NoAllowRule, &["ls | xargs wc", "ls | xargs -0 grep x"]);
        assert_commands(&policy, Reason::ReadOnly, &["ls | xargs echo grep", "ls | grep x"]);
    }
    let policy = policy(json!({"permissions": {"deny": ["Edit(*.key)"]}}));
    assert_commands(&policy, Reason::ReadOnly, &["ls | xargs wc"]);
}

#[test]
fn some_lines_ask_in_spite_of_their_rule_and_a_bare_rule_lifts_most() {
    let programs = ["just", "cat", "rm", "cp", "find", "git", "touch"];
    let rules = programs.map(|program| format!("Bash({program} *)"));
    let narrow = policy(json!({"permissions": {"allow": rules, "deny": ["Read(*.key)"]}}));
    let bare = policy(json!({"permissions": {"allow": ["Bash"]}}));
    let unanalysable = [
        "just $(cat goal)",
        "just \"for $WHO\"",
        "goal=all; just $goal",
        "just {a,b}",
        "(just)",
        "just 2>/dev/null all",
        "just <<'END'\n{\"a\": 1}\nEND",
        "find . -name '*.o' -delete",
        "cp -a one two",
        "rm *.o",
        "cd api && git pull",
        "cd api && touch a",
        "cd api && cat a",
        "cd api && cd v2",
    ];
    let outside = ["cat ../a", "just > /tmp/log", "cd"];
    assert_commands(&narrow, Reason::UnanalysableCommand, &unanalysable);
    assert_commands(&narrow, Reason::OutsideWorkingDir, &outside);
    assert_commands(&narrow, Reason::NoAllowRule, &["just > log", "env just"]);
    for command in unanalysable.iter().chain(&outside) {
        assert_eq!(
            decision(&bare, None, &format!("Bash {command}")).verdict,
            Verdict::Allow,
            "{command}"
        );
    }
    let passing = [
        "CI=1 timeout 9 just /elsewhere 2>&1",
        "just \"status: $?\"",
        "cd /home/kim/shop && git pull",
        "cd /home/kim/shop/api && touch a && cat a",
        "cd api && just",
        "just \\\n  all",
    ];
    assert_commands(&narrow, Reason::AllowRule, &passing);
    for policy in [&narrow, &bare] {
        assert_commands(policy, Reason::ProtectedPath, &["touch .pre-commit-config.yaml"]);
        assert_commands(policy, Reason::DangerousRemoval, &["rm -r .", "sh -c 'rm -r ~'"]);
    }
}

#[test]
fn each_mode_deals_with_what_is_left() {
    use Verdict::{Allow, Ask, Classifier, Deny};
    let policy = policy(json!({"permissions": {
        "deny": ["Bash(helm *)"], "ask": ["Bash(just ship)"],
        "allow": ["Bash(python3 *)", "Agent(auditor)"],
    }}));
    let modes = [
        Mode::Default,
        Mode::AcceptEdits,
        Mode::Plan,
        Mode::Auto,
        Mode::DontAsk,
        Mode::BypassPermissions,
    ];
    for (call, expected) in [
        ("Bash helm list", [Deny; 6]),
        ("Bash just ship", [Ask, Ask, Ask, Ask, Deny, Ask]),
        ("Bash just", [Ask, Ask, Classifier, Classifier, Deny, Allow]),
        ("Bash python3 a.py", [Allow, Allow, Classifier, Classifier, Allow, Allow]),
        ("Bash rm old.txt", [Ask, Allow, Classifier, Allow, Deny, Allow]),
        ("Bash rm -r /usr", [Ask, Ask, Deny, Deny, Deny, Ask]),
        ("Write a.txt", [Ask, Allow, Ask, Allow, Deny, Allow]),
        ("Write .git/config", [Ask, Ask, Classifier, Classifier, Deny, Allow]),
        ("Write ~/.claude/projects/-home-kim-shop/memory/a.md", [Allow; 6]),
        ("WebFetch https://docs.python.org/3/", [Allow; 6]),
        ("TodoWrite {}", [Allow; 6]),
        ("Agent auditor", [Allow, Allow, Classifier, Classifier, Allow, Allow]),
        ("CronCreate {}", [Allow, Allow, Classifier, Classifier, Allow, Allow]),
    ] {
        assert_eq!(modes.map(|it| decision(&policy, Some(it), call).verdict), expected, "{call}");
    }
    assert_eq!(decision(&policy, None, "Teleport {}").verdict, Verdict::Unknown);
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
fn switches_change_the_verdict() {
    for (permissions, call, cause) in [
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
        assert_eq!(decision(&policy, None, call).cause, cause, "{permissions}");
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
        decision(&policy, None, &format!("Bash {input}")).cause
    };
    assert_eq!([outside("ls"), outside("just test")], [Reason::SandboxOverride, Reason::AllowRule]);
}

#[test]
fn each_part_has_its_own_cause_and_rule() {
    let policy =
        policy(json!({"permissions": {"allow": ["Bash(just *)"], "ask": ["Bash(helm *)"]}}));
    let line = "just gen > api.ts && timeout 5 tsc -b | wc && helm list";
    let decision = decision(&policy, None, &format!("Bash {line}"));
    let parts: Vec<_> =
        decision.parts.iter().map(|it| (&line[it.span.clone()], it.cause)).collect();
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
    changes.managed = Some(file("new", &json!({"allowManagedPermissionRulesOnly": true})));
    assert_eq!(after(&changes), [Verdict::Ask, Verdict::Ask]);
    changes = Changes::default();
    changes.add(List::Deny, "Bash(just ship)");
    changes.removed.push("Bash(helm *)".into());
    assert_eq!(after(&changes), [Verdict::Deny, Verdict::Ask]);
    changes.mode = Some(Mode::BypassPermissions);
    assert_eq!(after(&changes), [Verdict::Deny, Verdict::Allow]);
}
