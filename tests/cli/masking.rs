//! No secret reaches any output.

use serde_json::json;

use crate::formats::TEXT_FORMATS;
use crate::support::*;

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
        .error(&format!(
            "PreToolUse:mcp__db__login hook error: [TOKEN={SECRET} guard]: password: {SECRET}"
        ));
    let hook = json!({"type": "command", "command": format!("TOKEN={SECRET} guard")});
    let deny = json!(["Bash(curl:*)", format!("Bash(login --password {SECRET})")]);
    let settings =
        json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}, "permissions": {"deny": deny}});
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
fn a_value_that_only_the_rest_of_the_input_names_is_masked_in_the_message() {
    let input = json!({"file_path": "/srv/app/.env", "content": format!("DB_PASSWORD={SECRET}")});
    let message = format!("PreToolUse:Write hook error: [scan]: line 1 has {SECRET}");
    let rows = Transcript::new("s").call("Write", input).error(&message).list();
    assert_eq!(column(&rows, "message"), [message.replace(SECRET, "[REDACTED]")]);
}

#[test]
fn show_masks_the_prompt_the_input_and_later_calls_as_one_record() {
    let transcript = Transcript::new("s")
        .prompt(&format!("Try {SECRET} first"))
        .call("mcp__ops__run", json!({"command": "deploy", "note": SECRET, SECRET: 1}))
        .error(NO)
        .call("mcp__ops__job", json!({"args": ["--password", SECRET]}))
        .ok("");
    let scratch = Scratch::new();
    let shown = scratch.write(SESSION, transcript.text()).run(&["show", "s_1", "pc"]).stdout;
    assert!(!shown.contains(SECRET), "{shown}");
    for part in ["Try [REDACTED] first", "note        [REDACTED]", r#""--password","[REDACTED]""#] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
}

#[test]
fn findings_keep_the_words_around_a_secret() {
    let input = |secret: &str| json!({"description": format!("Use the token {secret} today")});
    let transcript = Transcript::new("s").call("mcp__ops__job", input(SECRET)).error(NO);
    let scratch = Scratch::new();
    scratch.write(SESSION, transcript.text());
    scratch.run(&["collect", "-o", "x.jsonl", "pc"]).with_status(0);
    assert_eq!(column(&scratch.list(&["x.jsonl"]), "subject"), [input("[REDACTED]").to_string()]);
}

#[test]
fn the_hook_masks_its_line_as_one_record() {
    let event = json!({
        "tool_name": "Bash", "tool_use_id": "toolu_1", "reason": format!("It sends {SECRET} away"),
        "tool_input": {"command": format!("curl -H 'Authorization: Custom {SECRET}' a.test")},
    });
    let scratch = Scratch::new();
    scratch.pipe(&["hook", "--log", "log.jsonl"], event.to_string().as_bytes());
    let line = std::fs::read_to_string(scratch.path("log.jsonl")).unwrap();
    assert!(!line.contains(SECRET) && line.contains("It sends [REDACTED] away"), "{line}");
}

#[test]
fn a_note_is_masked_too() {
    let scratch = Scratch::new();
    scratch.write(SESSION, Transcript::denied("s").text());
    let outcome = scratch.run(&["pc", &format!("token={SECRET}")]).with_status(3);
    assert!(outcome.stdout.contains("token=[REDACTED]"), "{}", outcome.stdout);
    assert!(!(outcome.stdout + &outcome.stderr).contains(SECRET));
}

#[test]
fn a_long_hook_log_is_masked_by_the_calls_that_it_no_longer_holds() {
    let entry = |number: usize| {
        let entry = json!({
            "hook_event_name": "PermissionDenied", "tool_use_id": format!("toolu_{number}"),
            "tool_name": "Write", "reason": format!("It would store {SECRET}"),
            "tool_input": {"file_path": "/srv/.env", "content": format!("API_KEY={SECRET}")},
        });
        format!("{entry}\n")
    };
    let scratch = Scratch::new();
    scratch.write("hook.jsonl", (0..4200).map(entry).collect::<String>());
    let reasons = column(&scratch.list(&["hook.jsonl"]), "reason");
    assert_eq!(reasons, vec!["It would store [REDACTED]"; 4200]);
}

#[test]
fn a_channel_that_lacks_the_call_does_not_bring_its_secret_back() {
    let reason = "It saves walrus-and-carpenter";
    let refusal = "Permission for this action was denied by the Claude Code auto mode classifier.";
    let transcript = Transcript::new("s")
        .call("Write", json!({"file_path": "/srv/a", "content": "PASSWORD=walrus-and-carpenter"}))
        .error(&format!("{refusal} Reason: {reason}"));
    let scratch = Scratch::new();
    let alone = scratch.write(SESSION, transcript.text()).list(&["pc"]);
    let time = alone[0]["time"].as_str().unwrap();
    scratch.write("pc/.claude/denials.log", format!("{time} tool=Write reason={reason}\n"));
    let merged = scratch.list(&["pc"]);
    assert_eq!(merged[0]["seen_in"], json!(["transcript", "hook-log"]));
    assert_eq!(column(&merged, "reason"), ["It saves [REDACTED]"]);
}
