//! What is written, and where.

use serde_json::{Value, json};

use crate::support::*;

const TEXT_FORMATS: [&str; 6] = ["table", "csv", "json", "jsonl", "markdown", "html"];
const SECRET: &str = "s3cr3tValue9Zq";

/// The secret is in every place that a report takes text from.
fn with_secrets() -> Scratch {
    let command =
        format!("curl -H 'Authorization: Bearer {SECRET}' https://dev:{SECRET}@example.org/a");
    let transcript = Transcript::new("s")
        .prompt(&format!("Use API_KEY={SECRET}"))
        .bash(&command)
        .error(&format!("Permission to use Bash with command {command} has been denied."))
        .call("WebFetch", json!({"url": format!("https://example.org/a?token={SECRET}")}))
        .ok("")
        .bash(&format!("make PASSWORD={SECRET}"))
        .error(NEEDS_APPROVAL)
        .call("mcp__db__login", json!({"password": SECRET}))
        .error(&format!("PreToolUse:x hook error: [TOKEN={SECRET} guard]: password: {SECRET}"));
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": format!("TOKEN={SECRET} guard")}]}]});
    let settings = json!({"hooks": hooks, "permissions": {"deny": ["Bash(curl:*)", format!("Bash(login --password {SECRET})")]}});
    let scratch = Scratch::new();
    scratch
        .write(SESSION, transcript.text())
        .write("pc/.claude/settings.json", settings.to_string());
    scratch
}

#[test]
fn no_secret_survives_in_any_command_or_format() {
    let scratch = with_secrets();
    let commands: [&[&str]; 9] = [
        &["report"],
        &["list"],
        &["show", "s_1"],
        &["show", "s_3"],
        &["show", "s_4"],
        &["rules"],
        &["suggest"],
        &["reconcile"],
        &["audit", "--ledger", "l.db"],
    ];
    for command in commands {
        for format in TEXT_FORMATS {
            let outcome =
                scratch.run(&[command, &["--format", format, "pc"]].concat()).with_status(0);
            assert!(
                !outcome.stdout.contains(&SECRET[..6]),
                "{command:?} {format}: {}",
                outcome.stdout
            );
        }
        scratch.run(&[command, &["-o", "out.xlsx", "pc"]].concat()).with_status(0);
        let mut workbook =
            zip::ZipArchive::new(std::fs::File::open(scratch.path("out.xlsx")).unwrap()).unwrap();
        for index in 0..workbook.len() {
            assert!(
                !std::io::read_to_string(workbook.by_index(index).unwrap())
                    .unwrap()
                    .contains(SECRET),
                "{command:?}"
            );
        }
    }
    assert!(
        !String::from_utf8_lossy(&std::fs::read(scratch.path("l.db")).unwrap()).contains(SECRET)
    );
    assert!(scratch.export(&["--no-redact", "pc"]).stdout.contains(SECRET));
    assert!(scratch.list(&["--grep", SECRET, "pc"]).is_empty());
}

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
fn a_file_is_private_and_takes_its_format_from_its_name() {
    let scratch = with_secrets();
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
    let scratch = with_secrets();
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
fn the_schema_names_the_records_fields_and_words() {
    use strum::VariantArray;
    use whodenied::denial::*;
    let schema: Value =
        serde_json::from_str(include_str!("../../docs/denial.schema.json")).unwrap();
    assert_eq!(schema["required"], json!(FIELDS[..]));
    let words = |field: &Value| {
        json!(
            field["enum"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|word| !word.is_null())
                .collect::<Vec<_>>()
        )
    };
    let fields = &schema["properties"];
    assert_eq!(words(&fields["blocker"]), json!(Blocker::VARIANTS));
    assert_eq!(words(&fields["cause"]), json!(Cause::VARIANTS));
    assert_eq!(words(&fields["aftermath"]), json!(Aftermath::VARIANTS));
    assert_eq!(words(&fields["basis"]), json!(Basis::VARIANTS));
    assert_eq!(words(&fields["rule_basis"]), json!(Attribution::VARIANTS));
    assert_eq!(words(&fields["seen_in"]["items"]), json!(Channel::VARIANTS));
}
