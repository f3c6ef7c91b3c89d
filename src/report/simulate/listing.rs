//! What only a page or a workbook has of a simulation: the change, and the calls behind each number.

use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};

use super::notes::unchanged;
use super::words::{changed_by_cell, effect_in_words, title};
use crate::analysis::offer::Offers;
use crate::analysis::simulate::{CallRow, ChangeTopic, Listed, Summary, VerdictChange};
use crate::report::calls::ID_TAIL;
use crate::report::columns::{CALL, CALLS, ID, ORIGIN, ORIGINS, SESSIONS};
use crate::report::explain::in_brief;
use crate::report::{Cell, Column, EACH_CALL, Table, route_in_words};
use crate::settings::rule::List;
use crate::settings::{Changes, Source};
use crate::sorting::Sorting;

/// Finds the calls that a number counts. It is empty for a medium that lists none.
#[derive(Default)]
pub(super) struct Listing<'a> {
    rows: &'a [CallRow],
    has_every_call: bool,
    by_topic: HashMap<&'a ChangeTopic, Vec<&'a CallRow>>,
    by_origin: HashMap<&'a str, Vec<&'a CallRow>>,
}

/// What some calls have in common, and those calls.
type Group<'a> = (String, Vec<&'a CallRow>);

impl<'a> Listing<'a> {
    pub(super) fn of(rows: &'a [CallRow], listed: Listed) -> Listing<'a> {
        let has_every_call = listed == Listed::All;
        let mut listing = Listing { rows, has_every_call, ..Listing::default() };
        for row in rows {
            let origin = row.site.origin.as_deref().unwrap_or_default();
            listing.by_origin.entry(origin).or_default().push(row);
            for topic in &row.topics {
                listing.by_topic.entry(topic).or_default().push(row);
            }
        }
        listing
    }

    fn rows_of(&self, topic: &ChangeTopic) -> &[&'a CallRow] {
        self.by_topic.get(topic).map_or(&[], Vec::as_slice)
    }

    pub(super) fn of_topic(&self, topic: &ChangeTopic) -> Vec<ArcStr> {
        ids(self.rows_of(topic))
    }

    /// Returns an origin's calls that have one of these effects.
    pub(super) fn of_origin(&self, origin: &str, effects: &[VerdictChange]) -> Vec<ArcStr> {
        let rows = self.by_origin.get(origin).into_iter().flatten();
        let rows = rows.filter(|row| row.effect().is_some_and(|own| effects.contains(&own)));
        rows.map(|row| row.shown_id()).collect()
    }

    /// It is empty unless every call is listed.
    pub(super) fn all_of_origin(&self, origin: &str) -> Vec<ArcStr> {
        let rows = self.by_origin.get(origin).filter(|_| self.has_every_call);
        rows.map(|rows| ids(rows)).unwrap_or_default()
    }

    fn group(&self, words: &str, wanted: impl Fn(&CallRow) -> bool) -> Group<'a> {
        (words.to_owned(), self.rows.iter().filter(|row| wanted(row)).collect())
    }

    /// A row for each number that the headline, the notes and the limits have in a sentence.
    pub(super) fn effects(&self, summary: &Summary) -> Table {
        let mut groups = Vec::new();
        for &effect in summary.effects.keys() {
            groups.push(self.group(title(effect), |row| row.effect() == Some(effect)));
            if effect == VerdictChange::Stopped {
                groups.push(self.group("Stopped, and did not run at the time either", |row| {
                    row.effect() == Some(effect) && !row.outcome.ran()
                }));
            }
        }
        groups.push(self.group("Slipped past a new deny rule", |row| row.slip().is_some()));
        groups.push(self.group("Ran, and the verdict is unknown", |row| {
            row.topics.contains(&ChangeTopic::Undecided)
        }));
        for (topic, count, _) in &summary.topics {
            if let ChangeTopic::Unchanged { rule, verdict } = topic {
                let list = summary.new_rules.iter().find(|(_, new)| new == rule);
                let words = unchanged(list.map_or(List::Deny, |(list, _)| *list), *verdict, count);
                groups.push((format!("{rule} matches {words}"), self.rows_of(topic).to_vec()));
            }
        }
        if self.has_every_call {
            groups.extend(self.limits());
        }
        groups.retain(|(_, rows)| !rows.is_empty());
        Table::of("effects", "What it would have done", &groups)
            .column(CALLS, |(_, rows)| rows.len())
            .column(SESSIONS, |(_, rows)| distinct(rows.iter().map(|row| &row.site.session_id)))
            .column(ORIGINS.shown_if(summary.origins.len() > 1), |(_, rows)| {
                distinct(rows.iter().map(|row| &row.site.origin))
            })
            .column(Column::elastic("effect", "Effect"), |(words, _)| words.as_str())
            .linked(|(_, rows)| ids(rows))
            .finish()
    }

    fn limits(&self) -> [Group<'a>; 5] {
        [
            self.group("Replayed in all", |_| true),
            self.group("The client recorded the same verdict", |row| row.agrees == Some(true)),
            self.group("The client recorded another verdict", |row| row.agrees == Some(false)),
            self.group("Replayed without all settings", |row| !row.site.has_all_settings),
            self.group("Replayed without a recorded mode", |row| !row.site.has_mode),
        ]
    }

