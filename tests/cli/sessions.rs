//! What the rows around a call say of it: its mode, its folder, its hooks, and whether it ran.

use serde_json::{Value, json};

use crate::support::*;

fn attachment(transcript: Transcript, attachment: Value) -> Transcript {
    transcript.row(json!({"type": "attachment", "attachment": attachment}))
}

/// Adds a row of a PreToolUse hook about the last call.
fn hook_row(transcript: Transcript, kind: &str, key: &str, text: &str) -> Transcript {
    let row =
        json!({"type": kind, "hookEvent": "PreToolUse", "toolUseID": transcript.id(), key: text});
    attachment(transcript, row)
}

fn rewritten(transcript: Transcript, command: &str) -> Transcript {
    let output = json!({"hookSpecificOutput": {"updatedInput": {"command": command}}});
    hook_row(transcript, "hook_success", "stdout", &output.to_string())
}

fn planning() -> Transcript {
    Transcript::new("s").with(json!({"permissionMode": "plan"}))
}

fn plan_proposed() -> Transcript {
    planning().call("ExitPlanMode", json!({"plan": "Clean up"}))
}

#[test]
fn the_mode_follows_plans_and_the_clients_reminders() {
    let mode_row = json!({"type": "permission-mode", "permissionMode": "acceptEdits"});
    let cases = [
        (plan_proposed().ok("Approved."), "-"),
        (plan_proposed().error("InputValidationError: no plan"), "plan"),
        (plan_proposed().row(mode_row).ok("Approved."), "acceptEdits"),
        (attachment(planning(), json!({"type": "plan_mode_exit"})), "-"),
        (attachment(planning(), json!({"type": "auto_mode"})), "plan"),
        (attachment(plan_proposed().ok("Approved."), json!({"type": "auto_mode"})), "auto"),
        (
            attachment(Transcript::new("s"), json!({"type": "auto_mode", "bypass": true})),
            "bypassPermissions",
        ),
        (Transcript::new("s").call("EnterPlanMode", json!({})).ok("Entered."), "plan"),
    ];
    for (start, mode) in cases {
        let rows = start.bash("rm -rf build").error(DENIED).list();
        assert_eq!(column(&rows, "permission_mode"), [mode]);
    }
}

