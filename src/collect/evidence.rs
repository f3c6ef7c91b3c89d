//! Lays out a machine's evidence as its file system is laid out, with a manifest at the root.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::Scope;
use super::archive::{Archive, ArchiveFormat};
use super::collection::{Collection, listed};
use crate::analysis::replay::FinishedCall;
use crate::input::layout::{self, MANIFEST, Role};
use crate::input::{Hashed, Input, Manifest, PackedConfig, Problem, name_of};
use crate::path::home_at_end;
use crate::redact::redact;
use crate::scan::{self, Account, FileEnv, Needs, ScanSink};
use crate::settings::{self, Found};
use crate::source::{ManagedPolicy, hook_log};

/// A config folder goes here if a scan would not know it in its own place.
const OTHER_CONFIGS: &str = "whodenied-configs";
const REWRITTEN: &str =
    "it was rewritten or deleted while it was packed, as scans will say; collect again";

/// The members of the archive, by their names in it.
#[derive(Default)]
pub(crate) struct EvidencePack {
    manifest: Manifest,
    folders: BTreeSet<String>,
    /// What is kept of each settings file, and when that file was changed.
    pub settings: BTreeMap<String, (String, Option<Timestamp>)>,
    pub transcripts: BTreeMap<String, Member>,
    pub notes: BTreeMap<String, Member>,
    pub hook_logs: BTreeMap<String, Member>,
}

/// A file as it was when its digest was taken.
pub(crate) struct Member {
    path: PathBuf,
    /// If there is one, it is packed in place of the file.
    excerpt: Option<String>,
    size: u64,
    modified: Timestamp,
    digest: String,
}

impl Member {
    fn of(path: &Path) -> io::Result<Member> {
        let file = File::open(path)?;
        let about = file.metadata()?;
        let modified = about.modified()?.try_into().unwrap_or(Timestamp::UNIX_EPOCH);
        let (size, digest) = (about.len(), Hashed::new(sized(file, about.len())).finish()?);
        Ok(Member { path: path.to_owned(), excerpt: None, size, modified, digest })
    }

    fn with_excerpt(self, text: String) -> io::Result<Member> {
        let (size, digest) = (text.len() as u64, Hashed::new(text.as_bytes()).finish()?);
        Ok(Member { excerpt: Some(text), size, digest, ..self })
    }

    /// Returns whether what was packed still has the digest.
    fn pack(&self, name: &str, archive: &mut Archive) -> io::Result<bool> {
        if let Some(text) = &self.excerpt {
            return archive.add_text(name, text, self.modified).map(|()| true);
        }
        let mut bytes = match File::open(&self.path) {
            Ok(file) => Hashed::new(sized(file, self.size)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            Err(error) => {
                return Err(io::Error::other(format!("{}: {error}", self.path.display())));
            }
        };
        archive.add_file(name, self.size, self.modified, &mut bytes)?;
        Ok(bytes.finish()? == self.digest)
    }
}

/// The manifest goes before the files, and the client may be writing to them. So what a file gains
/// after its size was taken is left out, and what it loses is made up with blank lines.
fn sized(file: File, size: u64) -> impl Read {
    file.chain(io::repeat(b'\n')).take(size)
}

/// Loads the policy of each folder in which a call was made, so that the machines list them all.
struct EveryFolder;

impl ScanSink for EveryFolder {
    fn needs(&self) -> Needs {
        Needs { calls: true, settings: true, ..Needs::default() }
    }

    fn fork(&self) -> EveryFolder {
        EveryFolder
    }

