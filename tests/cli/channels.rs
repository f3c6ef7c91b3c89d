//! SDK output, OTLP logs, hook logs and exports.

use serde_json::{Value, json};

use crate::support::*;

fn channel(name: &str) -> String {
    sample(&format!("channels/{name}"))
}

fn stream() -> Vec<Value> {
    std::fs::read_to_string(channel("stream.jsonl"))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// One log record for each object of attributes.
fn otlp(events: &[Value]) -> String {
    let record = |event: &Value| {
        let attributes = event
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| json!({"key": key, "value": {"stringValue": value}}));
        json!({"attributes": attributes.collect::<Vec<_>>()})
    };
    let records: Vec<Value> = events.iter().map(record).collect();
    json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}).to_string()
}

#[test]
fn channels_merge_in_any_order_and_through_exports() {
    let scratch = Scratch::new();
    let paths = [
        sample("laptop"),
        channel("stream.jsonl"),
        channel("otlp.json"),
        channel("hook-log.jsonl"),
    ];
    let mut paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let whole = scratch.list(&paths);
    assert_eq!(column(&whole, "id"), column(&scratch.list(&paths[..1]), "id"));
    let rm = whole.iter().find(|row| row["id"].as_str().unwrap().ends_with("YBihyR")).unwrap();
    assert_eq!(
        rm["seen_in"],
        json!(["transcript", "stream-event", "stream-result", "tool-decision", "safety-event"])
    );
    assert_eq!(rm["category"], "permission_rule");

    paths.reverse();
    assert_eq!(scratch.list(&paths), whole);
    for (number, path) in paths.iter().enumerate() {
        scratch.write(&format!("parts/{number}.jsonl"), scratch.export(&[path]).stdout);
    }
    assert_eq!(scratch.write("parts/empty.json", "[]").list(&["parts"]), whole);
}

#[test]
fn every_form_of_sdk_output_fails_a_blocked_job() {
    let scratch = Scratch::new();
    let (messages, result) = (json!(stream()), stream().pop().unwrap());
    let lines: String = stream().iter().map(|message| format!("{message}\n")).collect();
    for text in [
        lines,
        messages.to_string(),
        format!("{messages:#}"),
        result.to_string(),
        format!("{result:#}"),
    ] {
        let rows = scratch
            .pipe(&["list", "--format", "jsonl", "--fail-on", "any", "-"], text.as_bytes())
            .with_status(1)
            .rows();
        assert_eq!(rows.len(), 8);
        assert!(column(&rows, "subject").iter().all(|subject| subject != "-"));
    }
}

#[test]
fn a_stream_without_its_result_is_incomplete() {
    let messages = stream();
    let cut: String =
        messages[..messages.len() - 1].iter().map(|message| format!("{message}\n")).collect();
    let outcome =
        Scratch::new().pipe(&["list", "--format", "jsonl", "-"], cut.as_bytes()).with_status(3);
    assert!(outcome.stderr.contains("incomplete"));
    assert_eq!(outcome.rows().len(), 8);

    let result = &messages[messages.len() - 1];
    for text in [result.to_string(), format!("{result:#}")] {
        Scratch::new()
            .pipe(&["-", "--fail-on", "any"], &text.as_bytes()[..text.len() - 2])
            .with_status(3);
    }
    Scratch::new().write("output.json", "").run(&["output.json"]).with_status(2);
}

