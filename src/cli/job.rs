//! The steps that every scanning command takes: read, select, write, exit.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::CommandFactory;
use jiff::Timestamp;

use super::args::{Cli, ScanArgs};
use super::exit::{Exit, show_debug_messages, warn, warn_item};
use super::expect::Expectations;
use super::gate::{Gate, Gatekeeper};
use super::writer::{WriteOptions, Writer, excuse_closed_pipe};
use super::{ledgers, options, progress, when};
use crate::denial::Denial;
use crate::input::{self, Discovered, LocalUser};
use crate::redact::Masked;
use crate::render::Data;
use crate::report::{Report, View, plural};
use crate::scan::{self, Keep, Options, Scan, Unmatched};

type MaskedDenials = Masked<Vec<Denial>>;

pub(crate) struct Job<'a> {
    // An audit narrows the inputs and runs the scan itself, so it needs these three.
    pub own: LocalUser,
    pub options: Options<'a>,
    pub found: Discovered,
    pub selection: Gatekeeper<'a>,
    pub expectations: Expectations,
    /// It is empty without a gate.
    pub unmatched: Unmatched,
    args: &'a ScanArgs,
    /// An audit writes rows through it while it has the job sift them.
    pub writer: Arc<Writer>,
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
    /// Keeps the denial with this id, or else those whose id ends with it.
    pub(crate) fn narrow_to(&mut self, tail: &str) -> &[Denial] {
        let denials = &mut self.scan.denials;
        let is_whole_id = denials.iter().any(|denial| denial.id == tail);
        denials.retain(|it| if is_whole_id { it.id == tail } else { it.id.ends_with(tail) });
        denials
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
    /// `ledger` is a file that the run writes besides its output.
    pub(crate) fn new(args: &'a ScanArgs, keep: Keep, ledger: Option<&Path>) -> Result<Job<'a>> {
        Job::with_own_gates(args, keep, ledger, &[])
    }

    /// `own_gates` are the items of `--fail-on` that the command judges itself.
    pub(crate) fn with_own_gates(
        args: &'a ScanArgs,
        keep: Keep,
        ledger: Option<&Path>,
        own_gates: &[Gate],
    ) -> Result<Job<'a>> {
        Gate::check_known(&args.fail_on, own_gates)?;
        if let Some(first) = args.paths.first()
            && !first.exists()
            && Cli::command().find_subcommand(first).is_some()
        {
            bail!("to run `{}`, put it before the options", first.display());
        }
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
        let mut options = options::options(args, keep)?;
        let others: Vec<&Path> =
            args.settings.iter().chain(&args.expect).map(PathBuf::as_path).chain(ledger).collect();
        let write = WriteOptions {
            format: args.format,
            path: args.output.as_deref(),
            color: args.color,
            secrets: options.secrets,
            is_summary: args.summary,
        };
        let writer = Writer::open(write, &now, &mut found.inputs, &others)?;
        options.count_calls = writer.needs_counts();
        let unmatched = if options.has_gate {
            Unmatched::of(selection.options())
        } else {
            Unmatched::default()
        };
        Ok(Job {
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

    /// Makes the scan gather the surroundings of the denials whose id ends with `tail`.
    pub(crate) fn focused_on(mut self, tail: &'a str) -> Job<'a> {
        self.options.request.focus = Some(tail);
        self
    }

    /// Reads the inputs, and names what could not be read.
    pub(crate) fn read(&mut self) -> Result<Scan> {
        if self.needs_only_the_period() {
            self.options.skip_before = self.selection.period().since;
        }
        let inputs = &self.found.inputs;
        let mut scan = if let Some(run) = self.args.run {
            self.found.problems.iter().for_each(warn);
            ledgers::past_run(inputs, run, &self.options)?
        } else {
            let mut scan = progress::watching(inputs.len(), |done| {
                scan::scan(inputs, &self.own, &self.options, done)
            });
            if self.options.count_calls {
                ledgers::add_counts(inputs, &mut scan);
            }
            scan
        };
        check_root(&self.options, scan.homes.len())?;
        self.name_problems(&mut scan);
        Ok(scan)
    }

    /// Whether what came before `--since` has no bearing on the answer. Counts list every origin,
    /// a gate asks what kinds of file were read, and an old denial still uses an expectation.
    fn needs_only_the_period(&self) -> bool {
        let Options { keep, count_calls, consumer, has_gate, .. } = &self.options;
        *keep == Keep::Nothing
            && !count_calls
            && consumer.is_none()
            && !has_gate
            && self.args.expect.is_none()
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

    pub(crate) fn scan(&mut self) -> Result<Selected> {
        // Only the counts show the origins, projects and tools that have no denial.
        let wants_counts = self.options.count_calls;
        self.options.count_calls |= self.unmatched.values().next().is_some();
        let scan = self.read()?;
        self.options.count_calls = wants_counts;
        if scan.found_nothing() {
            return Err(self.nothing_to_read());
        }
        let mut selected = self.select(scan);
        if !wants_counts && self.options.has_gate {
            (selected.scan.calls, selected.scan.origins) = Default::default();
        }
        Ok(selected)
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
        denials.iter().for_each(|denial| self.selection.weigh(denial));
        self.timeless += denials.iter().filter(|denial| denial.time.is_none()).count();
        (left_out, expected)
    }

    /// For a scan whose denials have been through `sift`.
    pub(crate) fn selected(&mut self, scan: Scan) -> Selected {
        let id_tail = self.writer.id_tail(&scan.denials);
        self.assemble(scan, Masked::default(), id_tail)
    }

    fn assemble(&mut self, mut scan: Scan, others: MaskedDenials, id_tail: usize) -> Selected {
        self.warn_of_unmatched(&scan);
        scan.calls.retain(|call| self.selection.options().allows_counted(call));
        scan.origins.retain(|origin, _| self.selection.options().allows_origin(Some(origin)));
        if self.timeless > 0 && self.selection.period().is_bounded() {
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
        let period = self.selection.period();
        let bounds = (period.since, period.until);
        self.writer.view(&selected.scan, &selected.others, bounds, selected.id_tail, top)
    }

    /// Writes the result, and returns the exit status.
    pub(crate) fn finish(mut self, selected: Selected, report: Report, data: Data) -> Result<Exit> {
        // `show` has narrowed the selection to one denial, and only that one may fail a gate.
        if self.options.request.focus.is_some() {
            self.selection.reset();
            selected.scan.denials.iter().for_each(|denial| self.selection.weigh(denial));
        }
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
