//! What earlier steps left behind, so that a later step can be followed into a script or a link.

use foldhash::HashMap;

use super::invocation::Invocation;
use super::target::Target;
use crate::call::Call;
use crate::path::{Place, is_on_drive};
use crate::shell::line::MAX_LINE_BYTES;

/// Once this much text is kept, further files are not remembered.
const MAX_BYTES: usize = 4 << 20;
/// A link to a folder is looked for among this many of a path's first folders.
const MAX_LINK_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Written {
    texts: HashMap<String, String>,
    /// For each link, the path that it points to.
    links: HashMap<String, String>,
    bytes: usize,
    has_undone_commit: bool,
}

fn key(file: &Target) -> String {
    if is_on_drive(&file.path) { file.path.to_lowercase() } else { file.path.clone() }
}

impl Written {
    fn text(&self, file: &Target) -> Option<&str> {
        self.texts.get(&key(file)).map(String::as_str)
    }

    pub(super) fn saved(&self, path: &str, place: &Place) -> Option<&str> {
        if self.texts.is_empty() { None } else { self.text(&Target::file(path, place)?) }
    }

    /// Whether the program commits anew what the last `git reset --soft HEAD~1` took back.
    pub(super) fn amends(&mut self, program: &Invocation) -> bool {
        match (program.name, program.row().names, &program.operands[..]) {
            ("git", ["commit"], _) => return std::mem::take(&mut self.has_undone_commit),
            ("git", ["reset"], [to]) if program.has_option("soft") => {
                self.has_undone_commit = matches!(to.text, "HEAD~1" | "HEAD~" | "HEAD^");
            }
            _ => {}
        }
        false
    }

    pub(super) fn write(&mut self, file: &Target, text: &str, appends: bool) {
        if text.len() > MAX_LINE_BYTES || self.bytes > MAX_BYTES {
            self.texts.remove(&key(file));
            return;
        }
        self.bytes += text.len();
        let known = self.texts.entry(key(file)).or_default();
        if !appends {
            known.clear();
        }
        known.extend([text, "\n"]);
    }

    /// Of a file that was only edited, just the new lines are known.
    pub(super) fn edit(&mut self, file: &Target, call: &Call) {
        if let Some(content) = call.text("content") {
            return self.write(file, content, false);
        }
        let edits = call.input.get("edits").and_then(|edits| edits.as_array());
        let edits = edits.into_iter().flatten().filter_map(|edit| edit.as_object());
        for edit in edits.chain([&call.input]) {
            let texts = ["old_string", "new_string"].map(|key| edit.get(key)?.as_str());
            let [Some(old), Some(new)] = texts else { continue };
            match self.text(file).filter(|known| known.contains(old)) {
                Some(known) => self.write(file, &known.replacen(old, new, 1), false),
                None => self.write(file, new, true),
            }
        }
    }

    pub(super) fn link(&mut self, link: &Target, to: &Target) {
        self.links.insert(key(link), to.path.clone());
    }

    /// The path that a file points to, if it or a folder above it was made as a link.
    pub(super) fn behind(&self, file: &Target) -> Option<String> {
        if self.links.is_empty() {
            return None;
        }
        let path = key(file);
        let ends = path.match_indices('/').map(|(at, _)| at).take(MAX_LINK_DEPTH);
        ends.chain([path.len()])
            .find_map(|end| Some([self.links.get(&path[..end])?, &path[end..]].concat()))
    }
}
