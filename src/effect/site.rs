//! What the rest of its line tells of one command: the files that its words stand for, and the
//! text that reaches it by a pipe or a file.
//!
//! In `for f in a b; do echo "rm $f" > s; done`, the loop says what `$f` is, and `echo` says what
//! `s` then holds.

use std::borrow::Cow;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::invocation::{Invocation, innermost};
use super::operands::Operand;
use super::program::{Action, Meaning, Operands, Syntax};
use super::target::Target;
use super::written::Written;
use crate::path::Place;
use crate::shell::line::{Line, Word};

/// One operand stands for at most this many paths, and takes at most this many filters.
const MAX_CHOICES: usize = 16;
/// A variable's loop or assignment is looked for this far before it.
const MAX_LOOK_BACK: usize = 1024;
/// The most folders of one `find`, and words of one `echo`, that are taken for targets.
const MAX_LISTED: usize = 64;
/// What a download says is not known, so this and its URL stand for its text.
const DOWNLOAD: &str = "# downloaded from ";
/// Nor is what `git diff` prints. One of these and a path stand for it, the second for `-R`.
const CHANGES: [&str; 2] = ["# changes to ", "# undoing of changes to "];

/// Where in a line a program stands, and where it runs.
pub(super) struct CommandSite<'a> {
    pub line: &'a Rc<Line>,
    pub command: usize,
    pub place: &'a Place,
}

pub(super) fn targets(operand: &Operand, program: &Invocation, site: &CommandSite) -> Vec<Target> {
    let paths = expanded(operand, program, site);
    paths.iter().filter_map(|path| target(path, operand, program, site)).collect()
}

/// Returns the paths that an operand stands for, once its variable, braces or list are expanded.
fn expanded<'a>(
    operand: &'a Operand,
    program: &Invocation,
    site: &CommandSite,
) -> Vec<Cow<'a, str>> {
    let text = &*operand.text;
    if let Some(word) = operand.word.filter(|word| word.unknown) {
        if let Some(path) = assigned(text, text_before(word, site.line)) {
            return vec![path.to_owned().into()];
        }
        let Some(Looped { start, values, end }) = Looped::of(text, word, site.line) else {
            return Vec::new();
        };
        return values.iter().map(|value| [start, value, end].concat().into()).collect();
    }
    let braces =
        text.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    match braces {
        // This is where `find` and `xargs` put a name.
        Some((_, ("", _))) => Vec::new(),
        Some((start, (choices, end))) if choices.contains(',') => {
            let choices = choices.split(',').take(MAX_CHOICES);
            choices.map(|choice| [start, choice, end].concat().into()).collect()
        }
        _ if program.program.syntax == Syntax::Windows => {
            let paths = text.split(',').take(MAX_CHOICES);
            paths.filter(|path| !path.is_empty()).map(Cow::from).collect()
        }
        _ => vec![text.into()],
    }
}

fn target(
    path: &str,
    operand: &Operand,
    program: &Invocation,
    site: &CommandSite,
) -> Option<Target> {
    if operand.action == Action::Fetch {
        return Target::url(path);
    }
    let mut target = Target::file(path, site.place)?;
    target.is_glob = path.contains(['*', '?']) || operand.word.is_some_and(|word| word.glob);
    target.is_tree = operand.recursive;
    // A listing that is piped on stands for its tree, so it keeps its filters too.
    if target.is_tree || operand.action == Action::Inspect {
        for glob in program.values(Meaning::Include).take(MAX_CHOICES) {
            match glob.text.strip_prefix('!') {
                Some(left_out) => target.except.push(left_out.to_owned()),
                None => target.only.push(glob.text.to_owned()),
            }
        }
        let left_out = program.values(Meaning::Exclude).take(MAX_CHOICES);
        target.except.extend(left_out.map(|glob| glob.text.to_owned()));
    }
    Some(target)
}

