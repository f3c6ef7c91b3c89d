//! The figures, charts and rankings that a page or a workbook opens with.

mod figures;
mod summary;
mod trend;

use std::cmp::Reverse;

use arcstr::ArcStr;

use super::action::{action, what};
use super::columns::{BLOCKER, HOW, WHAT, WHY};
use super::groups::{Group, group, is_uncertain, is_workaround};
use super::reason::{blocker_in_words, cause_in_words};
use super::totals::{DenialsById, Totals};
use super::{Audience, Column, Rate, Table, View, origins, topic};
use crate::denial::{Aftermath, Blocker, Denial, Route};
use crate::sorting::Sorting;
pub(crate) use figures::{Figure, Subset};
use trend::Timeline;
pub(crate) use trend::{Slot, Trend};

const DENIALS: Column = Column::fixed("denials", "Denials");

/// What a report's own tables are about. It decides where the overview goes, and what it adds.
#[derive(Default)]
pub(crate) enum About {
    /// The overview opens the report, and takes the place of its totals by blocker.
    Denials(Totals),
    /// The overview opens an audit, which has its own tables of blockers and origins.
    NewDenials(Totals),
    /// The overview follows, without its table of origins.
    Origins,
    /// One denial has no trend or rate, so only a summary has an overview.
    OneDenial,
    /// The tables are about calls, of which an overview of the denials would say nothing.
    Calls,
    /// The tables answer a question of their own, and the overview follows.
    #[default]
    Other,
}

/// Only its tables and the names of its origins hold foreign text.
pub(crate) struct Overview {
    /// Whether it goes before the report's tables.
    pub comes_first: bool,
    /// Whether `--summary` was given.
    pub is_summary: bool,
    pub figures: Vec<Figure>,
    pub trend: Option<Trend>,
    /// Those that count come first, and then the largest.
    pub blockers: Vec<BlockerRow>,
    /// The most denied first.
    pub origins: Vec<MatrixRow>,
    pub rules: Table,
    pub workarounds: Table,
    /// What is known of each origin besides its denials.
    pub postures: Table,
}

#[derive(Clone, Copy)]
pub(crate) struct BlockerRow {
    pub blocker: Blocker,
    pub denials: u64,
    /// Whether they are in the headline.
    pub is_counted: bool,
}

/// An origin against the blockers.
pub(crate) struct MatrixRow {
    pub name: Option<ArcStr>,
    pub rate: Rate,
    pub workarounds: usize,
    pub mostly: Option<Blocker>,
    /// Its denials under each of the overview's blockers, in their order.
    pub by_blocker: Vec<u64>,
}

impl Overview {
    /// Takes out of the report's `tables` what the overview repeats, or a summary must not hold.
    pub(super) fn new(
        about: About,
        tables: &mut Vec<Table>,
        view: &View,
        is_summary: bool,
    ) -> Option<Overview> {
        let is_audit = matches!(about, About::NewDenials(_));
        let lists_origins = is_audit || matches!(about, About::Origins);
        let (totals, comes_first) = match about {
            About::OneDenial if !is_summary => return None,
            About::Calls => {
                if is_summary {
                    summary::drop_words(tables);
                }
                return None;
            }
            About::Denials(totals) => {
                tables.retain(|table| !["blockers", "uncounted"].contains(&table.key));
                (totals, true)
            }
            About::NewDenials(totals) => (totals, true),
            _ => (Totals::of(&view.scan.denials), tables.is_empty()),
        };
        if is_summary {
            summary::drop_words(tables);
        }

        let blockers = blockers(&totals);
        let origins = origins::rows(view.scan, &totals.origins);
        let mut postures = Table::default();
        if !lists_origins && !view.scan.origins.is_empty() {
            postures = origins::table("origins", "Origins and their policy", &origins, false);
            postures.keep_for(Audience::People);
        }
        let timeline = Timeline::of(view);
        // A ledger or an export has its calls summed by day.
        let has_hours = !is_audit && !view.has_second_hand_rows();
        let denials = &view.scan.denials;
        Some(Overview {
            comes_first,
            is_summary,
            figures: figures::figures(&totals, &timeline),
            trend: Trend::of(&timeline, has_hours),
            origins: matrix(&origins, &blockers),
            blockers,
            rules: ranking(&totals, denials, is_summary, is_audit),
            workarounds: workarounds(denials, is_summary),
            postures,
        })
    }
}

