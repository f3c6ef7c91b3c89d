//! `whodenied audit`

use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result, ensure};

use super::args::ScanArgs;
use super::exit::{Exit, warn};
use super::job::Job;
use super::output;
use crate::ledger::Run;
use crate::render::Data;
use crate::report::{self, News, plural};
use crate::scan::Keep;

pub fn run(ledger: &Path, top: Option<usize>, args: &ScanArgs) -> Result<Exit> {
    ensure!(
        !args.no_redact,
        "audit reports from its ledger, which never holds secrets; use list --no-redact on the input"
    );
    let in_ledger = || format!("the ledger {}", ledger.display());
    let mut job = Job::new(args, Keep::Inputs, Some(ledger))?;
    let path = output::destination(ledger).with_context(in_ledger)?;
    output::exclude(&mut job.found.inputs, &path);
    if job.found.inputs.is_empty() {
        job.read()?;
        return Err(job.nothing_to_read());
    }

    let run = Run::begin(&path, job.style.now).with_context(in_ledger)?;
    let all_inputs = job.found.inputs.len();
    let context = context(&job);
    let prints = run.skip_unchanged(&mut job.found.inputs, &context).with_context(in_ledger)?;
    let unchanged_inputs = all_inputs - job.found.inputs.len();
    let (overflow, batches) = mpsc::sync_channel(4);
    job.options.overflow = Some(overflow);
    let (scan, stored) = std::thread::scope(|scope| {
        let scanning = scope.spawn(|| {
            let scan = job.read();
            job.options.overflow = None;
            scan
        });
        let stored = batches.into_iter().try_for_each(|denials| run.store(denials));
        (scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), stored)
    });
    stored.with_context(in_ledger)?;
    let mut scan = scan?;
    if scan.found_nothing() && unchanged_inputs == 0 {
        return Err(job.nothing_to_read());
    }

    let mut record = || -> Result<_> {
        let previous = run.previous()?;
        run.remember_inputs(&scan.inputs, &prints)?;
        run.store(std::mem::take(&mut scan.denials))?;
        run.pair_nameless()?;
        Ok((previous, run.show_new(|denial| job.selection.allows(denial))?, run.origins()?))
    };
    let (previous, (new, held_back), origins) = record().with_context(in_ledger)?;
    scan.denials = new;
    let selected = job.select(scan);
    let mut first_seen = Vec::new();
    for (novelty, denials) in report::novelties(&selected.scan.denials) {
        if run.is_first_sight(&novelty).with_context(in_ledger)? {
            first_seen.push((novelty, denials));
        }
    }

    // Standard error is what a scheduler mails.
    match origins.iter().filter(|origin| origin.missing_since.is_some()).count() {
        0 => {}
        missing => {
            warn(format!("no input from {} that the ledger knows", plural(missing, "origin")))
        }
    }
    let report = report::audit(
        &job.view(&selected, top),
        &News { previous, first_seen, origins, unchanged_inputs, held_back },
    );
    // A closed pipe is a failure here: what nobody saw must stay new.
    job.write(&report, &selected.scan.denials, Data::Both)
        .context("cannot write the report, so the ledger is unchanged")?;
    run.commit().with_context(in_ledger)?;
    Ok(job.exit(&selected.scan))
}

/// The options that change what an unchanged input gives.
fn context(job: &Job) -> String {
    let options = &job.options;
    let settings: Vec<_> =
        options.settings.iter().map(|file| (&file.name, file.modified)).collect();
    format!(
        "{:?}",
        (&options.root, options.origin_from.as_ref().map(|pattern| pattern.as_str()), settings)
    )
}
