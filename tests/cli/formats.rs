//! What each format holds.

use serde_json::Value;

use crate::support::*;

pub(crate) const TEXT_FORMATS: [&str; 6] = ["table", "csv", "json", "jsonl", "markdown", "html"];

#[test]
fn no_control_character_reaches_a_terminal() {
    let hostile = "rm \u{1b}[2J\u{9b}\u{202e}\u{7}";
    let scratch = Scratch::new();
    scratch.write(
        SESSION,
        Transcript::new("s")
            .prompt(hostile)
            .bash(hostile)
            .error(&format!("{DENIED}{hostile}"))
            .text(),
    );
    for command in [&["report"][..], &["list"], &["show", "s_1"]] {
        for format in TEXT_FORMATS {
            let outcome = scratch
                .run(&[command, &["--format", format, "pc", hostile]].concat())
                .with_status(3);
            assert!(
                !(outcome.stdout + &outcome.stderr)
                    .contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{7}']),
                "{command:?} {format}"
            );
        }
    }
}

#[test]
fn every_report_names_what_was_not_read() {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::new("s").bash("ls").ok("").text());
    scratch.write("late.tgz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03");
    let audit = ["audit", "--ledger", "l.db"];
    for command in [&["report"][..], &["list"], &["rules"], &["suggest"], &["reconcile"], &audit] {
        for format in ["table", "markdown", "html"] {
            let args = [command, &["--format", format, "pc", "late.tgz"]].concat();
            let text = scratch.run(&args).with_status(3).stdout.replace('\n', " ");
            assert!(text.contains("; 1 file could not be read in full"), "{args:?}: {text}");
            assert!(text.contains("late.tgz"), "{args:?}: {text}");
        }
    }
    let json = scratch.run(&["--format", "json", "pc", "late.tgz"]).stdout;
    let notes = &serde_json::from_str::<Value>(&json).unwrap()["notes"];
    assert!(notes[0].as_str().unwrap().contains("late.tgz"), "{notes}");
}

#[test]
fn csv_quotes_text_that_looks_like_a_number() {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::new("s").bash("0012").error(NEEDS_APPROVAL).text());
    let csv = scratch.run(&["list", "--format", "csv", "pc"]).stdout;
    assert!(csv.contains(r#","Bash","0012","#) && csv.contains(r#"s.jsonl",3,"#), "{csv}");
}

#[test]
fn a_page_shows_a_long_value_whole() {
    let command = format!("echo {} the-end", "long ".repeat(10_000));
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::new("s").bash(&command).error(NO).text());
    let page = scratch.run(&["show", "s_1", "--format", "html", "pc"]).stdout;
    assert_eq!(page.matches(&command).count(), 2);
}
