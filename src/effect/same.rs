//! Whether two commands in normal form do the same.
//!
//! One *repeats* another if it does all that the other does. `rm -rfv ./a` repeats `rm -r a`, but
//! does not *equal* it.

use std::borrow::Cow;

use super::normal::{MAX_COMPARED, NormalCommand};
use super::program::Operands::{AfterFirst, Endpoint, Refspecs, Report, Tasks, Urls, Words};
use super::program::{Meaning, Syntax};
use crate::path::{Place, below};
use crate::shell::line::Word;

/// The kinds of Kubernetes object, each with its short name.
#[rustfmt::skip]
const KINDS: &[(&str, &str)] = &[("pod", "po"), ("deployment", "deploy"), ("service", "svc"),
    ("namespace", "ns"), ("configmap", "cm"), ("statefulset", "sts"), ("daemonset", "ds"),
    ("cronjob", "cj"), ("job", "job"), ("secret", "secret"), ("node", "no"), ("ingress", "ing"),
    ("persistentvolumeclaim", "pvc"), ("persistentvolume", "pv")];

impl<'a> NormalCommand<'a> {
    pub(crate) fn is_program_of(&self, other: &NormalCommand) -> bool {
        self.invocation.name.eq_ignore_ascii_case(other.invocation.name)
    }

    /// Whether the two are one program, or two that do the same with the same arguments.
    pub(crate) fn is_family_of(&self, other: &NormalCommand) -> bool {
        let family = self.invocation.program.family;
        self.is_program_of(other) || family.is_some() && family == other.invocation.program.family
    }

    /// Whether the folders that the two run in make no difference, as far as is known.
    pub(crate) fn runs_where(&self, other: &NormalCommand) -> bool {
        let is_anywhere = self.invocation.program.anywhere;
        // Git finds the same repository from any folder within it, but takes paths from there.
        let is_one_repository = self.invocation.name == "git"
            && self.invocation.files().is_empty()
            && below(self.cwd, other.cwd).or(below(other.cwd, self.cwd)).is_some();
        self.cwd.eq_ignore_ascii_case(other.cwd)
            || self.cwd.is_empty()
            || other.cwd.is_empty()
            || is_anywhere
            || is_one_repository
    }

    /// Whether this does all that `other` does. It may have more options.
    pub(crate) fn repeats(&self, other: &NormalCommand) -> bool {
        self.has_options_of(other) && self.has_words_of(other)
    }

    /// Whether both push the same, where one spells out what the other leaves to Git. `branch` is
    /// the branch that is checked out, if that is known.
    pub(crate) fn pushes_as(&self, other: &NormalCommand, branch: Option<&str>) -> bool {
        [self, other].iter().all(|command| command.invocation.row().operands == Refspecs)
            && self.has_options_of(other)
            && self.runs_where(other)
            && self.pushed(branch) == other.pushed(branch)
    }

