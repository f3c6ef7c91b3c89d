//! What a denied call was, in few words.

use arcstr::ArcStr;
use rayon::prelude::*;
use serde_json::Value;

use super::Cell;
use super::groups::group;
use crate::denial::Denial;
use crate::path::Url;
use crate::settings::worktree_top;
use crate::tool::{Tool, ToolKind};

/// Naming a call takes a parse, so only this many of a group's latest are named.
const CALLS_NAMED: usize = 20;
const LONGEST_PATH: usize = 24;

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
    let below = |top: &str| path.strip_prefix(top)?.strip_prefix(['/', '\\']);
    [worktree_top(path)].into_iter().chain(tops).flatten().find_map(below).unwrap_or(path)
}

/// What these calls were, for people: the one file or dialog, or else the latest calls' names, the
/// most frequent first.
pub(crate) fn what(denials: &[&Denial]) -> String {
    let Some(latest) = denials.last() else { return String::new() };
    let is_one_call =
        denials.iter().all(|it| (&it.tool, &it.subject) == (&latest.tool, &latest.subject));
    if is_one_call && let (Some(tool), Some(subject)) = (&latest.tool, &latest.subject) {
        if let Cell::Path(path) = subject_cell(tool, subject) {
            return format!("{tool} {}", path_end(in_project(latest, &path)));
        }
        if Tool::named(tool).is_dialog()
            && let Some(title) = dialog_title(subject)
        {
            return title.to_string();
        }
    }
    let latest = &denials[denials.len().saturating_sub(CALLS_NAMED)..];
    let named: Vec<_> = latest.par_iter().map(|&denial| (action(denial), denial)).collect();
    group(named).iter().map(|it| it.key.as_str()).collect::<Vec<_>>().join(", ")
}

/// A narrow column would cut a long path before its name.
fn path_end(path: &str) -> String {
    match path.rfind(['/', '\\']) {
        Some(at) if path.len() > LONGEST_PATH => format!("…{}", &path[at..]),
        _ => path.to_owned(),
    }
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
    use crate::denial::Blocker::{self, *};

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
