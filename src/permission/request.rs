//! A call in its context, to be held against rules. What they need of it is worked out once, and
//! only if one asks.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::context::Context;
use super::decision::Match;
use super::opaque;
use super::read_only::is_read_only;
use super::rule::{Access, Anchor, CommandPattern, List, PathPattern, Rule, Scope, levels, split};
use super::spellings::{Spelling, spellings};
use super::tables::names::RUNS_ANYTHING;
use super::touched::{Touched, checked_words, program, touched};
use crate::call::Call;
use crate::path::{Flavour, Place};
use crate::settings::{Layer, Mode, Policy};
use crate::shell::line::Line;
use crate::tool::Tool;

pub(crate) struct Request<'p, 'c> {
    pub(super) policy: &'p Policy,
    pub(super) context: &'c Context,
    pub(super) call: &'c Call,
    pub(super) tool: &'static Tool,
    pub(super) place: Place,
    pub(super) mode: Mode,
    pub(super) working_folders: OnceCell<Vec<String>>,
    line: OnceCell<Option<Rc<Line>>>,
    is_too_complex: OnceCell<bool>,
    spellings: OnceCell<Searchable<Spelling>>,
    touched: OnceCell<Searchable<Touched>>,
    needs_approval: OnceCell<bool>,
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
        if rule.required_literal.find(self.text.as_bytes()).is_some() { &self.items } else { &[] }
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
            spellings: OnceCell::new(),
            touched: OnceCell::new(),
            needs_approval: OnceCell::new(),
        }
    }

    pub(crate) fn place(&self) -> &Place {
        &self.place
    }

    pub(super) fn line(&self) -> Option<&Rc<Line>> {
        self.line.get_or_init(|| Line::of(self.call)).as_ref()
    }

    /// Whether the client gives up on the line's syntax. It then checks none of its paths.
    pub(super) fn is_too_complex(&self) -> bool {
        *self.is_too_complex.get_or_init(|| {
            let both = self.line().zip(self.tool.dialect());
            both.is_some_and(|(line, dialect)| opaque::is_too_complex(line, dialect))
        })
    }

    pub(super) fn touched(&self) -> &[Touched] {
        &self.paths().items
    }

    fn paths(&self) -> &Searchable<Touched> {
        self.touched.get_or_init(|| Searchable::new(touched(self), |touched| &touched.folded))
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

    /// Returns the allow rules that count in this mode.
    pub(super) fn allow_rules(&self) -> impl Iterator<Item = (&'p Layer, &'p Rule)> + use<'p> {
        let is_reviewed = self.has_classifier();
        self.policy.rules(List::Allow).filter(move |(_, rule)| !(is_reviewed && is_broad(rule)))
    }

    /// Returns the allow rule that covers the call whatever its commands and paths are.
    pub(super) fn allowing_call(&self) -> Option<(&'p Layer, &'p Rule)> {
        self.allow_rules().find(|(_, rule)| rule.covers_call(self.call))
    }

    /// Returns each place where a rule of the deny or ask list matches.
    pub(super) fn matches(&self, list: List) -> Vec<Match<'p>> {
        let mut matches = Vec::new();
        for (layer, rule) in self.policy.rules(list) {
            let spans = self.hits(rule, Some(layer)).into_iter();
            matches.extend(spans.map(|span| Match { rule, layer, span }));
        }
        matches
    }

    /// Matches as deny and ask rules do, and returns the first bytes of the command that matched.
    /// They are none for a rule on the whole call. Without the rule's `layer`, `/p` starts at the
    /// project and no `!p` exempts a path.
    pub(crate) fn hit(&self, rule: &Rule, layer: Option<&Layer>) -> Option<Range<usize>> {
        self.hits(rule, layer).into_iter().next()
    }

    fn hits(&self, rule: &Rule, layer: Option<&Layer>) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        match &rule.scope {
            _ if rule.covers_call(self.call) => spans.push(0..0),
            Scope::Command(dialect, pattern) if self.tool.dialect() == Some(*dialect) => {
                let all = self.spellings.get_or_init(|| {
                    let all = self.line().map(|line| spellings(line, *dialect, &self.place));
                    Searchable::new(all.unwrap_or_default(), Spelling::collapsed)
                });
                let found =
                    all.candidates(rule).iter().filter(|it| self.spelling_matches(it, pattern));
                spans.extend(found.map(|spelling| spelling.span.clone()));
            }
            Scope::Path(access, pattern) if !pattern.negated => {
                let found = self.paths().candidates(rule).iter().filter(|touched| {
                    (touched.access == *access || rule.stops_edits_too(&self.call.tool))
                        && !touched.is_unknown
                        && self.path_matches(pattern, layer, &touched.folded, |path, is_folder| {
                            layer.is_some_and(|layer| is_exempt(rule, layer, path, is_folder))
                        })
                });
                spans.extend(found.map(|touched| touched.span.clone()));
            }
            _ => {}
        }
        spans.dedup();
        spans
    }

    fn spelling_matches(&self, spelling: &Spelling, pattern: &CommandPattern) -> bool {
        let matches = pattern.matches(&spelling.text, spelling.collapsed());
        match pattern {
            _ if !matches || !spelling.is_whole_line => matches,
            CommandPattern::Exact(_) => true,
            CommandPattern::Prefix(prefix) => prefix == spelling.collapsed(),
            CommandPattern::Wildcard(_) => {
                *self.needs_approval.get_or_init(|| self.needs_approval_as_a_whole())
            }
        }
    }

    /// Only then does the client try wildcards on the whole line.
    fn needs_approval_as_a_whole(&self) -> bool {
        let Some(line) = self.line() else { return false };
        let in_pipeline = |at: usize| line.commands[at..].iter().take(2).any(|it| it.piped);
        let needs_approval = |touched: &Touched| {
            touched.access == Access::Edit && !self.accepts_edits()
                || !self.is_inside(&touched.path)
        };
        let mut commands = line.commands.iter().enumerate();
        self.is_too_complex()
            || line.forks
            || self.touched().iter().filter(|touched| !touched.is_alternative).any(needs_approval)
            || self.changes_folder().next().is_some()
                && line.commands.iter().any(|command| program(command) == "git")
            || commands.any(|(at, it)| in_pipeline(at) && !is_read_only(checked_words(it)))
    }

    /// Returns the folders that a pattern starts at.
    pub(crate) fn anchors<'a>(&'a self, anchor: Anchor, layer: Option<&'a Layer>) -> Vec<&'a str> {
        let folders = &self.policy.folders;
        let all = |folders: &'a [String]| folders.iter().map(String::as_str).collect();
        match (anchor, layer) {
            (Anchor::FileSystem, _) => vec!["/"],
            (Anchor::Home, _) if folders.homes.is_empty() => vec![&self.place.home],
            (Anchor::Home, _) => all(&folders.homes),
            (Anchor::Settings, Some(layer)) if !layer.anchors.is_empty() => all(&layer.anchors),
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
        anchors.iter().filter_map(|it| Flavour::Posix.below(path, &it.to_lowercase())).any(|rest| {
            levels(rest)
                .any(|(it, is_folder)| pattern.names(it, is_folder) && !exempt(it, is_folder))
        })
    }
}

