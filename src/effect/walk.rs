//! Walks a call, and the shells, scripts and code inside it, to list its steps.
//!
//! `sudo sh -c 'rm a'` gives four steps: `sudo` runs, `sh` runs behind that wrapper, `rm` runs
//! inside that shell, and `a` is deleted. Each step's `via` lists the layers above it.

use std::ops::Range;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::code::{Mention, mentions};
use super::invocation::{Invocation, layers};
use super::operands::OperandSource;
use super::program::{Action, Meaning, Operands, Risk, Syntax};
use super::risk;
use super::site::{CommandSite, found_by, targets};
use super::step::{Analysis, Effect, Run, Step, Touch, Via};
use super::target::Target;
use super::written::{Written, patched_files, task_lines};
use crate::call::Call;
use crate::path::Place;
use crate::shell::line::{Line, Word};
use crate::shell::without_camel_case;
use crate::tool::{Dialect, Tool, ToolKind};

/// Further steps of one call are dropped.
const MAX_STEPS: usize = 2000;
/// Shells, scripts and code are opened, one within another, until this much text has been read.
const MAX_OPENED_BYTES: usize = 256 * 1024;
/// Nothing is opened behind a longer route.
const MAX_ROUTE: usize = 24;
/// Further redirections of one command are dropped.
const MAX_REDIRECTS: usize = 16;
/// The keys under which MCP tools take a path, or a list of them.
#[rustfmt::skip]
const PATH_KEYS: &[&str] = &["path", "paths", "file_path", "filePath", "relative_path",
    "pathInProject", "files", "source", "destination"];

impl Analysis {
    pub(crate) fn of(call: &Call, place: &Place) -> Analysis {
        Analysis::walk(call, place, &mut Written::default(), false)
    }

    /// Follows the call into the scripts that earlier calls wrote, and adds those that it writes.
    pub(crate) fn after(written: &mut Written, call: &Call, place: &Place) -> Analysis {
        Analysis::walk(call, place, written, true)
    }

    fn walk(call: &Call, place: &Place, written: &mut Written, keeps_edits: bool) -> Analysis {
        let mut walker = Walker {
            analysis: Analysis::default(),
            written,
            via: Vec::new(),
            span: 0..0,
            depth: 0,
            opened_bytes: 0,
        };
        match Line::of(call) {
            Some(line) => walker.line(&line, place),
            None => walker.tool(call, place, keeps_edits),
        }
        walker.analysis
    }
}

struct Walker<'a> {
    analysis: Analysis,
    written: &'a mut Written,
    /// The route to the present step.
    via: Vec<Via>,
    span: Range<usize>,
    /// How many texts are open within the call's own line.
    depth: usize,
    opened_bytes: usize,
}

