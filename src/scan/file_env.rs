//! What lies around one file: its origin, its machine and its subagents. Nothing is looked up
//! until it is needed.

use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use rayon::prelude::*;

use super::contents::Contents;
use super::machines::{ConfigDir, ConfigDirs};
use super::subagents::{Meta, NotesByCall, Subagents};
use crate::analysis::aftermath::{Delegation, NearbyFiles, SubagentCalls};
use crate::denial::{self, Denial};
use crate::settings::Machine;
use crate::settings::rule::Rule;

pub(crate) struct FileEnv<'f> {
    pub name: &'f str,
    pub(super) dirs: &'f ConfigDirs<'f>,
    pub(super) contents: &'f Contents,
    /// If the file is a stream, the folder in which its first run started.
    pub(super) started_in: OnceLock<ArcStr>,
    dir: OnceLock<Arc<ConfigDir>>,
    machine: OnceLock<(u32, Arc<Machine>)>,
    meta: OnceLock<Meta>,
    notes: NotesByCall,
}

impl<'f> FileEnv<'f> {
    pub(super) fn new(name: &'f str, dirs: &'f ConfigDirs, contents: &'f Contents) -> FileEnv<'f> {
        let (started_in, dir, machine, meta, notes) = Default::default();
        FileEnv { name, dirs, contents, started_in, dir, machine, meta, notes }
    }

    /// For a file that lies in `config`, whatever the name of that folder.
    pub(super) fn of_config(
        name: &'f str,
        config: &str,
        dirs: &'f ConfigDirs,
        contents: &'f Contents,
    ) -> FileEnv<'f> {
        FileEnv {
            dir: dirs.of_config(config, contents).into(),
            ..FileEnv::new(name, dirs, contents)
        }
    }

    pub(super) fn dir(&self) -> &ConfigDir {
        self.dir.get_or_init(|| self.dirs.of_file(self.name, self.contents))
    }

    pub(crate) fn origin(&self) -> Option<ArcStr> {
        self.dirs.chosen_origin(self.name).or_else(|| self.dir().origin.clone())
    }

    pub(crate) fn machine(&self) -> &Arc<Machine> {
        &self.numbered_machine().1
    }

    /// Returns the rules that `collect --watch` is given, or was given for this evidence.
    pub(super) fn watched(&self) -> &[Rule] {
        match &self.dirs.options.watched[..] {
            [] => self.dir().watched(),
            given => given,
        }
    }

    fn numbered_machine(&self) -> &(u32, Arc<Machine>) {
        self.machine.get_or_init(|| {
            let own =
                self.started_in.get().and_then(|folder| self.dirs.own_if_here(self.dir(), folder));
            self.dirs.machine(own.as_deref().unwrap_or(self.dir()), self.contents).clone()
        })
    }

    fn subagents(&self) -> Subagents<'_> {
        let Contents { homes, metas, subagent_calls, .. } = self.contents;
        if homes.is_archive {
            Subagents::InArchive { metas, calls: subagent_calls }
        } else {
            Subagents::OnDisk(&self.dirs.options.reading)
        }
    }

    fn meta(&self) -> &Meta {
        self.meta.get_or_init(|| self.subagents().meta(self.name).unwrap_or_default())
    }

    /// Says of each first-hand sighting whose it is, and in which file.
    pub(super) fn locate(&self, denials: &mut [Denial]) {
        if denials.is_empty() {
            return;
        }
        let (file, (number, machine)) = (ArcStr::from(self.name), self.numbered_machine());
        let (origin, meta) = (self.origin(), self.meta());
        let is_chosen = self.dirs.chosen_origin(self.name).is_some();
        denials.par_iter_mut().with_min_len(512).for_each(|denial| {
            if is_chosen || denial.origin.is_none() {
                denial.origin = origin.clone();
            }
            denial.detail.machine = Some(*number);
            denial.repository = denial.project.as_deref().map(|folder| machine.repository(folder));
            denial.file = Some(file.clone());
            denial.agent_type = denial.agent_type.take().or_else(|| meta.agent_type.clone());
            if let Some(surroundings) = &mut denial.detail.surroundings {
                surroundings.task = meta.description.clone();
                surroundings.parent_call = meta.tool_use_id.clone();
                surroundings.parent_agent = meta.parent_agent_id.clone();
            }
            denial::id::settle(denial);
        });
    }
}

impl NearbyFiles for FileEnv<'_> {
    fn machine(&self) -> &Machine {
        FileEnv::machine(self)
    }

    fn agent_type(&self) -> Option<&ArcStr> {
        self.meta().agent_type.as_ref()
    }

    fn subagent(&self, delegation: &Delegation) -> Option<Arc<SubagentCalls>> {
        self.subagents().calls(self.name, delegation, &self.notes)
    }
}
