//! The steps that every scanning command takes: read, select, write, exit.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::args::ScanArgs;
use super::exit::{Exit, show_debug_messages, warn, warn_item};
use super::expect::Expectations;
use super::gate::Gate;
use super::gatekeeper::Gatekeeper;
use super::writer::{WriteOptions, Writer, excuse_closed_pipe};
use super::{ledgers, options, progress, when};
use crate::analysis::calls::{CallList, CallLister, CallQuery};
use crate::analysis::hook_health;
use crate::denial::Denial;
use crate::flagged::{Flag, FlaggedCall};
use crate::input::{self, Discovered, LocalUser};
use crate::redact::Masked;
use crate::render::Data;
use crate::report::{Report, View, plural};
use crate::scan::{self, EveryCall, Needs, Options, Scan, ScanSink, Unmatched};

type MaskedDenials = Masked<Vec<Denial>>;

/// A command gives it a sink, and changes none of its fields.
pub(crate) struct Job<'a> {
    // An audit runs the scan itself, a share of the inputs at a time, so it reads these three.
    pub own: LocalUser,
    pub options: Options,
    pub found: Discovered,
    pub selection: Gatekeeper<'a>,
    pub expectations: Expectations,
    /// It is empty without a gate.
    pub unmatched: Unmatched,
    args: &'a ScanArgs,
    /// An audit writes rows through it while it has the job sift them.
    pub writer: Arc<Writer>,
    /// The flags of `--fail-on`, unless the command weighs its own calls.
    gated_flags: Vec<Flag>,
    /// How many selected denials have no time.
    timeless: usize,
}

/// A scan with its denials parted into the selected ones and the rest.
pub(crate) struct Selected {
    pub scan: Scan,
    others: MaskedDenials,
    pub id_tail: usize,
}

impl Selected {
    pub(crate) fn all_denials(&self) -> impl Iterator<Item = &Denial> {
        self.scan.denials.iter().chain(self.others.iter())
    }
}

pub(crate) fn check_root(options: &Options, homes: usize) -> Result<()> {
    ensure!(
        options.root.is_none() || homes <= 1,
        "--root is one machine's file system, but the input has {homes} origins; \
         use --settings for a shared policy"
    );
    Ok(())
}

