//! The last that is known of each origin's uploads, client and managed policy.

use std::collections::BTreeMap;

use anyhow::Result;
use arcstr::ArcStr;
use rusqlite::{Connection, OptionalExtension, params};

use super::AuditRun;
use crate::denial::time_text;
use crate::source::{ManagedPolicy, Posture};

/// The `policy` of a machine that has no managed settings.
const ABSENT: &str = "none";

impl AuditRun {
    /// Returns whether the origin's policy has changed. Call it after `remember_inputs`, since an
    /// origin without a row was erased.
    pub(crate) fn store_posture(&self, origin: &str, posture: &Posture) -> Result<bool> {
        // An upload from the future would outrank every later one.
        let upload = posture.last_upload.map(|time| time_text(time.min(self.now)));
        let update =
            "UPDATE origins SET last_upload = coalesce(max(last_upload, ?2), last_upload, ?2),
                      client_versions = iif(?3 = '[]' OR ?4 < last_activity, client_versions, ?3)
                      WHERE origin = ?1";
        let versions = serde_json::to_string(&posture.client_versions)?;
        let values = params![origin, upload, versions, posture.last_activity.map(time_text)];
        self.connection.prepare_cached(update)?.execute(values)?;

        let policy = match &posture.policy {
            ManagedPolicy::Unknown => return Ok(false),
            ManagedPolicy::Absent => ABSENT,
            ManagedPolicy::Digest(digest) => digest,
        };
        // A home that is read in place shows today's policy.
        let as_of = upload.unwrap_or_else(|| time_text(self.now));
        let older = "SELECT policy FROM origins WHERE origin = ? AND coalesce(policy_time <= ?, 1)";
        let mut older = self.connection.prepare_cached(older)?;
        let older = older.query_row([origin, &as_of], |row| row.get::<_, Option<String>>(0));
        let Some(older) = older.optional()? else { return Ok(false) };
        let update = "UPDATE origins SET policy = ?, policy_time = ? WHERE origin = ?";
        self.connection.prepare_cached(update)?.execute([policy, &as_of, origin])?;
        Ok(older.is_some_and(|older| older != policy))
    }

    pub(crate) fn postures(&self) -> Result<BTreeMap<ArcStr, Posture>> {
        read(&self.connection)
    }
}

/// A name that a machine no longer has is left out.
pub(super) fn read(connection: &Connection) -> Result<BTreeMap<ArcStr, Posture>> {
    let select = "SELECT origin, last_upload, last_activity, client_versions, policy FROM origins
                  WHERE successor IS NULL";
    let mut select = connection.prepare(select)?;
    let time = |text: Option<String>| text?.parse().ok();
    let rows = select.query_map([], |row| {
        let posture = Posture {
            last_upload: time(row.get(1)?),
            last_activity: time(row.get(2)?),
            client_versions: serde_json::from_str(&row.get::<_, String>(3)?).unwrap_or_default(),
            policy: match row.get::<_, Option<String>>(4)?.as_deref() {
                None => ManagedPolicy::Unknown,
                Some(ABSENT) => ManagedPolicy::Absent,
                Some(digest) => ManagedPolicy::Digest(digest.into()),
            },
            ..Posture::default()
        };
        Ok((row.get::<_, String>(0)?.into(), posture))
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}
