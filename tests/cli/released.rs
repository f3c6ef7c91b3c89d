//! What a release stored still opens, and still matches the evidence that it came from.

use std::fs;
use std::process::Stdio;

use rusqlite::Connection;
use serde_json::Value;

use crate::audit::{audit, new_ids};
use crate::support::*;

const DENIALS: usize = 29;
/// The first release stored this token as it is.
const SECRET: &str = "wq7Hn2LxR9vKd4Ts";

fn frozen(name: &str) -> String {
    sample(&format!("format-1/{name}"))
}

fn with_old_ledger() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("ledger.db", fs::read(frozen("ledger.db")).unwrap());
    scratch
}

fn format_of_ledger(scratch: &Scratch) -> i32 {
    let ledger = Connection::open(scratch.path("ledger.db")).unwrap();
    ledger.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts
}

fn rows_of(export: &str) -> Vec<Value> {
    let text = fs::read_to_string(export).unwrap();
    text.lines().map(|row| serde_json::from_str(row).unwrap()).collect()
}

/// Each value that was written is read again. A row may have gained fields.
#[track_caller]
fn assert_holds(read: &[Value], written: &[Value], path: &str) {
    assert_eq!(read.len(), written.len(), "{path}");
    for (read, written) in read.iter().zip(written) {
        for (field, value) in written.as_object().unwrap() {
            if !value.to_string().contains(SECRET) {
                assert_eq!(&read[field], value, "{path}: {field}");
            }
        }
    }
}

#[test]
fn the_ledger_and_both_exports_open_whole() {
    let written = rows_of(&frozen("export.jsonl"));
    assert_eq!(written.len(), DENIALS);
    let scratch = with_old_ledger();
    for path in ["ledger.db".to_owned(), frozen("export.jsonl"), frozen("export.json")] {
        let rows = scratch.list(&[&path]);
        assert_holds(&rows, &written, &path);
    }
    assert!(fs::read(scratch.path("ledger.db")).unwrap() == fs::read(frozen("ledger.db")).unwrap());
}

#[test]
fn the_log_of_the_hook_opens_whole() {
    let rows = Scratch::new().list(&[&frozen("collected/pc2/.claude/whodenied-hook.jsonl")]);
    let subjects = [
        "helm uninstall shop",
        "kubectl delete ns shop",
        "kubectl drain node1",
        "DB_PASSWORD=[REDACTED] make reset",
    ];
    assert_eq!(column(&rows, "subject"), subjects);
    assert_eq!(column(&rows, "blocker"), ["auto-mode-block"; 4]);
}

#[test]
fn an_audit_of_the_same_inputs_finds_nothing_new() {
    let scratch = with_old_ledger();
    let inputs = frozen("collected");
    assert_eq!(new_ids(&scratch, &[&inputs]), [""; 0]);
    assert_eq!(format_of_ledger(&scratch), 3);
    let fresh = sorted(column(&scratch.list(&[&inputs]), "id"));
    assert_eq!(fresh.len(), DENIALS);
    assert_eq!(sorted(column(&scratch.list(&["ledger.db"]), "id")), fresh);

    assert_eq!(new_ids(&scratch, &[&frozen("export.jsonl")]), [""; 0]);
    assert_eq!(sorted(column(&scratch.list(&["ledger.db"]), "id")), fresh);
}

#[test]
fn a_ledger_that_is_fed_with_exports_takes_new_ones_for_the_same() {
    let scratch = with_old_ledger();
    scratch.write("today.jsonl", scratch.export(&[&frozen("collected")]).stdout);
    assert_eq!(new_ids(&scratch, &["today.jsonl"]), [""; 0]);
    assert_eq!(scratch.list(&["ledger.db"]).len(), DENIALS);
}

#[test]
fn what_was_stored_doubles_nothing_of_a_fresh_scan_or_export() {
    let scratch = with_old_ledger();
    let inputs = frozen("collected");
    let fresh = sorted(column(&scratch.list(&[&inputs]), "id"));
    scratch.write("today.jsonl", scratch.export(&[&inputs]).stdout);
    for old in ["ledger.db".to_owned(), frozen("export.jsonl"), frozen("export.json")] {
        for new in [&inputs, "today.jsonl"] {
            assert_eq!(sorted(column(&scratch.list(&[&old, new]), "id")), fresh, "{old} {new}");
        }
    }
}

#[test]
fn old_exports_of_two_machines_stay_apart_though_their_ids_are_the_same() {
    let text = fs::read_to_string(frozen("export.jsonl")).unwrap();
    let of_pc1 = |row: &&str| {
        row.contains("\"functions_Bash_1\"") || row.contains("\"2026-12-04T03:30:00.000Z\"")
    };
    let pc1: String = text.lines().filter(of_pc1).map(|row| format!("{row}\n")).collect();
    let pc9 = pc1.replace("pc1", "pc9").replace("gateway", "other").replace("b.txt", "z.txt");
    let scratch = Scratch::new();
    scratch.write("parts/pc1.jsonl", pc1).write("parts/pc9.jsonl", pc9);
    assert_eq!(sorted(column(&scratch.list(&["parts"]), "origin")), ["pc1", "pc1", "pc9", "pc9"]);
    assert_eq!(new_ids(&scratch, &["parts/pc1.jsonl"]).len(), 2);
    assert_eq!(new_ids(&scratch, &["parts/pc9.jsonl"]).len(), 2);
}

#[test]
fn an_audit_takes_an_old_secret_out_of_the_file() {
    let scratch = with_old_ledger();
    let holds_secret =
        || String::from_utf8_lossy(&fs::read(scratch.path("ledger.db")).unwrap()).contains(SECRET);
    assert!(holds_secret());
    // The transcript that held it is not among the inputs.
    audit(scratch.write(SESSION, Transcript::denied("s").text()), &["pc"]).with_status(0);
    assert!(!holds_secret());
    assert_eq!(scratch.list(&["ledger.db"]).len(), DENIALS + 1);
}

