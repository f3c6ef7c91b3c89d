//! What a tool does that is no shell. A server's tool is known only by the verb in its name and by
//! the keys of its input.

use serde_json::Value;

use super::program::{Action, Risk};
use super::risk;
use super::target::Target;
use crate::call::Call;
use crate::path::Place;
use crate::shell::without_camel_case;
use crate::tool::{Tool, ToolKind};

/// The keys under which MCP tools take a path, or a list of them.
#[rustfmt::skip]
const PATH_KEYS: &[&str] = &["path", "paths", "file_path", "filePath", "relative_path",
    "pathInProject", "files", "source", "destination"];

/// Returns what an MCP tool asks its server for, unless that is only to fetch a page.
pub(super) fn request(call: &Call) -> Option<Call> {
    // A file's whole text may be among the input, and says nothing of what is asked for.
    let input = call.input.iter().filter(|(key, value)| *key != "content" && !value.is_array());
    let input = input.map(|(key, value)| (key.clone(), value.clone()));
    asks_server(call).then(|| Call { tool: call.tool.clone(), input: input.collect() })
}

/// Returns the line that an MCP tool runs.
pub(super) fn command_line(call: &Call) -> Option<&str> {
    let line = call.text("command").filter(|_| asks_server(call))?;
    (risk::of_tool(&call.tool) == Some(Risk::RunsAnything)).then_some(line)
}

fn asks_server(call: &Call) -> bool {
    Tool::named(&call.tool).kind == ToolKind::Mcp
        && call.text("url").and_then(Target::url).is_none()
}

pub(super) fn touched(call: &Call, place: &Place) -> Vec<(Action, Target)> {
    let tool = Tool::named(&call.tool);
    let (action, target) = match (tool.kind, tool.subject_key.and_then(|key| call.text(key))) {
        (ToolKind::Read, Some(path)) => (Action::Read, Target::file(path, place)),
        (ToolKind::Edit, Some(path)) => (Action::Write, Target::file(path, place)),
        (ToolKind::Mcp, _) if asks_server(call) => return touched_by_server(call, place),
        (ToolKind::Mcp, _) => (Action::Fetch, call.text("url").and_then(Target::url)),
        (ToolKind::Fetch, Some(url)) => (Action::Fetch, Target::url(url)),
        (ToolKind::Search | ToolKind::List, path) => {
            let only = Vec::from_iter(call.text("glob").map(str::to_owned));
            let folder = Target::file(path.unwrap_or("."), place);
            let tree = folder.map(|folder| Target { is_tree: true, only, ..folder });
            let shows_lines = call.text("output_mode") == Some("content");
            (if shows_lines { Action::Search } else { Action::Inspect }, tree)
        }
        _ => return Vec::new(),
    };
    Vec::from_iter(target.map(|target| (action, target)))
}

fn touched_by_server(call: &Call, place: &Place) -> Vec<(Action, Target)> {
    let name = without_camel_case(call.tool.rsplit("__").next().unwrap_or_default());
    let words: Vec<_> = name.split(['_', '-', ' ']).collect();
    Vec::from_iter(paths_in(call).filter_map(|(key, path)| {
        let action = mcp_action(&words, key)?;
        let is_tree = action == Action::Delete || words.contains(&"directory");
        Some((action, Target { is_tree, ..Target::file(path, place)? }))
    }))
}

/// Returns each path in the input of an MCP tool, with its key.
fn paths_in(call: &Call) -> impl Iterator<Item = (&'static str, &str)> {
    PATH_KEYS.iter().flat_map(|&key| {
        let values = match call.input.get(key) {
            Some(Value::Array(items)) => &items[..],
            value => value.map(std::slice::from_ref).unwrap_or_default(),
        };
        let paths = values.iter().filter_map(|value| value.as_str().or(value["path"].as_str()));
        paths.map(move |path| (key, path))
    })
}

/// What an MCP tool with these words in its name does to the path under a key.
fn mcp_action(words: &[&str], key: &str) -> Option<Action> {
    words.iter().rev().find_map(|&word| match word {
        "move" | "rename" | "copy" if key == "destination" => Some(Action::Write),
        "read" | "contents" | "view" | "copy" => Some(Action::Read),
        "get" if words.ends_with(&["file"]) || words.contains(&"text") => Some(Action::Read),
        "create" if words.contains(&"directory") => Some(Action::Create),
        "write" | "edit" | "replace" | "create" | "update" | "insert" | "append" | "push" => {
            Some(Action::Write)
        }
        "delete" | "remove" | "move" | "rename" => Some(Action::Delete),
        "list" | "tree" => Some(Action::Inspect),
        _ => None,
    })
}
