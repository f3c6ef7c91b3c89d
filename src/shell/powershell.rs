//! Splits a PowerShell line as well as can be done without a grammar. PowerShell ignores case, and
//! most cmdlets have aliases.

use std::ops::Range;

use super::line::{Line, Word, is_identifier};
use super::scanner::{Scanner, ends_word};

const ALIASES: &[(&str, &[&str])] = &[
    ("Add-Content", &["ac"]),
    ("Clear-Content", &["clc"]),
    ("Copy-Item", &["copy", "cp", "cpi"]),
    ("ForEach-Object", &["%", "foreach"]),
    ("Format-List", &["fl"]),
    ("Format-Table", &["ft"]),
    ("Get-ChildItem", &["dir", "gci", "ls"]),
    ("Get-Content", &["cat", "gc", "type"]),
    ("Get-Item", &["gi"]),
    ("Get-Location", &["gl", "pwd"]),
    ("Get-Process", &["gps", "ps"]),
    ("Invoke-Expression", &["iex"]),
    ("Invoke-RestMethod", &["irm"]),
    ("Invoke-WebRequest", &["iwr"]),
    ("Measure-Object", &["measure"]),
    ("Move-Item", &["mi", "move", "mv"]),
    ("New-Item", &["md", "mkdir", "ni"]),
    ("Push-Location", &["pushd"]),
    ("Remove-Item", &["del", "erase", "rd", "ri", "rm", "rmdir"]),
    ("Rename-Item", &["ren", "rni"]),
    ("Select-Object", &["select"]),
    ("Select-String", &["sls"]),
    ("Set-Location", &["cd", "chdir", "sl"]),
    ("Start-Process", &["saps", "start"]),
    ("Stop-Process", &["kill", "spps"]),
    ("Where-Object", &["?"]),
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

/// Returns a line or a rule's pattern in lower case, with its first word made canonical.
pub(crate) fn with_canonical_program(text: &str) -> String {
    let (program, rest) = text.split_at(text.find([' ', ':']).unwrap_or(text.len()));
    canonical(program) + &rest.to_lowercase()
}

/// A canonical name as people write it: `remove-item` is `Remove-Item`.
pub(crate) fn display(canonical: &str) -> Option<&'static str> {
    ALIASES.iter().map(|(cmdlet, _)| *cmdlet).find(|cmdlet| cmdlet.eq_ignore_ascii_case(canonical))
}

/// Any syntax but words, `;`, `|` and redirections makes the line irregular. The commands inside
/// its brackets, blocks and strings are found all the same.
pub(super) fn split(source: &str) -> Line {
    let mut scanner = Scanner::new(source);
    statements(&mut scanner);
    if scanner.dangling {
        scanner.line.mark_irregular();
    }
    scanner.into_line()
}

fn statements(scanner: &mut Scanner) {
    loop {
        scanner.skip_blanks();
        let start = scanner.at;
        match scanner.rest().as_bytes() {
            [] => break,
            operator @ ([b'&', b'&', ..] | [b'|' | b';', ..]) => {
                scanner.line.irregular |= matches!(operator, [b'&', ..] | [b'|', b'|', ..]);
                scanner.line.unanalysable |= scanner.command.words.is_empty();
                finish_command(scanner);
                scanner.take_operator();
            }
            comment @ ([b'#', ..] | [b'<', b'#', ..]) => {
                let rest = scanner.rest();
                let end = match comment[0] {
                    b'#' => rest.find('\n'),
                    _ => rest.find("#>").map(|at| at + "#>".len()),
                };
                scanner.at += end.unwrap_or(rest.len());
                scanner.line.asides.push(start..scanner.at);
            }
            rest if scanner.is_at_redirect() || rest.starts_with(b"*>") => {
                scanner.skip(|c| c == '*');
                let (operator, target) = (scanner.take_redirect_operator(), word(scanner));
                scanner.line.unanalysable |= target.span.is_empty();
                scanner.add_redirect(start, operator, target);
            }
            [byte @ (b'\n' | b'\r' | b'&' | b'(' | b')' | b'{' | b'}'), ..] => {
                if !byte.is_ascii_whitespace() {
                    scanner.line.mark_irregular();
                }
                scanner.at += 1;
                finish_command(scanner);
            }
            _ => {
                let word = word(scanner);
                scanner.command.words.push(word);
            }
        }
    }
    finish_command(scanner);
}

