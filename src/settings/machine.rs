//! The settings files of one machine, and which of them hold in each project.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use arcstr::ArcStr;

use super::disk::Disk;
use super::file::SettingsFile;
use crate::denial::Denial;
use crate::path::{home_of, is_on_drive, normalise};
use crate::permission::rule::{List, Rule};

pub const USER: &str = "userSettings";
pub const PROJECT: &str = "projectSettings";
pub const LOCAL: &str = "localSettings";
pub const FLAG: &str = "flagSettings";
pub const POLICY: &str = "policySettings";

#[derive(Debug, Default)]
pub struct MachineFiles {
    pub user: Option<Arc<SettingsFile>>,
    pub remote: Option<Arc<SettingsFile>>,
    /// The files given with `--settings`.
    pub extra: Vec<Arc<SettingsFile>>,
    /// A copy of the machine's file system.
    pub root: Option<PathBuf>,
    /// Where `user` is on disk. Under `root`, it tells the home folder.
    pub config_dir: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Machine {
    given: MachineFiles,
    disk: Option<Disk>,
    /// The config folder, as the machine calls it.
    config: Option<String>,
    managed: OnceLock<Vec<Layer>>,
    projects: RwLock<BTreeMap<ArcStr, Arc<Project>>>,
}

/// A file, and what managed settings leave of it.
#[derive(Debug, Clone)]
pub struct Layer {
    pub source: &'static str,
    pub file: Arc<SettingsFile>,
    /// Why its rules do not count.
    pub rules_ignored: Option<&'static str>,
    pub hooks_ignored: Option<&'static str>,
}

/// What holds for sessions that start in one folder. All paths are normalised, and empty if not known.
#[derive(Debug)]
pub struct Project {
    pub folder: String,
    pub home: Option<String>,
    pub config: String,
    /// The highest precedence first.
    pub layers: Vec<Layer>,
    /// Every usual file was either read or seen to be absent.
    pub complete: bool,
}

impl Project {
    pub fn rules(&self, list: List) -> impl Iterator<Item = (&Layer, &Rule)> {
        let layers = self.layers.iter().filter(|layer| layer.rules_ignored.is_none());
        layers.flat_map(move |layer| {
            layer
                .file
                .rules
                .iter()
                .filter(move |rule| rule.list == list)
                .map(move |rule| (layer, rule))
        })
    }
}

impl Machine {
    pub fn new(files: MachineFiles) -> Machine {
        let disk = files.root.clone().map(Disk::new);
        let config = disk
            .as_ref()
            .zip(files.config_dir.as_deref())
            .and_then(|(disk, folder)| disk.own_name(folder));
        Machine {
            given: files,
            disk,
            config,
            managed: OnceLock::new(),
            projects: RwLock::default(),
        }
    }

    /// Reads the files of a project, so that `files` and `inventory` cover it.
    pub fn load_project(&self, project: &str) {
        self.project(project);
    }

    /// Every file consulted so far, with the name of its source.
    pub fn files(&self) -> Vec<(&'static str, Arc<SettingsFile>)> {
        let MachineFiles { user, remote, extra, .. } = &self.given;
        let given =
            [(USER, user.as_slice()), (POLICY, remote.as_slice()), (FLAG, extra.as_slice())];
        let given = given
            .into_iter()
            .flat_map(|(source, files)| files.iter().map(move |file| (source, file.clone())));
        given.chain(self.disk.iter().flat_map(Disk::read_so_far)).collect()
    }

    pub fn loaded_projects(&self) -> Vec<Arc<Project>> {
        self.projects.read().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    pub fn project_of(&self, denial: &Denial) -> Arc<Project> {
        self.project(denial.project.as_deref().or(denial.cwd.as_deref()).unwrap_or_default())
    }

    pub fn project(&self, folder: &str) -> Arc<Project> {
        if let Some(project) =
            self.projects.read().unwrap_or_else(PoisonError::into_inner).get(folder)
        {
            return project.clone();
        }
        let project = Arc::new(self.read_project(normalise(folder)));
        self.projects
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(folder.into())
            .or_insert(project)
            .clone()
    }

    fn read_project(&self, folder: String) -> Project {
        // A copy of one drive does not say which.
        let own_config =
            self.config.as_deref().filter(|config| is_on_drive(config) == is_on_drive(&folder));
        let beside_config = own_config
            .and_then(|config| config.strip_suffix("/.claude").or_else(|| home_of(config)));
        let home = beside_config
            .filter(|home| !home.is_empty())
            .or_else(|| home_of(&folder))
            .map(str::to_owned);
        let config = own_config
            .map_or_else(|| format!("{}/.claude", home.as_deref().unwrap_or("~")), str::to_owned);

        let mut files: Vec<_> = self.given.extra.iter().map(|file| (FLAG, file.clone())).collect();
        let disk = self.disk.as_ref();
        if let Some(disk) = disk.filter(|_| folder.starts_with('/')) {
            let git_root = disk
                .git_root(&folder)
                .filter(|top| !is_on_drive(top) && *top != folder && Some(top) != home.as_ref());
            let locals = git_root
                .iter()
                .chain([&folder])
                .map(|top| (LOCAL, format!("{top}/.claude/settings.local.json")));
            // In the home folder, the project's file is the user's.
            let shared = (format!("{folder}/.claude") != config || self.given.user.is_none())
                .then(|| (PROJECT, format!("{folder}/.claude/settings.json")));
            let paths = locals.chain(shared);
            files.extend(paths.filter_map(|(source, path)| {
                Some((source, disk.settings(source, &normalise(&path))?))
            }));
        }
        files.extend(self.given.user.clone().map(|file| (USER, file)));

        let mut layers = self.managed().to_vec();
        let switched_on = |switch: fn(&SettingsFile) -> Option<bool>| {
            layers
                .iter()
                .rev()
                .filter(|layer| layer.rules_ignored.is_none())
                .find_map(|layer| switch(&layer.file))
                == Some(true)
        };
        let rules_ignored = switched_on(|file| file.managed_rules_only)
            .then_some("allowManagedPermissionRulesOnly is set");
        let hooks_ignored =
            switched_on(|file| file.managed_hooks_only).then_some("allowManagedHooksOnly is set");
        layers.extend(files.into_iter().map(|(source, file)| match source {
            // Such a file may well be a copy of the policy.
            FLAG => Layer { source, file, rules_ignored: None, hooks_ignored: None },
            _ => Layer { source, file, rules_ignored, hooks_ignored },
        }));
        let complete = disk.is_some_and(|disk| disk.has_folder(&folder))
            && layers.iter().all(|layer| layer.file.problem.is_none());
        Project { folder, home, config, layers, complete }
    }

    /// Settings from the server replace those in managed files, unless they ask to be merged.
    fn managed(&self) -> &[Layer] {
        self.managed.get_or_init(|| {
            let layer = |file, ignored| Layer {
                source: POLICY,
                file,
                rules_ignored: ignored,
                hooks_ignored: ignored,
            };
            let remote = self.given.remote.clone();
            let replaced =
                remote.as_ref().is_some_and(|file| file.has_keys && !file.merges_managed_sources);
            let ignored = replaced.then_some("remote-settings.json replaces the managed files");
            let on_disk = self.disk.iter().flat_map(|disk| {
                disk.managed_paths().into_iter().filter_map(|path| disk.settings(POLICY, &path))
            });
            on_disk
                .map(|file| layer(file, ignored))
                .chain(remote.map(|file| layer(file, None)))
                .collect()
        })
    }
}
