//! What a file is taken for, and job logs as CI systems save them.

use serde_json::{Value, json};

use crate::archives::{one, zip};
use crate::support::*;

/// The last message of a run in which one call with this input was denied.
pub(crate) fn result(id: &str, input: Value) -> Value {
    let denial = json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": input});
    json!({"type": "result", "session_id": id, "permission_denials": [denial]})
}

fn run() -> [Value; 2] {
    let init = json!({"type": "system", "subtype": "init", "session_id": "toolu_job"});
    [init, result("toolu_job", json!({"command": "rm -r \"{a}\"", "ports": [80, 443]}))]
}

fn clean_run() -> String {
    format!("{}\n", json!({"type": "result", "session_id": "c", "permission_denials": []}))
}

/// Gives a line as a CI system saves it, from its number and text.
type Save = fn(usize, &str) -> String;

const RUNNERS: [(&str, Save); 9] = [
    ("bare.out", |_, text| format!("{text}\n")),
    ("3_github.txt", |n, text| format!("2027-03-04T05:06:07.{n:07}Z {text}\n")),
    ("gh-run-view", |n, text| format!("test\tRun agent\t2027-03-04T05:06:07.{n:07}Z {text}\n")),
    ("gitlab.log", |n, text| {
        let (start, rest) = text.split_at(text.len() / 2);
        let header = format!("2027-03-04T05:06:07.{n:06}Z 01O");
        format!("{header} {start}\n{header}+{rest}\n")
    }),
    ("consoleText", |n, text| format!("\x1b[8mha:////4K{n}x=\x1b[0m[05:06:{n}] {text}\r\n")),
    ("buildkite.log.1", |n, text| format!("\x1b_bk;t=18041{n}\x07\x1b[36m{text}\x1b[0m\r\n")),
    ("17", |n, text| format!("2027-03-04T05:06:07.{n:07}Z {text}\r\n")),
    ("compose.log", |n, text| {
        format!("\x1b[33magent-1  | \x1b[0m{text}\ndb-1     | {{\"n\":{n}}}\n")
    }),
    ("build.log", |n, text| format!("#9 {}.5 {text}\n", n * 7)),
];

#[test]
fn a_job_log_is_read_in_a_folder_or_zip_as_when_named() {
    let setup = "fetching packages\n".repeat(2000) + "+ check() {\n{\"level\":\"info\"}\n";
    let [init, result] = run();
    let layouts = [
        format!("{init}\nwarning: slow\n{result}"),
        format!("{init:#}\nwarning: \"slow\"\n{result:#}"),
        format!("Output: {:#}", json!(run())),
    ];
    for (layout, messages) in layouts.iter().enumerate() {
        let scratch = Scratch::new();
        for (name, save) in RUNNERS {
            let text = format!("{setup}{messages}\nJob succeeded");
            let log: String = text.lines().enumerate().map(|(n, line)| save(n, line)).collect();
            scratch.write(&format!("{name}.d/{name}"), &log);
            scratch.write("logs.zip", zip(&one(name, log.into_bytes())));
            for path in [&format!("{name}.d/{name}"), &format!("{name}.d"), "logs.zip"] {
                let subjects = column(&scratch.list(&[path]), "subject");
                assert_eq!(subjects, ["rm -r \"{a}\""], "{path}, layout {layout}");
            }
        }
    }
}

#[test]
fn a_message_keeps_the_number_of_its_first_line() {
    let [init, result] = run();
    let pretty = format!("start\n{init:#}\n{result:#}\n");
    for (text, line) in [(pretty, "7"), (format!("\n{}", json!(run())), "2")] {
        assert_eq!(column(&Scratch::new().write("a.log", text).list(&["."]), "line"), [line]);
    }
}

