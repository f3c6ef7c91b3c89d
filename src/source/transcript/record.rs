//! The parts of a transcript row or SDK message that matter. The two differ mainly in how they
//! spell keys.

use std::borrow::Cow;
use std::mem::take;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::classify::DecisionFields;
use crate::json::Any;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct Record<'a> {
    pub r#type: Any<'a>,
    pub subtype: Any<'a>,
    pub uuid: Any<'a>,
    pub timestamp: Any<'a>,
    pub session_id: Any<'a>,
    pub agent_id: Any<'a>,
    pub is_sidechain: Any<'a>,
    pub cwd: Any<'a>,
    pub git_branch: Any<'a>,
    pub version: Any<'a>,
    pub permission_mode: Any<'a>,
    /// An object, but plain text in a `permission_denied` event.
    pub message: Any<'a, Box<Message<'a>>>,
    pub content: Any<'a>,
    pub attachment: Any<'a, Box<Attachment<'a>>>,
    pub data: Any<'a, Box<ProgressData<'a>>>,
    #[serde(rename = "toolUseID")]
    pub about_call: Any<'a>,
    pub is_meta: Any<'a>,
    pub is_synthetic: Any<'a>,
    pub is_compact_summary: Any<'a>,
    pub interrupted_message_id: Any<'a>,
    pub tool_denial_kind: Any<'a>,
    pub tool_call_ended: Any<'a>,
    pub permission_decision: Any<'a, Box<RecordedDecision<'a>>>,
    pub sandboxed: Option<Any<'a>>,
    pub sandbox_violations: Any<'a>,
    pub relocated_cwd: Any<'a>,
    /// The hooks that ran at the end of a turn.
    pub hook_infos: Any<'a, Box<Attachment<'a>>>,
    /// It often repeats the whole output, so it is parsed only where a member is wanted.
    #[serde(alias = "tool_use_result")]
    pub tool_use_result: Option<&'a RawValue>,
    #[serde(rename = "parentToolUseID")]
    pub wrapped_for: Any<'a>,

    #[serde(rename = "session_id")]
    pub stream_session: Any<'a>,
    #[serde(rename = "parent_tool_use_id")]
    pub parent_call: Any<'a>,
    #[serde(rename = "claude_code_version")]
    pub stream_version: Any<'a>,
    #[serde(rename = "written_at")]
    pub written_at: Any<'a>,
    #[serde(rename = "agent_id")]
    pub stream_agent: Any<'a>,
    #[serde(rename = "subagent_type")]
    pub agent_type: Any<'a>,
    #[serde(rename = "tool_name")]
    pub tool_name: Any<'a>,
    #[serde(rename = "tool_use_id")]
    pub tool_use_id: Any<'a>,
    #[serde(rename = "decision_reason_type")]
    pub decision_reason_type: Any<'a>,
    #[serde(rename = "decision_reason")]
    pub decision_reason: Any<'a>,
    #[serde(rename = "tool_result_meta")]
    pub tool_result_meta: Any<'a, Box<ResultMeta<'a>>>,
    #[serde(rename = "local_command_source")]
    pub local_command_source: Any<'a>,
    #[serde(rename = "is_error")]
    pub is_error: Any<'a>,
    #[serde(rename = "terminal_reason")]
    pub terminal_reason: Any<'a>,
    #[serde(rename = "permission_denials_count")]
    pub permission_denials_count: Any<'a>,
    #[serde(rename = "permission_denials")]
    pub permission_denials: Any<'a, Box<ListedDenial<'a>>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(crate) struct Message<'a> {
    pub id: Any<'a>,
    pub usage: Any<'a, Box<TokenUsage<'a>>>,
    pub content: Any<'a, Box<ContentPart<'a>>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(crate) struct TokenUsage<'a> {
    input_tokens: Any<'a>,
    cache_creation_input_tokens: Any<'a>,
    cache_read_input_tokens: Any<'a>,
    output_tokens: Any<'a>,
}

