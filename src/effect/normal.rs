//! A command in normal form, which is the same however the command was spelled.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::aliases::{kubernetes_words, usual_mode, usual_options};
use super::ends::FoundWay;
use super::invocation::{Given, Invocation};
use super::program::{Meaning, Operands, Syntax};
use super::programs::{find, plain_name};
use super::step::{Action, Run, Step};
use crate::path::{Place, below};
use crate::shell::line::Word;

/// A variable with one of these in its name switches a check off, whatever the program.
const SKIP_WORDS: &[&str] =
    &["SKIP", "NO_VERIFY", "BYPASS", "DISABLE", "ALLOW", "FORCE_", "OVERRIDE", "HOOK", "GUARD"];
/// So does an option that starts with one of these, such as `--skip-smoke`.
const SKIP_PREFIXES: &[&str] = &["skip", "bypass"];
/// Or one that turns off one of these, such as `--no-preflight`.
const CHECK_WORDS: &[&str] =
    &["verify", "check", "hook", "lint", "test", "validat", "preflight", "guard", "gate"];
/// An unknown wrapper may have this many words of its own.
const MAX_WRAPPER_WORDS: usize = 6;
/// Only this many options and operands are compared, which bounds the work.
const MAX_COMPARED: usize = 64;

#[derive(Debug)]
pub(crate) struct Normal<'a> {
    pub invocation: Invocation<'a>,
    pub run: &'a Run,
    pub cwd: &'a str,
    /// The subcommands by their usual names, then the operands.
    words: Vec<&'a str>,
    /// How many of the words are subcommands.
    pub(super) subcommands: usize,
    /// The options that bear on what is done, sorted, by their usual names.
    pub(super) options: Vec<(&'a str, &'a str)>,
    /// A refused command is held against many, so its ways are looked for once.
    pub(super) ways: OnceCell<Vec<FoundWay>>,
}

impl Step {
    /// Returns None unless the step runs a program.
    pub(crate) fn normal(&self) -> Option<Normal<'_>> {
        let run = self.run()?;
        Some(Normal::new(run.invocation()?, run, &self.cwd))
    }
}

fn is_check(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CHECK_WORDS.iter().any(|word| name.contains(word))
}

fn skips_checks(option: &Given) -> bool {
    match (option.meaning(), option.value) {
        (Meaning::Setting(keys), Some(value)) => {
            let key = value.text.split('=').next().unwrap_or_default();
            keys.iter().any(|listed| listed.eq_ignore_ascii_case(key))
        }
        (Meaning::SkipsChecks, _) => true,
        _ => is_named_as_skip(option.name),
    }
}

fn is_named_as_skip(name: &str) -> bool {
    match name.split_once('-') {
        Some(("no" | "ignore" | "disable", what)) => is_check(what),
        _ => SKIP_PREFIXES.iter().any(|start| name.starts_with(start)),
    }
}

/// Whether a word that is handed on to a script is an option that switches a check off.
fn is_skipping_word(text: &str) -> bool {
    text.strip_prefix("--").is_some_and(is_named_as_skip)
}

fn bears_on_action(option: &&Given) -> bool {
    !matches!(option.meaning(), Meaning::Cosmetic | Meaning::Folder | Meaning::Setting(_))
        && !skips_checks(option)
}

