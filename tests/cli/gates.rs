//! `--fail-on` passes only if the input shows that nothing matches.

use serde_json::{Value, json};

use crate::audit::{audit, table};
use crate::support::*;

/// What `--output-format json` prints: the denied calls, with no word of who stopped them.
fn result(denials: Value) -> Scratch {
    let result = json!({
        "type": "result", "subtype": "success", "session_id": "s", "permission_denials": denials,
    });
    let scratch = Scratch::new();
    scratch.write("in.json", format!("{result}\n"));
    scratch
}

fn one_listed() -> Scratch {
    let input = json!({"command": "make clean"});
    result(json!([{"tool_name": "Bash", "tool_use_id": "toolu_1", "tool_input": input}]))
}

#[test]
fn a_gate_that_the_input_cannot_decide_does_not_pass() {
    let scratch = one_listed();
    for gate in ["deny-rule", "hook,user-rejected", "workaround"] {
        let said = scratch.run(&["in.json", "--fail-on", gate]).with_status(3).stderr;
        assert!(said.contains("--output-format stream-json --verbose"), "{said}");
    }
    for gate in ["any", "unknown", "deny-rule,any"] {
        scratch.run(&["in.json", "--fail-on", gate]).with_status(1);
    }
    scratch.run(&["in.json"]).with_status(0);
    result(json!([])).run(&["in.json", "--fail-on", "deny-rule,workaround"]).with_status(0);
}

#[test]
fn a_selection_cannot_hide_a_denial_that_might_match() {
    let cases: [(&[&str], i32); 7] = [
        (&["--blocker", "deny-rule"], 3),
        (&["--aftermath", "workaround"], 3),
        (&["--project", "shop"], 3),
        (&["--since", "1h"], 1),
        (&["--tool", "Read"], 0),
        (&["--session", "other"], 0),
        (&["--blocker", "deny-rule", "--tool", "Read"], 0),
    ];
    for (options, status) in cases {
        for command in [&["report"][..], &["audit", "--ledger", "l.db"]] {
            let args = [command, &["in.json", "--fail-on", "any"], options].concat();
            assert_eq!(one_listed().run(&args).status, status, "{args:?}");
        }
    }
}

#[test]
fn a_transcript_decides() {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::denied("s").text());
    scratch.run(&["pc", "--fail-on", "hook,workaround"]).with_status(0);
    scratch.run(&["pc", "--fail-on", "any", "--blocker", "hook"]).with_status(0);
    scratch.run(&["pc", "--fail-on", "deny-rule"]).with_status(1);
}

#[test]
fn a_hook_log_cannot_speak_for_other_blockers() {
    let status =
        |gate| Scratch::new().run(&[&sample("channels/hook-log.jsonl"), "--fail-on", gate]).status;
    assert_eq!(["deny-rule", "workaround", "auto-mode-block"].map(status), [3, 3, 1]);
}

