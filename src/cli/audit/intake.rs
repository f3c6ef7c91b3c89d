//! Reads an audit's inputs into its ledger, a share at a time, so that memory does not grow with
//! the fleet.

use std::sync::atomic::AtomicU64;
use std::sync::mpsc;

use anyhow::Result;

use crate::cli::job::Job;
use crate::cli::{ledgers, progress};
use crate::input::Input;
use crate::ledger::{AuditRun, Ledger, Plan, SettingsInUse, Yield};
use crate::scan::{self, Scan};
use crate::source::FileKind;

/// A share ends once it has this many bytes on disk, and enough files to keep each core busy.
const SHARE_BYTES: u64 = 32 << 20;
const FILES_PER_CORE: usize = 8;

/// Returns the scan without its denials and calls.
pub(crate) fn read(job: &mut Job, run: &AuditRun, plan: &mut Plan) -> Result<Scan> {
    let inputs = std::mem::take(&mut job.found.inputs);
    let total = progress::watching(inputs.len(), |done| {
        let (mut total, mut rest) = (Scan::default(), &inputs[..]);
        while !rest.is_empty() {
            let share;
            (share, rest) = rest.split_at(share_length(rest));
            total = total.join(read_share(share, job, run, plan, done)?);
        }
        anyhow::Ok(total)
    });
    let mut total = total?;
    total.problems.sort_unstable();
    total.problems.dedup();
    run.join_rows()?;
    run.tidy_inputs(plan)?;
    Ok(total)
}

fn share_length(inputs: &[Input]) -> usize {
    let mut bytes = 0;
    let is_within = |input: &&Input| {
        bytes += input.path.as_ref().and_then(|it| it.metadata().ok()).map_or(0, |it| it.len());
        bytes <= SHARE_BYTES
    };
    let within = inputs.iter().take_while(is_within).count();
    within.max(FILES_PER_CORE * rayon::current_num_threads()).min(inputs.len())
}

/// The denials are stored in batches while the scan goes on.
fn read_share(
    inputs: &[Input],
    job: &mut Job,
    run: &AuditRun,
    plan: &mut Plan,
    done: &AtomicU64,
) -> Result<Scan> {
    let mut settings = SettingsInUse::default();
    let (overflow, batches) = mpsc::sync_channel(4);
    job.options.overflow = Some(overflow);
    let scan = std::thread::scope(|scope| {
        let scanning = scope.spawn(|| {
            let mut scan = scan::scan(inputs, &job.own, &job.options, done);
            if let Some(overflow) = job.options.overflow.take() {
                // The receiver stops only to report an error of its own.
                let _ = overflow.send(scan.denials.take());
            }
            scan
        });
        let stored = batches.into_iter().try_for_each(|denials| {
            settings.note(&denials);
            run.store(denials)
        });
        let scan = scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        stored.map(|()| scan)
    })?;

    run.count(&scan.calls)?;
    if scan.tally.files.contains_key(&FileKind::Ledger) {
        // The scan has named a ledger that does not open.
        for ledger in ledgers::among(inputs).filter_map(|(_, path)| Ledger::open(path).ok()) {
            ledger.each_call(|calls| run.count(calls))?;
        }
    }
    let Scan { inputs, homes, origins, machines, problems, .. } = &scan;
    let settings = &settings;
    run.remember_inputs(plan, &Yield { inputs, homes, origins, settings, machines, problems })?;
    Ok(Scan { calls: Vec::new(), inputs: Vec::new(), ..scan })
}