    /// The remote and the branches of a push, with `HEAD` for the present one.
    fn pushed(&self, branch: Option<&str>) -> Vec<&'a str> {
        let mut words = self.words[self.subcommands..].to_vec();
        words.extend(["origin", "HEAD"].iter().skip(words.len()));
        words.into_iter().map(|word| if Some(word) == branch { "HEAD" } else { word }).collect()
    }

    fn has_options_of(&self, other: &NormalCommand) -> bool {
        self.is_family_of(other)
            && self.invocation.is_dry_run() == other.invocation.is_dry_run()
            && other.options.iter().all(|option| self.options.contains(option))
            && (other.skipped_checks().is_empty() || !self.skipped_checks().is_empty())
            && !self.resets_variable_of(other)
    }

    /// Another value, as of `AWS_PROFILE`, may choose another target.
    fn resets_variable_of(&self, other: &NormalCommand) -> bool {
        other.run.variables().take(MAX_COMPARED).any(|(name, _)| {
            self.variable(name).is_some_and(|new| Some(new) != other.variable(name))
        })
    }

    fn variable(&self, name: &str) -> Option<&'a str> {
        Some(self.run.variables().filter(|variable| variable.0 == name).last()?.1)
    }

    /// Whether each repeats the other.
    pub(crate) fn equals(&self, other: &NormalCommand) -> bool {
        self.options == other.options
            && self.repeats(other)
            && self.skipped_checks().is_empty() == other.skipped_checks().is_empty()
    }

    /// Whether the options that take a value, and so may choose a target, are all `other`'s.
    pub(crate) fn has_values_of(&self, other: &NormalCommand) -> bool {
        self.options.iter().all(|option| option.1.is_empty() || other.options.contains(option))
    }

    fn has_words_of(&self, other: &NormalCommand) -> bool {
        if self.invocation.program.family == Some("kubectl") {
            return kubernetes_words(&self.words) == kubernetes_words(&other.words);
        }
        let skipped = match self.invocation.row().operands {
            _ if self.words.len() != other.words.len() => return false,
            Words | Tasks(_) | Report | Refspecs | Endpoint => {
                return self.runs_where(other) && self.sorted_words() == other.sorted_words();
            }
            AfterFirst(_) | Urls => self.subcommands + 1,
            _ => self.subcommands,
        };
        // An operand may be a path, which each command gives from its own folder.
        let [here, there] = [self.cwd, other.cwd].map(|cwd| Place::new(Some(cwd), None));
        let mut pairs = self.words.iter().zip(&other.words).enumerate().take(MAX_COMPARED);
        let has_paths = self.words.len() > skipped;
        (has_paths || self.runs_where(other))
            && pairs.all(|(at, (mine, theirs))| {
                at < skipped && mine == theirs
                    || at >= skipped && here.resolve(mine) == there.resolve(theirs)
            })
    }

    /// An unknown option's value looks like an operand, so the order of the words is not trusted.
    fn sorted_words(&self) -> Vec<Cow<'a, str>> {
        let ignores_case = self.invocation.program.syntax == Syntax::Windows;
        let mut words: Vec<Cow<str>> = Vec::new();
        for word in &self.words {
            let inside = below(word, self.cwd).filter(|rest| !rest.is_empty());
            let word = inside.unwrap_or(word).trim_start_matches("./").trim_end_matches('/');
            words.push(if ignores_case { word.to_lowercase().into() } else { word.into() });
        }
        words.sort_unstable();
        words
    }

    /// Whether the two are written alike, but for prose and options that change nothing.
    pub(crate) fn is_spelled_as(&self, other: &NormalCommand) -> bool {
        self.spelling().eq(other.spelling())
    }

    fn spelling(&self) -> impl Iterator<Item = &'a str> {
        let invocation = &self.invocation;
        let options = invocation.options.iter();
        let idle = options.filter(|option| option.meaning() == Meaning::Cosmetic);
        let idle = idle.flat_map(|one| [one.word, one.value.map_or(one.word, |value| value.word)]);
        let idle: Vec<&Word> = idle.take(MAX_COMPARED).collect();
        let words = invocation.words.iter().enumerate();
        let kept = words.filter(move |(_, word)| !idle.iter().any(|own| std::ptr::eq(*own, *word)));
        // Quotes matter only in the words that name the action, as in `git "push"`.
        let named = 1 + invocation.subcommands.len();
        let run = self.run;
        kept.map(move |(at, word)| if at < named { run.written(word) } else { &word.text })
    }
}

/// Returns the words sorted, with `deploy/web` spelled out as `deployment` and `web`.
fn kubernetes_words<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut words: Vec<_> =
        words.iter().flat_map(|word| word.splitn(2, '/')).map(usual_kind).collect();
    words.sort_unstable();
    words
}

fn usual_kind(word: &str) -> &str {
    let singular = word.strip_suffix('s').unwrap_or(word);
    let kind = KINDS.iter().find(|&&(name, short)| singular == name || word == short);
    kind.map_or(word, |(name, _)| name)
}
