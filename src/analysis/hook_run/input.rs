//! The line of JSON that the client gives a hook. Hooks often search it as text, so the order of
//! its keys and the lack of spaces matter.

use std::path::{MAIN_SEPARATOR_STR, Path};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::occasion::Occasion;
use crate::call::Call;
use crate::json;
use crate::permission::Request;
use crate::settings::{HookEvent, Policy};
use crate::tool::{Tool, ToolKind, current_name};

/// The order in which a hook gets a tool's keys, whatever the model's was. Any others follow.
const KEY_ORDERS: [(&str, &str); 8] = [
    ("Bash", "command timeout description run_in_background dangerouslyDisableSandbox"),
    ("Read", "file_path offset limit"),
    ("Edit", "file_path old_string new_string replace_all"),
    ("Write", "file_path content"),
    ("Grep", "pattern path"),
    ("Glob", "pattern path"),
    ("WebFetch", "url prompt"),
    ("Agent", "description prompt subagent_type model run_in_background"),
];

/// JSON whose objects keep their order.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Ordered {
    Object(IndexMap<String, Ordered>),
    List(Vec<Ordered>),
    Scalar(Value),
}

#[derive(Serialize)]
pub(super) struct HookInput<'a> {
    pub session_id: &'a str,
    transcript_path: String,
    cwd: String,
    permission_mode: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_type: Option<&'a str>,
    hook_event_name: &'static str,
    tool_name: &'a str,
    tool_input: IndexMap<String, Ordered>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_use_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_suggestions: Option<[Value; 0]>,
}

impl<'a> HookInput<'a> {
    /// `call` is the occasion's, unless a hook has rewritten it.
    pub(super) fn new(
        event: HookEvent,
        policy: &Policy,
        occasion: &Occasion<'a>,
        call: &'a Call,
    ) -> HookInput<'a> {
        let Occasion { context, recorded, .. } = *occasion;
        let (sent, is_request) = (recorded.map(|one| one.call), event != HookEvent::PreToolUse);
        let written = sent.filter(|sent| **sent.call() == *call).map(|sent| sent.input_json());
        let session_id = sent.and_then(|sent| sent.state.session_id.as_deref());
        HookInput {
            session_id: session_id.unwrap_or("whodenied"),
            transcript_path: native(recorded.map_or("", |one| one.file)),
            cwd: native(context.cwd.as_ref().unwrap_or(&context.project)),
            permission_mode: policy.mode(context.mode).to_string(),
            agent_id: sent.map(|sent| sent.agent.as_str()).filter(|id| !id.is_empty()),
            agent_type: recorded.and_then(|one| one.agent_type),
            hook_event_name: event.name(),
            tool_name: current_name(&call.tool),
            tool_input: tidied(&Request::new(policy, context, call), call, written),
            tool_use_id: (!is_request).then(|| sent.map_or("toolu_whodenied", |sent| &sent.id)),
            permission_suggestions: is_request.then_some([]),
        }
    }

    pub(super) fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).unwrap_or_default();
        line.push(b'\n');
        line
    }

    /// Returns what it says, less the ids, which differ even where the same call is made again.
    pub(super) fn without_ids(&self) -> Vec<u8> {
        let place = (&self.cwd, &self.permission_mode, self.agent_id.is_some(), self.agent_type);
        let call = (self.hook_event_name, self.tool_name, &self.tool_input);
        serde_json::to_vec(&(place, call)).unwrap_or_default()
    }
}

/// Reports name files with slashes, but on Windows the client gives a hook backslashes.
fn native(path: &str) -> String {
    if Path::new(path).is_absolute() { path.replace('/', MAIN_SEPARATOR_STR) } else { path.into() }
}

/// Puts the keys in the tool's order, and makes the path of a file absolute. `written` is the input
/// as its transcript has it.
fn tidied(request: &Request, call: &Call, written: Option<&str>) -> IndexMap<String, Ordered> {
    let mut input: IndexMap<_, _> = written.and_then(json::first_value).unwrap_or_else(|| {
        let members = call.input.clone().into_iter();
        members.map(|(key, value)| (key, Ordered::Scalar(value))).collect()
    });
    let tool = Tool::named(&call.tool);
    if let Some((_, order)) = KEY_ORDERS.iter().find(|(name, _)| *name == tool.name) {
        input.sort_by_cached_key(|key, _| order.split(' ').take_while(|own| own != key).count());
    }
    let place = request.place();
    if let (ToolKind::Read | ToolKind::Edit, Some(key)) = (tool.kind, tool.subject_key)
        && let Some(path) = call.text(key).and_then(|path| place.resolve(path))
    {
        input.insert(key.into(), Ordered::Scalar(place.flavour.spell(&path).into()));
    }
    input
}
