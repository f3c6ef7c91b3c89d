//! Bash lines and commands of which the client says that they cannot be checked before they run.

use super::decision::Need;
use super::programs::{checked_arguments, checked_operands, checked_words, program};
use super::rule::Access;
use super::tables::names::{EVALUATORS, FIND_ACTIONS, KNOWN_VARIABLES};
use super::touched::{NamedFile, files};
use crate::shell::line::{Command, Expansion, Line, Quoting, ValueOrigin, Word};

/// Says what the client cannot do with a part of a Bash line.
pub(super) fn trouble(line: &Line, need: &Need) -> String {
    let expansion = line.expansions.iter().find(|expansion| is_unknowable(line, expansion));
    let trouble = match (need, expansion.or(line.expansions.first())) {
        (Need::Command(need), _) if hides_its_meaning(need.command()) => {
            "tell what it may run or read"
        }
        (Need::Command(need), _) if hides_its_files(need.command()) => {
            "tell which files it takes, given a glob, a variable or an option"
        }
        (Need::Command(_), _) => "follow this cd through the rest of the line",
        _ if line.forks => "follow a subshell or a background job",
        (_, Some(expansion)) if !line.irregular => {
            return format!("vouch for {}", text(line, expansion));
        }
        _ => "follow some of its syntax, such as braces, escapes or a here-document",
    };
    trouble.to_owned()
}

/// Whether the client gives up on the line's syntax.
pub(super) fn is_too_complex(line: &Line) -> bool {
    line.irregular
        || reads_differently_in_zsh(&line.source)
        || has_quote_after_brace(&line.source)
        || line.expansions.iter().any(|expansion| is_unknowable(line, expansion))
        || line.commands.iter().any(|command| is_unclear(line, command))
}

fn is_unclear(line: &Line, command: &Command) -> bool {
    let pairs = command.words.windows(2);
    let mut gaps = pairs.filter_map(|pair| line.source.get(pair[0].span.end..pair[1].span.start));
    command.piped && command.substituted
        || redirects_before_document(line, command)
        || command.redirects.iter().any(|redirect| redirect.target.unknown)
        || gaps.any(|gap| gap.contains(['<', '>']))
        || !line.expansions.is_empty()
            && command.words.iter().any(|word| has_unclear_expansion(line, word))
}

/// The client's parser stumbles on `a && b > file <<'END'`.
fn redirects_before_document(line: &Line, command: &Command) -> bool {
    let Some((before, _)) = line.source.split_at_checked(command.span.start) else { return false };
    let after = line.source.get(command.span.end..).unwrap_or_default();
    command.input.is_some()
        && before.trim_end().ends_with(['&', '|'])
        && !command.piped
        && after.split_once("<<").is_some_and(|(between, _)| between.contains('>'))
}

/// Whether a variable is used whose value the client will not vouch for, though it knows it.
pub(super) fn uses_unchecked_variable(line: &Line) -> bool {
    line.expansions.iter().any(|expansion| {
        expansion.origin == ValueOrigin::Assignment
            || expansion.quoting == Quoting::Unquoted && text(line, expansion) == "$PWD"
    })
}

fn text<'a>(line: &'a Line, expansion: &Expansion) -> &'a str {
    line.slice(expansion.span.clone())
}

fn is_unknowable(line: &Line, expansion: &Expansion) -> bool {
    let text = text(line, expansion);
    let name = text.trim_start_matches('$');
    match expansion.origin {
        _ if text.starts_with("${") => true,
        ValueOrigin::Arithmetic => name.contains(|c: char| c.is_alphabetic() || c == '$'),
        ValueOrigin::Environment => name != "HOME" && !KNOWN_VARIABLES.contains(&&text[1..]),
        ValueOrigin::Output | ValueOrigin::Assignment => false,
    }
}

/// An unknown value may only stand in quotes, beside text that keeps the word from being an option
/// or a name of any kind.
fn has_unclear_expansion(line: &Line, word: &Word) -> bool {
    let first = line.expansions.partition_point(|found| found.span.start < word.span.start);
    let inside =
        line.expansions[first..].iter().take_while(|found| found.span.start < word.span.end);
    let (mut literal, mut from, mut has_unknown) = (String::new(), word.span.start, false);
    for expansion in inside {
        let is_known =
            matches!(expansion.origin, ValueOrigin::Arithmetic | ValueOrigin::Assignment)
                || text(line, expansion) == "$HOME";
        if is_known || expansion.span.start < from {
            continue;
        }
        if expansion.quoting == Quoting::Unquoted && text(line, expansion) != "$PWD" {
            return true;
        }
        literal += line.slice(from..expansion.span.start);
        (from, has_unknown) = (expansion.span.end, true);
    }
    literal += line.slice(from..word.span.end);
    let literal = literal.replace('"', "");
    let is_name = literal.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    has_unknown && (is_name || literal.trim().is_empty() || literal.starts_with('-'))
}

