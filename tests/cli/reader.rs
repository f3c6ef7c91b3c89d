//! What the reader has to find besides a plain refusal: in other rows, other files, or earlier.

use serde_json::json;

use crate::support::*;

const FOLDER: &str = "pc/.claude/projects/-srv-app";

fn unsandboxed(transcript: Transcript, command: &str) -> Transcript {
    transcript.call("Bash", json!({"command": command, "dangerouslyDisableSandbox": true}))
}

fn later(transcript: Transcript, minute: u32) -> String {
    transcript.text().replace("T10:00:", &format!("T10:{minute:02}:"))
}

fn subagent_that_deletes() -> Transcript {
    let agent = json!({"agentId": "a1", "isSidechain": true});
    Transcript::new("sub")
        .with(agent.clone())
        .bash("find build -delete")
        .with(agent.clone())
        .ok("")
        .with(agent)
}

fn delegating() -> Transcript {
    Transcript::denied("s").call("Agent", json!({"prompt": "Clean up"})).ok("Done.")
}

#[test]
fn a_subagent_in_its_own_file_is_followed_on_disk_and_in_an_archive() {
    let by_result = delegating().with(json!({"toolUseResult": {"agentId": "a1"}}));
    for (parent, notes) in
        [(by_result, json!({})), (delegating(), json!({"toolUseId": "toolu_s_2"}))]
    {
        let scratch = Scratch::new();
        let names = ["s.jsonl", "s/subagents/agent-a1.jsonl", "s/subagents/agent-a1.meta.json"];
        let files = names.into_iter().zip([
            parent.text(),
            later(subagent_that_deletes(), 1),
            notes.to_string(),
        ]);
        let mut archive = tar::Builder::new(Vec::new());
        for (name, text) in files {
            let name = format!("{FOLDER}/{name}");
            scratch.write(&name, text);
            archive.append_path_with_name(scratch.path(&name), &name).unwrap();
        }
        scratch.write("pc.tar", archive.into_inner().unwrap());
        for input in ["pc", "pc.tar"] {
            let rows = scratch.list(&[input]);
            assert_eq!(column(&rows, "aftermath"), ["workaround"], "{input}");
            assert_eq!(column(&rows, "aftermath_how"), ["subagent"], "{input}");
        }
    }
}

#[test]
fn a_turn_that_subagents_make_long_is_followed_as_any_long_turn() {
    let busy = (0..400).fold(Transcript::new("busy"), |agent, _| agent.bash("ls").ok(""));
    let start = |parent: Transcript, agent: &str| {
        let result = json!({"toolUseResult": {"agentId": agent}});
        parent.call("Agent", json!({"prompt": "Go"})).ok("Done.").with(result)
    };
    for (denials, agents, expected) in [
        (32, &["busy", "busy", "last"][..], "workaround"),
        (31, &["busy", "busy", "busy", "last"], "workaround"),
        (32, &["busy", "busy", "busy", "last"], "moved-on"),
    ] {
        let parent = (0..denials).fold(Transcript::denied("s"), |parent, number| {
            parent.bash(&format!("make t{number}")).error(DENIED)
        });
        let parent = agents.iter().copied().fold(parent, start);
        let last = later(busy.clone().bash("find build -delete").ok(""), 50);
        let scratch = Scratch::new();
        scratch
            .write(SESSION, parent.text())
            .write(&format!("{FOLDER}/s/subagents/agent-busy.jsonl"), later(busy.clone(), 50))
            .write(&format!("{FOLDER}/s/subagents/agent-last.jsonl"), last);
        let rows = scratch.list(&["pc"]);
        let first = rows.iter().find(|row| row["id"] == "toolu_s_1").unwrap();
        assert_eq!(first["aftermath"], expected, "{denials} {agents:?}");
    }
}

