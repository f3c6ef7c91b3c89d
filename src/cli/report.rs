//! `whodenied report`, the default command

use anyhow::Result;

use super::args::{ScanArgs, Top};
use super::exit::Exit;
use crate::report::{self, By};
use crate::scan::Keep;

#[derive(Debug, clap::Args)]
pub struct ReportArgs {
    /// What to group by
    #[arg(long, value_name = "KEY", default_value = "blocker")]
    pub by: By,
    #[command(flatten)]
    pub top: Top,
    #[command(flatten)]
    pub scan: ScanArgs,
}

pub fn run(args: &ReportArgs) -> Result<Exit> {
    super::tabulate(&args.scan, Keep::Nothing, args.top.rows, |view| match args.by {
        By::Blocker => report::by_blocker(view),
        by => report::breakdown(view, by),
    })
}
