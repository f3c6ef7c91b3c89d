//! Gathers denials by what a reader would change.

use std::cmp::Reverse;
use std::hash::Hash;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;

use super::view::{self, View, plural};
use super::{Cell, Table};
use crate::classify;
use crate::denial::{Aftermath, Attribution, Blocker, Cause, Denial, SAFETY_CATEGORIES};
use crate::effect;
use crate::path::Url;
use crate::settings::POLICY;
use crate::tool::{Tool, ToolKind};

/// Never empty, and in order of time.
pub struct Group<'a, K> {
    pub key: K,
    pub denials: Vec<&'a Denial>,
}

/// The largest group first.
pub fn group<'a, K: Hash + Ord>(
    keyed: impl IntoIterator<Item = (K, &'a Denial)>,
) -> Vec<Group<'a, K>> {
    let mut groups: HashMap<K, Vec<&Denial>> = HashMap::default();
    for (key, denial) in keyed {
        groups.entry(key).or_default().push(denial);
    }
    let mut groups: Vec<_> =
        groups.into_iter().map(|(key, denials)| Group { key, denials }).collect();
    groups.sort_unstable_by(|one, other| {
        (Reverse(one.denials.len()), &one.key).cmp(&(Reverse(other.denials.len()), &other.key))
    });
    groups
}

impl<K> Group<'_, K> {
    pub fn calls(&self) -> Cell {
        Cell::count(self.denials.len())
    }

    pub fn sessions(&self) -> Cell {
        Cell::count(view::sessions(self.denials.iter().copied()))
    }

    pub fn latest(&self) -> &Denial {
        self.denials.iter().rfind(|denial| denial.time.is_some()).unwrap_or(&self.denials[0])
    }

    pub fn last(&self, cell: fn(Timestamp) -> Cell) -> Cell {
        self.latest().time.map_or(Cell::Empty, cell)
    }

    pub fn bar(&self, most: usize) -> Cell {
        Cell::Bar { value: self.denials.len() as u64, most: most as u64 }
    }

    pub fn with(&self, aftermath: Aftermath) -> usize {
        self.denials.iter().filter(|denial| denial.aftermath == Some(aftermath)).count()
    }

    pub fn uncertain(&self) -> usize {
        self.denials.iter().filter(|denial| is_uncertain(denial)).count()
    }

    pub fn is_uncertain(&self) -> bool {
        self.uncertain() > 0
    }

    /// The most telling thing that followed.
    pub fn then(&self) -> Cell {
        let counts = [Aftermath::Workaround, Aftermath::LaterAllowed, Aftermath::Retried]
            .map(|it| self.with(it));
        match counts {
            [0, 0, 0] => Cell::Empty,
            [0, 0, retried] => Cell::text(format!("{retried} retried")),
            [0, allowed, _] => Cell::text(format!("{allowed} ran later")),
            [workarounds, ..] => Cell::text(plural(workarounds, "workaround")),
        }
    }
}

impl View<'_> {
    /// Fills the table with the first rows, and says how many more there are.
    pub fn fill<T>(
        &self,
        mut table: Table,
        items: &[T],
        row: impl FnMut(&T) -> Vec<Cell>,
    ) -> Table {
        table.rows = items.iter().take(self.top).map(row).collect();
        if let Some(more @ 1..) = items.len().checked_sub(self.top) {
            table.notes.push(format!("and {} (--top 0 shows all)", plural(more, "more row")));
        }
        table
    }

    /// As `fill`, and each row is linked to the denials of its group.
    pub fn fill_groups<K>(
        &self,
        table: Table,
        groups: &[Group<K>],
        row: impl FnMut(&Group<K>) -> Vec<Cell>,
    ) -> Table {
        let mut table = self.fill(table, groups, row);
        self.link(&mut table, groups.iter().map(|group| group.denials.iter().copied()));
        table
    }

    /// Records which denials each row counts. Programs get the ids from `list`.
    pub fn link<'d>(
        &self,
        table: &mut Table,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = &'d Denial>>,
    ) {
        if !self.for_machines {
            let shown = rows.into_iter().take(table.rows.len());
            table.row_denials =
                shown.map(|row| row.into_iter().map(|it| it.id.clone()).collect()).collect();
        }
    }
}

/// The call as one cell: its subject, or else what little is known.
pub fn call_cell(denial: &Denial) -> Cell {
    match (&denial.tool, &denial.subject) {
        (Some(tool), Some(path)) if Tool::named(tool).takes_path() && !path.starts_with('{') => {
            Cell::Path(path.clone())
        }
        (tool, subject) => Cell::maybe(
            subject
                .clone()
                .or(tool.clone())
                .or(denial.hook_event.as_ref().map(|event| arcstr::format!("({event})"))),
        ),
    }
}

