//! `whodenied explain`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;

/// explain
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied explain ")]
pub struct ExplainArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &ExplainArgs) -> Result<Exit> {
    anyhow::bail!("{:?}", args.scan.paths)
}
