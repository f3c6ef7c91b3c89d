//! `whodenied rules`

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::*;

const USER_SETTINGS: &str = "pc/.claude/settings.json";

fn home(permissions: Value, transcript: &Transcript) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(USER_SETTINGS, json!({"permissions": permissions}).to_string());
    scratch.write(SESSION, transcript.text());
    scratch
}

/// Returns some fields of each row, after its rule.
fn rows(scratch: &Scratch, args: &[&str], keys: &[&str]) -> Vec<String> {
    let rows = scratch.run(&[&["rules", "--format", "jsonl"], args].concat()).with_status(0).rows();
    let fields = |row: &Value| {
        let keys = ["rule"].iter().chain(keys);
        keys.flat_map(|key| column(std::slice::from_ref(row), key)).collect::<Vec<_>>().join(" ")
    };
    rows.iter().map(fields).collect()
}

#[test]
fn an_allow_rule_has_its_uses_counted_once_and_within_the_period() {
    let session =
        Transcript::new("s").bash("just lint && just docs").ok("").bash("just fmt").ok("");
    let allow = ["Bash(just *)", "Bash(just fmt)", "Bash(helm list)"];
    let scratch = home(json!({"allow": allow}), &session);
    scratch.write("pc/.claude/projects/-srv-app/fork.jsonl", session.text());
    assert_eq!(
        rows(&scratch, &["pc"], &["uses", "covered_by"]),
        ["Bash(just *) 2 -", "Bash(helm list) 0 -", "Bash(just fmt) 0 Bash(just *)"]
    );
    let later = rows(&scratch, &["pc", "--since", "2026-12-01T10:00:03Z"], &["uses", "last_use"]);
    assert!(later[0].starts_with("Bash(just *) 1 2026-12-01T10:00:03"), "{later:?}");
    // With no call in the period, nothing is known of any rule's use.
    assert_eq!(rows(&scratch, &["pc", "--since", "2026-12-05"], &["uses"])[0], "Bash(helm list) -");
}

#[test]
fn a_rule_is_covered_only_if_it_can_be_deleted() {
    let allow = [
        "Bash(just:*)",
        "Bash(just *)",
        "Bash(just a && helm list)",
        "Bash(node *)",
        "Bash(node a.js)",
        "Edit(ui/**)",
        "Edit(ui/*.css)",
        "Edit(*.css)",
        "mcp__wiki",
        "mcp__wiki__read",
    ];
    let scratch = Scratch::new();
    scratch.write("new.json", json!({"permissions": {"allow": allow}}).to_string());
    let mut covered = rows(&scratch, &["--settings", "new.json"], &["covered_by"]);
    covered.retain(|row| !row.ends_with(" -"));
    assert_eq!(
        covered,
        ["Bash(just *) Bash(just:*)", "Edit(ui/*.css) Edit(ui/**)", "mcp__wiki__read mcp__wiki"]
    );
}

#[test]
fn calls_that_slipped_past_a_rule_are_marked_if_older_than_its_file() {
    let session = Transcript::new("s").bash("git -C . push").ok("").bash("git push").ok("");
    let session = session.bash("sh -c 'git push'").ok("");
    let scratch = home(json!({"deny": ["Bash(git push *)"]}), &session);
    // This is 2026-12-01T10:00:04Z, between the second call and the third.
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(1_796_119_204);
    let file = File::options().write(true).open(scratch.path(USER_SETTINGS)).unwrap();
    file.set_modified(changed).unwrap();
    assert_eq!(
        rows(&scratch, &["pc"], &["ran", "slipped", "slipped_earlier", "slip_how", "slip_example"]),
        ["Bash(git push *) 1 2 1 other-shell sh -c 'git push'"]
    );
}

#[test]
fn one_rule_in_many_worktrees_is_one_row() {
    let scratch = Scratch::new();
    let settings = json!({"permissions": {"deny": ["Bash(rm *)"]}}).to_string();
    let folders = ["app", "app/.claude/worktrees/a", "app/.claude/worktrees/b", "other"];
    for (number, folder) in folders.iter().enumerate() {
        let session = Transcript::denied(&format!("s{number}")).text();
        scratch.write(&format!("pc/srv/{folder}/.claude/settings.json"), &settings).write(
            &format!("pc/home/kim/.claude/projects/p/s{number}.jsonl"),
            session.replace("/srv/app", &format!("/srv/{folder}")),
        );
    }
    assert_eq!(
        rows(&scratch, &["--root", "pc", "pc/home/kim"], &["hits", "places"]),
        ["Bash(rm *) 3 3", "Bash(rm *) 1 1"]
    );
}

