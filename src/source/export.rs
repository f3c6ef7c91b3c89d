//! The records that `list --format jsonl` or `json` wrote.

use std::io::Read;

use super::{Kind, Reading, salvage};
use crate::denial::Denial;

pub fn read(lines: impl Read) -> Reading {
    Reading::of_lines(Kind::Export, lines, |reading, line, _| {
        salvage::each_object(line, |json| {
            serde_json::from_str::<Denial>(json).map(|denial| reading.add(denial)).is_ok()
        })
        .is_none()
    })
}