fn blockers(totals: &Totals) -> Vec<BlockerRow> {
    let rows = totals.blockers().into_iter().map(|(blocker, sum)| BlockerRow {
        blocker,
        denials: sum.all.count as u64,
        is_counted: sum.is_counted,
    });
    rows.collect()
}

/// An origin has a row if it has calls or denials.
fn matrix(origins: &[origins::OriginRow], blockers: &[BlockerRow]) -> Vec<MatrixRow> {
    let rows = origins.iter().map(|origin| MatrixRow {
        name: origin.name.clone(),
        rate: origin.rate,
        workarounds: origin.denials.counted.followed_by(Aftermath::Workaround)
            + origin.denials.uncounted.followed_by(Aftermath::Workaround),
        mostly: origin.denials.counted.mostly(),
        by_blocker: blockers.iter().map(|row| origin.denials.stopped_by(row.blocker)).collect(),
    });
    rows.filter(|row| row.rate.calls + row.by_blocker.iter().sum::<u64>() > 0).collect()
}

/// Counted denials of one blocker that have the same reason.
struct Ranked {
    denials: usize,
    blocker: Blocker,
    why: String,
    is_uncertain: bool,
    what: String,
}

/// In an audit, people's own Nos are one row.
fn ranking(totals: &Totals, denials: &[Denial], is_summary: bool, is_audit: bool) -> Table {
    let (denials, mut rows) = (DenialsById::new(denials), Vec::new());
    for (blocker, totals) in totals.blockers().into_iter().filter(|(_, sum)| sum.is_counted) {
        if is_audit && blocker == Blocker::UserRejected {
            let (why, what) = (blocker_in_words(blocker).to_owned(), String::new());
            rows.push(Ranked {
                denials: totals.all.count,
                blocker,
                why,
                is_uncertain: false,
                what,
            });
            continue;
        }
        if is_summary {
            rows.extend(by_name(&denials.all(&totals.all)));
            continue;
        }
        rows.extend(totals.topics().into_iter().map(|(_, sum)| Ranked {
            denials: sum.count,
            blocker,
            why: topic::why_or_unknown(denials.get(&sum.latest)),
            is_uncertain: sum.uncertain > 0,
            what: what(&denials.all(sum)),
        }));
    }
    rows.order_by_key(|row| Reverse(row.denials));
    Table::of("top_rules", "Top rules and reasons", &rows)
        .column(DENIALS, |row| row.denials)
        .column(WHY, |row| row.why.clone() + if row.is_uncertain { " (uncertain)" } else { "" })
        .column(WHAT, |row| row.what.as_str())
        .column(BLOCKER, |row| row.blocker.name())
        .finish()
}

/// A summary has only the names of rules, hooks, causes and tools, which are nobody's words.
fn by_name(denials: &[&Denial]) -> Vec<Ranked> {
    let named = denials.iter().map(|&denial| {
        let tool = denial.tool.clone().unwrap_or_else(|| action(denial));
        ((denial.blocker, topic::name(denial), denial.cause, tool), denial)
    });
    let rows = group(named).into_iter().map(|Group { key, denials }| {
        let (blocker, name, cause, tool) = key;
        let unnamed = cause.map_or("(no rule or hook named)", cause_in_words);
        Ranked {
            denials: denials.len(),
            blocker,
            why: name.as_deref().unwrap_or(unnamed).to_owned(),
            is_uncertain: denials.into_iter().any(is_uncertain),
            what: tool.to_string(),
        }
    });
    rows.collect()
}

fn workarounds(denials: &[Denial], is_summary: bool) -> Table {
    let leads = denials.iter().filter(|denial| is_workaround(denial));
    let routes = group(leads.map(|denial| ((denial.aftermath_how, denial.blocker), denial)));
    let counts = Table::of("routes", "Possible workarounds", &routes)
        .column(DENIALS, |route| route.denials.len())
        .column(HOW, |route| route.latest().aftermath_how.map_or("unknown", Route::name))
        .column(BLOCKER, |route| route.latest().blocker.name());
    if is_summary {
        return counts.finish();
    }
    counts
        .column(Column::elastic("subject", "Latest denied"), |route| route.latest().subject.clone())
        .column(Column::elastic("aftermath_subject", "Then ran"), |route| {
            route.latest().aftermath_subject.clone()
        })
        .finish()
}