impl TokenUsage<'_> {
    pub(crate) fn tokens(&self) -> u64 {
        let counts = [
            &self.input_tokens,
            &self.cache_creation_input_tokens,
            &self.cache_read_input_tokens,
            &self.output_tokens,
        ];
        counts.into_iter().fold(0, |sum, count| match count {
            Any::Number(count) => sum.saturating_add(*count),
            _ => sum,
        })
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(crate) struct ContentPart<'a> {
    pub r#type: Any<'a>,
    pub text: Any<'a>,
    pub id: Any<'a>,
    pub name: Any<'a>,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Any<'a>,
    pub is_error: Any<'a>,
    pub content: Any<'a, Box<ContentPart<'a>>>,
}

/// A stream's `hook_response` and a turn's summary of its hooks have the same members.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct Attachment<'a> {
    pub r#type: Any<'a>,
    #[serde(rename = "toolUseID")]
    pub about_call: Any<'a>,
    #[serde(alias = "hook_event")]
    pub hook_event: Any<'a>,
    #[serde(alias = "hook_name")]
    pub hook_name: Any<'a>,
    #[serde(rename = "hook_id")]
    pub hook_id: Any<'a>,
    pub process_id: Any<'a>,
    pub command_mode: Any<'a>,
    pub prompt: Any<'a>,
    pub is_meta: Any<'a>,
    pub command: Any<'a>,
    pub stdout: Any<'a>,
    pub stderr: Any<'a>,
    #[serde(alias = "exit_code")]
    exit_code: Any<'a>,
    pub duration_ms: Any<'a>,
    pub timed_out: Option<Any<'a>>,
    pub outcome: Any<'a>,
    pub hook_errors: Any<'a>,
    pub prompt_text: Any<'a>,
    /// Some kinds of attachment hold a whole file here, so it is decoded only where it is wanted.
    content: Option<&'a RawValue>,
    /// In a reminder of auto mode, it says that the mode is really `bypassPermissions`.
    pub bypass: Any<'a>,
    pub decision: Any<'a>,
    /// In an attachment, an object that holds the text under the same key.
    pub blocking_error: Any<'a, Box<Attachment<'a>>>,
    pub snapshot: Any<'a, Box<Environment<'a>>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct Environment<'a> {
    pub working_directory: Any<'a>,
    pub additional_working_directories: Any<'a>,
}

/// Clients 2.1.9 to 2.1.74 repeat a subagent's rows, and announce each hook, in the parent's
/// `progress` rows.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct ProgressData<'a> {
    pub message: Any<'a, Record<'a>>,
    pub agent_id: Any<'a>,
    pub hook_event: Any<'a>,
    pub command: Any<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct RecordedDecision<'a> {
    decision: Any<'a>,
    source: Any<'a>,
    #[serde(alias = "reason_type")]
    reason_type: Any<'a>,
    reason_code: Any<'a>,
    rule_source: Any<'a>,
    circuit_breaker: Any<'a>,
    pub classifier_category: Any<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(crate) struct ResultMeta<'a> {
    pub id: Any<'a>,
    pub non_execution_kind: Any<'a>,
    pub call_ended: Any<'a>,
    pub permission_decision: Any<'a, Box<RecordedDecision<'a>>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(crate) struct ListedDenial<'a> {
    pub tool_name: Any<'a>,
    pub tool_use_id: Any<'a>,
    pub tool_input: Option<&'a RawValue>,
    pub auto_mode_unchecked: Any<'a>,
}

impl Attachment<'_> {
    /// A hook's exit status.
    pub(crate) fn status(&self) -> Option<i32> {
        // Windows has statuses beyond those of an `i32`.
        self.exit_code.number().map(|code| code.try_into().unwrap_or(i32::MAX))
    }

    /// What a hook showed to the person, and not to the model.
    pub(crate) fn system_message(&self) -> Option<String> {
        let content = self.content.filter(|_| self.r#type.is("hook_system_message"))?;
        serde_json::from_str(content.get()).ok()
    }
}

impl RecordedDecision<'_> {
    pub(crate) fn read(&self) -> DecisionFields<'_> {
        DecisionFields {
            outcome: self.decision.str(),
            source: self.source.str(),
            reason_type: self.reason_type.str(),
            reason_code: self.reason_code.str(),
            rule_source: self.rule_source.str(),
            circuit_breaker: self.circuit_breaker.str(),
        }
    }
}

