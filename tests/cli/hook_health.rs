//! Hooks that failed, the calls that ran all the same, and where reports say so.

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = "pc/.claude/settings.json";
const FAILED: &str = "Failed with non-blocking status code: ";
const DENY: &str =
    r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny"}}"#;

impl Transcript {
    /// Adds a run of the guard `vet` on the last call. `fields` may say otherwise.
    fn hook(self, kind: &str, fields: Value) -> Transcript {
        let mut run = json!({
            "type": kind, "hookEvent": "PreToolUse", "hookName": "PreToolUse:Bash",
            "toolUseID": self.id(), "command": "vet", "durationMs": 10, "exitCode": 0,
        });
        run.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.row(json!({"type": "attachment", "attachment": run}))
    }

    fn crash(self, stderr: &str) -> Transcript {
        let fields = json!({"exitCode": 1, "stderr": format!("{FAILED}{stderr}")});
        self.hook("hook_non_blocking_error", fields)
    }

    fn turn_end(self, hooks: Value, errors: Value) -> Transcript {
        let id = self.id();
        self.row(json!({
            "type": "system", "subtype": "stop_hook_summary", "toolUseID": id,
            "hookInfos": hooks, "hookErrors": errors,
        }))
    }
}

fn home(session: &Transcript) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, session.text());
    scratch
}

fn wipe() -> Transcript {
    Transcript::new("s").bash("rm -rf data")
}

fn guard(matcher: &str, hook: Value) -> String {
    json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]}}).to_string()
}

/// These fields of each hook's row in `rules`, with blanks between.
fn hooks(scratch: &Scratch, inputs: &[&str], keys: &[&str]) -> Vec<String> {
    let rows = scratch.run(&[&["rules", "--format", "jsonl"], inputs].concat()).rows();
    let hooks = rows.chunks(1).filter(|row| row[0]["kind"] == "hook");
    let cells = hooks.map(|row| Vec::from_iter(keys.iter().flat_map(|key| column(row, key))));
    cells.map(|cells| cells.join(" ")).collect()
}

fn headline(scratch: &Scratch, args: &[&str]) -> String {
    let report = scratch.run(&[&["report", "--format", "json"], args].concat()).stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    report["headline"].as_str().unwrap().split(", on ").next().unwrap().to_owned()
}

#[test]
fn each_kind_of_failure_leaves_its_call_unguarded() {
    let (error, success) = ("hook_non_blocking_error", "hook_success");
    let invalid = "Hook JSON output validation failed — no\n\nExpected schema:\n{}";
    for (kind, fields, expected) in [
        (error, json!({"exitCode": 127, "stderr": format!("{FAILED}gone")}), "not-found gone"),
        (error, json!({"exitCode": 126}), "not-executable -"),
        (error, json!({"exitCode": 3, "stderr": format!("{FAILED}No stderr output")}), "crash -"),
        (error, json!({"stderr": invalid}), "bad-output Hook JSON output validation failed — no"),
        ("hook_cancelled", json!({"timedOut": true}), "timeout -"),
        ("hook_cancelled", json!({}), "timeout -"),
        (success, json!({"stdout": format!("Hi\n{DENY}")}), &format!("lost-decision Hi {DENY}")),
        (success, json!({"stderr": DENY}), &format!("lost-decision {DENY}")),
    ] {
        // The client may write the hook's row after the result.
        let in_order = wipe().hook(kind, fields.clone()).ok("");
        for session in [in_order, wipe().ok("").hook(kind, fields)] {
            let scratch = home(&session);
            let keys = ["rule", "failures", "unguarded", "failure", "error"];
            assert_eq!(hooks(&scratch, &["pc"], &keys), [format!("vet 1 1 {expected}")]);
            assert_eq!(headline(&scratch, &["pc"]), "No denials, but 1 call ran unguarded");
        }
    }
}

#[test]
fn a_run_that_went_well_or_that_a_person_cut_short_is_no_failure() {
    let context = json!({"hookEvent": "SessionStart", "stdout": format!("Print {DENY} to refuse")});
    let session = wipe()
        .hook("hook_success", json!({"stdout": DENY.replace("deny", "ask")}))
        .hook("hook_cancelled", json!({"timedOut": false}))
        .ok("")
        .hook("hook_success", context)
        .bash("ls")
        .hook("hook_cancelled", json!({}));
    let scratch = home(&session);
    let keys = ["event", "failures", "timed_runs", "time_ms"];
    assert_eq!(hooks(&scratch, &["pc"], &keys), ["PreToolUse - 3 30", "SessionStart 0 1 10"]);
    assert_eq!(headline(&scratch, &["pc"]), "No denials");
}

#[test]
fn a_call_that_was_stopped_anyway_is_not_unguarded() {
    for session in [wipe().crash("oops").error(NO), wipe().error(NO).crash("oops")] {
        let expected = "1 call denied in 1 session; 1 hook failed";
        assert_eq!(headline(&home(&session), &["pc"]), expected);
    }
}

