//! Refusals by the client's built-in checks, by its own MCP servers and by network proxies.

use super::columns::*;

wordings! {
    Some(SafetyCheck), Some(DangerousRemoval), LateSentence => {
        "Permission for this command was denied by a built-in",
            Shell, Recorded("2.1.310", "2.1.358"),
            "Permission for this command was denied by a built-in Claude Code safety check";
        "Remove-Item on *is blocked", Shell, Reported,
            "Remove-Item on system path 'D:\\' is blocked.";
    }
    Some(SafetyCheck), Some(OutsideWorkingDir), LateSentence => {
        "~ *the permissions.block*OutsideWorkingDirectories setting blocks",
            BuiltIn, Recorded("2.1.310", "2.1.358"),
            "/a is outside /b; the permissions.blockReadsOutsideWorkingDirectories setting blocks";
        "*: Writes outside the working directories are blocked", BuiltIn, Documented,
            "/srv/a: Writes outside the working directories are blocked";
    }
    Some(SafetyCheck), None, LateSentence => {
        "*: Writes to Claude Code settings files are blocked", BuiltIn, Documented,
            "/srv/a.json: Writes to Claude Code settings files are blocked";
        "This ~ was blocked because ", BuiltIn, Documented,
            "This write was blocked because the path is network-shaped";
        "This ~ is isolated in the worktree", BuiltIn, Recorded("2.1.200", "2.1.358"),
            "This session is isolated in the worktree /srv/w, but this command runs git outside it";
        "This ~ is *isolated in ", BuiltIn, Published,
            "This session is now isolated in /srv/w. Edit the worktree copy of this file.";
        "This *hasn't isolated", BuiltIn, Reported,
            "This background session hasn't isolated its changes yet.";
        "Refusing to read ", BuiltIn, Documented,
            "Refusing to read /srv/a: where it leads on disk could not be determined";
        "Refusing to write ", BuiltIn, Documented,
            "Refusing to write into symlinked directory: /srv/a";
        "Refusing to edit ", BuiltIn, Inferred, "Refusing to edit /srv/a: it is a symbolic link.";
        "Refusing to search ", Files, Documented,
            "Refusing to search /srv: a path one of its Read deny rules is written through changed";
        "Refusing to apply edits", Only(&["Artifact"]), Documented,
            "Refusing to apply edits to /srv/a.html: a hook is configured for file edits";
        "Not published: that file is on a network", Only(&["Artifact"]), Documented,
            "Not published: that file is on a network share.";
        "Failed to send to *: Refusing to send", Only(&["SendMessage"]), Documented,
            "Failed to send to worker: Refusing to send: cannot vet reply target";
        "Sandbox is required", Shell, Documented,
            "Sandbox is required but failed to initialize: no bwrap";
        "Blocked: *sleep ", Shell, Recorded("2.1.310", "2.1.310"),
            "Blocked: sleep 45 followed by: ls";
        "command contains the invisible character", Shell, Documented,
            "command contains the invisible character U+FEFF (byte order mark)";
        "Cannot read '*': this *device", Files, Recorded("2.1.136", "2.1.358"),
            "Cannot read '/dev/zero': this device file would block or produce infinite output.";
        "Subagents should return findings as text", Files, Reported,
            "Subagents should return findings as text, not write report files.";
        "Not run: *safety classifier", Any, Reported,
            "Not run: the response was stopped by a safety classifier.";
        "Skill ~ cannot be used with ~ tool due to", SKILL, Recorded("2.1.358", "2.1.358"),
            "Skill ship cannot be used with Skill tool due to disable-model-invocation.";
        "Couldn't run `*may not be yours", SKILL, Documented,
            "Couldn't run `git log` for ship. A file named HEAD or .git in this folder or one \
             above it may not be yours";
        "~ cannot fetch localhost", Fetch, Documented,
            "WebFetch cannot fetch localhost or other hostnames without a dot.";
        "Claude Code is unable to fetch from ", Fetch, Documented,
            "Claude Code is unable to fetch from example.org";
        "Domain ~ is not allowed to be fetched", Fetch, Reported,
            "Domain example.org is not allowed to be fetched";
        "*This site is blocked", Browser, Reported,
            "This site is blocked by your organization's policy.";
        "*This site is not allowed", Browser, Inferred,
            "This site is not allowed due to safety restrictions.";
        "Navigation to * not allowed", Browser, Reported,
            "Navigation to this domain is not allowed";
        "Permission denied for * on this domain", Browser, Reported,
            "Permission denied for reading page content on this domain";
    }
    Some(SafetyCheck), None, OutputLine => {
        "pkill: refusing to run", Running(&["pkill"]), Documented,
            "pkill: refusing to run — this pattern matches the Claude CLI process (PID 7).";
    }
    Some(Sandbox), None, LateSentence => {
        "{\"error_type\":\"EGRESS_BLOCKED\"", Fetch, Reported,
            "{\"error_type\":\"EGRESS_BLOCKED\",\"domain\":\"example.org\"}";
    }
    Some(Sandbox), None, OutputLine => {
        "X-Proxy-Error: blocked-by-allowlist", DOWNLOAD, Reported,
            "< X-Proxy-Error: blocked-by-allowlist";
        "Host not in allowlist", DOWNLOAD, Reported, "Host not in allowlist";
    }
}
