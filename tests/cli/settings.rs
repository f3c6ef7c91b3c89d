//! Settings that the client skips, ignores or reads more strictly than they are written.

use serde_json::{Value, json};

use crate::support::*;

const USER: &str = "pc/home/dev/.claude/settings.json";
const PROJECT: &str = "pc/srv/app/.claude/settings.json";
const MANAGED: &str = "pc/etc/claude-code/managed-settings.json";

fn machine(files: &[(&str, Value)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("pc/srv/app/notes.txt", "").write(USER, "{}");
    for (path, settings) in files {
        scratch.write(path, settings.to_string());
    }
    scratch
}

fn explain(scratch: &Scratch, args: &[&str]) -> Outcome {
    scratch.run(&[&["explain", "--root", "pc", "--project", "/srv/app"], args].concat())
}

fn verdict(scratch: &Scratch, call: &str) -> Value {
    explain(scratch, &["--format", "jsonl", call]).rows()[0]["verdict"].clone()
}

/// A PreToolUse hook that runs `guard`, with further keys.
fn guard(matcher: &str, keys: Value) -> Value {
    let mut hook = json!({"type": "command", "command": "guard"});
    hook.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]}})
}

fn has_guard(scratch: &Scratch, call: &str) -> bool {
    explain(scratch, &[call]).stdout.contains("guard (")
}

#[test]
fn a_skipped_file_counts_nowhere_and_each_command_says_so() {
    let mut settings = guard("Bash", json!({"timeout": "30"}));
    settings["permissions"] = json!({"deny": ["Bash(rm *)"]});
    let scratch = machine(&[(USER, settings)]);
    scratch.write("pc/home/dev/.claude/projects/p/a.jsonl", Transcript::denied("a").text());
    assert_eq!(verdict(&scratch, "rm a"), "ask");
    assert_eq!(scratch.list(&["pc"])[0]["rule"], Value::Null);
    for args in [
        &["collect", "-o", "up.tgz", "pc"][..],
        &["collect", "-o", "up.jsonl", "pc"],
        &["pc"],
        &["up.tgz"],
        &["list", "pc"],
        &["rules", "pc"],
        &["suggest", "pc"],
        &["simulate", "--deny", "Bash(ls)", "pc"],
        &["audit", "--ledger", "ledger.db", "pc"],
        &["explain", "--root", "pc", "ls"],
    ] {
        let Outcome { stdout, stderr, .. } = scratch.run(args);
        let said = stdout + &stderr;
        assert!(said.contains("skips") && said.contains("[].timeout"), "{args:?}: {said}");
    }
    scratch.run(&["rules", "--fail-on", "flaw", "up.tgz"]).with_status(1);
}

#[test]
fn managed_settings_fail_closed() {
    let allow = json!({"permissions": {"allow": ["Bash(make)"]}});
    let bypass = json!({"permissions": {"defaultMode": "bypassPermissions"}});
    for (managed, user, expected) in [
        (json!({"allowManagedPermissionRulesOnly": "yes"}), &allow, "ask"),
        (json!({"allowManagedPermissionRulesOnly": "false", "verbose": 1}), &allow, "allow"),
        (json!({"permissions": {"disableBypassPermissionsMode": true}}), &bypass, "ask"),
        (json!({"permissions": {"disableBypassPermissionsMode": false}}), &bypass, "allow"),
        (json!({"permissions": {"defaultMode": "ask"}}), &bypass, "ask"),
        (json!({"permissions": {"ask": [1], "allow": ["Bash(make)"]}}), &json!({}), "ask"),
        (json!({"permissions": {"ask": null, "allow": ["Bash(make)"]}}), &json!({}), "allow"),
        (json!({"permissions": true}), &bypass, "deny"),
        (json!([]), &allow, "unknown"),
    ] {
        let scratch = machine(&[(MANAGED, managed.clone()), (USER, user.clone())]);
        assert_eq!(verdict(&scratch, "make"), expected, "{managed}");
    }
}

#[test]
fn one_bad_guard_unloads_every_hook_of_a_managed_file() {
    let mut managed = guard("Bash", json!({}));
    managed["hooks"]["Stop"] = json!("ring");
    assert!(has_guard(&machine(&[(MANAGED, managed.clone())]), "make"));
    managed["hooks"]["PermissionRequest"] = json!("ring");
    assert!(!has_guard(&machine(&[(MANAGED, managed)]), "make"));
}

#[test]
fn a_project_cannot_choose_a_mode_that_asks_nobody() {
    let scratch = machine(&[
        (PROJECT, json!({"permissions": {"defaultMode": "bypassPermissions"}})),
        (USER, json!({"permissions": {"defaultMode": "dontAsk"}})),
    ]);
    assert_eq!(verdict(&scratch, "make"), "deny");
    scratch.run(&["rules", "--settings", PROJECT, "--fail-on", "flaw"]).with_status(1);
}

#[test]
fn explain_gives_the_verdict_of_auto_mode_where_no_mode_is_set() {
    let scratch = machine(&[]);
    assert!(explain(&scratch, &["make"]).stdout.contains("classifier"));
    assert!(!explain(&scratch, &["ls"]).stdout.contains("auto"));
    assert!(!explain(&scratch, &["make", "--mode", "default"]).stdout.contains("auto"));
    scratch.write(USER, json!({"disableAutoMode": "disable"}).to_string());
    assert!(!explain(&scratch, &["make"]).stdout.contains("auto"));
}

