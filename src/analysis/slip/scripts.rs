//! Which earlier calls of a conversation wrote the scripts that a call may run.
//!
//! Only names are compared here. The scripts are opened if a deny rule bears on their text.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use crate::effect::{Action, Analysis, Operands, client};
use crate::path::Place;
use crate::source::transcript::ToolCall;
use crate::tool::{Dialect, ToolKind};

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
    bytes: usize,
}

impl Scripts {
    /// Keeps a call that ran, if it wrote a file that can be run.
    pub(crate) fn note(&mut self, call: &Arc<ToolCall>, succeeded: bool) {
        match call.tool.kind {
            ToolKind::Edit if succeeded => {
                if let Some(path) = call.call().text("file_path") {
                    self.keep(path, call);
                }
            }
            ToolKind::Shell(dialect) if may_save_text(command(call), dialect) => {
                let analysis = Analysis::of(call.call(), &Place::new(call.cwd.as_deref(), None));
                for touch in analysis.steps.iter().filter_map(|step| step.touch()) {
                    if touch.action == Action::Write {
                        self.keep(&touch.target.path, call);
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
        let parts_names = |c: char| c.is_whitespace() || "/\\'\"`;&|<>()=".contains(c);
        let mut names = Vec::new();
        for word in command(call).split(parts_names).filter(|word| !word.is_empty()) {
            // `make` and its like run a file that the line does not name.
            let task_files = match client::row(word).operands {
                Operands::Tasks(files) => files,
                _ => &[],
            };
            let files = task_files.iter().copied().chain([word]);
            names.extend(files.filter(|name| self.writers.contains_key(*name)));
        }
        names.sort_unstable();
        names.dedup();
        let mut found: Vec<_> = names.iter().flat_map(|it| &self.writers[*it]).cloned().collect();
        found.sort_by_key(|writer| writer.place);
        found.dedup_by(|one, other| Arc::ptr_eq(one, other));
        found
    }
}

/// Returns every string of a call's input.
pub(super) fn texts(call: &ToolCall) -> Vec<&str> {
    let (mut texts, mut values) = (Vec::new(), Vec::from_iter(call.call().input.values()));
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

fn size(call: &ToolCall) -> usize {
    size_of::<ToolCall>() + texts(call).iter().map(|text| text.len()).sum::<usize>()
}

fn command(call: &ToolCall) -> &str {
    call.call().text("command").unwrap_or_default()
}

fn can_be_run(name: &str) -> bool {
    name == "package.json" || name.rsplit_once('.').is_none_or(|(_, it)| EXTENSIONS.contains(&it))
}

/// A quick look at whether a line puts text of its own in a file.
fn may_save_text(line: &str, dialect: Dialect) -> bool {
    let holds = |words: &[&str]| words.iter().any(|word| line.contains(word));
    let leads_to_file =
        |after: &str| !after.starts_with('&') && !after.trim_start().starts_with("/dev/");
    dialect == Dialect::PowerShell
        || (line.split('>').skip(1).any(leads_to_file) || line.contains("tee "))
            && holds(&["<<", "echo ", "printf "])
}
