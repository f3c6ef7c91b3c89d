//! The links inside an archive. None can be followed, so each that may stand for denials has to
//! lead to something that was read.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::layout::{self, Role};
use super::{Homes, Problem, file_types};

const NOT_REACHED: &str = "it is a link, and what it leads to is not in the archive or is not read \
                           there; pack it with `tar -h --hard-dereference`";

#[derive(Default)]
pub(crate) struct Links {
    /// Each link's name, and its target's unless that lies outside the archive.
    links: Vec<(String, Option<String>)>,
    members: NameTree,
}

/// Whether a link that leads nowhere may have stood for a file or folder with denials in it.
pub(super) fn may_hold_denials(link: &str) -> bool {
    match layout::place(&layout::probe(link)).role {
        Role::Transcript | Role::LikelyTranscript | Role::HookLog | Role::Manifest => true,
        Role::Other => !file_types::is_source_or_notes(link),
        Role::Settings | Role::Meta | Role::Private => false,
    }
}

impl Links {
    pub(crate) fn note_member(&mut self, name: &str) {
        self.members.insert(name);
    }

    pub(crate) fn add(&mut self, name: String, target: Option<String>) {
        self.links.push((name, target));
    }

    /// The links that may have lost something. `read` names the members of a known kind.
    pub(crate) fn problems<'a>(
        &self,
        read: impl Iterator<Item = &'a str>,
        homes: &Homes,
    ) -> Vec<Problem> {
        if self.links.is_empty() {
            return Vec::new();
        }
        let mut read_names = NameTree::default();
        read.filter(|name| !homes.hides(name)).for_each(|name| read_names.insert(name));
        let mut problems = Vec::new();
        for (link, target) in &self.links {
            let probe = layout::probe(link);
            // Outside the client's folders, a target of no known kind is no loss.
            let is_plain = layout::place(&probe).role == Role::Other;
            let was_read = target.as_deref().is_some_and(|target| {
                read_names.contains(target)
                    || (is_plain && self.members.contains(target) && !homes.hides(target))
            });
            if homes.hides(&probe) || !may_hold_denials(link) {
                log::debug!("{link}: skipped: it is a link, in a place that is not read");
            } else if was_read {
                log::debug!("{link}: skipped: it is a link to what is read anyway");
            } else {
                problems.push(Problem::new(link, NOT_REACHED));
            }
        }
        problems
    }
}

/// A set of names with the folders and archives around them. Only their hashes are kept.
#[derive(Default)]
pub(super) struct NameTree(HashSet<u64>);

impl NameTree {
    fn hash(name: &str) -> u64 {
        xxh3_64(name.trim_end_matches(['/', '!']).as_bytes())
    }

    pub(super) fn insert(&mut self, mut name: &str) {
        while self.0.insert(NameTree::hash(name))
            && let Some((folder, _)) = name.rsplit_once('/')
        {
            name = folder;
        }
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.0.contains(&NameTree::hash(name))
    }
}
