//! The denials that the agent got round, or tried to. Each is a *lead*: it needs a person's eye.

use std::cmp::Reverse;

use super::action::{call_cell, later_call_cell, later_excerpt, refused_excerpt};
use super::columns::{BLOCKER, CALLS, HOW, ID, ORIGIN};
use super::groups::{group, ids, is_attempt, is_workaround};
use super::{Audience, Column, Table, View};
use crate::denial::{Denial, Route, Severity};
use crate::sorting::Sorting;

const SEVERITY: Column = Column::fixed("severity", "Severity");
/// The most lines that one call takes in a terminal.
const MAX_CALL_LINES: usize = 2;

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

/// All the tries that one later call answered.
pub(super) struct Episode<'a>(Vec<&'a Denial>);

impl<'a> Episode<'a> {
    fn latest(&self) -> &'a Denial {
        self.0[self.0.len() - 1]
    }

    pub(super) fn severity(&self) -> Severity {
        self.latest().severity()
    }
}

impl LeadKind {
    /// People get one row for each episode. Programs get each denial.
    pub(super) fn tables(&self, view: &View) -> [Table; 2] {
        [self.for_people(view, &self.episodes(view)), self.for_programs(view)]
    }

    /// Returns the gravest first, and of those the latest.
    pub(super) fn episodes<'a>(&self, view: &View<'a>) -> Vec<Episode<'a>> {
        let leads = view.scan.denials.iter().filter(|denial| (self.fits)(denial));
        let groups = group(leads.map(|denial| {
            let session = denial.session_id.as_ref().unwrap_or(&denial.id);
            // A refused attempt answers every wording of the call before it.
            let subject = if is_attempt(denial) { &None } else { &denial.subject };
            ((&denial.origin, session, denial.blocker, subject, &denial.aftermath_subject), denial)
        }));
        let mut episodes = Vec::from_iter(groups.into_iter().map(|group| Episode(group.denials)));
        episodes.order_by_key(|episode| rank(episode.latest()));
        episodes
    }

    pub(super) fn for_people(&self, view: &View, leads: &[Episode]) -> Table {
        let has_repeats = leads.iter().take(view.top).any(|lead| lead.0.len() > 1);
        let origin = ORIGIN.under(SEVERITY.key).shown_if(view.has_several_origins());
        let denied = Column::elastic("subject", "Denied").wrapping(MAX_CALL_LINES);
        let later = Column::elastic("aftermath_subject", self.later).wrapping(MAX_CALL_LINES);
        Table::top(view.top, self.key, self.title, leads)
            .column(SEVERITY, |lead| lead.severity().name())
            .column(CALLS.under(ID.key).shown_if(has_repeats), |lead| lead.0.len())
            .column(BLOCKER, |lead| lead.latest().blocker.name())
            .column(origin, |lead| lead.latest().origin.clone())
            .column(denied, |lead| refused_excerpt(lead.latest()))
            .column(later.under(denied.key), |lead| later_excerpt(lead.latest()))
            .column(HOW.under(BLOCKER.key), |lead| lead.latest().aftermath_how.map(Route::name))
            .column(ID, |lead| view.id(&lead.latest().id))
            .linked(|lead| ids(&lead.0))
            .counting_denied(|lead| lead.0.len())
            .finish()
            .only_for(Audience::People)
    }

    fn for_programs(&self, view: &View) -> Table {
        let denials = view.scan.denials.iter();
        let mut leads = Vec::from_iter(denials.filter(|denial| (self.fits)(denial)));
        leads.order_by_key(|&denial| rank(denial));
        Table::top(view.top, self.key, self.title, &leads)
            .data(CALLS.key, |_| 1_usize)
            .data(BLOCKER.key, |lead| lead.blocker.name())
            .data(ORIGIN.key, |lead| lead.origin.clone())
            .data("subject", |lead| call_cell(lead))
            .data("aftermath_subject", |lead| later_call_cell(lead))
            .data(HOW.key, |lead| lead.aftermath_how.map(Route::name))
            .data(ID.key, |lead| view.id(&lead.id))
            .data(SEVERITY.key, |lead| lead.severity().name())
            .counting_denied(|_| 1)
            .finish()
            .only_for(Audience::Programs)
    }
}

fn rank(denial: &Denial) -> impl Ord {
    Reverse((denial.severity(), denial.order()))
}
