//! Whom one input speaks for. An origin that has no denials is heard from all the same.

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;

use super::contents::Contents;
use super::machines::Sites;
use super::{Keep, Options, Scan};
use crate::input::layout::MANIFEST;
use crate::input::{Input, Problem};
use crate::source::{FileKind, Period, Posture, Reading};

pub(crate) struct ScannedUpload {
    /// When the archive was last changed, if the input is one.
    pub packed: Option<Timestamp>,
    activity: HashMap<ArcStr, Period>,
}

impl ScannedUpload {
    pub(crate) fn new(input: &Input, contents: &Contents) -> ScannedUpload {
        let modified = || {
            let about = input.path.as_ref()?.metadata().ok().filter(|about| about.is_file())?;
            about.modified().ok()?.try_into().ok()
        };
        let packed = if contents.homes.is_archive { modified() } else { None };
        ScannedUpload { packed, activity: HashMap::default() }
    }

    /// Takes the calls and postures out of what a file gave.
    pub(crate) fn add(&mut self, reading: &mut Reading, scan: &mut Scan, options: &Options) {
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
                    self.activity.entry(origin.clone()).or_default().add(denial.time);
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
            let on_machine = |problem| Problem::new(&name, format!("on its machine, {problem}"));
            scan.problems.extend(manifest.problems.iter().map(on_machine));
            for config in &manifest.configs {
                // The folder is the manifest's own word, and must lie below it.
                if config.folder.split(['/', '\\']).any(|part| part == "..") {
                    continue;
                }
                let folder = format!("{top}{}", config.folder);
                let site = sites.of_config(&folder, contents);
                let Some(origin) = sites.chosen_origin(&folder).or(site.origin.clone()) else {
                    continue;
                };
                let mut posture = Posture { last_upload: site.collected(), ..Posture::default() };
                if sites.options.count_calls {
                    posture.policy = sites.managed_policy(&site, contents);
                }
                self.add_origin(origin, posture, scan, sites.options);
            }
        }
    }

    fn add_origin(&mut self, origin: ArcStr, posture: Posture, scan: &mut Scan, options: &Options) {
        self.activity.entry(origin.clone()).or_default().add(posture.last_activity);
        if options.count_calls {
            scan.origins.entry(origin).or_default().join(posture);
        }
    }

    /// Returns each origin with the time of its latest record.
    pub(crate) fn into_origins(self) -> Vec<(ArcStr, Option<Timestamp>)> {
        self.activity.into_iter().map(|(origin, period)| (origin, period.last())).collect()
    }
}
