//! The patterns of `Read(…)` and `Edit(…)` rules: gitignore syntax under one of four anchors,
//! ignoring case.

use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::path::{Flavour, normalise};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Anchor {
    /// `//p`
    FileSystem,
    /// `~/p`
    Home,
    /// `/p`: the project, or the config folder for a rule in user settings.
    Settings,
    /// `p` and `./p`: both the project and the shell's folder.
    Relative,
}

#[derive(Debug, Clone)]
pub(crate) struct PathPattern {
    pub anchor: Anchor,
    /// `!p`, which exempts paths from earlier relative rules.
    pub negated: bool,
    /// A line of a gitignore file, in lower case.
    glob: String,
    /// Text that every matching path holds. Most paths lack it, and most globs are then never
    /// compiled.
    pub required_literal: String,
    compiled: OnceLock<Gitignore>,
}

impl PathPattern {
    /// In an allow rule `src/**` is the top-level folder only. Elsewhere it is any folder of that
    /// name.
    pub(crate) fn new(pattern: &str, allows: bool) -> PathPattern {
        let (negated, pattern) =
            pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
        let pattern = with_forward_slashes(pattern).to_lowercase();
        let (anchor, rest) = match pattern.as_bytes() {
            [b'/', b'/', ..] => (Anchor::FileSystem, &pattern[1..]),
            [b'~', b'/', ..] => (Anchor::Home, &pattern[1..]),
            [b'/', ..] => (Anchor::Settings, &*pattern),
            _ => (Anchor::Relative, pattern.strip_prefix("./").unwrap_or(&pattern)),
        };
        let glob = match rest.strip_suffix("/**") {
            Some("") => "**".to_owned(),
            Some(folder) if allows && !folder.contains('/') => format!("/{folder}"),
            folder => folder.unwrap_or(rest).to_owned(),
        };
        let literal =
            glob.split('[').next().unwrap_or_default().trim_end().split(['*', '?', '/', '\\']);
        let required_literal =
            literal.max_by_key(|piece| piece.len()).unwrap_or_default().to_owned();
        PathPattern { anchor, negated, glob, required_literal, compiled: OnceLock::new() }
    }

    /// Whether it names this very file or folder, given in lower case from the anchor.
    pub(crate) fn names(&self, path: &str, is_folder: bool) -> bool {
        path.contains(&self.required_literal)
            && self.compiled.get_or_init(|| self.compile()).matched(path, is_folder).is_ignore()
    }

    fn compile(&self) -> Gitignore {
        let unescaped = self.glob.replace(r"\[", "");
        if unescaped.split_once('[').is_some_and(|(_, class)| is_odd_class(class)) {
            return Gitignore::empty();
        }
        let mut builder = GitignoreBuilder::new(".");
        // The library expands braces, which git and the client do not.
        let line = self.glob.replace(r"\{", "{").replace(r"\}", "}");
        let line = line.replace('{', r"\{").replace('}', r"\}");
        // Only two stars cross folders.
        let parts: Vec<_> =
            line.split('/').map(|part| if is_run_of_stars(part) { "*" } else { part }).collect();
        let line = parts.join("/");
        builder
            .add_line(None, &line)
            .and_then(|builder| builder.build())
            .unwrap_or_else(|_| Gitignore::empty())
    }

    /// A path from the anchor that it matches, with `anything` wherever any name may stand.
    pub(crate) fn sample(&self, anything: &str) -> String {
        let any_depth = if self.glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let glob = format!("{any_depth}{}", self.glob.trim_matches('/'));
        glob.replace("**", "*/*").replace(['*', '?'], anything).replace('\\', "")
    }
}

/// To the client, a bracket that is not closed, or that holds an escaped one, matches nothing.
fn is_odd_class(after_bracket: &str) -> bool {
    after_bracket.split_once(']').is_none_or(|(class, _)| class.ends_with('\\'))
}

fn is_run_of_stars(part: &str) -> bool {
    part.len() > 2 && part.bytes().all(|byte| byte == b'*')
}

/// A path's folders from the top down, then the path itself, each with whether it is known to be a
/// folder.
pub(crate) fn levels(path: &str) -> impl Iterator<Item = (&str, bool)> {
    let folders = path.match_indices('/').map(|(at, _)| (&path[..at], true));
    folders.chain((!path.is_empty()).then_some((path, false)))
}

/// Turns Windows spellings (`C:\keys\**`, `.\keys`) into the usual ones. Other backslashes are
/// escapes.
fn with_forward_slashes(pattern: &str) -> String {
    let bare = pattern.trim_start_matches('/');
    if bare.as_bytes().get(1) == Some(&b':') && Flavour::of(bare) == Flavour::Windows {
        return format!("/{}", normalise(bare));
    }
    let mut escaped = pattern.split('\\').skip(1);
    let separates = !pattern.contains('/')
        && !escaped.any(|after| after.starts_with(['[', ']', '{', '}', '?', '!', '#', ' ']));
    if separates { pattern.replace('\\', "/") } else { pattern.to_owned() }
}
