//! The ledger's counts of calls: each call once, and for longer than its transcript.

use serde_json::json;

use crate::audit::{audit, new_ids, table};
use crate::support::*;

/// One denial among `calls` calls.
fn session(name: &str, calls: usize) -> Transcript {
    (1..calls).fold(Transcript::denied(name), |it, _| it.bash("ls").ok(""))
}

/// "origin denials/calls rate" for each origin.
#[track_caller]
pub(crate) fn rates(scratch: &Scratch, paths: &[&str]) -> Vec<String> {
    let args = [&["--by", "origin", "--format", "jsonl"], paths].concat();
    let rows = scratch.run(&args).with_status(0).rows();
    let [origin, denials, calls] = ["origin", "calls", "all_calls"].map(|key| column(&rows, key));
    let rate = |row: &serde_json::Value| row["per_1000"].as_f64().map(|rate| format!("{rate:.1}"));
    let rate: Vec<_> = rows.iter().map(|row| rate(row).unwrap_or("-".into())).collect();
    let line = |at| format!("{} {}/{} {}", origin[at], denials[at], calls[at], rate[at]);
    (0..rows.len()).map(line).collect()
}

#[test]
fn a_call_counts_once_across_nights_and_forks_and_outlives_its_transcript() {
    let scratch = Scratch::new();
    new_ids(scratch.write(SESSION, session("s", 3).text()), &["pc"]);
    assert_eq!(rates(&scratch, &["ledger.db"]), ["pc 1/3 333.3"]);
    new_ids(scratch.write(SESSION, session("s", 5).text()), &["pc"]);
    let fork = session("s", 8).text().replace(r#""sessionId":"s""#, r#""sessionId":"fork""#);
    new_ids(scratch.write(&SESSION.replace("s.jsonl", "fork.jsonl"), fork), &["pc"]);
    std::fs::remove_dir_all(scratch.path("pc")).unwrap();
    assert_eq!(rates(&scratch, &["ledger.db"]), ["pc 1/8 125.0"]);
    assert_eq!(rates(&scratch, &["--run", "2", "ledger.db"]), ["pc 0/2 0.0"]);
    let weeks = scratch.run(&["--by", "week", "--format", "jsonl", "ledger.db"]).rows();
    assert_eq!(column(&weeks, "per_1000"), ["125.0"]);
}

#[test]
fn ledgers_and_transcripts_that_overlap_count_no_call_twice() {
    let scratch = Scratch::new();
    new_ids(scratch.write(SESSION, session("s", 4).text()), &["pc"]);
    scratch.write(SESSION, session("s", 5).text());
    scratch.run(&["audit", "--ledger", "second.db", "pc"]).with_status(0);
    scratch.write(SESSION, session("s", 10).text());
    assert_eq!(rates(&scratch, &["ledger.db", "second.db"]), ["pc 1/5 200.0"]);
    assert_eq!(rates(&scratch, &["ledger.db", "second.db", "pc"]), ["pc 1/10 100.0"]);
    new_ids(&scratch, &["second.db"]);
    assert_eq!(rates(&scratch, &["ledger.db"]), ["pc 1/5 200.0"]);
}

#[test]
fn the_calls_follow_a_new_origin_from() {
    let scratch = Scratch::new();
    new_ids(scratch.write(&format!("in/zurich/{SESSION}"), session("s", 4).text()), &["in"]);
    new_ids(&scratch, &["--origin-from", "/in/([^/]+)/", "in"]);
    assert_eq!(rates(&scratch, &["ledger.db"]), ["zurich 1/4 250.0"]);
}

#[test]
fn an_origin_without_denials_is_listed_with_its_bypass_sessions() {
    let scratch = Scratch::new();
    let free = Transcript::new("t").with(json!({"permissionMode": "bypassPermissions"}));
    scratch.write(SESSION, session("s", 2).text());
    scratch.write(&SESSION.replace("pc/", "free/"), free.bash("rm -rf /srv").ok("").text());
    let report = table(&audit(&scratch, &["--format", "json", "pc", "free"]), "origins");
    let later = scratch.run(&["--by", "origin", "--format", "jsonl", "ledger.db"]).rows();
    for rows in [report, later] {
        assert_eq!(column(&rows, "origin"), ["pc", "free"]);
        assert_eq!(column(&rows, "bypass_sessions"), ["0", "1"]);
        assert_eq!(column(&rows, "client_version"), ["2.1.200"; 2]);
    }
}
