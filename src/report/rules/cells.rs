//! The columns that the tables of rules choose from.

use jiff::Timestamp;

use super::entries::{RuleKey, RuleRow};
use crate::permission::EntryKind;
use crate::report::action::hook_name;
use crate::report::groups::source_label;
use crate::report::hook_failure::{UNNAMED, gist, remedy};
use crate::report::phrases::duration;
use crate::report::{Cell, Column};

/// A rule or a hook is wrapped over so many lines before it is cut.
const NAME_LINES: usize = 3;

#[derive(Clone, Copy)]
pub(crate) enum RuleColumn {
    Kind,
    Rule,
    Hook,
    /// `Hook` without its folders and its wrapping.
    HookName,
    Event,
    /// The client's name for the source, where `From` is a word for people.
    Source,
    From,
    File,
    Places,
    Hits,
    LastHit,
    Flaw,
    Uses,
    LastUse,
    CoveredBy,
    Ran,
    Slipped,
    SlippedEarlier,
    LastSlip,
    SlipRoute,
    SlipExample,
    CatchingRule,
    Failures,
    Failure,
    LastFailure,
    TimedRuns,
    TimeMs,
    /// `TimeMs` in words.
    Time,
    Unguarded,
    Error,
    Remedy,
}

impl RuleColumn {
    pub(crate) fn column(self) -> Column {
        match self {
            RuleColumn::Kind => Column::fixed("kind", "Kind"),
            RuleColumn::Rule => Column::elastic("rule", "Rule").wrapping(NAME_LINES),
            RuleColumn::Hook => Column::fixed("rule", "Hook").shown_if(false),
            RuleColumn::HookName => {
                Column::elastic("rule", "Hook").wrapping(NAME_LINES).for_people()
            }
            RuleColumn::Event => Column::fixed("event", "Event"),
            RuleColumn::Source | RuleColumn::From => Column::fixed("source", "From"),
            RuleColumn::File => Column::elastic("file", "File").optional(),
            RuleColumn::Places => Column::fixed("places", "Places").optional(),
            RuleColumn::Hits => Column::fixed("hits", "Hits"),
            RuleColumn::LastHit => Column::fixed("last_hit", "Last"),
            RuleColumn::Flaw => Column::elastic("flaw", "Flaw"),
            RuleColumn::Uses => Column::fixed("uses", "Uses"),
            RuleColumn::LastUse => Column::fixed("last_use", "Last"),
            RuleColumn::CoveredBy => {
                Column::elastic("covered_by", "Covered by").wrapping(NAME_LINES)
            }
            RuleColumn::Ran => Column::fixed("ran", "Ran"),
            RuleColumn::Slipped => Column::fixed("slipped", "Calls"),
            RuleColumn::SlippedEarlier => Column::fixed("slipped_earlier", "Older"),
            RuleColumn::LastSlip => Column::fixed("last_slip", "Last"),
            RuleColumn::SlipRoute => Column::fixed("slip_how", "How").under("last_slip"),
            RuleColumn::SlipExample => {
                Column::elastic("slip_example", "For example").wrapping(2).under("rule")
            }
            RuleColumn::CatchingRule => Column::elastic("catching_rule", "Caught by"),
            RuleColumn::Failures => Column::fixed("failures", "Failed").without_zeros(),
            RuleColumn::Failure => Column::fixed("failure", "Failure"),
            RuleColumn::LastFailure => Column::fixed("last_failure", "Last"),
            RuleColumn::TimedRuns => Column::fixed("timed_runs", "Timed").optional(),
            RuleColumn::TimeMs => Column::fixed("time_ms", "Time"),
            RuleColumn::Time => Column::fixed("time", "Time").for_people(),
            RuleColumn::Unguarded => Column::fixed("unguarded", "Unguarded"),
            RuleColumn::Error => Column::elastic("error", "Error"),
            RuleColumn::Remedy => Column::elastic("remedy", "Remedy"),
        }
    }