    fn take_calls(&mut self, file: &FileEnv, calls: &[FinishedCall]) {
        for FinishedCall { call, .. } in calls {
            let moved_to = call.state.folder_moved_to(call.cwd.as_deref());
            for folder in moved_to.iter().chain(&call.state.project) {
                file.machine().policy(folder);
            }
        }
    }
}

impl EvidencePack {
    /// `problems` has those of finding the files, and gets those of opening them. Damage inside a
    /// file is packed with it, and named where the evidence is read.
    pub(crate) fn gather(
        collection: &Collection,
        problems: &mut Vec<Problem>,
    ) -> Result<EvidencePack> {
        let roots = collection.accounts.iter().map(|(_, account)| account.machine.root());
        let roots: BTreeSet<_> = roots.map(|root| root.map(|root| root.name("/"))).collect();
        ensure!(roots.len() == 1, "evidence is of one machine, but the PATHs lie on several");
        let machines = collection.scan(&collection.inputs, EveryFolder).0.machines;
        let mut evidence = EvidencePack::default();
        for (index, (origin, account)) in collection.accounts.iter().enumerate() {
            let path = account.machine.config_path().map(str::to_owned);
            let folder = folder_in_archive(account, path.as_deref(), index + 1);
            for input in collection.inputs_of(account) {
                let added = evidence.add_input(input, &account.config, &folder, &collection.scope);
                // The client deletes old transcripts while it runs.
                let error = added.err().filter(|error| error.kind() != io::ErrorKind::NotFound);
                problems.extend(error.map(|error| Problem::new(&input.name, error)));
            }
            let its_machines = machines.iter().filter(|machine| {
                machine.config().is_some_and(|config| config.name == account.config)
            });
            let scripts = its_machines.clone().chain([&account.machine]);
            let scripts = scripts.flat_map(|machine| machine.broken_scripts());
            // A path that holds a secret is masked in its hook, and would be looked up in vain.
            let scripts = scripts.filter(|(path, _)| redact(path) == **path);
            evidence.manifest.broken_scripts.extend(scripts);
            let projects: Vec<String> = its_machines
                .flat_map(|machine| machine.loaded_policies())
                .map(|policy| policy.folders.flavour.spell(&policy.folders.project))
                .collect();
            let survey = account.machine.survey(projects.iter().map(String::as_str));
            evidence.add_settings(survey.root, "", problems);
            evidence.add_settings(survey.config, &folder, problems);
            evidence.manifest.projects.extend(survey.projects);
            evidence.manifest.configs.push(PackedConfig { origin: origin.clone(), folder, path });
        }
        let mut policies = collection.accounts.iter().map(|(_, account)| &account.posture.policy);
        let times = evidence.settings.iter();
        let times = times.filter_map(|(name, (_, modified))| Some((name.clone(), (*modified)?)));
        evidence.manifest = Manifest {
            format: Manifest::FORMAT,
            time: collection.time,
            since: collection.scope.since,
            watched: collection.watched(),
            narrowing: collection.scope.narrowing.clone(),
            files: evidence.transcripts.len() + evidence.hook_logs.len(),
            managed: policies.any(|policy| *policy != ManagedPolicy::Unknown),
            settings: evidence.settings.keys().cloned().collect(),
            problems: listed(&*problems),
            modified: times.collect(),
            members: Some(evidence.digests()?),
            ..evidence.manifest
        };
        Ok(evidence)
    }

    fn add_input(
        &mut self,
        input: &Input,
        config: &str,
        folder: &str,
        scope: &Scope,
    ) -> io::Result<()> {
        let Some(path) = &input.path else { return Ok(()) };
        let packed = member_name(folder, &input.name[config.len()..]);
        if layout::place(&input.name).role == Role::HookLog {
            return self.add_hook_log(packed, path, scope);
        }
        self.transcripts.insert(packed, Member::of(path)?);
        if let Some((name, path)) = scan::subagent_notes(&input.name) {
            self.notes.insert(member_name(folder, &name[config.len()..]), Member::of(&path)?);
        }
        Ok(())
    }

    /// One log has the denials of all sessions, so a partial upload gets only a part of it.
    fn add_hook_log(&mut self, name: String, path: &Path, scope: &Scope) -> io::Result<()> {
        let log = Member::of(path)?;
        if !scope.narrowing.is_partial() {
            self.hook_logs.insert(name, log);
            return Ok(());
        }
        let (text, is_whole) = hook_log::excerpt(File::open(path)?, |denial| {
            scope.allows(denial.time, denial.session_id.as_deref())
        })?;
        self.hook_logs.insert(name, log.with_excerpt(text)?);
        if is_whole { Ok(()) } else { Err(io::Error::other("its damaged lines were left out")) }
    }

