//! Shares the inputs among the cores, so that none waits long for another at the end.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::contents::Contents;
use super::machines::ConfigDirs;
use super::worker::{Parallelism, Worker};
use super::{Scan, ScanSink, stale};
use crate::input::Input;
use crate::sorting::Sorting;

/// An input, with what is known of its contents beforehand.
type Task<'a> = (&'a Input, Contents);

/// What some inputs gave.
struct Share<'a, S> {
    scan: Scan,
    sink: S,
    /// The inputs that were put off, each with its size.
    large: Vec<(u64, &'a Input)>,
}

struct Schedule<'a, S> {
    dirs: &'a ConfigDirs<'a>,
    sink: &'a S,
    done: &'a AtomicU64,
}

/// Reads the small files and then the large ones, the largest first. One that would still keep the
/// other cores waiting is shared among them.
pub(super) fn read_all<'a, S: ScanSink>(
    tasks: impl Iterator<Item = Task<'a>> + Send,
    dirs: &'a ConfigDirs,
    sink: &'a S,
    done: &'a AtomicU64,
) -> (Scan, S) {
    let schedule = Schedule { dirs, sink, done };
    let mut all = schedule.read(tasks, Parallelism::PutOffLarge);
    let mut large = std::mem::take(&mut all.large);
    large.order_by_key(|&(size, _)| Reverse(size));
    let total: u64 = large.iter().map(|(size, _)| size).sum();
    let fair_share = total / (2 * rayon::current_num_threads() as u64);
    let (shared, whole) = large.split_at(large.partition_point(|&(size, _)| size > fair_share));
    for &(_, input) in shared {
        all = schedule.read_one(all, (input, Contents::default()), Parallelism::AllCores);
    }
    if !whole.is_empty() {
        let tasks = whole.iter().map(|&(_, input)| (input, Contents::default()));
        all = all.join(schedule.read(tasks, Parallelism::OneCore));
    }
    (all.scan, all.sink)
}

impl<'a, S: ScanSink> Schedule<'a, S> {
    fn read(
        &self,
        tasks: impl Iterator<Item = Task<'a>> + Send,
        pace: Parallelism,
    ) -> Share<'a, S> {
        tasks
            .par_bridge()
            .fold(|| self.empty_share(), |share, task| self.read_one(share, task, pace))
            .reduce_with(Share::join)
            .unwrap_or_else(|| self.empty_share())
    }

    fn empty_share(&self) -> Share<'a, S> {
        Share { scan: Scan::default(), sink: self.sink.fork(), large: Vec::new() }
    }

    fn read_one(
        &self,
        mut share: Share<'a, S>,
        (input, contents): Task<'a>,
        pace: Parallelism,
    ) -> Share<'a, S> {
        let since = self.dirs.options.skip_before;
        if since.is_some_and(|since| stale::is_untouched_since(input, since)) {
            log::debug!("{}: skipped: it ended before --since", input.name);
            share.scan.tally.too_old += 1;
        } else if let Some(size) =
            Worker::read((input, contents), pace, self.dirs, (&mut share.scan, &mut share.sink))
        {
            share.large.push((size, input));
            return share;
        }
        self.done.fetch_add(1, Ordering::Relaxed);
        share
    }
}

impl<S: ScanSink> Share<'_, S> {
    fn join(mut self, other: Self) -> Self {
        self.sink.join(other.sink);
        self.large.extend(other.large);
        Share { scan: self.scan.join(other.scan), ..self }
    }
}
