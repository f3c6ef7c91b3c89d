//! Shares the inputs among the cores, so that none waits long for another at the end.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::machines::Sites;
use super::worker::{Parallelism, Worker};
use super::{Scan, stale};
use crate::input::Input;

/// Sightings go to `Options::overflow` once a core holds this many.
const BATCH: usize = 4096;

/// What some inputs gave, and those that were put off, each with its size.
#[derive(Default)]
struct PartialScan<'a> {
    scan: Scan,
    large: Vec<(u64, &'a Input)>,
}

/// Reads the small files and then the large ones, the largest first. One that would still keep the
/// other cores waiting is shared among them.
pub(crate) fn read_all(inputs: &[Input], sites: &Sites, done: &AtomicU64) -> Scan {
    let PartialScan { mut scan, mut large } =
        read(inputs.iter(), Parallelism::PutOffLarge, sites, done);
    large.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
    let total: u64 = large.iter().map(|(size, _)| size).sum();
    let fair_share = total / (2 * rayon::current_num_threads() as u64);
    let (shared, whole) = large.split_at(large.partition_point(|&(size, _)| size > fair_share));
    for &(_, input) in shared {
        scan = scan.join(read(std::iter::once(input), Parallelism::AllCores, sites, done).scan);
    }
    if !whole.is_empty() {
        let inputs = whole.iter().map(|&(_, input)| input);
        scan = scan.join(read(inputs, Parallelism::OneCore, sites, done).scan);
    }
    scan
}

fn read<'a>(
    inputs: impl Iterator<Item = &'a Input> + Send,
    pace: Parallelism,
    sites: &Sites,
    done: &AtomicU64,
) -> PartialScan<'a> {
    let options = sites.options;
    let read_one = |mut progress: PartialScan<'a>, input: &'a Input| {
        if options.skip_before.is_some_and(|since| stale::is_untouched_since(input, since)) {
            log::debug!("{}: skipped: it ended before --since", input.name);
            progress.scan.tally.too_old += 1;
        } else if let Some(size) = Worker::read(input, pace, sites, &mut progress.scan) {
            progress.large.push((size, input));
            return progress;
        }
        done.fetch_add(1, Ordering::Relaxed);
        if let Some(overflow) = &options.overflow
            && progress.scan.denials.len() >= BATCH
        {
            // The receiver stops only to report an error of its own.
            let _ = overflow.send(progress.scan.denials.take());
        }
        progress
    };
    let join = |one: PartialScan<'a>, other: PartialScan<'a>| PartialScan {
        scan: one.scan.join(other.scan),
        large: [one.large, other.large].concat(),
    };
    inputs.par_bridge().fold(PartialScan::default, read_one).reduce(PartialScan::default, join)
}
