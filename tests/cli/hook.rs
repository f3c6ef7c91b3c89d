//! `whodenied hook`

use serde_json::json;

use crate::support::*;

fn event(number: usize, reason: &str) -> Vec<u8> {
    let input = json!({"command": format!("PASSWORD=hunter2 deploy {}", "x".repeat(20_000))});
    let event = json!({
        "hook_event_name": "PermissionDenied", "session_id": "s", "tool_name": "Bash",
        "tool_input": input, "tool_use_id": format!("toolu_{number}"), "reason": reason,
    });
    event.to_string().into()
}

#[test]
fn many_agents_log_at_once_and_the_default_scan_reads_it() {
    let scratch = &Scratch::new();
    std::thread::scope(|scope| {
        for number in 0..24 {
            scope.spawn(move || {
                assert_eq!(
                    scratch.pipe(&["hook"], &event(number, "[Risky]")).with_status(0).stdout,
                    ""
                )
            });
        }
    });
    let log = scratch.path("me/.claude/whodenied-hook.jsonl");
    assert!(!std::fs::read_to_string(&log).unwrap().contains("hunter2"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&log.metadata().unwrap()) & 0o777, 0o600);
    let rows = scratch.list(&[]);
    assert_eq!(column(&rows, "blocker"), ["auto-mode-block"; 24]);
    assert!(rows[0]["time"].is_string());
}

#[test]
fn a_retry_is_invited_for_verdicts_only() {
    let invites = |reason| {
        Scratch::new()
            .pipe(&["hook", "--retry"], &event(1, reason))
            .stdout
            .contains(r#""retry":true"#)
    };
    let reasons = [
        "[Risky]",
        "Blocked by classifier",
        "Classifier unavailable",
        "3 consecutive actions were blocked.",
    ];
    assert_eq!(reasons.map(invites), [true, true, false, false]);
}

#[test]
fn nothing_that_it_is_fed_disturbs_the_client() {
    let scratch = Scratch::new();
    let prompt = br#"{"hook_event_name":"UserPromptSubmit","prompt":"private"}"#;
    for input in [&b""[..], b"\xff\0", b"[1]", b"null", prompt, &[b'['; 100_000]] {
        assert_eq!(scratch.pipe(&["hook", "--retry"], input).with_status(0).stdout, "");
    }
    assert!(!scratch.path("me").exists());
    scratch.pipe(&["hook", "--log", "."], &event(1, "[Risky]")).with_status(0);
}