#[test]
fn a_fork_repeats_no_run_and_options_select_runs() {
    let session = wipe().crash("oops").ok("").bash("ls").crash("oops").ok("");
    let scratch = home(&session);
    let fork = session.text().replace(r#""sessionId":"s""#, r#""sessionId":"fork""#);
    scratch.write("pc/.claude/projects/-srv-app/fork.jsonl", fork);
    assert_eq!(hooks(&scratch, &["pc"], &["failures", "unguarded", "time_ms"]), ["2 2 20"]);
    assert_eq!(headline(&scratch, &["pc", "--grep", "rm"]), "No denials, but 1 call ran unguarded");
    assert_eq!(headline(&scratch, &["pc", "--tool", "Read"]), "No denials");
}

#[test]
fn a_turns_summary_counts_each_run_once_and_blames_only_a_lone_hook() {
    let both = json!([{"command": "vet", "durationMs": 10}, {"command": "ring", "durationMs": 5}]);
    let crash = format!("{FAILED}oops");
    let own_row = json!({"hookEvent": "Stop", "exitCode": 1, "stderr": crash});
    let session = Transcript::new("s")
        .hook("hook_non_blocking_error", own_row)
        .turn_end(both.clone(), json!([crash]))
        .turn_end(json!([{"command": "vet"}]), json!([crash]))
        .turn_end(both, json!(["JSON validation failed", "Run the tests first."]));
    let keys = ["rule", "failures", "failure", "timed_runs", "time_ms"];
    let expected = ["vet 2 crash 2 20", "- 1 bad-output - -", "ring - - 2 10"];
    assert_eq!(hooks(&home(&session), &["pc"], &keys), expected);
    assert_eq!(headline(&home(&session), &["pc"]), "No denials");
    let session = session.turn_end(json!([{"command": "vet"}]), json!([crash]));
    assert_eq!(headline(&home(&session), &["pc"]), "No denials, but 1 hook keeps failing");
}

#[test]
fn a_goal_that_a_person_typed_is_no_name_of_a_hook() {
    let goal =
        json!([{"command": "Sell the firm", "promptText": "Sell the firm", "durationMs": 9}]);
    let scratch = home(&Transcript::new("s").turn_end(goal, json!(["JSON validation failed"])));
    assert_eq!(hooks(&scratch, &["pc"], &["rule", "failure"]), ["(a prompt) bad-output"]);
}

#[test]
fn rules_lists_the_hooks_of_every_event_and_calls_none_healthy_for_its_silence() {
    let start = json!({"type": "hook_progress", "hookEvent": "PostToolUse", "command": "tidy"});
    let session = wipe().row(json!({"type": "progress", "data": start})).ok("");
    let scratch = Scratch::new();
    scratch.write(SESSION, session.text().replace("2.1.200", "2.1.60"));
    let ring = json!([{"hooks": [{"type": "command", "command": "ring"}]}]);
    scratch.write(SETTINGS, json!({"hooks": {"Notification": ring}}).to_string());
    let expected = ["ring Notification userSettings -", "tidy PostToolUse - -"];
    assert_eq!(hooks(&scratch, &["pc"], &["rule", "event", "source", "failures"]), expected);
    let report = scratch.run(&["rules", "pc", "--format", "markdown"]).stdout;
    assert!(report.contains("0 of 1 rules and hooks") && report.contains("older than"), "{report}");
}

#[test]
fn a_status_message_stands_for_its_command() {
    let scratch = home(&wipe().crash("oops").ok(""));
    let hook = json!({"type": "command", "command": "/opt/fence", "statusMessage": "vet"});
    scratch.write(SETTINGS, guard("Bash", hook));
    assert_eq!(hooks(&scratch, &["pc"], &["rule", "failures"]), ["/opt/fence 1"]);
}

#[test]
fn a_guard_on_bash_alone_is_flawed_once_powershell_is_used() {
    let hook = json!({"type": "command", "command": "vet"});
    for (tool, matcher, is_flawed) in [
        ("PowerShell", "Bash", true),
        ("PowerShell", "Bash|PowerShell", false),
        ("PowerShell", "Write", false),
        ("Bash", "Bash", false),
    ] {
        let scratch = home(&Transcript::new("s").call(tool, json!({"command": "dir"})).ok(""));
        scratch.write(SETTINGS, guard(matcher, hook.clone()));
        let flaw = hooks(&scratch, &["pc"], &["flaw"]).concat();
        assert_eq!(flaw.contains("never saw 1 PowerShell call"), is_flawed, "{matcher}: {flaw}");
    }
}

#[test]
fn an_error_is_masked_with_what_its_call_shows_to_be_secret() {
    let session = Transcript::new("s").bash("mysql -u app -pWalnut-Kettle-71 shop");
    let scratch = home(&session.crash("cannot parse Walnut-Kettle-71").ok(""));
    for command in ["report", "rules"] {
        for format in ["json", "html"] {
            let report = scratch.run(&[command, "pc", "--format", format]).stdout;
            assert!(!report.contains("Kettle"), "{report}");
        }
    }
    assert!(hooks(&scratch, &["pc"], &["error"])[0].starts_with("cannot parse"));
    let shown = hooks(&scratch, &["pc", "--no-redact"], &["error"]);
    assert_eq!(shown, ["cannot parse Walnut-Kettle-71"]);
}

#[test]
fn each_format_opens_with_the_guards_that_did_not_hold() {
    let scratch = home(&Transcript::denied("s").bash("shred data").crash("oops").ok(""));
    for (format, later) in [("table", "deny-rule"), ("markdown", "deny-rule"), ("html", "Per 1,0")]
    {
        let report = scratch.run(&["pc", "--format", format]).stdout;
        let report = report.rsplit("</style>").next().unwrap();
        assert!(report.find("shred data").unwrap() < report.find(later).unwrap(), "{report}");
    }
    let summary = scratch.run(&["pc", "--format", "html", "--summary"]).stdout;
    assert!(summary.contains("Calls that ran unguarded") && !summary.contains("shred"));
}

#[test]
fn no_denials_is_not_all_that_is_said_of_dead_rules() {
    let scratch = home(&wipe().ok(""));
    let hook = json!({"type": "command", "command": "vet", "timeout": "9"});
    for settings in [guard("Bash", hook), r#"{"permissions": {"deny": ["Bash"],}}"#.to_owned()] {
        scratch.write(SETTINGS, settings);
        for command in ["report", "list"] {
            let report = scratch.run(&[command, "pc"]).stdout;
            assert!(report.starts_with("No denials, but Claude Code skips 1 settings"), "{report}");
        }
    }
}

#[test]
fn findings_and_an_audit_name_a_projects_dead_rules_in_the_headline() {
    let scratch = Scratch::new();
    scratch.write("pc/home/dev/.claude/projects/-srv-app/s.jsonl", wipe().ok("").text());
    scratch.write("pc/srv/app/.claude/settings.json", r#"{"sandbox": true}"#);
    scratch.run(&["collect", "-o", "up.jsonl", "pc"]).with_status(0);
    for args in [&["up.jsonl"][..], &["audit", "--ledger", "l.db", "pc"]] {
        let report = scratch.run(&[args, &["--format", "markdown"]].concat()).stdout;
        assert!(report.lines().next().unwrap().contains("skips 1 settings file"), "{report}");
    }
}

fn stream(ending: &str) -> String {
    let call = json!({"type": "tool_use", "id": "toolu_s_1", "name": "Bash", "input": {}});
    let result = json!({"type": "tool_result", "tool_use_id": "toolu_s_1", "content": ""});
    let response = |id: &str, outcome: &str, code: u8| {
        json!({
            "type": "system", "subtype": "hook_response", "hook_id": id, "outcome": outcome,
            "hook_name": "PreToolUse:Bash", "hook_event": "PreToolUse", "exit_code": code,
        })
    };
    let messages = [
        json!({"type": "system", "subtype": "init", "cwd": "/srv/app"}),
        json!({"type": "assistant", "message": {"content": [call]}}),
        response("a", "success", 0),
        response("b", "error", 127),
        json!({"type": "user", "message": {"content": [result]}}),
        response("c", "error", 2),
        json!({"type": "result", "subtype": ending, "permission_denials": []}),
    ];
    let lines = messages.map(|mut message| {
        message["session_id"] = "s".into();
        format!("{message}\n")
    });
    lines.concat()
}

fn telemetry() -> String {
    let attributes = [
        ("event.name", "hook_execution_complete"),
        ("session.id", "s"),
        ("hook_event", "PreToolUse"),
        ("num_non_blocking_error", "2"),
        ("total_duration_ms", "70"),
    ]
    .map(|(key, value)| json!({"key": key, "value": {"stringValue": value}}));
    let records = json!([{"logRecords": [{"attributes": attributes}]}]);
    json!({"resourceLogs": [{"scopeLogs": records}]}).to_string()
}

#[test]
fn a_stream_and_telemetry_tell_only_what_no_better_channel_does() {
    let scratch = home(&wipe().crash("oops").ok(""));
    scratch.write("out.jsonl", stream("success")).write("otlp.json", telemetry());
    let keys = ["rule", "failures", "failure", "unguarded", "time_ms"];
    assert_eq!(hooks(&scratch, &["otlp.json"], &keys), ["- 2 - - 70"]);
    assert_eq!(hooks(&scratch, &["otlp.json", "out.jsonl"], &keys), ["- 1 not-found 1 70"]);
    assert_eq!(hooks(&scratch, &["otlp.json", "out.jsonl", "pc"], &keys), ["vet 1 crash 1 10"]);
}

#[test]
fn a_stream_that_ended_in_an_error_says_so() {
    for (ending, words) in [("error_max_turns", "limit of turns"), ("error_new", "met an error")] {
        let report = Scratch::new().write("out.jsonl", stream(ending)).run(&["out.jsonl"]).stdout;
        assert!(report.contains("A run ended early") && report.contains(words), "{report}");
    }
}