    /// Whether people learn something from the cell. That a rule is in one place goes unsaid.
    pub(crate) fn is_telling(self, key: &RuleKey, row: &RuleRow) -> bool {
        match self {
            RuleColumn::Places => row.places.len() > 1,
            RuleColumn::Ran => matches!(self.cell(key, row), Cell::Count(1..)),
            _ => true,
        }
    }

    pub(crate) fn cell(self, key: &RuleKey, row: &RuleRow) -> Cell {
        let [allowing, denying] = [EntryKind::Allow, EntryKind::Deny]
            .map(|kind| row.usage.as_ref().filter(|_| key.kind == kind));
        let example = denying.and_then(|usage| usage.example.as_ref());
        let health = &row.health;
        let time_ms = (health.timed_runs > 0).then_some(health.time_ms);
        match self {
            RuleColumn::Rule if key.text.is_empty() && key.kind == EntryKind::Hook => Cell::Empty,
            RuleColumn::Hook | RuleColumn::HookName if key.text.is_empty() => UNNAMED.into(),
            RuleColumn::Kind => Cell::text(<&str>::from(key.kind)),
            RuleColumn::Rule => Cell::text(&key.text),
            RuleColumn::Hook => Cell::Path(key.text.clone()),
            RuleColumn::HookName => hook_name(&key.text).into(),
            RuleColumn::Event => Cell::maybe(key.event()),
            RuleColumn::Source => Cell::maybe(row.source.clone()),
            RuleColumn::From => Cell::maybe(row.source.as_deref().map(source_label)),
            RuleColumn::File => match row.place() {
                Some((file, Some(line))) => Cell::Path(arcstr::format!("{file}:{line}")),
                Some((file, None)) => Cell::Path(file.clone()),
                None => Cell::Empty,
            },
            RuleColumn::Places if row.places.is_empty() => Cell::Empty,
            RuleColumn::Places => Cell::count(row.places.len()),
            RuleColumn::Hits => Cell::count(row.hits.len()),
            RuleColumn::LastHit => recency(row.last_hit),
            RuleColumn::Flaw => Cell::maybe(row.flaw.as_deref()),
            RuleColumn::Uses => allowing.map(|usage| usage.matched.count()).into(),
            RuleColumn::LastUse => recency(allowing.and_then(|usage| usage.matched.last())),
            RuleColumn::CoveredBy => Cell::maybe(row.covered_by()),
            RuleColumn::Ran => denying.map(|usage| usage.matched.count()).into(),
            RuleColumn::Slipped => denying.map(|usage| usage.slipped.count()).into(),
            RuleColumn::SlippedEarlier => denying.map(|usage| usage.slipped_earlier.count()).into(),
            RuleColumn::LastSlip => recency(denying.and_then(|usage| usage.slipped.last())),
            RuleColumn::SlipRoute => Cell::maybe(example.map(|slip| slip.route)),
            RuleColumn::SlipExample => Cell::maybe(example.map(|slip| &slip.subject)),
            RuleColumn::CatchingRule => {
                Cell::maybe(example.and_then(|slip| slip.catching_rule.as_deref()))
            }
            RuleColumn::Failures => row.failures().into(),
            RuleColumn::Failure => health.kind().map(<&str>::from).into(),
            RuleColumn::LastFailure => recency(health.last_failure()),
            RuleColumn::TimedRuns => time_ms.and(Some(health.timed_runs)).into(),
            RuleColumn::TimeMs => time_ms.into(),
            RuleColumn::Time => time_ms.map(time_in_words).into(),
            RuleColumn::Unguarded => {
                Some(health.unguarded().len()).filter(|&calls| calls > 0).into()
            }
            RuleColumn::Error => health.error().map(|error| gist(error)).into(),
            RuleColumn::Remedy => health.kind().map(remedy).into(),
        }
    }
}

fn time_in_words(milliseconds: u64) -> String {
    if milliseconds < 2000 { format!("{milliseconds} ms") } else { duration(milliseconds / 1000) }
}

fn recency(time: Option<Timestamp>) -> Cell {
    time.map(Cell::Recency).into()
}