#[test]
fn explain_finds_a_project_and_its_user_on_a_drive() {
    let scratch = Scratch::new();
    let deny = json!({"permissions": {"deny": ["Bash(make)"]}});
    scratch.write("pc/C/Users/kim/.claude/settings.json", deny.to_string());
    scratch.write("pc/C/Users/lee/.claude/settings.json", "{}").write("pc/C/Users/kim/app/a", "");
    let args = ["explain", "--root", "pc", "--project", r"C:\Users\kim\app", "make"];
    assert!(scratch.run(&args).stdout.starts_with("deny"));
}

#[test]
fn an_if_is_met_as_in_the_client() {
    for (condition, call, is_met) in [
        ("Edit(src/**)", "Edit(src/a.rs)", true),
        ("Edit(src/**)", "Write(src/a.rs)", false),
        ("Write(src/**)", "Write(src/a.rs)", true),
        ("Edit(src/**)", "echo a > src/a.rs", false),
        ("Read(src/**)", "cat src/a.rs", false),
        ("Bash(helm *)", "ls | xargs helm get", true),
        ("Bash(helm *)", "./helm list", false),
        ("Bash(helm *)", "echo $(id)", false),
        ("Bash(helm *)", "touch {x,y}", true),
        ("Bash(helm list *)", "echo $(id)", true),
        ("Bash(helm list *)", "(helm get)", false),
    ] {
        let scratch = machine(&[(USER, guard("*", json!({"if": condition})))]);
        assert_eq!(has_guard(&scratch, call), is_met, "{condition} on {call}");
    }
}

#[test]
fn no_hook_sees_a_file_call_that_a_rule_denies() {
    let mut settings = guard("*", json!({}));
    settings["permissions"] = json!({"deny": ["Read(.env)"]});
    let scratch = machine(&[(USER, settings)]);
    assert_eq!(["Read(.env)", "cat .env"].map(|call| has_guard(&scratch, call)), [false, true]);
}

#[test]
fn a_plugin_among_the_skills_runs_unless_it_is_switched_off_or_locked_out() {
    let scratch = machine(&[
        ("pc/home/dev/.claude/skills/a/.claude-plugin/plugin.json", json!({"name": "fence"})),
        ("pc/home/dev/.claude/skills/a/hooks/hooks.json", guard("Bash", json!({}))),
    ]);
    assert!(has_guard(&scratch, "make"));
    scratch.write(USER, json!({"enabledPlugins": {"fence@skills-dir": false}}).to_string());
    assert!(!has_guard(&scratch, "make"));
    let lock = json!({"strictPluginOnlyCustomization": ["skills"]});
    scratch.write(USER, "{}").write(MANAGED, lock.to_string());
    assert!(!has_guard(&scratch, "make"));
    scratch.write(PROJECT, guard("Bash", json!({})).to_string());
    assert!(has_guard(&scratch, "make"));
    scratch.write(MANAGED, json!({"strictPluginOnlyCustomization": true}).to_string());
    assert!(!has_guard(&scratch, "make"));
}

#[test]
fn a_recorded_status_message_names_its_hook() {
    let scratch = machine(&[(USER, guard("Bash", json!({"statusMessage": "Vetting"})))]);
    let session =
        Transcript::new("a").bash("make").error("PreToolUse:Bash hook error: [Vetting]: no");
    scratch.write("pc/home/dev/.claude/projects/p/a.jsonl", session.text());
    assert_eq!(scratch.list(&["pc"])[0]["hook"], "guard");
}

#[test]
fn a_change_whose_rules_would_be_lost_is_refused() {
    let scratch = machine(&[]);
    for (policy, status) in [
        (r#"{"permissions": {"deny": "Bash(make)"}}"#, 2),
        (r#"{"permissions": {"dney": ["Bash(make)"]}}"#, 2),
        (r#"{"permissions": {"deny": ["Bash(make)"]}, "permissions": {}}"#, 2),
        (r#"{"permissions": {"deny": ["Bash(make)"]}, "verbose": 1}"#, 0),
    ] {
        scratch.write("policy.json", policy);
        explain(&scratch, &["--policy", "policy.json", "make"]).with_status(status);
    }
    explain(&scratch, &["--deny", "Bash(make), Bash(just)", "make"]).with_status(2);
}

#[test]
fn a_rule_is_one_row_across_evidence_and_findings() {
    let scratch = Scratch::new();
    let idle = Transcript::new("a").bash("ls").ok("notes");
    for (name, session, upload) in [("a", idle, "a.tgz"), ("b", Transcript::denied("b"), "b.jsonl")]
    {
        let managed = json!({"permissions": {"deny": ["Bash(rm *)"]}});
        scratch.write(&MANAGED.replacen("pc", name, 1), managed.to_string());
        scratch.write(&format!("{name}/home/dev/.claude/projects/p/s.jsonl"), session.text());
        scratch.run(&["collect", "-o", upload, name]).with_status(0);
    }
    let rows = scratch.run(&["rules", "--format", "jsonl", "a.tgz", "b.jsonl"]).rows();
    assert_eq!(column(&rows, "hits"), ["1"]);
}
