//! Splits code into names, texts and marks, and folds the usual ways to build a path into texts.

use std::borrow::Cow;

use foldhash::HashMap;

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Text(Cow<'a, str>),
    Mark(char),
}
use Token::{Mark, Name, Text};

/// A longer text is no path, so it is neither kept in a variable nor joined to another.
const MAX_FOLDED_BYTES: usize = 512;

pub fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut variables: HashMap<&str, Cow<str>> = HashMap::default();
    // The name that the present statement assigns to, and where its value starts.
    let mut assigning: Option<(&str, usize)> = None;
    while !code.is_empty() {
        let (token, rest) = next_token(code);
        if code.starts_with(['\n', ';'])
            && let Some((name, start)) = assigning.take()
        {
            match tokens.get(start..) {
                Some([Text(text)]) if text.len() <= MAX_FOLDED_BYTES => {
                    variables.insert(name, text.clone())
                }
                _ => variables.remove(name),
            };
        }
        code = rest;
        let Some(mut token) = token else { continue };
        let is_assigned = rest.trim_start_matches(' ').starts_with('=');
        if let Name(name) = token {
            if is_assigned && assigning.is_none() {
                assigning = Some((name, tokens.len() + 2));
            } else if !is_assigned && tokens.last() != Some(&Mark('.')) {
                token = variables.get(name).cloned().map_or(token, Text);
            }
        }
        tokens.push(token);
        while let Some((length, text)) = folded(&tokens) {
            tokens.truncate(tokens.len() - length);
            tokens.push(Text(text));
        }
    }
    tokens
}

/// If the last tokens make one text, returns how many they are, and the text.
fn folded<'a>(tokens: &[Token<'a>]) -> Option<(usize, Cow<'a, str>)> {
    let (length, text) = match tokens {
        [.., Text(folder), Mark('/'), Text(name)] => (3, format!("{folder}/{name}").into()),
        [.., Text(start), Mark('+'), Text(end)] => (3, format!("{start}{end}").into()),
        [.., Name("Path"), Mark('.'), Name("home"), Mark('('), Mark(')')] => (5, "~".into()),
        [.., Name("Path" | "str" | "expanduser" | "abspath"), Mark('('), Text(path), Mark(')')] => {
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
