//! Joins rows that are one denial under different ids, and came in different runs or batches.

use std::collections::BTreeMap;
use std::mem::take;

use anyhow::Result;
use rusqlite::Params;

use super::rows::{self, State, Stored};
use super::{AuditRun, CLASSIFIER};
use crate::denial::{self, Denial, PAIRING_WINDOW, id, time_text};

impl AuditRun {
    /// Call it once everything is stored.
    pub(crate) fn join_rows(&self) -> Result<()> {
        let any_new = "SELECT count(*) > 0 FROM denials WHERE shown_run = ?";
        if self.connection.query_row(any_new, [self.number], |row| row.get(0))? {
            self.replace_former_ids()?;
            self.pair_nameless()?;
        }
        Ok(())
    }

    fn replace_former_ids(&self) -> Result<()> {
        let (mut denials, states) = self.rows_around(|denial| id::is_former(&denial.id))?;
        let is_stored = |index: usize| {
            states[index].classifier != CLASSIFIER || !denials[index].detail.is_first_hand
        };
        // Two rows that an earlier run left apart are two denials.
        let is_free =
            |one: usize, other: usize| self.is_new(states[one]) || self.is_new(states[other]);
        for (former, current) in denial::successors(&denials, is_stored, is_free) {
            let [former, current] = [former, current]
                .map(|index| Stored { denial: take(&mut denials[index]), state: states[index] });
            let mut joined = if self.is_new(former.state) {
                self.updated(&current, &former.denial)
            } else {
                self.updated(&former, &current.denial)
            };
            joined.denial.id = current.denial.id;
            self.delete(&former.denial)?;
            self.write(&joined.denial, joined.state)?;
        }
        Ok(())
    }

    fn pair_nameless(&self) -> Result<()> {
        let (mut denials, mut states) = self.rows_around(|denial| !denial.has_own_id())?;
        let merged_channels = self.merged_channels.borrow();
        // A denial that has this channel already takes only its own sighting, read by another run.
        let is_free = |sighting: usize, target: usize| {
            let Some(channel) = denials[sighting].seen_in.best() else { return false };
            if !denials[target].seen_in.has(channel) {
                return true;
            }
            let paired_by_scan =
                merged_channels.get(&denials[target].id).is_some_and(|it| it.has(channel));
            if self.is_new(states[sighting]) {
                !paired_by_scan
            } else {
                self.is_new(states[target])
            }
        };
        for (nameless, target) in denial::pairs(&denials, is_free) {
            let sighting = take(&mut denials[nameless]);
            self.delete(&sighting)?;
            let origin = denials[target].origin.clone();
            denials[target].absorb(sighting);
            denials[target].origin = origin.or(denials[target].origin.take());
            states[target] = joined_state(states[target], states[nameless]);
            self.write(&denials[target], states[target])?;
        }
        Ok(())
    }

    fn is_new(&self, state: State) -> bool {
        state.first_run == self.number
    }

    /// The rows that `is_wanted` picks, and those near enough in time or session to be the same.
    fn rows_around(&self, is_wanted: fn(&Denial) -> bool) -> Result<(Vec<Denial>, Vec<State>)> {
        let (mut times, mut sessions, mut is_any) = (Vec::new(), Vec::new(), false);
        // The inner query reads only the index of ids.
        let foreign_ids = "rowid IN (SELECT rowid FROM denials WHERE id NOT GLOB 'toolu_*')";
        rows::each(&self.connection, foreign_ids, [], |Stored { denial, .. }| {
            if is_wanted(&denial) {
                is_any = true;
                match denial.time {
                    Some(time) => times.push(time),
                    None => sessions.extend(denial.session_id),
                }
            }
        })?;
        let mut found = BTreeMap::new();
        if is_any {
            self.gather(&mut found, "time IS NULL", [])?;
        }
        if !sessions.is_empty() {
            let in_sessions = "session_id IN (SELECT value FROM json_each(?))";
            self.gather(&mut found, in_sessions, [serde_json::to_string(&sessions)?])?;
        }
        times.sort_unstable();
        for close in times.chunk_by(|&one, &next| next.duration_since(one) <= 2 * PAIRING_WINDOW) {
            let bounds = [
                close[0].saturating_sub(PAIRING_WINDOW)?,
                close[close.len() - 1].saturating_add(PAIRING_WINDOW)?,
            ];
            self.gather(&mut found, "time BETWEEN ? AND ?", bounds.map(time_text))?;
        }
        Ok(found.into_values().map(|row| (row.denial, row.state)).unzip())
    }

    fn gather(
        &self,
        by_id: &mut BTreeMap<arcstr::ArcStr, Stored>,
        condition: &str,
        values: impl Params,
    ) -> Result<()> {
        rows::each(&self.connection, condition, values, |row| {
            by_id.insert(row.denial.id.clone(), row);
        })
    }
}

/// A denial is not new if its sighting was shown, unless it is a workaround.
fn joined_state(denial: State, sighting: State) -> State {
    let shown_run = if denial.was_workaround {
        denial.shown_run
    } else {
        denial.shown_run.into_iter().chain(sighting.shown_run).min()
    };
    State { first_run: denial.first_run.min(sighting.first_run), shown_run, ..denial }
}
