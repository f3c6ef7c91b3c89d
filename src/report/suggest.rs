//! The allow rules that would have let unanswered calls run.

use std::collections::BTreeSet;

use super::blockers::CALLS;
use super::{Cell, Column, Layout, Report, Table, View, plural};
use crate::analysis::suggest::{self, went_unanswered};

pub fn suggest(view: &View) -> Report {
    // A refusal that the options leave out still forbids a rule.
    let denials = view
        .scan
        .denials
        .iter()
        .chain(view.others.iter().filter(|denial| !went_unanswered(denial)));
    let found = suggest::suggest(denials.map(|denial| (denial, view.scan.machine_of(denial))));

    let (rule, example) =
        (Column::elastic("rule", "Allow rule"), Column::elastic("example", "For example"));
    let mut rules = Table::new("rules", "", [CALLS, rule, example]);
    rules.rows.extend(
        found
            .rules
            .iter()
            .map(|it| vec![Cell::count(it.calls), Cell::text(&it.rule), Cell::text(&it.example)]),
    );

    let mut settings = Table::new(
        "settings",
        "To paste into .claude/settings.json",
        [Column::fixed("settings", "")],
    );
    settings.layout = Layout::Verbatim;
    if !found.rules.is_empty() {
        let allow: Vec<_> = found.rules.iter().map(|it| &it.rule).collect();
        settings.rows.push(vec![Cell::text(format!(
            "{:#}",
            serde_json::json!({ "permissions": { "allow": allow } })
        ))]);
    }

    let (why, remedy) = (Column::fixed("why", "Why"), Column::elastic("remedy", "What would help"));
    let mut others = Table {
        layout: Layout::Fields,
        ..Table::new("others", "Where no allow rule is proposed", [why, remedy])
    };
    let mut flat = Table::new("suggestions", "", [rule, CALLS, example, why, remedy]);
    flat.rows.extend(found.rules.iter().map(|it| {
        vec![
            Cell::text(&it.rule),
            Cell::count(it.calls),
            Cell::text(&it.example),
            Cell::Empty,
            Cell::Empty,
        ]
    }));
    for it in &found.others {
        let (remedy, example) =
            (view.masked(&it.remedy), it.example.lines().next().unwrap_or_default());
        let example = &example[..example.floor_char_boundary(120)];
        others.rows.push(vec![
            Cell::text(plural(it.calls, "call")),
            Cell::text(format!("{}: {example}\n{remedy}", it.why)),
        ]);
        flat.rows.push(vec![
            Cell::Empty,
            Cell::count(it.calls),
            Cell::text(&it.example),
            Cell::text(it.why),
            Cell::text(remedy.as_ref()),
        ]);
    }

    let unanswered = || view.scan.denials.iter().filter(|denial| went_unanswered(denial));
    let waiting = unanswered().count();
    let headline = match waiting {
        0 => "No call waited for approval".to_owned(),
        _ => {
            let cleared = waiting - found.others.iter().map(|it| it.calls).sum::<usize>();
            format!(
                "{} would clear {cleared} of {} that nobody could approve",
                plural(found.rules.len(), "allow rule"),
                plural(waiting, "call")
            )
        }
    };
    if view.for_machines {
        others = Table {
            key: others.key,
            rows: flat.rows[found.rules.len()..].to_vec(),
            ..flat.clone()
        };
    }
    let projects: BTreeSet<_> =
        unanswered().map(|denial| (&denial.origin, &denial.project)).collect();
    if projects.len() > 1 {
        settings.notes.push(format!(
            "These come from {} projects; --project gives those of one.",
            projects.len()
        ));
    }
    let tables =
        [rules, settings, others].into_iter().filter(|table| !table.rows.is_empty()).collect();
    Report {
        headline: headline + &view.extent(),
        notes: view.left_out().into_iter().collect(),
        tables,
        flat,
        overview: None,
    }
}