#[test]
fn protobuf_gives_the_rows_of_json() {
    let field = |tag: u8, content: &[u8]| {
        let mut bytes = vec![tag << 3 | 2];
        prost::encode_length_delimiter(content.len(), &mut bytes).unwrap();
        [&bytes, content].concat()
    };
    let each = |list: &Value, encode: &dyn Fn(&Value) -> Vec<u8>| {
        list.as_array().unwrap().iter().flat_map(encode).collect::<Vec<u8>>()
    };
    let attributes = |tag, owner: &Value| {
        each(&owner["attributes"], &|pair| {
            let value = pair["value"].as_object().unwrap().values().next().unwrap();
            let value =
                field(1, value.as_str().map_or_else(|| value.to_string(), Into::into).as_bytes());
            field(
                tag,
                &[field(1, pair["key"].as_str().unwrap().as_bytes()), field(2, &value)].concat(),
            )
        })
    };
    let request: Value =
        serde_json::from_slice(&std::fs::read(channel("otlp.json")).unwrap()).unwrap();
    let body = each(&request["resourceLogs"], &|logs| {
        let scopes = each(&logs["scopeLogs"], &|scope| {
            field(2, &each(&scope["logRecords"], &|record| field(2, &attributes(6, record))))
        });
        field(1, &[field(1, &attributes(1, &logs["resource"])), scopes].concat())
    });
    let scratch = Scratch::new();
    let expected = without(scratch.list(&[&channel("otlp.json")]), &["file", "line"]);
    assert!(expected.len() > 10);
    assert_eq!(without(scratch.write("body", &body).list(&["body"]), &["file", "line"]), expected);
    // Another service's logs and a metric come first, and the last frame is half written.
    let other = |record: &[u8]| field(1, &field(2, &field(2, record)));
    let firsts = [other(&field(5, &field(1, &[b'x'; 40_000]))), other(&field(1, b"cpu"))].concat();
    let json = request.to_string().into_bytes();
    let zstd = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let frame = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes()[..], bytes].concat();
    let files = [
        [firsts.clone(), body.clone()].concat(),
        [frame(b""), frame(&firsts), frame(b""), frame(&body), frame(&body)[..50].into()].concat(),
        [frame(&zstd(&firsts)), frame(&zstd(&body))].concat(),
        frame(&zstd(&json)).repeat(2),
        frame(&json).repeat(2),
    ];
    for (number, file) in files.iter().enumerate() {
        let rows = scratch.write("in/logs", file).list(&["in"]);
        assert_eq!(without(rows, &["file", "line"]), expected, "{number}");
    }
    assert!(
        scratch
            .write("body", &body[..body.len() - 9])
            .run(&["body"])
            .with_status(3)
            .stderr
            .contains("cut or damaged")
    );
}

#[test]
fn a_safety_event_is_read_by_its_decision_before_its_category() {
    let cases = [
        (json!({"category": "permission_rule", "reason_type": "rule"}), "deny-rule"),
        (json!({"category": "managed_policy"}), "unanswered-prompt"),
        (json!({"category": "permission_mode", "reason_code": "mode:plan"}), "permission-mode"),
        (json!({"category": "safety_check", "decision_source": "user_reject"}), "user-rejected"),
        (
            json!({"category": "auto_mode_no_verdict", "reason_type": "classifier"}),
            "auto-mode-no-verdict",
        ),
        (json!({"category": "hook_review", "decision": "sent_back"}), "hook-review"),
        (json!({"category": "sandbox_network", "decision": "accept"}), "sandbox"),
        (
            json!({
                "category": "static_analysis", "decision": "accept", "sandbox_violation_count": "2",
            }),
            "sandbox",
        ),
        (
            json!({
                "category": "static_analysis", "decision": "accept", "sandbox_violation_count": "0",
            }),
            "",
        ),
        (json!({"category": "not_yet_invented", "reason_type": "other"}), "unknown"),
    ];
    for (attributes, blocker) in cases {
        let mut event = json!({
            "event.name": "safety_event", "decision": "reject", "decision_source": "config",
            "user.email": "dev@example.org",
        });
        event.as_object_mut().unwrap().extend(attributes.as_object().unwrap().clone());
        let rows = Scratch::new().write("body.json", otlp(&[event])).list(&["body.json"]);
        assert_eq!(column(&rows, "blocker").concat(), blocker, "{attributes}");
        assert!(rows.iter().all(|row| row["origin"] == "dev@example.org"));
    }
}

