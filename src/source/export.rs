//! The records that `list --format jsonl` or `json` wrote, and the findings that `collect` wrote.

use std::io::Read;

use super::findings::Sections;
use super::{Kind, Reading, salvage};

pub fn read(lines: impl Read) -> Reading {
    let mut sections = Sections::default();
    let mut reading = Reading::of_lines(Kind::Export, lines, |reading, line, number| {
        salvage::each_object(line, |json| sections.take(reading, json, number)).is_none()
    });
    sections.finish(&mut reading);
    reading
}
