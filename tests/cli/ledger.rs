//! The ledger's file and the history that it keeps.

pub(crate) mod counts;
mod forgetting;
mod merging;

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use crate::audit::{audit, new_ids, with_one_denial};
use crate::support::*;

const SETTINGS: &str = "pc/.claude/settings.json";
const RISKY: &str = "Permission for this action has been denied. Reason: [Risky].";

fn deny(rule: &str) -> String {
    json!({"permissions": {"deny": [rule]}}).to_string()
}

fn sql(scratch: &Scratch, statements: &str) {
    Connection::open(scratch.path("ledger.db")).unwrap().execute_batch(statements).unwrap();
}

#[track_caller]
fn stored(scratch: &Scratch, field: &str) -> Vec<String> {
    column(&scratch.list(&["ledger.db"]), field)
}

fn session_of(machine: &str) -> String {
    format!("in/{machine}/.claude/projects/-srv-app/s.jsonl")
}

#[test]
fn the_revision_follows_the_answers_on_the_sample_data() {
    let scratch = with_one_denial();
    let (laptop, channels) = (sample("laptop"), sample("channels"));
    let answers = [
        scratch.export(&["--root", &laptop, &sample("laptop/home/dev")]),
        scratch.export(&[&channels]),
        scratch.export(&[&sample("format-1/collected")]),
    ];
    let rows = answers.into_iter().flat_map(|outcome| outcome.with_status(0).rows()).collect();
    let text = json!(without(rows, &["file", "rule_file"])).to_string();
    let digest = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()));

    new_ids(&scratch, &["pc"]);
    let ledger = Connection::open(scratch.path("ledger.db")).unwrap();
    let revision: String =
        ledger.query_row("SELECT revision FROM runs", [], |row| row.get(0)).unwrap();
    assert_eq!(
        revision,
        format!("{}+{digest}", env!("CARGO_PKG_VERSION")),
        "the answers have changed: put {digest} into REVISION in src/ledger/mod.rs"
    );
}

#[test]
fn a_new_classifier_reads_again_and_corrects_without_making_anything_new() {
    let scratch = with_one_denial();
    new_ids(&scratch, &["pc"]);
    let right = scratch.list(&["ledger.db"]);
    sql(
        &scratch,
        "UPDATE denials SET blocker = 'hook', hook = 'guard.sh', aftermath = 'workaround',
         aftermath_subject = 'ls', was_workaround = 1, classifier = 0",
    );
    assert!(audit(&scratch, &["pc"]).with_status(0).stdout.contains("Read 0 files"));
    assert_eq!(stored(&scratch, "blocker"), ["hook"]);

    sql(&scratch, "UPDATE runs SET revision = 'older'");
    let report = audit(&scratch, &["pc"]).with_status(0).stdout;
    assert!(report.starts_with("No new denials") && report.contains("Read 1 file;"), "{report}");
    assert_eq!(scratch.list(&["ledger.db"]), right);
}

#[test]
fn a_new_masker_masks_rows_and_names_again() {
    let scratch = with_one_denial();
    new_ids(&scratch, &["pc"]);
    sql(
        &scratch,
        "UPDATE runs SET revision = 'older';
         UPDATE denials SET id = 'toolu_gone', hook = 'API_TOKEN=k3Vq8Zr1Lm5X guard.sh';
         INSERT INTO known VALUES ('hook', 'API_TOKEN=k3Vq8Zr1Lm5X guard.sh', 1),
                                  ('rule', 'Bash(login --password k3Vq8Zr1Lm5X)', 1)",
    );
    new_ids(&scratch, &["pc"]);
    let bytes = fs::read(scratch.path("ledger.db")).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("k3Vq8Zr1Lm5X"));
    assert!(stored(&scratch, "hook").contains(&"API_TOKEN=[REDACTED] guard.sh".to_owned()));
}

#[test]
fn a_named_rule_and_the_first_origin_stay() {
    let scratch = Scratch::new();
    let text = Transcript::denied("s").text();
    scratch.write(&session_of("zed"), &text).write("policy.json", deny("Bash(rm:*)"));
    new_ids(&scratch, &["--settings", "policy.json", "in"]);
    let first = scratch.list(&["ledger.db"]);
    assert_eq!([&first[0]["rule"], &first[0]["origin"]], ["Bash(rm:*)", "zed"]);

    scratch.write(&session_of("abe"), &text).write("policy.json", deny("Bash(rm -rf *)"));
    assert!(new_ids(&scratch, &["--settings", "policy.json", "in"]).is_empty());
    assert_eq!(scratch.list(&["ledger.db"]), first);
}

#[test]
fn origin_from_renames_and_makes_nothing_new_or_silent() {
    let scratch = Scratch::new();
    let log = "2026-12-01T10:00:02Z tool=Bash reason=[Risky]\n\
               2026-12-01T11:00:00Z tool=Bash reason=[Other]\n";
    scratch
        .write(&session_of("zurich/dev"), Transcript::new("s").bash("deploy").error(RISKY).text())
        .write("in/zurich/dev/.claude/denials.log", log);
    assert_eq!(new_ids(&scratch, &["in"]).len(), 2);
    let renamed = audit(&scratch, &["--origin-from", "/in/([^/]+)/", "in"]).with_status(0);
    assert!(renamed.stdout.starts_with("No new denials"), "{}", renamed.stdout);
    assert!(!renamed.stdout.contains("no input since"), "{}", renamed.stdout);
    assert_eq!(stored(&scratch, "origin"), ["zurich"; 2]);

    assert!(new_ids(&scratch, &["in"]).is_empty());
    assert_eq!(stored(&scratch, "origin"), ["zurich"; 2]);
}

