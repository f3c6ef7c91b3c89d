//! Completes what a file gave, once its input has ended: the rule or hook of each denial, whose it
//! is, and the masking. The result goes to the scan and to its sink.

use rayon::prelude::*;

use super::contents::Contents;
use super::file_env::FileEnv;
use super::machines::ConfigDirs;
use super::transcripts::OpenFindings;
use super::{Scan, ScanSink, hook_runs};
use crate::analysis::aftermath;
use crate::denial::{Aftermath, Denial};
use crate::input::Problem;
use crate::input::layout::{self, MANIFEST};
use crate::redact::Masked;
use crate::source::{FileKind, Posture, Reading, UploadSpan};

pub(super) struct ReadFile {
    pub name: String,
    pub reading: Reading,
    /// Only a transcript or a stream has these.
    pub findings: Option<OpenFindings>,
}

pub(super) fn add_file(
    ReadFile { name, mut reading, findings }: ReadFile,
    (dirs, contents): (&ConfigDirs, &Contents),
    scan: &mut Scan,
    sink: &mut dyn ScanSink,
) {
    let mut file = FileEnv::new(&name, dirs, contents);
    if let Some(mut findings) = findings {
        file.started_in = findings.started_in.take().map(Into::into).unwrap_or_default();
        findings.close(&file, &mut reading, sink);
    } else if !reading.is_stored() {
        reading.sightings.par_iter_mut().with_min_len(64).for_each(|denial| {
            aftermath::attribute(denial, file.machine());
        });
    }
    scan.problems.extend(reading.complaints.problems(&name));
    scan.notes.extend(reading.notes.drain(..));
    let Some(kind) = reading.kind else { return };
    *scan.tally.files.entry(kind).or_default() += 1;
    scan.tally.bytes += reading.bytes;
    scan.tally.has_conversations |= reading.has_rows;
    scan.tally.period.join(reading.period);
    hook_runs::complete(&file, &mut reading.hook_runs);
    scan.hook_runs.append(&mut reading.hook_runs);
    scan.skipped_settings.extend(reading.skipped_settings.drain(..));
    if dirs.needs.settings && !reading.is_stored() {
        file.machine().policy(reading.project.as_deref().unwrap_or_default());
    }

    // `--root` is checked against the number of homes, with or without denials.
    let needs_origin = dirs.needs.has_use_for_every_file() || dirs.options.root.is_some();
    if reading.sightings.is_empty() && reading.flagged.is_empty() && !needs_origin {
        return;
    }
    if !reading.is_stored() {
        file.locate(&mut reading.sightings);
        speak_for_origin(&file, &mut reading, scan);
    } else if let Some(origin) = dirs.chosen_origin(&name) {
        reading.rename_origins(&origin);
    }
    hand_over(&file, reading, scan, sink);
}

/// Evidence from `collect` is a sign of life even if it holds no transcript.
pub(super) fn add_manifests(
    (dirs, contents): (&ConfigDirs, &Contents),
    scan: &mut Scan,
    sink: &mut dyn ScanSink,
) {
    for (top, manifest) in &contents.manifests {
        let name = format!("{top}{MANIFEST}");
        if contents.homes.hides(&name) {
            continue;
        }
        scan.tally.manifests += 1;
        // With nothing beside it, it says what findings without denials say.
        if manifest.files == 0 {
            *scan.tally.files.entry(FileKind::Export).or_default() += 1;
        }
        for problem in &manifest.problems {
            scan.problems.push(Problem::new(&name, format!("on its machine, {problem}")));
        }
        for config in manifest.configs_below(top) {
            let settings = format!("{config}{}", layout::USER_SETTINGS);
            let file = FileEnv::of_config(&settings, &config, dirs, contents);
            let Some(origin) = dirs.chosen_origin(&config).or(file.dir().origin.clone()) else {
                continue;
            };
            scan.notes.extend(manifest.narrowing.note(&origin));
            let span = UploadSpan { since: manifest.since, made: manifest.time };
            let mut posture = Posture::of_upload(span, &manifest.narrowing);
            if dirs.needs.counts {
                posture.policy = dirs.managed_policy(file.dir(), contents);
            }
            if dirs.needs.guards {
                posture.guards = dirs.guards(file.dir(), contents, []);
            }
            let reading = Reading { origins: [(origin, posture)].into(), ..Reading::default() };
            hand_over(&file, reading, scan, sink);
        }
    }
}

/// Makes a first-hand file speak for its origin, as findings do for theirs.
fn speak_for_origin(file: &FileEnv, reading: &mut Reading, scan: &mut Scan) {
    let (Some(origin), dir) = (file.origin(), file.dir()) else { return };
    if dir.config.is_some() {
        scan.homes.insert(origin.clone());
    }
    // Telemetry says for itself whose it is.
    if reading.kind == Some(FileKind::Telemetry) {
        return;
    }
    let mut posture = Posture { last_activity: reading.period.last(), ..Posture::default() };
    if file.dirs.needs.counts {
        let versions = reading.coverage.iter().filter_map(|seen| seen.version.clone());
        posture.client_versions = versions.collect();
        posture.join(dir.posture());
        posture.policy = file.dirs.managed_policy(dir, file.contents);
    }
    if file.dirs.needs.guards {
        posture.guards = file.dirs.guards(dir, file.contents, &reading.project);
    }
    reading.origins.insert(origin, posture);
}

fn hand_over(file: &FileEnv, reading: Reading, scan: &mut Scan, sink: &mut dyn ScanSink) {
    sink.take_file(file, &reading);
    if file.dirs.needs.calls {
        scan.replayable.add(file.name, &reading);
    }
    if file.dirs.needs.counts {
        scan.calls.extend(reading.calls);
        for (origin, posture) in reading.origins {
            scan.origins.entry(origin).or_default().join(posture);
        }
    }
    scan.flagged.append(file.dirs.options.secrets.flagged(reading.flagged));
    scan.denials.append(masked(reading.sightings, file.dirs));
}

fn masked(mut sightings: Vec<Denial>, dirs: &ConfigDirs) -> Masked<Vec<Denial>> {
    let needs = &dirs.needs;
    for denial in sightings.iter_mut().filter(|_| needs.surroundings_of.is_none()) {
        let is_lead =
            denial.aftermath == Some(Aftermath::Workaround) || denial.aftermath_how.is_some();
        // A call with surroundings is masked as evidence, and then no rule could be matched against it.
        if needs.denied_calls || !is_lead {
            denial.detail.surroundings = None;
        }
    }
    let mut denials = dirs.options.secrets.denials(sightings);
    denials.keep_calls_of(|denial| {
        denial.detail.surroundings.is_some() || needs.keeps_call_of(denial)
    });
    denials
}