impl<'a> Record<'a> {
    #[inline]
    pub(crate) fn parse(json: &'a str) -> Option<Record<'a>> {
        let mut record = serde_json::from_str(json).ok();
        record.iter_mut().for_each(Record::unwrap_progress);
        record
    }

    /// Puts a subagent's row in place of the `progress` row that wraps it, in the wrapper's
    /// context.
    fn unwrap_progress(&mut self) {
        if let Any::Object(progress) = &mut self.data
            && let Any::Object(inner) = take(&mut progress.message)
        {
            *self = Record {
                agent_id: take(&mut progress.agent_id),
                is_sidechain: Any::True,
                parent_call: take(&mut self.wrapped_for),
                session_id: take(&mut self.session_id),
                cwd: take(&mut self.cwd),
                git_branch: take(&mut self.git_branch),
                version: take(&mut self.version),
                ..inner
            };
        }
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.stream_session.str().is_some() && self.session_id.str().is_none()
    }

    pub(crate) fn time(&self) -> Option<jiff::Timestamp> {
        self.timestamp.str().or(self.written_at.str())?.parse().ok()
    }

    /// Tells the agents of one file apart; empty for the main one.
    pub(crate) fn agent(&self) -> &str {
        let unnamed = if self.is_sidechain.is_true() { "subagent" } else { "" };
        self.agent_id.str().or(self.parent_call.str()).unwrap_or(unnamed)
    }

    /// Whether the call with this id wrote the row as it ran: its progress, or its subagent's row.
    pub(crate) fn is_progress_of(&self, id: &str) -> bool {
        self.wrapped_for.is(id)
            || self.parent_call.is(id)
            || (self.r#type.is("tool_progress") && self.tool_use_id.is(id))
    }

    /// The message's parts of one type, if the row has the role. Request logs only repeat them.
    pub(crate) fn parts<'s>(
        &'s self,
        role: &str,
        r#type: &'s str,
    ) -> impl Iterator<Item = &'s ContentPart<'a>> {
        let message = if self.r#type.is(role) { self.message.object() } else { None };
        message
            .into_iter()
            .flat_map(|message| message.content.objects().map(Box::as_ref))
            .filter(move |part| part.r#type.is(r#type))
    }

    /// What a user row says, unless it carries results.
    pub(crate) fn said(&self) -> Option<&str> {
        if !self.r#type.is("user") || self.parts("user", "tool_result").next().is_some() {
            return None;
        }
        let message = self.message.object()?;
        let mut texts = self.parts("user", "text").filter_map(|part| part.text.str());
        // An editor puts tagged context before what the person typed.
        let first = texts.next();
        let typed = first.into_iter().chain(texts).find(|text| !text.starts_with('<'));
        message.content.str().or(typed).or(first)
    }

    /// What a person or a subagent's parent said. The client also sends notices as the user.
    pub(crate) fn prompt(&self) -> Option<&str> {
        const NOTICES: [&str; 6] = [
            "<task-notification",
            "<system-reminder",
            "<local-command",
            "<teammate-message",
            "[Request interrupted",
            "Operation stopped by hook",
        ];
        let queued = self
            .attachment
            .object()
            .filter(|queued| queued.command_mode.is("prompt") && !queued.is_meta.is_true());
        let text =
            queued.map(|queued| queued.prompt.str().unwrap_or_default()).or_else(|| self.said())?;
        let by_client = self.is_meta.is_true()
            || self.is_synthetic.is_true()
            || self.is_compact_summary.is_true();
        (!by_client && !NOTICES.iter().any(|notice| text.starts_with(notice))).then_some(text)
    }
}

impl ContentPart<'_> {
    pub(crate) fn input_json(&self) -> &str {
        self.input.map_or("", RawValue::get)
    }
}

/// The text of a result's `content`, which is a string or a list of parts.
pub(crate) fn result_text<'t>(content: &'t Any<Box<ContentPart>>) -> Cow<'t, str> {
    match content {
        Any::Text(text) => Cow::Borrowed(text),
        parts => {
            parts.objects().filter_map(|part| part.text.str()).collect::<Vec<_>>().join("\n").into()
        }
    }
}
