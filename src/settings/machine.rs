//! The settings files of one machine, and the policy that they make in each project.

mod unread;

use std::collections::BTreeSet;
use std::iter::repeat;
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use serde_json::Value;

use super::excerpt::{Mask, digested_part};
use super::extensions;
use super::file::{SettingsFile, SkippedFile};
use super::file_system::{FileSystem, is_absent};
use super::lookup::{Cache, DRIVE_MARKS, Found, Lookup, SettingsPath};
use super::policy::{Extensions, Folders, Layer, Policy};
use super::terms::Source;
use super::worktree::{self, Checkout};
use crate::path::{Flavour, home_at_end, normalise};

const REMOTE_SETTINGS: &str = "remote-settings.json";

#[derive(Debug, Default)]
pub(crate) struct MachineFiles {
    /// The user's settings, if they were read already. Otherwise `config` is looked in.
    pub user: Option<Arc<SettingsFile>>,
    /// The same for the managed policy that a server sent.
    pub remote: Option<Arc<SettingsFile>>,
    /// The files given with `--settings`.
    pub extra: Vec<Arc<SettingsFile>>,
    /// The machine's file system, or a copy of it.
    pub root: Option<Arc<dyn FileSystem>>,
    pub config: Option<ConfigFolder>,
}

/// The folder that holds the user's settings and transcripts.
#[derive(Debug, Clone)]
pub(crate) struct ConfigFolder {
    /// What reports call it. This tells the home folder.
    pub name: String,
    pub files: Option<Arc<dyn FileSystem>>,
}

/// The permission, hook and sandbox parts of the managed settings, whatever their layout.
pub(crate) struct ManagedSettings {
    /// The files on the machine, in the order read.
    pub files: Vec<Value>,
    /// What a server sent.
    pub remote: Option<Value>,
}

/// The files and folders that a machine's policies rest on.
pub(crate) struct Survey {
    pub root: Found,
    pub config: Found,
    /// The folders under the root of which every usual file was looked for.
    pub projects: BTreeSet<String>,
}

#[derive(Debug)]
pub(crate) struct Machine {
    given: MachineFiles,
    /// The config folder's path under the root.
    config_path: Option<String>,
    lookup: Lookup,
    managed: OnceLock<Vec<Arc<SettingsFile>>>,
    policies: Cache<Arc<Policy>>,
    repositories: Cache<ArcStr>,
    shared_extensions: Cache<Extensions>,
}

impl Machine {
    pub(crate) fn new(given: MachineFiles) -> Machine {
        Machine::open(given, false)
    }

    fn open(mut given: MachineFiles, keeps_copies: bool) -> Machine {
        let config_files = given.config.as_ref().and_then(|config| config.files.clone());
        let lookup = Lookup::new([given.root.clone(), config_files], keeps_copies);
        let users = given.user.iter().map(|file| (Source::User, file));
        let remotes = given.remote.iter().map(|file| (Source::Policy, file));
        for (source, file) in users.chain(remotes).chain(repeat(Source::Flag).zip(&given.extra)) {
            lookup.keep(source, file.clone());
        }
        if let Some(config) = &lookup.config {
            let (user, remote) = (config.join("settings.json"), config.join(REMOTE_SETTINGS));
            given.user = given.user.or_else(|| lookup.settings(Source::User, &user));
            given.remote = given.remote.or_else(|| lookup.settings(Source::Policy, &remote));
        }
        let both = given.root.as_ref().zip(given.config.as_ref());
        Machine {
            config_path: both
                .and_then(|(root, config)| root.path_of(&config.name))
                .map(without_drive_mark),
            given,
            lookup,
            managed: OnceLock::new(),
            policies: Cache::new(),
            repositories: Cache::new(),
            shared_extensions: Cache::new(),
        }
    }

    /// Reads the files of a project, so that `files` and `inventory` cover it.
    pub(crate) fn load_project(&self, project: &str) {
        self.policy(project);
    }

