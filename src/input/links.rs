//! The links inside an archive. None can be followed, so each that may stand for evidence has to
//! lead to something that was read.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::layout::{self, Role};
use super::{Homes, Problem, names};

#[derive(Default)]
pub struct Links {
    /// Each link's name, and its target's unless that lies outside the archive.
    links: Vec<(String, Option<String>)>,
    /// The hashes of the names of all members and their folders.
    present: HashSet<u64>,
}

/// What the links of an archive come to.
#[derive(Default)]
pub struct Reached {
    /// The index of a file that is not read under its own name, and the name that a link gives it.
    pub renamed: Vec<(usize, String)>,
    pub problems: Vec<Problem>,
}

/// Whether a link that leads nowhere may have stood for a file or folder with denials in it.
pub(super) fn may_hold_denials(link: &str) -> bool {
    match layout::place(&layout::probe(link)).role {
        Role::Transcript | Role::LikelyTranscript | Role::HookLog => true,
        Role::Other => !names::is_source_or_notes(link),
        Role::Settings | Role::Meta | Role::Private => false,
    }
}

impl Links {
    pub fn note_member(&mut self, mut name: &str) {
        while self.present.insert(xxh3_64(name.as_bytes()))
            && let Some((folder, _)) = name.rsplit_once('/')
        {
            name = folder;
        }
    }

    pub fn add(&mut self, name: String, target: Option<String>) {
        self.links.push((name, target));
    }

    /// `read` names the members that were opened and are of a known kind.
    pub fn resolve<'a>(&self, read: impl Iterator<Item = &'a str>, homes: &Homes) -> Reached {
        let mut reached = Reached::default();
        if self.links.is_empty() {
            return reached;
        }
        let mut read: Vec<(&str, usize)> = read.zip(0..).collect();
        read.sort_unstable();
        let mut visited = HashSet::default();
        for (link, target) in &self.links {
            let probe = layout::probe(link);
            if homes.hides(&probe) || !may_hold_denials(link) {
                log::debug!("{link}: skipped: it is a link, in a place that is not read");
                continue;
            }
            let target = target.as_deref().map(|target| target.trim_end_matches('/'));
            let mut is_read = false;
            if let Some(target) = target {
                let members = at_or_below(&read, target);
                // A plain member elsewhere was looked at, and may just have been of no known kind.
                is_read = members.iter().any(|members| !members.is_empty())
                    || (layout::place(&probe).role == Role::Other
                        && self.present.contains(&xxh3_64(target.as_bytes()))
                        && !homes.hides(target));
                if visited.insert(target) {
                    let hidden =
                        members.into_iter().flatten().filter(|(name, _)| homes.hides(name));
                    reached.renamed.extend(
                        hidden.map(|(name, index)| {
                            (*index, format!("{link}{}", &name[target.len()..]))
                        }),
                    );
                }
            }
            if is_read {
                log::debug!("{link}: skipped: it is a link to what was read already");
            } else {
                let cause = "it is a link, and what it leads to is not in the archive or was not \
                             read; pack it with `tar -h --hard-dereference`";
                reached.problems.push(Problem::new(link, cause));
            }
        }
        reached
    }
}

/// The sorted names that are `target` itself, lie in it as a folder, and lie in it as an archive.
fn at_or_below<'a, 'n>(
    sorted: &'a [(&'n str, usize)],
    target: &str,
) -> [&'a [(&'n str, usize)]; 3] {
    ["", "/", "!/"].map(|joint| {
        let start = format!("{target}{joint}");
        let rest = &sorted[sorted.partition_point(|(name, _)| **name < *start)..];
        let fits =
            |name: &str| if joint.is_empty() { name == start } else { name.starts_with(&start) };
        &rest[..rest.partition_point(|(name, _)| fits(name))]
    })
}
