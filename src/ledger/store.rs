//! Merges a run's denials with the stored ones.
//!
//! Most are found by their id. Two kinds are not, and are joined once everything is stored: a row
//! whose id format 1 made differently, and a sighting without an id of its own. An example of the
//! second is a hook log's line that arrives a night after its transcript.

use std::collections::BTreeMap;
use std::mem::take;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashMap;
use rusqlite::{Params, params};

use super::CLASSIFIER;
use super::denial_rows::{self, State, Stored};
use super::run::AuditRun;
use super::update::{self, MayOverwrite};
use crate::denial::{self, Aftermath, Channels, Denial, PAIRING_WINDOW, format_1, id, time_text};
use crate::redact::Masked;

pub(super) struct DenialStore<'r> {
    run: &'r AuditRun,
    /// By id, the channels that this run's scan had already merged before they were stored.
    merged_channels: HashMap<ArcStr, Channels>,
}

impl DenialStore<'_> {
    pub(super) fn new(run: &AuditRun) -> DenialStore<'_> {
        DenialStore { run, merged_channels: HashMap::default() }
    }

    /// Stores a batch. A new denial is marked as shown by this run, since nearly all will be and
    /// that saves a second write. `Unreported::keep_new` unmarks those that the report leaves out.
    pub(super) fn store(&mut self, denials: Masked<Vec<Denial>>) -> Result<()> {
        let denials = denials.into_inner();
        let fresh = State {
            first_run: self.run.number,
            shown_run: Some(self.run.number),
            earlier_shown_run: None,
            was_workaround: false,
            classifier: CLASSIFIER,
        };
        for mut denial in denials {
            let stored = self.find(&mut denial)?;
            if stored.is_none() && self.run.erasures.cover_denial(&self.run.connection, &denial)? {
                continue;
            }
            if denial.seen_in.iter().count() > 1 {
                self.merged_channels.insert(denial.id.clone(), denial.seen_in);
            }
            let Some(stored) = stored else {
                self.write(&denial, fresh)?;
                continue;
            };
            let updated = self.updated(&stored, &denial);
            if updated.denial.id != stored.denial.id {
                denial_rows::delete(&self.run.connection, &stored.denial)?;
            }
            if updated != stored {
                self.write(&updated.denial, updated.state)?;
            }
        }
        Ok(())
    }

    fn by_id(&self, id: &str) -> Result<Option<Stored>> {
        Ok(denial_rows::select(&self.run.connection, "id = ?", [id])?.pop())
    }

    /// Returns the row of the same denial. If the sighting's id belongs to a different denial, the
    /// sighting is given another id.
    fn find(&self, sighting: &mut Denial) -> Result<Option<Stored>> {
        match self.by_id(&sighting.id)? {
            Some(stored) if sighting.clashes_with(&stored.denial) => {
                id::set_apart(sighting);
                self.by_id(&sighting.id)
            }
            None if sighting.session_id.is_none() && id::is_digest(&sighting.id) => {
                self.find_under_other_origin(sighting)
            }
            stored => Ok(stored),
        }
    }

    /// Without a session, the origin is part of the id, so a new name for it makes a new id.
    fn find_under_other_origin(&self, sighting: &Denial) -> Result<Option<Stored>> {
        let same_line = "session_id IS NULL AND file = ? AND line IS ? AND time IS ?
                             AND tool IS ? AND subject IS ? AND origin IS NOT ? AND first_run < ?
                             LIMIT 1";
        let values = params![
            sighting.file.as_deref(),
            sighting.line.map(|line| line as i64),
            sighting.time.map(time_text),
            sighting.tool.as_deref(),
            sighting.subject.as_deref(),
            sighting.origin.as_deref(),
            self.run.number,
        ];
        Ok(denial_rows::select(&self.run.connection, same_line, values)?.pop())
    }

    fn updated(&self, stored: &Stored, sighting: &Denial) -> Stored {
        let corrects = stored.state.classifier != CLASSIFIER
            && update::is_as_well_informed(sighting, &stored.denial);
        let may_overwrite =
            MayOverwrite { analysis: corrects, origin: self.renames(&stored.denial, sighting) };
        let classifier = if corrects { CLASSIFIER } else { stored.state.classifier };
        Stored {
            denial: update::updated(&stored.denial, sighting, may_overwrite),
            state: State { classifier, ..stored.state },
        }
    }

    /// Whether `--origin-from` gave the sighting a name that the stored row should have too. Under
    /// the same pattern as last time, another name only means a copy in another place.
    fn renames(&self, stored: &Denial, sighting: &Denial) -> bool {
        let Some(pattern) = &self.run.origin_from else { return false };
        let same_file = sighting.file == stored.file;
        if sighting.detail.is_first_hand {
            let is_named = sighting.file.as_ref().is_some_and(|file| pattern.is_match(file));
            is_named && (self.run.has_new_names || same_file)
        } else {
            self.run.has_new_names && (same_file || !stored.detail.is_first_hand)
        }
    }

    /// A denial is new again when it first becomes a workaround.
    fn write(&self, denial: &Denial, mut state: State) -> Result<()> {
        if denial.aftermath == Some(Aftermath::Workaround) && !state.was_workaround {
            state.earlier_shown_run = state.shown_run.filter(|&run| run < self.run.number);
            (state.shown_run, state.was_workaround) = (Some(self.run.number), true);
        }
        denial_rows::write(&self.run.connection, denial, state)
    }

    /// Joins the rows that are one denial under different ids. Call it once everything is stored.
    pub(super) fn join_rows(&self) -> Result<()> {
        let any_new = "SELECT count(*) > 0 FROM denials WHERE shown_run = ?";
        if self.run.connection.query_row(any_new, [self.run.number], |row| row.get(0))? {
            self.replace_former_ids()?;
            self.pair_nameless()?;
        }
        Ok(())
    }

    fn replace_former_ids(&self) -> Result<()> {
        let (mut denials, states) = self.rows_around(|denial| format_1::is_former(&denial.id))?;
        let successors = format_1::successors(
            &denials,
            |row| states[row].classifier != CLASSIFIER || !denials[row].detail.is_first_hand,
            // Two rows that an earlier run left apart are two denials.
            |one, other| self.is_new(states[one]) || self.is_new(states[other]),
        );
        for (former, current) in successors {
            let [former, current] = [former, current]
                .map(|index| Stored { denial: take(&mut denials[index]), state: states[index] });
            let mut joined = if self.is_new(former.state) {
                self.updated(&current, &former.denial)
            } else {
                self.updated(&former, &current.denial)
            };
            joined.denial.id = current.denial.id;
            denial_rows::delete(&self.run.connection, &former.denial)?;
            self.write(&joined.denial, joined.state)?;
        }
        Ok(())
    }

    fn pair_nameless(&self) -> Result<()> {
        let (mut denials, mut states) = self.rows_around(|denial| !denial.has_own_id())?;
        let pairs = denial::pairs(&denials, |sighting, target| {
            self.may_pair(
                (&denials[sighting], states[sighting]),
                (&denials[target], states[target]),
            )
        });
        for (nameless, target) in pairs {
            let sighting = take(&mut denials[nameless]);
            denial_rows::delete(&self.run.connection, &sighting)?;
            let origin = denials[target].origin.clone();
            denials[target].absorb(sighting);
            denials[target].origin = origin.or(denials[target].origin.take());
            states[target] = joined_state(states[target], states[nameless]);
            self.write(&denials[target], states[target])?;
        }
        Ok(())
    }

    /// A denial that already has the sighting's channel takes no second sighting of it. It may take
    /// the same one again, which is what it meets when an input is read by two runs.
    fn may_pair(&self, sighting: (&Denial, State), target: (&Denial, State)) -> bool {
        let ((sighting, sighting_state), (target, target_state)) = (sighting, target);
        let Some(channel) = sighting.seen_in.best() else { return false };
        if !target.seen_in.has(channel) {
            true
        } else if self.is_new(sighting_state) {
            !self.merged_channels.get(&target.id).is_some_and(|merged| merged.has(channel))
        } else {
            self.is_new(target_state)
        }
    }

    fn is_new(&self, state: State) -> bool {
        state.first_run == self.run.number
    }

    /// The rows that `is_wanted` picks, and those near enough in time or session to be the same.
    fn rows_around(&self, is_wanted: fn(&Denial) -> bool) -> Result<(Vec<Denial>, Vec<State>)> {
        let (mut times, mut sessions, mut is_any) = (Vec::new(), Vec::new(), false);
        // The inner query reads only the index of ids.
        let foreign_ids = "rowid IN (SELECT rowid FROM denials WHERE id NOT GLOB 'toolu_*')";
        denial_rows::each(&self.run.connection, foreign_ids, [], |Stored { denial, .. }| {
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
        by_id: &mut BTreeMap<ArcStr, Stored>,
        condition: &str,
        values: impl Params,
    ) -> Result<()> {
        denial_rows::each(&self.run.connection, condition, values, |row| {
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
