//! Who stopped each call.

use serde_json::{Value, json};

use crate::support::*;

fn only(transcript: Transcript) -> Value {
    let mut rows = transcript.list();
    assert_eq!(rows.len(), 1, "{rows:?}");
    rows.remove(0)
}

fn failing(text: &str) -> Transcript {
    Transcript::new("s").bash("make").error(text)
}

#[test]
fn the_sample_laptop_has_every_blocker() {
    let rows = Scratch::new().list(&["--root", &sample("laptop"), &sample("laptop")]);
    let keys = [
        "blocker",
        "basis",
        "tool",
        "subject",
        "cause",
        "reason",
        "rule",
        "rule_source",
        "hook",
        "aftermath",
        "agent_type",
    ];
    let lines: Vec<String> =
        rows.chunks(1).map(|row| keys.map(|key| column(row, key).remove(0)).join(" | ")).collect();
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn fields_go_before_wording() {
    let decision = json!({"decision": "reject", "source": "hook", "reasonCode": "hook:PreToolUse"});
    let row = only(
        failing(DENIED)
            .with(json!({"toolDenialKind": "permission-rule", "permissionDecision": decision})),
    );
    assert_eq!(
        [&row["blocker"], &row["basis"], &row["hook_event"]],
        ["hook", "fields", "PreToolUse"]
    );
}

#[test]
fn a_new_wording_is_unknown_and_counts() {
    let by_shape = failing("Computer says no.");
    let by_fields = by_shape.clone().with(json!({"toolDenialKind": "permission-rule"}));
    for (transcript, basis) in [(by_shape, "shape"), (by_fields, "fields")] {
        Scratch::new()
            .write(SESSION, transcript.text())
            .run(&["--fail-on", "any", "pc"])
            .with_status(1);
        let row = only(transcript);
        assert_eq!([&row["blocker"], &row["basis"]], ["unknown", basis]);
    }
}

#[test]
fn failures_and_interrupts_are_not_denials() {
    let transcript = failing(&format!("Exit code 1\n{DENIED}"))
        .bash("cat log")
        .ok(DENIED)
        .call("mcp__db__query", json!({}))
        .error("403: this action requires manual approval")
        .call("Read", json!({"file_path": "/srv"}))
        .error("EISDIR: illegal operation on a directory, read")
        .bash("ls x")
        .error("ls: no such file")
        .with(json!({"version": "1.0.80"}))
        .bash("sleep 99")
        .error(NO)
        .prompt("[Request interrupted by user for tool use]")
        .with(json!({"interruptedMessageId": "m"}))
        .bash("sleep 98")
        .error(NO)
        .with(json!({"toolCallEnded": "stopped_during_run"}));
    assert_eq!(transcript.list(), [] as [Value; 0]);
}

#[test]
fn an_unlisted_failure_is_no_denial_unless_it_sounds_like_a_guard() {
    let blockers = |text| column(&failing(text).list(), "blocker");
    assert!(blockers("Failed to start the shell in /srv/policy").is_empty());
    assert_eq!(blockers("Failed to pass lint. Fix it before you commit."), ["unknown"]);
    let marked = failing("Failed to pass lint.").with(json!({"toolDenialKind": "permission-rule"}));
    assert_eq!(only(marked)["blocker"], "unknown");
}

#[test]
fn an_mcp_tool_is_denied_by_the_client_and_not_by_its_own_error() {
    let query = |text| Transcript::new("s").call("mcp__db__query", json!({})).error(text);
    assert!(query("User denied access to the ledger").list().is_empty());
    assert!(query(DENIED).list().is_empty());
    let refused = query("Permission to use mcp__db__query has been denied.");
    assert_eq!(only(refused)["blocker"], "deny-rule");
}

#[test]
fn a_rule_that_the_message_names_is_recorded() {
    let row = only(failing(
        "rg on 'etc' would read 'etc', which the deny rule Read(./etc/a (1).pem) covers; only you \
         can approve running it anyway.",
    ));
    assert_eq!(
        [&row["blocker"], &row["rule"], &row["rule_basis"]],
        ["unanswered-prompt", "Read(./etc/a (1).pem)", "recorded"]
    );
}

#[test]
fn a_persons_reason_is_read_from_the_terminal_and_the_editor() {
    for lead in [
        "To tell you how to proceed, the user said:\n",
        "The user provided the following reason for the rejection:  ",
    ] {
        assert_eq!(only(failing(&format!("{NO} {lead}use just")))["reason"], "use just");
    }
}

#[test]
fn a_tool_decision_alone_names_no_person() {
    let blocker = |name: &str, more: &[(&str, &str)]| {
        let common = [("event.name", name), ("decision", "reject"), ("tool_name", "Bash")];
        let attributes: Vec<Value> = (common.iter().chain(more))
            .map(|(key, value)| json!({"key": key, "value": {"stringValue": value}}))
            .collect();
        let scope = json!({"logRecords": [{"attributes": attributes}]});
        let logs = json!({"resourceLogs": [{"scopeLogs": [scope]}]});
        column(&Scratch::new().write("otlp.json", logs.to_string()).list(&["otlp.json"]), "blocker")
    };
    assert_eq!(blocker("tool_decision", &[("source", "user_reject")]), ["unknown"]);
    let source = ("decision_source", "user_reject");
    assert_eq!(blocker("safety_event", &[source]), ["user-rejected"]);
    assert_eq!(blocker("safety_event", &[source, ("reason_type", "rule")]), ["deny-rule"]);
}

#[test]
fn a_missing_tool_is_a_denial_only_where_a_rule_removes_it() {
    let transcript = Transcript::new("s")
        .call("WebSearch", json!({"query": "q"}))
        .error("<tool_use_error>Error: No such tool available: WebSearch</tool_use_error>");
    let scratch = Scratch::new();
    assert!(scratch.write(SESSION, transcript.text()).list(&["pc"]).is_empty());
    let rows = scratch
        .write("pc/.claude/settings.json", r#"{"permissions":{"deny":["WebSearch"]}}"#)
        .list(&["pc"]);
    assert_eq!(
        [&rows[0]["blocker"], &rows[0]["basis"], &rows[0]["rule"]],
        ["deny-rule", "settings", "WebSearch"]
    );
}

#[test]
fn a_hook_is_named_from_its_message_its_rows_or_settings() {
    let row = only(failing("PreToolUse:Bash hook error: [test [a]: b]: [policy]: no\n"));
    assert_eq!([&row["hook"], &row["reason"]], ["test [a]: b", "[policy]: no"]);

    let announce = |transcript: Transcript, command: &str| {
        let data = json!({"type": "hook_progress", "hookEvent": "PreToolUse", "command": command});
        transcript.row(json!({"type": "progress", "data": data, "toolUseID": "toolu_s_1"}))
    };
    let nameless = "Hook PreToolUse:Bash denied this tool";
    let one = announce(Transcript::new("s").bash("make"), "guard.sh");
    assert_eq!(only(one.clone().error(nameless))["hook"], "guard.sh");
    assert_eq!(only(announce(one, "other.sh").error(nameless))["hook"], Value::Null);

    let hooks = json!([{"type": "command", "command": "only.sh"}]);
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": hooks}]}});
    let scratch = Scratch::new();
    scratch
        .write(SESSION, failing(nameless).text())
        .write("pc/.claude/settings.json", settings.to_string());
    assert_eq!(column(&scratch.list(&["pc"]), "hook"), ["only.sh"]);
}

#[test]
fn a_crashed_hook_is_told_from_a_policy() {
    let crash =
        "PreToolUse:Bash hook error: [python3 /h/guard.py]: python3: can't open file '/h/guard.py'";
    assert_eq!(only(failing(crash))["cause"], "broken-hook");
    let timeout =
        r#"PreToolUse:Bash hook error: [guard]: timed out; blocking because onFailure is "block""#;
    assert_eq!(only(failing(timeout))["cause"], "broken-hook");
    assert_eq!(
        only(failing("PreToolUse:Bash hook error: [/h/guard.py]: ticket not found"))["cause"],
        Value::Null
    );
}

#[test]
fn a_blocked_prompt_is_listed_without_its_text() {
    let content = "UserPromptSubmit operation blocked by hook:\n[scan.sh]: Refused: my key is \
                   hunter2\n\nOriginal prompt: my key is hunter2";
    let scratch = Scratch::new();
    scratch.write(
        SESSION,
        Transcript::new("s").row(json!({"type": "system", "content": content})).text(),
    );
    let export = scratch.export(&["--no-redact", "pc"]);
    assert!(!export.stdout.contains("hunter2"));
    assert_eq!(
        [&export.rows()[0]["hook"], &export.rows()[0]["hook_event"]],
        ["scan.sh", "UserPromptSubmit"]
    );
}

#[test]
fn a_call_is_joined_wherever_it_is() {
    let mut far = Transcript::new("s").bash("rm -rf build");
    let result = far.clone().error(DENIED).rows.pop().unwrap();
    for _ in 0..40 {
        far = far.bash("ls").ok(&"x".repeat(50_000));
    }
    assert_eq!(only(far.row(result))["subject"], "rm -rf build");

    let mut reversed = Transcript::denied("s");
    reversed.rows.swap(1, 2);
    assert_eq!(only(reversed)["subject"], "rm -rf build");
}

#[test]
fn copies_count_once_and_the_earliest_wins() {
    let original = Transcript::denied("s");
    let resumed = original
        .clone()
        .with(json!({"sessionId": "a", "timestamp": "2026-12-02T00:00:00Z"}))
        .bash("ls")
        .ok("");
    let wrap = |row: &Value| {
        let data = json!({"type": "agent_progress", "agentId": "a1", "message": row});
        json!({"type": "progress", "data": data})
    };
    let parent =
        original.rows.iter().fold(Transcript::new("z"), |parent, row| parent.row(wrap(row)));
    let scratch = Scratch::new();
    scratch.write("pc/.claude/projects/p/z.jsonl", parent.text());
    assert_eq!(column(&scratch.list(&["pc"]), "agent_id"), ["a1"]);
    let rows = scratch
        .write(SESSION, original.text().repeat(2))
        .write("pc/.claude/projects/p/a.jsonl", resumed.text())
        .list(&["pc"]);
    assert_eq!((rows.len(), &rows[0]["session_id"], &rows[0]["line"]), (1, &json!("s"), &json!(3)));
}

#[test]
fn a_gateways_repeating_ids_do_not_merge_denials() {
    let text = Transcript::denied("s")
        .bash("rm -rf dist")
        .error(DENIED)
        .text()
        .replace("toolu_s_1", "call_0")
        .replace("toolu_s_2", "call_0");
    let rows = Scratch::new().write(SESSION, text).list(&["pc"]);
    assert_eq!(column(&rows, "subject"), ["rm -rf build", "rm -rf dist"]);
    assert_eq!(column(&rows, "id"), ["s-row-2", "s-row-4"]);
}

#[test]
fn auto_mode_pauses_at_three_in_a_row_or_twenty_in_all() {
    let block = |transcript: Transcript| {
        transcript
            .bash("deploy")
            .error("Permission for this action has been denied. Reason: [Risky].")
    };
    let paused = |transcript: Transcript| {
        column(&transcript.list(), "cause").iter().position(|cause| cause == "auto-mode-pause")
    };
    assert_eq!(paused((0..3).fold(Transcript::new("s"), |it, _| block(it))), Some(2));
    assert_eq!(
        paused((0..21).fold(Transcript::new("s"), |it, _| block(it).bash("ls").ok(""))),
        Some(19)
    );
}
