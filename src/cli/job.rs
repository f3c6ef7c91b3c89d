//! What every command that scans goes through: arguments checked once, the scan, the output, the exit status.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::{ColorChoice, CommandFactory};
use jiff::{Timestamp, ZonedDateTime};

use super::args::{Cli, ScanArgs};
use super::exit::{Exit, Gate, warn, warn_item};
use super::output::Output;
use super::{progress, when};
use crate::denial::Denial;
use crate::input::{self, Discovered, Own};
use crate::render::{self, Data, Format, Page, Style};
use crate::report::{self, Report, View, plural};
use crate::scan::{self, Keep, Options, Scan, Selection};
use crate::settings::SettingsFile;

const TOP: usize = 10;

pub struct Job<'a> {
    pub options: Options<'a>,
    pub found: Discovered,
    pub selection: Selection,
    pub format: Format,
    pub style: Style,
    own: Own,
    gates: &'a [Gate],
    output: Option<Output>,
}

/// A scan with its denials parted into the selected ones and the rest.
pub struct Selected {
    pub scan: Scan,
    pub others: Vec<Denial>,
    id_tail: usize,
}

impl<'a> Job<'a> {
    /// `ledger` is a file that the run writes besides its output.
    pub fn new(args: &'a ScanArgs, keep: Keep, ledger: Option<&Path>) -> Result<Job<'a>> {
        if let Some(command) = args
            .paths
            .first()
            .filter(|path| !path.exists() && Cli::command().find_subcommand(path).is_some())
        {
            bail!("to run `{}`, put it before the options", command.display());
        }
        if args.debug {
            super::exit::show_debug_messages();
        }
        let now = Timestamp::now().to_zoned_datetime(when::timezone(args.timezone.as_deref())?);
        let selection = selection(args, &now)?;
        let options = options(args, keep)?;
        if let Some(threads) = args.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get().min(1024)).build_global()?;
        }
        let format = args
            .format
            .or_else(|| Format::from_extension(args.output.as_ref()?))
            .unwrap_or(Format::Table);

        let own = Own::from_environment();
        let mut found = input::discover(&args.paths, &own);
        let others: Vec<&Path> = args.settings.iter().map(PathBuf::as_path).chain(ledger).collect();
        let output = Output::open(args.output.as_deref(), format, &mut found.inputs, &others)?;
        let color = match args.color {
            ColorChoice::Auto => {
                output.is_terminal()
                    && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
            }
            choice => choice == ColorChoice::Always,
        };
        let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let terminal = || {
            terminal_size::terminal_size()
                .filter(|_| output.is_terminal())
                .map(|(width, _)| width.0.into())
        };
        let style = Style {
            timezone: now.time_zone().clone(),
            now: now.timestamp(),
            width: columns.or_else(terminal),
            color,
        };
        Ok(Job {
            options,
            found,
            selection,
            format,
            style,
            own,
            gates: &args.fail_on,
            output: Some(output),
        })
    }

    /// Reads the inputs, and names what could not be read.
    pub fn read(&mut self) -> Result<Scan> {
        let inputs = &self.found.inputs;
        let mut scan = progress::watching(inputs.len(), |done| {
            scan::scan(inputs, &self.own, &self.options, done)
        });
        if self.options.root.is_some() && scan.homes.len() > 1 {
            bail!(
                "--root is one machine's file system, but the input has {} origins; use --settings for a shared policy",
                scan.homes.len()
            );
        }
        scan.problems.splice(..0, std::mem::take(&mut self.found.problems));
        scan.problems.iter().for_each(warn);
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

    pub fn select(&self, mut scan: Scan) -> Selected {
        let id_tail =
            if self.is_for_machines() { usize::MAX } else { report::id_tail(&scan.denials) };
        let others = scan.denials.extract_if(.., |denial| !self.selection.allows(denial)).collect();
        let timeless = scan.denials.iter().filter(|denial| denial.time.is_none()).count();
        if timeless > 0 && self.selection.is_bounded() {
            warn(format!(
                "{} without a time passed --since and --until",
                plural(timeless, "denial")
            ));
        }
        Selected { scan, others, id_tail }
    }

    pub fn is_for_machines(&self) -> bool {
        matches!(self.format, Format::Csv | Format::Json | Format::Jsonl)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.format, Format::Table | Format::Markdown)
    }

    pub fn view<'v>(&'v self, selected: &'v Selected, top: Option<usize>) -> View<'v> {
        View {
            scan: &selected.scan,
            others: &selected.others,
            bounds: (self.selection.since, self.selection.until),
            timezone: &self.style.timezone,
            now: self.style.now,
            top: top
                .or((!self.is_for_machines()).then_some(TOP))
                .filter(|&top| top > 0)
                .unwrap_or(usize::MAX),
            id_tail: selected.id_tail,
            show_secrets: self.options.show_secrets,
            for_machines: self.is_for_machines(),
        }
    }

    pub fn write(&mut self, report: &Report, denials: &[Denial], data: Data) -> io::Result<()> {
        let output = self.output.take().unwrap_or(Output::Stdout);
        output.write(|out| {
            render::write(self.format, &Page { report, denials, data }, &self.style, out)
        })
    }

    /// Writes the result. A reader that has seen enough, such as `head`, is no failure.
    pub fn finish(mut self, selected: Selected, report: Report, data: Data) -> Result<Exit> {
        match self.write(&report, &selected.scan.denials, data) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(error).context("cannot write the output");
            }
            _ => {}
        }
        let exit = self.exit(&selected.scan);
        // Freeing a million records one by one would only delay the exit.
        std::mem::forget((selected, report));
        Ok(exit)
    }

    pub fn exit(&self, scan: &Scan) -> Exit {
        let matched = scan
            .denials
            .iter()
            .filter(|denial| self.gates.iter().any(|gate| gate.stops(denial)))
            .count();
        if matched > 0 {
            warn(format!("--fail-on matched {}", plural(matched, "denial")));
            Exit::Matched
        } else if scan.problems.is_empty() {
            Exit::Done
        } else {
            Exit::Partial
        }
    }
}

