//! A call as a transcript holds it: what the model asked for, and where and when.

use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::SessionState;
use super::call_head::{CallHead, hash};
use super::peek::PlainCall;
use super::record::{ContentPart, Record, TokenUsage};
use crate::call::Call;
use crate::json::{self, Any};
use crate::redact::{Secrets, may_quote_secret};
use crate::tool::{Tool, ToolKind};

const UNSANDBOXED: &str = "dangerouslyDisableSandbox";

#[derive(Debug, Clone)]
pub(crate) struct ToolCall {
    pub id: ArcStr,
    pub name: ArcStr,
    pub tool: &'static Tool,
    /// Calls that the model sent together have the same one.
    pub message_id: Option<ArcStr>,
    /// It tells the agents of one file apart, and is empty for the main one.
    pub agent: ArcStr,
    /// The id of the call that started the agent, where the row gives it.
    pub parent_call: Option<ArcStr>,
    pub cwd: Option<ArcStr>,
    pub branch: Option<ArcStr>,
    pub time: Option<Timestamp>,
    pub state: Arc<SessionState>,
    pub place: u64,
    pub line: u64,
    /// The call as the model sent it, if a hook has rewritten it into this one.
    original: Option<Arc<ToolCall>>,
    leaves_sandbox: bool,
    /// The tokens of the message, if its usage has been parsed.
    tokens: Option<u64>,
    /// It starts with the input. The message's usage may follow.
    input_json: Box<str>,
    /// Most inputs are never looked at, so they are parsed on demand.
    parsed: OnceLock<Arc<Call>>,
    signature: OnceLock<u64>,
}

impl ToolCall {
    pub(super) fn new(
        record: &Record,
        part: &ContentPart,
        state: &Arc<SessionState>,
        (place, line): (u64, u64),
    ) -> Option<ToolCall> {
        let (name, message) = (part.name.text()?, record.message.object());
        let (tool, input) = (Tool::named(&name), part.input_json());
        Some(ToolCall {
            id: part.id.text()?,
            tool,
            original: None,
            leaves_sandbox: leaves_sandbox(tool, input),
            name,
            message_id: message.and_then(|message| message.id.text()),
            tokens: message.and_then(|message| Some(message.usage.object()?.tokens())),
            agent: record.agent().into(),
            parent_call: record.parent_call.text(),
            cwd: record.cwd.text().or_else(|| state.folder()),
            branch: record.git_branch.text(),
            time: record.time(),
            state: state.clone(),
            place,
            line,
            input_json: input.into(),
            parsed: OnceLock::new(),
            signature: OnceLock::new(),
        })
    }

    /// It shares with the `earlier` call the texts that have stayed the same.
    pub(super) fn of_plain(
        call: &PlainCall,
        state: &Arc<SessionState>,
        earlier: Option<&ToolCall>,
        (place, line): (u64, u64),
    ) -> Option<ToolCall> {
        let CallHead { id, name, input } = call.head;
        let earlier_cwd = earlier.and_then(|call| call.cwd.as_ref());
        let earlier_branch = earlier.and_then(|call| call.branch.as_ref());
        let cwd = call.cwd.as_deref().map(|cwd| shared(cwd, earlier_cwd));
        Some(ToolCall {
            input_json: simdutf8::basic::from_utf8(input).ok()?.into(),
            id: id.into(),
            name: shared(name, earlier.map(|call| &call.name)),
            tool: Tool::named(name),
            original: None,
            // A call that leaves it has a marker, and is parsed.
            leaves_sandbox: false,
            message_id: call.message_id.as_deref().map(ArcStr::from),
            tokens: None,
            agent: shared(&call.agent, earlier.map(|call| &call.agent)),
            parent_call: None,
            cwd: cwd.or_else(|| state.folder()),
            branch: call.branch().map(|branch| shared(&branch, earlier_branch)),
            time: call.time,
            state: state.clone(),
            place,
            line,
            parsed: OnceLock::new(),
            signature: OnceLock::new(),
        })
    }