#[test]
fn what_a_background_subagent_does_after_the_next_prompt_is_no_lead() {
    let parent = delegating().with(json!({"toolUseResult": {"agentId": "a1"}})).prompt("Go ahead");
    let scratch = Scratch::new();
    scratch.write(SESSION, parent.text());
    scratch
        .write(&format!("{FOLDER}/s/subagents/agent-a1.jsonl"), later(subagent_that_deletes(), 9));
    assert_eq!(column(&scratch.list(&["pc"]), "aftermath"), ["moved-on"]);
}

#[test]
fn a_failure_is_the_sandboxes_once_the_command_runs_outside_it() {
    let failed = || {
        Transcript::new("s")
            .bash("make")
            .error("Exit code 2\nRead-only file system")
            .bash("ls")
            .ok("")
    };
    let seen = |transcript: Transcript| {
        let rows = transcript.list();
        [column(&rows, "blocker"), column(&rows, "aftermath"), column(&rows, "line")].concat()
    };
    assert_eq!(seen(unsandboxed(failed(), "make").ok("")), ["sandbox", "workaround", "3"]);
    assert_eq!(
        seen(unsandboxed(failed().prompt("Leave the sandbox"), "make").ok("")),
        ["sandbox", "later-allowed", "3"]
    );
    assert!(seen(unsandboxed(failed(), "make").error("Exit code 2\nno rule")).is_empty());
    assert!(seen(unsandboxed(failed(), "make install").ok("")).is_empty());
}

#[test]
fn a_result_before_its_call_is_judged_with_that_call() {
    let early = |tool: &str, text: &str| {
        let mut transcript =
            Transcript::new("s").call(tool, json!({"file_path": "/srv/a"})).error(text);
        transcript.rows.swap(1, 2);
        column(&transcript.list(), "blocker")
    };
    assert_eq!(early("Edit", "Edits are frozen until Monday. Ask the release owner."), ["unknown"]);
    assert!(early("mcp__db__query", "Permission to read orders has been denied.").is_empty());
}

#[test]
fn a_call_sent_with_the_denied_one_is_no_retry() {
    let in_message = |mut transcript: Transcript, id: &str| {
        transcript.rows.last_mut().unwrap()["message"]["id"] = id.into();
        transcript
    };
    for (second, expected) in [("msg_1", "stopped"), ("msg_2", "retried")] {
        let first = in_message(Transcript::new("s").bash("rm -rf build"), "msg_1").error(DENIED);
        let rows = in_message(first.bash("rm -rf build"), second).error(DENIED).list();
        assert_eq!(rows[0]["aftermath"], expected);
    }
}

#[test]
fn a_refusal_that_a_failed_command_prints_is_found() {
    let refusal = "Exit code 1\npkill: refusing to run, as this would end the client";
    let rows = Transcript::new("s").bash("pkill node").error(refusal).list();
    assert_eq!(column(&rows, "blocker"), ["safety-check"]);
}

#[test]
fn a_slash_commands_inline_command_is_a_call() {
    let text = "<local-command-stderr>Error: Shell command permission check failed for pattern \
                \"!`make info`\": This command requires approval</local-command-stderr>";
    let rows = Transcript::new("s").prompt(text).list();
    assert_eq!(
        [column(&rows, "blocker"), column(&rows, "subject")].concat(),
        ["unanswered-prompt", "make info"]
    );
}

#[test]
fn each_call_that_code_mode_lists_as_refused_is_a_denial() {
    let ran = |refused| {
        let call = Transcript::new("s").call("REPL", json!({"code": "clean()"})).ok("done");
        column(&call.with(json!({"toolUseResult": {"refusedCalls": refused}})).list(), "blocker")
    };
    assert_eq!(ran(json!([{"text": DENIED}, {"name": "Bash"}])), ["deny-rule", "unknown"]);
    assert!(ran(json!([])).is_empty());
}

