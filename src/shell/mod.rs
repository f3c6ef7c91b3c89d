//! The syntax of a command line: its simple commands, their words and their redirections.
//!
//! `make && echo "at $(date)" > log` is a `Line` of three `Command`s, in the order they run:
//! `make`, the *substituted* `date`, and the *chained* `echo`, whose second `Word` is *unknown*.
//! `plain` splits the usual Bash lines, `bash` gives the rest to a grammar, and `powershell` splits
//! that shell's. Nothing here knows what a program does.

mod bash;
mod document;
pub(crate) mod line;
pub(crate) mod plain;
pub(crate) mod powershell;
mod scanner;
mod variables;

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;

use crate::call::Call;
use crate::tool::{Dialect, Tool};
use line::{Line, MAX_LINE_BYTES};

/// The client finds the commands of a longer line, but analyses it no further.
const MAX_ANALYSED_CHARS: usize = 10_000;
/// Several passes over a file each parse the lines of its denials, so recent lines are kept.
const CACHED_LINES: usize = 512;

impl Line {
    /// Returns the command line of a call to a shell.
    pub(crate) fn of(call: &Call) -> Option<Rc<Line>> {
        Some(Line::parse(Tool::named(&call.tool).dialect()?, call.text("command")?))
    }

    pub(crate) fn parse(dialect: Dialect, source: &str) -> Rc<Line> {
        type Slot = Option<(Dialect, Rc<Line>)>;
        thread_local!(static RECENT: RefCell<Vec<Slot>> = RefCell::new(vec![None; CACHED_LINES]));
        RECENT.with_borrow_mut(|recent| {
            let slot = &mut recent[FixedState::default().hash_one(source) as usize % CACHED_LINES];
            slot.take_if(|(known, line)| *known != dialect || line.source != source || line.is_cut);
            slot.get_or_insert_with(|| (dialect, Rc::new(parse(dialect, source)))).1.clone()
        })
    }
}

fn parse(dialect: Dialect, source: &str) -> Line {
    if source.len() > MAX_LINE_BYTES {
        let mut line = Line::default();
        line.mark_cut();
        return line;
    }
    let mut line = plain::split(dialect, source).unwrap_or_else(|| bash::parse(source));
    if source.len() > MAX_ANALYSED_CHARS && source.chars().count() > MAX_ANALYSED_CHARS {
        line.mark_irregular();
    }
    line
}

/// A name in lower case, with a space at each hump: `deleteFile` is `delete file`.
pub(crate) fn without_camel_case(name: &str) -> String {
    let mut spaced = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if before.is_ascii_lowercase() && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(c.to_ascii_lowercase());
    }
    spaced
}
