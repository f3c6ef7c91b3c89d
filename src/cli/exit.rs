//! The exit status, and the one place that writes to standard error.

use std::fmt::Display;
use std::io::Write;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use crate::denial::{Aftermath, Blocker, Denial};
use crate::redact::redact;
use crate::render::printable;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Matched = 1,
    Failed = 2,
    Partial = 3,
}

/// One item of `--fail-on`.
#[derive(Debug, Clone, Copy)]
pub enum Gate {
    Any,
    Workaround,
    Blocker(Blocker),
}

impl Gate {
    pub fn parser() -> impl TypedValueParser<Value = Gate> {
        let names = ["any", "workaround"]
            .into_iter()
            .chain(Blocker::VARIANTS.iter().map(|blocker| blocker.name()));
        PossibleValuesParser::new(names).try_map(|name| match name.as_str() {
            "any" => Ok(Gate::Any),
            "workaround" => Ok(Gate::Workaround),
            blocker => blocker.parse().map(Gate::Blocker),
        })
    }

    pub fn stops(self, denial: &Denial) -> bool {
        match self {
            Gate::Any => denial.counts(),
            Gate::Workaround => denial.aftermath == Some(Aftermath::Workaround),
            Gate::Blocker(blocker) => denial.blocker == blocker,
        }
    }
}

/// File names and causes are foreign text too.
pub fn warn(message: impl Display) {
    say("whodenied: ", message);
}

/// An item under the last warning.
pub fn warn_item(item: impl Display) {
    say("  ", item);
}

fn say(lead: &str, message: impl Display) {
    // There is nowhere left to report a failure to write here.
    let _ =
        writeln!(std::io::stderr().lock(), "{lead}{}", printable(&redact(&message.to_string())));
}

/// Makes this crate's `log::debug!` lines appear, with the care that any other message gets.
pub fn show_debug_messages() {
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
