//! What earlier steps left behind, so that a later step can be followed into a script or a link.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::invocation::Invocation;
use super::target::Target;
use crate::call::Call;
use crate::path::{Place, is_on_drive};
use crate::shell::line::MAX_LINE_BYTES;

/// Once this much text is kept, further files are not remembered.
const MAX_BYTES: usize = 4 << 20;
/// A link to a folder is looked for among this many of a path's first folders.
const MAX_LINK_DEPTH: usize = 32;

/// A file that lists the packages to install, with what is known of its text.
#[derive(Debug, Clone)]
pub(super) struct Manifest {
    pub name: String,
    pub text: Rc<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Written {
    texts: HashMap<String, Rc<String>>,
    /// For each link, the path that it points to.
    links: HashMap<String, String>,
    bytes: usize,
    has_undone_commit: bool,
    /// Each is a remote and a branch or tag that a push deleted there.
    deleted_refs: HashSet<(String, String)>,
}

fn key(file: &Target) -> String {
    if is_on_drive(&file.path) { file.path.to_lowercase() } else { file.path.clone() }
}

impl Written {
    fn text(&self, file: &Target) -> Option<&str> {
        self.texts.get(&key(file)).map(|text| text.as_str())
    }

    pub(super) fn saved(&self, path: &str, place: &Place) -> Option<&str> {
        if self.texts.is_empty() { None } else { self.text(&Target::file(path, place)?) }
    }

    /// Returns the manifest that a program installs from, if an earlier step wrote to it.
    pub(super) fn manifest(&self, program: &Invocation, place: &Place) -> Option<Manifest> {
        if self.texts.is_empty() {
            return None;
        }
        let named = program.options.iter().filter(|option| option.name == "requirement");
        let named = named.filter_map(|option| Some(option.value?.text));
        named.chain(program.row().manifests.iter().copied()).find_map(|path| {
            let file = Target::file(path, place)?;
            Some(Manifest { text: self.texts.get(&key(&file))?.clone(), name: file.name().into() })
        })
    }

    /// Returns the option that an earlier command stands in for. A commit after
    /// `git reset --soft HEAD~1` amends, and the push of a branch that was just deleted forces.
    pub(super) fn implied_option(&mut self, program: &Invocation) -> Option<&'static str> {
        match (program.name, program.row().names, &program.operands[..]) {
            ("git", ["commit"], _) => {
                std::mem::take(&mut self.has_undone_commit).then_some("amend")
            }
            ("git", ["reset"], [to]) if program.has_option("soft") => {
                self.has_undone_commit = matches!(to.text, "HEAD~1" | "HEAD~" | "HEAD^");
                None
            }
            ("git", ["push"], [remote, refspecs @ ..]) if !program.is_dry_run() => {
                let mut replaces = false;
                for refspec in refspecs {
                    let name = refspec.text.rsplit([':', '+']).next().unwrap_or_default();
                    let name =
                        name.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/");
                    let pushed = (remote.text.to_owned(), name.to_owned());
                    if program.has_option("delete") || refspec.text.starts_with(':') {
                        self.deleted_refs.insert(pushed);
                    } else {
                        replaces |= self.deleted_refs.remove(&pushed);
                    }
                }
                replaces.then_some("force")
            }
            _ => None,
        }
    }

    pub(super) fn write(&mut self, file: &Target, text: &str, appends: bool) {
        if text.len() > MAX_LINE_BYTES || self.bytes > MAX_BYTES {
            self.texts.remove(&key(file));
            return;
        }
        self.bytes += text.len();
        let known = Rc::make_mut(self.texts.entry(key(file)).or_default());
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
