//! Finds the files, URLs and commands that a short program names. It reads Python, JavaScript,
//! Ruby, Perl, PHP and .NET alike, by the names of their functions.
//!
//! The code is split into *tokens*: names, texts and marks. The usual ways to build a path are
//! folded into one text on the way, so `p = Path("a") / "b"; p.unlink()` reads as
//! `"a/b".unlink()`. `FUNCTIONS` then says that this deletes `a/b`.

use std::borrow::Cow;

use foldhash::HashMap;

use self::Mention::File;
use self::Token::{Mark, Name, Text};
use super::program::Action;

#[derive(Debug, PartialEq)]
pub(crate) enum Mention<'a> {
    /// The flag says that it stands for everything under it too.
    File(Action, Cow<'a, str>, bool),
    Url(Cow<'a, str>),
    /// A command line that the program runs.
    Command(Cow<'a, str>),
    /// A command line that would do what a function does.
    Like(String),
}

#[derive(Clone, Copy)]
enum Does {
    File(Action),
    Tree(Action),
    Open,
    Import,
    Copy,
    Move,
    Fetch,
    Run,
}

/// A name with a dot needs that owner, or none, since lists and streams have such methods too.
#[rustfmt::skip]
const FUNCTIONS: &[(Does, &[&str])] = &[
    (Does::File(Action::Delete), &["unlink", "unlinkSync", "rmdir", "rmdirSync", "removedirs",
        "rm_f", "os.remove", ".remove", "File.delete", "file.remove"]),
    (Does::Tree(Action::Delete), &["rmtree", "rm", "rmSync", "rm_rf", "rm_r", "remove_tree",
        "remove_dir", "removeSync", "Deno.remove", "Delete", "send2trash", "rimraf"]),
    (Does::File(Action::Read), &["read_text", "read_bytes", "readFile", "readFileSync",
        "readTextFile", "readTextFileSync", "createReadStream", "read_csv", "read_json",
        "read_excel", "read_parquet", "file_get_contents", "readfile", "ReadAllText",
        "ReadAllLines", "ReadAllBytes", "load_dotenv", "dotenv_values", "load_file", "read",
        "readlines", "File.foreach", "File.binread", "Bun.file", "readLines", "sqlite3.connect"]),
    (Does::File(Action::Write), &["write_text", "write_bytes", "writeFile", "writeFileSync",
        "writeTextFile", "writeTextFileSync", "appendFile", "appendFileSync", "createWriteStream",
        "file_put_contents", "WriteAllText", "WriteAllLines", "WriteAllBytes", "AppendAllText",
        "File.write", "IO.write", "Bun.write", "to_csv", "truncateSync", "os.truncate"]),
    (Does::File(Action::Create), &["touch", "mkdir", "mkdirSync", "makedirs", "mkdir_p"]),
    (Does::File(Action::SetMode), &["chmod", "chmodSync", "chown", "chownSync"]),
    (Does::Open, &["open", "fopen", "openSync"]),
    (Does::Import, &["require"]),
    (Does::Copy, &["shutil.copy", "copy2", "copyfile", "copytree", "copyFile", "copyFileSync",
        "cpSync", "FileUtils.cp", "cp_r", "Copy"]),
    (Does::Move, &["shutil.move", "rename", "renameSync", "os.replace", "FileUtils.mv", "Move"]),
    (Does::Fetch, &["urlopen", "urlretrieve", "Request", "get", "post", "fetch", "URI", "open",
        "file_get_contents", "DownloadString", "DownloadFile", "read_csv"]),
    (Does::Run, &["system", "popen", "Popen", "exec", "execSync", "execFile", "execFileSync",
        "spawn", "spawnSync", "run", "call", "check_call", "check_output", "getoutput",
        "shell_exec", "passthru", "script"]),
];

/// A call's arguments are read no further than this many tokens.
const MAX_ARGUMENT_TOKENS: usize = 128;

pub(crate) fn mentions(code: &str) -> Vec<Mention<'_>> {
    let tokens = tokens(code);
    let mut mentions = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let Name(function) = token else { continue };
        mentions.extend(like_command(function, &tokens[at + 1..]).map(Mention::Like));
        // Perl and Ruby need no parentheses.
        let arguments = match &tokens[at + 1..] {
            // In `[remove(f) for f in LIST]`, the list stands for the argument.
            [Mark('('), Name(_), Mark(')'), Name("for"), Name(_), Name("in"), rest @ ..] => {
                let rest = &rest[..rest.len().min(MAX_ARGUMENT_TOKENS)];
                rest.split(|token| *token == Mark(']')).next().unwrap_or(rest)
            }
            [Mark('('), rest @ ..] => rest,
            rest @ [Text(_), ..] => rest,
            rest if *function == "open" => rest,
            _ => continue,
        };
        let (owner, mut texts) = match &tokens[..at] {
            [.., Name(owner), Mark('.')] => (*owner, Vec::new()),
            // A path's method has the path as its first argument.
            [.., Text(path), Mark('.')] => ("?", vec![path.clone()]),
            [.., Mark('.')] => ("?", Vec::new()),
            _ => ("", Vec::new()),
        };
        let is_list = literal_arguments(arguments, &mut texts);
        let starts_with_text = matches!(arguments, [Text(_) | Mark('['), ..])
            || matches!(tokens[..at], [.., Text(_), Mark('.')]);
        let Some(first) = texts.first() else { continue };
        let is_url = first.starts_with("http://") || first.starts_with("https://");
        let row = FUNCTIONS.iter().find(|(does, names)| {
            (matches!(does, Does::Fetch) == is_url)
                && names.iter().any(|listed| is_function(listed, owner, function))
        });
        // Perl's `open` starts with a handle, and Ruby's `chmod` with a mode.
        let may_start_otherwise = matches!(arguments, [Name(_), Mark(','), ..] | [Name("my"), ..])
            && texts[0].starts_with(['<', '>'])
            || *function == "chmod";
        if let Some((does, _)) = row
            && (starts_with_text || may_start_otherwise)
        {
            add(*does, texts, is_list, &mut mentions);
        }
    }
    mentions
}

