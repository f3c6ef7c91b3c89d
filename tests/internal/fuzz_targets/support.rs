//! What several targets need: a scan of some bytes, and a look at what a report prints.

use std::sync::atomic::AtomicU64;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::denial::Denial;
use crate::input::{Input, LocalUser};
use crate::redact::{Masked, Secrets};
use crate::render::{self, Data, Format, Page, Style};
use crate::report::{Audience, Report, View};
use crate::scan::{self, Options, Scan, ScanSink};

pub(super) const INPUT: &str = "/in/file";

static STYLE: Style = Style {
    timezone: TimeZone::UTC,
    now: Timestamp::constant(1_800_000_000, 0),
    width: None,
    color: false,
};

pub(super) fn scan<S: ScanSink>(bytes: &[u8], sink: S) -> (Scan, S) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let input = Input { name: INPUT.into(), path: Some(file.path().into()), named: true };
    let mut options = Options::default();
    options.reading.block_size = 64 + bytes.len() % 4096;
    scan::scan(&[input], &LocalUser::default(), &options, sink, &AtomicU64::new(0))
}

pub(super) fn view(scan: &Scan) -> View<'_> {
    View {
        scan,
        others: &[],
        bounds: (None, None),
        timezone: &STYLE.timezone,
        now: STYLE.now,
        top: 5,
        id_tail: 6,
        show_secrets: false,
    }
}

/// No foreign text may bring a control character to the terminal.
#[track_caller]
pub(super) fn assert_prints_safely(mut report: Report, denials: &Masked<Vec<Denial>>) {
    report.keep_for(Audience::People);
    let (report, mut text) = (Secrets::Mask.report(report, denials), Vec::new());
    let page = Page::new(&report, denials, Data::Tables);
    render::write(Format::Table, &page, &STYLE, &mut text).unwrap();
    assert!(!String::from_utf8(text).unwrap().contains(|c: char| c.is_control() && c != '\n'));
}
