//! A call in its project, to be held against rules. What they need of it is worked out once, and only if one asks.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::command_pattern::CommandPattern;
use super::path_pattern::{Anchor, PathPattern, levels};
use super::read_only::is_read_only;
use super::rule::{Access, List, Rule, Scope};
use super::spellings::{Spelling, spellings};
use super::touched::{Touched, checked_words, touched};
use crate::call::Call;
use crate::denial::Denial;
use crate::settings::machine::{Layer, Project, USER};
use crate::tool::Tool;

use crate::path::{Place, below};
use crate::shell::line::Line;

pub struct Request<'a> {
    pub call: &'a Call,
    pub project: &'a Project,
    pub place: Place,
    pub accepts_edits: bool,
    line: OnceCell<Option<Rc<Line>>>,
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

    /// All the items, or none if the rule cannot match any.
    fn candidates(&self, rule: &Rule) -> &[T] {
        if rule.landmark.find(self.text.as_bytes()).is_some() { &self.items } else { &[] }
    }
}

impl<'a> Request<'a> {
    pub fn new(project: &'a Project, denial: &Denial, call: &'a Call) -> Request<'a> {
        Request {
            call,
            project,
            place: Place::new(
                denial.cwd.as_deref().or(Some(&project.folder)),
                project.home.as_deref(),
            ),
            accepts_edits: denial.permission_mode.as_deref() == Some("acceptEdits"),
            line: OnceCell::new(),
            spellings: OnceCell::new(),
            touched: OnceCell::new(),
            needs_approval: OnceCell::new(),
        }
    }

    pub fn line(&self) -> Option<&Line> {
        self.line.get_or_init(|| Line::of(self.call)).as_deref()
    }

    pub fn touched(&self) -> &[Touched] {
        &self.paths().items
    }

    fn paths(&self) -> &Searchable<Touched> {
        self.touched.get_or_init(|| {
            Searchable::new(touched(self.call, self.line(), &self.place), |touched| &touched.folded)
        })
    }

    /// The deny or ask rules that match.
    pub fn stopped_by(&self, list: List) -> impl Iterator<Item = (&'a Layer, &'a Rule)> {
        self.project
            .rules(list)
            .filter(|(layer, rule)| self.hit(rule, layer.source, &layer.file.rules).is_some())
    }

    /// Matches as deny and ask rules do, and gives the bytes of the command that matched, if any did.
    /// `siblings` are the rules of the same file, which may exempt a path.
    pub fn hit(&self, rule: &Rule, source: &str, siblings: &[Rule]) -> Option<Range<usize>> {
        if rule.covers_call(self.call) {
            return Some(0..0);
        }
        match &rule.scope {
            Scope::Command(dialect, pattern)
                if Tool::named(&self.call.tool).dialect() == Some(*dialect) =>
            {
                let spellings = || {
                    self.line()
                        .map(|line| spellings(line, *dialect, &self.place))
                        .unwrap_or_default()
                };
                let spellings = self
                    .spellings
                    .get_or_init(|| Searchable::new(spellings(), Spelling::collapsed));
                let mut spellings = spellings.candidates(rule).iter();
                spellings
                    .find(|spelling| self.spelling_matches(spelling, pattern))
                    .map(|spelling| spelling.span.clone())
            }
            Scope::Path(access, pattern) if !pattern.negated => {
                let exempt = |path: &str, is_folder| {
                    let later = siblings.iter().skip_while(|sibling| !std::ptr::eq(*sibling, rule));
                    pattern.anchor == Anchor::Relative
                        && later.filter(|later| later.list == rule.list).any(|later| {
                            matches!(&later.scope, Scope::Path(kind, exemption)
                                if kind == access && exemption.negated && exemption.names(path, is_folder))
                        })
                };
                let mut touched = self.paths().candidates(rule).iter().filter(|touched| {
                    touched.access == *access || rule.stops_edits_too(&self.call.tool)
                });
                let found = touched
                    .find(|touched| self.path_matches(pattern, source, &touched.folded, exempt));
                found.map(|touched| touched.span.clone())
            }
            _ => None,
        }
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
        let in_pipeline =
            |at: usize| line.commands[at..].iter().take(2).any(|command| command.piped);
        let writes = |touched: &Touched| touched.access == Access::Edit && !self.accepts_edits;
        line.unanalysable
            || line.forks
            || self
                .touched()
                .iter()
                .any(|touched| writes(touched) || !self.is_inside(&touched.path))
            || self.runs_elsewhere(|program| program == "git")
            || line
                .commands
                .iter()
                .enumerate()
                .any(|(at, command)| in_pipeline(at) && !is_read_only(checked_words(command)))
    }

    /// Whether such a program runs after a `cd` to another folder.
    pub fn runs_elsewhere(&self, program: impl Fn(&str) -> bool) -> bool {
        let Some(line) = self.line() else { return false };
        line.commands.iter().zip(line.places(&self.place)).any(|(command, place)| {
            program(checked_words(command).first().map_or("", |word| &word.text))
                && place.is_none_or(|place| place.cwd != self.place.cwd)
        })
    }

    /// Whether a path is in one of the session's working directories.
    pub fn is_inside(&self, path: &str) -> bool {
        let base = Place { cwd: self.project.folder.as_str().into(), ..self.place.clone() };
        let added = self.project.layers.iter().flat_map(|layer| &layer.file.additional_directories);
        below(path, &self.project.folder).is_some()
            || added
                .filter_map(|folder| base.resolve(folder))
                .any(|folder| below(path, &folder).is_some())
    }

    /// The folders that a pattern from `source` starts at.
    pub fn anchors(&self, anchor: Anchor, source: &str) -> [&str; 2] {
        match anchor {
            Anchor::FileSystem => ["/"; 2],
            Anchor::Home => [&self.place.home; 2],
            Anchor::Settings if source == USER => [&self.project.config; 2],
            Anchor::Settings => [&self.project.folder; 2],
            Anchor::Relative => [&self.project.folder, &self.place.cwd],
        }
    }

    /// Whether the pattern names a path, given in lower case, or a folder above it.
    pub fn path_matches(
        &self,
        pattern: &PathPattern,
        source: &str,
        path: &str,
        exempt: impl Fn(&str, bool) -> bool,
    ) -> bool {
        path.contains(&pattern.landmark)
            && self.anchors(pattern.anchor, source).iter().any(|anchor| {
                let mut levels = below(path, &anchor.to_lowercase()).into_iter().flat_map(levels);
                levels.any(|(level, is_folder)| {
                    pattern.names(level, is_folder) && !exempt(level, is_folder)
                })
            })
    }
}
