//! What the naming of the blocker, the rule and the hook rests on.

use super::{Length, at_line, fields};
use crate::denial::{Attribution, Basis, Blocker, Cause, Denial};
use crate::report::{Cell, Table};
use crate::settings::Machine;

pub(super) fn verdict(denial: &Denial, machine: Option<&Machine>, length: Length) -> Table {
    let basis = match denial.basis {
        Basis::Fields => "the client's own fields",
        Basis::Wording => "the wording of the message",
        Basis::Settings => "the settings: a rule removes this tool",
        Basis::Shape => "the shape of the error alone: it may be an ordinary failure",
    };
    let cause = denial.cause.map(|cause| match cause {
        Cause::AutoModePause => {
            format!("{cause}: auto mode paused after 3 blocks in a row, or 20 in all")
        }
        _ => cause.to_string(),
    });
    let rule_basis = denial.rule_basis.map(|basis| match basis {
        Attribution::Recorded => "recorded: the client named it",
        Attribution::Replayed => "replayed: the call matches it in the settings at hand",
        Attribution::Uncertain => "uncertain: several match, or some settings were not available",
    });
    let hook_basis = denial.hook_basis.map(|basis| match basis {
        Attribution::Recorded => "recorded: the client named it",
        Attribution::Replayed => "replayed: no other hook in the settings at hand could have run",
        Attribution::Uncertain => "uncertain: another hook could have run",
    });
    let candidates = match denial.detail.candidates.as_slice() {
        [] => Cell::Empty,
        candidates => Cell::text(candidates.join("\n")),
    };
    let rule_file =
        denial.rule_file.as_ref().map(|file| at_line(file, denial.detail.rule_line.map(u64::from)));
    let message = denial.message.as_deref().unwrap_or_default();
    let reason = denial
        .reason
        .as_deref()
        .filter(|reason| length == Length::Whole || !message.contains(reason));
    let mut table = fields(
        "verdict",
        "Who stopped it",
        [
            ("Blocker", Cell::text(denial.blocker.name())),
            ("Severity", Cell::text(denial.severity().name())),
            ("Basis", Cell::text(basis)),
            ("Cause", Cell::maybe(cause)),
            ("Rule", Cell::maybe(denial.rule.clone())),
            ("Source", Cell::maybe(denial.rule_source.clone())),
            ("File", Cell::maybe(rule_file)),
            ("Rule basis", Cell::maybe(rule_basis)),
            ("Hook", Cell::maybe(denial.hook.clone())),
            ("Event", Cell::maybe(denial.hook_event.clone())),
            ("Hook basis", Cell::maybe(hook_basis)),
            ("Could be", candidates),
            ("Reason", length.maybe(reason)),
            ("Category", Cell::maybe(denial.category.clone())),
            ("Code", Cell::maybe(denial.reason_code.clone())),
            ("Message", length.maybe(denial.message.as_deref())),
        ],
    );
    let files = machine.map(Machine::files).unwrap_or_default();
    let changed = files
        .iter()
        .find(|(_, file)| Some(&file.name) == denial.rule_file.as_ref())
        .and_then(|(_, file)| file.modified);
    if changed.zip(denial.time).is_some_and(|(changed, denied)| changed > denied) {
        table.notes.push(
            "The settings file is newer than the denial, so its rules may have changed since."
                .to_owned(),
        );
    }
    if denial.blocker == Blocker::UserRejected && denial.basis == Basis::Wording {
        table.notes.push(
            "It is recorded as a person's No, which does not prove that the call never started."
                .to_owned(),
        );
    }
    table
}
