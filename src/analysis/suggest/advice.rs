//! Why a call gets no allow rule, and what would help instead.

use arcstr::ArcStr;

use crate::denial::Cause;
use crate::effect::{Risk, SideEffect};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Advice {
    Risky(Risk),
    ReachesOutside,
    HasSideEffect(SideEffect),
    SkipsChecks,
    /// The client asks for this reason, which an allow rule does not or should not remove.
    Asked(Cause),
    /// It holds the deny or ask rule that wins.
    Overruled(ArcStr),
    RefusedElsewhere,
    /// It holds the one rule that would fit, which also covers a dangerous call.
    TooWide(ArcStr),
    /// An Edit rule would let the agent write what this rule or hook runs.
    EditsWhatRuns(ArcStr),
    /// This rule in force lets the agent write the file that says what the command is.
    RunsWhatIsEdited {
        rule: ArcStr,
        file: ArcStr,
    },
    /// Its rule would allow another spelling of what this deny rule stops.
    GetsRound(ArcStr),
    ToolMayAct,
    Configuration,
    OneOff,
    Unspellable,
    NeedsPerson,
    HoldsSecret,
    OnlyMasked,
    OnlyNamed,
    NotRecorded,
    AllowedByNow,
    ReasonUnknown,
}

impl Advice {
    /// Returns None where an allow rule can help.
    pub(crate) fn for_cause(cause: Cause) -> Option<Advice> {
        of_cause(cause).map(|_| Advice::Asked(cause))
    }

    pub(crate) fn why(&self) -> &'static str {
        self.texts().0
    }

    pub(crate) fn remedy(&self) -> String {
        match self {
            Advice::Overruled(rule) => {
                format!("Remove or narrow {rule}: it wins over any allow rule.")
            }
            Advice::TooWide(rule) => {
                format!("{rule} would also allow a dangerous call that was made. Decide by hand.")
            }
            Advice::EditsWhatRuns(runner) => format!(
                "Beside {runner}, an Edit rule could let the agent write code and run it. Accept \
                 edits only in the sessions that you trust with that."
            ),
            Advice::RunsWhatIsEdited { rule, file } => format!(
                "{rule} lets the agent rewrite {file}, which says what this command runs. Narrow \
                 that rule, or add the ask rule Edit({file}), and run suggest again."
            ),
            Advice::GetsRound(deny) => format!(
                "Its rule would allow another spelling of what {deny} stops. Widen that deny rule."
            ),
            _ => self.texts().1.to_owned(),
        }
    }

    fn texts(&self) -> (&'static str, &'static str) {
        const BY_HAND: &str = "Have a person approve it, or write the rule by hand.";
        match self {
            Advice::Risky(Risk::RunsAnything) => {
                ("could run any code", "Put the job in a reviewed script, and allow that.")
            }
            Advice::Risky(Risk::Destroys) => ("could destroy data", BY_HAND),
            Advice::Risky(Risk::WritesAnywhere) => (
                "could write anywhere",
                "An option or an archive says where it writes, which the client does not check.",
            ),
            Advice::ReachesOutside => (
                "uses an outside or scratch file",
                "The client does not check this program's paths. Move the file into the project.",
            ),
            Advice::HasSideEffect(SideEffect::Installs) => (
                "installs software",
                "Add it to the project's dependencies, or install it before the session.",
            ),
            Advice::HasSideEffect(SideEffect::ShowsSecrets) => ("could show a secret", BY_HAND),
            Advice::HasSideEffect(SideEffect::Sends) => ("acts beyond the project", BY_HAND),
            Advice::SkipsChecks => ("skips checks", BY_HAND),
            Advice::Asked(cause) => of_cause(*cause).unwrap_or_default(),
            Advice::Overruled(_) => ("deny or ask rule", ""),
            Advice::RefusedElsewhere => (
                "refused elsewhere",
                "A rule, hook, classifier or person refused a call that its rule would cover. \
                 Decide by hand.",
            ),
            Advice::TooWide(_) => ("the rule would be too wide", ""),
            Advice::EditsWhatRuns(_) => ("any code, beside a command", ""),
            Advice::RunsWhatIsEdited { .. } => ("any code, beside an Edit rule", ""),
            Advice::Configuration => (
                "a hidden file, or one in a home",
                "Such files hold secrets, and commands that other tools run. Approve each change.",
            ),
            Advice::GetsRound(_) => ("gets round a deny rule", ""),
            Advice::ToolMayAct => (
                "the tool may act",
                "Its rule would allow any input, and its name does not say that it only looks. \
                 Decide by hand.",
            ),
            Advice::OnlyNamed => (
                "known only by name",
                "Minimal findings hold only a command's name. Scan the session's transcript.",
            ),
            Advice::OneOff => (
                "would not match again",
                "It holds an id, prose or a worktree's path, and no wildcard is safe there.",
            ),
            Advice::Unspellable => (
                "no narrow rule fits",
                "A rule cannot spell its wildcards or variables. Put it in a script, \
                 and allow that.",
            ),
            Advice::NeedsPerson => ("needs a person", "Run the session where someone can answer."),
            Advice::HoldsSecret => (
                "holds a secret",
                "Pass the secret through the environment, so that no rule has to spell it.",
            ),
            Advice::OnlyMasked => {
                ("known only in masked form", "Scan the session's transcript instead of an export.")
            }
            Advice::NotRecorded => (
                "call not recorded",
                "What was read does not hold this call; the session's other files may.",
            ),
            Advice::AllowedByNow => (
                "allowed by now",
                "Today's settings allow it. Check that the session loads and trusts them.",
            ),
            Advice::ReasonUnknown => (
                "reason unknown",
                "Nothing in this call seems to need a rule. Read the client's message.",
            ),
        }
    }
}

fn of_cause(cause: Cause) -> Option<(&'static str, &'static str)> {
    Some(match cause {
        Cause::OutsideWorkingDir => (
            "outside the working directory",
            "Add the folder to permissions.additionalDirectories, or pass --add-dir.",
        ),
        Cause::ProtectedPath => (
            "protected path",
            "No rule approves this write. Make it yourself, or use another path.",
        ),
        Cause::UnanalysableCommand => (
            "unanalysable command",
            "The client cannot tell what it will do. Simplify it, or put it in a script \
             and allow that.",
        ),
        Cause::DangerousRemoval => {
            ("dangerous removal", "No rule approves it. Remove the files yourself.")
        }
        Cause::SandboxOverride => (
            "leaves the sandbox",
            "Widen the sandbox's settings, so that it can run inside. An allow rule would let it \
             run outside, unasked.",
        ),
        Cause::HookAsked | Cause::BrokenHook => {
            ("a hook asked", "Change the hook: it wins over any allow rule.")
        }
        Cause::AutoModePause => (
            "auto mode paused",
            "Look at the blocks before it: the classifier refused several calls.",
        ),
        Cause::Plan => ("plan mode", "Leave plan mode first."),
        Cause::AskRule => {
            ("deny or ask rule", "Remove or narrow the ask rule: it wins over any allow rule.")
        }
        Cause::HostFailed | Cause::DontAsk | Cause::ToolRemoved | Cause::NoAllowRule => {
            return None;
        }
    })
}
