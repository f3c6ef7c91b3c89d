//! Lays out a machine's evidence as its file system is laid out, with a manifest at the root.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::archive::{Archive, ArchiveFormat};
use super::collection::{Collection, listed};
use crate::analysis::replay::FinishedCall;
use crate::input::layout::{self, MANIFEST, Role};
use crate::input::{Input, Manifest, PackedConfig, Problem};
use crate::path::home_at_end;
use crate::redact::redact;
use crate::scan::{self, Account, FileEnv, Needs, ScanSink};
use crate::settings::{self, Found};
use crate::source::ManagedPolicy;

/// A config folder goes here if a scan would not know it in its own place.
const OTHER_CONFIGS: &str = "whodenied-configs";

/// The members of the archive, by their names in it.
#[derive(Default)]
pub(crate) struct EvidencePack {
    manifest: Manifest,
    folders: BTreeSet<String>,
    /// What is kept of each settings file, and when that file was changed.
    pub settings: BTreeMap<String, (String, Option<Timestamp>)>,
    pub transcripts: BTreeMap<String, PathBuf>,
    pub notes: BTreeMap<String, PathBuf>,
    pub hook_logs: BTreeMap<String, PathBuf>,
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
        let machines = collection.scan(&collection.inputs, EveryFolder).machines;
        let mut evidence = EvidencePack::default();
        for (index, (origin, account)) in collection.accounts.iter().enumerate() {
            let path = account.machine.config_path().map(str::to_owned);
            let folder = folder_in_archive(account, path.as_deref(), index + 1);
            for input in collection.inputs_of(account) {
                evidence.add_input(input, &account.config, &folder, problems);
            }
            let its_machines = machines.iter().filter(|machine| {
                machine.config().is_some_and(|config| config.name == account.config)
            });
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
        evidence.manifest = Manifest {
            format: Manifest::FORMAT,
            time: collection.time,
            since: collection.since,
            files: evidence.transcripts.len() + evidence.hook_logs.len(),
            managed: policies.any(|policy| *policy != ManagedPolicy::Unknown),
            settings: evidence.settings.keys().cloned().collect(),
            problems: listed(&*problems),
            ..evidence.manifest
        };
        Ok(evidence)
    }

    fn add_input(
        &mut self,
        input: &Input,
        config: &str,
        folder: &str,
        problems: &mut Vec<Problem>,
    ) {
        let Some(path) = &input.path else { return };
        match File::open(path) {
            Ok(_) => {}
            // The client deletes old transcripts while it runs.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return,
            Err(error) => return problems.push(Problem::new(&input.name, error)),
        }
        let packed = input.name.replacen(config, folder, 1);
        if layout::place(&input.name).role == Role::HookLog {
            self.hook_logs.insert(packed, path.clone());
            return;
        }
        self.transcripts.insert(packed, path.clone());
        if let Some((name, path)) = scan::subagent_notes(&input.name) {
            self.notes.insert(name.replacen(config, folder, 1), path);
        }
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

    /// The manifest and the settings go first, so that what is left of a cut archive is explained.
    pub(crate) fn write(
        &self,
        packing: ArchiveFormat,
        out: &mut (dyn Write + Send),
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
        for (name, path) in self.notes.iter().chain(&self.hook_logs).chain(&self.transcripts) {
            add_file(&mut archive, name, path)?;
        }
        archive.finish()
    }
}

fn member_name(folder: &str, path: &str) -> String {
    format!("{folder}{}", path.trim_start_matches('/'))
}

fn add_file(archive: &mut Archive, name: &str, path: &Path) -> io::Result<()> {
    match File::open(path) {
        Ok(file) => archive.add_file(name, &file),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(io::Error::other(format!("{}: {error}", path.display()))),
    }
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
