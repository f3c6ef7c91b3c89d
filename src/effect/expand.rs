//! Turns an operand into targets: it expands braces, lists and variables.

use super::analyse::CommandSite;
use super::invocation::Invocation;
use super::operands::Operand;
use super::program::{Meaning, Syntax};
use super::step::Action;
use super::target::Target;

/// One operand stands for at most this many paths, and takes at most this many filters.
const MAX_CHOICES: usize = 16;
/// A variable's loop or assignment is looked for this far before it.
const MAX_LOOK_BACK: usize = 1024;

pub(crate) fn targets(operand: &Operand, program: &Invocation, site: &CommandSite) -> Vec<Target> {
    let text = &*operand.text;
    let target = |path: &str| target(path, operand, program, site);
    if let Some(word) = operand.word.filter(|word| word.unknown) {
        let before = site.line.source.get(..word.span.start).unwrap_or_default();
        let near = before.floor_char_boundary(before.len().saturating_sub(MAX_LOOK_BACK));
        if let Some(path) = assigned(text, &before[near..]) {
            return Vec::from_iter(target(path));
        }
        return in_loop(text, &before[near..]).iter().filter_map(|path| target(path)).collect();
    }
    let braces =
        text.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    match braces {
        // This is where `find` and `xargs` put a name.
        Some((_, ("", _))) => Vec::new(),
        Some((start, (choices, end))) if choices.contains(',') => {
            let choices = choices.split(',').take(MAX_CHOICES);
            choices.filter_map(|choice| target(&[start, choice, end].concat())).collect()
        }
        _ if program.program.syntax == Syntax::Windows => text
            .split(',')
            .take(MAX_CHOICES)
            .filter(|it| !it.is_empty())
            .filter_map(target)
            .collect(),
        _ => Vec::from_iter(target(text)),
    }
}

fn target(
    path: &str,
    operand: &Operand,
    program: &Invocation,
    site: &CommandSite,
) -> Option<Target> {
    if operand.action == Action::Fetch {
        return Target::url(path);
    }
    let mut target = Target::file(path, site.place)?;
    target.is_glob = path.contains(['*', '?']) || operand.word.is_some_and(|word| word.glob);
    target.is_tree = operand.recursive;
    // A listing that is piped on stands for its tree, so it keeps its filters too.
    if target.is_tree || operand.action == Action::Inspect {
        for glob in program.values(Meaning::Include).take(MAX_CHOICES) {
            match glob.text.strip_prefix('!') {
                Some(left_out) => target.except.push(left_out.to_owned()),
                None => target.only.push(glob.text.to_owned()),
            }
        }
        let left_out = program.values(Meaning::Exclude).take(MAX_CHOICES);
        target.except.extend(left_out.map(|glob| glob.text.to_owned()));
    }
    Some(target)
}

/// Returns the literal that PowerShell last gave to a variable, as in `$path = 'a.txt'`.
fn assigned<'a>(variable: &str, before: &'a str) -> Option<&'a str> {
    let value =
        |statement: &'a str| statement.trim().strip_prefix(variable)?.trim().strip_prefix('=');
    let quoted = before.rsplit([';', '\n']).find_map(value)?.trim();
    let text = quoted.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])?;
    if text.contains(['$', '\'', '"']) { None } else { Some(text) }
}

/// Returns the values that a word takes, if its one variable is that of a `for` loop over literals.
fn in_loop(word: &str, before: &str) -> Vec<String> {
    let Some((start, rest)) = word.split_once('$') else { return Vec::new() };
    let rest = rest.trim_start_matches('{');
    let (name, end) =
        rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
    let Some((_, heading)) = before.rsplit_once(&format!("for {name} in ")) else {
        return Vec::new();
    };
    let list = heading.split([';', '\n']).next().unwrap_or_default();
    if [list, end].iter().any(|text| text.contains(['$', '`', '%', '#'])) {
        return Vec::new();
    }
    let values = list.split_whitespace().take(MAX_CHOICES).map(|it| it.trim_matches(['"', '\'']));
    values.map(|value| [start, value, end.trim_start_matches('}')].concat()).collect()
}
