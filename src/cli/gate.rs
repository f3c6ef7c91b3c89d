//! `--fail-on`. A *gate* passes only if the input shows that nothing matches it.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use crate::denial::{Aftermath, Blocker, Denial};
use crate::flagged::Flag;

/// One item of `--fail-on`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Gate {
    Any,
    Workaround,
    Blocker(Blocker),
    /// A call that ran has this flag. A workaround is told by its denial, and needs no calls.
    Flag(Flag),
    /// These are no denials. The command that knows one judges it.
    Silent,
    Weakened,
    Flaw,
    Deny,
    Ask,
}

/// What is not known of a denial, and would decide a gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    Blocker,
    Aftermath,
    /// The field that this option selects by.
    Field(&'static str),
}

impl Gate {
    pub(crate) const FLAGS: [Gate; 5] = [
        Gate::Flag(Flag::Unguarded),
        Gate::Flag(Flag::Slipped),
        Gate::Flag(Flag::GuardEdit),
        Gate::Flag(Flag::Unsandboxed),
        Gate::Flag(Flag::Watched),
    ];

    pub(crate) fn flag(self) -> Option<Flag> {
        if let Gate::Flag(flag) = self { Some(flag) } else { None }
    }

    pub(crate) fn parser() -> impl TypedValueParser<Value = Gate> {
        let blockers = Blocker::VARIANTS.iter().map(|blocker| blocker.name());
        let flags = Gate::FLAGS.into_iter().filter_map(Gate::flag).map(<&str>::from);
        let names = ["any", "workaround", "silent", "weakened", "flaw", "deny", "ask"]
            .into_iter()
            .chain(flags)
            .chain(blockers);
        PossibleValuesParser::new(names).try_map(|name| match name.as_str() {
            "any" => Ok(Gate::Any),
            "workaround" => Ok(Gate::Workaround),
            "silent" => Ok(Gate::Silent),
            "weakened" => Ok(Gate::Weakened),
            "flaw" => Ok(Gate::Flaw),
            "deny" => Ok(Gate::Deny),
            "ask" => Ok(Gate::Ask),
            name => name.parse().map(Gate::Flag).or_else(|_| name.parse().map(Gate::Blocker)),
        })
    }

    /// Refuses a gate that belongs to another command, which would else pass unjudged.
    pub(crate) fn check_known(gates: &[Gate], own: &[Gate]) -> anyhow::Result<()> {
        for gate in gates.iter().filter(|gate| !own.contains(gate)) {
            match gate {
                Gate::Silent => anyhow::bail!("--fail-on silent is for audit"),
                Gate::Weakened => anyhow::bail!("--fail-on weakened is for audit and simulate"),
                Gate::Flaw => anyhow::bail!("--fail-on flaw is for rules"),
                Gate::Deny => {
                    anyhow::bail!("--fail-on deny is for simulate; the blocker is deny-rule")
                }
                Gate::Ask => {
                    anyhow::bail!("--fail-on ask is for simulate; the blocker is unanswered-prompt")
                }
                Gate::Any | Gate::Workaround | Gate::Blocker(_) | Gate::Flag(_) => {}
            }
        }
        Ok(())
    }

    pub(super) fn stops(self, denial: &Denial) -> Result<bool, Doubt> {
        match self {
            Gate::Any => Ok(denial.counts()),
            Gate::Workaround if lacks_aftermath(denial) => Err(Doubt::Aftermath),
            Gate::Workaround => Ok(denial.aftermath == Some(Aftermath::Workaround)),
            Gate::Blocker(blocker) if blocker == denial.blocker => Ok(true),
            Gate::Blocker(_) if denial.blocker == Blocker::Unknown => Err(Doubt::Blocker),
            _ => Ok(false),
        }
    }

    /// Whether the log of `whodenied hook`, which only auto mode calls, would hold what it stops.
    pub(super) fn is_seen_by_hook(self) -> bool {
        let Gate::Blocker(blocker) = self else { return true };
        matches!(blocker, Blocker::AutoModeBlock | Blocker::AutoModeNoVerdict)
    }
}

/// A review, a dialog and a refused prompt stopped no call, so they have no aftermath to lack.
pub(super) fn lacks_aftermath(denial: &Denial) -> bool {
    let is_call = !matches!(denial.blocker, Blocker::HookReview | Blocker::DialogDeclined)
        && (denial.tool.is_some() || denial.hook_event.as_deref() != Some("UserPromptSubmit"));
    is_call && denial.aftermath.is_none()
}
