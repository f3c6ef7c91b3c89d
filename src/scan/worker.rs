//! Reads one input: each file in it goes to its reader, and what they gave to `findings`.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use foldhash::HashMap;

use super::findings::{Findings, Meta};
use super::machines::Sites;
use super::{Keep, Scan};
use crate::input::layout::{self, Role};
use crate::input::{self, Input, Peeked, Problem, Visitor};
use crate::ledger::{self, InputRead};
use crate::settings::SettingsFile;
use crate::source::{self, Expect, Reading};

const LARGE_FILE: u64 = 16 << 20;
/// Settings and subagent notes are far smaller; the rest of a longer one is not read.
pub const LARGEST_SIDE_FILE: u64 = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pace {
    PutOffLarge,
    OneCore,
    AllCores,
}

pub struct Worker<'a> {
    input: &'a Input,
    pace: Pace,
    put_off: Option<u64>,
    readings: Vec<(String, Reading)>,
    problems: Vec<Problem>,
    unreadable: u64,
    findings: Findings<'a>,
}

impl Visitor for Worker<'_> {
    fn wants(&mut self, name: &str) -> bool {
        self.findings.homes.note(name);
        layout::place(name).role != Role::Private && !self.findings.homes.hides(name)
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
                self.findings
                    .settings
                    .insert(name.to_owned(), Arc::new(SettingsFile::parse(name, &content, None)));
                return Ok(());
            }
            Role::Meta => {
                self.findings.metas.insert(name.to_owned(), Meta::read(bytes));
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
            let alone_at = if self.pace == Pace::AllCores { path } else { None };
            source::read(name, &mut bytes, expect, |conversation| {
                self.findings.read_conversation(name, conversation, alone_at)
            })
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

impl<'a> Worker<'a> {
    /// Adds the input to `scan`, or returns its size if it is put off.
    pub fn read(input: &'a Input, pace: Pace, sites: &'a Sites, scan: &mut Scan) -> Option<u64> {
        let mut worker = Worker {
            input,
            pace,
            put_off: None,
            unreadable: 0,
            readings: Vec::new(),
            problems: Vec::new(),
            findings: Findings::new(sites),
        };
        input::unpack(input, &mut worker);
        if worker.put_off.is_none() {
            worker.finish(scan);
        }
        worker.put_off
    }

    fn finish(&mut self, scan: &mut Scan) {
        let problems_before = scan.problems.len();
        scan.tally.unreadable += self.unreadable;
        let mut activity = HashMap::default();
        for (name, reading) in std::mem::take(&mut self.readings) {
            if !self.findings.homes.hides(&name) {
                self.findings.add(&name, reading, scan, &mut activity);
            }
        }
        scan.problems.extend(
            self.problems.drain(..).filter(|problem| !self.findings.homes.hides(&problem.file)),
        );
        if self.findings.sites.options.keep == Keep::Inputs {
            let origins =
                activity.into_iter().map(|(origin, period)| (origin, period.last())).collect();
            scan.inputs.push(InputRead {
                name: self.input.name.clone(),
                whole: scan.problems.len() == problems_before,
                origins,
            });
        }
    }
}
