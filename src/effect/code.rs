//! Finds the files and URLs that a short program in Python, JavaScript, Ruby, Perl or .NET names.

use foldhash::HashMap;

use super::effects::Action;
use crate::shell::among;

#[derive(Debug, PartialEq)]
pub enum Mention<'a> {
    Target(Action, &'a str),
    /// A command line that the program hands to a shell.
    Shell(&'a str),
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Mark(char),
}
use Token::{Mark, Name, Text};

const DELETERS: &str =
    "unlink unlinkSync rmtree rmdir rmdirSync rm rmSync rm_rf rm_f removedirs Delete";
const READERS: &str = "read_text read_bytes readFile readFileSync createReadStream read_csv file_get_contents ReadAllText \
    ReadAllLines ReadAllBytes load_dotenv dotenv_values";
const WRITERS: &str = "write_text write_bytes touch writeFile writeFileSync appendFile appendFileSync createWriteStream \
    file_put_contents WriteAllText WriteAllLines WriteAllBytes AppendAllText";
const FETCHERS: &str = "urlopen urlretrieve Request get post fetch DownloadString DownloadFile";
const SHELLS: &str = "system popen exec execSync run call check_call check_output getoutput";

pub fn mentions(code: &str) -> Vec<Mention<'_>> {
    let tokens = tokens(code);
    let (mut variables, mut mentions) = (HashMap::default(), Vec::new());
    for at in 0..tokens.len() {
        let value = |token| match token {
            Text(text) => Some(text),
            Name(name) => variables.get(name).copied(),
            Mark(_) => None,
        };
        let owner = match tokens[..at] {
            [.., Name(owner), Mark('.')] => owner,
            _ => "",
        };
        match tokens[at..] {
            [Name(name), Mark('='), Text(text), ..]
            | [Name(name), Mark('='), Name("Path"), Mark('('), Text(text), Mark(')'), ..]
            | [
                Name(name),
                Mark('='),
                Name("pathlib"),
                Mark('.'),
                Name("Path"),
                Mark('('),
                Text(text),
                Mark(')'),
                ..,
            ] => {
                variables.insert(name, text);
            }
            [Name(name), Mark('='), ..] => drop(variables.remove(name)),
            [
                Name("Path"),
                Mark('('),
                path,
                Mark(')'),
                Mark('.'),
                Name(method),
                Mark('('),
                ref rest @ ..,
            ]
            | [path @ Name(_), Mark('.'), Name(method), Mark('('), ref rest @ ..] => {
                mentions.extend(value(path).and_then(|path| mention("", method, path, rest)));
            }
            [Name(function), Mark('('), argument, Mark(',' | ')'), ..] => {
                let rest =
                    if matches!(tokens[at + 3], Mark(',')) { &tokens[at + 4..] } else { &[] };
                mentions.extend(
                    value(argument).and_then(|target| mention(owner, function, target, rest)),
                );
            }
            [Name("unlink"), Text(path), ..] => {
                mentions.push(Mention::Target(Action::Delete, path))
            }
            _ => {}
        }
    }
    mentions
}

/// What `owner.function(target, rest…)` does. Lists and streams have methods called `remove` and `write` too.
fn mention<'a>(
    owner: &str,
    function: &str,
    target: &'a str,
    rest: &[Token],
) -> Option<Mention<'a>> {
    let action = match (owner, function) {
        ("os" | "Deno", "remove") | ("File", "delete") => Action::Delete,
        ("File" | "IO", "read" | "readlines") => Action::Read,
        ("File" | "IO" | "Bun", "write") => Action::Change,
        (_, "open") => match rest {
            [Text(mode), ..] | [Name("mode"), Mark('='), Text(mode), ..]
                if mode.contains(['w', 'a', 'x', '+']) =>
            {
                Action::Change
            }
            _ => Action::Read,
        },
        _ if target.starts_with("http") && among(function, FETCHERS) => Action::Fetch,
        _ if among(function, DELETERS) => Action::Delete,
        _ if among(function, READERS) => Action::Read,
        _ if among(function, WRITERS) => Action::Change,
        _ => return among(function, SHELLS).then_some(Mention::Shell(target)),
    };
    Some(Mention::Target(action, target))
}

fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(c) = code.chars().next() {
        let mut length = c.len_utf8();
        if in_name(c) {
            length = code.find(|c| !in_name(c)).unwrap_or(code.len());
            let is_string_prefix =
                among(&code[..length], "r b f") && code[length..].starts_with(['\'', '"']);
            tokens.extend((!is_string_prefix).then_some(Name(&code[..length])));
        } else if c == '#' || code.starts_with("//") {
            length = code.find('\n').unwrap_or(code.len());
        } else if matches!(c, '\'' | '"' | '`') {
            let quote = if code.starts_with("'''") || code.starts_with("\"\"\"") {
                &code[..3]
            } else {
                &code[..1]
            };
            let inside = &code[quote.len()..];
            let closing =
                inside.match_indices(quote).find(|(at, _)| !inside[..*at].ends_with('\\'));
            let end = closing.map_or(inside.len(), |(at, _)| at);
            tokens.push(Text(&inside[..end]));
            length = code.len().min(end + 2 * quote.len());
        } else if !c.is_whitespace() {
            tokens.push(Mark(c));
        }
        code = &code[length..];
    }
    tokens
}
