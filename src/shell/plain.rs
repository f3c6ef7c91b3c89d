//! Splits lines made only of words, quotes, operators and redirections, at a fraction of the grammar's cost.
//! It gives up on any other Bash syntax. PowerShell has no grammar here, so for it the splitter does its best.

use super::line::{Command, Dialect, Line, Redirect, Word, names_file, unescape};
use super::{among, powershell};

const BASH_KEYWORDS: &str =
    "if then else elif fi for select while until do done case esac function coproc";

pub fn split(dialect: Dialect, source: &str) -> Option<Line> {
    let mut splitter = Splitter {
        source,
        at: 0,
        bash: dialect == Dialect::Bash,
        line: Line::default(),
        command: Command::default(),
        latest_cd: None,
        dangling: false,
    };
    splitter.run()?;
    Some(Line { source: source.to_owned(), ..splitter.line })
}

struct Splitter<'a> {
    source: &'a str,
    at: usize,
    bash: bool,
    line: Line,
    command: Command,
    latest_cd: Option<usize>,
    /// An operator still waits for its right side.
    dangling: bool,
}

impl<'a> Splitter<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn skip(&mut self, skipped: impl Fn(char) -> bool) {
        self.at = self.source.len() - self.rest().trim_start_matches(skipped).len();
    }

    /// Gives up on a Bash line; marks a PowerShell line and goes on.
    fn too_hard(&mut self) -> Option<()> {
        self.line.unanalysable = true;
        (!self.bash).then_some(())
    }

    fn run(&mut self) -> Option<()> {
        loop {
            self.skip(|c| c == ' ' || c == '\t');
            match self.rest().as_bytes() {
                [] => break,
                [b'&', b'&', ..] | [b'|', b'|', ..] => self.operator(2, false)?,
                [b'|', ..] => self.operator(1, true)?,
                [b';', ..] => {
                    self.operator(1, false)?;
                    self.dangling = false;
                }
                [b'\n', ..] => self.separator()?,
                [b'<' | b'>', ..] | [b'0'..=b'9' | b'&', b'>', ..] | [b'0'..=b'9', b'<', ..] => {
                    self.redirect()?
                }
                [b'\r', ..] if !self.bash => self.separator()?,
                [b'#', ..] if !self.bash => {
                    let start = self.at;
                    self.skip(|c| c != '\n');
                    self.line.asides.push(start..self.at);
                }
                [b'&' | b'(' | b')' | b'{' | b'}', ..] => {
                    self.too_hard()?;
                    self.separator()?;
                }
                _ => self.argument()?,
            }
        }
        self.finish_command()?;
        if self.dangling { self.too_hard() } else { Some(()) }
    }

    fn separator(&mut self) -> Option<()> {
        self.at += 1;
        self.finish_command()
    }

    fn operator(&mut self, length: usize, pipe: bool) -> Option<()> {
        if self.command.words.is_empty() {
            self.too_hard()?;
        }
        self.finish_command()?;
        self.at += length;
        self.command.piped = pipe;
        self.dangling = true;
        Some(())
    }

    fn finish_command(&mut self) -> Option<()> {
        if self.command.words.is_empty() && self.command.redirects.is_empty() {
            return Some(());
        }
        let mut command = std::mem::take(&mut self.command);
        if !self.bash {
            powershell::tidy(&mut command.words);
        }
        if let (Some(first), Some(last)) = (command.words.first(), command.words.last()) {
            command.span = first.span.start..last.span.end;
        }
        self.dangling = false;
        let only_assigns =
            !command.words.is_empty() && command.words.iter().all(Word::is_assignment);
        self.line.push(command, &mut self.latest_cd);
        if only_assigns { self.too_hard() } else { Some(()) }
    }

    fn argument(&mut self) -> Option<()> {
        let word = self.word()?;
        if self.bash
            && self.command.words.is_empty()
            && (among(&word.text, BASH_KEYWORDS) || word.glob)
        {
            return None;
        }
        self.command.words.push(word);
        Some(())
    }

    fn redirect(&mut self) -> Option<()> {
        let start = self.at;
        self.skip(|c| c.is_ascii_digit());
        let operator = ["&>>", "&>", ">>", ">&", ">", "<"]
            .into_iter()
            .find(|op| self.rest().starts_with(op))?;
        self.at += operator.len();
        self.skip(|c| c == ' ' || c == '\t');
        let target = self.word()?;
        if target.span.is_empty() {
            self.too_hard()?;
        } else if names_file(operator, &target.text) {
            self.command.redirects.push(Redirect { writes: operator != "<", target });
        }
        self.line.asides.push(start..self.at);
        Some(())
    }

    fn word(&mut self) -> Option<Word> {
        let mut word = Word { span: self.at..self.at, ..Word::default() };
        loop {
            let rest = self.rest();
            let ordinary = rest.bytes().position(is_special).unwrap_or(rest.len());
            word.text += &rest[..ordinary];
            self.at += ordinary;
            let Some(c) = self.rest().chars().next() else { break };
            match c {
                ' ' | '\t' | '\n' | ';' | '|' | '&' | '<' | '>' | '(' | ')' | '{' | '}' => break,
                '\r' if !self.bash => break,
                '\'' | '"' => {
                    self.quoted(c, &mut word)?;
                    continue;
                }
                '*' | '?' | '[' => word.glob = true,
                _ if self.bash => return None,
                '`' => {
                    let escaped = self.rest()[1..].chars().next();
                    self.at += 1 + escaped.map_or(0, char::len_utf8);
                    word.text.extend(escaped.filter(|c| !matches!(c, '\r' | '\n')));
                    continue;
                }
                _ => {}
            }
            word.text.push(c);
            self.at += 1;
        }
        word.span.end = self.at;
        if !self.bash
            && self.source[word.span.clone()].contains('$')
            && !self.source[word.span.start..].starts_with('\'')
        {
            powershell::expand(&mut word);
            self.line.unanalysable |= word.unknown;
        }
        Some(word)
    }

    fn quoted(&mut self, quote: char, word: &mut Word) -> Option<()> {
        let inside = &self.rest()[1..];
        let escape = (quote == '"').then_some(if self.bash { b'\\' } else { b'`' });
        let mut escaped = false;
        let end = inside.bytes().position(|byte| {
            let closes = !escaped && char::from(byte) == quote;
            escaped = !escaped && Some(byte) == escape;
            closes
        });
        let text = &inside[..end.unwrap_or(inside.len())];
        let interpreted = self.bash && quote == '"';
        if end.is_none() || interpreted && text.contains(['$', '`']) {
            self.too_hard()?;
        }
        if interpreted {
            unescape(text, true, &mut word.text);
        } else {
            word.text += text;
        }
        self.at += 1 + end.map_or(inside.len(), |end| end + 1);
        Some(())
    }
}

fn is_special(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b'!'..=b'$' | b'&'..=b'*' | b';' | b'<' | b'>' | b'?' | b'[' | b'\\' | b'`' | b'{'..=b'}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::shell::bash;

    proptest! {
        #[test]
        fn agrees_with_the_grammar(
            commands in prop::collection::vec(
                r#"(CI=1 )?(git|cd|rm)( (-f|src/\*\.o|'a; b'|"c \\"d"|x'y'z|é)){0,3}( > out| 2>&1| 2>/dev/null| < in)?"#,
                1..4,
            ),
            operator in r"( && | \|\| |; | \| )",
        ) {
            let source = commands.join(&operator);
            prop_assert_eq!(split(Dialect::Bash, &source), Some(bash::parse(&source)));
        }

        #[test]
        fn powershell_always_splits(source in r#"[a-c2é $`'#"&|;<>(){}=\\\r\n]{0,24}"#) {
            prop_assert!(split(Dialect::PowerShell, &source).is_some());
        }
    }
}
