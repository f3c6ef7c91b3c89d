//! Whose a file is, and which settings may explain its denials.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::contents::Contents;
use super::needs::{Needs, Options};
use super::root::{Root, RootFolder};
use crate::input::origin::{self, date_in_name};
use crate::input::{LocalUser, Problem, layout};
use crate::redact::redact;
use crate::settings::rule::{List, Rule};
use crate::settings::{ConfigFolder, Disk, FileSystem, Held, Machine, MachineFiles};
use crate::source::{GuardReader, ManagedPolicy, Posture};

/// What the files of one config folder, or the loose files of one folder, have in common.
pub(crate) struct ConfigDir {
    pub origin: Option<ArcStr>,
    pub config: Option<String>,
    is_own: bool,
    is_packed: bool,
    top: Option<RootFolder>,
    /// When the copy was made, as its manifest or else its name states.
    stated: Option<Timestamp>,
    /// When its archive was last changed.
    modified: Option<Timestamp>,
    machine: OnceLock<(u32, Arc<Machine>)>,
    policy: OnceLock<ManagedPolicy>,
    pub(super) guards: OnceLock<Option<Mutex<GuardReader>>>,
    watched: OnceLock<Vec<Rule>>,
}

impl ConfigDir {
    /// Returns when the copy that it lies in was made. A home that is read in place has no time.
    pub(crate) fn made(&self) -> Option<Timestamp> {
        self.stated.or(self.modified)
    }

    /// Returns what the copy that it lies in says of its origin by being there.
    pub(super) fn posture(&self) -> Posture {
        let manifest = self.top.as_ref().and_then(|top| top.manifest.as_ref());
        let is_partial = manifest.is_some_and(|manifest| manifest.narrowing.is_partial());
        Posture {
            last_upload: self.made().filter(|_| !is_partial),
            is_partial,
            ..Posture::default()
        }
    }

    fn with_stated_times(&self, files: Arc<dyn FileSystem>) -> Arc<dyn FileSystem> {
        match self.top.clone().filter(|top| top.manifest.is_some()) {
            Some(top) => Arc::new(Root { top, files }),
            None => files,
        }
    }

    /// Of two copies, the newer has the greater rank.
    pub(super) fn age_rank(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        (self.made(), self.modified)
    }

    /// Tells a machine's config folders apart, and is the same in every copy of it.
    pub(super) fn place_on_machine(&self) -> String {
        let config = self.config.as_deref().unwrap_or_default();
        let top = self.top.as_ref().map(|top| top.name.as_str());
        let above = top.or(layout::home_of(config)).or(layout::archive_of(config));
        config.strip_prefix(above.unwrap_or_default()).unwrap_or(config).to_owned()
    }

    /// Returns the rules that its manifest says to watch.
    pub(super) fn watched(&self) -> &[Rule] {
        self.watched.get_or_init(|| {
            let manifest = self.top.as_ref().and_then(|top| top.manifest.as_ref());
            let texts = manifest.into_iter().flat_map(|manifest| &manifest.watched);
            texts.map(|text| Rule::parse(text, List::Deny, None)).collect()
        })
    }

    /// Whether a settings file that it lacks was not on its machine either. Whoever packs an
    /// archive by hand may leave the settings out.
    pub(super) fn shows_all_settings(&self) -> bool {
        !self.is_packed || self.top.as_ref().is_some_and(|top| top.manifest.is_some())
    }

    /// Whether it lies in evidence that has lost a file with rules or hooks.
    pub(super) fn lacks_settings(&self, contents: &Contents) -> bool {
        let Some(top @ RootFolder { manifest: Some(manifest), .. }) = &self.top else {
            return false;
        };
        let files = top.open(contents, self.is_packed);
        let mut listed = manifest.settings.iter().filter(|name| {
            name.ends_with(".json")
                && (!name.contains("/plugins/") || name.ends_with("/hooks.json"))
        });
        listed.any(|name| files.read(&format!("/{name}")).is_err())
    }

    pub(super) fn adopt(&self, machine: (u32, Arc<Machine>)) {
        self.machine.get_or_init(|| machine);
    }
}

