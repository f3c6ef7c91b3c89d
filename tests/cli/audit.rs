//! What an audit reports, and what counts as new.

mod morning;

use std::process::Stdio;

use crate::archives::{gzip, home, one, tar};
use crate::support::*;

const AUDIT: [&str; 3] = ["audit", "--ledger", "ledger.db"];

pub(crate) fn audit(scratch: &Scratch, args: &[&str]) -> Outcome {
    scratch.run(&[&AUDIT, args].concat())
}

#[track_caller]
pub(crate) fn new_ids(scratch: &Scratch, args: &[&str]) -> Vec<String> {
    column(&audit(scratch, &[&["--format", "jsonl"], args].concat()).with_status(0).rows(), "id")
}

/// The rows of one table of a report in JSON. A table without rows is not written.
#[track_caller]
pub(crate) fn table(outcome: &Outcome, key: &str) -> Vec<serde_json::Value> {
    let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    report[key].as_array().cloned().unwrap_or_default()
}

pub(crate) fn with_one_denial() -> Scratch {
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
    assert!(report.starts_with("1 machine needs a person; no denials are new"), "{report}");
    assert!(
        report.lines().any(|line| line.starts_with("pc2") && line.contains("no input since")),
        "{report}"
    );
}

#[test]
fn an_upload_that_is_still_yesterdays_is_named_in_the_notes() {
    let scratch = Scratch::new();
    let upload = |name: &str, session| scratch.write(name, gzip(&tar(&home("", session))));
    upload("in/1/pc1.tgz", "a");
    upload("in/1/pc2.tgz", "b");
    assert_eq!(audit(&scratch, &["in"]).with_status(0).stderr, "");
    upload("in/2/pc1.tgz", "c");
    // The new option has pc2's archive read again, which is no upload either.
    scratch.write("policy.json", "{}");
    let args = ["--format", "json", "--settings", "policy.json", "in"];
    let outcome = audit(&scratch, &args).with_status(0);
    assert_eq!(outcome.stderr, "whodenied: nothing new from 1 origin: pc2\n");
    let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert!(report["notes"].to_string().contains("pc2 (gone silent)"), "{}", report["notes"]);
    assert!(outcome.stdout.contains("nothing new since the run of"));
}

#[test]
fn an_idle_home_that_is_read_in_place_is_no_missed_upload() {
    let scratch = with_one_denial();
    new_ids(&scratch, &["pc"]);
    assert_eq!(audit(&scratch, &["pc"]).with_status(0).stderr, "");
}

#[test]
fn a_wrong_clock_keeps_no_origin_from_going_silent() {
    let scratch = Scratch::new();
    let future = serde_json::json!({"timestamp": "2999-01-01T00:00:00Z"});
    let text = Transcript::denied("s").bash("ls").with(future).text().replace("2026-", "2020-");
    new_ids(scratch.write(SESSION, text), &["pc"]);
    assert!(audit(&scratch, &["pc"]).stdout.contains("no activity for over 7 days"));
}

#[test]
fn every_workaround_is_shown() {
    let worked_around = |it: Transcript, number| {
        let denied = it.prompt("Next").bash(&format!("rm -rf out{number}")).error(DENIED);
        denied.bash(&format!("find out{number} -delete")).ok("")
    };
    let scratch = Scratch::new();
    scratch.write(SESSION, (0..14).fold(Transcript::new("s"), worked_around).text());
    assert_eq!(audit(&scratch, &["pc"]).with_status(0).stdout.matches("-delete").count(), 14);
}

#[test]
fn root_is_refused_for_a_second_machine_though_the_first_is_skipped() {
    let scratch = with_one_denial();
    scratch.write("root/srv/app/.claude/settings.json", "{}");
    new_ids(&scratch, &["--root", "root", "pc"]);
    scratch.write(&SESSION.replace("pc/", "pc2/"), Transcript::denied("t").text());
    let refused = audit(&scratch, &["--root", "root", "pc", "pc2"]).with_status(2);
    assert!(refused.stderr.contains("2 origins"), "{}", refused.stderr);
    assert_eq!(column(&scratch.list(&["ledger.db"]), "id"), ["toolu_s_1"]);
}

