//! `whodenied feed`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;

use super::args::word;
use super::exit::{Exit, warn};
use super::expect::Expectations;
use super::ledgers::{self, InLedger};
use super::output::Destination;
use super::writer::excuse_closed_pipe;
use crate::denial::Severity;
use crate::ledger::{Ledger, PastRun};
use crate::redact::{Masked, Secrets};
use crate::render::{Data, Page};
use crate::report::Report;
use crate::scan::Needs;

/// An audit's alerts, flagged calls and denials, as JSON lines for a SIEM
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied feed --min-severity low audit.db >> siem.jsonl")]
pub(crate) struct FeedArgs {
    /// The ledger of the audit
    ledger: PathBuf,
    /// Which audit: last, or the run's number
    #[arg(long, value_name = "RUN", default_value = "last")]
    run: PastRun,
    /// A YAML list of known denials, flags and alerts, which are left out
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// Leave out the rows below this
    #[arg(long, value_name = "SEVERITY", default_value = "info", value_parser = word::<Severity>())]
    min_severity: Severity,
}

pub(crate) fn run(args: &FeedArgs) -> Result<Exit> {
    let (path, least) = (args.ledger.as_path(), args.min_severity);
    let name = path.to_string_lossy();
    ensure!(ledgers::is_ledger(path), "{name} is no ledger; `whodenied audit --ledger` writes one");
    let ledger = Ledger::open(path).in_ledger(path)?;
    let run = ledger.run_number(args.run).in_ledger(path)?;
    let time = ledger.run_time(run).in_ledger(path)?;
    let mut alerts = ledger.alerts(run).in_ledger(path)?;
    let scan = ledgers::read_run(&name, &ledger, run, Secrets::Mask, &Needs::default());
    let mut scan = scan.in_ledger(path)?;

    // An entry that has expired since still excuses what it excused that morning.
    let day = TimeZone::system().to_datetime(time).date();
    let expected = args.expect.as_ref().map(|file| Expectations::read(file, day));
    let mut expected = expected.transpose()?.unwrap_or_default();
    alerts.retain(|alert| alert.kind.severity() >= least && !expected.claim_alert(alert));
    expected.sift_flagged(&mut scan.flagged);
    scan.flagged.retain(|call| call.severity() >= least && call.stands_alone());
    scan.denials.retain(|denial| denial.severity() >= least && !expected.claim(denial));

    let alerts = Secrets::Mask.report(Report::of_alerts(&alerts, run, time), &Masked::default());
    let page = Page::new(&alerts, &scan.denials, Data::Both);
    excuse_closed_pipe(Destination::Stdout.write(|out| page.write_feed(run, &scan.flagged, out)))?;
    scan.problems.iter().for_each(warn);
    Ok(if scan.problems.is_empty() { Exit::Done } else { Exit::Partial })
}
