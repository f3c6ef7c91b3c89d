//! What a denied call was, in few words.

mod excerpt;

use std::cmp::Reverse;

use arcstr::ArcStr;
use rayon::prelude::*;
use serde_json::Value;

use super::Cell;
use super::groups::group;
use crate::denial::{Blocker, Denial, LaterCall};
use crate::path::Url;
use crate::settings::worktree_top;
use crate::sorting::Sorting;
use crate::tool::{Tool, ToolKind};
pub(super) use excerpt::hook_name;
use excerpt::path_end;

/// Naming a call takes a parse, so only this many of a group's calls are named.
const CALLS_NAMED: usize = 20;
/// About so much of a call fits a row's "What", and so much a lead's two lines.
const WHAT_ROOM: usize = 24;
const LEAD_ROOM: usize = 72;
/// So much fits both lines of "What", or one line of the calls after a denial.
const CALL_ROOM: usize = 36;

/// The call as one cell: its subject, or else what little is known.
pub(crate) fn call_cell(denial: &Denial) -> Cell {
    match (&denial.tool, &denial.subject) {
        (Some(tool), Some(subject)) => subject_cell(tool, subject),
        (_, Some(subject)) => Cell::text(subject),
        (_, None) => Cell::text(action(denial)),
    }
}

/// The call that shows the aftermath.
pub(crate) fn later_call_cell(denial: &Denial) -> Cell {
    let Some(subject) = &denial.aftermath_subject else { return Cell::Empty };
    match denial.detail.shown_call() {
        Some(later) => subject_cell(&later.tool, subject),
        None => Cell::text(subject),
    }
}

/// The tool and the refused part of a lead's first call.
pub(super) fn refused_excerpt(denial: &Denial) -> Cell {
    with_tool(denial.tool.as_deref(), excerpt::denied(denial, LEAD_ROOM))
        .unwrap_or_else(|| call_cell(denial))
}

/// The tool, where it is known, and the telling part of a lead's second call.
pub(super) fn later_excerpt(denial: &Denial) -> Option<Cell> {
    let shown = denial.detail.shown_call().map(|later| &later.tool);
    let tool = shown.or(denial.detail.aftermath_tool.as_ref()).map(ArcStr::as_str);
    with_tool(tool, excerpt::later(denial, tool, LEAD_ROOM))
}

/// A call after a denial, without what only sets the scene.
pub(super) fn next_excerpt(denial: &Denial, later: &LaterCall) -> Option<String> {
    let subject = later.subject.as_deref()?;
    if denial.detail.aftermath_call.as_ref() == Some(&later.id) && denial.aftermath_how.is_some() {
        return excerpt::later(denial, Some(&later.tool), CALL_ROOM);
    }
    Some(excerpt::of_call(denial, &later.tool, subject, None, CALL_ROOM))
}

fn with_tool(tool: Option<&str>, text: Option<String>) -> Option<Cell> {
    Some(format!("{} {}", tool.unwrap_or_default(), text?).trim_start().into())
}

pub(crate) fn subject_cell(tool: &str, subject: &ArcStr) -> Cell {
    let tool = Tool::named(tool);
    if tool.takes_path() && !subject.starts_with('{') {
        Cell::Path(subject.clone())
    } else if tool.is_dialog() {
        Cell::Text(dialog_title(subject).unwrap_or_else(|| subject.clone()))
    } else {
        Cell::text(subject)
    }
}

/// The first line of a plan, or the first question.
fn dialog_title(input: &str) -> Option<ArcStr> {
    let input: Value = serde_json::from_str(input).ok()?;
    let text = input["plan"].as_str().or(input["questions"][0]["question"].as_str())?;
    let mut lines = text.lines().map(|line| line.trim_start_matches(['#', ' ']).trim_end());
    lines.find(|line| !line.is_empty()).map(ArcStr::from)
}

/// Relative to its worktree, or to the denial's project, if it lies there.
pub(crate) fn in_project<'a>(denial: &Denial, path: &'a str) -> &'a str {
    below_tops(path, [denial.project.as_deref(), denial.repository.as_deref()])
}

pub(super) fn below_tops<'a, const N: usize>(path: &'a str, tops: [Option<&str>; N]) -> &'a str {
    let mut tops = [worktree_top(path)].into_iter().chain(tops).flatten();
    tops.find_map(|top| path.strip_prefix(top)?.strip_prefix(['/', '\\'])).unwrap_or(path)
}

