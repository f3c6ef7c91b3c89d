//! Completes what the files of one input gave: the origin, the rule or hook, and the masking.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use foldhash::HashMap;
use rayon::prelude::*;

use super::machines::{PackedSettings, Site, Sites};
pub use super::subagents::Meta;
use super::subagents::{Subagents, is_subagent_file};
use super::{Keep, Posture, Scan};
use crate::analysis::aftermath::{Delegation, SubagentCalls};
use crate::analysis::counts::Counter;
use crate::analysis::replay::{Batch, CallSource, FinishedCall};
use crate::analysis::{ConversationAnalysis, Evidence};
use crate::denial::{self, Denial};
use crate::input::{Homes, Problem};
use crate::settings::Machine;
use crate::source::transcript::{self, Sink, Sinks};
use crate::source::{Conversation, Kind, Period, Reading};

pub struct Findings<'a> {
    pub sites: &'a Sites<'a>,
    // An archive may hold these after the transcripts that need them.
    pub homes: Homes,
    pub settings: PackedSettings,
    pub metas: HashMap<String, Meta>,
    pub denials_held: usize,
    subagent_calls: HashMap<String, Arc<SubagentCalls>>,
    /// A tar can hold one name twice.
    unfinished: HashMap<String, VecDeque<Unfinished<'a>>>,
}

/// The sinks of a conversation that has been read, and waits for `Findings::add`.
struct Unfinished<'a> {
    analysis: ConversationAnalysis<'a>,
    counter: Option<Counter>,
    batch: Option<Batch>,
}

/// What lies around one file. Nothing is looked up until a denial needs it.
struct Neighbourhood<'f, 'a> {
    findings: &'f Findings<'a>,
    name: &'f str,
    site: OnceLock<Arc<Site>>,
}

impl Neighbourhood<'_, '_> {
    fn site(&self) -> &Site {
        self.site.get_or_init(|| self.findings.sites.of(self.name, &self.findings.homes))
    }

    fn numbered_machine(&self) -> &(u32, Arc<Machine>) {
        self.findings.sites.machine(self.site(), &self.findings.settings)
    }

    fn origin(&self) -> Option<ArcStr> {
        self.findings.sites.chosen_origin(self.name).or_else(|| self.site().origin.clone())
    }

    fn hand_over(&self, calls: &[FinishedCall]) {
        if let Some(consumer) = self.findings.sites.options.consumer {
            let (file, origin) = (ArcStr::from(self.name), self.origin());
            let machine = &self.numbered_machine().1;
            consumer.take(&CallSource { file: &file, origin: origin.as_ref(), machine }, calls);
        }
    }

    fn subagents(&self) -> Subagents<'_> {
        let Findings { sites, homes, metas, subagent_calls, .. } = self.findings;
        if homes.is_archive {
            Subagents::InArchive { metas, calls: subagent_calls }
        } else {
            Subagents::OnDisk(&sites.options.request)
        }
    }
}

impl Evidence for Neighbourhood<'_, '_> {
    fn machine(&self) -> &Machine {
        &self.numbered_machine().1
    }

    fn subagent(&self, delegation: &Delegation) -> Option<Arc<SubagentCalls>> {
        self.subagents().calls(self.name, delegation)
    }
}

