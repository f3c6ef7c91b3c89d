//! Follows a program into the text that it runs: a shell's line, a script, code or a task.

use super::analyse::{CommandSite, Walker};
use super::code::{Mention, mentions};
use super::invocation::Invocation;
use super::operands::OperandSource;
use super::pipes::found_by;
use super::program::{Meaning, Operands};
use super::risk::Risk;
use super::step::{Action, Via};
use super::target::Target;
use super::written::{patched_files, task_lines};
use crate::path::Place;
use crate::shell::line::{Line, Word};
use crate::tool::Dialect;

/// How a text is to be read.
#[derive(Clone, Copy)]
enum Language {
    Shell(Dialect),
    Other,
}

impl Language {
    fn of_script(name: &str, text: &str) -> Language {
        let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
        match (shebang, name.rsplit('.').next()) {
            (Some(line), _) if line.contains("sh") => Language::Shell(Dialect::Bash),
            (Some(_), _) | (_, Some("py" | "js" | "mjs" | "cjs" | "ts" | "rb" | "pl" | "php")) => {
                Language::Other
            }
            (_, Some("ps1" | "bat" | "cmd")) => Language::Shell(Dialect::PowerShell),
            _ => Language::Shell(Dialect::Bash),
        }
    }
}

fn joined<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    texts.collect::<Vec<_>>().join(" ")
}

/// Returns inline code with its first arguments put in place of their names.
fn with_arguments(code: &str, program: &Invocation) -> String {
    let mut code = code.to_owned();
    for (at, operand) in program.operands.iter().take(2).enumerate() {
        if operand.text.len() <= 256 {
            for name in ["sys.argv", "process.argv"] {
                code = code.replacen(
                    &format!("{name}[{}]", at + 1),
                    &format!("'{}'", operand.text),
                    4,
                );
            }
        }
    }
    code
}