#[test]
fn a_kill_during_the_migration_leaves_format_1_whole() {
    kill_during_migration(&with_old_ledger(), 1);
}

fn kill_during_migration(scratch: &Scratch, format: i32) {
    let before = scratch.list(&["ledger.db"]);
    let many = (0..400).fold(Transcript::new("s"), |it, _| it.bash("rm -rf build").error(DENIED));
    let mut run = scratch
        .write(SESSION, many.text())
        .whodenied(&["audit", "--ledger", "ledger.db", "--format", "jsonl", "pc"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // The report is larger than a pipe holds, so the migrated ledger is not yet committed.
    std::io::Read::read_exact(run.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(scratch.list(&["ledger.db"]), before);
    assert_eq!(format_of_ledger(scratch), format);

    assert_eq!(new_ids(scratch, &["pc"]).len(), 400);
    assert_eq!(format_of_ledger(scratch), 3);
    assert_eq!(scratch.list(&["ledger.db"]).len(), before.len() + 400);
}

#[test]
fn an_origin_that_gains_its_user_is_neither_silent_nor_doubled() {
    let members = crate::archives::home("home/dev/", "s");
    let scratch = Scratch::new();
    scratch.write("ledger.db", fs::read(frozen("pc7.db")).unwrap());
    assert_eq!(column(&scratch.list(&["ledger.db"]), "origin"), ["pc7"; 2]);
    for night in ["2027-01-03", "2027-01-04"] {
        let mut members = members.clone();
        let name = format!("home/dev/.claude/projects/p/{night}.jsonl");
        members.push((name, Transcript::new(night).bash("ls").ok("").text().into_bytes()));
        let upload = format!("{night}/pc7.tar");
        scratch.write(&upload, crate::archives::tar(&members));
        assert_eq!(new_ids(&scratch, &["--fail-on", "silent", &upload]), [""; 0]);
    }
    let rows = scratch.run(&["--by", "origin", "--format", "jsonl", "ledger.db"]).rows();
    assert_eq!(["origin", "calls"].map(|key| column(&rows, key)), [["pc7/dev"], ["2"]]);
}

mod format_2 {
    use super::*;

    const ORIGINS: [&str; 3] = ["pc7", "pc8", "pc9"];

    fn frozen(name: &str) -> String {
        sample(&format!("format-2/{name}"))
    }

    fn with_ledger() -> Scratch {
        let scratch = Scratch::new();
        scratch.write("ledger.db", fs::read(frozen("ledger.db")).unwrap());
        scratch
    }

    fn written_of(origin: &str) -> Vec<Value> {
        let mut rows = rows_of(&frozen("export.jsonl"));
        rows.retain(|row| row["origin"] == origin);
        rows
    }

    #[test]
    fn the_ledger_and_its_export_open_whole() {
        let (scratch, written) = (with_ledger(), rows_of(&frozen("export.jsonl")));
        assert_eq!(written.len(), 107);
        for path in ["ledger.db".to_owned(), frozen("export.jsonl")] {
            assert_holds(&scratch.list(&[&path]), &written, &path);
        }
    }

    #[test]
    fn a_kill_during_the_migration_leaves_it_whole() {
        kill_during_migration(&with_ledger(), 2);
    }

    #[test]
    fn both_kinds_of_findings_open_whole() {
        for origin in ["pc8", "pc9"] {
            let rows = Scratch::new().list(&[&frozen(&format!("uploads/{origin}.jsonl"))]);
            assert_eq!(rows.len(), 26);
            assert_holds(&rows, &written_of(origin), origin);
        }
    }

    #[test]
    fn evidence_gives_the_same_denials_with_their_rules_and_hooks() {
        let rows = Scratch::new().list(&[&frozen("uploads/pc7.tar.zst")]);
        assert_eq!(rows.len(), 26);
        for field in ["id", "origin", "blocker", "subject", "rule", "rule_source", "hook"] {
            assert_eq!(column(&rows, field), column(&written_of("pc7"), field), "{field}");
        }
    }

    #[test]
    fn the_calls_and_the_policy_of_each_origin_are_kept() {
        for path in ["ledger.db".to_owned(), frozen("uploads")] {
            let args = ["--by", "origin", "--origin", "pc7,pc8,pc9", "--format", "jsonl", &path];
            let rows = with_ledger().run(&args).with_status(0).rows();
            assert_eq!(column(&rows, "origin"), ORIGINS, "{path}");
            assert_eq!(column(&rows, "all_calls"), ["38"; 3], "{path}");
            assert_eq!(column(&rows, "policy"), ["2cd15c35a3b64814"; 3], "{path}");
        }
    }

    #[test]
    fn an_audit_of_the_same_inputs_finds_nothing_new() {
        let scratch = with_ledger();
        let inputs = [frozen("uploads"), sample("format-1/collected")];
        assert_eq!(new_ids(&scratch, &[&inputs[0], &inputs[1]]), [""; 0]);
        let written = rows_of(&frozen("export.jsonl"));
        let kept = scratch.list(&["ledger.db"]);
        assert_eq!(sorted(column(&kept, "id")), sorted(column(&written, "id")));
    }

    #[test]
    fn a_new_upload_of_the_same_machine_holds_nothing_new() {
        for upload in ["new.jsonl", "new.tgz"] {
            let scratch = with_ledger();
            let collect = ["collect", "--origin", "pc7", "-o", upload, &sample("laptop")];
            scratch.run(&collect).with_status(0);
            assert_eq!(new_ids(&scratch, &[upload]), [""; 0], "{upload}");
        }
    }
}