/// What all cores of one scan share: what was asked, and the config folders that they have met.
pub(crate) struct ConfigDirs<'a> {
    pub options: &'a Options,
    pub needs: Needs,
    own: &'a LocalUser,
    dirs: Mutex<HashMap<String, Arc<ConfigDir>>>,
    machines: Mutex<Vec<Arc<Machine>>>,
}

impl<'a> ConfigDirs<'a> {
    pub(crate) fn new(own: &'a LocalUser, options: &'a Options, needs: Needs) -> ConfigDirs<'a> {
        ConfigDirs { options, needs, own, dirs: Mutex::default(), machines: Mutex::default() }
    }

    pub(crate) fn of_file(&self, name: &str, contents: &Contents) -> Arc<ConfigDir> {
        self.of(name, layout::place(name).config, contents)
    }

    pub(crate) fn of_config(&self, config: &str, contents: &Contents) -> Arc<ConfigDir> {
        self.of(&format!("{config}{}", layout::USER_SETTINGS), Some(config), contents)
    }

    fn of(&self, name: &str, config: Option<&str>, contents: &Contents) -> Arc<ConfigDir> {
        let folder = config.unwrap_or_else(|| layout::split(name).0);
        let mut dirs = self.dirs.lock();
        if let Some(dir) = dirs.get(folder).filter(|dir| dir.config.as_deref() == config) {
            return dir.clone();
        }
        let is_packed = contents.homes.is_archive;
        let is_own = !is_packed && config.is_some_and(|config| self.own.has(config));
        let top =
            if is_own { None } else { config.and_then(|config| RootFolder::of(config, contents)) };
        let origin = match top.as_ref().and_then(|top| top.config(folder)) {
            Some(collected) => Some(collected.origin.clone()),
            None if is_own => Some(self.own.origin().into()),
            None => contents.homes.origin(name).map(Into::into),
        };
        let manifest = top.as_ref().and_then(|top| top.manifest.as_ref());
        let copy = top.as_ref().map(|top| top.name.as_str()).or(config.and_then(layout::home_of));
        let archive = if is_packed { layout::archive_of(name) } else { None };
        let dated = copy.filter(|_| !is_own).into_iter().chain(archive).find_map(date_in_name);
        let dir = Arc::new(ConfigDir {
            origin,
            config: config.map(Into::into),
            is_own,
            is_packed,
            stated: manifest.map(|manifest| manifest.time).or(dated),
            modified: archive.and_then(archive_modified),
            top,
            machine: OnceLock::new(),
            policy: OnceLock::new(),
            guards: OnceLock::new(),
            watched: OnceLock::new(),
        });
        dirs.insert(folder.to_owned(), dir.clone());
        dir
    }

    /// Returns the user's own config folder for a loose stream whose run started in the current
    /// folder. Such a stream was made here, and says nothing else of its settings.
    pub(super) fn own_if_here(&self, dir: &ConfigDir, started_in: &str) -> Option<Arc<ConfigDir>> {
        if dir.config.is_some() || dir.is_packed || self.options.root.is_some() {
            return None;
        }
        // The stream's path is compared as text, since to open it could reach another host.
        let here = std::env::current_dir().ok()?;
        let config = self.own.config_name().filter(|_| here == Path::new(started_in))?;
        Some(self.of_config(&config, &Contents::default()))
    }

    pub(crate) fn chosen_origin(&self, name: &str) -> Option<ArcStr> {
        origin::chosen(self.options.origin_from.as_ref()?, name).map(Into::into)
    }

    /// The folder's machine and its number. Its settings are first read here.
    pub(crate) fn machine<'s>(
        &self,
        dir: &'s ConfigDir,
        contents: &Contents,
    ) -> &'s (u32, Arc<Machine>) {
        dir.machine.get_or_init(|| self.new_machine(dir, self.root(dir, contents), contents))
    }

    pub(super) fn new_machine(
        &self,
        dir: &ConfigDir,
        root: Option<Arc<dyn FileSystem>>,
        contents: &Contents,
    ) -> (u32, Arc<Machine>) {
        let machine = Arc::new(Machine::new(self.machine_files(dir, root, contents)));
        let mut machines = self.machines.lock();
        machines.push(machine.clone());
        (machines.len() as u32 - 1, machine)
    }

    pub(super) fn machine_files(
        &self,
        dir: &ConfigDir,
        root: Option<Arc<dyn FileSystem>>,
        contents: &Contents,
    ) -> MachineFiles {
        MachineFiles {
            extra: self.options.settings.clone(),
            root,
            config: dir.config.clone().map(|name| ConfigFolder {
                files: Some(dir.with_stated_times(self.config_files(dir, &name, contents))),
                name,
            }),
            ..MachineFiles::default()
        }
    }

    pub(super) fn root(&self, dir: &ConfigDir, contents: &Contents) -> Option<Arc<dyn FileSystem>> {
        if let Some(root) = &self.options.root {
            return Some(Arc::new(Disk::confined(root, root)));
        } else if dir.is_own {
            return Some(Arc::new(Disk::open("/")));
        }
        let top = dir.top.clone()?;
        let files = top.open(contents, dir.is_packed);
        Some(Arc::new(Root { top, files }))
    }

    /// Opens a config folder. Links in somebody else's stay inside their machine's folder.
    fn config_files(
        &self,
        dir: &ConfigDir,
        config: &str,
        contents: &Contents,
    ) -> Arc<dyn FileSystem> {
        if dir.is_own {
            return Arc::new(Disk::open(config));
        }
        let home = layout::home_of(config).unwrap_or(config);
        let by_layout = dir.top.as_ref().map_or(home, |top| &top.name);
        if dir.is_packed {
            return Arc::new(Held::new(&contents.files, config, by_layout));
        }
        let boundary =
            self.options.root.as_deref().filter(|root| {
                Path::new(home).canonicalize().is_ok_and(|real| real.starts_with(root))
            });
        Arc::new(Disk::confined(config, boundary.unwrap_or(Path::new(by_layout))))
    }

    pub(crate) fn managed_policy(&self, dir: &ConfigDir, contents: &Contents) -> ManagedPolicy {
        let policy = dir.policy.get_or_init(|| {
            let machine = &self.machine(dir, contents).1;
            // This reads the machine-wide files, so that a broken one is named without a denial.
            machine.policy("");
            let managed = machine.managed_settings(redact);
            // A root that holds only homes says nothing of the rest of its machine.
            let shows_absence = match dir.top.as_ref().and_then(|top| top.manifest.as_ref()) {
                _ if dir.is_own || self.options.root.is_some() => true,
                Some(manifest) => manifest.managed,
                None => !dir.is_packed && machine.has_system_folder(),
            };
            match (&managed.files[..], &managed.remote) {
                ([], _) if !shows_absence => ManagedPolicy::Unknown,
                ([], None) => ManagedPolicy::Absent,
                (files, remote) => {
                    let digest = xxh3_64(json!([files, remote]).to_string().as_bytes());
                    ManagedPolicy::Digest(arcstr::format!("{digest:016x}"))
                }
            }
        });
        policy.clone()
    }

    pub(crate) fn into_machines(self) -> Vec<Arc<Machine>> {
        self.machines.into_inner()
    }
}

