//! Whose calls can be replayed. Only transcripts and streams hold calls, so an origin that sent
//! only findings or logs is named, and not passed over in silence.
//!
//! Findings and ledgers of format 3 were *searched* for flags when they were made, so they do for a
//! question about flagged calls.

use std::collections::BTreeMap;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::Selection;
use crate::source::{FileKind, FlagSearch, Reading};

/// By origin, the time of the latest record.
type Latest = BTreeMap<ArcStr, Option<Timestamp>>;

fn raise(latest: &mut Latest, origin: &ArcStr, time: Option<Timestamp>) {
    let known = latest.entry(origin.clone()).or_default();
    *known = time.max(*known);
}

#[derive(Default)]
pub(crate) struct Replayable {
    with_calls: Latest,
    without_calls: Latest,
    searched: Latest,
    /// The files that hold no calls.
    files: BTreeMap<String, CallFreeFile>,
    /// By origin, how many calls were searched for slips without any settings.
    without_settings: BTreeMap<ArcStr, usize>,
}

struct CallFreeFile {
    /// Its origins tell what is missing with it.
    has_origins: bool,
    is_searched: bool,
}

impl Replayable {
    pub(crate) fn add(&mut self, file: &str, reading: &Reading) {
        // A manifest vouches for every call up to its upload.
        if reading.kind.is_none() {
            for (origin, posture) in &reading.origins {
                raise(&mut self.with_calls, origin, posture.last_upload);
            }
            return;
        }
        let latest = if reading.has_rows { &mut self.with_calls } else { &mut self.without_calls };
        // A hook log may be written after its transcript's last row, which misses no call.
        let is_timed = reading.kind != Some(FileKind::HookLog);
        let stated = reading.origins.iter().map(|(name, posture)| (name, posture.last_activity));
        let sighted = reading.sightings.iter();
        let sighted = sighted.filter_map(|denial| Some((denial.origin.as_ref()?, denial.time)));
        for (origin, time) in stated.chain(sighted) {
            raise(latest, origin, time.filter(|_| is_timed));
            if reading.searched_origins.contains(origin) {
                raise(&mut self.searched, origin, time);
            }
        }
        if !reading.has_rows {
            let has_origins = reading.sightings.iter().all(|denial| denial.origin.is_some())
                && !(reading.sightings.is_empty() && reading.origins.is_empty());
            let has_origins = has_origins && reading.kind != Some(FileKind::Stream);
            let is_searched = !reading.searched_origins.is_empty();
            self.files.insert(file.into(), CallFreeFile { has_origins, is_searched });
        }
        self.add_without_settings(reading.calls_without_settings.iter().cloned());
    }

    pub(crate) fn add_without_settings(
        &mut self,
        counts: impl IntoIterator<Item = (ArcStr, usize)>,
    ) {
        for (origin, count) in counts {
            let known = self.without_settings.entry(origin).or_default();
            *known = known.saturating_add(count);
        }
    }

    pub(crate) fn calls_without_settings(&self, is_wanted: impl Fn(&str) -> bool) -> usize {
        let counts = self.without_settings.iter().filter(|(origin, _)| is_wanted(origin));
        counts.map(|(_, &count)| count).fold(0, usize::saturating_add)
    }

    pub(super) fn join(&mut self, other: Replayable) {
        self.files.extend(other.files);
        self.add_without_settings(other.without_settings);
        for (origin, time) in other.searched {
            raise(&mut self.searched, &origin, time);
        }
        for (origin, time) in other.with_calls {
            raise(&mut self.with_calls, &origin, time);
        }
        for (origin, time) in other.without_calls {
            raise(&mut self.without_calls, &origin, time);
        }
    }

    /// Returns the origins whose latest activity is known only from files that hold no calls.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &str> {
        let missing = self.without_calls.iter().filter(|&(origin, time)| {
            self.with_calls.get(origin).is_none_or(|replayed| time > replayed)
        });
        missing.map(|(origin, _)| origin.as_str())
    }

    /// Returns the files that hold no calls, or those that hold only the flagged ones.
    pub(crate) fn files_without_calls(&self, is_searched: bool) -> impl Iterator<Item = &str> {
        let files = self.files.iter().filter(move |(_, file)| file.is_searched == is_searched);
        files.map(|(name, _)| name.as_str())
    }

    pub(crate) fn flag_searches(&self) -> impl Iterator<Item = FlagSearch> {
        let only_without =
            self.without_calls.keys().filter(|name| !self.with_calls.contains_key(*name));
        self.with_calls.keys().chain(only_without).map(|origin| self.flag_search(origin))
    }

    fn flag_search(&self, origin: &ArcStr) -> FlagSearch {
        FlagSearch {
            origin: origin.clone(),
            searched: self.with_calls.get(origin).max(self.searched.get(origin)).copied(),
            unsearched: self.without_calls.get(origin).copied(),
            calls_without_settings: self.without_settings.get(origin).copied().unwrap_or_default(),
        }
    }

    /// Returns those of `gaps` whose flagged calls are missing too.
    pub(crate) fn flag_gaps(&self, selection: &Selection) -> Vec<&str> {
        let mut gaps = self.gaps(selection);
        gaps.retain(|&name| match self.without_calls.get_key_value(name) {
            Some((origin, &latest)) => {
                self.flag_search(origin).has_gap()
                    && (latest.is_none() || latest >= selection.since)
            }
            None => !self.files[name].is_searched,
        });
        gaps
    }

    /// Returns the selected origins whose calls are missing, and the files that may be of such.
    pub(crate) fn gaps(&self, selection: &Selection) -> Vec<&str> {
        let origins = self.missing().filter(|&origin| selection.allows_origin(Some(origin)));
        let files = self.files.iter().filter(|(_, file)| !file.has_origins);
        origins.chain(files.map(|(file, _)| file.as_str())).collect()
    }

    pub(crate) fn note(&self) -> Option<String> {
        let origins = Vec::from_iter(self.missing()).join(", ");
        (!origins.is_empty()).then(|| {
            format!(
                "Left out, as findings, exports and logs hold no calls or settings: {origins}. \
                 Collect evidence there, as with `whodenied collect -o FILE.tar.zst`."
            )
        })
    }
}
