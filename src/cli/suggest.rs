//! `whodenied suggest`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;
use super::job::Job;
use super::options::selects;
use crate::analysis::rule_use::Selects;
use crate::analysis::suggest::HistoryReader;
use crate::render::Data;
use crate::report;
use crate::scan::{Keep, Selection};

/// Safe allow rules for prompts that nobody answered, or that a person keeps approving
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied suggest --project shop --since 7d")]
pub(crate) struct SuggestArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub(crate) fn run(args: &SuggestArgs) -> Result<Exit> {
    let mut job = Job::new(&args.scan, Keep::Calls, None)?;
    let selection = job.selection.options();
    let is_narrowed = !selection.blockers.is_empty() || !selection.aftermaths.is_empty();
    let reader = HistoryReader::new(selects_approved(selection, is_narrowed), job.options.secrets);
    job.options.consumer = Some(&reader);
    let selected = job.scan()?;
    let view = job.view(&selected, None);
    let report = report::suggest(&view, reader.finish(), is_narrowed);
    job.finish(selected, report, Data::Tables)
}

/// A call that ran has no blocker and no aftermath, so an option for either leaves it out.
fn selects_approved(selection: &Selection, is_narrowed: bool) -> Selects {
    if is_narrowed { Box::new(|_, _| false) } else { selects(selection.clone()) }
}
