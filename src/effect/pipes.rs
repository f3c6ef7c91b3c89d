//! What flows from one command to the next, by pipe or file, where the text of the line shows it.

use serde_json::json;

use super::analyse::{CommandSite, Walker};
use super::expand::targets;
use super::invocation::{Invocation, innermost};
use super::program::{Meaning, Operands};
use super::step::Action;
use super::target::Target;
use crate::path::Place;
use crate::shell::line::Word;

/// The most folders of one `find`, and words of one `echo`, that are taken for targets.
const MAX_LISTED: usize = 64;

impl<'a> CommandSite<'a> {
    /// The command whose output this one reads.
    fn feeder(&self) -> Option<CommandSite<'a>> {
        if !self.line.commands[self.command].piped {
            return None;
        }
        Some(CommandSite { command: self.command.checked_sub(1)?, ..*self })
    }
}

impl Walker<'_> {
    /// The text that a command reads from a here-document, a known file or a pipe.
    pub(crate) fn input(&self, site: &CommandSite) -> Option<String> {
        self.own_input(site).or_else(|| self.output(&site.feeder()?))
    }

    /// Whether a command's input comes from a file, directly or through `cat`.
    pub(crate) fn reads_file(&self, site: &CommandSite) -> bool {
        let feeder = site.feeder().and_then(|it| innermost(&site.line.commands[it.command].words));
        site.line.commands[site.command].redirects.iter().any(|redirect| !redirect.writes)
            || feeder.is_some_and(|it| it.action().is_some() && !it.operands.is_empty())
    }

    fn own_input(&self, site: &CommandSite) -> Option<String> {
        let command = &site.line.commands[site.command];
        if let Some(document) = &command.input {
            return Some(document.clone());
        }
        let redirect = command.redirects.iter().find(|redirect| !redirect.writes)?;
        self.saved(&redirect.target.text, site.place)
    }

    fn saved(&self, path: &str, place: &Place) -> Option<String> {
        if self.written.is_empty() {
            return None;
        }
        self.written.text(&Target::file(path, place)?).map(str::to_owned)
    }

    /// The text that a command prints, if it only repeats what it is given.
    pub(crate) fn output(&self, site: &CommandSite) -> Option<String> {
        let words = &site.line.commands[site.command].words;
        let program = innermost(words)?;
        let texts = program.words[1..].iter().map(|word| &*word.text);
        let texts = texts.skip_while(|text| matches!(*text, "-e" | "-n"));
        // A recipe in a Makefile starts with a tab. Elsewhere `\t` may be part of a Windows path.
        let unescaped = |text: String| text.replace("\\n", "\n").replace("\n\\t", "\n\t");
        match program.name {
            "echo" | "write-output" => Some(unescaped(texts.collect::<Vec<_>>().join(" "))),
            // Each argument is given a line, which is what `printf '%s\n'` does.
            "printf" => Some(unescaped(texts.collect::<Vec<_>>().join("\n"))),
            "cat" | "get-content" => match program.operands.first() {
                Some(file) => self.saved(file.text, site.place),
                None => self.own_input(site),
            },
            // PowerShell prints a string that stands alone.
            _ if words.len() == 1 && words[0].text.contains(' ') => Some(words[0].text.clone()),
            _ => None,
        }
    }

    /// The text of a word that is `$(…)` or `<(…)` around a command that only prints.
    pub(crate) fn substituted(&self, site: &CommandSite, word: Option<&Word>) -> Option<String> {
        let is_whole =
            word.is_some_and(|it| it.text.starts_with("$(") || it.text.starts_with("<("));
        let inner = CommandSite { command: site.command.checked_sub(1)?, ..*site };
        if is_whole && site.line.commands[inner.command].substituted {
            self.output(&inner)
        } else {
            None
        }
    }

    /// The statement that a database client gets from a file or from its input.
    pub(crate) fn statement(&self, site: &CommandSite, program: &Invocation) -> Option<String> {
        if !program.program.options.iter().any(|flag| flag.meaning == Meaning::Statement) {
            return None;
        }
        match program.values(Meaning::File(Action::Read)).next() {
            Some(file) => self.saved(file.text, site.place),
            None => self.input(site),
        }
    }

    /// Keeps the text that a program puts in a file, and the links that it makes.
    pub(crate) fn remember(&mut self, site: &CommandSite, program: &Invocation) {
        let file = |at: usize| Target::file(program.operands.get(at)?.text, site.place);
        match program.row().operands {
            Operands::Each(Action::Write) | Operands::First(Action::Write) => {
                let value = program.options.iter().find(|option| option.name == "value");
                let value = value.and_then(|option| option.value);
                let given = value.or_else(|| program.operands.get(1).copied());
                let text = self.input(site).or_else(|| Some(given?.text.to_owned()));
                if let (Some(file), Some(text)) = (file(0), text) {
                    let appends = program.has_option("append") || program.name == "add-content";
                    self.written.write(&file, &text, appends);
                }
            }
            Operands::Copy | Operands::Move if !self.written.is_empty() => {
                let text = file(0).and_then(|from| self.written.text(&from).map(str::to_owned));
                if let (Some(text), Some(to)) = (text, file(1)) {
                    self.written.write(&to, &text, false);
                }
            }
            Operands::Edits(name) => {
                let Some(file) = Target::file(name, site.place) else { return };
                let pairs = program.operands.iter().filter_map(|it| it.text.split_once('='));
                for (key, line) in pairs {
                    if let Some(task) = key.strip_prefix("scripts.") {
                        self.written.write(&file, &json!({task: line}).to_string(), true);
                    }
                }
            }
            Operands::Link => {
                if let (Some(to), Some(link)) = (file(0), file(1)) {
                    self.written.link(&link, &to);
                }
            }
            _ => {}
        }
    }

    /// The files whose names the command before this one prints.
    pub(crate) fn listed_by_feeder(&self, site: &CommandSite) -> Vec<Target> {
        let Some(feeder) = site.feeder() else { return Vec::new() };
        let Some(program) = innermost(&site.line.commands[feeder.command].words) else {
            return Vec::new();
        };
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

/// Returns the trees that `find` lists, narrowed by its tests.
pub(crate) fn found_by(find: &Invocation, site: &CommandSite) -> Vec<Target> {
    let (mut only, mut except) = (Vec::new(), Vec::new());
    let mut tests_more_than_names = false;
    let word = |at: usize| find.words.get(at).map_or("", |word| &*word.text);
    for at in 1..find.words.len().min(MAX_LISTED) {
        match word(at) {
            "-name" | "-iname" | "-path" | "-ipath" => {
                let is_negated = matches!(word(at - 1), "!" | "-not") || word(at + 2) == "-prune";
                let globs = if is_negated { &mut except } else { &mut only };
                globs.push(word(at + 1).to_owned());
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
