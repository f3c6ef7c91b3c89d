//! A command in *normal form*, which is the same however the command was spelled.
//!
//! `git -C . push -uf origin HEAD:refs/heads/dev` and `git push origin +dev` both have the words
//! `push origin dev` and the one option `force`. Options that change nothing are left out, and so
//! are those that only switch a check off, which `skipped_checks` lists.

use std::cell::OnceCell;

use super::invocation::{Argument, Given, Invocation};
use super::program::{Action, Meaning, Operands};
use super::programs::{Sense, Verb, find, plain_name};
use super::site::Looped;
use super::skips::{is_skipping_word, skipped_checks, skips_checks};
use super::step::{Run, Step};

/// An unknown wrapper may have this many words of its own.
const MAX_WRAPPER_WORDS: usize = 6;
/// Only this many options and operands are compared, which bounds the work.
pub(super) const MAX_COMPARED: usize = 64;

#[derive(Debug)]
pub(crate) struct NormalCommand<'a> {
    pub invocation: Invocation<'a>,
    pub run: &'a Run,
    pub cwd: &'a str,
    /// The subcommands by their usual names, then the operands.
    pub(super) words: Vec<&'a str>,
    /// How many of the words are subcommands.
    pub(super) subcommands: usize,
    /// The options that bear on what is done, sorted, by their usual names.
    pub(super) options: Vec<(&'a str, &'a str)>,
    skipped_checks: Vec<&'a str>,
    /// Its usual spellings under its own program's name, on which many rules may be tried.
    pub(super) spellings: OnceCell<Vec<String>>,
}

fn bears_on_action(option: &&Given) -> bool {
    !matches!(option.meaning(), Meaning::Cosmetic | Meaning::Folder | Meaning::Setting(_))
        && !skips_checks(option)
}

impl<'a> NormalCommand<'a> {
    /// Returns None unless the step runs a program.
    pub(crate) fn of(step: &'a Step) -> Option<NormalCommand<'a>> {
        let run = step.run()?;
        Some(NormalCommand::new(run.invocation()?, run, &step.cwd))
    }

    fn new(invocation: Invocation<'a>, run: &'a Run, cwd: &'a str) -> NormalCommand<'a> {
        let needed = invocation.subcommands.iter().filter(|row| !row.optional);
        let mut words: Vec<_> = needed.map(|row| row.names[0]).collect();
        let subcommands = words.len();
        let given = invocation.options.iter().filter(bears_on_action).take(MAX_COMPARED);
        let mut options = Vec::from_iter(run.statement.as_deref().map(statement));
        options.extend(run.implied_option.map(|name| (name, "")));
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
        for mut text in invocation.operands.iter().flat_map(|operand| values(operand, run)) {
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
        NormalCommand {
            skipped_checks: skipped_checks(&invocation, run),
            invocation,
            run,
            cwd,
            words,
            subcommands,
            options,
            spellings: OnceCell::new(),
        }
    }

    /// The subcommands and operands.
    pub(crate) fn words(&self) -> &[&'a str] {
        &self.words
    }

    /// The value of an option, by its usual name. It is empty for one that takes none.
    pub(crate) fn option(&self, name: &str) -> Option<&'a str> {
        self.options.iter().find(|option| option.0 == name).map(|option| option.1)
    }

    pub(crate) fn skipped_checks(&self) -> &[&'a str] {
        &self.skipped_checks
    }

    /// Whether its first words say that it makes a change final, or sends something out.
    pub(super) fn is_final(&self) -> bool {
        let words = self.words.iter().take(2).flat_map(|word| word.split([':', '-']));
        words.filter_map(Verb::named).any(|verb| matches!(verb.sense, Sense::Lands | Sense::Sends))
    }

    /// If this may be a wrapper that the table lacks, returns the command of `name` that it runs.
    pub(crate) fn wrapped_command(&self, name: &str) -> Option<NormalCommand<'a>> {
        let (words, row) = (self.invocation.words, self.invocation.row());
        let reach = match row.operands {
            _ if self.invocation.is_dry_run() => return None,
            _ if row.enters_container => 2 * MAX_WRAPPER_WORDS,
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
        let at = (1..words.len().min(reach + 1))
            .find(|&at| words[at].text.contains(name) && plain_name(&words[at].text) == name)?;
        let inner = NormalCommand::new(Invocation::new(&words[at..])?, self.run, self.cwd);
        // A container has files of its own, but the database and the services are the project's.
        let reaches_out = inner.is_final() || inner.option("statement").is_some();
        (!row.enters_container || reaches_out).then_some(inner)
    }
}

/// The variable of a loop stands for all its values.
fn values<'a>(operand: &Argument<'a>, run: &'a Run) -> impl Iterator<Item = &'a str> + use<'a> {
    let (text, looped) = match Looped::of(operand.text, operand.word, &run.line) {
        Some(Looped { start: "", values, end: "" }) => (None, values),
        _ => (Some(operand.text), Vec::new()),
    };
    text.into_iter().chain(looped)
}

fn statement(text: &str) -> (&str, &str) {
    ("statement", text.trim().trim_end_matches(';'))
}

/// Modes that are given to the same end have one name.
fn usual_mode(mode: &str) -> &str {
    match mode {
        "a+rwx" | "a=rwx" | "ugo+rwx" | "ugo=rwx" => "777",
        "+x" | "a+x" | "u+x" | "ugo+x" => "755",
        _ => mode.strip_prefix('0').unwrap_or(mode),
    }
}

/// Returns the options that one stands for, if it is short for others or another name for them.
fn usual_options(option: (&str, &str)) -> Option<&'static [&'static str]> {
    match option {
        // This is the one of `git branch`.
        ("D", "") => Some(&["delete", "force"]),
        // A lease only spares what was not fetched yet. The push still rewrites history.
        ("force-with-lease", _) => Some(&["force"]),
        ("force-if-includes", "") => Some(&[]),
        ("signal", "9" | "KILL" | "SIGKILL") => Some(&["9"]),
        ("signal", "15" | "TERM" | "SIGTERM") => Some(&[]),
        _ => None,
    }
}
