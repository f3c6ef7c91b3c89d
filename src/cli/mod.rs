//! Arguments, the commands, and the exit status.

mod args;
mod audit;
mod change;
mod collect;
mod exit;
mod expect;
mod explain;
mod forget;
mod gate;
mod hook;
mod job;
mod ledgers;
mod list;
mod manual;
mod options;
mod output;
mod progress;
mod report;
mod rules;
mod show;
mod simulate;
mod suggest;
mod when;
mod writer;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::render::Data;
use crate::report::{Report, View};
use crate::scan::Keep;
use args::{Cli, CliCommand, ScanArgs};
use exit::{Exit, warn};
use job::Job;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let exit = run(cli.command.unwrap_or(CliCommand::Report(cli.report))).unwrap_or_else(|error| {
        warn(format!("{error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn run(command: CliCommand) -> Result<Exit> {
    match command {
        CliCommand::Report(args) => report::run(&args),
        CliCommand::List(args) => list::run(&args),
        CliCommand::Show(args) => show::run(&args),
        CliCommand::Simulate(args) => simulate::run(&args),
        CliCommand::Explain(args) => explain::run(&args),
        CliCommand::Rules(args) => rules::run(&args),
        CliCommand::Suggest(args) => suggest::run(&args),
        CliCommand::Collect(args) => collect::run(&args),
        CliCommand::Audit(args) => audit::run(&args),
        CliCommand::Forget(args) => forget::run(&args),
        CliCommand::Reconcile(scan) => {
            tabulate(&scan, Keep::Coverage, None, crate::report::reconcile)
        }
        CliCommand::Hook { retry, log } => Ok(hook::run(retry, log)),
        CliCommand::Completions { shell } => manual::completions(shell),
        CliCommand::Man => manual::man_page(),
    }
}

/// A command that is a scan and a report on it.
fn tabulate(
    args: &ScanArgs,
    keep: Keep,
    top: Option<usize>,
    report: impl Fn(&View) -> Report,
) -> Result<Exit> {
    let mut job = Job::new(args, keep, None)?;
    let selected = job.scan()?;
    let report = report(&job.view(&selected, top));
    job.finish(selected, report, Data::Tables)
}