/// Whether a later `!p` in the same list of the same file exempts a path from a relative rule.
fn is_exempt(rule: &Rule, layer: &Layer, path: &str, is_folder: bool) -> bool {
    let Scope::Path(access, PathPattern { anchor: Anchor::Relative, .. }) = &rule.scope else {
        return false;
    };
    let later = layer.file.rules.iter().skip_while(|other| !std::ptr::eq(*other, rule));
    later.filter(|later| later.list == rule.list).any(|later| match &later.scope {
        Scope::Path(kind, it) => kind == access && it.negated && it.names(path, is_folder),
        _ => false,
    })
}

/// Whether an allow rule grants any code, so that auto mode suspends it.
pub(super) fn is_broad(rule: &Rule) -> bool {
    let (tool, specifier) = split(&rule.text);
    match &rule.scope {
        Scope::WholeTool => Tool::named(tool).is_shell(),
        Scope::Command(_, CommandPattern::Exact(_)) => false,
        Scope::Command(..) => {
            let start = specifier.unwrap_or_default().split('*').next().unwrap_or_default();
            let words: Vec<_> = start.trim_end_matches(':').split_whitespace().collect();
            match words[..] {
                [] | ["npm" | "yarn" | "pnpm" | "bun", "run"] => true,
                [program] | [program, "-c" | "-e"] => RUNS_ANYTHING.contains(&program),
                _ => false,
            }
        }
        _ => false,
    }
}
