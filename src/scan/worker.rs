//! Reads one input: each file in it goes to its reader, and what they gave to the `Completer`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::complete::Completer;
use super::machines::Sites;
use super::uploads::ScannedUpload;
use super::{Keep, Options, Scan};
use crate::input::layout::{self, Role};
use crate::input::{self, Input, Links, Peeked, Problem, Visitor, names};
use crate::ledger::{self, InputRead};
use crate::source::{self, FileKind, Hint, ReadOptions, Reading};

/// A file of this size would keep the other cores waiting if it happened to come last.
const LARGE_FILE: u64 = 16 << 20;

const NOT_RECOGNISED: &str =
    "not a transcript, SDK output, OTLP log, hook log, JSON export, ledger or archive";
const EMPTY: &str = "it is empty, as a job that died at its start leaves its output";
const NO_JSON: &str = "it holds no JSON, as a job that crashed leaves its output";
const PACKED_LEDGER: &str = "a ledger is read only as a plain file; unpack it first";

/// What to do with a large plain file. A scan first reads the small files and notes the large
/// ones, and then reads those, the largest first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Parallelism {
    /// Report its size and leave it unread.
    PutOffLarge,
    /// Read it on this core, while the others read other files.
    OneCore,
    /// Read stretches of it on all cores.
    AllCores,
}

impl Parallelism {
    /// With one core there is nobody to keep waiting.
    fn puts_off(self, size: u64, cores: usize) -> bool {
        self == Parallelism::PutOffLarge && cores > 1 && size >= LARGE_FILE
    }
}

pub(crate) struct Worker<'a> {
    input: &'a Input,
    pace: Parallelism,
    /// The size of the input, if it was left for later.
    put_off: Option<u64>,
    readings: Vec<(String, Reading)>,
    problems: Vec<Problem>,
    unreadable: u64,
    /// The logs in which a gate found no record.
    idle_logs: Vec<String>,
    links: Links,
    completer: Completer<'a>,
}

impl Visitor for Worker<'_> {
    fn wants(&mut self, name: &str) -> bool {
        self.completer.contents.note_member(name);
        self.links.note_member(name);
        if layout::place(name).role == Role::Private {
            log::debug!("{name}: skipped: it is private, or no transcript has such a name");
            return false;
        }
        self.completer.contents.is_settings(name) || !self.is_hidden(name)
    }

    fn visit(
        &mut self,
        name: &str,
        mut bytes: Peeked<&mut dyn Read>,
        file: Option<&File>,
    ) -> io::Result<()> {
        if self.completer.denials_held > source::MOST_DENIALS {
            return Err(io::Error::other(source::TOO_MANY));
        }
        let contents = &mut self.completer.contents;
        let expect = match layout::place(name).role {
            Role::Transcript => Hint::Transcript,
            Role::HookLog => Hint::HookLog,
            Role::Manifest => return contents.take_manifest(name, bytes),
            _ if self.input.named && name == self.input.name => Hint::Something,
            Role::Meta => {
                contents.take_meta(name, bytes);
                return Ok(());
            }
            role if contents.is_settings(name) => {
                let start = contents.take_settings(name, &mut bytes)?;
                if role == Role::Settings || self.is_hidden(name) {
                    return Ok(());
                }
                // Only its name suggests settings, so it may be evidence all the same.
                return self.read_file(name, start.chain(bytes), Hint::Anything, None);
            }
            // Its bytes are not packed as its name says, so it must at least hold records.
            _ if file.is_some() && input::promises_packing(name, bytes.head()) => Hint::Something,
            _ => Hint::Anything,
        };
        let plain_path = file.and(self.input.path.as_deref());
        if ledger::is_ledger(bytes.head()) {
            let path = plain_path.ok_or_else(|| io::Error::other(PACKED_LEDGER))?;
            let wants_origins = self.completer.sites.options.consumer.is_some();
            let read = ledger::read(path, wants_origins)
                .map_err(|error| io::Error::other(format!("{error:#}")));
            self.keep(name, read?, expect)
        } else if !bytes.is_whole() && file.is_some_and(|file| self.put_off_if_large(file)) {
            Ok(())
        } else {
            let alone_at = if self.pace == Parallelism::AllCores { plain_path } else { None };
            self.read_file(name, bytes, expect, alone_at)
        }
    }

    fn folder(&mut self, name: &str) {
        self.completer.contents.note_folder(name);
    }

    fn link(&mut self, name: String, target: Option<String>) {
        self.completer.contents.note_link(&name, target.as_deref());
        self.links.add(name, target);
    }

    fn note(&mut self, name: &str, note: &str) {
        if let Some((_, reading)) = self.readings.last_mut().filter(|(last, _)| last == name) {
            reading.notes.push(note.to_owned());
        }
    }

    fn complain(&mut self, problem: Problem) {
        self.unreadable += 1;
        self.problems.push(problem);
    }
}

