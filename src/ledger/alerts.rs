//! What a run has to say of an origin itself, as against its calls. Each such fact is an *alert*.
//!
//! A weakening or a gap raises one once. A silent origin raises one in every run, and so does an
//! origin without a managed policy while another has one. Each run's alerts are stored, so that its
//! feed can be written later.

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashSet;
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::Deserialize;

use super::fleet::{Silence, StoredOrigin};
use super::format::query;
use super::intake::FleetNews;
use super::run::AuditRun;
use crate::denial::{Severity, time_text};
use crate::source::{ManagedPolicy, Weakening};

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
            AlertKind::Weakened => Severity::High,
            AlertKind::NoManagedPolicy | AlertKind::Gap => Severity::Medium,
            AlertKind::Silent => Severity::Low,
        }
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
}

impl Alert {
    fn new(kind: AlertKind, origin: &ArcStr) -> Alert {
        Alert { kind, origin: origin.clone(), since: None, until: None, weakening: None }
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
        patient_from: Option<Timestamp>,
    ) -> Result<Vec<Alert>> {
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
        let others = Vec::from_iter(self.unmanaged().chain(gaps).chain(silent));
        for Alert { kind, origin, since, until, .. } in &others {
            let [since, until] = [since, until].map(|time| time.map(time_text));
            let values = params![run.number, origin.as_str(), kind.name(), since, until];
            run.execute("INSERT INTO alerts VALUES (?, ?, ?, ?, ?)", values)?;
        }
        // The weakenings have a table of their own.
        Ok(self.weakenings.iter().cloned().map(Alert::from).chain(others).collect())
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
    let select = "SELECT origin, kind, since, until FROM alerts WHERE run = ? ORDER BY rowid";
    let rows: Vec<(String, String, Option<String>, _)> = query(connection, select, [run])?;
    let mut alerts = Vec::new();
    for (origin, kind, since, until) in rows {
        let [since, until] = [since, until].map(|time| time?.parse().ok());
        alerts.push(Alert { since, until, ..Alert::new(kind.parse()?, &origin.into()) });
    }
    Ok(alerts)
}
