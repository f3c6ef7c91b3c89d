//! What `forget` has erased, so that the same uploads do not bring it back. Names and ids are kept
//! only as digests.

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use rusqlite::Connection;
use xxhash_rust::xxh3::xxh3_64;

use crate::denial::Denial;
use crate::flagged::FlaggedCall;

pub(crate) fn digest(text: &str) -> i64 {
    xxh3_64(text.as_bytes()) as i64
}

/// By the digest of an origin's name, the time before which nothing of it is taken. `None` stands
/// for every origin.
pub(crate) struct Erasures(HashMap<Option<i64>, Timestamp>);

impl Erasures {
    pub(crate) fn load(connection: &Connection) -> Result<Erasures> {
        let mut select =
            connection.prepare("SELECT origin_digest, max(before) FROM erasures GROUP BY 1")?;
        let mut limits = HashMap::default();
        for row in select.query_map([], |row| <(Option<i64>, String)>::try_from(row))? {
            let (origin, before) = row?;
            limits.insert(origin, before.parse()?);
        }
        Ok(Erasures(limits))
    }

    pub(super) fn cover_denial(&self, connection: &Connection, denial: &Denial) -> Result<bool> {
        Ok(self.cover(denial.origin.as_ref(), denial.time)
            || self.cover_id(connection, &denial.id)?)
    }

    pub(super) fn cover_call(&self, connection: &Connection, call: &FlaggedCall) -> Result<bool> {
        Ok(self.cover(call.origin.as_ref(), call.time) || self.cover_id(connection, &call.id)?)
    }

    /// The id finds a record that has no time, or that comes again under another origin.
    fn cover_id(&self, connection: &Connection, id: &str) -> Result<bool> {
        let select = "SELECT 1 FROM erased_ids WHERE digest = ?";
        Ok(!self.0.is_empty() && connection.prepare_cached(select)?.exists([digest(id)])?)
    }

    pub(crate) fn cover(&self, origin: Option<&ArcStr>, time: Option<Timestamp>) -> bool {
        let Some(time) = time else { return false };
        let limits = [self.0.get(&None).copied(), origin.and_then(|origin| self.limit(origin))];
        limits.into_iter().flatten().any(|before| time < before)
    }

    /// Whether the origin was erased by name, and has done nothing since.
    pub(crate) fn leave_nothing_of(&self, origin: &str, last_activity: Option<Timestamp>) -> bool {
        self.limit(origin).is_some_and(|before| last_activity.is_none_or(|time| time < before))
    }

    pub(crate) fn name_some_origin(&self) -> bool {
        self.0.keys().any(Option::is_some)
    }

    fn limit(&self, origin: &str) -> Option<Timestamp> {
        if self.0.is_empty() { None } else { self.0.get(&Some(digest(origin))).copied() }
    }
}