#[test]
fn a_log_that_is_cut_inside_a_message_is_named() {
    let start = r#"{"type":"result","subtype":"ok","permission_denials":[{"tool_name":"Bash"}]}"#;
    let pretty = format!("{:#}", run()[1]);
    let cuts = [
        format!("{}12:00 {}\nCancelled\n", clean_run(), &start[..12]),
        format!("{}{}", clean_run(), &start[..start.len() - 1]),
        format!("setup\n{}\nCancelled\n", &start[..60]),
        format!("setup\n{}", &pretty[..pretty.len() - 40]),
        format!("{}\n{}", &pretty[..120], clean_run()),
        pretty[2..].to_owned(),
        json!({"log": start}).to_string(),
    ];
    for text in cuts {
        let scratch = Scratch::new();
        let outcome = scratch.write("ok.json", clean_run()).write("job.txt", &text).run(&["."]);
        assert!(outcome.status == 3 && outcome.stderr.contains("job.txt:"), "{text}");
    }
}

#[test]
fn a_whole_run_after_a_cut_one_is_read() {
    let pretty = format!("{:#}\n", run()[1]);
    let cut: String = pretty.split_inclusive('\n').take(2).collect();
    let outcome = Scratch::new().write("job.log", cut + &pretty).export(&["."]).with_status(3);
    assert_eq!(column(&outcome.rows(), "line"), ["3"]);
}

#[test]
fn no_key_in_a_tools_input_decides_what_a_file_is() {
    let keys = ["parentUuid", "resourceLogs", "headline", "notes", "subtype", "hook_event_name"];
    let input: Value = keys.into_iter().map(|key| (key, "x")).collect();
    let hook = json!({
        "hook_event_name": "PermissionDenied", "tool_name": "mcp__cms__add", "tool_input": input,
        "tool_use_id": "toolu_hook", "reason": "[Risky]",
    });
    let scratch = Scratch::new();
    scratch
        .write("hook.jsonl", format!("{hook}\n"))
        .write("job.json", format!("{:#}", result("toolu_job", input)))
        .write("other.json", json!({"input": hook}).to_string());
    let mut ids = column(&scratch.list(&["."]), "id");
    ids.sort();
    assert_eq!(ids, ["toolu_hook", "toolu_job"]);
}

#[test]
fn lines_that_no_reader_can_use_are_named() {
    let otlp = json!({"resourceLogs": []});
    let files = [
        ("logs.json", format!("{otlp}\nRecords\":[{{\"attributes\":[]}}]}}]}}]}}\n{otlp}\n")),
        ("first.json", format!("Records\":[{{\"attributes\":[]}}]}}]}}]}}\n{otlp}\n")),
        ("denials.log", "Monday: Bash was denied\n".to_owned()),
        ("out.json", "\0".repeat(100)),
    ];
    for (name, text) in files {
        let outcome = Scratch::new().write("ok.json", clean_run()).write(name, text).run(&["."]);
        assert!(outcome.with_status(3).stderr.contains(name), "{name}");
    }
}

#[test]
fn a_record_of_a_second_kind_is_named() {
    let text = format!("{}\n{}", json!({"resourceLogs": []}), run()[1]);
    let outcome = Scratch::new().write("all.jsonl", text).run(&["."]).with_status(3);
    assert!(outcome.stderr.contains("all.jsonl:2: the record is of another kind"));
}

#[test]
fn what_is_joined_to_a_transcript_is_named() {
    let logged = json!({"hook_event_name": "PermissionDenied", "tool_name": "Bash", "reason": "x"});
    let records = [logged, json!({"resourceLogs": []}), Transcript::denied("e").list().remove(0)];
    let mut parts: Vec<String> = records
        .iter()
        .flat_map(|record| [format!("{record}\n"), format!("{record:#}\n")])
        .collect();
    parts.push("2026-12-01T10:00:00Z tool=Bash reason=[Risky]\n".into());
    let [first, last] = ["a", "b"].map(|session| Transcript::denied(session).text());
    let read = |part: &str| {
        Scratch::new().write("all.jsonl", [&first, part, &last].concat()).export(&["."])
    };
    for part in parts {
        let outcome = read(&part).with_status(3);
        assert!(outcome.stderr.contains("the record is of another kind"), "{part}");
        assert_eq!(outcome.rows().len(), 2);
    }
    let wide: String = first.chars().flat_map(|letter| [letter, '\0']).collect();
    assert!(read(&wide).with_status(3).stderr.contains("all.jsonl:4: it cannot be read as text"));
    let quoting = json!({"sessionId": "a", "type": "note", "about": records});
    read(&format!("{quoting}\n")).with_status(0);
}

