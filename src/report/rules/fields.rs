//! The columns that the tables of rules choose from.

use super::rows::{Key, Row};
use crate::analysis::rule_use::{Calls, RuleUse, SlipExample};
use crate::permission::EntryKind;
use crate::report::groups::source_label;
use crate::report::{Cell, Column};

#[derive(Clone, Copy)]
pub(crate) enum Field {
    Kind,
    Rule,
    Hook,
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
}

impl Field {
    pub(crate) fn column(self) -> Column {
        match self {
            Field::Kind => Column::fixed("kind", "Kind"),
            Field::Rule => Column::elastic("rule", "Rule"),
            Field::Hook => Column::elastic("rule", "Hook"),
            Field::Event => Column::fixed("event", "Event"),
            Field::Source | Field::From => Column::fixed("source", "From"),
            Field::File => Column::elastic("file", "File"),
            Field::Places => Column::fixed("places", "Places"),
            Field::Hits => Column::fixed("hits", "Hits"),
            Field::LastHit => Column::fixed("last_hit", "Last"),
            Field::Flaw => Column::elastic("flaw", "Flaw"),
            Field::Uses => Column::fixed("uses", "Uses"),
            Field::LastUse => Column::fixed("last_use", "Last"),
            Field::CoveredBy => Column::elastic("covered_by", "Covered by"),
            Field::Ran => Column::fixed("ran", "Ran"),
            Field::Slipped => Column::fixed("slipped", "Calls"),
            Field::SlippedEarlier => Column::fixed("slipped_earlier", "Older"),
            Field::LastSlip => Column::fixed("last_slip", "Last"),
            Field::SlipRoute => Column::fixed("slip_how", "How"),
            Field::SlipExample => Column::elastic("slip_example", "For example"),
            Field::CatchingRule => Column::elastic("catching_rule", "Caught by"),
        }
    }

    pub(crate) fn cell(self, key: &Key, row: &Row) -> Cell {
        let usage = |kind| if key.kind == kind { row.usage.as_ref() } else { None };
        let (allowing, denying) = (usage(EntryKind::Allow), usage(EntryKind::Deny));
        let count = |usage: Option<&RuleUse>, calls: fn(&RuleUse) -> &Calls| {
            usage.map_or(Cell::Empty, |usage| Cell::count(calls(usage).count()))
        };
        let time = |time: Option<_>| time.map_or(Cell::Empty, Cell::Recency);
        let example: Option<&SlipExample> = denying.and_then(|usage| usage.example.as_ref());
        match self {
            Field::Kind => Cell::text(<&str>::from(key.kind)),
            Field::Rule => Cell::text(&key.text),
            Field::Hook => Cell::Path(key.text.clone()),
            Field::Event => Cell::maybe(key.event()),
            Field::Source => Cell::maybe(row.source.clone()),
            Field::From => Cell::maybe(row.source.as_deref().map(source_label)),
            Field::File => match row.place() {
                Some((file, Some(line))) => Cell::Path(arcstr::format!("{file}:{line}")),
                Some((file, None)) => Cell::Path(file.clone()),
                None => Cell::Empty,
            },
            Field::Places if row.places.is_empty() => Cell::Empty,
            Field::Places => Cell::count(row.places.len()),
            Field::Hits => Cell::count(row.hits.len()),
            Field::LastHit => time(row.last_hit),
            Field::Flaw => Cell::maybe(row.flaw.as_deref()),
            Field::Uses => count(allowing, |usage| &usage.matched),
            Field::LastUse => time(allowing.and_then(|usage| usage.matched.last())),
            Field::CoveredBy => Cell::maybe(row.covered_by()),
            Field::Ran => count(denying, |usage| &usage.matched),
            Field::Slipped => count(denying, |usage| &usage.slipped),
            Field::SlippedEarlier => count(denying, |usage| &usage.slipped_earlier),
            Field::LastSlip => time(denying.and_then(|usage| usage.slipped.last())),
            Field::SlipRoute => Cell::maybe(example.map(|it| it.route)),
            Field::SlipExample => Cell::maybe(example.map(|it| &it.subject)),
            Field::CatchingRule => Cell::maybe(example.and_then(|it| it.catching_rule.as_deref())),
        }
    }
}