impl Walker<'_> {
    /// `end` is the index in the command after the program's last word.
    pub(crate) fn look_inside(&mut self, site: &CommandSite, program: &Invocation, end: usize) {
        let place = site.place;
        let rest = || program.rest.iter().map(|word| &*word.text);
        let operands = || program.operands.iter().map(|operand| operand.text);
        match program.row().operands {
            Operands::Shell(dialect) => self.shell(site, program, dialect),
            Operands::Eval(dialect) => {
                let text = joined(operands().chain(rest()));
                // `Start-Process git -ArgumentList push,origin` parts its arguments with commas.
                let text =
                    if program.name == "start-process" { text.replace(',', " ") } else { text };
                let known = if text.is_empty() {
                    self.input(site)
                } else {
                    self.substituted(site, program.rest.first())
                };
                let text = known.unwrap_or(text);
                self.text(Via::Eval, Language::Shell(dialect), &text, place);
            }
            Operands::Interpreter => self.interpreter(site, program),
            Operands::Snippet => {
                self.text(Via::InlineCode, Language::Other, &joined(operands()), place);
            }
            // The pattern of a filter that can run anything, such as awk, is a program.
            Operands::AfterFirst(_) if program.program.risk == Some(Risk::RunsAnything) => {
                let code = operands().next().unwrap_or_default();
                self.text(Via::InlineCode, Language::Other, code, place);
            }
            Operands::Tasks(files) => self.tasks(site, program, files),
            Operands::Find => self.find(site, program, end),
            Operands::Patch => self.patch(site, program),
            _ => {
                for code in program.values(Meaning::Code) {
                    self.text(Via::Shell, Language::Shell(Dialect::Bash), code.text, place);
                }
                self.own_script(site, program);
            }
        }
    }

    fn text(&mut self, via: Via, language: Language, text: &str, place: &Place) {
        self.open(via, text, |walker| match language {
            Language::Shell(dialect) => walker.line(&Line::parse(dialect, text), place),
            Language::Other => walker.code(text, place),
        });
    }

    fn code(&mut self, code: &str, place: &Place) {
        for mention in mentions(code) {
            match mention {
                Mention::Url(url) => {
                    if let Some(url) = Target::url(&url) {
                        self.touch(Action::Fetch, url, OperandSource::Operand, place);
                    }
                }
                Mention::File { action, path, is_tree } => {
                    if let Some(file) = Target::file(&path, place) {
                        let target = Target { is_tree, is_glob: path.contains('*'), ..file };
                        self.touch(action, target, OperandSource::Operand, place);
                    }
                }
                Mention::Command(line) => {
                    self.text(Via::Shell, Language::Shell(Dialect::Bash), &line, place);
                }
            }
        }
    }

    /// Opens a file if its text is known. Without a language, its name and first line tell.
    fn script(&mut self, path: &str, language: Option<Language>, place: &Place) {
        if self.written.is_empty() {
            return;
        }
        let Some(file) = Target::file(path, place) else { return };
        let Some(text) = self.written.text(&file).map(str::to_owned) else { return };
        let language = language.unwrap_or_else(|| Language::of_script(file.name(), &text));
        self.text(Via::Script, language, &text, place);
    }

    /// The program may itself be a script, or a method of .NET.
    fn own_script(&mut self, site: &CommandSite, program: &Invocation) {
        let is_method = |word: &&Word| word.text.starts_with('[') && word.text.contains("]::");
        if let Some(method) = program.words.last().filter(is_method) {
            // The splitter parts `[IO.File]::Delete('a')` at its parentheses.
            let rest = site.line.source.get(method.span.start..).unwrap_or_default();
            let statement = rest.split_inclusive([')', '[']).nth(1).unwrap_or_default();
            self.text(Via::InlineCode, Language::Other, statement, site.place);
        } else if !program.is_known() || program.words[0].text.contains(['/', '\\']) {
            self.script(&program.words[0].text, None, site.place);
        }
    }

    fn shell(&mut self, site: &CommandSite, shell: &Invocation, dialect: Dialect) {
        let language = Language::Shell(dialect);
        let first = shell.operands.first().map(|operand| operand.text).filter(|&text| text != "-");
        if shell.has(Meaning::CodeFollows) {
            let text = joined(shell.rest.iter().map(|word| &*word.text));
            self.text(Via::Shell, language, &text, site.place);
        } else if let Some(text) = self.substituted(site, shell.operands.first().map(|it| it.word))
        {
            self.text(Via::Shell, language, &text, site.place);
        } else if let Some(first) = first {
            if shell.has(Meaning::Code) {
                return self.text(Via::Shell, language, first, site.place);
            }
            if dialect == Dialect::PowerShell && !first.ends_with(".ps1") {
                let rest = shell.rest.iter().map(|word| &*word.text);
                let text = joined([first].into_iter().chain(rest));
                return self.text(Via::Shell, language, &text, site.place);
            }
            // What a sourced file sets can be printed afterwards, so it counts as read.
            if shell.is_source()
                && let Some(file) = Target::file(first, site.place)
            {
                self.touch(Action::Read, file, OperandSource::Operand, site.place);
            }
            self.script(first, Some(language), site.place);
        } else if let Some(text) = self.input(site) {
            let via = if self.reads_file(site) { Via::Script } else { Via::Shell };
            self.text(via, language, &text, site.place);
        }
    }

    fn interpreter(&mut self, site: &CommandSite, program: &Invocation) {
        let script = program.operands.first().map(|operand| operand.text);
        if program.has(Meaning::Code) {
            for code in program.values(Meaning::Code) {
                let code = with_arguments(code.text, program);
                self.text(Via::InlineCode, Language::Other, &code, site.place);
            }
        } else if let Some(script) = script.filter(|&script| script != "-") {
            self.script(script, Some(Language::Other), site.place);
        } else if let Some(code) = self.input(site) {
            self.text(Via::InlineCode, Language::Other, &code, site.place);
        }
    }

    fn tasks(&mut self, site: &CommandSite, program: &Invocation, files: &[&str]) {
        // Bun is an interpreter too.
        self.interpreter(site, program);
        if self.written.is_empty() {
            return;
        }
        let named = program.options.iter().filter(|option| option.name.ends_with("file"));
        let named = named.filter_map(|option| Some(option.value?.text));
        for file in named.chain(files.iter().copied()) {
            let Some(file) = Target::file(file, site.place) else { continue };
            for task in program.operands.iter().take(8) {
                let lines = self.written.text(&file).and_then(|text| task_lines(text, task.text));
                if let Some(lines) = lines {
                    self.text(Via::Script, Language::Shell(Dialect::Bash), &lines, site.place);
                }
            }
        }
    }

    fn find(&mut self, site: &CommandSite, find: &Invocation, end: usize) {
        let found = found_by(find, site);
        let start = end - find.words.len();
        let mut at = 0;
        while let Some(word) = find.words.get(at) {
            at += 1;
            match &*word.text {
                "-delete" => {
                    for target in &found {
                        self.touch(
                            Action::Delete,
                            target.clone(),
                            OperandSource::Operand,
                            site.place,
                        );
                    }
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let words = find.words[at..].iter();
                    let length = words.take_while(|word| !matches!(&*word.text, ";" | "+")).count();
                    let words = start + at..start + at + length;
                    self.open(Via::FindExec, "", |it| it.command(site, words, Some(&found)));
                    at += length;
                }
                _ => {}
            }
        }
    }

    fn patch(&mut self, site: &CommandSite, program: &Invocation) {
        let named = program.values(Meaning::File(Action::Read)).chain(program.operands.clone());
        let mut files = named.filter_map(|file| Target::file(file.text, site.place));
        let saved = files.find_map(|file| self.written.text(&file).map(str::to_owned));
        let Some(diff) = saved.or_else(|| self.input(site)) else { return };
        for file in patched_files(&diff).filter_map(|path| Target::file(path, site.place)) {
            self.touch(Action::Write, file, OperandSource::Operand, site.place);
        }
    }
}
