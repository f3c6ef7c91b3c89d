//! Reads one input. Each file in it goes to its reader, and what they gave is completed at the end.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::complete::{self, ReadFile};
use super::contents::Contents;
use super::file_env::FileEnv;
use super::machines::ConfigDirs;
use super::{EndedInput, Scan, ScanSink, transcripts};
use crate::input::layout::{self, Role};
use crate::input::{self, Input, Integrity, Links, Peeked, Problem, Visitor, file_types};
use crate::ledger;
use crate::source::{self, Emptiness, FileKind, Hint, ReadOptions, Reading};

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

pub(super) struct Worker<'a> {
    input: &'a Input,
    pace: Parallelism,
    dirs: &'a ConfigDirs<'a>,
    sink: &'a mut dyn ScanSink,
    contents: Contents,
    links: Links,
    integrity: Integrity,
    files: Vec<ReadFile>,
    denials_held: usize,
    /// The size of the input, if it was left for later.
    put_off: Option<u64>,
    problems: Vec<Problem>,
    unreadable: u64,
    /// The logs that hold no record, where empty files are doubted.
    idle_logs: Vec<String>,
}

impl Visitor for Worker<'_> {
    fn wants(&mut self, name: &str) -> bool {
        self.contents.note_member(name);
        self.links.note_member(name);
        if layout::place(name).role == Role::Private {
            log::debug!("{name}: skipped: it is private, or no transcript has such a name");
            return false;
        }
        self.contents.is_settings(name) || !self.is_hidden(name)
    }

    fn visit(
        &mut self,
        name: &str,
        mut bytes: Peeked<&mut dyn Read>,
        file: Option<&File>,
    ) -> io::Result<()> {
        if self.denials_held > source::MOST_DENIALS {
            return Err(io::Error::other(source::TOO_MANY));
        }
        let contents = &mut self.contents;
        let hint = match layout::place(name).role {
            Role::Transcript => Hint::Transcript,
            Role::HookLog => Hint::HookLog,
            Role::Manifest => {
                let manifest = contents.take_manifest(name, bytes)?;
                if contents.homes.is_archive {
                    self.integrity.add_manifest(layout::split(name).0, manifest);
                }
                return Ok(());
            }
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
            let needs = &self.dirs.needs;
            let reading = ledger::read(path, needs.calls && !needs.as_uploaded)
                .map_err(|error| io::Error::other(format!("{error:#}")))?;
            self.keep(ReadFile { name: name.to_owned(), reading, findings: None }, hint)
        } else if !bytes.is_whole() && file.is_some_and(|file| self.put_off_if_large(file)) {
            Ok(())
        } else {
            let alone_at = if self.pace == Parallelism::AllCores { plain_path } else { None };
            self.read_file(name, bytes, hint, alone_at)
        }
    }

    fn integrity(&mut self) -> Option<&mut Integrity> {
        Some(&mut self.integrity)
    }

    fn folder(&mut self, name: &str) {
        self.contents.note_folder(name);
    }

    fn link(&mut self, name: String, target: Option<String>) {
        self.contents.note_link(&name, target.as_deref());
        self.links.add(name, target);
    }

    fn note(&mut self, name: &str, note: &str) {
        if let Some(file) = self.files.last_mut().filter(|file| file.name == name) {
            file.reading.notes.push(note.to_owned());
        }
    }

    fn complain(&mut self, problem: Problem) {
        self.unreadable += 1;
        self.problems.push(problem);
    }
}

