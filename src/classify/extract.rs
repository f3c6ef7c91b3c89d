//! Takes somebody's own words, and any names, out of the client's boilerplate.

use arcstr::ArcStr;

use super::wordings::Wording;
use crate::denial::{Attribution, Blocker, Cause, Denial};

/// The client writes these when a hook or the classifier gave no words.
const STAND_INS: [&str; 4] =
    ["No stderr output", "Blocked by hook", "Permission denied by hook", "Blocked by classifier"];

/// Interpreters use these to complain about the script itself.
const CRASHES: [&str; 9] = [
    "can't open",
    "No such file or directory",
    "not found",
    "Cannot find module",
    "Traceback (most recent call last)",
    "yntax error",
    "SyntaxError",
    "unexpected EOF",
    "Failed to spawn",
];

/// The client uses these when it stops a call because a hook gave no answer.
const NO_ANSWERS: [&str; 3] =
    ["blocking because onFailure", "blocking because Git Bash", "the hook did not finish"];

/// The terminal and the editor each introduce the words of a person's No in their own way.
const FEEDBACK_LEADS: [&str; 2] = ["user said:\n", "reason for the rejection:"];

pub(crate) fn quotes_a_person(text: &str) -> bool {
    FEEDBACK_LEADS.iter().any(|lead| text.contains(lead))
}

pub(crate) fn own(words: &str) -> Option<ArcStr> {
    let words = words.trim();
    if words.is_empty() || STAND_INS.contains(&words) { None } else { Some(words.into()) }
}

/// `contains` is several times faster than `find` at ruling a text out.
fn find(text: &str, part: &str) -> Option<usize> {
    if text.contains(part) { text.find(part) } else { None }
}

pub(crate) fn after<'a>(text: &'a str, lead: &str) -> Option<&'a str> {
    find(text, lead).map(|at| &text[at + lead.len()..])
}

fn before<'a>(text: &'a str, end: &str) -> &'a str {
    &text[..find(text, end).unwrap_or(text.len())]
}

/// Fills what `text` tells of a denial whose blocker is known. Without a wording, the whole text is
/// somebody's own words.
pub(crate) fn read(denial: &mut Denial, text: &str, wording: Option<&Wording>) {
    let framed = wording.is_some();
    if let Some(rule) = wording.and_then(|wording| wording.rule(text)) {
        name_rule(denial, rule, text);
    }
    match denial.blocker {
        Blocker::Hook => read_hook_result(denial, text, framed),
        Blocker::UserRejected | Blocker::DialogDeclined if framed => {
            let feedback = FEEDBACK_LEADS.iter().filter_map(|lead| after(text, lead));
            let first = feedback.max_by_key(|said| said.len());
            denial.reason = first.and_then(|said| own(before(said, "\n\nNote: ")));
        }
        Blocker::UserRejected | Blocker::DialogDeclined => denial.reason = own(text),
        Blocker::AutoModeBlock => {
            denial.reason = after(text, "Reason: ").and_then(|reason| {
                let reason = before(before(reason, " If you have other tasks"), " IMPORTANT: ");
                own(reason.strip_suffix('.').unwrap_or(reason))
            });
        }
        Blocker::UnansweredPrompt if denial.cause == Some(Cause::HookAsked) && !framed => {
            denial.reason = own(text)
        }
        _ => {}
    }
}

fn name_rule(denial: &mut Denial, rule: &str, text: &str) {
    denial.rule = Some(rule.into());
    denial.rule_basis = Some(Attribution::Recorded);
    if let Some(source) = after(text, &format!("'{rule}' from ")) {
        denial.rule_source = Some(before(source, ".").into());
    }
}

fn read_hook_result(denial: &mut Denial, text: &str, framed: bool) {
    if !framed {
        return read_hook_output(denial, text);
    }
    let event =
        if text.starts_with("Permission denied by") { "PermissionRequest" } else { "PreToolUse" };
    denial.hook_event.get_or_insert_with(|| event.into());
    let leads = [
        " hook error: ",
        " hook blocking error: ",
        "blocked by hook:\n",
        "stopped by PreToolUse hook: ",
    ];
    if let Some(output) =
        leads.iter().filter_map(|lead| after(text, lead)).max_by_key(|output| output.len())
    {
        read_hook_output(denial, output);
    }
}

