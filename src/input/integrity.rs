//! Holds the members of evidence against the digests in its manifest.
//!
//! `collect` packs the manifest first, so each member is hashed as it is read, and no other archive
//! pays for that. Say that somebody repacks `pc7.tgz` with the manifest last. The members before it
//! have passed unhashed, so the archive is read once more. A pipe cannot be, so all its members are
//! hashed. Evidence that lies unpacked is checked when it is found, whichever of its files are read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::layout::{self, MANIFEST, Role};
use super::links::NameTree;
use super::{Homes, Input, Manifest, Peeked, Problem, Visitor, name_of, unpack};

/// So many faults of one upload are named, and the others counted.
const NAMED_FAULTS: usize = 20;
const MISSING: &str = "it is missing from the evidence, whose manifest lists it";
const CHANGED: &str = "it has changed since it was collected: its SHA-256 is not the manifest's";
const ADDED: &str = "it was added to the evidence, whose manifest does not list it";

/// A reader that takes the SHA-256 of what passes.
pub(crate) struct Hashed<R> {
    reader: R,
    hash: Sha256,
}

impl<R: Read> Hashed<R> {
    pub(crate) fn new(reader: R) -> Hashed<R> {
        Hashed { reader, hash: Sha256::new() }
    }

    /// Reads the rest, and returns the digest as `sha256sum` prints it.
    pub(crate) fn finish(mut self) -> io::Result<String> {
        io::copy(&mut self, &mut io::sink())?;
        Ok(self.hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(out)?;
        self.hash.update(&out[..count]);
        Ok(count)
    }
}

/// Each member's name and digest. A link has none, nor has a file that cannot be read. An archive
/// may hold one name twice.
type Members = BTreeSet<(String, Option<String>)>;

/// The check of one input, which may hold any number of uploads.
#[derive(Default)]
pub(crate) struct Integrity {
    /// By the name of their folder. Archives that are joined with `cat` share one.
    manifests: BTreeMap<String, Vec<Arc<Manifest>>>,
    members: Members,
    /// The folders of the members that passed unhashed.
    unhashed: NameTree,
    /// It is decided at the first member, since most inputs are no archives.
    is_hashing: Option<bool>,
}

impl Integrity {
    pub(crate) fn is_hashing(&mut self, input: &Input) -> bool {
        *self.is_hashing.get_or_insert_with(|| !input.path.as_deref().is_some_and(Path::is_file))
    }

    pub(crate) fn add_manifest(&mut self, top: &str, manifest: Arc<Manifest>) {
        self.manifests.entry(top.to_owned()).or_default().push(manifest);
        self.is_hashing = Some(true);
    }

    pub(crate) fn add_member(&mut self, name: &str, digest: Option<String>) {
        self.members.insert((name.to_owned(), digest));
    }

    pub(crate) fn add_unhashed(&mut self, name: &str) {
        if layout::split(name).1 != MANIFEST {
            self.unhashed.insert(layout::split(name).0.trim_end_matches('/'));
        }
    }

    pub(crate) fn problems(mut self, input: &Input, homes: &Homes) -> Vec<Problem> {
        self.manifests.retain(|top, _| !homes.hides(&format!("{top}{MANIFEST}")));
        if self.manifests.keys().any(|top| self.unhashed.contains(top)) {
            unpack(input, &mut self);
        }
        let mut problems = Vec::new();
        for (top, manifests) in &self.manifests {
            let below = self.members.range((top.clone(), None)..);
            let below = below.take_while(|(name, _)| name.starts_with(top));
            let own = below.filter(|(name, _)| self.top_of(name) == Some(top));
            problems.extend(compare(top, manifests, own));
        }
        problems
    }

    /// Returns the innermost folder around a member that has a manifest.
    fn top_of<'n>(&self, name: &'n str) -> Option<&'n str> {
        let mut folders = name.rmatch_indices('/').map(|(at, _)| &name[..=at]);
        folders.find(|folder| self.manifests.contains_key(*folder))
    }
}

