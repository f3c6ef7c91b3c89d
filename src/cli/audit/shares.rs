//! Reads an audit's inputs into its ledger, a share at a time, so that memory does not grow with
//! the fleet.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, SyncSender};

use anyhow::Result;
use arcstr::ArcStr;

use crate::analysis::hook_health;
use crate::cli::job::Job;
use crate::cli::{ledgers, progress};
use crate::denial::Denial;
use crate::input::Input;
use crate::ledger::{InputRead, Intake, Ledger};
use crate::redact::Masked;
use crate::scan::{
    self, Account, DenialLinks, EndedInput, FileEnv, FlagFinder, Needs, Scan, ScanSink,
};
use crate::source::{FileKind, Posture, Reading};

/// A share ends once it has this many bytes on disk, and enough files to keep each core busy.
const SHARE_BYTES: u64 = 32 << 20;
const FILES_PER_CORE: usize = 8;
/// Sightings go to the ledger once a core holds this many.
const BATCH: usize = 4096;

/// Returns the scan without its denials, counts and flagged calls.
pub(crate) fn read(inputs: &[Input], job: &Job, intake: &mut Intake) -> Result<Scan> {
    let total = progress::watching(inputs.len(), |done| {
        let (mut total, mut rest) = (Scan::default(), inputs);
        while !rest.is_empty() {
            let share;
            (share, rest) = rest.split_at(share_length(rest));
            total = total.join(read_share(share, job, intake, done)?);
        }
        anyhow::Ok(total)
    });
    let mut total = total?;
    look_at_idle_homes(job, intake, &mut total);
    let (own, options) = (&job.own, &job.options);
    for (origin, config) in std::mem::take(&mut intake.skipped_configs) {
        intake
            .refresh_guards(&origin, |projects| scan::guards_of(&config, projects, own, options))?;
    }
    hook_health::keep_each_once(&mut total.hook_runs);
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
fn read_share(inputs: &[Input], job: &Job, intake: &mut Intake, done: &AtomicU64) -> Result<Scan> {
    let (ledger, batches) = mpsc::sync_channel(4);
    let (own, options) = (&job.own, &job.options);
    let mut links = DenialLinks::default();
    let (mut scan, inputs_read, finder) = std::thread::scope(|scope| {
        let scanning = scope.spawn(|| {
            let sinks = (ForLedger::new(ledger), FlagFinder::new());
            let (mut scan, (sink, finder)) = scan::scan(inputs, own, options, sinks, done);
            sink.send(&mut scan.denials);
            (scan, sink.inputs, finder)
        });
        let stored = batches.into_iter().try_for_each(|denials| {
            links.add(&denials);
            intake.store(denials)
        });
        let scan = scanning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        stored.map(|()| scan)
    })?;

    scan.replayable.add_without_settings(finder.calls_without_settings.clone());
    intake.store_flagged(finder.finish(links)?)?;
    intake.store_flagged(scan.flagged.take())?;
    intake.count(&scan.calls)?;
    if scan.tally.files.contains_key(&FileKind::Ledger) {
        // The scan has named a ledger that does not open.
        for ledger in ledgers::among(inputs).filter_map(|(_, path)| Ledger::open(path).ok()) {
            ledger.each_call(|calls| intake.count(calls))?;
        }
    }
    intake.remember(&inputs_read, &scan.homes, &scan.machines, &scan.problems)?;
    Ok(Scan { calls: Vec::new(), machines: Vec::new(), origins: BTreeMap::new(), ..scan })
}

/// Sends the sightings on as they come, and notes whom each input speaks for.
struct ForLedger {
    ledger: SyncSender<Masked<Vec<Denial>>>,
    inputs: Vec<InputRead>,
    /// The origins of the input that is being read.
    origins: BTreeMap<ArcStr, Posture>,
}

impl ForLedger {
    fn new(ledger: SyncSender<Masked<Vec<Denial>>>) -> ForLedger {
        ForLedger { ledger, inputs: Vec::new(), origins: BTreeMap::new() }
    }

    fn send(&self, sightings: &mut Masked<Vec<Denial>>) {
        // The receiver stops only to report an error of its own.
        let _ = self.ledger.send(sightings.take());
    }
}

impl ScanSink for ForLedger {
    fn needs(&self) -> Needs {
        Needs { files: true, guards: true, counts: true, settings: true, ..Needs::default() }
    }

    fn take_file(&mut self, _: &FileEnv, reading: &Reading) {
        for (origin, posture) in &reading.origins {
            self.origins.entry(origin.clone()).or_default().join(posture.clone());
        }
        // Exports and telemetry say in each row whose it is.
        for denial in &reading.sightings {
            if let Some(origin) = &denial.origin {
                let posture = self.origins.entry(origin.clone()).or_default();
                posture.last_activity = posture.last_activity.max(denial.time);
            }
        }
    }

    fn end_input(&mut self, input: &mut EndedInput) {
        let (name, origins) = (input.name.to_owned(), std::mem::take(&mut self.origins));
        self.inputs.push(InputRead { name, whole: input.is_whole, origins });
        if input.sightings.len() >= BATCH {
            self.send(input.sightings);
        }
    }

    fn fork(&self) -> ForLedger {
        ForLedger::new(self.ledger.clone())
    }

    fn join(&mut self, other: ForLedger) {
        self.inputs.extend(other.inputs);
    }
}