impl<'a> Worker<'a> {
    /// Adds the input to `scan`, or returns its size if it is put off.
    pub(super) fn read(
        (input, contents): (&'a Input, Contents),
        pace: Parallelism,
        dirs: &'a ConfigDirs,
        (scan, sink): (&mut Scan, &'a mut dyn ScanSink),
    ) -> Option<u64> {
        let (links, integrity, files, problems, idle_logs) = Default::default();
        let mut worker = Worker {
            input,
            pace,
            dirs,
            sink,
            contents,
            links,
            integrity,
            files,
            problems,
            idle_logs,
            denials_held: 0,
            unreadable: 0,
            put_off: None,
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
        hint: Hint,
        alone_at: Option<&Path>,
    ) -> io::Result<()> {
        let ConfigDirs { options, needs, .. } = self.dirs;
        let keeps_calls = needs.denied_calls || needs.surroundings_of.is_some();
        let options = ReadOptions { keeps_calls, ..options.reading };
        let (file, mut findings) = (FileEnv::new(name, self.dirs, &self.contents), None);
        let reading = source::read(name, bytes, hint, &options, |conversation| {
            match transcripts::read(&file, conversation, alone_at, self.sink) {
                Ok((reading, found)) => {
                    findings = Some(found);
                    reading
                }
                Err(error) => Reading::failed(error),
            }
        });
        if let Some(findings) = &mut findings {
            self.denials_held += findings.analysis.len();
            if let Some(calls) = findings.subagent_calls.take() {
                self.contents.subagent_calls.insert(name.to_owned(), Arc::new(calls));
            }
        }
        self.keep(ReadFile { name: name.to_owned(), reading, findings }, hint)
    }

    fn put_off_if_large(&mut self, file: &File) -> bool {
        // With one core there is nobody to keep waiting.
        if self.pace == Parallelism::PutOffLarge && rayon::current_num_threads() > 1 {
            self.put_off =
                file.metadata().ok().map(|about| about.len()).filter(|&size| size >= LARGE_FILE);
        }
        self.put_off.is_some()
    }

    /// Keeps what a file gave, or says why it gave nothing. Returns the error that cut it.
    fn keep(&mut self, mut file: ReadFile, hint: Hint) -> io::Result<()> {
        let ReadFile { name, reading, .. } = &mut file;
        let (failure, doubts) = (reading.failure.take(), self.dirs.options.doubts_empty_files);
        self.denials_held += reading.sightings.len();
        // A clean machine's export is empty too.
        let has_export_name = name.ends_with(".jsonl") || name.ends_with(".ndjson");
        if reading.emptiness == Some(Emptiness::Blank) && has_export_name && !doubts {
            reading.kind = Some(FileKind::Export);
        }
        // `jq -s` makes an empty list of a dead job's output.
        if reading.emptiness == Some(Emptiness::EmptyList) && doubts && self.input.path.is_none() {
            self.problems.push(Problem::new(name, EMPTY));
        } else if reading.kind.is_some() || !reading.complaints.is_empty() {
            self.files.push(file);
        } else if failure.is_none() {
            self.explain_unread(name, reading.emptiness, hint == Hint::Something);
        }
        failure.map_or(Ok(()), Err)
    }

    /// Names a file that holds no record, unless it was only met on the way and is doubted by none.
    fn explain_unread(&mut self, name: &str, emptiness: Option<Emptiness>, is_named: bool) {
        let is_json = file_types::is_json(name);
        if emptiness == Some(Emptiness::Blank) && (is_named || is_json) {
            self.problems.push(Problem::new(name, EMPTY));
        } else if is_named {
            self.problems.push(Problem::new(name, NOT_RECOGNISED));
        } else if self.dirs.options.doubts_empty_files && layout::home_around(name).is_none() {
            if is_json && emptiness == Some(Emptiness::PlainText) {
                self.problems.push(Problem::new(name, NO_JSON));
            } else if !is_json && file_types::is_data(name) {
                self.idle_logs.push(name.to_owned());
            }
        }
    }

    fn is_hidden(&self, name: &str) -> bool {
        let is_hidden = self.contents.homes.hides(name);
        if is_hidden {
            log::debug!("{name}: skipped: it lies in a home, outside the places that are read");
        }
        is_hidden
    }

    fn finish(&mut self, scan: &mut Scan) {
        let problems_before = scan.problems.len();
        let read = self.files.iter().map(|file| file.name.as_str());
        let lost_links = self.links.problems(read, &self.contents.homes);
        scan.tally.unreadable += self.unreadable + lost_links.len() as u64;
        scan.problems.extend(lost_links);
        let integrity = std::mem::take(&mut self.integrity);
        scan.problems.extend(integrity.problems(self.input, &self.contents.homes));
        scan.tally.idle_logs += self.idle_logs.iter().filter(|name| !self.is_hidden(name)).count();
        complete::add_manifests((self.dirs, &self.contents), scan, self.sink);
        for file in std::mem::take(&mut self.files) {
            if self.is_hidden(&file.name) {
                continue;
            }
            if file.reading.emptiness == Some(Emptiness::Blank) && file.reading.is_stored() {
                scan.empty_exports.push(file.name.clone());
            }
            complete::add_file(file, (self.dirs, &self.contents), scan, self.sink);
        }
        let homes = &self.contents.homes;
        scan.problems.extend(self.problems.drain(..).filter(|problem| !homes.hides(&problem.file)));
        self.sink.end_input(&mut EndedInput {
            name: &self.input.name,
            is_whole: scan.problems.len() == problems_before,
            sightings: &mut scan.denials,
        });
    }
}