/// Returns when the outermost archive of a name was last changed. A pipe has no such time.
fn archive_modified(archive: &str) -> Option<Timestamp> {
    let about = Path::new(archive.split_once("!/")?.0).metadata().ok()?;
    if about.is_file() { about.modified().ok()?.try_into().ok() } else { None }
}

/// A config folder on disk, as a scan would see it.
pub(crate) struct Account {
    pub config: String,
    pub origin: Option<ArcStr>,
    pub is_own: bool,
    pub machine: Arc<Machine>,
    pub posture: Posture,
}

impl Account {
    pub(crate) fn of(config: &str, own: &LocalUser, options: &Options) -> Account {
        let (dirs, contents) =
            (ConfigDirs::new(own, options, Needs::default()), Contents::default());
        let dir = dirs.of_config(config, &contents);
        Account {
            config: config.to_owned(),
            origin: dir.origin.clone(),
            is_own: dir.is_own,
            machine: dirs.machine(&dir, &contents).1.clone(),
            posture: Posture { policy: dirs.managed_policy(&dir, &contents), ..dir.posture() },
        }
    }

    /// Returns what is wrong with its machine-wide settings files.
    pub(crate) fn problems(&self) -> impl Iterator<Item = Problem> {
        let files = self.machine.files().into_iter();
        files.filter_map(|(_, file)| Some(Problem::new(&file.name, file.problem.as_ref()?)))
    }
}
