//! A command in *normal form*, which is the same however the command was spelled.
//!
//! `git -C . push -uf origin HEAD:refs/heads/dev` and `git push origin +dev` both have the words
//! `push origin dev` and the one option `force`. Options that change nothing are left out, and so
//! are those that only switch a check off, which `skipped_checks` lists.

use std::borrow::Cow;

use super::invocation::{Given, Invocation};
use super::program::{Action, Meaning, Operands, Syntax};
use super::programs::{COMMON_OPTIONS, find, plain_name};
use super::step::{Run, Step};
use crate::path::{Place, below};
use crate::shell::line::Word;

/// In the name of an option or a variable, these turn off or overrule what the other words name.
#[rustfmt::skip]
const SWITCH_WORDS: &[&str] = &["no", "ignore", "disable", "disabled", "force", "override", "ok"];
/// These do so whatever the other words are.
const SKIP_WORDS: &[&str] = &["skip", "bypass"];
/// A word that starts with one of these names a check.
const CHECK_WORDS: &[&str] =
    &["verify", "check", "hook", "lint", "test", "validat", "preflight", "guard", "gate"];
/// An unknown wrapper may have this many words of its own.
const MAX_WRAPPER_WORDS: usize = 6;
/// Only this many options and operands are compared, which bounds the work.
const MAX_COMPARED: usize = 64;

#[derive(Debug)]
pub(crate) struct NormalCommand<'a> {
    pub invocation: Invocation<'a>,
    pub run: &'a Run,
    pub cwd: &'a str,
    /// The subcommands by their usual names, then the operands.
    words: Vec<&'a str>,
    /// How many of the words are subcommands.
    subcommands: usize,
    /// The options that bear on what is done, sorted, by their usual names.
    options: Vec<(&'a str, &'a str)>,
}

