//! The rules that could allow one part of a call.

use arcstr::ArcStr;

use super::advice::Advice;
use super::stems;
use crate::call::Call;
use crate::path::below;
use crate::permission::rule::{Access, host, skill};
use crate::permission::{CommandNeed, Need};
use crate::settings::{Folders, Policy, worktree_top};
use crate::tool::{Dialect, Tool};

/// A longer command is not likely to be typed again, and its rule could not be reviewed.
const MAX_COMMAND_BYTES: usize = 200;
/// A hash or an id has at least this many characters.
const ID_LENGTH: usize = 7;

/// It has at least one of the two rules.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Proposal {
    /// It allows this command, file, host, skill or tool alone.
    pub exact: Option<ArcStr>,
    /// It allows the command with any arguments, or the file's whole folder.
    pub open: Option<ArcStr>,
    pub runs_project_code: bool,
}

pub(crate) fn propose(policy: &Policy, call: &Call, need: &Need) -> Result<Proposal, Advice> {
    match need {
        Need::Command(command) => of_command(policy, call, command),
        Need::Path(access, path) => {
            let tool = if *access == Access::Edit { "Edit" } else { "Read" };
            let pattern = path_pattern(policy, path);
            // A rule for the project's top would allow every file.
            let folder = pattern.rsplit_once('/').map(|(folder, _)| folder);
            let folder = folder.filter(|it| it.starts_with("./") && !it.ends_with("/*"));
            let open = folder.map(|folder| rule(tool, &format!("{folder}/**")));
            Ok(Proposal { open, ..only(rule(tool, &pattern)) })
        }
        Need::Call => of_call(call).map(only).ok_or(Advice::NeedsPerson),
    }
}

fn only(rule: ArcStr) -> Proposal {
    Proposal { exact: Some(rule), open: None, runs_project_code: false }
}

/// Returns every rule that could be proposed and that matches this part.
pub(crate) fn rules_matching(policy: &Policy, call: &Call, need: &Need) -> Vec<ArcStr> {
    match need {
        Need::Command(command) => {
            let (tool, open) = (shell(call), open_command(call, command));
            let exact = rule(tool, &command.written().join(" "));
            open.map(|(rule, _)| rule).into_iter().chain([exact]).collect()
        }
        Need::Path(_, path) => {
            let pattern = path_pattern(policy, path);
            let folders =
                pattern.match_indices('/').map(|(at, _)| format!("{}/**", &pattern[..at]));
            // A name with no folder matches at any depth, and an Edit rule allows reading too.
            let name = format!("./{}", pattern.rsplit('/').next().unwrap_or_default());
            let patterns = folders.chain([name, pattern.clone()]);
            patterns.flat_map(|it| [rule("Edit", &it), rule("Read", &it)]).collect()
        }
        Need::Call => of_call(call).into_iter().collect(),
    }
}

fn shell(call: &Call) -> &'static str {
    let is_powershell = Tool::named(&call.tool).dialect() == Some(Dialect::PowerShell);
    if is_powershell { "PowerShell" } else { "Bash" }
}

/// Returns the rule that leaves a command's arguments open, if that is safe.
pub(crate) fn open_command(
    call: &Call,
    command: &CommandNeed,
) -> Option<(ArcStr, stems::FoundStem)> {
    let words = &command.command().words;
    let words = &words[words.len() - command.written().len()..];
    let stem = stems::find(words)?;
    let stem_words: Vec<_> = words[..stem.length].iter().map(|word| &*word.text).collect();
    if stem_words.iter().any(|word| word.contains('*') || names_one_item(word)) {
        return None;
    }
    Some((rule(shell(call), &format!("{} *", stem_words.join(" "))), stem))
}

fn of_command(policy: &Policy, call: &Call, command: &CommandNeed) -> Result<Proposal, Advice> {
    let written = command.written();
    let text = written.join(" ");
    let open = open_command(call, command);
    let Folders { project, repository, .. } = &policy.folders;
    let names_worktree = project != repository && text.contains(project);
    // What a here-document says is the point of its command, and a rule cannot see it.
    let is_fed = command.command().input.is_some();
    let is_lasting = command.is_literal() && !is_fed && !names_worktree && !is_one_off(&written);
    match open {
        None if !command.is_literal() => Err(Advice::Unspellable),
        None if !is_lasting => Err(Advice::OneOff),
        _ => Ok(Proposal {
            exact: is_lasting.then(|| rule(shell(call), &text)),
            runs_project_code: open.as_ref().is_some_and(|(_, stem)| stem.runs_project_code),
            open: open.map(|(rule, _)| rule),
        }),
    }
}

fn is_one_off(words: &[&str]) -> bool {
    let makes_branch = matches!(words, ["git", "checkout", "-b", ..] | ["git", "switch", "-c", ..]);
    makes_branch
        || words.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_COMMAND_BYTES
        || words.iter().skip(1).any(|word| word.contains(' '))
        || words.first().is_some_and(|program| names_one_item(program))
        || words.windows(2).any(|pair| names_one_item(pair[1]) && !is_setting(pair))
}

/// A small number after an option is a setting, as in `-j 4`.
fn is_setting(pair: &[&str]) -> bool {
    pair[0].starts_with('-') && pair[1].len() <= 4
}

/// Whether a word holds the number of an issue, a hash, a timestamp or a worktree's folder.
fn names_one_item(word: &str) -> bool {
    let word = word.trim_matches(['\'', '"']);
    word.split(['/', '#', '?']).any(is_number)
        || word.split_once('-').is_some_and(is_ticket)
        || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_id)
        || worktree_top(&format!("./{word}")).is_some()
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_id(text: &str) -> bool {
    text.len() >= ID_LENGTH
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        && text.bytes().any(|byte| byte.is_ascii_digit())
}

fn is_ticket((board, number): (&str, &str)) -> bool {
    board.len() > 1 && board.bytes().all(|byte| byte.is_ascii_uppercase()) && is_number(number)
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains('*')
}

fn of_call(call: &Call) -> Option<ArcStr> {
    match &*call.tool {
        "WebFetch" => {
            let host = host(call).filter(|host| is_plain(host))?;
            Some(rule("WebFetch", &format!("domain:{host}")))
        }
        "Skill" => Some(rule("Skill", skill(call).filter(|name| is_plain(name))?)),
        tool if tool == "WebSearch" || tool.matches("__").count() > 1 && is_plain(tool) => {
            Some(call.tool.clone())
        }
        _ => None,
    }
}

/// A relative pattern holds in every worktree and checkout, and means the same in every settings
/// file, as one with two slashes does.
fn path_pattern(policy: &Policy, path: &str) -> String {
    let project = &policy.folders.project;
    let inside = if project.is_empty() { None } else { below(path, project) };
    let Some(inside) = inside else {
        return format!("/{}", literal(path));
    };
    let worktree =
        worktree_top(path).and_then(|top| Some((below(top, project)?, below(path, top)?)));
    match worktree.and_then(|(top, rest)| Some((top.rsplit_once('/')?.0, rest))) {
        Some((worktrees, rest)) => format!("./{}/*/{}", literal(worktrees), literal(rest)),
        None => format!("./{}", literal(inside)),
    }
}

fn literal(path: &str) -> String {
    escaped(path, &['\\', '*', '?', '[', ']'])
}

fn rule(tool: &str, specifier: &str) -> ArcStr {
    arcstr::format!("{tool}({})", escaped(specifier, &['\\', '(', ')']))
}

fn escaped(text: &str, special: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if special.contains(&c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