/// Returns the command for a function that ends a process or prints the environment.
fn like_command(function: &str, after: &[Token]) -> Option<String> {
    if !matches!(function, "kill" | "print" | "log") || after.first() != Some(&Mark('(')) {
        return None;
    }
    let arguments = after.iter().take(16).take_while(|token| **token != Mark(')'));
    let words = Vec::from_iter(arguments.filter_map(|token| match token {
        Name("os" | "process" | "signal" | "dict" | "get") | Mark(_) => None,
        Name(word) => Some(*word),
        Text(word) => Some(&**word),
    }));
    match (function, &words[..]) {
        ("kill", [pid, ..]) if pid.parse::<u32>().is_err() => None,
        ("kill", [pid]) => Some(format!("kill {pid}")),
        ("kill", [pid, signal]) if *signal != "0" => Some(format!("kill -s {signal} {pid}")),
        (_, ["environ"]) => Some("printenv".to_owned()),
        (_, ["environ" | "getenv", name]) => Some(format!("printenv {name}")),
        ("log", ["env", name @ ..]) if name.len() < 2 && after[1] == Name("process") => {
            Some(format!("printenv {}", name.concat()))
        }
        _ => None,
    }
}

/// Adds the literal texts among a call's arguments, and returns whether they include a list.
fn literal_arguments<'a>(tokens: &[Token<'a>], texts: &mut Vec<Cow<'a, str>>) -> bool {
    let (mut depth, mut is_list) = (0, false);
    for (at, token) in tokens.iter().enumerate().take(MAX_ARGUMENT_TOKENS) {
        let is_option = match &tokens[..at] {
            [.., Name(name), Mark('=' | ':')] => *name != "mode",
            _ => false,
        };
        match token {
            Mark('(' | '{') => depth += 1,
            Mark(')' | '}' | ';') if depth == 0 => break,
            Mark(')' | '}') => depth -= 1,
            Mark('[') => is_list |= depth == 0 && texts.len() <= 1,
            Text(text) if depth == 0 && !is_option => texts.push(text.clone()),
            _ => {}
        }
    }
    is_list
}

/// Whether a name in `FUNCTIONS` is this function of this owner.
fn is_function(listed: &str, owner: &str, function: &str) -> bool {
    listed.split_once('.').map_or(listed == function, |qualified| qualified == (owner, function))
}