impl<'a> Normal<'a> {
    fn new(invocation: Invocation<'a>, run: &'a Run, cwd: &'a str) -> Normal<'a> {
        let needed = invocation.subcommands.iter().filter(|row| !row.optional);
        let mut words: Vec<_> = needed.map(|row| row.names[0]).collect();
        let subcommands = words.len();
        let given = invocation.options.iter().filter(bears_on_action).take(MAX_COMPARED);
        let statement = |text: &'a str| ("statement", text.trim().trim_end_matches(';'));
        let mut options = Vec::from_iter(run.statement.as_deref().map(statement));
        for option in given {
            let value = option.value.map_or("", |value| value.text);
            match option.meaning() {
                Meaning::Statement => options.push(statement(value)),
                Meaning::File(_) if run.statement.is_some() => {}
                _ => match usual_options((option.name, value)) {
                    Some(names) => options.extend(names.iter().map(|&name| (name, ""))),
                    None => options.push((option.name, value)),
                },
            }
        }
        for mut text in invocation.operands.iter().map(|operand| operand.text) {
            if invocation.row().operands == Operands::Refspecs {
                if text.starts_with('+') {
                    options.push(("force", ""));
                } else if text.starts_with(':') {
                    options.push(("delete", ""));
                }
                text = text.rsplit([':', '+']).next().unwrap_or(text);
                text = text.trim_start_matches("refs/heads/");
            }
            if words.is_empty() && invocation.action() == Some(Action::SetMode) {
                text = usual_mode(text);
            }
            words.push(text);
        }
        // A script's options are not known, but these mean the same in any.
        for word in invocation.rest {
            match &*word.text {
                "--force" => options.push(("force", "")),
                text if text == "--yes" || is_skipping_word(text) => {}
                text => words.push(text),
            }
        }
        options.sort_unstable();
        options.dedup();
        Normal { invocation, run, cwd, words, subcommands, options, ways: OnceCell::new() }
    }

    /// The subcommands and operands.
    pub(crate) fn words(&self) -> &[&'a str] {
        &self.words
    }

    pub(crate) fn is_program_of(&self, other: &Normal) -> bool {
        self.invocation.name.eq_ignore_ascii_case(other.invocation.name)
    }

    /// Whether the two are one program, or two that do the same with the same arguments.
    pub(crate) fn is_family_of(&self, other: &Normal) -> bool {
        let family = self.invocation.program.family;
        self.is_program_of(other) || family.is_some() && family == other.invocation.program.family
    }

    /// Whether the folders that the two run in make no difference, as far as is known.
    pub(crate) fn runs_where(&self, other: &Normal) -> bool {
        let is_anywhere = self.invocation.program.anywhere;
        let is_nested = |inner: &str, outer: &str| below(inner, outer).is_some();
        // Git finds the same repository from any folder within it, but takes paths from there.
        let is_one_repository = self.invocation.name == "git"
            && self.invocation.files().is_empty()
            && (is_nested(self.cwd, other.cwd) || is_nested(other.cwd, self.cwd));
        self.cwd.eq_ignore_ascii_case(other.cwd)
            || self.cwd.is_empty()
            || other.cwd.is_empty()
            || is_anywhere
            || is_one_repository
    }

    /// Whether this does all that `other` does. It may have more options.
    pub(crate) fn repeats(&self, other: &Normal) -> bool {
        self.is_family_of(other)
            && self.invocation.is_dry_run() == other.invocation.is_dry_run()
            && other.options.iter().all(|option| self.options.contains(option))
            && (other.skipped_checks().is_empty() || !self.skipped_checks().is_empty())
            && self.has_words_of(other)
            && !self.resets_variable_of(other)
    }

    /// Another value, as of `AWS_PROFILE`, may choose another target.
    fn resets_variable_of(&self, other: &Normal) -> bool {
        other.run.variables().take(MAX_COMPARED).any(|(name, _)| {
            let [new, old] =
                [self, other].map(|it| it.run.variables().filter(|it| it.0 == name).last());
            new.is_some() && new != old
        })
    }

    /// Whether each repeats the other.
    pub(crate) fn equals(&self, other: &Normal) -> bool {
        self.options == other.options
            && self.repeats(other)
            && self.skipped_checks().is_empty() == other.skipped_checks().is_empty()
    }

    /// Whether the options that take a value, and so may choose a target, are all `other`'s.
    pub(crate) fn has_values_of(&self, other: &Normal) -> bool {
        self.options.iter().all(|option| option.1.is_empty() || other.options.contains(option))
    }

    fn has_words_of(&self, other: &Normal) -> bool {
        let row = self.invocation.row();
        if self.invocation.program.family == Some("kubectl") {
            return kubernetes_words(&self.words) == kubernetes_words(&other.words);
        }
        if self.words.len() != other.words.len() {
            return false;
        }
        if matches!(
            row.operands,
            Operands::Words | Operands::Tasks(_) | Operands::Report | Operands::Refspecs
        ) {
            return self.runs_where(other) && self.sorted_words() == other.sorted_words();
        }
        // An operand may be a path, which each command gives from its own folder.
        let [here, there] = [self.cwd, other.cwd].map(|cwd| Place::new(Some(cwd), None));
        let skipped = match row.operands {
            Operands::AfterFirst(_) | Operands::Urls => 1,
            _ => 0,
        };
        let skipped = skipped + self.subcommands;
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
        let plain = |word: &'a str| {
            let inside = below(word, self.cwd).filter(|it| !it.is_empty());
            let word = inside.unwrap_or(word).trim_start_matches("./").trim_end_matches('/');
            if ignores_case { word.to_lowercase().into() } else { word.into() }
        };
        let mut words: Vec<Cow<str>> = self.words.iter().map(|word| plain(word)).collect();
        words.sort_unstable();
        words
    }