#[test]
fn settings_alone_are_linted_and_a_flaw_fails_the_gate() {
    let lint = |settings: &str| {
        Scratch::new().write("new.json", settings).run(&[
            "rules",
            "--settings",
            "new.json",
            "--fail-on",
            "flaw",
        ])
    };
    let clean = lint(r#"{"permissions": {"deny": ["Bash(rm -rf ~/*:*)"]}}"#).with_status(0);
    assert!(clean.stdout.starts_with("No flaws in settings with 1 rule"), "{}", clean.stdout);
    for (settings, flaw) in [
        (r#"{"permissions": {"deny": ["Write(.env)"]}}"#, "write Edit(.env)"),
        (r#"{"permissions": {"allow": ["Edit(.husky/**)"]}}"#, "protected path"),
        (r#"{"permissions": {"allow": ["Edit(~/.zshrc)"]}}"#, "protected path"),
        (r#"{"permissions": {"allow": ["Bash(ruby:*)"]}}"#, "grants any code"),
        (r#"{"permissions": {"deny": ["Raed(.env)"]}}"#, "one typo from Read"),
        (r#"{"permisions": {}}"#, "the key is permissions"),
        (r#"{"hooks": {"Stop": [{"command": "a"}]}}"#, "belongs in a list"),
        (r#"{"PreToolUse": [{}], "permissions": {"deny": ["Bash(rm *)"]}}"#, "ignored"),
        (r#"{"permissions": {},}"#, "not valid JSON"),
    ] {
        let outcome = lint(settings).with_status(1);
        assert!(outcome.stdout.contains(flaw), "{}", outcome.stdout);
    }
}

#[test]
fn a_gate_on_denials_does_not_pass_without_transcripts() {
    let scratch = Scratch::new();
    scratch.write("new.json", r#"{"permissions": {"deny": ["Write(.env)"]}}"#);
    let lint = |gate| scratch.run(&["rules", "--settings", "new.json", "--fail-on", gate]);
    for gate in ["any", "workaround", "hook"] {
        assert!(lint(gate).with_status(3).stderr.contains("use --fail-on flaw"), "{gate}");
    }
    lint("any,flaw").with_status(1);
}

#[test]
fn a_path_with_no_transcripts_is_still_an_error() {
    let scratch = Scratch::new();
    scratch.write("new.json", "{}").write("empty/notes.txt", "");
    scratch.run(&["rules", "--settings", "new.json", "empty"]).with_status(2);
    scratch.run(&["rules"]).with_status(2);
}

#[test]
fn the_screen() {
    let session = Transcript::denied("s").bash("sh -c 'rm -rf build'").ok("");
    let permissions = json!({
        "deny": ["Bash(rm *)", "Write(.env)"],
        "allow": ["Bash(just *)", "Bash(just docs)"],
    });
    let scratch = home(permissions, &session.bash("just lint").ok(""));
    insta::assert_snapshot!(steady_screen(&scratch, &["rules", "pc"]));
}

#[test]
fn the_screen_on_the_sample() {
    let laptop = sample("laptop");
    insta::assert_snapshot!(steady_screen(&Scratch::new(), &["rules", "--root", &laptop, &laptop]));
}

/// Returns a screen without what moves with the date or the folder, such as a column's width.
pub(crate) fn steady_screen(scratch: &Scratch, args: &[&str]) -> String {
    let mut command = scratch.whodenied(args);
    command.env("COLUMNS", "400");
    let mut screen = finish(command, b"").with_status(0).stdout.replace('\\', "/");
    for (pattern, replacement) in [
        (r"\d+ [A-Z][a-z]{2}\b( \d{4})?|\d+ \w+ ago", "DAY"),
        (r"\S*/(pc|laptop)/", "$1/"),
        (" {2,}", "  "),
    ] {
        screen = regex::Regex::new(pattern).unwrap().replace_all(&screen, replacement).into_owned();
    }
    screen
}
