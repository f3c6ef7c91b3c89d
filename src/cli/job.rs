//! The steps that every scanning command takes: read, select, write, exit.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::CommandFactory;
use jiff::Timestamp;

use super::args::{Cli, ScanArgs};
use super::exit::{Exit, show_debug_messages, warn, warn_item};
use super::gate::{Gate, Gatekeeper};
use super::writer::Writer;
use super::{options, progress, when};
use crate::denial::Denial;
use crate::input::{self, Discovered, Own};
use crate::redact::{Masked, Secrets};
use crate::render::{Data, Format, Page, Style};
use crate::report::{self, Gaps, Report, View, plural};
use crate::scan::{self, Keep, Options, Scan};

const TOP: usize = 10;

pub struct Job<'a> {
    // An audit narrows the inputs and reroutes the scan's rows, so it needs these two.
    pub options: Options<'a>,
    pub found: Discovered,
    pub selection: Gatekeeper<'a>,
    pub style: Style,
    own: Own,
    writer: Writer,
    gaps: Gaps,
    summary_only: bool,
}

/// A scan with its denials parted into the selected ones and the rest.
pub struct Selected {
    pub scan: Scan,
    others: Masked<Vec<Denial>>,
    id_tail: usize,
}

impl Selected {
    /// Keeps the denial with this id, or else those whose id ends with it.
    pub fn narrow_to(&mut self, tail: &str) -> &[Denial] {
        let denials = &mut self.scan.denials;
        let is_whole_id = denials.iter().any(|denial| denial.id == tail);
        denials.retain(|it| if is_whole_id { it.id == tail } else { it.id.ends_with(tail) });
        denials
    }
}

impl<'a> Job<'a> {
    /// `ledger` is a file that the run writes besides its output.
    pub fn new(args: &'a ScanArgs, keep: Keep, ledger: Option<&Path>) -> Result<Job<'a>> {
        Job::with_own_gates(args, keep, ledger, &[])
    }

    /// `own_gates` are the items of `--fail-on` that the command judges itself.
    pub fn with_own_gates(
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
        let now = Timestamp::now().to_zoned_datetime(when::timezone(args.timezone.as_deref())?);
        let selection = Gatekeeper::new(&args.fail_on, options::selection(args, &now)?);
        let mut options = options::options(args, keep)?;
        if let Some(threads) = args.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get().min(1024)).build_global()?;
        }

        let own = Own::from_environment();
        let mut found = input::discover(&args.paths, &own);
        let others: Vec<&Path> = args.settings.iter().map(PathBuf::as_path).chain(ledger).collect();
        let writer = Writer::open(args, &mut found.inputs, &others)?;
        if args.summary && !writer.format().has_overview() {
            bail!("--summary is for html and xlsx");
        }
        options.count_calls = writer.format().has_overview();
        let style = writer.style(args.color, &now);
        Ok(Job {
            options,
            found,
            selection,
            style,
            own,
            writer,
            gaps: Gaps::default(),
            summary_only: args.summary,
        })
    }

    /// Makes the scan gather the surroundings of the denials whose id ends with `tail`.
    pub fn focused_on(mut self, tail: &'a str) -> Job<'a> {
        self.options.request.focus = Some(tail);
        self
    }

    /// Reads the inputs, and names what could not be read.
    pub fn read(&mut self) -> Result<Scan> {
        let inputs = &self.found.inputs;
        let mut scan = progress::watching(inputs.len(), |done| {
            scan::scan(inputs, &self.own, &self.options, done)
        });
        if self.options.root.is_some() && scan.homes.len() > 1 {
            bail!(
                "--root is one machine's file system, but the input has {} origins; \
                 use --settings for a shared policy",
                scan.homes.len()
            );
        }
        scan.problems.splice(..0, std::mem::take(&mut self.found.problems));
        scan.problems.iter().for_each(warn);
        // Not every output of these formats has a place for notes.
        if self.is_for_machines() {
            scan.notes.iter().for_each(warn);
        }
        Ok(scan)
    }

    pub fn nothing_to_read(&self) -> anyhow::Error {
        warn("looked in:");
        self.found.tried.iter().for_each(|path| warn_item(path.display()));
        anyhow::anyhow!("nothing to read: no transcripts or other known files were found")
    }

    pub fn scan(&mut self) -> Result<Selected> {
        let scan = self.read()?;
        if scan.found_nothing() { Err(self.nothing_to_read()) } else { Ok(self.select(scan)) }
    }

    pub fn select(&mut self, mut scan: Scan) -> Selected {
        self.gaps = Gaps::of(&scan);
        let id_tail =
            if self.is_for_machines() { usize::MAX } else { report::id_tail(&scan.denials) };
        let others = scan.denials.extract(|denial| !self.selection.allows(denial));
        scan.calls.retain(|call| self.selection.options().allows_counted(call));
        scan.origins.retain(|origin, _| self.selection.options().allows_origin(Some(origin)));
        let timeless = scan.denials.iter().filter(|denial| denial.time.is_none()).count();
        if timeless > 0 && self.selection.period().is_bounded() {
            warn(format!(
                "{} without a time passed --since and --until",
                plural(timeless, "denial")
            ));
        }
        Selected { scan, others, id_tail }
    }

    pub fn format(&self) -> Format {
        self.writer.format()
    }

    pub fn is_for_machines(&self) -> bool {
        matches!(self.format(), Format::Csv | Format::Json | Format::Jsonl)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.format(), Format::Table | Format::Markdown)
    }

    pub fn view<'v>(&'v self, selected: &'v Selected, top: Option<usize>) -> View<'v> {
        let period = self.selection.period();
        View {
            scan: &selected.scan,
            others: &selected.others,
            bounds: (period.since, period.until),
            timezone: &self.style.timezone,
            now: self.style.now,
            top: match top {
                None if !self.is_for_machines() => TOP,
                None | Some(0) => usize::MAX,
                Some(top) => top,
            },
            id_tail: selected.id_tail,
            show_secrets: self.options.secrets == Secrets::Show,
            for_machines: self.is_for_machines(),
        }
    }

    /// Writes the result. A reader that has seen enough, such as `head`, is no failure.
    pub fn finish(self, selected: Selected, report: Report, data: Data) -> Result<Exit> {
        if let Err(error) = self.write(report, &selected, data)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(error).context("cannot write the output");
        }
        let exit = self.exit(&selected.scan);
        // Freeing a million records one by one would only delay the exit.
        std::mem::forget(selected);
        Ok(exit)
    }

    /// Every report passes here, so none is written unmasked or without its gaps. A closed pipe is
    /// an error.
    pub fn write(&self, mut report: Report, selected: &Selected, data: Data) -> io::Result<()> {
        if self.format().has_overview() {
            report::add_overview(&mut report, &self.view(selected, Some(0)), self.summary_only);
        }
        self.gaps.add_to(&mut report);
        let none = Masked::default();
        let records = if self.summary_only { &none } else { &selected.scan.denials };
        let report = self.options.secrets.report(report, records);
        let written = self.writer.write(&Page::new(&report, records, data), &self.style);
        std::mem::forget(report);
        written
    }

    pub fn exit(&self, scan: &Scan) -> Exit {
        match self.selection.judge(&scan.denials, &scan.tally) {
            Exit::Done if !scan.problems.is_empty() => Exit::Partial,
            exit => exit,
        }
    }
}