    /// Returns every file with settings that was read so far, with the name of its source.
    pub(crate) fn files(&self) -> Vec<(&'static str, Arc<SettingsFile>)> {
        self.lookup.files().into_iter().map(|(source, file)| (source.name(), file)).collect()
    }

    /// Returns the name of each of `files` that the client skips, with the reason.
    pub(crate) fn skips(&self) -> Vec<(ArcStr, String)> {
        let files = self.lookup.files().into_iter().filter(|(source, _)| *source != Source::Policy);
        files.filter_map(|(_, file)| Some((file.name.clone(), file.why_skipped()?))).collect()
    }

    /// Returns those of `files` that the client skips for a wrong value.
    pub(crate) fn skipped_files(&self) -> Vec<SkippedFile> {
        self.lookup
            .files()
            .iter()
            .filter_map(|(source, file)| SkippedFile::of(*source, file))
            .collect()
    }

    /// Returns the name of every file and folder that was looked for so far, whether or not it was
    /// there. What was worked out from settings holds until one of them changes.
    pub(crate) fn consulted(&self) -> Vec<ArcStr> {
        self.lookup.names.lock().iter().cloned().collect()
    }

    /// Reads afresh all that bears on sessions in these folders, and returns a copy of it.
    pub(crate) fn survey<'p>(&self, folders: impl IntoIterator<Item = &'p str>) -> Survey {
        let (root, config) = (self.given.root.clone(), self.given.config.clone());
        let machine = Machine::open(MachineFiles { root, config, ..MachineFiles::default() }, true);
        let mut projects = BTreeSet::new();
        let folders = folders.into_iter().flat_map(|one| [one.into(), machine.repository(one)]);
        // The user's and the managed settings hold even where there is no project.
        for project in folders.chain([ArcStr::new()]) {
            let policy = machine.policy(&project);
            machine.extensions(&policy);
            let folder = machine.lookup.locate(policy.folders.flavour, &policy.folders.project);
            projects
                .extend(folder.filter(SettingsPath::is_whole_project).map(|folder| folder.path));
        }
        let [root, config] = machine.lookup.take_found();
        Survey { root, config, projects }
    }

    pub(crate) fn loaded_policies(&self) -> Vec<Arc<Policy>> {
        self.policies.values()
    }

    /// Returns the policy of sessions in a folder, which is written as transcripts write it.
    pub(crate) fn policy(&self, project: &str) -> Arc<Policy> {
        self.policies.get(project, || Arc::new(self.read_policy(project)))
    }

    /// Returns the hooks of plugins, skills and agents. They are first read here.
    pub(crate) fn extensions<'p>(&self, policy: &'p Policy) -> &'p Extensions {
        policy
            .extensions
            .get_or_init(|| extensions::read(&self.lookup, &self.shared_extensions, policy))
    }

    /// Returns the settings files near a project that the client does not read there.
    pub(crate) fn unread_files(&self, policy: &Policy) -> Vec<Layer> {
        unread::layers(&self.lookup, policy)
    }

    /// Returns the project as it would be called in the main checkout of its repository.
    pub(crate) fn repository(&self, project: &str) -> ArcStr {
        self.repositories.get(project, || {
            let (flavour, folder) = (Flavour::of(project), normalise(project));
            match self.checkout(flavour, &folder) {
                Some(Checkout { top, main }) if top != main => {
                    flavour.spell(&(main + &folder[top.len()..])).into()
                }
                _ => project.into(),
            }
        })
    }

    pub(crate) fn root(&self) -> Option<&Arc<dyn FileSystem>> {
        self.given.root.as_ref()
    }

    pub(crate) fn config(&self) -> Option<&ConfigFolder> {
        self.given.config.as_ref()
    }

    /// Returns where the config folder is on the machine, if it lies under the root.
    pub(crate) fn config_path(&self) -> Option<&str> {
        self.config_path.as_deref()
    }

    /// Returns the path under the root of a folder, which is written as transcripts write it.
    pub(crate) fn path_in_root(&self, folder: &str) -> Option<String> {
        let found = self.lookup.locate(Flavour::of(folder), &normalise(folder))?;
        found.is_folder().then_some(found.path)
    }

    /// Whether a settings file that a project's folder lacks was not on the machine either.
    pub(crate) fn shows_all_of(&self, project: &str) -> bool {
        let folder = self.lookup.locate(Flavour::of(project), &normalise(project));
        folder.is_some_and(|folder| folder.is_whole_project())
    }

    /// Whether the root has a folder in which some platform keeps managed settings.
    pub(crate) fn has_system_folder(&self) -> bool {
        self.lookup.has_system_folder()
    }

    pub(crate) fn managed_settings(&self, mask: Mask) -> ManagedSettings {
        let files = self.lookup.managed_locations();
        let remote = self.lookup.config.as_ref().map(|config| config.join(REMOTE_SETTINGS));
        ManagedSettings {
            files: files.iter().filter_map(|file| read_for_digest(file, mask)).collect(),
            remote: remote.and_then(|file| read_for_digest(&file, mask)),
        }
    }

    fn checkout(&self, flavour: Flavour, folder: &str) -> Option<Checkout> {
        worktree::checkout(folder, |path| self.lookup.locate(flavour, path))
    }

    fn read_policy(&self, project: &str) -> Policy {
        let (flavour, project) = (Flavour::of(project), normalise(project));
        let checkout = self.checkout(flavour, &project);
        let folders = self.folders(flavour, &project, checkout.as_ref());
        let mut layers = Vec::new();
        for file in self.managed() {
            layers.push(Layer::new(Source::Policy, file.clone(), &project));
        }
        if let Some(file) = self.given.remote.clone() {
            layers.push(Layer { is_remote: true, ..Layer::new(Source::Policy, file, &project) });
        }
        layers.extend(self.given.extra.iter().map(|file| self.flag_layer(file, &folders)));

        let is_worktree = checkout.as_ref().is_some_and(|checkout| checkout.top != checkout.main);
        let main = &folders.repository;
        let shares_local_file = flavour == Flavour::Posix || is_worktree;
        if shares_local_file && *main != project && !folders.homes.contains(main) {
            layers.extend(self.project_layer(Source::Local, main, &folders));
        }
        layers.extend(self.project_layer(Source::Local, &project, &folders));

        let place = self.lookup.locate(flavour, &project).filter(SettingsPath::is_folder);
        let complete = place.as_ref().is_some_and(SettingsPath::is_whole_project);
        // In the home folder, the project's file is the user's.
        if format!("{project}/.claude") != folders.config || self.given.user.is_none() {
            let folder = match &checkout {
                // A worktree that is gone most likely had the file of its main checkout.
                Some(Checkout { top, main }) if place.is_none() => {
                    main.clone() + &project[top.len()..]
                }
                _ => project.clone(),
            };
            layers.extend(self.project_layer(Source::Project, &folder, &folders));
        }
        if let Some(file) = &self.given.user {
            layers.push(Layer::new(Source::User, file.clone(), &folders.config));
        }
        Policy::new(folders, layers, complete)
    }

    /// Reads the local or the shared settings in a folder.
    fn project_layer(&self, source: Source, folder: &str, folders: &Folders) -> Option<Layer> {
        let name = if source == Source::Local { "settings.local.json" } else { "settings.json" };
        let location = self.lookup.locate(folders.flavour, folder)?.join(".claude").join(name);
        Some(Layer::new(source, self.lookup.settings(source, &location)?, &folders.project))
    }

    fn folders(&self, flavour: Flavour, project: &str, checkout: Option<&Checkout>) -> Folders {
        let home_of_project = flavour.home_of(project);
        // A collector may have made up the path of a home, which the project's then contradicts.
        let is_in_doubt = self.root().is_some_and(|root| root.is_inferred())
            && !self.lookup.locate(flavour, project).is_some_and(|folder| folder.is_folder());
        let config = self.config_path.as_deref().filter(|_| !is_in_doubt);
        let config = config.map(|path| with_drive(flavour, path, home_of_project));
        let beside_config = config.as_deref().and_then(|config| {
            let home = config.strip_suffix("/.claude").or_else(|| flavour.home_of(config))?;
            Some(home).filter(|home| !flavour.split_drive(home).1.is_empty())
        });
        let homes: Vec<String> = match beside_config {
            Some(home) => vec![home.to_owned()],
            None => {
                let by_name = self.config().and_then(|config| home_at_end(&config.name));
                let by_name = by_name.map(|home| with_drive(flavour, &home, home_of_project));
                home_of_project.map(str::to_owned).into_iter().chain(by_name).collect()
            }
        };
        let config = match (config.clone(), homes.first()) {
            (Some(config), home) if beside_config.is_some() || home.is_none() => config,
            (Some(config), _) if !config.ends_with("/.claude") => config,
            (_, home) => format!("{}/.claude", home.map_or("~", String::as_str)),
        };
        let repository = checkout.map_or(project, |checkout| &checkout.main).to_owned();
        Folders { project: project.to_owned(), flavour, homes, config, repository }
    }

    /// `/p` starts at the folder of a `--settings` file. One from outside the machine may be a copy
    /// of its managed settings instead, where `/p` starts at the project.
    fn flag_layer(&self, file: &Arc<SettingsFile>, folders: &Folders) -> Layer {
        let folder = file.name.rsplit_once(['/', '\\']).map_or(".", |(folder, _)| folder);
        let anchors = match self.given.root.as_ref().and_then(|root| root.path_of(folder)) {
            Some(path) => vec![path],
            None => vec![folders.project.clone(), normalise(folder)],
        };
        Layer { anchors, ..Layer::new(Source::Flag, file.clone(), "") }
    }

    /// Returns the managed file and then its drop-ins, for each platform.
    fn managed(&self) -> &[Arc<SettingsFile>] {
        self.managed.get_or_init(|| {
            let files = self.lookup.managed_locations();
            files.iter().filter_map(|file| self.lookup.settings(Source::Policy, file)).collect()
        })
    }
}