/// The second reading only hashes. What else is wrong with the archive was named on the first.
impl Visitor for Integrity {
    fn wants(&mut self, _: &str) -> bool {
        true
    }

    fn integrity(&mut self) -> Option<&mut Integrity> {
        Some(self)
    }

    fn visit(&mut self, _: &str, _: Peeked<&mut dyn Read>, _: Option<&File>) -> io::Result<()> {
        Ok(())
    }
}

/// Checks the evidence that is unpacked in the folder `top`. The files right beside its manifest
/// are not held against it, as the archive itself or a report may lie there.
pub(super) fn check_folder(top: &str, manifest: Manifest) -> Vec<Problem> {
    let entries = WalkDir::new(top).into_iter().filter_entry(|entry| !is_other_evidence(entry));
    let files = entries.flatten().filter(|entry| !entry.file_type().is_dir());
    let files = Vec::from_iter(files).into_par_iter().filter_map(|file| {
        let name = name_of(file.path());
        let is_listed = manifest.lists(name.strip_prefix(top)?);
        let is_hashed = is_listed && file.file_type().is_file();
        let digest = if is_hashed { digest_of(file.path()).ok() } else { None };
        (is_listed || file.depth() > 1).then_some((name, digest))
    });
    let members: Members = files.collect();
    compare(top, &[Arc::new(manifest)], members.iter())
}

fn is_other_evidence(entry: &DirEntry) -> bool {
    entry.depth() > 0 && entry.file_type().is_dir() && entry.path().join(MANIFEST).exists()
}

fn digest_of(path: &Path) -> io::Result<String> {
    Hashed::new(File::open(path)?).finish()
}

/// Every member's name starts with `top`.
fn compare<'m>(
    top: &str,
    manifests: &[Arc<Manifest>],
    members: impl Iterator<Item = &'m (String, Option<String>)>,
) -> Vec<Problem> {
    // A manifest of format 2 has no digests, and only counts its transcripts.
    let digests: Option<Vec<_>> = manifests.iter().map(|one| one.members.as_ref()).collect();
    let (mut faults, mut found) = (BTreeSet::new(), BTreeSet::new());
    for (name, digest) in members {
        let path = &name[top.len()..];
        let is_listed = manifests.iter().any(|manifest| manifest.lists(path));
        if !is_listed && is_no_member(path) {
            continue;
        }
        found.insert(path);
        let Some(digests) = &digests else { continue };
        if !is_listed {
            faults.insert((path, ADDED));
        } else if digest.is_none() || digests.iter().all(|all| all.get(path) != digest.as_ref()) {
            faults.insert((path, CHANGED));
        }
    }
    let listed = manifests.iter().flat_map(|manifest| manifest.listed());
    faults.extend(listed.filter(|path| !found.contains(path)).map(|path| (path, MISSING)));

    let named = faults.iter().take(NAMED_FAULTS);
    let mut problems =
        Vec::from_iter(named.map(|(path, fault)| Problem::new(&format!("{top}{path}"), fault)));
    let name = format!("{top}{MANIFEST}");
    if faults.len() > NAMED_FAULTS {
        let others = faults.len() - NAMED_FAULTS;
        problems.push(Problem::new(&name, format!("more members differ from it: {others}")));
    }
    for manifest in manifests.iter().filter(|manifest| manifest.members.is_none()) {
        let logs = found.iter().filter(|path| !manifest.lists(path));
        let count = logs.filter(|path| layout::place(path).role != Role::Meta).count();
        if count < manifest.files {
            let packed = manifest.files;
            let cause = format!("only {count} of its {packed} transcripts and hook logs are there");
            problems.push(Problem::new(&name, cause));
        }
    }
    problems
}

/// Whether a file is the manifest, lies in an archive that is a member, or is one that Finder or
/// Explorer leaves in a folder.
fn is_no_member(path: &str) -> bool {
    let file = layout::split(path).1;
    path == MANIFEST
        || path.contains("!/")
        || layout::is_resource_fork(path)
        || matches!(file, ".DS_Store" | "Thumbs.db" | "desktop.ini")
}
