//! Which repository a folder belongs to, by its `.git` link or by where tools put worktrees.

use std::ops::Range;

use super::lookup::SettingsPath;
use crate::path::{Flavour, normalise};

/// A repository's working tree. Both paths are normalised.
pub(crate) struct Checkout {
    pub top: String,
    /// The top of the main checkout, which for a worktree is another folder.
    pub main: String,
}

/// Finds the checkout that holds a normalised folder. `locate` finds a path on the machine.
pub(crate) fn checkout(
    folder: &str,
    locate: impl Fn(&str) -> Option<SettingsPath>,
) -> Option<Checkout> {
    let by_layout = worktree_part(folder).map(|part| Checkout {
        top: folder[..part.end].to_owned(),
        main: folder[..part.start].to_owned(),
    });
    let upwards = std::iter::successors(Some(folder), |folder| Some(folder.rsplit_once('/')?.0));
    // A worktree that was removed has no `.git`, and the next one above it is not its own.
    let highest = by_layout.as_ref().map_or(0, |checkout| checkout.top.len());
    let by_marker = upwards.take_while(|top| top.len() >= highest).find_map(|top| {
        let marker = locate(&format!("{top}/.git"))?;
        let main = if marker.is_folder() {
            None
        } else {
            main_checkout(top, &String::from_utf8_lossy(&marker.read().ok()?.bytes))
        };
        Some(Checkout { top: top.to_owned(), main: main.unwrap_or_else(|| top.to_owned()) })
    });
    by_marker.or(by_layout)
}

/// Reads `gitdir: MAIN/.git/worktrees/NAME`. A submodule's link has no such ending.
fn main_checkout(top: &str, link: &str) -> Option<String> {
    let target = link.strip_prefix("gitdir: ")?.trim_end();
    let is_absolute = target.starts_with('/') || Flavour::of(target) == Flavour::Windows;
    let target =
        normalise(&if is_absolute { target.to_owned() } else { format!("{top}/{target}") });
    let repository = target.rsplit_once('/')?.0.strip_suffix("/worktrees")?;
    let checkout = ["/.git", "/.bare"].iter().find_map(|name| repository.strip_suffix(name));
    Some(checkout.unwrap_or(repository).to_owned())
}

/// Returns the top of the worktree that a folder lies in, if its path shows one.
pub(crate) fn worktree_top(folder: &str) -> Option<&str> {
    Some(&folder[..worktree_part(folder)?.end])
}

/// Returns the bytes of a path that set a worktree apart from the others of its repository.
fn worktree_part(folder: &str) -> Option<Range<usize>> {
    let mut parts: Vec<(&str, Range<usize>)> = Vec::new();
    for name in folder.split(['/', '\\']) {
        let start = parts.last().map_or(0, |(_, span)| span.end + 1);
        parts.push((name, start..start + name.len()));
    }
    let ends = Vec::from_iter(parts.iter().map(|(_, span)| span.end));
    (1..parts.len()).find_map(|at| match (parts[at - 1].0, parts[at].0) {
        (".claude", "worktrees") => Some(ends[at.checked_sub(2)?]..*ends.get(at + 1)?),
        // These hold a folder for each repository, which holds its worktrees.
        (_, ".claude-worktrees") | (".cursor", "worktrees") | ("conductor", "workspaces") => {
            Some(*ends.get(at + 1)?..*ends.get(at + 2)?)
        }
        (_, ".worktrees") if at >= 2 && matches!(parts[at - 2].0, "home" | "Users") => {
            Some(*ends.get(at + 1)?..*ends.get(at + 2)?)
        }
        (_, ".worktrees" | ".trees" | ".conductor") => Some(ends[at - 1]..*ends.get(at + 1)?),
        (_, name) => {
            let suffixes = [".worktrees", "-worktrees", "__worktrees"];
            let repository = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix))?;
            Some(parts[at].1.start + repository.len()..*ends.get(at + 1)?)
        }
    })
}
