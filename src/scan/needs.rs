//! What a scan is asked for: how to read, and what to gather besides the denials.

use std::path::PathBuf;
use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use regex::Regex;

use crate::denial::Denial;
use crate::redact::Secrets;
use crate::settings::SettingsFile;
use crate::settings::rule::Rule;
use crate::source::ReadOptions;

/// How the inputs are to be read, whatever is asked of them.
#[derive(Default, Clone)]
pub(crate) struct Options {
    pub reading: ReadOptions,
    pub root: Option<PathBuf>,
    pub settings: Vec<Arc<SettingsFile>>,
    pub origin_from: Option<Regex>,
    pub secrets: Secrets,
    /// Transcripts that ended before this are not read.
    pub skip_before: Option<Timestamp>,
    /// A file that a dead job may have left is a problem, and no sign that nothing was denied.
    pub doubts_empty_files: bool,
    /// The rules of `collect --watch`. Evidence brings its own.
    pub watched: Vec<Rule>,
}

/// What a scan does only if a sink needs it, as each costs time or memory.
#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Needs {
    /// Each file, with or without denials, for `ScanSink::take_file`.
    pub files: bool,
    /// Each call with its outcome, for `ScanSink::take_calls`.
    pub calls: bool,
    /// Of those calls, only the ones that `ScanSink::watches`.
    pub only_watched: bool,
    /// With each of those calls, the earlier ones that wrote a script which it may have run.
    pub scripts: bool,
    /// With each of those calls, the time of its result.
    pub result_times: bool,
    /// Those calls are judged by their own upload's settings, and not by their machine's newest.
    pub as_uploaded: bool,
    /// Where there are no such calls, `Scan::flagged` is of use in their place.
    pub takes_stored: bool,
    /// `Scan::calls` and `Scan::origins`.
    pub counts: bool,
    /// Every recorded run of a hook in `Scan::hook_runs`, and not only those that failed.
    pub hook_runs: bool,
    /// The settings of each project that has a transcript, with or without denials.
    pub settings: bool,
    /// The guards in each origin's posture.
    pub guards: bool,
    /// The whole call of each denial.
    pub denied_calls: bool,
    /// The whole call and the surroundings of each denial whose id ends with this.
    pub surroundings_of: Option<ArcStr>,
    /// The surroundings of each denial that the agent got round, or tried to.
    pub lead_surroundings: bool,
    /// The denials of transcripts are of no use, so they are neither judged nor masked.
    pub skips_denials: bool,
}

impl Needs {
    pub(crate) fn counts_if(counts: bool) -> Needs {
        Needs { counts, ..Needs::default() }
    }

    /// Whether a file without denials has any bearing on the answer.
    pub(crate) fn has_use_for_every_file(&self) -> bool {
        self.files || self.calls || self.counts
    }

    /// Whether a denial's call is still needed once its rule has been named.
    pub(crate) fn keeps_call_of(&self, denial: &Denial) -> bool {
        self.denied_calls
            || self.surroundings_of.as_ref().is_some_and(|tail| denial.id.ends_with(tail.as_str()))
    }

    /// Returns the end of the ids whose surroundings are gathered. Any denial may turn out a lead.
    pub(super) fn surrounded_ids(&self) -> Option<ArcStr> {
        self.surroundings_of.clone().or(self.lead_surroundings.then(ArcStr::new))
    }

    pub(super) fn and(self, other: Needs) -> Needs {
        Needs {
            files: self.files || other.files,
            calls: self.calls || other.calls,
            // Of two sinks, each gets every call.
            only_watched: false,
            scripts: self.scripts || other.scripts,
            result_times: self.result_times || other.result_times,
            as_uploaded: self.as_uploaded || other.as_uploaded,
            takes_stored: self.takes_stored || other.takes_stored,
            counts: self.counts || other.counts,
            hook_runs: self.hook_runs || other.hook_runs,
            settings: self.settings || other.settings,
            guards: self.guards || other.guards,
            denied_calls: self.denied_calls || other.denied_calls,
            surroundings_of: self.surroundings_of.or(other.surroundings_of),
            lead_surroundings: self.lead_surroundings || other.lead_surroundings,
            skips_denials: self.skips_denials && other.skips_denials,
        }
    }
}
