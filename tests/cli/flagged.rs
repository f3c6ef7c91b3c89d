//! Flagged calls in findings, evidence and the ledger.

use std::fs;

use serde_json::{Value, json};

use crate::calls::{past_a_crashed_guard, with_old_settings};
use crate::support::{DENIED, Outcome, SESSION, Scratch, Transcript, column, sample, without};

const TOKEN: &str = "k7Qx9vLm2RtZ8pWc4HnB";
const FLAGS: &str = "unguarded,workaround,slipped,guard-edit,unsandboxed,watched";
const UPLOADS: [&str; 2] = ["up/pc.jsonl", "up/pc.tgz"];
const WATCH: [&str; 2] = ["--watch", "Bash(helm *)"];

/// It has one call for each flag, in the order of `FLAGS`, and two calls without.
fn session() -> Transcript {
    let rows = past_a_crashed_guard(Transcript::new("s").bash("make deploy"));
    let rows = rows.bash("rm -rf build").error(DENIED).bash("find build -delete").ok("");
    let rows = rows.prompt("Go on").bash("git -C . push").ok("").bash("ls").ok("");
    let edit = json!({"file_path": "/srv/app/.claude/settings.json", "content": "{}"});
    let outside = json!({"command": "npm ci", "dangerouslyDisableSandbox": true});
    rows.call("Write", edit)
        .ok("")
        .call("Bash", outside)
        .ok("")
        .bash("sudo helm upgrade web")
        .ok("")
}

fn home(rows: &Transcript) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, rows.text());
    fs::create_dir(scratch.path("up")).unwrap();
    with_old_settings(&scratch, json!({"permissions": {"deny": ["Bash(git push:*)"]}}));
    scratch
}

#[track_caller]
fn collect(scratch: &Scratch, upload: &str, options: &[&str]) {
    scratch
        .run(&[&["collect", "--origin", "pc", "-o", upload, "pc"], options].concat())
        .with_status(0);
}

fn audit(scratch: &Scratch, options: &[&str]) -> Outcome {
    scratch.run(&[&["audit", "--ledger", "l.db"], options].concat())
}

#[track_caller]
fn flagged(scratch: &Scratch, options: &[&str]) -> Vec<Value> {
    let command = ["calls", "--flag", FLAGS, "--format", "jsonl"];
    without(scratch.run(&[&command, options].concat()).with_status(0).rows(), &["file"])
}