/// Returns a sentence for each file that the client skips, or for the first few of a fleet's.
pub(crate) fn skipped_file_notes(machines: &[Arc<Machine>]) -> Vec<String> {
    const MAX_NAMED: usize = 5;
    let skipped = machines.iter().flat_map(|machine| machine.skipped_files());
    let mut notes = Vec::from_iter(BTreeSet::from_iter(skipped.map(|file| file.to_string())));
    let count = notes.len();
    if count > MAX_NAMED {
        notes.truncate(MAX_NAMED);
        notes.push(format!("Claude Code skips {count} files in all; `whodenied rules` has them."));
    }
    notes
}

/// Returns None if the file is absent, and null if it cannot be read.
fn read_for_digest(file: &SettingsPath, mask: Mask) -> Option<Value> {
    match file.read() {
        Ok(content) => Some(digested_part(&content.bytes, mask)),
        Err(error) => (!is_absent(&error)).then_some(Value::Null),
    }
}

/// Gives a path of a Windows machine its drive, in lower case. A copy of one drive does not say
/// which it is, so the drive is then that of `home`, or else C.
fn with_drive(flavour: Flavour, path: &str, home: Option<&str>) -> String {
    match (flavour, flavour.split_drive(path)) {
        (Flavour::Posix, _) => path.to_owned(),
        (_, ("", rest)) => flavour.split_drive(home.unwrap_or("/c")).0.to_owned() + rest,
        (_, (drive, rest)) => drive.to_lowercase() + rest,
    }
}

/// Writes `/C$/Users` as `/c/Users`.
fn without_drive_mark(path: String) -> String {
    let Some((first, rest)) = path.trim_start_matches('/').split_once('/') else { return path };
    match first.split_at_checked(1) {
        Some((letter, mark)) if !mark.is_empty() && DRIVE_MARKS.contains(&mark) => {
            format!("/{}/{rest}", letter.to_ascii_lowercase())
        }
        _ => path,
    }
}