/// The client looks for these in the raw text, quotes and here-documents included.
fn reads_differently_in_zsh(source: &str) -> bool {
    let bytes = source.as_bytes();
    memchr::memchr3_iter(b'\\', b'=', b'~', bytes).any(|at| {
        let before = if at == 0 { b' ' } else { bytes[at - 1] };
        match &bytes[at..] {
            [b'\\', b' ' | b'\t', ..] | [b'~', b'[', ..] => true,
            [b'\\', b'\n', ..] => !b" \t\n\\".contains(&before),
            [b'=', next, ..] => {
                b" \t\n;&|".contains(&before) && (next.is_ascii_alphabetic() || *next == b'_')
            }
            _ => false,
        }
    })
}

/// A brace and then a quote could be a disguised expansion. The client tracks quotes through
/// here-documents as if those were shell text.
fn has_quote_after_brace(source: &str) -> bool {
    if !source.contains('{') {
        return false;
    }
    let (mut quote, mut escaped, mut in_braces) = (None, false, false);
    for byte in source.bytes() {
        match (byte, quote) {
            (b'\'' | b'"', _) if in_braces => return true,
            _ if escaped => escaped = false,
            (b'\\', None | Some(b'"')) => escaped = true,
            (b'\'' | b'"', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            (b'{', None) => in_braces = true,
            (b'}', _) => in_braces = false,
            _ => {}
        }
    }
    false
}

/// Whether the command could run or read what its words do not show.
pub(super) fn hides_its_meaning(command: &Command) -> bool {
    let arguments = checked_arguments(command);
    command.words.iter().any(|word| hides_comment(word) || names_environment(word))
        || match program(command) {
            "find" => arguments.iter().any(|word| word.glob || FIND_ACTIONS.contains(&&*word.text)),
            "xargs" => checked_operands(command).next().is_some_and(|word| word.text == "find"),
            "jq" => arguments.iter().any(|word| {
                word.text.contains("system(")
                    || matches!(&*word.text, "-f" | "--from-file" | "--rawfile" | "--slurpfile")
            }),
            "awk" => arguments
                .iter()
                .any(|word| word.glob || word.text == "-f" || awk_runs_commands(&word.text)),
            "printf" | "export" => arguments.iter().any(|word| word.unknown),
            program => EVALUATORS.contains(&program),
        }
}

fn hides_comment(word: &Word) -> bool {
    word.text.split('\n').skip(1).any(|line| line.trim_start().starts_with('#'))
}

fn names_environment(word: &Word) -> bool {
    word.text.contains("/proc/") && word.text.contains("/environ")
}

fn awk_runs_commands(script: &str) -> bool {
    let pipes = script.replace("||", "");
    let mut sides = pipes.split('|');
    let before = sides.next().unwrap_or_default();
    script.contains("system(")
        || sides.any(|after| {
            let after = after.trim_start();
            after.starts_with("getline") || after.starts_with('"') && before.contains("print")
        })
}

/// Whether the client cannot tell which files the command names. No pattern approves it then.
pub(super) fn hides_its_files(command: &Command) -> bool {
    let program = program(command);
    matches!(program, "cp" | "mv")
        && checked_words(command).iter().any(|word| word.text.starts_with('-'))
        || files(command).iter().any(|file| is_unclear_file(program, file))
}

fn is_unclear_file(program: &str, file: &NamedFile) -> bool {
    let Some(Word { text, unknown, glob, .. }) = file.word else { return false };
    let names_other_home = text.starts_with('~') && text.len() > 1 && !text.starts_with("~/");
    let has_dollar = text.trim_start_matches("$HOME").trim_start_matches("$PWD").contains('$');
    match file.access {
        _ if names_other_home => true,
        Access::Edit => has_dollar || *unknown || text.contains(['*', '?', '[']),
        Access::Read if *unknown => text.contains(".."),
        Access::Read => has_dollar || *glob && program == "sed",
    }
}
