//! `whodenied list`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;
use super::exit::warn;
use super::job::Job;
use crate::render::{Data, Format};
use crate::report::{self, Report};
use crate::scan::Keep;

/// The columns that a list needs to show every field.
const WIDE: usize = 120;

/// One row for each denial
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied list --blocker deny-rule,hook -o denials.csv")]
pub(crate) struct ListArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub(crate) fn run(args: &ListArgs) -> Result<Exit> {
    let mut job = Job::new(&args.scan, Keep::Nothing, None)?;
    let selected = job.scan()?;
    let view = job.view(&selected, None);
    let report = if job.is_text() {
        let is_narrow = job.style.width.is_none_or(|width| width < WIDE);
        report::list(&view, job.format() == Format::Table && is_narrow)
    } else if job.is_for_machines() {
        if selected.scan.denials.is_empty() && selected.scan.problems.is_empty() {
            warn(view.headline());
        }
        Report::default()
    } else {
        report::by_blocker(&view)
    };
    job.finish(selected, report, Data::Denials)
}
