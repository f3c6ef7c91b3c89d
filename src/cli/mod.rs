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
use args::{Cli, Command, ScanArgs};
use exit::{Exit, warn};
use job::Job;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let exit = run(cli.command.unwrap_or(Command::Report(cli.report))).unwrap_or_else(|error| {
        warn(format!("{error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Report(args) => report::run(&args),
        Command::List(args) => list::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Simulate(args) => simulate::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Rules(args) => rules::run(&args),
        Command::Suggest(args) => suggest::run(&args),
        Command::Collect(args) => collect::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Forget(args) => forget::run(&args),
        Command::Reconcile(scan) => tabulate(&scan, Keep::Coverage, None, crate::report::reconcile),
        Command::Hook { retry, log } => Ok(hook::run(retry, log)),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man_page(),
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
