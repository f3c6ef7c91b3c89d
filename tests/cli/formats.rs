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

/// Runs a command on the sample, and returns its JSON.
fn json_of(scratch: &Scratch, command: &[&str]) -> Value {
    let laptop = sample("laptop");
    let args = [command, &["--format", "json", &laptop]].concat();
    serde_json::from_str(&scratch.run(&args).with_status(0).stdout).unwrap()
}

#[test]
fn json_holds_every_value_of_the_rows() {
    let (scratch, laptop) = (Scratch::new(), sample("laptop"));
    for (command, tables) in [
        (&["report"][..], &["groups"][..]),
        (&["--by", "tool"], &["groups"]),
        (&["--by", "origin"], &["groups"]),
        (&["rules"], &["rules"]),
        (&["suggest"], &["rules", "others"]),
        (&["simulate", "--deny", "Bash(git *)"], &["calls"]),
    ] {
        let document = json_of(&scratch, command);
        let held: Vec<_> =
            tables.iter().flat_map(|key| document[key].as_array().unwrap()).collect();
        let rows = scratch.run(&[command, &["--format", "jsonl", &laptop]].concat()).rows();
        assert!(!rows.is_empty() && rows.len() == held.len(), "{command:?}");
        for (row, held) in rows.iter().zip(held) {
            for (key, value) in row.as_object().unwrap() {
                assert_eq!(value, &held[key], "{command:?} {key}");
            }
        }
    }
}

#[test]
fn a_first_audit_sums_up_as_the_default_report_does() {
    let scratch = Scratch::new();
    let (report, audit) =
        (json_of(&scratch, &[]), json_of(&scratch, &["audit", "--ledger", "l.db"]));
    for table in ["groups", "workarounds"] {
        assert!(report[table].is_array());
        assert_eq!(audit[table], report[table]);
    }
}

#[test]
fn the_time_zone_keeps_its_place_among_the_columns() {
    let (scratch, laptop) = (Scratch::new(), sample("laptop"));
    for (command, place) in [
        (&["report"][..], 12),
        (&["report", "--by", "hook"], 8),
        (&["rules"], 19),
        (&["simulate", "--deny", "Bash(rm *)"], 14),
    ] {
        let csv = scratch.run(&[command, &["--format", "csv", &laptop]].concat()).stdout;
        assert_eq!(csv.split([',', '\n']).nth(place), Some("timezone"), "{command:?}");
    }
}
