//! What a run has to say of an origin itself, as against its calls. Each such fact is an *alert*.
//!
//! A weakening or a gap raises one once. A silent origin, a skipped settings file and a damaged
//! upload raise one in every run, and so does an origin without a managed policy while another has
//! one. Each run's alerts are stored, so that its feed can be written later.

use std::collections::BTreeMap;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::Deserialize;

use super::file_fault::FileFault;
use super::fleet::{Silence, StoredOrigin};
use super::format::query;
use super::intake::FleetNews;
use super::run::AuditRun;
use crate::denial::{Severity, time_text};
use crate::input::{Problem, layout};
use crate::redact::redact;
use crate::source::{ManagedPolicy, Weakening, WeakeningKind};

/// The worst comes first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum AlertKind {
    Weakened,
    SkippedSettings,
    Damaged,
    NoManagedPolicy,
    Gap,
    Silent,
}

impl AlertKind {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn severity(self) -> Severity {
        match self {
            AlertKind::Weakened | AlertKind::SkippedSettings => Severity::High,
            AlertKind::Damaged | AlertKind::NoManagedPolicy | AlertKind::Gap => Severity::Medium,
            AlertKind::Silent => Severity::Low,
        }
    }
}

/// The origin, project and name of a settings file.
type SettingsKey<'a> = (&'a ArcStr, Option<&'a ArcStr>, &'a ArcStr);

impl FileFault {
    fn key(&self) -> SettingsKey<'_> {
        (&self.origin, self.project.as_ref(), &self.file)
    }

    fn is_named_in(&self, problem: &Problem) -> bool {
        problem.to_string().contains(&format!("{}: ", layout::split(&self.file).1))
    }
}

#[derive(Debug)]
pub(crate) struct Alert {
    pub kind: AlertKind,
    pub origin: ArcStr,
    /// The start of a gap, or a silent origin's last sign of life.
    pub since: Option<Timestamp>,
    /// The end of a gap.
    pub until: Option<Timestamp>,
    pub weakening: Option<Weakening>,
    pub fault: Option<FileFault>,
}

impl Alert {
    fn new(kind: AlertKind, origin: &ArcStr) -> Alert {
        Alert {
            kind,
            origin: origin.clone(),
            since: None,
            until: None,
            weakening: None,
            fault: None,
        }
    }

    fn of_fault(kind: AlertKind, fault: FileFault) -> Alert {
        let alert = Alert::new(kind, &fault.origin);
        Alert { fault: Some(fault), ..alert }
    }

    pub(crate) fn project(&self) -> Option<&ArcStr> {
        let of_fault = self.fault.as_ref().map(|fault| &fault.project);
        self.weakening.as_ref().map(|weakening| &weakening.project).or(of_fault)?.as_ref()
    }

    /// Returns the file that it says is skipped, whether newly or still.
    fn skipped_file(&self) -> Option<SettingsKey<'_>> {
        match (self.kind, &self.weakening) {
            (AlertKind::SkippedSettings, _) => self.fault.as_ref().map(FileFault::key),
            (_, Some(Weakening { kind: WeakeningKind::SkippedFile, what, .. })) => {
                Some((&self.origin, self.project(), what))
            }
            _ => None,
        }
    }
}

impl From<Weakening> for Alert {
    fn from(weakening: Weakening) -> Alert {
        let alert = Alert::new(AlertKind::Weakened, &weakening.origin);
        Alert { weakening: Some(weakening), ..alert }
    }
}

