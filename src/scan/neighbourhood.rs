//! What lies around one file: its origin, its machine and its subagents. Nothing is looked up
//! until it is needed.

use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use foldhash::HashMap;
use rayon::prelude::*;

use super::contents::Contents;
use super::machines::{Site, Sites};
use super::subagents::{Meta, Subagents};
use crate::analysis::Evidence;
use crate::analysis::aftermath::{Delegation, SubagentCalls};
use crate::analysis::replay::{CallSource, FinishedCall};
use crate::denial::{self, Denial};
use crate::settings::Machine;

pub(crate) struct Neighbourhood<'f> {
    sites: &'f Sites<'f>,
    contents: &'f Contents,
    subagent_calls: &'f HashMap<String, Arc<SubagentCalls>>,
    name: &'f str,
    site: OnceLock<Arc<Site>>,
    meta: OnceLock<Meta>,
}

impl<'f> Neighbourhood<'f> {
    pub(crate) fn new(
        name: &'f str,
        sites: &'f Sites<'f>,
        contents: &'f Contents,
        subagent_calls: &'f HashMap<String, Arc<SubagentCalls>>,
    ) -> Neighbourhood<'f> {
        let (site, meta) = (OnceLock::new(), OnceLock::new());
        Neighbourhood { sites, contents, subagent_calls, name, site, meta }
    }

    pub(crate) fn site(&self) -> &Site {
        self.site.get_or_init(|| self.sites.of_file(self.name, self.contents))
    }

    pub(crate) fn origin(&self) -> Option<ArcStr> {
        self.sites.chosen_origin(self.name).or_else(|| self.site().origin.clone())
    }

    fn numbered_machine(&self) -> &(u32, Arc<Machine>) {
        self.sites.machine(self.site(), self.contents)
    }

    fn subagents(&self) -> Subagents<'_> {
        if self.contents.homes.is_archive {
            Subagents::InArchive { metas: &self.contents.metas, calls: self.subagent_calls }
        } else {
            Subagents::OnDisk(&self.sites.options.request)
        }
    }

    fn meta(&self) -> &Meta {
        self.meta.get_or_init(|| self.subagents().meta(self.name).unwrap_or_default())
    }

    pub(crate) fn hand_over(&self, calls: &[FinishedCall]) {
        if let Some(consumer) = self.sites.options.consumer {
            let (file, origin) = (ArcStr::from(self.name), self.origin());
            let machine = &self.numbered_machine().1;
            consumer.take(&CallSource { file: &file, origin: origin.as_ref(), machine }, calls);
        }
    }

    /// Says of each first-hand sighting whose it is, and in which file.
    pub(crate) fn locate(&self, denials: &mut [Denial]) {
        if denials.is_empty() {
            return;
        }
        let (file, (number, machine)) = (ArcStr::from(self.name), self.numbered_machine());
        let (origin, meta) = (self.origin(), self.meta());
        let is_chosen = self.sites.chosen_origin(self.name).is_some();
        denials.par_iter_mut().with_min_len(512).for_each(|denial| {
            if is_chosen || denial.origin.is_none() {
                denial.origin = origin.clone();
            }
            denial.detail.machine = Some(*number);
            denial.repository = denial.project.as_deref().map(|it| machine.repository(it));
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

impl Evidence for Neighbourhood<'_> {
    fn machine(&self) -> &Machine {
        &self.numbered_machine().1
    }

    fn agent_type(&self) -> Option<&ArcStr> {
        self.meta().agent_type.as_ref()
    }

    fn subagent(&self, delegation: &Delegation) -> Option<Arc<SubagentCalls>> {
        self.subagents().calls(self.name, delegation)
    }
}
