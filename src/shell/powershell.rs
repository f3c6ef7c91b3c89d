//! Splits a PowerShell line as well as can be done without a grammar. PowerShell ignores case, and
//! most cmdlets have aliases.

use super::line::{Line, Word};
use super::scanner::{Scanner, ends_word};

const ALIASES: [(&str, &[&str]); 22] = [
    ("Add-Content", &["ac"]),
    ("Clear-Content", &["clc"]),
    ("Copy-Item", &["copy", "cp", "cpi"]),
    ("ForEach-Object", &["%", "foreach"]),
    ("Get-ChildItem", &["dir", "gci", "ls"]),
    ("Get-Content", &["cat", "gc", "type"]),
    ("Get-Item", &["gi"]),
    ("Get-Location", &["gl", "pwd"]),
    ("Get-Process", &["gps", "ps"]),
    ("Invoke-Expression", &["iex"]),
    ("Invoke-RestMethod", &["irm"]),
    ("Invoke-WebRequest", &["iwr"]),
    ("Move-Item", &["mi", "move", "mv"]),
    ("New-Item", &["ni"]),
    ("Push-Location", &["pushd"]),
    ("Remove-Item", &["del", "erase", "rd", "ri", "rm", "rmdir"]),
    ("Select-Object", &["select"]),
    ("Select-String", &["sls"]),
    ("Set-Location", &["cd", "chdir", "sl"]),
    ("Start-Process", &["saps", "start"]),
    ("Stop-Process", &["kill", "spps"]),
    ("Write-Output", &["echo", "write"]),
];

/// The one spelling of a program or cmdlet: in lower case, without `.exe`, and with its alias
/// resolved.
pub(crate) fn canonical(program: &str) -> String {
    let lower = program.to_lowercase();
    match ALIASES.iter().find(|(_, aliases)| aliases.contains(&&*lower)) {
        Some((cmdlet, _)) => cmdlet.to_lowercase(),
        None => lower.strip_suffix(".exe").unwrap_or(&lower).to_owned(),
    }
}

/// A canonical name as people write it: `remove-item` is `Remove-Item`.
pub(crate) fn display(canonical: &str) -> Option<&'static str> {
    ALIASES.iter().map(|(cmdlet, _)| *cmdlet).find(|cmdlet| cmdlet.eq_ignore_ascii_case(canonical))
}

/// Syntax beyond words, operators and redirections makes the line unanalysable, and is passed over.
pub(super) fn split(source: &str) -> Line {
    let mut scanner = Scanner::new(source);
    loop {
        scanner.skip_blanks();
        match scanner.rest().as_bytes() {
            [] => break,
            [b'&', b'&', ..] | [b'|' | b';', ..] => {
                scanner.line.unanalysable |= scanner.command.words.is_empty();
                finish_command(&mut scanner);
                scanner.take_operator();
            }
            _ if scanner.is_at_redirect() => {
                let (start, operator) = (scanner.at, scanner.take_redirect_operator());
                let target = word(&mut scanner);
                scanner.line.unanalysable |= target.span.is_empty();
                scanner.add_redirect(start, operator, target);
            }
            [b'#', ..] => {
                let start = scanner.at;
                scanner.skip(|c| c != '\n');
                scanner.line.asides.push(start..scanner.at);
            }
            [byte @ (b'\n' | b'\r' | b'&' | b'(' | b')' | b'{' | b'}'), ..] => {
                scanner.line.unanalysable |= !byte.is_ascii_whitespace();
                scanner.at += 1;
                finish_command(&mut scanner);
            }
            _ => {
                let word = word(&mut scanner);
                scanner.command.words.push(word);
            }
        }
    }
    finish_command(&mut scanner);
    scanner.line.unanalysable |= scanner.dangling;
    scanner.into_line()
}

fn finish_command(scanner: &mut Scanner) {
    tidy(&mut scanner.command.words);
    scanner.line.unanalysable |= scanner.only_assigns();
    scanner.finish_command();
}

fn word(scanner: &mut Scanner) -> Word {
    let (start, mut word) = (scanner.at, Word::default());
    while let Some(c) = scanner.take_ordinary(&mut word).filter(|&c| !ends_word(c) && c != '\r') {
        match c {
            '\'' | '"' => {
                let (text, is_closed) = scanner.take_quoted(b'`');
                scanner.line.unanalysable |= !is_closed;
                word.text += text;
            }
            '`' => {
                let escaped = scanner.rest()[1..].chars().next();
                scanner.at += 1 + escaped.map_or(0, char::len_utf8);
                word.text.extend(escaped.filter(|c| !matches!(c, '\r' | '\n')));
            }
            _ => {
                word.glob |= matches!(c, '*' | '?' | '[');
                word.text.push(c);
                scanner.at += 1;
            }
        }
    }
    word.span = start..scanner.at;
    let written = &scanner.source[word.span.clone()];
    if written.contains('$') && !written.starts_with('\'') {
        expand(&mut word);
        scanner.line.unanalysable |= word.unknown;
    }
    word
}

/// Drops a leading `$name =` and what line continuations leave, and makes the program's name
/// canonical.
fn tidy(words: &mut Vec<Word>) {
    words.retain(|word| !word.text.is_empty());
    if matches!(&words[..], [name, equals, ..] if name.text.starts_with('$') && equals.text == "=")
    {
        words.drain(..2);
    }
    if let Some(program) = words.first_mut() {
        program.text = canonical(&program.text);
    }
}

/// Of the variables in a word, only the home folder and the constants are known.
fn expand(word: &mut Word) {
    for home in ["$env:userprofile", "$home"] {
        if word.text.get(..home.len()).is_some_and(|start| start.eq_ignore_ascii_case(home)) {
            word.text.replace_range(..home.len(), "~");
        }
    }
    let constant =
        ["$true", "$false", "$null"].iter().any(|constant| word.text.ends_with(constant));
    word.unknown = word.text.contains('$') && !constant;
}
