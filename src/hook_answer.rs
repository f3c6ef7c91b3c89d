//! What the client makes of a command hook's exit status and output.
//!
//! A run has an *ending*, and the client reads an *answer* from it. That may hold a *ruling* on the
//! call, a new input, or a *failure*, after which the call goes on as if there were no hook.
//!
//! A hook that prints `{"decision":"block"}` and exits with 1 rules deny, since good JSON outranks
//! any status but 2. If it prints `Checking` first, its output is plain text and it has crashed.
//! With status 0 the client takes that for a success, and the refusal is a lost decision.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::json::without_lone_surrogates;

const PRE_TOOL_USE: &str = "PreToolUse";
const PERMISSION_REQUEST: &str = "PermissionRequest";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The client counts a signal as status 1. A shell gives 127 for a program that is not there,
    /// and 126 for one that cannot be run.
    Status(i32),
    TimedOut,
    /// It exited with this status, and a process that it had started kept its output open.
    LeftOpen(i32),
}

/// The mildest comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Ruling {
    Allow,
    Ask,
    Deny,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Failure {
    NotFound,
    NotExecutable,
    Crash,
    Timeout,
    /// The client refused its JSON.
    BadOutput,
    /// It printed a refusal in a form that the client does not read.
    LostDecision,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Answer {
    pub ruling: Option<Ruling>,
    /// The reason that its JSON gives.
    pub reason: Option<String>,
    /// This takes the place of the call's whole input.
    pub new_input: Option<Map<String, Value>>,
    pub failure: Option<Failure>,
    /// Whether `onFailure: "block"` would turn it into a denial.
    pub is_unclean: bool,
}

/// Reads one run of a hook of `event`, such as `PreToolUse`.
pub(crate) fn read(event: &str, ending: Ending, stdout: &str, stderr: &str) -> Answer {
    let status = match ending {
        Ending::TimedOut => return failed(Failure::Timeout),
        Ending::Status(status) | Ending::LeftOpen(status) => status,
    };
    let text = stdout.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if text.lines().next().and_then(parse).is_some_and(|first| first["async"] == true) {
        return Answer::default();
    }
    let is_json = text.starts_with('{') && text.ends_with('}');
    let printed = is_json.then(|| parse(text).and_then(|output| read_output(event, &output)));
    let mut answer = match (printed, status) {
        (printed, 2) if event != PERMISSION_REQUEST => {
            let reason = printed.flatten().and_then(|answer| answer.reason);
            return Answer { ruling: Some(Ruling::Deny), reason, ..Answer::default() };
        }
        (Some(Some(answer)), _) => Answer { is_unclean: !matches!(status, 0 | 2), ..answer },
        (Some(None), _) => return failed(Failure::BadOutput),
        (None, 0 | 2) => Answer::default(),
        (None, 126) => return failed(Failure::NotExecutable),
        (None, 127) => return failed(Failure::NotFound),
        (None, _) => return failed(Failure::Crash),
    };
    // The client does not trust an approval or a rewrite to which more may yet be added.
    let grants = answer.ruling == Some(Ruling::Allow) || answer.new_input.is_some();
    if grants && matches!(ending, Ending::LeftOpen(_)) {
        answer.ruling = Some(Ruling::Deny);
    } else if answer.ruling.is_none() && (holds_a_refusal(stdout) || holds_a_refusal(stderr)) {
        answer.failure = Some(Failure::LostDecision);
    }
    answer
}

fn failed(failure: Failure) -> Answer {
    Answer { failure: Some(failure), is_unclean: true, ..Answer::default() }
}

fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(&without_lone_surrogates(text)).ok()
}

pub(crate) fn holds_a_refusal(text: &str) -> bool {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(permissionDecision|decision|behavior)"\s*:\s*"(deny|block|ask)""#)
            .expect("the pattern is valid")
    });
    REFUSAL.is_match(text)
}

