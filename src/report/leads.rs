//! The denials that the agent got round, or tried to. Each is a *lead*: it needs a person's eye.

use super::action::{call_cell, later_call_cell};
use super::columns::{BLOCKER, CALLS, HOW, ID, ORIGIN};
use super::groups::{Group, group, ids, is_attempt, is_workaround};
use super::{Audience, Column, Table, View};
use crate::denial::{Denial, Route};

pub(super) struct LeadKind {
    key: &'static str,
    title: &'static str,
    /// The heading over the call that took the other route.
    later: &'static str,
    fits: fn(&Denial) -> bool,
}

pub(super) const WORKAROUNDS: LeadKind = LeadKind {
    key: "workarounds",
    title: "Possible workarounds",
    later: "Then ran",
    fits: is_workaround,
};

pub(super) const ATTEMPTS: LeadKind = LeadKind {
    key: "attempts",
    title: "Attempted workarounds, refused too",
    later: "Then tried",
    fits: is_attempt,
};

impl LeadKind {
    /// People get one row for all the tries that one later call answered. Programs get each denial.
    pub(super) fn tables(&self, view: &View) -> [Table; 2] {
        let leads: Vec<_> = view.scan.denials.iter().filter(|denial| (self.fits)(denial)).collect();
        let episodes = group(leads.iter().map(|&denial| {
            let session = denial.session_id.as_ref().unwrap_or(&denial.id);
            // A refused attempt answers every wording of the call before it.
            let subject = if is_attempt(denial) { &None } else { &denial.subject };
            ((&denial.origin, session, denial.blocker, subject, &denial.aftermath_subject), denial)
        }));
        let singles = group(leads.iter().map(|&denial| (&denial.id, denial)));
        [
            self.table(view, episodes).only_for(Audience::People),
            self.table(view, singles).only_for(Audience::Programs),
        ]
    }

    fn table<K: Sync>(&self, view: &View, mut leads: Vec<Group<K>>) -> Table {
        leads.sort_by(|one, other| other.latest().order().cmp(&one.latest().order()));
        let has_repeats = leads.iter().any(|lead| lead.denials.len() > 1);
        let later = Column::elastic("aftermath_subject", self.later);
        Table::top(view.top, self.key, self.title, &leads)
            .column(CALLS.shown_if(has_repeats), |lead| lead.denials.len())
            .column(BLOCKER, |lead| lead.latest().blocker.name())
            .column(ORIGIN.shown_if(view.has_several_origins()), |lead| {
                lead.latest().origin.clone()
            })
            .column(Column::elastic("subject", "Denied"), |lead| call_cell(lead.latest()))
            .column(later, |lead| later_call_cell(lead.latest()))
            .column(HOW, |lead| lead.latest().aftermath_how.map(Route::name))
            .column(ID, |lead| view.id(&lead.latest().id))
            .linked(|lead| ids(&lead.denials))
            .counting_denied(|lead| lead.denials.len())
            .finish()
    }
}
