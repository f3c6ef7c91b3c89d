//! The client's records, with the keys and the key order of each version.

use std::fmt::{Arguments, Write as _};
use std::io::{self, Write};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::calls::{self, Call, Outcome};
use super::refusals::Trace;
use super::text::Draw;

// The first clients that do each of these.
const CONTEXT_LAST: u32 = 74;
const HOOK_ATTACHMENTS: u32 = 136;
const DENIAL_KIND: u32 = 248;
const PERMISSION_DECISION: u32 = 310;

const PROJECTS: &[&str] = &[
    "/home/dev/shop",
    "/home/dev/blog",
    "/home/dev/work/billing-api",
    "/home/dev/work/infra",
    "/home/dev/src/parser",
];
const HOOK: &str = "/home/dev/.claude/hooks/guard.sh";
const FIRST_OF_DECEMBER_2026: Timestamp = Timestamp::constant(1_796_083_200, 0);

/// One session's lines. All text given to it is already escaped.
pub(crate) struct Records {
    pub version: u32,
    pub cwd: &'static str,
    /// While it is set, records are those of the subagent that this call started.
    pub delegation: Option<String>,
    is_subagent: bool,
    rng: Rng,
    lines: String,
    session_id: String,
    /// The members that are the same in every record.
    context: String,
    has_hooks: bool,
    mode: &'static str,
    now: Timestamp,
    /// JSON: the `uuid` of the last record, or null.
    parent: String,
    prompt_id: String,
    message_id: String,
    request_id: String,
}

