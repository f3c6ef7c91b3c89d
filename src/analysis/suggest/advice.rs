//! What helps where no allow rule does.

use crate::denial::Cause;

/// Why there is no rule, and what would help instead.
pub type Advice = (&'static str, String);

pub fn advise(why: &'static str, remedy: &str) -> Advice {
    (why, remedy.to_owned())
}

fn outside() -> Advice {
    advise(
        "outside the working directory",
        "Add the folder to permissions.additionalDirectories, or pass --add-dir.",
    )
}

pub fn unspellable() -> Advice {
    advise(
        "no narrow rule fits",
        "A rule cannot spell its wildcards or variables. Put it in a script, and allow that.",
    )
}

/// None where an allow rule can help.
pub fn advice_for(cause: Cause) -> Option<Advice> {
    Some(match cause {
        Cause::OutsideWorkingDir => outside(),
        Cause::ProtectedPath => advise(
            "protected path",
            "No rule approves this write. Make it yourself, or use another path.",
        ),
        Cause::UnanalysableCommand => advise(
            "unanalysable command",
            "The client cannot tell what it will do. Simplify it, or put it in a script \
             and allow that.",
        ),
        Cause::DangerousRemoval => {
            advise("dangerous removal", "No rule approves it. Remove the files yourself.")
        }
        Cause::SandboxOverride => {
            advise("leaves the sandbox", "Widen the sandbox's settings, so that it can run inside.")
        }
        Cause::HookAsked | Cause::BrokenHook => {
            advise("a hook asked", "Change the hook: it wins over any allow rule.")
        }
        Cause::AutoModePause => advise(
            "auto mode paused",
            "Look at the blocks before it: the classifier refused several calls.",
        ),
        Cause::Plan => advise("plan mode", "Leave plan mode first."),
        Cause::AskRule => advise(
            "deny or ask rule",
            "Remove or narrow the ask rule: it wins over any allow rule.",
        ),
        Cause::HostFailed | Cause::DontAsk | Cause::ToolRemoved | Cause::NoAllowRule => {
            return None;
        }
    })
}
