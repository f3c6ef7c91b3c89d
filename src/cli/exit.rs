//! The exit status, and the one place that writes to standard error.

use std::fmt::Display;
use std::io::Write;

use crate::redact::redact;
use crate::render::printable;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Exit {
    Done = 0,
    Matched = 1,
    Failed = 2,
    /// Some input could not be read, or a gate could not be decided.
    Partial = 3,
}

/// File names and causes are foreign text too.
pub(crate) fn warn(message: impl Display) {
    say("whodenied: ", message);
}

/// An item under the last warning.
pub(crate) fn warn_item(item: impl Display) {
    say("  ", item);
}

fn say(lead: &str, message: impl Display) {
    // There is nowhere left to report a failure to write here.
    let _ =
        writeln!(std::io::stderr().lock(), "{lead}{}", printable(&redact(&message.to_string())));
}

/// Makes this crate's `log::debug!` lines appear, with the care that any other message gets.
pub(crate) fn show_debug_messages() {
    struct Logger;
    impl log::Log for Logger {
        fn enabled(&self, about: &log::Metadata) -> bool {
            about.target().starts_with(env!("CARGO_CRATE_NAME"))
        }

        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                say("debug: ", record.args());
            }
        }

        fn flush(&self) {}
    }
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}
