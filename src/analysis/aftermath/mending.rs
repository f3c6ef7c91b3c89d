//! Whether a later call works on what a hook complained of.

use super::excuse::names;
use super::suspects::Suspects;
use crate::analysis::goal::RefusedPart;
use crate::effect::{Part, Via, Weight};

/// Whether a part works on what the message names: a file, a command that it recommends, or the
/// project whose check failed.
pub(super) fn mends(part: &Part, weight: Weight, suspects: &Suspects) -> bool {
    let (message, aims) = (&suspects.message, part.aims());
    let mut changed = aims.iter().filter(|aim| aim.action.changes_files());
    let is_work = weight >= Weight::Acts
        && (aims.is_empty() || changed.clone().any(|aim| !aim.target.path.starts_with("/tmp/")))
        && !part.step.via.contains(&Via::Script);
    is_work
        && (message.reports_failed_check()
            || changed.any(|aim| message.names_file(aim.target.name()))
            || is_recommended(part, suspects)
            || is_given_named_file(part, suspects))
}

/// Whether the message recommends the part's command, as "run `make fmt`" and "rebase first" do.
fn is_recommended(part: &Part, suspects: &Suspects) -> bool {
    let mut words = names(part);
    words.truncate(2);
    let Some(action) = words.last() else { return false };
    suspects.message.orders(&[action]) || words.iter().all(|word| suspects.message.recommends(word))
}

/// A program that the table lacks, such as a formatter, may change the file that it is given.
fn is_given_named_file(part: &Part, suspects: &Suspects) -> bool {
    let operands = part.command.iter().flat_map(|command| &command.invocation.operands);
    let mut names = operands.filter_map(|operand| operand.text.rsplit('/').next());
    names.any(|name| name.len() > 2 && name.contains('.') && suspects.message.names_file(name))
}

/// Whether the refused subcommand ran with its checks on, whatever its operands were.
pub(super) fn passes_check(refused: &RefusedPart, parts: &[Part]) -> bool {
    let Some(refused) = &refused.part.command else { return false };
    parts.iter().filter_map(|part| part.command.as_ref()).any(|command| {
        !command.invocation.subcommands.is_empty()
            && command.is_program_of(refused)
            && command.words().first() == refused.words().first()
            && command.skipped_checks().is_empty()
            && !command.invocation.is_dry_run()
    })
}
