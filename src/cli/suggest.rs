//! `whodenied suggest`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;
use super::job::Job;
use crate::analysis::suggest::HistoryReader;
use crate::render::Data;
use crate::report;
use crate::scan::{EveryCall, Needs};

/// The few allow rules that would save the most prompts, and what each grants
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied suggest --project shop --since 7d")]
pub(crate) struct SuggestArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub(crate) fn run(args: &SuggestArgs) -> Result<Exit> {
    let mut job = Job::new(&args.scan)?;
    let selection = job.selection.options().clone();
    let is_narrowed = !selection.blockers.is_empty() || !selection.aftermaths.is_empty();
    // A call that ran has no blocker and no aftermath, so an option for either leaves it out.
    let calls = EveryCall::new(HistoryReader::new(!is_narrowed), selection);
    let (selected, (_, calls)) =
        job.scan((Needs { denied_calls: true, ..Needs::default() }, calls))?;
    let view = job.view(&selected, None);
    let report = report::suggest(&view, calls.consumer.history, is_narrowed);
    job.finish(selected, report, Data::Tables)
}
