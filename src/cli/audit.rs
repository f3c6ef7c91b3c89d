//! `whodenied audit`

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::{Context, Result, ensure};

use super::args::{ScanArgs, Top};
use super::exit::{Exit, warn};
use super::job::Job;
use super::output;
use crate::input::Own;
use crate::ledger::{Plan, Run, SettingsInUse};
use crate::redact::Secrets;
use crate::render::Data;
use crate::report::{self, News};
use crate::scan::{Keep, Scan};

/// Remember denials in a ledger, and report what is new
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  \
    whodenied audit --ledger audit.db --fail-on workaround -o new.xlsx collected/")]
pub struct AuditArgs {
    /// The SQLite file that remembers; it is created if need be
    #[arg(long, value_name = "FILE")]
    ledger: PathBuf,
    #[command(flatten)]
    top: Top,
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &AuditArgs) -> Result<Exit> {
    let (ledger, top, args) = (args.ledger.as_path(), args.top.rows, &args.scan);
    ensure!(
        !args.no_redact,
        "audit reports from its ledger, which never holds secrets; \
         use list --no-redact on the input"
    );
    let in_ledger = || format!("the ledger {}", ledger.display());
    let mut job = Job::new(args, Keep::Inputs, Some(ledger))?;
    let path = output::destination(ledger).with_context(in_ledger)?;
    output::exclude(&mut job.found.inputs, &path);
    if job.found.inputs.is_empty() {
        job.read()?;
        return Err(job.nothing_to_read());
    }

    let (run, mut plan) = begin(&path, &mut job).with_context(in_ledger)?;
    if let Some(error) = &run.loose_mode {
        warn(format!("other users may read {}, and its mode stays: {error}", in_ledger()));
    }
    let root = job.options.root.clone();
    let mut settings = SettingsInUse::new(root.as_deref(), Own::from_environment());
    let (scan, stored) = read_and_store(&mut job, &run, &mut settings);
    stored.with_context(in_ledger)?;
    let mut scan = scan?;
    if scan.found_nothing() && plan.skipped == 0 {
        return Err(job.nothing_to_read());
    }
    // The scan has checked only the inputs that it read.
    let homes = scan.homes.union(&plan.skipped_homes).count();
    ensure!(
        root.is_none() || homes <= 1,
        "--root is one machine's file system, but the input has {homes} origins; \
         use --settings for a shared policy"
    );

    let mut record = || -> Result<_> {
        run.join_rows()?;
        let Scan { inputs, homes, machines, problems, .. } = &scan;
        run.remember_inputs(&mut plan, inputs, homes, &settings, machines, problems)?;
        let shown = run.show_new(|denial| job.selection.allows(denial))?;
        Ok((run.previous()?, shown, run.origins(&plan.live_origins)?))
    };
    let (previous, (new, held_back), origins) = record().with_context(in_ledger)?;
    scan.denials = Secrets::Mask.denials(new);
    let selected = job.select(scan);
    let mut first_seen = Vec::new();
    for (item, denials) in report::novelties(&selected.scan.denials) {
        if run.is_first_sight(&item).with_context(in_ledger)? {
            first_seen.push((item, denials));
        }
    }

    let news = News { previous, first_seen, origins, unchanged_inputs: plan.skipped, held_back };
    // Standard error is what a scheduler mails.
    if let Some(sentence) = news.origins_that_sent_nothing() {
        warn(sentence);
    }
    let report = report::audit(&job.view(&selected, top), &job.view(&selected, Some(0)), &news);
    // A closed pipe is a failure here: what nobody saw must stay new.
    job.write(report, &selected, Data::Both)
        .context("cannot write the report, so the ledger is unchanged")?;
    if let Err(error) = run.commit().with_context(in_ledger)?.vacuum() {
        warn(format!("{} may hold unmasked text until the next run: {error:#}", in_ledger()));
    }
    Ok(job.exit(&selected.scan))
}

/// Takes the ledger, and leaves in the job only the inputs that have to be read.
fn begin(path: &Path, job: &mut Job) -> Result<(Run, Plan)> {
    let mut run = Run::begin(path, job.style.now)?;
    let options = &job.options;
    run.name_origins_by(options.origin_from.clone())?;
    let root = options.root.as_ref().map(|root| root.to_string_lossy());
    let origin_from = options.origin_from.as_ref().map(|pattern| pattern.as_str());
    let settings: Vec<_> =
        options.settings.iter().map(|file| (&file.name, file.modified)).collect();
    let options = serde_json::to_string(&(root, origin_from, settings))?;
    let plan = run.skip_unchanged(&mut job.found.inputs, options)?;
    Ok((run, plan))
}

/// Stores the denials in batches while the scan goes on, so that they are never all in memory.
/// Returns the scan without them, and whether they were stored.
fn read_and_store(
    job: &mut Job,
    run: &Run,
    settings: &mut SettingsInUse,
) -> (Result<Scan>, Result<()>) {
    let (overflow, batches) = mpsc::sync_channel(4);
    job.options.overflow = Some(overflow);
    std::thread::scope(|scope| {
        let scanning = scope.spawn(|| {
            let scan = job.read();
            let overflow = job.options.overflow.take();
            let mut scan = scan?;
            if let Some(overflow) = overflow {
                // The receiver stops only to report an error of its own.
                let _ = overflow.send(scan.denials.take());
            }
            Ok(scan)
        });
        let stored = batches.into_iter().try_for_each(|denials| {
            settings.note(&denials);
            run.store(denials)
        });
        (scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), stored)
    })
}
