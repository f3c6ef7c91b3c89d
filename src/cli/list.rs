//! `whodenied list`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;
use super::job::Job;
use crate::render::{Data, Format, Medium};
use crate::report::{self, Report};
use crate::scan::Needs;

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
    let mut job = Job::new(&args.scan)?;
    let (selected, _) = job.scan(Needs { settings: true, ..Needs::default() })?;
    let view = job.view(&selected, None);
    let writer = &job.writer;
    let report = match writer.medium() {
        Medium::Text => {
            let is_narrow = writer.style.width.is_none_or(|width| width < WIDE);
            report::list(&view, writer.format == Format::Table && is_narrow)
        }
        Medium::Document => report::by_blocker(&view),
        Medium::Rows | Medium::Json => {
            if selected.scan.denials.is_empty() && selected.scan.problems.is_empty() {
                writer.tell_person(view.headline());
            }
            Report::default()
        }
    };
    job.finish(selected, report, Data::Denials)
}