/// What these calls were, for people: the one file or dialog, or else their names, the most
/// frequent first.
pub(crate) fn what(denials: &[&Denial]) -> String {
    let mut calls = group(denials.iter().map(|&denial| ((&denial.tool, &denial.subject), denial)));
    if let [call] = &calls[..]
        && let Some(name) = file_or_dialog(call.latest())
    {
        return name;
    }
    calls.order_by_key(|call| Reverse((call.denials.len(), call.latest().time)));
    calls.truncate(CALLS_NAMED);
    let names: Vec<_> = calls.par_iter().map(|call| name(call.latest())).collect();
    let named = names.iter().zip(&calls);
    let named = named.flat_map(|(name, call)| call.denials.iter().map(move |&one| (name, one)));
    group(named).iter().map(|name| name.key.as_str()).collect::<Vec<_>>().join(", ")
}

fn file_or_dialog(denial: &Denial) -> Option<String> {
    let (tool, subject) = (denial.tool.as_ref()?, denial.subject.as_ref()?);
    match subject_cell(tool, subject) {
        Cell::Path(path) => {
            Some(format!("{tool} {}", path_end(in_project(denial, &path), WHAT_ROOM)))
        }
        _ if Tool::named(tool).is_dialog() => dialog_title(subject).map(|title| title.to_string()),
        _ => None,
    }
}

/// The classifier judges what a call is after, so the program's name alone would not explain it.
fn name(denial: &Denial) -> ArcStr {
    let is_shell = denial.tool.as_ref().is_some_and(|tool| Tool::named(tool).is_shell());
    let whole = match denial.blocker {
        Blocker::AutoModeBlock if is_shell => excerpt::denied(denial, CALL_ROOM),
        Blocker::AutoModeBlock => file_or_dialog(denial),
        _ => None,
    };
    let name = whole.map_or_else(|| action(denial), ArcStr::from);
    // The project's top and a long folder say less than the file does.
    let is_vague = name.ends_with(" ./") || name.ends_with(['/', '\\']) && name.len() > WHAT_ROOM;
    file_or_dialog(denial).filter(|_| is_vague).map_or(name, ArcStr::from)
}

/// The refused command's name, or the tool with the folder or the host: `git push`, `Write src/`.
pub(crate) fn action(denial: &Denial) -> ArcStr {
    let Some(tool) = &denial.tool else {
        return match denial.hook_event.as_deref() {
            Some("Stop" | "SubagentStop") => arcstr::literal!("end of turn"),
            Some("UserPromptSubmit") => arcstr::literal!("prompt"),
            _ => arcstr::literal!("unknown call"),
        };
    };
    let Some(subject) = &denial.subject else { return tool.clone() };
    let named = match Tool::named(tool).kind {
        _ if subject.starts_with("{\"") => None,
        ToolKind::Shell(_) => denial.command_name().map(ArcStr::from),
        ToolKind::Read | ToolKind::Search | ToolKind::List | ToolKind::Edit => {
            let path = in_project(denial, subject);
            let folder = path.rfind(['/', '\\']).map_or("./", |end| &path[..=end]);
            Some(arcstr::format!("{tool} {folder}"))
        }
        ToolKind::Fetch => Url::parse(subject).map(|url| arcstr::format!("{tool} {}", url.host)),
        ToolKind::Agent | ToolKind::Skill => Some(arcstr::format!("{tool} {subject}")),
        ToolKind::Dialog | ToolKind::Free | ToolKind::Mcp | ToolKind::Other => None,
    };
    named.unwrap_or_else(|| tool.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::denial::Blocker::*;

    fn denial(blocker: Blocker, tool: &str, subject: &str, message: &str) -> Denial {
        let [tool, subject, message] = [tool, subject, message].map(|text| Some(text.into()));
        Denial { blocker, tool, subject, message, ..Denial::default() }
    }

    #[test]
    fn a_dialog_is_its_title() {
        let title = |tool, input| what(&[&denial(DialogDeclined, tool, input, "")]);
        assert_eq!(title("ExitPlanMode", r#"{"plan":"\n# Split it\n1. Cut"}"#), "Split it");
        assert_eq!(title("AskUserQuestion", r#"{"questions":[{"question":"Which?"}]}"#), "Which?");
        assert_eq!(title("ExitPlanMode", r#"{"other":1}"#), "ExitPlanMode");
    }

    #[test]
    fn worktrees_share_their_folders() {
        let edit = denial(Hook, "Edit", "/app/.claude/worktrees/one/src/a.rs", "");
        assert_eq!(action(&Denial { project: Some("/app".into()), ..edit }), "Edit src/");
    }
}