fn is_check(word: &str) -> bool {
    CHECK_WORDS.iter().any(|start| word.starts_with(start))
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

/// Whether an option is named as `--skip-smoke` and `--no-preflight` are.
fn is_named_as_skip(name: &str) -> bool {
    let (first, rest) = name.split_once('-').unwrap_or((name, ""));
    SKIP_WORDS.iter().any(|word| first.starts_with(word))
        || SWITCH_WORDS.contains(&first) && rest.split('-').any(is_check)
}

/// Whether a word that is handed on to a script is an option that switches a check off.
fn is_skipping_word(text: &str) -> bool {
    text.strip_prefix("--").is_some_and(is_named_as_skip)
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
        NormalCommand { invocation, run, cwd, words, subcommands, options }
    }

    /// The subcommands and operands.
    pub(crate) fn words(&self) -> &[&'a str] {
        &self.words
    }

    /// The value of an option, by its usual name. It is empty for one that takes none.
    pub(crate) fn option(&self, name: &str) -> Option<&'a str> {
        self.options.iter().find(|option| option.0 == name).map(|option| option.1)
    }

    pub(crate) fn option_count(&self) -> usize {
        self.options.len()
    }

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
        let is_push = [self, other].map(|it| it.invocation.row().operands == Operands::Refspecs);
        is_push == [true; 2]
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
            let [new, old] =
                [self, other].map(|it| it.run.variables().filter(|it| it.0 == name).last());
            new.is_some() && new != old
        })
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
        let row = self.invocation.row();
        if self.invocation.program.family == Some("kubectl") {
            return kubernetes_words(&self.words) == kubernetes_words(&other.words);
        }
        if self.words.len() != other.words.len() {
            return false;
        }
        if matches!(
            row.operands,
            Operands::Words
                | Operands::Tasks(_)
                | Operands::Report
                | Operands::Refspecs
                | Operands::Endpoint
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
        let mut words: Vec<Cow<str>> = Vec::new();
        for word in &self.words {
            let inside = below(word, self.cwd).filter(|rest| !rest.is_empty());
            let word = inside.unwrap_or(word).trim_start_matches("./").trim_end_matches('/');
            words.push(if ignores_case { word.to_lowercase().into() } else { word.into() });
        }
        words.sort_unstable();
        words
    }

    /// If this may be a wrapper that the table lacks, returns the command of `name` that it runs.
    pub(crate) fn wrapped_command(&self, name: &str) -> Option<NormalCommand<'a>> {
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
        let at = (1..words.len().min(reach + 1))
            .find(|&at| words[at].text.contains(name) && plain_name(&words[at].text) == name)?;
        Some(NormalCommand::new(Invocation::new(&words[at..])?, self.run, self.cwd))
    }

    /// The options and variables that switch a check off.
    pub(crate) fn skipped_checks(&self) -> Vec<&'a str> {
        let options = self.invocation.options.iter().filter(|option| skips_checks(option));
        let skipping =
            self.run.variables().filter(|(name, value)| self.is_skip_switch(name, value));
        let handed_on = self.invocation.rest.iter().filter(|word| is_skipping_word(&word.text));
        let words = options.map(|option| option.word).chain(handed_on).map(|word| &*word.text);
        words.chain(skipping.map(|(name, _)| name)).collect()
    }

    /// Whether a variable switches a check off, as `SKIP_SPECS=1`, `RUN_LINT=0` and, for a push,
    /// `FORCE_PUSH=1` do. `FORCE_COLOR=1` names no check, and `HOOK_URL=…` is no switch.
    fn is_skip_switch(&self, name: &str, value: &str) -> bool {
        let (words, value) = (name.to_ascii_lowercase(), value.to_ascii_lowercase());
        let (switches, named): (Vec<_>, Vec<_>) =
            words.split('_').partition(|word| SWITCH_WORDS.contains(word));
        let names_check = named.iter().copied().any(is_check);
        let names_command = named.iter().all(|word| self.words.contains(word));
        match &*value {
            _ if self.invocation.program.skip_variables.contains(&name) => true,
            "0" | "false" | "off" | "no" => switches.is_empty() && names_check,
            _ if named.iter().any(|word| SKIP_WORDS.contains(word)) => true,
            "1" | "true" | "on" | "yes" if words.starts_with("allow_") => true,
            "1" | "true" | "on" | "yes" => !switches.is_empty() && (names_check || names_command),
            _ => false,
        }
    }

    /// The usual ways to write it, on which a rule's pattern can be tried. They start with
    /// `program`, and have no wrapper, folder or global option. Each option comes in each of its
    /// spellings, both before the operands and after them.
    pub(crate) fn usual_spellings(&self, program: &str) -> Vec<String> {
        let invocation = &self.invocation;
        let unlisted = invocation.program.name_words.saturating_sub(invocation.subcommands.len());
        let rest = &self.words[self.subcommands..];
        let (further, operands) = rest.split_at(unlisted.min(rest.len()));
        let mut start = vec![program];
        start.extend(invocation.subcommands.iter().map(|row| row.names[0]));
        start.extend(further);
        let mut written = vec![program];
        written.extend(invocation.words[1..].iter().map(|word| &*word.text));
        let mut lines = vec![written.join(" "), [&start, operands].concat().join(" ")];
        // The normal form leaves out the options that skip checks, but a rule may name them.
        let left_out = invocation.options.iter().filter(|option| option.value.is_none());
        let left_out =
            left_out.map(|option| (option.name, "")).filter(|it| !self.options.contains(it));
        let mut letters = String::new();
        for (name, value) in self.options.iter().copied().chain(left_out.take(8)) {
            let spellings = self.spellings_of_option(name);
            letters.extend(spellings.iter().find(|it| it.len() == 2).map(|short| &short[1..]));
            for spelling in &spellings {
                let option = &[spelling, value][..1 + usize::from(!value.is_empty())];
                lines.push([&start, option, operands].concat().join(" "));
                lines.push([&start, operands, option].concat().join(" "));
            }
        }
        if letters.len() > 1 {
            let reversed: String = letters.chars().rev().collect();
            for cluster in [letters, reversed] {
                lines.push([&start, &[&*format!("-{cluster}")][..], operands].concat().join(" "));
            }
        }
        lines
    }

    fn spellings_of_option(&self, name: &str) -> Vec<String> {
        let mut flags = self.invocation.rows().flat_map(|row| row.options).chain(COMMON_OPTIONS);
        match flags.find(|flag| flag.spellings[0].trim_start_matches('-') == name) {
            Some(flag) => flag.spellings.iter().map(|spelling| spelling.to_string()).collect(),
            None => vec![[if name.len() == 1 { "-" } else { "--" }, name].concat()],
        }
    }

    /// Whether the two are written alike, but for prose and options that change nothing.
    pub(crate) fn is_spelled_as(&self, other: &NormalCommand) -> bool {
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

fn statement(text: &str) -> (&str, &str) {
    ("statement", text.trim().trim_end_matches(';'))
}

/// The kinds of Kubernetes object, each with its short name.
#[rustfmt::skip]
const KINDS: &[(&str, &str)] = &[("pod", "po"), ("deployment", "deploy"), ("service", "svc"),
    ("namespace", "ns"), ("configmap", "cm"), ("statefulset", "sts"), ("daemonset", "ds"),
    ("cronjob", "cj"), ("job", "job"), ("secret", "secret"), ("node", "no"), ("ingress", "ing"),
    ("persistentvolumeclaim", "pvc"), ("persistentvolume", "pv")];

/// Modes that are given to the same end have one name.
fn usual_mode(mode: &str) -> &str {
    match mode {
        "a+rwx" | "a=rwx" | "ugo+rwx" | "ugo=rwx" => "777",
        "+x" | "a+x" | "u+x" | "ugo+x" => "755",
        _ => mode.strip_prefix('0').unwrap_or(mode),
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

/// Returns the options that one stands for, if it is short for others or another name for them.
fn usual_options(option: (&str, &str)) -> Option<&'static [&'static str]> {
    match option {
        // This is the one of `git branch`.
        ("D", "") => Some(&["delete", "force"]),
        ("signal", "9" | "KILL" | "SIGKILL") => Some(&["9"]),
        ("signal", "15" | "TERM" | "SIGTERM") => Some(&[]),
        _ => None,
    }
}
