//! The settings files of one machine, and the policy that they make in each project.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use parking_lot::RwLock;

use super::extensions::{self, Extensions};
use super::file::SettingsFile;
use super::file_system::FileSystem;
use super::policy::{Folders, Layer, Policy};
use super::reader::{DRIVE_MARKS, SettingsPath, SettingsReader};
use super::vocabulary::Source;
use super::worktree::{self, Checkout};
use crate::path::{Flavour, home_at_end, normalise};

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
#[derive(Debug)]
pub(crate) struct ConfigFolder {
    /// What reports call it. This tells the home folder.
    pub name: String,
    pub files: Option<Arc<dyn FileSystem>>,
}

#[derive(Debug)]
pub(crate) struct Machine {
    given: MachineFiles,
    /// The config folder's path under the root.
    config_path: Option<String>,
    pub(super) reader: SettingsReader,
    managed: OnceLock<Vec<Arc<SettingsFile>>>,
    policies: Cache<Arc<Policy>>,
    repositories: Cache<ArcStr>,
    pub(super) shared_extensions: Cache<Extensions>,
}

impl Machine {
    pub(crate) fn new(mut given: MachineFiles) -> Machine {
        let reader = SettingsReader::default();
        if let Some(files) = given.config.as_ref().and_then(|config| config.files.as_ref()) {
            let read = |source, name| reader.settings(source, &SettingsPath::top(files).join(name));
            given.user = given.user.or_else(|| read(Source::User, "settings.json"));
            given.remote = given.remote.or_else(|| read(Source::Policy, "remote-settings.json"));
        }
        let both = given.root.as_ref().zip(given.config.as_ref());
        Machine {
            config_path: both
                .and_then(|(root, config)| root.path_of(&config.name))
                .map(without_drive_mark),
            given,
            reader,
            managed: OnceLock::new(),
            policies: Cache::default(),
            repositories: Cache::default(),
            shared_extensions: Cache::default(),
        }
    }

    /// Reads the files of a project, so that `files` and `inventory` cover it.
    pub(crate) fn load_project(&self, project: &str) {
        self.policy(project);
    }

    /// Returns every file with settings that was read so far, with the name of its source.
    pub(crate) fn files(&self) -> Vec<(&'static str, Arc<SettingsFile>)> {
        let MachineFiles { user, remote, extra, .. } = &self.given;
        let mut files = Vec::new();
        files.extend(user.iter().map(|file| (Source::User, file.clone())));
        files.extend(remote.iter().map(|file| (Source::Policy, file.clone())));
        files.extend(extra.iter().map(|file| (Source::Flag, file.clone())));
        let mut read = self.reader.files();
        read.retain(|(_, file)| !files.iter().any(|(_, given)| Arc::ptr_eq(given, file)));
        files.into_iter().chain(read).map(|(source, file)| (source.name(), file)).collect()
    }

    /// Returns the name of every file and folder that was looked for so far, whether or not it was
    /// there. What was worked out from settings holds until one of them changes.
    pub(crate) fn consulted(&self) -> Vec<ArcStr> {
        let mut names = self.reader.names();
        names.extend(self.files().into_iter().map(|(_, file)| file.name.clone()));
        names.into_iter().collect()
    }

    pub(crate) fn loaded_policies(&self) -> Vec<Arc<Policy>> {
        self.policies.0.read().values().cloned().collect()
    }

    /// Returns the policy of sessions in a folder, which is written as transcripts write it.
    pub(crate) fn policy(&self, project: &str) -> Arc<Policy> {
        self.policies.get(project, || Arc::new(self.read_policy(project)))
    }

