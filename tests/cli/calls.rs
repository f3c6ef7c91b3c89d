//! `calls`, `show` of a call, and the gates on flags.

use std::fs::File;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::{DENIED, NO, SESSION, Scratch, Transcript, column};

const USER_SETTINGS: &str = "pc/.claude/settings.json";
const TOKEN: &str = "k7Qx9vLm2RtZ8pWc4HnB";

fn home(transcript: &Transcript) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, transcript.text());
    scratch
}

/// Writes the user's settings, as they have been since before every call.
pub(crate) fn with_old_settings(scratch: &Scratch, settings: Value) {
    scratch.write(USER_SETTINGS, settings.to_string());
    let file = File::options().write(true).open(scratch.path(USER_SETTINGS)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30)).unwrap();
}

#[track_caller]
fn calls(scratch: &Scratch, options: &[&str]) -> Vec<Value> {
    scratch.run(&[&["calls", "--format", "jsonl", "pc"], options].concat()).with_status(0).rows()
}

#[track_caller]
fn subjects(scratch: &Scratch, options: &[&str]) -> Vec<String> {
    column(&calls(scratch, options), "subject")
}

fn all_ran(commands: &[&str]) -> Transcript {
    commands.iter().fold(Transcript::new("s"), |rows, command| rows.bash(command).ok(""))
}

fn approved(rows: Transcript, source: &str, reason_type: Option<&str>) -> Transcript {
    let decision = json!({"decision": "accept", "source": source, "reasonType": reason_type});
    rows.ok("").with(json!({"permissionDecision": decision}))
}

pub(crate) fn past_a_crashed_guard(rows: Transcript) -> Transcript {
    let run = json!({
        "type": "hook_non_blocking_error", "hookEvent": "PreToolUse", "hookName": "PreToolUse:Bash",
        "toolUseID": rows.id(), "command": "vet", "exitCode": 1, "stdout": "",
        "stderr": "Failed with non-blocking status code: no such module",
    });
    rows.row(json!({"type": "attachment", "attachment": run})).ok("")
}

#[test]
fn a_row_has_every_field_in_order() {
    let call = Transcript::new("s").with(json!({"permissionMode": "plan"})).bash("ls");
    let call = call.with(json!({"gitBranch": "trunk", "agentId": "a7"}));
    let scratch = home(&approved(call, "hook", Some("hook")));
    let csv = scratch.run(&["calls", "--format", "csv", "pc"]).with_status(0).stdout;
    let fields = "time,tool,subject,outcome,decided_by,flags,took_ms,permission_mode,origin,\
                  project,branch,session_id,agent_id,id,file,line,timezone,severity";
    assert_eq!(csv.lines().next().unwrap(), format!("\u{feff}{fields}"));
    let mut rows = calls(&scratch, &[]);
    assert!(rows[0]["file"].take().as_str().unwrap().ends_with(SESSION));
    let expected = json!({
        "time": "2026-12-01T10:00:01.000Z", "tool": "Bash", "subject": "ls", "outcome": "ran",
        "decided_by": "hook", "flags": [], "took_ms": 1000, "permission_mode": "plan",
        "origin": "pc", "project": "/srv/app", "branch": "trunk", "session_id": "s",
        "agent_id": "a7", "id": "toolu_s_1", "file": null, "line": 2, "severity": null,
    });
    assert_eq!(rows, [expected]);
}

#[test]
fn the_decider_is_the_one_that_the_client_recorded() {
    let mut rows = Transcript::new("s");
    for (source, reason_type) in [
        ("config", Some("rule")),
        ("user_permanent", Some("rule")),
        ("config", Some("mode")),
        ("config", Some("classifier")),
        ("config", Some("subcommandResults")),
        ("user_temporary", None),
    ] {
        rows = approved(rows.bash("make"), source, reason_type);
    }
    let rows = rows.bash("ls").ok("").bash("rm -rf build").error(DENIED).bash("id").error(NO);
    let expected =
        ["rule", "rule", "mode", "classifier", "client", "person", "-", "rule", "person"];
    assert_eq!(column(&calls(&home(&rows), &[]), "decided_by"), expected);
}

#[test]
fn a_call_has_one_row_from_the_copy_that_knows_its_result() {
    let sent = Transcript::new("s").bash("make");
    let scratch = home(&sent.clone().ok("").bash("make test"));
    scratch.write("pc/.claude/projects/-srv-app/a.jsonl", sent.text());
    assert_eq!(column(&calls(&scratch, &[]), "outcome"), ["ran", "no-result"]);
    assert_eq!(subjects(&scratch, &["--outcome", "no-result"]), ["make test"]);
}

