//! Splits the Bash lines that are only lists and pipelines of simple commands, in a fiftieth of the
//! grammar's time. It gives up on any other syntax, and gives what the grammar would for the rest.
//!
//! Bash refuses a line with an open quote or a stray parenthesis, and the grammar recovers slowly
//! from those. Such a line is irregular, and is split as well as can be.

#[cfg(test)]
mod tests;

use super::document::{HereDocument, Literal};
use super::line::{Dialect, Expansion, Line, Quoting, ValueOrigin, Word, is_identifier, unescape};
use super::powershell;
use super::scanner::{Scanner, ends_word};
use super::variables::{SHELL_VARIABLES, Variables};
use crate::sorting::Sorting;

/// Substitutions nested deeper are left to the grammar.
const MAX_NESTING: usize = 4;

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
    line.asides.order_by_key(|aside| aside.start);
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
                scanner.skip(|c| c != '\n');
                scanner.line.asides.push(start..scanner.at);
            }
            [b'(', b')', ..] => return None,
            [paren @ (b'(' | b')'), ..] => {
                let is_after_name = scanner.source[..start].ends_with(char::is_alphanumeric);
                self.is_malformed |= *paren == b')' || is_after_name && !is_empty;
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
        let is_compound = is_first
            && (KEYWORDS.contains(&&*word.text) || word.glob || word.text.starts_with(['{', '}']));
        if word.span.is_empty() || is_compound { None } else { Some(word) }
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
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_+".contains(c))?;
        let (name, after) = rest.split_at(length);
        let is_assigned = after.starts_with('=')
            && is_identifier(name.trim_end_matches('+'))
            && (self.is_export() || words.iter().all(Word::is_assignment));
        is_assigned.then_some(name)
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
            command.chained = false;
            scanner.dangling = false;
        }
        scanner.finish_command();
        Some(())
    }
}

/// The words of a plain line: quotes, escapes, `$NAME` and `$(…)`.
impl Splitter<'_> {
    /// Reads the word that starts here, which may be empty. It is `contained` in an assignment.
    fn word(&mut self, contained: bool) -> Option<Word> {
        let (start, mut word) = (self.scanner.at, Word::default());
        let mut has_brace = false;
        while let Some(next) = self.scanner.take_ordinary(&mut word) {
            match next {
                '"' => self.string(contained, &mut word)?,
                '\'' => {
                    let (text, is_closed) = self.scanner.take_quoted(b'\\');
                    word.text += text;
                    self.is_malformed |= !is_closed;
                }
                '$' if self.scanner.rest()[1..].starts_with(['\'', '"']) => return None,
                '$' => {
                    let quoting = if contained { Quoting::Quoted } else { Quoting::Unquoted };
                    let is_known = self.expansion(quoting, &mut word)?;
                    self.scanner.line.unanalysable |= !is_known && !contained;
                }
                '\\' => {
                    let escaped = self.scanner.rest().chars().nth(1).filter(|&c| c != '\n')?;
                    self.scanner.line.unanalysable |= escaped == ' ';
                    self.scanner.at += 1;
                    self.take_literal(escaped, &mut word);
                }
                '*' | '?' | '[' | '!' | '#' | '{' | '}' => {
                    has_brace |= next == '{';
                    self.take_literal(next, &mut word);
                }
                _ if ends_word(next) => break,
                _ => return None,
            }
        }
        word.span = start..self.scanner.at;
        let written = &self.scanner.source[word.span.clone()];
        if has_brace && (written.contains(',') || written.contains("..")) {
            return None;
        }
        Some(word)
    }

    fn take_literal(&mut self, character: char, word: &mut Word) {
        word.glob |= matches!(character, '*' | '?' | '[');
        word.text.push(character);
        self.scanner.at += character.len_utf8();
    }

    /// Reads the text in double quotes that starts here.
    fn string(&mut self, contained: bool, word: &mut Word) -> Option<()> {
        self.scanner.at += 1;
        let (mut has_text, mut is_known) = (false, true);
        loop {
            let text = literal_start(self.scanner.rest());
            has_text |= !text.trim_ascii().is_empty();
            unescape(text, true, &mut word.text);
            self.scanner.at += text.len();
            match self.scanner.rest().bytes().next() {
                Some(b'"') => break self.scanner.at += 1,
                Some(b'$') => match Literal::at(self.scanner.source, self.scanner.at) {
                    Some(literal) => {
                        word.text += literal.text;
                        self.scanner.line.asides.push(literal.aside);
                        self.scanner.at = literal.end;
                    }
                    None => is_known &= self.expansion(Quoting::Quoted, word)?,
                },
                Some(_) => return None,
                None => break self.is_malformed = true,
            }
        }
        self.scanner.line.unanalysable |= !is_known && !contained && !has_text;
        Some(())
    }

    /// Reads what the `$` here starts, and returns whether its value is known.
    fn expansion(&mut self, quoting: Quoting, word: &mut Word) -> Option<bool> {
        let (start, rest) = (self.scanner.at, &self.scanner.rest()[1..]);
        let (name, length) = match rest.as_bytes() {
            [b'(', b'(', ..] | [b'[', ..] => return None,
            [b'(', ..] => return self.substitution(quoting, word).map(|()| false),
            [b'{', ..] => {
                let name = &rest[1..=rest.bytes().skip(1).take_while(is_in_name).count()];
                if !is_identifier(name) || !rest[1 + name.len()..].starts_with('}') {
                    return None;
                }
                (name, name.len() + 2)
            }
            [b'?' | b'$' | b'!' | b'#' | b'@' | b'*' | b'-', ..] => (&rest[..1], 1),
            _ => {
                let length = rest.bytes().take_while(is_in_name).count();
                (&rest[..length], length)
            }
        };
        self.scanner.at += 1 + length;
        if name.is_empty() {
            word.text.push('$');
            return Some(true);
        }
        let (span, origin) = (start..self.scanner.at, self.variables.origin(name));
        self.scanner.line.expansions.push(Expansion { span: span.clone(), origin, quoting });
        let is_known = self.variables.fill_in(name, word);
        if !is_known {
            word.append_unknown(&self.scanner.source[span]);
        }
        Some(is_known)
    }

    fn substitution(&mut self, quoting: Quoting, word: &mut Word) -> Option<()> {
        if self.nesting == MAX_NESTING {
            return None;
        }
        let (start, expansions) = (self.scanner.at, &mut self.scanner.line.expansions);
        let index = expansions.len();
        expansions.push(Expansion { span: start..start, origin: ValueOrigin::Output, quoting });
        self.scanner.at += "$(".len();
        let outer = self.scanner.enter_substitution();
        self.nesting += 1;
        self.commands()?;
        self.nesting -= 1;
        self.scanner.leave_substitution(outer);
        self.scanner.line.expansions[index].span.end = self.scanner.at;
        word.append_unknown(&self.scanner.source[start..self.scanner.at]);
        Some(())
    }
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn is_escaped(text: &str, at: usize) -> bool {
    text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

/// Returns the start of a text in double quotes, up to its end or to the first expansion in it.
fn literal_start(text: &str) -> &str {
    let mut ends = memchr::memchr3_iter(b'"', b'$', b'`', text.as_bytes());
    &text[..ends.find(|&at| !is_escaped(text, at)).unwrap_or(text.len())]
}
