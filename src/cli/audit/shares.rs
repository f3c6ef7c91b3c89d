//! Reads an audit's inputs into its ledger, a share at a time, so that memory does not grow with
//! the fleet.

use std::sync::atomic::AtomicU64;
use std::sync::mpsc;

use anyhow::Result;

use crate::cli::job::Job;
use crate::cli::{ledgers, progress};
use crate::input::Input;
use crate::ledger::{Intake, Ledger, ScanOutput};
use crate::scan::{self, Account, Scan};
use crate::source::FileKind;

/// A share ends once it has this many bytes on disk, and enough files to keep each core busy.
const SHARE_BYTES: u64 = 32 << 20;
const FILES_PER_CORE: usize = 8;

/// Returns the scan without its denials and calls.
pub(crate) fn read(job: &mut Job, intake: &mut Intake) -> Result<Scan> {
    let inputs = std::mem::take(&mut job.found.inputs);
    let total = progress::watching(inputs.len(), |done| {
        let (mut total, mut rest) = (Scan::default(), &inputs[..]);
        while !rest.is_empty() {
            let share;
            (share, rest) = rest.split_at(share_length(rest));
            total = total.join(read_share(share, job, intake, done)?);
        }
        anyhow::Ok(total)
    });
    let mut total = total?;
    look_at_idle_homes(job, intake, &mut total);
    total.problems.sort_unstable();
    total.problems.dedup();
    Ok(total)
}

/// The settings of a home that is read in place can change while it makes no call.
fn look_at_idle_homes(job: &Job, intake: &mut Intake, total: &mut Scan) {
    for (origin, configs) in std::mem::take(&mut intake.idle_configs) {
        let mut accounts: Vec<_> =
            configs.iter().map(|config| Account::of(config, &job.own, &job.options)).collect();
        let newest = accounts.iter().map(|account| account.posture.last_upload).max().flatten();
        accounts.retain(|account| account.posture.last_upload == newest);
        total.problems.extend(accounts.iter().flat_map(Account::problems));
        // Of copies that differ and state no time, none is known to be today's.
        if accounts.iter().all(|account| account.posture.policy == accounts[0].posture.policy) {
            intake.refresh(&origin, accounts.swap_remove(0).posture);
        }
    }
}

fn share_length(inputs: &[Input]) -> usize {
    let totals = inputs.iter().scan(0, |bytes, input| {
        let about = input.path.as_ref().and_then(|path| path.metadata().ok());
        *bytes += about.map_or(0, |about| about.len());
        Some(*bytes)
    });
    let within = totals.take_while(|&bytes| bytes <= SHARE_BYTES).count();
    within.max(FILES_PER_CORE * rayon::current_num_threads()).min(inputs.len())
}

/// The denials are stored in batches while the scan goes on.
fn read_share(
    inputs: &[Input],
    job: &mut Job,
    intake: &mut Intake,
    done: &AtomicU64,
) -> Result<Scan> {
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
        let stored = batches.into_iter().try_for_each(|denials| intake.store(denials));
        let scan = scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        stored.map(|()| scan)
    })?;

    intake.count(&scan.calls)?;
    if scan.tally.files.contains_key(&FileKind::Ledger) {
        // The scan has named a ledger that does not open.
        for ledger in ledgers::among(inputs).filter_map(|(_, path)| Ledger::open(path).ok()) {
            ledger.each_call(|calls| intake.count(calls))?;
        }
    }
    let Scan { inputs, homes, machines, problems, .. } = &scan;
    intake.remember(&ScanOutput { inputs, homes, machines, problems })?;
    Ok(Scan { calls: Vec::new(), inputs: Vec::new(), machines: Vec::new(), ..scan })
}
