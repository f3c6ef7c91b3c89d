//! The paths of a call that the client holds against path rules and working directories.

use std::ops::Range;

use super::cmdlets::{self, Cmdlet};
use super::programs::{Argument, Files, KnownProgram, Role, checked_words};
use super::rule::Access;
use super::sed;
use crate::call::Call;
use crate::path::Place;
use crate::shell::line::{Command, Line, Word};
use crate::tool::{Dialect, Tool, ToolKind};

/// These options give the pattern or script, which is otherwise the first operand.
const PATTERN_OPTIONS: &[&str] = &["-e", "--regexp", "--expression", "-f", "--file", "--from-file"];

#[derive(Clone)]
pub(crate) struct Touched {
    pub access: Access,
    /// It is normalised. Of a glob, it is the folder before the first wildcard.
    pub path: String,
    /// `path` in lower case.
    pub folded: String,
    /// Where it is in the command line, if there is one.
    pub span: Range<usize>,
    pub is_redirect: bool,
    /// Part of it is known only when the command runs.
    pub is_unknown: bool,
    /// It is another name for a path, or where that is if a `cd` fails. Only deny and ask rules
    /// look at it.
    pub is_alternative: bool,
}

impl Touched {
    fn new(access: Access, path: String, span: Range<usize>) -> Touched {
        let (is_redirect, is_unknown, is_alternative) = (false, false, false);
        let folded = path.to_lowercase();
        Touched { access, folded, path, span, is_redirect, is_unknown, is_alternative }
    }

    fn alternative(&self, path: String) -> Touched {
        Touched { folded: path.to_lowercase(), path, is_alternative: true, ..self.clone() }
    }
}

/// Adds the other name that each path has on macOS.
pub(super) fn with_other_names(mut all: Vec<Touched>, place: &Place) -> Vec<Touched> {
    let others = all.iter().filter_map(|touched| {
        Some(touched.alternative(other_name_on_macos(&touched.path, place)?))
    });
    all.append(&mut others.collect());
    all
}

/// On macOS, `/etc`, `/tmp` and `/var` are links into `/private`.
fn is_linked(path: &str) -> bool {
    path.starts_with('/') && matches!(path.split('/').nth(1), Some("etc" | "tmp" | "var"))
}

pub(super) fn without_private(path: &str) -> &str {
    path.strip_prefix("/private").filter(|rest| is_linked(rest)).unwrap_or(path)
}

pub(super) fn other_name_on_macos(path: &str, place: &Place) -> Option<String> {
    match without_private(path) {
        short if short != path => Some(short.to_owned()),
        _ if place.home.starts_with("/Users/") && is_linked(path) => {
            Some(format!("/private{path}"))
        }
        _ => None,
    }
}

pub(super) fn of_file_tool(call: &Call, tool: &Tool, place: &Place) -> Option<Vec<Touched>> {
    let given = call.text(tool.subject_key?);
    let (access, path) = match tool.kind {
        ToolKind::Read => (Access::Read, given?),
        ToolKind::Search | ToolKind::List => (Access::Read, given.unwrap_or(".")),
        ToolKind::Edit => (Access::Edit, given?),
        _ => return None,
    };
    let named = place.enter(path)?;
    let mut paths = vec![named.cwd.to_string()];
    if tool.name == "Glob"
        && let Some(folder) = call.text("pattern").map(fixed_folder)
        && !folder.is_empty()
        && !folder.starts_with("./")
    {
        paths.extend(named.resolve(folder));
    }
    Some(paths.into_iter().map(|path| Touched::new(access, path, 0..0)).collect())
}

/// Returns the folders of a glob up to its first wildcard.
fn fixed_folder(glob: &str) -> &str {
    let fixed = &glob[..glob.find(['*', '?', '[', '{']).unwrap_or(glob.len())];
    &fixed[..fixed.rfind('/').map_or(0, |at| at + 1)]
}

pub(super) fn of_line(line: &Line, dialect: Dialect, start: &Place) -> Vec<Touched> {
    let mut touched = Vec::new();
    let is_bash = dialect == Dialect::Bash;
    for (command, place) in line.commands.iter().zip(line.places(start)) {
        let moved = place.filter(|place| place.cwd != start.cwd);
        let files = if is_bash { files(command) } else { files_of_cmdlet(line, command) };
        for NamedFile { access, word, text, is_redirect } in files {
            let text = if is_bash { text } else { &text.replace('\\', "/") };
            let text = if word.is_some_and(|word| word.glob) { fixed_folder(text) } else { text };
            let Some(path) = moved.as_ref().unwrap_or(start).resolve(text) else { continue };
            let span = word.map_or(&command.span, |word| &word.span).clone();
            let is_unknown = is_bash && word.is_some_and(|word| word.unknown);
            let found = Touched { is_redirect, is_unknown, ..Touched::new(access, path, span) };
            if moved.is_some() {
                touched.extend(start.resolve(text).map(|path| found.alternative(path)));
            }
            touched.push(found);
        }
    }
    touched
}

