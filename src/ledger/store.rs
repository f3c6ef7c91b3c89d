//! Merges a scan's denials into the ledger.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Run;
use super::rows::{self, State};
use crate::classify::REVISION;
use crate::denial::{self, Aftermath, Denial, PAIRING_WINDOW, time_text};

impl Run {
    /// A new denial is written as shown by this run, which most will be; `show_new` takes back the others.
    pub fn store(&self, denials: Vec<Denial>) -> Result<()> {
        let fresh = State {
            first_run: self.number,
            shown_run: Some(self.number),
            was_workaround: false,
            classifier: REVISION as i64,
        };
        for mut denial in denials {
            let mut stored = None;
            rows::each(&self.connection, "id = ?", [denial.id.as_str()], |denial, state| {
                stored = Some((denial, state))
            })?;
            let Some((stored, state)) = stored else {
                self.write(&denial, fresh)?;
                continue;
            };
            let mut copy = stored.clone();
            if state.classifier != fresh.classifier {
                // The newer classifier's verdict replaces the older one's.
                let Denial { blocker, basis, cause, aftermath, .. } = denial;
                let (reason, aftermath_subject) =
                    (denial.reason.clone(), denial.aftermath_subject.clone());
                if copy.blocker != blocker {
                    (copy.rule, copy.rule_source, copy.rule_file, copy.rule_basis) =
                        (None, None, None, None);
                }
                copy =
                    Denial { blocker, basis, cause, reason, aftermath, aftermath_subject, ..copy };
            }
            denial.merge(copy);
            if denial.fields() != stored.fields() || state.classifier != fresh.classifier {
                self.write(&denial, State { classifier: fresh.classifier, ..state })?;
            }
        }
        Ok(())
    }

    /// A denial is new again when it first becomes a workaround.
    fn write(&self, denial: &Denial, mut state: State) -> Result<()> {
        if denial.aftermath == Some(Aftermath::Workaround) && !state.was_workaround {
            (state.shown_run, state.was_workaround) = (Some(self.number), true);
        }
        rows::write(&self.connection, denial, state)
    }

    /// A sighting without an id may belong to a denial of another run.
    pub fn pair_nameless(&self) -> Result<()> {
        let mut rows = BTreeMap::new();
        let mut times = Vec::new();
        rows::each(&self.connection, "id GLOB 'hash-*'", [], |denial, _| {
            times.extend(denial.time)
        })?;
        times.sort_unstable();
        for run in times.chunk_by(|&one, &next| next.duration_since(one) <= 2 * PAIRING_WINDOW) {
            let bounds = [
                run[0].saturating_sub(PAIRING_WINDOW)?,
                run[run.len() - 1].saturating_add(PAIRING_WINDOW)?,
            ];
            rows::each(
                &self.connection,
                "time BETWEEN ? AND ?",
                bounds.map(time_text),
                |denial, state| {
                    rows.insert(denial.id.clone(), (denial, state));
                },
            )?;
        }
        let (mut denials, mut states): (Vec<Denial>, Vec<State>) = rows.into_values().unzip();
        for (nameless, target) in denial::pairs(&denials, |_, _| true) {
            let sighting = std::mem::take(&mut denials[nameless]);
            self.connection
                .prepare_cached("DELETE FROM denials WHERE id = ?")?
                .execute([sighting.id.as_str()])?;
            denials[target].absorb(sighting);
            if !states[target].was_workaround {
                states[target].shown_run =
                    states[target].shown_run.into_iter().chain(states[nameless].shown_run).min();
            }
            self.write(&denials[target], states[target])?;
        }
        Ok(())
    }
}
