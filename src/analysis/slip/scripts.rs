//! Which earlier calls of a conversation wrote the scripts that a call may run.
//!
//! Only names are compared here. The scripts are opened if a deny rule bears on their text.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use crate::call::Call;
use crate::effect::{Action, Operands, program_named};
use crate::json::Any;
use crate::shell::line::{Line, Word};
use crate::sorting::Sorting;
use crate::source::transcript::ToolCall;
use crate::tool::{Dialect, Tool, ToolKind};

/// Once the calls that are kept have this much input, all are forgotten to make room.
const MAX_BYTES: usize = 4 << 20;
/// Of the calls that wrote files of one name, only the latest are kept.
const MAX_WRITERS: usize = 16;
#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "sh", "bash", "zsh", "ps1", "bat", "cmd", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php",
];

#[derive(Default)]
pub(crate) struct Scripts {
    /// The key is the name of the file, without its folder.
    writers: HashMap<String, Vec<Arc<ToolCall>>>,
    /// One of those names may be that of a Makefile or its like.
    has_task_file: bool,
    bytes: usize,
}

impl Scripts {
    /// Keeps a call that ran, if it wrote a file that can be run.
    pub(crate) fn note(&mut self, call: &Arc<ToolCall>, succeeded: bool) {
        match call.tool.kind {
            ToolKind::Edit if succeeded => {
                if let Some(Any::Text(path)) = call.head().subject() {
                    self.keep(&path, call);
                }
            }
            ToolKind::Shell(dialect) if may_save_text(call.input_json(), dialect) => {
                let Some(line) = Line::of(call.call()) else { return };
                for command in &line.commands {
                    let written = command.redirects.iter().filter(|redirect| redirect.writes);
                    // A cmdlet or `tee` names its file among its words.
                    let named = command.words.iter().skip_while(|word| !is_writer(word)).skip(1);
                    for file in written.map(|redirect| &redirect.target).chain(named) {
                        self.keep(&file.text, call);
                    }
                }
            }
            _ => {}
        }
    }

    fn keep(&mut self, path: &str, call: &Arc<ToolCall>) {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        if !can_be_run(name) {
            return;
        }
        if self.bytes > MAX_BYTES {
            *self = Scripts::default();
        }
        self.has_task_file |= !is_script_name(name);
        let writers = self.writers.entry(name.to_owned()).or_default();
        if writers.last().is_some_and(|last| Arc::ptr_eq(last, call)) {
            return;
        }
        if writers.len() == MAX_WRITERS {
            self.bytes -= size(&writers.remove(0));
        }
        self.bytes += size(call);
        writers.push(call.clone());
    }

    /// Returns the calls that wrote a script which this one names, the earliest first.
    pub(crate) fn writers_for(&self, call: &ToolCall) -> Vec<Arc<ToolCall>> {
        if self.writers.is_empty() || !call.tool.is_shell() {
            return Vec::new();
        }
        let mut names = Vec::new();
        for word in command(call).split(ends_name).filter(|word| !word.is_empty()) {
            // `make` and its like run a file that the line does not name.
            let task_files = match self.has_task_file.then(|| program_named(word).operands) {
                Some(Operands::Tasks(files)) => files,
                _ => &[],
            };
            let files = task_files.iter().copied().chain([word]);
            names.extend(files.filter(|name| self.writers.contains_key(*name)));
        }
        names.sort_unstable();
        names.dedup();
        let mut found: Vec<_> =
            names.iter().flat_map(|name| &self.writers[*name]).cloned().collect();
        found.order_by_key(|writer| writer.place);
        found.dedup_by(|one, other| Arc::ptr_eq(one, other));
        found
    }
}

/// Returns the command of a call to a shell, and every string of any other input.
pub(super) fn texts(call: &Call) -> Vec<&str> {
    if Tool::named(&call.tool).is_shell() {
        return Vec::from_iter(call.text("command"));
    }
    let (mut texts, mut values) = (Vec::new(), Vec::from_iter(call.input.values()));
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => texts.push(text.as_str()),
            Value::Array(items) => values.extend(items),
            Value::Object(members) => values.extend(members.values()),
            _ => {}
        }
    }
    texts
}

fn is_writer(word: &Word) -> bool {
    let operands = program_named(&word.text).operands;
    matches!(operands, Operands::Each(Action::Write) | Operands::First(Action::Write))
}

fn ends_name(c: char) -> bool {
    c.is_whitespace()
        || matches!(
            c,
            '/' | '\\' | '\'' | '"' | '`' | ';' | '&' | '|' | '<' | '>' | '(' | ')' | '='
        )
}

fn leads_to_file(after_arrow: &str) -> bool {
    !after_arrow.starts_with('&') && !after_arrow.trim_start().starts_with("/dev/")
}

fn size(call: &ToolCall) -> usize {
    size_of::<ToolCall>() + call.input_json().len()
}

fn command(call: &ToolCall) -> &str {
    call.call().text("command").unwrap_or_default()
}

fn can_be_run(name: &str) -> bool {
    let is_option = name.is_empty() || name.starts_with('-');
    name == "package.json" || !is_option && (!name.contains('.') || is_script_name(name))
}

pub(crate) fn is_script_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

/// A quick look, which needs no decoding, at whether a line puts text of its own in a file.
fn may_save_text(line: &str, dialect: Dialect) -> bool {
    dialect == Dialect::PowerShell
        || line.contains(r"\u003e")
        || (line.split('>').skip(1).any(leads_to_file) || line.contains("tee "))
            && ["<<", "echo ", "printf "].iter().any(|word| line.contains(word))
}
