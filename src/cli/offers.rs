//! The further reading of the inputs in which `show`, `rules` and `simulate` try the rules that
//! they offer.

use super::job::Job;
use crate::analysis::offer::{Offers, Trials};
use crate::analysis::slip::Hole;
use crate::scan::{EveryCall, Scan, Selection};
use crate::settings::Changes;

/// Nothing is read unless there is a rule to try. The rules come on top of `changes`.
pub(super) fn replay(job: &Job, scan: &Scan, holes: &[Hole], changes: &Changes) -> Offers {
    if holes.iter().all(|hole| hole.candidates.is_empty()) {
        return Offers::default();
    }
    let listed_with = job.writer.lists_records().then_some(job.options.secrets);
    let (trials, everything) = (Trials::new(holes, changes, listed_with), Selection::default());
    if !job.can_read_again() {
        let why =
            "Not replayed over past calls, as a pipe can be read only once. Give it as a file.";
        return trials.finish(false, Some(why.to_owned()));
    }
    if !scan.tally.has_conversations {
        let why = "Not replayed over past calls, as exports, findings, ledgers and logs hold only \
                   denials. Give the transcripts.";
        return trials.finish(false, Some(why.to_owned()));
    }
    let gaps = scan.replayable.gaps(&everything).join(", ");
    let caveat =
        (!gaps.is_empty()).then(|| format!("Not replayed over {gaps}: the input lacks its calls."));
    job.read_again(EveryCall::new(trials, everything)).consumer.finish(true, caveat)
}