/// Returns the literal that PowerShell last gave to a variable, as in `$path = 'a.txt'`.
fn assigned<'a>(variable: &str, before: &'a str) -> Option<&'a str> {
    let mut uses = before.rsplit([';', '\n']).filter_map(|text| text.trim().strip_prefix(variable));
    let quoted = uses.find_map(|after| after.trim().strip_prefix('='))?.trim();
    let text = quoted.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])?;
    if text.contains(['$', '\'', '"']) { None } else { Some(text) }
}

fn text_before<'a>(word: &Word, line: &'a Line) -> &'a str {
    let before = line.slice(0..word.span.start);
    &before[before.floor_char_boundary(before.len().saturating_sub(MAX_LOOK_BACK))..]
}

/// A text whose one variable is that of a `for` loop over literals.
pub(super) struct Looped<'a> {
    pub start: &'a str,
    pub values: Vec<&'a str>,
    pub end: &'a str,
}

impl<'a> Looped<'a> {
    /// `text` is `word`, or a part of it.
    pub(super) fn of(text: &'a str, word: &Word, line: &'a Line) -> Option<Looped<'a>> {
        let (start, rest) = text.split_once('$').filter(|_| word.unknown)?;
        let rest = rest.trim_start_matches('{');
        let end = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let heading = format!("for {} in ", rest.strip_suffix(end)?);
        let list = text_before(word, line).rsplit_once(&heading)?.1.split([';', '\n']).next()?;
        let values = list.split_whitespace().take(MAX_CHOICES);
        let values = values.map(|value| value.trim_matches(['"', '\''])).collect();
        let is_literal = ![list, end].iter().any(|text| text.contains(['$', '`', '%', '#']));
        is_literal.then_some(Looped { start, values, end: end.trim_start_matches('}') })
    }
}

impl<'a> CommandSite<'a> {
    /// The command whose output this one reads.
    fn feeder(&self) -> Option<CommandSite<'a>> {
        let command =
            self.command.checked_sub(1).filter(|_| self.line.commands[self.command].piped);
        Some(CommandSite { command: command?, ..*self })
    }

    fn program(&self) -> Option<Invocation<'a>> {
        innermost(&self.line.commands[self.command].words)
    }

    fn redirected_input(&self) -> Option<&'a str> {
        let mut redirects = self.line.commands[self.command].redirects.iter();
        Some(&redirects.find(|redirect| !redirect.writes)?.target.text)
    }

    /// Whether its input comes from a file, directly or through `cat`.
    pub(super) fn reads_file(&self) -> bool {
        let feeder = self.feeder().and_then(|feeder| feeder.program());
        self.redirected_input().is_some()
            || feeder.is_some_and(|cat| cat.action().is_some() && !cat.operands.is_empty())
    }
}

/// Returns the URL if the text stands for a download.
pub(super) fn downloaded_from(text: &str) -> Option<Target> {
    Target::url(text.strip_prefix(DOWNLOAD)?.trim_end())
}

impl Written {
    /// The text that a command reads from a here-document, a known file or a pipe.
    pub(super) fn input(&self, site: &CommandSite) -> Option<String> {
        self.own_input(site).or_else(|| self.output(&site.feeder()?))
    }

    fn own_input(&self, site: &CommandSite) -> Option<String> {
        let document = site.line.commands[site.command].input.as_deref();
        document.or_else(|| self.saved(site.redirected_input()?, site.place)).map(str::to_owned)
    }

    /// The text that a command prints, if it only repeats what it is given.
    pub(super) fn output(&self, site: &CommandSite) -> Option<String> {
        let (words, program) = (&site.line.commands[site.command].words, site.program()?);
        let texts = program.words[1..].iter().map(|word| &*word.text);
        let texts = texts.skip_while(|text| matches!(*text, "-e" | "-n"));
        match program.name {
            "echo" | "write-output" => Some(unescaped(&texts.collect::<Vec<_>>().join(" "))),
            // Each argument is given a line, which is what `printf '%s\n'` does.
            "printf" => Some(unescaped(&texts.collect::<Vec<_>>().join("\n"))),
            "cat" | "get-content" => match program.operands.first() {
                Some(file) => self.saved(file.text, site.place).map(str::to_owned),
                None => self.own_input(site),
            },
            "base64" if program.has_option("decode") => self.decoded(site),
            "git" if program.row().names == ["diff"] => changes(&program),
            _ if program.row().operands == Operands::Urls => {
                let url = program.files().into_iter().find(|file| file.action == Action::Fetch)?;
                Some([DOWNLOAD, &url.text].concat())
            }
            // PowerShell prints a string that stands alone.
            _ if words.len() == 1 && words[0].text.contains(' ') => Some(words[0].text.clone()),
            _ => None,
        }
    }

