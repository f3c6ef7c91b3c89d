//! A tool call, as the model made it.

use arcstr::ArcStr;
use serde_json::{Map, Value};

use crate::json;
use crate::tool::Tool;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Call {
    pub tool: ArcStr,
    pub input: Map<String, Value>,
}

impl Call {
    /// An input that is not a JSON object reads as empty. What follows it is not read.
    pub(crate) fn new(tool: &str, input_json: &str) -> Call {
        Call { tool: tool.into(), input: json::first_value(input_json).unwrap_or_default() }
    }

    /// Rebuilds what an export keeps of a call.
    pub(crate) fn from_subject(tool: &str, subject: &str) -> Call {
        match Tool::named(tool).subject_key {
            Some(key) if !(subject.starts_with("{\"") && subject.ends_with('}')) => Call {
                tool: tool.into(),
                input: Map::from_iter([(key.to_owned(), subject.into())]),
            },
            _ => Call::new(tool, subject),
        }
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.input.get(key)?.as_str()
    }

    /// The command, path, URL, agent type or skill.
    pub(crate) fn named_subject(&self) -> Option<&str> {
        match Tool::named(&self.tool).subject_key {
            // The Skill tool first called its parameter `command`.
            Some(key) => self.text(key).or_else(|| self.text("command")),
            None => ["command", "file_path", "path", "url"].iter().find_map(|key| self.text(key)),
        }
    }

    /// The named subject, or else the whole input as compact JSON.
    pub(crate) fn subject(&self) -> Option<ArcStr> {
        match self.named_subject() {
            Some(subject) => Some(subject.into()),
            None if self.input.is_empty() => None,
            None => serde_json::to_string(&self.input).ok().map(ArcStr::from),
        }
    }
}
