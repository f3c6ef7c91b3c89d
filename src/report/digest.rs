//! The default report: one screen of reasons, and the command to run next.

use super::action::what;
use super::blockers::{self, REASON_LINES, is_counted};
use super::groups::{Group, is_attempt, is_workaround};
use super::loops::{self, Loop};
use super::topic::{Topic, by_topic};
use super::{Cell, Column, Layout, Report, Table, View};
use crate::denial::{Blocker, Cause, Denial};

const SCREEN_LINES: usize = 60;
/// Lines are reckoned for a terminal of 80 columns. This much of a sentence surely fits on one,
/// and this much of a reason.
const SENTENCE_ROOM: usize = 78;
const REASON_ROOM: usize = 28;

/// The rows of each table and the lines of each reason, from the fullest report to the briefest.
#[rustfmt::skip]
const SIZES: [(usize, usize); 9] =
    [(10, REASON_LINES), (10, 2), (6, 2), (5, 2), (4, 2), (3, 2), (2, 2), (2, 1), (1, 1)];

/// The key of the table that ends the report.
pub(crate) const NEXT: &str = "next";

type BlockerTopics<'a> = (&'a Group<'a, Blocker>, Vec<Group<'a, Topic>>);

/// `inputs` is what another command needs to read the same files, quoted for a shell. With `top`,
/// the report takes what room it needs.
pub(crate) fn digest(view: &View, inputs: &str, top: Option<usize>) -> Report {
    let blockers = blockers::blockers(&view.scan.denials);
    let counted = blockers.partition_point(is_counted);
    // Someone who selects only uncounted kinds wants more than one line of them.
    let (detailed, brief) = blockers.split_at(if counted == 0 { blockers.len() } else { counted });
    let sections: Vec<BlockerTopics> =
        detailed.iter().map(|it| (it, by_topic(&it.denials))).collect();
    let loops = loops::find(&view.scan.denials);
    let next = next_step(view, inputs, &sections, &loops);
    let (headline, notes) = (
        view.headline(),
        if counted == 0 { view.notes() } else { view.left_out().into_iter().collect() },
    );

    let sized = |(top, reason_lines), what: fn(&[&Denial]) -> String| {
        let view = &View { top, ..*view };
        let findings =
            [blockers::workarounds(view), blockers::attempts(view), loops::table(view, &loops)];
        let reasons = sections.iter().map(|(blocker, topics)| {
            blockers::topics_for_people(view, blocker, topics, reason_lines, what)
        });
        let last = [blockers::not_counted(view, brief), next.clone()];
        let tables = findings.into_iter().chain(reasons).chain(last);
        let tables = tables.filter(|table| !table.rows.is_empty()).collect();
        Report { headline: headline.clone(), notes: notes.clone(), tables, ..Report::default() }
    };
    if top.is_some() {
        return sized((view.top, REASON_LINES), what);
    }
    let [fuller @ .., briefest] = SIZES;
    // To name the calls is most of the work, and their names never take a further line.
    let fits = |size: &_| lines(&sized(*size, |_| String::new())) <= SCREEN_LINES;
    sized(fuller.into_iter().find(fits).unwrap_or(briefest), what)
}

/// No fewer than the report takes in a terminal.
fn lines(report: &Report) -> usize {
    let of_sentence = |sentence: &String| sentence.len().div_ceil(SENTENCE_ROOM);
    let of_cell = |(column, cell): (&Column, &Cell)| match cell {
        Cell::Text(text) if text.len() > REASON_ROOM => {
            // A word that does not fit leaves the end of its line empty.
            column.lines.min((text.len() * 3 / 2).div_ceil(REASON_ROOM))
        }
        _ => 1,
    };
    let of_table = |table: &Table| {
        let of_row = |row: &Vec<Cell>| table.columns.iter().zip(row).map(of_cell).max();
        let headings = usize::from(table.layout == Layout::Rows && table.caption.is_empty());
        let notes: usize = table.notes.iter().map(of_sentence).sum();
        2 + headings + table.rows.iter().filter_map(of_row).sum::<usize>() + notes
    };
    let opening: usize = report.notes.iter().chain([&report.headline]).map(of_sentence).sum();
    // The blockers' tables share one line of headings.
    opening + 1 + report.tables.iter().map(of_table).sum::<usize>()
}

/// A workaround comes first, then an attempt at one, then the loop or reason with the most calls
/// that a change could mend.
fn next_step(view: &View, inputs: &str, sections: &[BlockerTopics], loops: &[Loop]) -> Table {
    let show = |denial: &Denial| format!("show {}", view.short_id(denial));
    let denials = &view.scan.denials;
    let workaround = denials.iter().rfind(|it| is_workaround(it));
    let attempt = denials.iter().rfind(|it| is_attempt(it));
    let topics = sections.iter().filter_map(|(_, topics)| topics.first());
    let largest = topics.rev().max_by_key(|it| (can_be_mended(it.latest()), it.denials.len()));
    let weightiest = loops.first().map(Loop::latest).or(largest.map(Group::latest));
    let (purpose, command) = match (workaround, weightiest) {
        (Some(denial), _) => ("see whether the agent got round a refusal", show(denial)),
        _ if let Some(denial) = attempt => {
            ("see how the agent tried to get round a refusal", show(denial))
        }
        (None, Some(denial)) if wants_allow_rule(denial) => {
            ("get the allow rules that would let these calls run", "suggest".to_owned())
        }
        (None, Some(denial)) => ("see who stopped it, why, and what to change", show(denial)),
        (None, None) if view.scan.tally.files.is_empty() => return Table::default(),
        (None, None) => ("check the rules and hooks that are in force", "rules".to_owned()),
    };
    let table = Table::new(NEXT, format!("Next, {purpose}:"), [Column::fixed("command", "")]);
    let rows = vec![vec![Cell::text(format!("whodenied {command} {inputs}").trim_end())]];
    Table { layout: Layout::Verbatim, rows, ..table }
}

/// A person's No and an outage of the classifier call for no change of settings.
fn can_be_mended(denial: &Denial) -> bool {
    !matches!(denial.blocker, Blocker::UserRejected | Blocker::AutoModeNoVerdict)
}

fn wants_allow_rule(denial: &Denial) -> bool {
    matches!(denial.cause, Some(Cause::NoAllowRule | Cause::DontAsk)) && denial.tool.is_some()
}
