//! Refusals by a rule, a mode, a hook, a person or the classifier.

use super::columns::*;

wordings! {
    Some(PermissionMode), Some(DontAsk), Sentence => {
        "Permission to use @ has been denied because*don't ask mode",
            Any, Recorded("2.1.42", "2.1.358"),
            "Permission to use Bash has been denied because Claude Code is running in don't ask \
             mode.";
        "Permission to use @ has been auto-denied in dontAsk", Any, Recorded("2.0.65", "2.0.65"),
            "Permission to use Bash has been auto-denied in dontAsk mode.";
    }
    Some(PermissionMode), Some(Plan), Sentence => {
        "Cannot call @ while in plan mode", Mcp, Recorded("2.1.248", "2.1.358"),
            "Cannot call mcp__tracker__close_issue while in plan mode.";
        "Cannot *while in plan mode", BuiltIn, Recorded("2.1.136", "2.1.358"),
            "Cannot write to /home/dev/app/new.txt while in plan mode.";
    }
    Some(UnansweredPrompt), None, Sentence => {
        "Permission to use @ has been denied. IMPORTANT", Any, Recorded("2.1.42", "2.1.358"),
            "Permission to use Bash has been denied. IMPORTANT: You *may* attempt to accomplish \
             this action using other tools.";
        "Permission to use @ has been auto-denied", Any, Recorded("2.0.65", "2.0.65"),
            "Permission to use Bash has been auto-denied (prompts unavailable).";
        "Permission for this tool use was denied. It requires approval",
            Any, Recorded("2.1.310", "2.1.358"),
            "Permission for this tool use was denied. It requires approval, and this session has \
             no approval surface.";
        "Exit plan mode?", Only(&["ExitPlanMode"]), Recorded("1.0.98", "2.1.136"),
            "Exit plan mode?";
        "Enter plan mode?", Only(&["EnterPlanMode"]), Inferred, "Enter plan mode?";
        "Answer questions?", Only(&["AskUserQuestion"]), Recorded("2.1.42", "2.1.136"),
            "Answer questions?";
    }
    Some(DenyRule), None, Sentence => {
        "Permission to use @ with command ", Any, Recorded("1.0.98", "2.1.358"),
            "Permission to use Bash with command rm a has been denied.";
        "Permission to use @ has been denied", Any, Recorded("1.0.98", "2.1.248"),
            "Permission to use Bash has been denied.";
        "Permission to read *has been denied", BuiltIn, Recorded("1.0.98", "2.1.358"),
            "Permission to read /home/dev/app/.env has been denied.";
        "Permission to edit *has been denied", BuiltIn, Recorded("1.0.98", "2.1.358"),
            "Permission to edit /home/dev/app/src/new.py has been denied.";
        "File is in a directory that is denied", BuiltIn, Recorded("2.0.65", "2.1.358"),
            "File is in a directory that is denied by your permission settings.";
        "File is covered by a ~ deny rule", BuiltIn, Recorded("2.1.248", "2.1.358"),
            "File is covered by a Read deny rule in your permission settings and cannot be edited.";
        "~ denied access to domain:", Fetch, Recorded("1.0.98", "2.1.358"),
            "WebFetch denied access to domain:127.0.0.1.";
        "Skill execution blocked by permission rules", SKILL, Recorded("2.0.65", "2.1.358"),
            "Skill execution blocked by permission rules";
        "~ *' was blocked by a deny rule", Shell, Recorded("2.0.65", "2.1.42"),
            "Output redirection to '/srv/a' was blocked by a deny rule.";
    }
    Some(DenyRule), None, LateSentence => {
        "Agent type '*denied by permission rule '&' from ",
            Only(&["Agent"]), Recorded("2.1.42", "2.1.358"),
            "Agent type 'Explore' has been denied by permission rule 'Agent(Explore)' from cliArg.";
        "Agent type '*denied by permission rule", Only(&["Agent"]), Inferred,
            "Agent type 'Plan' has been denied by permission rule.";
        "*blocked by your ~ deny rule (&)$", Only(&["Artifact"]), Reported,
            "Artifact reads are blocked by your WebFetch deny rule (WebFetch(domain:claude.ai))";
        "*blocked by your ~ deny rule", Only(&["Artifact"]), Inferred,
            "Artifact reads are blocked by your WebFetch deny rule.";
    }
    Some(Unknown), Some(ToolRemoved), Sentence => {
        "No such tool available: ", Any, Recorded("1.0.98", "2.1.358"),
            "No such tool available: Bash";
    }
    Some(Hook), Some(BrokenHook), Sentence => {
        "PreToolUse hook did not respond", Any, Reported,
            "PreToolUse hook did not respond before its timeout";
    }
    Some(Hook), None, Sentence => {
        "PreToolUse:@ hook ", Any, Recorded("2.0.65", "2.1.358"),
            "PreToolUse:Bash hook error: [guard.sh]: Not on main.";
        "Hook PreToolUse:@ denied", Any, Recorded("2.0.65", "2.1.248"),
            "Hook PreToolUse:Bash denied this tool";
        "@ operation blocked by hook", Any, Recorded("1.0.98", "1.0.98"),
            "Bash operation blocked by hook:\n- Not on main.";
        "Execution stopped by PreToolUse hook", Any, Recorded("1.0.98", "1.0.98"),
            "Execution stopped by PreToolUse hook: The budget is spent.";
        "A PreToolUse hook deferred this call", Any, Recorded("2.1.358", "2.1.358"),
            "A PreToolUse hook deferred this call, but another call from the same response is \
             already waiting.";
        "Permission denied by hook", Any, Recorded("2.0.65", "2.1.358"),
            "Permission denied by hook";
        "Permission denied by PermissionRequest hook", Any, Inferred,
            "Permission denied by PermissionRequest hook";
        "Blocked by hook$", Any, Inferred, "Blocked by hook";
        "Blocked by hook", BuiltIn, Inferred, "Blocked by hook: not on main";
        "Hook requested permission behavior: deny", Any, Inferred,
            "Hook requested permission behavior: deny";
    }
    Some(UserRejected), None, Sentence => {
        "The user doesn't want to proceed with this tool use", Any, Recorded("1.0.98", "2.1.358"),
            "The user doesn't want to proceed with this tool use. The tool use was rejected";
        "Permission for this tool use was denied. The tool use was rejected",
            Any, Recorded("2.1.42", "2.1.358"),
            "Permission for this tool use was denied. The tool use was rejected (eg. if it was a \
             file edit, the new_string was NOT written to the file).";
        "The agent proposed a plan that was rejected", BuiltIn, Inferred,
            "The agent proposed a plan that was rejected by the user.";
        "User denied tool use", Any, Reported, "User denied tool use";
        "User denied ", BuiltIn, Inferred, "User denied this command";
        "User rejected ", BuiltIn, Inferred, "User rejected this edit";
    }
    Some(UserRejected), None, LateSentence => {
        "Permission denied by user", Browser, Reported, "Permission denied by user";
    }
    Some(AutoModeNoVerdict), None, Sentence => {
        "Permission for this action*Reason: Auto mode could not evaluate",
            Any, Recorded("2.1.136", "2.1.196"),
            "Permission for this action was denied. Reason: Auto mode could not evaluate this \
             action";
        "Permission for this action*Reason: Stage ~ classifier error", Any, Reported,
            "Permission for this action has been denied. Reason: Stage 2 classifier error";
        "Permission for this action*Reason: Classifier unavailable", Any, Inferred,
            "Permission for this action has been denied. Reason: Classifier unavailable";
        "~ *auto mode cannot determine the safety", Any, Recorded("2.1.136", "2.1.358"),
            "m1 is temporarily unavailable, so auto mode cannot determine the safety of Bash";
        "Auto mode could not evaluate", Any, Recorded("2.1.248", "2.1.248"),
            "Auto mode could not evaluate this action and is blocking it for safety — run with \
             --debug for details.";
        "Auto mode is unavailable", Any, Recorded("2.1.358", "2.1.358"),
            "Auto mode is unavailable: its safety check does not run for this session";
        "Auto mode classifier ", Any, Documented,
            "Auto mode classifier transcript exceeded context window";
        "Agent aborted: auto mode classifier", BuiltIn, Documented,
            "Agent aborted: auto mode classifier request refused by the safety safeguard";
        "Classifier unavailable", BuiltIn, Documented, "Classifier unavailable";
        "Stage ~ classifier error", BuiltIn, Reported, "Stage 2 classifier error";
        "The server-side auto mode classifier gave no verdict", Any, Documented,
            "The server-side auto mode classifier gave no verdict (it skipped this action)";
        "@ was not reviewed and did not run", Any, Documented,
            "Bash was not reviewed and did not run: the conversation is too long";
    }
    Some(AutoModeBlock), None, Sentence => {
        "Permission for this action was denied by the Claude Code auto mode classifier",
            Any, Recorded("2.1.136", "2.1.358"),
            "Permission for this action was denied by the Claude Code auto mode classifier. \
             Reason: [Git Destructive].";
        "Permission for this action has been denied. Reason: ", Any, Reported,
            "Permission for this action has been denied. Reason: Nobody asked for a push.";
        "Permission for this action *denied*Reason: ", BuiltIn, Inferred,
            "Permission for this action was denied by auto mode. Reason: Nobody asked for a push.";
    }
}