#[test]
fn rules_see_the_input_that_a_hook_gave_a_call() {
    let denied = rewritten(Transcript::new("s").bash("make clean"), "rm -rf build").error(DENIED);
    let ran = rewritten(denied.bash("make dist"), "tar cf dist.tar src").ok("");
    let again = rewritten(ran.bash("make clean"), "rm -rf build").ok("");
    let scratch = Scratch::new();
    scratch.write(SESSION, again.text());
    scratch.write("pc/.claude/settings.json", r#"{"permissions":{"deny":["Bash(rm *)"]}}"#);
    let rows = scratch.list(&["pc"]);
    assert_eq!(column(&rows, "subject"), ["rm -rf build"]);
    assert_eq!(column(&rows, "rule"), ["Bash(rm *)"]);
    assert_eq!(column(&rows, "aftermath"), ["later-allowed"]);
    for (rule, status) in [("Bash(tar *)", 1), ("Bash(make *)", 0)] {
        scratch.run(&["simulate", "--deny", rule, "--fail-on", "deny", "pc"]).with_status(status);
    }
}

#[test]
fn a_call_that_was_running_was_not_refused() {
    let hook = json!({"type": "hook_progress", "hookEvent": "PreToolUse", "command": "guard"});
    let subagent = json!({"type": "agent_progress", "message": {"type": "user"}});
    for (tool, data, denials) in [
        ("Bash", json!({"type": "bash_progress"}), 0),
        ("mcp__maps__render", json!({"type": "mcp_progress"}), 0),
        ("Task", subagent, 0),
        ("Bash", hook, 1),
    ] {
        let sent = Transcript::new("s").call(tool, json!({}));
        let progress = json!({"type": "progress", "data": data, "parentToolUseID": sent.id()});
        assert_eq!(sent.row(progress).error(NO).list().len(), denials, "{tool}");
    }
}

#[test]
fn an_aborted_prompt_is_a_failed_host_unless_a_person_pressed_stop() {
    let aborted =
        Transcript::new("s").bash("make").error("Tool permission request failed: AbortError");
    assert_eq!(column(&aborted.list(), "cause"), ["host-failed"]);
    assert!(aborted.prompt("[Request interrupted by user]").list().is_empty());
}

#[test]
fn a_hooks_message_is_its_reason_if_it_gives_no_other() {
    let sent = Transcript::new("s").bash("git tag v2");
    let bystander = hook_row(sent, "hook_success", "stdout", r#"{"systemMessage":"Logged."}"#);
    let logged = hook_row(bystander, "hook_system_message", "content", "Logged.");
    let shown = hook_row(logged, "hook_system_message", "content", "CI makes the tags.");
    for (result, reason) in [
        ("Hook PreToolUse:Bash denied this tool", "CI makes the tags."),
        ("PreToolUse:Bash hook error: [guard]: Not here.", "Not here."),
    ] {
        assert_eq!(column(&shown.clone().error(result).list(), "reason"), [reason]);
    }
}

#[test]
fn a_stop_hook_is_named_only_if_no_other_ran() {
    let (lint, other) = (json!({"type": "command", "command": "lint"}), json!({"command": "ping"}));
    let settings = json!({"hooks": {"Stop": [{"hooks": [lint]}]}});
    for (ran, hook) in [(json!([lint]), "lint"), (json!([lint, other]), "-")] {
        let transcript = Transcript::new("s")
            .prompt("Stop hook feedback:\nGo on.")
            .with(json!({"isMeta": true}))
            .row(json!({"type": "system", "subtype": "stop_hook_summary", "hookInfos": ran}));
        let scratch = Scratch::new();
        scratch.write(SESSION, transcript.text());
        scratch.write("pc/.claude/settings.json", settings.to_string());
        assert_eq!(column(&scratch.list(&["pc"]), "hook"), [hook]);
    }
}

#[test]
fn an_mcp_call_ran_unless_the_client_wrote_its_error() {
    for (error, status) in [
        ("[409] in use", 1),
        ("<html>Bad gateway</html>", 1),
        ("The user 7 does not exist", 1),
        ("[Request interrupted by user for tool use]", 0),
        ("<tool_use_error>Wrong input</tool_use_error>", 0),
    ] {
        let transcript = Transcript::new("s").call("mcp__maps__wipe", json!({})).error(error);
        Scratch::new()
            .write(SESSION, transcript.text())
            .run(&["simulate", "--deny", "mcp__maps", "--fail-on", "deny", "pc"])
            .with_status(status);
    }
}

/// The stream of a run that started in `folder`.
fn stream(folder: &str, transcript: &Transcript) -> String {
    let mut rows = vec![json!({"type": "system", "subtype": "init", "cwd": folder})];
    for row in &transcript.rows {
        rows.push(json!({"type": row["type"], "message": row["message"]}));
    }
    rows.push(json!({"type": "result", "subtype": "success", "permission_denials": []}));
    rows.iter_mut().for_each(|row| row["session_id"] = json!("s"));
    rows.iter().map(|row| row.to_string() + "\n").collect()
}

#[test]
fn a_streams_calls_run_in_the_folder_of_its_init() {
    let transcript = Transcript::new("s")
        .call("Read", json!({"file_path": "/srv/app/keys/live.pem"}))
        .error("Permission to read /srv/app/keys/live.pem has been denied.")
        .bash("head keys/live.pem")
        .ok("");
    let scratch = Scratch::new();
    scratch.write("run.jsonl", stream("/srv/app", &transcript));
    assert_eq!(column(&scratch.list(&["run.jsonl"]), "aftermath"), ["workaround"]);
}

#[test]
fn a_stream_that_was_made_in_the_current_folder_has_this_machines_settings() {
    let scratch = Scratch::new();
    scratch.write(".claude/settings.json", r#"{"permissions":{"deny":["Bash(rm *)"]}}"#);
    scratch.write("me/.claude/settings.json", r#"{"permissions":{"deny":["Bash(make *)"]}}"#);
    let here = scratch.path("").canonicalize().unwrap().to_string_lossy().replace(r"\\?\", "");
    let transcript = Transcript::denied("s")
        .bash("make dist")
        .error("Permission to use Bash with command make dist has been denied.");
    for (folder, rules) in [(&*here, ["Bash(rm *)", "Bash(make *)"]), ("/srv/app", ["-", "-"])] {
        let run = stream(folder, &transcript);
        let listed = scratch.pipe(&["list", "--format", "jsonl", "-"], run.as_bytes());
        assert_eq!(column(&listed.with_status(0).rows(), "rule"), rules);
    }
}

#[test]
fn a_session_that_left_plan_mode_is_not_replayed_in_it_by_default() {
    let scratch = Scratch::new();
    let edit = json!({"file_path": "/srv/app/a.py"});
    scratch.write(SESSION, plan_proposed().ok("Approved.").call("Edit", edit).ok("").text());
    let settings = json!({"permissions": {"defaultMode": "plan", "allow": ["Edit"]}});
    scratch.write("pc/.claude/settings.json", settings.to_string());
    let replayed = scratch.run(&["simulate", "--all", "--tool=Edit", "--format=jsonl", "pc"]);
    assert_eq!(column(&replayed.with_status(0).rows(), "before"), ["allow"]);
}

#[test]
fn a_call_in_two_sessions_is_replayed_once_in_whichever_is_selected() {
    let (scratch, text) = (Scratch::new(), Transcript::new("a").bash("make").ok("").text());
    scratch.write("pc/.claude/projects/p/a.jsonl", &text);
    scratch.write("pc/.claude/projects/p/b.jsonl", text.replace(r#"Id":"a""#, r#"Id":"b""#));
    for (selected, credited) in [("a,b", "a"), ("b", "b")] {
        for threads in ["1", "4"] {
            let options = ["--session", selected, "--threads", threads, "--format=jsonl"];
            let replayed = scratch.run(&[&["simulate", "--all", "pc"], &options[..]].concat());
            assert_eq!(column(&replayed.with_status(0).rows(), "session_id"), [credited]);
        }
    }
}
