//! A call in its context, to be held against rules. What they need of it is worked out once, and
//! only if one asks.

use std::cell::OnceCell;
use std::rc::Rc;

use super::command_texts::{CommandText, command_texts};
use super::context::Context;
use super::opaque;
use super::rule::{
    Anchor, CommandPattern, List, PathPattern, Rule, Scope, Search, levels, words_of_call,
};
use super::touched::{self, Touched};
use crate::call::Call;
use crate::path::{Flavour, Place};
use crate::settings::{Layer, Mode, Policy};
use crate::shell::line::Line;
use crate::tool::{Dialect, Tool};

pub(crate) struct Request<'p, 'c> {
    pub(super) policy: &'p Policy,
    pub(super) context: &'c Context,
    pub(super) call: &'c Call,
    pub(super) tool: &'static Tool,
    pub(super) place: Place,
    pub(super) mode: Mode,
    pub(super) working_folders: OnceCell<Vec<String>>,
    pub(super) is_matched_whole: OnceCell<bool>,
    line: OnceCell<Option<Rc<Line>>>,
    is_too_complex: OnceCell<bool>,
    texts: OnceCell<Searchable<CommandText>>,
    touched: OnceCell<Searchable<Touched>>,
}

/// Items, and the text of them all.
struct Searchable<T> {
    items: Vec<T>,
    text: String,
}

impl<T> Searchable<T> {
    fn new(items: Vec<T>, text: fn(&T) -> &str) -> Searchable<T> {
        Searchable { text: items.iter().map(text).collect(), items }
    }

    /// Returns all the items, or none if the rule cannot match any.
    fn candidates(&self, rule: &Rule) -> &[T] {
        if rule.may_match_in(&self.text) { &self.items } else { &[] }
    }
}

impl<'p, 'c> Request<'p, 'c> {
    pub(crate) fn new(policy: &'p Policy, context: &'c Context, call: &'c Call) -> Request<'p, 'c> {
        let cwd = context.cwd.as_ref().unwrap_or(&context.project);
        let mut place = Place::new(Some(cwd), policy.folders.homes.first().map(String::as_str));
        if policy.folders.flavour == Flavour::Windows {
            place.flavour = Flavour::Windows;
        }
        Request {
            policy,
            context,
            call,
            tool: Tool::named(&call.tool),
            place,
            mode: policy.mode(context.mode),
            working_folders: OnceCell::new(),
            line: OnceCell::new(),
            is_too_complex: OnceCell::new(),
            texts: OnceCell::new(),
            touched: OnceCell::new(),
            is_matched_whole: OnceCell::new(),
        }
    }

    pub(crate) fn place(&self) -> &Place {
        &self.place
    }

    pub(super) fn line(&self) -> Option<&Rc<Line>> {
        self.line.get_or_init(|| Line::of(self.call)).as_ref()
    }

    /// Whether the client gives up on the line's syntax.
    pub(super) fn is_too_complex(&self) -> bool {
        *self.is_too_complex.get_or_init(|| match (self.line(), self.tool.dialect()) {
            (Some(line), Some(Dialect::Bash)) => opaque::is_too_complex(line),
            (line, _) => line.is_some_and(|line| line.unanalysable),
        })
    }

    /// Returns the rule's pattern, if that is for this call's shell.
    pub(super) fn command_pattern<'r>(&self, rule: &'r Rule) -> Option<&'r CommandPattern> {
        match &rule.scope {
            Scope::Command(dialect, pattern) if self.tool.dialect() == Some(*dialect) => {
                Some(pattern)
            }
            _ => None,
        }
    }

    /// Returns the rules of the deny or ask list that may match.
    pub(super) fn possible_stops(&self, list: List) -> impl Iterator<Item = (&'p Layer, &'p Rule)> {
        self.policy.search(self.policy.places(list), Search::Matches, || {
            words_of_call(self.call) + &self.texts().text + &self.paths().text
        })
    }

    /// Returns the texts of the line that a deny or ask rule may match.
    pub(super) fn texts_for(&self, rule: &Rule) -> &[CommandText] {
        self.texts().candidates(rule)
    }

    fn texts(&self) -> &Searchable<CommandText> {
        self.texts.get_or_init(|| {
            let both = self.line().zip(self.tool.dialect());
            let all = both.map(|(line, dialect)| command_texts(line, dialect, &self.place));
            Searchable::new(all.unwrap_or_default(), CommandText::collapsed)
        })
    }

    /// Returns the paths that a deny or ask rule may match.
    pub(super) fn paths_for(&self, rule: &Rule) -> &[Touched] {
        self.paths().candidates(rule)
    }

    pub(super) fn touched(&self) -> &[Touched] {
        &self.paths().items
    }

    /// Returns the paths that must pass for the call to run.
    pub(super) fn named_paths(&self) -> impl Iterator<Item = &Touched> {
        self.touched().iter().filter(|touched| !touched.is_alternative)
    }

    fn paths(&self) -> &Searchable<Touched> {
        self.touched.get_or_init(|| {
            let named = match self.line().zip(self.tool.dialect()) {
                // The client checks no path of a Bash line that it gives up on.
                Some((_, Dialect::Bash)) if self.is_too_complex() => Vec::new(),
                Some((line, dialect)) => touched::of_line(line, dialect, &self.place),
                None => {
                    touched::of_file_tool(self.call, self.tool, &self.place).unwrap_or_default()
                }
            };
            Searchable::new(touched::with_other_names(named, &self.place), |path| &path.folded)
        })
    }

    pub(super) fn accepts_edits(&self) -> bool {
        matches!(self.mode, Mode::AcceptEdits | Mode::Auto)
    }

    pub(super) fn has_classifier(&self) -> bool {
        let switches = &self.policy.switches;
        match self.mode {
            Mode::Auto => true,
            Mode::Plan => !switches.disables_auto && !switches.disables_auto_in_plan,
            _ => false,
        }
    }

    /// Returns the folders that a pattern starts at.
    pub(crate) fn anchors<'a>(&'a self, anchor: Anchor, layer: Option<&'a Layer>) -> Vec<&'a str> {
        let folders = &self.policy.folders;
        match (anchor, layer) {
            (Anchor::FileSystem, _) => vec!["/"],
            (Anchor::Home, _) if folders.homes.is_empty() => vec![&self.place.home],
            (Anchor::Home, _) => folders.homes.iter().map(String::as_str).collect(),
            (Anchor::Settings, Some(layer)) if !layer.anchors.is_empty() => {
                layer.anchors.iter().map(String::as_str).collect()
            }
            (Anchor::Settings, _) => vec![&folders.project],
            (Anchor::Relative, _) => vec![&folders.project, &self.place.cwd],
        }
    }

    /// Whether the pattern names a path, given in lower case, or a folder above it.
    pub(super) fn path_matches(
        &self,
        pattern: &PathPattern,
        layer: Option<&Layer>,
        path: &str,
        exempt: impl Fn(&str, bool) -> bool,
    ) -> bool {
        if !path.contains(&pattern.required_literal) {
            return false;
        }
        let mut anchors = self.anchors(pattern.anchor, layer);
        // Where nothing tells the home folder, the one that the path lies in is the best guess.
        if pattern.anchor == Anchor::Home && self.place.home == "~" {
            anchors.extend(self.place.flavour.home_of(path));
        }
        let below =
            anchors.iter().filter_map(|top| Flavour::Posix.below(path, &top.to_lowercase()));
        below
            .flat_map(levels)
            .any(|(level, is_folder)| pattern.names(level, is_folder) && !exempt(level, is_folder))
    }
}
