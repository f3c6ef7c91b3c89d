//! What the two hand-written splitters share: a place in the source, and the line built so far.

use std::mem::{replace, take};

use super::line::{Command, Line, Redirect, Word, names_file};

#[derive(Default)]
pub(crate) struct Scanner<'a> {
    pub source: &'a str,
    pub at: usize,
    pub line: Line,
    pub command: Command,
    /// An operator still waits for its right side.
    pub dangling: bool,
    latest_cd: Option<usize>,
    is_substituted: bool,
}

/// The state of the command that holds a substitution.
pub(crate) struct Outer {
    command: Command,
    dangling: bool,
    latest_cd: Option<usize>,
    is_substituted: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(source: &'a str) -> Scanner<'a> {
        Scanner { source, ..Scanner::default() }
    }

    pub(crate) fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub(crate) fn skip(&mut self, skipped: impl Fn(char) -> bool) {
        self.at = self.source.len() - self.rest().trim_start_matches(skipped).len();
    }

    pub(crate) fn skip_blanks(&mut self) {
        self.skip(|c| c == ' ' || c == '\t');
    }

    /// Takes the text up to the next character that is special in either shell, and returns that.
    pub(crate) fn take_ordinary(&mut self, word: &mut Word) -> Option<char> {
        let rest = self.rest();
        let length = rest.bytes().position(is_special).unwrap_or(rest.len());
        word.text += &rest[..length];
        self.at += length;
        self.rest().chars().next()
    }

    /// Takes the quoted text that starts here. Returns it, and whether its quote was closed.
    pub(crate) fn take_quoted(&mut self, escape: u8) -> (&'a str, bool) {
        let (quote, inside) = (self.rest().as_bytes()[0], &self.rest()[1..]);
        let mut escaped = false;
        let end = inside.bytes().position(|byte| {
            let closes = !escaped && byte == quote;
            escaped = !escaped && quote == b'"' && byte == escape;
            closes
        });
        self.at += 1 + end.map_or(inside.len(), |end| end + 1);
        (&inside[..end.unwrap_or(inside.len())], end.is_some())
    }

    pub(crate) fn is_at_redirect(&self) -> bool {
        matches!(
            self.rest().as_bytes(),
            [b'<' | b'>', ..] | [b'0'..=b'9' | b'&', b'>', ..] | [b'0'..=b'9', b'<', ..]
        )
    }

    /// Takes the operator of the redirection that starts here, up to its target.
    pub(crate) fn take_redirect_operator(&mut self) -> &'static str {
        self.skip(|c| c.is_ascii_digit());
        let mut operators = ["&>>", "&>", ">>", ">&", ">"].into_iter();
        let operator = operators.find(|sign| self.rest().starts_with(sign)).unwrap_or("<");
        self.at += operator.len();
        self.skip_blanks();
        operator
    }

    pub(crate) fn add_redirect(&mut self, start: usize, operator: &str, target: Word) {
        if !target.span.is_empty() && names_file(operator, &target.text) {
            self.command.redirects.push(Redirect { writes: operator != "<", target });
        }
        self.line.asides.push(start..self.at);
    }

    /// Adds the command to the line, if it has anything in it.
    pub(crate) fn finish_command(&mut self) {
        if self.command.words.is_empty() && self.command.redirects.is_empty() {
            return;
        }
        let mut command = take(&mut self.command);
        if let (Some(first), Some(last)) = (command.words.first(), command.words.last()) {
            command.span = first.span.start..last.span.end;
        }
        command.substituted |= self.is_substituted;
        self.dangling = false;
        self.line.push(command, &mut self.latest_cd);
    }

    pub(crate) fn enter_substitution(&mut self) -> Outer {
        Outer {
            command: take(&mut self.command),
            dangling: take(&mut self.dangling),
            latest_cd: self.latest_cd,
            is_substituted: replace(&mut self.is_substituted, true),
        }
    }

    pub(crate) fn leave_substitution(&mut self, outer: Outer) {
        (self.command, self.dangling) = (outer.command, outer.dangling);
        (self.latest_cd, self.is_substituted) = (outer.latest_cd, outer.is_substituted);
    }

    /// Takes the operator that starts here, after the command before it was finished.
    pub(crate) fn take_operator(&mut self) {
        let operator = match self.rest().as_bytes() {
            [b'&', b'&', ..] | [b'|', b'|', ..] => &self.rest()[..2],
            _ => &self.rest()[..1],
        };
        self.at += operator.len();
        (self.command.piped, self.command.chained) = (operator == "|", operator == "&&");
        self.dangling = operator != ";";
    }

    pub(crate) fn only_assigns(&self) -> bool {
        !self.command.words.is_empty() && self.command.words.iter().all(Word::is_assignment)
    }

    pub(crate) fn into_line(self) -> Line {
        Line { source: self.source.to_owned(), ..self.line }
    }
}

pub(crate) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '|' | '&' | '<' | '>' | '(' | ')' | '{' | '}')
}

fn is_special(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b'!'..=b'$' | b'&'..=b'*' | b'{'..=b'}')
        || matches!(byte, b';' | b'<' | b'>' | b'?' | b'[' | b'\\' | b'`')
}
