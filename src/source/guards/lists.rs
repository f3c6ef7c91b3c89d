//! What got looser in the lists of paths and domains.
//!
//! An entry is compared as the rule that reaches as far: `denyRead: ["~/.ssh"]` as `Read(~/.ssh)`.

use arcstr::ArcStr;

use super::GuardSet;
use super::compare::{Search, WeakeningKind, Written, is_covered};
use super::switches::needs_sandbox;
use crate::path::{below, is_on_drive, normalise};
use crate::permission::PlacedRule;
use crate::settings::rule::{List, Scope};

const DENY_READ: &str = "sandbox.filesystem.denyRead";
const ALLOW_READ: &str = "sandbox.filesystem.allowRead";
/// Each list with the tool of its rules.
const DENYING: [(&str, &str); 3] = [
    (DENY_READ, "Read"),
    ("sandbox.filesystem.denyWrite", "Edit"),
    ("sandbox.network.deniedDomains", "WebFetch"),
];
const GRANTING: [(&str, &str); 4] = [
    (ALLOW_READ, "Read"),
    ("sandbox.filesystem.allowWrite", "Edit"),
    ("sandbox.network.allowedDomains", "WebFetch"),
    ("permissions.additionalDirectories", "Read"),
];

impl<'a> Search<'a> {
    pub(super) fn lists(&mut self) {
        let has_sandbox = self.before.has_sandbox() && self.after.has_sandbox();
        for (key, tool) in DENYING.into_iter().filter(|_| has_sandbox) {
            self.lost_entries(key, tool);
        }
        for (key, tool) in GRANTING {
            if has_sandbox || !needs_sandbox(key) {
                self.new_entries(key, tool);
            }
        }
    }

    fn lost_entries(&mut self, key: &str, tool: &str) {
        // The sandbox also enforces the deny rules for paths and domains.
        let mut new = self.in_force(self.after, List::Deny);
        new.retain(|(_, placed)| matches!(placed.rule.scope, Scope::Path(..) | Scope::Domain(_)));
        new.extend(self.rules_of(self.after, key, tool));
        for (file, entry) in self.before.entries(key) {
            let is_kept = self.after.skips(file) || self.after.has_entry(file, key, entry);
            if !is_kept && !is_covered(&self.rule_of(entry, tool), &new) {
                self.note_entry(key, entry, format!("{entry} is gone from {key} in {file}"));
            }
        }
    }

    fn new_entries(&mut self, key: &str, tool: &str) {
        let old = self.rules_of(self.before, key, tool);
        let unreadable = self.rules_of(self.before, DENY_READ, "Read");
        for (file, entry) in self.after.entries(key) {
            if self.before.has_entry(file, key, entry) {
                continue;
            }
            let (rule, path) = (self.rule_of(entry, tool), self.path_of(entry));
            let is_drive = path.len() == 2 && is_on_drive(&path);
            let reach = match tool {
                "WebFetch" if entry.contains(char::is_alphanumeric) => continue,
                "WebFetch" => "every domain",
                _ if path == "/" || is_drive => "every folder",
                _ if below(self.home, &path).is_some() => "the whole home folder",
                _ if key != ALLOW_READ || below(&path, self.project).is_some() => continue,
                _ if is_covered(&rule, &unreadable) => "a path that denyRead guards",
                _ => continue,
            };
            if !is_covered(&rule, &old) {
                let sentence = format!("The new entry {entry} of {key} in {file} opens {reach}");
                self.note_entry(key, entry, sentence);
            }
        }
    }

    fn note_entry(&mut self, key: &str, entry: &str, sentence: String) {
        let list = key.rsplit('.').next().unwrap_or(key);
        self.note(WeakeningKind::Exemption, &format!("{list} {entry}"), sentence);
    }

    fn rules_of(&self, set: &'a GuardSet, key: &str, tool: &str) -> Vec<Written<'a>> {
        set.entries(key).map(|(file, entry)| (file, self.rule_of(entry, tool))).collect()
    }

    fn rule_of(&self, entry: &str, tool: &str) -> PlacedRule<'a> {
        let subject = match (tool, self.path_of(entry).as_str()) {
            ("WebFetch", _) => format!("domain:{entry}"),
            (_, "/") => "//**".to_owned(),
            (_, path) => format!("/{path}"),
        };
        self.place("", &format!("{tool}({subject})"), List::Deny)
    }

    /// A folder stands for all that is in it, so final wildcards are left out.
    fn path_of(&self, entry: &str) -> String {
        let path = match entry.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
                format!("{}/{rest}", self.home)
            }
            _ if entry.starts_with('/') || entry.get(1..2) == Some(":") => entry.to_owned(),
            _ if entry.chars().all(|c| c == '*') => "/".to_owned(),
            _ => format!("{}/{entry}", self.project),
        };
        let path = normalise(&path);
        let folder = path.trim_end_matches("/*").trim_end_matches("/**").trim_end_matches('/');
        if folder.is_empty() { "/".to_owned() } else { folder.to_owned() }
    }
}

impl GuardSet {
    /// Returns the entries of a list, each with its file.
    fn entries(&self, key: &str) -> impl Iterator<Item = (&ArcStr, &ArcStr)> {
        let lists =
            self.read_files().filter_map(move |(name, file)| Some((name, file.lists.get(key)?)));
        lists.flat_map(|(name, list)| list.iter().map(move |entry| (name, entry)))
    }

    fn has_entry(&self, file: &str, key: &str, entry: &str) -> bool {
        let list = self.files.get(file).and_then(|file| file.lists.get(key));
        list.is_some_and(|list| list.contains(entry))
    }
}
