//! `whodenied collect`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;

/// collect
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied collect ")]
pub struct CollectArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &CollectArgs) -> Result<Exit> {
    anyhow::bail!("{:?}", args.scan.paths)
}
