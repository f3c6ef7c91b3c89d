//! Reads counts of calls back, from one ledger or several and beside a scan's own.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rusqlite::Connection;

use super::read::Ledger;
use crate::source::{CallSetting, CountedCall};

/// How many single calls are in memory at a time.
const BATCH: usize = 1 << 18;

/// By number, the tallies of one run or of all. Each has its number for a key.
pub(super) fn read(
    connection: &Connection,
    run: Option<i64>,
) -> Result<BTreeMap<i64, CountedCall>> {
    let select = "SELECT tally, time, count, session, tool, origin, session_id, project,
                  repository, permission_mode, client_version
                  FROM calls JOIN sessions USING (session) WHERE ?1 IS NULL OR run = ?1";
    let mut select = connection.prepare(select)?;
    let mut rows = select.query([run])?;
    let mut settings: HashMap<i64, Arc<CallSetting>> = HashMap::default();
    let (mut texts, mut tallies) = (HashSet::<ArcStr>::default(), BTreeMap::new());
    while let Some(row) = rows.next()? {
        let mut text = |column: usize| {
            let text = row.get_ref(column).ok()?.as_str().ok()?;
            let shared = texts.get(text).cloned().unwrap_or_else(|| text.into());
            texts.insert(shared.clone());
            Some(shared)
        };
        let tool = text(4).unwrap_or_default();
        let setting = settings.entry(row.get(3)?).or_insert_with(|| {
            Arc::new(CallSetting {
                origin: text(5),
                session_id: text(6),
                project: text(7),
                repository: text(8),
                permission_mode: text(9),
                client_version: text(10),
            })
        });
        let (tally, count): (i64, u32) = (row.get(0)?, row.get(2)?);
        let time = row.get::<_, Option<i64>>(1)?.map(Timestamp::from_second).transpose()?;
        let setting = setting.clone();
        tallies.insert(tally, CountedCall { key: tally as u64, time, setting, tool, count });
    }
    Ok(tallies)
}

impl Ledger {
    /// The tallies of one run or of all, less the calls that are counted already: by the scan,
    /// whose `own` calls are in the order of their keys, or by one of the `others`.
    pub(crate) fn calls(
        &self,
        run: Option<i64>,
        own: &[CountedCall],
        others: &[Ledger],
    ) -> Result<Vec<CountedCall>> {
        if !self.has_counts() {
            return Ok(Vec::new());
        }
        let mut tallies = read(&self.connection, run)?;
        if !own.is_empty() || !others.is_empty() {
            self.each_key(|key, tally| {
                let mut is_counted = own.binary_search_by_key(&key, |call| call.key).is_ok();
                for other in others {
                    is_counted = is_counted || other.counts(key)?;
                }
                if is_counted && let Some(tally) = tallies.get_mut(&tally) {
                    tally.count = tally.count.saturating_sub(1);
                }
                Ok(())
            })?;
        }
        Ok(tallies.into_values().filter(|tally| tally.count > 0).collect())
    }

    /// Hands over the calls singly, in batches, so that another ledger can count them.
    pub(crate) fn each_call(
        &self,
        mut take: impl FnMut(&[CountedCall]) -> Result<()>,
    ) -> Result<()> {
        if !self.has_counts() {
            return Ok(());
        }
        let (tallies, mut batch) = (read(&self.connection, None)?, Vec::new());
        self.each_key(|key, tally| {
            batch.extend(tallies.get(&tally).map(|it| CountedCall { key, count: 1, ..it.clone() }));
            if batch.len() == BATCH {
                take(&std::mem::take(&mut batch))?;
            }
            Ok(())
        })?;
        take(&batch)
    }

    fn each_key(&self, mut take: impl FnMut(u64, i64) -> Result<()>) -> Result<()> {
        let mut select = self.connection.prepare("SELECT key, tally FROM call_keys")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            take(row.get::<_, i64>(0)? as u64, row.get(1)?)?;
        }
        Ok(())
    }

    fn counts(&self, key: u64) -> Result<bool> {
        let select = "SELECT 1 FROM call_keys JOIN calls USING (tally) WHERE key = ?";
        Ok(self.has_counts() && self.connection.prepare_cached(select)?.exists([key as i64])?)
    }
}
