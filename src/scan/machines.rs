//! Whose a file is, and which settings may explain its denials.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arcstr::ArcStr;
use foldhash::HashMap;

use super::Options;
use crate::input::layout::{self, REMOTE_SETTINGS, USER_SETTINGS};
use crate::input::{Homes, Own};
use crate::settings::{ConfigFolder, Disk, FileSystem, Machine, MachineFiles, SettingsFile};

/// What the files of one config folder, or the loose files of one folder, have in common.
pub struct Site {
    pub origin: Option<ArcStr>,
    pub config: Option<String>,
    is_own: bool,
    is_packed: bool,
    machine: OnceLock<(u32, Arc<Machine>)>,
}

/// The settings files met in an archive, by name.
pub type PackedSettings = HashMap<String, Arc<SettingsFile>>;

pub struct Sites<'a> {
    pub options: &'a Options<'a>,
    own: &'a Own,
    sites: Mutex<HashMap<String, Arc<Site>>>,
    machines: Mutex<Vec<Arc<Machine>>>,
}

impl<'a> Sites<'a> {
    pub fn new(own: &'a Own, options: &'a Options) -> Sites<'a> {
        Sites { options, own, sites: Mutex::default(), machines: Mutex::default() }
    }

    pub fn of(&self, name: &str, homes: &Homes) -> Arc<Site> {
        let config = layout::place(name).config;
        let folder = config.unwrap_or_else(|| layout::split(name).0);
        let mut sites = self.sites.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(site) = sites.get(folder).filter(|site| site.config.as_deref() == config) {
            return site.clone();
        }
        let is_own = !homes.is_archive && config.is_some_and(|config| self.own.has(config));
        let origin = if is_own { Some(self.own.origin()) } else { homes.origin(name) };
        let site = Arc::new(Site {
            origin: origin.map(Into::into),
            config: config.map(Into::into),
            is_own,
            is_packed: homes.is_archive,
            machine: OnceLock::new(),
        });
        sites.insert(folder.to_owned(), site.clone());
        site
    }

    /// What `--origin-from` finds in a file's name: its first group, or all that it matched.
    pub fn chosen_origin(&self, name: &str) -> Option<ArcStr> {
        let groups = self.options.origin_from.as_ref()?.captures(name)?;
        Some(groups.iter().skip(1).flatten().next().or(groups.get(0))?.as_str().into())
    }

    /// The site's machine and its number. Its settings are first read here.
    pub fn machine<'s>(&self, site: &'s Site, packed: &PackedSettings) -> &'s (u32, Arc<Machine>) {
        site.machine.get_or_init(|| {
            let packed = |file: &str| {
                let config = site.config.as_ref()?;
                if site.is_packed { packed.get(&format!("{config}{file}")).cloned() } else { None }
            };
            let root = match &self.options.root {
                Some(root) => Some(Disk::confined(root, root)),
                None => site.is_own.then(|| Disk::open("/")),
            };
            let config = site.config.clone();
            let machine = Arc::new(Machine::new(MachineFiles {
                user: packed(USER_SETTINGS),
                remote: packed(REMOTE_SETTINGS),
                extra: self.options.settings.clone(),
                root: root.map(|disk| Arc::new(disk) as _),
                config: config.map(|name| ConfigFolder { files: self.files(site, &name), name }),
            }));
            let mut machines = self.machines.lock().unwrap_or_else(PoisonError::into_inner);
            machines.push(machine.clone());
            (machines.len() as u32 - 1, machine)
        })
    }

    /// Opens a config folder. Links in somebody else's stay inside their machine's folder.
    fn files(&self, site: &Site, config: &str) -> Option<Arc<dyn FileSystem>> {
        if site.is_packed {
            return None;
        }
        if site.is_own {
            return Some(Arc::new(Disk::open(config)));
        }
        let home = layout::home_of(config).unwrap_or(config);
        let by_layout = Path::new(layout::machine_root(home).unwrap_or(home));
        let holds_home =
            |root: &&Path| Path::new(home).canonicalize().is_ok_and(|it| it.starts_with(root));
        let boundary = self.options.root.as_deref().filter(holds_home).unwrap_or(by_layout);
        Some(Arc::new(Disk::confined(config, boundary)))
    }

    pub fn into_machines(self) -> Vec<Arc<Machine>> {
        self.machines.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
