//! Every result text that the client is known to write, as one table. The first row that fits decides.

use crate::denial::Blocker::{self, *};
use crate::denial::Cause::{self, *};

pub struct Wording {
    /// ASCII that fits the start of a text. `@` is one word, and `*` is any part of the first line.
    pub pattern: &'static str,
    /// None for a text that looks like a denial and is not one.
    pub blocker: Option<Blocker>,
    pub cause: Option<Cause>,
    #[cfg(test)]
    pub example: &'static str,
}

macro_rules! wordings {
    ($($blocker:expr, $cause:expr => { $($pattern:literal $(as $example:literal)?,)* })*) => {
        pub const WORDINGS: &[Wording] = &[$($(Wording {
            pattern: $pattern,
            blocker: $blocker,
            cause: $cause,
            #[cfg(test)]
            example: [$($example,)? $pattern][0],
        },)*)*];
    };
}

// A pattern without wildcards is its own example.
wordings! {
    None, None => {
        "Exit code ",
        "[Request interrupted",
        "[Tool call ",
        "The user doesn't want to take this action right now",
        "Interrupted by user",
        "Cancelled: ",
        "Sibling tool call errored",
        "InputValidationError",
        "Command failed",
        "Command timed out",
        "Command was aborted",
        "Working directory ",
        "Shell command execution error",
        "File does not exist",
        "File has not been read",
        "File has been ",
        "File content (",
        "File is a Jupyter Notebook",
        "Path does not exist",
        "Directory does not exist",
        "String to replace not found",
        "Found @ matches" as "Found 2 matches of the string to replace",
        "No changes to make",
        "Search failed",
        "Ripgrep search timed out",
        "Cannot create new file",
        "This tool cannot read",
        "Image ",
        "PDF ",
        "spawn ",
    }
    Some(PermissionMode), Some(DontAsk) => {
        "Permission to use @ has been denied because*don't ask mode"
            as "Permission to use Bash has been denied because Claude Code is running in don't ask mode.",
        "Permission to use @ has been auto-denied in dontAsk" as "Permission to use Edit has been auto-denied in dontAsk mode.",
    }
    Some(PermissionMode), Some(Plan) => {
        "Cannot *while in plan mode" as "Cannot write to /srv/a.py while in plan mode.",
    }
    Some(UnansweredPrompt), None => {
        "Permission to use @ has been denied. IMPORTANT" as "Permission to use Write has been denied. IMPORTANT: You",
        "Permission to use @ has been auto-denied" as "Permission to use Write has been auto-denied (prompts unavailable).",
        "Permission for this tool use was denied. It requires approval",
        "Exit plan mode?",
        "Enter plan mode?",
        "Answer questions?",
    }
    Some(DenyRule), None => {
        "Permission to use @ with command " as "Permission to use Bash with command rm a has been denied.",
        "Permission to @ *has been denied" as "Permission to read /srv/.env has been denied.",
        "File is in a directory that is denied",
        "File is covered by a @ deny rule" as "File is covered by a Read deny rule in your permission settings",
        "@ denied access to domain:" as "WebFetch denied access to domain:example.org.",
        "Skill execution blocked by permission rules",
        "Agent type '*denied by permission rule" as "Agent type 'Plan' has been denied by permission rule 'Agent(Plan)'",
        "@ *' was blocked by a deny rule" as "Output redirection to '/srv/a' was blocked by a deny rule.",
    }
    Some(Unknown), Some(ToolRemoved) => {
        "No such tool available: ",
    }
    Some(Hook), Some(BrokenHook) => {
        "@ hook did not respond" as "PreToolUse hook did not respond before its timeout",
    }
    Some(Hook), None => {
        "PreToolUse:@ hook " as "PreToolUse:Bash hook error: [guard.sh]: no",
        "Hook PreToolUse:@ denied" as "Hook PreToolUse:Bash denied this tool",
        "@ operation blocked by hook" as "Edit operation blocked by hook:\n- no",
        "Execution stopped by PreToolUse hook",
        "Permission denied by hook",
        "Permission denied by PermissionRequest hook",
        "Blocked by hook",
        "Hook requested permission behavior: deny",
    }
    Some(UserRejected), None => {
        "The user doesn't want to proceed with this tool use",
        "Permission for this tool use was denied. The tool use was rejected",
        "The agent proposed a plan that was rejected",
        "User denied ",
        "User rejected ",
    }
    Some(AutoModeNoVerdict), None => {
        "Permission for this action*Reason: Auto mode could not evaluate"
            as "Permission for this action was denied. Reason: Auto mode could not evaluate this action",
        "Permission for this action*Reason: Stage @ classifier error"
            as "Permission for this action has been denied. Reason: Stage 2 classifier error - blocking",
        "Permission for this action*Reason: Classifier unavailable"
            as "Permission for this action has been denied. Reason: Classifier unavailable",
        "@ *auto mode cannot determine the safety"
            as "m1 is temporarily unavailable, so auto mode cannot determine the safety of Bash",
        "Auto mode could not evaluate",
        "Auto mode is unavailable",
        "Auto mode classifier ",
        "Classifier unavailable",
        "Stage @ classifier error" as "Stage 2 classifier error",
        "The server-side auto mode classifier gave no verdict",
        "@ was not reviewed and did not run" as "Bash was not reviewed and did not run: the conversation is too long",
    }
    Some(AutoModeBlock), None => {
        "Permission for this action *denied*Reason: "
            as "Permission for this action was denied by the Claude Code auto mode classifier. Reason: [Git Destructive].",
        "Permission for this action was denied by the Claude Code auto mode classifier",
    }
    Some(SafetyCheck), Some(DangerousRemoval) => {
        "Permission for this command was denied by a built-in",
        "Remove-Item on *is blocked" as "Remove-Item on system path 'C:\\' is blocked.",
    }
    Some(SafetyCheck), Some(OutsideWorkingDir) => {
        "@ *the permissions.block*OutsideWorkingDirectories setting blocks"
            as "/a is outside /b; the permissions.blockReadsOutsideWorkingDirectories setting blocks reads",
        "*: Writes outside the working directories are blocked" as "/a: Writes outside the working directories are blocked",
    }
    Some(SafetyCheck), None => {
        "*: Writes to Claude Code settings files are blocked" as "/a: Writes to Claude Code settings files are blocked",
        "This @ was blocked because the path" as "This write was blocked because the path is network-shaped",
        "This @ is isolated in the worktree" as "This session is isolated in the worktree /w.",
        "This subagent's parent *isolated" as "This subagent's parent bg session hasn't isolated yet",
        "Refusing to read ",
        "Refusing to write ",
        "Refusing to edit ",
        "Sandbox is required",
        "Blocked: *sleep " as "Blocked: sleep 45 followed by: ls",
        "Cannot read '*': this *device" as "Cannot read '/dev/zero': this device file would block",
        "Subagents should return findings as text",
        "Not run: *safety classifier" as "Not run: the response was stopped by a safety classifier.",
    }
    Some(UnansweredPrompt), Some(HostFailed) => {
        "Tool permission request failed",
        "Tool permission stream closed",
        "The canUseTool callback returned an invalid",
        "Permission prompt tool returned an invalid",
        "Permission prompt was aborted",
        "The permission request could not be delivered",
    }
    Some(UnansweredPrompt), Some(HookAsked) => {
        "Hook requested permission behavior: ask",
        "Hook PreToolUse:@ asked for confirmation" as "Hook PreToolUse:Bash asked for confirmation for this tool",
    }
    Some(UnansweredPrompt), Some(AutoModePause) => {
        "@ consecutive actions were blocked" as "3 consecutive actions were blocked.",
        "@ actions were blocked" as "20 actions were blocked this session.",
    }
    Some(UnansweredPrompt), Some(SandboxOverride) => {
        "Run outside of the sandbox",
    }
    Some(UnansweredPrompt), Some(DangerousRemoval) => {
        "Dangerous @ operation" as "Dangerous rm operation detected: '/'",
    }
    Some(UnansweredPrompt), Some(ProtectedPath) => {
        "Claude requested permissions *sensitive file" as "Claude requested permissions to edit /a which is a sensitive file.",
        "Claude requested permissions to edit file in .git",
    }
    Some(UnansweredPrompt), Some(OutsideWorkingDir) => {
        "@ *' needs approval. The path is outside" as "cp in '/a' needs approval. The path is outside the working directories",
        "Reads outside the working directories are blocked",
    }
    Some(UnansweredPrompt), Some(NoAllowRule) => {
        "Claude requested permissions to ",
        "This command requires approval",
        "This @ command contains multiple operations" as "This Bash command contains multiple operations.",
        "@ *' needs approval" as "touch in '/a' needs approval. The path is inside the working directories",
        "@ *was blocked. For security, Claude Code" as "ls in '/etc' was blocked. For security, Claude Code may only list",
        "Execute skill: ",
    }
    // The shell's own checks: dozens of sentences that change with each version, so only their stable words.
    Some(UnansweredPrompt), Some(UnanalysableCommand) => {
        "Command contains ",
        "Command appears to be ",
        "Command spawns a nested",
        "Commands that change directories",
        "Compound command",
        "Contains ",
        "This command uses shell operators",
        "This command changes directory before",
        "Multiple directory changes",
        "Unhandled node type",
        "Unsupported shell syntax",
        "Parse error",
        "Parser ",
        "Brace expansion",
        "Heredoc ",
        "A here-document ",
        "Newline followed by #",
        "A line starting with #",
        "Glob patterns are not allowed",
        "Shell expansion syntax",
        "Process substitution",
        "Redirect target ",
        "IFS assignment",
        "@ command contains " as "jq command contains system() function",
        "@ command requires approval" as "sed command requires approval (contains potentially dangerous operations)",
        "@ with flags requires manual approval" as "mv with flags requires manual approval to ensure path safety.",
        "find with '",
        "'@ evaluates " as "'eval' evaluates arguments as shell code",
        "*can't be checked" as "A variable in this command can't be checked before it runs",
        "*cannot be statically " as "Word cannot be statically analyzed",
        "*cannot be auto-allowed" as "watch cannot be auto-allowed by a prefix rule",
        "*cannot be validated" as "The argument cannot be validated",
        "*requires manual approval" as "A path with a tilde requires manual approval",
        "*manual approval required" as "cd with a write: manual approval required",
    }
}

