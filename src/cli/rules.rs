//! `whodenied rules`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;
use crate::report;
use crate::scan::Keep;

/// Every deny rule, ask rule and blocking hook, with its hits
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied rules --root copy copy/home/dev")]
pub struct RulesArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &RulesArgs) -> Result<Exit> {
    super::tabulate(&args.scan, Keep::Settings, None, report::rules)
}