    /// What `base64 -d` prints. One decoder is followed, which keeps a long pipe off the stack.
    fn decoded(&self, site: &CommandSite) -> Option<String> {
        if site.feeder().and_then(|feeder| feeder.program()).is_some_and(|fed| fed.name == "base64")
        {
            return None;
        }
        let input = self.input(site)?;
        // `printf %s TEXT` puts its format first.
        let encoded: String = input.split_whitespace().filter(|word| !word.contains('%')).collect();
        String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
    }

    /// The text of a word that is `$(…)` or `<(…)` around a command that only prints.
    pub(super) fn substituted(&self, site: &CommandSite, word: Option<&Word>) -> Option<String> {
        word.filter(|word| word.text.starts_with("$(") || word.text.starts_with("<("))?;
        let inner = CommandSite { command: site.command.checked_sub(1)?, ..*site };
        site.line.commands[inner.command].substituted.then(|| self.output(&inner))?
    }

    /// The files that the diff changes which a program applies.
    pub(super) fn patched(&self, site: &CommandSite, program: &Invocation) -> Vec<Target> {
        let mut named = program.values(Meaning::File(Action::Read)).chain(program.operands.clone());
        let saved = named.find_map(|file| self.saved(file.text, site.place)).map(str::to_owned);
        let diff = saved.or_else(|| self.input(site)).unwrap_or_default();
        let names = diff.lines().filter_map(|line| line.strip_prefix("+++ ")?.split('\t').next());
        let files =
            names.filter_map(|name| Target::file(name.trim_start_matches("b/"), site.place));
        let undoing = CHANGES[usize::from(!program.has_option("reverse"))];
        let undone =
            diff.lines().filter_map(|line| Target::file(line.strip_prefix(undoing)?, site.place));
        let all = files.chain(undone.map(|target| Target { is_tree: true, ..target }));
        // With this option, Git leaves the files as they are.
        all.filter(|_| !program.has_option("cached")).collect()
    }

    /// The statement that a database client gets from a file or from its input.
    pub(super) fn statement(&self, site: &CommandSite, program: &Invocation) -> Option<String> {
        if !program.program.options.iter().any(|flag| flag.meaning == Meaning::Statement) {
            return None;
        }
        match program.values(Meaning::File(Action::Read)).next() {
            Some(file) => self.saved(file.text, site.place).map(str::to_owned),
            None => self.input(site),
        }
    }

    /// Keeps the text that a program puts in a file, and the links that it makes.
    pub(super) fn remember(&mut self, site: &CommandSite, program: &Invocation) {
        let mut files = program.operands.iter().map(|file| Target::file(file.text, site.place));
        match program.row().operands {
            Operands::Each(Action::Write) | Operands::First(Action::Write) => {
                let value = program.options.iter().find(|option| option.name == "value");
                let value = value.and_then(|option| option.value);
                let given = value.or_else(|| program.operands.get(1).copied());
                let text = self.input(site).or_else(|| Some(given?.text.to_owned()));
                if let (Some(file), Some(text)) = (files.next().flatten(), text) {
                    let appends = program.has_option("append") || program.name == "add-content";
                    self.write(&file, &text, appends);
                }
            }
            Operands::Copy | Operands::Move => {
                if let Some(from) = program.operands.first()
                    && let Some(text) = self.saved(from.text, site.place).map(str::to_owned)
                    && let Some(to) = files.nth(1).flatten()
                {
                    self.write(&to, &text, false);
                }
            }
            Operands::Urls => {
                let Some(text) = self.output(site) else { return };
                let keeps_name = program.name == "wget" || program.has_option("remote-name");
                let given =
                    program.values(Meaning::File(Action::Write)).map(|file| file.text).next();
                let path = given.or(text.rsplit('/').next().filter(|_| keeps_name));
                if let Some(file) = path.and_then(|path| Target::file(path, site.place)) {
                    self.write(&file, &text, false);
                }
            }
            Operands::Edits(name) => {
                let Some(file) = Target::file(name, site.place) else { return };
                let pairs = program.operands.iter().filter_map(|pair| pair.text.split_once('='));
                for (key, line) in pairs {
                    if let Some(task) = key.strip_prefix("scripts.") {
                        self.write(&file, &json!({task: line}).to_string(), true);
                    } else if let Some((_, package)) = key.split_once("ependencies.") {
                        self.write(&file, package, true);
                    }
                }
            }
            Operands::Link => {
                if let (Some(Some(to)), Some(Some(link))) = (files.next(), files.next()) {
                    self.link(&link, &to);
                }
            }
            _ => {}
        }
    }

