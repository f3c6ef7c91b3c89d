//! Completes what the files of one input gave: the origin, the rule or hook, and the masking.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::contents::Contents;
use super::machines::Sites;
use super::neighbourhood::Neighbourhood;
use super::postponed::{Copying, Postponed};
use super::subagents::is_subagent_file;
use super::uploads::ScannedUpload;
use super::{Keep, Scan};
use crate::analysis::aftermath::SubagentCalls;
use crate::analysis::counts::Counter;
use crate::analysis::replay::{Batch, FinishedCall};
use crate::analysis::{ConversationAnalysis, Evidence};
use crate::input::Problem;
use crate::source::transcript::{self, Sink, Sinks};
use crate::source::{Conversation, FileKind, Posture, Reading};

pub(crate) struct Completer<'a> {
    pub sites: &'a Sites<'a>,
    pub contents: Contents,
    pub denials_held: usize,
    subagent_calls: HashMap<String, Arc<SubagentCalls>>,
    /// A tar can hold one name twice.
    unfinished: HashMap<String, VecDeque<Unfinished<'a>>>,
}

/// What is left to do for a conversation that has been read, and waits for `Completer::add`.
struct Unfinished<'a> {
    analysis: ConversationAnalysis<'a>,
    counter: Option<Counter>,
    postponed: Option<Postponed>,
}

