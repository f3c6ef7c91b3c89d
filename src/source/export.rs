//! The records that `list --format jsonl` or `json` wrote, and the findings that `collect` wrote.

use std::io::Read;

use super::findings::Sections;
use super::{FileKind, Reading, salvage};

pub(crate) fn read(lines: impl Read) -> Reading {
    let mut sections = Sections::default();
    let mut reading = Reading::of_lines(FileKind::Export, lines, |reading, line, number| {
        salvage::each_object(line, |json| sections.take(reading, json, number)).is_none()
    });
    sections.finish(&mut reading);
    reading
}