fn finish_command(scanner: &mut Scanner) {
    let words = &mut scanner.command.words;
    words.retain(|word| !word.text.is_empty());
    scanner.line.unanalysable |=
        words.first().is_some_and(|word| word.text.eq_ignore_ascii_case("return"));
    if scanner.line.unanalysable {
        // Setting an environment variable changes what later commands do.
        scanner.line.irregular |= words.first().is_some_and(|first| {
            first.text.to_lowercase().starts_with("$env:")
                && (words.len() > 1 || first.text.contains('='))
        });
        drop_receiver(words, scanner.source);
    }
    if let Some(program) = words.first_mut() {
        scanner.line.irregular |= reads_member_of_literal(&scanner.source[program.span.clone()]);
        program.text = canonical(&program.text);
    }
    scanner.line.unanalysable |= scanner.only_assigns();
    scanner.finish_command();
}

/// `[Guid]::Empty` and `'a'.Length` do. As an argument, such a word is only text.
fn reads_member_of_literal(written: &str) -> bool {
    written.starts_with('[') && written.contains("]::")
        || written.starts_with(['\'', '"']) && !written.ends_with(['\'', '"'])
}

/// Whether a word, as it is written, holds a variable or a subexpression.
pub(crate) fn is_expanded(written: &str) -> bool {
    !written.trim_start_matches('@').starts_with('\'') && written.replace("`$", "").contains('$')
}

/// Drops what takes a command's output: `return`, `$name =` or `$name=`.
fn drop_receiver(words: &mut Vec<Word>, source: &str) {
    match &mut words[..] {
        [_, sign, ..] if matches!(&*sign.text, "=" | "+=") => drop(words.drain(..2)),
        [first, ..] if first.text.eq_ignore_ascii_case("return") => drop(words.remove(0)),
        [first, ..] if first.text.starts_with('$') => {
            let (_, program) = source[first.span.clone()].split_once('=').unwrap_or_default();
            if program.starts_with(char::is_alphabetic) {
                let span = first.span.end - program.len()..first.span.end;
                *first = Word { span, text: program.to_owned(), ..Word::default() };
            }
        }
        _ => {}
    }
}

fn word(scanner: &mut Scanner) -> Word {
    let (start, mut word) = (scanner.at, Word::default());
    while let Some(c) = scanner.take_ordinary(&mut word).filter(|&c| !ends_word(c) && c != '\r') {
        match c {
            '\'' | '"' => string(scanner, c, &mut word),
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
    // `@name` spreads a variable's values over the arguments, and `--%` ends the parsing of them.
    let is_spread = written.strip_prefix('@').is_some_and(is_identifier);
    scanner.line.irregular |= is_spread || written == "--%";
    // `$name.Member` reads a member.
    let (variable, _) = written.split_once('.').unwrap_or_default();
    scanner.line.irregular |= variable.strip_prefix('$').is_some_and(is_identifier);
    if is_expanded(written) {
        expand(&mut word);
        scanner.line.unanalysable |= word.unknown;
    }
    word
}

/// Reads the string or here-string that starts here, and the commands in its `$(…)`.
fn string(scanner: &mut Scanner, quote: char, word: &mut Word) {
    let (start, inside) = (scanner.at + 1, &scanner.rest()[1..]);
    let (text, is_closed) = if word.text == "@" && inside.starts_with(['\r', '\n']) {
        let end = inside.find(&format!("\n{quote}@"));
        scanner.at = end.map_or(scanner.source.len(), |end| start + end + "\n'@".len());
        word.text.clear();
        (&inside[..end.unwrap_or(inside.len())], end.is_some())
    } else {
        scanner.take_quoted(b'`')
    };
    word.text += text;
    if !is_closed {
        scanner.line.mark_irregular();
    } else if quote == '"' && text.replace("`$", "").contains('$') {
        scanner.line.irregular = true;
        subexpressions(scanner, start..start + text.len());
    }
}

fn subexpressions(scanner: &mut Scanner, string: Range<usize>) {
    let (source, after_string) = (scanner.source, scanner.at);
    let mut from = string.start;
    while let Some(found) = source[from..string.end].find("$(") {
        let (start, mut depth) = (from + found + "$(".len(), 1);
        let length = source[start..string.end].bytes().position(|byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        });
        from = length.map_or(string.end, |length| start + length);
        (scanner.source, scanner.at) = (&source[..from], start);
        let outer = scanner.enter_substitution();
        statements(scanner);
        scanner.leave_substitution(outer);
    }
    (scanner.source, scanner.at) = (source, after_string);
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
