//! Arguments, the commands, and the exit status.

mod args;
mod audit;
mod exit;
mod gate;
mod hook;
mod job;
mod manual;
mod options;
mod output;
mod progress;
mod show;
mod when;
mod writer;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::render::{Data, Format};
use crate::report::{self, By, Report, View};
use crate::scan::Keep;
use args::{Cli, Command, ReportArgs, ScanArgs};
use exit::{Exit, warn};
use job::Job;

/// The columns that a list needs to show every field.
const WIDE: usize = 120;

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
        Command::Report(ReportArgs { by, top, scan }) => {
            tabulate(&scan, Keep::Nothing, top.rows, |view| match by {
                By::Blocker => report::by_blocker(view),
                by => report::breakdown(view, by),
            })
        }
        Command::List(scan) => list(&scan),
        Command::Show { id, scan } => show::run(&id, &scan),
        Command::Rules(scan) => tabulate(&scan, Keep::Settings, None, report::rules),
        Command::Suggest(scan) => tabulate(&scan, Keep::Calls, None, report::suggest),
        Command::Audit { ledger, top, scan } => audit::run(&ledger, top.rows, &scan),
        Command::Reconcile(scan) => tabulate(&scan, Keep::Coverage, None, report::reconcile),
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

fn list(args: &ScanArgs) -> Result<Exit> {
    let mut job = Job::new(args, Keep::Nothing, None)?;
    let selected = job.scan()?;
    let view = job.view(&selected, None);
    let report = if job.is_text() {
        let is_narrow = job.style.width.is_none_or(|width| width < WIDE);
        report::list(&view, job.format() == Format::Table && is_narrow)
    } else if job.is_for_machines() {
        if selected.scan.denials.is_empty() && selected.scan.problems.is_empty() {
            warn(view.headline());
        }
        Report::default()
    } else {
        report::by_blocker(&view)
    };
    job.finish(selected, report, Data::Denials)
}
