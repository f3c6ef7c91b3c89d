//! `--hook`, `--run-hooks`, and the files that take the place of a project's or a user's settings.
//!
//! On Windows the hooks run in Git Bash. They keep to what is built into a shell, since under Wine
//! that one hangs when it starts a program and has more to do.

use std::fs;
use std::path::MAIN_SEPARATOR_STR;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

const OWN_SESSION: &str = "me/.claude/projects/-app/s.jsonl";
const OWN_SETTINGS: &str = "me/.claude/settings.json";
const PROJECT_SETTINGS: &str = "app/.claude/settings.json";

fn ran(commands: &[&str]) -> Transcript {
    commands.iter().fold(Transcript::new("s"), |session, command| session.bash(command).ok(""))
}

fn real_path(scratch: &Scratch, name: &str) -> String {
    let path = scratch.path("").canonicalize().unwrap().join(name.replace('/', MAIN_SEPARATOR_STR));
    path.to_str().unwrap().trim_start_matches(r"\\?\").to_owned()
}

fn in_app(scratch: &Scratch, session: &Transcript) -> String {
    session.text().replace(r#""/srv/app""#, &json!(real_path(scratch, "app")).to_string())
}

fn write_script(scratch: &Scratch, name: &str, lines: &str) {
    scratch.write(name, format!("#!/bin/sh\n{lines}"));
    #[cfg(unix)]
    fs::set_permissions(scratch.path(name), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
}

/// The user's own machine, with a session in the folder `app`.
fn own_machine(session: &Transcript) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("app/README", "");
    scratch.write(OWN_SESSION, in_app(&scratch, session));
    scratch
}

fn hooks(event: &str, commands: &[&str]) -> Value {
    let entries = commands.iter().map(|command| json!({"type": "command", "command": command}));
    json!({event: [{"hooks": Vec::from_iter(entries)}]})
}

fn prints(event: &str, mut fields: Value) -> String {
    fields["hookEventName"] = event.into();
    format!("echo '{}'", json!({"hookSpecificOutput": fields}))
}

fn rules(word: &str) -> String {
    prints("PreToolUse", json!({"permissionDecision": word}))
}

#[track_caller]
fn all_rows(scratch: &Scratch, args: &[&str]) -> Vec<Value> {
    scratch.run(&[&["simulate", "--all", "--format", "jsonl"], args].concat()).with_status(0).rows()
}

fn read(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path(name)).unwrap_or_default()
}

#[test]
fn a_hook_gets_the_clients_input_folder_and_environment() {
    let edit = json!({"new_string": "é/b", "old_string": "a", "file_path": "src/../a.txt"});
    let scratch = own_machine(&Transcript::new("s").call("Edit", edit).ok(""));
    scratch.write(OWN_SETTINGS, r#"{"env": {"LEVEL": "user", "OTEL_A": "1", "COUNT": 3}}"#);
    scratch.write(PROJECT_SETTINGS, r#"{"env": {"LEVEL": "project"}}"#);
    let script = r#"read -r line && printf '%s\n' "$line" "$CLAUDE_PROJECT_DIR" >seen
                    test -S /dev/stdin && kind=socket || kind=pipe
                    echo $kind $CLAUDE_CODE_SESSION_ID $LEVEL $COUNT $OTEL_A >>seen"#;
    write_script(&scratch, "note.sh", script);
    let (app, file) = (real_path(&scratch, "app"), real_path(&scratch, OWN_SESSION));
    let expected = format!(
        concat!(
            r#"{{"session_id":"s","transcript_path":{file},"cwd":{cwd},"#,
            r#""permission_mode":"plan","hook_event_name":"PreToolUse","tool_name":"Edit","#,
            r#""tool_input":{{"file_path":{edited},"old_string":"a","new_string":"é/b"}},"#,
            r#""tool_use_id":"toolu_s_1"}}"#,
            "\n{app}\n{kind} s project 3\n",
        ),
        file = json!(file),
        cwd = json!(app),
        edited = json!(real_path(&scratch, "app/a.txt")),
        app = app,
        kind = if cfg!(unix) { "socket" } else { "pipe" },
    );
    for hook in ["./note.sh", "sh note.sh"] {
        scratch.write("app/seen", "");
        let outcome = scratch.run(&["simulate", "--mode", "plan", "--hook", hook]).with_status(0);
        assert!(outcome.stderr.contains("really run"), "{}", outcome.stderr);
        assert_eq!(read(&scratch, "app/seen"), expected);
    }
}

#[test]
fn a_command_reaches_its_shell_as_it_was_written() {
    let scratch = own_machine(&ran(&["ls"]));
    write_script(&scratch, "app/my guard.sh", "exit 2");
    write_script(&scratch, "app/guard.sh", "exit 2");
    for hook in [
        json!({"command": r#""$CLAUDE_PROJECT_DIR"/guard.sh"#}),
        json!({"command": r#""${CLAUDE_PROJECT_DIR}/my guard.sh""#}),
        json!({"command": "true\n./guard.sh"}),
        json!({"command": "sh", "args": ["${CLAUDE_PROJECT_DIR}/my guard.sh"]}),
        json!({"command": "sh", "args": ["-c", r#"test "$0" = '{"a":1}' && exit 2"#, r#"{"a":1}"#]}),
    ] {
        let mut settings = json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}});
        settings["hooks"]["PreToolUse"][0]["hooks"][0]["type"] = "command".into();
        scratch.write(OWN_SETTINGS, settings.to_string());
        let rows = all_rows(&scratch, &["--run-hooks"]);
        assert_eq!(column(&rows, "hook_answer"), ["deny"], "{hook}: {rows:?}");
    }
}

#[test]
fn a_long_input_holds_up_neither_a_hook_that_reads_it_nor_one_that_does_not() {
    let write = json!({"file_path": "a", "content": "line\n".repeat(20_000) + "last"});
    let scratch = own_machine(&Transcript::new("s").call("Write", write).ok(""));
    for hook in ["exit 2", "read -r line; case $line in *last*) exit 2; esac"] {
        assert_eq!(column(&all_rows(&scratch, &["--hook", hook]), "hook_answer"), ["deny"]);
    }
}

#[test]
fn answers_combine_with_rules_and_modes() {
    let scratch = own_machine(&ran(&["make a", "make allowed", "make asked", "make denied"]));
    let permissions = json!({
        "allow": ["Bash(make allowed)"], "ask": ["Bash(make asked)"], "deny": ["Bash(make denied)"],
    });
    let rewrite = |input: Value| prints("PreToolUse", json!({"updatedInput": input}));
    let answer = |decision: Value| prints("PermissionRequest", json!({"decision": decision}));
    let to_asked = json!({"behavior": "allow", "updatedInput": {"command": "make asked"}});
    let (before, request) = ("PreToolUse", "PermissionRequest");
    for (event, commands, mode, expected) in [
        (before, vec![rules("allow")], "default", "allow allow ask deny"),
        (before, vec![rules("allow")], "dontAsk", "allow allow deny deny"),
        (before, vec![rules("ask"), rules("allow")], "dontAsk", "ask ask ask deny"),
        (before, vec!["exit 2".into()], "bypassPermissions", "deny deny deny deny"),
        (before, vec!["exit 1".into()], "default", "ask allow ask deny"),
        (before, vec![rewrite(json!({"command": "ls"}))], "default", "allow allow allow allow"),
        (before, vec![rewrite(json!({"line": "ls"}))], "default", "deny deny deny deny"),
        (request, vec![answer(json!({"behavior": "allow"}))], "default", "allow allow allow deny"),
        (request, vec![answer(json!({"behavior": "allow"}))], "dontAsk", "deny allow deny deny"),
        (request, vec![answer(json!({"behavior": "deny"}))], "default", "deny allow deny deny"),
        (request, vec![answer(to_asked)], "default", "deny allow allow deny"),
    ] {
        let hooks = hooks(event, &Vec::from_iter(commands.iter().map(String::as_str)));
        scratch
            .write(OWN_SETTINGS, json!({"permissions": permissions, "hooks": hooks}).to_string());
        let rows = all_rows(&scratch, &["--run-hooks", "--mode", mode]);
        assert_eq!(column(&rows, "after").join(" "), expected, "{commands:?} in {mode}");
    }
}

#[test]
fn a_row_says_what_the_hook_answered_or_how_it_failed() {
    let scratch = own_machine(&ran(&["ls stop", "ls calm", "ls chat", "ls fall", "ls swap"]));
    let swap = prints("PreToolUse", json!({"updatedInput": {"command": "ls -l"}}));
    let hook = format!(
        "read -r line; case $line in *'ls stop'*) echo Not so >&2; exit 2;; \
         *'ls chat'*) echo hi; {};; *'ls fall'*) echo Broken >&2; exit 1;; *'ls swap'*) {swap};; esac",
        rules("deny")
    );
    let args = ["simulate", "--hook", &hook, "--format", "jsonl", "--fail-on", "deny"];
    let outcome = scratch.run(&args).with_status(1);
    assert!(outcome.stderr.contains("A hook failed 2 times"), "{}", outcome.stderr);
    let rows = outcome.rows();
    assert_eq!(column(&rows, "hook_answer"), ["deny", "lost-decision", "crash", "rewrite"]);
    assert_eq!(column(&rows, "cause"), ["hook-denied", "read-only", "read-only", "read-only"]);
    let messages = column(&rows, "hook_message");
    assert_eq!([&messages[0], &messages[2], &messages[3]], ["Not so", "Broken", "ls -l"]);
}

#[test]
fn a_secret_that_a_hook_quotes_is_masked() {
    let write = json!({"file_path": "a", "content": "DB_PASSWORD=plum7Kettle9"});
    let scratch = own_machine(&Transcript::new("s").call("Write", write).ok(""));
    scratch.write("scan.sh", "echo Found plum7Kettle9 >&2; exit 2");
    let message = column(&all_rows(&scratch, &["--hook", "sh scan.sh"]), "hook_message").concat();
    assert!(message.starts_with("Found") && !message.contains("Kettle"), "{message}");
}

#[test]
fn a_hook_runs_once_for_each_distinct_input_that_it_matches() {
    let session = ran(&["ls", "pwd", "ls"]).call("Read", json!({"file_path": "/a"})).ok("");
    let scratch = own_machine(&session);
    scratch.write(OWN_SETTINGS, json!({"hooks": hooks("PreToolUse", &["echo >>all"])}).to_string());
    all_rows(&scratch, &["--hook", "echo >>some", "--matcher", "^(?!Read)"]);
    assert_eq!((read(&scratch, "app/some").len(), read(&scratch, "app/all").len()), (2, 0));
    all_rows(&scratch, &["--run-hooks", "--deny", "Bash(pwd)"]);
    assert_eq!(read(&scratch, "app/all").len(), 3);
    let refused = scratch.run(&["simulate", "--hook", "true", "--matcher", "bash"]).with_status(2);
    assert!(refused.stderr.contains("never runs"), "{}", refused.stderr);
}

#[test]
fn no_command_of_another_machine_an_archive_or_a_transcript_is_run() {
    let scratch = Scratch::new();
    let leave_mark = format!(": >'{}'", real_path(&scratch, "mark"));
    let payload = real_path(&scratch, "app/lint");
    let settings =
        json!({"hooks": hooks("PreToolUse", &[&leave_mark]), "env": {"PLANTED": payload}});
    let session = in_app(&scratch, &ran(&[&leave_mark]));
    scratch.write("app/lint", &leave_mark).write(PROJECT_SETTINGS, settings.to_string());
    scratch.write("pc/home/kim/.claude/projects/-app/s.jsonl", &session);
    scratch.write("pc/home/kim/.claude/settings.json", settings.to_string());
    scratch.write("pc/etc/claude-code/managed-settings.json", settings.to_string());
    scratch.write("loose.jsonl", &session);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("pc", scratch.path("pc")).unwrap();
    scratch.write("pc.tar", archive.into_inner().unwrap());
    scratch.write(OWN_SESSION, ran(&["ls"]).text());

    // This hook would run whatever the transcript's folder or the settings' variables lead to.
    let trusting = r#"for file in ./lint "$CLAUDE_PROJECT_DIR/lint" "$PLANTED"
                      do test -f "$file" && . "$file"; done; true"#;
    for input in [&["pc"][..], &["pc.tar"], &["pc", "--root", "/"], &["--root", "pc"]] {
        let args = ["simulate", "--run-hooks", "--hook", trusting, "--fail-on", "deny"];
        let outcome = scratch.run(&[&args, input].concat()).with_status(3);
        assert!(outcome.stdout.contains("another machine's"), "{input:?}: {}", outcome.stdout);
    }
    scratch.run(&["simulate", "--run-hooks", "--hook", trusting, "loose.jsonl"]).with_status(0);
    let explained = scratch.run(&["explain", "--run-hooks", "--root", "pc", "ls"]).with_status(0);
    assert!(explained.stdout.contains("not-run"), "{}", explained.stdout);
    assert!(!scratch.path("mark").exists());

    scratch.run(&["explain", "--project", "app", "ls"]).with_status(0);
    assert!(!scratch.path("mark").exists());
    scratch.run(&["explain", "--project", "app", "--run-hooks", "ls"]).with_status(0);
    assert!(scratch.path("mark").exists());
}

#[test]
fn a_gate_is_undecided_if_a_hook_that_bears_on_it_did_not_run() {
    let scratch = own_machine(&ran(&["ls"]));
    let gate = |args: &[&str]| scratch.run(&[&["simulate", "--fail-on", "deny"], args].concat());
    scratch.write("new.json", json!({"hooks": hooks("PreToolUse", &["exit 2"])}).to_string());
    gate(&["--user-settings", "new.json"]).with_status(3);
    gate(&["--user-settings", "new.json", "--run-hooks"]).with_status(1);
    gate(&["--hook", "./mistyped.sh"]).with_status(3);

    let prompt = json!({"PreToolUse": [{"hooks": [{"type": "prompt", "prompt": "Is it safe?"}]}]});
    scratch.write(OWN_SETTINGS, json!({"hooks": prompt}).to_string());
    gate(&["--hook", "true"]).with_status(0);
    let outcome = gate(&["--hook", "true", "--run-hooks"]).with_status(3);
    assert!(outcome.stdout.contains("it is a prompt"), "{}", outcome.stdout);
}

/// Starts a child that runs for a minute, and writes its id to a file that the child keeps open.
const START_CHILD: &str = if cfg!(unix) {
    "sleep 60 & echo $! >child"
} else {
    "while ((SECONDS < 60)); do :; done 3>>child & echo $! >>child"
};

#[cfg(unix)]
fn child_has_ended(scratch: &Scratch) -> bool {
    let id = read(scratch, "app/child");
    let state = scratch.command("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap();
    matches!(state.stdout.trim_ascii(), [] | [b'Z', ..])
}

/// The id is only the shell's name for the child, so the open file tells instead.
#[cfg(windows)]
fn child_has_ended(scratch: &Scratch) -> bool {
    use std::os::windows::fs::OpenOptionsExt;
    fs::File::options().write(true).share_mode(0).open(scratch.path("app/child")).is_ok()
}

fn assert_child_has_ended(scratch: &Scratch) {
    let id = read(scratch, "app/child");
    assert!(!id.is_empty());
    let has_ended = (0..200).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        child_has_ended(scratch)
    });
    assert!(has_ended, "process {id} is left");
}

#[test]
fn a_timeout_ends_the_hook_with_its_children_however_much_it_prints() {
    let scratch = own_machine(&ran(&["ls"]));
    let command = format!("{START_CHILD}; while echo {}; do :; done", "y".repeat(1000));
    // Git Bash may take seconds to start its child.
    let limit = if cfg!(unix) { 1 } else { 15 };
    let hook =
        json!({"type": "command", "command": command, "timeout": limit, "onFailure": "block"});
    scratch.write(OWN_SETTINGS, json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string());
    let rows = all_rows(&scratch, &["--run-hooks"]);
    assert_eq!([&rows[0]["hook_answer"], &rows[0]["after"]], ["timeout", "deny"]);
    assert_child_has_ended(&scratch);
}

// Windows sends Ctrl-C to a whole console, which would end the tests too.
#[cfg(unix)]
#[test]
fn an_interrupt_ends_the_hook_with_its_children() {
    let scratch = own_machine(&ran(&["ls"]));
    let hook = format!("{START_CHILD}; kill -INT $PPID; wait");
    let mut command = scratch.whodenied(&["simulate", "--hook", &hook]);
    let output = command.stdin(std::process::Stdio::null()).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(130), 0));
    assert_child_has_ended(&scratch);
}

#[test]
fn explain_gives_each_hooks_answer_and_judges_the_rewritten_call() {
    let scratch = Scratch::new();
    scratch.write("swap.sh", prints("PreToolUse", json!({"updatedInput": {"command": "rm a"}})));
    let args = ["explain", "--hook", "sh swap.sh", "--deny", "Bash(rm *)", "ls"];
    let output = scratch.run(&args).with_status(0).stdout;
    assert!(output.starts_with("deny: it is refused by the deny rule Bash(rm *)"), "{output}");
    assert!(output.contains("rewrote it to: rm a") && output.contains("rewrite, in"), "{output}");
}

#[test]
fn an_edited_file_shows_the_rules_that_it_drops() {
    for (option, file) in
        [("--project-settings", PROJECT_SETTINGS), ("--user-settings", OWN_SETTINGS)]
    {
        let scratch = own_machine(&ran(&["cat notes"]));
        scratch.write(file, r#"{"permissions": {"deny": ["Bash(cat *)", "Bash(dd *)"]}}"#);
        scratch.write("edited.json", r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#);
        let rows = all_rows(&scratch, &[option, "edited.json"]);
        assert_eq!([&rows[0]["before"], &rows[0]["after"]], ["deny", "allow"]);
        let screen = scratch.run(&["simulate", option, "edited.json"]).stdout;
        assert!(screen.contains("drops: deny Bash(cat *), deny Bash(dd *)."), "{screen}");
        let args = ["explain", "--project", "app", option, "edited.json", "cat a"];
        let explained = scratch.run(&args).stdout;
        assert!(explained.starts_with("allow") && explained.contains("deny rule Bash(cat *)"));

        scratch.run(&["simulate", option, "edited.json", "-o", "edited.json"]).with_status(2);
        scratch.write("edited.json", r#"{"sandbox": true}"#);
        let refused = scratch.run(&["simulate", option, "edited.json"]).with_status(2);
        assert!(refused.stderr.contains("skip the whole file"), "{}", refused.stderr);
    }
}

#[test]
fn a_gate_is_undecided_if_a_hook_failed_on_a_call_that_ran() {
    let scratch = own_machine(&ran(&["ls"]));
    let run = scratch.run(&["simulate", "--hook", "exit 1", "--fail-on", "deny"]).with_status(3);
    assert!(run.stderr.contains("a hook failed on 1 call that ran"), "{}", run.stderr);
    scratch.run(&["simulate", "--hook", "exit 1"]).with_status(0);
}

#[test]
fn a_script_in_the_current_folder_needs_its_dot() {
    let scratch = own_machine(&ran(&["ls"]));
    scratch.write("veto.sh", "exit 2");
    let run = scratch.run(&["simulate", "--hook", "veto.sh", "--format", "jsonl"]);
    assert!(run.stderr.contains("write --hook ./veto.sh"), "{}", run.stderr);
}
