//! What the ledgers among a scan's inputs give besides their denials, and `--run`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::input::{Input, Peeked, Problem};
use crate::ledger::{self, Ledger, PastRun};
use crate::redact::Secrets;
use crate::scan::{self, Needs, Scan};
use crate::source::FileKind;

/// Names the ledger in an error.
pub(crate) trait InLedger<T> {
    fn in_ledger(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> InLedger<T> for Result<T, E> {
    fn in_ledger(self, path: &Path) -> Result<T> {
        self.map_err(Into::into).with_context(|| format!("the ledger {}", path.display()))
    }
}

pub(crate) fn is_ledger(path: &Path) -> bool {
    path.is_file()
        && File::open(path).is_ok_and(|file| ledger::is_ledger(Peeked::new(file, 100).head()))
}

/// Returns the name and path of each input that is a ledger.
pub(crate) fn among(inputs: &[Input]) -> impl Iterator<Item = (&str, &Path)> {
    let files = inputs.iter().filter_map(|input| Some((&*input.name, input.path.as_deref()?)));
    files.filter(|(_, path)| is_ledger(path))
}

/// A ledger's counts are sums, so the scan cannot merge them by their keys. They are added here,
/// less the calls that the scan has.
pub(crate) fn add_counts(inputs: &[Input], scan: &mut Scan) {
    if !scan.tally.files.contains_key(&FileKind::Ledger) {
        return;
    }
    let (own_calls, mut added) = (scan.calls.len(), Vec::new());
    for (name, path) in among(inputs) {
        // The scan has named a ledger that does not open.
        let Ok(ledger) = Ledger::open(path) else { continue };
        if let Err(error) = add_counts_of(&ledger, None, own_calls, &added, scan) {
            scan.problems.push(Problem::new(name, format!("its counts are damaged: {error:#}")));
        }
        added.push(ledger);
    }
}

fn add_counts_of(
    ledger: &Ledger,
    run: Option<i64>,
    own_calls: usize,
    others: &[Ledger],
    scan: &mut Scan,
) -> Result<()> {
    let calls = ledger.calls(run, &scan.calls[..own_calls], others)?;
    calls.iter().for_each(|call| scan.tally.period.add(call.time));
    scan.calls.extend(calls);
    for (origin, posture) in ledger.postures()? {
        scan.origins.entry(origin).or_default().join(posture);
    }
    Ok(())
}

/// What one audit showed and counted. No other row of the ledger is read.
pub(crate) fn past_run(
    inputs: &[Input],
    run: PastRun,
    secrets: Secrets,
    needs: &Needs,
) -> Result<Scan> {
    let ([_], Some((name, path))) = (inputs, among(inputs).next()) else {
        bail!("--run needs a ledger as the only PATH");
    };
    Ledger::open(path)
        .and_then(|ledger| read_run(name, &ledger, ledger.run_number(run)?, secrets, needs))
        .in_ledger(Path::new(name))
}

pub(crate) fn read_run(
    name: &str,
    ledger: &Ledger,
    run: i64,
    secrets: Secrets,
    needs: &Needs,
) -> Result<Scan> {
    let run = Some(run);
    let reading = ledger.records(run)?;
    let mut scan = Scan::default();
    scan.tally.files.insert(FileKind::Ledger, 1);
    (scan.tally.bytes, scan.tally.period) = (reading.bytes, reading.period);
    scan.problems.extend(reading.complaints.problems(name));
    scan.replayable.add(name, &reading);
    scan.flagged = secrets.flagged(reading.flagged);
    scan.denials = secrets.denials(reading.sightings).merge(scan::combine);
    scan.denials.keep_calls_of(|denial| needs.keeps_call_of(denial));
    if needs.counts {
        add_counts_of(ledger, run, 0, &[], &mut scan)?;
    }
    Ok(scan)
}