impl Walker<'_> {
    fn tool(&mut self, call: &Call, place: &Place, keeps_edits: bool) {
        let tool = Tool::named(&call.tool);
        let subject = tool.subject_key.and_then(|key| call.text(key));
        let shows_lines = call.text("output_mode") == Some("content");
        let (action, target) = match (tool.kind, subject) {
            (ToolKind::Read, Some(path)) => (Action::Read, Target::file(path, place)),
            (ToolKind::Edit, Some(path)) => (Action::Write, Target::file(path, place)),
            (ToolKind::Fetch, Some(url)) => (Action::Fetch, Target::url(url)),
            (ToolKind::Search | ToolKind::List, path) => {
                let only = Vec::from_iter(call.text("glob").map(str::to_owned));
                let folder = Target::file(path.unwrap_or("."), place);
                let tree = folder.map(|folder| Target { is_tree: true, only, ..folder });
                (if shows_lines { Action::Search } else { Action::Inspect }, tree)
            }
            (ToolKind::Mcp, _) => return self.mcp_tool(call, place),
            _ => return,
        };
        let Some(target) = target else { return };
        if keeps_edits && tool.kind == ToolKind::Edit {
            self.written.edit(&target, call);
        }
        self.touch(action, target, OperandSource::Operand, place);
    }

    /// A server's tool is known only by the verb in its name and by the keys of its input.
    fn mcp_tool(&mut self, call: &Call, place: &Place) {
        if let Some(url) = call.text("url").and_then(Target::url) {
            return self.touch(Action::Fetch, url, OperandSource::Operand, place);
        }
        // A file's whole text may be among the input, and says nothing of what is asked for.
        let input = call.input.iter().filter(|(key, value)| *key != "content" && !value.is_array());
        let input = input.map(|(key, value)| (key.clone(), value.clone())).collect();
        self.push(Effect::Ask(Rc::new(Call { tool: call.tool.clone(), input })), place);
        if let Some(line) = call.text("command")
            && risk::of_tool(&call.tool) == Some(Risk::RunsAnything)
        {
            return self.text(Via::Shell, Language::Shell(Dialect::Bash), line, place);
        }
        let name = without_camel_case(call.tool.rsplit("__").next().unwrap_or_default());
        let words: Vec<_> = name.split(['_', '-', ' ']).collect();
        for (key, path) in paths_in(call) {
            if let (Some(action), Some(file)) = (mcp_action(&words, key), Target::file(path, place))
            {
                let is_tree = action == Action::Delete || words.contains(&"directory");
                self.touch(action, Target { is_tree, ..file }, OperandSource::Operand, place);
            }
        }
    }

    fn push(&mut self, effect: Effect, place: &Place) {
        if self.analysis.steps.len() == MAX_STEPS {
            return;
        }
        let (via, span, cwd) = (self.via.clone(), self.span.clone(), place.cwd.clone());
        self.analysis.steps.push(Step { effect, via, span, cwd });
    }

    fn touch(&mut self, action: Action, mut target: Target, source: OperandSource, place: &Place) {
        let outside = self.via.len();
        if action != Action::Delete
            && let Some(path) = self.written.behind(&target)
        {
            target.path = path;
            self.via.push(Via::Link);
        }
        self.push(Effect::Touch(Touch { action, target, source }), place);
        self.via.truncate(outside);
    }

    /// Walks a text within the line, if the limits allow.
    fn open(&mut self, via: Via, text: &str, walk: impl FnOnce(&mut Self)) {
        self.opened_bytes += text.len();
        let is_spent =
            self.opened_bytes > MAX_OPENED_BYTES || self.analysis.steps.len() == MAX_STEPS;
        if is_spent || self.via.len() >= MAX_ROUTE {
            return;
        }
        self.via.push(via);
        self.depth += 1;
        walk(self);
        self.depth -= 1;
        self.via.pop();
    }

    fn line(&mut self, line: &Rc<Line>, start: &Place) {
        let (mut open_groups, mut read_to) = (0, 0);
        for (index, (command, place)) in line.commands.iter().zip(line.places(start)).enumerate() {
            if self.analysis.steps.len() == MAX_STEPS {
                return;
            }
            if self.depth == 0 {
                self.span = command.span.clone();
            }
            let outside = self.via.len();
            if command.substituted {
                self.via.push(Via::Substitution);
            } else if line.forks || line.unanalysable {
                let between = line.written(read_to..command.span.start.max(read_to));
                open_groups += between.matches(['{', '(']).count();
                open_groups -= between.matches(['}', ')']).count().min(open_groups);
                read_to = read_to.max(command.span.end);
                if open_groups > 0 {
                    self.via.push(Via::Group);
                }
            }
            // After an unknown `cd`, a relative path equals no absolute one.
            let place = place.unwrap_or_else(|| Place { cwd: "".into(), ..start.clone() });
            let site = CommandSite { line, command: index, place: &place };
            self.command(&site, 0..command.words.len(), None);
            self.via.truncate(outside);
        }
    }

    /// Walks some words of a command. `found` are the files that `find` hands to them.
    fn command(&mut self, site: &CommandSite, words: Range<usize>, found: Option<&[Target]>) {
        let command = &site.line.commands[site.command];
        let outside = self.via.len();
        let mut place = site.place.clone();
        let mut innermost = None;
        for layer in layers(&command.words[words.clone()]) {
            let is_wrapper = layer.wrapped().is_some();
            for folder in layer.values(Meaning::Folder) {
                let entered = if folder.word.unknown { None } else { place.enter(folder.text) };
                place = entered.unwrap_or_else(|| Place { cwd: "".into(), ..place.clone() });
            }
            if !is_wrapper && layer.options.iter().any(|option| option.is_global) {
                self.via.push(Via::GlobalOption);
            }
            let words = words.end - layer.words.len()..words.end;
            let statement = self.written.statement(site, &layer);
            let run = Run {
                line: site.line.clone(),
                command: site.command,
                words,
                is_wrapper,
                statement,
            };
            self.push(Effect::Run(run), &place);
            let name =
                layer.program.family.or(layer.program.names.first().copied()).unwrap_or_default();
            match layer.row().operands {
                _ if !is_wrapper => innermost = Some(layer),
                Operands::Wrapper(_) => self.via.push(Via::Wrapper(name)),
                Operands::Xargs => self.via.push(Via::Xargs),
                _ => self.via.push(Via::Launcher(name)),
            }
        }
        if found.is_none() {
            self.redirects(site);
        }
        if let Some(program) = innermost {
            let site = CommandSite { place: &place, ..*site };
            self.files(&site, &program, found);
            if !program.is_dry_run() {
                self.written.remember(&site, &program);
                self.look_inside(&site, &program, words.end);
            }
        }
        self.via.truncate(outside);
    }

    fn redirects(&mut self, site: &CommandSite) {
        for redirect in site.line.commands[site.command].redirects.iter().take(MAX_REDIRECTS) {
            let action = if redirect.writes { Action::Write } else { Action::Read };
            let word = &redirect.target;
            if word.unknown {
                continue;
            }
            let Some(file) = Target::file(&word.text, site.place) else { continue };
            if redirect.writes {
                let before = site.line.source.get(..word.span.start).unwrap_or_default();
                if let Some(text) = self.written.output(site) {
                    self.written.write(&file, &text, before.trim_end().ends_with(">>"));
                }
            }
            self.touch(action, file, OperandSource::Redirect, site.place);
        }
    }

    fn files(&mut self, site: &CommandSite, program: &Invocation, found: Option<&[Target]>) {
        let is_dry_run = program.is_dry_run();
        let operands = program.files();
        for operand in operands.iter().take(MAX_STEPS) {
            if is_dry_run && operand.action == Action::Fetch {
                continue;
            }
            let action = if is_dry_run { Action::Inspect } else { operand.action };
            for target in targets(operand, program, site) {
                self.touch(action, target, operand.source, site.place);
            }
        }
        // A cmdlet takes its files from the pipe, as other programs do from xargs.
        let takes_piped = self.via.last() == Some(&Via::Xargs)
            || program.program.syntax == Syntax::Windows && operands.is_empty();
        let action = match program.row().operands {
            _ if is_dry_run => None,
            Operands::Copy | Operands::Pack => Some(Action::Read),
            Operands::Move => Some(Action::Delete),
            _ => program.action(),
        };
        let Some(action) = action else { return };
        let listed = match found {
            Some(found) => found.to_vec(),
            None if takes_piped => self.written.listed_by_feeder(site),
            None => Vec::new(),
        };
        for target in listed {
            self.touch(action, target, OperandSource::Operand, site.place);
        }
    }

    /// `end` is the index in the command after the program's last word.
    fn look_inside(&mut self, site: &CommandSite, program: &Invocation, end: usize) {
        let place = site.place;
        let rest = program.rest.iter().map(|word| &*word.text);
        let mut operands = program.operands.iter().map(|operand| operand.text);
        match program.row().operands {
            Operands::Shell(dialect) => self.shell(site, program, dialect),
            Operands::Eval(dialect) => {
                let text = joined(operands.chain(rest));
                // `Start-Process git -ArgumentList push,origin` parts its arguments with commas.
                let text =
                    if program.name == "start-process" { text.replace(',', " ") } else { text };
                let known = if text.is_empty() {
                    self.written.input(site)
                } else {
                    self.written.substituted(site, program.rest.first())
                };
                let text = known.unwrap_or(text);
                self.text(Via::Eval, Language::Shell(dialect), &text, place);
            }
            Operands::Interpreter => self.interpreter(site, program),
            Operands::Snippet => {
                self.text(Via::InlineCode, Language::Other, &joined(operands), place);
            }
            // The pattern of a filter that can run anything, such as awk, is a program.
            Operands::AfterFirst(_) if program.program.risk == Some(Risk::RunsAnything) => {
                let code = operands.next().unwrap_or_default();
                self.text(Via::InlineCode, Language::Other, code, place);
            }
            Operands::Tasks(files) => self.tasks(site, program, files),
            Operands::Find => self.find(site, program, end),
            Operands::Patch => self.patch(site, program),
            _ => {
                // `su -c` gives what it runs the privilege that `sudo` would.
                self.via.extend((program.family() == "sudo").then_some(Via::Wrapper("sudo")));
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
        if let Some(method) = program.words.last().filter(|word| is_dotnet_method(word)) {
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
        if let Some(text) = shell.values(Meaning::EncodedCode).find_map(|it| decoded(it.text)) {
            self.text(Via::Shell, language, &text, site.place);
        } else if shell.has(Meaning::CodeFollows) {
            let text = joined(shell.rest.iter().map(|word| &*word.text));
            self.text(Via::Shell, language, &text, site.place);
        } else if let Some(text) =
            self.written.substituted(site, shell.operands.first().map(|it| it.word))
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
        } else if let Some(text) = self.written.input(site) {
            let via = if self.written.reads_file(site) { Via::Script } else { Via::Shell };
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
        } else if let Some(code) = self.written.input(site) {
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
        let Some(diff) = saved.or_else(|| self.written.input(site)) else { return };
        for file in patched_files(&diff).filter_map(|path| Target::file(path, site.place)) {
            self.touch(Action::Write, file, OperandSource::Operand, site.place);
        }
    }
}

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

fn is_dotnet_method(word: &Word) -> bool {
    word.text.starts_with('[') && word.text.contains("]::")
}

/// Decodes the value of PowerShell's `-EncodedCommand`.
fn decoded(encoded: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    String::from_utf16(&units).ok()
}

/// Returns each path in the input of an MCP tool, with its key.
fn paths_in(call: &Call) -> impl Iterator<Item = (&'static str, &str)> {
    PATH_KEYS.iter().flat_map(|&key| {
        let values = match call.input.get(key) {
            Some(Value::Array(items)) => &items[..],
            value => value.map(std::slice::from_ref).unwrap_or_default(),
        };
        values
            .iter()
            .filter_map(move |value| Some((key, value.as_str().or(value["path"].as_str())?)))
    })
}

/// What an MCP tool with these words in its name does to the path under a key.
fn mcp_action(words: &[&str], key: &str) -> Option<Action> {
    words.iter().rev().find_map(|&word| match word {
        "move" | "rename" | "copy" if key == "destination" => Some(Action::Write),
        "read" | "contents" | "view" | "copy" => Some(Action::Read),
        "get" if words.ends_with(&["file"]) || words.contains(&"text") => Some(Action::Read),
        "create" if words.contains(&"directory") => Some(Action::Create),
        "write" | "edit" | "replace" | "create" | "update" | "insert" | "append" | "push" => {
            Some(Action::Write)
        }
        "delete" | "remove" | "move" | "rename" => Some(Action::Delete),
        "list" | "tree" => Some(Action::Inspect),
        _ => None,
    })
}
