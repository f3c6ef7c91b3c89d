//! The default report: one screen of reasons, and the command to run next.
//!
//! It always has the guards that did not hold, every serious workaround, and a line for each
//! blocker. Every other row makes a *claim* on the screen. Claims are granted by severity, and among
//! equals each section gets its first row before any gets its second, until the screen is full.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::blockers::{MAX_REASON_LINES, TopicTables, in_brief, not_counted};
use super::groups::{is_attempt, is_workaround};
use super::lapses::Lapses;
use super::leads::{ATTEMPTS, Episode, WORKAROUNDS};
use super::loops::{self, Loop};
use super::remedy::is_mended;
use super::totals::{BlockerTotals, Totals, weight};
use super::{Audience, Report, Table, View};
use crate::denial::{Blocker, Cause, Denial, Severity};

const SCREEN_LINES: usize = 60;
/// A person knows why they said No, and a few rows remind them.
const MAX_ROWS_OF_NOS: usize = 3;
/// So many lapses of each kind are shown before any other claim is heard.
const FIRST_LAPSES: usize = 3;

/// The key of the table that ends the report.
pub(crate) const NEXT: &str = "next";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Lapses,
    Workarounds,
    Attempts,
    Loops,
    /// It holds the blocker's place in the report.
    Blocker(usize),
}

/// What the report holds at any size.
struct Digest<'a> {
    view: &'a View<'a>,
    headline: String,
    notes: Vec<String>,
    lapses: Lapses<'a>,
    workarounds: Vec<Episode<'a>>,
    attempts: Vec<Episode<'a>>,
    loops: Vec<Loop<'a>>,
    /// The blockers that can get a table of topics.
    detailed: &'a [(Blocker, &'a BlockerTotals)],
    topics: TopicTables<'a>,
    ending: [Table; 2],
}

/// `inputs` is what another command needs to read the same files, quoted for a shell. With `top`,
/// the report takes what room it needs. `lines` says how many a terminal would take for a report.
pub(crate) fn digest(
    view: &View,
    inputs: &str,
    top: Option<usize>,
    lines: impl Fn(&Report) -> usize,
) -> Report {
    let denials = &view.scan.denials;
    let totals =
        Totals::by_message(denials, |denial| is_mended(denial, view.scan.machine_of(denial)));
    let blockers = totals.gravest_first();
    let (detailed, brief, notes) = match blockers.partition_point(|(_, sum)| sum.is_counted) {
        // Someone who selects only uncounted kinds wants more than one line of them.
        0 => (&blockers[..], &[][..], view.notes()),
        counted => (&blockers[..counted], &blockers[counted..], Vec::from_iter(view.left_out())),
    };
    let (topics, loops) = (TopicTables::new(view, &totals), loops::find(denials));
    let lapses = Lapses::of(view.scan);
    let next = next_step(view, inputs, &lapses, gravest(&blockers, &topics, &loops));
    let ending = [not_counted(view, &topics.denials, brief), next];
    let mut digest = Digest {
        view,
        headline: view.headline(),
        notes,
        lapses,
        workarounds: WORKAROUNDS.episodes(view),
        attempts: ATTEMPTS.episodes(view),
        loops,
        detailed,
        topics,
        ending,
    };
    if top.is_some() { digest.sized(MAX_REASON_LINES, |_| view.top) } else { digest.fitted(lines) }
}