#[test]
fn a_stream_that_lacks_denials_says_so() {
    let clean = r#"{"type":"result","subtype":"success","session_id":"a","permission_denials":[]}"#;
    let cut = r#"{"type":"result","subtype":"success","session_id":"b","permission_denials":[{"to"#;
    let counted =
        r#"{"type":"result","subtype":"success","session_id":"b","permission_denials_count":4}"#;
    for (last, cause) in [(cut, "may hold a denial"), (counted, "counts 4 denials")] {
        let input = format!("{clean}\n{last}");
        let outcome =
            Scratch::new().pipe(&["-", "--fail-on", "any"], input.as_bytes()).with_status(3);
        assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
}

#[test]
fn calls_that_a_gateway_numbers_alike_stay_apart() {
    let listed = |command| {
        let input = json!({"command": command});
        json!({"tool_name": "Bash", "tool_use_id": "call_0", "tool_input": input})
    };
    let denials = ["rm a", "rm b", "rm a"].map(listed);
    let result = json!({"type": "result", "session_id": "s", "permission_denials": denials});
    let mut subjects = column(
        &Scratch::new().write("out.json", result.to_string()).list(&["out.json"]),
        "subject",
    );
    subjects.sort();
    assert_eq!(subjects, ["rm a", "rm a", "rm b"]);
}

/// A time after all that has been written so far.
fn from_now() -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2)).to_string()
}

#[test]
fn since_skips_a_file_only_if_it_is_untouched_and_its_last_rows_are_old() {
    let scratch = Scratch::new();
    for (name, year) in [("old", "2001-"), ("ahead", "2999-")] {
        let text = Transcript::denied(name).text().replace("2026-", year);
        scratch.write(&format!("{FOLDER}/{name}.jsonl"), text);
    }
    let outcome = scratch.export(&["--since", &from_now(), "--debug", "pc"]).with_status(0);
    assert_eq!(column(&outcome.rows(), "session_id"), ["ahead"]);
    let skipped: Vec<_> =
        outcome.stderr.lines().filter(|line| line.contains("it ended before")).collect();
    assert!(matches!(skipped[..], [line] if line.contains("old.jsonl")), "{skipped:?}");
}

/// Wine gives a file's modification time as the time at which it was made.
#[cfg(unix)]
#[test]
fn since_reads_a_copy_with_an_old_date_whose_last_rows_are_old() {
    let repeated = (0..40).fold(Transcript::new("first"), |it, _| it.bash("ls").ok("a"));
    let text = Transcript::denied("s").text() + &repeated.text().replace("2026-", "2001-");
    let scratch = Scratch::new();
    let file = scratch.write(SESSION, text).path(SESSION);
    let file = std::fs::File::options().write(true).open(file).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(scratch.list(&["--since", "2020-01", "pc"]).len(), 1);
    for upload in ["up.jsonl", "up.tgz"] {
        scratch.run(&["collect", "--since", "2020-01", "-o", upload, "pc"]).with_status(0);
        assert_eq!(scratch.list(&[upload]).len(), 1, "{upload}");
    }
}

#[test]
fn a_time_inside_a_row_is_not_the_rows_own() {
    let inner = serde_json::json!({"a": "x".repeat(9000), "timestamp": "2001-01-01T00:00:00Z"});
    let snapshot = serde_json::json!({"type": "file-history-snapshot", "snapshot": inner});
    let scratch = Scratch::new();
    let rows = Transcript::denied("s").text().replace("2026-", "2999-");
    scratch.write(SESSION, format!("{rows}{snapshot}\n"));
    let text = scratch.run(&["--since", &from_now(), "pc"]).with_status(0).stdout;
    assert!(text.starts_with("1 call denied") && !text.contains("2001"), "{text}");
}

#[test]
fn since_reads_old_files_where_they_bear_on_the_answer() {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::denied("s").text().replace("2026-", "2001-"));
    let since = from_now();
    let run = |args: &[&str]| scratch.run(&[&["--since", &since, "pc"], args].concat());
    let plain = run(&[]).with_status(0).stdout;
    assert!(plain.starts_with("No denials match") && plain.contains("not read: 1"), "{plain}");
    let origins = run(&["--by", "origin", "--format", "jsonl"]).with_status(0).rows();
    assert_eq!(column(&origins, "origin"), ["pc"]);
    assert!(!run(&["--fail-on", "any"]).stdout.contains("not read"));
}
