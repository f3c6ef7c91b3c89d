//! How a result is written: its format, its style and its destination.

use std::io;
use std::path::Path;

use anyhow::Result;
use clap::ColorChoice;
use jiff::ZonedDateTime;

use super::output::Destination;
use crate::denial::Denial;
use crate::input::Input;
use crate::redact::{Masked, Secrets};
use crate::render::{self, Data, Format, Page, Style};
use crate::report::Report;

pub(crate) struct Writer {
    format: Format,
    output: Destination,
}

impl Writer {
    /// The output is taken out of `inputs`, and may be none of `others`.
    pub(crate) fn open(
        format: Option<Format>,
        path: Option<&Path>,
        inputs: &mut Vec<Input>,
        others: &[&Path],
    ) -> Result<Writer> {
        let format = format.or_else(|| Format::from_extension(path?)).unwrap_or(Format::Table);
        Ok(Writer { format, output: Destination::open(path, format, inputs, others)? })
    }

    pub(crate) fn format(&self) -> Format {
        self.format
    }

    pub(crate) fn style(&self, color: ColorChoice, now: &ZonedDateTime) -> Style {
        let is_terminal = self.output.is_terminal();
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

    pub(crate) fn write(&self, page: &Page, style: &Style) -> io::Result<()> {
        self.output.write(|out| render::write(self.format, page, style, out))
    }

    /// Writes csv or jsonl batch by batch, so that the denials are never all in memory.
    pub(crate) fn write_rows(
        &self,
        batches: impl Iterator<Item = Result<Masked<Vec<Denial>>>>,
        style: &Style,
    ) -> Result<()> {
        let none = Masked::default();
        let report = Secrets::Mask.report(Report::default(), &none);
        let rendered = |denials: &Masked<Vec<Denial>>| {
            let (page, mut bytes) = (Page::new(&report, denials, Data::Denials), Vec::new());
            render::write(self.format, &page, style, &mut bytes).map(|()| bytes)
        };
        // Every page starts with what an empty one holds.
        let headings = rendered(&none)?;
        Ok(self.output.write(|out| {
            out.write_all(&headings)?;
            for denials in batches {
                let denials = denials.map_err(|error| io::Error::other(format!("{error:#}")))?;
                out.write_all(&rendered(&denials)?[headings.len()..])?;
            }
            Ok(())
        })?)
    }
}
