//! Finds the files, URLs and commands that a short program names. It reads Python, JavaScript,
//! Ruby, Perl, PHP and .NET alike, by the names of their functions.

use std::borrow::Cow;

use super::step::Action;
use super::tokens::Token::{self, Mark, Name, Text};
use super::tokens::tokens;

#[derive(Debug, PartialEq)]
pub(crate) enum Mention<'a> {
    File {
        action: Action,
        path: Cow<'a, str>,
        is_tree: bool,
    },
    Url(Cow<'a, str>),
    /// A command line that the program runs.
    Command(Cow<'a, str>),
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
        if let ("kill", [Name(process), rest @ ..]) = (*function, arguments) {
            let is_forced = rest.iter().take(4).any(|it| matches!(it, Name("9" | "SIGKILL")));
            let signal = if is_forced { "-9 " } else { "" };
            mentions.push(Mention::Command(format!("kill {signal}{process}").into()));
        }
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
        let is_named = |name: &&str| match name.split_once('.') {
            Some(qualified) => qualified == (owner, *function),
            None => name == function,
        };
        let row = FUNCTIONS.iter().find(|(does, names)| {
            (matches!(does, Does::Fetch) == is_url) && names.iter().any(is_named)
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

fn add<'a>(does: Does, texts: Vec<Cow<'a, str>>, is_list: bool, to: &mut Vec<Mention<'a>>) {
    let file = |action, path, is_tree| Mention::File { action, path, is_tree };
    let (first, second) = (texts[0].clone(), texts.get(1).cloned());
    match does {
        Does::File(action) | Does::Tree(action) => {
            let paths = texts.into_iter().take(if is_list { usize::MAX } else { 1 });
            to.extend(paths.map(|path| file(action, path, matches!(does, Does::Tree(_)))));
        }
        Does::Import if first.starts_with(['.', '/']) => to.push(file(Action::Read, first, false)),
        Does::Import => {}
        Does::Fetch => to.push(Mention::Url(first)),
        Does::Open if first.starts_with(['<', '>']) => {
            let action = if first.starts_with('>') { Action::Write } else { Action::Read };
            let attached = first.trim_start_matches(['<', '>', ' ']).to_owned();
            let path = if attached.is_empty() { second } else { Some(attached.into()) };
            to.extend(path.map(|path| file(action, path, false)));
        }
        Does::Open => {
            let writes = second.is_some_and(|it| it.len() < 4 && it.contains(['w', 'a', 'x', '+']));
            to.push(file(if writes { Action::Write } else { Action::Read }, first, false));
        }
        Does::Copy | Does::Move => {
            to.push(file(Action::Read, first.clone(), true));
            if matches!(does, Does::Move) {
                to.push(file(Action::Delete, first, true));
            }
            to.extend(second.map(|path| file(Action::Write, path, false)));
        }
        Does::Run if is_list || second.is_some() && !first.contains(' ') => {
            let is_plain = |c: char| c.is_alphanumeric() || "-_./=:+@".contains(c);
            let quote = |text: &Cow<str>| {
                if text.chars().all(is_plain) {
                    text.to_string()
                } else {
                    format!("'{}'", text.replace('\'', r"'\''"))
                }
            };
            to.push(Mention::Command(texts.iter().map(quote).collect::<Vec<_>>().join(" ").into()));
        }
        Does::Run => to.push(Mention::Command(first)),
    }
}