fn add<'a>(does: Does, texts: Vec<Cow<'a, str>>, is_list: bool, to: &mut Vec<Mention<'a>>) {
    let (first, second) = (texts[0].clone(), texts.get(1).cloned());
    match does {
        Does::File(action) | Does::Tree(action) => {
            let paths = texts.into_iter().take(if is_list { usize::MAX } else { 1 });
            to.extend(paths.map(|path| File(action, path, matches!(does, Does::Tree(_)))));
        }
        Does::Import if first.starts_with(['.', '/']) => to.push(File(Action::Read, first, false)),
        Does::Import => {}
        Does::Fetch => to.push(Mention::Url(first)),
        Does::Open if first.starts_with(['<', '>']) => {
            let action = if first.starts_with('>') { Action::Write } else { Action::Read };
            let attached = first.trim_start_matches(['<', '>', ' ']).to_owned();
            let path = if attached.is_empty() { second } else { Some(attached.into()) };
            to.extend(path.map(|path| File(action, path, false)));
        }
        Does::Open => {
            let writes =
                second.is_some_and(|mode| mode.len() < 4 && mode.contains(['w', 'a', 'x', '+']));
            to.push(File(if writes { Action::Write } else { Action::Read }, first, false));
        }
        Does::Copy | Does::Move => {
            to.push(File(Action::Read, first.clone(), true));
            if matches!(does, Does::Move) {
                to.push(File(Action::Delete, first, true));
            }
            to.extend(second.map(|path| File(Action::Write, path, false)));
        }
        Does::Run if is_list || second.is_some() && !first.contains(' ') => {
            let line = shlex::try_join(texts.iter().map(|text| &**text));
            to.extend(line.map(|line| Mention::Command(line.into())));
        }
        Does::Run => to.push(Mention::Command(first)),
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(Cow<'a, str>),
    Mark(char),
}

/// The result of each of these names the same files as its one argument.
const KEEP_PATH: &[&str] = &["Path", "str", "expanduser", "abspath", "expand_path", "glob"];

/// A longer text is no path, so it is neither kept in a variable nor joined to another.
const MAX_FOLDED_BYTES: usize = 512;

/// A variable keeps a list of at most this many tokens.
const MAX_LIST_TOKENS: usize = 32;
/// The rest of a longer program is not read.
const MAX_TOKENS: usize = 1 << 15;

fn tokens(mut code: &str) -> Vec<Token<'_>> {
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
    match tokens {
        [text] => is_short(text),
        [Mark('['), items @ .., Mark(']')] if items.len() <= MAX_LIST_TOKENS => {
            items.iter().all(|item| is_short(item) || *item == Mark(','))
        }
        _ => false,
    }
}

fn is_short(token: &Token) -> bool {
    matches!(token, Text(text) if text.len() <= MAX_FOLDED_BYTES)
}

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// If the last tokens make one text, returns how many they are, and the text.
fn folded<'a>(tokens: &[Token<'a>]) -> Option<(usize, Cow<'a, str>)> {
    let (length, text) = match tokens {
        [.., Text(folder), Mark('/'), Text(name)] => (3, format!("{folder}/{name}").into()),
        [.., Text(start), Mark('+'), Text(end)] => (3, format!("{start}{end}").into()),
        [.., Name("Path"), Mark('.'), Name("home"), Mark('('), Mark(')')] => (5, "~".into()),
        [.., Name("homedir"), Mark('('), Mark(')')] => (3, "~".into()),
        [.., Name("cwd" | "getcwd"), Mark('('), Mark(')')] => (3, ".".into()),
        [.., Text(path), Mark('.'), Name("expanduser" | "resolve"), Mark('('), Mark(')')] => {
            (5, path.clone())
        }
        [.., Text(folder), Mark('.'), Name("glob"), Mark('('), Text(pattern), Mark(')')] => {
            (6, format!("{folder}/{pattern}").into())
        }
        [.., Name(function), Mark('('), Text(path), Mark(')')] if KEEP_PATH.contains(function) => {
            (4, path.clone())
        }
        [.., Mark('=' | '(' | ';' | ')'), Mark('('), Text(path), Mark(')')] => (3, path.clone()),
        [Mark('('), Text(path), Mark(')')] => (3, path.clone()),
        [before @ .., Mark(')')] => {
            let start = before.iter().rposition(|token| !matches!(token, Text(_) | Mark(',')))?;
            let (opening, parts) = before.split_at(start + 1);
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