impl<'a> Worker<'a> {
    /// Adds the input to `scan`, or returns its size if it is put off.
    pub(crate) fn read(
        input: &'a Input,
        pace: Parallelism,
        sites: &'a Sites,
        scan: &mut Scan,
    ) -> Option<u64> {
        let contents = sites.previews.lock().remove(&input.name).unwrap_or_default();
        let mut worker = Worker {
            input,
            pace,
            put_off: None,
            unreadable: 0,
            idle_logs: Vec::new(),
            readings: Vec::new(),
            problems: Vec::new(),
            links: Links::default(),
            completer: Completer::new(sites, contents),
        };
        input::unpack(input, &mut worker);
        if worker.put_off.is_none() {
            worker.finish(scan);
        }
        worker.put_off
    }

    fn read_file(
        &mut self,
        name: &str,
        bytes: impl Read,
        expect: Hint,
        alone_at: Option<&Path>,
    ) -> io::Result<()> {
        let Options { request, keep, .. } = self.completer.sites.options;
        let keeps_calls = *keep == Keep::Calls || request.focus.is_some();
        let request = &ReadOptions { keeps_calls, ..*request };
        let reading = source::read(name, bytes, expect, request, |conversation| {
            self.completer.read_conversation(name, conversation, alone_at)
        });
        self.keep(name, reading, expect)
    }

    fn put_off_if_large(&mut self, file: &File) -> bool {
        let cores = rayon::current_num_threads();
        // The size is asked for only where it could matter.
        if self.pace.puts_off(u64::MAX, cores) {
            let size = file.metadata().ok().map(|about| about.len());
            self.put_off = size.filter(|&size| self.pace.puts_off(size, cores));
        }
        self.put_off.is_some()
    }

    /// Keeps what a file gave, or says why it gave nothing. Returns the error that cut it.
    fn keep(&mut self, name: &str, mut reading: Reading, expect: Hint) -> io::Result<()> {
        let failure = reading.failure.take();
        let is_named = expect == Hint::Something;
        self.completer.denials_held += reading.sightings.len();
        // A clean machine's export is empty too, so only a gate has to doubt such a file.
        let is_empty_export =
            reading.is_blank && (name.ends_with(".jsonl") || name.ends_with(".ndjson"));
        let has_gate = self.completer.sites.options.has_gate;
        if is_empty_export && !has_gate {
            reading.kind = Some(FileKind::Export);
        }
        // `jq -s` makes such a list of a dead job's output.
        if reading.is_empty_list && has_gate && self.input.path.is_none() {
            self.problems.push(Problem::new(name, EMPTY));
        } else if reading.kind.is_some() || !reading.complaints.is_empty() {
            self.readings.push((name.to_owned(), reading));
        } else if failure.is_none() && reading.is_blank && (is_named || names::is_json(name)) {
            self.problems.push(Problem::new(name, EMPTY));
        } else if failure.is_none() && is_named {
            self.problems.push(Problem::new(name, NOT_RECOGNISED));
        } else if failure.is_none() && has_gate && layout::home_around(name).is_none() {
            if names::is_json(name) && reading.is_plain_text {
                self.problems.push(Problem::new(name, NO_JSON));
            } else if names::is_data(name) && !names::is_json(name) {
                self.idle_logs.push(name.to_owned());
            }
        }
        failure.map_or(Ok(()), Err)
    }

    fn is_hidden(&self, name: &str) -> bool {
        let is_hidden = self.completer.contents.homes.hides(name);
        if is_hidden {
            log::debug!("{name}: skipped: it lies in a home, outside the places that are read");
        }
        is_hidden
    }

    fn finish(&mut self, scan: &mut Scan) {
        let problems_before = scan.problems.len();
        let read = self.readings.iter().map(|(name, _)| name.as_str());
        let lost_links = self.links.problems(read, &self.completer.contents.homes);
        scan.tally.unreadable += self.unreadable + lost_links.len() as u64;
        scan.problems.extend(lost_links);
        scan.tally.idle_logs += self.idle_logs.iter().filter(|name| !self.is_hidden(name)).count();
        let mut upload = ScannedUpload::default();
        upload.add_manifests(self.completer.sites, &self.completer.contents, scan);
        for (name, reading) in std::mem::take(&mut self.readings) {
            if !self.is_hidden(&name) {
                if reading.is_blank && reading.kind == Some(FileKind::Export) {
                    scan.empty_exports.push(name.clone());
                }
                self.completer.add(&name, reading, scan, &mut upload);
            }
        }
        scan.problems.extend(
            self.problems
                .drain(..)
                .filter(|problem| !self.completer.contents.homes.hides(&problem.file)),
        );
        if self.completer.sites.options.keep == Keep::Inputs {
            scan.inputs.push(InputRead {
                name: self.input.name.clone(),
                whole: scan.problems.len() == problems_before,
                origins: upload.origins,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_put_off_only_once_and_only_if_other_cores_would_wait() {
        assert!(Parallelism::PutOffLarge.puts_off(LARGE_FILE, 2));
        assert!(!Parallelism::PutOffLarge.puts_off(LARGE_FILE - 1, 2));
        assert!(!Parallelism::PutOffLarge.puts_off(LARGE_FILE, 1));
        assert!(
            !Parallelism::OneCore.puts_off(LARGE_FILE, 2)
                && !Parallelism::AllCores.puts_off(LARGE_FILE, 2)
        );
    }
}
