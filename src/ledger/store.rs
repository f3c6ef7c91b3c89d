//! Merges a scan's denials into the ledger, by their ids.

use anyhow::Result;
use rusqlite::params;

use super::history::{self, Licence};
use super::rows::{self, State, Stored};
use super::{AuditRun, CLASSIFIER};
use crate::denial::{Aftermath, Denial, id, time_text};
use crate::redact::Masked;

impl AuditRun {
    /// A new denial is written as shown by this run, which most will be. `keep_new` takes back the
    /// others.
    pub(crate) fn store(&self, denials: Masked<Vec<Denial>>) -> Result<()> {
        let denials = denials.into_inner();
        let fresh = State {
            first_run: self.number,
            shown_run: Some(self.number),
            earlier_shown_run: None,
            was_workaround: false,
            classifier: CLASSIFIER,
        };
        for mut denial in denials {
            let stored = self.find(&mut denial)?;
            if stored.is_none() && self.was_erased(&denial)? {
                continue;
            }
            if denial.seen_in.iter().count() > 1 {
                self.merged_channels.borrow_mut().insert(denial.id.clone(), denial.seen_in);
            }
            let Some(stored) = stored else {
                self.write(&denial, fresh)?;
                continue;
            };
            let updated = self.updated(&stored, &denial);
            if updated.denial.id != stored.denial.id {
                self.delete(&stored.denial)?;
            }
            if updated != stored {
                self.write(&updated.denial, updated.state)?;
            }
        }
        Ok(())
    }

    /// The row of the same denial. A sighting whose id belongs to a different one gets another.
    fn find(&self, sighting: &mut Denial) -> Result<Option<Stored>> {
        let by_id = |id: &str| anyhow::Ok(rows::select(&self.connection, "id = ?", [id])?.pop());
        match by_id(&sighting.id)? {
            Some(stored) if sighting.clashes_with(&stored.denial) => {
                id::set_apart(sighting);
                by_id(&sighting.id)
            }
            None if sighting.session_id.is_none() && id::is_digest(&sighting.id) => {
                self.find_under_other_origin(sighting)
            }
            stored => Ok(stored),
        }
    }

    /// Without a session, the origin is part of the id, so a new name for it makes a new id.
    fn find_under_other_origin(&self, sighting: &Denial) -> Result<Option<Stored>> {
        let same_evidence = "session_id IS NULL AND file = ? AND line IS ? AND time IS ?
                             AND tool IS ? AND subject IS ? AND origin IS NOT ? AND first_run < ?
                             LIMIT 1";
        let values = params![
            sighting.file.as_deref(),
            sighting.line.map(|line| line as i64),
            sighting.time.map(time_text),
            sighting.tool.as_deref(),
            sighting.subject.as_deref(),
            sighting.origin.as_deref(),
            self.number,
        ];
        Ok(rows::select(&self.connection, same_evidence, values)?.pop())
    }

    pub(super) fn updated(&self, stored: &Stored, sighting: &Denial) -> Stored {
        let corrects = stored.state.classifier != CLASSIFIER
            && history::is_as_well_informed(sighting, &stored.denial);
        let licence = Licence { corrects, renames: self.renames(&stored.denial, sighting) };
        let classifier = if corrects { CLASSIFIER } else { stored.state.classifier };
        Stored {
            denial: history::updated(&stored.denial, sighting, licence),
            state: State { classifier, ..stored.state },
        }
    }

    /// Whether `--origin-from` gave the sighting a name that the stored row should have too. Under
    /// the same pattern as last time, another name only means a copy in another place.
    fn renames(&self, stored: &Denial, sighting: &Denial) -> bool {
        let Some(pattern) = &self.origin_from else { return false };
        let same_file = sighting.file == stored.file;
        if sighting.detail.is_first_hand {
            let is_named = sighting.file.as_ref().is_some_and(|file| pattern.is_match(file));
            is_named && (self.has_new_names || same_file)
        } else {
            self.has_new_names && (same_file || !stored.detail.is_first_hand)
        }
    }

    /// A denial is new again when it first becomes a workaround.
    pub(super) fn write(&self, denial: &Denial, mut state: State) -> Result<()> {
        if denial.aftermath == Some(Aftermath::Workaround) && !state.was_workaround {
            state.earlier_shown_run = state.shown_run.filter(|&run| run < self.number);
            (state.shown_run, state.was_workaround) = (Some(self.number), true);
        }
        rows::write(&self.connection, denial, state)
    }

    pub(super) fn delete(&self, denial: &Denial) -> Result<()> {
        let mut delete = self.connection.prepare_cached("DELETE FROM denials WHERE id = ?")?;
        delete.execute([denial.id.as_str()])?;
        Ok(())
    }
}