fn holds(scratch: &Scratch, file: &str, text: &str) -> bool {
    fs::read(scratch.path(file)).unwrap().windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

#[test]
fn both_uploads_and_their_ledgers_give_the_same_flagged_calls() {
    let mut answers = Vec::new();
    for upload in UPLOADS {
        let scratch = home(&session());
        collect(&scratch, upload, &WATCH);
        audit(&scratch, &["up"]).with_status(0);
        scratch.run(&["audit", "--ledger", "second.db", "l.db"]).with_status(0);
        answers.extend([upload, "l.db", "second.db"].map(|input| flagged(&scratch, &[input])));
        assert_eq!(flagged(&scratch, &["pc"]), answers[0][..5]);
    }
    let expected = Vec::from_iter(FLAGS.split(',').map(|flag| json!([flag]).to_string()));
    assert_eq!(column(&answers[0], "flags"), expected);
    assert_eq!(
        column(&answers[0], "severity"),
        ["high", "high", "high", "medium", "medium", "low"]
    );
    answers.iter().for_each(|answer| assert_eq!(answer, &answers[0]));
}

#[test]
fn show_says_what_a_stored_flag_rests_on() {
    let scratch = home(&session());
    collect(&scratch, UPLOADS[0], &WATCH);
    audit(&scratch, &["up"]).with_status(0);
    for input in [UPLOADS[0], "l.db"] {
        for (id, subject, ground) in [
            ("toolu_s_1", "make deploy", "no such module"),
            ("toolu_s_3", "find build -delete", "toolu_s_2"),
            ("toolu_s_4", "git -C . push", "Bash(git push:*)"),
            ("toolu_s_6", "settings.json", "it changed"),
            ("toolu_s_8", "sudo helm upgrade web", "Bash(helm *)"),
        ] {
            let shown = scratch.run(&["show", id, input]).with_status(0).stdout;
            assert!(shown.contains(subject) && shown.contains(ground), "{shown}");
        }
    }
}

#[test]
fn stored_calls_are_selected_as_others_are() {
    let scratch = home(&session());
    collect(&scratch, UPLOADS[0], &WATCH);
    for (options, expected) in [
        (["--like", "Bash(git push *)"], "git -C . push"),
        (["--like", "Bash(helm *)"], "sudo helm upgrade web"),
        (["--grep", "^npm"], "npm ci"),
        (["--tool", "Write"], "/srv/app/.claude/settings.json"),
    ] {
        assert_eq!(
            column(&flagged(&scratch, &[options[0], options[1], "up"]), "subject"),
            [expected]
        );
    }
    assert!(scratch.run(&["calls", "up"]).stdout.contains("hold only flagged calls"));
    assert!(scratch.run(&["up"]).stdout.contains("1 guard-edit"));
    // Beside its transcript, a call still has one row.
    assert_eq!(flagged(&scratch, &["up", "pc"]).len(), 6);
}

#[test]
fn a_flag_fails_one_audit_however_often_it_is_uploaded() {
    for upload in UPLOADS {
        let scratch = home(&session());
        let gates = ["--fail-on", "unguarded,slipped,guard-edit,unsandboxed,watched", "up"];
        collect(&scratch, upload, &[]);
        audit(&scratch, &gates).with_status(1);
        scratch
            .write("pc/.claude/projects/-srv-app/fork.jsonl", session().bash("id").ok("").text());
        collect(&scratch, upload, &[]);
        let second = audit(&scratch, &gates).with_status(0).stdout;
        assert!(!second.contains("unguarded"), "{second}");

        // An old call gains a flag, which alone is new.
        collect(&scratch, upload, &["--watch", "Bash(make *)"]);
        let third = audit(&scratch, &gates).with_status(1).stderr;
        assert!(third.contains("--flag watched") && !third.contains("--flag unguarded"), "{third}");
        let runs = ["1", "2", "3"].map(|run| flagged(&scratch, &["--run", run, "l.db"]));
        assert_eq!(runs.each_ref().map(Vec::len), [5, 0, 1]);
        assert_eq!(runs[0][0]["flags"], json!(["unguarded"]));
        assert_eq!(runs[2][0]["flags"], json!(["unguarded", "watched"]));
        assert_eq!(flagged(&scratch, &["l.db"]).len(), 5);
    }
}

#[test]
fn a_call_that_the_options_leave_out_stays_new() {
    let scratch = home(&session());
    audit(&scratch, &["--fail-on", "guard-edit", "--tool", "Bash", "pc"]).with_status(0);
    audit(&scratch, &["--fail-on", "guard-edit", "pc"]).with_status(1);
    audit(&scratch, &["--fail-on", "guard-edit", "pc"]).with_status(0);
}

#[test]
fn a_report_and_a_gate_see_stored_calls() {
    let scratch = home(&past_a_crashed_guard(Transcript::new("s").bash("make")));
    collect(&scratch, UPLOADS[0], &["--minimal"]);
    audit(&scratch, &["up"]).with_status(0);
    for input in [UPLOADS[0], "l.db"] {
        let report = scratch.run(&[input, "--fail-on", "unguarded"]).with_status(1).stdout;
        assert!(report.starts_with("No denials, but 1 call ran unguarded"), "{report}");
        scratch.run(&[input, "--fail-on", "slipped,watched"]).with_status(0);
        scratch.run(&[input, "--fail-on", "unguarded", "--grep", "deploy"]).with_status(3);
    }
}

#[test]
fn a_gate_on_flags_does_not_pass_on_what_was_never_searched() {
    let scratch = Scratch::new();
    let uploads =
        fs::read_dir(sample("format-2/uploads")).unwrap().map(|file| file.unwrap().path());
    let findings = uploads.filter(|path| path.extension().unwrap() == "jsonl").min().unwrap();
    let findings = findings.to_str().unwrap();
    audit(&scratch, &["--fail-on", "unsandboxed", findings]).with_status(3);
    for input in [findings, "l.db", &sample("format-2/ledger.db")] {
        let said = scratch.run(&[input, "--fail-on", "unsandboxed"]).with_status(3).stderr;
        assert!(said.contains("cannot be decided"), "{said}");
    }
}

#[test]
fn a_client_that_hides_failed_hooks_leaves_the_gate_in_doubt_once() {
    for upload in UPLOADS {
        let scratch = home(&session());
        let old = Transcript::new("s").bash("ls").ok("").text().replace("2.1.200", "2.0.1");
        scratch.write(SESSION, old);
        for expected in [3, 0] {
            collect(&scratch, upload, &[]);
            scratch.run(&["up", "--fail-on", "unguarded"]).with_status(3);
            audit(&scratch, &["--fail-on", "unguarded", "up"]).with_status(expected);
        }
    }
}

#[test]
fn without_settings_no_upload_rules_out_a_slip() {
    for upload in UPLOADS {
        let scratch = home(&Transcript::new("s").bash("ls").ok(""));
        fs::remove_file(scratch.path("pc/.claude/settings.json")).unwrap();
        collect(&scratch, upload, &[]);
        audit(&scratch, &["--fail-on", "slipped", "up"]).with_status(3);
        for input in ["pc", "up", "l.db"] {
            scratch.run(&[input, "--fail-on", "slipped"]).with_status(3);
        }
    }
}

#[test]
fn a_workaround_in_a_subagent_is_kept_with_its_own_row() {
    let parent = Transcript::denied("s").call("Agent", json!({"prompt": "Clear the build"}));
    let scratch = home(&parent.ok("Done").with(json!({"toolUseResult": {"agentId": "a7"}})));
    let child =
        Transcript::new("t").bash("find build -delete").with(json!({"agentId": "a7"})).ok("");
    let child = child.text().replace("T10:00:0", "T10:00:03.");
    scratch.write("pc/.claude/projects/-srv-app/s/subagents/agent-a7.jsonl", child);
    collect(&scratch, UPLOADS[0], &[]);
    let found = flagged(&scratch, &["up"]);
    assert_eq!(column(&found, "agent_id"), ["a7"]);
    assert_eq!(found, flagged(&scratch, &["pc"]));
}

#[test]
fn a_call_that_a_stream_repeats_is_credited_to_its_transcript() {
    let scratch = home(&session());
    let stream = session().rows.into_iter().map(|row| {
        format!("{}\n", json!({"type": row["type"], "message": row["message"], "session_id": "s"}))
    });
    let end = json!({"type": "result", "subtype": "success", "session_id": "s"});
    scratch.write("jobs/run.jsonl", format!("{}{end}\n", String::from_iter(stream)));
    assert!(!flagged(&scratch, &["jobs"]).is_empty());
    audit(&scratch, &["jobs", "pc"]).with_status(0);
    assert_eq!(column(&flagged(&scratch, &["l.db"]), "origin"), ["pc"; 5]);
}

#[test]
fn a_denial_that_calls_does_not_list_fails_no_gate() {
    let scratch = home(&Transcript::denied("s"));
    scratch.write("export.jsonl", scratch.export(&["pc"]).stdout);
    collect(&scratch, UPLOADS[0], &[]);
    scratch.run(&["calls", "--fail-on", "any", "pc"]).with_status(1);
    for input in ["export.jsonl", UPLOADS[0]] {
        let said = scratch.run(&["calls", "--fail-on", "any", input]).with_status(3).stdout;
        assert!(said.starts_with("No calls match"), "{said}");
    }
}

#[test]
fn no_secret_and_no_typed_word_is_kept() {
    let input = json!({"file_path": "/srv/app/.env", "content": format!("API_KEY={TOKEN}")});
    let rows = past_a_crashed_guard(Transcript::new("s").call("Write", input));
    let rows = rows.bash(&format!("helm install --set password={TOKEN}2")).ok("");
    let rows = past_a_crashed_guard(rows.call("ExitPlanMode", json!({"plan": "My own words"})));
    let scratch = home(&rows);
    let quoting = rows.text().replacen("no such module", &format!("found {TOKEN}"), 1);
    scratch.write(SESSION, quoting.replace("no such module", "bad plan: My own words"));
    collect(&scratch, UPLOADS[0], &WATCH);
    collect(&scratch, UPLOADS[1], &WATCH);
    audit(&scratch, &[UPLOADS[1]]).with_status(0);
    for file in [UPLOADS[0], "l.db"] {
        assert_eq!(flagged(&scratch, &[file]).len(), 3);
        assert!(
            holds(&scratch, file, "found [REDACTED]") && !holds(&scratch, file, TOKEN),
            "{file}"
        );
    }
    assert!(!holds(&scratch, UPLOADS[0], "own words"));
}

#[test]
fn minimal_findings_keep_the_name_of_the_command() {
    let scratch = home(&session());
    collect(&scratch, UPLOADS[0], &["--minimal"]);
    let names = ["make deploy", "find", "git push", "-", "npm ci"];
    assert_eq!(column(&flagged(&scratch, &["up"]), "subject"), names);
    assert!(!holds(&scratch, UPLOADS[0], "no such module"));
    audit(&scratch, &["up"]).with_status(0);
    audit(&scratch, &["--fail-on", "unguarded", "pc"]).with_status(0);
    assert_eq!(flagged(&scratch, &["l.db"]), flagged(&scratch, &["pc"]));
}

#[test]
fn findings_that_lost_a_flagged_call_are_named() {
    let scratch = home(&session());
    collect(&scratch, UPLOADS[0], &[]);
    let whole = fs::read_to_string(scratch.path(UPLOADS[0])).unwrap();
    let lines = whole.split_inclusive('\n').filter(|line| !line.contains("make deploy"));
    scratch.write(UPLOADS[0], String::from_iter(lines));
    assert!(scratch.run(&["calls", "up"]).with_status(3).stderr.contains("4 of 5 flagged"));
}

#[test]
fn an_erased_call_does_not_come_back() {
    for erased in [["--origin", "pc"], ["--before", "2026-12-02"]] {
        let scratch = home(&session());
        audit(&scratch, &["pc"]).with_status(0);
        let said =
            scratch.run(&["forget", "--ledger", "l.db", erased[0], erased[1]]).with_status(0);
        assert!(said.stdout.contains("5 flagged calls"), "{}", said.stdout);
        scratch.run(&["collect", "--origin", "other", "-o", UPLOADS[0], "pc"]).with_status(0);
        audit(&scratch, &["--fail-on", "unguarded", "pc", "up"]).with_status(0);
        assert!(!holds(&scratch, "l.db", "make deploy") && !holds(&scratch, "l.db", "toolu_s_1"));
    }
}

#[test]
fn a_new_revision_masks_stored_calls_again() {
    let scratch = home(&session());
    audit(&scratch, &["pc"]).with_status(0);
    let older = format!(
        "UPDATE runs SET revision = 'older';
         UPDATE flagged_calls SET subject = 'API_KEY={TOKEN} make',
             grounds = replace(grounds, 'no such module', '{TOKEN}')"
    );
    rusqlite::Connection::open(scratch.path("l.db")).unwrap().execute_batch(&older).unwrap();
    scratch.write("other/.claude/projects/p/t.jsonl", Transcript::denied("t").text());
    audit(&scratch, &["other"]).with_status(0);
    assert!(holds(&scratch, "l.db", "[REDACTED] make") && !holds(&scratch, "l.db", TOKEN));
}

#[test]
fn a_watched_rule_that_can_match_nothing_is_refused() {
    let scratch = home(&session());
    let said = scratch.run(&["collect", "--watch", "Write(dist)", "-o", UPLOADS[0], "pc"]);
    assert!(said.with_status(2).stderr.contains("--watch"));
}
