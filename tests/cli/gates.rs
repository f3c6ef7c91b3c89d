//! `--fail-on` passes only if the input shows that nothing matches.

use serde_json::{Value, json};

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
