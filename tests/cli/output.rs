//! Where the result is written.

use serde_json::Value;

use crate::support::*;

fn home() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::denied("s").text()).write("pc/.claude/settings.json", "{}");
    scratch
}

#[test]
fn a_file_is_private_and_takes_its_format_from_its_name() {
    let scratch = home();
    for _ in 0..2 {
        assert_eq!(scratch.run(&["list", "-o", "out.json", "."]).with_status(0).stdout, "");
    }
    let written: Vec<Value> =
        serde_json::from_slice(&std::fs::read(scratch.path("out.json")).unwrap()).unwrap();
    assert_eq!(written, scratch.list(&["out.json"]));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&scratch.path("out.json").metadata().unwrap()) & 0o777,
        0o600
    );
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn an_input_is_never_written_over() {
    let scratch = home();
    scratch
        .write("loose.jsonl", Transcript::denied("t").text())
        .write("export.jsonl", scratch.export(&["pc"]).stdout);
    for (target, path) in [
        (SESSION, "pc"),
        ("pc/.claude/settings.json", "pc"),
        ("loose.jsonl", "."),
        ("./export.jsonl", "export.jsonl"),
    ] {
        let before = std::fs::read(scratch.path(target)).unwrap();
        scratch.run(&["list", "-o", target, path]).with_status(2);
        assert_eq!(std::fs::read(scratch.path(target)).unwrap(), before);
    }
    scratch.run(&["-o", "no/such/folder.csv", "pc"]).with_status(2);
}

#[test]
fn a_killed_run_leaves_no_draft() {
    use std::io::Write;
    let scratch = Scratch::new();
    let mut command = scratch.whodenied(&["list", "-o", "out.csv", "-"]);
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so the write ends only once the scan is under way.
    let text = Transcript::denied("s").text().repeat(2000);
    child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn the_ledger_is_no_input_under_another_name() {
    let scratch = home();
    let audit = || scratch.run(&["audit", "--ledger", "l.db", "pc", "more"]).stdout;
    scratch.write("more/s.jsonl", Transcript::denied("t").text());
    audit();
    std::fs::hard_link(scratch.path("l.db"), scratch.path("more/latest.db")).unwrap();
    let report = audit();
    assert!(report.contains("Read 0 files"), "{report}");
}
