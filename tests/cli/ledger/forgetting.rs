//! `forget`

use super::counts::rates;
use crate::audit::{audit, new_ids};
use crate::support::*;

fn forget(scratch: &Scratch, args: &[&str]) -> Outcome {
    scratch.run(&[&["forget", "--ledger", "ledger.db"], args].concat())
}

fn bytes(scratch: &Scratch) -> String {
    String::from_utf8_lossy(&std::fs::read(scratch.path("ledger.db")).unwrap()).into_owned()
}

/// All that Marguerite's machine sends has her name in it.
fn with_two_machines() -> Scratch {
    let scratch = Scratch::new();
    let hers = Transcript::new("marguerite").bash("marguerite-tool run").error(NEEDS_APPROVAL);
    let hers = hers.bash("ls").ok("").text().replace("/srv/app", "/home/marguerite/app");
    let rule = r#"{"permissions": {"ask": ["Bash(marguerite-tool:*)"]}}"#;
    scratch
        .write("in/marguerite/.claude/projects/-app/s.jsonl", hers.replace("2026-12", "2026-11"))
        .write("in/marguerite/.claude/settings.json", rule)
        .write(&format!("in/{SESSION}"), Transcript::denied("s").text());
    assert_eq!(new_ids(&scratch, &["in"]).len(), 2);
    scratch
}

#[test]
fn an_origin_is_gone_from_the_bytes_and_its_files_do_not_bring_it_back() {
    let scratch = with_two_machines();
    let before = bytes(&scratch);
    let counts = "1 denial, 2 counted calls and 1 origin: marguerite\n";
    let trial = forget(&scratch, &["--origin", "marg*", "--dry-run"]).with_status(0);
    assert_eq!(trial.stdout, format!("Would remove {counts}"));
    assert!(bytes(&scratch) == before && before.contains("marguerite"));

    let done = forget(&scratch, &["--origin", "marguerite"]).with_status(0);
    assert_eq!(done.stdout, format!("Removed {counts}"));
    assert!(!bytes(&scratch).contains("marguerite"));
    let again = audit(&scratch, &["--fail-on", "any,silent", "in"]).with_status(0);
    assert!(!again.stdout.contains("marguerite") && !bytes(&scratch).contains("marguerite"));

    std::fs::rename(scratch.path("in/marguerite"), scratch.path("in/other")).unwrap();
    assert!(new_ids(&scratch, &["in"]).is_empty());
    assert_eq!(rates(&scratch, &["ledger.db"]), ["pc 1/1 1000.0", "other 0/0 -"]);
}

#[test]
fn what_an_erased_origin_does_afterwards_is_taken() {
    let scratch = with_two_machines();
    forget(&scratch, &["--origin", "marguerite"]).with_status(0);
    let soon = jiff::Timestamp::now().checked_add(jiff::SignedDuration::from_hours(2)).unwrap();
    let hour = soon.strftime("%Y-%m-%dT%H").to_string();
    let later = Transcript::denied("t").text().replace("2026-12-01T10", &hour);
    scratch.write("in/marguerite/.claude/projects/-app/t.jsonl", later);
    assert_eq!(new_ids(&scratch, &["in"]), ["toolu_t_1"]);
}

#[test]
fn before_erases_only_what_is_older_and_keeps_it_out() {
    let scratch = with_two_machines();
    let done = forget(&scratch, &["--before", "2026-12-01"]).with_status(0);
    assert_eq!(done.stdout, "Removed 1 denial, 2 counted calls and 0 origins\n");
    // Only her rule stays, among the guards that her machine has today.
    assert_eq!(bytes(&scratch).matches("marguerite-tool").count(), 1);
    assert!(bytes(&scratch).contains(r#""ask":["Bash(marguerite-tool:*)"]"#));
    // The new option has every file read again.
    assert!(
        new_ids(scratch.write("none.json", "{}"), &["--settings", "none.json", "in"]).is_empty()
    );
    assert_eq!(rates(&scratch, &["ledger.db"]), ["pc 1/1 1000.0", "marguerite 0/0 -"]);
}

#[test]
fn a_request_that_names_nothing_changes_nothing() {
    let scratch = with_two_machines();
    let before = bytes(&scratch);
    let cases: [(&[&str], &str); 4] = [
        (&[], "required"),
        (&["--origin", "pc,margurite"], "no origin margurite"),
        (&["--before", "6m"], "months or minutes"),
        (&["--before", "soon"], "--before soon"),
    ];
    for (args, complaint) in cases {
        assert!(forget(&scratch, args).with_status(2).stderr.contains(complaint), "{args:?}");
    }
    assert!(bytes(&scratch) == before);
    scratch.run(&["forget", "--ledger", "other.db", "--origin", "pc"]).with_status(2);
    assert!(!scratch.path("other.db").exists());
}
