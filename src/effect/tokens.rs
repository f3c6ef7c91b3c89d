//! Splits code into names, texts and marks, and folds the usual ways to build a path into texts.

use std::borrow::Cow;

use foldhash::HashMap;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Token<'a> {
    Name(&'a str),
    Text(Cow<'a, str>),
    Mark(char),
}
use Token::{Mark, Name, Text};

/// The result of each of these names the same files as its one argument.
const KEEP_PATH: &[&str] = &["Path", "str", "expanduser", "abspath", "expand_path", "glob"];

/// A longer text is no path, so it is neither kept in a variable nor joined to another.
const MAX_FOLDED_BYTES: usize = 512;

/// A variable keeps a list of at most this many tokens.
const MAX_LIST_TOKENS: usize = 32;
/// The rest of a longer program is not read.
const MAX_TOKENS: usize = 1 << 15;

pub(crate) fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut variables: HashMap<&str, Vec<Token>> = HashMap::default();
    // The name that the present statement assigns to, and where its value starts.
    let mut assigning: Option<(&str, usize)> = None;
    while !code.is_empty() && tokens.len() < MAX_TOKENS {
        let (token, rest) = next_token(code);
        if code.starts_with(['\n', ';'])
            && let Some((name, start)) = assigning.take()
        {
            match tokens.get(start..) {
                Some(value) if is_literal(value) => variables.insert(name, value.to_vec()),
                _ => variables.remove(name),
            };
        }
        // Backticks run a command, unless they stand where JavaScript would have a string.
        let is_command = code.starts_with('`')
            && !matches!(tokens.last(), Some(Mark('(' | ',' | '=' | '+' | ':' | '[')));
        code = rest;
        let is_assigned = rest.trim_start_matches(' ').starts_with('=');
        match token {
            None => continue,
            Some(text) if is_command => tokens.extend([Name("system"), Mark('('), text, Mark(')')]),
            Some(Name(name))
                if is_assigned || rest.starts_with(" in ") || rest.starts_with(" of ") =>
            {
                assigning = assigning.or(Some((name, tokens.len() + 2)));
                tokens.push(Name(name));
            }
            Some(Name(name))
                if tokens.last() != Some(&Mark('.')) && variables.contains_key(name) =>
            {
                tokens.extend_from_slice(&variables[name]);
            }
            Some(token) => tokens.push(token),
        }
        // A loop's variable stands for its whole list, from the end of that list on.
        if let Some((name, start)) = assigning
            && let Some(list @ [.., Mark(']')] | [list @ .., Mark(':')]) = tokens.get(start..)
            && is_literal(list)
        {
            variables.insert(name, list.to_vec());
            assigning = None;
        }
        while let Some((length, text)) = folded(&tokens) {
            tokens.truncate(tokens.len() - length);
            tokens.push(Text(text));
        }
    }
    tokens
}

/// Whether the tokens are one short text, or a list of them.
fn is_literal(tokens: &[Token]) -> bool {
    let is_short = |token: &Token| matches!(token, Text(text) if text.len() <= MAX_FOLDED_BYTES);
    match tokens {
        [text] => is_short(text),
        [Mark('['), items @ .., Mark(']')] if items.len() <= MAX_LIST_TOKENS => {
            items.iter().all(|item| is_short(item) || *item == Mark(','))
        }
        _ => false,
    }
}

/// If the last tokens make one text, returns how many they are, and the text.
fn folded<'a>(tokens: &[Token<'a>]) -> Option<(usize, Cow<'a, str>)> {
    let (length, text) = match tokens {
        [.., Text(folder), Mark('/'), Text(name)] => (3, format!("{folder}/{name}").into()),
        [.., Text(start), Mark('+'), Text(end)] => (3, format!("{start}{end}").into()),
        [.., Name("Path"), Mark('.'), Name("home"), Mark('('), Mark(')')] => (5, "~".into()),
        [.., Name("homedir"), Mark('('), Mark(')')] => (3, "~".into()),
        [.., Name("cwd" | "getcwd"), Mark('('), Mark(')')] => (3, ".".into()),
        [.., Text(folder), Mark('.'), Name("glob"), Mark('('), Text(pattern), Mark(')')] => {
            (6, format!("{folder}/{pattern}").into())
        }
        [.., Name(function), Mark('('), Text(path), Mark(')')] if KEEP_PATH.contains(function) => {
            (4, path.clone())
        }
        [.., Mark('=' | '(' | ';' | ')'), Mark('('), Text(path), Mark(')')] => (3, path.clone()),
        [Mark('('), Text(path), Mark(')')] => (3, path.clone()),
        [before @ .., Mark(')')] => {
            let is_part = |token: &&Token| matches!(token, Text(_) | Mark(','));
            let (opening, parts) =
                before.split_at(before.len() - before.iter().rev().take_while(is_part).count());
            let [.., Name("path" | "File"), Mark('.'), Name("join" | "resolve"), Mark('(')] =
                opening
            else {
                return None;
            };
            let texts = parts.iter().filter_map(|part| match part {
                Text(text) => Some(&**text),
                _ => None,
            });
            (parts.len() + 5, texts.collect::<Vec<_>>().join("/").into())
        }
        _ => return None,
    };
    // The module goes with its function, as in `pathlib.Path` and `os.path.join`.
    let mut start = tokens.len() - length;
    while let [.., Name(_), Mark('.')] = tokens[..start] {
        start -= 2;
    }
    if text.len() <= MAX_FOLDED_BYTES { Some((tokens.len() - start, text)) } else { None }
}

/// Returns the token that the code starts with, if it starts with one, and the code after it.
fn next_token(code: &str) -> (Option<Token<'_>>, &str) {
    let in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let mut chars = code.chars();
    let Some(c) = chars.next() else { return (None, code) };
    if in_name(c) {
        let (name, rest) = code.split_at(code.find(|c| !in_name(c)).unwrap_or(code.len()));
        let is_prefix = matches!(name, "r" | "b" | "f") && rest.starts_with(['\'', '"']);
        (if is_prefix { None } else { Some(Name(name)) }, rest)
    } else if c == '#' || code.starts_with("//") {
        (None, &code[code.find('\n').unwrap_or(code.len())..])
    } else if matches!(c, '\'' | '"' | '`') {
        let is_triple = code.starts_with("'''") || code.starts_with("\"\"\"");
        let (quote, inside) = code.split_at(if is_triple { 3 } else { 1 });
        match inside.match_indices(quote).find(|(at, _)| !inside[..*at].ends_with('\\')) {
            Some((end, _)) => (Some(Text(inside[..end].into())), &inside[end + quote.len()..]),
            None => (Some(Text(inside.into())), ""),
        }
    } else {
        (if c.is_whitespace() { None } else { Some(Mark(c)) }, chars.as_str())
    }
}
