//! How a command asks a scan for more than its denials.
//!
//! The command passes a *sink*, which says what it needs and takes that as the scan goes on. Each
//! core fills a fork of the sink, so none waits for another. The forks are joined at the end, and
//! the scan returns the sink with its result. `reconcile` asks which channel saw which session:
//!
//! ```text
//! let (scan, channels) = scan::scan(inputs, own, options, ChannelsSeen::default(), done);
//! ```
//!
//! A pair of sinks is a sink. So is a `Needs` by itself, for what `Scan` has a place for.

use foldhash::HashSet;

use super::file_env::FileEnv;
use super::needs::Needs;
use crate::analysis::replay::FinishedCall;
use crate::denial::Denial;
use crate::redact::Masked;
use crate::source::transcript::CallHead;
use crate::source::{Coverage, Reading, SafetyEvent};

/// An input that has been read to its end.
pub(crate) struct EndedInput<'a> {
    pub name: &'a str,
    /// Nothing in it was unreadable.
    pub is_whole: bool,
    /// The sightings that this core holds, unmerged. The scan returns those that a sink leaves.
    pub sightings: &'a mut Masked<Vec<Denial>>,
}

/// A sink may be given more than it needs, if another needs that.
pub(crate) trait ScanSink: Send + Sync {
    fn needs(&self) -> Needs;

    fn watches(&self, _call: &CallHead) -> bool {
        true
    }

    /// Takes some calls of one file.
    fn take_calls(&mut self, _file: &FileEnv, _calls: &[FinishedCall]) {}

    /// Takes what a file gave, before it is masked. A manifest of `collect` comes as a file of no
    /// kind, once for each of its config folders.
    fn take_file(&mut self, _file: &FileEnv, _reading: &Reading) {}

    /// The files that were taken since the last input were all of this one.
    fn end_input(&mut self, _input: &mut EndedInput) {}

    /// Returns a sink that asks the same, and holds nothing yet.
    fn fork(&self) -> Self
    where
        Self: Sized;

    /// The result must not depend on which fork took which file.
    fn join(&mut self, _other: Self)
    where
        Self: Sized,
    {
    }
}

impl ScanSink for Needs {
    fn needs(&self) -> Needs {
        self.clone()
    }

    fn fork(&self) -> Needs {
        self.clone()
    }
}

impl<A: ScanSink, B: ScanSink> ScanSink for (A, B) {
    fn needs(&self) -> Needs {
        self.0.needs().and(self.1.needs())
    }

    fn take_calls(&mut self, file: &FileEnv, calls: &[FinishedCall]) {
        self.0.take_calls(file, calls);
        self.1.take_calls(file, calls);
    }

    fn take_file(&mut self, file: &FileEnv, reading: &Reading) {
        self.0.take_file(file, reading);
        self.1.take_file(file, reading);
    }

    fn end_input(&mut self, input: &mut EndedInput) {
        self.0.end_input(input);
        self.1.end_input(input);
    }

    fn fork(&self) -> (A, B) {
        (self.0.fork(), self.1.fork())
    }

    fn join(&mut self, other: (A, B)) {
        self.0.join(other.0);
        self.1.join(other.1);
    }
}

/// A sink that only some runs of a command need.
impl<S: ScanSink> ScanSink for Option<S> {
    fn needs(&self) -> Needs {
        self.as_ref().map(S::needs).unwrap_or_default()
    }

    fn take_calls(&mut self, file: &FileEnv, calls: &[FinishedCall]) {
        self.iter_mut().for_each(|sink| sink.take_calls(file, calls));
    }

    fn take_file(&mut self, file: &FileEnv, reading: &Reading) {
        self.iter_mut().for_each(|sink| sink.take_file(file, reading));
    }

    fn end_input(&mut self, input: &mut EndedInput) {
        self.iter_mut().for_each(|sink| sink.end_input(input));
    }

    fn fork(&self) -> Option<S> {
        self.as_ref().map(S::fork)
    }

    fn join(&mut self, other: Option<S>) {
        self.iter_mut().zip(other).for_each(|(sink, other)| sink.join(other));
    }
}

/// What each channel saw besides denials.
#[derive(Default)]
pub(crate) struct ChannelsSeen {
    pub sessions: HashSet<Coverage>,
    pub safety_events: HashSet<SafetyEvent>,
}

impl ScanSink for ChannelsSeen {
    fn needs(&self) -> Needs {
        Needs { files: true, ..Needs::default() }
    }

    fn take_file(&mut self, _: &FileEnv, reading: &Reading) {
        self.sessions.extend(reading.coverage.iter().cloned());
        self.safety_events.extend(reading.safety_events.iter().cloned());
    }

    fn fork(&self) -> ChannelsSeen {
        ChannelsSeen::default()
    }

    fn join(&mut self, other: ChannelsSeen) {
        self.sessions.extend(other.sessions);
        self.safety_events.extend(other.safety_events);
    }
}