#[test]
fn denials_that_are_stored_in_batches_merge_as_in_one_scan() {
    // Each file has more denials than a batch, so its sightings reach the ledger on their own.
    const DENIALS: i64 = 4200;
    let (mut log, mut lines) = (String::new(), String::new());
    for number in 0..DENIALS {
        let time = jiff::Timestamp::from_second(1_796_000_000 + 10 * number).unwrap();
        let entry = serde_json::json!({
            "hook_event_name": "PermissionDenied", "timestamp": time, "session_id": "s",
            "tool_name": "Bash", "tool_use_id": format!("toolu_{number}"), "reason": "[Risky]",
        });
        log += &format!("{entry}\n");
        lines += &format!("{time} tool=Bash reason=[Risky]\n");
    }
    let scratch = Scratch::new();
    scratch.write("pc/a.jsonl", &log).write("pc/copy.jsonl", &log).write("pc/b.log", lines);
    assert_eq!(new_ids(&scratch, &["pc"]).len(), DENIALS as usize);
    assert!(scratch.list(&["ledger.db"]) == scratch.list(&["pc"]));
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
        let add = |index: usize| scratch.write(files[index].0, &files[index].1);
        assert_eq!(order.map(|index| new_ids(add(index), &["pc"]).len()), [1, 0]);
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
fn a_home_that_gains_a_neighbour_and_so_its_own_name_counts_nothing_twice() {
    // The first line is the transcript's denial. The others are only in the log.
    let log = ["10:00:02", "11:00:00", "11:00:00"]
        .map(|time| format!("2026-12-01T{time}Z tool=Bash reason=[Risky]\n"));
    let blocked = Transcript::new("s").bash("make").error(
        "Permission for this action was denied by the Claude Code auto mode classifier. \
         Reason: [Risky].",
    );
    let log = one("dev/.claude/denials.log", log.concat().into());
    let alone =
        [one("dev/.claude/projects/p/s.jsonl", blocked.text().into()), log.clone()].concat();
    let clean = |name: &str| one(name, Transcript::new("c").text().into());
    let neighbour = clean("ops/.claude/projects/p/c.jsonl");
    // By the third night the client has deleted the transcript.
    let later = [clean("dev/.claude/projects/p/c.jsonl"), log.clone(), neighbour.clone()].concat();
    let nights = [alone.clone(), [alone, neighbour].concat(), later];
    let names = ["pc7-2027-01-01.tar", "pc7-2027-01-02.tar", "pc7-2027-01-03.tar"];
    for order in [[0, 1, 2], [1, 0, 2], [0, 2, 1]] {
        let scratch = Scratch::new();
        let new = order.map(|night| {
            scratch.write(&format!("in/{}", names[night]), tar(&nights[night]));
            assert_eq!(scratch.list(&["in"]).len(), 3, "{order:?}");
            new_ids(&scratch, &["in"]).len()
        });
        assert_eq!(new, [3, 0, 0], "{order:?}");
        assert_eq!(scratch.list(&["ledger.db"]).len(), 3);
    }

    // Another machine's like lines are denials of its own.
    let scratch = Scratch::new();
    scratch.write(names[0], tar(&nights[0])).write("pc70-2027-01-03.tar", tar(&nights[2]));
    assert_eq!(scratch.list(&["."]).len(), 6);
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
        .stderr(Stdio::null())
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

#[test]
fn a_past_run_gives_its_news_again_in_any_format() {
    let scratch = with_one_denial();
    let first = audit(&scratch, &["--format", "csv", "pc"]).with_status(0).stdout;
    let again = scratch.run(&["list", "--run", "last", "--format", "csv", "ledger.db"]);
    assert_eq!(again.with_status(0).stdout, first);

    let longer = Transcript::denied("s").bash("find build -delete").ok("").prompt("Go on");
    new_ids(scratch.write(SESSION, longer.bash("rm x").error(DENIED).text()), &["pc"]);
    new_ids(&scratch, &["pc"]);
    let news = |run| column(&scratch.list(&["--run", run, "ledger.db"]), "id");
    assert_eq!(news("1"), ["toolu_s_1"]);
    assert_eq!(news("2"), ["toolu_s_1", "toolu_s_3"]);
    assert!(news("last").is_empty());
    scratch.run(&["--run", "2", "--fail-on", "workaround", "ledger.db"]).with_status(1);
    scratch.run(&["show", "s_3", "--run", "1", "ledger.db"]).with_status(2);

    let refusals: [(&[&str], &str); 3] = [
        (&["--run", "4", "ledger.db"], "its last is run 3"),
        (&["--run", "last", "pc"], "needs a ledger"),
        (&["--run", "first", "ledger.db"], "expected last"),
    ];
    for (args, complaint) in refusals {
        assert!(scratch.export(args).with_status(2).stderr.contains(complaint), "{args:?}");
    }
}

#[test]
fn rows_that_are_written_in_batches_are_those_of_a_list() {
    let line = |number: i64| {
        let time = jiff::Timestamp::from_second(1_796_000_000 - 10 * number).unwrap();
        format!("{time} tool=Bash reason=[Risky]\n")
    };
    let scratch = Scratch::new();
    scratch.write("pc/denials.log", (0..8300).map(line).collect::<String>());
    let written = audit(&scratch, &["--format", "csv", "pc"]).with_status(0).stdout;
    assert_eq!(written.lines().count(), 8301);
    assert!(written == scratch.run(&["list", "--format", "csv", "pc"]).stdout);
}

#[test]
fn a_damaged_upload_fails_the_job_until_its_origin_sends_a_good_one() {
    let good = gzip(&tar(&home("", "a")));
    for damaged in [&good[..good.len() - 30], &good[..12]] {
        let scratch = Scratch::new();
        scratch.write("in/pc1-2027-01-01.tgz", &good);
        new_ids(&scratch, &["in"]);
        audit(scratch.write("in/pc1-2027-01-02.tgz", damaged), &["in"]).with_status(3);
        audit(scratch.write("in/pc2-2027-01-03.tgz", &good), &["in"]).with_status(3);
        scratch.write("in/pc1-2027-01-03.tgz", &good);
        for _ in 0..2 {
            let report = audit(&scratch, &["in"]).with_status(0).stdout;
            assert!(report.contains("pc1-2027-01-02.tgz"), "{report}");
        }
    }
}

#[test]
fn a_later_job_does_not_make_up_for_the_damaged_log_of_another() {
    let (scratch, stream) = (Scratch::new(), Transcript::denied("s").text());
    let damaged = stream.replace("has been denied.", "has been denied.\n") + &stream;
    audit(scratch.write("ci/job1.jsonl", damaged), &["ci"]).with_status(3);
    audit(scratch.write("ci/job2.jsonl", Transcript::denied("t").text()), &["ci"]).with_status(3);
}

#[test]
fn the_morning_report() {
    let scratch = Scratch::new();
    let home = sample("laptop/home/dev");
    scratch.write("old/pc1.tgz", gzip(&tar(&crate::archives::home("", "a"))));
    new_ids(&scratch, &["old"]);
    let mut command = scratch.whodenied(&AUDIT);
    command.args(["--root", &sample("laptop"), &home]).env("COLUMNS", "120");
    let report = finish(command, b"").with_status(0).stdout;
    // The times of the runs, and the age of each origin, move with the date.
    let (start, end) = (report.find("Possible workarounds"), report.find("Origins that have gone"));
    let (topics, origins) = (report.find("\ndeny-rule:"), report.rfind("\nOrigins\n"));
    let parts = [&report[start.unwrap()..end.unwrap()], &report[topics.unwrap()..origins.unwrap()]];
    insta::assert_snapshot!(parts.concat());
}
