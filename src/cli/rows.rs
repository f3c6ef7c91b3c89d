//! Writes denials as csv or jsonl batch by batch, so that they are never all in memory.

use std::io;
use std::path::Path;

use anyhow::Result;

use super::output::Output;
use crate::denial::Denial;
use crate::redact::{Masked, Secrets};
use crate::render::{self, Data, Format, Page, Style};
use crate::report::Report;

pub struct RowsOutput {
    output: Output,
    format: Format,
    style: Style,
}

impl RowsOutput {
    /// The job has already checked that `path` is none of its inputs.
    pub fn open(path: Option<&Path>, format: Format, style: Style) -> Result<RowsOutput> {
        Ok(RowsOutput { output: Output::open(path, format, &mut Vec::new(), &[])?, format, style })
    }

    pub fn write(&self, batches: impl Iterator<Item = Result<Masked<Vec<Denial>>>>) -> Result<()> {
        let none = Masked::default();
        let report = Secrets::Mask.report(Report::default(), &none);
        let rendered = |denials: &Masked<Vec<Denial>>| {
            let (page, mut bytes) = (Page::new(&report, denials, Data::Denials), Vec::new());
            render::write(self.format, &page, &self.style, &mut bytes).map(|()| bytes)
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