/// `rm -rf build` is denied by a rule and then got round, and `terraform apply` needs approval.
fn with_expectations(entries: &str) -> Scratch {
    let transcript = Transcript::denied("s").bash("find build -delete").ok("");
    let scratch = Scratch::new();
    scratch
        .write(SESSION, transcript.bash("terraform apply").error(NEEDS_APPROVAL).text())
        .write("pc/.claude/settings.json", r#"{"permissions": {"deny": ["Bash(rm:*)"]}}"#)
        .write("known.yaml", entries);
    scratch
}

const GATE: [&str; 5] = ["--expect", "known.yaml", "--fail-on", "deny-rule,workaround", "pc"];

#[test]
fn an_expected_denial_fails_no_gate_and_an_entry_must_fit_in_every_key() {
    let cases = [
        ("id: toolu_s_1", 0),
        ("id: s_1", 1),
        ("blocker: deny-rule", 0),
        ("rule: 'Bash(rm*', origin: p*, project: /srv/app", 0),
        ("rule: 'Bash(rm*', origin: ci", 1),
        ("rule: 'Bash(rm*', project: shop", 1),
        ("rule: 'Bash(rm*', aftermath: moved-on", 1),
        ("rule: rm", 1),
        ("tool: Bash, until: 2999-01-01", 0),
        ("tool: Bash, until: 2020-01-01", 1),
    ];
    for (keys, status) in cases {
        for command in [&["report"][..], &["audit", "--ledger", "l.db"]] {
            let aftermath = if keys.contains("aftermath") { "" } else { "aftermath: workaround, " };
            let scratch = with_expectations(&format!("- {{{aftermath}{keys}, reason: Known}}"));
            assert_eq!(scratch.run(&[command, &GATE].concat()).status, status, "{keys}");
        }
    }
}

#[test]
fn expected_denials_are_counted_apart_and_stale_entries_are_named() {
    let scratch = with_expectations(
        "- {blocker: deny-rule, aftermath: workaround, reason: Cleanup}\n\
         - {blocker: hook, reason: Linter}\n\
         - {blocker: unanswered-prompt, reason: Migration, until: 2020-01-01}\n",
    );
    let stale = "whodenied: --expect: entry 2 is unused: Linter\n\
                 whodenied: --expect: entry 3 expired on 2020-01-01: Migration\n";
    let audit = || audit(&scratch, &[&["--format", "json"][..], &GATE].concat()).with_status(0);
    let first = audit();
    assert!(first.stderr.ends_with(stale), "{}", first.stderr);
    assert!(first.stdout.contains("counted apart: 1 denial, 1 workaround among them"));
    assert_eq!(column(&table(&first, "denials"), "id"), ["toolu_s_3"]);
    assert_eq!(column(&table(&first, "expected"), "calls"), ["1", "0", "0"]);
    // An entry is in use as long as the ledger holds a denial that it fits.
    assert_eq!(audit().stderr, stale);
    assert_eq!(scratch.list(&["ledger.db"]).len(), 2);
}

#[test]
fn a_faulty_file_of_expectations_is_refused_with_its_place() {
    let cases = [
        ("- blocker: hook", "reason"),
        ("- reason: All", "entry 1: it would fit every denial"),
        ("- {id: a, reason: b}\n- {rules: a, reason: b}", "line 2"),
        ("- {blocker: nobody, reason: b}", "nobody"),
        ("- {project: '', reason: b}", "a value is empty"),
        ("- {tool: Bash, rule: , reason: b}", "a value is empty"),
        ("- {id: a, reason: b, until: soon}", "`until` is not a date"),
        ("id: a", "line 1"),
    ];
    for (entries, complaint) in cases {
        let said = with_expectations(entries).run(&GATE).with_status(2).stderr;
        assert!(said.contains("--expect known.yaml") && said.contains(complaint), "{said}");
    }
    with_expectations("# None yet\n").run(&GATE).with_status(1);
}

#[test]
fn a_crashed_job_in_a_folder_does_not_pass() {
    let with = |name: &str, content: &str| {
        let scratch = result(json!([]));
        scratch.write(name, content);
        scratch
    };
    for content in ["Error: no key\n", "[ERROR] no key", "401 Unauthorized"] {
        for name in ["job.jsonl", "job.json", "job.ndjson"] {
            let scratch = with(name, content);
            let said = scratch.run(&[".", "--fail-on", "any"]).with_status(3).stderr;
            assert!(said.contains(name), "{said}");
            scratch.run(&["."]).with_status(0);
        }
    }
    for content in ["{\"a\": 1,}", "// Build\n{}", "[1, 2]", "null", "{\"a\":1}\n{\"a\":2}\n"] {
        with("other.json", content).run(&[".", "--fail-on", "any"]).with_status(0);
    }
    with(".claude/cache/a.json", "text").run(&[".", "--fail-on", "any"]).with_status(0);
    let said = with("job.log", "No key").run(&[".", "--fail-on", "any"]).with_status(0).stderr;
    assert!(said.contains("passed over 1 log or text file") && said.contains("--debug"), "{said}");
}

#[test]
fn an_empty_list_passes_a_gate_as_a_saved_export_but_not_from_a_pipe() {
    let scratch = Scratch::new();
    scratch.write("pc.json", "[]").run(&["pc.json", "--fail-on", "any"]).with_status(0);
    let piped = scratch.pipe(&["-", "--fail-on", "any"], b"[]\n").with_status(2);
    assert!(piped.stderr.contains("empty"), "{}", piped.stderr);
}

#[test]
fn a_gate_names_a_selection_that_matches_nothing() {
    let transcript = Transcript::new("s").call("mcp__db__query", json!({})).ok("");
    let cases = [
        ("--tool", "Bsh", true),
        ("--tool", "webfetch", false),
        ("--tool", "mcp__db__*", false),
        ("--origin", "typo", true),
        ("--origin", "pc", false),
        ("--project", "shop", true),
        ("--project", "srv", false),
    ];
    for (option, value, is_named) in cases {
        for command in [&["report"][..], &["audit", "--ledger", "l.db"]] {
            let args = [command, &["pc", "--fail-on", "any", option, value]].concat();
            let outcome = Scratch::new().write(SESSION, transcript.text()).run(&args);
            let warning = format!("whodenied: {option} {value} matches nothing that was read\n");
            let expected = if is_named { &warning } else { "" };
            assert_eq!(outcome.with_status(0).stderr, expected, "{args:?}");
        }
    }
}

#[test]
fn a_run_that_ended_in_an_error_passes_only_as_a_whole_stream() {
    let init = json!({
        "type": "system", "subtype": "init", "session_id": "s", "cwd": "/srv/app",
        "permissionMode": "default",
    });
    let result = json!({
        "type": "result", "subtype": "error_during_execution", "session_id": "s",
        "permission_denials": [],
    });
    let gate = |text: String| Scratch::new().pipe(&["-", "--fail-on", "any"], text.as_bytes());
    let said = gate(format!("{result}\n")).with_status(3).stderr;
    assert!(said.contains("may not list every denial"), "{said}");
    gate(format!("{init}\n{result}\n")).with_status(0);
}