    /// The files whose names the command before this one prints.
    pub(super) fn listed_by_feeder(&self, site: &CommandSite) -> Vec<Target> {
        let Some(feeder) = site.feeder() else { return Vec::new() };
        let Some(program) = feeder.program() else { return Vec::new() };
        if program.row().operands == Operands::Find {
            return found_by(&program, site);
        }
        if program.row().operands == Operands::Filler {
            let text = self.output(&feeder).unwrap_or_default();
            let paths = text.split_whitespace().take(MAX_LISTED);
            return paths.filter_map(|path| Target::file(path, site.place)).collect();
        }
        // Which files a search lists depends on what they say.
        if program.action() != Some(Action::Inspect)
            || matches!(program.row().operands, Operands::AfterFirst(_))
        {
            return Vec::new();
        }
        let files = program.files();
        let listed = files.iter().take(MAX_LISTED).flat_map(|file| targets(file, &program, site));
        listed.map(|target| Target { is_tree: true, ..target }).collect()
    }
}

/// Returns the text that stands for the output of `git diff`, unless that is only a summary.
fn changes(diff: &Invocation) -> Option<String> {
    let start = CHANGES[usize::from(diff.has_option("R"))];
    let operands = diff.operands.iter().map(|operand| operand.text).take(MAX_LISTED);
    let mut paths = Vec::from_iter(operands.filter(|&text| text != "HEAD"));
    if paths.is_empty() {
        paths.push(".");
    }
    let lines = paths.into_iter().flat_map(|path| [start, path, "\n"]);
    (diff.action() == Some(Action::Read)).then(|| lines.collect())
}

/// A recipe in a Makefile starts with a tab. Elsewhere `\t` may be part of a Windows path.
fn unescaped(text: &str) -> String {
    text.replace("\\n", "\n").replace("\n\\t", "\n\t")
}

/// Returns the trees that `find` lists, narrowed by its tests.
pub(super) fn found_by(find: &Invocation, site: &CommandSite) -> Vec<Target> {
    let (mut only, mut except) = (Vec::new(), Vec::new());
    let mut tests_more_than_names = false;
    let words = find.words.iter().take(MAX_LISTED).map(|word| &*word.text);
    for words in words.chain(["", ""]).collect::<Vec<_>>().windows(4) {
        match words[1] {
            "-name" | "-iname" | "-path" | "-ipath" => {
                let is_negated = matches!(words[0], "!" | "-not") || words[3] == "-prune";
                let globs = if is_negated { &mut except } else { &mut only };
                globs.push(words[2].to_owned());
            }
            "-empty" | "-size" | "-mtime" | "-mmin" | "-atime" | "-ctime" | "-newer" | "-user"
            | "-perm" | "-regex" => tests_more_than_names = true,
            _ => {}
        }
    }
    if tests_more_than_names && only.is_empty() {
        // No name is empty, so nothing under the folder is known to be taken.
        only.push(String::new());
    }
    let folders = find.files();
    let trees = folders.iter().take(MAX_LISTED).flat_map(|folder| targets(folder, find, site));
    trees.map(|tree| Target { only: only.clone(), except: except.clone(), ..tree }).collect()
}
