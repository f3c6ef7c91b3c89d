//! The paths of a call that the client holds against path rules and working directories.
//! It knows fewer programs than `effect` does, and is wary of more.

use std::ops::Range;

use super::request::Request;
use super::rule::Access;
use super::sed;
use crate::effect::client::{self, is_harmless_wrapper, peel_while};
use crate::effect::{Meaning, Operands, Program};
use crate::path::Place;
use crate::shell::line::{Command, Line, Word};
use crate::tool::ToolKind;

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

pub(crate) fn touched(request: &Request) -> Vec<Touched> {
    let mut touched = match request.line() {
        Some(_) if request.is_too_complex() => Vec::new(),
        Some(line) => in_line(line, &request.place),
        None => of_file_tool(request).unwrap_or_default(),
    };
    let other_names = touched.iter().filter_map(|touched| {
        Some(touched.alternative(other_name_on_macos(&touched.path, &request.place)?))
    });
    touched.append(&mut other_names.collect());
    touched
}

/// On macOS, `/etc`, `/tmp` and `/var` are links into `/private`.
fn is_linked(path: &str) -> bool {
    path.starts_with('/') && matches!(path.split('/').nth(1), Some("etc" | "tmp" | "var"))
}

pub(crate) fn without_private(path: &str) -> &str {
    path.strip_prefix("/private").filter(|rest| is_linked(rest)).unwrap_or(path)
}

pub(crate) fn other_name_on_macos(path: &str, place: &Place) -> Option<String> {
    match without_private(path) {
        short if short != path => Some(short.to_owned()),
        _ if place.home.starts_with("/Users/") && is_linked(path) => {
            Some(format!("/private{path}"))
        }
        _ => None,
    }
}

fn of_file_tool(request: &Request) -> Option<Vec<Touched>> {
    let given = request.call.text(request.tool.subject_key?);
    let (access, path) = match request.tool.kind {
        ToolKind::Read => (Access::Read, given?),
        ToolKind::Search | ToolKind::List => (Access::Read, given.unwrap_or(".")),
        ToolKind::Edit => (Access::Edit, given?),
        _ => return None,
    };
    let named = request.place.enter(path)?;
    let mut paths = vec![named.cwd.to_string()];
    if request.tool.name == "Glob"
        && let Some(folder) = request.call.text("pattern").map(fixed_folder)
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

/// Returns the words whose paths are checked. `sudo` and `xargs` hide them.
pub(crate) fn checked_words(command: &Command) -> &[Word] {
    peel_while(&command.words, |program| program == "env" || is_harmless_wrapper(program))
}

/// Returns the program that `checked_words` starts with.
pub(crate) fn program(command: &Command) -> &str {
    checked_words(command).first().map_or("", |word| &word.text)
}

fn in_line(line: &Line, start: &Place) -> Vec<Touched> {
    let mut touched = Vec::new();
    for (command, place) in line.commands.iter().zip(line.places(start)) {
        let moved = place.filter(|place| place.cwd != start.cwd);
        for CheckedOperand { access, word, is_redirect } in operands(command) {
            let text = match word {
                Some(word) if word.glob => fixed_folder(&word.text),
                Some(word) => &word.text,
                None if command.changes_directory() => "~",
                None => ".",
            };
            let Some(path) = moved.as_ref().unwrap_or(start).resolve(text) else { continue };
            let span = word.map_or(&command.span, |word| &word.span).clone();
            let is_unknown = word.is_some_and(|word| word.unknown);
            let found = Touched { is_redirect, is_unknown, ..Touched::new(access, path, span) };
            if moved.is_some() {
                touched.extend(start.resolve(text).map(|path| found.alternative(path)));
            }
            touched.push(found);
        }
    }
    touched
}

pub(crate) struct CheckedOperand<'a> {
    pub access: Access,
    /// It is None for the folder that a program takes when it is given none.
    pub word: Option<&'a Word>,
    pub is_redirect: bool,
}

/// Returns the files that a command names, its redirections included.
pub(crate) fn operands(command: &Command) -> Vec<CheckedOperand<'_>> {
    let named = named_files(checked_words(command)).unwrap_or_default().into_iter();
    let named = named.map(|(access, word)| CheckedOperand { access, word, is_redirect: false });
    let redirected = command.redirects.iter().map(|to| CheckedOperand {
        access: if to.writes { Access::Edit } else { Access::Read },
        word: Some(&to.target),
        is_redirect: true,
    });
    named.chain(redirected).collect()
}

