//! Files as people really save them, and files that are damaged.

use serde_json::{Value, json};

use crate::support::*;

fn clean() -> Transcript {
    Transcript::new("s")
        .bash("rm メモ")
        .error(DENIED)
        .bash("make")
        .error(NEEDS_APPROVAL)
        .bash("ls")
        .ok("done")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn each_way_of_saving_gives_the_same_rows() {
    let text = clean().text();
    let lines: Vec<&str> = text.lines().collect();
    let with_output = |output: &[u8]| {
        [
            text.split("done").next().unwrap().as_bytes(),
            output,
            text.split("done").last().unwrap().as_bytes(),
        ]
        .concat()
    };
    let variants: [(&str, Vec<u8>); 17] = [
        ("crlf", text.replace('\n', "\r\n").into()),
        ("bom", format!("\u{feff}{text}").into()),
        ("utf-16le", utf16(&text, u16::to_le_bytes)),
        ("utf-16be", utf16(&text, u16::to_be_bytes)),
        ("blank lines", format!("\n \n{}", text.replace('\n', "\n\n")).into()),
        ("spaces", text.replace("\":", "\" : ").replace(",\"", ", \"").into()),
        ("pretty", clean().rows.iter().map(|row| format!("{row:#}\n")).collect::<String>().into()),
        ("escapes", text.replace('メ', "\\u30e1").into()),
        (
            "content as a list",
            text.replace(
                &format!("\"{DENIED}\""),
                &json!([{"type": "text", "text": DENIED}]).to_string(),
            )
            .into(),
        ),
        (
            "unknown records",
            format!(
                "{{\"type\":\"new\",\"message\":7,\"cwd\":[1]}}\n{}",
                text.replace("\"uuid\"", "\"data\":[{}],\"uuid\"")
            )
            .into(),
        ),
        ("lone surrogate", with_output(b"\\ud83d")),
        ("invalid utf-8", with_output(b"\xff\xfe")),
        ("nul runs", text.replace('\n', "\n\0\0\0\0").into()),
        ("one line", lines.concat().into()),
        (
            "cut, then whole",
            lines
                .iter()
                .map(|line| format!("{}{line}\n", &lines[0][..60]))
                .collect::<String>()
                .into(),
        ),
        (
            "written again",
            text.replace(lines[2], &format!("{}{}", &lines[2][..lines[2].len() - 9], lines[2]))
                .into(),
        ),
        ("being written", format!("{text}{}", &lines[2][..lines[2].len() - 9]).into()),
    ];
    let expected = without(clean().list(), &["file", "line"]);
    assert_eq!(expected.len(), 2);
    for (name, bytes) in variants {
        let outcome = Scratch::new().write(SESSION, bytes).export(&["pc"]);
        assert_eq!(
            (outcome.status, without(outcome.rows(), &["file", "line"])),
            (0, expected.clone()),
            "{name}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn ill_formed_text_in_the_denial_itself_is_replaced() {
    let text = Transcript::new("s")
        .bash("rm LONE")
        .error("Permission to use Bash with command rm LONE has been denied.")
        .text();
    let rows = Scratch::new().write(SESSION, text.replace("LONE", "\\ud83d")).list(&["pc"]);
    assert_eq!(column(&rows, "subject"), ["rm \u{fffd}"]);
}

#[test]
fn a_damaged_denial_is_named_and_the_rest_is_reported() {
    let text = clean().text();
    let third = text.lines().nth(2).unwrap();
    let scratch = Scratch::new();
    let outcome = scratch
        .write(SESSION, text.replace(third, &third[..third.len() - 30]))
        .export(&["pc"])
        .with_status(3);
    assert_eq!(column(&outcome.rows(), "subject"), ["make"]);
    assert!(outcome.stderr.contains("s.jsonl:3: the line is not valid JSON"), "{}", outcome.stderr);
    scratch.run(&["pc", "--fail-on", "any"]).with_status(1);
}

#[test]
fn a_loose_transcript_is_found_behind_a_long_start() {
    for start in [
        "\0".repeat(20_000),
        "\n".repeat(20_000),
        format!("{}\n", json!({"new": "x".repeat(30_000)})),
    ] {
        let scratch = Scratch::new();
        scratch.write("in/other.jsonl", "{\"blocker\":1}\n".repeat(5_000));
        assert_eq!(scratch.write("in/s.jsonl", start + &clean().text()).list(&["in"]).len(), 2);
    }
}

#[test]
fn a_transcript_with_no_readable_record_is_named() {
    let without_bom = utf16(&clean().text(), u16::to_le_bytes).split_off(2);
    for (bytes, cause) in
        [(without_bom, "cannot be read as text"), (b"U2FsdGVk\nX19h\n".to_vec(), "no record")]
    {
        let scratch = Scratch::new();
        scratch.write(SESSION, bytes).write("pc/.claude/projects/p/good.jsonl", clean().text());
        assert!(scratch.run(&["pc"]).with_status(3).stderr.contains(cause));
    }
}

#[test]
fn a_missing_or_foreign_path_is_named() {
    let scratch = Scratch::new();
    scratch.write(SESSION, clean().text()).write("notes.txt", "hello");
    let outcome = scratch.export(&["pc", "gone", "notes.txt"]).with_status(3);
    assert_eq!(outcome.rows().len(), 2);
    assert!(
        outcome.stderr.contains("gone: ") && outcome.stderr.contains("notes.txt: not a transcript"),
        "{}",
        outcome.stderr
    );
    scratch.run(&["notes.txt"]).with_status(2);
}

#[test]
fn broken_settings_are_named_and_the_scan_goes_on() {
    let outcome = Scratch::new()
        .write(SESSION, clean().text())
        .write("pc/.claude/settings.json", "{oops")
        .export(&["pc"])
        .with_status(3);
    assert!(outcome.stderr.contains("settings.json"));
    assert_eq!(outcome.rows()[0]["rule"], Value::Null);
}

#[cfg(unix)]
#[test]
fn link_loops_and_pipes_do_not_hang_it() {
    let scratch = Scratch::new();
    scratch.write(SESSION, clean().text());
    std::os::unix::fs::symlink("..", scratch.path("pc/.claude/projects/-srv-app/loop")).unwrap();
    std::os::unix::fs::symlink("self", scratch.path("pc/.claude/projects/self")).unwrap();
    let pipes = [
        "pc/.claude/projects/-srv-app/pipe.jsonl",
        "pc/.claude/settings.json",
        "pc/.claude/denials.log",
    ];
    assert!(scratch.command("mkfifo").args(pipes).status().unwrap().success());
    assert_eq!(scratch.export(&["pc"]).rows().len(), 2);
}