    /// Returns the hooks of plugins, skills and agents. They are first read here.
    pub(crate) fn extensions<'p>(&self, policy: &'p Policy) -> &'p Extensions {
        policy.extensions.get_or_init(|| extensions::read(self, policy))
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

    pub(super) fn locate(&self, flavour: Flavour, path: &str) -> Option<SettingsPath> {
        SettingsPath::in_root(self.given.root.as_ref()?, flavour, path)
    }

    pub(super) fn config_folder(&self) -> Option<SettingsPath> {
        Some(SettingsPath::top(self.given.config.as_ref()?.files.as_ref()?))
    }

    fn checkout(&self, flavour: Flavour, folder: &str) -> Option<Checkout> {
        worktree::checkout(folder, |path| self.locate(flavour, path))
    }

    fn read_policy(&self, project: &str) -> Policy {
        let (flavour, project) = (Flavour::of(project), normalise(project));
        let checkout = self.checkout(flavour, &project);
        let folders = self.folders(flavour, &project, checkout.as_ref());
        let layer = |source, file| Layer::new(source, file, &project);
        let read = |source, folder: &str, name: &str| {
            let location = self.locate(flavour, folder)?.join(".claude").join(name);
            Some(layer(source, self.reader.settings(source, &location)?))
        };

        let mut layers: Vec<_> =
            self.managed().iter().map(|file| layer(Source::Policy, file.clone())).collect();
        if let Some(file) = &self.given.remote {
            layers.push(Layer { is_remote: true, ..layer(Source::Policy, file.clone()) });
        }
        layers.extend(self.given.extra.iter().map(|file| self.flag_layer(file, &folders)));

        let is_worktree = checkout.as_ref().is_some_and(|checkout| checkout.top != checkout.main);
        let main = &folders.repository;
        let shares_local_file = flavour == Flavour::Posix || is_worktree;
        if shares_local_file && *main != project && !folders.homes.contains(main) {
            layers.extend(read(Source::Local, main, "settings.local.json"));
        }
        layers.extend(read(Source::Local, &project, "settings.local.json"));

        let place = self.locate(flavour, &project).filter(SettingsPath::is_folder);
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
            layers.extend(read(Source::Project, &folder, "settings.json"));
        }
        if let Some(file) = &self.given.user {
            layers.push(Layer::new(Source::User, file.clone(), &folders.config));
        }
        Policy::new(folders, layers, complete)
    }

    fn folders(&self, flavour: Flavour, project: &str, checkout: Option<&Checkout>) -> Folders {
        let home_of_project = flavour.home_of(project);
        // A copy of one drive does not say which, nor in which case its letter is.
        let on_drive = |path: &str| match (flavour, flavour.split_drive(path)) {
            (Flavour::Posix, _) => path.to_owned(),
            (_, ("", rest)) => {
                format!("{}{rest}", flavour.split_drive(home_of_project.unwrap_or("/c")).0)
            }
            (_, (drive, rest)) => drive.to_lowercase() + rest,
        };
        // A collector may have made up the path of a home, which the project's then contradicts.
        let is_in_doubt = self.root().is_some_and(|root| root.is_inferred())
            && !self.locate(flavour, project).is_some_and(|folder| folder.is_folder());
        let config = if is_in_doubt { None } else { self.config_path.as_deref().map(on_drive) };
        let beside_config = config.as_deref().and_then(|config| {
            let home = config.strip_suffix("/.claude").or_else(|| flavour.home_of(config))?;
            Some(home).filter(|home| !flavour.split_drive(home).1.is_empty())
        });
        let homes: Vec<String> = match beside_config {
            Some(home) => vec![home.to_owned()],
            None => {
                let name = self.given.config.as_ref().map(|config| config.name.as_str());
                let by_name = name.and_then(home_at_end).map(|home| on_drive(&home));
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
            let files = self.managed_locations();
            files.iter().filter_map(|file| self.reader.settings(Source::Policy, file)).collect()
        })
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

/// Values that are worked out once for each key, by whichever thread first needs them.
#[derive(Debug)]
pub(super) struct Cache<T>(RwLock<BTreeMap<ArcStr, T>>);

impl<T> Default for Cache<T> {
    fn default() -> Cache<T> {
        Cache(RwLock::default())
    }
}

impl<T: Clone> Cache<T> {
    pub(crate) fn get(&self, key: &str, make: impl FnOnce() -> T) -> T {
        if let Some(value) = self.0.read().get(key) {
            return value.clone();
        }
        let value = make();
        let mut values = self.0.write();
        values.entry(key.into()).or_insert(value).clone()
    }
}
