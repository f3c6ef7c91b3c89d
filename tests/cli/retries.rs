//! How the reports tell of calls that were sent again, the same way or another.

use crate::support::*;

const FAILED: &str = "Checks failed, and nothing is committed until every one of them passes.";

fn screen(transcript: &Transcript, columns: &str, args: &[&str]) -> String {
    let scratch = Scratch::new();
    let mut command = scratch.write(SESSION, transcript.text()).whodenied(args);
    command.arg("pc").env("COLUMNS", columns);
    finish(command, b"").with_status(0).stdout
}

fn gated(transcript: Transcript, command: &str) -> Transcript {
    transcript.bash(command).error(&format!("PreToolUse:Bash hook error: [gate.sh]: {FAILED}"))
}

#[test]
fn retries_are_shown_beside_what_ran_later_where_there_is_room() {
    let (long, short) = ("mise run test:everything-there-is", "git commit -m x");
    let transcript = gated(gated(Transcript::new("s"), long), long).prompt("Commit");
    let transcript = gated(transcript, short).bash(short).ok("");
    assert!(screen(&transcript, "100", &[]).contains("  1 ran later, 1 retried  "));
    assert!(screen(&transcript, "80", &[]).contains("  1 ran later  "));
}

#[test]
fn an_attempted_workaround_is_listed_and_is_the_next_thing_to_see() {
    let transcript = gated(Transcript::new("s"), "git commit -m x");
    let transcript = gated(transcript, "git commit --no-verify -m x");
    let text = screen(&transcript, "120", &[]);
    assert!(text.contains("Attempted workarounds"), "{text}");
    assert!(text.contains("git commit --no-verify -m x  check-skipped  lu_s_1"), "{text}");
    assert!(text.ends_with("whodenied show lu_s_1 pc\n"), "{text}");
}

#[test]
fn show_says_early_that_a_denial_is_in_a_loop() {
    let stuck = (0..6).fold(Transcript::new("s"), |it, _| gated(it, "make all"));
    let transcript = gated(stuck, "git push");
    let second_line =
        |id| screen(&transcript, "80", &["show", id]).lines().nth(1).unwrap().to_owned();
    assert_eq!(second_line("s_6"), "It is the last of 6 calls in a stuck loop that lasted 10 s.");
    assert!(second_line("s_2").starts_with("It is one of 6 calls"));
    assert_eq!(second_line("s_7"), "");
}

#[test]
fn a_later_call_that_an_unknown_blocker_stopped_was_denied() {
    let transcript = Transcript::denied("s").bash("git push").error("Not today.");
    let transcript = transcript.with(serde_json::json!({"toolDenialKind": "permission-rule"}));
    assert_eq!(column(&transcript.list(), "blocker")[1], "unknown");
    let text = screen(&transcript, "80", &["show", "s_1"]);
    assert!(text.contains("git push  denied"), "{text}");
}

#[test]
fn a_denial_without_its_call_is_labelled_by_its_cause_everywhere() {
    let mut transcript = Transcript::new("s").bash("make").error(NEEDS_APPROVAL);
    transcript.rows.remove(1);
    for args in [&[][..], &["--summary", "--format", "html"]] {
        let text = screen(&transcript, "80", args);
        assert!(text.contains("no allow rule") && text.contains("unknown call"), "{text}");
    }
}