impl<'a> Job<'a> {
    pub(crate) fn new(args: &'a ScanArgs) -> Result<Job<'a>> {
        Job::with_own_gates(args, &[], &[])
    }

    /// `own_gates` are the items of `--fail-on` that the command judges itself. `other_files` are
    /// those that it reads or writes, and that the output must not replace.
    pub(crate) fn with_own_gates(
        args: &'a ScanArgs,
        own_gates: &[Gate],
        other_files: &[&Path],
    ) -> Result<Job<'a>> {
        Gate::check_known(&args.fail_on, own_gates)?;
        if args.debug {
            show_debug_messages();
        }
        if let Some(threads) = args.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get().min(1024)).build_global()?;
        }
        let own = LocalUser::from_environment();
        // To find the time zone takes as long as to list a small home.
        let (mut found, timezone) = rayon::join(
            || input::discover(&args.paths, &own),
            || when::timezone(args.timezone.as_deref()),
        );
        let now = Timestamp::now().to_zoned_datetime(timezone?);
        let selection = Gatekeeper::new(&args.fail_on, options::selection(args, &now)?);
        let expectations = args.expect.as_ref().map(|path| Expectations::read(path, now.date()));
        let expectations = expectations.transpose()?.unwrap_or_default();
        let options = options::options(args)?;
        let others: Vec<&Path> = args
            .settings
            .iter()
            .chain(&args.expect)
            .map(PathBuf::as_path)
            .chain(other_files.iter().copied())
            .collect();
        let write = WriteOptions {
            format: args.format,
            path: args.output.as_deref(),
            color: args.color,
            secrets: options.secrets,
            is_summary: args.summary,
        };
        let writer = Writer::open(write, &now, &mut found.inputs, &others)?;
        let unmatched = if args.fail_on.is_empty() {
            Unmatched::default()
        } else {
            Unmatched::of(selection.options())
        };
        let weighs_calls = own_gates.iter().any(|gate| gate.flag().is_some());
        Ok(Job {
            gated_flags: if weighs_calls { Vec::new() } else { selection.flags() },
            unmatched,
            options,
            found,
            selection,
            own,
            writer: Arc::new(writer),
            args,
            expectations,
            timeless: 0,
        })
    }

    /// Reads the inputs, and names what could not be read.
    pub(crate) fn read<S: ScanSink>(&mut self, sink: S) -> Result<(Scan, S)> {
        let query = CallQuery { flags: self.gated_flags.clone(), ..CallQuery::default() };
        let for_gates = (!query.flags.is_empty()).then(|| self.lister(&query));
        let replays = sink.needs().calls && !sink.needs().takes_stored;
        // Of stored calls, only the counts tell which client made them.
        let has_gate_on_hooks = self.selection.flags().contains(&Flag::Unguarded);
        let for_writer = Needs {
            lead_surroundings: self.writer.tells_of_leads(),
            ..Needs::counts_if(self.writer.needs_counts() || has_gate_on_hooks)
        };
        let sink = ((for_writer, for_gates), sink);
        let (needs, inputs) = (sink.needs(), &self.found.inputs);
        let (mut scan, ((_, for_gates), sink)) = if let Some(run) = self.args.run {
            self.found.problems.iter().for_each(warn);
            (ledgers::past_run(inputs, run, self.options.secrets, &needs)?, sink)
        } else {
            let options = Options { skip_before: self.skip_before(&needs), ..self.options.clone() };
            let (mut scan, sink) = progress::watching(inputs.len(), |done| {
                scan::scan(inputs, &self.own, &options, sink, done)
            });
            if needs.counts {
                ledgers::add_counts(inputs, &mut scan);
            }
            (scan, sink)
        };
        check_root(&self.options, scan.homes.len())?;
        scan.notes.extend(scan.replayable.note().filter(|_| replays));
        hook_health::add_stored_runs(&mut scan.hook_runs, &scan.flagged);
        self.name_problems(&mut scan);
        self.selection.doubt_stored(&scan);
        if let Some(lister) = for_gates {
            let mut flagged = self.list(lister, &scan, scan.denials.iter());
            self.expectations.sift_listed(&mut flagged.calls, &query.flags);
            self.selection.weigh_calls(&query.flags, &flagged, &scan);
        }
        Ok((scan, sink))
    }

    /// Returns the query for the calls that the options select, to be shown.
    pub(crate) fn shown_calls(&self) -> CallQuery {
        CallQuery {
            blockers: self.args.blocker.clone(),
            aftermaths: self.args.aftermath.clone(),
            shown_with: Some(self.options.secrets),
            ..CallQuery::default()
        }
    }

    /// Returns the sink that lists the selected calls.
    pub(crate) fn lister<'q>(&self, query: &'q CallQuery) -> EveryCall<CallLister<'q>> {
        EveryCall::new(CallLister::new(query), self.selection.options().clone())
    }

    /// Returns a lister's calls, with those of findings and ledgers. `denials` are all that the scan
    /// found, selected or not.
    pub(crate) fn list<'d>(
        &self,
        mut lister: EveryCall<CallLister>,
        scan: &Scan,
        denials: impl Iterator<Item = &'d Denial>,
    ) -> CallList {
        let selection = self.selection.options();
        lister
            .consumer
            .take_stored(scan.flagged.iter().filter(|call| selection.allows_flagged(call)));
        lister.consumer.finish(denials)
    }

    /// A pipe gives its bytes only once.
    pub(crate) fn can_read_again(&self) -> bool {
        self.found.inputs.iter().all(|input| input.path.as_deref().is_some_and(Path::is_file))
    }

    /// Reads the inputs for another sink. What is wrong with them was named the first time.
    pub(crate) fn read_again<S: ScanSink>(&self, sink: S) -> S {
        let inputs = &self.found.inputs;
        let (_, sink) = progress::watching(inputs.len(), |done| {
            scan::scan(inputs, &self.own, &self.options, sink, done)
        });
        sink
    }

    /// Returns `--since` if what came before it has no bearing on the answer. A gate asks what
    /// kinds of file were read, and an old denial still uses an expectation.
    fn skip_before(&self, needs: &Needs) -> Option<Timestamp> {
        let needs_all = needs.has_use_for_every_file()
            || !self.args.fail_on.is_empty()
            || self.args.expect.is_some();
        if needs_all { None } else { self.selection.options().since }
    }

    pub(crate) fn name_problems(&mut self, scan: &mut Scan) {
        scan.problems.splice(..0, std::mem::take(&mut self.found.problems));
        scan.problems.iter().for_each(warn);
        scan.notes.iter().for_each(|note| self.writer.tell_person(note));
    }

    pub(crate) fn nothing_to_read(&self) -> anyhow::Error {
        warn("looked in:");
        self.found.tried.iter().for_each(|path| warn_item(path.display()));
        anyhow::anyhow!("nothing to read: no transcripts or other known files were found")
    }

    /// Reads the inputs and selects the denials. The sink comes back with its result.
    pub(crate) fn scan<S: ScanSink>(&mut self, sink: S) -> Result<(Selected, S)> {
        let shows_counts = sink.needs().counts || self.writer.needs_counts();
        // Only the counts show the origins, projects and tools that have no denial.
        let for_unmatched = Needs::counts_if(self.unmatched.values().next().is_some());
        let (scan, (_, sink)) = self.read((for_unmatched, sink))?;
        if scan.found_nothing() {
            return Err(self.nothing_to_read());
        }
        let mut selected = self.select(scan);
        if !shows_counts && !self.args.fail_on.is_empty() {
            (selected.scan.calls, selected.scan.origins) = Default::default();
        }
        Ok((selected, sink))
    }

    /// Keeps only these of the selected denials. No other can then fail a gate.
    pub(crate) fn narrow(&mut self, selected: &mut Selected, keep: impl Fn(&Denial) -> bool) {
        selected.scan.denials.retain(keep);
        self.selection.reset();
        selected.scan.denials.iter().for_each(|denial| self.selection.weigh(denial));
    }

    pub(crate) fn select(&mut self, mut scan: Scan) -> Selected {
        let id_tail = self.writer.id_tail(&scan.denials);
        let (mut others, expected) = self.sift(&mut scan.denials);
        others.append(expected);
        self.assemble(scan, others, id_tail)
    }

    /// Takes out the denials that the options leave out, and those that are expected. The gates
    /// weigh the rest. Each denial passes here once.
    pub(crate) fn sift(&mut self, denials: &mut MaskedDenials) -> (MaskedDenials, MaskedDenials) {
        for denial in denials.iter() {
            self.expectations.notice(denial);
            let Denial { tool, project, origin, .. } = denial;
            self.unmatched.notice(tool.as_deref(), project.as_deref(), origin.as_deref());
        }
        let left_out = denials.extract(|denial| !self.selection.options().allows(denial));
        for denial in left_out.iter().filter(|denial| !self.expectations.foresee(denial)) {
            self.selection.weigh_left_out(denial);
        }
        let expected = denials.extract(|denial| self.expectations.claim(denial));
        expected.iter().for_each(|denial| self.selection.weigh_expected(denial));
        denials.iter().for_each(|denial| self.selection.weigh(denial));
        self.timeless += denials.iter().filter(|denial| denial.time.is_none()).count();
        (left_out, expected)
    }

    /// Takes what is expected from an audit's new flagged calls, and has the gates weigh the rest.
    pub(crate) fn sift_flagged(&mut self, calls: &mut Masked<Vec<FlaggedCall>>) {
        self.expectations.sift_flagged(calls);
        self.selection.weigh_new(calls);
    }

    /// For a scan whose denials have been through `sift`.
    pub(crate) fn selected(&mut self, scan: Scan) -> Selected {
        let id_tail = self.writer.id_tail(&scan.denials);
        self.assemble(scan, Masked::default(), id_tail)
    }

    fn assemble(&mut self, mut scan: Scan, others: MaskedDenials, id_tail: usize) -> Selected {
        self.warn_of_unmatched(&scan);
        scan.calls.retain(|call| self.selection.options().allows_counted(call));
        scan.flagged.retain(|call| self.selection.options().allows_flagged(call));
        scan.hook_runs.retain(|run| self.selection.options().allows_hook_run(run));
        scan.origins.retain(|origin, _| self.selection.options().allows_origin(Some(origin)));
        if self.timeless > 0 && self.selection.options().is_bounded() {
            let denials = plural(self.timeless, "denial");
            warn(format!("{denials} without a time passed --since and --until"));
        }
        Selected { scan, others, id_tail }
    }

    fn warn_of_unmatched(&mut self, scan: &Scan) {
        for call in &scan.calls {
            let (project, origin) = (&call.setting.project, &call.setting.origin);
            self.unmatched.notice(Some(&call.tool), project.as_deref(), origin.as_deref());
        }
        scan.origins.keys().for_each(|origin| self.unmatched.notice(None, None, Some(origin)));
        for (option, value) in self.unmatched.values() {
            warn(format!("{option} {value} matches nothing that was read"));
        }
    }

    pub(crate) fn view<'v>(&'v self, selected: &'v Selected, top: Option<usize>) -> View<'v> {
        let period = self.selection.options();
        let bounds = (period.since, period.until);
        self.writer.view(&selected.scan, &selected.others, bounds, selected.id_tail, top)
    }

    /// Writes the result, and returns the exit status.
    pub(crate) fn finish(self, selected: Selected, report: Report, data: Data) -> Result<Exit> {
        excuse_closed_pipe(self.write(report, &selected, data))?;
        let exit = self.exit(&selected.scan);
        // Freeing a million records one by one would only delay the exit.
        std::mem::forget(selected);
        Ok(exit)
    }

    /// Unlike `finish`, this takes a closed pipe for an error.
    pub(crate) fn write(
        &self,
        mut report: Report,
        selected: &Selected,
        data: Data,
    ) -> io::Result<()> {
        self.expectations.add_to(&mut report);
        self.writer.write(report, &self.view(selected, Some(0)), data)
    }

    pub(crate) fn exit(&self, scan: &Scan) -> Exit {
        if let Some(summary) = self.expectations.summary() {
            self.writer.tell_person(summary);
        }
        self.expectations.warn_of_stale_entries();
        match self.selection.judge(&scan.tally) {
            Exit::Done if !scan.problems.is_empty() => Exit::Partial,
            exit => exit,
        }
    }
}