#[test]
fn a_text_hook_log_after_another_kind_is_named() {
    for first in [clean_run(), format!("{}\n", json!({"resourceLogs": []}))] {
        let text = first + "2026-12-01T10:00:00Z tool=Bash reason=[Risky]\n";
        let outcome = Scratch::new().write("all.log", text).run(&["."]).with_status(3);
        assert!(outcome.stderr.contains("all.log:2: the record is of another kind"));
    }
}

#[test]
fn what_only_quotes_a_record_is_skipped_and_debug_says_why() {
    let quote = format!("Example:\n{}{}\n", Transcript::denied("s").text(), run()[1]);
    let scratch = Scratch::new();
    scratch
        .write("ok.json", clean_run())
        .write("notes.md", &quote)
        .write("test.py", &quote)
        .write("script", format!("#!/bin/sh\n{quote}"))
        .write("logo", b"\x89PNG\0\0")
        .write("package.json", "{\"type\": \"module\"}");
    let outcome = scratch.export(&["--debug", "."]).with_status(0);
    assert!(outcome.rows().is_empty());
    for why in [
        "notes.md: skipped: it is source code or notes",
        "test.py: skipped: it is source code or notes",
        "script: skipped: it is source code or notes",
        "logo: skipped: it is not text",
        "package.json: skipped: it holds no record",
    ] {
        assert!(outcome.stderr.contains(why), "{why} in {}", outcome.stderr);
    }
    assert_eq!(scratch.list(&["notes.md"]).len(), 2);
}

#[test]
fn a_part_in_another_encoding_is_named() {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let (clean, denied) = (clean_run(), format!("{}\n", run()[1]));
    let transcript = |session| Transcript::denied(session).text();
    let marked = wide(&format!("\u{feff}{clean}"));
    let files = [
        [clean.as_bytes(), &wide(&denied)].concat(),
        [clean.as_bytes(), &wide(&denied), clean.as_bytes()].concat(),
        [&marked, denied.as_bytes()].concat(),
        [&marked, denied.as_bytes(), &wide(&clean)].concat(),
        [transcript("a").as_bytes(), &wide(&transcript("b"))].concat(),
        wide(&denied),
        [&marked[..marked.len() - 2], denied.as_bytes()].concat(),
    ];
    for (number, bytes) in files.into_iter().enumerate() {
        let outcome = Scratch::new().write("ok.json", &clean).write("a.txt", bytes).run(&["."]);
        assert!(outcome.stderr.contains("cannot be read as text"), "{number}: {}", outcome.stderr);
        outcome.with_status(3);
    }
}

#[test]
fn an_empty_list_is_an_export_but_an_empty_file_passes_no_gate() {
    let scratch = Scratch::new();
    scratch.write("in/none.json", "[]\n").run(&["in", "--fail-on", "any"]).with_status(0);
    let outcome = scratch.write("in/out.jsonl", "").run(&["in", "--fail-on", "any"]);
    assert!(outcome.with_status(3).stderr.contains("out.jsonl: it is empty"));
}

#[test]
fn large_files_give_the_same_rows_on_any_number_of_cores() {
    let scratch = Scratch::new();
    let filler = format!("{}\n", json!({"type": "progress", "data": "x".repeat(1 << 20)}));
    for (session, mebibytes) in [("a", 40), ("b", 17), ("c", 0)] {
        let (first, last) = (Transcript::denied(session), Transcript::denied(&session.repeat(2)));
        let text = first.text() + &filler.repeat(mebibytes) + &last.text();
        scratch.write(&format!("pc/.claude/projects/p/{session}.jsonl"), text);
    }
    let rows = scratch.list(&["--threads", "1", "pc"]);
    assert_eq!(rows.len(), 6);
    assert_eq!(scratch.list(&["--threads", "2", "pc"]), rows);
}
