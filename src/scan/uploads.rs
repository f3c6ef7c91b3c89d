//! Whom the inputs speak for. An origin that has no denials is heard from all the same.

use std::collections::BTreeMap;

use arcstr::ArcStr;
use jiff::Timestamp;

use super::contents::Contents;
use super::machines::Sites;
use super::{Keep, Options, Scan};
use crate::input::Problem;
use crate::input::layout::MANIFEST;
use crate::source::{FileKind, Posture, Reading, UploadSpan};

/// The origins of one input.
#[derive(Default)]
pub(crate) struct ScannedUpload {
    pub origins: BTreeMap<ArcStr, Posture>,
}

impl ScannedUpload {
    /// Takes the calls and postures out of what a file gave.
    pub(crate) fn add(&mut self, reading: &mut Reading, scan: &mut Scan, options: &Options) {
        if options.consumer.is_some() {
            scan.replayable.add(reading);
        }
        if options.count_calls {
            scan.calls.append(&mut reading.calls);
        }
        for (origin, posture) in std::mem::take(&mut reading.origins) {
            self.add_origin(origin, posture, scan, options);
        }
        if options.keep == Keep::Inputs {
            // Exports and telemetry say in each row whose it is.
            for denial in &reading.sightings {
                if let Some(origin) = &denial.origin {
                    let posture = self.origins.entry(origin.clone()).or_default();
                    posture.last_activity = posture.last_activity.max(denial.time);
                }
            }
        }
    }

    /// Evidence from `collect` is a sign of life even if it holds no transcript.
    pub(crate) fn add_manifests(&mut self, sites: &Sites, contents: &Contents, scan: &mut Scan) {
        for (top, manifest) in &contents.manifests {
            let name = format!("{top}{MANIFEST}");
            if contents.homes.hides(&name) {
                continue;
            }
            // With nothing beside it, it says what findings without denials say.
            if manifest.files == 0 {
                *scan.tally.files.entry(FileKind::Export).or_default() += 1;
            }
            for problem in &manifest.problems {
                scan.problems.push(Problem::new(&name, format!("on its machine, {problem}")));
            }
            for config in manifest.configs_below(top) {
                let site = sites.of_config(&config, contents);
                let Some(origin) = sites.chosen_origin(&config).or(site.origin.clone()) else {
                    continue;
                };
                let mut posture = Posture {
                    last_upload: Some(manifest.time),
                    spans: [UploadSpan { since: manifest.since, made: manifest.time }].into(),
                    ..Posture::default()
                };
                if sites.options.count_calls || sites.options.keep == Keep::Settings {
                    posture.policy = sites.managed_policy(&site, contents);
                }
                raise(&mut scan.replayable.with_calls, &origin, Some(manifest.time));
                self.add_origin(origin, posture, scan, sites.options);
            }
        }
    }

    fn add_origin(&mut self, origin: ArcStr, posture: Posture, scan: &mut Scan, options: &Options) {
        if options.keep == Keep::Inputs {
            self.origins.entry(origin.clone()).or_default().join(posture.clone());
        }
        if options.count_calls {
            scan.origins.entry(origin).or_default().join(posture);
        }
    }
}

/// By origin, the time of the latest record.
type Latest = BTreeMap<ArcStr, Option<Timestamp>>;

fn raise(latest: &mut Latest, origin: &ArcStr, time: Option<Timestamp>) {
    let known = latest.entry(origin.clone()).or_default();
    *known = time.max(*known);
}

/// Whose calls can be replayed. Only transcripts and streams hold calls.
#[derive(Default)]
pub(crate) struct Replayable {
    with_calls: Latest,
    without_calls: Latest,
}

impl Replayable {
    fn add(&mut self, reading: &Reading) {
        let has_calls = matches!(reading.kind, Some(FileKind::Transcript | FileKind::Stream));
        let latest = if has_calls { &mut self.with_calls } else { &mut self.without_calls };
        // A hook log may be written after its transcript's last row, which misses no call.
        let is_timed = reading.kind != Some(FileKind::HookLog);
        let stated = reading.origins.iter().map(|(name, posture)| (name, posture.last_activity));
        let sighted = reading.sightings.iter();
        let sighted = sighted.filter_map(|denial| Some((denial.origin.as_ref()?, denial.time)));
        for (origin, time) in stated.chain(sighted) {
            raise(latest, origin, time.filter(|_| is_timed));
        }
    }

    pub(super) fn join(&mut self, other: Replayable) {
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

    pub(super) fn note(&self) -> Option<String> {
        let origins = Vec::from_iter(self.missing()).join(", ");
        (!origins.is_empty()).then(|| {
            format!(
                "Left out, as findings, exports and logs hold no calls or settings: {origins}. \
                 Collect evidence there, as with `whodenied collect -o FILE.tar.zst`."
            )
        })
    }
}
