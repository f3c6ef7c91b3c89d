//! Gathers denials into groups, and tells their kinds apart.

use std::cmp::Reverse;
use std::hash::Hash;

use arcstr::ArcStr;
use foldhash::HashMap;

use crate::denial::{Aftermath, Attribution, Denial};
use crate::settings::POLICY;
use crate::sorting::Sorting;

/// The denials are in order of time. `group` makes no empty one.
pub(crate) struct Group<'a, K> {
    pub key: K,
    pub denials: Vec<&'a Denial>,
}

/// Returns the largest group first.
pub(crate) fn group<'a, K: Hash + Ord>(
    keyed: impl IntoIterator<Item = (K, &'a Denial)>,
) -> Vec<Group<'a, K>> {
    let mut groups: HashMap<K, Vec<&Denial>> = HashMap::default();
    for (key, denial) in keyed {
        groups.entry(key).or_default().push(denial);
    }
    let mut groups: Vec<_> =
        groups.into_iter().map(|(key, denials)| Group { key, denials }).collect();
    groups.order_by(|one, other| {
        (Reverse(one.denials.len()), &one.key).cmp(&(Reverse(other.denials.len()), &other.key))
    });
    groups
}

impl<'a, K> Group<'a, K> {
    pub(crate) fn latest(&self) -> &'a Denial {
        self.denials.iter().rfind(|denial| denial.time.is_some()).unwrap_or(&self.denials[0])
    }
}

pub(crate) fn ids(denials: &[&Denial]) -> Vec<ArcStr> {
    denials.iter().map(|denial| denial.id.clone()).collect()
}

pub(crate) fn is_workaround(denial: &Denial) -> bool {
    denial.aftermath == Some(Aftermath::Workaround)
}

/// Whether the agent tried another route, and that was refused too.
pub(crate) fn is_attempt(denial: &Denial) -> bool {
    denial.aftermath == Some(Aftermath::Retried) && denial.aftermath_how.is_some()
}

pub(crate) fn is_uncertain(denial: &Denial) -> bool {
    [denial.rule_basis, denial.hook_basis].contains(&Some(Attribution::Uncertain))
}

/// Which of the names in some denials are not certain.
#[derive(Default, Clone, Copy)]
pub(crate) struct Uncertainty {
    rule: bool,
    hook: bool,
}

impl Uncertainty {
    pub(crate) fn of(denial: &Denial) -> Uncertainty {
        let uncertain = Some(Attribution::Uncertain);
        Uncertainty { rule: denial.rule_basis == uncertain, hook: denial.hook_basis == uncertain }
    }

    pub(crate) fn or(self, other: Uncertainty) -> Uncertainty {
        Uncertainty { rule: self.rule || other.rule, hook: self.hook || other.hook }
    }

    /// Explains the `?` that marks some of these rows.
    pub(crate) fn notes(rows: impl Iterator<Item = Uncertainty>) -> impl Iterator<Item = String> {
        let Uncertainty { rule, hook } = rows.fold(Uncertainty::default(), Uncertainty::or);
        let notes = [
            (rule, "? The rule is uncertain: several match, or some settings were not available."),
            (hook, "? The hook is uncertain: another could have run. show lists those known."),
        ];
        notes.into_iter().filter(|&(applies, _)| applies).map(|(_, note)| note.to_owned())
    }
}

/// Returns `project` for `projectSettings`.
pub(crate) fn source_label(source: &str) -> &str {
    if source == POLICY { "managed" } else { source.strip_suffix("Settings").unwrap_or(source) }
}
