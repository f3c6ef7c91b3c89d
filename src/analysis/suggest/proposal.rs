//! The rules that could allow one part of a call.

use arcstr::ArcStr;

use super::advice::Advice;
use super::one_off::{is_one_off, names_one_item};
use super::stems;
use crate::call::Call;
use crate::path::below;
use crate::permission::rule::{Access, host, skill};
use crate::permission::{CommandNeed, Need};
use crate::settings::{Folders, Policy, worktree_top};
use crate::tool::{Dialect, Tool};

/// It has at least one rule.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Proposal {
    /// It allows this command, file, host, skill or tool alone.
    pub exact: Option<ArcStr>,
    /// They allow the command with any arguments, or a folder above the file. The widest is first.
    pub open: Vec<ArcStr>,
    /// The part is no ground for a rule, though one that other calls earn would allow it.
    pub danger: Option<Advice>,
}

impl Proposal {
    /// Yields the rules, the widest first.
    pub(super) fn rules(&self) -> impl Iterator<Item = &ArcStr> {
        self.open.iter().chain(&self.exact)
    }
}

pub(crate) fn propose(policy: &Policy, call: &Call, need: &Need) -> Result<Proposal, Advice> {
    match need {
        Need::Command(command) => of_command(policy, call, command),
        Need::Path(..) if is_home(&policy.folders) => Err(Advice::Configuration),
        Need::Path(access, path) => of_path(*access, &path_pattern(policy, path)),
        Need::Call => {
            let exact = of_call(call).ok_or(Advice::NeedsPerson)?;
            if call.tool == "WebFetch" && host(call).is_some_and(|host| names_one_item(&host)) {
                return Err(Advice::OneOff);
            }
            Ok(Proposal { exact: Some(exact), ..Proposal::default() })
        }
    }
}

fn of_path(access: Access, pattern: &str) -> Result<Proposal, Advice> {
    let tool = if access == Access::Edit { "Edit" } else { "Read" };
    // A rule for the top of a project or of a worktree would allow every file.
    let top = pattern.find("/*/").map_or("./".len(), |at| at + "/*/".len());
    if pattern[top..].split('/').any(|name| name.starts_with('.')) {
        return Err(Advice::Configuration);
    }
    let is_inside = pattern.starts_with("./");
    let folders = pattern.match_indices('/').filter(|&(at, _)| is_inside && at > top);
    let folders = folders.map(|(at, _)| &pattern[..at]).take_while(|folder| is_lasting(folder));
    let open = Vec::from_iter(folders.map(|folder| rule(tool, &format!("{folder}/**"))));
    let exact = is_lasting(pattern).then(|| rule(tool, pattern));
    if exact.is_none() && open.is_empty() {
        return Err(Advice::OneOff);
    }
    Ok(Proposal { exact, open, danger: None })
}

fn is_home(Folders { project, flavour, homes, .. }: &Folders) -> bool {
    homes.contains(project) || flavour.home_of(project) == Some(project)
}

fn is_lasting(pattern: &str) -> bool {
    !pattern.split('/').any(names_one_item)
}

/// Returns the rule for a file's name alone, which matches at any depth.
pub(super) fn for_any_folder(exact: &str) -> Option<ArcStr> {
    let (_, name) = exact.strip_prefix("Edit(./")?.rsplit_once('/')?;
    Some(arcstr::format!("Edit(./{name}"))
}

/// Returns every rule that could be proposed and that matches this part.
pub(crate) fn rules_matching(policy: &Policy, call: &Call, need: &Need) -> Vec<ArcStr> {
    match need {
        Need::Command(command) => {
            let (tool, open) = (shell(call), open_command(call, command));
            let exact = rule(tool, &command.written().join(" "));
            open.into_iter().chain([exact]).collect()
        }
        Need::Path(_, path) => {
            let pattern = path_pattern(policy, path);
            let folders =
                pattern.match_indices('/').map(|(at, _)| format!("{}/**", &pattern[..at]));
            // A name with no folder matches at any depth, and an Edit rule allows reading too.
            let name = format!("./{}", pattern.rsplit('/').next().unwrap_or_default());
            let patterns = folders.chain([name, pattern.clone()]);
            patterns.flat_map(|pattern| [rule("Edit", &pattern), rule("Read", &pattern)]).collect()
        }
        Need::Call => of_call(call).into_iter().collect(),
    }
}

fn shell(call: &Call) -> &'static str {
    let is_powershell = Tool::named(&call.tool).dialect() == Some(Dialect::PowerShell);
    if is_powershell { "PowerShell" } else { "Bash" }
}

/// Returns the rule that leaves a command's arguments open, if it has a stem.
pub(crate) fn open_command(call: &Call, command: &CommandNeed) -> Option<ArcStr> {
    let (words, written) = (&command.command().words, command.written());
    let words = &words[words.len() - written.len()..];
    let stem: Vec<_> = words[..stems::find(words)?.length].iter().map(|word| &*word.text).collect();
    let is_quoted = !written.starts_with(&stem);
    if is_quoted || stem.iter().any(|word| word.contains('*') || names_one_item(word)) {
        return None;
    }
    Some(rule(shell(call), &format!("{} *", stem.join(" "))))
}

fn of_command(policy: &Policy, call: &Call, command: &CommandNeed) -> Result<Proposal, Advice> {
    let text = command.written().join(" ");
    let Folders { project, repository, .. } = &policy.folders;
    let names_worktree = project != repository && text.contains(project);
    // What a here-document says is the point of its command, and a rule cannot see it.
    let is_fed = command.command().input.is_some();
    let is_lasting = command.is_literal() && !is_fed && !names_worktree && !is_one_off(command);
    match open_command(call, command) {
        None if !command.is_literal() => Err(Advice::Unspellable),
        None if !is_lasting => Err(Advice::OneOff),
        open => {
            let exact = is_lasting.then(|| rule(shell(call), &text));
            Ok(Proposal { exact, open: Vec::from_iter(open), danger: None })
        }
    }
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