    /// Returns the call with the input that a hook gave it. Rules see only that input.
    pub(super) fn rewritten(self: &Arc<Self>, input: &Value) -> ToolCall {
        ToolCall {
            original: Some(self.clone()),
            tokens: self.tokens(),
            input_json: input.to_string().into(),
            parsed: OnceLock::new(),
            signature: OnceLock::new(),
            ..ToolCall::clone(self)
        }
    }

    /// Returns the call as the model sent it, before any hook rewrote it.
    pub(crate) fn as_sent(self: &Arc<Self>) -> &Arc<ToolCall> {
        self.original.as_ref().unwrap_or(self)
    }

    /// All the tokens of the message that holds the call.
    pub(crate) fn tokens(&self) -> Option<u64> {
        self.tokens.or_else(|| {
            let (_, after_input) = json::split_value::<IgnoredAny>(&self.input_json)?;
            let (_, usage) = after_input.split_once(r#","usage":"#)?;
            Some(json::split_value::<Any<TokenUsage>>(usage)?.0.object()?.tokens())
        })
    }

    pub(crate) fn call(&self) -> &Arc<Call> {
        self.parsed.get_or_init(|| Arc::new(Call::new(&self.name, &self.input_json)))
    }

    /// Returns the subject without the secrets that any of the input gives away.
    pub(crate) fn shown_subject(&self, secrets: Secrets) -> Option<ArcStr> {
        // An edit holds whole files, which are read only if its path could be a secret of theirs.
        if self.tool.takes_path()
            && let Some(Any::Text(path)) = self.head().subject()
            && !may_quote_secret(&path)
        {
            return Some(secrets.text(&path).into());
        }
        secrets.subject(self.call())
    }

    /// The subagent's own id, where the row gives one.
    pub(crate) fn agent_id(&self) -> Option<&ArcStr> {
        let is_stand_in = matches!(&*self.agent, "" | "subagent")
            || self.parent_call.as_ref() == Some(&self.agent);
        (!is_stand_in).then_some(&self.agent)
    }

    /// The input as it is written, which the rest of its message may follow.
    pub(crate) fn input_json(&self) -> &str {
        &self.input_json
    }

    pub(crate) fn head(&self) -> CallHead<'_> {
        CallHead { id: &self.id, name: &self.name, input: self.input_json.as_bytes() }
    }

    /// Equal for the same call: the same tool and input, its description aside.
    pub(crate) fn signature(&self) -> u64 {
        *self.signature.get_or_init(|| {
            let input = self.call().input.iter().filter(|(key, _)| *key != "description");
            hash((&self.name, input.collect::<Vec<_>>()))
        })
    }

    pub(crate) fn lasting_key(&self) -> u64 {
        self.head().lasting_key(self.time, &self.state)
    }

    /// Whether what the call printed can tell anything of what it did. Of the files that are read,
    /// only a hook's script can, by naming the hook's state.
    pub(super) fn has_telling_output(&self) -> bool {
        match self.tool.kind {
            ToolKind::Shell(_) | ToolKind::Search => true,
            ToolKind::Read => {
                let subject = self.head().subject().unwrap_or_default();
                let path = subject.str().unwrap_or_default();
                path.ends_with(".sh") || path.contains("hook") || path.contains(".claude")
            }
            _ => false,
        }
    }

    pub(crate) fn leaves_sandbox(&self) -> bool {
        self.leaves_sandbox
    }

    /// Whether the reader has to parse its result, whatever the sink wants.
    pub(super) fn needs_its_result(&self) -> bool {
        self.leaves_sandbox || matches!(self.tool.name, "EnterPlanMode" | "ExitPlanMode")
    }
}

fn shared(text: &str, known: Option<&ArcStr>) -> ArcStr {
    known.filter(|known| *known == text).map_or_else(|| text.into(), ArcStr::clone)
}

fn leaves_sandbox(tool: &Tool, input: &str) -> bool {
    tool.is_shell()
        && input.contains(UNSANDBOXED)
        && json::member(input.as_bytes(), UNSANDBOXED).is_some_and(|value| value.is_true())
}
