//! The words of a plain line: quotes, escapes, `$NAME` and `$(…)`.

use super::Splitter;
use crate::shell::document::Literal;
use crate::shell::line::{Expansion, Quoting, ValueOrigin, Word, is_identifier, unescape};
use crate::shell::scanner::ends_word;

/// Substitutions nested deeper are left to the grammar.
const MAX_NESTING: usize = 4;

impl Splitter<'_> {
    /// Reads the word that starts here, which may be empty. It is `contained` in an assignment.
    pub(super) fn word(&mut self, contained: bool) -> Option<Word> {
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
                    let escaped = self.scanner.rest().chars().nth(1).filter(|&it| it != '\n')?;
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
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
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

/// The start of a text in double quotes, up to its end or to the first expansion in it.
fn literal_start(text: &str) -> &str {
    let is_escaped = |at: usize| text[..at].bytes().rev().take_while(|&it| it == b'\\').count() % 2;
    let mut ends = memchr::memchr3_iter(b'"', b'$', b'`', text.as_bytes());
    &text[..ends.find(|&at| is_escaped(at) == 0).unwrap_or(text.len())]
}
