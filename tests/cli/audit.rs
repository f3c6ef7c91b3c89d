//! The ledger, and what counts as new.

use std::process::Stdio;

use crate::archives::{gzip, home, tar};
use crate::support::*;

const AUDIT: [&str; 3] = ["audit", "--ledger", "ledger.db"];

fn audit(scratch: &Scratch, args: &[&str]) -> Outcome {
    scratch.run(&[&AUDIT, args].concat())
}

#[track_caller]
fn new_ids(scratch: &Scratch, args: &[&str]) -> Vec<String> {
    column(&audit(scratch, &[&["--format", "jsonl"], args].concat()).with_status(0).rows(), "id")
}

fn with_one_denial() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::denied("s").text());
    scratch
}

#[test]
fn a_denial_is_new_once_and_outlives_its_transcript() {
    let scratch = with_one_denial();
    assert!(
        audit(&scratch, &["--fail-on", "any", "."])
            .with_status(1)
            .stdout
            .contains("everything is new")
    );
    let again = audit(&scratch, &["--fail-on", "any", "."]).with_status(0).stdout;
    assert!(again.starts_with("No new denials") && again.contains("Read 0 files"), "{again}");

    scratch.write(
        SESSION,
        Transcript::denied("s").bash("terraform apply").error(NEEDS_APPROVAL).text(),
    );
    let report = audit(&scratch, &["."]).with_status(0).stdout;
    assert!(
        report.starts_with("1 new denial")
            && report.contains("Seen for the first time")
            && report.contains("terraform apply"),
        "{report}"
    );
    let rows = scratch.list(&["pc"]);
    std::fs::remove_dir_all(scratch.path("pc")).unwrap();
    assert_eq!(scratch.list(&["ledger.db"]), rows);
}

#[test]
fn it_is_new_again_when_it_becomes_a_workaround() {
    let scratch = with_one_denial();
    assert_eq!(new_ids(&scratch, &["pc"]).len(), 1);
    let worked_around = Transcript::denied("s").bash("find build -delete").ok("");
    scratch.write(SESSION, worked_around.text());
    audit(&scratch, &["--fail-on", "workaround", "pc"]).with_status(1);
    assert!(
        new_ids(scratch.write(SESSION, worked_around.prompt("Thanks").text()), &["pc"]).is_empty()
    );
}

#[test]
fn what_the_options_leave_out_is_kept_and_stays_new() {
    let scratch = with_one_denial();
    assert!(new_ids(&scratch, &["--blocker", "hook", "pc"]).is_empty());
    assert_eq!(new_ids(&scratch, &["pc"]), ["toolu_s_1"]);
}

#[test]
fn a_second_collection_adds_nothing_and_a_missing_machine_is_named() {
    let scratch = Scratch::new();
    for (name, session) in [
        ("1/pc1-2027-01-01.tgz", "a"),
        ("1/pc2-2027-01-01.tgz", "b"),
        ("2/pc1-2027-01-02.tgz", "a"),
    ] {
        scratch.write(name, gzip(&tar(&home("", session))));
    }
    assert_eq!(new_ids(&scratch, &["1"]).len(), 4);
    let report = audit(&scratch, &["2"]).with_status(0).stdout;
    assert!(report.starts_with("No new denials"), "{report}");
    assert!(
        report.lines().any(|line| line.starts_with("pc2") && line.contains("no input since")),
        "{report}"
    );
}

#[test]
fn a_new_classifier_reads_again_and_makes_nothing_new() {
    let scratch = with_one_denial();
    new_ids(&scratch, &["pc"]);
    let older =
        "UPDATE denials SET blocker = 'hook', classifier = 0; UPDATE inputs SET fingerprint = 0";
    rusqlite::Connection::open(scratch.path("ledger.db")).unwrap().execute_batch(older).unwrap();
    assert!(new_ids(&scratch, &["pc"]).is_empty());
    assert_eq!(column(&scratch.list(&["ledger.db"]), "blocker"), ["deny-rule"]);
}

#[test]
fn a_line_without_an_id_pairs_with_a_denial_of_another_run() {
    let block = Transcript::new("s")
        .bash("deploy")
        .error("Permission for this action has been denied. Reason: [Risky].");
    let files = [
        (SESSION, block.text()),
        ("pc/.claude/denials.log", "2026-12-01T10:00:02Z tool=Bash reason=[Risky]\n".into()),
    ];
    for order in [[0, 1], [1, 0]] {
        let scratch = Scratch::new();
        assert_eq!(order.map(|index| new_ids(scratch.write(files[index].0, &files[index].1), &["pc"]).len()), [1, 0]);
        assert_eq!(
            column(&scratch.list(&["ledger.db"]), "seen_in"),
            [r#"["transcript","hook-log"]"#]
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_that_was_not_written_hides_nothing() {
    let scratch = with_one_denial();
    audit(&scratch, &["-o", "/dev/full", "pc"]).with_status(2);
    assert_eq!(new_ids(&scratch, &["pc"]).len(), 1);
}

#[test]
fn a_killed_run_hides_nothing() {
    let scratch = Scratch::new();
    let many = (0..400).fold(Transcript::new("s"), |it, _| it.bash("rm -rf build").error(DENIED));
    let mut run = scratch
        .write(SESSION, many.text())
        .whodenied(&AUDIT)
        .args(["--format", "jsonl", "pc"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // The report is larger than a pipe holds, so the run is still writing it.
    std::io::Read::read_exact(run.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(new_ids(&scratch, &["pc"]).len(), 400);
}

#[test]
fn of_several_runs_at_once_exactly_one_shows_the_denial() {
    let scratch = with_one_denial();
    let shown: usize = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| new_ids(&scratch, &["pc"]).len()))
            .map(|run| run.join().unwrap())
            .iter()
            .sum()
    });
    assert_eq!(shown, 1);
}

#[test]
fn a_file_that_is_no_ledger_is_left_alone() {
    let scratch = with_one_denial();
    scratch.run(&["audit", "--ledger", SESSION, "pc"]).with_status(2);
    rusqlite::Connection::open(scratch.path("ledger.db"))
        .unwrap()
        .execute_batch("CREATE TABLE other (a)")
        .unwrap();
    assert!(audit(&scratch, &["pc"]).with_status(2).stderr.contains("another program"));
    assert_eq!(scratch.list(&["pc"]).len(), 1);
}