#[test]
fn an_event_is_known_by_its_own_field_or_its_body_too() {
    let reject = json!({"decision": "reject", "source": "hook", "tool_name": "Bash"});
    for name in
        [r#""eventName":"tool_decision""#, r#""body":{"stringValue":"claude_code.tool_decision"}"#]
    {
        let body =
            otlp(std::slice::from_ref(&reject)).replace(r#"{"attr"#, &format!(r#"{{{name},"attr"#));
        assert_eq!(column(&Scratch::new().write("a.json", body).list(&["."]), "blocker"), ["hook"]);
    }
}

#[test]
fn rejects_without_an_id_pair_one_to_one() {
    let reject = |time: &str| {
        let time = format!("2026-12-01T10:00:{time}Z");
        json!({
            "event.name": "tool_decision", "event.timestamp": time, "session.id": "s",
            "decision": "reject", "source": "config", "tool_name": "Bash",
        })
    };
    let scratch = Scratch::new();
    scratch
        .write(SESSION, Transcript::denied("s").text())
        .write("otlp.json", otlp(&[reject("01.9"), reject("03.5"), reject("30")]));
    let rows = scratch.list(&["."]);
    assert_eq!(column(&rows, "blocker"), ["deny-rule", "unknown", "unknown"]);
    assert_eq!(rows[0]["seen_in"], json!(["transcript", "tool-decision"]));
}

#[test]
fn a_hook_that_objects_afterwards_is_seen_by_its_run() {
    let run = |name: &str, blocking: &str, second: u8| {
        json!({
            "event.name": "hook_execution_complete", "session.id": "s",
            "event.timestamp": format!("2026-12-01T10:00:{second:02}Z"),
            "hook_event": name.split(':').next(), "hook_name": name, "num_blocking": blocking,
        })
    };
    let runs = [
        run("PostToolUse:Write", "1", 10),
        run("PostToolUse:Bash", "0", 20),
        // A `tool_decision` reports this one.
        run("PreToolUse:Bash", "1", 30),
        run("Stop", "2", 40),
    ];
    let scratch = Scratch::new();
    let rows = scratch.write("otlp.json", otlp(&runs)).list(&["otlp.json"]);
    assert_eq!(column(&rows, "blocker"), ["hook-review", "hook-review"]);
    assert_eq!(column(&rows, "hook_event"), ["PostToolUse", "Stop"]);
    assert_eq!([&rows[0]["tool"], &rows[1]["tool"]], [&json!("Write"), &Value::Null]);
}

#[test]
fn the_console_exporter_is_refused_by_name() {
    let text = "{\n  resource: {},\n  instrumentationScope: { name: 'events' },\n  \
                body: 'claude_code.tool_decision'\n}\n";
    assert!(
        Scratch::new()
            .write("out.txt", text)
            .run(&["out.txt"])
            .with_status(2)
            .stderr
            .contains("console exporter")
    );
}

#[test]
fn a_text_hook_log_tells_a_verdict_from_none() {
    let log = ["[Risky]", "[Risky]", "Classifier unavailable"]
        .map(|reason| format!("2026-12-01T19:00:00+09:00 tool=Bash reason={reason}\r\n"));
    let rows =
        Scratch::new().write("a.log", log.concat()).write("copy.log", log.concat()).list(&["."]);
    assert_eq!(
        column(&rows, "blocker"),
        ["auto-mode-block", "auto-mode-block", "auto-mode-no-verdict"]
    );
    assert_eq!(rows[0]["time"], "2026-12-01T10:00:00.000Z");
}

#[test]
fn a_text_hook_log_gives_the_same_rows_with_any_line_ends() {
    let lines = [
        "# Denials on this machine",
        "2026-12-01T10:00:00Z tool=Bash reason=[Risky]",
        "and a second line of the reason",
        "2026-12-01T10:00:05Z tool=Edit reason=Classifier unavailable",
        r#"{"time":"2026-12-01T10:00:09Z","tool_name":"Write","reason":"[Risky]"}"#,
        "2026-12-01T10:01:00Z tool=Read reason=[Risky]",
    ];
    let scratch = Scratch::new();
    for name in ["denials.log", "other.log"] {
        let rows = |ends: [&str; 2]| {
            let ends = ends.into_iter().cycle();
            let log: String = lines.iter().zip(ends).flat_map(|(line, end)| [line, end]).collect();
            scratch.write(name, log).list(&[name])
        };
        let expected = rows(["\n", "\n"]);
        assert_eq!(column(&expected, "line"), ["2", "4", "5", "6"]);
        for ends in [["\r", "\r"], ["\r", "\n"], ["\r\n", "\r"]] {
            assert_eq!(rows(ends), expected, "{name}: {ends:?}");
        }
    }
}

#[test]
fn reconcile_explains_each_miss_and_blames_no_absent_channel() {
    let rows = Scratch::new()
        .run(&["reconcile", "--format", "jsonl", &sample("laptop"), &sample("channels")])
        .with_status(0)
        .rows();
    let misses = |tail: &str| -> Vec<String> {
        let rows = rows.iter().filter(|row| row["id"].as_str().unwrap().ends_with(tail));
        rows.map(|row| {
            format!("{}: {}", row["channel"].as_str().unwrap(), row["reason"].as_str().unwrap())
        })
        .collect()
    };
    assert_eq!(misses("npsmES"), ["stream-event: hook block"]);
    assert_eq!(misses("XwuAJ2"), ["safety-event: plain -p prompt"]);
    assert!(misses("owRCxk").contains(&"stream-event: path rule".to_owned()));
    assert!(misses("f5YPn9").is_empty());
}
