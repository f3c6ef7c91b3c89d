//! A progress bar for scans that take a while.

use std::io::{IsTerminal, stderr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

/// Runs `work`, which counts its finished inputs up to `total`.
pub(crate) fn watching<T>(total: usize, work: impl FnOnce(&AtomicU64) -> T) -> T {
    counting(("Reading", "files"), total, work)
}

/// The same for any work, with the words that stand before and after the bar.
pub(crate) fn counting<T>(
    (doing, items): (&str, &str),
    total: usize,
    work: impl FnOnce(&AtomicU64) -> T,
) -> T {
    let done = &AtomicU64::new(0);
    if !stderr().is_terminal() {
        return work(done);
    }
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(DELAY) != Err(Timeout) {
                return;
            }
            let style = ProgressStyle::with_template(&format!(
                "{{spinner}} {doing} {{wide_bar}} {{human_pos}}/{{human_len}} {items}"
            ));
            let bar = ProgressBar::new(total as u64)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            loop {
                bar.set_position(done.load(Ordering::Relaxed));
                bar.tick();
                if ended.recv_timeout(TICK) != Err(Timeout) {
                    break bar.finish_and_clear();
                }
            }
        });
        work(done)
    })
}
