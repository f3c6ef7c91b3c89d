//! One input → its sightings, with their origin, rule and hook, and with secrets masked.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::Deserialize;

use super::redact::{redact, redact_denials};
use super::sites::{PackedSettings, Sites};
use super::{Keep, Scan};
use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial};
use crate::input::layout::{self, Role};
use crate::input::{self, Homes, Input, Peeked, Problem, Visitor};
use crate::ledger::{self, InputRead};
use crate::policy::SettingsFile;
use crate::source::{self, Expect, Kind, Period, Reading};

const LARGE_FILE: u64 = 16 << 20;
/// Settings and subagent notes are far smaller; the rest of a longer one is not read.
const LARGEST_SIDE_FILE: u64 = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pace {
    PutOffLarge,
    OneCore,
    AllCores,
}

/// A subagent's `.meta.json`.
#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    agent_type: Option<ArcStr>,
    description: Option<ArcStr>,
    tool_use_id: Option<ArcStr>,
    parent_agent_id: Option<ArcStr>,
}

impl Meta {
    fn read(bytes: impl Read) -> Meta {
        let text = io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(
            bytes.take(LARGEST_SIDE_FILE),
        ));
        text.ok()
            .and_then(|text| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok())
            .unwrap_or_default()
    }
}

pub struct Harvester<'a> {
    input: &'a Input,
    pace: Pace,
    sites: &'a Sites<'a>,
    put_off: Option<u64>,
    readings: Vec<(String, Reading)>,
    problems: Vec<Problem>,
    unreadable: u64,
    // What an archive holds besides, which may come after the transcripts that need it.
    homes: Homes,
    settings: PackedSettings,
    metas: HashMap<String, Meta>,
}

impl Visitor for Harvester<'_> {
    fn wants(&mut self, name: &str) -> bool {
        self.homes.note(name);
        layout::place(name).role != Role::Private && !self.homes.hides(name)
    }

    fn visit(
        &mut self,
        name: &str,
        mut bytes: Peeked<&mut dyn Read>,
        file: Option<&File>,
    ) -> io::Result<()> {
        let is_input = name == self.input.name;
        let expect = match layout::place(name).role {
            Role::Transcript => Expect::Transcript,
            _ if is_input && self.input.named => Expect::Something,
            Role::Settings => {
                let mut content = Vec::new();
                bytes.take(LARGEST_SIDE_FILE).read_to_end(&mut content)?;
                self.settings
                    .insert(name.to_owned(), Arc::new(SettingsFile::parse(name, &content, None)));
                return Ok(());
            }
            Role::Meta => {
                self.metas.insert(name.to_owned(), Meta::read(bytes));
                return Ok(());
            }
            _ => Expect::Anything,
        };
        let path = self.input.path.as_deref().filter(|_| is_input);
        let mut reading = if let Some(path) = path.filter(|_| ledger::is_ledger(bytes.head())) {
            ledger::read(path).map_err(|error| io::Error::other(format!("{error:#}")))?
        } else {
            let size = || {
                file?.metadata().ok().map(|about| about.len()).filter(|&size| size >= LARGE_FILE)
            };
            self.put_off = (self.pace == Pace::PutOffLarge && rayon::current_num_threads() > 1)
                .then(size)
                .flatten();
            if self.put_off.is_some() {
                return Ok(());
            }
            source::read(
                name,
                &mut bytes,
                expect,
                path.filter(|_| self.pace == Pace::AllCores),
                &self.sites.options.request,
            )
        };
        let failure = reading.failure.take();
        if reading.kind.is_some() || !reading.complaints.is_empty() {
            self.readings.push((name.to_owned(), reading));
        } else if expect == Expect::Something && failure.is_none() {
            let cause = if bytes.head().is_empty() { "it is empty" } else { NOT_RECOGNISED };
            self.problems.push(Problem::new(name, cause));
        }
        failure.map_or(Ok(()), Err)
    }

    fn complain(&mut self, problem: Problem) {
        self.unreadable += 1;
        self.problems.push(problem);
    }
}

const NOT_RECOGNISED: &str =
    "not a transcript, SDK output, OTLP log, hook log, JSON export, ledger or archive";

impl<'a> Harvester<'a> {
    /// Adds the input to `scan`, or returns its size if it is put off.
    pub fn read(input: &'a Input, pace: Pace, sites: &'a Sites, scan: &mut Scan) -> Option<u64> {
        let (readings, problems, homes, settings, metas) = Default::default();
        let mut harvester = Harvester {
            input,
            pace,
            sites,
            put_off: None,
            unreadable: 0,
            readings,
            problems,
            homes,
            settings,
            metas,
        };
        input::unpack(input, &mut harvester);
        if harvester.put_off.is_none() {
            harvester.finish(scan);
        }
        harvester.put_off
    }

    fn finish(&mut self, scan: &mut Scan) {
        let problems_before = scan.problems.len();
        scan.tally.unreadable += self.unreadable;
        let mut activity = HashMap::default();
        for (name, reading) in std::mem::take(&mut self.readings) {
            if !self.homes.hides(&name) {
                self.add(&name, reading, scan, &mut activity);
            }
        }
        scan.problems
            .extend(self.problems.drain(..).filter(|problem| !self.homes.hides(&problem.file)));
        if self.sites.options.keep == Keep::Inputs {
            let origins =
                activity.into_iter().map(|(origin, period)| (origin, period.last())).collect();
            scan.inputs.push(InputRead {
                name: self.input.name.clone(),
                whole: scan.problems.len() == problems_before,
                origins,
            });
        }
    }

    fn add(
        &self,
        name: &str,
        mut reading: Reading,
        scan: &mut Scan,
        activity: &mut HashMap<ArcStr, Period>,
    ) {
        let problem = |line, cause| Problem { file: name.to_owned(), line, cause };
        scan.problems.extend(
            reading.complaints.iter().map(|&(line, cause)| problem(line, cause.to_owned())),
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
    fn explain(&self, name: &str, site: &super::sites::Site, reading: &mut Reading) {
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
