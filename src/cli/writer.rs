//! How a result is written: its format, its style and its destination.

use std::fmt::Display;
use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::ColorChoice;
use jiff::{Timestamp, ZonedDateTime};

use super::exit::warn;
use super::output::Destination;
use crate::denial::Denial;
use crate::input::Input;
use crate::redact::{Masked, Secrets};
use crate::render::{self, Data, Format, Medium, Page, Style};
use crate::report::{self, Audience, Report, View};
use crate::scan::Scan;

/// A table of text has this many rows, unless `--top` says otherwise.
const TOP: usize = 10;

/// What the user asked of the output.
#[derive(Default)]
pub(crate) struct WriteOptions<'a> {
    pub format: Option<Format>,
    pub path: Option<&'a Path>,
    pub color: ColorChoice,
    pub secrets: Secrets,
    pub is_summary: bool,
}

pub(crate) struct Writer {
    pub format: Format,
    pub style: Style,
    secrets: Secrets,
    is_summary: bool,
    output: Destination,
}

impl Writer {
    /// The output is taken out of `inputs`, and may be none of `others`.
    pub(crate) fn open(
        options: WriteOptions,
        now: &ZonedDateTime,
        inputs: &mut Vec<Input>,
        others: &[&Path],
    ) -> Result<Writer> {
        let WriteOptions { format, path, color, secrets, is_summary } = options;
        let format = format.or_else(|| Format::from_extension(path?)).unwrap_or(Format::Table);
        let output = Destination::open(path, format, inputs, others)?;
        ensure!(!is_summary || format.has_overview(), "--summary is for html and xlsx");
        let style = style(output.is_terminal(), color, now);
        Ok(Writer { format, style, secrets, is_summary, output })
    }

    pub(crate) fn medium(&self) -> Medium {
        self.format.medium()
    }

    /// Whether the output gives rates, for which the scan has to count every call.
    pub(crate) fn needs_counts(&self) -> bool {
        self.format.has_overview()
    }

    /// Whether the output has a record for each denial or call besides its tables.
    pub(crate) fn lists_records(&self) -> bool {
        self.medium() == Medium::Document && !self.is_summary
    }

    /// Whether a lead comes with the prompt before it, and with what the agent said next.
    pub(crate) fn tells_of_leads(&self) -> bool {
        self.format == Format::Html && !self.is_summary
    }

    /// Repeats a note on standard error if a program reads the output, since no person would see
    /// it there.
    pub(crate) fn tell_person(&self, note: impl Display) {
        if self.medium().is_for_programs() {
            warn(note);
        }
    }

    /// Returns how many bytes from the end of an id the output shows. Programs get whole ids.
    pub(crate) fn id_tail(&self, denials: &[Denial]) -> usize {
        if self.medium().is_for_programs() { usize::MAX } else { report::id_tail(denials) }
    }

    /// `others` are the denials that the options left out, and `top` is the value of `--top`.
    pub(crate) fn view<'v>(
        &'v self,
        scan: &'v Scan,
        others: &'v [Denial],
        bounds: (Option<Timestamp>, Option<Timestamp>),
        id_tail: usize,
        top: Option<usize>,
    ) -> View<'v> {
        let top = match (self.medium(), top) {
            (Medium::Text, None) => TOP,
            (Medium::Rows, _) | (_, None | Some(0)) => usize::MAX,
            (_, Some(top)) => top,
        };
        View {
            scan,
            others,
            bounds,
            timezone: &self.style.timezone,
            now: self.style.now,
            top,
            id_tail,
            show_secrets: self.secrets == Secrets::Show,
        }
    }

    /// Writes a report on a scan. Each passes here, so none goes out without its gaps.
    pub(crate) fn write(&self, mut report: Report, view: &View, data: Data) -> io::Result<()> {
        self.narrow(&mut report);
        if self.format.has_overview() {
            report.add_overview(view, self.is_summary);
        }
        if self.lists_records() {
            report.add_unguarded_calls(view.scan);
        }
        report.add_gaps(view.scan);
        let none = Masked::default();
        self.write_page(report, if self.is_summary { &none } else { &view.scan.denials }, data)
    }

    /// Writes a report that rests on no scan.
    pub(crate) fn write_alone(&self, mut report: Report) -> io::Result<()> {
        self.narrow(&mut report);
        self.write_page(report, &Masked::default(), Data::Tables)
    }

    /// Leaves the tables and columns that the medium holds.
    fn narrow(&self, report: &mut Report) {
        let medium = self.medium();
        report.keep_for(if medium.is_for_programs() {
            Audience::Programs
        } else {
            Audience::People
        });
        if medium == Medium::Rows {
            report.keep_main_table();
        }
    }

    fn write_page(
        &self,
        report: Report,
        denials: &Masked<Vec<Denial>>,
        data: Data,
    ) -> io::Result<()> {
        let report = self.secrets.report(report, denials);
        let page = Page::new(&report, denials, data);
        let written = self.output.write(|out| render::write(self.format, &page, &self.style, out));
        // Freeing a million cells one by one would only delay the exit.
        std::mem::forget(report);
        written
    }

    /// Writes a long table for a program, as each report in turn holds some of its rows.
    pub(crate) fn write_parts(
        &self,
        parts: impl Iterator<Item = io::Result<Report>>,
    ) -> io::Result<()> {
        let parts = parts.map(|part| Ok(self.secrets.report(part?, &Masked::default())));
        self.output.write(|out| render::stream_table(self.format, parts, &self.style, out))
    }

    /// Writes `Medium::Rows` batch by batch, so that the denials are never all in memory.
    pub(crate) fn write_rows(
        &self,
        batches: impl Iterator<Item = Result<Masked<Vec<Denial>>>>,
    ) -> io::Result<()> {
        let batches =
            batches.map(|batch| batch.map_err(|error| io::Error::other(format!("{error:#}"))));
        self.output.write(|out| render::stream(self.format, batches, &self.style, out))
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn excuse_closed_pipe(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(()),
    }
}

fn style(is_terminal: bool, color: ColorChoice, now: &ZonedDateTime) -> Style {
    let wanted = match color {
        ColorChoice::Auto => anstream::ColorChoice::Auto,
        ColorChoice::Always => anstream::ColorChoice::Always,
        ColorChoice::Never => anstream::ColorChoice::Never,
    };
    // A Windows console prints escapes as text until it is told not to, which this does.
    let takes_escapes = is_terminal
        && anstream::AutoStream::new(io::stdout(), wanted).current_choice()
            == anstream::ColorChoice::AlwaysAnsi;
    let color = takes_escapes || color == ColorChoice::Always;
    let mut width = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    if width.is_none() && is_terminal {
        width = terminal_size::terminal_size().map(|(width, _)| width.0.into());
    }
    Style { timezone: now.time_zone().clone(), now: now.timestamp(), width, color }
}
