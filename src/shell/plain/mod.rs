//! Splits the Bash lines that are only lists and pipelines of simple commands, in a fiftieth of the
//! grammar's time. It gives up on any other syntax, and gives what the grammar would for the rest.
//!
//! Bash refuses a line with an open quote or a stray parenthesis, and the grammar recovers slowly
//! from those. Such a line is irregular, and is split as well as can be.

#[cfg(test)]
mod tests;
mod words;

use super::document::HereDocument;
use super::line::{Dialect, Line, Word, is_identifier};
use super::powershell;
use super::scanner::Scanner;
use super::variables::{SHELL_VARIABLES, Variables};

/// A command that starts with one of these is no simple one.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &["if", "then", "else", "elif", "fi", "for", "select", "while", "until",
    "do", "done", "case", "esac", "function", "coproc", "!", "declare", "typeset", "local",
    "readonly", "unset"];

/// Returns None for a line that needs Bash's grammar.
pub(crate) fn split(dialect: Dialect, source: &str) -> Option<Line> {
    match dialect {
        Dialect::Bash => split_bash(source),
        Dialect::PowerShell => Some(powershell::split(source)),
    }
}

fn split_bash(source: &str) -> Option<Line> {
    let mut splitter = Splitter { scanner: Scanner::new(source), ..Splitter::default() };
    splitter.commands()?;
    let mut line = splitter.scanner.into_line();
    if splitter.is_malformed {
        line.mark_irregular();
    }
    line.asides.sort_by_key(|aside| aside.start);
    Some(line)
}

#[derive(Default)]
struct Splitter<'a> {
    scanner: Scanner<'a>,
    variables: Variables<'a>,
    /// The name and value of the latest assignment, which lasts if no program follows it.
    assigned: Option<(&'a str, Word)>,
    nesting: usize,
    is_malformed: bool,
}

impl<'a> Splitter<'a> {
    /// Reads to the end of the line, or past that of the substitution.
    fn commands(&mut self) -> Option<()> {
        loop {
            self.scanner.skip_blanks();
            match self.scanner.rest().chars().next() {
                None => break self.is_malformed |= self.nesting > 0,
                Some(')') if self.nesting > 0 => break self.scanner.at += 1,
                Some(_) if self.token().is_some() => {}
                Some(_) if !self.is_malformed => return None,
                Some(_) => {
                    self.scanner.finish_command();
                    self.scanner.at += self.scanner.rest().chars().next().map_or(0, char::len_utf8);
                }
            }
        }
        self.finish_command()?;
        if self.scanner.dangling && !self.is_malformed { None } else { Some(()) }
    }

    fn token(&mut self) -> Option<()> {
        let scanner = &mut self.scanner;
        let (start, is_empty) = (scanner.at, scanner.command.words.is_empty());
        let is_after_name = || scanner.source[..start].ends_with(char::is_alphanumeric);
        match scanner.rest().as_bytes() {
            [b'&', b'&', ..] | [b'|' | b';', ..] if !is_empty => {
                self.finish_command()?;
                self.scanner.take_operator();
            }
            [b'\n', ..] => {
                scanner.at += 1;
                self.finish_command()?;
            }
            [b'\\', b'\n', ..] if scanner.source[..start].ends_with(' ') => scanner.at += 2,
            [b'#', ..] => {
                scanner.skip(|it| it != '\n');
                scanner.line.asides.push(start..scanner.at);
            }
            [b'(', b')', ..] => return None,
            [paren @ (b'(' | b')'), ..] => {
                self.is_malformed |= *paren == b')' || is_after_name() && !is_empty;
                return None;
            }
            [b'<', b'<', ..] if !is_empty => {
                let document = HereDocument::at(scanner.source, start)?;
                let HereDocument { opening_end, body, end, is_closed } = document;
                scanner.line.asides.extend([start..opening_end, body.start..end]);
                scanner.command.input = Some(scanner.source[body].to_owned());
                scanner.at = end;
                self.is_malformed |= !is_closed;
            }
            _ if scanner.is_at_redirect() => {
                let operator = scanner.take_redirect_operator();
                let target = self.word(false).filter(|word| !word.span.is_empty())?;
                self.scanner.add_redirect(start, operator, target);
            }
            _ => {
                let word = match self.assigned_name() {
                    Some(name) => self.assignment(name)?,
                    None => self.argument()?,
                };
                self.scanner.command.words.push(word);
            }
        }
        Some(())
    }

    fn argument(&mut self) -> Option<Word> {
        let is_first = self.scanner.command.words.is_empty();
        let word = self.word(false)?;
        let is_compound =
            || KEYWORDS.contains(&&*word.text) || word.glob || word.text.starts_with(['{', '}']);
        if word.span.is_empty() || is_first && is_compound() { None } else { Some(word) }
    }

    fn is_export(&self) -> bool {
        self.scanner.command.words.first().is_some_and(|word| word.text == "export")
    }

    /// The variable that is set here, if an assignment may stand here.
    fn assigned_name(&self) -> Option<&'a str> {
        let words = &self.scanner.command.words;
        if !words.last().is_none_or(Word::is_assignment) && !self.is_export() {
            return None;
        }
        let rest = self.scanner.rest();
        let length = rest.find(|it: char| !it.is_ascii_alphanumeric() && !"_+".contains(it))?;
        let (name, after) = rest.split_at(length);
        let is_leading = || self.is_export() || words.iter().all(Word::is_assignment);
        (after.starts_with('=') && is_identifier(name.trim_end_matches('+')) && is_leading())
            .then_some(name)
    }

    fn assignment(&mut self, name: &'a str) -> Option<Word> {
        let start = self.scanner.at;
        self.scanner.at += name.len() + 1;
        let value = self.word(true)?;
        let (span, text) = (start..self.scanner.at, [name, "=", &value.text].concat());
        let word = Word { span, text, unknown: value.unknown, glob: value.glob };
        if self.is_export() {
            self.scanner.line.unanalysable |= SHELL_VARIABLES.contains(&name);
            self.variables.set(name, &value);
        } else {
            self.assigned = Some((name, value));
        }
        Some(word)
    }

    fn finish_command(&mut self) -> Option<()> {
        let (scanner, assigned) = (&mut self.scanner, self.assigned.take());
        if scanner.only_assigns() && !self.is_malformed {
            let command = &mut scanner.command;
            let (name, value) = assigned?;
            let is_alone = command.words.len() == 1 && command.redirects.is_empty();
            if !is_alone || command.piped || SHELL_VARIABLES.contains(&name) {
                return None;
            }
            self.variables.set(name, &value);
            command.words.clear();
            scanner.dangling = false;
        }
        scanner.finish_command();
        Some(())
    }
}
