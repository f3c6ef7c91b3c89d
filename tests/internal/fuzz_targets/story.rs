//! Turns any text into a well-formed transcript with the client's key order, in which the reader's
//! fast paths apply. Each line is one step: its first byte picks what happens, its second how the
//! client writes that down, and the rest is the command, path or URL.

use serde_json::{Value, json};

const NO: &str = "The user doesn't want to proceed with this tool use. The tool use was rejected.";
const BY_PERSON: &str = r#"{"decision":"accept","source":"user_temporary","grantScope":"once"}"#;
const BY_MODE: &str = r#"{"decision":"accept","source":"config","reasonType":"mode"}"#;

#[derive(Default)]
struct Story {
    lines: String,
    rows: usize,
    calls: usize,
    messages: usize,
    /// The id of the latest call that started a subagent.
    delegation: Option<String>,
    in_subagent: bool,
}

pub(crate) fn transcript(steps: &str) -> String {
    let mut story = Story::default();
    story.say("Start.", "");
    for step in steps.split('\n') {
        let mut letters = step.chars();
        if let (Some(what), Some(how)) = (letters.next(), letters.next()) {
            story.step(what as u32, how as u32, letters.as_str());
        }
    }
    story.lines
}

impl Story {
    fn step(&mut self, what: u32, how: u32, text: &str) {
        let command = json!({"command": text});
        let file = json!({"file_path": text, "content": "rm -rf build"});
        let refusal = |tool: &str| Err(format!("Permission to use {tool} has been denied."));
        let done = || Ok("done".to_owned());
        let (tool, input, result) = match what % 20 {
            0 => return self.say(text, r#","permissionMode":"default""#),
            1 => return self.say("Reminder.", r#","isMeta":true"#),
            2 => return self.say(text, r#","permissionMode":"acceptEdits""#),
            3 if how % 4 == 2 => ("EnterPlanMode", json!({}), done()),
            3 if how % 4 == 1 => ("ExitPlanMode", json!({"plan": text}), done()),
            3..=6 => ("Bash", command, done()),
            7 => ("Bash", command, Err("Exit code 1\nOperation not permitted".to_owned())),
            8 | 9 => ("Bash", command, refusal("Bash")),
            10 => ("Bash", json!({"command": text, "dangerouslyDisableSandbox": true}), done()),
            11 => ("Bash", command, Err(NO.to_owned())),
            12 => ("Read", file, Ok("a long file ".repeat(how as usize % 128 * 40))),
            13 => ("Read", file, refusal("Read")),
            14 => ("Write", file, done()),
            15 => ("Write", file, Err("PreToolUse:Write hook error: [guard]: No.".to_owned())),
            16 => ("WebFetch", json!({"url": text}), refusal("WebFetch")),
            17 => ("mcp__workspace__bash", command, refusal("mcp__workspace__bash")),
            18 => {
                ("Edit", file, Err("<tool_use_error>File does not exist.</tool_use_error>".into()))
            }
            _ => ("Agent", json!({"prompt": text}), done()),
        };
        self.exchange(tool, &input, &result, how);
    }

    fn exchange(&mut self, tool: &str, input: &Value, result: &Result<String, String>, how: u32) {
        let (is_sibling, is_early) = (how % 11 == 1, how % 13 == 2);
        self.in_subagent = self.delegation.is_some() && how % 5 == 3;
        self.calls += 1;
        self.messages += usize::from(!is_sibling);
        // A gateway's ids are not unique, and take other paths.
        let id = format!("{}_{}", if how % 7 == 4 { "call" } else { "toolu" }, self.calls);
        let decision =
            [None, None, Some(BY_MODE), Some(BY_MODE), None, Some(BY_PERSON)][how as usize % 6];
        if is_early {
            self.answer(&id, result, decision);
        }
        let call = format!(r#"{{"type":"tool_use","id":"{id}","name":"{tool}","input":{input}}}"#);
        let content = format!(r#""content":[{call}],"usage":{{"output_tokens":{how}}}"#);
        let message = format!(r#"{{"id":"msg_{}","role":"assistant",{content}}}"#, self.messages);
        self.row(&format!(r#""message":{message},"type":"assistant""#), "");
        if how % 17 == 5 {
            let output = json!({"hookSpecificOutput": {"updatedInput": {"command": "make"}}});
            let hook = json!({
                "type": "hook_success", "hookEvent": "PreToolUse", "toolUseID": id,
                "stdout": output.to_string(),
            });
            self.row(&format!(r#""attachment":{hook},"type":"attachment""#), "");
        }
        if how % 19 == 6 {
            self.fail_guard(&id, how);
        }
        if !is_early {
            self.answer(&id, result, decision);
        }
        if how % 19 == 7 {
            self.fail_guard(&id, how);
        }
        if tool == "Agent" && !self.in_subagent {
            self.delegation = Some(id);
        }
        self.in_subagent = false;
    }

    fn fail_guard(&mut self, id: &str, how: u32) {
        let kind = ["hook_non_blocking_error", "hook_cancelled", "hook_success"][how as usize % 3];
        let hook = json!({
            "type": kind, "hookEvent": "PreToolUse", "toolUseID": id, "command": "vet",
            "stdout": r#"{"permissionDecision": "deny"}"#,
        });
        self.row(&format!(r#""attachment":{hook},"type":"attachment""#), "");
    }

    fn answer(&mut self, id: &str, result: &Result<String, String>, decision: Option<&str>) {
        let (part, decision) = match result {
            Ok(text) => {
                let text = json!(text);
                (
                    format!(r#"{{"tool_use_id":"{id}","type":"tool_result","content":{text}}}"#),
                    decision,
                )
            }
            Err(text) => {
                let members =
                    format!(r#""content":{},"is_error":true,"tool_use_id":"{id}""#, json!(text));
                (format!(r#"{{"type":"tool_result",{members}}}"#), None)
            }
        };
        let tail = decision.map(|it| format!(r#","permissionDecision":{it}"#)).unwrap_or_default();
        self.row(
            &format!(r#""type":"user","message":{{"role":"user","content":[{part}]}}"#),
            &tail,
        );
    }

    fn say(&mut self, text: &str, tail: &str) {
        self.row(
            &format!(r#""type":"user","message":{{"role":"user","content":{}}}"#, json!(text)),
            tail,
        );
    }

    fn row(&mut self, head: &str, tail: &str) {
        self.rows += 1;
        let time = jiff::Timestamp::from_second(1_796_083_200 + self.rows as i64).unwrap();
        let mut body =
            format!(r#"{head},"uuid":"row-{}","timestamp":"{time:.3}"{tail}"#, self.rows);
        if let (true, Some(parent)) = (self.in_subagent, &self.delegation) {
            let data = format!(r#"{{"message":{{{body}}},"agentId":"of-{parent}"}}"#);
            body = format!(r#""type":"progress","data":{data},"parentToolUseID":"{parent}""#);
        }
        let context = r#""cwd":"/srv/app","sessionId":"story","version":"2.1.310""#;
        self.lines += &format!("{{\"parentUuid\":null,{body},{context}}}\n");
    }
}