/// Reads `[COMMAND]: words`, or words alone. Client 1.0 lists every hook that objected, and the
/// first is taken.
pub(crate) fn read_hook_output(denial: &mut Denial, output: &str) {
    let output = output.trim_start();
    let output = output.strip_prefix("- ").map_or(output, |list| before(list, "\n- ["));
    let words = match split_command(output) {
        Some((command, words)) => {
            denial.hook = Some(command.into());
            denial.hook_basis = Some(Attribution::Recorded);
            words
        }
        None => output,
    };
    denial.reason = own(words);
    let first_line = before(words, "\n");
    if crashed(denial, words) || NO_ANSWERS.iter().any(|sign| first_line.contains(sign)) {
        denial.cause = Some(Cause::BrokenHook);
    }
}

/// The command may itself hold `]: `, so the bracket that balances the first one is preferred.
fn split_command(output: &str) -> Option<(&str, &str)> {
    let inside = output.strip_prefix('[')?;
    let mut depth = 1;
    let balanced = inside.bytes().position(|byte| {
        depth += i64::from(byte == b'[') - i64::from(byte == b']');
        depth == 0
    });
    match balanced {
        Some(end) => Some((&inside[..end], inside[end..].strip_prefix("]: ")?)),
        None => inside.split_once("]: "),
    }
}

/// A reviewing hook may relay the crash of a test that it ran, so the complaint has to name the
/// hook's own script.
fn crashed(denial: &Denial, words: &str) -> bool {
    let mut scripts = (denial.hook.iter().flat_map(|command| command.split_whitespace()))
        .filter_map(|word| word.trim_matches(['"', '\'']).rsplit(['/', '\\']).next())
        .filter(|name| name.contains('.') && name.len() > 3);
    let names_script = scripts.any(|script| {
        words.contains(&format!("/{script}")) || words.contains(&format!("'{script}"))
    });
    (denial.blocker == Blocker::Hook && words.starts_with("Traceback (most recent call last)"))
        || (names_script && CRASHES.iter().any(|crash| words.contains(crash)))
}

/// Returns the lines of the block that the sandbox appends to a command's output.
pub(crate) fn sandbox_violations(output: &str) -> Option<&str> {
    let output = output.trim_end();
    let last_line =
        output.rsplit_once('\n').filter(|(_, last)| last.starts_with("Shell cwd was reset"));
    let output = last_line.map_or(output, |(output, _)| output.trim_end());
    let (before, violations) =
        output.strip_suffix("</sandbox_violations>")?.rsplit_once("<sandbox_violations>")?;
    (before.is_empty() || before.ends_with('\n')).then_some(violations)
}

/// Tells whether the path in a prompt lies outside the working directories, which the sentence
/// lists or `project` stands for.
pub(crate) fn asks_for_outside_path(text: &str, project: Option<&str>) -> bool {
    let outside = |path: &str, folder: &str| {
        let absolute = path.starts_with('/') || path.get(1..2) == Some(":");
        absolute
            && path
                .strip_prefix(folder)
                .is_none_or(|rest| !rest.is_empty() && !rest.starts_with(['/', '\\']))
    };
    if let Some((subject, folders)) = text.split_once("' was blocked. For security") {
        let path = after(subject, "'").unwrap_or_default();
        return folders.split('\'').skip(1).step_by(2).all(|folder| outside(path, folder));
    }
    let path = after(text, "permissions to read from ")
        .or_else(|| after(text, "permissions to write to "));
    path.zip(project).is_some_and(|(path, project)| outside(before(path, ", but you"), project))
}

/// Splits the refusal of a command that a skill embeds into the command and the check's own words.
pub(crate) fn inline_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix("Shell").or_else(|| text.strip_prefix("Bash"))?;
    let rest = rest.strip_prefix(" command permission check failed for pattern \"")?;
    let (pattern, refusal) = rest.split_once("`\": ").or_else(|| rest.split_once("\": "))?;
    let command = pattern.trim_start().trim_start_matches(['!', '`']).trim_end_matches('`');
    Some((command.trim(), refusal))
}
