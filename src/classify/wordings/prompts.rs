//! Prompts that nobody answered: the result is the question, or why it could not be put.

use super::columns::*;

wordings! {
    Some(UnansweredPrompt), Some(HostFailed), Sentence => {
        "Tool permission request failed", Any, Recorded("1.0.98", "2.1.358"),
            "Tool permission request failed: Error: The approval service is down.";
        "Tool permission stream closed", Any, Reported,
            "Tool permission stream closed before response received";
        "The canUseTool callback returned an invalid", Any, Reported,
            "The canUseTool callback returned an invalid permission result.";
        "Permission prompt tool returned an invalid", Any, Documented,
            "Permission prompt tool returned an invalid result.";
        "Permission prompt was aborted", Any, Published, "Permission prompt was aborted.";
        "The permission request could not be delivered", Any, Documented,
            "The permission request could not be delivered to the team lead";
    }
    Some(UnansweredPrompt), None, LateSentence => {
        "*MCP tool call requires approval", Mcp, Reported,
            "MCP error -32003: MCP tool call requires approval";
        "This tool requires user interaction and is unavailable", Mcp, Reported,
            "This tool requires user interaction and is unavailable in unsupervised mode.";
        "Reading a local file from outside this session's", BuiltIn, Documented,
            "Reading a local file from outside this session's connected folders, or through a \
             link, needs the approval card";
    }
    Some(UnansweredPrompt), Some(HookAsked), Sentence => {
        "Hook requested permission behavior: ask", Any, Inferred,
            "Hook requested permission behavior: ask";
        "Hook PreToolUse:@ asked for confirmation", Any, Recorded("2.1.136", "2.1.358"),
            "Hook PreToolUse:Bash asked for confirmation for this tool";
    }
    Some(UnansweredPrompt), Some(AutoModePause), Sentence => {
        "~ consecutive actions were blocked", Any, Documented,
            "3 consecutive actions were blocked.";
        "~ actions were blocked this session", Any, Documented,
            "20 actions were blocked this session.";
    }
    Some(UnansweredPrompt), Some(SandboxOverride), Sentence => {
        "Run outside of the sandbox", Shell, Recorded("2.1.136", "2.1.358"),
            "Run outside of the sandbox";
    }
    Some(UnansweredPrompt), Some(DangerousRemoval), Sentence => {
        "Dangerous ~ operation", Shell, Recorded("2.0.65", "2.1.358"),
            "Dangerous rm operation detected: '/srv'";
        "This shell -c script runs ", Shell, Documented,
            "This shell -c script runs rm and could not be checked";
    }
    Some(UnansweredPrompt), Some(ProtectedPath), Sentence => {
        "Claude requested permissions *sensitive file", BuiltIn, Recorded("2.0.65", "2.1.358"),
            "Claude requested permissions to edit /srv/.git/config which is a sensitive file.";
        "Claude requested permissions to edit file in .git", BuiltIn, Recorded("1.0.98", "1.0.98"),
            "Claude requested permissions to edit file in .git directory: /srv/.git/config";
    }
    Some(UnansweredPrompt), Some(OutsideWorkingDir), Sentence => {
        "~ *' needs approval. The path is outside", Shell, Recorded("2.1.310", "2.1.358"),
            "cp in '/etc/a' needs approval. The path is outside the working directories";
        "Reads outside the working directories are blocked",
            BuiltIn, Recorded("2.1.310", "2.1.358"),
            "Reads outside the working directories are blocked \
             (permissions.blockReadsOutsideWorkingDirectories).";
    }
    Some(UnansweredPrompt), Some(NoAllowRule), Sentence => {
        "Claude requested permissions to use @", Any, Recorded("1.0.98", "2.1.358"),
            "Claude requested permissions to use Bash, but you haven't granted it yet.";
        "Claude requested permissions to ", BuiltIn, Recorded("1.0.98", "2.1.358"),
            "Claude requested permissions to write to /srv/a, but you haven't granted it yet.";
        "This command requires approval", Shell, Recorded("1.0.98", "2.1.358"),
            "This command requires approval";
        "This ~ command contains multiple operations", Shell, Recorded("1.0.98", "2.1.358"),
            "This Bash command contains multiple operations. The following part requires \
             approval: make";
        "~ *' needs approval", Shell, Recorded("2.1.310", "2.1.358"),
            "touch in '/srv/a' needs approval. The path is inside the working directories";
        "~ *was blocked. For security, Claude Code", Shell, Recorded("1.0.98", "2.1.358"),
            "ls in '/etc' was blocked. For security, Claude Code may only list files";
        "Execute skill: ", SKILL, Recorded("2.0.65", "2.1.358"), "Execute skill: deploy";
    }
    Some(UnansweredPrompt), Some(UnanalysableCommand), Sentence => {
        "~ *, which the deny rule & covers", Shell, Reported,
            "rg on 'src' would read 'src', which the deny rule Read(./src/key (old).pem) covers; \
             only you can approve running it anyway.";
        "*only you can approve running it", Shell, Reported,
            "rg on 'a' after a cd would search a directory that cannot be determined here; only \
             you can approve running it anyway.";
        "*could not fully check your permission rules", BuiltIn, Documented,
            "Claude Code could not fully check your permission rules";
    }
    // The shell's own checks have dozens of sentences, which change with each version.
    Some(UnansweredPrompt), Some(UnanalysableCommand), StableWords => {
        "Command contains ", Shell, Recorded("1.0.98", "2.1.42"),
            "Command contains $() command substitution";
        "Command appears to be ", Shell, Inferred,
            "Command appears to be an incomplete fragment (starts with tab)";
        "Command spawns a nested", Shell, Reported,
            "Command spawns a nested PowerShell process which cannot be validated";
        "Commands that change directories", Shell, Recorded("2.0.65", "2.1.358"),
            "Commands that change directories and write via output redirection require explicit \
             approval";
        "Compound command", Shell, Reported, "Compound command contains cd with output redirection";
        "Contains ", Shell, Recorded("2.1.136", "2.1.310"), "Contains expansion";
        "This command uses shell operators", Shell, Recorded("1.0.98", "2.1.42"),
            "This command uses shell operators that require approval for safety";
        "This command changes directory before", Shell, Recorded("2.1.136", "2.1.358"),
            "This command changes directory before running git";
        "Multiple directory changes", Shell, Inferred,
            "Multiple directory changes in one command require approval for clarity";
        "Unhandled node type", Shell, Reported, "Unhandled node type: file_redirect";
        "Unsupported shell syntax", Shell, Inferred, "Unsupported shell syntax in this command";
        "Parse error", Shell, Inferred, "Parse error";
        "Parser ", Shell, Inferred, "Parser aborted (timeout or resource limit)";
        "Brace expansion", Shell, Recorded("2.1.136", "2.1.358"), "Brace expansion";
        "Heredoc ", Shell, Recorded("2.1.136", "2.1.310"),
            "Heredoc with unquoted delimiter undergoes shell expansion";
        "A here-document ", Shell, Recorded("2.1.358", "2.1.358"),
            "A here-document with an unquoted end marker can run commands of its own";
        "Newline followed by #", Shell, Recorded("2.1.136", "2.1.310"),
            "Newline followed by # inside a quoted argument can hide arguments";
        "A line starting with #", Shell, Recorded("2.1.358", "2.1.358"),
            "A line starting with # inside quotes can hide which files this command uses";
        "Glob patterns are not allowed", Shell, Recorded("2.1.196", "2.1.310"),
            "Glob patterns are not allowed in write operations.";
        "Shell expansion syntax", Shell, Recorded("2.0.65", "2.1.42"),
            "Shell expansion syntax in paths requires manual approval";
        "Process substitution", Shell, Inferred,
            "Process substitution (>(...) or <(...)) can execute arbitrary commands";
        "Redirect target ", Shell, Inferred, "Redirect target contains a variable";
        "IFS assignment", Shell, Reported, "IFS assignment changes word-splitting";
        "~ command contains ", Shell, Recorded("1.0.98", "2.1.358"),
            "jq command contains system() function which executes arbitrary commands";
        "~ command requires approval", Shell, Recorded("2.0.65", "2.0.65"),
            "sed command requires approval (contains potentially dangerous operations)";
        "find with '", Shell, Recorded("2.1.136", "2.1.358"),
            "find with '-delete' can run commands or change or delete files";
        "'~ evaluates ", Shell, Recorded("2.1.136", "2.1.310"),
            "'eval' evaluates arguments as shell code";
        "*can't be checked", Shell, Recorded("2.1.310", "2.1.358"),
            "This command can't be checked before it runs";
        "*cannot be statically ", Shell, Inferred, "This word cannot be statically analyzed";
        "*cannot be auto-allowed", Shell, Inferred,
            "watch runs another command and cannot be auto-allowed by a prefix rule";
        "*cannot be validated", Shell, Inferred, "This script block cannot be validated";
        "*requires manual approval", Shell, Recorded("2.0.65", "2.1.358"),
            "mv with flags requires manual approval to ensure path safety.";
        "*manual approval required", Shell, Inferred,
            "This cd comes with a write: manual approval required";
        "*requires explicit approval", Shell, Inferred, "This write requires explicit approval";
    }
}
