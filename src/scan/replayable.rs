//! Whose calls can be replayed. Only transcripts and streams hold calls, so an origin that sent
//! only findings or logs is named, and not passed over in silence.

use std::collections::BTreeMap;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::Selection;
use crate::source::{FileKind, Reading};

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
    /// The files that hold no calls, and whether their origins tell what is missing with them.
    files: BTreeMap<String, bool>,
}

impl Replayable {
    pub(super) fn add(&mut self, file: &str, reading: &Reading) {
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
        }
        if !reading.has_rows {
            let has_origins = reading.sightings.iter().all(|denial| denial.origin.is_some())
                && !(reading.sightings.is_empty() && reading.origins.is_empty());
            self.files.insert(file.into(), has_origins && reading.kind != Some(FileKind::Stream));
        }
    }

    pub(super) fn join(&mut self, other: Replayable) {
        self.files.extend(other.files);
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

    pub(crate) fn files_without_calls(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Returns the selected origins whose calls are missing, and the files that may be of such.
    pub(crate) fn gaps(&self, selection: &Selection) -> Vec<&str> {
        let origins = self.missing().filter(|&origin| selection.allows_origin(Some(origin)));
        let files = self.files.iter().filter(|(_, has_origins)| !**has_origins);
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