/// Relative to the denial's project, if it lies there.
pub fn in_project<'a>(denial: &Denial, path: &'a str) -> &'a str {
    denial
        .project
        .as_ref()
        .and_then(|project| path.strip_prefix(project.as_str())?.strip_prefix(['/', '\\']))
        .unwrap_or(path)
}

/// The tool with the command's name, the folder or the host: `git push`, `Write src/`.
pub fn action(denial: &Denial) -> ArcStr {
    let (Some(tool), subject) =
        (&denial.tool, denial.subject.as_deref().filter(|subject| !subject.starts_with("{\"")))
    else {
        return denial.hook_event.clone().unwrap_or(arcstr::literal!("unknown call"));
    };
    match subject {
        Some(command) if Tool::named(tool).is_shell() => {
            let part = denial.message.as_deref().and_then(classify::part_needing_approval);
            let part = part.map(|parts| parts.split(", ").next().unwrap_or(parts));
            effect::command_name(tool, part.unwrap_or(command))
                .map_or_else(|| tool.clone(), Into::into)
        }
        Some(path) if Tool::named(tool).takes_path() => {
            let path = in_project(denial, path);
            arcstr::format!("{tool} {}", path.rfind(['/', '\\']).map_or("./", |end| &path[..=end]))
        }
        Some(url) if Tool::named(tool).kind == ToolKind::Fetch => match Url::parse(url) {
            Some(url) => arcstr::format!("{tool} {}", url.host),
            None => tool.clone(),
        },
        Some(name) if matches!(Tool::named(tool).kind, ToolKind::Agent | ToolKind::Skill) => {
            arcstr::format!("{tool} {name}")
        }
        _ => tool.clone(),
    }
}

pub fn is_uncertain(denial: &Denial) -> bool {
    [denial.rule_basis, denial.hook_basis].contains(&Some(Attribution::Uncertain))
}

/// Explains the `?` that marks some of these denials.
pub fn uncertainty_notes<'a>(denials: impl Iterator<Item = &'a Denial> + Clone) -> Vec<String> {
    let uncertain = Some(Attribution::Uncertain);
    let mut notes = Vec::new();
    if denials.clone().any(|denial| denial.rule_basis == uncertain) {
        notes.push("? The rule is uncertain: several match, or some settings were not available.");
    }
    if denials.clone().any(|denial| denial.hook_basis == uncertain) {
        notes.push("? The hook is uncertain: another could have run. show lists those known.");
    }
    notes.into_iter().map(str::to_owned).collect()
}

/// `project` for `projectSettings`.
pub fn source_label(source: &str) -> &str {
    if source == POLICY { "managed" } else { source.strip_suffix("Settings").unwrap_or(source) }
}

/// The `[Label]` that auto mode's classifier gave.
pub fn classifier_label(denial: &Denial) -> Option<ArcStr> {
    let label = denial.reason.as_ref().and_then(|reason| reason.strip_prefix('[')?.split_once(']'));
    let category =
        || denial.category.clone().filter(|name| !SAFETY_CATEGORIES.contains(&name.as_str()));
    label.map(|(label, _)| label.into()).or_else(category)
}

/// What to change, if it is known, or else the action; and a word on where it comes from or why.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic {
    pub label: ArcStr,
    pub detail: Option<ArcStr>,
}

fn topic(denial: &Denial) -> Topic {
    let cause = || denial.cause.map(|cause| cause.name().into());
    let (label, detail) = match denial.blocker {
        Blocker::DenyRule => (
            denial.rule.clone(),
            denial.rule_source.as_deref().map(|source| source_label(source).into()),
        ),
        Blocker::Hook | Blocker::HookReview if denial.cause == Some(Cause::BrokenHook) => {
            (denial.hook.clone(), Some("(broken)".into()))
        }
        Blocker::Hook | Blocker::HookReview => (denial.hook.clone(), denial.hook_event.clone()),
        Blocker::AutoModeBlock => (classifier_label(denial), None),
        _ => (denial.rule.clone().or(denial.hook.clone()), cause()),
    };
    let is_named_column = matches!(
        denial.blocker,
        Blocker::DenyRule | Blocker::Hook | Blocker::HookReview | Blocker::AutoModeBlock
    );
    let fallback =
        || if is_named_column { arcstr::format!("({})", action(denial)) } else { action(denial) };
    Topic { label: label.unwrap_or_else(fallback), detail }
}

pub fn by_topic<'a>(denials: &[&'a Denial]) -> Vec<Group<'a, Topic>> {
    group(
        denials
            .par_iter()
            .with_min_len(16)
            .map(|&denial| (topic(denial), denial))
            .collect::<Vec<_>>(),
    )
}