    fn add_settings(&mut self, found: Found, folder: &str, problems: &mut Vec<Problem>) {
        let folders = found.folders.iter().filter(|path| *path != "/");
        self.folders.extend(folders.map(|path| member_name(folder, path)));
        for (path, content) in found.files {
            let kept = match content {
                Ok(content) => settings::excerpt(&path, &content.bytes, redact)
                    .map(|text| (text, content.modified)),
                // A `.git` that cannot be read counts as none.
                Err(_) if path.ends_with("/.git") => None,
                Err(cause) => {
                    problems.push(Problem::new(&format!("/{}", member_name(folder, &path)), cause));
                    Some((settings::UNREADABLE.to_owned(), None))
                }
            };
            self.settings.extend(kept.map(|kept| (member_name(folder, &path), kept)));
        }
    }

    fn files(&self) -> impl Iterator<Item = (&String, &Member)> {
        self.notes.iter().chain(&self.hook_logs).chain(&self.transcripts)
    }

    fn digests(&self) -> io::Result<BTreeMap<String, String>> {
        let texts = self.settings.iter();
        let texts = texts.map(|(name, (text, _))| (name, Hashed::new(text.as_bytes()).finish()));
        let files = self.files().map(|(name, member)| (name, Ok(member.digest.clone())));
        texts.chain(files).map(|(name, digest)| Ok((name.clone(), digest?))).collect()
    }

    /// The manifest and the settings go first, so that what is left of a cut archive is explained.
    pub(crate) fn write(
        &self,
        packing: ArchiveFormat,
        out: &mut (dyn Write + Send),
        problems: &mut Vec<Problem>,
    ) -> io::Result<()> {
        let (mut archive, now) = (Archive::new(packing, out)?, self.manifest.time);
        let manifest = serde_json::to_string_pretty(&self.manifest)? + "\n";
        archive.add_text(MANIFEST, &manifest, now)?;
        for folder in &self.folders {
            archive.add_folder(folder, now)?;
        }
        for (name, (text, modified)) in &self.settings {
            archive.add_text(name, text, modified.unwrap_or(now))?;
        }
        for (name, member) in self.files() {
            if !member.pack(name, &mut archive)? {
                problems.push(Problem::new(&name_of(&member.path), REWRITTEN));
            }
        }
        archive.finish()
    }
}

/// A scan takes a backslash in a member's name for a slash, so the manifest has to.
fn member_name(folder: &str, path: &str) -> String {
    format!("{folder}{}", path.trim_start_matches('/')).replace('\\', "/")
}

/// `path` is where the config folder is on its machine.
fn folder_in_archive(account: &Account, path: Option<&str>, number: usize) -> String {
    let home = match path {
        Some(path) => {
            let in_place = format!("{}/", path.trim_start_matches('/'));
            if layout::home_of(&in_place).is_some_and(|home| !home.is_empty()) {
                return in_place;
            }
            String::new()
        }
        // Only the folder's name tells what `~` means in its rules.
        None => home_at_end(&account.config).unwrap_or_default(),
    };
    format!("{OTHER_CONFIGS}/{number}{home}/.claude/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_may_grow_while_it_is_packed_but_not_be_rewritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("s.jsonl");
        for (later, matches) in [("one\ntwo\n", true), ("two\n", false), ("", false)] {
            std::fs::write(&path, "one\n").unwrap();
            let member = Member::of(&path).unwrap();
            std::fs::write(&path, later).unwrap();
            let mut out = Vec::new();
            let mut archive = Archive::new(ArchiveFormat::TarGzip, &mut out).unwrap();
            assert_eq!(member.pack("s.jsonl", &mut archive).unwrap(), matches, "{later}");
        }
    }
}