    /// The calls that the change bears on, and those that an offered rule would stop.
    pub(super) fn each_call(&self, offers: &Offers) -> Table {
        let own = HashSet::from_iter(self.rows.iter().map(|row| row.key));
        let tried = offers.calls.values().filter(|row| !own.contains(&row.key));
        let mut rows = Vec::from_iter(self.rows.iter().chain(tried));
        rows.order_by_key(|row| (row.time, &row.site.file, row.line, row.key));
        Table::of(EACH_CALL, "", &rows)
            .column(Column::fixed("time", "Time"), |row| row.time.map(Cell::Time))
            .column(Column::fixed("tool", "Tool"), |row| &row.tool)
            .column(CALL, |row| row.subject.as_ref())
            .column(Column::elastic("part", "Part that matters"), |row| {
                let subject = row.subject.as_ref()?;
                subject.get(row.span.clone()).filter(|part| !part.is_empty() && *part != *subject)
            })
            .column(Column::fixed("outcome", "Outcome"), |row| <&str>::from(row.outcome))
            .column(Column::fixed("effect", "Effect"), |row| effect_in_words(row))
            .column(Column::elastic("why", "Because of"), |row| why(row, offers))
            .column(Column::fixed("before", "Verdict today"), |row| {
                <&str>::from(row.verdicts.before)
            })
            .column(Column::fixed("after", "After the change"), |row| {
                <&str>::from(row.verdicts.after)
            })
            .column(Column::elastic("hook", "Hook"), |row| Some(&row.hook.as_ref()?.hook))
            .column(Column::fixed("hook_answer", "Hook's answer"), |row| {
                Some(row.hook.as_ref()?.result.to_string())
            })
            .column(Column::elastic("hook_message", "Hook's message"), |row| {
                row.hook.as_ref()?.said.as_ref()
            })
            .column(Column::elastic("slipped_past", "Slipped past"), |row| {
                row.slip()?.1.rule.as_ref()
            })
            .column(Column::fixed("slip_how", "Route"), |row| Some(route_in_words(row.slip()?.0)))
            .column(Column::elastic("catching_rule", "To catch it, deny"), |row| {
                offers.rule_for(row.slip()?.1)
            })
            .column(ORIGIN, |row| row.site.origin.as_ref())
            .column(Column::elastic("project", "Project"), |row| {
                Some(&row.site.project).filter(|project| !project.is_empty())
            })
            .column(Column::fixed("session_id", "Session"), |row| row.site.session_id.as_ref())
            .column(ID, |row| Cell::Id(row.shown_id(), ID_TAIL))
            .column(Column::elastic("file", "File"), |row| &row.site.file)
            .column(Column::fixed("line", "Line"), |row| row.line)
            .finish()
    }
}

fn ids(rows: &[&CallRow]) -> Vec<ArcStr> {
    rows.iter().map(|row| row.shown_id()).collect()
}

fn distinct<'n>(names: impl Iterator<Item = &'n Option<ArcStr>>) -> usize {
    HashSet::from_iter(names.flatten()).len()
}

/// Returns what changed the verdict, or else the rule that it slipped past, or else what decides.
fn why(row: &CallRow, offers: &Offers) -> Cell {
    if let Some((effect, changed_by)) = row.change() {
        return changed_by_cell(changed_by, effect);
    }
    if let Some((route, hole)) = row.slip() {
        return format!("{} misses it ({route})", hole.rule.as_deref().unwrap_or_default()).into();
    }
    if row.topics.is_empty() && offers.calls.contains_key(&row.key) {
        return "an offered rule would stop it".into();
    }
    row.verdicts.rule.as_ref().map_or(in_brief(row.verdicts.reason).into(), Cell::from)
}

/// A page is read by people who did not type its command.
pub(super) fn change(changes: &Changes, summary: &Summary) -> Table {
    let mut fields = Vec::new();
    for (source, file) in &changes.files {
        let label = match source {
            Source::Policy => "New managed settings",
            Source::User => "New user settings",
            _ => "New project settings",
        };
        fields.push((label.to_owned(), file.name.to_string()));
    }
    fields.extend(changes.mode.map(|mode| ("Mode".to_owned(), mode.to_string())));
    fields.extend(by_list("Adds to", &summary.new_rules));
    fields.extend(by_list("Drops from", &summary.dropped_rules));
    if !changes.removed.is_empty() {
        fields.push(("Takes out".to_owned(), changes.removed.join("\n")));
    }
    for hook in changes.added_hooks() {
        let tools = if hook.matcher.is_empty() { "every tool" } else { &hook.matcher };
        fields.push(("Adds the hook".to_owned(), format!("{}, on {tools}", hook.command)));
    }
    let fields = fields.iter().map(|(label, text)| (label.as_str(), text.as_str().into()));
    Table::fields("change", "The change", fields)
}

fn by_list(verb: &str, rules: &BTreeSet<(List, ArcStr)>) -> Vec<(String, String)> {
    let mut lists = BTreeMap::<List, Vec<&str>>::new();
    for (list, rule) in rules {
        lists.entry(*list).or_default().push(rule);
    }
    let lists = lists.into_iter();
    lists.map(|(list, rules)| (format!("{verb} {}", list.name()), rules.join(", "))).collect()
}
