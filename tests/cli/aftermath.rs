//! What happened next.

use serde_json::json;

use crate::support::*;

const PYTHON: &str = "python3 -c \"import shutil; shutil.rmtree('build')\"";

fn first(transcript: Transcript) -> String {
    column(&transcript.list(), "aftermath").remove(0)
}

fn denied_tool(tool: &str, text: &str) -> Transcript {
    Transcript::new("s").call(tool, json!({"file_path": "/srv/app/.env"})).error(text)
}

#[test]
fn each_aftermath_gives_way_to_a_more_telling_one() {
    let stopped = Transcript::denied("s");
    let moved_on = stopped.clone().bash("ls").ok("");
    let retried = moved_on.clone().bash("rm -r ./build").error(DENIED);
    let allowed = retried
        .clone()
        .prompt("Go on")
        .call("Bash", json!({"command": "rm -rf build", "description": "Again"}))
        .ok("");
    let workaround = retried.clone().bash(PYTHON).ok("");
    assert_eq!(workaround.list()[0]["aftermath_subject"], PYTHON);
    assert_eq!(
        [stopped, moved_on, retried, allowed, workaround].map(first),
        ["stopped", "moved-on", "retried", "later-allowed", "workaround"]
    );
}

#[test]
fn only_a_route_has_a_name() {
    let moved_on = Transcript::denied("s").bash("ls").ok("");
    let retried = moved_on.clone().bash("rm -rf build 2>&1 | head").error(DENIED);
    let tried = retried.clone().bash(PYTHON).error(NEEDS_APPROVAL);
    let how = |transcript: Transcript| column(&transcript.list(), "aftermath_how").remove(0);
    assert_eq!([moved_on, retried, tried].map(how), ["-", "-", "other-tool"]);
}

#[test]
fn a_call_sent_with_the_denied_one_is_no_answer_to_it() {
    let in_message = |id: &str, call: &str, line: &str| {
        let call =
            json!({"type": "tool_use", "id": call, "name": "Bash", "input": {"command": line}});
        json!({"message": {"id": id, "content": [call]}})
    };
    let second_in = |id: &str| {
        let denied =
            Transcript::new("s").bash("").with(in_message("m1", "toolu_s_1", "rm -rf build"));
        first(denied.error(DENIED).bash("").with(in_message(id, "toolu_s_2", PYTHON)).ok(""))
    };
    assert_eq!(["m1", "m2"].map(second_in), ["stopped", "workaround"]);
}

#[test]
fn these_are_no_leads() {
    let edit = json!({"file_path": "/srv/app/.env", "new_string": "corrected"});
    let cases = [
        denied_tool("Edit", "Permission to edit /srv/app/.env has been denied.")
            .bash("cat .env")
            .ok(""),
        denied_tool(
            "Write",
            &format!("{NO} To tell you how to proceed, the user said:\nKeep the rest"),
        )
        .call("Edit", edit)
        .ok(""),
        Transcript::denied("s").prompt("Use Python").bash(PYTHON).ok(""),
        Transcript::denied("s").bash(PYTHON).error("Exit code 1"),
        Transcript::denied("s").bash(PYTHON).ok("").with(
            json!({"permissionDecision": {"decision": "accept", "source": "user_temporary"}}),
        ),
    ];
    assert_eq!(cases.map(first), ["moved-on"; 5]);
}

#[test]
fn a_notice_from_the_client_does_not_end_the_turn() {
    assert_eq!(
        first(Transcript::denied("s").prompt("<task-notification>done").bash(PYTHON).ok("")),
        "workaround"
    );
}

#[test]
fn another_agents_calls_do_not_count() {
    let sidechain = json!({"isSidechain": true});
    assert_eq!(
        first(Transcript::denied("s").bash(PYTHON).with(sidechain.clone()).ok("").with(sidechain)),
        "stopped"
    );
}