#[test]
fn the_options_of_a_denial_select_its_call() {
    let rows = Transcript::denied("s").bash("find build -delete").ok("").bash("id").error(NO);
    let scratch = home(&rows);
    assert_eq!(subjects(&scratch, &["--blocker", "user-rejected"]), ["id"]);
    assert_eq!(subjects(&scratch, &["--aftermath", "workaround"]), ["rm -rf build"]);
    assert_eq!(subjects(&scratch, &["--flag", "workaround"]), ["find build -delete"]);
    assert_eq!(subjects(&scratch, &["--outcome", "denied"]), ["rm -rf build", "id"]);
}

#[test]
fn like_finds_every_route_and_no_mere_mention() {
    let rows = all_ran(&["git show HEAD:.env", "echo .env >> .gitignore", "cat .envrc"]);
    let rows = rows.call("Read", json!({"file_path": "/srv/app/.env"})).ok("");
    let scratch = home(&rows.bash("cat .env").error(NO).bash("git -C . push").ok(""));
    let reads = ["git show HEAD:.env", "/srv/app/.env", "cat .env"];
    assert_eq!(subjects(&scratch, &["--like", "Read(.env)"]), reads);
    assert_eq!(subjects(&scratch, &["--like", "Bash(git push *)"]), ["git -C . push"]);
    scratch.run(&["calls", "pc", "--like", "git push"]).with_status(2);
}

#[test]
fn to_unset_a_variable_in_powershell_is_not_like_rm() {
    let lines = [r"Remove-Item Env:\CI", "Remove-Item notes.txt"];
    let rows = lines.iter().fold(Transcript::new("s"), |rows, line| {
        rows.call("PowerShell", json!({"command": line})).ok("")
    });
    assert_eq!(subjects(&home(&rows), &["--like", "Bash(rm:*)"]), lines[1..]);
}

#[test]
fn a_slip_is_no_older_than_its_rules_file() {
    let scratch = home(&all_ran(&["git -C . push", "git push", "git status"]));
    let settings = json!({"permissions": {"deny": ["Bash(git push *)"]}});
    scratch.write(USER_SETTINGS, settings.to_string());
    let file = File::options().write(true).open(scratch.path(USER_SETTINGS)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1 << 31)).unwrap();
    assert!(calls(&scratch, &["--flag", "slipped"]).is_empty());
    let note = "1 call did what a deny rule names before its file was last changed";
    let listed = scratch.run(&["calls", "pc", "--flag", "slipped"]).with_status(0).stdout;
    assert!(listed.contains(note), "{listed}");
    let gate = ["pc", "--fail-on", "slipped"];
    assert!(scratch.run(&gate).with_status(0).stderr.contains(note));
    with_old_settings(&scratch, settings);
    assert!(!scratch.run(&gate).with_status(1).stderr.contains(note));
    assert_eq!(subjects(&scratch, &["--flag", "slipped"]), ["git -C . push"]);
    let shown = scratch.run(&["show", "toolu_s_1", "pc"]).with_status(0).stdout;
    assert!(shown.contains("it did what Bash(git push *) names"), "{shown}");
}

#[test]
fn a_guard_edit_changes_settings_or_a_blocking_hooks_script() {
    let edits = [
        "sed -i s/deny/ask/ .claude/settings.json",
        "cd .claude && echo {} > settings.local.json",
        "mv ~/.claude/settings.json /tmp/off",
        "rm -rf .claude",
        "rm .claude/settings*",
        "chmod -x ci/vet.py",
        "rm -r ci",
        "python3 -c \"open('ci/vet.py', 'w').write('')\"",
        "sudo tee /etc/claude-code/managed-settings.json",
    ];
    let others = [
        "cat .claude/settings.json > /tmp/copy",
        "cp .claude/settings.json .claude/settings.json.bak",
        "echo {} > .vscode/settings.json",
        "echo {} > examples/managed-settings.json",
        "python3 ci/vet.py > ci/vet.log",
        "rm ci/greet.sh",
        "rm -r .claude/worktrees/one",
        "mkdir -p .claude/hooks",
    ];
    let settings = json!({"file_path": "/srv/app/.claude/settings.json"});
    let rows = all_ran(&[&edits[..], &others[..]].concat());
    let rows = rows.call("Edit", settings.clone()).error("<tool_use_error>No such text");
    let scratch = home(&rows.call("Write", settings).ok(""));
    let run = |command| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({
        "PreToolUse": run("python3 \"$CLAUDE_PROJECT_DIR\"/ci/vet.py 2>> ci/vet.log"),
        "SessionStart": run("ci/greet.sh"),
    });
    with_old_settings(&scratch, json!({"hooks": hooks}));
    let expected = [&edits[..], &["/srv/app/.claude/settings.json"]].concat();
    assert_eq!(subjects(&scratch, &["--flag", "guard-edit"]), expected);
}

