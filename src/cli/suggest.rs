//! `whodenied suggest`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;
use crate::report;
use crate::scan::Keep;

/// The narrowest allow rules for prompts that nobody answered
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied suggest --project shop --since 7d")]
pub struct SuggestArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &SuggestArgs) -> Result<Exit> {
    super::tabulate(&args.scan, Keep::Calls, None, report::suggest)
}
