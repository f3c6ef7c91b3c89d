//! Completes what the files of one input gave: the origin, the rule or hook, and the masking.

use super::machines::{PackedSettings, Sites};
use super::worker::LARGEST_SIDE_FILE;
use super::{Keep, Scan};
use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial};
use crate::input::layout::{self};
use crate::input::{Homes, Problem};
use crate::redact::{redact, redact_denials};
use crate::source::{self, Kind, Period, Reading};
use arcstr::ArcStr;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::Deserialize;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

/// A subagent's `.meta.json`.
#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    agent_type: Option<ArcStr>,
    description: Option<ArcStr>,
    tool_use_id: Option<ArcStr>,
    parent_agent_id: Option<ArcStr>,
}

impl Meta {
    pub fn read(bytes: impl Read) -> Meta {
        let text = io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(
            bytes.take(LARGEST_SIDE_FILE),
        ));
        text.ok()
            .and_then(|text| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok())
            .unwrap_or_default()
    }
}

pub struct Findings<'a> {
    pub sites: &'a Sites<'a>,
    // An archive may hold these after the transcripts that need them.
    pub homes: Homes,
    pub settings: PackedSettings,
    pub metas: HashMap<String, Meta>,
}

impl<'a> Findings<'a> {
    pub fn new(sites: &'a Sites<'a>) -> Findings<'a> {
        Findings {
            sites,
            homes: Homes::default(),
            settings: PackedSettings::default(),
            metas: HashMap::default(),
        }
    }

    /// `alone_at` is the file's path if it is large and has the machine to itself.
    pub fn read_conversation(
        &mut self,
        name: &str,
        conversation: source::Conversation,
        alone_at: Option<&Path>,
    ) -> Reading {
        source::transcript::read(name, conversation, alone_at, &self.sites.options.request)
    }

    pub fn add(
        &self,
        name: &str,
        mut reading: Reading,
        scan: &mut Scan,
        activity: &mut HashMap<ArcStr, Period>,
    ) {
        let problem = |line, cause| Problem { file: name.to_owned(), line, cause };
        scan.problems.extend(
            reading.complaints.iter().map(|(line, cause)| problem(*line, cause.to_string())),
        );
        if reading.further_complaints > 0 {
            scan.problems.push(problem(
                None,
                format!("{} more lines could not be read", reading.further_complaints),
            ));
        }
        let Some(kind) = reading.kind else { return };
        *scan.tally.files.entry(kind).or_default() += 1;
        scan.tally.bytes += reading.bytes;
        scan.tally.period.join(reading.period);

        let options = self.sites.options;
        if reading.sightings.is_empty() && options.keep == Keep::Nothing && options.root.is_none() {
            return;
        }
        let site = self.sites.of(name, &self.homes);
        let chosen_origin = self.sites.chosen_origin(name);
        let origin = chosen_origin.as_ref().or(site.origin.as_ref());
        scan.homes.extend(
            origin.filter(|&origin| site.config.is_some() && !scan.homes.contains(origin)).cloned(),
        );
        let is_first_hand = !matches!(kind, Kind::Export | Kind::Ledger);
        if is_first_hand {
            self.explain(name, &site, &mut reading);
        }
        reading.sightings.par_chunks_mut(512).for_each(|denials| {
            for denial in denials.iter_mut() {
                denial.origin = chosen_origin
                    .clone()
                    .or(denial.origin.take())
                    .or_else(|| origin.filter(|_| is_first_hand).cloned());
                if is_first_hand {
                    crate::denial::id::settle(denial);
                }
                self.trim_detail(denial);
            }
            if !options.show_secrets {
                redact_denials(denials);
            }
        });

        match options.keep {
            Keep::Coverage => {
                scan.coverage.extend(reading.coverage);
                scan.safety_events.extend(reading.safety_events);
            }
            Keep::Inputs => {
                // Exports and telemetry say for themselves whose they are.
                for denial in &reading.sightings {
                    activity
                        .entry(denial.origin.clone().unwrap_or_default())
                        .or_default()
                        .add(denial.time);
                }
                if let Some(origin) = origin.filter(|_| is_first_hand && kind != Kind::Telemetry) {
                    activity.entry(origin.clone()).or_default().join(reading.period);
                }
                activity.remove("");
            }
            _ => {}
        }
        scan.denials.append(&mut reading.sightings);
    }

    /// Adds what the files around this one know: the subagent's type, and the rule or hook.
    fn explain(&self, name: &str, site: &super::machines::Site, reading: &mut Reading) {
        let wants_settings = self.sites.options.keep == Keep::Settings;
        if reading.sightings.is_empty() && !wants_settings {
            return;
        }
        let (number, machine) = self.sites.machine(site, &self.settings);
        if let Some(project) = reading.project.as_ref().filter(|_| wants_settings) {
            machine.load_project(project);
        }
        let (file, meta) = (ArcStr::from(name), self.meta(name).unwrap_or_default());
        reading.sightings.par_iter_mut().with_min_len(64).for_each(|denial| {
            let call = denial.detail.call.clone();
            machine.attribute(denial, call.as_deref());
            denial.detail.machine = Some(*number);
            denial.file = Some(file.clone());
            denial.agent_type = denial.agent_type.take().or_else(|| meta.agent_type.clone());
            if let Some(around) = &mut denial.detail.surroundings {
                around.task = meta.description.clone();
                around.parent_call = meta.tool_use_id.clone();
                around.parent_agent = meta.parent_agent_id.clone();
            }
        });
        // A tool that no rule removed may never have existed.
        reading.sightings.retain(|denial| {
            (denial.blocker, denial.cause) != (Blocker::Unknown, Some(Cause::ToolRemoved))
        });
    }

    fn meta(&self, name: &str) -> Option<Meta> {
        let (stem, _) = name
            .rsplit_once(".jsonl")
            .filter(|(stem, _)| layout::split(stem).1.starts_with("agent-"))?;
        let name = format!("{stem}.meta.json");
        let on_disk = || {
            Some(Path::new(&name))
                .filter(|path| path.is_file())
                .and_then(|path| File::open(path).ok())
        };
        self.metas.get(&name).cloned().or_else(|| on_disk().map(Meta::read))
    }

    /// Keeps the call only for the commands that need it, and masks what surrounds it.
    fn trim_detail(&self, denial: &mut Denial) {
        let options = self.sites.options;
        let is_focus = options.request.focus.is_some_and(|tail| denial.id.ends_with(tail));
        if options.keep != Keep::Calls && !is_focus {
            denial.detail.call = None;
        } else if let (None, Some(tool), Some(subject)) =
            (&denial.detail.call, &denial.tool, &denial.subject)
        {
            denial.detail.call = Some(Arc::new(Call::from_subject(tool, subject)));
        }
        if let Some(around) = denial.detail.surroundings.as_mut().filter(|_| !options.show_secrets)
        {
            let subjects = around.later_calls.iter_mut().map(|call| &mut call.subject);
            for text in subjects.chain([&mut around.prompt, &mut around.task]).flatten() {
                *text = redact(text).as_ref().into();
            }
        }
    }
}