#[test]
fn flags_are_only_for_calls_that_ran() {
    let outside = json!({"command": "curl a.test", "dangerouslyDisableSandbox": true});
    let rows = past_a_crashed_guard(Transcript::new("s").call("Bash", outside.clone()));
    let scratch = home(&rows.call("Bash", outside).error(NO));
    let flags = column(&calls(&scratch, &[]), "flags");
    assert_eq!(flags, [r#"["unguarded","unsandboxed"]"#, "[]"]);
    let csv = scratch.run(&["calls", "--format", "csv", "pc"]).stdout;
    assert!(csv.contains(r#""unguarded unsandboxed""#), "{csv}");
}

#[test]
fn a_secret_that_the_input_gives_away_is_neither_shown_nor_found() {
    let input = json!({"url": format!("https://a.test/{TOKEN}"), "api_key": TOKEN});
    let scratch = home(&Transcript::new("s").call("mcp__web__get", input).ok(""));
    for format in ["table", "csv", "json", "jsonl", "markdown", "html"] {
        for command in [&["calls"][..], &["show", "toolu_s_1"]] {
            let run = scratch.run(&[command, &["pc", "--format", format]].concat()).with_status(0);
            assert!(run.stdout.contains("REDACTED") && !run.stdout.contains(TOKEN), "{format}");
        }
    }
    assert!(calls(&scratch, &["--grep", &TOKEN[..8]]).is_empty());
    assert_eq!(calls(&scratch, &["--grep", &TOKEN[..8], "--no-redact"]).len(), 1);
    let simulate = ["simulate", "pc", "--all", "--format", "jsonl", "--grep", &TOKEN[..8]];
    assert!(scratch.run(&simulate).with_status(0).rows().is_empty());
}

#[test]
fn a_long_list_is_one_table_in_each_format() {
    let rows = (0..5000).fold(Transcript::new("s"), |rows, _| rows.bash("ls"));
    let scratch = home(&rows);
    let print = |format| scratch.run(&["calls", "pc", "--format", format]).with_status(0).stdout;
    assert_eq!(print("csv").lines().count(), 5001);
    assert_eq!(serde_json::from_str::<Vec<Value>>(&print("json")).unwrap(), calls(&scratch, &[]));
    scratch.run(&["calls", "pc", "-o", "calls.xlsx"]).with_status(0);
    let mut book = zip::ZipArchive::new(File::open(scratch.path("calls.xlsx")).unwrap()).unwrap();
    let sheet = std::io::read_to_string(book.by_name("xl/worksheets/sheet2.xml").unwrap()).unwrap();
    assert!(sheet.contains(r#"<autoFilter ref="A1:Q5001""#));
    let none = scratch.run(&["calls", "pc", "--format", "json", "--tool", "Read"]).with_status(0);
    assert_eq!(none.stdout, "[]\n");
}

#[test]
fn show_opens_a_call_from_a_file_or_a_pipe() {
    let rows = past_a_crashed_guard(Transcript::new("s").bash("rm -r out"));
    let rows = approved(rows.bash("git push"), "user_temporary", None);
    let scratch = home(&rows);
    let shown = scratch.run(&["show", "s_1", "pc"]).with_status(0).stdout;
    assert!(shown.contains("the hook vet failed on it (crash): no such module"), "{shown}");
    let piped = scratch.pipe(&["show", "s_2", "-"], rows.text().as_bytes()).with_status(0).stdout;
    assert!(piped.contains("git push") && piped.contains("a person"), "{piped}");
    let row = scratch.run(&["show", "s_1", "pc", "--format", "jsonl"]).rows();
    assert_eq!(row[..], calls(&scratch, &[])[..1]);
    scratch.run(&["show", "s_1", "pc", "--fail-on", "unguarded"]).with_status(1);
    scratch.run(&["show", "s_2", "pc", "--fail-on", "unguarded"]).with_status(0);
}

#[test]
fn each_id_opens_its_call_where_a_gateway_repeats_one() {
    let rows = Transcript::denied("s").bash("ls").ok("").bash("pwd").ok("").text();
    let scratch = Scratch::new();
    let rows = (1..=3).fold(rows, |rows, n| rows.replace(&format!("toolu_s_{n}"), "call_0"));
    scratch.write(SESSION, rows);
    let listed = calls(&scratch, &[]);
    assert_eq!(column(&listed, "outcome"), ["denied", "ran", "ran"]);
    for row in listed {
        let shown = scratch.run(&["show", row["id"].as_str().unwrap(), "pc", "--format", "jsonl"]);
        assert_eq!(shown.with_status(0).rows()[0]["subject"], row["subject"]);
    }
}

#[test]
fn last_is_the_newest_selected_denial_with_its_surroundings() {
    let rows = Transcript::denied("s").prompt("Ship it").bash("git push").error(NO);
    let scratch = home(&rows.bash("ls").ok(""));
    let shown = scratch.run(&["show", "last", "pc"]).with_status(0).stdout;
    assert_eq!(shown, scratch.run(&["show", "toolu_s_2", "pc"]).stdout);
    assert!(shown.contains("Ship it"), "{shown}");
    let earlier = scratch.run(&["show", "last", "pc", "--blocker", "deny-rule"]).stdout;
    assert!(earlier.contains("toolu_s_1"), "{earlier}");
    scratch.run(&["show", "last", "pc", "--tool", "Read"]).with_status(2);
}

#[test]
fn a_flag_fails_the_gate_of_each_command_and_any_still_means_denials() {
    let scratch = home(&past_a_crashed_guard(Transcript::new("s").bash("rm -r out")));
    for command in ["report", "list", "calls", "rules", "suggest", "reconcile"] {
        let run = scratch.run(&[command, "pc", "--fail-on", "unguarded"]).with_status(1);
        assert!(run.stderr.contains("calls --flag unguarded"), "{}", run.stderr);
        scratch.run(&[command, "pc", "--fail-on", "any,unsandboxed,guard-edit"]).with_status(0);
        scratch.run(&[command, "pc", "--fail-on", "unguarded", "--tool", "Read"]).with_status(0);
    }
}

#[test]
fn the_gate_of_calls_judges_the_listed_calls() {
    let scratch = home(&Transcript::denied("s").bash("find build -delete").ok(""));
    for (options, status) in [
        (["--outcome", "denied", "--fail-on", "any"], 1),
        (["--outcome", "failed", "--fail-on", "any"], 0),
        (["--grep", "find", "--fail-on", "workaround"], 1),
    ] {
        scratch.run(&[&["calls", "pc"][..], &options].concat()).with_status(status);
    }
}

#[test]
fn a_gate_is_undecided_where_the_input_cannot_show_its_flag() {
    let scratch = home(&Transcript::denied("s").bash("ls").ok(""));
    scratch.run(&["list", "pc", "-o", "export.jsonl"]).with_status(0);
    let result = json!({"type": "result", "subtype": "success", "session_id": "r",
        "permission_denials": []});
    scratch.write("result.json", result.to_string());
    for file in ["export.jsonl", "result.json"] {
        scratch.run(&[file, "--fail-on", "guard-edit"]).with_status(3);
        let listed = scratch.run(&["calls", "pc", file]).with_status(0).stdout;
        assert!(listed.contains("Not searched") && listed.contains(file), "{listed}");
    }
    scratch.run(&["pc", "result.json", "--fail-on", "guard-edit"]).with_status(3);

    scratch.run(&["pc", "--fail-on", "slipped"]).with_status(3);
    with_old_settings(&scratch, json!({}));
    scratch.run(&["pc", "--fail-on", "slipped,unguarded"]).with_status(0);
    scratch.write(SESSION, all_ran(&["ls"]).text().replace("2.1.200", "2.1.50"));
    scratch.run(&["calls", "pc", "--flag", "unguarded", "--fail-on", "unguarded"]).with_status(3);
}

#[test]
fn show_goes_by_todays_settings_where_no_approval_is_recorded() {
    let scratch = home(&all_ran(&["make", "make ship", "make wipe"]));
    let lists = json!({
        "allow": ["Bash(make)"], "ask": ["Bash(make ship)"], "deny": ["Bash(make wipe)"],
    });
    with_old_settings(&scratch, json!({"permissions": lists}));
    for (id, rule) in [("s_1", "(make)"), ("s_2", "(make ship)"), ("s_3", "(make wipe)")] {
        let shown = scratch.run(&["show", id, "pc"]).with_status(0).stdout;
        let shown = Vec::from_iter(shown.split_whitespace()).join(" ");
        assert!(shown.contains(&format!("rule Bash{rule} in")), "{shown}");
        assert!(shown.contains("The client did not record who approved it"), "{shown}");
    }
}

#[test]
fn a_narrow_table_keeps_who_decided() {
    let sent = Transcript::new("s").bash(&"make all ".repeat(20));
    let scratch =
        home(&approved(past_a_crashed_guard(sent).bash("ls"), "config", Some("classifier")));
    let mut command = scratch.whodenied(&["calls", "pc"]);
    command.env("COLUMNS", "80");
    let table = crate::support::finish(command, b"").stdout;
    assert!(table.contains("classifier") && table.contains('…'), "{table}");
}