impl FleetNews {
    /// Stores the run's alerts and returns them, the worst first. An origin whose last sign of life
    /// is later than `patient_from` is not yet silent.
    pub(crate) fn raise_alerts(
        &self,
        run: &AuditRun,
        problems: &[Problem],
        patient_from: Option<Timestamp>,
    ) -> Result<Vec<Alert>> {
        let mut alerts = Vec::from_iter(self.weakenings.iter().cloned().map(Alert::from));
        let newly_skipped = HashSet::from_iter(alerts.iter().filter_map(Alert::skipped_file));
        let skipped = self.skipped_files.iter().filter(|file| !newly_skipped.contains(&file.key()));
        let skipped = skipped.map(|file| Alert::of_fault(AlertKind::SkippedSettings, file.clone()));
        let faults = skipped.chain(self.damaged_uploads(problems));
        let gaps = self.gaps.iter().map(|gap| Alert {
            since: Some(gap.from),
            until: Some(gap.until),
            ..Alert::new(AlertKind::Gap, &gap.origin)
        });
        let silent = self.origins.iter().filter_map(|origin| {
            let since = Some(self.silent_since(origin)?);
            let alert = Alert { since, ..Alert::new(AlertKind::Silent, &origin.name) };
            (patient_from.is_none() || since <= patient_from).then_some(alert)
        });
        let others = Vec::from_iter(faults.chain(self.unmanaged()).chain(gaps).chain(silent));
        // The weakenings have a table of their own.
        for Alert { kind, origin, since, until, fault, .. } in &others {
            let [since, until] = [since, until].map(|time| time.map(time_text));
            let values = params![
                run.number,
                origin.as_str(),
                kind.name(),
                since,
                until,
                fault.as_ref().and_then(|fault| fault.project.as_deref()),
                fault.as_ref().map(|fault| fault.file.as_str()),
                fault.as_ref().map(|fault| fault.why.as_str()),
            ];
            run.execute("INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)?;
        }
        alerts.extend(others);
        Ok(alerts)
    }

    /// Keeps only the skipped files that these alerts name, so that none is expected.
    pub(crate) fn keep_skipped_in(&mut self, alerts: &[Alert]) {
        let named = HashSet::from_iter(alerts.iter().filter_map(Alert::skipped_file));
        self.skipped_files.retain(|file| named.contains(&file.key()));
    }

    /// Each upload's first problem stands for all. Settings that are no JSON have their own alert.
    fn damaged_uploads(&self, problems: &[Problem]) -> Vec<Alert> {
        let by_origin = self.skipped_files.chunk_by(|one, other| one.origin == other.origin);
        let skipped = HashMap::from_iter(by_origin.map(|files| (&files[0].origin, files)));
        let mut firsts = BTreeMap::new();
        for problem in problems {
            let Some((upload, origins)) = self.damaged.upload_of(&problem.file) else { continue };
            for origin in origins {
                let files = skipped.get(origin).copied().unwrap_or_default();
                if !files.iter().any(|file| file.is_named_in(problem)) {
                    firsts.entry((origin, upload)).or_insert(problem);
                }
            }
        }
        let faults = firsts.into_iter().map(|((origin, upload), problem)| {
            let why = match problem.file[upload.len()..].trim_start_matches("!/") {
                "" => problem.cause.clone(),
                member => format!("{member}: {}", problem.cause),
            };
            let [file, why] = [upload, &why].map(|text| ArcStr::from(redact(text).as_ref()));
            FileFault { origin: origin.clone(), project: None, file, why }
        });
        faults.map(|fault| Alert::of_fault(AlertKind::Damaged, fault)).collect()
    }

    /// An upload may have waited for days before a run read it, so its own time counts.
    fn silent_since(&self, origin: &StoredOrigin) -> Option<Timestamp> {
        let (Silence::Missing(run) | Silence::Unchanged(run)) =
            origin.silence.filter(|_| !origin.is_new)?;
        let upload = self.postures.get(&origin.name).and_then(|posture| posture.last_upload);
        Some(upload.map_or(run, |made| made.min(run)))
    }

    /// Where nobody has a managed policy, its lack is news only once for each origin.
    fn unmanaged(&self) -> impl Iterator<Item = Alert> {
        let mut policies = self.postures.values().map(|posture| &posture.policy);
        let is_managed = policies.any(|policy| matches!(policy, ManagedPolicy::Digest(_)));
        let changed = HashSet::from_iter(&self.new_policies);
        let origins = self.origins.iter().filter(move |origin| {
            let posture = self.postures.get(&origin.name);
            posture.is_some_and(|posture| posture.policy == ManagedPolicy::Absent)
                && (is_managed || origin.is_new || changed.contains(&origin.name))
        });
        origins.map(|origin| Alert::new(AlertKind::NoManagedPolicy, &origin.name))
    }
}

/// Returns the alerts of a past run, but for its weakenings.
pub(super) fn of_run(connection: &Connection, run: i64) -> Result<Vec<Alert>> {
    type Text = Option<String>;
    type Row = (String, String, Text, Text, Text, Text, Text);
    let select = "SELECT origin, kind, since, until, project, file, why FROM alerts
                  WHERE run = ? ORDER BY rowid";
    let rows: Vec<Row> = query(connection, select, [run])?;
    let mut alerts = Vec::new();
    for (origin, kind, since, until, project, file, why) in rows {
        let [since, until] = [since, until].map(|time| time?.parse().ok());
        let origin = ArcStr::from(origin);
        let fault = file.zip(why).map(|(file, why)| FileFault {
            origin: origin.clone(),
            project: project.map(ArcStr::from),
            file: file.into(),
            why: why.into(),
        });
        alerts.push(Alert { since, until, fault, ..Alert::new(kind.parse()?, &origin) });
    }
    Ok(alerts)
}