fn named_files(words: &[Word]) -> Option<Vec<(Access, Option<&Word>)>> {
    let (name, arguments) = match words {
        [git, rest @ ..] if git.text == "git" => {
            let name = *operands_of(client::row("git"), rest).first()?;
            if !matches!(&*name.text, "diff" | "grep") {
                return None;
            }
            (&*name.text, &rest[1 + rest.iter().position(|word| word.span == name.span)?..])
        }
        [program, rest @ ..] => (&*program.text, rest),
        [] => return None,
    };
    let program = client::row(name);
    if !program.client.checks_paths() {
        return None;
    }
    let mut files = match program.operands {
        Operands::Find => searched_by_find(arguments),
        _ => operands_of(program, arguments),
    };
    if matches!(program.operands, Operands::AfterFirst(_)) {
        let path_first = arguments.first().is_some_and(|it| it.text.eq_ignore_ascii_case("-path"));
        if !files.is_empty() && !has_pattern_option(program, arguments) && !path_first {
            files.remove(0);
        }
        files.extend(values(arguments, &["-f", "--file"]));
    }
    let is_recursive = |word: &Word| word.text.starts_with("-r") || word.text.starts_with("-R");
    let takes_folder = matches!(program.operands, Operands::EachOrHere(_) | Operands::Find)
        || program.recursive && !program.client.writes()
        || name == "cd" && arguments.is_empty()
        || name == "grep" && arguments.iter().any(is_recursive);
    let (read, edited): (&[&Word], &[&Word]) = match program.operands {
        _ if files.is_empty() && takes_folder => return Some(vec![(Access::Read, None)]),
        _ if !program.client.writes() || name == "sed" && sed::only_prints(arguments) => {
            (&files, &[])
        }
        Operands::AfterFirst(_) => (&files, &files),
        Operands::First(_) => (&[], files.get(..1)?),
        Operands::Copy | Operands::Move => (files.split_last()?.1, &files),
        _ => (&[], &files),
    };
    let read = read.iter().map(|word| (Access::Read, Some(*word)));
    Some(read.chain(edited.iter().map(|word| (Access::Edit, Some(*word)))).collect())
}

/// Whether an option gives the pattern or script, which is otherwise the first operand.
fn has_pattern_option(program: &Program, arguments: &[Word]) -> bool {
    let gives_pattern = |meaning| matches!(meaning, Meaning::Pattern | Meaning::PatternFile);
    let flags = program.options.iter().filter(|flag| gives_pattern(flag.meaning));
    flags.flat_map(|flag| flag.spellings).any(|option| {
        arguments.iter().any(|word| {
            word.text == *option || option.len() > 2 && word.text.eq_ignore_ascii_case(option)
        })
    })
}

fn operands_of<'a>(program: &Program, arguments: &'a [Word]) -> Vec<&'a Word> {
    without_options(arguments, |option| program.takes_value(option))
}

fn searched_by_find(arguments: &[Word]) -> Vec<&Word> {
    let rest = arguments.iter().skip_while(|word| matches!(&*word.text, "-H" | "-L" | "-P"));
    let mut folders: Vec<_> = rest.take_while(|it| !it.text.starts_with(['-', '(', '!'])).collect();
    let others = values(arguments, &["-newer", "-samefile", "-path", "-wholename"]);
    folders.extend(others.filter(|word| word.text.starts_with(['/', '~'])));
    folders
}

/// Returns the arguments that are neither options nor the their values.
pub(crate) fn without_options(
    arguments: &[Word],
    takes_value: impl Fn(&str) -> bool,
) -> Vec<&Word> {
    let (mut operands, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next() {
        let text = &*word.text;
        match text {
            "" => {}
            "--" => operands.extend(words.by_ref()),
            _ if !text.starts_with('-') => operands.push(word),
            _ if takes_value(text) => drop(words.next()),
            _ => {}
        }
    }
    operands
}

/// Returns the word after each of `options`.
fn values<'a>(arguments: &'a [Word], options: &[&str]) -> impl Iterator<Item = &'a Word> {
    arguments.windows(2).filter(|pair| options.contains(&&*pair[0].text)).map(|pair| &pair[1])
}