/// A file or folder as a command names it.
pub(super) struct NamedFile<'a> {
    pub access: Access,
    /// It is None for the folder that a program takes when it is given none.
    pub word: Option<&'a Word>,
    pub text: &'a str,
    pub is_redirect: bool,
}

impl<'a> NamedFile<'a> {
    fn new(access: Access, word: &'a Word) -> NamedFile<'a> {
        NamedFile { access, word: Some(word), text: &word.text, is_redirect: false }
    }
}

/// Returns the files that a Bash command names, its redirections included.
pub(super) fn files(command: &Command) -> Vec<NamedFile<'_>> {
    let mut files = files_of_program(checked_words(command)).unwrap_or_default();
    files.extend(redirections(command));
    files
}

fn files_of_cmdlet<'a>(line: &Line, command: &'a Command) -> Vec<NamedFile<'a>> {
    let reads = Cmdlet::of(&command.words) == Cmdlet::Reads;
    let access = if reads { Access::Read } else { Access::Edit };
    let paths = cmdlets::paths(line, &command.words).into_iter();
    let named = paths.map(|(word, text)| NamedFile { text, ..NamedFile::new(access, word) });
    named.chain(redirections(command)).collect()
}

fn redirections(command: &Command) -> impl Iterator<Item = NamedFile<'_>> {
    command.redirects.iter().map(|redirect| {
        let access = if redirect.writes { Access::Edit } else { Access::Read };
        NamedFile { is_redirect: true, ..NamedFile::new(access, &redirect.target) }
    })
}

fn files_of_program(mut words: &[Word]) -> Option<Vec<NamedFile<'_>>> {
    // `git diff` and `git grep` are read as `diff` and `grep` are.
    if words.first()?.text == "git" {
        words = KnownProgram::named("git").after_options(&words[1..]);
        words.first().filter(|word| matches!(&*word.text, "diff" | "grep"))?;
    }
    let (name, arguments) = (&*words[0].text, &words[1..]);
    let program = KnownProgram::named(name);
    let (Role::Reads(kind) | Role::Writes(kind)) = program.role else { return None };
    let mut files: Vec<_> = match kind {
        Files::Found => searched_by_find(arguments),
        Files::AfterPattern => after_pattern(program, arguments),
        _ => program.operands(arguments).collect(),
    };
    files.retain(|word| !word.text.is_empty());
    if files.is_empty() {
        let text = default_folder(name, kind, arguments)?;
        return Some(vec![NamedFile {
            access: Access::Read,
            word: None,
            text,
            is_redirect: false,
        }]);
    }
    let (read, edited): (&[&Word], &[&Word]) = match program.role {
        Role::Writes(Files::AfterPattern) if !sed::only_prints(arguments) => (&files, &files),
        Role::Writes(Files::Copied) => (&files[..files.len() - 1], &files),
        Role::Writes(Files::Each) => (&[], &files),
        _ => (&files, &[]),
    };
    let read = read.iter().map(|word| NamedFile::new(Access::Read, word));
    Some(read.chain(edited.iter().map(|word| NamedFile::new(Access::Edit, word))).collect())
}

/// Returns the folder that a program takes when it is given none.
fn default_folder(name: &str, kind: Files, arguments: &[Word]) -> Option<&'static str> {
    let mut starts = arguments.iter().filter_map(|word| word.text.get(..2));
    match (name, kind) {
        ("cd", _) if arguments.is_empty() => Some("~"),
        ("grep", _) if starts.any(|start| start.eq_ignore_ascii_case("-r")) => Some("."),
        ("rg", _) | (_, Files::EachOrHere | Files::Found) => Some("."),
        _ => None,
    }
}

fn after_pattern<'a>(program: &KnownProgram, arguments: &'a [Word]) -> Vec<&'a Word> {
    let has_pattern = program.arguments(arguments).any(|argument| {
        matches!(argument, Argument::Option(name, Some(_)) if PATTERN_OPTIONS.contains(&name))
    });
    let operands = program.operands(arguments).filter(|word| !word.text.is_empty());
    operands.skip(usize::from(!has_pattern)).chain(values(arguments, &["-f", "--file"])).collect()
}

fn searched_by_find(arguments: &[Word]) -> Vec<&Word> {
    let rest = arguments.iter().skip_while(|word| matches!(&*word.text, "-H" | "-L" | "-P"));
    let folders = rest.take_while(|word| !word.text.starts_with(['-', '(', '!']));
    let others = values(arguments, &["-newer", "-samefile", "-path", "-wholename"]);
    folders.chain(others.filter(|word| word.text.starts_with(['/', '~']))).collect()
}

/// Returns the word after each of `options`.
fn values<'a>(arguments: &'a [Word], options: &[&str]) -> impl Iterator<Item = &'a Word> {
    arguments.windows(2).filter(|pair| options.contains(&&*pair[0].text)).map(|pair| &pair[1])
}