/// Long enough for two paths; a bound keeps a huge first line cheap.
const LOOKED_AT: usize = 2048;

pub fn find(text: &str) -> Option<&'static Wording> {
    let text = &text[..text.floor_char_boundary(LOOKED_AT)];
    let line = text.split('\n').next().unwrap_or(text);
    let first = line.bytes().next()?;
    let may_fit = |wording: &&Wording| [first, b'@', b'*'].contains(&wording.pattern.as_bytes()[0]);
    WORDINGS.iter().filter(may_fit).find(|wording| fits(wording.pattern, line))
}

impl Wording {
    /// Whether another program's error, or a hook's own words, could fit by chance.
    pub fn is_loose(&self) -> bool {
        self.cause == Some(UnanalysableCommand)
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    let same = pattern
        .bytes()
        .zip(text.bytes())
        .take_while(|&(wanted, byte)| wanted == byte && !b"@*".contains(&wanted))
        .count();
    let (wild, text) = (&pattern[same..], &text[same..]);
    if let Some(pattern) = wild.strip_prefix('@') {
        text.find(' ').is_some_and(|end| end > 0 && fits(pattern, &text[end..]))
    } else if let Some(pattern) = wild.strip_prefix('*') {
        let literal = pattern.split(['@', '*']).next().unwrap_or(pattern);
        text.contains(literal)
            && text.match_indices(literal).any(|(at, _)| fits(pattern, &text[at..]))
    } else {
        wild.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_example_reaches_its_own_row() {
        for wording in WORDINGS {
            assert_eq!(find(wording.example).map(|found| found.pattern), Some(wording.pattern));
        }
    }

    #[test]
    fn a_quoted_wording_fits_nothing() {
        assert!(find("log line\nPermission to use Bash has been denied.").is_none());
        assert!(find("grep: Permission to use Bash has been denied.").is_none());
    }
}
