//! The exit status, and the one place that writes to standard error.

use std::fmt::Display;
use std::io::Write;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use crate::denial::{Aftermath, Blocker, Denial};
use crate::render::printable;
use crate::scan::redact::redact;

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