fn selection(args: &ScanArgs, now: &ZonedDateTime) -> Result<Selection> {
    let bound = |option, text: &Option<String>| {
        text.as_ref()
            .map(|text| when::span(text, now).with_context(|| format!("{option} {text}")))
            .transpose()
    };
    let (since, until) = (
        bound("--since", &args.since)?.map(|span| span.0),
        bound("--until", &args.until)?.map(|span| span.1),
    );
    ensure!(
        since.zip(until).is_none_or(|(since, until)| since <= until),
        "--since is later than --until"
    );
    let project = |text: &String| {
        let is_relative = matches!(text.as_str(), "." | "..")
            || text.starts_with("./")
            || text.starts_with("../");
        let folder = Some(Path::new(text))
            .filter(|_| is_relative)
            .and_then(|folder| folder.canonicalize().ok());
        folder.map_or_else(
            || text.trim_end_matches('/').to_owned(),
            |folder| folder.to_string_lossy().replace(r"\\?\", ""),
        )
    };
    Ok(Selection {
        since,
        until,
        blockers: args.blocker.clone(),
        aftermaths: args.aftermath.clone(),
        tools: args.tool.clone(),
        projects: args.project.iter().map(project).collect(),
        sessions: args.session.clone(),
        origins: args.origin.clone(),
        grep: args.grep.clone(),
    })
}

fn options(args: &ScanArgs, keep: Keep) -> Result<Options<'_>> {
    let root = args.root.as_ref().map(|root| {
        root.canonicalize()
            .ok()
            .filter(|root| root.is_dir())
            .with_context(|| format!("--root {}: no such folder", root.display()))
    });
    let settings = args.settings.iter().map(|path| {
        let file = input::resolve(path).ok().and_then(|path| SettingsFile::read(&path));
        file.map(Arc::new).with_context(|| format!("--settings {}: no such file", path.display()))
    });
    Ok(Options {
        root: root.transpose()?,
        settings: settings.collect::<Result<_>>()?,
        origin_from: args.origin_from.clone(),
        show_secrets: args.no_redact,
        keep,
        ..Options::default()
    })
}
