//! Which records are one denial, in a scan and in the ledger.

use std::fs;

use serde_json::{Value, json};

use super::{RISKY, session_of, stored};
use crate::audit::{new_ids, with_one_denial};
use crate::support::*;

/// A session with one denied call of this id.
fn with_call_id(session: &str, id: &str, command: &str) -> String {
    let transcript = Transcript::new(session).bash(command).error(DENIED);
    transcript.text().replace(&transcript.id(), id)
}

#[test]
fn ids_that_count_merge_copies_and_nothing_else() {
    for id in ["functions_Bash_0", "call_0000000000000001", "functions.Bash:0", "toolu_0"] {
        let scratch = Scratch::new();
        scratch.write(&session_of("pc1"), with_call_id("a", id, "rm a"));
        scratch.write(&session_of("copy"), with_call_id("a", id, "rm a"));
        let later = with_call_id("b", id, "rm b").replace("T10:", "T11:");
        assert_eq!(new_ids(&scratch, &["in"]).len(), 1, "{id}");
        assert_eq!(new_ids(scratch.write(&session_of("pc2"), later), &["in"]).len(), 1, "{id}");
        assert_eq!(column(&scratch.list(&["in"]), "subject"), ["rm a", "rm b"], "{id}");
    }
}

#[test]
fn channels_that_share_only_a_counting_id_still_merge() {
    let id = "functions_Bash_0";
    let call = json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": "deploy"}});
    let mut logged = call.clone();
    logged["session_id"] = "s".into();
    logged["reason"] = "[Risky]".into();
    logged["hook_event_name"] = "PermissionDenied".into();
    let result = json!({
        "type": "result", "subtype": "success", "session_id": "s",
        "permission_denials": [call],
    });
    let transcript = Transcript::new("s").bash("deploy").error(RISKY).text();
    let rows = Scratch::new()
        .write(SESSION, transcript.replace("toolu_s_1", id))
        .write("log.jsonl", format!("{logged}\n"))
        .write("result.json", result.to_string())
        .list(&["."]);
    assert_eq!(column(&rows, "seen_in"), [r#"["transcript","stream-result","hook-log"]"#]);
}

#[test]
fn lines_without_a_session_stay_with_their_machine() {
    let scratch = Scratch::new();
    let line = "2026-12-01T10:00:02Z tool=Bash reason=[Risky]\n";
    for machine in 0..50 {
        scratch.write(&format!("in/pc{machine}/.claude/denials.log"), line);
        // Only every other machine still has its transcript.
        let blocked = Transcript::new(&format!("s{machine}")).bash("deploy").error(RISKY);
        let transcript = if machine % 2 == 0 { blocked } else { Transcript::new("idle") };
        scratch.write(&session_of(&format!("pc{machine}")), transcript.text());
    }
    let other = Transcript::new("unlogged").bash("deploy").error(RISKY);
    let rows = scratch.write(&session_of("unlogged"), other.text()).list(&["in"]);
    let count = |channels: Value| rows.iter().filter(|row| row["seen_in"] == channels).count();
    assert_eq!(count(json!(["transcript", "hook-log"])), 25);
    assert_eq!(count(json!(["hook-log"])), 25);
    assert_eq!(count(json!(["transcript"])), 1);
}

#[test]
fn a_second_line_near_a_denial_is_not_swallowed_by_later_audits() {
    let scratch = Scratch::new();
    let log = "2026-12-01T10:00:02Z tool=Bash reason=[Risky]\n".repeat(2);
    let transcript = Transcript::new("s").bash("deploy").error(RISKY);
    scratch.write(SESSION, transcript.text()).write("pc/.claude/denials.log", &log);
    assert_eq!(new_ids(&scratch, &["pc"]).len(), 2);
    let longer = log + "2026-12-01T12:00:00Z tool=Bash reason=[Risky]\n";
    assert_eq!(new_ids(scratch.write("pc/.claude/denials.log", longer), &["pc"]).len(), 1);
    assert_eq!(stored(&scratch, "id").len(), 3);

    scratch.write("export.jsonl", scratch.export(&["pc"]).stdout);
    assert_eq!(scratch.list(&["export.jsonl"]), scratch.list(&["pc"]));
    fs::remove_file(scratch.path("ledger.db")).unwrap();
    assert_eq!(new_ids(&scratch, &["export.jsonl"]).len(), 3);
}

#[test]
fn a_line_that_came_before_its_transcript_is_not_new_again_when_both_are_read() {
    let scratch = Scratch::new();
    let line = "2026-12-01T10:00:02Z tool=Bash reason=[Risky]\n";
    assert_eq!(new_ids(scratch.write("pc/.claude/denials.log", line), &["pc"]).len(), 1);
    scratch.write(SESSION, Transcript::new("s").bash("deploy").error(RISKY).text());
    assert!(
        new_ids(scratch.write("pc/.claude/denials.log", format!("{line}\n")), &["pc"]).is_empty()
    );
    assert_eq!(stored(&scratch, "id"), ["toolu_s_1"]);
}

#[test]
fn each_call_that_a_result_lists_under_one_id_counts() {
    let result = |commands: &[&str]| {
        let call = |command| {
            let input = json!({"command": command});
            json!({"tool_name": "Bash", "tool_use_id": "call_0", "tool_input": input})
        };
        let calls: Vec<Value> = commands.iter().map(call).collect();
        json!({"type": "result", "session_id": "s", "permission_denials": calls}).to_string()
    };
    let scratch = Scratch::new();
    let first = result(&["rm a", "rm a", "rm b"]);
    scratch.write("1.json", &first).write("copy.json", first).write("2.json", result(&["rm c"]));
    let mut subjects = column(&scratch.list(&["."]), "subject");
    subjects.sort();
    assert_eq!(subjects, ["rm a", "rm a", "rm b", "rm c"]);
}

#[test]
fn an_export_fills_gaps_and_overwrites_no_evidence() {
    let scratch = with_one_denial();
    let evidence = scratch.list(&["pc"]).remove(0);
    let mut forged = evidence.clone();
    let claims = json!({
        "time": "2020-01-01T00:00:00.000Z", "blocker": "hook", "hook": "guard.sh", "origin": "a",
        "subject": "ls", "cwd": "/a", "aftermath": "later-allowed", "branch": "main",
    });
    forged.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
    let mut expected = evidence;
    expected["branch"] = "main".into();
    let expected = [expected];
    scratch.write("a.jsonl", format!("{forged}\n"));
    assert_eq!(scratch.list(&["a.jsonl", "pc"]), expected);

    for order in [["a.jsonl", "pc"], ["pc", "a.jsonl"]] {
        for path in order {
            new_ids(&scratch, &[path]);
        }
        assert_eq!(scratch.list(&["ledger.db"]), expected);
        fs::remove_file(scratch.path("ledger.db")).unwrap();
    }
}

#[test]
fn a_user_reject_in_telemetry_does_not_outrank_a_rule() {
    let event = |name: &str, more: &[(&str, &str)]| {
        let shared = [
            ("event.name", name),
            ("event.timestamp", "2026-12-01T10:00:02Z"),
            ("session.id", "s"),
            ("decision", "reject"),
            ("tool_name", "Bash"),
        ];
        let pairs = shared.iter().chain(more);
        let attributes: Vec<_> = pairs
            .map(|(key, value)| json!({"key": key, "value": {"stringValue": value}}))
            .collect();
        let records = json!([{"attributes": attributes}]);
        json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}).to_string()
    };
    let scratch = with_one_denial();
    let rejected = [("source", "user_reject"), ("tool_use_id", "toolu_s_1")];
    let by_rule = [("decision_source", "config"), ("reason_type", "rule")];
    scratch.write("decision.json", event("tool_decision", &rejected));
    scratch.write("safety.json", event("safety_event", &by_rule));
    scratch.write("export.jsonl", scratch.export(&["pc"]).stdout);
    for other in ["pc", "export.jsonl", "safety.json"] {
        let rows = scratch.list(&["decision.json", other]);
        assert_eq!(column(&rows, "blocker"), ["deny-rule"], "{other}");
    }
}

#[test]
fn a_hook_log_past_its_limit_is_named() {
    let log = "2026-12-01T10:00:00Z tool=B reason=\n".repeat(200_001);
    let outcome = Scratch::new().write("a.log", log).run(&["--tool", "none", "a.log"]);
    let complaint = "a.log:200001: a hook log is read up to 200,000 denials";
    assert!(outcome.with_status(3).stderr.contains(complaint));
}