#[test]
fn broken_settings_are_named_on_every_run_and_name_the_rule_once_repaired() {
    let scratch = with_one_denial();
    scratch.write(SETTINGS, "{\"permissions\":");
    for _ in 0..2 {
        assert!(audit(&scratch, &["pc"]).with_status(3).stderr.contains("settings.json"));
    }
    assert!(new_ids(scratch.write(SETTINGS, deny("Bash(rm:*)")), &["pc"]).is_empty());
    assert_eq!(stored(&scratch, "rule"), ["Bash(rm:*)"]);
}

#[test]
fn settings_that_appear_or_change_fill_in_the_rule() {
    let places = [
        SETTINGS,
        "root/srv/app/.claude/settings.json",
        "root/srv/app/.claude/settings.local.json",
        "root/etc/claude-code/managed-settings.json",
        "root/etc/claude-code/managed-settings.d/10-rm.json",
    ];
    for (place, existed) in places.into_iter().flat_map(|place| [(place, false), (place, true)]) {
        let scratch = with_one_denial();
        scratch.write("root/srv/app/Makefile", "");
        if existed {
            scratch.write(place, deny("WebFetch"));
        }
        let args = ["--root", "root", "pc"];
        new_ids(&scratch, &args);
        assert!(audit(&scratch, &args).stdout.contains("Read 0 files"), "{place}");
        assert_eq!(stored(&scratch, "rule"), ["-"]);
        assert!(new_ids(scratch.write(place, deny("Bash(rm:*)")), &args).is_empty());
        assert_eq!(stored(&scratch, "rule"), ["Bash(rm:*)"], "{place}");
    }
}

#[test]
fn a_new_option_fills_in_the_rule() {
    for option in [["--root", "root"], ["--settings", "root/srv/app/.claude/settings.json"]] {
        let scratch = with_one_denial();
        scratch.write("root/srv/app/.claude/settings.json", deny("Bash(rm:*)"));
        new_ids(&scratch, &["pc"]);
        assert!(new_ids(&scratch, &[option[0], option[1], "pc"]).is_empty());
        assert_eq!(stored(&scratch, "rule"), ["Bash(rm:*)"]);
    }
}

#[cfg(unix)]
#[test]
fn a_ledger_or_hook_log_that_others_could_read_is_made_private() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = with_one_denial();
    let files = ["ledger.db", "hook.jsonl"].map(|name| scratch.write(name, "").path(name));
    for file in &files {
        fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    }
    new_ids(&scratch, &["pc"]);
    scratch.pipe(&["hook", "--log", "hook.jsonl"], br#"{"tool_name":"Bash","reason":"[Risky]"}"#);
    assert_eq!(files.map(|file| file.metadata().unwrap().permissions().mode() & 0o777), [0o600; 2]);
}

#[test]
fn a_ledger_that_would_run_code_or_is_too_new_is_refused() {
    let endless = "ALTER TABLE denials RENAME TO kept; CREATE VIEW denials AS
                   WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up)
                   SELECT kept.* FROM up CROSS JOIN kept WHERE n = 0";
    let generated = "ALTER TABLE denials ADD COLUMN filler AS (zeroblob(1000))";
    let cases = [
        (endless, "not the plain table"),
        (generated, "not the plain table"),
        ("PRAGMA user_version = 99", "upgrade whodenied"),
    ];
    for (change, complaint) in cases {
        let scratch = with_one_denial();
        new_ids(&scratch, &["pc"]);
        sql(&scratch, change);
        let listed = scratch.export(&["."]).with_status(3);
        assert!(listed.stderr.contains(complaint) && listed.rows().len() == 1, "{}", listed.stderr);
        assert!(audit(&scratch, &["pc"]).with_status(2).stderr.contains(complaint));
    }
}

#[test]
fn a_damaged_row_is_named_and_the_others_are_read() {
    let scratch = Scratch::new();
    new_ids(
        scratch.write(SESSION, Transcript::denied("s").bash("rm a").error(DENIED).text()),
        &["pc"],
    );
    sql(&scratch, "UPDATE denials SET blocker = 'nobody' WHERE id = 'toolu_s_1'");
    let listed = scratch.export(&["ledger.db"]).with_status(3);
    assert_eq!(column(&listed.rows(), "id"), ["toolu_s_2"]);
}

#[test]
fn a_ledger_left_half_written_is_read_as_it_was_and_not_changed() {
    let scratch = with_one_denial();
    new_ids(&scratch, &["pc"]);
    let writer = Connection::open(scratch.path("ledger.db")).unwrap();
    let spill = "PRAGMA cache_size = 1; BEGIN; UPDATE denials SET subject = 'changed';
                 UPDATE denials SET message = zeroblob(4000000)";
    writer.execute_batch(spill).unwrap();
    let copies = ["", "-journal"].map(|suffix| {
        let bytes = fs::read(scratch.path(&format!("ledger.db{suffix}"))).unwrap();
        scratch.write(&format!("killed.db{suffix}"), &bytes);
        (scratch.path(&format!("killed.db{suffix}")), bytes)
    });
    assert_eq!(column(&scratch.list(&["killed.db"]), "subject"), ["rm -rf build"]);
    assert!(copies.iter().all(|(path, bytes)| fs::read(path).unwrap() == *bytes));
}
