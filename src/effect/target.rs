//! What a step acts on: a file, a folder's tree, a glob or a URL.

use glob::{MatchOptions, Pattern};

use crate::path::{Place, Url, below, is_on_drive};
use crate::words::is_among;

/// A longer pattern is taken for a literal, which bounds the work of matching it.
const MAX_PATTERN_BYTES: usize = 512;
const SESSION_DRIVES: &[&str] = &["env", "variable", "function", "alias"];
const SECRET_WORDS: &[&str] =
    &["key", "keys", "secret", "secrets", "token", "credentials", "password", "passwd"];
const SECRET_FILES: &[&str] =
    &["env", "pem", "p12", "shadow", "ssh", "aws", "kube", "netrc", "npmrc", "pypirc", "pgpass"];

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub(crate) struct Target {
    /// A normalised path, or a URL without its scheme, fragment and final slash.
    pub path: String,
    /// It stands for everything under it too.
    pub is_tree: bool,
    pub is_glob: bool,
    /// If there are any of these globs, a name in the tree must match one.
    pub only: Vec<String>,
    /// A name in the tree that matches one of these is left out.
    pub except: Vec<String>,
}

impl Target {
    /// Returns None for a device, and for what PowerShell only addresses as a file, as `Env:A`.
    pub(crate) fn file(path: &str, place: &Place) -> Option<Target> {
        if path.split_once(':').is_some_and(|(drive, _)| is_among(drive, SESSION_DRIVES)) {
            return None;
        }
        let path = place.resolve(path)?;
        if path.is_empty() || path.starts_with("/dev/") {
            return None;
        }
        Some(Target { path, ..Target::default() })
    }

    pub(crate) fn url(url: &str) -> Option<Target> {
        let url = Url::parse(url)?;
        let mut path = url.host.trim_start_matches("www.").to_owned();
        if let Some(port) = url.port.filter(|&port| port != "80" && port != "443") {
            path.extend([":", port]);
        }
        path += url.rest.trim_end_matches('/');
        Some(Target { path, ..Target::default() })
    }

    /// The last part of the path.
    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The host and port, if it is a URL.
    pub(crate) fn host(&self) -> &str {
        self.path.split(['/', '?']).next().unwrap_or_default()
    }

    /// Whether both name the same path, however much each takes under it.
    pub(crate) fn has_path_of(&self, other: &Target) -> bool {
        below(&self.path, &other.path) == Some("")
    }

    /// Whether acting on this acts on `other`, or on a part of it if it is a tree.
    pub(crate) fn covers(&self, other: &Target) -> bool {
        let ignores_case = is_on_drive(&self.path);
        let inside = if self.is_glob && self.path != other.path {
            glob_prefix(&self.path, &other.path, ignores_case)
        } else {
            below(&other.path, &self.path)
        };
        match inside {
            Some("") if self.only.is_empty() || other.is_tree => true,
            Some(inside) => self.is_tree && self.admits(inside, ignores_case),
            None => false,
        }
    }

    /// Whether the tree's filters let through a path, given from its root.
    fn admits(&self, inside: &str, ignores_case: bool) -> bool {
        (self.only.is_empty() || self.only.iter().any(|glob| filters(glob, inside, ignores_case)))
            && !self.except.iter().any(|glob| filters(glob, inside, ignores_case))
    }

    /// Whether its name or its folder says that it holds a secret.
    pub(crate) fn may_hold_secret(&self) -> bool {
        let mut names = self.path.rsplit('/').take(2);
        names.any(|name| has_word_among(name, SECRET_WORDS) || has_word_among(name, SECRET_FILES))
    }
}

/// Whether the name of a variable says that it holds a secret.
pub(super) fn names_secret(name: &str) -> bool {
    has_word_among(name, SECRET_WORDS)
}

fn has_word_among(name: &str, words: &[&str]) -> bool {
    name.split(['.', '_', '-']).any(|word| is_among(word, words))
}

/// Whether a filter such as `*.rs` or `**/build/**` matches some name in a path.
fn filters(glob: &str, path: &str, ignores_case: bool) -> bool {
    let last = glob.trim_end_matches(['/', '*']).rsplit('/').next().unwrap_or_default();
    let glob = if glob.contains('/') && !last.is_empty() { last } else { glob };
    path.split('/').any(|name| wildcard_matches(glob, name, ignores_case))
}

/// If a glob matches a path or a folder above it, returns the rest of the path.
fn glob_prefix<'a>(glob: &str, path: &'a str, ignores_case: bool) -> Option<&'a str> {
    let mut rest = Some(path);
    let mut any_depth = false;
    for pattern in glob.split('/') {
        if pattern == "**" {
            any_depth = true;
            continue;
        }
        loop {
            let (name, later) = match rest?.split_once('/') {
                Some((name, later)) => (name, Some(later)),
                None => (rest?, None),
            };
            rest = later;
            // A shell's wildcard does not match a leading dot.
            let is_hidden = name.starts_with('.') && !pattern.starts_with('.') && !ignores_case;
            if !is_hidden && wildcard_matches(pattern, name, ignores_case) {
                break;
            } else if !any_depth {
                return None;
            }
        }
        any_depth = false;
    }
    Some(if any_depth { "" } else { rest.unwrap_or_default() })
}

/// Matches one name against `*`, `?` and `[…]`. A pattern is seldom used twice, and globset takes
/// over a hundred times as long as this to compile one.
fn wildcard_matches(pattern: &str, name: &str, ignores_case: bool) -> bool {
    if pattern.len() > MAX_PATTERN_BYTES || !pattern.contains(['*', '?', '[']) {
        return pattern == name || ignores_case && pattern.eq_ignore_ascii_case(name);
    }
    let options = MatchOptions { case_sensitive: !ignores_case, ..MatchOptions::new() };
    Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(name, options))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(path: &str) -> Target {
        Target { path: path.into(), ..Target::default() }
    }

    #[test]
    fn a_tree_covers_what_its_filters_let_through() {
        let tree = Target { is_tree: true, ..file("/srv/a") };
        let only = Target { only: vec!["*.rs".into()], ..tree.clone() };
        let except = Target { except: vec!["b".into()], ..tree.clone() };
        let targets = [&file("/srv/a"), &tree, &only, &except];
        assert_eq!(
            targets.map(|target| target.covers(&file("/srv/a/b/c.rs"))),
            [false, true, true, false]
        );
        assert_eq!(
            targets.map(|target| target.covers(&file("/srv/a/c.md"))),
            [false, true, false, true]
        );
        assert!(!tree.covers(&file("/srv/ab")));
    }

    #[test]
    fn a_glob_matches_as_a_shell_does() {
        for (glob, path, expected) in [
            ("/srv/*.env", "/srv/qa.env", true),
            ("/srv/*", "/srv/.env", false),
            ("/srv/.e?[t-w]", "/srv/.env", true),
            ("/srv/*.env", "/srv/a/qa.env", false),
            ("/srv/**/*.env", "/srv/a/b/qa.env", true),
            ("/srv/*a*b", "/srv/xaxbx", false),
            ("/c/Srv/*.TXT", "/c/srv/a.txt", true),
        ] {
            let glob = Target { is_glob: true, ..file(glob) };
            assert_eq!(glob.covers(&file(path)), expected, "{} {path}", glob.path);
        }
    }
}
