//! The guards of a config folder, as its own copy shows them.

use arcstr::ArcStr;
use parking_lot::Mutex;

use super::contents::Contents;
use super::machines::{ConfigDir, ConfigDirs};
use super::needs::{Needs, Options};
use crate::input::LocalUser;
use crate::settings::{Machine, MachineFiles};
use crate::source::{GuardHistory, GuardReader, ManagedPolicy};

/// Returns today's guards of a config folder on disk, with those of these projects.
pub(crate) fn guards_of(
    config: &str,
    projects: &[ArcStr],
    own: &LocalUser,
    options: &Options,
) -> GuardHistory {
    let (dirs, contents) = (ConfigDirs::new(own, options, Needs::default()), Contents::default());
    dirs.guards(&dirs.of_config(config, &contents), &contents, projects)
}

impl ConfigDirs<'_> {
    /// Returns the folder's guards, with those of these projects. A loose file has none.
    pub(super) fn guards<'p>(
        &self,
        dir: &ConfigDir,
        contents: &Contents,
        projects: impl IntoIterator<Item = &'p ArcStr>,
    ) -> GuardHistory {
        let reader = dir.guards.get_or_init(|| self.guard_reader(dir, contents).map(Mutex::new));
        let Some(mut reader) = reader.as_ref().map(Mutex::lock) else {
            return GuardHistory::default();
        };
        let place = reader.machine().config_path().map(ArcStr::from);
        let place = place.unwrap_or_else(|| dir.place_on_machine().into());
        GuardHistory::of(place, dir.made(), reader.guards(projects))
    }

    /// Its machine is not the scan's, which has the files of `--settings`, and may be a newer copy's.
    fn guard_reader(&self, dir: &ConfigDir, contents: &Contents) -> Option<GuardReader> {
        dir.config.as_ref()?;
        if dir.lacks_settings(contents) {
            return None;
        }
        let files = self.machine_files(dir, self.root(dir, contents), contents);
        let machine = Machine::new(MachineFiles { extra: Vec::new(), ..files });
        let shows_managed = self.managed_policy(dir, contents) != ManagedPolicy::Unknown;
        Some(GuardReader::new(machine, shows_managed, dir.shows_all_settings()))
    }
}