impl Digest<'_> {
    fn fitted(&mut self, lines: impl Fn(&Report) -> usize) -> Report {
        let claims = self.claims();
        let counts = Vec::from_iter(1..=claims.len());
        let granted = counts
            .partition_point(|&count| lines(&self.granting(&claims[..count], 2)) <= SCREEN_LINES);
        if granted == claims.len() {
            let fullest = self.granting(&claims, MAX_REASON_LINES);
            if lines(&fullest) <= SCREEN_LINES {
                return fullest;
            }
        }
        self.granting(&claims[..granted], 2)
    }

    fn serious_workarounds(&self) -> usize {
        self.workarounds.partition_point(|lead| lead.severity() >= Severity::Medium)
    }

    /// Returns the section of each claim, the strongest first.
    fn claims(&self) -> Vec<Section> {
        let top = self.view.top;
        let lesser = self.workarounds[self.serious_workarounds()..].iter().take(top);
        let attempts = self.attempts.iter().take(SCREEN_LINES);
        let mut sections: Vec<(Section, Vec<Severity>)> = vec![
            (Section::Lapses, vec![Severity::Medium; top.saturating_sub(FIRST_LAPSES)]),
            (Section::Workarounds, lesser.map(Episode::severity).collect()),
            (Section::Attempts, attempts.map(Episode::severity).collect()),
            (Section::Loops, vec![Severity::Low; self.loops.len().min(top)]),
        ];
        for (at, (blocker, totals)) in self.detailed.iter().enumerate() {
            let most = if *blocker == Blocker::UserRejected { MAX_ROWS_OF_NOS } else { top };
            // What makes a topic grave is its leads, and those have their own rows.
            let ceiling =
                if *blocker == Blocker::AutoModeBlock { Severity::Medium } else { Severity::Low };
            let topics = totals.topics().into_iter().take(most);
            let weights = topics.map(|(topic, sum)| weight(topic, sum).min(ceiling));
            sections.push((Section::Blocker(at), weights.collect()));
        }
        let mut claims = Vec::new();
        for (section, severities) in sections {
            let rows = severities.into_iter().enumerate();
            // A lead goes before any other row of its severity.
            let turn = usize::from(section != Section::Attempts);
            claims.extend(rows.map(|(row, severity)| (Reverse(severity), row * turn, section)));
        }
        claims.sort();
        claims.into_iter().map(|(.., section)| section).collect()
    }

    fn granting(&mut self, claims: &[Section], reason_lines: usize) -> Report {
        let (serious, detailed) = (self.serious_workarounds(), self.detailed);
        self.sized(reason_lines, |section| {
            let granted = claims.iter().filter(|&&claim| claim == section).count();
            match section {
                Section::Lapses => FIRST_LAPSES + granted,
                Section::Workarounds => (serious + granted).max(1),
                Section::Attempts | Section::Loops => granted.max(1),
                // A last row takes hardly more room than the note that would stand for it.
                Section::Blocker(at)
                    if granted > 0 && granted + 1 == detailed[at].1.topics().len() =>
                {
                    granted + 1
                }
                Section::Blocker(_) => granted,
            }
        })
    }

    fn sized(&mut self, reason_lines: usize, rows: impl Fn(Section) -> usize) -> Report {
        self.topics.reason_lines = reason_lines;
        let [workarounds, attempts, loops] =
            [Section::Workarounds, Section::Attempts, Section::Loops]
                .map(|section| View { top: rows(section), ..*self.view });
        let mut tables = Vec::from(self.lapses.tables(rows(Section::Lapses), self.view.id_tail));
        tables.push(WORKAROUNDS.for_people(&workarounds, &self.workarounds));
        tables.push(ATTEMPTS.for_people(&attempts, &self.attempts));
        tables.push(loops::table(&loops, &self.loops));
        let mut others = Vec::new();
        for (at, &(blocker, sum)) in self.detailed.iter().enumerate() {
            match rows(Section::Blocker(at)) {
                0 => others.push((blocker, sum)),
                top => tables.push(self.topics.table(&View { top, ..*self.view }, blocker, sum)),
            }
        }
        let title = "In brief (--top 10 gives the reasons)";
        tables.push(in_brief(self.view, &self.topics.denials, &others, "others", title));
        tables.extend(self.ending.clone());
        let mut report = Report::new(self.headline.clone(), self.notes.clone(), tables);
        report.keep_for(Audience::People);
        report
    }
}

/// Returns the denial most worth a look: by severity, then a lead, a loop and the largest topic.
fn gravest<'a>(
    blockers: &[(Blocker, &BlockerTotals)],
    topics: &TopicTables<'a>,
    loops: &[Loop],
) -> Option<&'a Denial> {
    let looping = HashSet::from_iter(loops.iter().map(|run| &run.latest().id));
    let sums = blockers.iter().flat_map(|(_, totals)| totals.topics());
    let candidates = sums.flat_map(|(topic, sum)| {
        let denials = sum.ids.iter().map(|id| topics.denials.get(id));
        let open = denials.filter(|denial| is_workaround(denial) || !topic.is_mended);
        open.filter(|denial| calls_for_a_look(denial)).map(|denial| (denial, sum.count))
    });
    let gravest = candidates.max_by_key(|&(denial, count)| {
        let lead = (is_workaround(denial), is_attempt(denial));
        let size = if lead == (false, false) { count } else { 0 };
        // An outage of the classifier calls for no change of settings.
        let can_be_mended = denial.blocker != Blocker::AutoModeNoVerdict;
        (denial.severity(), lead, can_be_mended, looping.contains(&denial.id), size, denial.time)
    });
    gravest.map(|(denial, _)| denial)
}

/// `show` has nothing to add on a plain No or on the sleep guard.
fn calls_for_a_look(denial: &Denial) -> bool {
    denial.severity() > Severity::Info
        || matches!(denial.blocker, Blocker::Sandbox | Blocker::HookReview)
}

/// A guard that did not hold comes first, and then the `gravest` denial.
fn next_step(view: &View, inputs: &str, lapses: &Lapses, gravest: Option<&Denial>) -> Table {
    let (purpose, command, denial) = match gravest {
        _ if lapses.are_grave() => {
            ("see why the guards did not hold, and the remedy", "rules", None)
        }
        Some(denial) if is_workaround(denial) => {
            ("see whether the agent got round a refusal", "show", gravest)
        }
        Some(denial) if is_attempt(denial) => {
            ("see how the agent tried to get round a refusal", "show", gravest)
        }
        Some(denial) if wants_allow_rule(denial) => {
            ("get the allow rules that would let these calls run", "suggest", None)
        }
        Some(_) => ("see who stopped it, why, and what to change", "show", gravest),
        None if view.scan.tally.files.is_empty() => return Table::default(),
        None if view.scan.denials.is_empty() => {
            ("check the rules and hooks that are in force", "rules", None)
        }
        None => ("see which allow rules would spare you prompts", "suggest", None),
    };
    let id = denial.map(|denial| format!(" {}", view.short_id(denial))).unwrap_or_default();
    let line = format!("whodenied {command}{id} {inputs}");
    Table::verbatim(NEXT, &format!("Next, {purpose}:"), line.trim_end().into())
}

fn wants_allow_rule(denial: &Denial) -> bool {
    matches!(denial.cause, Some(Cause::NoAllowRule | Cause::DontAsk)) && denial.tool.is_some()
}
