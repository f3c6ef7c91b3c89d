//! The reader's time zone, and the width and colours of their terminal.

use anstyle::{AnsiColor, Style as Ink};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

pub(super) const PLAIN: Ink = Ink::new();
pub(super) const TITLE: Ink = Ink::new().bold();
pub(super) const QUIET: Ink = Ink::new().dimmed();
pub(super) const BAR: Ink = AnsiColor::Cyan.on_default();
pub(super) const MARK: Ink = AnsiColor::Red.on_default().bold();

pub(super) const TO_THE_MINUTE: &str = "%Y-%m-%d %H:%M";
pub(super) const TO_THE_SECOND: &str = "%Y-%m-%d %H:%M:%S";

#[derive(Debug, Clone)]
pub(crate) struct Style {
    pub timezone: TimeZone,
    pub now: Timestamp,
    /// The terminal's columns. None when the output is not a terminal.
    pub width: Option<usize>,
    pub color: bool,
}

impl Style {
    pub(super) fn columns(&self) -> usize {
        self.width.unwrap_or(80).max(20)
    }

    pub(super) fn paint(&self, ink: Ink, text: &str) -> String {
        if self.color && !text.is_empty() { format!("{ink}{text}{ink:#}") } else { text.to_owned() }
    }

    pub(super) fn local(&self, time: Timestamp, pattern: &str) -> String {
        self.timezone.to_datetime(time).strftime(pattern).to_string()
    }

    /// Returns `Asia/Tokyo`, or for a zone without a name, its present offset: `UTC+09:00`.
    pub(super) fn zone_name(&self) -> String {
        match (self.timezone.iana_name(), self.timezone.to_offset(self.now)) {
            (Some("Etc/UTC"), _) | (None, Offset::UTC) => "UTC".to_owned(),
            (Some(name), _) => name.to_owned(),
            (None, offset) => offset_name(offset),
        }
    }
}

/// The name starts with letters because a spreadsheet takes `+09:00` for a formula.
pub(super) fn offset_name(offset: Offset) -> String {
    let sign = if offset.seconds() < 0 { '-' } else { '+' };
    let minutes = offset.seconds().abs() / 60;
    format!("UTC{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}
