//! `whodenied simulate`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;

/// simulate
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied simulate ")]
pub struct SimulateArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &SimulateArgs) -> Result<Exit> {
    anyhow::bail!("{:?}", args.scan.paths)
}