impl<'a> Findings<'a> {
    pub fn new(sites: &'a Sites<'a>) -> Findings<'a> {
        Findings {
            sites,
            homes: Homes::default(),
            settings: PackedSettings::default(),
            metas: HashMap::default(),
            denials_held: 0,
            subagent_calls: HashMap::default(),
            unfinished: HashMap::default(),
        }
    }

    fn around<'f>(&'f self, name: &'f str) -> Neighbourhood<'f, 'a> {
        Neighbourhood { findings: self, name, site: OnceLock::new() }
    }

    /// `alone_at` is the file's path if it is large and has every core to itself.
    pub fn read_conversation(
        &mut self,
        name: &str,
        conversation: Conversation,
        alone_at: Option<&Path>,
    ) -> Reading {
        let options = self.sites.options;
        let is_packed = self.homes.is_archive;
        let mut analysis = ConversationAnalysis::new(options.request.focus);
        let mut counter = options.count_calls.then(Counter::default);
        let mut batch = options.consumer.map(|_| Batch::default());
        let mut own_calls = (is_packed && is_subagent_file(name)).then(SubagentCalls::default);
        let reading = {
            // In an archive the settings may come later, so nothing is judged before its end.
            let around = self.around(name);
            let hand_over = |calls: &[FinishedCall]| around.hand_over(calls);
            let mut denials = analysis.sink(if is_packed { None } else { Some(&around) });
            let mut batch = batch
                .as_mut()
                .map(|batch| batch.sink(if is_packed { None } else { Some(&hand_over) }));
            let mut sinks = Sinks(vec![&mut denials]);
            sinks.0.extend(counter.as_mut().map(|sink| sink as &mut dyn Sink));
            sinks.0.extend(batch.as_mut().map(|sink| sink as &mut dyn Sink));
            sinks.0.extend(own_calls.as_mut().map(|sink| sink as &mut dyn Sink));
            transcript::read(&mut sinks, name, conversation, alone_at, &options.request)
        };
        self.subagent_calls.extend(own_calls.map(|calls| (name.to_owned(), Arc::new(calls))));
        self.denials_held += analysis.len();
        if !analysis.is_empty() || counter.is_some() || batch.is_some() {
            let unfinished = Unfinished { analysis, counter, batch };
            self.unfinished.entry(name.to_owned()).or_default().push_back(unfinished);
        }
        reading
    }

    pub fn add(
        &mut self,
        name: &str,
        mut reading: Reading,
        scan: &mut Scan,
        activity: &mut HashMap<ArcStr, Period>,
    ) {
        let unfinished = self.unfinished.get_mut(name).and_then(VecDeque::pop_front);
        let Some(kind) = reading.kind else { return add_complaints(name, &mut reading, scan) };
        let (options, around) = (self.sites.options, self.around(name));
        let is_first_hand = !matches!(kind, Kind::Export | Kind::Ledger);
        if let Some(Unfinished { analysis, counter, batch }) = unfinished {
            if !analysis.is_empty() {
                analysis.finish(&around).for_each(|denial| reading.add(denial));
            }
            if let Some(counter) = counter {
                scan.calls.extend(counter.finish(around.origin().as_ref(), |project| {
                    around.machine().repository(project)
                }));
            }
            if let Some(batch) = batch {
                around.hand_over(&batch.finish());
            }
        } else if is_first_hand {
            reading.sightings.par_iter_mut().with_min_len(64).for_each(|denial| {
                let call = denial.detail.call.clone();
                around.machine().attribute(denial, call.as_deref());
            });
        }
        add_complaints(name, &mut reading, scan);
        *scan.tally.files.entry(kind).or_default() += 1;
        scan.tally.bytes += reading.bytes;
        scan.tally.period.join(reading.period);
        if options.count_calls {
            scan.calls.append(&mut reading.calls);
            for (origin, posture) in std::mem::take(&mut reading.origins) {
                scan.origins.entry(origin).or_default().join(posture);
            }
        }
        if reading.sightings.is_empty() && options.keep == Keep::Nothing && options.root.is_none() {
            return;
        }

        let chosen_origin = self.sites.chosen_origin(name);
        let origin = chosen_origin.as_ref().or(around.site().origin.as_ref());
        if let Some(origin) = origin
            && around.site().config.is_some()
        {
            scan.homes.insert(origin.clone());
        }
        if is_first_hand {
            locate(&around, origin, chosen_origin.is_some(), &mut reading.sightings);
        } else if let Some(origin) = &chosen_origin {
            reading.sightings.iter_mut().for_each(|denial| denial.origin = Some(origin.clone()));
        }
        if let Some(origin) = origin
            && options.count_calls
            && is_first_hand
            && kind != Kind::Telemetry
        {
            let client_versions =
                reading.coverage.iter().filter_map(|it| it.version.clone()).collect();
            let posture = Posture {
                last_activity: reading.period.last(),
                client_versions,
                ..Posture::default()
            };
            scan.origins.entry(origin.clone()).or_default().join(posture);
        }

        match options.keep {
            Keep::Settings if is_first_hand => {
                around.machine().load_project(reading.project.as_deref().unwrap_or_default());
            }
            Keep::Coverage => {
                scan.coverage.extend(reading.coverage);
                scan.safety_events.extend(reading.safety_events);
            }
            Keep::Inputs => {
                // Exports and telemetry say for themselves whose they are.
                for denial in &reading.sightings {
                    if let Some(origin) = &denial.origin {
                        activity.entry(origin.clone()).or_default().add(denial.time);
                    }
                }
                if let Some(origin) = origin
                    && is_first_hand
                    && kind != Kind::Telemetry
                {
                    activity.entry(origin.clone()).or_default().join(reading.period);
                }
            }
            _ => {}
        }
        let mut denials = options.secrets.denials(reading.sightings);
        denials.keep_calls_of(|denial| {
            options.keep == Keep::Calls
                || options.request.focus.is_some_and(|tail| denial.id.ends_with(tail))
        });
        scan.denials.append(denials);
    }
}

fn add_complaints(name: &str, reading: &mut Reading, scan: &mut Scan) {
    let problem = |line, cause| Problem { file: name.to_owned(), line, cause };
    let complaints = reading.complaints.iter();
    scan.problems.extend(complaints.map(|(line, cause)| problem(*line, cause.to_string())));
    if reading.further_complaints > 0 {
        let cause = format!("{} more lines could not be read", reading.further_complaints);
        scan.problems.push(problem(None, cause));
    }
    scan.notes.extend(reading.notes.drain(..));
}

/// Says of each first-hand sighting whose it is, and in which file.
fn locate(
    around: &Neighbourhood,
    origin: Option<&ArcStr>,
    overrides: bool,
    denials: &mut [Denial],
) {
    if denials.is_empty() {
        return;
    }
    let (file, (number, machine)) = (ArcStr::from(around.name), around.numbered_machine());
    let meta = around.subagents().meta(around.name).unwrap_or_default();
    denials.par_iter_mut().with_min_len(512).for_each(|denial| {
        if overrides || denial.origin.is_none() {
            denial.origin = origin.cloned();
        }
        denial.detail.machine = Some(*number);
        denial.repository = denial.project.as_deref().map(|project| machine.repository(project));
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