impl<'a> Completer<'a> {
    pub(crate) fn new(sites: &'a Sites<'a>, contents: Contents) -> Completer<'a> {
        let (subagent_calls, unfinished) = Default::default();
        Completer { sites, contents, denials_held: 0, subagent_calls, unfinished }
    }

    fn around<'f>(&'f self, name: &'f str) -> Neighbourhood<'f> {
        Neighbourhood::new(name, self.sites, &self.contents, &self.subagent_calls)
    }

    /// `alone_at` is the file's path if it is large and has every core to itself.
    pub(crate) fn read_conversation(
        &mut self,
        name: &str,
        conversation: Conversation,
        alone_at: Option<&Path>,
    ) -> Reading {
        let read = if self.sites.options.consumer.is_some() && self.contents.is_unfinished() {
            self.analyse_and_postpone(name, conversation)
        } else {
            Ok(self.analyse(name, conversation, alone_at))
        };
        let (reading, unfinished) = match read {
            Ok(read) => read,
            Err(error) => return Reading { failure: Some(error), ..Reading::default() },
        };
        let Unfinished { analysis, counter, postponed } = &unfinished;
        self.denials_held += analysis.len();
        if !analysis.is_empty() || counter.is_some() || postponed.is_some() {
            self.unfinished.entry(name.to_owned()).or_default().push_back(unfinished);
        }
        reading
    }

    fn analyse_and_postpone(
        &mut self,
        name: &str,
        conversation: Conversation,
    ) -> io::Result<(Reading, Unfinished<'a>)> {
        let (mut lines, is_stream) = (Copying::new(conversation.lines)?, conversation.is_stream);
        let copied = Conversation { lines: &mut lines, is_stream, as_on_disk: false };
        let (reading, unfinished) = self.analyse(name, copied, None);
        Ok((reading, Unfinished { postponed: Some(lines.finish(is_stream)?), ..unfinished }))
    }

    fn analyse(
        &mut self,
        name: &str,
        conversation: Conversation,
        alone_at: Option<&Path>,
    ) -> (Reading, Unfinished<'a>) {
        let options = self.sites.options;
        let is_packed = self.contents.homes.is_archive;
        let consumer = if self.contents.is_unfinished() { None } else { options.consumer };
        let mut analysis = ConversationAnalysis::new(options.request.focus);
        let mut counter = options.count_calls.then(Counter::default);
        let mut batch = consumer.map(Batch::for_consumer);
        let mut own_calls = (is_packed && is_subagent_file(name)).then(SubagentCalls::default);
        let around = self.around(name);
        let hand_over = |calls: &[FinishedCall]| around.hand_over(calls);
        let reading = {
            // In an archive the subagents may come later, so no denial is judged before its end.
            let mut denials = analysis.sink(if is_packed { None } else { Some(&around) });
            let mut batch = batch.as_mut().map(|batch| batch.sink(Some(&hand_over)));
            let mut sinks = Sinks(vec![&mut denials]);
            sinks.0.extend(counter.as_mut().map(|sink| sink as &mut dyn Sink));
            sinks.0.extend(batch.as_mut().map(|sink| sink as &mut dyn Sink));
            sinks.0.extend(own_calls.as_mut().map(|sink| sink as &mut dyn Sink));
            transcript::read(&mut sinks, name, conversation, alone_at, &options.request)
        };
        if let Some(batch) = batch {
            hand_over(&batch.finish());
        }
        self.subagent_calls.extend(own_calls.map(|calls| (name.to_owned(), Arc::new(calls))));
        (reading, Unfinished { analysis, counter, postponed: None })
    }

    pub(crate) fn add(
        &mut self,
        name: &str,
        mut reading: Reading,
        scan: &mut Scan,
        upload: &mut ScannedUpload,
    ) {
        let unfinished = self.unfinished.get_mut(name).and_then(VecDeque::pop_front);
        let Some(kind) = reading.kind else { return add_complaints(name, &mut reading, scan) };
        let (options, around) = (self.sites.options, self.around(name));
        let is_first_hand = !matches!(kind, FileKind::Export | FileKind::Ledger);
        if let Some(unfinished) = unfinished {
            self.finish_conversation(name, &around, unfinished, &mut reading);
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
        let wants_origins = options.keep != Keep::Nothing
            || options.count_calls
            || options.consumer.is_some()
            || options.root.is_some();
        if reading.sightings.is_empty() && !wants_origins {
            return;
        }

        if is_first_hand {
            around.locate(&mut reading.sightings);
            self.note_origin(&around, kind, &mut reading, scan);
        } else if let Some(origin) = self.sites.chosen_origin(name) {
            reading.rename_origins(&origin);
        }
        upload.add(&mut reading, scan, options);
        match options.keep {
            Keep::Settings if is_first_hand => {
                around.machine().load_project(reading.project.as_deref().unwrap_or_default());
            }
            Keep::Coverage => {
                scan.coverage.extend(reading.coverage);
                scan.safety_events.extend(reading.safety_events);
            }
            _ => {}
        }
        // Rules are matched against these calls, and a workaround's would be masked as evidence.
        if options.keep == Keep::Calls && options.request.focus.is_none() {
            reading.sightings.iter_mut().for_each(|denial| denial.detail.surroundings = None);
        }
        let mut denials = options.secrets.denials(reading.sightings);
        denials.keep_calls_of(|denial| {
            options.keep == Keep::Calls
                || denial.detail.surroundings.is_some()
                || options.request.focus.is_some_and(|tail| denial.id.ends_with(tail))
        });
        scan.denials.append(denials);
    }

    fn finish_conversation(
        &self,
        name: &str,
        around: &Neighbourhood,
        unfinished: Unfinished,
        reading: &mut Reading,
    ) {
        let Unfinished { analysis, counter, postponed } = unfinished;
        if !analysis.is_empty() {
            analysis.finish(around).for_each(|denial| reading.add(denial));
        }
        if let Some(counter) = counter {
            let repository = |project: &str| around.machine().repository(project);
            reading.calls.extend(counter.finish(around.origin().as_ref(), repository));
        }
        let hand_over = |calls: &[FinishedCall]| around.hand_over(calls);
        let options = self.sites.options;
        if let Some((postponed, consumer)) = postponed.zip(options.consumer)
            && let Err(error) = postponed.replay(name, &options.request, consumer, &hand_over)
        {
            reading.complain(None, error.to_string());
        }
    }

    /// Makes a first-hand file speak for its origin, as findings do for theirs.
    fn note_origin(
        &self,
        around: &Neighbourhood,
        kind: FileKind,
        reading: &mut Reading,
        scan: &mut Scan,
    ) {
        let (Some(origin), site) = (around.origin(), around.site()) else { return };
        if site.config.is_some() {
            scan.homes.insert(origin.clone());
        }
        // Telemetry says for itself whose it is.
        if kind == FileKind::Telemetry {
            return;
        }
        let mut posture = Posture { last_activity: reading.period.last(), ..Posture::default() };
        if self.sites.options.count_calls {
            let versions = reading.coverage.iter().filter_map(|seen| seen.version.clone());
            posture.client_versions = versions.collect();
            posture.last_upload = site.made();
            posture.policy = self.sites.managed_policy(site, &self.contents);
        }
        reading.origins.insert(origin, posture);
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
