//! `whodenied forget`

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::Exit;

/// forget
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied forget ")]
pub struct ForgetArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &ForgetArgs) -> Result<Exit> {
    anyhow::bail!("{:?}", args.scan.paths)
}
