//! Splits Bash lines made only of words, quotes, operators, redirections and quoted here-documents,
//! at a fraction of the grammar's cost. It gives up on any other syntax.

use super::document::{HereDocument, Literal};
use super::line::{Dialect, Line, Word, unescape};
use super::powershell;
use super::scanner::{Scanner, ends_word};

#[rustfmt::skip]
const KEYWORDS: [&str; 15] = [
    "if", "then", "else", "elif", "fi", "for", "select", "while", "until", "do", "done", "case",
    "esac", "function", "coproc",
];

/// Returns None for a line that needs Bash's grammar.
pub(crate) fn split(dialect: Dialect, source: &str) -> Option<Line> {
    match dialect {
        Dialect::Bash => split_bash(source),
        Dialect::PowerShell => Some(powershell::split(source)),
    }
}

fn split_bash(source: &str) -> Option<Line> {
    let mut scanner = Scanner::new(source);
    loop {
        scanner.skip_blanks();
        let is_empty = scanner.command.words.is_empty();
        match scanner.rest().as_bytes() {
            [] | [b'&' | b'|' | b';' | b'\n', ..] if scanner.only_assigns() => return None,
            [] => break,
            [b'&', b'&', ..] | [b'|' | b';', ..] if !is_empty => {
                scanner.finish_command();
                scanner.take_operator();
            }
            [b'\n', ..] => {
                scanner.at += 1;
                scanner.finish_command();
            }
            [b'<', b'<', ..] if !is_empty => {
                let HereDocument { opening_end, body, end } = HereDocument::at(source, scanner.at)?;
                scanner.line.asides.extend([scanner.at..opening_end, body.start..end]);
                scanner.command.input = Some(source[body].to_owned());
                scanner.at = end;
            }
            _ if scanner.is_at_redirect() => {
                let (start, operator) = (scanner.at, scanner.take_redirect_operator());
                let target = word(&mut scanner)?;
                scanner.add_redirect(start, operator, target);
            }
            _ => {
                let word = word(&mut scanner)?;
                if is_empty && (KEYWORDS.contains(&&*word.text) || word.glob) {
                    return None;
                }
                scanner.command.words.push(word);
            }
        }
    }
    scanner.finish_command();
    if scanner.dangling { None } else { Some(scanner.into_line()) }
}

/// Returns None unless a word starts here that has no escapes and no expansions.
fn word(scanner: &mut Scanner) -> Option<Word> {
    let (start, mut word) = (scanner.at, Word::default());
    while let Some(c) = scanner.take_ordinary(&mut word).filter(|&c| !ends_word(c)) {
        match c {
            '"' if let Some(literal) = Literal::at(scanner.source, scanner.at + 1) => {
                scanner.source[literal.end..].strip_prefix('"')?;
                word.text += literal.text;
                scanner.line.asides.push(literal.aside);
                scanner.at = literal.end + 1;
            }
            '\'' | '"' => match scanner.take_quoted(b'\\') {
                (text, true) if c == '\'' => word.text += text,
                (text, true) if !text.contains(['$', '`']) => unescape(text, true, &mut word.text),
                // Bash runs no line with an open quote, and the grammar recovers slowly from one.
                (text, false) => {
                    word.text += text;
                    scanner.line.mark_irregular();
                }
                _ => return None,
            },
            '*' | '?' | '[' => {
                word.glob = true;
                word.text.push(c);
                scanner.at += 1;
            }
            _ => return None,
        }
    }
    word.span = start..scanner.at;
    if word.span.is_empty() { None } else { Some(word) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::shell::bash;

    #[test]
    fn a_line_cut_inside_a_quote_keeps_its_commands() {
        let line = split(Dialect::Bash, "git add . && git commit -m \"Fix; the").unwrap();
        assert_eq!((line.commands.len(), line.unanalysable), (2, true));
        assert_eq!(line.commands[1].words[3].text, "Fix; the");
    }

    proptest! {
        #[test]
        fn agrees_with_the_grammar(
            commands in prop::collection::vec(
                concat!(
                    r#"(CI=1 )?(git|cd|rm)( (-f|src/\*\.o|'a; b'|"c \\"d"|x'y'z|é)){0,3}"#,
                    "( > out| 2>&1| 2>/dev/null| < in)?",
                ),
                1..4,
            ),
            operator in r"( && | \|\| |; | \| )",
        ) {
            let source = commands.join(&operator);
            prop_assert_eq!(split(Dialect::Bash, &source), Some(bash::parse(&source)));
        }

        #[test]
        fn agrees_on_here_documents(
            before in r"(cd a && |ls; )?git commit( -a| > out)?",
            body in r"([a-c][a-c '`$)]{0,6}\n){1,3}",
            after in r"(\nls)?",
        ) {
            for source in [
                format!("{before} <<'EOF'\n{body}EOF{after}"),
                format!("{before} -m \"$(cat <<'EOF'\n{body}EOF\n)\" && ls{after}"),
            ] {
                prop_assert_eq!(split(Dialect::Bash, &source), Some(bash::parse(&source)));
            }
        }

        #[test]
        fn powershell_always_splits(source in r#"[a-c2é $`'#"&|;<>(){}=\\\r\n]{0,24}"#) {
            prop_assert!(split(Dialect::PowerShell, &source).is_some());
        }
    }
}