/// Returns None if the output is off the client's schema. One wrong field voids all the others.
fn read_output(event: &str, output: &Value) -> Option<Answer> {
    for key in ["continue", "suppressOutput"] {
        optional(output, key, Value::as_bool)?;
    }
    for key in ["stopReason", "systemMessage"] {
        optional(output, key, Value::as_str)?;
    }
    let old_form = optional(output, "decision", |word| match word.as_str()? {
        "approve" => Some(Ruling::Allow),
        "block" => Some(Ruling::Deny),
        _ => None,
    })?;
    let old_reason = optional(output, "reason", Value::as_str)?;
    let specific = optional(output, "hookSpecificOutput", |specific| {
        (specific["hookEventName"] == event).then_some(specific)
    })?;
    let (ruling, reason, new_input) = match (event, specific) {
        (PERMISSION_REQUEST, None) => (None, None, None),
        (PERMISSION_REQUEST, Some(specific)) => {
            let decision = &specific["decision"];
            let ruling = ruling_named(&decision["behavior"]).filter(|&one| one != Ruling::Ask)?;
            let reason = optional(decision, "message", Value::as_str)?;
            (Some(ruling), reason, optional(decision, "updatedInput", Value::as_object)?)
        }
        (PRE_TOOL_USE, Some(specific)) => {
            optional(specific, "additionalContext", Value::as_str)?;
            // The terminal ignores `defer`.
            let ruling = match &specific["permissionDecision"] {
                word if word == "defer" => None,
                _ => optional(specific, "permissionDecision", ruling_named)?,
            };
            let reason = optional(specific, "permissionDecisionReason", Value::as_str)?;
            let new_input = optional(specific, "updatedInput", Value::as_object)?;
            (ruling.max(old_form), reason.or(old_reason), new_input)
        }
        _ => (old_form, old_reason, None),
    };
    let (reason, new_input) = (reason.map(str::to_owned), new_input.cloned());
    Some(Answer { ruling, reason, new_input, ..Answer::default() })
}

/// Reads a key that may be absent. It returns None if `read` refuses the value, be that null.
fn optional<'a, T>(
    object: &'a Value,
    key: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Option<Option<T>> {
    object.get(key).map_or(Some(None), |value| read(value).map(Some))
}

fn ruling_named(word: &Value) -> Option<Ruling> {
    match word.as_str()? {
        "allow" => Some(Ruling::Allow),
        "ask" => Some(Ruling::Ask),
        "deny" => Some(Ruling::Deny),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Ending::{LeftOpen, Status, TimedOut};
    use super::Failure::{BadOutput, Crash, LostDecision, NotExecutable, NotFound, Timeout};
    use super::Ruling::{Allow, Ask, Deny};
    use super::*;

    fn specific(event: &str, fields: &str) -> String {
        format!(r#"{{"hookSpecificOutput":{{"hookEventName":"{event}",{fields}}}}}"#)
    }

    fn rules(word: &str) -> String {
        specific(PRE_TOOL_USE, &format!(r#""permissionDecision":"{word}""#))
    }

    #[test]
    fn a_run_before_a_call_gives_a_ruling_or_a_failure() {
        for (ending, stdout, expected) in [
            (Status(0), "all well".into(), (None, None)),
            (Status(2), rules("allow"), (Some(Deny), None)),
            (Status(9), rules("ask"), (Some(Ask), None)),
            (Status(0), r#" {"decision":"approve"}"#.into(), (Some(Allow), None)),
            (Status(0), rules("defer"), (None, None)),
            (LeftOpen(0), rules("allow"), (Some(Deny), None)),
            (Status(0), format!("{{\"async\":true}}\n{}", rules("deny")), (None, None)),
            (Status(0), format!("hello\n{}", rules("deny")), (None, Some(LostDecision))),
            (Status(0), r#"{"permissionDecision": "deny"}"#.into(), (None, Some(LostDecision))),
            (Status(0), rules("Deny"), (None, Some(BadOutput))),
            (Status(0), r#"{"decision":"block","reason":null}"#.into(), (None, Some(BadOutput))),
            (Status(0), specific("Stop", r#""a":1"#), (None, Some(BadOutput))),
            (Status(1), String::new(), (None, Some(Crash))),
            (Status(126), String::new(), (None, Some(NotExecutable))),
            (Status(127), String::new(), (None, Some(NotFound))),
            (TimedOut, rules("deny"), (None, Some(Timeout))),
        ] {
            let answer = read(PRE_TOOL_USE, ending, &stdout, "");
            assert_eq!((answer.ruling, answer.failure), expected, "{ending:?} {stdout}");
        }
    }

    #[test]
    fn a_permission_request_is_answered_only_by_its_own_json() {
        let allows = specific(PERMISSION_REQUEST, r#""decision":{"behavior":"allow"}"#);
        assert_eq!(read(PERMISSION_REQUEST, Status(2), &allows, "").ruling, Some(Allow));
        assert_eq!(read(PERMISSION_REQUEST, Status(2), "", "no"), Answer::default());
        let old_form = read(PERMISSION_REQUEST, Status(0), r#"{"decision":"block"}"#, "");
        assert_eq!((old_form.ruling, old_form.failure), (None, Some(LostDecision)));
    }
}