impl Records {
    pub(crate) fn new(mut rng: Rng, version: u32, is_subagent: bool) -> Records {
        let (cwd, session_id, branch) = (rng.pick(PROJECTS), rng.uuid(), rng.expand("@w-@w", &[]));
        let entrypoint = if version < CONTEXT_LAST { "" } else { r#""entrypoint":"cli","# };
        Records {
            context: format!(
                "\"userType\":\"external\",{entrypoint}\"cwd\":\"{cwd}\",\
                 \"sessionId\":\"{session_id}\",\"version\":\"2.1.{version}\",\
                 \"gitBranch\":\"{branch}\""
            ),
            has_hooks: rng.chance(0.45),
            mode: "default",
            now: FIRST_OF_DECEMBER_2026 + SignedDuration::from_secs(rng.i64(0..30 * 86_400)),
            parent: "null".into(),
            lines: String::new(),
            prompt_id: String::new(),
            message_id: String::new(),
            request_id: String::new(),
            delegation: None,
            is_subagent,
            version,
            cwd,
            session_id,
            rng,
        }
    }

    pub(crate) fn repeats_subagents(&self) -> bool {
        self.version < CONTEXT_LAST
    }

    /// Hands over the lines so far, and returns their size.
    pub(crate) fn drain_to(&mut self, out: &mut impl Write) -> io::Result<u64> {
        out.write_all(self.lines.as_bytes())?;
        let bytes = self.lines.len() as u64;
        self.lines.clear();
        Ok(bytes)
    }

    pub(crate) fn prompt(&mut self, text: &str) {
        // People seldom change their mode.
        if self.rng.chance(0.05) {
            self.mode = self.rng.pick(&["default", "acceptEdits"]);
        }
        let mode = self.mode;
        self.switch_mode(Some(mode));
        self.prompt_id = self.rng.uuid();
        let (id, now) = (self.rng.uuid(), self.now);
        let _ = writeln!(
            self.lines,
            "{{\"type\":\"file-history-snapshot\",\"messageId\":\"{id}\",\
             \"snapshot\":{{\"messageId\":\"{id}\",\"trackedFileBackups\":{{}},\
             \"timestamp\":\"{now:.3}\"}},\"isSnapshotUpdate\":false}}"
        );
        self.user(format_args!(r#""{text}""#), format_args!(r#","permissionMode":"{mode}""#));
    }

    pub(crate) fn switch_mode(&mut self, mode: Option<&'static str>) {
        if let Some(mode) = mode {
            self.note(format_args!(r#""type":"permission-mode","permissionMode":"{mode}""#));
        }
    }

    /// The blocks of one API message are separate records with the same ids.
    pub(crate) fn next_message(&mut self) {
        (self.message_id, self.request_id) = (self.rng.id("msg"), self.rng.id("req"));
    }

    pub(crate) fn thought(&mut self, text: &str, signature: &str) {
        self.assistant(format_args!(
            r#"{{"type":"thinking","thinking":"{text}","signature":"{signature}"}}"#
        ));
    }

    pub(crate) fn words(&mut self, text: &str) {
        self.assistant(format_args!(r#"{{"type":"text","text":"{text}"}}"#));
    }

    /// The answer that hands the session back to the person.
    pub(crate) fn last_words(&mut self, text: &str) {
        self.next_message();
        self.words(text);
        let (duration, leaf, prompt) =
            (self.rng.u32(2_000..400_000), self.parent.clone(), self.rng.expand("@t", &[]));
        self.record(
            format_args!(r#""type":"system","subtype":"turn_duration","durationMs":{duration}"#),
            format_args!(r#","isMeta":false"#),
        );
        self.note(format_args!(
            r#""type":"last-prompt","lastPrompt":"{prompt}","leafUuid":{leaf}"#
        ));
    }

    pub(crate) fn reminder(&mut self, text: &str) {
        if self.version >= CONTEXT_LAST {
            let (cwd, file) = (self.cwd, self.rng.expand("@f", &[]));
            self.attachment(format_args!(
                r#""type":"edited_text_file","filename":"{cwd}/{file}","snippet":"{text}""#
            ));
        }
    }

    pub(crate) fn call(&mut self, id: &str, Call { tool, input, .. }: &Call) {
        self.assistant(format_args!(
            "{{\"type\":\"tool_use\",\"id\":\"{id}\",\"name\":\"{tool}\",\"input\":{input},\
             \"caller\":{{\"type\":\"direct\"}}}}"
        ));
    }

    /// A hook that let the call pass. Its record repeats the call's id.
    pub(crate) fn hook(&mut self, id: &str, Call { tool, outcome, .. }: &Call, event: &str) {
        if !self.has_hooks
            || self.delegation.is_some()
            || (event == "PostToolUse" && !matches!(outcome, Outcome::Ran { .. }))
        {
            return;
        }
        if self.version < HOOK_ATTACHMENTS {
            let head = format_args!(
                "\"type\":\"progress\",\"data\":{{\"type\":\"hook_progress\",\
                 \"hookEvent\":\"{event}\",\"hookName\":\"{event}:{tool}\",\
                 \"command\":\"{HOOK}\"}},\"toolUseID\":\"{id}\",\"parentToolUseID\":\"{id}\""
            );
            self.record(head, format_args!(""));
        } else if *tool == "Bash" && !matches!(outcome, Outcome::Refused { .. }) {
            let duration = self.rng.u32(8..200);
            self.attachment(format_args!(
                "\"type\":\"hook_success\",\"hookName\":\"{event}:{tool}\",\"toolUseID\":\"{id}\",\
                 \"hookEvent\":\"{event}\",\"content\":\"\",\"stdout\":\"{{}}\\n\",\
                 \"stderr\":\"\",\"exitCode\":0,\"command\":\"{HOOK}\",\"durationMs\":{duration}"
            ));
        }
    }

    pub(crate) fn result(&mut self, id: &str, Call { tool, outcome, .. }: &Call) {
        self.outcome(id, tool, outcome);
    }

    fn outcome(&mut self, id: &str, tool: &str, outcome: &Outcome) {
        let accepted = r#""decision":"accept","source":"config","reasonType":"mode""#;
        match outcome {
            Outcome::Ran { content, details } => {
                let flag = if tool == "Bash" { r#","is_error":false"# } else { "" };
                let verdict = self.verdict(None, Some(accepted));
                self.user(
                    format_args!(
                        "[{{\"tool_use_id\":\"{id}\",\"type\":\"tool_result\",\
                         \"content\":{content}{flag}}}]"
                    ),
                    format_args!(r#","toolUseResult":{details}{verdict}"#),
                );
            }
            Outcome::Failed { message } => {
                self.error(id, message, &self.verdict(None, Some(accepted)))
            }
            Outcome::Refused { refusal, message, .. } => match refusal.trace {
                Trace::Error | Trace::ErrorAndStop => {
                    let decision =
                        refusal.decision.map(|rest| format!(r#""decision":"reject",{rest}"#));
                    self.error(id, message, &self.verdict(refusal.kind, decision.as_deref()));
                    if refusal.ends_turn() {
                        let notice = concat!(
                            r#"[{"type":"text","text":"#,
                            r#""[Request interrupted by user for tool use]"}]"#,
                        );
                        self.user(format_args!("{notice}"), format_args!(""));
                    }
                }
                Trace::Output => self.outcome(id, tool, &calls::plain_output(message)),
                Trace::Attachment => {
                    let content = r#""The file has been updated successfully.""#.into();
                    self.outcome(
                        id,
                        tool,
                        &Outcome::Ran { content, details: r#"{"userModified":false}"#.into() },
                    );
                    self.attachment(format_args!(
                        "\"type\":\"hook_blocking_error\",\"hookName\":\"PostToolUse:{tool}\",\
                         \"toolUseID\":\"{id}\",\"hookEvent\":\"PostToolUse\",\
                         \"blockingError\":{{\"blockingError\":\"[{HOOK}]: {message}\",\
                         \"command\":\"{HOOK}\"}}"
                    ));
                }
            },
        }
    }

    fn error(&mut self, id: &str, message: &str, verdict: &str) {
        self.user(
            format_args!(
                "[{{\"type\":\"tool_result\",\"content\":\"{message}\",\"is_error\":true,\
                 \"tool_use_id\":\"{id}\"}}]"
            ),
            format_args!(r#","toolUseResult":"Error: {message}"{verdict}"#),
        );
    }

    /// The members that follow `toolUseResult`, as far as this client writes them.
    fn verdict(&self, kind: Option<&str>, decision: Option<&str>) -> String {
        let kind = kind
            .filter(|_| self.version >= DENIAL_KIND)
            .map(|kind| format!(r#","toolDenialKind":"{kind}""#));
        let decision = decision
            .filter(|_| self.version >= PERMISSION_DECISION)
            .map(|members| format!(r#","permissionDecision":{{{members}}}"#));
        let (kind, decision) = (kind.unwrap_or_default(), decision.unwrap_or_default());
        format!(r#"{kind},"sourceToolAssistantUUID":{}{decision}"#, self.parent)
    }

    fn user(&mut self, content: Arguments, tail: Arguments) {
        let prompt_id = match self.version {
            ..CONTEXT_LAST => String::new(),
            _ => format!(r#""promptId":"{}","#, self.prompt_id),
        };
        self.record(
            format_args!(
                r#"{prompt_id}"type":"user","message":{{"role":"user","content":{content}}}"#
            ),
            tail,
        );
    }

    fn assistant(&mut self, block: Arguments) {
        let (message_id, request_id) = (self.message_id.clone(), self.request_id.clone());
        let (created, read, output) =
            (self.rng.u32(..4_000), self.rng.u32(15_000..190_000), self.rng.u32(20..900));
        let head = format_args!(
            "\"message\":{{\"model\":\"claude-opus-5\",\"id\":\"{message_id}\",\
             \"type\":\"message\",\"role\":\"assistant\",\"content\":[{block}],\
             \"stop_reason\":null,\"stop_sequence\":null,\"usage\":{{\"input_tokens\":3,\
             \"cache_creation_input_tokens\":{created},\"cache_read_input_tokens\":{read},\
             \"output_tokens\":{output},\"server_tool_use\":{{\"web_search_requests\":0,\
             \"web_fetch_requests\":0}},\"service_tier\":\"standard\",\
             \"cache_creation\":{{\"ephemeral_1h_input_tokens\":{created},\
             \"ephemeral_5m_input_tokens\":0}},\"inference_geo\":\"\",\"iterations\":[],\
             \"speed\":\"standard\"}}}},\"requestId\":\"{request_id}\",\"type\":\"assistant\""
        );
        self.record(head, format_args!(""));
    }

    fn attachment(&mut self, members: Arguments) {
        self.record(
            format_args!(r#""attachment":{{{members}}},"type":"attachment""#),
            format_args!(""),
        );
    }

    /// A link in the conversation's chain. `head` comes before its `uuid`, and `tail` after its
    /// `timestamp`.
    fn record(&mut self, head: Arguments, tail: Arguments) {
        self.now += SignedDuration::from_millis(self.rng.i64(5..4_000));
        let parent = std::mem::replace(&mut self.parent, format!(r#""{}""#, self.rng.uuid()));
        let (context, uuid, now) = (&self.context, &self.parent, self.now);
        let whose = if self.is_subagent { r#"true,"agentId":"a1""# } else { "false" };
        let opening = format_args!(r#""parentUuid":{parent},"isSidechain":{whose}"#);
        let body = format_args!(r#"{head},"uuid":{uuid},"timestamp":"{now:.3}"{tail}"#);
        let _ = match self.version {
            _ if let Some(call) = &self.delegation => writeln!(
                self.lines,
                "{{{opening},{context},\"type\":\"progress\",\"data\":{{\"message\":{{{body}}},\
                 \"type\":\"agent_progress\",\"agentId\":\"of-{call}\"}},\
                 \"parentToolUseID\":\"{call}\"}}"
            ),
            ..CONTEXT_LAST => writeln!(self.lines, "{{{opening},{context},{body}}}"),
            _ => writeln!(self.lines, "{{{opening},{body},{context}}}"),
        };
    }

    /// A record about the whole session, with no time and no `uuid`.
    fn note(&mut self, members: Arguments) {
        let _ = writeln!(self.lines, r#"{{{members},"sessionId":"{}"}}"#, self.session_id);
    }
}