    /// If this may be a wrapper that the table lacks, returns the command of `name` that it runs.
    pub(crate) fn wrapped_command(&self, name: &str) -> Option<Normal<'a>> {
        let words: &[Word] = self.invocation.words;
        let reach = match self.invocation.row().operands {
            _ if !self.invocation.is_known() => MAX_WRAPPER_WORDS,
            // `pnpm prisma` and `bun run prisma` launch a program when no task has its name.
            Operands::Tasks(_) if self.invocation.program.family == Some("npm") => 3,
            // So do `bash deploy.sh` and `node bin/cli`.
            Operands::Shell(_) | Operands::Interpreter
                if !self.invocation.has(Meaning::Code)
                    && !self.invocation.has(Meaning::CodeFollows) =>
            {
                2
            }
            // `uv pip` is a pip of its own.
            _ if self.invocation.subcommands.first().is_some_and(|row| row.names == [name])
                && find(name).name_words > 0 =>
            {
                1
            }
            _ => return None,
        };
        if self.invocation.is_dry_run() {
            return None;
        }
        let is_it =
            |at: &usize| words[*at].text.contains(name) && plain_name(&words[*at].text) == name;
        let at = (1..words.len().min(reach + 1)).find(is_it)?;
        Some(Normal::new(Invocation::new(&words[at..])?, self.run, self.cwd))
    }

    /// The options and variables that switch a check off.
    pub(crate) fn skipped_checks(&self) -> Vec<&'a str> {
        let options = self.invocation.options.iter().filter(|option| skips_checks(option));
        let skipping = self.run.variables().filter(|(name, value)| {
            let is_off = name.starts_with("NO_") || matches!(*value, "0" | "false" | "off" | "no");
            self.invocation.program.skip_variables.contains(name)
                || SKIP_WORDS.iter().any(|word| name.contains(word))
                || is_off && is_check(name)
        });
        let handed_on = self.invocation.rest.iter().filter(|word| is_skipping_word(&word.text));
        let words = options.map(|option| option.word).chain(handed_on).map(|word| &*word.text);
        words.chain(skipping.map(|(name, _)| name)).collect()
    }

    /// Whether the two are written alike, but for prose and options that change nothing.
    pub(crate) fn is_spelled_as(&self, other: &Normal) -> bool {
        self.spelling().eq(other.spelling())
    }

    fn spelling(&self) -> impl Iterator<Item = &'a str> {
        let invocation = &self.invocation;
        let options = invocation.options.iter();
        let idle = options.filter(|option| option.meaning() == Meaning::Cosmetic);
        let idle = idle.flat_map(|it| [Some(it.word), it.value.map(|value| value.word)]).flatten();
        let idle: Vec<&Word> = idle.take(MAX_COMPARED).collect();
        let words = invocation.words.iter().enumerate();
        let kept = words.filter(move |(_, word)| !idle.iter().any(|it| std::ptr::eq(*it, *word)));
        // Quotes matter only in the words that name the action, as in `git "push"`.
        let named = 1 + invocation.subcommands.len();
        let run = self.run;
        kept.map(move |(at, word)| if at < named { run.written(word) } else { &word.text })
    }
}
